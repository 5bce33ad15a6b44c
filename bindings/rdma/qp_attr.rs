// SPDX-License-Identifier: GPL-2.0-only

//! The attributes of a queue pair.

use crate::{
    ah::AhAttr,
    attr::{Mtu, PORT},
    macros::c_enum,
    sys,
};
use kbase::rdma::QpState;
use kernel::prelude::*;
use verbs_common::Access;

c_enum! {
    /// The type of a QP.
    QpType {
        Gsi = IB_QPT_GSI,
        Rc = IB_QPT_RC,
        Uc = IB_QPT_UC,
        Ud = IB_QPT_UD,
        XrcInitiator = IB_QPT_XRC_INI,
        XrcTarget = IB_QPT_XRC_TGT,
    }
}

static_assert!(QpState::Reset as u32 == sys::IB_QPS_RESET);
static_assert!(QpState::Init as u32 == sys::IB_QPS_INIT);
static_assert!(QpState::Rtr as u32 == sys::IB_QPS_RTR);
static_assert!(QpState::Rts as u32 == sys::IB_QPS_RTS);
static_assert!(QpState::Sqd as u32 == sys::IB_QPS_SQD);
static_assert!(QpState::Sqe as u32 == sys::IB_QPS_SQE);
static_assert!(QpState::Error as u32 == sys::IB_QPS_ERR);

fn qp_state(raw: u32) -> Result<QpState> {
    use QpState::*;
    let states = [Reset, Init, Rtr, Rts, Sqd, Sqe, Error];
    states.get(raw as usize).copied().ok_or(EINVAL)
}

/// The sizes of a queue pair. The fields are those of `struct ib_qp_cap`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct QpCap {
    pub max_send_wr: u32,
    pub max_recv_wr: u32,
    pub max_send_sge: u32,
    pub max_recv_sge: u32,
    pub max_inline_data: u32,
}

impl QpCap {
    pub(crate) fn read(cap: &sys::ib_qp_cap) -> Self {
        Self {
            max_send_wr: cap.max_send_wr,
            max_recv_wr: cap.max_recv_wr,
            max_send_sge: cap.max_send_sge,
            max_recv_sge: cap.max_recv_sge,
            max_inline_data: cap.max_inline_data,
        }
    }

    pub(crate) fn write(&self, out: &mut sys::ib_qp_cap) {
        out.max_send_wr = self.max_send_wr;
        out.max_recv_wr = self.max_recv_wr;
        out.max_send_sge = self.max_send_sge;
        out.max_recv_sge = self.max_recv_sge;
        out.max_inline_data = self.max_inline_data;
    }
}

/// The attributes that a consumer asks to change, named as in `struct ib_qp_attr`.
///
/// The port is already checked; numbers are as the consumer gave them.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct QpModify {
    pub state: Option<QpState>,
    pub en_sqd_async_notify: Option<bool>,
    pub access: Option<Access>,
    pub pkey_index: Option<u16>,
    pub qkey: Option<u32>,
    /// Always `None` on iWARP.
    pub ah: Option<AhAttr>,
    pub path_mtu: Option<Mtu>,
    pub timeout: Option<u8>,
    pub retry_cnt: Option<u8>,
    pub rnr_retry: Option<u8>,
    pub rq_psn: Option<u32>,
    pub sq_psn: Option<u32>,
    pub max_rd_atomic: Option<u8>,
    pub max_dest_rd_atomic: Option<u8>,
    pub min_rnr_timer: Option<u8>,
    pub dest_qp_num: Option<u32>,
    mask: u32,
}

impl QpModify {
    /// # Safety
    ///
    /// `attr` and `mask` are the arguments of the running `modify_qp` verb.
    #[expect(
        clippy::unnecessary_lazy_evaluations,
        reason = "the other fields may be uninitialised"
    )]
    pub(crate) unsafe fn read(attr: &sys::ib_qp_attr, mask: u32) -> Result<Self> {
        if mask & !sys::IB_QP_ATTR_STANDARD_BITS != 0 {
            return Err(EOPNOTSUPP);
        }
        let has = |bit| mask & bit != 0;
        if has(sys::IB_QP_PORT) && attr.port_num != PORT {
            return Err(EINVAL);
        }
        let roce_path = has(sys::IB_QP_AV) && attr.ah_attr.type_ == sys::RDMA_AH_ATTR_TYPE_ROCE;
        Ok(Self {
            state: has(sys::IB_QP_STATE)
                .then(|| qp_state(attr.qp_state))
                .transpose()?,
            en_sqd_async_notify: has(sys::IB_QP_EN_SQD_ASYNC_NOTIFY)
                .then(|| attr.en_sqd_async_notify != 0),
            access: has(sys::IB_QP_ACCESS_FLAGS).then(|| Access(attr.qp_access_flags as u32)),
            pkey_index: has(sys::IB_QP_PKEY_INDEX).then(|| attr.pkey_index),
            qkey: has(sys::IB_QP_QKEY).then(|| attr.qkey),
            ah: roce_path
                // SAFETY: With `IB_QP_AV`, the core holds the source GID during the verb.
                .then(|| unsafe { AhAttr::read(&attr.ah_attr) })
                .transpose()?,
            path_mtu: has(sys::IB_QP_PATH_MTU)
                .then(|| attr.path_mtu.try_into())
                .transpose()?,
            timeout: has(sys::IB_QP_TIMEOUT).then(|| attr.timeout),
            retry_cnt: has(sys::IB_QP_RETRY_CNT).then(|| attr.retry_cnt),
            rnr_retry: has(sys::IB_QP_RNR_RETRY).then(|| attr.rnr_retry),
            rq_psn: has(sys::IB_QP_RQ_PSN).then(|| attr.rq_psn),
            sq_psn: has(sys::IB_QP_SQ_PSN).then(|| attr.sq_psn),
            max_rd_atomic: has(sys::IB_QP_MAX_QP_RD_ATOMIC).then(|| attr.max_rd_atomic),
            max_dest_rd_atomic: has(sys::IB_QP_MAX_DEST_RD_ATOMIC).then(|| attr.max_dest_rd_atomic),
            min_rnr_timer: has(sys::IB_QP_MIN_RNR_TIMER).then(|| attr.min_rnr_timer),
            dest_qp_num: has(sys::IB_QP_DEST_QPN).then(|| attr.dest_qp_num),
            mask,
        })
    }

    /// Whether this asks for the error state and nothing else.
    pub fn is_abort(&self) -> bool {
        self.state == Some(QpState::Error) && self.mask == sys::IB_QP_STATE
    }

    /// Whether InfiniBand allows this change, with exactly the attributes that the consumer gave,
    /// on a queue pair in the state `from`.
    pub fn is_legal(&self, from: QpState, qp_type: QpType) -> bool {
        let to = self.state.unwrap_or(from);
        // SAFETY: The states and the type are within the table that this indexes.
        unsafe { sys::ib_modify_qp_is_ok(from as u32, to as u32, qp_type as u32, self.mask) }
    }
}

/// The answer to a query, named as in `struct ib_qp_attr`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct QpStatus {
    pub state: QpState,
    pub sq_draining: bool,
    pub cap: QpCap,
    pub access: Access,
    pub qkey: u32,
    pub ah: Option<AhAttr>,
    pub path_mtu: Mtu,
    pub timeout: u8,
    pub retry_cnt: u8,
    pub rnr_retry: u8,
    pub rq_psn: u32,
    pub sq_psn: u32,
    pub max_rd_atomic: u8,
    pub max_dest_rd_atomic: u8,
    pub min_rnr_timer: u8,
    pub dest_qp_num: u32,
}

impl Default for QpStatus {
    /// A queue pair that has just been created.
    fn default() -> Self {
        Self {
            state: QpState::Reset,
            sq_draining: false,
            cap: QpCap::default(),
            access: Access::NONE,
            qkey: 0,
            ah: None,
            path_mtu: Mtu::Mtu1024,
            timeout: 0,
            retry_cnt: 0,
            rnr_retry: 0,
            rq_psn: 0,
            sq_psn: 0,
            max_rd_atomic: 0,
            max_dest_rd_atomic: 0,
            min_rnr_timer: 0,
            dest_qp_num: 0,
        }
    }
}

impl QpStatus {
    /// Records every attribute that `change` sets.
    pub fn apply(&mut self, change: &QpModify) {
        self.state = change.state.unwrap_or(self.state);
        self.access = change.access.unwrap_or(self.access);
        self.qkey = change.qkey.unwrap_or(self.qkey);
        self.ah = change.ah.or(self.ah);
        self.path_mtu = change.path_mtu.unwrap_or(self.path_mtu);
        self.timeout = change.timeout.unwrap_or(self.timeout);
        self.retry_cnt = change.retry_cnt.unwrap_or(self.retry_cnt);
        self.rnr_retry = change.rnr_retry.unwrap_or(self.rnr_retry);
        self.rq_psn = change.rq_psn.unwrap_or(self.rq_psn);
        self.sq_psn = change.sq_psn.unwrap_or(self.sq_psn);
        self.max_rd_atomic = change.max_rd_atomic.unwrap_or(self.max_rd_atomic);
        self.max_dest_rd_atomic = change.max_dest_rd_atomic.unwrap_or(self.max_dest_rd_atomic);
        self.min_rnr_timer = change.min_rnr_timer.unwrap_or(self.min_rnr_timer);
        self.dest_qp_num = change.dest_qp_num.unwrap_or(self.dest_qp_num);
    }

    pub(crate) fn write(&self, out: &mut sys::ib_qp_attr) {
        out.qp_state = self.state as u32;
        out.cur_qp_state = self.state as u32;
        out.sq_draining = self.sq_draining.into();
        self.cap.write(&mut out.cap);
        out.qp_access_flags = self.access.0 as c_int;
        out.qkey = self.qkey;
        if let Some(ah) = &self.ah {
            ah.write(&mut out.ah_attr);
        }
        out.port_num = PORT;
        out.path_mtu = self.path_mtu as u32;
        out.timeout = self.timeout;
        out.retry_cnt = self.retry_cnt;
        out.rnr_retry = self.rnr_retry;
        out.rq_psn = self.rq_psn;
        out.sq_psn = self.sq_psn;
        out.max_rd_atomic = self.max_rd_atomic;
        out.max_dest_rd_atomic = self.max_dest_rd_atomic;
        out.min_rnr_timer = self.min_rnr_timer;
        out.dest_qp_num = self.dest_qp_num;
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! Queue pairs.

use core::ptr;

use kernel::error::{from_err_ptr, to_result};
use kernel::prelude::*;

use crate::macros::c_enum;
use crate::wr::{post_receives, post_sends};
use crate::{sys, Access, Cq, Device, Op, Receive, Refused, Route, Send, Srq, PORT};

c_enum! {
    /// The type of a QP.
    QpType {
        Rc = IB_QPT_RC,
        Ud = IB_QPT_UD,
    }
}

c_enum! {
    /// The state of a queue pair.
    QpState {
        Reset = IB_QPS_RESET,
        Init = IB_QPS_INIT,
        Rtr = IB_QPS_RTR,
        Rts = IB_QPS_RTS,
        Sqd = IB_QPS_SQD,
        Error = IB_QPS_ERR,
    }
}

/// The sizes of a queue pair.
#[derive(Clone, Copy, Debug)]
pub struct QpCap {
    /// Requests in each queue.
    pub depth: u32,
    /// Buffers in a send request.
    pub send_sges: u32,
    /// Buffers in a receive request.
    pub receive_sges: u32,
    /// Bytes in an inline request.
    pub inline: u32,
}

/// A queue pair to create. Its queues live at least as long as it does.
#[derive(Clone)]
#[allow(missing_docs)]
pub struct QpSpec<'d> {
    pub qp_type: QpType,
    pub cap: QpCap,
    pub send_cq: Cq<'d>,
    pub receive_cq: Cq<'d>,
    pub srq: Option<Srq<'d>>,
}

/// What the moves towards [`QpState::Rts`] set.
#[derive(Clone, Copy, Debug)]
pub struct Transition {
    /// The path to an RC QP's peer.
    pub route: Route,
    /// That peer's number.
    pub peer: u32,
    /// The Q_Key of a UD QP.
    pub qkey: u32,
}

/// A queue pair. Posting works in any context.
///
/// # Invariants
///
/// `raw` is a QP that we own, made from `spec`.
pub struct Qp<'d> {
    raw: *mut sys::ib_qp,
    spec: QpSpec<'d>,
    pub(crate) device: Device<'d>,
}

// SAFETY: Verbs may be called from any thread, and from several at once.
unsafe impl Sync for Qp<'_> {}

impl Drop for Qp<'_> {
    fn drop(&mut self) {
        // SAFETY: The QP is ours.
        unsafe { sys::ib_destroy_qp_user(self.raw, ptr::null_mut()) };
    }
}

impl<'d> Qp<'d> {
    /// A queue pair in the reset state, whose sends complete only if they ask to.
    pub fn new(device: Device<'d>, spec: QpSpec<'d>) -> Result<Self> {
        // SAFETY: Zero is valid for every field.
        let mut init: sys::ib_qp_init_attr = unsafe { core::mem::zeroed() };
        init.qp_type = spec.qp_type as u32;
        init.sq_sig_type = sys::IB_SIGNAL_REQ_WR;
        (init.send_cq, init.recv_cq) = (spec.send_cq.raw(), spec.receive_cq.raw());
        (init.cap.max_send_wr, init.cap.max_send_sge) = (spec.cap.depth, spec.cap.send_sges);
        init.cap.max_inline_data = spec.cap.inline;
        match &spec.srq {
            Some(srq) => init.srq = srq.raw(),
            None => {
                init.cap.max_recv_wr = spec.cap.depth;
                init.cap.max_recv_sge = spec.cap.receive_sges;
            }
        }
        // SAFETY: The PD and the queues are valid and of one device, and outlive the QP.
        let raw = from_err_ptr(unsafe { sys::rs_consumer_create_qp(device.pd(), &mut init) })?;
        Ok(Self { raw, spec, device })
    }

    /// What it was made from.
    pub fn spec(&self) -> &QpSpec<'d> {
        &self.spec
    }

    /// Its number.
    pub fn number(&self) -> u32 {
        // SAFETY: The QP is valid, and its number never changes.
        unsafe { (*self.raw).qp_num }
    }

    /// Moves to `state`, setting what InfiniBand requires on the way up from the reset state.
    pub fn modify(&mut self, state: QpState, with: &Transition) -> Result {
        // SAFETY: Zero is valid for every field.
        let mut attr: sys::ib_qp_attr = unsafe { core::mem::zeroed() };
        let access = Access::REMOTE_READ | Access::REMOTE_WRITE | Access::REMOTE_ATOMIC;
        (attr.qp_state, attr.qp_access_flags) = (state as u32, access.0 as c_int);
        (attr.port_num, attr.qkey) = (PORT, with.qkey);
        (attr.ah_attr, attr.dest_qp_num) = (with.route.attr(), with.peer);
        attr.path_mtu = sys::IB_MTU_1024;
        (attr.max_rd_atomic, attr.max_dest_rd_atomic) = (READS, READS);
        // An ACK timeout of about a second, an RNR timer of a millisecond, and the most retries.
        (
            attr.timeout,
            attr.min_rnr_timer,
            attr.retry_cnt,
            attr.rnr_retry,
        ) = (18, 13, 7, 7);
        let mask = sys::IB_QP_STATE | required(self.spec.qp_type, state);
        // SAFETY: The QP is valid and ours alone for now, and the core checks `attr`.
        to_result(unsafe { sys::ib_modify_qp(self.raw, &mut attr, mask as c_int) })
    }

    /// Moves from [`QpState::Sqd`] back to [`QpState::Rts`].
    pub fn resume(&mut self) -> Result {
        // SAFETY: Zero is valid for every field.
        let mut attr: sys::ib_qp_attr = unsafe { core::mem::zeroed() };
        attr.qp_state = QpState::Rts as u32;
        // SAFETY: The QP is valid and ours alone for now, and the core checks `attr`.
        to_result(unsafe { sys::ib_modify_qp(self.raw, &mut attr, sys::IB_QP_STATE as c_int) })
    }

    /// Posts a chain of send requests.
    pub fn send(&self, requests: &[Send<'_, 'd>]) -> Result<(), Refused> {
        let is_ud = self.spec.qp_type == QpType::Ud;
        if requests
            .iter()
            .any(|request| matches!(request.op, Op::Datagram { .. }) != is_ud)
        {
            return Err(EINVAL.into());
        }
        // SAFETY: The QP is valid. The requests are of the kind that it takes, and but for inline
        // data, which is copied, they name only what outlives it.
        post_sends(requests, |head, bad| unsafe {
            sys::rs_consumer_post_send(self.raw, head, bad)
        })
    }

    /// Posts a chain of receive requests, to its shared queue if it has one.
    pub fn receive(&self, requests: &[Receive<'_, 'd>]) -> Result<(), Refused> {
        if let Some(srq) = &self.spec.srq {
            return srq.post(requests);
        }
        // SAFETY: The QP is valid, and the requests name memory that outlives it.
        post_receives(requests, |head, bad| unsafe {
            sys::rs_consumer_post_recv(self.raw, head, bad)
        })
    }

    /// Fails the QP and waits for its requests to complete. The core must poll both its queues.
    pub fn drain(&mut self) -> Result {
        if !self.spec.send_cq.is_polled_by_core() || !self.spec.receive_cq.is_polled_by_core() {
            return Err(EINVAL);
        }
        // SAFETY: The QP is valid, nothing posts meanwhile, and every id points to a callback.
        unsafe { sys::ib_drain_qp(self.raw) };
        Ok(())
    }
}

/// Reads and atomics in flight, each way.
pub(crate) const READS: u8 = 4;

/// The attributes that the first move to `state` must set.
fn required(qp_type: QpType, state: QpState) -> sys::ib_qp_attr_mask {
    use sys::*;
    match (qp_type, state) {
        (QpType::Rc, QpState::Init) => IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
        (QpType::Rc, QpState::Rtr) => {
            let path = IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN;
            path | IB_QP_RQ_PSN | IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER
        }
        (QpType::Rc, QpState::Rts) => {
            let retries = IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY;
            retries | IB_QP_SQ_PSN | IB_QP_MAX_QP_RD_ATOMIC
        }
        (QpType::Ud, QpState::Init) => IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_QKEY,
        (QpType::Ud, QpState::Rts) => IB_QP_SQ_PSN,
        _ => 0,
    }
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! CQEs (completion queue entries), as the firmware writes them.

use crate::pending::{Progress, Sink, WrConsumer};
use core::mem::offset_of;
use qed_hsi::queue::*;
use verbs_common::{Wc, WcExtra, WcOpcode, WcStatus};
use zerocopy::transmute;

pub const SIZE: usize = size_of::<RdmaCqe>();
pub const WORDS: usize = SIZE / size_of::<u64>();
pub const LAST_WORD: usize = WORDS - 1;
pub const HANDLE_WORD: usize = offset_of!(RdmaCqeCommon, qp_handle) / size_of::<u64>();

/// The toggle bit of the CQE that ends with `last_word`.
#[inline(always)]
pub fn toggle(last_word: u64) -> bool {
    let entry: RdmaCqeCommon = transmute!([0, 0, 0, last_word]);
    RDMA_CQE_COMMON_TOGGLE_BIT.is_set(entry.flags)
}

/// One of a QP's two work queues.
#[derive(Clone, Copy)]
pub enum Side {
    Send,
    Receive,
}

/// A QP's handle and one of its work queues, as one number to search for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct QueueName(u64);

impl QueueName {
    #[inline]
    pub fn new(handle: u64, side: Side) -> Self {
        Self((handle << 1) | side as u64)
    }
}

/// What a CQE says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Report {
    /// Every request before number `end` is over; `status` is that of the last, or a flush.
    Through { end: u16, status: WcStatus },
    /// The oldest request on the QP's own receive queue is over.
    Received(Wc),
    /// The request with this tag on a shared receive queue is over.
    SharedReceived { tag: u64, wc: Wc },
}

impl Report {
    /// Completes those of a work queue's requests that are over. `sink` is not full.
    #[inline(always)]
    pub fn complete<Id>(self, consumer: &mut WrConsumer<Id>, sink: &mut impl Sink<Id>) -> Progress {
        match self {
            Self::Through { end, status } => return consumer.complete_up_to(end, status, sink),
            Self::Received(wc) => {
                if let Some((id, _)) = consumer.retire() {
                    sink.push(id, wc);
                }
            }
            Self::SharedReceived { .. } => {}
        }
        Progress::Finished
    }
}

/// A CQE, copied out of the ring.
pub struct Cqe(pub [u64; WORDS]);

impl Cqe {
    /// The CQE that flushes the requests of a queue before number `end`.
    pub fn flush(handle: u64, side: Side, end: u16, toggle: bool) -> Self {
        let flags = |kind| RDMA_CQE_COMMON_TYPE.val(kind) | RDMA_CQE_COMMON_TOGGLE_BIT.flag(toggle);
        Self(match side {
            Side::Send => transmute!(RdmaCqeRequester {
                sq_cons: end.into(),
                qp_handle: handle.into(),
                flags: flags(RDMA_CQE_TYPE_REQUESTER),
                status: RDMA_CQE_REQ_STS_WORK_REQUEST_FLUSHED_ERR,
                ..Default::default()
            }),
            Side::Receive => transmute!(RdmaCqeResponder {
                rq_cons_or_srq_id: end.into(),
                qp_handle: handle.into(),
                flags: flags(RDMA_CQE_TYPE_RESPONDER_RQ),
                status: RDMA_CQE_RESP_STS_WORK_REQUEST_FLUSHED_ERR,
                ..Default::default()
            }),
        })
    }

    pub fn with_toggle(self, toggle: bool) -> Self {
        let mut entry: RdmaCqeCommon = transmute!(self.0);
        entry.flags ^= RDMA_CQE_COMMON_TOGGLE_BIT.flag(toggle != self.toggle());
        Self(transmute!(entry))
    }

    pub fn toggle(&self) -> bool {
        let [.., last_word] = self.0;
        toggle(last_word)
    }

    #[inline(always)]
    fn kind(&self) -> u8 {
        let common: RdmaCqeCommon = transmute!(self.0);
        RDMA_CQE_COMMON_TYPE.get(common.flags)
    }

    /// The QP's handle. For an XRC SRQ it is the number of the target QP.
    #[inline(always)]
    pub fn handle(&self) -> u64 {
        let common: RdmaCqeCommon = transmute!(self.0);
        common.qp_handle.get()
    }

    #[inline(always)]
    pub fn side(&self) -> Side {
        match self.kind() {
            RDMA_CQE_TYPE_REQUESTER => Side::Send,
            _ => Side::Receive,
        }
    }

    #[inline(always)]
    pub fn owner(&self) -> QueueName {
        QueueName::new(self.handle(), self.side())
    }

    /// The XRC SRQ whose receive this completes.
    pub fn xrc_srq(&self) -> Option<u16> {
        let entry: RdmaCqeResponder = transmute!(self.0);
        (self.kind() == RDMA_CQE_TYPE_RESPONDER_XRC_SRQ).then_some(entry.rq_cons_or_srq_id.get())
    }

    /// The completion, if this is a success of that `kind`, with no immediate data or invalidation.
    #[inline(always)]
    fn plain(&self, kind: u8) -> Option<Wc> {
        let entry: RdmaCqeResponder = transmute!(self.0);
        let toggle = u16::from(RDMA_CQE_COMMON_TOGGLE_BIT.flag(true));
        // The status of a success is 0.
        let is_plain = u16::from_le_bytes([entry.flags, entry.status]) & !toggle
            == RDMA_CQE_COMMON_TYPE.val(kind).into();
        is_plain.then_some(Wc::new(
            WcStatus::Success,
            WcOpcode::Recv,
            entry.length.get(),
        ))
    }

    #[inline(always)]
    pub fn plain_receive(&self) -> Option<Wc> {
        self.plain(RDMA_CQE_TYPE_RESPONDER_RQ)
    }

    /// With the request's tag.
    #[inline(always)]
    pub fn plain_shared_receive(&self) -> Option<(u64, Wc)> {
        let entry: RdmaCqeResponder = transmute!(self.0);
        Some((
            entry.srq_wr_id.get(),
            self.plain(RDMA_CQE_TYPE_RESPONDER_SRQ)?,
        ))
    }

    /// The `end` of the report, if that is of sends that succeeded.
    #[inline(always)]
    pub fn sent_through(&self) -> Option<u16> {
        let entry: RdmaCqeRequester = transmute!(self.0);
        let is_sent = self.kind() == RDMA_CQE_TYPE_REQUESTER && entry.status == RDMA_CQE_REQ_STS_OK;
        is_sent.then_some(entry.sq_cons.get())
    }

    #[inline(always)]
    pub fn report(&self) -> Report {
        match self.kind() {
            RDMA_CQE_TYPE_REQUESTER => requester_report(&transmute!(self.0)),
            kind => responder_report(kind, &transmute!(self.0)),
        }
    }
}

#[inline(always)]
fn requester_report(entry: &RdmaCqeRequester) -> Report {
    let status = match entry.status {
        RDMA_CQE_REQ_STS_OK => WcStatus::Success,
        failure => send_failure(failure),
    };
    Report::Through {
        end: entry.sq_cons.get(),
        status,
    }
}

#[cold]
#[inline(never)]
fn send_failure(status: u8) -> WcStatus {
    match status {
        RDMA_CQE_REQ_STS_BAD_RESPONSE_ERR => WcStatus::BadResponse,
        RDMA_CQE_REQ_STS_LOCAL_LENGTH_ERR => WcStatus::LocalLength,
        RDMA_CQE_REQ_STS_LOCAL_QP_OPERATION_ERR => WcStatus::LocalQpOperation,
        RDMA_CQE_REQ_STS_LOCAL_PROTECTION_ERR => WcStatus::LocalProtection,
        RDMA_CQE_REQ_STS_MEMORY_MGT_OPERATION_ERR => WcStatus::MwBind,
        RDMA_CQE_REQ_STS_REMOTE_INVALID_REQUEST_ERR => WcStatus::RemoteInvalidRequest,
        RDMA_CQE_REQ_STS_REMOTE_ACCESS_ERR => WcStatus::RemoteAccess,
        RDMA_CQE_REQ_STS_REMOTE_OPERATION_ERR => WcStatus::RemoteOperation,
        RDMA_CQE_REQ_STS_RNR_NAK_RETRY_CNT_ERR => WcStatus::RnrRetryExceeded,
        RDMA_CQE_REQ_STS_TRANSPORT_RETRY_CNT_ERR => WcStatus::RetryExceeded,
        RDMA_CQE_REQ_STS_WORK_REQUEST_FLUSHED_ERR => WcStatus::Flushed,
        _ => WcStatus::General,
    }
}

#[inline(always)]
fn responder_report(kind: u8, entry: &RdmaCqeResponder) -> Report {
    let wc = receive_completion(entry);
    match (kind, wc.status) {
        (RDMA_CQE_TYPE_RESPONDER_RQ, status @ WcStatus::Flushed) => Report::Through {
            end: entry.rq_cons_or_srq_id.get(),
            status,
        },
        (RDMA_CQE_TYPE_RESPONDER_RQ, _) => Report::Received(wc),
        _ => Report::SharedReceived {
            tag: entry.srq_wr_id.get(),
            wc,
        },
    }
}

#[inline(always)]
fn receive_completion(entry: &RdmaCqeResponder) -> Wc {
    let succeeded = entry.status == RDMA_CQE_RESP_STS_OK;
    let message = if succeeded { message(entry) } else { None };
    message.unwrap_or_else(|| Wc::new(receive_failure(entry.status), WcOpcode::Recv, 0))
}

#[cold]
#[inline(never)]
fn receive_failure(status: u8) -> WcStatus {
    match status {
        RDMA_CQE_RESP_STS_LOCAL_ACCESS_ERR => WcStatus::LocalAccess,
        RDMA_CQE_RESP_STS_LOCAL_LENGTH_ERR => WcStatus::LocalLength,
        RDMA_CQE_RESP_STS_LOCAL_QP_OPERATION_ERR => WcStatus::LocalQpOperation,
        RDMA_CQE_RESP_STS_LOCAL_PROTECTION_ERR => WcStatus::LocalProtection,
        RDMA_CQE_RESP_STS_MEMORY_MGT_OPERATION_ERR => WcStatus::MwBind,
        RDMA_CQE_RESP_STS_REMOTE_INVALID_REQUEST_ERR => WcStatus::RemoteInvalidRequest,
        RDMA_CQE_RESP_STS_WORK_REQUEST_FLUSHED_ERR => WcStatus::Flushed,
        _ => WcStatus::General,
    }
}

/// The completion of a received message, unless its flags describe none that exists.
#[inline]
fn message(entry: &RdmaCqeResponder) -> Option<Wc> {
    let operand = entry.imm_data_or_inv_r_Key.get();
    let immediate = RDMA_CQE_RESPONDER_IMM_FLG.is_set(entry.flags);
    let invalidated = RDMA_CQE_RESPONDER_INV_FLG.is_set(entry.flags);
    let write = RDMA_CQE_RESPONDER_RDMA_FLG.is_set(entry.flags);
    let (opcode, extra) = match (immediate, invalidated, write) {
        (false, false, false) => (WcOpcode::Recv, WcExtra::None),
        (false, true, false) => (WcOpcode::Recv, WcExtra::Invalidated(operand)),
        (true, false, false) => (WcOpcode::Recv, WcExtra::Immediate(operand)),
        (true, false, true) => (WcOpcode::RecvRdmaWithImm, WcExtra::Immediate(operand)),
        _ => return None,
    };
    Some(Wc {
        status: WcStatus::Success,
        opcode,
        byte_len: entry.length.get(),
        extra,
    })
}

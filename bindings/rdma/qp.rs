// SPDX-License-Identifier: GPL-2.0-only

//! Queue pairs.

use crate::{
    object::{QueueId, Revocable},
    qp_attr::{QpCap, QpType},
    sys,
};
use kbase::rdma::QpEvent;
use kernel::{prelude::*, sync::Arc};

/// A request for a queue pair. XRC queue pairs lack some of the objects.
pub struct QpInit<'a, Pd, Cq, Srq, Xrcd> {
    /// The QP type.
    pub qp_type: QpType,
    /// The protection domain.
    pub pd: Option<&'a Pd>,
    /// Where sends complete.
    pub send_cq: Option<&'a Cq>,
    /// Where receives complete.
    pub recv_cq: Option<&'a Cq>,
    /// Where receives come from, if not from a queue of its own.
    pub srq: Option<&'a Srq>,
    /// The domain of an XRC target.
    pub xrcd: Option<&'a Xrcd>,
    /// The least sizes.
    pub cap: QpCap,
    /// Whether every send completes, signalled or not.
    pub signal_all: bool,
    /// Names the QP in completions, and delivers events to its consumer.
    pub handle: QpHandle,
}

/// A new queue pair.
pub struct NewQp<T> {
    /// The driver's object.
    pub qp: T,
    /// Its number; 1 for the GSI queue pair.
    pub number: u32,
    /// Its real sizes.
    pub cap: QpCap,
}

static_assert!(QpEvent::Fatal as u32 == sys::IB_EVENT_QP_FATAL);
static_assert!(QpEvent::InvalidRequest as u32 == sys::IB_EVENT_QP_REQ_ERR);
static_assert!(QpEvent::AccessError as u32 == sys::IB_EVENT_QP_ACCESS_ERR);
static_assert!(QpEvent::Established as u32 == sys::IB_EVENT_COMM_EST);
static_assert!(QpEvent::SqDrained as u32 == sys::IB_EVENT_SQ_DRAINED);
static_assert!(QpEvent::LastWqeReached as u32 == sys::IB_EVENT_QP_LAST_WQE_REACHED);

/// The work queues of a queue pair, each with the address of the CQ that it completes on.
pub(crate) struct Queues {
    pub(crate) send: (QueueId, usize),
    pub(crate) recv: (QueueId, usize),
}

impl Queues {
    #[inline]
    pub(crate) fn completes_on(&self, queue: QueueId, cq: *mut sys::ib_cq) -> bool {
        let pair = (queue, cq.addr());
        pair == self.send || pair == self.recv
    }
}

/// Names a queue pair in completions and events, from any context; inert once it is destroyed.
///
/// A consumer may call verbs from its handler, so hold no lock that those take.
#[derive(Clone)]
pub struct QpHandle(pub(crate) Arc<Revocable<sys::ib_qp, Queues>>);

impl QpHandle {
    /// Reports `event` to the consumer.
    pub fn event(&self, event: QpEvent) {
        self.0
            // SAFETY: The reference keeps the QP alive, and the event is one for a QP.
            .with(|qp| unsafe { sys::rs_rdma_qp_event(qp, event as u32) });
    }
}

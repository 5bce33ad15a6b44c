// SPDX-License-Identifier: GPL-2.0-only

//! Shared receive queues.

use crate::{object::Revocable, sys};
use kbase::rdma::SrqEvent;
use kernel::{prelude::*, sync::Arc};

/// The sizes of a shared receive queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SrqAttr {
    /// The requests that it holds.
    pub max_wr: u32,
    /// The buffers of one request.
    pub max_sge: u32,
    /// The fill level below which it raises [`SrqEvent::LimitReached`]; zero for none.
    pub limit: u32,
}

impl SrqAttr {
    pub(crate) fn to_raw(self) -> sys::ib_srq_attr {
        sys::ib_srq_attr {
            max_wr: self.max_wr,
            max_sge: self.max_sge,
            srq_limit: self.limit,
        }
    }
}

/// The attributes that a consumer asks to change.
#[derive(Clone, Copy, Debug)]
pub struct SrqModify {
    /// See [`SrqAttr::max_wr`].
    pub max_wr: Option<u32>,
    /// See [`SrqAttr::limit`].
    pub limit: Option<u32>,
}

/// A request for a shared receive queue.
pub struct SrqInit<'a, Pd, Cq, Xrcd> {
    /// The protection domain.
    pub pd: &'a Pd,
    /// For an XRC queue, its domain and where its receives complete.
    pub xrc: Option<(&'a Xrcd, &'a Cq)>,
    /// The least sizes.
    pub attr: SrqAttr,
    /// Delivers events to the SRQ's consumer.
    pub handle: SrqHandle,
}

/// A new shared receive queue.
pub struct NewSrq<T> {
    /// The driver's object.
    pub srq: T,
    /// The number by which XRC initiators address it.
    pub number: u32,
    /// Its real sizes.
    pub attr: SrqAttr,
}

static_assert!(SrqEvent::Error as u32 == sys::IB_EVENT_SRQ_ERR);
static_assert!(SrqEvent::LimitReached as u32 == sys::IB_EVENT_SRQ_LIMIT_REACHED);

/// Delivers events to an SRQ's consumer, from any context; inert once the SRQ is destroyed.
#[derive(Clone)]
pub struct SrqHandle(pub(crate) Arc<Revocable<sys::ib_srq, ()>>);

impl SrqHandle {
    /// Reports `event` to the consumer.
    pub fn event(&self, event: SrqEvent) {
        self.0
            // SAFETY: The reference keeps the SRQ alive, and the event is one for an SRQ.
            .with(|srq| unsafe { sys::rs_rdma_srq_event(srq, event as u32) });
    }
}

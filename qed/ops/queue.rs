// SPDX-License-Identifier: GPL-2.0-only

//! Completion queues and shared receive queues.

use crate::{BusAddr, DmaPages, Dpi, Owned, PdId, XrcdId};
use kbase::rdma::SrqEvent;
use kernel::{prelude::*, sync::Arc};

/// The size of each page of a queue.
pub const QUEUE_PAGE_SIZE: usize = 4096;

/// The most pages that a queue can have.
pub const MAX_QUEUE_PAGES: usize = 65535;

/// The number of a completion queue, as its doorbell carries it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CqId(pub u16);

/// A completion queue to create.
pub struct CqSpec {
    /// The ring. It holds one CQE fewer than fit.
    pub ring: Arc<dyn DmaPages>,
    /// The DPI through which it will be rung.
    pub dpi: Arc<Dpi>,
    /// The completion vector.
    pub vector: u16,
    /// Whether it is made again when the firmware restarts, beginning at the ring's start.
    pub is_lasting: bool,
}

/// The receiver of a completion queue's events. Its methods must not sleep.
pub trait CqEvents: Send + Sync {
    /// The armed queue has a new entry.
    fn completion(&self);

    /// The queue overflowed or failed.
    fn error(&self);
}

/// The number of a shared receive queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SrqId(pub u16);

/// A shared receive queue to create.
pub struct SrqSpec {
    /// The protection domain.
    pub pd: PdId,
    /// The ring.
    pub ring: Arc<dyn DmaPages>,
    /// Where the device reads how much has been posted.
    pub producers: Owned<BusAddr>,
    /// For an XRC SRQ: its domain, and the CQ on which its receives complete.
    pub xrc: Option<(XrcdId, CqId)>,
    /// Whether it is made again when the firmware restarts, beginning at the ring's start.
    pub is_lasting: bool,
}

/// The receiver of a shared receive queue's events.
pub trait SrqEvents: Send + Sync {
    /// Must not sleep.
    fn event(&self, event: SrqEvent);

    /// The limit to set when the queue is made again, or 0.
    fn armed_limit(&self) -> u32;
}

/// A shared receive queue.
pub trait Srq: Send + Sync {
    /// Its number.
    fn id(&self) -> SrqId;

    /// Asks for [`SrqEvent::LimitReached`] when fewer than `limit` requests remain.
    fn set_limit(&self, limit: u32) -> Result;
}

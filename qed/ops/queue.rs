// SPDX-License-Identifier: GPL-2.0-only

//! Completion queues and shared receive queues.

use crate::{BusAddr, DpiId, PdId, XrcdId};
use kernel::prelude::*;

/// The size of each page of a queue.
pub const QUEUE_PAGE_SIZE: usize = 4096;

/// The most pages that a queue can have.
pub const MAX_QUEUE_PAGES: usize = 65535;

/// The number of a completion queue, as its doorbell carries it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CqId(pub u16);

/// A completion queue to create.
pub struct CqSpec<'a> {
    /// The ring, which must outlive the handle. It holds one entry fewer than fit.
    pub pages: &'a [BusAddr],
    /// The window through which it will be rung.
    pub dpi: DpiId,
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

/// A completion queue.
pub trait Cq: Send + Sync {
    /// Its number.
    fn id(&self) -> CqId;
}

/// The number of a shared receive queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SrqId(pub u16);

/// What an XRC shared receive queue has beyond an ordinary one.
#[derive(Clone, Copy, Debug)]
pub struct XrcSrq {
    /// The domain.
    pub xrcd: XrcdId,
    /// Where receives complete.
    pub cq: CqId,
}

/// A shared receive queue to create.
pub struct SrqSpec<'a> {
    /// The protection domain.
    pub pd: PdId,
    /// The ring, which must outlive the handle.
    pub pages: &'a [BusAddr],
    /// Where the device reads the producers; must outlive the handle.
    pub producers: BusAddr,
    /// Set for an XRC queue.
    pub xrc: Option<XrcSrq>,
    /// Whether it is made again when the firmware restarts, beginning at the ring's start.
    pub is_lasting: bool,
}

/// An event on a shared receive queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SrqEvent {
    /// Fewer requests remain than the limit.
    LimitReached,
    /// A message found no request.
    Empty,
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

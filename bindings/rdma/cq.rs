// SPDX-License-Identifier: GPL-2.0-only

//! Completion queues.

use crate::{object::Revocable, sys};
use core::sync::atomic::{AtomicUsize, Ordering::AcqRel};
use kernel::sync::Arc;

/// A request for a completion queue.
pub struct CqInit {
    /// The least number of entries; not zero.
    pub entries: u32,
    /// The completion vector; less than the device has.
    pub vector: u32,
    /// Delivers events to the CQ's consumer.
    pub handle: CqHandle,
}

/// A new completion queue.
pub struct NewCq<T> {
    /// The driver's object.
    pub cq: T,
    /// The number of entries that it holds.
    pub entries: u32,
}

/// Which completion raises the next event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notify {
    /// A solicited or failed one.
    Solicited,
    /// Any.
    Next,
}

/// The events that the completion handler has yet to finish with. The core expects it never to run
/// twice at once, so whoever adds the first also runs it for those that come meanwhile.
pub(crate) type DueEvents = AtomicUsize;

/// Delivers events to a CQ's consumer, from any context. It does nothing until the CQ has had a
/// work queue, or once the CQ is destroyed.
///
/// A consumer may call verbs from its handler, so hold no lock that those take.
#[derive(Clone)]
pub struct CqHandle(pub(crate) Arc<Revocable<sys::ib_cq, DueEvents>>);

impl CqHandle {
    /// Reports that the armed queue has a completion.
    #[inline]
    pub fn completion(&self) {
        let mut due = usize::from(self.0.extra.fetch_add(1, AcqRel) == 0);
        while due != 0 {
            // SAFETY: The reference keeps the CQ alive, and its consumer has finished setting it up.
            self.0.with(|cq| unsafe {
                if let Some(handler) = (*cq).comp_handler {
                    handler(cq, (*cq).cq_context);
                }
            });
            due = self.0.extra.fetch_sub(due, AcqRel).wrapping_sub(due);
        }
    }

    /// Reports that the queue has overflowed or failed.
    pub fn error(&self) {
        // SAFETY: The reference keeps the CQ alive, and the event handler is set before creation.
        self.0.with(|cq| unsafe { sys::rs_rdma_cq_error(cq) });
    }
}

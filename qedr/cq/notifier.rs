// SPDX-License-Identifier: GPL-2.0-only

//! Completion events, whether the firmware or the driver is their source.

use core::sync::atomic::{
    AtomicBool, AtomicU8,
    Ordering::{Relaxed, SeqCst},
};
use kbase::work::{Queue, Work, Worker};
use kernel::{alloc::flags::GFP_KERNEL_ACCOUNT, prelude::*, sync::Arc};
use krdma::{CqHandle, Notify};
use qed_ops::CqEvents;
use qed_queue::doorbell::{ARM_NEXT, ARM_SOLICITED};

/// Raises a CQ's completion events.
///
/// Arming and signalling each write one flag and then read the other, fully ordered. Otherwise both
/// could miss the other's flag, and the event would be lost.
pub(crate) struct Notifier {
    consumer: CqHandle,
    /// The arm bits of the doorbell, or 0 once the event has been raised.
    armed: AtomicU8,
    /// Whether a work queue may have completions that are not in the ring.
    has_sw_cqe: AtomicBool,
    /// Raises a kernel CQ's event for [`Self::signal_sw_cqe_later`].
    work: Option<Work>,
}

impl Notifier {
    /// A kernel CQ passes a `queue`, and keeps the worker.
    pub(super) fn new(
        queue: Option<&Queue>,
        consumer: CqHandle,
    ) -> Result<(Arc<Self>, Option<Worker>)> {
        let notifier = Self {
            consumer,
            armed: AtomicU8::new(0),
            has_sw_cqe: AtomicBool::new(false),
            work: queue.map(Work::new).transpose()?,
        };
        let this = Arc::new(notifier, GFP_KERNEL_ACCOUNT)?;
        let attach = |work: &Work| work.attach(this.clone(), |it| it.raise());
        let worker = this.work.as_ref().map(attach).transpose()?;
        Ok((this, worker))
    }

    /// Returns whether completions outside the ring are waiting.
    pub(super) fn arm(&self, on: Notify) -> bool {
        let bits = match on {
            Notify::Next => ARM_NEXT,
            Notify::Solicited => ARM_SOLICITED,
        };
        self.armed.swap(bits, SeqCst);
        self.has_sw_cqe.load(SeqCst)
    }

    pub(super) fn arm_bits(&self) -> u8 {
        self.armed.load(Relaxed)
    }

    /// Returns whether something was signalled since the last call.
    pub(super) fn take_sw_cqe(&self) -> bool {
        self.has_sw_cqe.load(Relaxed) && self.has_sw_cqe.swap(false, SeqCst)
    }

    /// Makes the next poll look outside the ring, without raising an event.
    pub(super) fn note_sw_cqe(&self) {
        self.has_sw_cqe.swap(true, SeqCst);
    }

    /// Signals completions that the driver makes itself, from an interrupt.
    pub(crate) fn signal_sw_cqe(&self) {
        self.note_sw_cqe();
        self.raise();
    }

    /// The same from a verb, through a job: no handler may run inside one.
    pub(crate) fn signal_sw_cqe_later(&self) {
        self.note_sw_cqe();
        self.work.iter().for_each(Work::schedule);
    }

    fn raise(&self) {
        if self.armed.swap(0, SeqCst) != 0 {
            self.consumer.completion();
        }
    }
}

impl CqEvents for Notifier {
    fn completion(&self) {
        // Not `raise`: a process arms its queue without telling the driver.
        self.armed.store(0, Relaxed);
        self.consumer.completion();
    }

    fn error(&self) {
        self.consumer.error();
    }
}

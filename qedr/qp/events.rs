// SPDX-License-Identifier: GPL-2.0-only

//! Asynchronous events of a queue pair.

use kbase::work::{Queue, Work, Worker};
use kernel::{
    alloc::flags::GFP_KERNEL_ACCOUNT,
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc,
    },
};
use krdma::{QpHandle, QpState};
use qed_ops::{QpEvent, QpEvents};

pub(super) struct Events {
    consumer: QpHandle,
    /// Raises the event that a QP on an SRQ owes its consumer when it fails.
    ///
    /// The firmware is not known to send it, and `ib_drain_qp` waits a minute for it. So the driver
    /// raises it once the firmware has confirmed the move to the error state.
    last_wqe: Option<Work>,
    has_reported_last_wqe: Atomic<bool>,
}

impl Events {
    /// With a `queue` it raises that event, for as long as the worker lives.
    pub(super) fn new(
        queue: Option<&Queue>,
        consumer: QpHandle,
    ) -> Result<(Arc<Self>, Option<Worker>)> {
        let events = Self {
            consumer,
            last_wqe: queue.map(Work::new).transpose()?,
            has_reported_last_wqe: Atomic::new(false),
        };
        let events = Arc::new(events, GFP_KERNEL_ACCOUNT)?;
        let attach =
            |work: &Work| work.attach(events.clone(), |it| it.event(QpEvent::LastWqeReached));
        let worker = events.last_wqe.as_ref().map(attach).transpose()?;
        Ok((events, worker))
    }

    /// Follows a change of state that the consumer made.
    pub(super) fn enter(&self, state: QpState) {
        match (&self.last_wqe, state) {
            (Some(work), QpState::Error) => work.schedule(),
            (Some(work), QpState::Reset) => {
                work.flush();
                self.has_reported_last_wqe.store(false, Relaxed);
            }
            _ => {}
        }
    }
}

impl QpEvents for Events {
    fn event(&self, event: QpEvent) {
        let is_due = || self.last_wqe.is_some() && !self.has_reported_last_wqe.xchg(true, Relaxed);
        if event != QpEvent::LastWqeReached || is_due() {
            self.consumer.event(event);
        }
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! Asynchronous events of a queue pair.

use kbase::work::{Job, Queue, Work, Worker};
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

/// The event that a QP on a shared receive queue owes its consumer when it fails.
///
/// The firmware is not known to send it, and `ib_drain_qp` waits a minute for it. So the driver
/// raises it once the firmware has confirmed the move to the error state.
struct LastWqe {
    work: Work,
    reported: Atomic<bool>,
}

pub(super) struct Events {
    consumer: QpHandle,
    last_wqe: Option<LastWqe>,
}

impl Events {
    pub(super) fn new(
        queue: &Queue,
        consumer: QpHandle,
        shares_receives: bool,
    ) -> Result<Arc<Self>> {
        let work = shares_receives.then(|| Work::new(queue));
        let last_wqe = work.transpose()?.map(|work| LastWqe {
            work,
            reported: Atomic::new(false),
        });
        Ok(Arc::new(Self { consumer, last_wqe }, GFP_KERNEL_ACCOUNT)?)
    }

    pub(super) fn start_worker(this: &Arc<Self>) -> Result<Option<Worker>> {
        let last_wqe = this.last_wqe.as_ref();
        last_wqe
            .map(|last| last.work.attach(this.clone()))
            .transpose()
    }

    /// Follows a change of state that the consumer made.
    pub(super) fn enter(&self, state: QpState) {
        let Some(last_wqe) = &self.last_wqe else {
            return;
        };
        match state {
            QpState::Error => last_wqe.work.schedule(),
            QpState::Reset => {
                last_wqe.work.flush();
                last_wqe.reported.store(false, Relaxed);
            }
            _ => {}
        }
    }
}

impl Job for Events {
    fn run(&self) {
        let last_wqe = self.last_wqe.as_ref();
        if last_wqe.is_some_and(|last| !last.reported.xchg(true, Relaxed)) {
            self.consumer.event(QpEvent::LastWqeReached);
        }
    }
}

impl QpEvents for Events {
    fn event(&self, event: QpEvent) {
        match event {
            QpEvent::LastWqeReached => self.run(),
            event => self.consumer.event(event),
        }
    }
}

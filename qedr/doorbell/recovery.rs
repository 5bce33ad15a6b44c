// SPDX-License-Identifier: GPL-2.0-only

//! Doorbell recovery: after the adapter has dropped doorbells, each queue is rung again from its
//! record, and each QP that has no complete record fails.

use super::{Doorbell, Kind};
use kbase::{
    registry::{Members, Registered, Registry},
    work::{Queue, Work, Worker},
};
use kernel::{
    alloc::flags::GFP_KERNEL_ACCOUNT,
    new_spinlock,
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc,
    },
    time::Delta,
};

/// The pause between two looks at the records doubles, up to this.
const LONGEST_PAUSE_MS: i64 = 1024;

/// All doorbells of a device.
pub(crate) struct Doorbells {
    pub(super) all: Registry<Doorbell>,
    unrecorded: Registry<Worker>,
    queue: Queue,
    timer: Work,
    pause_ms: Atomic<i64>,
}

impl Doorbells {
    /// Records are watched for as long as the worker lives.
    pub(crate) fn new() -> Result<(Arc<Self>, Worker)> {
        let queue = Queue::ordered(c"qedr_rs_doorbells")?;
        let this = Self {
            all: Registry::new(new_spinlock!(Members::default()))?,
            unrecorded: Registry::new(new_spinlock!(Members::default()))?,
            timer: Work::new(&queue)?,
            pause_ms: Atomic::new(LONGEST_PAUSE_MS),
            queue,
        };
        let this = Arc::new(this, GFP_KERNEL)?;
        let worker = this
            .timer
            .attach(this.clone(), |this| this.watch_records())?;
        Ok((this, worker))
    }

    /// Rings what processes record after a replay.
    ///
    /// libqedr records a doorbell after ringing it, and so does our provider with a DPM doorbell.
    /// Either may be stopped in between for any time. So a replayed record is watched until it
    /// changes, or its queue goes.
    fn watch_records(&self) -> Option<Delta> {
        let mut is_watching = false;
        self.all
            .for_each(|doorbell| is_watching |= doorbell.replay_if_changed());
        let pause_ms = match self.pause_ms.load(Relaxed) {
            // Idle queues stay watched, so past a thousand the pause grows by 1 ms for each, which
            // bounds the CPU time.
            LONGEST_PAUSE_MS.. => LONGEST_PAUSE_MS.max(self.all.count().into()),
            short => self.pause_ms.xchg(short.saturating_mul(2), Relaxed),
        };
        is_watching.then(|| Delta::from_millis(pause_ms))
    }

    /// Runs `job` after each loss of doorbells, until the result is dropped. It may run ramrods.
    pub(crate) fn add_unrecorded(
        &self,
        job: impl Fn() + Send + 'static,
    ) -> Result<Registered<Worker>> {
        let worker = Work::new(&self.queue)?.attach(job, |job| job())?;
        self.unrecorded
            .add(Arc::new(worker, GFP_KERNEL_ACCOUNT)?, GFP_KERNEL)
    }

    /// Rings one doorbell again, which the firmware has ignored, unless its queue is dead.
    pub(crate) fn replay(&self, doorbell: &Doorbell) {
        doorbell.replay();
        self.timer
            .schedule_after(Delta::from_millis(LONGEST_PAUSE_MS));
    }

    /// Retires the doorbells of the queues that are not made again when the firmware restarts.
    pub(crate) fn forget_dead_queues(&self) {
        self.all.for_each(|doorbell| {
            if !doorbell.is_lasting() {
                doorbell.retire()
            }
        });
    }

    /// Makes up for doorbells that the adapter has dropped. It runs no ramrod itself.
    pub(crate) fn recover(&self) {
        // Receives first: a send may bring an answer at once, and iWARP does not wait for a buffer.
        for sends in [false, true] {
            self.all.for_each(|doorbell| {
                if (doorbell.kind == Kind::Send) == sends {
                    doorbell.replay()
                }
            });
        }
        self.pause_ms.store(1, Relaxed);
        self.timer.schedule();
        self.unrecorded.for_each(|worker| worker.schedule());
    }
}

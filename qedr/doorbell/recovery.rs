// SPDX-License-Identifier: GPL-2.0-only

//! Doorbell recovery: after the adapter has dropped doorbells, each queue is rung again from its
//! record, and each QP that has no complete record fails.

use super::{
    Doorbell,
    Kind, //
};
use crate::{
    backoff::Backoff,
    roster::{
        Enrolled,
        Roster, //
    },
};
use kbase::work::{
    Job,
    Queue,
    Work,
    Worker, //
};
use kernel::{
    prelude::*,
    sync::Arc,
    time::Delta, //
};

/// The pause between two looks at the records doubles, up to this.
const LONGEST_PAUSE_MS: i64 = 1024;

/// Rings what processes record after a replay.
///
/// libqedr records a doorbell after ringing it, and may be stopped in between for any time. So a
/// replayed record is watched until it changes, or its queue goes. It is marked for that time.
struct LateRecords {
    doorbells: Arc<Roster<Doorbell>>,
    timer: Work,
    backoff: Backoff<LONGEST_PAUSE_MS>,
}

impl Job for LateRecords {
    fn run(&self) {
        let watched = self.doorbells.retain_marks(Doorbell::replay_if_changed);
        if watched == 0 {
            return;
        }
        let mut pause = self.backoff.next_pause();
        // Idle queues stay watched, so beyond a thousand each adds a millisecond instead of a cost.
        if pause.as_millis() == LONGEST_PAUSE_MS {
            pause = pause.max(Delta::from_millis(watched.into()));
        }
        self.timer.schedule_after(pause);
    }
}

/// All doorbells of a device.
pub(crate) struct Doorbells {
    _worker: Worker,
    late: Arc<LateRecords>,
    unrecorded: Arc<Roster<Worker>>,
    queue: Queue,
}

impl Doorbells {
    pub(crate) fn new() -> Result<Arc<Self>> {
        let queue = Queue::ordered(c"qedr_rs_doorbells")?;
        let late = LateRecords {
            doorbells: Roster::new()?,
            timer: Work::new(&queue)?,
            backoff: Backoff::at_longest(),
        };
        let late = Arc::new(late, GFP_KERNEL)?;
        let this = Self {
            _worker: late.timer.attach(late.clone())?,
            late,
            unrecorded: Roster::new()?,
            queue,
        };
        Ok(Arc::new(this, GFP_KERNEL)?)
    }

    pub(super) fn add(&self, doorbell: Arc<Doorbell>) -> Result<Enrolled<Doorbell>> {
        Enrolled::new(&self.late.doorbells, doorbell)
    }

    /// Runs `job` after each loss of doorbells, until the result is dropped. It may run ramrods.
    pub(crate) fn add_unrecorded(&self, job: Arc<dyn Job>) -> Result<Enrolled<Worker>> {
        let worker = Work::new(&self.queue)?.attach(job)?;
        Enrolled::new(&self.unrecorded, Arc::new(worker, GFP_KERNEL_ACCOUNT)?)
    }

    /// Rings one doorbell again, which the firmware has ignored, unless its queue is dead.
    pub(crate) fn replay(&self, doorbell: &Doorbell) {
        self.late.doorbells.mark_if(doorbell, Doorbell::replay);
        let pause = Delta::from_millis(LONGEST_PAUSE_MS);
        self.late.timer.schedule_after(pause);
    }

    /// Leaves only the queues that are made again when the firmware restarts.
    pub(crate) fn forget_dead_queues(&self) {
        self.late.doorbells.retain(Doorbell::is_lasting);
        self.unrecorded.retain(|_| false);
    }

    /// Makes up for doorbells that the adapter has dropped. It runs no ramrod itself.
    pub(crate) fn recover(&self) {
        // Receives first: a send may bring an answer at once, and iWARP does not wait for a buffer.
        for sends in [false, true] {
            let replay = |it: &Doorbell| (it.kind == Kind::Send) == sends && it.replay();
            self.late.doorbells.mark_each_if(replay);
        }
        self.late.backoff.reset();
        self.late.timer.schedule();
        self.unrecorded.for_each(|worker| worker.schedule());
    }
}

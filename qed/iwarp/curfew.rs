// SPDX-License-Identifier: GPL-2.0-only

//! Keeps peers and processes from holding up the unload of the function.
//!
//! The firmware has no command that cuts a handshake short, and the core waits for each to end.

use super::Manager;
use crate::function::{Watch, Watcher};
use kbase::{
    work::{Job, Work, Worker},
    NoIo,
};
use kernel::{
    prelude::*,
    sync::{atomic::Relaxed, Arc},
    time::Delta,
};

/// How long the handshakes that are under way may go on.
const GRACE: Delta = Delta::from_secs(1);

struct Curfew {
    manager: Manager,
    timer: Work,
}

/// Stands by until the result is dropped.
pub(super) fn start(manager: &Manager) -> Result<(Watch, Worker)> {
    let curfew = Curfew {
        manager: manager.clone(),
        timer: manager.new_work()?,
    };
    let curfew = Arc::new(curfew, GFP_KERNEL)?;
    let worker = curfew.timer.attach(curfew.clone())?;
    Ok((manager.engine.function.watch(curfew)?, worker))
}

impl Watcher for Curfew {
    fn departing(&self) {
        self.manager.is_closed.store(true, Relaxed);
        // That job rejects the requests that consumers have not answered.
        self.manager.work.schedule();
        self.timer.schedule_after(GRACE);
    }
}

impl Job for Curfew {
    fn run(&self) {
        let manager = &self.manager;
        let _scope = NoIo::enter();
        let tables = manager.tables.lock();
        // No consumer waits for a handshake without a QP, so they may all leave in good order first.
        let have_left = tables.qps.iter().next().is_none();
        let is_stalled = tables.endpoints.iter().any(|(_, endpoint)| {
            endpoint.stage.awaits_the_peer() && (have_left || endpoint.qp.is_some())
        });
        drop(tables);
        if is_stalled {
            let hw = &manager.engine.function.hw;
            let _ = hw.halt(fmt!("an iWARP handshake holds up the unload"));
            manager.work.schedule();
        } else {
            // A consumer may yet leave.
            self.timer.schedule_after(GRACE);
        }
    }
}

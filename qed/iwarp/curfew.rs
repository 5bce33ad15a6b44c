// SPDX-License-Identifier: GPL-2.0-only

//! Keeps peers and processes from holding up the unload of the function.
//!
//! The core waits for each handshake to end. All but an outgoing SYN can be cut short.

use super::{endpoint_state::Stage, qp_state::Ending, Manager};
use crate::function::{Watch, Watcher};
use kbase::{
    work::{Job, Work, Worker},
    NoIo,
};
use kernel::{
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc,
    },
    time::Delta,
};

/// How long the handshakes that are under way may go on.
const GRACE: Delta = Delta::from_secs(1);

struct Curfew {
    manager: Manager,
    timer: Work,
    has_cut: Atomic<bool>,
}

/// Stands by until the result is dropped.
pub(super) fn start(manager: &Manager) -> Result<(Watch, Worker)> {
    let curfew = Curfew {
        manager: manager.clone(),
        timer: manager.new_work()?,
        has_cut: Atomic::new(false),
    };
    let curfew = Arc::new(curfew, GFP_KERNEL)?;
    let worker = curfew.timer.attach(curfew.clone())?;
    Ok((manager.rdma.function.watch(curfew)?, worker))
}

impl Watcher for Curfew {
    fn departing(&self) {
        self.manager.is_closed.store(true, Relaxed);
        // That job rejects the requests that consumers have not answered.
        self.manager.work.schedule();
        self.timer.schedule_after(GRACE);
    }
}

impl Curfew {
    fn cut_handshakes(&self) {
        let (manager, mut unaccepted) = (&self.manager, KVVec::new());
        let tables = &mut *manager.tables.lock();
        for (&handle, endpoint) in tables.endpoints.iter() {
            if matches!(endpoint.stage, Stage::Awaiting | Stage::Rejecting) {
                // What finds no memory is left to the reset.
                let _ = unaccepted.push(handle, GFP_KERNEL);
            } else if let Some(cid) = endpoint.qp.filter(|_| endpoint.stage.awaits_the_peer()) {
                tables
                    .qps
                    .get_mut(&cid.0)
                    .into_iter()
                    .for_each(|qp| qp.end(manager, Ending::Abort));
            }
        }
        unaccepted
            .iter()
            .for_each(|&handle| manager.withdraw(tables, handle));
    }
}

impl Job for Curfew {
    fn run(&self) {
        let manager = &self.manager;
        let _scope = NoIo::enter();
        if !self.has_cut.xchg(true, Relaxed) {
            self.cut_handshakes();
            return self.timer.schedule_after(GRACE);
        }
        let tables = manager.tables.lock();
        // No consumer waits for a handshake without a QP, so they may all leave in good order first.
        let have_left = tables.qps.iter().next().is_none();
        let is_stalled = tables.endpoints.iter().any(|(_, endpoint)| {
            endpoint.stage.awaits_the_peer() && (have_left || endpoint.qp.is_some())
        });
        drop(tables);
        if is_stalled {
            let hw = &manager.rdma.function.hw;
            let _ = hw.halt(fmt!("an iWARP handshake holds up the unload"));
            manager.work.schedule();
        } else {
            // A consumer may yet leave.
            self.timer.schedule_after(GRACE);
        }
    }
}

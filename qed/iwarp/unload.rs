// SPDX-License-Identifier: GPL-2.0-only

//! Ends the connections when the function halts or is unloaded, whatever peers and processes do.
//!
//! The core waits for each handshake to end. All but an outgoing SYN can be cut short.

use super::{cm::Cm, endpoint::Input};
use crate::function::{Watch, Watcher};
use kbase::work::{Job, Work, Worker};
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

struct UnloadTimer {
    cm: Arc<Cm>,
    timer: Work,
    has_cut: Atomic<bool>,
}

/// Dropping this ends what is left of the connections, and waits for their work items.
pub(super) struct Unloader {
    cm: Arc<Cm>,
    _watch: Watch,
    _timer: Worker,
}

impl Unloader {
    pub(super) fn new(cm: &Arc<Cm>) -> Result<Self> {
        let timer = UnloadTimer {
            cm: cm.clone(),
            timer: Work::new(&cm.tables.queue)?,
            has_cut: Atomic::new(false),
        };
        let timer = Arc::new(timer, GFP_KERNEL)?;
        Ok(Self {
            cm: cm.clone(),
            _timer: timer.timer.attach(timer.clone())?,
            _watch: cm.tables.rdma.function.watch(timer)?,
        })
    }
}

impl Drop for Unloader {
    fn drop(&mut self) {
        let tables = &self.cm.tables;
        tables.is_closed.store(true, Relaxed);
        self.cm.post_to_all(Input::Stopped);
        tables.queue.flush();
        // An event may have queued a work item again just before its connection ended.
        tables.queue.flush();
    }
}

impl Watcher for UnloadTimer {
    fn halted(&self) {
        self.cm.post_to_all(Input::Stopped);
    }

    fn departing(&self) {
        self.cm.tables.is_closed.store(true, Relaxed);
        self.cm.post_to_all(Input::Refuse);
        self.timer.schedule_after(GRACE);
    }
}

impl Job for UnloadTimer {
    fn run(&self) {
        let cm = &self.cm;
        if !self.has_cut.xchg(true, Relaxed) {
            cm.post_to_all(Input::Cut);
            return self.timer.schedule_after(GRACE);
        }
        // No consumer waits for a handshake without a QP, so they may all leave in good order first.
        let have_left = cm.tables.rdma.qps.len() == 0;
        let mut stalled = cm
            .endpoints
            .iter()
            .filter_map(|endpoint| endpoint.awaits_the_peer());
        if stalled.any(|has_qp| has_qp || have_left) {
            cm.tables
                .hw()
                .halt(fmt!("an iWARP handshake holds up the unload"));
            self.halted();
        } else {
            // A consumer may yet leave.
            self.timer.schedule_after(GRACE);
        }
    }
}

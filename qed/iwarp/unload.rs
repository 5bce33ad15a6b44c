// SPDX-License-Identifier: GPL-2.0-only

//! Ends the connections when the function halts or is unloaded, whatever peers and processes do.
//!
//! The core waits for each handshake to end. All but an outgoing SYN can be cut short.

use super::{cm::Cm, endpoint::Input};
use crate::function::{Change, Watch};
use kbase::work::{Work, Worker};
use kernel::{
    prelude::*,
    sync::{atomic::Relaxed, Arc},
    time::Delta,
};

/// How long the handshakes that are under way may go on.
const GRACE: Delta = Delta::from_secs(1);

/// Dropping this ends what is left of the connections, and waits for their work items.
pub(crate) struct Unloader {
    cm: Arc<Cm>,
    _watch: Watch,
    timer: Worker,
}

impl Unloader {
    pub(super) fn new(cm: &Arc<Cm>) -> Result<Self> {
        let (timer, own) = (Work::new(&cm.tables.queue)?, cm.clone());
        let worker = timer.attach((cm.clone(), false), |(cm, has_cut)| {
            end_handshakes(cm, has_cut)
        })?;
        let _watch = cm
            .tables
            .rdma
            .function
            .monitor
            .watch(move |change| match change {
                Change::Halted => own.post_to_all(Input::Stopped),
                Change::Departing => close(&own, &timer),
                _ => {}
            })?;
        let cm = cm.clone();
        Ok(Self {
            cm,
            _watch,
            timer: worker,
        })
    }

    /// Begins to end the handshakes when only the RDMA firmware is about to stop.
    pub(crate) fn close(&self) {
        close(&self.cm, &self.timer);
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

/// Lets no more connections begin, rejects the unanswered requests, and starts the timer.
fn close(cm: &Cm, timer: &Work) {
    cm.tables.is_closed.store(true, Relaxed);
    cm.post_to_all(Input::Refuse);
    timer.schedule_after(GRACE);
}

/// Cuts the handshakes short at the first call, and halts the device at a later one if that was no
/// help.
fn end_handshakes(cm: &Cm, has_cut: &mut bool) -> Option<Delta> {
    if !core::mem::replace(has_cut, true) {
        cm.post_to_all(Input::Cut);
        return Some(GRACE);
    }
    // No consumer waits for a handshake without a QP, so halt for one only once all QPs are
    // destroyed.
    let have_left = cm.tables.rdma.qps.len() == 0;
    let mut stalled = cm
        .endpoints
        .iter()
        .filter_map(|endpoint| endpoint.awaits_the_peer());
    if !stalled.any(|has_qp| has_qp || have_left) {
        return Some(GRACE);
    }
    cm.tables
        .hw()
        .halt(fmt!("an iWARP handshake holds up the unload"));
    cm.post_to_all(Input::Stopped);
    None
}

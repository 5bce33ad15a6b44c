// SPDX-License-Identifier: GPL-2.0-only

//! Ends the connections whose last event the firmware owes, if that does not come.
//!
//! It owes one while it closes a connection or ends it after a fault, and after a ramrod with a return
//! code: that may mean that the peer was quicker, or that the ramrod has not run.

use super::{
    manager::Tables,
    qp_state::{Ending, State},
    ramrods::ABORT_TCP_OFFLOAD,
    Manager,
};
use kbase::{work::Job, NoIo};
use kernel::{
    prelude::*,
    time::{Delta, Instant, Monotonic},
};

const TICK: Delta = Delta::from_secs(1);

/// How many ticks are left, and what happens then.
#[derive(Clone, Copy)]
pub(super) enum Deadline {
    Abort(u8),
    Halt(u8),
}

impl Deadline {
    /// Time for the firmware's Terminate to leave.
    pub(super) const FAULT: Self = Self::Abort(3);
    pub(super) const CODE: Self = Self::Abort(10);
    /// An abort may have to wait for TCP's timeouts, unless the firmware has refused it.
    pub(super) const ABORT: Self = Self::Halt(100);
    pub(super) const REFUSED_ABORT: Self = Self::Halt(10);

    /// The C driver waits 20 s for a close, and never sends a command meanwhile.
    pub(super) fn of_close(began: Instant<Monotonic>) -> Self {
        let seconds = u8::try_from(began.elapsed().as_millis() / 1000).unwrap_or(u8::MAX);
        Self::Abort(22u8.saturating_sub(seconds))
    }

    /// Gives the deadline, and takes it away, if its time has come.
    fn tick(slot: &mut Option<Self>) -> Option<Self> {
        slot.take_if(|(Self::Abort(left) | Self::Halt(left))| {
            *left = left.saturating_sub(1);
            *left == 0
        })
    }
}

impl Manager {
    /// Starts the clock for `deadline`, and hands that back to be stored.
    pub(super) fn start_clock(&self, deadline: Deadline) -> Option<Deadline> {
        self.overdue.schedule_after(TICK);
        Some(deadline)
    }

    /// Takes back a passive connection that has no QP. It stays if the firmware gives a code.
    pub(super) fn withdraw(&self, tables: &mut Tables, handle: u64) {
        let spq = &self.rdma.function.spq;
        let cid = tables
            .endpoints
            .get(&handle)
            .map(|endpoint| endpoint.tcp_cid);
        if cid.is_some_and(|cid| spq.submit(ABORT_TCP_OFFLOAD, cid, &())) {
            self.forget(tables, handle);
        }
    }
}

pub(super) struct Overdue(pub(super) Manager);

impl Job for Overdue {
    fn run(&self) {
        let (manager, _scope) = (&self.0, NoIo::enter());
        let tables = &mut *manager.tables.lock();
        let mut is_needed = false;
        for qp in tables.qps.values_mut() {
            match Deadline::tick(&mut qp.deadline) {
                Some(Deadline::Abort(_)) => {
                    qp.deadline = Some(Deadline::ABORT);
                    qp.take(manager, (State::Error, Some(Ending::Abort)));
                }
                Some(Deadline::Halt(_)) => {
                    let hw = &manager.rdma.function.hw;
                    hw.halt(fmt!("the connection of QP {} does not end", qp.cid.0));
                    manager.work.schedule();
                }
                None => {}
            }
            is_needed |= qp.deadline.is_some();
        }
        // One at a time, since each leaves the table.
        let mut rejected = None;
        for endpoint in tables.endpoints.values_mut() {
            if rejected.is_none() && Deadline::tick(&mut endpoint.deadline).is_some() {
                rejected = Some(endpoint.mailbox.handle);
            }
            is_needed |= endpoint.deadline.is_some();
        }
        rejected.inspect(|&handle| manager.withdraw(tables, handle));
        if is_needed {
            manager.overdue.schedule_after(TICK);
        }
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! How long the firmware may take over the last event of a connection.
//!
//! It owes one while it closes a connection or ends it after a fault, and after a ramrod with a
//! return code: that may mean that the peer was quicker, or that the ramrod has not run.

use kernel::time::{Delta, Instant, Monotonic};

pub(super) const TICK: Delta = Delta::from_secs(1);

/// How many ticks are left, and what happens then.
#[derive(Clone, Copy, PartialEq, Eq)]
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

    /// The C driver waits 20 s for a close, and never sends a ramrod meanwhile.
    pub(super) fn of_close(began: Instant<Monotonic>) -> Self {
        let seconds = u8::try_from(began.elapsed().as_millis() / 1000).unwrap_or(u8::MAX);
        Self::Abort(22u8.saturating_sub(seconds))
    }

    /// Gives the deadline, and takes it away, if its time has come.
    pub(super) fn tick(slot: &mut Option<Self>) -> Option<Self> {
        slot.take_if(|(Self::Abort(left) | Self::Halt(left))| {
            *left = left.saturating_sub(1);
            *left == 0
        })
    }
}

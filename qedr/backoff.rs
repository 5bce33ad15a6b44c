// SPDX-License-Identifier: GPL-2.0-only

//! Pacing work that polls memory which a process writes.

use kernel::{
    sync::atomic::{
        Atomic,
        Relaxed, //
    },
    time::Delta,
};

/// A pause that doubles each time that it is taken, up to `LONGEST_MS`.
pub(crate) struct Backoff<const LONGEST_MS: i64>(Atomic<i64>);

impl<const LONGEST_MS: i64> Backoff<LONGEST_MS> {
    pub(crate) fn at_longest() -> Self {
        Self(Atomic::new(LONGEST_MS))
    }

    /// Makes the next pause a millisecond.
    pub(crate) fn reset(&self) {
        self.0.store(1, Relaxed);
    }

    pub(crate) fn next_pause(&self) -> Delta {
        let pause_ms = self.0.load(Relaxed);
        let doubled = pause_ms.saturating_mul(2);
        self.0.store(doubled.min(LONGEST_MS), Relaxed);
        Delta::from_millis(pause_ms)
    }
}

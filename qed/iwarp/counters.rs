// SPDX-License-Identifier: GPL-2.0-only

//! What the host's share of iWARP holds, and how often it has met trouble.

use super::Manager;
use kernel::sync::atomic::{Atomic, Relaxed};
use qed_ops::IWARP_COUNTERS;

/// A number that the jobs write and anyone reads.
pub(super) struct Counter(Atomic<u64>);

impl Default for Counter {
    fn default() -> Self {
        Self(Atomic::new(0))
    }
}

impl Counter {
    pub(super) fn increment(&self) {
        self.0.add(1, Relaxed);
    }

    pub(super) fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

#[derive(Default)]
pub(super) struct Counters {
    pub(super) held_buffers: Counter,
    pub(super) syns_over_backlog: Counter,
    pub(super) syns_repeated: Counter,
    pub(super) aligner_stalls: Counter,
    pub(super) oversize_fpdus: Counter,
}

pub(super) fn read(manager: &Manager) -> [u64; IWARP_COUNTERS.len()] {
    let (engine, counters) = (&manager.engine, &manager.counters);
    let (connections, spares) =
        manager.with_tables(|tables| (tables.endpoints.iter().count(), tables.spares.left(engine)));
    [
        connections as u64,
        spares as u64,
        engine.cids.in_use().into(),
        counters.held_buffers.get(),
        counters.syns_over_backlog.get(),
        counters.syns_repeated.get(),
        counters.aligner_stalls.get(),
        counters.oversize_fpdus.get(),
    ]
}

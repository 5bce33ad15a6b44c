// SPDX-License-Identifier: GPL-2.0-only

//! What the host's share of iWARP holds, and how often it has met trouble.

use super::Manager;
use kernel::{
    prelude::*,
    sync::atomic::{Atomic, Relaxed},
};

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

/// They outlast each run of the firmware.
#[derive(Default)]
pub(crate) struct Counters {
    pub(super) held_buffers: Counter,
    pub(super) syns_over_backlog: Counter,
    pub(super) syns_repeated: Counter,
    pub(super) aligner_stalls: Counter,
    pub(super) oversize_fpdus: Counter,
}

impl Counters {
    /// Without a `manager`, the counters of what exists now are zero.
    pub(crate) fn read(&self, manager: Option<&Manager>) -> [(&'static CStr, u64); 8] {
        let held = |manager: &Manager| {
            let rdma = &manager.rdma;
            manager.with_tables(|tables| {
                [
                    tables.endpoints.iter().count() as u64,
                    tables.spares.left(rdma) as u64,
                    rdma.cids.in_use().into(),
                    self.held_buffers.get(),
                ]
            })
        };
        let [connections, spares, cids, buffers] = manager.map(held).unwrap_or_default();
        [
            (c"connections", connections),
            (c"spare_endpoints", spares),
            (c"cids", cids),
            (c"held_buffers", buffers),
            (c"syns_over_backlog", self.syns_over_backlog.get()),
            (c"syns_repeated", self.syns_repeated.get()),
            (c"aligner_stalls", self.aligner_stalls.get()),
            (c"oversize_fpdus", self.oversize_fpdus.get()),
        ]
    }
}

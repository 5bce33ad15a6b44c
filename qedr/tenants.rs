// SPDX-License-Identifier: GPL-2.0-only

//! Gives kernel consumers time to leave a halted device before it is removed.
//!
//! NVMe over Fabrics deletes each controller that still uses a device at its removal. One that has
//! seen its requests flushed and let go keeps its disks, and connects again through the successor.

use kbase::sync::WaitQueue;
use kernel::{
    prelude::*,
    sync::{
        atomic::{
            Atomic,
            Full,
            Relaxed, //
        },
        Arc, //
    },
    time::Delta,
};

const NOTICE: Delta = Delta::from_secs(10);

#[pin_data]
pub(crate) struct Tenants {
    count: Atomic<usize>,
    halted: Atomic<bool>,
    #[pin]
    departures: WaitQueue,
}

impl Tenants {
    pub(crate) fn new() -> Result<Arc<Self>> {
        let tenants = pin_init!(Self {
            count: Atomic::new(0),
            halted: Atomic::new(false),
            departures <- WaitQueue::new(),
        });
        Arc::pin_init(tenants, GFP_KERNEL)
    }

    pub(crate) fn note_halt(&self) {
        self.halted.store(true, Relaxed);
    }

    /// Fails once the device has been halted, so that no consumer moves back in.
    pub(crate) fn admit(&self) -> Result {
        (!self.halted.load(Relaxed)).then_some(()).ok_or(EIO)
    }

    /// Returns at once unless the device has been halted: nothing else makes a consumer leave.
    pub(crate) fn wait_for_departure(&self) {
        if self.halted.load(Relaxed) {
            let are_gone = || (self.count.load(Relaxed) == 0).then_some(());
            // The core evicts those that stay.
            let _ = self.departures.wait_timeout(NOTICE, are_gone);
        }
    }
}

/// A kernel consumer's protection domain that has had a connected QP. It is the last thing to go.
pub(crate) struct Tenant(Arc<Tenants>);

impl Tenant {
    pub(crate) fn new(tenants: &Arc<Tenants>) -> Self {
        tenants.count.fetch_add(1, Full);
        Self(tenants.clone())
    }
}

impl Drop for Tenant {
    fn drop(&mut self) {
        self.0.count.fetch_sub(1, Full);
        self.0.departures.wake_all();
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! CIDs that the firmware lets go of some time after their object is gone.

use crate::{hw::Hw, ids::Id};
use kbase::SpinLockIrqSave;
use kernel::{prelude::*, sync::Arc, time::Delta};

/// How long the firmware may take over the next CID.
const TIMEOUT: Delta = Delta::from_secs(10);

struct Held {
    ids: KVVec<Option<Arc<Id>>>,
    /// How many CIDs have ever been held, and how many of those released.
    holds: u64,
    releases: u64,
}

/// Keeps each of these CIDs out of its pool until the firmware's event.
pub(crate) struct PendingCids {
    hw: Arc<Hw>,
    held: Pin<KBox<SpinLockIrqSave<Held>>>,
}

impl PendingCids {
    pub(super) fn new(hw: &Arc<Hw>, cids: u32) -> Result<Self> {
        let held = Held {
            ids: KVVec::from_elem(None, cids as usize, GFP_KERNEL)?,
            holds: 0,
            releases: 0,
        };
        Ok(Self {
            hw: hw.clone(),
            held: KBox::pin_init(kbase::new_spinlock_irqsave!(held), GFP_KERNEL)?,
        })
    }

    /// Holds `id` until [`PendingCids::release`] of `index`, one of its CIDs.
    ///
    /// Call it before the ramrod that leads to the event, which may overtake the caller.
    pub(crate) fn hold(&self, index: u32, id: &Arc<Id>) {
        let mut held = self.held.lock();
        if let Some(slot @ None) = held.ids.get_mut(index as usize) {
            *slot = Some(id.clone());
            held.holds += 1;
        }
    }

    /// Lets go of `index`, if it is held.
    pub(crate) fn release(&self, index: u32) {
        let mut held = self.held.lock();
        if let Some(id) = held.ids.get_mut(index as usize).and_then(Option::take) {
            drop(id);
            held.releases += 1;
            drop(held);
            self.hw.wake_connection(index);
            self.hw.wake();
        }
    }

    /// Lets go of all CIDs, once the firmware has been closed or halted.
    pub(crate) fn release_all(&self) {
        self.held.lock().ids.fill(None);
    }

    pub(crate) fn holds(&self, index: u32) -> bool {
        matches!(self.held.lock().ids.get(index as usize), Some(Some(_)))
    }

    /// Waits until `index` can be used again. Fails with `EBUSY` if that takes too long.
    pub(crate) fn wait_for(&self, index: u32) -> Result {
        let is_free = || !self.holds(index);
        self.note_if_late(self.hw.wait_for_connection(index, TIMEOUT, is_free))
    }

    /// Waits until as many CIDs have come back as are held now.
    pub(crate) fn wait_for_all(&self) -> Result {
        let held = self.held.lock();
        let mut owed = held.releases..held.holds;
        drop(held);
        // Each release counts as progress, however many CIDs others have added meanwhile.
        owed.try_for_each(|earlier| {
            let is_past = || self.held.lock().releases > earlier;
            self.note_if_late(self.hw.wait(TIMEOUT, is_past))
        })
    }

    fn note_if_late(&self, waited: Result) -> Result {
        if waited == Err(ETIMEDOUT) {
            kbase::dev_warn_ratelimited!(self.hw.dev(), "the firmware holds on to a connection\n");
            return Err(EBUSY);
        }
        waited
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! How often each id has been used since its context was new.

use kernel::{new_spinlock, prelude::*, sync::SpinLock};

/// A wrapping count for each id.
pub(super) struct ReuseCounts(Pin<KBox<SpinLock<KVVec<u8>>>>);

impl ReuseCounts {
    pub(super) fn new(ids: u32) -> Result<Self> {
        let counts = KVVec::from_elem(0, ids as usize, GFP_KERNEL)?;
        KBox::pin_init(new_spinlock!(counts), GFP_KERNEL).map(Self)
    }

    pub(super) fn of(&self, id: u32) -> u8 {
        self.0.lock().get(id as usize).copied().unwrap_or(0)
    }

    pub(super) fn add(&self, id: u32) {
        if let Some(count) = self.0.lock().get_mut(id as usize) {
            *count = count.wrapping_add(1);
        }
    }
}

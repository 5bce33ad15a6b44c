// SPDX-License-Identifier: GPL-2.0-only

//! Names for shared receive requests, which complete in any order.
//!
//! The firmware hands back whatever name it was given. A kernel consumer's own id is a pointer, so
//! the firmware gets a slot number and a generation instead.

use kbase::fifo::Fifo;
use kernel::prelude::*;

/// One step of the generation, which lies above the slot number.
const GENERATION: u64 = 1 << 32;

struct Slot<Id> {
    tag: u64,
    request: Option<Id>,
}

pub(crate) struct Tags<Id> {
    slots: KVVec<Slot<Id>>,
    free: Fifo<usize>,
}

impl<Id> Tags<Id> {
    pub(crate) fn new(depth: u32) -> Result<Self> {
        let mut slots = KVVec::with_capacity(depth as usize, GFP_KERNEL)?;
        let mut free = Fifo::new(depth as usize)?;
        for index in 0..depth {
            let slot = Slot {
                tag: index.into(),
                request: None,
            };
            slots.push(slot, GFP_KERNEL)?;
            free.vacancy()?.fill(index as usize);
        }
        Ok(Self { slots, free })
    }

    /// Calls `write` with a fresh tag, or fails with `ENOMEM` if all are in use.
    pub(crate) fn issue(&mut self, write: impl FnOnce(u64) -> Id) -> Result {
        let index = self.free.pop_front().ok_or(ENOMEM)?;
        let slot = self.slots.get_mut(index).ok_or(ENOMEM)?;
        slot.tag = slot.tag.wrapping_add(GENERATION);
        slot.request = Some(write(slot.tag));
        Ok(())
    }

    /// The requests that have not completed, with their tags.
    pub(crate) fn outstanding(&self) -> impl Iterator<Item = (u64, &Id)> {
        (self.slots.iter()).filter_map(|slot| Some((slot.tag, slot.request.as_ref()?)))
    }

    /// The request that `tag` names, once only.
    pub(crate) fn redeem(&mut self, tag: u64) -> Option<Id> {
        let index = (tag % GENERATION) as usize;
        let slot = self.slots.get_mut(index).filter(|slot| slot.tag == tag)?;
        let id = slot.request.take()?;
        self.free.vacancy().ok()?.fill(index);
        Some(id)
    }
}

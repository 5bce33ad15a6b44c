// SPDX-License-Identifier: GPL-2.0-only

//! Pools of small numbers: connections, keys, queues and the like.

#![deny(clippy::arithmetic_side_effects)]

use core::ops::Range;
use kbase::SpinLockIrqSave;
use kernel::{bitmap::BitmapVec, prelude::*, sync::Arc};

struct State {
    taken: BitmapVec,
    /// No id below this one is free.
    lowest_free: u32,
    in_use: u32,
    /// Where [`IdPool::alloc_in_turn`] goes on.
    turn: u32,
}

impl State {
    fn free_from(&self, start: u32) -> Option<u32> {
        // A hardened kernel panics for a start beyond the end.
        let start = Some(start as usize).filter(|&start| start < self.taken.len())?;
        self.taken.next_zero_bit(start).map(|id| id as u32)
    }

    fn is_free(&self, id: u32) -> bool {
        self.free_from(id) == Some(id)
    }

    /// The lowest free run of `len` ids that starts at a multiple of `len`.
    fn find(&mut self, len: u32) -> Option<Range<u32>> {
        self.lowest_free = self.free_from(self.lowest_free)?;
        let mut free = self.lowest_free;
        loop {
            let start = free.checked_next_multiple_of(len)?;
            let run = start..start.checked_add(len)?;
            if run.clone().all(|id| id == free || self.is_free(id)) {
                return Some(run);
            }
            free = self.free_from(run.end)?;
        }
    }
}

/// A range of ids. All but making one may be done in any context.
///
/// The lowest free id goes first, which keeps the device's context memory small.
#[derive(Clone)]
pub(crate) struct IdPool(Arc<SpinLockIrqSave<State>>);

impl IdPool {
    pub(crate) fn new(ids: Range<u32>) -> Result<Self> {
        let mut taken = BitmapVec::new(ids.end as usize, GFP_KERNEL)?;
        (0..ids.start.min(ids.end)).for_each(|id| taken.set_bit(id as usize));
        let state = State {
            taken,
            lowest_free: 0,
            in_use: 0,
            turn: 0,
        };
        Arc::pin_init(kbase::new_spinlock_irqsave!(state), GFP_KERNEL).map(Self)
    }

    /// Takes one id. Fails with `ENOSPC` if none is left.
    pub(crate) fn alloc(&self) -> Result<Id> {
        self.alloc_run(1)
    }

    /// The same, but it goes round `spare` more ids than are in use, so that a freed one is not
    /// reused at once.
    pub(crate) fn alloc_in_turn(&self, spare: u32) -> Result<Id> {
        let mut state = self.0.lock();
        let next = state
            .free_from(state.turn)
            .filter(|&id| id < state.in_use.saturating_add(spare));
        let id = next
            .or_else(|| state.free_from(state.lowest_free))
            .ok_or(ENOSPC)?;
        state.turn = id.saturating_add(1);
        let run = id..state.turn;
        Ok(self.take(&mut state, run))
    }

    /// Takes `len` adjacent ids, the first a multiple of `len`.
    pub(crate) fn alloc_run(&self, len: u32) -> Result<Id> {
        let mut state = self.0.lock();
        let run = state.find(len).ok_or(ENOSPC)?;
        Ok(self.take(&mut state, run))
    }

    /// Takes a given id. Fails with `EBUSY` unless it is free.
    pub(crate) fn claim(&self, id: u32) -> Result<Id> {
        let mut state = self.0.lock();
        let is_free = state.is_free(id);
        is_free
            .then(|| self.take(&mut state, id..id.saturating_add(1)))
            .ok_or(EBUSY)
    }

    /// One more than the highest id.
    pub(crate) fn end(&self) -> u32 {
        self.0.lock().taken.len() as u32
    }

    pub(crate) fn in_use(&self) -> u32 {
        self.0.lock().in_use
    }

    fn take(&self, state: &mut State, run: Range<u32>) -> Id {
        run.clone().for_each(|id| state.taken.set_bit(id as usize));
        state.in_use = state.in_use.saturating_add(run.len() as u32);
        Id {
            pool: self.clone(),
            run,
        }
    }
}

/// An id, or a run of them, that returns to its pool when dropped.
pub(crate) struct Id {
    pool: IdPool,
    run: Range<u32>,
}

impl Id {
    /// The id, or the first of the run.
    pub(crate) fn get(&self) -> u32 {
        self.run.start
    }
}

impl Drop for Id {
    fn drop(&mut self) {
        let mut state = self.pool.0.lock();
        self.run
            .clone()
            .for_each(|id| state.taken.clear_bit(id as usize));
        state.lowest_free = state.lowest_free.min(self.run.start);
        state.in_use = state.in_use.saturating_sub(self.run.len() as u32);
    }
}

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../tests/kunit/ids.rs"]
mod tests;

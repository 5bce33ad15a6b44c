// SPDX-License-Identifier: GPL-2.0-only

//! Pools of small numbers: connections, keys, queues and the like.

#![deny(clippy::arithmetic_side_effects)]

use core::ops::Range;

use kernel::{
    new_spinlock_irq,
    prelude::*,
    sync::{Arc, SpinLockIrq},
};

const WORD_BITS: u32 = u64::BITS;

struct Bitmap {
    words: KVVec<u64>,
    /// Every word before this one is full.
    first_open: usize,
    in_use: u32,
    /// Where [`IdPool::alloc_in_turn`] goes on.
    turn: u32,
}

impl Bitmap {
    fn word_of(id: u32) -> usize {
        (id / WORD_BITS) as usize
    }

    /// The bits of `run`, which lies within one word.
    fn mask_of(run: &Range<u32>) -> u64 {
        run.clone().fold(0, |mask, id| mask | 1 << (id % WORD_BITS))
    }

    /// The start of the lowest free run of `len` ids that is aligned to `len`.
    fn find(&mut self, len: u32) -> Option<u32> {
        while self.words.get(self.first_open) == Some(&u64::MAX) {
            self.first_open = self.first_open.checked_add(1)?;
        }
        let mask = Self::mask_of(&(0..len));
        let mut words = self.words.iter().zip(0u32..).skip(self.first_open);
        words.find_map(|(&word, index)| {
            let mut starts = (0..WORD_BITS).step_by(len as usize);
            let bit = starts.find(|bit| word & mask << bit == 0)?;
            index.checked_mul(WORD_BITS)?.checked_add(bit)
        })
    }

    /// The lowest free id from `start` on.
    fn find_from(&self, start: u32) -> Option<u32> {
        let first = Self::word_of(start);
        let mut words = self
            .words
            .iter()
            .zip(0u32..)
            .skip(first.max(self.first_open));
        words.find_map(|(&word, index)| {
            let skipped = if index as usize == first {
                !(u64::MAX << (start % WORD_BITS))
            } else {
                0
            };
            let bit = Some((word | skipped).trailing_ones()).filter(|&bit| bit < WORD_BITS)?;
            index.checked_mul(WORD_BITS)?.checked_add(bit)
        })
    }

    fn take(&mut self, run: &Range<u32>) -> Result {
        let mask = Self::mask_of(run);
        let word = self.words.get_mut(Self::word_of(run.start)).ok_or(EINVAL)?;
        if *word & mask != 0 {
            return Err(EBUSY);
        }
        *word |= mask;
        self.in_use = self.in_use.saturating_add(mask.count_ones());
        Ok(())
    }

    fn release(&mut self, run: &Range<u32>) {
        let (index, mask) = (Self::word_of(run.start), Self::mask_of(run));
        if let Some(word) = self.words.get_mut(index) {
            *word &= !mask;
        }
        self.first_open = self.first_open.min(index);
        self.in_use = self.in_use.saturating_sub(mask.count_ones());
    }
}

/// The ids `0..count`. All but [`IdPool::new`] may be called in any context.
///
/// The lowest free id goes first, which keeps the device's context memory small.
#[pin_data]
pub(crate) struct IdPool {
    count: u32,
    #[pin]
    bitmap: SpinLockIrq<Bitmap>,
}

impl IdPool {
    pub(crate) fn new(count: u32) -> Result<Arc<Self>> {
        let bitmap = Bitmap {
            words: KVVec::from_elem(0, count.div_ceil(WORD_BITS) as usize, GFP_KERNEL)?,
            first_open: 0,
            in_use: 0,
            turn: 0,
        };
        Arc::pin_init(
            pin_init!(Self { count, bitmap <- new_spinlock_irq!(bitmap) }),
            GFP_KERNEL,
        )
    }

    /// Takes one id. Fails with `ENOSPC` if none is left.
    pub(crate) fn alloc(this: &Arc<Self>) -> Result<Id> {
        Self::alloc_run(this, 1)
    }

    /// The same, but it goes round `spare` more ids than are in use, so that a freed one rests a while.
    pub(crate) fn alloc_in_turn(this: &Arc<Self>, spare: u32) -> Result<Id> {
        let mut bitmap = this.bitmap.lock();
        let end = bitmap.in_use.saturating_add(spare).min(this.count);
        let start = bitmap
            .find_from(bitmap.turn)
            .filter(|&id| id < end)
            .or_else(|| bitmap.find(1));
        let run = start.and_then(|start| this.run(start, 1)).ok_or(ENOSPC)?;
        bitmap.turn = run.end;
        Self::take(this, &mut bitmap, run)
    }

    /// Takes `len` adjacent ids, the first a multiple of `len`, which is a power of two up to 64.
    pub(crate) fn alloc_run(this: &Arc<Self>, len: u32) -> Result<Id> {
        if !len.is_power_of_two() || len > WORD_BITS {
            return Err(EINVAL);
        }
        let mut bitmap = this.bitmap.lock();
        let run = bitmap.find(len).and_then(|start| this.run(start, len));
        Self::take(this, &mut bitmap, run.ok_or(ENOSPC)?)
    }

    /// Takes a given id. Fails with `EBUSY` if it is taken.
    pub(crate) fn claim(this: &Arc<Self>, id: u32) -> Result<Id> {
        let run = this.run(id, 1).ok_or(EINVAL)?;
        Self::take(this, &mut this.bitmap.lock(), run)
    }

    pub(crate) fn count(&self) -> u32 {
        self.count
    }

    pub(crate) fn in_use(&self) -> u32 {
        self.bitmap.lock().in_use
    }

    fn run(&self, start: u32, len: u32) -> Option<Range<u32>> {
        let end = start.checked_add(len)?;
        (end <= self.count).then_some(start..end)
    }

    fn take(this: &Arc<Self>, bitmap: &mut Bitmap, run: Range<u32>) -> Result<Id> {
        bitmap.take(&run)?;
        Ok(Id {
            pool: this.clone(),
            run,
        })
    }
}

/// An id, or a run of them, that returns to its pool when dropped.
pub(crate) struct Id {
    pool: Arc<IdPool>,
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
        self.pool.bitmap.lock().release(&self.run);
    }
}

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../tests/kunit/ids.rs"]
mod tests;

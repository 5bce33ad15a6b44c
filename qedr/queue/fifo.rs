// SPDX-License-Identifier: GPL-2.0-only

//! A first-in, first-out queue of fixed depth that never allocates after it is made.

use kernel::prelude::*;

pub(crate) struct Fifo<T> {
    slots: KVVec<Option<T>>,
    head: usize,
    len: usize,
}

/// Room for one entry at the back of a [`Fifo`].
///
/// A work request cannot be refused once it is accepted, so its room is found first.
pub(crate) struct Vacancy<'a, T> {
    slot: &'a mut Option<T>,
    len: &'a mut usize,
}

impl<T> Vacancy<'_, T> {
    pub(crate) fn fill(self, entry: T) {
        *self.slot = Some(entry);
        *self.len = self.len.wrapping_add(1);
    }
}

impl<T> Fifo<T> {
    pub(crate) fn new(depth: usize) -> Result<Self> {
        let mut slots = KVVec::with_capacity(depth, GFP_KERNEL)?;
        for _ in 0..depth {
            slots.push(None, GFP_KERNEL)?;
        }
        Ok(Self {
            slots,
            head: 0,
            len: 0,
        })
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// The slot that lies `position` places behind the oldest entry's.
    fn slot(&self, position: usize) -> usize {
        let slot = self.head.wrapping_add(position);
        slot.checked_sub(self.slots.len()).unwrap_or(slot)
    }

    /// Fails with `ENOMEM` if the queue is full.
    pub(crate) fn vacancy(&mut self) -> Result<Vacancy<'_, T>> {
        let slot = self.slot(self.len);
        match self.slots.get_mut(slot) {
            Some(slot @ None) => Ok(Vacancy {
                slot,
                len: &mut self.len,
            }),
            _ => Err(ENOMEM),
        }
    }

    pub(crate) fn clear(&mut self) {
        while self.pop().is_some() {}
    }

    pub(crate) fn front(&self) -> Option<&T> {
        self.slots.get(self.head)?.as_ref()
    }

    pub(crate) fn pop(&mut self) -> Option<T> {
        let entry = self.slots.get_mut(self.head)?.take()?;
        let next = self.head.wrapping_add(1);
        self.head = if next < self.slots.len() { next } else { 0 };
        self.len = self.len.wrapping_sub(1);
        Some(entry)
    }
}

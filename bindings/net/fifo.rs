// SPDX-License-Identifier: GPL-2.0-only

//! A queue of fixed size, for the buffers that a device works through in order.

use kernel::prelude::*;

pub(crate) struct Fifo<T> {
    /// The length is a power of two.
    slots: KVVec<Option<T>>,
    head: usize,
    len: usize,
    capacity: usize,
}

impl<T> Fifo<T> {
    pub(crate) fn new(capacity: usize) -> Result<Self> {
        let size = capacity.checked_next_power_of_two().ok_or(EINVAL)?;
        let mut slots = KVVec::with_capacity(size, GFP_KERNEL)?;
        for _ in 0..size {
            slots.push(None, GFP_KERNEL)?;
        }
        Ok(Self {
            slots,
            head: 0,
            len: 0,
            capacity,
        })
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn room(&self) -> usize {
        self.capacity - self.len
    }

    fn index(&self, position: usize) -> usize {
        self.head.wrapping_add(position) & (self.slots.len() - 1)
    }

    /// The item with `position` others before it.
    pub(crate) fn get(&self, position: usize) -> Option<&T> {
        self.slots.get(self.index(position))?.as_ref()
    }

    fn slot(&mut self, position: usize) -> Option<&mut Option<T>> {
        let index = self.index(position);
        self.slots.get_mut(index)
    }

    pub(crate) fn back_mut(&mut self) -> Option<&mut T> {
        self.slot(self.len.checked_sub(1)?)?.as_mut()
    }

    /// Gives the item back if there is no room.
    pub(crate) fn push(&mut self, item: T) -> Result<(), T> {
        let has_room = self.room() > 0;
        match self.slot(self.len) {
            Some(slot) if has_room => *slot = Some(item),
            _ => return Err(item),
        }
        self.len += 1;
        Ok(())
    }

    pub(crate) fn pop_front(&mut self) -> Option<T> {
        let item = self.slot(0)?.take()?;
        self.head = self.index(1);
        self.len -= 1;
        Some(item)
    }

    pub(crate) fn pop_back(&mut self) -> Option<T> {
        self.len = self.len.checked_sub(1)?;
        self.slot(self.len)?.take()
    }
}

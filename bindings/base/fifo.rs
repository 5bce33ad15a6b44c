// SPDX-License-Identifier: GPL-2.0-only

//! A first-in, first-out queue of fixed depth. It allocates only when it is made.

use kernel::prelude::*;

/// The queue.
pub struct Fifo<T> {
    /// The length is a power of two.
    slots: KVVec<Option<T>>,
    head: usize,
    len: usize,
    depth: usize,
}

/// Room for one item at the back of a [`Fifo`], for a caller that cannot take an item back.
pub struct Vacancy<'a, T> {
    slot: &'a mut Option<T>,
    len: &'a mut usize,
}

impl<T> Vacancy<'_, T> {
    /// Adds the item.
    pub fn fill(self, item: T) {
        *self.slot = Some(item);
        *self.len += 1;
    }
}

impl<T> Fifo<T> {
    /// An empty queue for `depth` items.
    pub fn new(depth: usize) -> Result<Self> {
        let size = depth.checked_next_power_of_two().ok_or(EINVAL)?;
        let mut slots = KVVec::with_capacity(size, GFP_KERNEL)?;
        for _ in 0..size {
            slots.push(None, GFP_KERNEL)?;
        }
        Ok(Self {
            slots,
            head: 0,
            len: 0,
            depth,
        })
    }

    /// How many items it has.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// How many more items fit.
    pub fn room(&self) -> usize {
        self.depth - self.len
    }

    fn index(&self, position: usize) -> usize {
        self.head.wrapping_add(position) & (self.slots.len() - 1)
    }

    fn slot(&mut self, position: usize) -> Option<&mut Option<T>> {
        let index = self.index(position);
        self.slots.get_mut(index)
    }

    /// The item with `position` others before it, which is less than the depth.
    pub fn get(&self, position: usize) -> Option<&T> {
        self.slots.get(self.index(position))?.as_ref()
    }

    /// The items, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        (0..self.len).filter_map(|position| self.get(position))
    }

    /// The newest item.
    pub fn back_mut(&mut self) -> Option<&mut T> {
        self.slot(self.len.checked_sub(1)?)?.as_mut()
    }

    /// Fails with `ENOMEM` if the queue is full.
    pub fn vacancy(&mut self) -> Result<Vacancy<'_, T>> {
        let (index, has_room) = (self.index(self.len), self.room() > 0);
        let slot = self
            .slots
            .get_mut(index)
            .filter(|_| has_room)
            .ok_or(ENOMEM)?;
        Ok(Vacancy {
            slot,
            len: &mut self.len,
        })
    }

    /// Gives the item back if the queue is full.
    pub fn push(&mut self, item: T) -> core::result::Result<(), T> {
        let Ok(vacancy) = self.vacancy() else {
            return Err(item);
        };
        vacancy.fill(item);
        Ok(())
    }

    /// Takes the oldest item.
    pub fn pop_front(&mut self) -> Option<T> {
        let item = self.slot(0)?.take()?;
        self.head = self.index(1);
        self.len -= 1;
        Some(item)
    }

    /// Takes the newest item.
    pub fn pop_back(&mut self) -> Option<T> {
        self.len = self.len.checked_sub(1)?;
        self.slot(self.len)?.take()
    }

    /// Drops all items.
    pub fn clear(&mut self) {
        while self.pop_front().is_some() {}
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! A first-in, first-out queue of fixed depth. It allocates only when it is made.

use core::mem::MaybeUninit;
use kernel::prelude::*;

/// The queue.
///
/// # Invariants
///
/// `mask` is one less than a power of two, and `slots` has spare capacity for that many. Position
/// `n` is slot `n & mask`. Those from `head` up to `tail` are initialised, and are at most `depth`,
/// which is at most the number of slots.
pub struct Fifo<T> {
    slots: KVVec<MaybeUninit<T>>,
    mask: usize,
    head: usize,
    tail: usize,
    depth: usize,
}

/// Room for one item at the back of a [`Fifo`], for a caller that cannot take an item back.
///
/// # Invariants
///
/// The queue is not full.
pub struct Vacancy<'a, T>(&'a mut Fifo<T>);

impl<T> Vacancy<'_, T> {
    /// Adds the item.
    #[inline]
    pub fn fill(self, item: T) {
        let Self(fifo) = self;
        let position = fifo.tail;
        fifo.tail = position.wrapping_add(1);
        // SAFETY: The slot is within the capacity, and free since the queue was not full.
        unsafe { fifo.slot_mut(position).write(item) };
    }
}

impl<T> Fifo<T> {
    /// An empty queue for `depth` items.
    pub fn new(depth: usize) -> Result<Self> {
        let size = depth.checked_next_power_of_two().ok_or(EINVAL)?;
        Ok(Self {
            slots: KVVec::with_capacity(size, GFP_KERNEL)?,
            mask: size - 1,
            head: 0,
            tail: 0,
            depth,
        })
    }

    /// How many items it has.
    #[inline]
    pub fn len(&self) -> usize {
        self.tail.wrapping_sub(self.head)
    }

    /// Whether it has none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.head == self.tail
    }

    /// How many more items fit.
    #[inline]
    pub fn room(&self) -> usize {
        self.depth.wrapping_sub(self.len())
    }

    #[inline]
    fn slot_mut(&mut self, position: usize) -> *mut T {
        self.slots
            .as_mut_ptr()
            .wrapping_add(position & self.mask)
            .cast()
    }

    /// The item with `position` others before it.
    #[inline]
    pub fn get(&self, position: usize) -> Option<&T> {
        let slot = self
            .slots
            .as_ptr()
            .wrapping_add(self.head.wrapping_add(position) & self.mask);
        // SAFETY: A position between `head` and `tail` is initialised.
        (position < self.len()).then(|| unsafe { &*slot.cast() })
    }

    /// The items, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        (0..self.len()).filter_map(|position| self.get(position))
    }

    /// The newest item.
    pub fn back_mut(&mut self) -> Option<&mut T> {
        // SAFETY: In a queue that is not empty, the position before `tail` is initialised.
        (!self.is_empty()).then(|| unsafe { &mut *self.slot_mut(self.tail.wrapping_sub(1)) })
    }

    /// Fails with `ENOMEM` if the queue is full.
    #[inline]
    pub fn vacancy(&mut self) -> Result<Vacancy<'_, T>> {
        (self.len() != self.depth)
            .then_some(Vacancy(self))
            .ok_or(ENOMEM)
    }

    /// Gives the item back if the queue is full.
    #[inline]
    pub fn push(&mut self, item: T) -> core::result::Result<(), T> {
        let Ok(vacancy) = self.vacancy() else {
            return Err(item);
        };
        vacancy.fill(item);
        Ok(())
    }

    /// Takes the oldest item.
    #[inline]
    pub fn pop_front(&mut self) -> Option<T> {
        let position = self.head;
        (!self.is_empty()).then(|| {
            self.head = position.wrapping_add(1);
            // SAFETY: The position was initialised, and now lies outside the queue.
            unsafe { self.slot_mut(position).read() }
        })
    }

    /// Takes the newest item.
    pub fn pop_back(&mut self) -> Option<T> {
        (!self.is_empty()).then(|| {
            self.tail = self.tail.wrapping_sub(1);
            // SAFETY: The position was initialised, and now lies outside the queue.
            unsafe { self.slot_mut(self.tail).read() }
        })
    }

    /// Drops all items.
    pub fn clear(&mut self) {
        while self.pop_front().is_some() {}
    }
}

impl<T: Copy> Fifo<T> {
    /// Drops the oldest `count` items, or all if there are fewer.
    #[inline]
    pub fn skip(&mut self, count: usize) {
        self.head = self.head.wrapping_add(count.min(self.len()));
    }
}

impl<T> Drop for Fifo<T> {
    fn drop(&mut self) {
        self.clear();
    }
}

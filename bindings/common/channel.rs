// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! A queue between one producer and one consumer, who need no lock in common.
//!
//! Each item has a weight, and the queue limits both the number of items and their total weight.
//! Only making it allocates.
//!
//! The atomics are Rust's own: each of the kernel crate's is a call into C, and these are used for
//! every request. C never touches them.

use crate::{
    env::{self, Vec},
    errors::{Result, EINVAL, ENOMEM},
};
use core::{
    ops::Range,
    ptr::NonNull,
    sync::atomic::{AtomicBool, AtomicU64, Ordering},
};

/// A number of items in the low half and their weight in the high half, so that one store
/// publishes both. It wraps as a whole, which leaves differences exact.
#[derive(Clone, Copy, Default)]
struct Load(u64);

impl Load {
    #[inline]
    fn of(items: u16, weight: u32) -> Self {
        Self((u64::from(weight) << 32) | u64::from(items))
    }

    #[inline]
    fn plus(self, more: Self) -> Self {
        Self(self.0.wrapping_add(more.0))
    }

    #[inline]
    fn items(self) -> u32 {
        self.0 as u32
    }

    /// Whether either half is beyond that of `limit`. They must differ by less than 2^31.
    #[inline]
    fn exceeds(self, limit: Self) -> bool {
        limit.0.wrapping_sub(self.0) & ((1 << 63) | (1 << 31)) != 0
    }
}

/// An item, and the [`Load`] of all items pushed up to and including it.
type Slot<T> = (T, Load);

/// It lies in the first slots of `memory`, so that a queue takes one allocation.
///
/// # Invariants
///
/// The other slots are the rest of the spare capacity, and items take them in turn. Those that were
/// pushed and not popped are initialised, and only the consumer accesses them; only the producer
/// accesses the others.
struct Shared<T> {
    memory: Vec<Slot<T>>,
    is_half_dropped: AtomicBool,
    pushed: AtomicU64,
    popped: AtomicU64,
}

/// The state of the producer, or of the consumer.
///
/// # Invariants
///
/// `done` counts the items that this end has filled or taken, and `next` is the slot after those.
/// `slots` spans those of `shared`, which lasts until both of its ends are dropped.
struct End<T> {
    shared: NonNull<Shared<T>>,
    slots: Range<*mut Slot<T>>,
    next: *mut Slot<T>,
    done: Load,
}

// SAFETY: A slot has one user at a time, and the counts order each handover.
unsafe impl<T: Send> Send for End<T> {}

impl<T> End<T> {
    #[inline(always)]
    fn shared(&self) -> &Shared<T> {
        // SAFETY: By the invariant.
        unsafe { self.shared.as_ref() }
    }

    #[inline]
    fn step(&mut self, done: Load) {
        self.next = self.next.wrapping_add(1);
        if self.next == self.slots.end {
            self.next = self.slots.start;
        }
        self.done = done;
    }
}

impl<T> Drop for End<T> {
    #[inline]
    fn drop(&mut self) {
        let shared = self.shared.as_ptr();
        // SAFETY: By the invariant. The second end to get here is the last user of the memory.
        unsafe {
            if (*shared).is_half_dropped.swap(true, Ordering::AcqRel) {
                drop((&raw const (*shared).memory).read());
            }
        }
    }
}

/// A queue for `depth` items that weigh at most `max_weight` together.
#[inline(always)]
pub fn channel<T>(depth: u16, max_weight: u32) -> Result<(Producer<T>, Consumer<T>)> {
    const { assert!(align_of::<Shared<T>>() <= align_of::<Slot<T>>()) };
    if depth == 0 || i32::try_from(max_weight).is_err() {
        return Err(EINVAL);
    }
    let first = size_of::<Shared<T>>().div_ceil(size_of::<Slot<T>>());
    let mut memory = env::with_capacity::<Slot<T>>(first.saturating_add(depth.into()))?;
    let (start, capacity) = (
        memory.as_mut_ptr().wrapping_add(first),
        Load::of(depth, max_weight),
    );
    let shared = NonNull::new(memory.as_mut_ptr().cast()).ok_or(ENOMEM)?;
    // SAFETY: The first slots have the room and the alignment, and moving a vector leaves them be.
    unsafe {
        shared.write(Shared {
            memory,
            is_half_dropped: AtomicBool::new(false),
            pushed: AtomicU64::new(0),
            popped: AtomicU64::new(0),
        })
    };
    let end = || End {
        shared,
        slots: start..start.wrapping_add(depth.into()),
        next: start,
        done: Load::default(),
    };
    Ok((
        Producer {
            end: end(),
            capacity,
            limit: capacity,
        },
        Consumer(end()),
    ))
}

/// The end that adds items. Those that the consumer never gets are leaked.
///
/// # Invariants
///
/// `capacity` counts the slots, and `limit` is that plus a count that the consumer has published.
pub struct Producer<T> {
    end: End<T>,
    capacity: Load,
    /// Kept, so that the consumer's count is read only when room seems short.
    limit: Load,
}

impl<T> Producer<T> {
    /// How many items have been added, wrapping.
    #[inline]
    pub fn pushed(&self) -> u32 {
        self.end.done.items()
    }

    #[inline]
    fn popped(&self) -> Load {
        Load(self.end.shared().popped.load(Ordering::Acquire))
    }

    /// How many items the consumer has not taken, at most.
    #[inline]
    pub fn outstanding(&self) -> u32 {
        self.pushed().wrapping_sub(self.popped().items())
    }

    /// Whether there is room for so many more items, of that weight together.
    pub fn has_room(&self, items: u16, weight: u32) -> bool {
        let after = self.end.done.plus(Load::of(items, weight));
        !after.exceeds(self.popped().plus(self.capacity))
    }

    /// Hands the items added so far to the consumer. Returns whether any is new.
    #[inline]
    pub fn publish(&mut self) -> bool {
        let (pushed, done) = (&self.end.shared().pushed, self.end.done.0);
        let is_new = pushed.load(Ordering::Relaxed) != done;
        pushed.store(done, Ordering::Release);
        is_new
    }

    /// Takes back, and leaks, the items that have not been published.
    pub fn withdraw(&mut self) {
        let end = &mut self.end;
        let published = Load(end.shared().pushed.load(Ordering::Relaxed));
        for _ in 0..end.done.items().wrapping_sub(published.items()) {
            if end.next == end.slots.start {
                end.next = end.slots.end;
            }
            end.next = end.next.wrapping_sub(1);
        }
        end.done = published;
    }

    /// Finds room for an item, or fails with `ENOMEM`.
    #[inline(always)]
    pub fn reserve(&mut self, weight: u8) -> Result<Reservation<'_, T>> {
        let after = self.end.done.plus(Load::of(1, weight.into()));
        if after.exceeds(self.limit) {
            self.limit = self.popped().plus(self.capacity);
            if after.exceeds(self.limit) {
                return Err(ENOMEM);
            }
        }
        let end = &mut self.end;
        Ok(Reservation { end, after })
    }
}

/// Room for one item.
///
/// # Invariants
///
/// `end` is the producer's, its next slot is free, and `after` counts one item more than it has.
pub struct Reservation<'a, T> {
    end: &'a mut End<T>,
    after: Load,
}

impl<T> Reservation<'_, T> {
    /// Adds `item`. The consumer sees it after [`Producer::publish`].
    #[inline]
    pub fn fill(self, item: T) {
        let slot = self.end.next;
        self.end.step(self.after);
        // SAFETY: The slot is free, and so the producer's.
        unsafe { slot.write((item, self.after)) };
    }
}

/// The end that takes items, oldest first. Dropping it drops those that wait.
pub struct Consumer<T>(End<T>);

impl<T> Consumer<T> {
    /// How many items have been taken, wrapping.
    #[inline]
    pub fn popped(&self) -> u32 {
        self.0.done.items()
    }

    /// How many items wait, at least.
    #[inline]
    pub fn waiting(&self) -> u32 {
        let pushed = Load(self.0.shared().pushed.load(Ordering::Acquire));
        pushed.items().wrapping_sub(self.popped())
    }

    /// Takes the oldest item.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.pop_with(|item| item)
    }

    /// The same, for a caller whose compiler cannot tell that an item is never `None`.
    #[inline(always)]
    pub fn pop_with<R>(&mut self, take: impl FnOnce(T) -> R) -> Option<R> {
        if self.0.shared().pushed.load(Ordering::Acquire) == self.0.done.0 {
            return None;
        }
        // SAFETY: The slot holds an item that was pushed and not popped. It counts as popped below.
        let (item, after) = unsafe { self.0.next.read() };
        self.0.step(after);
        self.0.shared().popped.store(after.0, Ordering::Release);
        Some(take(item))
    }
}

impl<T> Drop for Consumer<T> {
    fn drop(&mut self) {
        while self.pop().is_some() {}
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! A queue between one producer and one consumer, who need no lock in common.
//!
//! Each item has a weight, and the queue limits both the number of items and their total weight.
//! Only making it allocates.
//!
//! The atomics are Rust's own: each of the kernel crate's is a call into C, and these are used for
//! every request. C never touches them.

use core::{
    cell::UnsafeCell,
    mem::MaybeUninit,
    ops::Range,
    sync::atomic::{AtomicU64, Ordering},
};
use kernel::{prelude::*, sync::Arc};

/// A number of items in the low half and their weight in the high half, so that one store
/// publishes both. It wraps as a whole, which leaves differences exact.
#[derive(Clone, Copy, Default)]
struct Load(u64);

impl Load {
    #[inline]
    fn of(items: u16, weight: u32) -> Self {
        Self(u64::from(weight) << 32 | u64::from(items))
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
        limit.0.wrapping_sub(self.0) & (1 << 63 | 1 << 31) != 0
    }
}

/// An item, and the [`Load`] of all items pushed up to and including it.
type Slot<T> = (T, Load);

/// # Invariants
///
/// Items take the slots in turn. Those that were pushed and not popped are initialised, and only
/// the consumer accesses them; only the producer accesses the other slots.
struct Shared<T> {
    slots: KVVec<UnsafeCell<MaybeUninit<Slot<T>>>>,
    pushed: AtomicU64,
    popped: AtomicU64,
}

// SAFETY: By the invariant a slot has one user at a time, and the counts order each handover.
unsafe impl<T: Send> Sync for Shared<T> {}

/// The state of the producer, or of the consumer.
///
/// # Invariants
///
/// `done` is the count that this end has published, and `next` the slot after that one. `slots`
/// spans those of `shared`.
struct End<T> {
    shared: Arc<Shared<T>>,
    slots: Range<*mut Slot<T>>,
    next: *mut Slot<T>,
    done: Load,
}

// SAFETY: The pointers are into `shared`, which any thread may use.
unsafe impl<T: Send> Send for End<T> {}

impl<T> End<T> {
    fn new(shared: &Arc<Shared<T>>) -> Self {
        let Range { start, end } = shared.slots.as_ptr_range();
        let [start, end] = [start, end].map(|slot| UnsafeCell::raw_get(slot).cast());
        Self {
            shared: shared.clone(),
            slots: start..end,
            next: start,
            done: Load::default(),
        }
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

/// A queue for `depth` items that weigh at most `max_weight` together.
pub fn channel<T>(depth: u16, max_weight: u32) -> Result<(Producer<T>, Consumer<T>)> {
    if depth == 0 || i32::try_from(max_weight).is_err() {
        return Err(EINVAL);
    }
    let mut slots = KVVec::with_capacity(depth.into(), GFP_KERNEL)?;
    for _ in 0..depth {
        slots.push(UnsafeCell::new(MaybeUninit::uninit()), GFP_KERNEL)?;
    }
    let shared = Shared {
        slots,
        pushed: AtomicU64::new(0),
        popped: AtomicU64::new(0),
    };
    let shared = Arc::new(shared, GFP_KERNEL)?;
    let capacity = Load::of(depth, max_weight);
    let producer = Producer {
        end: End::new(&shared),
        capacity,
        limit: capacity,
    };
    Ok((producer, Consumer(End::new(&shared))))
}

/// The end that adds items. Those added after the consumer has gone are leaked.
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
        Load(self.end.shared.popped.load(Ordering::Acquire))
    }

    /// Whether the consumer has taken every item.
    pub fn is_empty(&self) -> bool {
        self.popped().items() == self.pushed()
    }

    /// Finds room for an item, or fails with `ENOMEM`.
    #[inline]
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
    /// Hands `item` to the consumer.
    #[inline]
    pub fn fill(self, item: T) {
        // SAFETY: The slot is free, and so the producer's.
        unsafe { self.end.next.write((item, self.after)) };
        self.end.step(self.after);
        let pushed = &self.end.shared.pushed;
        pushed.store(self.after.0, Ordering::Release);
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
        let pushed = Load(self.0.shared.pushed.load(Ordering::Acquire));
        pushed.items().wrapping_sub(self.popped())
    }

    /// Takes the oldest item.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        if self.waiting() == 0 {
            return None;
        }
        // SAFETY: The slot holds an item that was pushed and not popped. It counts as popped below.
        let (item, after) = unsafe { self.0.next.read() };
        self.0.step(after);
        self.0.shared.popped.store(after.0, Ordering::Release);
        Some(item)
    }
}

impl<T> Drop for Consumer<T> {
    fn drop(&mut self) {
        while self.pop().is_some() {}
    }
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! The lock of a queue. It spins, since sleeping would put a system call on the data path.

use std::{
    cell::UnsafeCell,
    hint, mem,
    ops::{Deref, DerefMut},
    sync::atomic::{AtomicU32, Ordering},
    thread,
};

/// How often to look before yielding to a holder that may have been preempted.
const SPINS: u32 = 1000;

pub(crate) struct Lock<T> {
    is_taken: AtomicU32,
    is_shared: bool,
    value: UnsafeCell<T>,
}

impl<T> Lock<T> {
    /// # Safety
    ///
    /// Unless `is_shared`, only one thread at a time takes the lock or holds it.
    pub(crate) unsafe fn new(value: T, is_shared: bool) -> Self {
        Self {
            is_taken: AtomicU32::new(0),
            is_shared,
            value: UnsafeCell::new(value),
        }
    }

    /// Makes one in place, and returns where its value goes.
    ///
    /// # Safety
    ///
    /// As for [`Self::new`], and `this` is writable.
    pub(crate) unsafe fn begin(this: *mut Self, is_shared: bool) -> *mut T {
        // SAFETY: By the caller's promise.
        unsafe {
            (&raw mut (*this).is_taken).write(AtomicU32::new(0));
            (&raw mut (*this).is_shared).write(is_shared);
            UnsafeCell::raw_get(&raw const (*this).value)
        }
    }

    /// Two instructions on x86-64, whether or not the lock is shared.
    #[inline(always)]
    pub(crate) fn try_lock_atomically(&self) -> Option<Guard<'_, T>> {
        (self.is_taken.fetch_or(1, Ordering::Acquire) & 1 == 0).then(|| Guard(self))
    }

    #[inline(always)]
    pub(crate) fn try_lock(&self) -> Option<Guard<'_, T>> {
        if self.is_shared {
            return self.try_lock_atomically();
        }
        // The flag still keeps one thread from having two guards.
        (self.is_taken.load(Ordering::Relaxed) == 0).then(|| {
            self.is_taken.store(1, Ordering::Relaxed);
            Guard(self)
        })
    }

    #[inline(always)]
    pub(crate) fn lock(&self) -> Guard<'_, T> {
        self.try_lock().unwrap_or_else(|| {
            wait(&self.is_taken);
            Guard(self)
        })
    }

    /// [`Self::resume`] if `is_kept`, and otherwise [`Self::lock`].
    ///
    /// # Safety
    ///
    /// As for the former, if `is_kept`.
    #[inline(always)]
    pub(crate) unsafe fn lock_unless(&self, is_kept: bool) -> Guard<'_, T> {
        if is_kept {
            Guard(self)
        } else {
            self.lock()
        }
    }

    /// The guard that [`Guard::keep`] has put aside.
    ///
    /// # Safety
    ///
    /// This thread has done that, and has not resumed it since.
    #[inline(always)]
    pub(crate) unsafe fn resume(&self) -> Guard<'_, T> {
        Guard(self)
    }
}

#[cold]
#[inline(never)]
fn wait(is_taken: &AtomicU32) {
    loop {
        for _ in 0..SPINS {
            if is_taken.load(Ordering::Relaxed) == 0 && is_taken.swap(1, Ordering::Acquire) == 0 {
                return;
            }
            hint::spin_loop();
        }
        thread::yield_now();
    }
}

pub(crate) struct Guard<'a, T>(&'a Lock<T>);

impl<T> Guard<'_, T> {
    /// Keeps the lock beyond the end of this verb.
    #[inline(always)]
    pub(crate) fn keep(self) {
        mem::forget(self);
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: There is one guard at a time.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: There is one guard at a time.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.is_taken.store(0, Ordering::Release);
    }
}

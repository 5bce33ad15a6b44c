// SPDX-License-Identifier: GPL-2.0-only

//! Waits with a time limit that signals do not cut short.

use crate::{jiffies, sys};
use core::ptr;
use kernel::{
    prelude::*,
    sync::atomic::{Acquire, Atomic, Full},
    time::Delta,
    types::Opaque,
};

/// A count of events, each of which lets one waiter through.
#[pin_data]
pub struct Completion {
    #[pin]
    inner: Opaque<sys::completion>,
}

// SAFETY: A `struct completion` does its own locking, and belongs to no thread.
unsafe impl Send for Completion {}
// SAFETY: As above.
unsafe impl Sync for Completion {}

impl Completion {
    /// A completion that has seen no event.
    pub fn new() -> impl PinInit<Self> {
        pin_init!(Self {
            // SAFETY: The slot is valid for writes, and pinned.
            inner <- Opaque::ffi_init(|slot| unsafe { sys::init_completion(slot) }),
        })
    }

    /// Lets one waiter through. Any context.
    pub fn complete(&self) {
        // SAFETY: `inner` is initialised.
        unsafe { sys::complete(self.inner.get()) }
    }

    /// Sleeps until it can consume an event, or fails with `ETIMEDOUT`.
    pub fn wait_timeout(&self, limit: Delta) -> Result {
        // SAFETY: `inner` is initialised.
        match unsafe { sys::wait_for_completion_timeout(self.inner.get(), jiffies(limit)) } {
            0 => Err(ETIMEDOUT),
            _ => Ok(()),
        }
    }
}

/// A place to wait for a condition.
#[pin_data]
pub struct WaitQueue {
    #[pin]
    head: Opaque<sys::wait_queue_head>,
    /// A waiter sleeps only if this has not changed since it tested its condition, as a running
    /// task.
    wakeups: Atomic<u32>,
}

// SAFETY: A `struct wait_queue_head` does its own locking, and belongs to no thread.
unsafe impl Send for WaitQueue {}
// SAFETY: As above.
unsafe impl Sync for WaitQueue {}

impl WaitQueue {
    /// An empty queue.
    pub fn new() -> impl PinInit<Self> {
        pin_init!(Self {
            // SAFETY: The slot is valid for writes, and pinned.
            head <- Opaque::ffi_init(|slot| unsafe { sys::rs_base_init_waitqueue(slot) }),
            wakeups: Atomic::new(0),
        })
    }

    /// Has every waiter test its condition again. Any context.
    pub fn wake_all(&self) {
        self.wake_matching(None);
    }

    /// The same for only those that wait for `key`.
    pub fn wake(&self, key: usize) {
        self.wake_matching(Some(&key));
    }

    fn wake_matching(&self, key: Option<&usize>) {
        self.wakeups.fetch_add(1, Full);
        let key = key.map_or(ptr::null(), ptr::from_ref).cast_mut().cast();
        // SAFETY: `head` is initialised. Its waiters take null, or a pointer to a word to read.
        unsafe { sys::__wake_up(self.head.get(), sys::TASK_NORMAL, 0, key) };
    }

    /// Sleeps until `ready` gives a value, or fails with `ETIMEDOUT`.
    pub fn wait_timeout<R>(&self, limit: Delta, ready: impl FnMut() -> Option<R>) -> Result<R> {
        self.wait_for_key(0, limit, ready)
    }

    /// The same, but it sleeps through a [`Self::wake`] of any other key.
    pub fn wait_for_key<R>(
        &self,
        key: usize,
        limit: Delta,
        mut ready: impl FnMut() -> Option<R>,
    ) -> Result<R> {
        let mut left = isize::try_from(jiffies(limit))?;
        let start = kernel::time::Instant::<kernel::time::Monotonic>::now();
        loop {
            let seen = self.wakeups.load(Acquire);
            if let Some(value) = ready() {
                return Ok(value);
            }
            if left == 0 {
                return Err(ETIMEDOUT);
            }
            // SAFETY: `head` is initialised, and the shim only reads the word, atomically.
            unsafe {
                sys::rs_base_wait_for_change(
                    self.head.get(),
                    self.wakeups.as_ptr(),
                    seen,
                    key,
                    left,
                )
            };
            left = isize::try_from(jiffies(limit - start.elapsed()))?;
        }
    }
}

/// Runs `f` under the one mutex that all of the module's devices share. Sleeps.
pub fn with_module_lock<R>(f: impl FnOnce() -> R) -> R {
    // SAFETY: The mutex is static.
    unsafe { sys::rs_base_module_lock() };
    let result = f();
    // SAFETY: This task has taken it above.
    unsafe { sys::rs_base_module_unlock() };
    result
}

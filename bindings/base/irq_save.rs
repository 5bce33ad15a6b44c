// SPDX-License-Identifier: GPL-2.0-only

//! A spinlock for the data paths.
//!
//! The kernel crate's `SpinLockIrq` counts its nesting, which takes twice the instructions. This
//! one restores the state that it has found, so drop its guard before any older lock's.

use crate::sys;
use kernel::{
    prelude::*,
    sync::lock::{Backend, Lock},
};

/// A lock by `spin_lock_irqsave()`.
pub type SpinLockIrqSave<T> = Lock<T, IrqSave>;

/// Makes a [`SpinLockIrqSave`] with a lock class of its own.
#[macro_export]
macro_rules! new_spinlock_irqsave {
    ($inner:expr) => {
        $crate::irq_save::SpinLockIrqSave::new(
            $inner,
            kernel::optional_name!(),
            kernel::static_lock_class!(),
        )
    };
}

/// The backend of a [`SpinLockIrqSave`].
pub struct IrqSave;

// SAFETY: A `spinlock_t` has one holder at a time, and `relock` is the default one.
unsafe impl Backend for IrqSave {
    type State = sys::spinlock_t;
    type GuardState = c_ulong;

    #[inline]
    unsafe fn init(lock: *mut Self::State, name: *const c_char, key: *mut sys::lock_class_key) {
        // SAFETY: The caller passes a lock to write, and a name and a key that outlive it.
        unsafe { sys::__spin_lock_init(lock, name, key) }
    }

    #[inline]
    unsafe fn lock(lock: *mut Self::State) -> c_ulong {
        // SAFETY: The caller passes an initialised lock.
        unsafe { sys::rs_base_lock_irqsave(lock) }
    }

    unsafe fn try_lock(lock: *mut Self::State) -> Option<c_ulong> {
        let mut flags = 0;
        // SAFETY: The caller passes an initialised lock.
        unsafe { sys::rs_base_trylock_irqsave(lock, &mut flags) }.then_some(flags)
    }

    #[inline]
    unsafe fn unlock(lock: *mut Self::State, flags: &c_ulong) {
        // SAFETY: The caller holds the lock, and got these flags with it.
        unsafe { sys::rs_base_unlock_irqrestore(lock, *flags) }
    }

    #[inline]
    unsafe fn assert_is_held(lock: *mut Self::State) {
        if cfg!(CONFIG_LOCKDEP) {
            // SAFETY: The caller passes an initialised lock.
            unsafe { sys::spin_assert_is_held(lock) }
        }
    }
}

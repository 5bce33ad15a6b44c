// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! An object of libibverbs', followed by our state.

use std::mem::{ManuallyDrop, MaybeUninit};

#[repr(C)]
struct Object<C, T> {
    core: C,
    state: MaybeUninit<T>,
}

/// An object that has no state yet. It has its final address, which the kernel puts in events.
///
/// # Invariants
///
/// The pointer is a `Box`'s.
pub(crate) struct NewObject<C, T>(*mut Object<C, T>);

impl<C: Default, T> NewObject<C, T> {
    pub(crate) fn new() -> Self {
        let object = Box::into_raw(Box::<Object<C, T>>::new_uninit()).cast::<Object<C, T>>();
        // SAFETY: The allocation is new, and the state needs no value.
        unsafe { (&raw mut (*object).core).write(C::default()) };
        Self(object)
    }

    pub(crate) fn core(&self) -> *mut C {
        self.0.cast()
    }

    /// Where the state goes. [`Self::finish_in_place`] must follow once it is there.
    pub(crate) fn state(&self) -> *mut T {
        // SAFETY: By the invariant.
        unsafe { (&raw mut (*self.0).state).cast() }
    }

    /// # Safety
    ///
    /// The state has been written.
    pub(crate) unsafe fn finish_in_place(self) -> *mut C {
        ManuallyDrop::new(self).core()
    }

    pub(crate) fn finish(self, state: T) -> *mut C {
        // SAFETY: By the invariant.
        unsafe {
            self.state().write(state);
            self.finish_in_place()
        }
    }
}

impl<C, T> Drop for NewObject<C, T> {
    fn drop(&mut self) {
        // SAFETY: By the invariant.
        drop(unsafe { Box::from_raw(self.0) });
    }
}

/// # Safety
///
/// `core` is from a finished [`NewObject`] of these types, and is not freed for `'a`.
#[inline(always)]
pub(crate) unsafe fn state<'a, C: 'a, T>(core: *mut C) -> &'a T {
    // SAFETY: By the caller's promise.
    unsafe { (*core.cast::<Object<C, T>>()).state.assume_init_ref() }
}

/// # Safety
///
/// `core` is from a finished [`NewObject`] of these types, and this is its last use.
pub(crate) unsafe fn free<C, T>(core: *mut C) {
    // SAFETY: By the caller's promise.
    unsafe {
        Box::from_raw(core.cast::<Object<C, T>>())
            .state
            .assume_init_drop()
    }
}

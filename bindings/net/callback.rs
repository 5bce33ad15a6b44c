// SPDX-License-Identifier: GPL-2.0-only

//! Turns safe functions into the stack's callbacks for an interface.

use crate::{interface::Shared, sys, Explanation, Ops};
use core::ptr;
use kbase::cfi;
use kernel::prelude::*;

/// One call from the stack, for a registered [`crate::Interface`].
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub(crate) shared: &'a Shared,
    pub(crate) ops: &'a dyn Ops,
}

impl<'a> Call<'a> {
    /// # Safety
    ///
    /// The caller is a callback of `dev`, which an [`crate::Interface`] has registered, and `'a`
    /// ends within it.
    pub(crate) unsafe fn new(dev: *mut sys::net_device) -> Self {
        // SAFETY: The `Registration` has set the `Ops` before any callback, and holds both objects
        // until the last one has returned.
        unsafe {
            let shared = Shared::of(dev);
            let ops = shared.ops.as_ref().unwrap_unchecked().as_ref();
            Self { shared, ops }
        }
    }

    pub(crate) fn dev(self) -> *mut sys::net_device {
        self.shared.raw.as_ptr()
    }

    pub(crate) fn why(self, extack: Extack<'a>) -> Explanation<'a> {
        // SAFETY: An `Extack` is null, or lasts for `'a`.
        unsafe {
            Explanation::new(
                extack.map_or(ptr::null_mut(), ptr::from_mut),
                Some(self.shared),
            )
        }
    }
}

/// Where a netlink request takes a message.
pub(crate) type Extack<'a> = Option<&'a mut sys::netlink_ext_ack>;

/// A parameter of a callback, and the type that C gives it.
pub(crate) trait Argument {
    type Raw;

    /// # Safety
    ///
    /// `raw` is a valid `Self`, for as long as the result is used.
    unsafe fn from_raw(raw: Self::Raw) -> Self;
}

impl<T> Argument for &T {
    type Raw = *const T;

    unsafe fn from_raw(raw: *const T) -> Self {
        // SAFETY: The caller vouches for it.
        unsafe { &*raw }
    }
}

impl<T> Argument for &mut T {
    type Raw = *mut T;

    unsafe fn from_raw(raw: *mut T) -> Self {
        // SAFETY: The caller vouches for it.
        unsafe { &mut *raw }
    }
}

impl<T> Argument for Option<&mut T> {
    type Raw = *mut T;

    unsafe fn from_raw(raw: *mut T) -> Self {
        // SAFETY: The caller vouches for it.
        unsafe { raw.as_mut() }
    }
}

/// What a callback returns, and the type that C gives it.
pub(crate) trait Outcome {
    type Raw;

    fn into_raw(self) -> Self::Raw;
}

impl Outcome for Result<c_int> {
    type Raw = c_int;

    fn into_raw(self) -> c_int {
        self.unwrap_or_else(Error::to_errno)
    }
}

impl Outcome for Result {
    type Raw = c_int;

    fn into_raw(self) -> c_int {
        self.map(|()| 0).into_raw()
    }
}

macro_rules! unchanged {
    ($(impl$(<$generic:ident>)? for $type:ty;)*) => {$(
        impl$(<$generic>)? Argument for $type {
            type Raw = Self;

            unsafe fn from_raw(raw: Self) -> Self {
                raw
            }
        }

        impl$(<$generic>)? Outcome for $type {
            type Raw = Self;

            fn into_raw(self) -> Self {
                self
            }
        }
    )*};
}

unchanged! {
    impl for u8;
    impl for u16;
    impl for u32;
    impl for u64;
    impl for i32;
    impl for cfi::ethtool_phys_id_state;
    impl for cfi::tc_setup_type;
    impl<T> for *mut T;
    impl<T> for *const T;
}

/// Defines callbacks whose first parameter is the `net_device` that is in scope.
///
/// A parameter that is declared as a reference is one that the stack lends to that callback: a
/// mutable one to it alone.
macro_rules! callbacks {
    ($($(#[$meta:meta])* $vis:vis fn $name:ident($call:ident $(, $argument:ident: $type:ty)* $(,)?)
        $(-> $outcome:ty)? $body:block)*) => {$(
        $(#[$meta])*
        ///
        /// # Safety
        ///
        /// Only the stack calls this, from its place in a table of operations.
        $vis unsafe extern "C" fn $name(
            dev: *mut net_device
            $(, $argument: <$type as $crate::callback::Argument>::Raw)*
        ) $(-> <$outcome as $crate::callback::Outcome>::Raw)? {
            fn body($call: $crate::callback::Call<'_> $(, $argument: $type)*) $(-> $outcome)? $body

            // SAFETY: This is a callback of `dev`, and its arguments are what their types say.
            $(<$outcome as $crate::callback::Outcome>::into_raw)?(unsafe {
                body(
                    $crate::callback::Call::new(dev.cast())
                    $(, $crate::callback::Argument::from_raw($argument))*
                )
            })
        }
    )*};
}

pub(crate) use callbacks;

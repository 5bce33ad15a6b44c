// SPDX-License-Identifier: GPL-2.0-only

//! Callbacks that have a C enum in their signature.
//!
//! With `CONFIG_CFI` each indirect call checks a hash of the callee's type. C hashes an enum by its
//! name, but bindgen makes it an integer, and drivers may not use `cfi_encoding`. rustc hashes a
//! `repr(C)` struct by its bare name too, so such a callback takes a struct with the enum's name.
//! On x86-64 and arm64, C passes and returns a struct of one 32-bit integer as it does that
//! integer.

use core::mem::transmute_copy;

#[cfg(not(any(CONFIG_X86_64, CONFIG_ARM64)))]
compile_error!("only x86-64 and arm64 are known to pass these structs as integers");

/// A type in a callback's signature.
///
/// # Safety
///
/// Each of its values must be a valid [`Self::Generated`], and C's calling convention must treat
/// the two alike.
pub unsafe trait InSignature {
    /// The type that bindgen has in its place.
    type Generated;
}

macro_rules! enums {
    ($($name:ident($integer:ty),)*) => {$(
        #[doc = concat!("`enum ", stringify!($name), "`.")]
        #[allow(non_camel_case_types)]
        #[repr(C)]
        pub struct $name(pub $integer);

        // SAFETY: As the module's description says.
        unsafe impl InSignature for $name {
            type Generated = $integer;
        }
    )*};
}

enums! {
    devlink_reload_action(u32),
    devlink_reload_limit(u32),
    ethtool_phys_id_state(u32),
    ib_cq_notify_flags(u32),
    ib_mr_type(u32),
    ib_srq_attr_mask(u32),
    netdev_tx(i32),
    rdma_link_layer(u32),
    tc_setup_type(u32),
}

macro_rules! unchanged {
    ($($type:ty),*) => {$(
        // SAFETY: It is the same type.
        unsafe impl InSignature for $type {
            type Generated = Self;
        }
    )*};
}

unchanged!(bool, i32, u32);

// SAFETY: It is the same type.
unsafe impl<T> InSignature for *mut T {
    type Generated = Self;
}

macro_rules! callback {
    ($($argument:ident),*) => {
        // SAFETY: Both are function pointers, and each part of the signature is treated alike.
        unsafe impl<$($argument: InSignature,)* R: InSignature> InSignature
            for unsafe extern "C" fn($($argument),*) -> R
        {
            type Generated = unsafe extern "C" fn($($argument::Generated),*) -> R::Generated;
        }
    };
}

callback!(A, B);
callback!(A, B, C);
callback!(A, B, C, D);
callback!(A, B, C, D, E);

/// Gives a callback the type that its place in a table of operations has. Only C may call it.
pub const fn as_generated<F: InSignature + Copy>(callback: F) -> F::Generated {
    // SAFETY: By the promise of `InSignature`.
    unsafe { transmute_copy(&callback) }
}

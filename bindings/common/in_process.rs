// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Errors and allocation in a process.

extern crate alloc;

use core::{alloc::Layout, ptr::NonNull};
use errors::{Result, ENOMEM};

pub(crate) use alloc::vec::Vec;

/// Errors with the names that the kernel's have.
pub mod errors {
    use core::num::{NonZeroI32, TryFromIntError};

    /// A value of `errno`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Error(pub NonZeroI32);

    /// An outcome.
    pub type Result<T = ()> = core::result::Result<T, Error>;

    /// There is no room.
    pub const ENOMEM: Error = Error(NonZeroI32::new(12).unwrap());
    /// The object is in use.
    pub const EBUSY: Error = Error(NonZeroI32::new(16).unwrap());
    /// An argument is invalid.
    pub const EINVAL: Error = Error(NonZeroI32::new(22).unwrap());
    /// The device cannot do that.
    pub const EOPNOTSUPP: Error = Error(NonZeroI32::new(95).unwrap());

    impl From<TryFromIntError> for Error {
        #[inline]
        fn from(_: TryFromIntError) -> Self {
            EINVAL
        }
    }
}

/// `Vec::with_capacity` would abort without memory, and `try_reserve` takes longer than `malloc`.
#[inline]
pub(crate) fn with_capacity<T>(capacity: usize) -> Result<Vec<T>> {
    let layout = Layout::array::<T>(capacity)
        .ok()
        .filter(|layout| layout.size() != 0)
        .ok_or(ENOMEM)?;
    // SAFETY: The size is not zero, and the allocation is the one that such a vector has.
    unsafe {
        let start = NonNull::new(alloc::alloc::alloc(layout)).ok_or(ENOMEM)?;
        Ok(Vec::from_raw_parts(start.as_ptr().cast(), 0, capacity))
    }
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Errors and allocation in the kernel.

use kernel::prelude::*;

pub(crate) use kernel::alloc::KVVec as Vec;

/// The kernel's own errors.
pub mod errors {
    pub use kernel::error::{
        code::{EINVAL, ENOMEM},
        Error, Result,
    };
}

#[inline]
pub(crate) fn with_capacity<T>(capacity: usize) -> Result<Vec<T>> {
    Ok(Vec::with_capacity(capacity, GFP_KERNEL)?)
}

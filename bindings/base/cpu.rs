// SPDX-License-Identifier: GPL-2.0-only

//! Facts about the host's processors.

use crate::sys;

/// The size of a cache line that the kernel was built for, in bytes.
pub const L1_CACHE_BYTES: u32 = sys::L1_CACHE_BYTES;

/// The number of processors that are installed.
pub fn present() -> u32 {
    // SAFETY: The call has no requirements.
    unsafe { sys::rs_base_present_cpus() }
}

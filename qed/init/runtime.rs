// SPDX-License-Identifier: GPL-2.0-only

//! The runtime array: values that the driver works out and the init program puts in registers.
//!
//! The driver knows such a value only by its index (`qed_hsi::rt`). Which register takes it, and
//! when, is for the firmware file to say.

use core::ops::Range;

use kernel::prelude::*;
use qed_hsi::rt::RUNTIME_ARRAY_SIZE;

pub(super) struct Runtime(KVVec<Option<u32>>);

impl Runtime {
    pub(super) fn new() -> Result<Self> {
        let entries = KVVec::from_elem(None, RUNTIME_ARRAY_SIZE as usize, GFP_KERNEL)?;
        Ok(Self(entries))
    }

    pub(super) fn set(&mut self, index: u32, value: u32) {
        let entry = self.0.get_mut(index as usize);
        // Indices come from constants and from a checked `IltLayout`.
        kbase::log::warn_on(entry.map(|entry| entry.replace(value)).is_none());
    }

    /// Sets `bits` in an entry, besides those that it has.
    pub(super) fn set_bits(&mut self, index: u32, bits: u32) {
        let before = self.0.get(index as usize).copied().flatten();
        self.set(index, before.unwrap_or(0) | bits);
    }

    /// Sets element `element` of the array of 64-bit values that starts at `base`.
    pub(super) fn set_wide(&mut self, base: u32, element: u32, value: u64) {
        let index = base + 2 * element;
        self.set(index, value as u32);
        self.set(index + 1, (value >> 32) as u32);
    }

    /// The entries in `range`. Whoever writes one to the adapter takes it out, so that a later
    /// phase does not write it again.
    pub(super) fn entries(&mut self, range: Range<usize>) -> Result<&mut [Option<u32>]> {
        self.0.get_mut(range).ok_or(EINVAL)
    }
}

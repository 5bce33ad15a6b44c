// SPDX-License-Identifier: GPL-2.0-only

//! Decompression of zlib streams.

use crate::sys;
use kernel::prelude::*;

/// A workspace that serves any number of streams.
pub struct Inflater {
    /// Uninitialised, and in words for their alignment.
    workspace: KVVec<u64>,
}

impl Inflater {
    /// Allocates the workspace.
    pub fn new() -> Result<Self> {
        // SAFETY: The call has no requirements.
        let bytes = usize::try_from(unsafe { sys::zlib_inflate_workspacesize() })?;
        let workspace = KVVec::with_capacity(bytes.div_ceil(size_of::<u64>()), GFP_KERNEL)?;
        Ok(Self { workspace })
    }

    /// Unpacks one stream and returns its length. `EINVAL` if it is corrupt, cut short or too long.
    pub fn inflate(&mut self, input: &[u8], output: &mut [u8]) -> Result<usize> {
        // SAFETY: The workspace has the size that zlib asked for, and each pointer comes with the
        // length of its slice.
        let written = unsafe {
            sys::rs_base_inflate(
                self.workspace.as_mut_ptr().cast(),
                input.as_ptr(),
                input.len(),
                output.as_mut_ptr(),
                output.len(),
            )
        };
        usize::try_from(written).map_err(|_| EINVAL)
    }
}

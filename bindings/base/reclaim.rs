// SPDX-License-Identifier: GPL-2.0-only

//! Allocating on a path that memory reclaim may be waiting for.

use crate::sys;
use kernel::{prelude::*, types::NotThreadSafe};

/// While this lives, the task's allocations start no I/O and wait for none, as with `GFP_NOIO`.
///
/// Scopes may nest. Work that the task hands to another thread is outside the scope.
#[must_use]
pub struct NoIo {
    saved: c_uint,
    _task: NotThreadSafe,
}

impl NoIo {
    /// Begins the scope.
    pub fn enter() -> Self {
        Self {
            // SAFETY: The call only sets a flag of the current task.
            saved: unsafe { sys::rs_base_noio_save() },
            _task: NotThreadSafe,
        }
    }

    /// Whether the task is in such a scope.
    pub fn is_entered() -> bool {
        // SAFETY: The call only reads a flag of the current task.
        unsafe { sys::rs_base_is_noio() }
    }
}

impl Drop for NoIo {
    fn drop(&mut self) {
        // SAFETY: The value is what `enter` got on this task, so no other flag is cleared.
        unsafe { sys::rs_base_noio_restore(self.saved) };
    }
}

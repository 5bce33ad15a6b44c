// SPDX-License-Identifier: GPL-2.0-only

//! Time by the timer's ticks, which costs no reading of a clock.

use crate::sys;
use kernel::time::Delta;

/// A moment, to within a tick.
#[derive(Clone, Copy)]
pub struct Tick(u64);

impl Tick {
    /// Any context.
    #[inline]
    pub fn now() -> Self {
        // SAFETY: It only reads the count.
        Self(unsafe { sys::rs_base_jiffies() })
    }

    /// The time since then.
    pub fn elapsed(self) -> Delta {
        // SAFETY: It only computes.
        let nanos = unsafe { sys::jiffies64_to_nsecs(Self::now().0.wrapping_sub(self.0)) };
        Delta::from_nanos(nanos as i64)
    }
}

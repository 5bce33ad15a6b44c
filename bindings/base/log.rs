// SPDX-License-Identifier: GPL-2.0-only

//! Logging of the driver's own faults, and of events that a device or a peer can repeat at will.

use crate::sys;
use core::panic::Location;
use kernel::{
    sync::atomic::{Atomic, Relaxed},
    time::NSEC_PER_SEC,
};

/// `WARN_ON()`. The kernel crate's macro needs generated files that Fedora's and Arch's headers
/// lack.
#[inline(always)]
#[track_caller]
pub fn warn_on(condition: bool) -> bool {
    if condition {
        warn(Location::caller());
    }
    condition
}

#[cold]
#[inline(never)]
fn warn(place: &Location<'_>) {
    let file = place.file();
    // SAFETY: `file` has that many bytes.
    unsafe { sys::rs_base_warn(file.as_ptr(), file.len(), place.line()) };
}

/// Admits ten events in each five seconds, as `printk_ratelimited()` does. That function's state
/// has a spinlock, which Rust cannot initialise in a static.
pub struct RateLimit {
    period: Atomic<i64>,
    events: Atomic<u64>,
}

impl RateLimit {
    const PERIOD_NS: i64 = 5 * NSEC_PER_SEC;
    const BURST: u64 = 10;

    /// A limit that has seen no event.
    pub const fn new() -> Self {
        Self {
            period: Atomic::new(0),
            events: Atomic::new(0),
        }
    }

    /// Counts an event, and says whether to report it.
    pub fn admit(&self) -> bool {
        // SAFETY: Any context but an NMI may read the clock, and no wrapper runs code in one.
        let period = unsafe { sys::ktime_get() } / Self::PERIOD_NS;
        if self.period.xchg(period, Relaxed) != period {
            let suppressed = self.events.xchg(0, Relaxed).saturating_sub(Self::BURST);
            if suppressed > 0 {
                kernel::pr_warn!("{suppressed} messages like the next were suppressed\n");
            }
        }
        self.events.fetch_add(1, Relaxed) < Self::BURST
    }
}

impl Default for RateLimit {
    fn default() -> Self {
        Self::new()
    }
}

/// Runs the statement unless this call site has used up its [`RateLimit`].
#[doc(hidden)]
#[macro_export]
macro_rules! ratelimited {
    ($print:stmt) => {{
        static LIMIT: $crate::log::RateLimit = $crate::log::RateLimit::new();
        if LIMIT.admit() {
            $print
        }
    }};
}

/// `dev_err!` with a [`RateLimit`] for each call site.
#[macro_export]
macro_rules! dev_err_ratelimited {
    ($($argument:tt)*) => { $crate::ratelimited!(::kernel::dev_err!($($argument)*)) };
}

/// `dev_warn!` with a [`RateLimit`] for each call site.
#[macro_export]
macro_rules! dev_warn_ratelimited {
    ($($argument:tt)*) => { $crate::ratelimited!(::kernel::dev_warn!($($argument)*)) };
}

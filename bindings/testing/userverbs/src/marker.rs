// SPDX-License-Identifier: GPL-2.0-only

//! Instructions that do nothing, but tell the plugin in `bindings/testing/counter` what to count.

use std::arch::asm;

fn mark<const MARKER: u8>() {
    // SAFETY: This is a NOP.
    unsafe { asm!(".byte 0x0f, 0x1f, 0x80, {}, 0x44, 0x45, 0x51", const MARKER, options(nostack)) }
}

/// Has the plugin count during `work`.
pub fn counted<T>(work: impl FnOnce() -> T) -> T {
    mark::<0>();
    let result = work();
    mark::<1>();
    result
}

/// Has the plugin write out what it has counted, and start again.
pub fn report_counts() {
    mark::<3>();
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Doorbells in a write-combining BAR, and the barriers around a device's memory.

use crate::Memory;
use std::{arch::asm, slice::Iter, sync::Arc};
use verbs_common::{errors::EINVAL, Result};
use zerocopy::IntoBytes;

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
compile_error!("the barriers are known only for x86-64 and arm64");

macro_rules! barrier {
    ($(#[$doc:meta])* $vis:vis $name:ident, x86_64: $x86:literal, aarch64: $arm:literal) => {
        $(#[$doc])*
        #[inline(always)]
        $vis fn $name() {
            // SAFETY: It only orders accesses to memory.
            unsafe {
                #[cfg(target_arch = "x86_64")]
                asm!($x86, options(nostack, preserves_flags));
                #[cfg(target_arch = "aarch64")]
                asm!($arm, options(nostack, preserves_flags));
            }
        }
    };
}

barrier! {
    /// Keeps later reads of what the device writes behind earlier ones.
    pub dma_read_barrier, x86_64: "", aarch64: "dmb oshld"
}
barrier! {
    /// The device sees earlier writes to memory before later ones.
    pub(crate) dma_write_barrier, x86_64: "", aarch64: "dmb oshst"
}
barrier! {
    /// Pushes out all earlier writes, write-combined ones included.
    flush_writes, x86_64: "sfence", aarch64: "dsb st"
}
barrier! {
    /// The same, and it keeps later reads behind them too.
    flush_all, x86_64: "mfence", aarch64: "dsb sy"
}

/// The words that a CPU combines into one write.
const COMBINED_WORDS: usize = 8;
const AREA_WORDS: usize = 64;

/// A mapped part of a BAR.
#[derive(Clone)]
pub struct Bar(Arc<Memory>);

impl Bar {
    pub(crate) fn new(memory: Memory) -> Self {
        Self(Arc::new(memory))
    }

    /// Fails with `EINVAL` if `offset` is out of range or misaligned.
    pub fn register<T>(&self, offset: u32) -> Result<Register<T>> {
        let offset = offset as usize;
        let fits =
            offset % align_of::<T>() == 0 && offset.saturating_add(size_of::<T>()) <= self.0.len();
        let address = self.0.as_ptr::<T>().wrapping_byte_add(offset);
        fits.then(|| Register {
            address,
            _bar: self.clone(),
        })
        .ok_or(EINVAL)
    }

    /// The 512 bytes from `offset` on.
    pub fn area(&self, offset: u32) -> Result<Area> {
        self.register(offset).map(Area)
    }
}

/// # Invariants
///
/// `address` is aligned, and lies in `_bar`.
pub struct Register<T> {
    address: *mut T,
    _bar: Bar,
}

// SAFETY: Any thread may write to device memory.
unsafe impl<T> Send for Register<T> {}
// SAFETY: As above.
unsafe impl<T> Sync for Register<T> {}

impl<T: IntoBytes> Register<T> {
    /// Writes `value` after all earlier writes, and before all later ones.
    #[inline(always)]
    pub fn write(&self, value: T) {
        flush_writes();
        // SAFETY: By the invariant.
        unsafe { self.address.write_volatile(value) };
        flush_writes();
    }

    /// The same, and the earlier writes come before all later reads.
    #[inline(always)]
    pub fn write_fenced(&self, value: T) {
        flush_all();
        // SAFETY: By the invariant.
        unsafe { self.address.write_volatile(value) };
        flush_writes();
    }
}

/// Registers that take one message, a word each.
pub struct Area(Register<[u64; AREA_WORDS]>);

impl Area {
    /// Starts a message, after all earlier writes.
    #[inline(always)]
    pub fn writer(&self) -> AreaWriter<'_> {
        flush_writes();
        AreaWriter {
            start: self.0.address.cast(),
            written: 0,
            _area: self,
        }
    }
}

/// Dropping it ends the message.
pub struct AreaWriter<'a> {
    start: *mut u64,
    written: usize,
    _area: &'a Area,
}

impl AreaWriter<'_> {
    /// Writes what `map` makes of each word, or nothing if they do not all fit.
    #[inline(always)]
    pub fn extend(&mut self, words: &[u64], map: impl Fn(u64) -> u64) {
        if words.len() > AREA_WORDS - self.written {
            return;
        }
        let (words, first) = (
            &mut words.iter(),
            COMBINED_WORDS - self.written % COMBINED_WORDS,
        );
        // SAFETY: All the words fit. With constant counts the loops are unrolled.
        unsafe {
            if self.combine(first, words, &map).is_some() {
                while self.combine(COMBINED_WORDS, words, &map).is_some() {}
            }
        }
    }

    /// Writes the `count` words that end one combined write, or fails after fewer.
    ///
    /// # Safety
    ///
    /// The area has room for all of `words`.
    #[inline(always)]
    unsafe fn combine(
        &mut self,
        count: usize,
        words: &mut Iter<'_, u64>,
        map: impl Fn(u64) -> u64,
    ) -> Option<()> {
        for _ in 0..count {
            let word = map(*words.next()?);
            // SAFETY: By the caller's promise.
            unsafe { self.start.add(self.written).write_volatile(word) };
            self.written += 1;
        }
        // The CPU could otherwise send the parts in any order.
        flush_writes();
        Some(())
    }
}

impl Drop for AreaWriter<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        flush_writes();
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! Filling a coherent buffer word by word.

use super::Coherent;
use core::marker::PhantomData;
use kernel::prelude::*;

/// Writes 64-bit words, one after the other.
///
/// # Invariants
///
/// From `next` up to `end` lie whole, aligned words of a buffer that is borrowed for `'a`.
pub struct WordWriter<'a> {
    next: *mut u64,
    end: *mut u64,
    _buffer: PhantomData<&'a Coherent>,
}

impl<'a> WordWriter<'a> {
    /// Room for `count` words from byte `offset` of `buffer`, or for as many as it has there.
    #[inline]
    pub fn new(buffer: &'a Coherent, offset: usize, count: usize) -> Result<Self> {
        let room = buffer.len().checked_sub(offset).ok_or(EINVAL)?;
        let next = buffer.as_ptr().wrapping_add(offset).cast::<u64>();
        if !next.is_aligned() {
            return Err(EINVAL);
        }
        Ok(Self {
            next,
            end: next.wrapping_add(count.min(room / size_of::<u64>())),
            _buffer: PhantomData,
        })
    }

    /// Fails with `ENOMEM` once the room is used up.
    #[inline]
    pub fn push(&mut self, word: u64) -> Result {
        let next = self.next;
        if next == self.end {
            return Err(ENOMEM);
        }
        self.next = next.wrapping_add(1);
        // SAFETY: By the invariant, as `next` is before `end`.
        unsafe { next.write_volatile(word) };
        Ok(())
    }
}

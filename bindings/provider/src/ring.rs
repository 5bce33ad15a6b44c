// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Rings of entries of `N` words, for the data path, where a bounds check on each costs too much.

use crate::{memory::page_size, mmio::dma_write_barrier, Allocator, Memory};
use std::slice;
use verbs_common::Result;

/// # Invariants
///
/// `start..end` begins `memory` and holds whole entries, and `next` is one of them.
struct Cursor<const N: usize> {
    next: *mut [u64; N],
    start: *mut [u64; N],
    end: *mut [u64; N],
    _memory: Memory,
}

// SAFETY: It owns the memory.
unsafe impl<const N: usize> Send for Cursor<N> {}

impl<const N: usize> Cursor<N> {
    fn new(memory: Memory) -> Self {
        const { assert!(4096 % size_of::<[u64; N]>() == 0) };
        let start = memory.as_ptr::<[u64; N]>();
        Self {
            next: start,
            start,
            end: start.wrapping_byte_add(memory.len()),
            _memory: memory,
        }
    }

    fn entries(&self) -> usize {
        (self.end.addr() - self.start.addr()) / size_of::<[u64; N]>()
    }

    #[inline(always)]
    fn position(&self) -> usize {
        (self.next.addr() - self.start.addr()) / size_of::<[u64; N]>()
    }

    /// Returns whether a new lap begins.
    #[inline(always)]
    fn advance(&mut self) -> bool {
        self.next = self.next.wrapping_add(1);
        let is_at_end = self.next == self.end;
        if is_at_end {
            rarely();
            self.next = self.start;
        }
        is_at_end
    }
}

/// Tells the compiler that a branch is cheaper than a conditional move.
#[cold]
fn rarely() {}

/// A ring that the device only reads.
pub struct WriteRing<const N: usize>(Cursor<N>);

impl<const N: usize> WriteRing<N> {
    pub fn new(memory: Memory) -> Self {
        Self(Cursor::new(memory))
    }

    pub fn entries(&self) -> usize {
        self.0.entries()
    }

    /// Writes the next entry, and moves on.
    #[inline(always)]
    pub fn append(&mut self, entry: [u64; N]) {
        // SAFETY: By the invariant.
        unsafe { self.0.next.write(entry) };
        self.0.advance();
    }

    /// The index of the next entry.
    #[inline(always)]
    pub fn position(&self) -> usize {
        self.0.position()
    }

    /// Makes the entry with that index, modulo their number, the next.
    pub fn seek(&mut self, position: usize) {
        self.0.next = self.0.start.wrapping_add(position % self.entries());
    }

    /// The last `count` entries, if they lie in this lap.
    #[inline(always)]
    pub fn last(&self, count: usize) -> Option<&[[u64; N]]> {
        if count > self.position() {
            return None;
        }
        // SAFETY: That many entries lie before `next`, and only `&mut self` writes them.
        Some(unsafe { slice::from_raw_parts(self.0.next.sub(count), count) })
    }
}

/// A [`WriteRing`], and after it a page whose first word the device reads too.
///
/// # Invariants
///
/// The ring ends a page before its memory does.
pub struct CountedRing<const N: usize>(WriteRing<N>);

impl<const N: usize> CountedRing<N> {
    /// For at least `len` bytes of entries.
    #[inline(always)]
    pub fn new(allocator: Allocator<'_>, len: usize) -> Result<Self> {
        let mut cursor = Cursor::new(allocator.alloc(len.max(1).saturating_add(page_size()))?);
        cursor.end = cursor.end.wrapping_byte_sub(page_size());
        Ok(Self(WriteRing(cursor)))
    }

    /// The addresses of the ring and of the word, for the kernel.
    pub fn addresses(&self) -> (u64, u64) {
        (self.0 .0.start as u64, self.0 .0.end as u64)
    }

    #[inline(always)]
    pub fn append(&mut self, entry: [u64; N]) {
        self.0.append(entry);
    }

    /// Writes the word in one access, after the entries.
    #[inline(always)]
    pub fn publish(&mut self, counts: u64) {
        dma_write_barrier();
        // SAFETY: By the invariant.
        unsafe { self.0 .0.end.cast::<u64>().write_volatile(counts) };
    }
}

/// A ring that the device writes. Each word is copied in one access.
pub struct ReadRing<const N: usize> {
    cursor: Cursor<N>,
    lap: u64,
}

impl<const N: usize> ReadRing<N> {
    pub fn new(memory: Memory) -> Self {
        Self {
            cursor: Cursor::new(memory),
            lap: u64::MAX,
        }
    }

    pub fn entries(&self) -> usize {
        self.cursor.entries()
    }

    /// All ones in the first lap, the third and so on, and otherwise 0.
    #[inline(always)]
    pub fn lap_mask(&self) -> u64 {
        self.lap
    }

    /// Reads one word of the next entry, counting modulo `N`.
    #[inline(always)]
    pub fn read_word(&self, word: usize) -> u64 {
        // SAFETY: The word lies in the entry, which the invariant keeps valid.
        unsafe { self.cursor.next.cast::<u64>().add(word % N).read_volatile() }
    }

    /// Writes one.
    pub fn write_word(&mut self, word: usize, value: u64) {
        // SAFETY: As in `read_word`.
        unsafe {
            self.cursor
                .next
                .cast::<u64>()
                .add(word % N)
                .write_volatile(value)
        }
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        if self.cursor.advance() {
            self.lap = !self.lap;
        }
    }

    /// Runs `look` on the entry that lies `offset` ahead, within one lap.
    pub fn look_at<R>(&mut self, offset: usize, look: impl FnOnce(&mut Self) -> R) -> R {
        let (position, lap, entries) = (self.cursor.position(), self.lap, self.entries());
        let ahead = position + offset % entries;
        self.cursor.next = self.cursor.start.wrapping_add(ahead % entries);
        self.lap = if ahead < entries { lap } else { !lap };
        let result = look(self);
        self.cursor.next = self.cursor.start.wrapping_add(position % self.entries());
        self.lap = lap;
        result
    }
}

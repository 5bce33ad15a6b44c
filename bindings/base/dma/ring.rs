// SPDX-License-Identifier: GPL-2.0-only

//! Rings of coherent pages, for the data path, where a bounds check on each entry costs too much.

use super::{Coherent, Domain};
use core::ops::Deref;
use kernel::{prelude::*, sync::Arc};

const PAGE_BYTES: usize = 4096;

/// One page, whose first words can be read without a check. Drop it with interrupts on.
///
/// # Invariants
///
/// It has `PAGE_BYTES`, and starts on a multiple of that.
pub struct Page(Coherent);

impl Deref for Page {
    type Target = Coherent;

    #[inline]
    fn deref(&self) -> &Coherent {
        &self.0
    }
}

impl Page {
    /// A zeroed page. Sleeps.
    pub fn new(domain: &Domain) -> Result<Self> {
        // INVARIANT: The DMA API aligns a buffer to at least the processor's page.
        domain.alloc(PAGE_BYTES).map(Self)
    }

    /// Reads element `index` of the page as an array of little-endian `u16`.
    #[inline]
    pub fn read16(&self, index: u8) -> u16 {
        // SAFETY: The page has more than 256 of them, and is aligned.
        u16::from_le(unsafe {
            self.0
                .as_ptr()
                .cast::<u16>()
                .add(index.into())
                .read_volatile()
        })
    }

    /// The same for `u32`.
    #[inline]
    pub fn read32(&self, index: u8) -> u32 {
        // SAFETY: As above.
        u32::from_le(unsafe {
            self.0
                .as_ptr()
                .cast::<u32>()
                .add(index.into())
                .read_volatile()
        })
    }
}

/// The pages of a ring, of 4 KiB each. Drop them with interrupts on.
///
/// # Invariants
///
/// There is at least one page. Each has `PAGE_BYTES`, and starts on a multiple of that.
pub struct Pages {
    pages: KVVec<Coherent>,
}

impl Deref for Pages {
    type Target = [Coherent];

    #[inline]
    fn deref(&self) -> &[Coherent] {
        &self.pages
    }
}

impl Pages {
    /// Zeroed pages for at least `bytes`, or `EINVAL` if that takes more than `max_pages`. Sleeps.
    pub fn new(domain: &Domain, bytes: usize, max_pages: usize) -> Result<Self> {
        let count = bytes.div_ceil(PAGE_BYTES).max(1);
        if count > max_pages {
            return Err(EINVAL);
        }
        let mut pages = KVVec::with_capacity(count, GFP_KERNEL)?;
        for _ in 0..count {
            // INVARIANT: The DMA API aligns a buffer to at least the processor's page.
            pages.push(domain.alloc(PAGE_BYTES)?, GFP_KERNEL)?;
        }
        Ok(Self { pages })
    }

    /// Reads word `index` of the whole ring.
    #[inline]
    pub fn word(&self, index: usize) -> Option<u64> {
        const WORDS: usize = PAGE_BYTES / size_of::<u64>();
        // SAFETY: Each page has so many aligned words.
        Some(unsafe {
            self.start_of(index / WORDS)?
                .add(index % WORDS)
                .read_volatile()
        })
    }

    #[inline]
    fn start_of(&self, page: usize) -> Option<*mut u64> {
        Some(self.pages.get(page)?.as_ptr().cast())
    }

    fn start(&self) -> *mut u64 {
        // SAFETY: There is a page, by the invariant.
        unsafe { self.start_of(0).unwrap_unchecked() }
    }
}

/// A place in a ring of entries of `N` words. Each word is copied in one access.
///
/// # Invariants
///
/// `entry` starts an entry in the page of `ring` that has the number `page`.
#[derive(Clone)]
pub struct Cursor<const N: usize> {
    ring: Arc<Pages>,
    page: usize,
    entry: *mut u64,
    odd_lap: bool,
}

// SAFETY: Every access is volatile, and any bytes that it finds are valid. Another thread can thus
// do nothing that the device cannot.
unsafe impl<const N: usize> Send for Cursor<N> {}

impl<const N: usize> Cursor<N> {
    /// The first entry, in the first lap.
    pub fn new(ring: &Arc<Pages>) -> Self {
        const { assert!(PAGE_BYTES % size_of::<[u64; N]>() == 0) };
        Self {
            ring: ring.clone(),
            page: 0,
            entry: ring.start(),
            odd_lap: true,
        }
    }

    /// The ring that the cursor is in.
    pub fn ring(&self) -> &Arc<Pages> {
        &self.ring
    }

    /// How many entries the ring holds.
    pub fn entries(&self) -> usize {
        self.ring.len() * (PAGE_BYTES / size_of::<[u64; N]>())
    }

    /// Whether this is the first lap, or the third, and so on.
    #[inline]
    pub fn is_in_odd_lap(&self) -> bool {
        self.odd_lap
    }

    /// Reads one word of the entry, counting modulo `N`.
    #[inline]
    pub fn read_word(&self, word: usize) -> u64 {
        // SAFETY: The word is aligned and within the entry, which the invariant keeps valid.
        unsafe { self.entry.add(word % N).read_volatile() }
    }

    /// Writes one word of the entry, counting modulo `N`.
    #[inline]
    pub fn write_word(&self, word: usize, value: u64) {
        // SAFETY: As in `read_word`.
        unsafe { self.entry.add(word % N).write_volatile(value) }
    }

    /// Reads the entry.
    #[inline]
    pub fn read(&self) -> [u64; N] {
        core::array::from_fn(|word| self.read_word(word))
    }

    /// Writes the entry, and moves on.
    #[inline(always)]
    pub fn append(&mut self, words: [u64; N]) {
        for (word, value) in words.into_iter().enumerate() {
            self.write_word(word, value);
        }
        self.advance();
    }

    /// Moves to the next entry.
    #[inline(always)]
    pub fn advance(&mut self) {
        // INVARIANT: A page holds whole entries, so only the step from its last reaches a multiple.
        self.entry = self.entry.wrapping_add(N);
        if self.entry.addr() % PAGE_BYTES == 0 {
            self.turn_page();
        }
    }

    #[cold]
    #[inline(never)]
    fn turn_page(&mut self) {
        let page = self.page.wrapping_add(1);
        (self.page, self.entry) = match self.ring.start_of(page) {
            Some(start) => (page, start),
            None => (0, self.ring.start()),
        };
        self.odd_lap ^= self.page == 0;
    }
}

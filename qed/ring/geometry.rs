// SPDX-License-Identifier: GPL-2.0-only

//! Ring arithmetic, free of I/O.

#![deny(clippy::arithmetic_side_effects)]

use core::num::NonZeroUsize;

/// The size of a ring page, whatever the CPU's page size.
pub(crate) const PAGE_BYTES: usize = 4096;

/// The room that a link to the next page takes.
const LINK_BYTES: usize = 16;

/// How the device gets from one page to the next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Paging {
    /// By a PBL.
    Pbl,
    /// By a link at the end of each page, which takes up indexes as entries would.
    Linked,
}

/// A position in a ring.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Cursor {
    index: u16,
    slot: u16,
    passed: u32,
}

impl Cursor {
    /// The free-running count that the firmware uses. It includes links.
    pub(crate) fn index(self) -> u16 {
        self.index
    }

    /// The number of the entry, below the ring's capacity.
    pub(crate) fn slot(self) -> usize {
        self.slot.into()
    }

    /// How many entries lie between `earlier` and this position.
    pub(crate) fn since(self, earlier: Self) -> usize {
        self.passed.wrapping_sub(earlier.passed) as usize
    }
}

/// The shape of a ring.
#[derive(Clone, Copy)]
pub(crate) struct Geometry {
    entry_bytes: usize,
    /// Indexes in a page, the link's included. It is a power of two.
    indexes_per_page: NonZeroUsize,
    entries_per_page: NonZeroUsize,
    link_indexes: u16,
    pages: u16,
    capacity: u16,
}

impl Geometry {
    /// The smallest ring of whole pages that holds `min_entries`, if 16 bits can index it.
    pub(super) fn new(entry_bytes: usize, min_entries: usize, paging: Paging) -> Option<Self> {
        if !entry_bytes.is_power_of_two() {
            return None;
        }
        let indexes_per_page = NonZeroUsize::new(PAGE_BYTES.checked_div(entry_bytes)?)?;
        let link_indexes = match paging {
            Paging::Pbl => 0,
            Paging::Linked => LINK_BYTES.div_ceil(entry_bytes),
        };
        let entries_per_page =
            NonZeroUsize::new(indexes_per_page.get().checked_sub(link_indexes)?)?;
        let pages = min_entries.div_ceil(entries_per_page.get()).max(1);
        // With 65,536 indexes a full ring would look empty.
        u16::try_from(pages.checked_mul(indexes_per_page.get())?).ok()?;
        Some(Self {
            entry_bytes,
            indexes_per_page,
            entries_per_page,
            link_indexes: link_indexes.try_into().ok()?,
            pages: pages.try_into().ok()?,
            capacity: pages.checked_mul(entries_per_page.get())?.try_into().ok()?,
        })
    }

    pub(crate) fn pages(&self) -> u16 {
        self.pages
    }

    pub(crate) fn capacity(&self) -> usize {
        self.capacity.into()
    }

    /// Where in a page its link lies.
    pub(super) fn link_offset(&self) -> usize {
        self.entries_per_page.get().wrapping_mul(self.entry_bytes)
    }

    /// The page of the entry at `cursor`, and its byte offset there.
    pub(super) fn locate(&self, cursor: Cursor) -> (usize, usize) {
        let within = cursor.slot() % self.entries_per_page;
        (
            cursor.slot() / self.entries_per_page,
            within.wrapping_mul(self.entry_bytes),
        )
    }

    /// The position after `cursor`.
    ///
    /// The index passes a link only with the first entry behind it, as the firmware expects.
    pub(super) fn next(&self, cursor: Cursor) -> Cursor {
        let within = usize::from(cursor.index) & self.indexes_per_page.get().wrapping_sub(1);
        let at_link = within == self.entries_per_page.get();
        let skipped = if at_link { self.link_indexes } else { 0 };
        let slot = cursor.slot.wrapping_add(1);
        Cursor {
            index: cursor.index.wrapping_add(skipped).wrapping_add(1),
            slot: if slot < self.capacity { slot } else { 0 },
            passed: cursor.passed.wrapping_add(1),
        }
    }

    /// How many more entries fit.
    pub(crate) fn free(&self, producer: Cursor, consumer: Cursor) -> usize {
        self.capacity().saturating_sub(producer.since(consumer))
    }

    /// How far the device's index into a [`Paging::Pbl`] ring is ahead, unless that is more than
    /// the ring holds.
    pub(crate) fn pending(&self, consumer: Cursor, device_index: u16) -> Option<usize> {
        let ahead = device_index.wrapping_sub(consumer.index);
        (ahead <= self.capacity).then_some(ahead.into())
    }
}

#[cfg(any(test, CONFIG_QED_RS_KUNIT_TEST))]
#[path = "../../tests/kunit/ring.rs"]
mod tests;

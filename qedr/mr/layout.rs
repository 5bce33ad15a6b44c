// SPDX-License-Identifier: GPL-2.0-only

//! The shape of a page list: the bus addresses of a region's pages, as firmware walks them.

use kernel::prelude::*;

/// Bytes of one entry.
pub(crate) const ENTRY_SIZE: usize = size_of::<u64>();

/// The table sizes that firmware knows, as powers of two: 4 to 64 KiB.
const MIN_TABLE_SHIFT: u32 = 12;
const MAX_TABLE_SHIFT: u32 = 16;

/// One table of page addresses, or a directory of such tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pages: usize,
    table_shift: u32,
    two_level: bool,
}

impl Layout {
    /// The layout with the fewest levels, and then the smallest tables, that holds `pages`.
    pub(crate) fn new(pages: usize) -> Result<Self> {
        [false, true]
            .into_iter()
            .flat_map(|two_level| {
                (MIN_TABLE_SHIFT..=MAX_TABLE_SHIFT).map(move |table_shift| Self {
                    pages,
                    table_shift,
                    two_level,
                })
            })
            .find(|layout| pages <= layout.capacity())
            .ok_or(EINVAL)
    }

    fn per_table(&self) -> usize {
        self.table_size() / ENTRY_SIZE
    }

    fn capacity(&self) -> usize {
        self.per_table().pow(if self.two_level { 2 } else { 1 })
    }

    pub(crate) fn pages(&self) -> usize {
        self.pages
    }

    pub(crate) fn is_two_level(&self) -> bool {
        self.two_level
    }

    pub(crate) fn table_shift(&self) -> u32 {
        self.table_shift
    }

    pub(crate) fn table_size(&self) -> usize {
        1 << self.table_shift
    }

    /// How many tables hold page addresses. The directory is not one of them.
    pub(crate) fn leaves(&self) -> usize {
        let last = self.pages.saturating_sub(1).checked_div(self.per_table());
        last.map_or(0, |last| last.saturating_add(1))
    }
}

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../../tests/kunit/page_list.rs"]
mod tests;

// SPDX-License-Identifier: GPL-2.0-only

//! The page list of a region, in DMA memory.

use super::layout::{
    Layout,
    ENTRY_SIZE, //
};
use core::slice;
use kbase::dma::{
    BusAddr,
    Coherent,
    Domain,
    WordWriter, //
};
use kernel::prelude::*;
use krdma::Details;
use qed_ops::PageTable;

pub(super) struct PageList {
    layout: Layout,
    /// The directory, or the only table.
    root: Coherent,
    /// The tables that the directory lists.
    leaves: KVVec<Coherent>,
}

impl PageList {
    /// The memory is charged to the current task.
    pub(super) fn new(dma: &Domain, pages: usize) -> Result<Self> {
        let layout = Layout::new(pages)?;
        // Whole and aligned however few its entries, since the firmware is told only the table's size.
        let root = dma.alloc_accounted(layout.table_size())?;
        let mut leaves = KVVec::new();
        if layout.is_two_level() {
            leaves.reserve(layout.leaves(), GFP_KERNEL_ACCOUNT)?;
            for index in 0..layout.leaves() {
                let leaf = dma.alloc_accounted(layout.table_size())?;
                root.write_at(index, &leaf.addr().get().to_le())?;
                leaves.push(leaf, GFP_KERNEL)?;
            }
        }
        Ok(Self {
            layout,
            root,
            leaves,
        })
    }

    pub(super) fn filler(&self) -> Result<Filler<'_>> {
        let mut later = self.leaves.iter();
        let left = self.layout.pages();
        Ok(Filler {
            table: WordWriter::new(later.next().unwrap_or(&self.root), left)?,
            later,
            left,
        })
    }

    pub(super) fn describe(&self, out: &mut Details<'_>) -> Result {
        let leaves = self.leaves.iter().map(Coherent::len);
        let bytes = leaves.fold(self.root.len(), usize::saturating_add);
        out.number(c"list_bytes", bytes as u64)
    }

    pub(super) fn table(&self) -> PageTable {
        PageTable {
            base: self.root.addr(),
            two_level: self.layout.is_two_level(),
            table_shift: self.layout.table_shift() as u8,
        }
    }
}

/// Sets the address of each page of a list in turn.
pub(super) struct Filler<'a> {
    table: WordWriter<'a>,
    later: slice::Iter<'a, Coherent>,
    /// Pages from the start of the current table to the end of the list.
    left: usize,
}

impl Filler<'_> {
    /// Fails with `ENOMEM` beyond the end of the list.
    #[inline(always)]
    pub(super) fn push(&mut self, page: BusAddr) -> Result {
        let entry = page.get().to_le();
        self.table.push(entry).or_else(|_| self.start_table(entry))
    }

    #[cold]
    #[inline(never)]
    fn start_table(&mut self, entry: u64) -> Result {
        let leaf = self.later.next().ok_or(ENOMEM)?;
        // All leaves have one size.
        self.left = self.left.saturating_sub(leaf.len() / ENTRY_SIZE);
        self.table = WordWriter::new(leaf, self.left)?;
        self.table.push(entry)
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! Physical buffer lists (PBLs): the tables of bus addresses by which the device finds the pages of
//! a queue or a memory region.

use crate::{BusAddr, Domain};
use core::slice;
use kbase::dma::{Coherent, Pages, WordWriter};
use kernel::{alloc::flags::GFP_KERNEL_ACCOUNT, prelude::*};

const ENTRY_SIZE: usize = size_of::<u64>();

/// Pages that stay mapped for the device for as long as the value lives.
pub trait DmaPages: Send + Sync {
    /// How many there are.
    fn count(&self) -> usize;

    /// Adds the address of each to a PBL.
    fn list(&self, pbl: &mut PblWriter<'_>) -> Result;
}

impl DmaPages for Pages {
    fn count(&self) -> usize {
        self.len()
    }

    fn list(&self, pbl: &mut PblWriter<'_>) -> Result {
        self.iter().try_for_each(|page| pbl.push(page.addr()))
    }
}

/// The shape of a PBL: one table of page addresses, or a directory of such tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PblLayout {
    /// How many pages it lists.
    pub pages: usize,
    /// The size of each table in bytes.
    pub table_size: usize,
    /// How many tables the directory lists, or 0 if there is only one level.
    pub leaves: usize,
}

impl PblLayout {
    /// For a region: the fewest levels, and then the smallest tables of 4 to 64 KiB, that hold
    /// `pages`.
    pub fn for_region(pages: usize) -> Result<Self> {
        // A table has 2^9 to 2^13 entries.
        let fitting = |levels: u32| (9..=13u32).find(|bits| pages <= 1 << (bits * levels));
        let (table_size, leaves) = match (fitting(1), fitting(2)) {
            (Some(bits), _) => (ENTRY_SIZE << bits, 0),
            (None, Some(bits)) => (ENTRY_SIZE << bits, ((pages - 1) >> bits) + 1),
            (None, None) => return Err(EINVAL),
        };
        Ok(Self {
            pages,
            table_size,
            leaves,
        })
    }

    /// The size of all tables together.
    pub fn bytes(&self) -> usize {
        self.table_size * (self.leaves + 1)
    }
}

/// A PBL. Its memory is charged to the current task.
pub struct Pbl {
    layout: PblLayout,
    /// The directory, or the only table.
    root: Coherent,
    leaves: KVVec<Coherent>,
}

impl Pbl {
    /// A PBL that lists nothing yet.
    pub fn new(dma: &Domain, layout: PblLayout) -> Result<Self> {
        let root = dma.alloc_accounted(layout.table_size)?;
        let mut leaves = KVVec::with_capacity(layout.leaves, GFP_KERNEL_ACCOUNT)?;
        for index in 0..layout.leaves {
            let leaf = dma.alloc_accounted(layout.table_size)?;
            root.write_at(index, &leaf.addr().get().to_le())?;
            leaves.push(leaf, GFP_KERNEL)?;
        }
        Ok(Self {
            layout,
            root,
            leaves,
        })
    }

    /// The PBL of a queue, which has one level and at most [`crate::MAX_QUEUE_PAGES`] entries.
    pub fn of_queue(dma: &Domain, queue: &dyn DmaPages) -> Result<Self> {
        let pages = usize::from(u16::try_from(queue.count())?);
        let pbl = Self::new(
            dma,
            PblLayout {
                pages,
                table_size: pages * ENTRY_SIZE,
                leaves: 0,
            },
        )?;
        queue.list(&mut pbl.writer()?)?;
        Ok(pbl)
    }

    /// Its shape.
    #[inline]
    pub fn layout(&self) -> &PblLayout {
        &self.layout
    }

    /// Where the device finds it.
    #[inline]
    pub fn address(&self) -> BusAddr {
        self.root.addr()
    }

    /// Starts to fill it from the first entry.
    #[inline]
    pub fn writer(&self) -> Result<PblWriter<'_>> {
        let (mut later, left) = (self.leaves.iter(), self.layout.pages);
        let table = WordWriter::new(later.next().unwrap_or(&self.root), 0, left)?;
        Ok(PblWriter { table, later, left })
    }
}

/// Sets each entry of a PBL in turn.
pub struct PblWriter<'a> {
    table: WordWriter<'a>,
    later: slice::Iter<'a, Coherent>,
    /// Pages from the start of the current table to the end of the list.
    left: usize,
}

impl<'a> PblWriter<'a> {
    /// For a table of `pages` entries that lies at `offset` in other memory.
    pub fn within(memory: &'a Coherent, offset: usize, pages: usize) -> Result<Self> {
        Ok(Self {
            table: WordWriter::new(memory, offset, pages)?,
            later: [].iter(),
            left: pages,
        })
    }

    /// Fails with `ENOMEM` beyond the end of the list.
    #[inline(always)]
    pub fn push(&mut self, page: BusAddr) -> Result {
        let entry = page.get().to_le();
        self.table.push(entry).or_else(|_| self.start_table(entry))
    }

    #[cold]
    #[inline(never)]
    fn start_table(&mut self, entry: u64) -> Result {
        let leaf = self.later.next().ok_or(ENOMEM)?;
        // All leaves have one size.
        self.left = self.left.saturating_sub(leaf.len() / ENTRY_SIZE);
        self.table = WordWriter::new(leaf, 0, self.left)?;
        self.table.push(entry)
    }
}

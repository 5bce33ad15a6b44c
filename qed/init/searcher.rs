// SPDX-License-Identifier: GPL-2.0-only

//! The searcher's spare entries: a free list in host memory, from which it chains hash collisions.

use kbase::dma::{BusAddr, Coherent, Domain};
use kernel::prelude::*;
use zerocopy::big_endian;

use super::layout::{LINE_SIZE, SEARCHER_ENTRY_SIZE};

const ENTRY_SIZE: usize = SEARCHER_ENTRY_SIZE as usize;
const ENTRIES_PER_PAGE: usize = LINE_SIZE as usize / ENTRY_SIZE;

/// An entry ends with the address of the next.
const LINK_OFFSET: usize = ENTRY_SIZE - size_of::<big_endian::U64>();

pub(super) struct FreeList {
    pub(super) first: BusAddr,
    pub(super) last: BusAddr,
    _pages: KVec<Coherent>,
}

impl FreeList {
    /// Nothing if there are no entries.
    pub(super) fn new(dma: &Domain, entries: u32) -> Result<Option<Self>> {
        let entries = entries as usize;
        let mut pages = KVec::new();
        for first in (0..entries).step_by(ENTRIES_PER_PAGE) {
            let len = (entries - first).min(ENTRIES_PER_PAGE) * ENTRY_SIZE;
            pages.push(dma.alloc(len)?, GFP_KERNEL)?;
        }

        let mut slots = pages.iter().flat_map(|page| {
            (0..page.len())
                .step_by(ENTRY_SIZE)
                .map(move |at| (page, at))
        });
        let Some((mut page, mut at)) = slots.next() else {
            return Ok(None);
        };
        let first = page.addr();
        for next in slots {
            let link = big_endian::U64::new(next.0.addr().offset(next.1).get());
            page.write(at + LINK_OFFSET, &link)?;
            (page, at) = next;
        }
        let last = page.addr().offset(at);
        Ok(Some(Self {
            first,
            last,
            _pages: pages,
        }))
    }
}

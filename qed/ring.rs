// SPDX-License-Identifier: GPL-2.0-only

//! Rings of fixed-size entries in DMA memory.
//!
//! A ring holds no position. Its users keep [`Cursor`]s under whatever lock suits them, so that
//! producer and consumer need not share one.

mod geometry;

use core::marker::PhantomData;

use kbase::dma::{BusAddr, Coherent, Domain};
use kernel::prelude::*;
use zerocopy::{little_endian::U64, Immutable};

use geometry::Geometry;
pub(crate) use geometry::{Cursor, Paging, PAGE_BYTES};

/// A ring of `T`. All but creating and dropping it may be done in any context.
pub(crate) struct Ring<T> {
    geometry: Geometry,
    pages: KVec<Coherent>,
    page_list: Option<Coherent>,
    entries: PhantomData<fn(T) -> T>,
}

impl<T: FromBytes + IntoBytes + Immutable> Ring<T> {
    /// Allocates a zeroed ring of at least `min_entries`.
    pub(crate) fn new(dma: &Domain, min_entries: usize, paging: Paging) -> Result<Self> {
        let geometry = Geometry::new(size_of::<T>(), min_entries, paging).ok_or(EINVAL)?;
        let mut pages = KVec::with_capacity(geometry.pages().into(), GFP_KERNEL)?;
        for _ in 0..geometry.pages() {
            pages.push(dma.alloc(PAGE_BYTES)?, GFP_KERNEL)?;
        }

        let address = |page: &Coherent| U64::new(page.addr().get());
        let page_list = match paging {
            Paging::List => {
                let list = dma.alloc(pages.len() * size_of::<U64>())?;
                for (index, page) in pages.iter().enumerate() {
                    list.write_at(index, &address(page))?;
                }
                Some(list)
            }
            Paging::Linked => {
                for (page, next) in pages.iter().zip(pages.iter().cycle().skip(1)) {
                    page.write(geometry.link_offset(), &address(next))?;
                }
                None
            }
        };
        Ok(Self {
            geometry,
            pages,
            page_list,
            entries: PhantomData,
        })
    }

    pub(crate) fn capacity(&self) -> usize {
        self.geometry.capacity()
    }

    pub(crate) fn pages(&self) -> u16 {
        self.geometry.pages()
    }

    pub(crate) fn first_page(&self) -> BusAddr {
        self.pages.first().map(Coherent::addr).unwrap_or_default()
    }

    /// The table of pages of a [`Paging::List`] ring.
    pub(crate) fn page_list(&self) -> BusAddr {
        let list = self.page_list.as_ref();
        list.map(Coherent::addr).unwrap_or_default()
    }

    /// Writes `entry` at `cursor`, moves on, and returns the slot written.
    pub(crate) fn push(&self, cursor: &mut Cursor, entry: &T) -> usize {
        let (page, offset) = self.geometry.locate(*cursor);
        let written = self.pages.get(page).map(|page| page.write(offset, entry));
        // Only the cursor of a larger ring can point outside.
        kbase::log::warn_on(written != Some(Ok(())));
        let slot = cursor.slot();
        self.skip(cursor);
        slot
    }

    pub(crate) fn peek(&self, cursor: Cursor) -> T {
        let (page, offset) = self.geometry.locate(cursor);
        let entry = self.pages.get(page).and_then(|page| page.read(offset).ok());
        entry.unwrap_or_else(T::new_zeroed)
    }

    pub(crate) fn pop(&self, cursor: &mut Cursor) -> T {
        let entry = self.peek(*cursor);
        self.skip(cursor);
        entry
    }

    pub(crate) fn skip(&self, cursor: &mut Cursor) {
        *cursor = self.geometry.next(*cursor);
    }

    /// How many more entries fit.
    pub(crate) fn free(&self, producer: Cursor, consumer: Cursor) -> usize {
        self.geometry.free(producer, consumer)
    }

    /// How many entries of a [`Paging::List`] ring the device is ahead of `consumer`, or `None`
    /// if it cannot have reached `device_index`.
    pub(crate) fn pending(&self, consumer: Cursor, device_index: u16) -> Option<usize> {
        self.geometry.pending(consumer, device_index)
    }
}

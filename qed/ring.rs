// SPDX-License-Identifier: GPL-2.0-only

//! Rings of fixed-size entries in DMA memory.
//!
//! A ring holds no position. Its users keep [`Cursor`]s under whatever lock suits them, so that
//! producer and consumer need not share one.

mod geometry;

use core::{marker::PhantomData, ops::Deref};
use geometry::Geometry;
use kbase::dma::{BusAddr, Coherent, Domain, Pages};
use kernel::{prelude::*, sync::Arc};
use qed_ops::Pbl;
use zerocopy::{little_endian::U64, Immutable};

pub(crate) use geometry::{Cursor, Paging, PAGE_BYTES};

/// A ring of `T`. All but creating and dropping it may be done in any context.
pub(crate) struct Ring<T> {
    geometry: Geometry,
    pages: Arc<Pages>,
    pbl: Option<Pbl>,
    entries: PhantomData<fn(T) -> T>,
}

impl<T: FromBytes + IntoBytes + Immutable> Ring<T> {
    /// Allocates a zeroed ring of at least `min_entries`.
    pub(crate) fn new(dma: &Domain, min_entries: usize, paging: Paging) -> Result<Self> {
        let geometry = Geometry::new(size_of::<T>(), min_entries, paging).ok_or(EINVAL)?;
        let count = usize::from(geometry.pages());
        let pages = Pages::new(dma, count * PAGE_BYTES, count)?;
        let pbl = match paging {
            Paging::Pbl => Some(Pbl::of_queue(dma, &pages)?),
            Paging::Linked => {
                for (page, next) in pages.iter().zip(pages.iter().cycle().skip(1)) {
                    page.write(geometry.link_offset(), &U64::new(next.addr().get()))?;
                }
                None
            }
        };
        Ok(Self {
            geometry,
            pages: Arc::new(pages, GFP_KERNEL)?,
            pbl,
            entries: PhantomData,
        })
    }

    pub(crate) fn first_page(&self) -> BusAddr {
        self.pages.first().map(Coherent::addr).unwrap_or_default()
    }

    /// For a data path, whose own cursors go through them.
    pub(crate) fn memory(&self) -> &Arc<Pages> {
        &self.pages
    }

    /// The PBL of a [`Paging::Pbl`] ring.
    pub(crate) fn pbl(&self) -> BusAddr {
        self.pbl.as_ref().map(Pbl::address).unwrap_or_default()
    }

    /// Writes `entry` at `cursor` and moves on.
    pub(crate) fn push(&self, cursor: &mut Cursor, entry: &T) {
        let (page, offset) = self.geometry.locate(*cursor);
        let written = self.pages.get(page).map(|page| page.write(offset, entry));
        // Only the cursor of a larger ring can point outside.
        kbase::log::warn_on(written != Some(Ok(())));
        self.skip(cursor);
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
}

impl<T> Deref for Ring<T> {
    type Target = Geometry;

    fn deref(&self) -> &Geometry {
        &self.geometry
    }
}

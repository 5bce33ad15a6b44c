// SPDX-License-Identifier: GPL-2.0-only

//! The memory of a ring: 4 KiB pages, the kernel's own or a process's.

use crate::abi::UserBuffer;
use kbase::dma::{
    BusAddr,
    Ring, //
};
use kernel::prelude::*;
use krdma::{
    Access,
    Udata,
    Umem, //
};
use qed_ops::QUEUE_PAGE_SIZE;

/// The pages of a ring of the kernel's own.
pub(crate) fn addresses<const WORDS: usize>(ring: &Ring<WORDS>) -> Result<KVVec<BusAddr>> {
    collect(ring.addresses())
}

/// A ring that a process allocated, pinned.
pub(crate) struct UserRing(Umem);

impl UserRing {
    /// Pins `buffer`, which must be at most `max_pages` whole pages.
    pub(crate) fn pin(
        udata: &Udata<'_>,
        buffer: UserBuffer,
        max_pages: usize,
        access: Access,
    ) -> Result<Self> {
        const PAGE: u64 = QUEUE_PAGE_SIZE as u64;
        let whole_pages = (buffer.addr | buffer.len) % PAGE == 0;
        if !whole_pages || !(1..=max_pages as u64).contains(&(buffer.len / PAGE)) {
            return Err(EINVAL);
        }
        udata.pin(buffer.addr, buffer.len, access).map(Self)
    }

    pub(crate) fn memory(&self) -> &Umem {
        &self.0
    }

    pub(crate) fn addresses(&self) -> Result<KVVec<BusAddr>> {
        collect(self.0.blocks(QUEUE_PAGE_SIZE as u64)?)
    }
}

fn collect(addresses: impl ExactSizeIterator<Item = BusAddr>) -> Result<KVVec<BusAddr>> {
    let mut list = KVVec::with_capacity(addresses.len(), GFP_KERNEL_ACCOUNT)?;
    for address in addresses {
        list.push(address, GFP_KERNEL)?;
    }
    Ok(list)
}

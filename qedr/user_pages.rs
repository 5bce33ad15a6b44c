// SPDX-License-Identifier: GPL-2.0-only

//! Memory of a process that the device uses: rings, and the pages of regions.

use kernel::{alloc::flags::GFP_KERNEL_ACCOUNT, prelude::*, sync::Arc};
use krdma::{Access, Udata, Umem};
use qed_ops::{DmaPages, PblWriter, QUEUE_PAGE_SIZE};
use qed_queue::abi::UserBuffer;

/// Pinned pages of a process.
pub(crate) struct UserPages {
    pub(crate) memory: Umem,
    pub(crate) page_size: u64,
    count: usize,
}

impl UserPages {
    pub(crate) fn new(memory: Umem, page_size: u64) -> Result<Arc<Self>> {
        let count = memory.block_count(page_size)?;
        let pages = Self {
            memory,
            page_size,
            count,
        };
        Ok(Arc::new(pages, GFP_KERNEL_ACCOUNT)?)
    }

    /// Pins a ring, which must be at most `max_pages` whole pages.
    pub(crate) fn pin_ring(
        udata: &Udata<'_>,
        buffer: UserBuffer,
        max_pages: usize,
        access: Access,
    ) -> Result<Arc<Self>> {
        const PAGE: u64 = QUEUE_PAGE_SIZE as u64;
        let whole_pages = (buffer.addr | buffer.len) % PAGE == 0;
        if !whole_pages || !(1..=max_pages as u64).contains(&(buffer.len / PAGE)) {
            return Err(EINVAL);
        }
        Self::new(udata.pin(buffer.addr, buffer.len, access)?, PAGE)
    }
}

impl DmaPages for UserPages {
    fn count(&self) -> usize {
        self.count
    }

    fn list(&self, pbl: &mut PblWriter<'_>) -> Result {
        self.memory
            .for_each_block(self.page_size, |page| pbl.push(page))
    }
}

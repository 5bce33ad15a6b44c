// SPDX-License-Identifier: GPL-2.0-only

//! The flat lists through which the device finds the pages of a queue.

use kbase::dma::{BusAddr, Coherent, Domain};
use kernel::prelude::*;
use zerocopy::little_endian::{U16, U64};

/// A list in memory of its own, which is charged to the current task.
pub(crate) struct Pbl {
    memory: Coherent,
    len: u16,
}

impl Pbl {
    pub(crate) fn new(dma: &Domain, pages: &[BusAddr]) -> Result<Self> {
        let len = u16::try_from(pages.len())?;
        if len == 0 {
            return Err(EINVAL);
        }
        let memory = dma.alloc_accounted(pages.len() * size_of::<U64>())?;
        write_pbl(&memory, 0, pages)?;
        Ok(Self { memory, len })
    }

    pub(crate) fn address(&self) -> U64 {
        self.memory.addr().get().into()
    }

    pub(crate) fn len(&self) -> U16 {
        self.len.into()
    }
}

/// Writes a list at `offset` in `memory`.
pub(crate) fn write_pbl(memory: &Coherent, offset: usize, pages: &[BusAddr]) -> Result {
    let offsets = (offset..).step_by(size_of::<U64>());
    offsets
        .zip(pages)
        .try_for_each(|(at, page)| memory.write(at, &U64::new(page.get())))
}

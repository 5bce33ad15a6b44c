// SPDX-License-Identifier: GPL-2.0-only

//! How many users each buffer of a queue has. Free of I/O.
//!
//! Buffers go by number: those for receiving, and then the large ones.

use kernel::prelude::*;

pub(crate) struct BufferRefs {
    receive_buffers: u16,
    counts: KVVec<u16>,
    /// How many receive buffers have a reference.
    withheld: u16,
    /// It has room for every large buffer, so that a release needs no memory.
    free_large: KVVec<u16>,
}

impl BufferRefs {
    /// Each receive buffer starts with one reference.
    pub(crate) fn new(receive_buffers: u16) -> Result<Self> {
        Ok(Self {
            receive_buffers,
            counts: KVVec::from_elem(1, receive_buffers.into(), GFP_KERNEL)?,
            withheld: receive_buffers,
            free_large: KVVec::new(),
        })
    }

    /// How many buffers have a reference.
    pub(crate) fn held(&self) -> usize {
        usize::from(self.withheld) + self.large_buffers() - self.free_large.len()
    }

    /// Whether the device is left with fewer than half of the receive buffers.
    pub(crate) fn is_short(&self) -> bool {
        self.withheld > self.receive_buffers / 2
    }

    /// Adds a reference to a receive buffer, or to a large one that has been taken.
    pub(crate) fn hold(&mut self, buffer: u16) {
        if let Some(count) = self.counts.get_mut(usize::from(buffer)) {
            self.withheld += u16::from(*count == 0 && buffer < self.receive_buffers);
            *count += 1;
        }
    }

    /// Takes a reference away, and says whether the buffer is now due back to the device.
    pub(crate) fn release(&mut self, buffer: u16) -> Result<bool> {
        let Some(count @ 1..) = self.counts.get_mut(usize::from(buffer)) else {
            return Err(EINVAL);
        };
        *count -= 1;
        if *count > 0 {
            return Ok(false);
        }
        if buffer < self.receive_buffers {
            self.withheld -= 1;
            return Ok(true);
        }
        self.free_large.push_within_capacity(buffer)?;
        Ok(false)
    }

    /// Gives a large buffer one reference. If none is free, `make` has to add the memory of the
    /// next.
    pub(crate) fn take_large(&mut self, make: impl FnOnce() -> Result) -> Result<u16> {
        if let Some(buffer) = self.free_large.pop() {
            self.hold(buffer);
            return Ok(buffer);
        }
        let buffer = self.counts.len().try_into()?;
        let large_buffers = self.large_buffers() + 1;
        self.free_large.reserve(large_buffers, GFP_KERNEL)?;
        self.counts.reserve(1, GFP_KERNEL)?;
        make()?;
        self.counts.push_within_capacity(1)?;
        Ok(buffer)
    }

    fn large_buffers(&self) -> usize {
        self.counts.len() - usize::from(self.receive_buffers)
    }
}

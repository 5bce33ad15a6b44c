// SPDX-License-Identifier: GPL-2.0-only

//! Mapped memory, and regions made of it.

use crate::{device::Kept, flags, sys, Device};
use core::marker::PhantomData;
use kernel::{
    error::{from_err_ptr, to_result},
    prelude::*,
};

flags! {
    /// What may be done to a region.
    Access(u32) {
        LOCAL_WRITE = sys::IB_ACCESS_LOCAL_WRITE,
        REMOTE_WRITE = sys::IB_ACCESS_REMOTE_WRITE,
        REMOTE_READ = sys::IB_ACCESS_REMOTE_READ,
        REMOTE_ATOMIC = sys::IB_ACCESS_REMOTE_ATOMIC,
    }
}

/// A buffer of a request.
///
/// # Invariants
///
/// It lies within a [`Buffer`], or has the key of an [`Mr`], whose bounds the device checks.
#[derive(Clone, Copy)]
pub struct Sge<'d> {
    pub(crate) addr: u64,
    pub(crate) length: u32,
    pub(crate) lkey: u32,
    _device: PhantomData<Device<'d>>,
}

/// A place in a region, as its peer names it.
#[derive(Clone, Copy)]
pub struct Remote {
    pub(crate) addr: u64,
    pub(crate) rkey: u32,
}

/// Bytes that the device may read and write at any time, so they are only copied in and out.
///
/// # Invariants
///
/// `offset` and `len` are a range within `memory`, which the device keeps.
#[derive(Clone, Copy)]
pub struct Buffer<'d> {
    device: Device<'d>,
    memory: *const sys::rs_consumer_memory,
    offset: u32,
    len: u32,
}

// SAFETY: `memory` never changes, and only C accesses the bytes, as the device does.
unsafe impl Send for Buffer<'_> {}
// SAFETY: As above.
unsafe impl Sync for Buffer<'_> {}

impl<'d> Buffer<'d> {
    /// Zeroed bytes that start on a page.
    pub fn new(device: Device<'d>, len: u32) -> Result<Self> {
        if len == 0 {
            return Err(EINVAL);
        }
        // SAFETY: The device is valid, and zero is valid for what the call fills in.
        let memory = unsafe {
            device.keep(|| {
                let mut memory = KBox::new(core::mem::zeroed(), GFP_KERNEL)?;
                to_result(sys::rs_consumer_alloc(
                    device.raw(),
                    &mut *memory,
                    len as usize,
                ))?;
                let place = &raw const *memory;
                Ok((Kept::Memory(memory), place))
            })
        }?;
        Ok(Self {
            device,
            memory,
            offset: 0,
            len,
        })
    }

    /// Its size.
    #[expect(clippy::len_without_is_empty)]
    pub fn len(self) -> u32 {
        self.len
    }

    /// `len` of its bytes, or `EINVAL`.
    pub fn slice(self, offset: u32, len: u32) -> Result<Self> {
        match offset.checked_add(len) {
            Some(end) if end <= self.len => Ok(Self {
                offset: self.offset + offset,
                len,
                ..self
            }),
            _ => Err(EINVAL),
        }
    }

    /// Copies its first bytes out. Any context.
    pub fn read(self, to: &mut [u8]) -> Result {
        let offset = self.slice(0, to.len().try_into()?)?.offset as usize;
        let (device, len) = (self.device.raw(), to.len());
        // SAFETY: The range was checked.
        unsafe { sys::rs_consumer_read(device, self.memory, offset, to.as_mut_ptr().cast(), len) };
        Ok(())
    }

    /// Overwrites its first bytes. Any context.
    pub fn write(self, from: &[u8]) -> Result {
        let offset = self.slice(0, from.len().try_into()?)?.offset as usize;
        let (device, len) = (self.device.raw(), from.len());
        // SAFETY: The range was checked.
        unsafe { sys::rs_consumer_write(device, self.memory, offset, from.as_ptr().cast(), len) };
        Ok(())
    }

    /// Names it by bus address.
    pub fn sge(self) -> Sge<'d> {
        // SAFETY: The device keeps both the memory and the PD.
        let (start, lkey) = unsafe { ((*self.memory).dma, (*self.device.pd()).local_dma_lkey) };
        Sge {
            addr: start + u64::from(self.offset),
            length: self.len,
            lkey,
            _device: PhantomData,
        }
    }
}

/// A region for fast registration, under one of its keys.
///
/// # Invariants
///
/// The device keeps `raw`, whose pages are those of buffers and never change. `key` differs from
/// its key in the low byte at most.
#[derive(Clone, Copy)]
pub struct Mr<'d> {
    pub(crate) raw: *mut sys::ib_mr,
    pub(crate) key: u32,
    iova: u64,
    len: u64,
    _device: PhantomData<Device<'d>>,
}

impl<'d> Mr<'d> {
    /// A region of at most `max_pages`, with as much of `pieces` as fits, less the first `skip` bytes.
    pub fn new(
        device: Device<'d>,
        max_pages: u32,
        pieces: &[Buffer<'d>],
        mut skip: u32,
    ) -> Result<Self> {
        let count = c_int::try_from(pieces.len())?;
        if count == 0 {
            return Err(EINVAL);
        }
        // SAFETY: The PD is valid.
        let raw = unsafe {
            device.keep(|| {
                let mr = sys::ib_alloc_mr(device.pd(), sys::IB_MR_TYPE_MEM_REG, max_pages);
                from_err_ptr(mr).map(|mr| (Kept::Mr(mr), mr))
            })
        }?;
        // SAFETY: The list has an entry for each piece, which is within its memory. Nothing else
        // has the region yet, and the core is done with the list when the call returns.
        unsafe {
            let list = sys::rs_consumer_sg_alloc(count as u32);
            if list.is_null() {
                return Err(ENOMEM);
            }
            for (index, piece) in pieces.iter().enumerate() {
                sys::rs_consumer_sg_set(list.add(index), piece.memory, piece.offset, piece.len);
            }
            let mapped = sys::rs_consumer_map_mr(raw, list, count, &mut skip);
            sys::kvfree(list.cast());
            to_result(mapped)?;
            Ok(Self {
                raw,
                key: (*raw).rkey,
                iova: (*raw).iova,
                len: (*raw).length,
                _device: PhantomData,
            })
        }
    }

    /// The bytes that were mapped.
    #[expect(clippy::len_without_is_empty)]
    pub fn len(self) -> u64 {
        self.len
    }

    /// Its key.
    pub fn key(self) -> u32 {
        self.key
    }

    /// The same region under its next key.
    pub fn rekeyed(self) -> Self {
        let key = (self.key & !0xff) | (self.key.wrapping_add(1) & 0xff);
        Self { key, ..self }
    }

    /// Names `length` bytes for a request of its own side.
    pub fn sge(self, offset: u64, length: u32) -> Sge<'d> {
        Sge {
            addr: self.iova.wrapping_add(offset),
            length,
            lkey: self.key,
            _device: PhantomData,
        }
    }

    /// Names a place for a request of the peer.
    pub fn remote(self, offset: u64) -> Remote {
        Remote {
            addr: self.iova.wrapping_add(offset),
            rkey: self.key,
        }
    }
}

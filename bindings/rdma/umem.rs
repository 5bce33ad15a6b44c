// SPDX-License-Identifier: GPL-2.0-only

//! Pinned memory of a process.

use crate::sys;
use core::{ptr, sync::atomic::AtomicU64};
use kbase::dma::{BusAddr, Domain};
use kernel::{
    device::Device,
    error::{from_err_ptr, to_result},
    prelude::*,
    sync::aref::ARef,
};
use verbs_common::Access;

/// User memory that is pinned and mapped for the device. Dropping it may sleep.
///
/// It stays pinned for ever if the device could not be stopped, as coherent memory does.
///
/// # Invariants
///
/// `umem` is ours. It belongs to the RDMA device `_device`, and is mapped in `dma`.
pub struct Umem {
    umem: *mut sys::ib_umem,
    _device: ARef<Device>,
    dma: Domain,
}

// SAFETY: Any thread may release an `ib_umem`.
unsafe impl Send for Umem {}
// SAFETY: The methods that take `&self` only read the `ib_umem`, and its pages hold any bytes.
unsafe impl Sync for Umem {}

impl Umem {
    /// # Safety
    ///
    /// `device` is registered, and does its DMA in `dma`.
    pub(crate) unsafe fn pin(
        device: *mut sys::ib_device,
        dma: &Domain,
        address: u64,
        len: u64,
        access: Access,
    ) -> Result<Self> {
        let (address, len) = (usize::try_from(address)?, usize::try_from(len)?);
        if len == 0 {
            return Err(EINVAL);
        }
        // SAFETY: The device is valid; the core checks the range.
        let umem = from_err_ptr(unsafe {
            sys::rs_rdma_umem_get(device, address, len, access.0 as c_int)
        })?;
        Ok(Self {
            umem,
            // SAFETY: A registered device has a reference.
            _device: unsafe { Device::get_device(sys::rs_rdma_device_dev(device)) },
            dma: dma.clone(),
        })
    }

    /// The largest of the page sizes in the bitmap `sizes` that can describe the memory when the
    /// device addresses it from `iova`. [`Self::block_count`] then counts from `iova` too.
    pub fn best_page_size(&mut self, sizes: u64, iova: u64) -> Option<u64> {
        // SAFETY: The `ib_umem` is valid, and not shared while this records `iova` in it.
        let size = unsafe { sys::ib_umem_find_best_pgsz(self.umem, sizes as usize, iova) };
        (size != 0).then_some(size as u64)
    }

    /// Copies from `offset` on, while the process may be writing. `EINVAL` beyond the end.
    pub fn read(&self, offset: usize, to: &mut [u8]) -> Result {
        // SAFETY: The `ib_umem` is valid, and `to` is writable for its length.
        to_result(unsafe {
            sys::ib_umem_copy_from(to.as_mut_ptr().cast(), self.umem, offset, to.len())
        })
    }

    /// Copies to `offset` on. `EINVAL` beyond the end, or if the memory is not pinned for writing.
    pub fn write(&self, offset: usize, from: &[u8]) -> Result {
        // SAFETY: The `ib_umem` is valid, and `from` is readable for its length.
        to_result(unsafe {
            sys::rs_rdma_umem_copy_to(self.umem, offset, from.as_ptr().cast(), from.len())
        })
    }

    /// How many aligned blocks of `page_size` bytes cover the memory.
    #[inline]
    pub fn block_count(&self, page_size: u64) -> Result<usize> {
        // SAFETY: The `ib_umem` is valid, and the size is a power of two.
        Ok(unsafe { sys::rs_rdma_umem_block_count(self.umem, block_size(page_size)?) })
    }

    /// Calls `visit` with the bus address of each of those blocks, until it fails.
    #[inline]
    pub fn for_each_block(
        &self,
        page_size: u64,
        mut visit: impl FnMut(BusAddr) -> Result,
    ) -> Result {
        // SAFETY: The iterator is plain data, for which zero is valid.
        let mut iter = unsafe { core::mem::zeroed() };
        // SAFETY: The `ib_umem` is valid, and the size is a power of two.
        unsafe { sys::rs_rdma_umem_blocks_start(&mut iter, self.umem, block_size(page_size)?) };
        // SAFETY: The iterator was started on the scatterlist of the `ib_umem`, which is still borrowed.
        while unsafe { sys::__rdma_block_iter_next(&mut iter) } {
            visit(BusAddr::new(iter.__dma_addr & page_size.wrapping_neg()))?;
        }
        Ok(())
    }
}

impl Drop for Umem {
    fn drop(&mut self) {
        if !self.dma.is_leaked() {
            // SAFETY: By the invariants.
            unsafe { sys::ib_umem_release(self.umem) }
        }
    }
}

/// Pinned memory that the kernel and a process both read and write. Dropping it may sleep.
///
/// The atomics are Rust's own, so that the provider can share the code that uses them.
///
/// # Invariants
///
/// `words` is our mapping of the pages of `_pinned`.
pub struct SharedWords {
    words: *const [AtomicU64],
    _pinned: Umem,
}

// SAFETY: Any thread may use the mapping, or undo it.
unsafe impl Send for SharedWords {}

impl SharedWords {
    /// The memory must start on a page boundary, and be pinned for writing.
    pub fn new(pinned: Umem) -> Result<Self> {
        // SAFETY: The `ib_umem` is valid.
        let (start, len) = unsafe { (sys::rs_rdma_umem_map(pinned.umem), (*pinned.umem).length) };
        if start.is_null() {
            return Err(ENOMEM);
        }
        let words = ptr::slice_from_raw_parts(start.cast(), len / size_of::<u64>());
        Ok(Self {
            words,
            _pinned: pinned,
        })
    }

    /// All of it.
    #[inline]
    pub fn words(&self) -> &[AtomicU64] {
        // SAFETY: The mapping lasts as long as `self`, is aligned to a page, and holds any bytes.
        unsafe { &*self.words }
    }
}

impl Drop for SharedWords {
    fn drop(&mut self) {
        // SAFETY: By the invariant.
        unsafe { sys::rs_rdma_umem_unmap(self.words.cast_mut().cast()) }
    }
}

#[inline]
fn block_size(bytes: u64) -> Result<usize> {
    bytes
        .is_power_of_two()
        .then_some(bytes as usize)
        .ok_or(EINVAL)
}

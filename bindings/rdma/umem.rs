// SPDX-License-Identifier: GPL-2.0-only

//! Pinned memory of a process.

use crate::{mr::Access, sys};
use core::marker::PhantomData;
use kbase::dma::{BusAddr, Domain};
use kernel::{
    device::Device,
    error::{from_err_ptr, to_result},
    prelude::*,
    sync::aref::ARef,
};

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
    /// device addresses it from `iova`. [`Self::blocks`] then counts from `iova` too.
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

    /// The bus addresses of the aligned blocks of `page_size` bytes that cover the memory.
    pub fn blocks(&self, page_size: u64) -> Result<Blocks<'_>> {
        if !page_size.is_power_of_two() {
            return Err(EINVAL);
        }
        // SAFETY: The iterator is plain data, for which zero is valid.
        let mut iter = unsafe { core::mem::zeroed() };
        // SAFETY: The `ib_umem` is valid, and `page_size` is a power of two.
        let left =
            unsafe { sys::rs_rdma_umem_blocks_start(&mut iter, self.umem, page_size.try_into()?) };
        Ok(Blocks {
            iter,
            left,
            _umem: PhantomData,
        })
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

/// The iterator of [`Umem::blocks`].
pub struct Blocks<'a> {
    iter: sys::ib_block_iter,
    left: usize,
    _umem: PhantomData<&'a Umem>,
}

impl Iterator for Blocks<'_> {
    type Item = BusAddr;

    #[inline]
    fn next(&mut self) -> Option<BusAddr> {
        self.left = self.left.checked_sub(1)?;
        // SAFETY: The iterator was started on the scatterlist of a `Umem` that is still borrowed.
        let found = unsafe { sys::__rdma_block_iter_next(&mut self.iter) };
        found.then(|| BusAddr::new(self.iter.__dma_addr & (u64::MAX << self.iter.__pg_bit)))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Blocks<'_> {}

// SPDX-License-Identifier: GPL-2.0-only

//! Memory that the processor and the device use at the same time.

use super::{BusAddr, Domain};
use crate::sys;
use core::{mem::MaybeUninit, ptr::NonNull};
use kernel::{alloc::Flags, prelude::*, sync::Arc};
use zerocopy::Immutable;

enum Source {
    Pages(Domain),
    Pool(Arc<PoolState>),
}

/// A coherent buffer.
///
/// Its contents can change at any time, so they are copied in and out, never borrowed. A naturally
/// aligned value of 2, 4 or 8 bytes is copied in one access. Offsets are in bytes, and an access
/// past the end fails with `EINVAL`.
///
/// # Invariants
///
/// `cpu` and `addr` name `len` initialised bytes from `source`, which this value owns.
pub struct Coherent {
    cpu: NonNull<u8>,
    addr: BusAddr,
    len: usize,
    source: Source,
}

// SAFETY: Any thread may free the buffer.
unsafe impl Send for Coherent {}
// SAFETY: Every access is volatile or made by C, and any bytes that it finds are valid. Another
// thread can thus do nothing that the device cannot.
unsafe impl Sync for Coherent {}

impl Domain {
    /// Allocates zeroed memory that starts on a page. Sleeps; drop it with interrupts on.
    pub fn alloc(&self, len: usize) -> Result<Coherent> {
        self.alloc_pages(len, sys::GFP_KERNEL)
    }

    /// As [`Self::alloc`], but charged to the current task's memory cgroup. The kernel does not
    /// charge what it takes from a CMA area.
    pub fn alloc_accounted(&self, len: usize) -> Result<Coherent> {
        self.alloc_pages(len, sys::GFP_KERNEL_ACCOUNT)
    }

    fn alloc_pages(&self, len: usize, flags: sys::gfp_t) -> Result<Coherent> {
        if len == 0 {
            return Err(EINVAL);
        }
        let (device, mut addr) = (self.function().as_raw_device(), 0);
        // SAFETY: The function keeps the device fit for DMA.
        let cpu =
            unsafe { sys::dma_alloc_attrs(device, len, &mut addr, flags | sys::__GFP_NOWARN, 0) };
        Ok(Coherent {
            cpu: NonNull::new(cpu.cast()).ok_or(ENOMEM)?,
            addr: BusAddr(addr),
            len,
            source: Source::Pages(self.clone()),
        })
    }

    /// Makes a pool of `size`-byte buffers, aligned to `align`, which is a power of two.
    pub fn pool(&self, name: &CStr, size: usize, align: usize) -> Result<Pool> {
        if size == 0 || !align.is_power_of_two() || size.max(align) > Pool::MAX_SIZE {
            return Err(EINVAL);
        }
        let device = self.function().as_raw_device();
        // SAFETY: The function keeps the device fit for DMA, and the call copies the name.
        let raw = unsafe { sys::rs_base_dma_pool_create(name.as_char_ptr(), device, size, align) };
        let state = PoolState {
            raw: NonNull::new(raw).ok_or(ENOMEM)?,
            size,
            domain: self.clone(),
        };
        Ok(Pool(Arc::new(state, GFP_KERNEL)?))
    }
}

impl Coherent {
    /// The size in bytes, which is not zero.
    #[expect(clippy::len_without_is_empty)]
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The address to give to the device.
    #[inline]
    pub fn addr(&self) -> BusAddr {
        self.addr
    }

    #[inline]
    pub(super) fn as_ptr(&self) -> *mut u8 {
        self.cpu.as_ptr()
    }

    #[inline]
    fn locate(&self, offset: usize, len: usize) -> Result<*mut u8> {
        match offset.checked_add(len) {
            Some(end) if end <= self.len => Ok(self.cpu.as_ptr().wrapping_add(offset)),
            _ => Err(EINVAL),
        }
    }

    /// Copies a value out.
    #[inline]
    pub fn read<T: FromBytes>(&self, offset: usize) -> Result<T> {
        let from = self.locate(offset, size_of::<T>())?;
        let mut value = MaybeUninit::<T>::uninit();
        let to = value.as_mut_ptr();
        // SAFETY: `locate` checked the range, and words are read only where they are aligned.
        // Each arm fills the whole value, for which any bytes are valid.
        unsafe {
            match word_size::<T>(from) {
                2 => to
                    .cast::<u16>()
                    .write_unaligned(from.cast::<u16>().read_volatile()),
                4 => to
                    .cast::<u32>()
                    .write_unaligned(from.cast::<u32>().read_volatile()),
                8 => to
                    .cast::<u64>()
                    .write_unaligned(from.cast::<u64>().read_volatile()),
                16 | 32 => (0..size_of::<T>() / 8).for_each(|word| {
                    to.cast::<u64>()
                        .add(word)
                        .write_unaligned(from.cast::<u64>().add(word).read_volatile())
                }),
                _ => sys::rs_base_copy(to.cast(), from.cast(), size_of::<T>()),
            }
            Ok(value.assume_init())
        }
    }

    /// Copies a value in.
    #[inline]
    pub fn write<T: IntoBytes + Immutable>(&self, offset: usize, value: &T) -> Result {
        let to = self.locate(offset, size_of::<T>())?;
        let from = core::ptr::from_ref(value);
        // SAFETY: `locate` checked the range, and words are written only where they are aligned.
        // The value has no padding.
        unsafe {
            match word_size::<T>(to) {
                2 => to
                    .cast::<u16>()
                    .write_volatile(from.cast::<u16>().read_unaligned()),
                4 => to
                    .cast::<u32>()
                    .write_volatile(from.cast::<u32>().read_unaligned()),
                8 => to
                    .cast::<u64>()
                    .write_volatile(from.cast::<u64>().read_unaligned()),
                16 | 32 => (0..size_of::<T>() / 8).for_each(|word| {
                    to.cast::<u64>()
                        .add(word)
                        .write_volatile(from.cast::<u64>().add(word).read_unaligned())
                }),
                _ => sys::rs_base_copy(to.cast(), from.cast(), size_of::<T>()),
            }
        }
        Ok(())
    }

    /// Reads element `index` of the buffer as an array of `T`.
    #[inline]
    pub fn read_at<T: FromBytes>(&self, index: usize) -> Result<T> {
        self.read(index.checked_mul(size_of::<T>()).ok_or(EINVAL)?)
    }

    /// Writes element `index` of the buffer as an array of `T`.
    #[inline]
    pub fn write_at<T: IntoBytes + Immutable>(&self, index: usize, value: &T) -> Result {
        self.write(index.checked_mul(size_of::<T>()).ok_or(EINVAL)?, value)
    }

    /// Copies bytes out.
    pub fn read_bytes(&self, offset: usize, bytes: &mut [u8]) -> Result {
        let from = self.locate(offset, bytes.len())?;
        // SAFETY: `locate` checked the range, and no slice can overlap the buffer.
        unsafe { sys::rs_base_copy(bytes.as_mut_ptr().cast(), from.cast(), bytes.len()) };
        Ok(())
    }

    /// Copies bytes in.
    pub fn write_bytes(&self, offset: usize, bytes: &[u8]) -> Result {
        let to = self.locate(offset, bytes.len())?;
        // SAFETY: `locate` checked the range, and no slice can overlap the buffer.
        unsafe { sys::rs_base_copy(to.cast(), bytes.as_ptr().cast(), bytes.len()) };
        Ok(())
    }

    /// Sets `len` bytes to `byte`.
    pub fn fill(&self, offset: usize, len: usize, byte: u8) -> Result {
        // SAFETY: `locate` checked the range.
        unsafe { sys::rs_base_fill(self.locate(offset, len)?.cast(), byte, len) };
        Ok(())
    }
}

/// The size of `T` if `address` is a multiple of it, else zero.
#[inline]
fn word_size<T>(address: *mut u8) -> usize {
    match address.addr().checked_rem(size_of::<T>()) {
        Some(0) => size_of::<T>(),
        _ => 0,
    }
}

impl Drop for Coherent {
    fn drop(&mut self) {
        let (cpu, addr) = (self.cpu.as_ptr().cast(), self.addr.0);
        match &self.source {
            Source::Pages(domain) if !domain.is_leaked() => {
                let device = domain.function().as_raw_device();
                // SAFETY: The memory is ours, from this device, by the invariant.
                unsafe { sys::dma_free_attrs(device, self.len, cpu, addr, 0) }
            }
            Source::Pool(pool) if !pool.domain.is_leaked() => {
                // SAFETY: The memory is ours, from this pool, by the invariant.
                unsafe { sys::dma_pool_free(pool.raw.as_ptr(), cpu, addr) }
            }
            _ => (),
        }
    }
}

/// # Invariants
///
/// `raw` is a pool of `size`-byte buffers, which this value owns.
struct PoolState {
    raw: NonNull<sys::dma_pool>,
    size: usize,
    domain: Domain,
}

// SAFETY: A pool does its own locking, and belongs to no thread.
unsafe impl Send for PoolState {}
// SAFETY: As above.
unsafe impl Sync for PoolState {}

impl Drop for PoolState {
    fn drop(&mut self) {
        if !self.domain.is_leaked() {
            // SAFETY: The pool is ours. Each buffer holds it, so all have come back.
            unsafe { sys::dma_pool_destroy(self.raw.as_ptr()) };
        }
    }
}

/// A source of small buffers of one size.
///
/// Whichever of the pool and its buffers is dropped last sleeps.
pub struct Pool(Arc<PoolState>);

impl Pool {
    const MAX_SIZE: usize = 1 << 20;

    /// Takes a zeroed buffer. It sleeps only if `flags` has all of `GFP_KERNEL`.
    ///
    /// With `GFP_KERNEL_ACCOUNT`, a page that the pool adds stays charged until the pool is
    /// dropped.
    pub fn alloc(&self, flags: Flags) -> Result<Coherent> {
        let flags = match flags.contains(GFP_KERNEL) {
            true if flags.contains(GFP_KERNEL_ACCOUNT) => sys::GFP_KERNEL_ACCOUNT,
            true => sys::GFP_KERNEL,
            false => sys::GFP_ATOMIC,
        };
        let mut addr = 0;
        // SAFETY: The pool is valid by its invariant.
        let cpu =
            unsafe { sys::dma_pool_alloc(self.0.raw.as_ptr(), flags | sys::__GFP_ZERO, &mut addr) };
        Ok(Coherent {
            cpu: NonNull::new(cpu.cast()).ok_or(ENOMEM)?,
            addr: BusAddr(addr),
            len: self.0.size,
            source: Source::Pool(self.0.clone()),
        })
    }
}

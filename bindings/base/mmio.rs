// SPDX-License-Identifier: GPL-2.0-only

//! Mappings of a function's memory BARs.

use crate::{pci::Function, sys};
use core::ptr::NonNull;
use kernel::prelude::*;

/// An address as the processor sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PhysAddr(pub u64);

/// How the processor treats stores to a mapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caching {
    /// Each access reaches the device, in order.
    Uncached,
    /// Stores may be merged and delayed until a write barrier.
    WriteCombining,
}

/// A mapped part of a BAR. Any context may access it.
///
/// An access that is out of range or misaligned fails with `EINVAL`.
///
/// # Invariants
///
/// `base` maps `len` bytes of a memory BAR that `_function` has reserved. Both are multiples of 8.
pub struct Mmio {
    base: NonNull<u8>,
    len: usize,
    phys: PhysAddr,
    _function: Function,
}

// SAFETY: Any thread may access and unmap device memory.
unsafe impl Send for Mmio {}
// SAFETY: As above.
unsafe impl Sync for Mmio {}

impl Function {
    /// Maps `len` bytes of a BAR, from `offset` on. Both must be multiples of 8.
    pub fn map(&self, bar: u32, offset: u64, len: usize, caching: Caching) -> Result<Mmio> {
        let bar = self.bar(bar)?;
        let end = offset.checked_add(len as u64).ok_or(EINVAL)?;
        if len == 0 || end > bar.len || (offset | end) % 8 != 0 {
            return Err(EINVAL);
        }
        let phys = PhysAddr(bar.start.0 + offset);
        // SAFETY: The range is within a memory BAR, which `self` has reserved.
        let base = unsafe {
            match caching {
                Caching::Uncached => sys::ioremap(phys.0, len),
                Caching::WriteCombining => sys::rs_base_ioremap_wc(phys.0, len),
            }
        };
        Ok(Mmio {
            base: NonNull::new(base.cast()).ok_or(ENOMEM)?,
            len,
            phys,
            _function: self.clone(),
        })
    }

    /// Maps a whole BAR.
    pub fn map_bar(&self, bar: u32, caching: Caching) -> Result<Mmio> {
        self.map(bar, 0, self.bar(bar)?.len.try_into()?, caching)
    }
}

impl Mmio {
    /// The size in bytes, which is not zero.
    #[expect(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The address of the first byte.
    pub fn phys(&self) -> PhysAddr {
        self.phys
    }

    /// The address of a `T` at `offset`, if it is aligned and within the mapping.
    #[inline]
    pub(crate) fn locate<T>(&self, offset: usize) -> Result<*mut c_void> {
        const { assert!(8 % size_of::<T>() == 0) };
        if offset < self.len && offset % size_of::<T>() == 0 {
            Ok(self.base.as_ptr().wrapping_add(offset).cast())
        } else {
            Err(EINVAL)
        }
    }

    /// `readl()`.
    #[inline]
    pub fn read32(&self, offset: usize) -> Result<u32> {
        // SAFETY: `locate` checked the address.
        Ok(unsafe { sys::readl(self.locate::<u32>(offset)?) })
    }

    /// `writew()`.
    #[inline]
    pub fn write16(&self, offset: usize, value: u16) -> Result {
        // SAFETY: `locate` checked the address.
        unsafe { sys::writew(value, self.locate::<u16>(offset)?) };
        Ok(())
    }

    /// `writel()`.
    #[inline]
    pub fn write32(&self, offset: usize, value: u32) -> Result {
        // SAFETY: `locate` checked the address.
        unsafe { sys::writel(value, self.locate::<u32>(offset)?) };
        Ok(())
    }
}

impl Drop for Mmio {
    fn drop(&mut self) {
        // SAFETY: The mapping is ours by the invariant.
        unsafe { sys::iounmap(self.base.as_ptr().cast()) };
    }
}

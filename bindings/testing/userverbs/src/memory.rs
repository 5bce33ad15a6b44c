// SPDX-License-Identifier: GPL-2.0-only

//! Memory that a device may read and write.

use crate::{created, destroyed, sys, Pd};
use std::{
    alloc::{self, Layout},
    io,
    marker::PhantomData,
    ops::Range,
};

const PAGE: usize = 4096;
const HUGE_PAGE: usize = 2 << 20;

/// What a device may do to a region, besides reading it for local requests.
#[derive(Clone, Copy, Debug)]
pub struct Access(pub(crate) u32);

impl Access {
    pub const NONE: Self = Self(0);
    pub const LOCAL_WRITE: Self = Self(sys::IBV_ACCESS_LOCAL_WRITE);
    pub const REMOTE_WRITE: Self = Self(sys::IBV_ACCESS_REMOTE_WRITE);
    pub const ALL: Self =
        Self(Self::LOCAL_WRITE.0 | Self::REMOTE_WRITE.0 | sys::IBV_ACCESS_REMOTE_READ);
    pub const WITH_ATOMICS: Self = Self(Self::ALL.0 | sys::IBV_ACCESS_REMOTE_ATOMIC);
    pub const REMOTE_READ: Self = Self(sys::IBV_ACCESS_REMOTE_READ);

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

/// Zeroed memory that starts on a page boundary: that of a huge page, if it fills one.
pub struct Buffer {
    start: *mut u8,
    layout: Layout,
}

impl Buffer {
    /// # Panics
    ///
    /// If `len` is zero or absurd.
    pub fn new(len: usize) -> Self {
        assert!(len > 0);
        let align = if len < HUGE_PAGE { PAGE } else { HUGE_PAGE };
        let layout = Layout::from_size_align(len, align).expect("a sensible length");
        // SAFETY: The size is not zero.
        let start = unsafe { alloc::alloc_zeroed(layout) };
        if start.is_null() {
            alloc::handle_alloc_error(layout);
        }
        Self { start, layout }
    }

    /// Registers all of it, and deregisters it at once.
    pub fn register_briefly(&self, pd: &Pd<'_>, access: Access) -> io::Result<()> {
        let (start, len) = (self.start.cast(), self.layout.size());
        // SAFETY: The range is the buffer, and nobody learns the region's key.
        let mr = unsafe { sys::ibv_reg_mr_iova2(pd.0, start, len, self.address(), access.0) };
        let mr = created(mr)?;
        // SAFETY: The region is ours.
        destroyed("region", unsafe { sys::ibv_dereg_mr(mr) });
        Ok(())
    }

    pub(crate) fn address(&self) -> u64 {
        self.start as u64
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: This is the allocation from `new`.
        unsafe { alloc::dealloc(self.start, self.layout) }
    }
}

/// Where a peer finds memory.
#[derive(Clone, Copy, Debug)]
pub struct Remote {
    pub address: u64,
    pub key: u32,
}

/// Registered memory. A device may write it at any time, so it is only ever copied.
///
/// Methods that take offsets panic if those lie outside the region.
pub struct Region<'a> {
    mr: *mut sys::ibv_mr,
    start: *mut u8,
    len: usize,
    iova: u64,
    _buffer: Buffer,
    _pd: PhantomData<&'a Pd<'a>>,
}

impl<'a> Region<'a> {
    /// Registers `buffer` from byte `skip` on. The device's addresses are `shift` bytes above ours.
    pub fn new(
        pd: &'a Pd<'_>,
        buffer: Buffer,
        skip: usize,
        shift: u64,
        access: Access,
    ) -> io::Result<Self> {
        let iova = buffer.address() + skip as u64 + shift;
        Self::register(pd, buffer, skip, iova, access)
    }

    /// Registers `buffer` at the device's address 0, with the flag that says so.
    pub fn zero_based(pd: &'a Pd<'_>, buffer: Buffer, access: Access) -> io::Result<Self> {
        let access = Access(access.0 | sys::IBV_ACCESS_ZERO_BASED);
        Self::register(pd, buffer, 0, 0, access)
    }

    /// Registers `buffer` from byte `skip` on, at the device's address `iova`.
    pub fn register(
        pd: &'a Pd<'_>,
        buffer: Buffer,
        skip: usize,
        iova: u64,
        access: Access,
    ) -> io::Result<Self> {
        let len = buffer.layout.size().checked_sub(skip);
        let len = len.ok_or(io::ErrorKind::InvalidInput)?;
        let start = buffer.start.wrapping_add(skip);
        // SAFETY: The range lies in the buffer, which is freed only after deregistration.
        let mr = unsafe { sys::ibv_reg_mr_iova2(pd.0, start.cast(), len, iova, access.0) };
        Ok(Self {
            mr: created(mr)?,
            start,
            len,
            iova,
            _buffer: buffer,
            _pd: PhantomData,
        })
    }

    fn locate(&self, range: &Range<usize>) -> *mut u8 {
        assert!(range.start <= range.end && range.end <= self.len);
        self.start.wrapping_add(range.start)
    }

    pub fn read(&self, range: Range<usize>) -> Vec<u8> {
        let start = self.locate(&range);
        // SAFETY: Each byte lies in the buffer.
        let read = |index| unsafe { start.add(index).read_volatile() };
        (0..range.len()).map(read).collect()
    }

    pub fn write(&self, offset: usize, bytes: &[u8]) {
        let start = self.locate(&(offset..offset.saturating_add(bytes.len())));
        for (index, &byte) in bytes.iter().enumerate() {
            // SAFETY: The byte lies in the buffer, to which there are no references.
            unsafe { start.add(index).write_volatile(byte) };
        }
    }

    /// A range for a local request.
    pub fn span(&self, range: Range<usize>) -> Span<'_> {
        Span {
            pointer: self.locate(&range),
            sge: sys::ibv_sge {
                addr: self.iova + range.start as u64,
                length: range.len().try_into().expect("a span under 4 GiB"),
                // SAFETY: The region is registered.
                lkey: unsafe { (*self.mr).lkey },
            },
            _region: PhantomData,
        }
    }

    /// The start of the region, for a peer's request.
    pub fn remote(&self) -> Remote {
        Remote {
            address: self.iova,
            // SAFETY: The region is registered.
            key: unsafe { (*self.mr).rkey },
        }
    }
}

impl Drop for Region<'_> {
    fn drop(&mut self) {
        // SAFETY: The region is ours, and nothing borrows it.
        destroyed("memory region", unsafe { sys::ibv_dereg_mr(self.mr) });
    }
}

/// A range within a [`Region`].
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pointer: *mut u8,
    sge: sys::ibv_sge,
    _region: PhantomData<&'a Region<'a>>,
}

impl Span<'_> {
    /// The same range under another key, which the device has to check.
    pub fn with_key(mut self, key: u32) -> Self {
        self.sge.lkey = key;
        self
    }

    /// The library copies inline data itself, so that goes by our address and not the device's.
    pub(crate) fn sge(&self, inline: bool) -> sys::ibv_sge {
        let addr = if inline {
            self.pointer as u64
        } else {
            self.sge.addr
        };
        sys::ibv_sge { addr, ..self.sge }
    }
}

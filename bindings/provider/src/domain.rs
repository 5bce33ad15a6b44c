// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Copying to and from the registered memory of a protection domain, in the device's place.

use crate::{
    command::{exchange, send, status, Buffers},
    sys, Allocator, Memory,
};
use std::{
    ptr,
    sync::{Arc, PoisonError, RwLock, RwLockWriteGuard, Weak},
};
use verbs_common::{
    errors::{EINVAL, ENOMEM},
    Result, Sge,
};

/// What a key stands for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Region {
    pub(crate) key: u32,
    pub(crate) pd: u32,
    pub(crate) start: usize,
    pub(crate) len: usize,
    pub(crate) iova: u64,
    pub(crate) is_writable: bool,
}

/// The regions by their keys, less the low byte, which is no part of the index.
///
/// # Invariants
///
/// Each entry is null, or points at a region that is registered, and that changes only through
/// `&mut` of this table.
#[derive(Default)]
pub(crate) struct Regions(Vec<*const Region>);

impl Regions {
    /// # Safety
    ///
    /// `region` is as the invariant says, until it is removed.
    #[inline]
    pub(crate) unsafe fn insert(&mut self, region: *const Region) -> Result {
        // SAFETY: By the caller's promise.
        let index = unsafe { (*region).key } as usize >> 8;
        if index >= self.0.len() {
            let len = (index + 1).next_power_of_two();
            self.0
                .try_reserve_exact(len - self.0.len())
                .map_err(|_| ENOMEM)?;
            self.0.resize(len, ptr::null());
        }
        self.0
            .get_mut(index)
            .map(|entry| *entry = region)
            .ok_or(ENOMEM)
    }

    /// Another thread may have been given the key already, and its entry stays.
    pub(crate) fn remove(&mut self, key: u32, region: *const Region) {
        if let Some(entry) = self
            .0
            .get_mut(key as usize >> 8)
            .filter(|entry| **entry == region)
        {
            *entry = ptr::null();
        }
    }

    /// Where `sge` lies in the process, if the device would allow the access.
    fn locate(&self, pd: u32, sge: &Sge, writes: bool) -> Option<*mut u8> {
        // SAFETY: By the invariant.
        let region = unsafe { self.0.get(sge.lkey as usize >> 8)?.as_ref() }?;
        let offset = usize::try_from(sge.addr.checked_sub(region.iova)?).ok()?;
        let is_allowed = (region.key, region.pd) == (sge.lkey, pd)
            && (region.is_writable || !writes)
            && offset.checked_add(sge.length as usize)? <= region.len;
        is_allowed.then(|| (region.start + offset) as *mut u8)
    }
}

/// A context of libibverbs', which closes when this is dropped.
///
/// # Invariants
///
/// `core` is initialised, and starts an allocation of `malloc`'s that is ours.
pub(crate) struct OpenContext {
    pub(crate) core: *mut sys::verbs_context,
    regions: RwLock<Regions>,
}

// SAFETY: Any thread may use a context, and the regions are under their lock.
unsafe impl Send for OpenContext {}
// SAFETY: As above.
unsafe impl Sync for OpenContext {}

impl OpenContext {
    /// # Safety
    ///
    /// `core` is as the invariant says.
    pub(crate) unsafe fn new(core: *mut sys::verbs_context) -> Arc<Self> {
        Arc::new(Self {
            core,
            regions: RwLock::default(),
        })
    }

    pub(crate) fn regions(&self) -> RwLockWriteGuard<'_, Regions> {
        self.regions.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for OpenContext {
    fn drop(&mut self) {
        // SAFETY: By the invariant.
        unsafe {
            sys::verbs_uninit_context(self.core);
            libc::free(self.core.cast());
        }
    }
}

/// A protection domain. Its methods fail once the device is closed.
///
/// Unlike the device they use the program's addresses, so a region must still be mapped.
#[derive(Clone)]
pub struct Domain {
    pub(crate) context: Weak<OpenContext>,
    pub(crate) handle: u32,
}

impl Domain {
    /// Calls `copy` with each buffer's address, and its range in a message of `len` bytes. `EINVAL`
    /// for a buffer that the device would refuse.
    fn each_buffer(
        &self,
        sges: &[Sge],
        len: usize,
        writes: bool,
        mut copy: impl FnMut(*mut u8, usize, usize),
    ) -> Result {
        let context = self.context.upgrade().ok_or(EINVAL)?;
        let regions = context
            .regions
            .read()
            .unwrap_or_else(PoisonError::into_inner);
        let mut done = 0;
        for sge in sges {
            let count = (sge.length as usize).min(len - done);
            if count != 0 {
                copy(
                    regions.locate(self.handle, sge, writes).ok_or(EINVAL)?,
                    done,
                    count,
                );
            }
            done += count;
        }
        Ok(())
    }

    /// # Safety
    ///
    /// `to` is writable for `len` bytes.
    unsafe fn gather_raw(&self, sges: &[Sge], to: *mut u8, len: usize) -> Result {
        self.each_buffer(sges, len, false, |buffer, offset, count| {
            // SAFETY: The program has registered that range, and lent it to a request.
            unsafe { ptr::copy(buffer, to.add(offset), count) }
        })
    }

    /// Fills as much of `to` as the buffers hold.
    pub fn gather(&self, sges: &[Sge], to: &mut [u8]) -> Result {
        // SAFETY: That is the slice.
        unsafe { self.gather_raw(sges, to.as_mut_ptr(), to.len()) }
    }

    /// Copies as much of `from` as the buffers hold.
    pub fn scatter(&self, from: &[u8], sges: &[Sge]) -> Result {
        self.each_buffer(sges, from.len(), true, |buffer, offset, count| {
            // SAFETY: The program has registered that range for the device to write.
            unsafe { ptr::copy(from.as_ptr().add(offset), buffer, count) }
        })
    }

    /// The MTU of the device's first port, in bytes.
    pub fn active_mtu(&self) -> Result<u32> {
        let (context, mut attr) = (
            self.context.upgrade().ok_or(EINVAL)?,
            sys::ibv_port_attr::default(),
        );
        status(send::<sys::ib_uverbs_query_port>(|a, b| {
            // SAFETY: The context is open, and all else is ours.
            unsafe { sys::ibv_cmd_query_port(context.core_context(), 1, &mut attr, a, b) }
        }))?;
        Ok(128 << attr.active_mtu.min(sys::IBV_MTU_4096))
    }

    /// Allocates and registers memory that the device may read.
    pub fn buffer(&self, len: usize) -> Result<Buffer> {
        let context = self.context.upgrade().ok_or(EINVAL)?;
        let (memory, mut mr) = (Allocator(None).alloc(len)?, sys::verbs_mr::default());
        let mut pd = sys::ibv_pd {
            context: context.core_context(),
            handle: self.handle,
        };
        let (start, len, iova) = (memory.as_ptr(), memory.len(), memory.extent().0);
        exchange::<sys::ib_uverbs_reg_mr, sys::ib_uverbs_reg_mr_resp>(|Buffers(a, b, c, d)| {
            // SAFETY: The context is open, and all else is ours.
            unsafe { sys::ibv_cmd_reg_mr(&mut pd, start, len, iova, 0, &mut mr, a, b, c, d) }
        })?;
        Ok(Buffer {
            domain: self.clone(),
            memory,
            mr,
        })
    }
}

impl OpenContext {
    fn core_context(&self) -> *mut sys::ibv_context {
        // SAFETY: By the invariant.
        unsafe { &raw mut (*self.core).context }
    }
}

/// Registered memory of the provider's own.
pub struct Buffer {
    domain: Domain,
    memory: Memory,
    mr: sys::verbs_mr,
}

// SAFETY: Any thread may deregister a region.
unsafe impl Send for Buffer {}

impl Buffer {
    pub fn capacity(&self) -> usize {
        self.memory.len()
    }

    /// Copies `length` bytes of `sges` here, and returns the SGE that stands for them.
    pub fn gather(&mut self, sges: &[Sge], length: u32) -> Result<Sge> {
        let len = Some(length as usize)
            .filter(|len| *len <= self.capacity())
            .ok_or(EINVAL)?;
        // SAFETY: The memory is ours alone, and that long.
        unsafe { self.domain.gather_raw(sges, self.memory.as_ptr(), len) }?;
        Ok(Sge {
            addr: self.memory.extent().0,
            length,
            lkey: self.mr.ibv_mr.lkey,
        })
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Some(_open) = self.domain.context.upgrade() {
            // SAFETY: The region is registered, and its context is open.
            unsafe { sys::ibv_cmd_dereg_mr(&mut self.mr) };
        }
    }
}

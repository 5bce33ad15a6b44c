// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Whole pages that the device or the kernel shares.

use crate::{command::last_error, sys};
use std::{
    ffi::{c_int, c_void},
    ops::Deref,
    ptr, slice,
    sync::{atomic::AtomicU64, Arc, LazyLock},
};
use verbs_common::{
    errors::{EINVAL, ENOMEM},
    Result,
};

/// What a program's allocator returns to leave an allocation to the provider.
const USE_DEFAULT: usize = usize::MAX;

#[inline]
pub(crate) fn page_size() -> usize {
    static SIZE: LazyLock<usize> = LazyLock::new(|| {
        // SAFETY: It only reads a constant.
        unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
    });
    if cfg!(target_arch = "x86_64") {
        4096
    } else {
        *SIZE
    }
}

#[inline]
fn whole_pages(len: usize) -> Result<usize> {
    let mask = page_size() - 1;
    Ok(len.max(1).checked_add(mask).ok_or(ENOMEM)? & !mask)
}

/// The allocator of a parent domain.
///
/// # Invariants
///
/// The functions are a program's for `attr.pd`, which is the parent domain and outlives this.
pub(crate) struct Callbacks {
    pub(crate) attr: sys::ibv_parent_domain_init_attr,
    pub(crate) resource_type: u64,
}

// SAFETY: The verbs may be called from any thread, and so may these functions.
unsafe impl Send for Callbacks {}
// SAFETY: As above.
unsafe impl Sync for Callbacks {}

/// Where the rings of a queue come from.
#[derive(Clone, Copy)]
pub struct Allocator<'a>(pub(crate) Option<&'a Arc<Callbacks>>);

impl Allocator<'_> {
    /// Zeroed pages for at least `len` bytes, which a child process does not inherit.
    #[inline(always)]
    pub fn alloc(self, len: usize) -> Result<Memory> {
        let len = whole_pages(len)?;
        let given = match self.0 {
            Some(callbacks) => Memory::of_program(callbacks, len)?,
            None => None,
        };
        let mut memory = match given {
            Some(memory) => memory,
            None => Memory::map(len, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0)?,
        };
        // SAFETY: The range is ours.
        if unsafe { sys::ibv_dontfork_range(memory.start, len) } != 0 {
            return Err(ENOMEM);
        }
        memory.flags = memory.flags | MemoryFlags::UNFORKED;
        if let Some(callbacks) = self.0 {
            memory.callbacks.get_or_insert_with(|| callbacks.clone());
        }
        Ok(memory)
    }
}

verbs_common::flags! {
    /// It fills a word, since padding would make each move of a [`Memory`] longer.
    MemoryFlags(u64) {
        GIVEN = 1,
        UNFORKED = 2,
    }
}

/// # Invariants
///
/// `len` bytes at `start` are ours, and are whole pages. With `GIVEN` they are from `callbacks`, and
/// otherwise mapped.
pub struct Memory {
    start: *mut c_void,
    len: usize,
    /// Of the parent domain, which this keeps from being freed.
    callbacks: Option<Arc<Callbacks>>,
    flags: MemoryFlags,
}

// SAFETY: Any thread may free the pages.
unsafe impl Send for Memory {}
// SAFETY: A shared reference gives only atomic access.
unsafe impl Sync for Memory {}

impl Memory {
    #[inline(always)]
    fn map(len: usize, flags: c_int, file: c_int, offset: u64) -> Result<Self> {
        let rights = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: The mapping is a new one.
        match unsafe {
            libc::mmap64(
                ptr::null_mut(),
                len,
                rights,
                flags,
                file,
                offset.try_into()?,
            )
        } {
            libc::MAP_FAILED => Err(last_error()),
            start => Ok(Self {
                start,
                len,
                callbacks: None,
                flags: MemoryFlags::NONE,
            }),
        }
    }

    #[inline(always)]
    pub(crate) fn of_file(file: c_int, offset: u64, len: usize) -> Result<Self> {
        Self::map(whole_pages(len)?, libc::MAP_SHARED, file, offset)
    }

    #[cold]
    fn of_program(callbacks: &Arc<Callbacks>, len: usize) -> Result<Option<Self>> {
        let Callbacks {
            attr,
            resource_type,
        } = &**callbacks;
        let Some(alloc) = attr.alloc else {
            return Ok(None);
        };
        // SAFETY: By the invariant of `Callbacks`.
        let start = unsafe { alloc(attr.pd, attr.pd_context, len, page_size(), *resource_type) };
        match start.addr() {
            USE_DEFAULT => return Ok(None),
            0 => return Err(ENOMEM),
            // SAFETY: The program has given us that many bytes.
            _ => unsafe { start.write_bytes(0, len) },
        }
        let memory = Self {
            start,
            len,
            callbacks: Some(callbacks.clone()),
            flags: MemoryFlags::GIVEN,
        };
        (start.addr() % page_size() == 0)
            .then_some(Some(memory))
            .ok_or(EINVAL)
    }

    pub(crate) fn as_ptr<T>(&self) -> *mut T {
        self.start.cast()
    }

    /// Its address and its length, for the kernel.
    pub fn extent(&self) -> (u64, u64) {
        (self.start as u64, self.len as u64)
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn words(&self) -> &[AtomicU64] {
        // SAFETY: By the invariants. Whatever writes the pages in another way owns the `Memory`.
        unsafe { slice::from_raw_parts(self.as_ptr(), self.len / size_of::<u64>()) }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: By the invariants of both types.
        unsafe {
            if self.flags.contains(MemoryFlags::UNFORKED) {
                sys::ibv_dofork_range(self.start, self.len);
            }
            match self
                .callbacks
                .as_deref()
                .filter(|_| self.flags.contains(MemoryFlags::GIVEN))
            {
                None => _ = libc::munmap(self.start, self.len),
                Some(Callbacks {
                    attr,
                    resource_type,
                }) => {
                    attr.free
                        .inspect(|free| free(attr.pd, attr.pd_context, self.start, *resource_type));
                }
            }
        }
    }
}

/// The first words of a [`Memory`], which need no bounds check.
pub struct Words<const N: usize>(Memory);

impl<const N: usize> Words<N> {
    pub fn new(memory: Memory) -> Self {
        const { assert!(size_of::<[u64; N]>() <= 4096) };
        Self(memory)
    }
}

impl<const N: usize> Deref for Words<N> {
    type Target = [AtomicU64; N];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        // SAFETY: As in `Memory::words`; there is at least a page.
        unsafe { &*self.0.as_ptr() }
    }
}

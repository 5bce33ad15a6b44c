// SPDX-License-Identifier: GPL-2.0-only

//! Memory that a process maps through its context.

use crate::{
    bar::{BarAccess, Restored},
    object::errno,
    sys,
};
use core::ptr::NonNull;
use kernel::{
    alloc::flags::GFP_KERNEL_ACCOUNT,
    error::to_result,
    page::{PAGE_SHIFT, PAGE_SIZE},
    prelude::*,
    sync::{atomic::Atomic, new_mutex, Arc, Mutex},
    types::Opaque,
};

/// A page that a process may write at any time.
///
/// # Invariants
///
/// The pointer is the start of an initialised page, to which this value holds a reference.
pub struct SharedPage(NonNull<u64>);

// SAFETY: Any thread may drop the reference.
unsafe impl Send for SharedPage {}
// SAFETY: Every access is atomic.
unsafe impl Sync for SharedPage {}

impl SharedPage {
    pub(crate) fn new() -> Result<Self> {
        // SAFETY: It only allocates.
        NonNull::new(unsafe { sys::rs_rdma_page_new() })
            .map(Self)
            .ok_or(ENOMEM)
    }

    /// The word with this index.
    #[inline]
    pub fn word<const INDEX: usize>(&self) -> &Atomic<u64> {
        const { assert!(INDEX < PAGE_SIZE / size_of::<u64>()) };
        // SAFETY: The page lives as long as `self`, and the kernel touches its bytes only through
        // such references.
        unsafe { Atomic::from_ptr(self.0.as_ptr().add(INDEX)) }
    }
}

impl Clone for SharedPage {
    fn clone(&self) -> Self {
        // SAFETY: We hold a reference.
        unsafe { sys::rs_rdma_page_get(self.0.as_ptr()) };
        Self(self.0)
    }
}

impl Drop for SharedPage {
    fn drop(&mut self) {
        // SAFETY: The reference is ours.
        unsafe { sys::rs_rdma_page_put(self.0.as_ptr()) };
    }
}

enum Backing {
    Io {
        phys: u64,
        len: usize,
        access: Arc<BarAccess>,
        _lease: KBox<dyn Send + Sync>,
    },
    Page(SharedPage),
}

/// Freed by the core, through [`free`], once it is removed and no longer mapped.
#[repr(C)]
struct Entry {
    core: Opaque<sys::rdma_user_mmap_entry>,
    backing: Backing,
}

/// What the entries of one context share. The context removes those that are left before it goes,
/// so an [`MmapEntry`] that the driver keeps for longer is harmless.
#[pin_data]
pub(crate) struct Mappings {
    bar_access: Arc<BarAccess>,
    #[pin]
    restored: Mutex<Restored>,
    #[pin]
    is_open: Mutex<bool>,
}

impl Mappings {
    pub(crate) fn new(bar_access: &Arc<BarAccess>) -> Result<Arc<Self>> {
        let mappings = pin_init!(Self {
            bar_access: bar_access.clone(),
            restored <- new_mutex!(bar_access.fresh()),
            is_open <- new_mutex!(true),
        });
        Arc::pin_init(mappings, GFP_KERNEL)
    }

    /// # Safety
    ///
    /// `context` is alive, and calls [`Self::remove_all`] on `this` before it goes.
    pub(crate) unsafe fn add_io(
        this: &Arc<Self>,
        context: *mut sys::ib_ucontext,
        phys: u64,
        len: usize,
        lease: KBox<dyn Send + Sync>,
    ) -> Result<MmapEntry> {
        // SAFETY: A live context has a live device.
        if !unsafe { sys::rs_rdma_is_bar_range((*context).device, phys, len) } {
            return Err(EINVAL);
        }
        let backing = Backing::Io {
            phys,
            len,
            access: this.bar_access.clone(),
            _lease: lease,
        };
        // SAFETY: By the caller's promise.
        unsafe { Self::add(this, context, len, backing) }
    }

    /// # Safety
    ///
    /// As for [`Self::add_io`].
    pub(crate) unsafe fn add_page(
        this: &Arc<Self>,
        context: *mut sys::ib_ucontext,
        page: SharedPage,
    ) -> Result<MmapEntry> {
        // SAFETY: By the caller's promise.
        unsafe { Self::add(this, context, PAGE_SIZE, Backing::Page(page)) }
    }

    /// # Safety
    ///
    /// As for [`Self::add_io`], and `backing` is `len` bytes long.
    unsafe fn add(
        this: &Arc<Self>,
        context: *mut sys::ib_ucontext,
        len: usize,
        backing: Backing,
    ) -> Result<MmapEntry> {
        let core = Opaque::zeroed();
        let entry = KBox::into_raw(KBox::new(Entry { core, backing }, GFP_KERNEL_ACCOUNT)?);
        let core = entry.cast::<sys::rdma_user_mmap_entry>();
        // SAFETY: The context is alive, and the entry stays in place until the core frees it.
        to_result(unsafe { sys::rdma_user_mmap_entry_insert(context, core, len) })
            // SAFETY: The core did not take the entry.
            .inspect_err(|_| unsafe { free(core) })?;
        // SAFETY: We hold a reference, and the offset does not change.
        let offset = (unsafe { (*core).start_pgoff } as u64) << PAGE_SHIFT;
        Ok(MmapEntry {
            core,
            mappings: this.clone(),
            offset,
        })
    }

    /// # Safety
    ///
    /// The current task is running a command on `context`, which these entries belong to.
    pub(crate) unsafe fn restore_bar(&self, context: *mut sys::ib_ucontext) -> Result {
        // SAFETY: By the caller's promise.
        unsafe { self.bar_access.restore(context, &mut self.restored.lock()) }
    }

    /// # Safety
    ///
    /// `context` is alive, has these entries, and gets no more.
    pub(crate) unsafe fn remove_all(&self, context: *mut sys::ib_ucontext) {
        let mut is_open = self.is_open.lock();
        *is_open = false;
        // SAFETY: By the caller's promise. From here on no `MmapEntry` touches its entry.
        unsafe { sys::rs_rdma_mmap_remove_all(context) };
    }
}

/// A range that a process may map, until this is dropped or its context is closed.
///
/// Dropping it may sleep.
///
/// # Invariants
///
/// While `mappings` is open, this value has the reference that inserting `core` has given.
pub struct MmapEntry {
    core: *mut sys::rdma_user_mmap_entry,
    mappings: Arc<Mappings>,
    offset: u64,
}

// SAFETY: An entry may be removed by any thread.
unsafe impl Send for MmapEntry {}
// SAFETY: Only `drop` uses the pointer.
unsafe impl Sync for MmapEntry {}

impl MmapEntry {
    /// The offset that the process passes to `mmap`.
    pub fn offset(&self) -> u64 {
        self.offset
    }
}

impl Drop for MmapEntry {
    fn drop(&mut self) {
        // Removed under the lock, which keeps the context from going meanwhile.
        let is_open = self.mappings.is_open.lock();
        if *is_open {
            // SAFETY: The reference is ours by the invariant.
            unsafe { sys::rdma_user_mmap_entry_remove(self.core) };
        }
    }
}

pub(crate) fn install(ops: &mut sys::ib_device_ops) {
    ops.mmap = Some(mmap);
    ops.mmap_free = Some(free);
}

/// # Safety
///
/// Only for the core to call, as `mmap`.
unsafe extern "C" fn mmap(context: *mut sys::ib_ucontext, vma: *mut sys::vm_area_struct) -> c_int {
    errno(|| {
        // SAFETY: The core passes a live context and the area being set up.
        let core = unsafe { sys::rdma_user_mmap_entry_get(context, vma) };
        if core.is_null() {
            return Err(EINVAL);
        }
        // SAFETY: Every entry of our contexts is an `Entry`, and we hold a reference.
        let result = match unsafe { &(*core.cast::<Entry>()).backing } {
            Backing::Io {
                phys, len, access, ..
            } => {
                // SAFETY: The lookup checked that the area is as long as the entry, which lies in a
                // BAR. `free` tells `access`.
                unsafe { access.map(context, vma, core, (*phys, *len)) }
            }
            Backing::Page(page) => {
                // SAFETY: The area is being set up, and takes its own reference to the page.
                to_result(unsafe { sys::rs_rdma_mmap_page(vma, page.0.as_ptr()) })
            }
        };
        // SAFETY: This is the reference from the lookup.
        unsafe { sys::rdma_user_mmap_entry_put(core) };
        result
    })
}

/// # Safety
///
/// `core` comes from [`Mappings::add`] and has no other user.
unsafe extern "C" fn free(core: *mut sys::rdma_user_mmap_entry) {
    // SAFETY: By the caller's promise.
    let (context, entry) = unsafe { ((*core).ucontext, KBox::from_raw(core.cast::<Entry>())) };
    if let Backing::Io { access, .. } = &entry.backing {
        access.forget(context.addr(), core.addr());
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! Memory regions.

use crate::{
    object::{errno, Object},
    sys,
};
use core::{cell::UnsafeCell, marker::PhantomData};
use kernel::{prelude::*, sync::Mutex, types::Opaque};
use verbs_common::Access;

static_assert!(Access::LOCAL_WRITE.0 == sys::IB_ACCESS_LOCAL_WRITE);
static_assert!(Access::REMOTE_WRITE.0 == sys::IB_ACCESS_REMOTE_WRITE);
static_assert!(Access::REMOTE_READ.0 == sys::IB_ACCESS_REMOTE_READ);
static_assert!(Access::REMOTE_ATOMIC.0 == sys::IB_ACCESS_REMOTE_ATOMIC);
static_assert!(Access::MW_BIND.0 == sys::IB_ACCESS_MW_BIND);
static_assert!(Access::ZERO_BASED.0 == sys::IB_ZERO_BASED);
static_assert!(Access::ON_DEMAND.0 == sys::IB_ACCESS_ON_DEMAND);

/// Memory that a process asks to register.
#[derive(Clone, Copy, Debug)]
pub struct UserRegion {
    /// Its address in the process.
    pub start: u64,
    /// Its length in bytes.
    pub length: u64,
    /// Its address in work requests.
    pub iova: u64,
    /// What may be done to it.
    pub access: Access,
}

/// What a process changes in a region. `None` keeps a part.
#[derive(Clone, Copy, Debug)]
pub struct MrChange {
    /// As `start`, `length` and `iova` of a [`UserRegion`].
    pub memory: Option<(u64, u64, u64)>,
    /// What may be done to it.
    pub access: Option<Access>,
}

/// A new memory region or window.
pub struct NewMr<T> {
    /// The driver's object.
    pub mr: T,
    /// Its local and remote key.
    pub key: u32,
}

/// The start of every [`MrObject`], whatever the provider.
#[repr(C)]
struct MrHead {
    core: Opaque<sys::ib_mr>,
    /// The callback of a running [`SgList::for_each_page`].
    sink: Opaque<*mut c_void>,
}

#[repr(C)]
pub(crate) struct MrState<M> {
    pub(crate) sink: Opaque<*mut c_void>,
    /// Held while the region is described, or registered anew. No other verb can overlap the latter.
    pub(crate) lock: Opaque<Mutex<()>>,
    pub(crate) driver: UnsafeCell<M>,
}

/// Unlike the other objects, the driver allocates this one.
pub(crate) type MrObject<M> = Object<sys::ib_mr, MrState<M>>;

/// A DMA-mapped scatterlist that a consumer wants in a fast-registration region.
///
/// # Invariants
///
/// The fields are the arguments of a `map_mr_sg` verb that runs for all of `'a`.
pub struct SgList<'a> {
    pub(crate) mr: *mut sys::ib_mr,
    pub(crate) list: *mut sys::scatterlist,
    pub(crate) entries: c_int,
    pub(crate) offset: *mut c_uint,
    pub(crate) _verb: PhantomData<&'a mut sys::ib_mr>,
}

/// How much of an [`SgList`] fitted into the region.
pub struct MappedSg(pub(crate) c_int);

impl SgList<'_> {
    /// The page size that the consumer chose.
    pub fn page_size(&self) -> u32 {
        // SAFETY: The consumer has the region to itself during the verb.
        unsafe { (*self.mr).page_size }
    }

    /// Passes each page's bus address to `add`, until the list ends, has a gap, or `add` fails
    /// because the region is full.
    pub fn for_each_page<F: FnMut(u64) -> Result>(self, mut add: F) -> Result<MappedSg> {
        // SAFETY: By the invariants. Nothing else uses the `sink` field during the verb, and it is
        // only read by `set_page` within this call.
        let mapped = unsafe {
            let field = Opaque::cast_into(&raw const (*self.mr.cast::<MrHead>()).sink);
            field.write((&raw mut add).cast());
            sys::ib_sg_to_pages(
                self.mr,
                self.list,
                self.entries,
                self.offset,
                Some(set_page::<F>),
            )
        };
        kernel::error::to_result(mapped).map(|()| MappedSg(mapped))
    }
}

/// # Safety
///
/// Only for [`SgList::for_each_page`] to pass to the core, with its own `F`.
unsafe extern "C" fn set_page<F: FnMut(u64) -> Result>(mr: *mut sys::ib_mr, address: u64) -> c_int {
    // SAFETY: Only `for_each_page` passes this function, after pointing the field at its sink.
    let sink = unsafe {
        let field = Opaque::cast_into(&raw const (*mr.cast::<MrHead>()).sink);
        &mut *field.read().cast::<F>()
    };
    errno(|| sink(address))
}

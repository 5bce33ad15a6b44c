// SPDX-License-Identifier: GPL-2.0-only

//! Memory regions.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ptr;

use kbase::cfi;
use kernel::prelude::*;
use kernel::types::Opaque;

use crate::device::provider;
use crate::domain::PdObject;
use crate::macros::c_flags;
use crate::object::{errno, Object};
use crate::{sys, Provider, User};

c_flags! {
    /// What may be done to memory, or through a queue pair.
    Access(u32) {
        LOCAL_WRITE = IB_ACCESS_LOCAL_WRITE,
        REMOTE_WRITE = IB_ACCESS_REMOTE_WRITE,
        REMOTE_READ = IB_ACCESS_REMOTE_READ,
        REMOTE_ATOMIC = IB_ACCESS_REMOTE_ATOMIC,
        MW_BIND = IB_ACCESS_MW_BIND,
        ZERO_BASED = IB_ZERO_BASED,
        ON_DEMAND = IB_ACCESS_ON_DEMAND,
    }
}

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

/// A new memory region.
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
pub(crate) struct MrState<P: Provider> {
    sink: Opaque<*mut c_void>,
    pub(crate) driver: P::Mr,
}

/// Unlike the other objects, the driver allocates this one.
pub(crate) type MrObject<P> = Object<sys::ib_mr, MrState<P>>;

/// A DMA-mapped scatterlist that a consumer wants in a fast-registration region.
///
/// # Invariants
///
/// The fields are the arguments of a `map_mr_sg` verb that runs for all of `'a`.
pub struct SgList<'a> {
    mr: *mut sys::ib_mr,
    list: *mut sys::scatterlist,
    entries: c_int,
    offset: *mut c_uint,
    _verb: PhantomData<&'a mut sys::ib_mr>,
}

/// How much of an [`SgList`] fitted into the region.
pub struct MappedSg(c_int);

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

pub(crate) fn install<P: Provider>(ops: &mut sys::ib_device_ops) {
    ops.reg_user_mr = Some(reg_user::<P>);
    ops.get_dma_mr = Some(get_dma::<P>);
    ops.alloc_mr = Some(cfi::as_generated(
        alloc::<P> as unsafe extern "C" fn(_, _, _) -> _,
    ));
    ops.map_mr_sg = Some(map_sg::<P>);
    ops.dereg_mr = Some(dereg::<P>);
}

/// Allocates a region in `pd` and has `verb` fill it in.
///
/// # Safety
///
/// `pd` is a live PD of `P`'s.
unsafe fn create<P: Provider>(
    pd: *mut sys::ib_pd,
    verb: impl FnOnce(&P, &P::Pd) -> Result<NewMr<P::Mr>>,
) -> *mut sys::ib_mr {
    // A stricter alignment would move the state away from where `MrHead` expects it.
    const { assert!(align_of::<MrState<P>>() <= align_of::<sys::ib_mr>()) };
    // SAFETY: By the caller's promise.
    let (driver, pd) = unsafe { (provider::<P>((*pd).device), PdObject::<P>::state(pd)) };
    let create = || -> Result<_> {
        let memory = KBox::<MrObject<P>>::new_uninit(GFP_KERNEL_ACCOUNT | __GFP_ZERO)?;
        let new = verb(driver, pd)?;
        let mr = KBox::into_raw(memory).cast::<sys::ib_mr>();
        let state = MrState {
            sink: Opaque::new(ptr::null_mut()),
            driver: new.mr,
        };
        // SAFETY: `mr` is a new, zeroed `MrObject`.
        unsafe {
            (*mr).lkey = new.key;
            (*mr).rkey = new.key;
            MrObject::<P>::attach(mr, state);
        }
        Ok(mr)
    };
    create().unwrap_or_else(|error| crate::object::failed("making a region", error).to_ptr())
}

/// # Safety
///
/// Only for the core to call, as `reg_user_mr` of a device of `P`'s.
unsafe extern "C" fn reg_user<P: Provider>(
    pd: *mut sys::ib_pd,
    start: u64,
    length: u64,
    iova: u64,
    access: c_int,
    dmah: *mut sys::ib_dmah,
    udata: *mut sys::ib_udata,
) -> *mut sys::ib_mr {
    // SAFETY: The core passes the command's data, if any.
    let (Some(user), true) = (unsafe { User::new(udata) }, dmah.is_null()) else {
        return EOPNOTSUPP.to_ptr();
    };
    let region = UserRegion {
        start,
        length,
        iova,
        access: Access(access as u32),
    };
    // SAFETY: The core passes a live PD of `P`'s.
    unsafe { create::<P>(pd, |driver, pd| driver.reg_user_mr(pd, region, &user)) }
}

/// # Safety
///
/// Only for the core to call, as `get_dma_mr` of a device of `P`'s.
unsafe extern "C" fn get_dma<P: Provider>(pd: *mut sys::ib_pd, access: c_int) -> *mut sys::ib_mr {
    let access = Access(access as u32);
    // SAFETY: The core passes a live PD of `P`'s.
    unsafe { create::<P>(pd, |driver, pd| driver.get_dma_mr(pd, access)) }
}

/// # Safety
///
/// Only for the core to call, as `alloc_mr` of a device of `P`'s.
unsafe extern "C" fn alloc<P: Provider>(
    pd: *mut sys::ib_pd,
    cfi::ib_mr_type(kind): cfi::ib_mr_type,
    max_pages: u32,
) -> *mut sys::ib_mr {
    if kind != sys::IB_MR_TYPE_MEM_REG {
        return EINVAL.to_ptr();
    }
    // SAFETY: The core passes a live PD of `P`'s.
    unsafe { create::<P>(pd, |driver, pd| driver.alloc_mr(pd, max_pages)) }
}

/// # Safety
///
/// Only for the core to call, as `map_mr_sg` of a device of `P`'s.
unsafe extern "C" fn map_sg<P: Provider>(
    mr: *mut sys::ib_mr,
    list: *mut sys::scatterlist,
    entries: c_int,
    offset: *mut c_uint,
) -> c_int {
    // SAFETY: The core passes a live MR of `P`'s.
    let (driver, state) = unsafe { (provider::<P>((*mr).device), MrObject::<P>::state(mr)) };
    let list = SgList {
        mr,
        list,
        entries,
        offset,
        _verb: PhantomData,
    };
    match driver.map_mr_sg(&state.driver, list) {
        Ok(mapped) => mapped.0.min(entries),
        Err(error) => error.to_errno(),
    }
}

/// # Safety
///
/// Only for the core to call, as `dereg_mr` of a device of `P`'s.
unsafe extern "C" fn dereg<P: Provider>(mr: *mut sys::ib_mr, _: *mut sys::ib_udata) -> c_int {
    // SAFETY: This is the last use of an MR that `create` allocated.
    let (driver, state) = unsafe {
        let parts = (provider::<P>((*mr).device), MrObject::<P>::detach(mr));
        drop(KBox::from_raw(mr.cast::<MaybeUninit<MrObject<P>>>()));
        parts
    };
    driver.dereg_mr(state.driver);
    0
}

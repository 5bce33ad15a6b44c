// SPDX-License-Identifier: GPL-2.0-only

//! The callbacks for memory regions.

use super::{context::user, domain::PdObject};
use crate::{
    mr::{MrChange, MrObject, MrState, NewMr, SgList, UserRegion},
    provider::Provider,
    state::provider,
    sys,
};
use core::{cell::UnsafeCell, marker::PhantomData, mem::MaybeUninit, ptr};
use kbase::cfi;
use kernel::{alloc::flags::GFP_KERNEL_ACCOUNT, new_mutex, prelude::*, types::Opaque};
use verbs_common::Access;

pub(crate) fn install<P: Provider>(ops: &mut sys::ib_device_ops) {
    ops.reg_user_mr = Some(reg_user::<P>);
    ops.rereg_user_mr = Some(rereg_user::<P>);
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
    const { assert!(align_of::<MrState<P::Mr>>() <= align_of::<sys::ib_mr>()) };
    // SAFETY: By the caller's promise.
    let (driver, pd) = unsafe { (provider::<P>((*pd).device), PdObject::<P>::state(pd)) };
    let create = || -> Result<_> {
        let memory = KBox::<MrObject<P::Mr>>::new_uninit(GFP_KERNEL_ACCOUNT | __GFP_ZERO)?;
        let new = verb(driver, pd)?;
        let mr = KBox::into_raw(memory).cast::<sys::ib_mr>();
        let state = MrState {
            sink: Opaque::new(ptr::null_mut()),
            lock: Opaque::uninit(),
            driver: UnsafeCell::new(new.mr),
        };
        // SAFETY: `mr` is a new, zeroed `MrObject`, which never moves. A mutex needs no destructor.
        unsafe {
            (*mr).lkey = new.key;
            (*mr).rkey = new.key;
            MrObject::<P::Mr>::attach(mr, state);
            pin_init::raw_init(MrObject::<P::Mr>::state(mr).lock.get(), new_mutex!(()));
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
    let (Some(user), true) = (unsafe { user::<P>(udata) }, dmah.is_null()) else {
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
/// Only for the core to call, as `rereg_user_mr` of a device of `P`'s.
unsafe extern "C" fn rereg_user<P: Provider>(
    mr: *mut sys::ib_mr,
    flags: c_int,
    start: u64,
    length: u64,
    iova: u64,
    access: c_int,
    pd: *mut sys::ib_pd,
    udata: *mut sys::ib_udata,
) -> *mut sys::ib_mr {
    let has = |flag| flags as u32 & flag != 0;
    let change = MrChange {
        memory: has(sys::IB_MR_REREG_TRANS).then_some((start, length, iova)),
        access: has(sys::IB_MR_REREG_ACCESS).then_some(Access(access as u32)),
    };
    // SAFETY: The core passes a live MR and PD of `P`'s, and the command's data. It keeps every other
    // verb off the MR but its description, which takes the lock.
    let outcome = unsafe {
        let (driver, state) = (provider::<P>((*mr).device), MrObject::<P::Mr>::state(mr));
        let _exclusive = (*state.lock.get()).lock();
        let (own, pd) = (&mut *state.driver.get(), PdObject::<P>::state(pd));
        let key = (user::<P>(udata).ok_or(EINVAL))
            .and_then(|user| driver.rereg_user_mr(own, pd, change, &user));
        key.map(|key| ((*mr).lkey, (*mr).rkey) = (key, key))
    };
    // Null says that the region is still the same object.
    outcome.map_or_else(|error| error.to_ptr(), |()| ptr::null_mut())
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
    // SAFETY: The core passes a live MR of `P`'s. It is a kernel consumer's, and so is never
    // registered anew.
    let (driver, state) = unsafe {
        (
            provider::<P>((*mr).device),
            &*MrObject::<P::Mr>::state(mr).driver.get(),
        )
    };
    let list = SgList {
        mr,
        list,
        entries,
        offset,
        _verb: PhantomData,
    };
    match driver.map_mr_sg(state, list) {
        Ok(mapped) => mapped.0.min(entries),
        Err(error) => error.to_errno(),
    }
}

/// # Safety
///
/// Only for the core to call, as `dereg_mr` of a device of `P`'s.
unsafe extern "C" fn dereg<P: Provider>(mr: *mut sys::ib_mr, _: *mut sys::ib_udata) -> c_int {
    // SAFETY: This is the last use of an MR that `create` allocated.
    unsafe {
        drop(MrObject::<P::Mr>::detach(mr));
        drop(KBox::from_raw(mr.cast::<MaybeUninit<MrObject<P::Mr>>>()));
    }
    0
}

// SPDX-License-Identifier: GPL-2.0-only

//! The callbacks for memory windows.

use super::domain::PdObject;
use crate::{
    object::{errno, Object},
    provider::Provider,
    state::provider,
    sys,
};
use kernel::prelude::*;

type MwObject<P> = Object<sys::ib_mw, <P as Provider>::Mw>;

pub(crate) fn install<P: Provider>(ops: &mut sys::ib_device_ops) {
    ops.size_ib_mw = MwObject::<P>::SIZE;
    ops.alloc_mw = Some(alloc::<P>);
    ops.dealloc_mw = Some(dealloc::<P>);
}

/// # Safety
///
/// Only for the core to call, as `alloc_mw` of a device of `P`'s.
unsafe extern "C" fn alloc<P: Provider>(mw: *mut sys::ib_mw, _: *mut sys::ib_udata) -> c_int {
    errno(|| {
        // SAFETY: The core passes a new window in a live PD of `P`'s.
        let (driver, pd, kind) = unsafe {
            (
                provider::<P>((*mw).device),
                PdObject::<P>::state((*mw).pd),
                (*mw).type_,
            )
        };
        if kind != sys::IB_MW_TYPE_2 {
            return Err(EOPNOTSUPP);
        }
        let new = driver.alloc_mw(pd)?;
        // SAFETY: The core allocated `size_ib_mw` bytes and has not published them.
        unsafe {
            (*mw).rkey = new.key;
            MwObject::<P>::attach(mw, new.mr);
        }
        Ok(())
    })
}

/// # Safety
///
/// Only for the core to call, as `dealloc_mw` of a device of `P`'s.
unsafe extern "C" fn dealloc<P: Provider>(mw: *mut sys::ib_mw) -> c_int {
    // SAFETY: This is the last use of a window that `alloc` set up.
    drop(unsafe { MwObject::<P>::detach(mw) });
    0
}

// SPDX-License-Identifier: GPL-2.0-only

//! Protection domains and XRC domains.

use super::context::user;
use crate::{
    object::{errno, Object},
    provider::Provider,
    state::provider,
    sys,
};
use kernel::prelude::*;

pub(crate) type PdObject<P> = Object<sys::ib_pd, <P as Provider>::Pd>;
pub(crate) type XrcdObject<P> = Object<sys::ib_xrcd, <P as Provider>::Xrcd>;

pub(crate) fn install_pd<P: Provider>(ops: &mut sys::ib_device_ops) {
    ops.size_ib_pd = PdObject::<P>::SIZE;
    ops.alloc_pd = Some(alloc_pd::<P>);
    ops.dealloc_pd = Some(dealloc_pd::<P>);
}

pub(crate) fn install_xrcd<P: Provider>(ops: &mut sys::ib_device_ops) {
    ops.size_ib_xrcd = XrcdObject::<P>::SIZE;
    ops.alloc_xrcd = Some(alloc_xrcd::<P>);
    ops.dealloc_xrcd = Some(dealloc_xrcd::<P>);
}

/// # Safety
///
/// Only for the core to call, as `alloc_pd` of a device of `P`'s.
unsafe extern "C" fn alloc_pd<P: Provider>(
    pd: *mut sys::ib_pd,
    udata: *mut sys::ib_udata,
) -> c_int {
    errno(|| {
        // SAFETY: The core passes a new PD on one of `P`'s devices, and the command's data if any.
        let (driver, user) = unsafe { (provider::<P>((*pd).device), user::<P>(udata)) };
        let state = driver.alloc_pd(user.as_ref())?;
        // SAFETY: The core allocated `size_ib_pd` bytes and has not published them.
        unsafe { PdObject::<P>::attach(pd, state) };
        Ok(())
    })
}

/// # Safety
///
/// Only for the core to call, as `dealloc_pd` of a device of `P`'s.
unsafe extern "C" fn dealloc_pd<P: Provider>(pd: *mut sys::ib_pd, _: *mut sys::ib_udata) -> c_int {
    // SAFETY: This is the last use of a PD that `alloc_pd` set up.
    drop(unsafe { PdObject::<P>::detach(pd) });
    0
}

/// # Safety
///
/// Only for the core to call, as `alloc_xrcd` of a device of `P`'s.
unsafe extern "C" fn alloc_xrcd<P: Provider>(
    xrcd: *mut sys::ib_xrcd,
    _: *mut sys::ib_udata,
) -> c_int {
    errno(|| {
        // SAFETY: The core passes a new domain on one of `P`'s devices.
        let state = unsafe { provider::<P>((*xrcd).device) }.alloc_xrcd()?;
        // SAFETY: The core allocated `size_ib_xrcd` bytes and has not published them.
        unsafe { XrcdObject::<P>::attach(xrcd, state) };
        Ok(())
    })
}

/// # Safety
///
/// Only for the core to call, as `dealloc_xrcd` of a device of `P`'s.
unsafe extern "C" fn dealloc_xrcd<P: Provider>(
    xrcd: *mut sys::ib_xrcd,
    _: *mut sys::ib_udata,
) -> c_int {
    // SAFETY: This is the last use of a domain that `alloc_xrcd` set up.
    drop(unsafe { XrcdObject::<P>::detach(xrcd) });
    0
}

// SPDX-License-Identifier: GPL-2.0-only

//! The callbacks for address handles.

use super::{context::user, domain::PdObject};
use crate::{
    ah::{AhAttr, AhObject},
    object::errno,
    provider::Provider,
    state::provider,
    sys,
};
use kernel::prelude::*;

pub(crate) fn install<P: Provider>(ops: &mut sys::ib_device_ops) {
    ops.size_ib_ah = AhObject::<P::Ah>::SIZE;
    ops.create_ah = Some(create::<P>);
    ops.create_user_ah = Some(create::<P>);
    ops.destroy_ah = Some(destroy::<P>);
}

/// # Safety
///
/// Only for the core to call, as `create_ah` or `create_user_ah` of a device of `P`'s.
unsafe extern "C" fn create<P: Provider>(
    ah: *mut sys::ib_ah,
    init: *mut sys::rdma_ah_init_attr,
    udata: *mut sys::ib_udata,
) -> c_int {
    errno(|| {
        // SAFETY: The core passes a new handle in a live PD of `P`'s, and holds the source GID.
        // It passes the command's data, if any.
        let (driver, pd, attr, user) = unsafe {
            (
                provider::<P>((*ah).device),
                PdObject::<P>::state((*ah).pd),
                AhAttr::read(&*(*init).ah_attr)?,
                user::<P>(udata),
            )
        };
        let state = driver.create_ah(pd, &attr, user.as_ref())?;
        // SAFETY: The core allocated `size_ib_ah` bytes and has not published them.
        unsafe { AhObject::<P::Ah>::attach(ah, state) };
        Ok(())
    })
}

/// # Safety
///
/// Only for the core to call, as `destroy_ah` of a device of `P`'s.
unsafe extern "C" fn destroy<P: Provider>(ah: *mut sys::ib_ah, _flags: u32) -> c_int {
    // SAFETY: This is the last use of a handle that `create` set up.
    drop(unsafe { AhObject::<P::Ah>::detach(ah) });
    0
}

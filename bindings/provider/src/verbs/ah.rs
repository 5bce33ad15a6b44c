// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Address handles.

use crate::{
    command::{code, created, status, Message},
    sys,
    wr::AhObject,
    Provider,
};
use std::ffi::c_int;
use zerocopy::{FromZeros, IntoBytes};

type Response = Message<sys::ib_uverbs_create_ah_resp>;

pub(super) fn install<P: Provider>(ops: &mut sys::verbs_context_ops) {
    ops.create_ah = Some(create::<P>);
    ops.destroy_ah = Some(destroy::<P>);
}

unsafe extern "C" fn create<P: Provider>(
    pd: *mut sys::ibv_pd,
    attr: *mut sys::ibv_ah_attr,
) -> *mut sys::ibv_ah {
    created(|| {
        let mut ah = Box::new(AhObject {
            core: Default::default(),
            driver: P::Ah::new_zeroed(),
        });
        let (mut response, len) = (Response::new(), size_of::<P::Ah>());
        response.data(len)?;
        // SAFETY: These are the verb's arguments, and the response has that size.
        status(unsafe {
            sys::ibv_cmd_create_ah(
                pd,
                &mut ah.core,
                attr,
                response.as_ptr(),
                Response::size(len),
            )
        })?;
        ah.driver
            .as_mut_bytes()
            .copy_from_slice(response.data(len)?);
        Ok(Box::into_raw(ah))
    })
}

unsafe extern "C" fn destroy<P: Provider>(ah: *mut sys::ibv_ah) -> c_int {
    // SAFETY: The handle is alive, and this is its last use unless that fails.
    code(unsafe {
        status(sys::ibv_cmd_destroy_ah(ah))
            .map(|()| drop(Box::from_raw(ah.cast::<AhObject<P::Ah>>())))
    })
}

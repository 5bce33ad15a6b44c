// SPDX-License-Identifier: GPL-2.0-only

//! The callbacks behind `rdma resource -dd`.

use super::{cq::CqObject, qp::QpObject, srq::SrqObject};
use crate::{
    details::{Details, Resource},
    mr::MrObject,
    object::errno,
    provider::Provider,
    state::provider,
    sys,
};
use core::marker::PhantomData;
use kernel::prelude::*;

pub(crate) fn install<P: Provider>(ops: &mut sys::ib_device_ops) {
    ops.fill_res_qp_entry = Some(qp::<P>);
    ops.fill_res_cq_entry = Some(cq::<P>);
    ops.fill_res_srq_entry = Some(srq::<P>);
    ops.fill_res_mr_entry = Some(mr::<P>);
}

/// # Safety
///
/// `message` is the caller's to extend, and `device` is a registered one of `P`'s.
unsafe fn fill<P: Provider>(
    message: *mut sys::sk_buff,
    device: *mut sys::ib_device,
    resource: Resource<'_, P::Qp, P::Cq, P::Srq, P::Mr>,
) -> c_int {
    // SAFETY: By the caller's promise.
    let (driver, table) = unsafe { (provider::<P>(device), sys::rs_rdma_details_start(message)) };
    errno(|| {
        if table.is_null() {
            return Err(EMSGSIZE);
        }
        // After an error the core takes the object's whole entry out again.
        driver.describe(resource, &mut Details(message, PhantomData))?;
        // SAFETY: The table was started in this message, which has only grown.
        unsafe { sys::rs_rdma_details_end(message, table) };
        Ok(())
    })
}

macro_rules! fill_verb {
    ($name:ident, $core:ident, $object:ty, $variant:ident) => {
        /// # Safety
        ///
        /// Only for the core to call, as a `fill_res_*_entry` of a device of `P`'s.
        unsafe extern "C" fn $name<P: Provider>(
            message: *mut sys::sk_buff,
            object: *mut sys::$core,
        ) -> c_int {
            // SAFETY: The core lists an object only after creating it, and waits for the listing
            // before it destroys it.
            unsafe {
                let resource = Resource::$variant(&<$object>::state(object).driver);
                fill::<P>(message, (*object).device, resource)
            }
        }
    };
}

fill_verb!(qp, ib_qp, QpObject<P>, Qp);
fill_verb!(cq, ib_cq, CqObject<P>, Cq);
fill_verb!(srq, ib_srq, SrqObject<P>, Srq);

/// # Safety
///
/// Only for the core to call, as `fill_res_mr_entry` of a device of `P`'s.
unsafe extern "C" fn mr<P: Provider>(message: *mut sys::sk_buff, mr: *mut sys::ib_mr) -> c_int {
    // SAFETY: As for the other objects. The lock keeps the region from being registered anew.
    unsafe {
        let state = MrObject::<P::Mr>::state(mr);
        // That may wait for the process's pages, so the region goes without details meanwhile.
        let Some(_unchanging) = (*state.lock.get()).try_lock() else {
            return 0;
        };
        fill::<P>(message, (*mr).device, Resource::Mr(&*state.driver.get()))
    }
}

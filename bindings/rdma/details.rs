// SPDX-License-Identifier: GPL-2.0-only

//! What a driver adds to the objects that `rdma resource -dd` lists.

use core::marker::PhantomData;

use kernel::error::to_result;
use kernel::prelude::*;

use crate::cq::CqObject;
use crate::device::provider;
use crate::mr::MrObject;
use crate::object::errno;
use crate::qp::QpObject;
use crate::srq::SrqObject;
use crate::{sys, Provider};

/// An object that is being listed.
pub enum Resource<'a, P: Provider> {
    /// A queue pair.
    Qp(&'a P::Qp),
    /// A completion queue.
    Cq(&'a P::Cq),
    /// A shared receive queue.
    Srq(&'a P::Srq),
    /// A memory region.
    Mr(&'a P::Mr),
}

/// Named values about one object. Any user can read them, so they must hold no address or key.
///
/// # Invariants
///
/// The pointer is to a netlink message that is ours to extend for `'a`.
pub struct Details<'a>(*mut sys::sk_buff, PhantomData<&'a mut sys::sk_buff>);

impl Details<'_> {
    /// Adds a number. Pass its error on: the core then tries again in a new message.
    pub fn number(&mut self, name: &CStr, value: impl Into<u64>) -> Result {
        // SAFETY: By the invariant; the name is copied.
        to_result(unsafe { sys::rdma_nl_put_driver_u64(self.0, name.as_char_ptr(), value.into()) })
    }

    /// Adds a word, in the manner of [`Self::number`].
    pub fn text(&mut self, name: &CStr, value: &CStr) -> Result {
        let (name, value) = (name.as_char_ptr(), value.as_char_ptr());
        // SAFETY: By the invariant; both strings are copied.
        to_result(unsafe { sys::rdma_nl_put_driver_string(self.0, name, value) })
    }
}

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
    resource: Resource<'_, P>,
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
    ($name:ident, $core:ident, $object:ident, $variant:ident) => {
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
                let resource = Resource::$variant(&$object::<P>::state(object).driver);
                fill::<P>(message, (*object).device, resource)
            }
        }
    };
}

fill_verb!(qp, ib_qp, QpObject, Qp);
fill_verb!(cq, ib_cq, CqObject, Cq);
fill_verb!(srq, ib_srq, SrqObject, Srq);
fill_verb!(mr, ib_mr, MrObject, Mr);

// SPDX-License-Identifier: GPL-2.0-only

//! The references that `iw_cm` holds on queue pairs, which it finds by number.

use super::qp::{self, QpObject};
use crate::{
    iw::{
        alias::{Alias, Aliased},
        IwProvider,
    },
    provider::Provider,
    state::state,
    sys,
};
use core::ptr;
use kernel::{alloc::flags::GFP_KERNEL_ACCOUNT, prelude::*, rbtree::RBTreeNodeReservation};

pub(super) fn install<P: IwProvider>(ops: &mut sys::ib_device_ops) {
    ops.create_qp = Some(create::<P>);
    ops.destroy_qp = Some(destroy::<P>);
    ops.iw_get_qp = Some(get::<P>);
    ops.iw_add_ref = Some(add_ref);
    ops.iw_rem_ref = Some(put);
}

/// Runs `f` on the driver's object for a QP, unless that is being destroyed.
///
/// # Safety
///
/// `alias` was lent by a device of `P`'s.
pub(super) unsafe fn with<P: Provider>(alias: &Alias, f: impl FnOnce(&P::Qp) -> Result) -> Result {
    // SAFETY: The table holds only QPs of `P`'s that are set up, and the reference keeps this one
    // so.
    let call = |qp| f(&unsafe { QpObject::<P>::state(qp) }.driver);
    alias.handle.0.with(call).ok_or(EINVAL)?
}

/// # Safety
///
/// Only for the core to call, as `create_qp` of a device of `P`'s.
unsafe extern "C" fn create<P: Provider>(
    qp: *mut sys::ib_qp,
    attr: *mut sys::ib_qp_init_attr,
    udata: *mut sys::ib_udata,
) -> c_int {
    let Ok(node) = RBTreeNodeReservation::new(GFP_KERNEL_ACCOUNT) else {
        return ENOMEM.to_errno();
    };
    // SAFETY: These are the verb's arguments, and once it has succeeded the QP is set up.
    unsafe {
        let result = qp::create::<P>(qp, attr, udata);
        if result == 0 {
            let node = node.into_node(
                (*qp).qp_num,
                Aliased::new(QpObject::<P>::state(qp).handle()),
            );
            let _replaced = state::<P>((*qp).device).iwarp.qps.lock().insert(node);
        }
        result
    }
}

/// # Safety
///
/// Only for the core to call, as `destroy_qp` of a device of `P`'s.
unsafe extern "C" fn destroy<P: IwProvider>(
    qp: *mut sys::ib_qp,
    udata: *mut sys::ib_udata,
) -> c_int {
    // SAFETY: The core passes a live QP of `P`'s.
    let (device, object, number) = unsafe {
        (
            state::<P>((*qp).device),
            QpObject::<P>::state(qp),
            (*qp).qp_num,
        )
    };
    let _entry = device.iwarp.qps.lock().remove_node(&number);
    if object.handle().0.is_in_use() {
        device.driver.abort(&object.driver);
    }
    // SAFETY: These are the verb's arguments.
    unsafe { qp::destroy::<P>(qp, udata) }
}

/// Takes the reference at once: the QP could go before the `iw_add_ref` that always follows.
///
/// # Safety
///
/// Only for the core to call, as `iw_get_qp` of a device of `P`'s.
unsafe extern "C" fn get<P: Provider>(
    device: *mut sys::ib_device,
    number: c_int,
) -> *mut sys::ib_qp {
    // SAFETY: The core passes one of `P`'s devices.
    let tables = &unsafe { state::<P>(device) }.iwarp;
    let mut qps = tables.qps.lock();
    qps.get_mut(&(number as u32))
        .and_then(|qp| tables.unclaimed.lend(qp).ok())
        .unwrap_or(ptr::null_mut())
}

extern "C" fn add_ref(_qp: *mut sys::ib_qp) {}

/// # Safety
///
/// Only for the core to call, as `iw_rem_ref`.
unsafe extern "C" fn put(qp: *mut sys::ib_qp) {
    // SAFETY: The core gives back a pointer from `get`.
    unsafe { Alias::take_back(qp) }
}

// SPDX-License-Identifier: GPL-2.0-only

//! The callback that begins an iWARP connection.

use super::iw_qp;
use crate::{
    iw::{
        address, connection::Side, params::conn_params, port::ReservedPort, IwConnection,
        IwProvider,
    },
    object::errno,
    state::state,
    sys,
};
use kernel::prelude::*;

pub(super) fn install<P: IwProvider>(ops: &mut sys::ib_device_ops) {
    ops.iw_connect = Some(connect::<P>);
}

/// # Safety
///
/// Only for the core to call, as `iw_connect` of a device of `P`'s.
unsafe extern "C" fn connect<P: IwProvider>(
    id: *mut sys::iw_cm_id,
    params: *mut sys::iw_cm_conn_param,
) -> c_int {
    // SAFETY: These are the verb's arguments, for one of `P`'s devices.
    errno(|| unsafe {
        let (device, offer) = (state::<P>((*id).device), conn_params(&*params));
        let alias = device.iwarp.unclaimed.claim()?;
        let port = ReservedPort::for_caller(id, &device.netdev)?;
        let route = address::resolve(id, &device.netdev)?;
        iw_qp::with::<P>(&alias, |qp| {
            IwConnection::begin(id, Side::Active, port, |connection| {
                device.driver.connect(qp, &route, &offer, connection)
            })
        })
    })
}

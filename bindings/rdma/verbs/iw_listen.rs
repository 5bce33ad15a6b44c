// SPDX-License-Identifier: GPL-2.0-only

//! The callbacks that listen for iWARP connections, and answer requests.

use super::iw_qp;
use crate::{
    iw::{
        address,
        alias::Alias,
        connection::Side,
        params::{conn_params, private_data},
        port::ReservedPort,
        IwConnection, IwListener, IwProvider,
    },
    object::{errno, Owner},
    state::{state, DeviceState},
    sys,
};
use kbase::{netdev::TcpListener, rdma::ListenSpec};
use kernel::{
    error::to_result,
    prelude::*,
    sync::{atomic::Relaxed, Arc},
};

/// A listening id's `provider_data`. `_owner` is dropped first, so that no request is reported
/// while the listener stops.
struct Listening<P: IwProvider> {
    _owner: Owner<sys::iw_cm_id, ()>,
    _driver: P::Listener,
    _port: ReservedPort,
}

pub(super) fn install<P: IwProvider>(ops: &mut sys::ib_device_ops) {
    ops.iw_create_listen = Some(listen::<P>);
    ops.iw_destroy_listen = Some(close::<P>);
    ops.iw_accept = Some(accept::<P>);
    ops.iw_reject = Some(reject::<P>);
}

/// # Safety
///
/// Only for the core to call, as `iw_create_listen` of a device of `P`'s.
unsafe extern "C" fn listen<P: IwProvider>(id: *mut sys::iw_cm_id, backlog: c_int) -> c_int {
    errno(|| {
        let mut vlan_tci = 0;
        // SAFETY: The core passes an id on one of `P`'s devices, which lives until we fail or until
        // `close`; both drop the owner.
        let (device, local, tos, owner) = unsafe {
            let device = state::<P>((*id).device);
            let netdev = device.netdev.as_ptr().cast();
            to_result(sys::rs_rdma_iw_listen_vlan(id, netdev, &mut vlan_tci))?;
            let local = address::read(&(*id).m_local_addr)?;
            (device, local, (*id).tos, Owner::new(id, ())?)
        };
        let service = device.netdev.tcp_listener(local, vlan_tci);
        // While a device is being registered, rdma_cm adds every existing wildcard listener to it,
        // and gives the device up if one fails.
        let is_repeated = !device.iwarp.is_registered.load(Relaxed);
        // SAFETY: The shim only looks at the current task.
        let is_admin = !is_repeated && unsafe { sys::rs_rdma_iw_is_net_admin() };
        // The iSER target cannot be set up without a TCP listener on its own port.
        let hides_tcp = is_admin && service == Some(TcpListener::Kernel);
        // SAFETY: The id is this verb's.
        let port = match unsafe {
            ReservedPort::for_listener(id, &device.netdev, local, service.is_some())
        } {
            Err(_) if is_repeated || hides_tcp => ReservedPort::default(),
            port => port?,
        };
        let spec = ListenSpec {
            local,
            // SAFETY: The id is alive.
            is_afonly: unsafe { (*id).afonly() },
            hides_tcp,
            vlan_tci,
            tos,
            backlog: backlog.try_into()?,
        };
        let consumer = IwListener {
            id: owner.0.clone(),
            tables: device.iwarp.clone(),
        };
        let memory = KBox::new_uninit(GFP_KERNEL)?;
        let listening = memory.write(Listening::<P> {
            _driver: device.driver.listen(&spec, consumer)?,
            _owner: owner,
            _port: port,
        });
        // SAFETY: The field is the provider's.
        unsafe { (*id).provider_data = KBox::into_raw(listening).cast() };
        Ok(())
    })
}

/// # Safety
///
/// Only for the core to call, as `iw_destroy_listen` of a device of `P`'s.
unsafe extern "C" fn close<P: IwProvider>(id: *mut sys::iw_cm_id) -> c_int {
    // SAFETY: The core passes, once, an id that `listen` has set up.
    drop(unsafe { KBox::from_raw((*id).provider_data.cast::<Listening<P>>()) });
    0
}

/// Ends the connection that an earlier answer to this request is still making, and gives its QP.
fn undo_accept<P: IwProvider>(device: &DeviceState<P>, key: usize) -> Option<Arc<Alias>> {
    let alias = device.iwarp.accepts.withdraw(key)?;
    let abort = |qp: &P::Qp| {
        device.driver.abort(qp);
        Ok(())
    };
    // SAFETY: This device lent the alias. If the QP is going, that has aborted it.
    let _ = unsafe { iw_qp::with::<P>(&alias, abort) };
    Some(alias)
}

/// # Safety
///
/// Only for the core to call, as `iw_accept` of a device of `P`'s.
unsafe extern "C" fn accept<P: IwProvider>(
    id: *mut sys::iw_cm_id,
    params: *mut sys::iw_cm_conn_param,
) -> c_int {
    // SAFETY: These are the verb's arguments, for one of `P`'s devices.
    let (device, key) = unsafe { (state::<P>((*id).device), (*id).provider_data.addr()) };
    let tables = &device.iwarp;
    if let Some(earlier) = undo_accept(device, key) {
        // SAFETY: The core took a reference for the earlier accept. No event has made it give that
        // back, and it has just overwritten its pointer with this accept's.
        unsafe { Alias::take_back(earlier.as_lent()) };
        return EINVAL.to_errno();
    }
    // SAFETY: These are the verb's arguments, for one of `P`'s devices.
    errno(|| unsafe {
        let (request, offer) = (tables.take_request(key)?, conn_params(&*params));
        let alias = tables.unclaimed.claim()?;
        let side = Side::Passive(tables.accepts.add(key, alias.clone())?);
        iw_qp::with::<P>(&alias, |qp| {
            IwConnection::begin(id, side, ReservedPort::default(), |connection| {
                request.accept(qp, &offer, connection)
            })
        })
    })
}

/// # Safety
///
/// Only for the core to call, as `iw_reject` of a device of `P`'s.
unsafe extern "C" fn reject<P: IwProvider>(
    id: *mut sys::iw_cm_id,
    data: *const c_void,
    len: u8,
) -> c_int {
    // SAFETY: These are the verb's arguments, for one of `P`'s devices.
    let (device, key) = unsafe { (state::<P>((*id).device), (*id).provider_data.addr()) };
    let tables = &device.iwarp;
    if let Some(earlier) = undo_accept(device, key) {
        // SAFETY: The core took a reference for the accept, which is withdrawn only once. The id is
        // now idle or going, so all that follows this verb is to give that back.
        unsafe { earlier.abandon() };
        return EINVAL.to_errno();
    }
    // SAFETY: These are the verb's arguments.
    errno(|| unsafe {
        tables
            .take_request(key)?
            .reject(private_data(data, len.into()))
    })
}

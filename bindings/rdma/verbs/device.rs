// SPDX-License-Identifier: GPL-2.0-only

//! The callbacks that concern the whole device.

use crate::{attr::Link, provider::Provider, state::state, sys};
use kbase::cfi;
use kernel::prelude::*;

/// # Safety
///
/// Only for the core to call, as `query_device` of a device of `P`'s.
unsafe extern "C" fn query_device<P: Provider>(
    device: *mut sys::ib_device,
    attr: *mut sys::ib_device_attr,
    udata: *mut sys::ib_udata,
) -> c_int {
    // SAFETY: The core passes one of `P`'s devices and zeroed attributes for us to fill.
    let (state, attr) = unsafe { (state::<P>(device), &mut *attr) };
    state.driver.query_device().write(attr);
    if state.local_dma_lkey {
        attr.kernel_cap_flags = sys::IBK_LOCAL_DMA_LKEY.into();
    }
    // SAFETY: `udata` is null or the running command's.
    unsafe { sys::rs_rdma_no_udata_io(udata) }
}

/// # Safety
///
/// Only for the core to call, as `query_port` of a device of `P`'s.
unsafe extern "C" fn query_port<P: Provider>(
    device: *mut sys::ib_device,
    _port: u32,
    attr: *mut sys::ib_port_attr,
) -> c_int {
    // SAFETY: The core passes one of `P`'s devices and initialised attributes for us to fill.
    let (state, attr) = unsafe { (state::<P>(device), &mut *attr) };
    let link = Link {
        up: state.netdev.is_running() && state.netdev.has_carrier(),
        mtu: state.netdev.mtu(),
    };
    state.driver.query_port(link).write(attr);
    attr.gid_tbl_len = state.transport.gids.into();
    attr.pkey_tbl_len = state.transport.pkeys;
    0
}

/// # Safety
///
/// Only for the core to call, as `get_port_immutable` of a device of `P`'s.
unsafe extern "C" fn port_immutable<P: Provider>(
    device: *mut sys::ib_device,
    _port: u32,
    out: *mut sys::ib_port_immutable,
) -> c_int {
    // SAFETY: The core passes one of `P`'s devices and an output for us to write.
    unsafe {
        let transport = state::<P>(device).transport;
        out.write(sys::ib_port_immutable {
            pkey_tbl_len: transport.pkeys.into(),
            gid_tbl_len: transport.gids.into(),
            core_cap_flags: transport.core_caps,
            max_mad_size: transport.mad_size,
        });
    }
    0
}

extern "C" fn link_layer(_device: *mut sys::ib_device, _port: u32) -> cfi::rdma_link_layer {
    cfi::rdma_link_layer(sys::IB_LINK_LAYER_ETHERNET)
}

/// # Safety
///
/// Only for the core to call, as `get_dev_fw_str` of a device of `P`'s.
unsafe extern "C" fn firmware_text<P: Provider>(device: *mut sys::ib_device, out: *mut c_char) {
    // SAFETY: The core passes one of `P`'s devices and a buffer for a firmware version.
    unsafe { sys::rs_rdma_copy_fw_str(out, state::<P>(device).firmware.as_char_ptr()) }
}

/// RoCE has one partition: the default one, with full membership.
///
/// # Safety
///
/// Only for the core to call, as `query_pkey`.
pub(super) unsafe extern "C" fn query_pkey(
    _device: *mut sys::ib_device,
    _port: u32,
    index: u16,
    pkey: *mut u16,
) -> c_int {
    if index != 0 {
        return EINVAL.to_errno();
    }
    // SAFETY: The output is ours to write.
    unsafe { pkey.write(0xffff) };
    0
}

/// The only GID is the MAC address, padded with zeros.
///
/// # Safety
///
/// Only for the core to call, as `query_gid` of a device of `P`'s.
pub(super) unsafe extern "C" fn query_gid<P: Provider>(
    device: *mut sys::ib_device,
    _port: u32,
    _index: c_int,
    out: *mut sys::ib_gid,
) -> c_int {
    let mut raw = [0; 16];
    // SAFETY: The core passes one of `P`'s devices and an output for us to write.
    unsafe {
        raw[..6].copy_from_slice(&state::<P>(device).netdev.mac());
        out.write(sys::ib_gid { raw });
    }
    0
}

pub(crate) fn install<P: Provider>(ops: &mut sys::ib_device_ops) {
    ops.query_device = Some(query_device::<P>);
    ops.query_port = Some(query_port::<P>);
    ops.get_port_immutable = Some(port_immutable::<P>);
    ops.get_link_layer = Some(cfi::as_generated(
        link_layer as unsafe extern "C" fn(_, _) -> _,
    ));
    ops.get_dev_fw_str = Some(firmware_text::<P>);
}

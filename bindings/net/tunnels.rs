// SPDX-License-Identifier: GPL-2.0-only

//! Which tunnels' packets are left to the device.

use crate::{
    callback::{callbacks, Call},
    interface::Shared,
    sys::{self, net_device},
};
use core::{mem::MaybeUninit, sync::atomic::Ordering::Relaxed};
use kernel::prelude::*;

/// A kind of tunnel over UDP. The device recognises each at one port.
#[derive(Clone, Copy)]
pub enum UdpTunnel {
    /// VXLAN.
    Vxlan,
    /// GENEVE.
    Geneve,
}

/// The stack's description of the two ports, whose tables are in the order of [`UdpTunnel`].
pub(crate) fn info() -> *const sys::udp_tunnel_nic_info {
    const INFO: &sys::udp_tunnel_nic_info = &{
        // SAFETY: The fields are optional functions, a pointer that may be null, and numbers.
        let mut info: sys::udp_tunnel_nic_info = unsafe { MaybeUninit::zeroed().assume_init() };
        info.set_port = Some(set_port);
        info.unset_port = Some(unset_port);
        let [vxlan, geneve, ..] = &mut info.tables;
        (vxlan.n_entries, geneve.n_entries) = (1, 1);
        vxlan.tunnel_types = sys::udp_parsable_tunnel_type_UDP_TUNNEL_TYPE_VXLAN;
        geneve.tunnel_types = sys::udp_parsable_tunnel_type_UDP_TUNNEL_TYPE_GENEVE;
        info
    };
    INFO
}

fn change_port(call: Call<'_>, table: u32, port: u16) -> Result {
    let [vxlan, geneve] = &call.shared.tunnel_ports;
    let (tunnel, offloaded) = match table {
        0 => (UdpTunnel::Vxlan, vxlan),
        _ => (UdpTunnel::Geneve, geneve),
    };
    offloaded.store(0, Relaxed);
    call.ops.set_tunnel_port(tunnel, port)?;
    offloaded.store(port.into(), Relaxed);
    Ok(())
}

callbacks! {
    fn set_port(call, table: u32, _entry: u32, tunnel: &mut sys::udp_tunnel_info) -> Result {
        change_port(call, table, u16::from_be(tunnel.port))
    }

    fn unset_port(call, table: u32, _entry: u32, _tunnel: &mut sys::udp_tunnel_info) -> Result {
        change_port(call, table, 0)
    }
}

/// # Safety
///
/// Only the stack calls this, as `ndo_features_check`.
pub(crate) unsafe extern "C" fn check_features(
    skb: *mut sys::sk_buff,
    dev: *mut net_device,
    features: u64,
) -> u64 {
    // SAFETY: This is a callback of `dev`, for a packet that it is about to send.
    unsafe {
        let [vxlan, geneve] = &Shared::of(dev).tunnel_ports;
        sys::rs_net_features_check(skb, features, vxlan.load(Relaxed), geneve.load(Relaxed))
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! Socket addresses, and the route to a peer.

use crate::sys;
use core::net::{IpAddr, SocketAddr};
use kbase::{netdev::NetDevRef, rdma::Route};
use kernel::{error::to_result, prelude::*};

pub(crate) fn read(storage: &sys::__kernel_sockaddr_storage) -> Result<SocketAddr> {
    let mut plain = sys::rs_rdma_ip_port {
        ip: [0; 16],
        port: 0,
        is_ipv6: false,
    };
    // SAFETY: Both are valid, and the storage holds any kind of address.
    to_result(unsafe { sys::rs_rdma_sockaddr_read(storage, &mut plain) })?;
    let ip = match plain.ip {
        octets if plain.is_ipv6 => IpAddr::from(octets),
        [a, b, c, d, ..] => IpAddr::from([a, b, c, d]),
    };
    Ok(SocketAddr::new(ip, plain.port))
}

pub(crate) fn write(address: SocketAddr, storage: &mut sys::__kernel_sockaddr_storage) {
    let mut plain = sys::rs_rdma_ip_port {
        ip: [0; 16],
        port: address.port(),
        is_ipv6: address.is_ipv6(),
    };
    match address.ip() {
        IpAddr::V4(ip) => plain.ip[..4].copy_from_slice(&ip.octets()),
        IpAddr::V6(ip) => plain.ip = ip.octets(),
    }
    // SAFETY: Both are valid, and the storage holds any kind of address.
    unsafe { sys::rs_rdma_sockaddr_write(&plain, storage) }
}

/// Looks up the route and the neighbour, in the namespace of `netdev`.
///
/// # Safety
///
/// `id` is the argument of the running `iw_connect` verb.
pub(crate) unsafe fn resolve(id: *mut sys::iw_cm_id, netdev: &NetDevRef) -> Result<Route> {
    let (mut next_hop, mut vlan_tci) = ([0; 6], 0);
    // SAFETY: The id and the interface are alive, and the outputs are large enough.
    unsafe {
        let (netdev, mac) = (netdev.as_ptr().cast(), next_hop.as_mut_ptr());
        to_result(sys::rs_rdma_iw_resolve(id, netdev, mac, &mut vlan_tci))?;
        Ok(Route {
            local: read(&(*id).m_local_addr)?,
            remote: read(&(*id).m_remote_addr)?,
            next_hop,
            vlan_tci,
            tos: (*id).tos,
        })
    }
}

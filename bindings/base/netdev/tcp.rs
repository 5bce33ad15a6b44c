// SPDX-License-Identifier: GPL-2.0-only

//! The host's settings that a TCP connection follows, for a device that runs TCP itself.

use super::{octets, NetDevRef};
use crate::sys;
use core::net::{IpAddr, SocketAddr};

/// When to probe an idle connection, and when to give it up.
#[derive(Clone, Copy, Debug)]
pub struct Keepalive {
    /// Milliseconds of silence before the first probe.
    pub idle_ms: u32,
    /// Milliseconds between probes.
    pub interval_ms: u32,
    /// How many probes may go unanswered.
    pub probes: u8,
}

/// Whose socket listens on a TCP port.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TcpListener {
    /// The socket is a process's.
    Process,
    /// The socket is that of a service in the kernel.
    Kernel,
}

impl NetDevRef {
    /// The least of the MTUs of this interface, of its VLAN `vlan_id`, and of the route, if any.
    pub fn path_mtu(&self, local: IpAddr, remote: IpAddr, vlan_id: u16) -> u32 {
        let (from, to, is_ipv6) = (octets(local), octets(remote), local.is_ipv6());
        // SAFETY: The interface is valid by the invariant, and both addresses have 16 bytes.
        unsafe {
            sys::rs_base_netdev_path_mtu(
                self.as_ptr(),
                vlan_id,
                from.as_ptr(),
                to.as_ptr(),
                is_ipv6,
            )
        }
    }

    /// Who in the host's TCP would take a SYN for `local` that came here with the tag `vlan_tci`.
    pub fn tcp_listener(&self, local: SocketAddr, vlan_tci: u16) -> Option<TcpListener> {
        let (ip, port, mut has_file) = (octets(local.ip()), local.port(), false);
        // SAFETY: The interface is valid by the invariant, and the address has 16 bytes.
        let exists = unsafe {
            sys::rs_base_netdev_tcp_listener(
                self.as_ptr(),
                vlan_tci,
                ip.as_ptr(),
                port,
                local.is_ipv6(),
                &mut has_file,
            )
        };
        exists.then_some(if has_file {
            TcpListener::Process
        } else {
            TcpListener::Kernel
        })
    }

    /// The `net.ipv4.tcp_keepalive_*` settings of this interface's namespace.
    pub fn keepalive(&self) -> Keepalive {
        let (mut idle_ms, mut interval_ms) = (0, 0);
        // SAFETY: The interface is valid by the invariant, and so are the outputs.
        let probes =
            unsafe { sys::rs_base_netdev_keepalive(self.as_ptr(), &mut idle_ms, &mut interval_ms) };
        Keepalive {
            idle_ms,
            interval_ms,
            probes,
        }
    }
}

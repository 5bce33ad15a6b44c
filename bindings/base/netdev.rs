// SPDX-License-Identifier: GPL-2.0-only

//! A reference to a network interface, for code that does not drive it.

mod tcp;

pub use tcp::{Keepalive, TcpListener};

use crate::sys;
use core::{net::IpAddr, ptr::NonNull};
use kernel::prelude::*;

/// An IPv4 address takes the first four bytes.
fn octets(ip: IpAddr) -> [u8; 16] {
    match ip {
        IpAddr::V4(ip) => (u128::from(ip.to_bits()) << 96).to_be_bytes(),
        IpAddr::V6(ip) => ip.octets(),
    }
}

/// A counted reference to a `struct net_device`. Unregistering the interface waits for it.
///
/// # Invariants
///
/// The pointer is to an Ethernet `struct net_device`, on which this value holds a reference.
pub struct NetDevRef(NonNull<c_void>);

// SAFETY: Any thread may take and drop references, and read what the methods read.
unsafe impl Send for NetDevRef {}
// SAFETY: As above.
unsafe impl Sync for NetDevRef {}

impl NetDevRef {
    /// Takes a new reference.
    ///
    /// # Safety
    ///
    /// `netdev` points to an Ethernet `struct net_device` that is registered or otherwise referred
    /// to during the call.
    pub unsafe fn from_raw(netdev: NonNull<c_void>) -> Self {
        // SAFETY: The caller vouches for the pointer.
        unsafe { sys::rs_base_netdev_hold(netdev.as_ptr()) };
        Self(netdev)
    }

    /// The `struct net_device`, valid while `self` lives.
    pub fn as_ptr(&self) -> *mut c_void {
        self.0.as_ptr()
    }

    /// The current hardware address.
    pub fn mac(&self) -> [u8; 6] {
        let mut mac = [0; 6];
        // SAFETY: The interface is valid by the invariant, and `mac` holds an Ethernet address.
        unsafe { sys::rs_base_netdev_mac(self.as_ptr(), mac.as_mut_ptr()) };
        mac
    }

    /// The current MTU.
    pub fn mtu(&self) -> u32 {
        // SAFETY: The interface is valid by the invariant.
        unsafe { sys::rs_base_netdev_mtu(self.as_ptr()) }
    }

    /// Whether any interface in this one's namespace has the address `ip`. False unless this one
    /// is registered.
    pub fn host_has(&self, ip: IpAddr) -> bool {
        let octets = octets(ip);
        // SAFETY: The interface is valid by the invariant, and `octets` has 16 bytes.
        unsafe { sys::rs_base_netdev_host_has_ip(self.as_ptr(), octets.as_ptr(), ip.is_ipv6()) }
    }

    /// Whether the administrator has set the interface up.
    pub fn is_running(&self) -> bool {
        // SAFETY: The interface is valid by the invariant.
        unsafe { sys::rs_base_netdev_is_running(self.as_ptr()) }
    }

    /// Whether the interface has a link.
    pub fn has_carrier(&self) -> bool {
        // SAFETY: The interface is valid by the invariant.
        unsafe { sys::rs_base_netdev_has_carrier(self.as_ptr()) }
    }
}

impl Clone for NetDevRef {
    fn clone(&self) -> Self {
        // SAFETY: `self` refers to the interface during the call.
        unsafe { Self::from_raw(self.0) }
    }
}

impl Drop for NetDevRef {
    fn drop(&mut self) {
        // SAFETY: By the invariant there is a reference to give up.
        unsafe { sys::rs_base_netdev_put(self.as_ptr()) };
    }
}

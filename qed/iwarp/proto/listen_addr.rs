// SPDX-License-Identifier: GPL-2.0-only

//! Which listener a SYN is for. Free of I/O.

use core::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

/// Where a listener listens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ListenAddr {
    address: IpAddr,
    number: u16,
    vlan_id: u16,
    is_dual_stack: bool,
}

impl ListenAddr {
    /// A wildcard address covers every VLAN. `::` also covers IPv4, unless `is_afonly`.
    pub(crate) fn new(local: SocketAddr, vlan_id: u16, is_afonly: bool) -> Self {
        let address = local.ip();
        Self {
            address,
            number: local.port(),
            vlan_id: if address.is_unspecified() { 0 } else { vlan_id },
            is_dual_stack: address == Ipv6Addr::UNSPECIFIED && !is_afonly,
        }
    }

    /// Looks up the addresses that take a SYN for this one until one is found: itself, its family's
    /// wildcard, and that of both families.
    pub(crate) fn find<T>(self, look_up: impl Fn(Self) -> Option<T>) -> Option<T> {
        let wildcard = |any, is_afonly| Self::new(SocketAddr::new(any, self.number), 0, is_afonly);
        let own_family = match self.address {
            IpAddr::V4(_) => wildcard(Ipv4Addr::UNSPECIFIED.into(), true),
            IpAddr::V6(_) => wildcard(Ipv6Addr::UNSPECIFIED.into(), true),
        };
        let both = wildcard(Ipv6Addr::UNSPECIFIED.into(), false);
        [self, own_family, both].into_iter().find_map(look_up)
    }
}

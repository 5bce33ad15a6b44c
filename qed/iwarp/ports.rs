// SPDX-License-Identifier: GPL-2.0-only

//! Which listener a SYN is for. Free of I/O.

use super::table::Key;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

/// Where a listener listens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Port {
    address: IpAddr,
    number: u16,
    vlan_id: u16,
}

impl Key for Port {
    fn spread(&self) -> usize {
        self.number.into()
    }
}

impl Port {
    /// A wildcard address covers every VLAN.
    pub(super) fn new(local: SocketAddr, vlan_id: u16) -> Self {
        let address = local.ip();
        Self {
            address,
            number: local.port(),
            vlan_id: if address.is_unspecified() { 0 } else { vlan_id },
        }
    }

    /// The port that takes a SYN for this one: itself, or else its family's wildcard.
    pub(super) fn find(self, is_open: impl Fn(&Self) -> bool) -> Option<Self> {
        let any = match self.address {
            IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
            IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
        };
        let wildcard = Self::new(SocketAddr::new(any, self.number), 0);
        [self, wildcard].into_iter().find(is_open)
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! The headers below the InfiniBand transport, and the invariant CRC that covers them.

use std::net::{Ipv4Addr, Ipv6Addr};

use bytes::{Buf, BufMut};

use crate::packet::{checksum, insert_vlan_tag, set_be16, ETHERTYPE_VLAN, UDP};

pub const ICRC_SIZE: usize = 4;
pub const GRH_SIZE: usize = 40;
const IPV4_SIZE: usize = 20;
const UDP_SIZE: usize = 8;
const BTH_SIZE: usize = 12;

const UDP_PORT: u16 = 4791;
const NEXT_HEADER_BTH: u8 = 0x1b;
const DONT_FRAGMENT: u16 = 0x4000;
const VLAN_ID: u16 = 0xfff;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    V1,
    Ipv4,
    Ipv6,
}

impl Flavor {
    fn ethertype(self) -> u16 {
        match self {
            Self::V1 => 0x8915,
            Self::Ipv4 => 0x0800,
            Self::Ipv6 => 0x86dd,
        }
    }

    /// The sizes of the GRH or IP header, and of the UDP header.
    fn header_sizes(self) -> (usize, usize) {
        match self {
            Self::V1 => (GRH_SIZE, 0),
            Self::Ipv4 => (IPV4_SIZE, UDP_SIZE),
            Self::Ipv6 => (GRH_SIZE, UDP_SIZE),
        }
    }
}

/// An IPv4 address is the last four bytes of an otherwise empty GID, as ramrods have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub mac: [u8; 6],
    pub gid: Ipv6Addr,
}

#[derive(Clone, Copy, Debug)]
pub struct Route {
    pub flavor: Flavor,
    pub source: Address,
    pub destination: Address,
    /// The whole tag. With VLAN 0, frames have none.
    pub vlan: u16,
    pub traffic_class: u8,
    pub hop_limit: u8,
    pub flow_label: u32,
    pub source_port: u16,
}

impl Route {
    pub fn set_priority(&mut self, priority: u8) {
        self.vlan = (self.vlan & VLAN_ID) | (u16::from(priority) << 13);
    }

    /// Wraps a packet that starts with its base transport header.
    pub fn frame(&self, transport: &[u8]) -> Vec<u8> {
        let mut frame = [self.destination.mac, self.source.mac].concat();
        if self.vlan & VLAN_ID != 0 {
            insert_vlan_tag(&mut frame, self.vlan);
        }
        frame.put_u16(self.flavor.ethertype());
        let network = frame.len();
        let (_, udp_size) = self.flavor.header_sizes();
        let length = (udp_size + transport.len() + ICRC_SIZE) as u16;
        match self.flavor {
            Flavor::V1 => self.put_grh(&mut frame, length, NEXT_HEADER_BTH),
            Flavor::Ipv6 => self.put_grh(&mut frame, length, UDP),
            Flavor::Ipv4 => self.put_ipv4(&mut frame, length),
        }
        if udp_size > 0 {
            for field in [self.source_port, UDP_PORT, length, 0] {
                frame.put_u16(field);
            }
        }
        frame.put_slice(transport);
        frame.put_u32_le(icrc(self.flavor, &frame[network..]));
        frame
    }

    fn put_grh(&self, frame: &mut Vec<u8>, length: u16, next_header: u8) {
        frame.put_u32(
            (6 << 28) | (u32::from(self.traffic_class) << 20) | (self.flow_label & 0xf_ffff),
        );
        frame.put_u16(length);
        frame.put_slice(&[next_header, self.hop_limit]);
        frame.put_u128(self.source.gid.to_bits());
        frame.put_u128(self.destination.gid.to_bits());
    }

    fn put_ipv4(&self, frame: &mut Vec<u8>, length: u16) {
        let start = frame.len();
        frame.put_slice(&[0x45, self.traffic_class]);
        for field in [IPV4_SIZE as u16 + length, 0, DONT_FRAGMENT] {
            frame.put_u16(field);
        }
        frame.put_slice(&[self.hop_limit, UDP, 0, 0]);
        frame.put_u32(self.source.gid.to_bits() as u32);
        frame.put_u32(self.destination.gid.to_bits() as u32);
        let sum = checksum(&[&frame[start..]]);
        set_be16(frame, start + 10, sum);
    }

    /// Whether a frame has come from the far end of this route.
    pub fn is_answered_by(&self, frame: &RoceFrame<'_>) -> bool {
        (frame.flavor, frame.vlan & VLAN_ID) == (self.flavor, self.vlan & VLAN_ID)
            && frame.destination == self.source
            && frame.source.gid == self.destination.gid
    }
}

/// A RoCE frame, taken apart down to the transport.
pub struct RoceFrame<'a> {
    pub flavor: Flavor,
    pub source: Address,
    pub destination: Address,
    pub vlan: u16,
    /// Where the GRH or IP header starts in the frame.
    pub network_offset: usize,
    /// From that header to the end of the frame.
    rest: &'a [u8],
    /// How much of `rest` is the packet with its ICRC, by that header's word.
    stated: usize,
}

impl<'a> RoceFrame<'a> {
    /// `None` if the frame is not RoCE.
    pub fn parse(frame: &'a [u8]) -> Option<Self> {
        let (&destination_mac, rest) = frame.split_first_chunk()?;
        let (&source_mac, mut rest) = rest.split_first_chunk()?;
        let (mut ethertype, mut vlan) = (rest.try_get_u16().ok()?, 0);
        if ethertype == ETHERTYPE_VLAN {
            (vlan, ethertype) = (rest.try_get_u16().ok()?, rest.try_get_u16().ok()?);
        }
        let flavors = [Flavor::V1, Flavor::Ipv4, Flavor::Ipv6];
        let flavor = flavors.into_iter().find(|f| f.ethertype() == ethertype)?;
        let (network_size, udp_size) = flavor.header_sizes();
        let headers = rest.get(..network_size + udp_size + BTH_SIZE)?;
        let field = |at: usize| (&headers[at..]).get_u16();
        let to_our_port = field(network_size + 2) == UDP_PORT;
        let (ours, stated, gids) = if flavor == Flavor::Ipv4 {
            let gid = |at: usize| Ipv4Addr::from((&headers[at..]).get_u32()).to_ipv6_compatible();
            let plain = headers[0] == 0x45 && field(6) & !DONT_FRAGMENT == 0;
            let ours = plain && headers[9] == UDP && to_our_port;
            (ours, field(2).into(), [12, 16].map(gid))
        } else {
            let gid = |at: usize| Ipv6Addr::from((&headers[at..]).get_u128());
            let ours = flavor == Flavor::V1 || (headers[6] == UDP && to_our_port);
            (ours, GRH_SIZE + usize::from(field(4)), [8, 24].map(gid))
        };
        let address = |mac, gid| Address { mac, gid };
        (ours && stated >= headers.len() + ICRC_SIZE).then(|| Self {
            flavor,
            source: address(source_mac, gids[0]),
            destination: address(destination_mac, gids[1]),
            vlan,
            network_offset: frame.len() - rest.len(),
            rest,
            stated,
        })
    }

    /// Whether the frame lacks exactly its ICRC, as one from the host does.
    pub fn awaits_icrc(&self) -> bool {
        self.rest.len() + ICRC_SIZE == self.stated
    }

    /// The size of the frame, without any padding that Ethernet has added.
    pub fn size(&self) -> usize {
        self.network_offset + self.stated
    }

    /// The GRH or IP header.
    pub fn network(&self) -> &'a [u8] {
        &self.rest[..self.flavor.header_sizes().0]
    }

    /// The packet from its base transport header on, if its length and checksums are right.
    pub fn transport(&self) -> Option<&'a [u8]> {
        let (covered, crc) = self.rest.get(..self.stated)?.split_last_chunk()?;
        let (network_size, udp_size) = self.flavor.header_sizes();
        let intact = u32::from_le_bytes(*crc) == icrc(self.flavor, covered)
            && (self.flavor != Flavor::Ipv4 || checksum(&[self.network()]) == 0);
        intact.then(|| &covered[network_size + udp_size..])
    }
}

/// The CRC of a packet from its GRH or IP header on, with what a router may change set to ones.
pub fn icrc(flavor: Flavor, packet: &[u8]) -> u32 {
    let (network_size, udp_size) = flavor.header_sizes();
    let bth = network_size + udp_size;
    let (headers, payload) = packet.split_at(bth + BTH_SIZE);
    let mut masked = headers.to_vec();
    let variant: &[usize] = match flavor {
        Flavor::Ipv4 => &[1, 8, 10, 11, bth - 2, bth - 1, bth + 4],
        Flavor::Ipv6 => &[1, 2, 3, 7, bth - 2, bth - 1, bth + 4],
        Flavor::V1 => &[1, 2, 3, 7, bth + 4],
    };
    for &at in variant {
        masked[at] = 0xff;
    }
    if flavor != Flavor::Ipv4 {
        masked[0] |= 0x0f;
    }
    let mut crc = crc32fast::Hasher::new();
    // These stand in for InfiniBand's local route header.
    crc.update(&[0xff; 8]);
    crc.update(&masked);
    crc.update(payload);
    crc.finalize()
}

// SPDX-License-Identifier: GPL-2.0-only

//! Recognises the frames that open a TCP connection. Free of I/O.

#![deny(clippy::arithmetic_side_effects)]

use core::net::{IpAddr, SocketAddr};

const ETHERTYPE_VLAN: u16 = 0x8100;
const ETHERTYPE_IPV4: u16 = 0x0800;
const ETHERTYPE_IPV6: u16 = 0x86dd;
const PROTOCOL_TCP: u8 = 6;
/// The "more fragments" bit and the fragment offset.
const FRAGMENT: u16 = 0x3fff;
/// The shortest IPv4 header, and the shortest TCP header.
const MIN_HEADER: usize = 20;
const SYN: u8 = 0x02;
const FIN_SYN_RST_ACK: u8 = 0x17;

/// A request for a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Syn {
    pub(crate) destination_mac: [u8; 6],
    pub(crate) source_mac: [u8; 6],
    /// The VLAN id and priority, or 0 for no tag.
    pub(crate) vlan_tci: u16,
    pub(crate) local: SocketAddr,
    pub(crate) remote: SocketAddr,
}

/// What an IP header says.
struct Network<'a> {
    source: IpAddr,
    destination: IpAddr,
    payload_length: usize,
    rest: &'a [u8],
}

/// Parses `headers`, the start of a frame of `frame_length` bytes, into the SYN and its TCP
/// header. All but a plain, whole, unfragmented SYN gives `None`.
pub(crate) fn parse(headers: &[u8], frame_length: usize) -> Option<(Syn, &[u8])> {
    let (&destination_mac, rest) = headers.split_first_chunk()?;
    let (&source_mac, rest) = rest.split_first_chunk()?;
    let (vlan_tci, rest) = match word(rest, 0)? {
        ETHERTYPE_VLAN => (word(rest, 2)?, rest.get(4..)?),
        _ => (0, rest),
    };
    let network = match word(rest, 0)? {
        ETHERTYPE_IPV4 => ipv4(rest.get(2..)?)?,
        ETHERTYPE_IPV6 => ipv6(rest.get(2..)?)?,
        _ => return None,
    };
    let tcp_offset = headers.len().checked_sub(network.rest.len())?;
    let [data_offset, flags] = bytes(network.rest, 12)?;
    let tcp = network.rest.get(..usize::from(data_offset >> 4) << 2)?;
    let whole = tcp_offset.checked_add(network.payload_length)? <= frame_length
        && (MIN_HEADER..=network.payload_length).contains(&tcp.len());
    let syn = Syn {
        destination_mac,
        source_mac,
        vlan_tci,
        local: SocketAddr::new(network.destination, word(tcp, 2)?),
        remote: SocketAddr::new(network.source, word(tcp, 0)?),
    };
    (whole && flags & FIN_SYN_RST_ACK == SYN).then_some((syn, tcp))
}

fn ipv4(packet: &[u8]) -> Option<Network<'_>> {
    let [first] = bytes(packet, 0)?;
    let header_length = usize::from(first & 0xf) << 2;
    let plain = first >> 4 == 4
        && header_length >= MIN_HEADER
        && word(packet, 6)? & FRAGMENT == 0
        && bytes(packet, 9)? == [PROTOCOL_TCP];
    plain.then_some(Network {
        source: bytes::<4>(packet, 12)?.into(),
        destination: bytes::<4>(packet, 16)?.into(),
        payload_length: usize::from(word(packet, 2)?).checked_sub(header_length)?,
        rest: packet.get(header_length..)?,
    })
}

fn ipv6(packet: &[u8]) -> Option<Network<'_>> {
    let [first] = bytes(packet, 0)?;
    let plain = first >> 4 == 6 && bytes(packet, 6)? == [PROTOCOL_TCP];
    plain.then_some(Network {
        source: bytes::<16>(packet, 8)?.into(),
        destination: bytes::<16>(packet, 24)?.into(),
        payload_length: word(packet, 4)?.into(),
        rest: packet.get(40..)?,
    })
}

fn bytes<const N: usize>(data: &[u8], offset: usize) -> Option<[u8; N]> {
    data.get(offset..)?.first_chunk().copied()
}

fn word(data: &[u8], offset: usize) -> Option<u16> {
    bytes(data, offset).map(u16::from_be_bytes)
}

// SPDX-License-Identifier: GPL-2.0-only

//! Finds the headers in an Ethernet frame, and computes their checksums.

use std::ops::Range;
use std::str::FromStr;

use anyhow::Context;
use etherparse::checksum::Sum16BitWords;
use etherparse::{EtherType, Ipv4HeaderSlice, Ipv6HeaderSlice};

pub const ETHERNET_HEADER: usize = 14;
pub const VLAN_TAG: usize = 4;
pub const TCP: u8 = 6;
pub const UDP: u8 = 17;
pub const ETHERTYPE_VLAN: u16 = 0x8100;

const ADDRESSES: usize = 12;
const IPV6_HEADER: usize = 40;
const IPV6_HOP_BY_HOP: u8 = 0;
const IPV6_DESTINATION_OPTIONS: u8 = 60;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mac(pub [u8; 6]);

impl Mac {
    pub const BROADCAST: Self = Self([0xff; 6]);

    /// The frame must hold an Ethernet header.
    pub fn destination(frame: &[u8]) -> Self {
        Self(std::array::from_fn(|index| frame[index]))
    }

    pub fn is_multicast(self) -> bool {
        self.0[0] & 1 != 0
    }
}

impl FromStr for Mac {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let bytes: Option<Vec<u8>> = text
            .trim()
            .split([':', '-'])
            .map(|byte| u8::from_str_radix(byte, 16).ok())
            .collect();
        let mac = bytes.and_then(|bytes| bytes.try_into().ok());
        mac.map(Self)
            .context("expected six bytes, such as 02:00:00:00:00:01")
    }
}

pub fn be16(bytes: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_be_bytes(*bytes.get(at..)?.first_chunk()?))
}

pub fn set_be16(bytes: &mut [u8], at: usize, value: u16) {
    bytes[at..at + 2].copy_from_slice(&value.to_be_bytes());
}

pub fn vlan_tag(frame: &[u8]) -> Option<u16> {
    be16(frame, ADDRESSES)
        .filter(|&kind| kind == ETHERTYPE_VLAN)
        .and(be16(frame, ADDRESSES + 2))
}

pub fn insert_vlan_tag(frame: &mut Vec<u8>, tag: u16) {
    frame.splice(
        ADDRESSES..ADDRESSES,
        [ETHERTYPE_VLAN, tag].into_iter().flat_map(u16::to_be_bytes),
    );
}

pub fn without_vlan_tag(frame: &[u8]) -> Vec<u8> {
    [&frame[..ADDRESSES], &frame[ADDRESSES + VLAN_TAG..]].concat()
}

/// The Internet checksum. Only the last part may have an odd length.
pub fn checksum(parts: &[&[u8]]) -> u16 {
    let sum = (parts.iter()).fold(Sum16BitWords::new(), |sum, part| sum.add_slice(part));
    u16::from_be(sum.ones_complement())
}

/// Where the parts of an IP packet lie in its frame. They are offsets, as offloads edit it in
/// place.
#[derive(Clone, Debug)]
pub struct Ip {
    pub v6: bool,
    pub start: usize,
    pub protocol: u8,
    pub fragment: bool,
    /// Where the transport header starts.
    pub transport: usize,
    /// The end by the header's own length field, which a frame may not bear out.
    pub end: usize,
}

impl Ip {
    pub fn find(frame: &[u8]) -> Option<Self> {
        let start = ETHERNET_HEADER + vlan_tag(frame).map_or(0, |_| VLAN_TAG);
        Self::at(frame, start, be16(frame, start - 2)?)
    }

    /// The packet at `start`, if `ethertype` says that it is one.
    pub fn at(frame: &[u8], start: usize, ethertype: u16) -> Option<Self> {
        let header = frame.get(start..)?;
        let ip = match EtherType(ethertype) {
            EtherType::IPV4 => {
                let header = Ipv4HeaderSlice::from_slice(header).ok()?;
                Self {
                    v6: false,
                    start,
                    protocol: header.protocol().0,
                    fragment: header.is_fragmenting_payload(),
                    transport: start + header.slice().len(),
                    end: start + usize::from(header.total_len()),
                }
            }
            EtherType::IPV6 => {
                let header = Ipv6HeaderSlice::from_slice(header).ok()?;
                let (mut protocol, mut transport) = (header.next_header().0, start + IPV6_HEADER);
                while matches!(protocol, IPV6_HOP_BY_HOP | IPV6_DESTINATION_OPTIONS) {
                    protocol = *frame.get(transport)?;
                    transport += 8 + 8 * usize::from(*frame.get(transport + 1)?);
                }
                let end = start + IPV6_HEADER + usize::from(header.payload_length());
                Self {
                    v6: true,
                    start,
                    protocol,
                    fragment: false,
                    transport,
                    end,
                }
            }
            _ => return None,
        };
        (ip.transport <= frame.len()).then_some(ip)
    }

    /// The source address, followed by the destination address.
    pub fn addresses(&self) -> Range<usize> {
        match self.v6 {
            true => self.start + 8..self.start + IPV6_HEADER,
            false => self.start + 12..self.start + 20,
        }
    }

    /// The source and the destination port of TCP or UDP.
    pub fn ports(&self, frame: &[u8]) -> Option<[u16; 2]> {
        let port = |at| be16(frame, self.transport + at);
        (matches!(self.protocol, TCP | UDP) && !self.fragment).then_some([port(0)?, port(2)?])
    }

    /// Where the TCP or UDP checksum is, if the frame holds a whole such packet.
    pub fn checksum_field(&self, frame: &[u8]) -> Option<usize> {
        let (offset, header) = match self.protocol {
            TCP => (16, 20),
            UDP => (6, 8),
            _ => return None,
        };
        let whole =
            !self.fragment && self.transport + header <= self.end && self.end <= frame.len();
        whole.then_some(self.transport + offset)
    }

    pub fn header_checksum_holds(&self, frame: &[u8]) -> bool {
        self.v6 || checksum(&[&frame[self.start..self.transport]]) == 0
    }

    /// `None` if there is no checksum to judge.
    pub fn transport_checksum_holds(&self, frame: &[u8]) -> Option<bool> {
        let field = self.checksum_field(frame)?;
        let absent = self.protocol == UDP && be16(frame, field) == Some(0);
        (!absent).then(|| self.transport_checksum(frame) == 0)
    }

    fn transport_checksum(&self, frame: &[u8]) -> u16 {
        let segment = &frame[self.transport..self.end];
        let length = (segment.len() as u32).to_be_bytes();
        checksum(&[
            &frame[self.addresses()],
            &[0, self.protocol],
            &length,
            segment,
        ])
    }

    /// Makes the length field say that the packet ends with the frame.
    pub fn set_length(&mut self, frame: &mut [u8]) {
        self.set_end(frame, frame.len());
    }

    pub fn set_end(&mut self, frame: &mut [u8], end: usize) {
        self.end = end;
        match self.v6 {
            true => set_be16(
                frame,
                self.start + 4,
                (self.end - self.start - IPV6_HEADER) as u16,
            ),
            false => set_be16(frame, self.start + 2, (self.end - self.start) as u16),
        }
    }

    pub fn fill_header_checksum(&self, frame: &mut [u8]) {
        if !self.v6 {
            set_be16(frame, self.start + 10, 0);
            let sum = checksum(&[&frame[self.start..self.transport]]);
            set_be16(frame, self.start + 10, sum);
        }
    }

    /// Fails if the frame holds no whole TCP or UDP packet.
    pub fn fill_transport_checksum(&self, frame: &mut [u8]) -> Option<()> {
        let field = self.checksum_field(frame)?;
        set_be16(frame, field, 0);
        let sum = self.transport_checksum(frame);
        set_be16(
            frame,
            field,
            if sum == 0 && self.protocol == UDP {
                0xffff
            } else {
                sum
            },
        );
        Some(())
    }

    /// Sets the ECN field to "congestion experienced", as a switch does: only if it is not zero.
    pub fn mark_congestion(&self, frame: &mut [u8]) -> bool {
        let ecn = if self.v6 { 0x30 } else { 0x03 };
        let is_capable = frame[self.start + 1] & ecn != 0;
        if is_capable {
            frame[self.start + 1] |= ecn;
            self.fill_header_checksum(frame);
        }
        is_capable
    }
}

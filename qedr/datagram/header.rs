// SPDX-License-Identifier: GPL-2.0-only

//! The headers of an unreliable datagram, from Ethernet to DETH.
//!
//! The LL2 queue adds padding, the ICRC and the IPv4 checksum. The lengths here count the first
//! two.

use super::GRH_LEN;
use crate::path::DEFAULT_PKEY;
use kernel::prelude::*;
use qed_ops::{DatagramPacket, Fragment, Path, RoceFlavor};

/// Ethernet, VLAN, IPv6, UDP, BTH and DETH.
pub(crate) const MAX_LEN: usize = 14 + 4 + 40 + UDP_LEN + TRANSPORT_LEN;

const IPV4_LEN: usize = 20;
const UDP_LEN: usize = 8;
/// BTH and DETH.
const TRANSPORT_LEN: usize = 12 + 8;
const ICRC_LEN: usize = 4;

const ETHERTYPE_IPV4: u16 = 0x0800;
const ETHERTYPE_VLAN: u16 = 0x8100;
const ETHERTYPE_IPV6: u16 = 0x86dd;
const ETHERTYPE_ROCE: u16 = 0x8915;
const IPV4_DONT_FRAGMENT: u16 = 0x4000;
const NEXT_HEADER_UDP: u8 = 17;
const NEXT_HEADER_BTH: u8 = 0x1b;
const ROCE_V2_PORT: u16 = 4791;
const OPCODE_UD_SEND_ONLY: u8 = 0x64;
pub(crate) const LOW_24_BITS: u32 = 0xff_ffff;

/// What sets one datagram apart from the others on its path.
#[derive(Clone, Copy)]
pub(crate) struct Datagram {
    pub(crate) source_qp: u32,
    pub(crate) destination_qp: u32,
    pub(crate) qkey: u32,
    pub(crate) psn: u32,
    pub(crate) solicited: bool,
    pub(crate) payload_len: u16,
}

impl Datagram {
    fn padding(&self) -> u8 {
        (self.payload_len.wrapping_neg() % 4) as u8
    }

    /// A length field that covers `headers` bytes before the BTH, and all that follows.
    fn length_field(&self, headers: usize) -> Result<[u8; 2]> {
        let (payload, padding) = (self.payload_len.into(), self.padding().into());
        let parts = [headers, TRANSPORT_LEN, payload, padding, ICRC_LEN];
        let total: usize = parts.into_iter().sum();
        Ok(u16::try_from(total)?.to_be_bytes())
    }
}

/// The Q_Key of a packet whose request has `asked`, from a QP that has `own`.
pub(crate) fn qkey(asked: u32, own: u32) -> u32 {
    const USE_OWN: u32 = 1 << 31;
    if asked & USE_OWN != 0 {
        own
    } else {
        asked
    }
}

/// The length of a received payload, from the start of its buffer and the device's `reported` one.
///
/// That may or may not count the 40 bytes before the payload, so it tells only the padding
/// and an upper bound. Beyond that bound the buffer holds an earlier packet.
pub(crate) fn payload_len(start: &[u8; GRH_LEN as usize], reported: u16) -> Option<u16> {
    let ipv4 = start.get(IPV4_LEN..)?;
    let (stated, headers) = match (start, ipv4) {
        (&[0x60..=0x6f, _, _, _, high, low, NEXT_HEADER_BTH, ..], _) => ([high, low], 0),
        (&[0x60..=0x6f, _, _, _, high, low, ..], _) => ([high, low], UDP_LEN),
        (_, &[0x45, _, high, low, ..]) => ([high, low], IPV4_LEN + UDP_LEN),
        _ => return None,
    };
    let padding = reported.wrapping_neg() % 4;
    let rest = [headers, TRANSPORT_LEN, padding.into(), ICRC_LEN];
    let len = u16::from_be_bytes(stated).checked_sub(rest.into_iter().sum::<usize>() as u16)?;
    (len <= reported).then_some(len)
}

/// The headers of one datagram, in wire order.
pub(crate) struct Header {
    bytes: [u8; MAX_LEN],
    len: usize,
}

impl Header {
    pub(crate) fn new(path: &Path, datagram: &Datagram) -> Result<Self> {
        let mut header = Self {
            bytes: [0; MAX_LEN],
            len: 0,
        };
        match path.flavor {
            RoceFlavor::V1 => {
                header.ethernet(path, ETHERTYPE_ROCE)?;
                header.ipv6(path, NEXT_HEADER_BTH, datagram.length_field(0)?)?;
            }
            RoceFlavor::V2Ipv4 => {
                header.ethernet(path, ETHERTYPE_IPV4)?;
                header.ipv4(path, datagram.length_field(IPV4_LEN + UDP_LEN)?)?;
                header.udp(path, datagram)?;
            }
            RoceFlavor::V2Ipv6 => {
                header.ethernet(path, ETHERTYPE_IPV6)?;
                header.ipv6(path, NEXT_HEADER_UDP, datagram.length_field(UDP_LEN)?)?;
                header.udp(path, datagram)?;
            }
        }
        header.transport(datagram)?;
        Ok(header)
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        self.bytes.get(..self.len).unwrap_or_default()
    }

    /// The packet with these headers, which are for `path`.
    pub(crate) fn packet<'a>(&'a self, path: &Path, payload: &'a [Fragment]) -> DatagramPacket<'a> {
        DatagramPacket {
            header: self.as_bytes(),
            payload,
            flavor: path.flavor,
            loopback: path.source_mac == path.destination_mac,
        }
    }

    fn append(&mut self, fields: &[&[u8]]) -> Result {
        for field in fields {
            let end = self.len.saturating_add(field.len());
            let place = self.bytes.get_mut(self.len..end).ok_or(EINVAL)?;
            place.copy_from_slice(field);
            self.len = end;
        }
        Ok(())
    }

    fn ethernet(&mut self, path: &Path, ethertype: u16) -> Result {
        self.append(&[&path.destination_mac, &path.source_mac])?;
        if path.vlan_tci != 0 {
            self.append(&[&ETHERTYPE_VLAN.to_be_bytes(), &path.vlan_tci.to_be_bytes()])?;
        }
        self.append(&[&ethertype.to_be_bytes()])
    }

    fn ipv4(&mut self, path: &Path, total_len: [u8; 2]) -> Result {
        let [.., s0, s1, s2, s3] = path.source_gid;
        let [.., d0, d1, d2, d3] = path.destination_gid;
        self.append(&[
            &[0x45, path.traffic_class],
            &total_len,
            &[0, 0], // Identification.
            &IPV4_DONT_FRAGMENT.to_be_bytes(),
            &[path.hop_limit, NEXT_HEADER_UDP],
            &[0, 0], // Checksum.
            &[s0, s1, s2, s3],
            &[d0, d1, d2, d3],
        ])
    }

    /// An IPv6 header or a GRH: they are laid out alike.
    fn ipv6(&mut self, path: &Path, next_header: u8, payload_len: [u8; 2]) -> Result {
        let first = (6 << 28) | (u32::from(path.traffic_class) << 20) | path.flow_label;
        self.append(&[
            &first.to_be_bytes(),
            &payload_len,
            &[next_header, path.hop_limit],
            &path.source_gid,
            &path.destination_gid,
        ])
    }

    fn udp(&mut self, path: &Path, datagram: &Datagram) -> Result {
        self.append(&[
            &path.udp_source_port.to_be_bytes(),
            &ROCE_V2_PORT.to_be_bytes(),
            &datagram.length_field(UDP_LEN)?,
            &[0, 0], // The ICRC stands in for the checksum.
        ])
    }

    fn transport(&mut self, datagram: &Datagram) -> Result {
        let flags = (u8::from(datagram.solicited) << 7) | (datagram.padding() << 4);
        self.append(&[
            &[OPCODE_UD_SEND_ONLY, flags],
            &DEFAULT_PKEY.to_be_bytes(),
            &(datagram.destination_qp & LOW_24_BITS).to_be_bytes(),
            &(datagram.psn & LOW_24_BITS).to_be_bytes(),
            &datagram.qkey.to_be_bytes(),
            &(datagram.source_qp & LOW_24_BITS).to_be_bytes(),
        ])
    }
}

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../../tests/kunit/datagram_header.rs"]
mod tests;

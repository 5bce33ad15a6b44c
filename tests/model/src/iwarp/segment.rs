// SPDX-License-Identifier: GPL-2.0-only

//! TCP segments, to and from Ethernet frames.

use std::net::{IpAddr, SocketAddr};

use bytes::{Buf, BufMut};
use etherparse::tcp_option::*;
use etherparse::{LaxIpSlice, TcpHeader, TcpSlice};

use crate::packet::{insert_vlan_tag, vlan_tag, Ip, Mac, TCP};

pub const FIN: u8 = 0x01;
pub const SYN: u8 = 0x02;
pub const RST: u8 = 0x04;
pub const PSH: u8 = 0x08;
pub const ACK: u8 = 0x10;

/// What the timestamp option takes from each segment's payload.
pub const TIMESTAMP_SIZE: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub mac: Mac,
    pub socket: SocketAddr,
}

/// Everything in a frame below TCP, and the ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    pub from: Endpoint,
    pub to: Endpoint,
    pub vlan: Option<u16>,
    pub hop_limit: u8,
    pub traffic_class: u8,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Segment {
    pub sequence: u32,
    pub acknowledged: u32,
    pub flags: u8,
    pub window: u16,
    pub mss: Option<u16>,
    pub scale: Option<u8>,
    /// The sender's clock, and its echo of the receiver's.
    pub timestamps: Option<(u32, u32)>,
    pub payload: Vec<u8>,
}

impl Segment {
    pub fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    /// Reads a TCP header and what follows it.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let tcp = TcpSlice::from_slice(bytes).ok()?;
        let mut segment = Self {
            sequence: tcp.sequence_number(),
            acknowledged: tcp.acknowledgment_number(),
            flags: bytes[13],
            window: tcp.window_size(),
            payload: tcp.payload().to_vec(),
            ..Self::default()
        };
        // etherparse's iterator stops at an unknown option, which TCP has to skip.
        let mut options = tcp.options();
        loop {
            match *options {
                [] | [KIND_END, ..] => return Some(segment),
                [KIND_NOOP, ..] => options.advance(1),
                [kind, len, ..] => {
                    let mut value = options.get(2..len.into())?;
                    match (kind, value.len()) {
                        (KIND_MAXIMUM_SEGMENT_SIZE, 2) => segment.mss = Some(value.get_u16()),
                        (KIND_WINDOW_SCALE, 1) => segment.scale = Some(value[0].min(14)),
                        (KIND_TIMESTAMP, 8) => {
                            segment.timestamps = Some((value.get_u32(), value.get_u32()))
                        }
                        _ => {}
                    }
                    options.advance(len.into());
                }
                [_] => return None,
            }
        }
    }

    /// Takes a frame apart. The checksums and the IP length are the caller's to judge.
    pub fn from_frame(frame: &[u8], ip: &Ip) -> Option<(Route, Self)> {
        let tcp = frame.get(ip.transport..).filter(|_| ip.protocol == TCP)?;
        let segment = Self::parse(tcp)?;
        let (network, _) = LaxIpSlice::from_slice(&frame[ip.start..]).ok()?;
        let endpoint = |mac: &[u8], address: IpAddr, mut port: &[u8]| Endpoint {
            mac: Mac::destination(mac),
            socket: (address, port.get_u16()).into(),
        };
        let route = Route {
            from: endpoint(&frame[6..], network.source_addr(), tcp),
            to: endpoint(frame, network.destination_addr(), &tcp[2..]),
            vlan: vlan_tag(frame),
            hop_limit: frame[ip.start + if ip.v6 { 7 } else { 8 }],
            traffic_class: 0,
        };
        Some((route, segment))
    }

    pub fn to_frame(&self, route: &Route) -> Vec<u8> {
        let mut frame = [route.to.mac.0, route.from.mac.0].concat();
        let (class, hops) = (route.traffic_class, route.hop_limit);
        match route.from.socket {
            SocketAddr::V4(_) => frame.extend([
                0x08, 0x00, 0x45, class, 0, 0, 0, 0, 0x40, 0, hops, TCP, 0, 0,
            ]),
            SocketAddr::V6(_) => frame.extend([
                0x86,
                0xdd,
                0x60 | (class >> 4),
                class << 4,
                0,
                0,
                0,
                0,
                TCP,
                hops,
            ]),
        }
        for end in [route.from, route.to] {
            match end.socket.ip() {
                IpAddr::V4(address) => frame.extend(address.octets()),
                IpAddr::V6(address) => frame.extend(address.octets()),
            }
        }
        let options = self.options();
        frame.put_u16(route.from.socket.port());
        frame.put_u16(route.to.socket.port());
        frame.put_u32(self.sequence);
        frame.put_u32(self.acknowledged);
        let words = (TcpHeader::MIN_LEN + options.len()) as u8 / 4;
        frame.extend([words << 4, self.flags]);
        frame.put_u16(self.window);
        frame.put_u32(0);
        frame.extend(options);
        frame.extend(&self.payload);
        if let Some(tag) = route.vlan {
            insert_vlan_tag(&mut frame, tag);
        }
        let mut ip = Ip::find(&frame).expect("it was just built");
        ip.set_length(&mut frame);
        ip.fill_header_checksum(&mut frame);
        ip.fill_transport_checksum(&mut frame);
        frame
    }

    fn options(&self) -> Vec<u8> {
        let mut options = Vec::new();
        if let Some(mss) = self.mss {
            options.extend([KIND_MAXIMUM_SEGMENT_SIZE, 4]);
            options.put_u16(mss);
        }
        if let Some(scale) = self.scale {
            options.extend([KIND_NOOP, KIND_WINDOW_SCALE, 3, scale]);
        }
        if let Some((clock, echo)) = self.timestamps {
            options.extend([KIND_NOOP, KIND_NOOP, KIND_TIMESTAMP, 10]);
            options.put_u32(clock);
            options.put_u32(echo);
        }
        options
    }

    /// Cuts the segment in two, and gives the second part.
    pub fn split_off(&mut self, at: usize) -> Self {
        let payload = self.payload.split_off(at);
        let tail = Self {
            sequence: self.sequence.wrapping_add(at as u32),
            payload,
            ..*self
        };
        self.flags &= !FIN;
        tail
    }
}

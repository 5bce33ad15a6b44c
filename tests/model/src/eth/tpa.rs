// SPDX-License-Identifier: GPL-2.0-only

//! TPA (transparent packet aggregation): which TCP segments the firmware joins into one packet.

use std::ops::Range;
use std::time::{Duration, Instant};

use qed_hsi::common::*;
use qed_hsi::eth::EthVportTpaParam;

use super::parser::Parsed;
use crate::packet::{be16, Ip, TCP};

/// How long an aggregation waits for its next segment.
const TIMEOUT: Duration = Duration::from_micros(300);
const TCP_FLAGS: usize = 13;
const PSH: u8 = 0x08;
const ACK: u8 = 0x10;

/// A TCP segment with right checksums.
pub struct Segment<'a> {
    frame: &'a [u8],
    ip: Ip,
    pub payload: Range<usize>,
}

impl<'a> Segment<'a> {
    /// `frame` is as it goes to the host, and so without its VLAN tag.
    pub fn new(frame: &'a [u8], parsed: &Parsed) -> Option<Self> {
        let doubts = [
            PARSING_AND_ERR_FLAGS_TUNNELEXIST,
            PARSING_AND_ERR_FLAGS_IPHDRERROR,
            PARSING_AND_ERR_FLAGS_L4CHKSMERROR,
        ];
        let ip = Ip::find(frame).filter(|ip| ip.protocol == TCP)?;
        ip.checksum_field(frame)?;
        let start = ip.transport + 4 * usize::from(frame[ip.transport + 12] >> 4);
        let is_sound = start >= ip.transport + 20
            && start <= ip.end
            && !doubts.iter().any(|doubt| doubt.is_set(parsed.flags));
        is_sound.then_some(Self {
            frame,
            payload: start..ip.end,
            ip,
        })
    }

    /// The addresses and the ports.
    pub fn flow(&self) -> Vec<u8> {
        [
            &self.frame[self.ip.addresses()],
            &self.frame[self.ip.transport..][..4],
        ]
        .concat()
    }

    fn sequence(&self) -> u32 {
        let half = |at| u32::from(be16(self.frame, self.ip.transport + at).unwrap_or(0));
        (half(4) << 16) | half(6)
    }

    fn flags(&self) -> u8 {
        self.frame[self.ip.transport + TCP_FLAGS]
    }

    /// The headers, without what may differ among the segments of an aggregation.
    fn constant_headers(&self) -> Vec<u8> {
        let mut headers = self.frame[..self.payload.start].to_vec();
        let (ip, tcp) = (self.ip.start, self.ip.transport);
        let lengths = if self.ip.v6 {
            ip + 4..ip + 6
        } else {
            ip + 2..ip + 6
        };
        let sum = if self.ip.v6 { 0..0 } else { ip + 10..ip + 12 };
        for varying in [lengths, sum, tcp + 4..tcp + 8, tcp + 16..tcp + 18] {
            headers[varying].fill(0);
        }
        headers[tcp + TCP_FLAGS] &= !PSH;
        headers
    }

    pub fn may_start(&self, limits: &EthVportTpaParam) -> bool {
        let (enabled, plain_header) = match self.ip.v6 {
            true => (limits.tpa_ipv6_en_flg, 40),
            false => (limits.tpa_ipv4_en_flg, 20),
        };
        enabled != 0
            && self.ip.transport - self.ip.start == plain_header
            && self.flags() == ACK
            && self.payload.len() >= limits.tpa_min_size_to_start.get().max(1).into()
    }
}

pub struct Aggregation {
    pub flow: Vec<u8>,
    pub tag: Option<u16>,
    pub due: Instant,
    pub segments: u16,
    /// The bytes of the whole frame so far.
    pub len: usize,
    /// Where the headers lie in the host's memory.
    pub address: u64,
    headers: Vec<u8>,
    constant_headers: Vec<u8>,
    ip: Ip,
    mss: usize,
    next_sequence: u32,
}

impl Aggregation {
    pub fn new(first: &Segment, tag: Option<u16>, address: u64, now: Instant) -> Self {
        Self {
            flow: first.flow(),
            tag,
            due: now + TIMEOUT,
            segments: 1,
            len: first.payload.end,
            address,
            headers: first.frame[..first.payload.start].to_vec(),
            constant_headers: first.constant_headers(),
            ip: first.ip.clone(),
            mss: first.payload.len(),
            next_sequence: first.sequence().wrapping_add(first.payload.len() as u32),
        }
    }

    /// Whether the host could cut the result into the same segments again.
    pub fn takes(&self, next: &Segment, limits: &EthVportTpaParam) -> bool {
        next.sequence() == self.next_sequence
            && (1..=self.mss).contains(&next.payload.len())
            && next.constant_headers() == self.constant_headers
            && self.len + next.payload.len() <= limits.tpa_max_size.get().into()
    }

    /// Says whether `next` is the last segment.
    pub fn add(&mut self, next: &Segment, limits: &EthVportTpaParam, now: Instant) -> bool {
        let len = next.payload.len();
        self.headers[self.ip.transport + TCP_FLAGS] = next.flags();
        self.next_sequence = self.next_sequence.wrapping_add(len as u32);
        (self.len, self.segments, self.due) = (self.len + len, self.segments + 1, now + TIMEOUT);
        len < self.mss.max(limits.tpa_min_size_to_cont.get().into())
            || next.flags() & PSH != 0
            || self.segments >= limits.max_buff_num.into()
    }

    /// The headers of the whole packet. The TCP checksum is left as it was.
    pub fn final_headers(mut self) -> Vec<u8> {
        self.ip.set_end(&mut self.headers, self.len);
        self.ip.fill_header_checksum(&mut self.headers);
        self.headers
    }
}

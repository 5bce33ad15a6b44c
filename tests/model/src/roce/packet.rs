// SPDX-License-Identifier: GPL-2.0-only

//! InfiniBand transport packets: RC, XRC, and the UD send that the GSI QP uses.

use bytes::{Buf, BufMut, TryGetError};

use crate::rdma::mr::Sge;
use crate::rdma::wqe::{Atomic, Extra};

/// Packet sequence numbers, queue pair numbers and message counts all have 24 bits.
pub const MASK_24: u32 = 0xff_ffff;

const SERVICE: u8 = 0xe0;
const SERVICE_RC: u8 = 0x00;
const SERVICE_XRC: u8 = 0xa0;
const UD_SEND_ONLY: u8 = 0x64;

/// How far `psn` is ahead of `base`; negative if it is behind.
pub fn psn_distance(base: u32, psn: u32) -> i32 {
    (psn.wrapping_sub(base) << 8) as i32 >> 8
}

/// Where a packet stands in its message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    First,
    Middle,
    Last,
    Only,
}

impl Position {
    pub fn of(index: u64, count: u64) -> Self {
        match (index == 0, index + 1 == count) {
            (true, true) => Self::Only,
            (true, false) => Self::First,
            (false, true) => Self::Last,
            (false, false) => Self::Middle,
        }
    }

    pub fn starts(self) -> bool {
        matches!(self, Self::First | Self::Only)
    }

    pub fn ends(self) -> bool {
        matches!(self, Self::Last | Self::Only)
    }
}

/// The number of packets that carry a message.
pub fn packet_count(length: u64, mtu: u16) -> u64 {
    length.div_ceil(mtu.into()).max(1)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syndrome {
    Ack,
    /// Receiver not ready, with the code of the time to wait.
    Rnr(u8),
    Sequence,
    InvalidRequest,
    RemoteAccess,
    RemoteOperation,
}

impl Syndrome {
    fn encode(self) -> u8 {
        match self {
            // No credit count is given.
            Self::Ack => 0x1f,
            Self::Rnr(timer) => 0x20 | timer,
            Self::Sequence => 0x60,
            Self::InvalidRequest => 0x61,
            Self::RemoteAccess => 0x62,
            Self::RemoteOperation => 0x63,
        }
    }

    fn decode(code: u8) -> Self {
        match code {
            0x00..=0x1f => Self::Ack,
            0x20..=0x3f => Self::Rnr(code & 0x1f),
            0x60 => Self::Sequence,
            0x61 => Self::InvalidRequest,
            0x62 => Self::RemoteAccess,
            _ => Self::RemoteOperation,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// Only a packet that ends its message has an [`Extra`].
    Send(Position, Extra),
    /// The packet that starts the message has the target, the one that ends it the immediate.
    Write(Position, Option<Sge>, Option<u32>),
    Read(Sge),
    Atomic(Sge, Atomic),
    /// Has an opcode that is reserved, or that the adapter lacks.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Response {
    Read(Position),
    Acknowledge(Syndrome),
    Atomic(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Body {
    /// With the number of the SRQ, in XRC.
    Request(Request, u32),
    /// With the number of messages that the responder has finished.
    Response(Response, u32),
    Datagram {
        source_qp: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packet<'a> {
    pub xrc: bool,
    pub solicited: bool,
    pub pkey: u16,
    pub destination_qp: u32,
    pub ack_request: bool,
    pub psn: u32,
    pub body: Body,
    pub payload: &'a [u8],
}

impl<'a> Packet<'a> {
    /// `None` if the packet is cut short or of another service.
    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let (bth, mut rest) = bytes.split_first_chunk::<12>()?;
        let mut bth = &bth[..];
        let (opcode, flags, pkey) = (bth.get_u8(), bth.get_u8(), bth.get_u16());
        let (destination_qp, sequence) = (bth.get_u32() & MASK_24, bth.get_u32());
        let xrc = opcode & SERVICE == SERVICE_XRC;
        let body = match (opcode & SERVICE, opcode & !SERVICE) {
            (SERVICE_RC | SERVICE_XRC, code @ 0x0d..=0x12) => decode_response(code, &mut rest),
            (SERVICE_RC | SERVICE_XRC, code) => decode_request(code, xrc, &mut rest),
            _ if opcode == UD_SEND_ONLY => rest.try_get_u64().map(|deth| Body::Datagram {
                source_qp: deth as u32 & MASK_24,
            }),
            _ => return None,
        };
        let (padding, version) = ((flags >> 4) & 3, flags & 0xf);
        (version == 0).then_some(Self {
            xrc,
            solicited: flags & 0x80 != 0,
            pkey,
            destination_qp,
            ack_request: sequence >> 31 != 0,
            psn: sequence & MASK_24,
            body: body.ok()?,
            payload: &rest[..rest.len().checked_sub(padding.into())?],
        })
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut extensions = Vec::new();
        let service = if self.xrc { SERVICE_XRC } else { SERVICE_RC };
        let opcode = match self.body {
            Body::Request(request, srq) => {
                if self.xrc {
                    extensions.put_u32(srq & MASK_24);
                }
                service | encode_request(request, &mut extensions)
            }
            Body::Response(response, msn) => {
                service | encode_response(response, msn, &mut extensions)
            }
            Body::Datagram { source_qp } => {
                extensions.put_u64(source_qp.into());
                UD_SEND_ONLY
            }
        };
        let padding = self.payload.len().wrapping_neg() % 4;
        let mut bytes = vec![
            opcode,
            (u8::from(self.solicited) << 7) | ((padding as u8) << 4),
        ];
        bytes.put_u16(self.pkey);
        bytes.put_u32(self.destination_qp & MASK_24);
        bytes.put_u32((u32::from(self.ack_request) << 31) | (self.psn & MASK_24));
        bytes.put_slice(&extensions);
        bytes.put_slice(self.payload);
        bytes.put_bytes(0, padding);
        bytes
    }
}

fn decode_request(code: u8, xrc: bool, rest: &mut &[u8]) -> Result<Body, TryGetError> {
    use Position::*;
    let srq = if xrc {
        rest.try_get_u32()? & MASK_24
    } else {
        0
    };
    let reth = |rest: &mut &[u8]| {
        Ok::<_, TryGetError>(Sge {
            address: rest.try_get_u64()?,
            key: rest.try_get_u32()?,
            length: rest.try_get_u32()?,
        })
    };
    let request = match code {
        0x00 => Request::Send(First, Extra::None),
        0x01 => Request::Send(Middle, Extra::None),
        0x02 => Request::Send(Last, Extra::None),
        0x03 => Request::Send(Last, Extra::Immediate(rest.try_get_u32()?)),
        0x04 => Request::Send(Only, Extra::None),
        0x05 => Request::Send(Only, Extra::Immediate(rest.try_get_u32()?)),
        0x06 => Request::Write(First, Some(reth(rest)?), None),
        0x07 => Request::Write(Middle, None, None),
        0x08 => Request::Write(Last, None, None),
        0x09 => Request::Write(Last, None, Some(rest.try_get_u32()?)),
        0x0a => Request::Write(Only, Some(reth(rest)?), None),
        0x0b => Request::Write(Only, Some(reth(rest)?), Some(rest.try_get_u32()?)),
        0x0c => Request::Read(reth(rest)?),
        0x13 | 0x14 => {
            let target = Sge {
                address: rest.try_get_u64()?,
                key: rest.try_get_u32()?,
                length: 8,
            };
            let (swap, compare) = (rest.try_get_u64()?, rest.try_get_u64()?);
            match code {
                0x13 => Request::Atomic(target, Atomic::CompareSwap { compare, swap }),
                _ => Request::Atomic(target, Atomic::FetchAdd(swap)),
            }
        }
        0x16 => Request::Send(Last, Extra::Invalidate(rest.try_get_u32()?)),
        0x17 => Request::Send(Only, Extra::Invalidate(rest.try_get_u32()?)),
        _ => Request::Unknown,
    };
    Ok(Body::Request(request, srq))
}

fn encode_request(request: Request, out: &mut Vec<u8>) -> u8 {
    use Position::*;
    let (code, range, word) = match request {
        Request::Send(First, _) => (0x00, None, None),
        Request::Send(Middle, _) => (0x01, None, None),
        Request::Send(Last, Extra::None) => (0x02, None, None),
        Request::Send(Last, Extra::Immediate(word)) => (0x03, None, Some(word)),
        Request::Send(Only, Extra::None) => (0x04, None, None),
        Request::Send(Only, Extra::Immediate(word)) => (0x05, None, Some(word)),
        Request::Write(First, target, _) => (0x06, target, None),
        Request::Write(Middle, ..) => (0x07, None, None),
        Request::Write(Last, _, word) => (0x08 + u8::from(word.is_some()), None, word),
        Request::Write(Only, target, word) => (0x0a + u8::from(word.is_some()), target, word),
        Request::Read(source) => (0x0c, Some(source), None),
        Request::Atomic(target, atomic) => {
            let (code, swap, compare) = match atomic {
                Atomic::CompareSwap { compare, swap } => (0x13, swap, compare),
                Atomic::FetchAdd(addend) => (0x14, addend, 0),
            };
            out.put_u64(target.address);
            out.put_u32(target.key);
            out.put_u64(swap);
            out.put_u64(compare);
            (code, None, None)
        }
        Request::Send(Last, Extra::Invalidate(key)) => (0x16, None, Some(key)),
        Request::Send(Only, Extra::Invalidate(key)) => (0x17, None, Some(key)),
        Request::Unknown => (0x1f, None, None),
    };
    if let Some(range) = range {
        out.put_u64(range.address);
        out.put_u32(range.key);
        out.put_u32(range.length);
    }
    if let Some(word) = word {
        out.put_u32(word);
    }
    code
}

fn decode_response(code: u8, rest: &mut &[u8]) -> Result<Body, TryGetError> {
    let aeth = if code == 0x0e { 0 } else { rest.try_get_u32()? };
    let response = match code {
        0x0d => Response::Read(Position::First),
        0x0e => Response::Read(Position::Middle),
        0x0f => Response::Read(Position::Last),
        0x10 => Response::Read(Position::Only),
        0x11 => Response::Acknowledge(Syndrome::decode((aeth >> 24) as u8)),
        _ => Response::Atomic(rest.try_get_u64()?),
    };
    Ok(Body::Response(response, aeth & MASK_24))
}

fn encode_response(response: Response, msn: u32, out: &mut Vec<u8>) -> u8 {
    let (code, syndrome) = match response {
        Response::Read(Position::First) => (0x0d, Syndrome::Ack),
        Response::Read(Position::Middle) => return 0x0e,
        Response::Read(Position::Last) => (0x0f, Syndrome::Ack),
        Response::Read(Position::Only) => (0x10, Syndrome::Ack),
        Response::Acknowledge(syndrome) => (0x11, syndrome),
        Response::Atomic(_) => (0x12, Syndrome::Ack),
    };
    out.put_u32((u32::from(syndrome.encode()) << 24) | (msn & MASK_24));
    if let Response::Atomic(original) = response {
        out.put_u64(original);
    }
    code
}

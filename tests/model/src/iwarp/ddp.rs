// SPDX-License-Identifier: GPL-2.0-only

//! The headers of DDP and RDMAP (RFC 5041 and 5040), and the errors that end a stream.

use bytes::{Buf, BufMut};
use qed_hsi::iwarp::*;

use crate::rdma::mr::{Denied, Sge};
use crate::violation::Aborted;

const TAGGED: u8 = 0x80;
const LAST: u8 = 0x40;
const DDP_VERSION: u8 = 0x01;
const RDMAP_VERSION: u8 = 0x40;
const TAGGED_SIZE: usize = 14;
const UNTAGGED_SIZE: usize = 18;

/// The place of a segment among the untagged messages of its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub message: u32,
    pub offset: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Header {
    Write {
        key: u32,
        address: u64,
    },
    ReadResponse {
        key: u32,
        address: u64,
    },
    Send {
        position: Position,
        solicited: bool,
        invalidate: Option<u32>,
    },
    ReadRequest(Position),
    Terminate,
}

impl Header {
    pub fn size(&self) -> usize {
        match self {
            Self::Write { .. } | Self::ReadResponse { .. } => TAGGED_SIZE,
            _ => UNTAGGED_SIZE,
        }
    }

    pub fn to_bytes(self, last: bool) -> Vec<u8> {
        let control = DDP_VERSION | if last { LAST } else { 0 };
        let tagged = |opcode: u8, key: u32, address: u64| {
            [
                &[control | TAGGED, RDMAP_VERSION | opcode][..],
                &key.to_be_bytes(),
                &address.to_be_bytes(),
            ]
            .concat()
        };
        let untagged = |opcode: u8, key: u32, queue: u32, position: Position| {
            let mut bytes = vec![control, RDMAP_VERSION | opcode];
            [key, queue, position.message, position.offset]
                .into_iter()
                .for_each(|word| bytes.put_u32(word));
            bytes
        };
        match self {
            Self::Write { key, address } => tagged(0, key, address),
            Self::ReadRequest(position) => untagged(1, 0, 1, position),
            Self::ReadResponse { key, address } => tagged(2, key, address),
            Self::Send {
                position,
                solicited,
                invalidate,
            } => {
                let opcode = 3 + u8::from(invalidate.is_some()) + 2 * u8::from(solicited);
                untagged(opcode, invalidate.unwrap_or(0), 0, position)
            }
            Self::Terminate => untagged(
                7,
                0,
                2,
                Position {
                    message: 1,
                    offset: 0,
                },
            ),
        }
    }

    /// Gives the header, whether the segment ends its message, and the payload.
    pub fn parse(mut bytes: &[u8]) -> Result<(Self, bool, &[u8]), Fault> {
        let tagged = bytes.first().is_some_and(|control| control & TAGGED != 0);
        if bytes.len() < if tagged { TAGGED_SIZE } else { UNTAGGED_SIZE } {
            return Err(Fault::MALFORMED);
        }
        let (control, rdmap, key) = (bytes.get_u8(), bytes.get_u8(), bytes.get_u32());
        if control & 0x03 != DDP_VERSION || rdmap & 0xc0 != RDMAP_VERSION {
            return Err(Fault::BAD_VERSION);
        }
        let header = if tagged {
            match (rdmap & 0xf, bytes.get_u64()) {
                (0, address) => Self::Write { key, address },
                (2, address) => Self::ReadResponse { key, address },
                _ => return Err(Fault::UNEXPECTED),
            }
        } else {
            let queue = bytes.get_u32();
            let position = Position {
                message: bytes.get_u32(),
                offset: bytes.get_u32(),
            };
            match (queue, rdmap & 0xf) {
                (0, opcode @ 3..=6) => Self::Send {
                    position,
                    solicited: opcode >= 5,
                    invalidate: (opcode % 2 == 0).then_some(key),
                },
                (1, 1) => Self::ReadRequest(position),
                (2, 7) => Self::Terminate,
                _ => return Err(Fault::UNEXPECTED),
            }
        };
        Ok((header, control & LAST != 0, bytes))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReadRequest {
    pub sink_key: u32,
    pub sink_address: u64,
    pub source: Sge,
}

impl ReadRequest {
    pub fn parse(mut bytes: &[u8]) -> Option<Self> {
        (bytes.len() == 28).then(|| Self {
            sink_key: bytes.get_u32(),
            sink_address: bytes.get_u64(),
            source: Sge {
                length: bytes.get_u32(),
                key: bytes.get_u32(),
                address: bytes.get_u64(),
            },
        })
    }

    pub fn to_bytes(self) -> Vec<u8> {
        let mut bytes = Vec::new();
        bytes.put_u32(self.sink_key);
        bytes.put_u64(self.sink_address);
        bytes.put_u32(self.source.length);
        bytes.put_u32(self.source.key);
        bytes.put_u64(self.source.address);
        bytes
    }
}

/// Why a stream ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    /// What the host is told.
    pub exception: u8,
    /// What the peer is told in a Terminate: layer and error type, then the code.
    pub terminate: Option<[u8; 2]>,
}

impl Fault {
    const fn new(exception: u8, layer_and_type: u8, code: u8) -> Self {
        Self {
            exception,
            terminate: Some([layer_and_type, code]),
        }
    }

    const fn of_peer(layer_and_type: u8, code: u8) -> Self {
        Self::new(
            IWARP_EXCEPTION_DETECTED_REMOTE_OPERATION_ERROR,
            layer_and_type,
            code,
        )
    }

    pub const TERMINATED: Self = Self {
        exception: IWARP_EXCEPTION_DETECTED_TERMINATE_RECEIVED,
        terminate: None,
    };
    pub const LOCAL: Self = Self::new(IWARP_EXCEPTION_DETECTED_LOCAL_CATASTROPHIC, 0x00, 0x00);
    pub const LOCAL_ACCESS: Self =
        Self::new(IWARP_EXCEPTION_DETECTED_LOCAL_ACCESS_ERROR, 0x00, 0x00);
    pub const NO_BUFFER: Self = Self::new(IWARP_EXCEPTION_DETECTED_RQ_EMPTY, 0x12, 0x02);
    pub const TOO_MANY_READS: Self = Self::new(IWARP_EXCEPTION_DETECTED_IRQ_FULL, 0x12, 0x02);
    pub const NOT_INVALIDATED: Self =
        Self::new(IWARP_EXCEPTION_DETECTED_REMOTE_PROTECTION_ERROR, 0x01, 0x09);
    pub const BAD_VERSION: Self = Self::of_peer(0x02, 0x05);
    pub const UNEXPECTED: Self = Self::of_peer(0x02, 0x06);
    pub const MALFORMED: Self = Self::of_peer(0x02, 0xff);
    pub const BAD_MESSAGE_NUMBER: Self = Self::of_peer(0x12, 0x03);
    pub const BAD_OFFSET: Self = Self::of_peer(0x12, 0x04);
    pub const TOO_LONG: Self = Self::of_peer(0x12, 0x05);
    pub const BAD_CRC: Self = Self::of_peer(0x20, 0x02);

    /// A key that the peer named was refused.
    pub fn denied(why: Denied) -> Self {
        let code = match why {
            Denied::Key => 0,
            Denied::Bounds => 1,
            Denied::Rights => 2,
            Denied::Domain => 3,
        };
        Self::new(IWARP_EXCEPTION_DETECTED_REMOTE_PROTECTION_ERROR, 0x01, code)
    }
}

impl From<Aborted> for Fault {
    fn from(_: Aborted) -> Self {
        Self::LOCAL
    }
}

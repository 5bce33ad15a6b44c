// SPDX-License-Identifier: GPL-2.0-only

//! MPA (RFC 5044 and 6581): the frames that open a connection, and the FPDUs after them.

use bytes::{Buf, BufMut};
use qed_hsi::iwarp::*;

use crate::packet::be16;

pub const REQUEST_KEY: &[u8; 16] = b"MPA ID Req Frame";
pub const REPLY_KEY: &[u8; 16] = b"MPA ID Rep Frame";
pub const MAX_PRIVATE_DATA: usize = 512;
/// The length field and the CRC.
pub const FPDU_OVERHEAD: usize = 6;

const HEADER_SIZE: usize = 20;
const MARKERS: u8 = 0x80;
const CRC: u8 = 0x40;
const REJECT: u8 = 0x20;
const ENHANCED: u8 = 0x10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub crc: bool,
    pub reject: bool,
    /// Revision 2, with the negotiation word at the start of the private data.
    pub enhanced: bool,
    pub private_data: Vec<u8>,
}

/// The peer's side of an enhanced negotiation.
pub struct Negotiation {
    pub ird: u32,
    pub ord: u32,
    /// A set of `MPA_RTR_TYPE_*`, or `None` without the peer-to-peer model.
    pub rtr_types: Option<u8>,
}

impl Frame {
    /// How many more bytes the frame that starts with `bytes` is known to have.
    pub fn missing(bytes: &[u8]) -> usize {
        let private = be16(bytes, HEADER_SIZE - 2).map_or(0, usize::from);
        let sound = bytes.starts_with(&REQUEST_KEY[..9]) && private <= MAX_PRIVATE_DATA;
        HEADER_SIZE + if sound { private } else { 0 } - bytes.len()
    }

    /// The error is the firmware's return code.
    pub fn parse(bytes: &[u8], key: &[u8; 16]) -> Result<Self, u8> {
        let mut rest = bytes
            .strip_prefix(key)
            .ok_or(IWARP_CONN_ERROR_MPA_INVALID_PACKET)?;
        let (flags, revision, len) = (rest.get_u8(), rest.get_u8(), usize::from(rest.get_u16()));
        if !matches!(revision, 1 | 2) {
            return Err(IWARP_CONN_ERROR_MPA_NOT_SUPPORTED_VER);
        }
        let (enhanced, reject) = (revision == 2 && flags & ENHANCED != 0, flags & REJECT != 0);
        if len != rest.len() || flags & MARKERS != 0 || enhanced && !reject && len < 4 {
            return Err(IWARP_CONN_ERROR_MPA_INVALID_PACKET);
        }
        Ok(Self {
            crc: flags & CRC != 0,
            reject,
            enhanced,
            private_data: rest.to_vec(),
        })
    }

    pub fn to_bytes(&self, key: &[u8; 16]) -> Vec<u8> {
        let flag = |on: bool, bit: u8| if on { bit } else { 0 };
        let mut bytes = key.to_vec();
        bytes.put_u8(
            flag(self.crc, CRC) | flag(self.reject, REJECT) | flag(self.enhanced, ENHANCED),
        );
        bytes.put_u8(1 + u8::from(self.enhanced));
        bytes.put_u16(self.private_data.len() as u16);
        bytes.extend(&self.private_data);
        bytes
    }

    pub fn negotiation(&self) -> Option<Negotiation> {
        let data = self.enhanced.then_some(&self.private_data)?;
        let (ird, ord) = (be16(data, 0)?, be16(data, 2)?);
        let rtr_types = [
            (ird & 0x4000, MPA_RTR_TYPE_ZERO_SEND),
            (ord & 0x8000, MPA_RTR_TYPE_ZERO_WRITE),
            (ord & 0x4000, MPA_RTR_TYPE_ZERO_READ),
        ];
        let rtr_types = rtr_types
            .iter()
            .filter(|(bit, _)| *bit != 0)
            .map(|(_, rtr)| rtr)
            .sum();
        Some(Negotiation {
            ird: (ird & 0x3fff).into(),
            ord: (ord & 0x3fff).into(),
            rtr_types: (ird & 0x8000 != 0).then_some(rtr_types),
        })
    }
}

/// The size of the FPDU whose length field has this value.
pub fn fpdu_size(length: u16) -> usize {
    (2 + usize::from(length)).next_multiple_of(4) + 4
}

pub fn seal(content: &[u8]) -> Vec<u8> {
    let length = content.len() as u16;
    let mut fpdu = [&length.to_be_bytes(), content].concat();
    fpdu.resize(fpdu_size(length) - 4, 0);
    fpdu.put_u32_le(crc32c::crc32c(&fpdu));
    fpdu
}

/// Gives the content of a whole FPDU, unless its CRC is wrong.
pub fn open(fpdu: &[u8], check_crc: bool) -> Option<&[u8]> {
    let (covered, crc) = fpdu.split_last_chunk()?;
    let intact = !check_crc || crc32c::crc32c(covered) == u32::from_le_bytes(*crc);
    covered
        .get(2..2 + usize::from(be16(fpdu, 0)?))
        .filter(|_| intact)
}

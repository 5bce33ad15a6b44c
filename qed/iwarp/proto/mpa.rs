// SPDX-License-Identifier: GPL-2.0-only

//! What MPA requests and replies negotiate (RFC 5044 and RFC 6581), free of I/O.
//!
//! The firmware frames them. The host reads and writes their private data, which in revision 2
//! begins with two words: IRD and ORD, the limits of incoming and outgoing reads, with the
//! peer-to-peer bits on top.

#![deny(clippy::arithmetic_side_effects)]

use qed_hsi::iwarp::*;

/// The most private data in a frame, those two words included.
pub(crate) const MAX_DATA: usize = 512;

const DEPTH: u16 = 0x3fff;
const PEER_TO_PEER: u16 = 0x8000;
const IRD_SEND_RTR: u16 = 0x4000;
const ORD_WRITE_RTR: u16 = 0x8000;
const ORD_READ_RTR: u16 = 0x4000;
const ANY_RTR: u8 = MPA_RTR_TYPE_ZERO_SEND_AND_WRITE_AND_READ;

/// What one side states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MpaParams {
    /// Whether the frame is of revision 2. If not, the rest stays off the wire.
    pub(crate) enhanced: bool,
    /// The acceptable ready-to-receive messages, as `MPA_RTR_TYPE_*` bits.
    pub(crate) rtr: u8,
    pub(crate) ird: u16,
    pub(crate) ord: u16,
}

impl MpaParams {
    /// A peer that has stated nothing. All ones mean "not negotiated" on the wire too.
    pub(crate) const UNSTATED: Self = Self {
        enhanced: false,
        rtr: MPA_RTR_TYPE_NONE,
        ird: DEPTH,
        ord: DEPTH,
    };

    /// What our request states.
    pub(crate) fn request(ird: u16, ord: u16) -> Self {
        Self {
            enhanced: true,
            rtr: ANY_RTR,
            ird,
            // The peer may choose a read as the ready-to-receive message.
            ord: ord.max(1),
        }
    }

    /// What our reply states to a peer that stated `self`.
    pub(crate) fn reply(&self, ird: u16, ord: u16) -> Self {
        let may_read = self.rtr & MPA_RTR_TYPE_ZERO_READ != 0;
        Self {
            ird: ird.max(may_read.into()),
            ord: ord.min(self.ird),
            ..*self
        }
    }

    /// Splits received private data into the peer's parameters and the consumer's part.
    pub(crate) fn decode(enhanced: bool, data: &[u8]) -> Option<(Self, &[u8])> {
        if data.len() > MAX_DATA {
            return None;
        }
        if !enhanced {
            return Some((Self::UNSTATED, data));
        }
        let (&[a, b, c, d], rest) = data.split_first_chunk()?;
        let (ird, ord) = (u16::from_be_bytes([a, b]), u16::from_be_bytes([c, d]));
        let named = bit(ird & IRD_SEND_RTR != 0, MPA_RTR_TYPE_ZERO_SEND)
            | bit(ord & ORD_WRITE_RTR != 0, MPA_RTR_TYPE_ZERO_WRITE)
            | bit(ord & ORD_READ_RTR != 0, MPA_RTR_TYPE_ZERO_READ);
        let rtr = match (ird & PEER_TO_PEER != 0, named) {
            (false, _) => MPA_RTR_TYPE_NONE,
            // A peer that names none is told what we can do.
            (true, MPA_RTR_TYPE_NONE) => ANY_RTR,
            (true, named) => named,
        };
        let params = Self {
            enhanced,
            rtr,
            ird: ird & DEPTH,
            ord: ord & DEPTH,
        };
        Some((params, rest))
    }

    /// The bytes that go before the consumer's private data, if any.
    pub(crate) fn encode(&self) -> Option<[u8; 4]> {
        let allows = |kind| self.rtr & kind != 0;
        let ird = self.ird
            | bit(allows(ANY_RTR), PEER_TO_PEER)
            | bit(allows(MPA_RTR_TYPE_ZERO_SEND), IRD_SEND_RTR);
        let ord = self.ord
            | bit(allows(MPA_RTR_TYPE_ZERO_WRITE), ORD_WRITE_RTR)
            | bit(allows(MPA_RTR_TYPE_ZERO_READ), ORD_READ_RTR);
        let ([a, b], [c, d]) = (ird.to_be_bytes(), ord.to_be_bytes());
        self.enhanced.then_some([a, b, c, d])
    }
}

fn bit<T: Default>(set: bool, bit: T) -> T {
    if set {
        bit
    } else {
        T::default()
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! Handshakes that the listening peer spoils.

use super::{wire::*, DeviceSide, PeerSide, Script, Setting};
use crate::{
    endpoint::{pattern, READS},
    iwarp::{
        call, expect_failure, idle_qp, ECONNREFUSED, ECONNRESET, EMSGSIZE, EPROTO, ETIMEDOUT,
        REQUEST_DATA,
    },
};
use anyhow::Result;
use clap::ValueEnum;
use userverbs::CmEventKind as Kind;
use Fault::*;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Fault {
    /// A SYN that is never answered times out.
    SynLost,
    /// A request that is never answered times out.
    ReplyNever,
    /// A reset instead of the reply is reported as one.
    ReplyReset,
    /// A close instead of the reply is a refusal.
    ReplyClose,
    /// A reply that is not MPA is a protocol error.
    ReplyKey,
    /// A reply of revision 1 is a protocol error.
    ReplyRevision1,
    /// A reply too short for its read depths is a protocol error.
    ReplyTooShort,
    /// A reply with over 512 bytes of private data is a protocol error.
    ReplyTooLong,
    /// A reply that asks for more reads than were offered is a protocol error.
    ReplyTooDeep,
    /// A reply whose length the firmware gets wrong is a protocol error.
    ReplyMiscounted,
    /// A reject brings 255 bytes of private data.
    LongReject,
    /// A reject with more is an error of its own.
    RejectTooLong,
    /// So is a reply with more.
    ReplyPastIwCm,
    /// A QP destroyed during its handshake ends the connection.
    QpGone,
}

/// The device offers every ready-to-receive message.
pub fn expect_request(wire: &mut Wire) -> Result<()> {
    let reads = u16::from(READS);
    let words = [PEER_TO_PEER | BY_SEND | reads, BY_WRITE | BY_READ | reads];
    wire.expect(&enhanced(REQUEST, CRC, &words, REQUEST_DATA))
}

impl Script for Fault {
    fn run_device_side(self, device_side: &mut DeviceSide<'_>) -> Result<()> {
        let qp = idle_qp(device_side.queues)?;
        let waits = matches!(self, SynLost | ReplyNever);
        let _timeout = waits.then(Setting::short_timeout).transpose()?;
        let _miscount = (self == ReplyMiscounted)
            .then(Setting::miscount_private_data)
            .transpose()?;
        device_side.peer.sync()?;
        let _loss = (self == SynLost)
            .then(Setting::lose_all_frames)
            .transpose()?;
        let id = call(&qp, device_side.remote)?;
        match self {
            SynLost | ReplyNever => expect_failure(&id, Kind::Unreachable, ETIMEDOUT, &[])?,
            ReplyReset => expect_failure(&id, Kind::Rejected, ECONNRESET, &[])?,
            ReplyClose => expect_failure(&id, Kind::Rejected, ECONNREFUSED, &[])?,
            LongReject => expect_failure(&id, Kind::Rejected, ECONNREFUSED, &pattern(1, 255))?,
            RejectTooLong | ReplyPastIwCm => {
                expect_failure(&id, Kind::ConnectError, EMSGSIZE, &[])?
            }
            QpGone => {
                device_side.peer.sync()?;
                drop(qp);
                expect_failure(&id, Kind::Rejected, ECONNRESET, &[])?;
            }
            _ => expect_failure(&id, Kind::ConnectError, EPROTO, &[])?,
        }
        device_side.finished.push(id);
        Ok(())
    }

    fn run_peer_side(self, peer_side: &mut PeerSide<'_>) -> Result<()> {
        if self == SynLost {
            return peer_side.peer.sync();
        }
        let mut wire = Wire::answer(peer_side)?;
        expect_request(&mut wire)?;
        let reply = match self {
            ReplyReset => return wire.reset(),
            ReplyClose => return Ok(()),
            SynLost | ReplyNever => Vec::new(),
            ReplyKey => frame(b"HTTP/1.1 400 Bad", CRC, 1, &[]),
            ReplyRevision1 => frame(REPLY, CRC, 1, &[]),
            ReplyTooShort => enhanced(REPLY, CRC, &[1], &[]),
            ReplyTooLong => enhanced(REPLY, CRC, &[1, 1], &[0; 509]),
            ReplyTooDeep => enhanced(REPLY, CRC, &[1, u16::from(READS) + 1], &[]),
            ReplyMiscounted => enhanced(REPLY, CRC, &[PEER_TO_PEER | 1, BY_WRITE | 1], &[]),
            LongReject => enhanced(REPLY, CRC | REJECT, &[1, 1], &pattern(1, 255)),
            RejectTooLong => enhanced(REPLY, CRC | REJECT, &[1, 1], &pattern(1, 256)),
            ReplyPastIwCm => enhanced(REPLY, CRC, &[1, 1], &pattern(1, 256)),
            QpGone => {
                peer_side.peer.sync()?;
                Vec::new()
            }
        };
        wire.provoke(&reply)
    }
}

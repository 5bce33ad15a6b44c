// SPDX-License-Identifier: GPL-2.0-only

//! Peers that keep the rules in ways that siw does not. Each connection echoes a message.

use super::{listeners::expect_request, streams::MAX_FPDU, wire::*, DeviceSide, PeerSide, Script};
use crate::{
    endpoint::{compare, expect, pattern, READS},
    iwarp::{accept_with, call, expect_close, expect_data, idle_qp, listen},
};
use anyhow::{ensure, Context, Result};
use clap::ValueEnum;
use userverbs::{CmEventKind as Kind, CmId, Qp, Remote, Status};
use Style::*;

const MESSAGE: &[u8] = b"is this thing on?";
/// The message lands behind what is written.
const WRITTEN: usize = 65000;
/// The most reads that the device allows either way.
const MAX_READS: u8 = 32;
/// The peer's IRD, which is below ours, and a depth that does not fit eight bits.
const SHALLOW: u16 = 2;
const DEEP: u16 = 0x100;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Style {
    /// A caller speaks revision 1.
    Revision1,
    /// A caller speaks revision 2, not peer to peer.
    CallerNeverReady,
    /// A caller says that it is ready with a send.
    CallerSends,
    /// A caller says that it is ready with a write.
    CallerWrites,
    /// A caller says that it is ready with a read.
    CallerReads,
    /// A listener asks for no ready-to-receive message.
    ListenerAsksNothing,
    /// A listener asks for a send.
    ListenerAsksSend,
    /// A listener asks for a write.
    ListenerAsksWrite,
    /// A listener asks for a read.
    ListenerAsksRead,
    /// FPDUs as large as a jumbo frame's segment arrive whole.
    JumboFpdus,
    /// FPDUs of the largest size arrive whole.
    LargestFpdus,
    /// A flood of tiny FPDUs arrives whole.
    TinyFpdus,
}

impl Style {
    fn peer_listens(self) -> bool {
        matches!(
            self,
            ListenerAsksNothing | ListenerAsksSend | ListenerAsksWrite | ListenerAsksRead
        )
    }

    /// The IRD and ORD words, with the bits of the ready-to-receive message.
    fn words(self, ird: u16, ord: u16) -> [u16; 2] {
        match self {
            CallerSends | ListenerAsksSend => [PEER_TO_PEER | BY_SEND | ird, ord],
            CallerWrites | ListenerAsksWrite => [PEER_TO_PEER | ird, BY_WRITE | ord],
            CallerReads | ListenerAsksRead => [PEER_TO_PEER | ird, BY_READ | ord],
            _ => [ird, ord],
        }
    }

    fn listeners_ird(self) -> u16 {
        match self {
            ListenerAsksSend => SHALLOW,
            _ => DEEP,
        }
    }

    /// How many bytes each write brings.
    fn write_size(self) -> Option<usize> {
        match self {
            JumboFpdus => Some(9000 - 40 - WRITE_OVERHEAD),
            LargestFpdus => Some(MAX_FPDU - WRITE_OVERHEAD),
            TinyFpdus => Some(4),
            _ => None,
        }
    }

    fn call(self, device_side: &mut DeviceSide<'_>, qp: &Qp<'_>) -> Result<CmId> {
        device_side.peer.sync()?;
        let id = call(qp, device_side.remote)?;
        let depths = expect_data(&id, Kind::Established, &pattern(1, 255))?.depths;
        let ord = self.listeners_ird().min(READS.into()) as u8;
        ensure!(depths == (READS, ord), "the depths are {depths:?}");
        Ok(id)
    }

    fn answer(self, device_side: &mut DeviceSide<'_>, qp: &Qp<'_>) -> Result<CmId> {
        let listener = listen(device_side.local)?;
        device_side.peer.sync()?;
        let request = expect_data(&listener, Kind::Request, &pattern(1, 255))?;
        let wanted = match self {
            Revision1 => (MAX_READS, MAX_READS),
            _ => (SHALLOW as u8, MAX_READS),
        };
        ensure!(request.depths == wanted, "wrong depths: {request:?}");
        let id = request.child.context("a request without an id")?;
        accept_with(qp, id, &pattern(3, 255))
    }

    fn run_as_listener(self, peer_side: &mut PeerSide<'_>) -> Result<Wire> {
        let mut wire = Wire::answer(peer_side)?;
        expect_request(&mut wire)?;
        let words = self.words(self.listeners_ird(), 1);
        wire.send(&enhanced(REPLY, CRC, &words, &pattern(1, 255)))?;
        match self {
            ListenerAsksSend => wire.expect(&send(1, &[]))?,
            ListenerAsksWrite => wire.expect(&write(NOWHERE, &[]))?,
            ListenerAsksRead => {
                wire.expect(&empty_read_request())?;
                wire.send(&empty_read_response())?;
            }
            // Nothing else says that the device has read the reply.
            _ => peer_side.peer.sync()?,
        }
        Ok(wire)
    }

    fn run_as_caller(self, peer_side: &mut PeerSide<'_>) -> Result<Wire> {
        let mut wire = Wire::call(peer_side)?;
        if self == Revision1 {
            wire.send(&frame(REQUEST, 0, 1, &pattern(1, 255)))?;
            wire.expect(&frame(REPLY, CRC, 1, &pattern(3, 255)))?;
            return Ok(wire);
        }
        let (ours, theirs) = (self.words(SHALLOW, DEEP), self.words(READS.into(), SHALLOW));
        wire.send(&enhanced(REQUEST, 0, &ours, &pattern(1, 255)))?;
        wire.expect(&enhanced(REPLY, CRC, &theirs, &pattern(3, 255)))?;
        match self {
            CallerSends => wire.send(&send(1, &[]))?,
            CallerWrites => wire.send(&write(NOWHERE, &[]))?,
            CallerReads => {
                wire.send(&empty_read_request())?;
                wire.expect(&empty_read_response())?;
            }
            _ => {}
        }
        Ok(wire)
    }
}

impl Script for Style {
    fn run_device_side(self, device_side: &mut DeviceSide<'_>) -> Result<()> {
        let (queues, region) = (device_side.queues, device_side.region);
        let qp = idle_qp(queues)?;
        let message = || region.span(WRITTEN..WRITTEN + MESSAGE.len());
        qp.receive(1, &[message()])?;
        let id = match self.peer_listens() {
            true => self.call(device_side, &qp)?,
            false => self.answer(device_side, &qp)?,
        };
        if self == ListenerAsksNothing {
            device_side.peer.sync()?;
        }
        expect(&queues.receives, 1, Status::Success)?;
        if self.write_size().is_some() {
            compare(&region.read(0..WRITTEN), &pattern(2, WRITTEN))?;
        }
        super::send(&qp, message())?;
        expect(&queues.sends, 1, Status::Success)?;
        expect_close(&id)?;
        device_side.expect_no_async_event()?;
        device_side.finished.push(id);
        Ok(())
    }

    fn run_peer_side(self, peer_side: &mut PeerSide<'_>) -> Result<()> {
        let mut wire = match self.peer_listens() {
            true => self.run_as_listener(peer_side)?,
            false => self.run_as_caller(peer_side)?,
        };
        if let Some(size) = self.write_size() {
            let (data, Remote { address, key }) = (pattern(2, WRITTEN), peer_side.target);
            let chunks = (address..).step_by(size).zip(data.chunks(size));
            let writes = chunks.flat_map(|(address, chunk)| write(Remote { address, key }, chunk));
            wire.send(&writes.collect::<Vec<_>>())?;
        }
        // A send that says "ready" takes the first message number.
        wire.send(&send(1 + u32::from(self == CallerSends), MESSAGE))?;
        wire.expect(&send(1 + u32::from(self == ListenerAsksSend), MESSAGE))
    }
}

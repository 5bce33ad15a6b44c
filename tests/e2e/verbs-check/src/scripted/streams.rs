// SPDX-License-Identifier: GPL-2.0-only

//! Established connections that end badly.

use super::{wire::*, DeviceSide, PeerSide, Script, Setting};
use crate::{
    endpoint::{expect, CAPACITY, TIMEOUT},
    iwarp::{accept, expect_close, idle_qp, listen, take_request, ACCEPT_DATA, REQUEST_DATA},
    iwarp_overflow::CQ_ERROR,
};
use anyhow::{ensure, Result};
use clap::ValueEnum;
use std::{
    fs,
    time::{Duration, Instant},
};
use userverbs::{Capacity, Change, CmId, Cq, Event, Qp, Remote, State, Status};
use Fault::*;

/// The driver's limit.
pub const MAX_FPDU: usize = 9216;
/// More than the smallest CQ holds.
const FLOOD: u32 = 300;
/// Less than the firmware waits for a peer's close, with a short timeout.
const TIME_TO_CLOSE: Duration = Duration::from_secs(2);

const QP_FATAL: Event = Event::QpFatal(0);
const INVALID_REQUEST: Event = Event::Other(2);
const ACCESS_ERROR: Event = Event::Other(3);

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Fault {
    /// A reset flushes the QP.
    Reset,
    /// A close within an FPDU flushes the QP.
    FpduCut,
    /// An FPDU just past the limit is an invalid request.
    FpduTooLong,
    /// An FPDU of the greatest length is an invalid request.
    FpduLongest,
    /// An FPDU of length zero is an invalid request.
    FpduEmpty,
    /// An FPDU with a wrong CRC is an invalid request.
    FpduCrc,
    /// A write with a wrong key is an access error, and is answered with a Terminate.
    WrongKey,
    /// A Terminate is fatal to the QP.
    Terminate,
    /// A peer that falls silent is fatal to the QP.
    Silence,
    /// So is one that vanishes while nothing is sent.
    Vanishes,
    /// An abort leaves a close that the peer does not answer to the firmware.
    CloseStalls,
    /// So does destroying the QP.
    CloseAbandoned,
    /// A CQ that overflows is reported, and ends its connection.
    CqOverflow,
}

impl Fault {
    fn event(self) -> Option<Event> {
        match self {
            Reset | FpduCut | CloseStalls | CloseAbandoned => None,
            FpduTooLong | FpduLongest | FpduEmpty | FpduCrc => Some(INVALID_REQUEST),
            WrongKey => Some(ACCESS_ERROR),
            Terminate | Silence | Vanishes => Some(QP_FATAL),
            CqOverflow => Some(CQ_ERROR),
        }
    }

    fn expect_event(self, device_side: &DeviceSide<'_>) -> Result<()> {
        if let Some(wanted) = self.event() {
            // Only one QP is connected.
            let got = match device_side.device.context.event(TIMEOUT)? {
                Some(Event::QpFatal(_)) => Some(QP_FATAL),
                other => other,
            };
            ensure!(got == Some(wanted), "expected {wanted:?}, got {got:?}");
        }
        device_side.expect_no_async_event()
    }

    fn abandon(self, device_side: &mut DeviceSide<'_>) -> Result<()> {
        let qp = idle_qp(device_side.queues)?;
        let id = establish(device_side, &qp, 0)?;
        let (_timeout, start) = (Setting::short_timeout()?, Instant::now());
        id.disconnect()?;
        device_side.peer.sync()?;
        drop(qp);
        expect_close(&id)?;
        ensure!(start.elapsed() > TIME_TO_CLOSE, "the close was cut short");
        self.expect_event(device_side)?;
        device_side.finished.push(id);
        device_side.peer.sync()
    }

    fn overflow(self, device_side: &mut DeviceSide<'_>) -> Result<()> {
        let (queues, small) = (
            device_side.queues,
            Cq::new(&device_side.device.context, 1, 0)?,
        );
        let capacity = Capacity {
            receives: FLOOD,
            inline_bytes: 0,
            ..CAPACITY
        };
        let qp = Qp::new(&queues.pd, &queues.sends, &small, capacity)?;
        qp.modify(Change::INIT)?;
        let id = establish(device_side, &qp, FLOOD)?;
        self.expect_event(device_side)?;
        expect_close(&id)
    }
}

/// The host's keepalive settings, which get their values back when this is dropped.
struct QuickKeepalive(Vec<(String, String)>);

impl QuickKeepalive {
    /// A second of silence, two probes a second apart, and a second to spare.
    const GIVES_UP_AFTER: Duration = Duration::from_secs(4);

    fn new() -> Result<Self> {
        let mut earlier = Self(Vec::new());
        for (name, value) in [("time", "1"), ("intvl", "1"), ("probes", "2")] {
            let path = format!("/proc/sys/net/ipv4/tcp_keepalive_{name}");
            earlier.0.push((path.clone(), fs::read_to_string(&path)?));
            fs::write(path, value)?;
        }
        Ok(earlier)
    }
}

impl Drop for QuickKeepalive {
    fn drop(&mut self) {
        for (path, value) in &self.0 {
            fs::write(path, value).expect("the file took a value before");
        }
    }
}

fn establish(device_side: &mut DeviceSide<'_>, qp: &Qp<'_>, receives: u32) -> Result<CmId> {
    let listener = listen(device_side.local)?;
    (0..receives).try_for_each(|_| qp.receive(1, &[device_side.region.span(0..64)]))?;
    device_side.peer.sync()?;
    let id = accept(qp, take_request(&listener)?)?;
    device_side.peer.sync()?;
    Ok(id)
}

impl Script for Fault {
    fn run_device_side(self, device_side: &mut DeviceSide<'_>) -> Result<()> {
        if self == CqOverflow {
            return self.overflow(device_side);
        } else if self == CloseAbandoned {
            return self.abandon(device_side);
        }
        let qp = idle_qp(device_side.queues)?;
        let _timeout = matches!(self, Silence | CloseStalls)
            .then(Setting::short_timeout)
            .transpose()?;
        let keepalive = (self == Vanishes).then(QuickKeepalive::new).transpose()?;
        let id = establish(device_side, &qp, 1)?;
        if keepalive.is_some() {
            let event = id.event(QuickKeepalive::GIVES_UP_AFTER)?;
            ensure!(
                event.is_none(),
                "a peer that answers is given up: {event:?}"
            );
        }
        let loss = matches!(self, Silence | Vanishes)
            .then(Setting::lose_all_frames)
            .transpose()?;
        let start = Instant::now();
        if self == Silence {
            super::send(&qp, device_side.region.span(0..64))?;
        } else if self == CloseStalls {
            id.disconnect()?;
            device_side.peer.sync()?;
            qp.modify(Change::To(State::Error))?;
        }
        expect_close(&id)?;
        drop(loss);
        let had_time = self != CloseStalls || start.elapsed() > TIME_TO_CLOSE;
        ensure!(had_time, "the close was cut short");
        expect(&device_side.queues.receives, 1, Status::Flushed)?;
        self.expect_event(device_side)?;
        device_side.finished.push(id);
        device_side.peer.sync()
    }

    fn run_peer_side(self, peer_side: &mut PeerSide<'_>) -> Result<()> {
        let mut wire = Wire::call(peer_side)?;
        wire.send(&frame(REQUEST, CRC, 1, REQUEST_DATA))?;
        wire.expect(&frame(REPLY, CRC, 1, ACCEPT_DATA))?;
        peer_side.peer.sync()?;
        let write_of = |size| write(peer_side.target, &vec![0; size - WRITE_OVERHEAD]);
        match self {
            Reset => wire.reset()?,
            FpduCut => {
                wire.send(&write_of(MAX_FPDU)[..MAX_FPDU - 1])?;
                drop(wire);
            }
            FpduTooLong => wire.provoke(&write_of(MAX_FPDU + 4))?,
            FpduLongest => wire.provoke(&fpdu(&[0xff; 0xffff]))?,
            FpduEmpty => wire.provoke(&fpdu(&[]))?,
            FpduCrc => wire.provoke(&[&write_of(64)[..60], &[0; 4]].concat())?,
            WrongKey => {
                let (address, key) = (0, 0x00ab_cd00);
                wire.send(&write(Remote { address, key }, &[0; 8]))?;
                wire.expect(&terminate())?;
            }
            Terminate => wire.provoke(&terminate())?,
            Silence | Vanishes => return peer_side.peer.sync(),
            CloseStalls | CloseAbandoned => {
                wire.read_to_close()?;
                peer_side.peer.sync()?;
                return peer_side.peer.sync();
            }
            CqOverflow => {
                let sends: Vec<_> = (1..=FLOOD).map(|message| send(message, &[1])).collect();
                return wire.provoke(&sends.concat());
            }
        }
        peer_side.peer.sync()
    }
}

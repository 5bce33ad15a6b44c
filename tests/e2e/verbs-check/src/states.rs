// SPDX-License-Identifier: GPL-2.0-only

//! The states of a queue pair, with its peer on the same device.

use crate::endpoint::{
    compare, completion, connect, expect, expect_nothing, pattern, steps_to_rts, Device, Queues,
    ACK_TIMEOUT, FIRST_PSN, READS,
};
use crate::{faults::set_model, rights};
use anyhow::{ensure, Context, Result};
use clap::ValueEnum;
use std::{ops::Range, time::Duration};
use userverbs::{
    Access, Buffer, Change, Event, Operation, Qp, QpAttr, Region, Remote, Request, Srq, State,
    Status,
};

#[derive(Clone, Copy, ValueEnum)]
pub enum Scenario {
    /// A query returns what was set.
    Query,
    /// SQD lets a started send finish, says so, and holds later ones back until RTS.
    Drain,
    /// The error state flushes what is pending and what is posted later, in order.
    Flush,
    /// So it does for a queue pair that fails in INIT or RTR, which can then connect again.
    EarlyFlush,
    /// A queue pair keeps its number through RESET, and connects again.
    Reuse,
    /// Doorbell recovery brings back no request from before a RESET. It needs the lab's model.
    Replay,
    /// A write past the end of a region fails, and changes no memory.
    Overrun,
    /// So does a request that lacks a right, or has the kernel's key.
    Rights,
}

const MESSAGE: usize = 3000;
const SOURCE: Range<usize> = 0..MESSAGE;
const SINK: Range<usize> = 4096..4096 + MESSAGE;

/// A sender connected to a receiver.
pub struct Loopback<'a> {
    device: &'a Device,
    queues: &'a Queues<'a>,
    pub sender: Qp<'a>,
    pub receiver: Qp<'a>,
    pub region: Region<'a>,
}

pub fn run(device: &Device, scenario: Scenario) -> Result<()> {
    let queues = Queues::new(device)?;
    let pair = Loopback::new(device, &queues)?;
    pair.connect()?;
    pair.carry(1)?;
    match scenario {
        Scenario::Query => pair.query(),
        Scenario::Drain => pair.drain(),
        Scenario::Flush => pair.flush(),
        Scenario::EarlyFlush => pair.early_flush(),
        Scenario::Reuse => pair.reuse(),
        Scenario::Replay => pair.replay(),
        Scenario::Overrun => pair.overrun(),
        Scenario::Rights => rights::run(device),
    }
}

/// Connects a queue pair again from the GID of `other`. Its new peer has never had the first GID,
/// and takes only packets of its own RoCE version.
pub fn change_gid(device: &Device, other: &Device) -> Result<()> {
    let queues = Queues::new(device)?;
    let mut pair = Loopback::new(device, &queues)?;
    pair.connect()?;
    pair.carry(1)?;
    pair.reset()?;
    (pair.device, pair.receiver) = (other, queues.qp()?);
    pair.connect()?;
    pair.carry(2)
}

pub fn expect_state(qp: &Qp<'_>, state: State) -> Result<()> {
    let got = qp.query()?.state;
    ensure!(got == Some(state), "the QP is in {got:?}, not {state:?}");
    Ok(())
}

fn move_to(qp: &Qp<'_>, state: State) -> Result<()> {
    qp.modify(Change::To(state))
        .with_context(|| format!("moving to {state:?}"))?;
    expect_state(qp, state)
}

impl<'a> Loopback<'a> {
    /// Both queue pairs start in RESET.
    pub fn new(device: &'a Device, queues: &'a Queues<'a>) -> Result<Self> {
        Ok(Self {
            device,
            queues,
            sender: queues.qp()?,
            receiver: queues.qp()?,
            region: Region::new(&queues.pd, Buffer::new(SINK.end), 0, 0, Access::ALL)?,
        })
    }

    pub fn connect(&self) -> Result<()> {
        let path_to = |qp: &Qp<'_>| self.device.path(self.device.gid, qp.number());
        connect(&self.sender, path_to(&self.receiver))?;
        connect(&self.receiver, path_to(&self.sender))
    }

    fn post(&self, id: u64, operation: Operation) -> Result<()> {
        self.region.write(SOURCE.start, &pattern(id, MESSAGE));
        let request = Request {
            id,
            operation,
            spans: &[self.region.span(SOURCE)],
            signalled: true,
            inline: false,
        };
        self.sender.post(request).context("posting a send")
    }

    pub fn send(&self, id: u64) -> Result<()> {
        self.post(id, Operation::Send { immediate: None })
    }

    pub fn receive(&self, qp: &Qp<'_>, id: u64) -> Result<()> {
        qp.receive(id, &[self.region.span(SINK)])
            .context("posting a receive")
    }

    pub fn expect_delivery(&self, id: u64) -> Result<()> {
        expect(&self.queues.receives, id, Status::Success)?;
        expect(&self.queues.sends, id, Status::Success)?;
        compare(&self.region.read(SINK), &pattern(id, MESSAGE))
    }

    /// Shows that the connection works.
    pub fn carry(&self, id: u64) -> Result<()> {
        self.receive(&self.receiver, id)?;
        self.send(id)?;
        self.expect_delivery(id)
    }

    fn query(&self) -> Result<()> {
        let expected = QpAttr {
            state: Some(State::Rts),
            draining: false,
            peer_gid: self.device.gid,
            peer_qp: self.receiver.number(),
            mtu: self.device.mtu,
            reads_out: READS,
            reads_in: READS,
            timeout: ACK_TIMEOUT,
        };
        let got = self.sender.query()?;
        ensure!(got == expected, "expected {expected:?}, got {got:?}");

        let ([sent, _], [_, received]) = (self.sender.psns()?, self.receiver.psns()?);
        ensure!(
            sent == received && sent != FIRST_PSN,
            "after a message the PSNs are {sent:#x} and {received:#x}"
        );
        Ok(())
    }

    fn drain(&self) -> Result<()> {
        // With no receive posted, this send has started and cannot finish.
        self.send(2)?;
        expect_nothing(&self.queues.sends)?;
        self.sender.modify(Change::Drain).context("moving to SQD")?;
        expect_state(&self.sender, State::Sqd)?;

        self.receive(&self.receiver, 2)?;
        self.expect_delivery(2)?;
        let drained = Event::SqDrained(self.sender.number());
        self.device.expect_event(drained)?;
        ensure!(!self.sender.query()?.draining, "the QP is still draining");

        self.receive(&self.receiver, 3)?;
        self.send(3)?;
        expect_nothing(&self.queues.receives)?;
        move_to(&self.sender, State::Rts)?;
        self.expect_delivery(3)
    }

    fn flush(&self) -> Result<()> {
        for id in 2..6 {
            self.send(id)?;
            self.receive(&self.sender, id)?;
        }
        expect_nothing(&self.queues.sends)?;
        move_to(&self.sender, State::Error)?;
        let expect_flush = |id| {
            expect(&self.queues.sends, id, Status::Flushed)?;
            expect(&self.queues.receives, id, Status::Flushed).map(drop)
        };
        (2..6).try_for_each(expect_flush)?;

        self.send(6)?;
        self.receive(&self.sender, 6)?;
        expect_flush(6)?;
        expect_nothing(&self.queues.sends)?;
        expect_nothing(&self.queues.receives)
    }

    fn early_flush(&self) -> Result<()> {
        let Queues {
            pd,
            sends,
            receives,
            capacity,
        } = self.queues;
        let steps = steps_to_rts(self.device.path(self.device.gid, self.receiver.number()));
        let srq = Srq::new(pd, 1, 1)?;
        self.reset()?;
        for taken in [&steps[..1], &steps[..2]] {
            let fail_early = |qp: &Qp<'_>, pending: Range<u64>| {
                taken.iter().try_for_each(|&step| qp.modify(step))?;
                pending
                    .into_iter()
                    .try_for_each(|id| self.receive(qp, id))?;
                move_to(qp, State::Error)?;
                qp.post(Request {
                    id: 9,
                    operation: Operation::Send { immediate: None },
                    spans: &[],
                    signalled: true,
                    inline: false,
                })?;
                expect(sends, 9, Status::Flushed)
            };
            fail_early(&self.sender, 2..5)?;
            (2..5).try_for_each(|id| expect(receives, id, Status::Flushed).map(drop))?;
            self.receive(&self.sender, 5)?;
            expect(receives, 5, Status::Flushed)?;

            let shared = Qp::with_srq(pd, sends, receives, Some(&srq), *capacity)?;
            fail_early(&shared, 0..0).context("on an SRQ")?;
            expect_nothing(receives)?;

            move_to(&self.sender, State::Reset)?;
            self.connect()?;
            self.carry(6)?;
            self.reset()?;
        }
        Ok(())
    }

    pub fn reset(&self) -> Result<()> {
        for qp in [&self.sender, &self.receiver] {
            // libqedr itself refuses to go to RESET from any other state.
            move_to(qp, State::Error)?;
            move_to(qp, State::Reset)?;
        }
        Ok(())
    }

    fn reuse(&self) -> Result<()> {
        let qps = [&self.sender, &self.receiver];
        for id in 2..4 {
            self.reset()?;
            let newcomers = [self.queues.qp()?, self.queues.qp()?];
            for number in newcomers.iter().map(Qp::number) {
                let taken = qps.iter().any(|qp| qp.number() == number);
                ensure!(!taken, "QP number {number:#x} was given out twice");
            }
            self.connect()?;
            self.carry(id)?;
        }
        Ok(())
    }

    fn replay(&self) -> Result<()> {
        self.reset()?;
        self.connect()?;
        self.receive(&self.receiver, 3)?;
        set_model("attention=doorbell")?;
        let stale = completion(&self.queues.receives, Duration::from_secs(3))?;
        ensure!(stale.is_none(), "an old send has arrived again: {stale:?}");
        self.send(3)?;
        self.expect_delivery(3)
    }

    fn overrun(&self) -> Result<()> {
        let before = self.region.read(SINK);
        let start = self.region.remote();
        let to = Remote {
            address: start.address + SINK.start as u64 + 1,
            ..start
        };
        let immediate = None;
        self.post(2, Operation::Write { to, immediate })?;
        expect(&self.queues.sends, 2, Status::RemoteAccessError)?;
        expect_state(&self.sender, State::Error)?;
        expect_state(&self.receiver, State::Error)?;
        compare(&self.region.read(SINK), &before)
    }
}

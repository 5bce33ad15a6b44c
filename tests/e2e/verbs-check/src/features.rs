// SPDX-License-Identifier: GPL-2.0-only

//! Verbs whose effect shows only at the other end, or in an event.

use crate::{
    endpoint::{compare, expect, pattern, Device, Queues, QUIET, TIMEOUT},
    link::{self, Link},
    peer::Peer,
};
use anyhow::{ensure, Context, Result};
use clap::ValueEnum;
use std::ops::Range;
use userverbs::{
    Access, Buffer, Event, Flags, Operation, Qp, Region, Remote, Request, Srq, SrqAttr, Status,
};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Feature {
    /// A CQ that is armed for solicited completions sleeps through the others.
    Solicited,
    /// A fenced send carries what the read before it fetched.
    Fence,
    /// Each atomic returns the old value and leaves the right new one.
    Atomics,
    /// An SRQ fills its receives in order, and reports once that it is below its limit.
    SrqLimit,
}

const MESSAGE: usize = 1 << 16;
/// What the other side reads or changes.
const EXPOSED: Range<usize> = 0..MESSAGE;
const LOCAL: Range<usize> = MESSAGE..2 * MESSAGE;
const WORD: Range<usize> = LOCAL.start..LOCAL.start + 8;
const SEND: Operation = Operation::Send { immediate: None };

const SRQ: SrqAttr = SrqAttr {
    requests: 7,
    sges: 2,
    limit: 4,
};

struct Session<'a> {
    device: &'a Device,
    queues: &'a Queues<'a>,
    srq: &'a Srq<'a>,
    qp: &'a Qp<'a>,
    region: &'a Region<'a>,
    remote: Remote,
    peer: Peer,
}

pub fn run(device: &Device, feature: Feature, mut peer: Peer) -> Result<()> {
    let queues = Queues::new(device)?;
    let access = match feature {
        Feature::Atomics => Access::WITH_ATOMICS,
        _ => Access::ALL,
    };
    let region = Region::new(&queues.pd, Buffer::new(LOCAL.end), 0, 0, access)?;
    let srq = Srq::new(&queues.pd, SRQ.requests, SRQ.sges).context("creating an SRQ")?;
    let shared = (feature == Feature::SrqLimit).then_some(&srq);
    let (sends, receives) = (&queues.sends, &queues.receives);
    let qp = Qp::with_srq(&queues.pd, sends, receives, shared, queues.capacity)?;
    let remote = link::exchange_remote(&region, &mut peer)?;
    let _link = Link::connect(device, &qp, &mut peer)?;

    let mut session = Session {
        device,
        queues: &queues,
        srq: &srq,
        qp: &qp,
        region: &region,
        remote,
        peer,
    };
    for server_initiates in [false, true] {
        let initiator = server_initiates == session.peer.is_server;
        match feature {
            Feature::Solicited => session.solicited(initiator),
            Feature::Fence => session.fence(initiator),
            Feature::Atomics => session.atomics(initiator),
            Feature::SrqLimit => session.srq_limit(initiator),
        }
        .with_context(|| format!("initiator: {initiator}"))?;
        session.peer.sync()?;
    }
    Ok(())
}

impl Session<'_> {
    fn post(&self, id: u64, operation: Operation, flags: Flags, from: Range<usize>) -> Result<()> {
        let request = Request {
            id,
            operation,
            spans: &[self.region.span(from)],
            signalled: true,
            inline: false,
        };
        Ok(self.qp.post_with(flags, request)?)
    }

    /// Carries out a request on one word.
    fn perform(&self, id: u64, operation: Operation, flags: Flags) -> Result<()> {
        self.post(id, operation, flags, WORD)?;
        expect(&self.queues.sends, id, Status::Success).map(drop)
    }

    fn word_at(&self, offset: usize) -> u64 {
        let bytes = self.region.read(offset..offset + 8);
        u64::from_ne_bytes(bytes.try_into().expect("eight bytes"))
    }

    fn solicited(&mut self, initiator: bool) -> Result<()> {
        let receives = &self.queues.receives;
        let messages = [(1, Flags::NONE, false), (2, Flags::SOLICITED, true)];
        if !initiator {
            receives.arm(true)?;
        }
        for (id, flags, wakes) in messages {
            if initiator {
                self.peer.sync()?;
                self.perform(id, SEND, flags)?;
                continue;
            }
            self.qp.receive(id, &[self.region.span(WORD)])?;
            self.peer.sync()?;
            // Polling first could take the completion before the device has looked at the arm.
            ensure!(!wakes || receives.notified(TIMEOUT)?, "no notification");
            expect(receives, id, Status::Success)?;
            ensure!(!receives.notified(QUIET)?, "message {id} woke the receiver");
        }
        Ok(())
    }

    fn fence(&mut self, initiator: bool) -> Result<()> {
        self.region.write(LOCAL.start, &pattern(1, MESSAGE));
        if initiator {
            self.peer.sync()?;
            self.post(1, Operation::Read { from: self.remote }, Flags::NONE, LOCAL)?;
            self.post(2, SEND, Flags::FENCE, LOCAL)?;
            expect(&self.queues.sends, 1, Status::Success)?;
            return expect(&self.queues.sends, 2, Status::Success).map(drop);
        }
        self.region.write(EXPOSED.start, &pattern(2, MESSAGE));
        self.qp.receive(1, &[self.region.span(LOCAL)])?;
        self.peer.sync()?;
        expect(&self.queues.receives, 1, Status::Success)?;
        compare(&self.region.read(LOCAL), &pattern(2, MESSAGE))
    }

    fn atomics(&mut self, initiator: bool) -> Result<()> {
        const START: u64 = 0x0102_0304_ffff_fff0;
        const SUM: u64 = START + 0x20;
        const LAST: u64 = 0x1122_3344_5566_7788;
        let at = self.remote;
        let swap_if = |compare, swap| Operation::CompareSwap { at, compare, swap };
        let steps = [
            (Operation::FetchAdd { at, add: 0x20 }, START),
            (swap_if(START, 0), SUM),
            (swap_if(SUM, LAST), SUM),
        ];

        self.region.write(EXPOSED.start, &START.to_ne_bytes());
        self.peer.sync()?;
        for (id, (operation, old)) in (1..).zip(steps).filter(|_| initiator) {
            self.perform(id, operation, Flags::NONE)?;
            let got = self.word_at(WORD.start);
            ensure!(got == old, "{operation:?} returned {got:#x}, not {old:#x}");
        }
        self.peer.sync()?;
        let left = self.word_at(EXPOSED.start);
        ensure!(initiator || left == LAST, "the atomics left {left:#x}");
        Ok(())
    }

    fn srq_limit(&mut self, initiator: bool) -> Result<()> {
        let ids = 1..=u64::from(SRQ.requests);
        if initiator {
            return ids.into_iter().try_for_each(|id| {
                self.region.write(WORD.start, &id.to_ne_bytes());
                self.peer.sync()?;
                self.perform(id, SEND, Flags::NONE)
            });
        }
        let slot = |id: u64| EXPOSED.start + 8 * id as usize;
        for id in ids.clone() {
            let halves = [0, 4].map(|half| self.region.span(slot(id) + half..slot(id) + half + 4));
            self.srq.receive(id, &halves)?;
        }
        self.srq.set_limit(SRQ.limit)?;
        let set = self.srq.query()?;
        ensure!(set == SRQ, "expected {SRQ:?}, got {set:?}");

        for (id, left) in ids.zip((0..SRQ.requests).rev()) {
            self.peer.sync()?;
            expect(&self.queues.receives, id, Status::Success)?;
            ensure!(self.word_at(slot(id)) == id, "receive {id} has wrong data");
            if left + 1 == SRQ.limit {
                self.device.expect_event(Event::SrqLimitReached)?;
                ensure!(self.srq.query()?.limit == 0, "the limit is still armed");
            } else if let Some(event) = self.device.context.event(QUIET / 3)? {
                anyhow::bail!("{event:?} came with {left} receives left");
            }
        }
        Ok(())
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! Moves data between two devices and compares every byte, and the bytes around it.

use crate::{
    cases::{Batch, Case, Group, Verb, GUARD, SKEW},
    endpoint::{compare, expect, expect_nothing, pattern, Device, Queues},
    link::{self, Link},
    peer::Peer,
};
use anyhow::{ensure, Context, Result};
use std::ops::Range;
use userverbs::{Access, Buffer, Operation, Qp, Region, Remote, Request, Span, Status};

/// What a buffer and its guards hold before data arrives.
const BLANK: u8 = 0xa5;
/// The id of a short send that follows each batch. When it arrives, all writes have been placed.
const END_OF_BATCH: u64 = u64::MAX;
/// Only every so many requests are signalled, and the last of a batch.
const SIGNAL_EVERY: u64 = 7;

struct Session<'a> {
    queues: &'a Queues<'a>,
    qp: Qp<'a>,
    region: Region<'a>,
    scratch: Region<'a>,
    region_len: usize,
    remote: Remote,
    peer: Peer,
}

pub fn run(device: &Device, group: Group, mut peer: Peer) -> Result<()> {
    let mut queues = Queues::new(device)?;
    if group == Group::Long {
        queues.capacity.send_sges = 8;
    }
    let (size, shift) = group.memory();
    let region = Region::new(&queues.pd, Buffer::new(size), SKEW, shift, Access::ALL)
        .context("registering memory")?;
    let qp = queues.qp()?;

    let remote = link::exchange_remote(&region, &mut peer)?;
    let link = Link::connect(device, &qp, &mut peer)?;
    let mut batches = group.batches(link.mtu_bytes);
    if device.context.is_iwarp() {
        for batch in &mut batches {
            batch.retain_mut(Case::fit_to_iwarp);
        }
        batches.retain(|batch| !batch.is_empty());
    }

    let mut session = Session {
        queues: &queues,
        qp,
        region,
        scratch: Region::new(&queues.pd, Buffer::new(1), 0, 0, Access::ALL)?,
        region_len: size - SKEW,
        remote,
        peer,
    };
    let mut first_id = 0;
    for batch in batches {
        // On iWARP, the side that called must send first.
        for server_initiates in [false, true] {
            session.transfer(&batch, first_id, server_initiates == session.peer.is_server)?;
            first_id += batch.len() as u64;
        }
    }
    expect_nothing(&queues.sends)?;
    expect_nothing(&queues.receives)?;
    println!("{first_id} transfers verified");
    session.peer.sync()
}

impl Case {
    fn ranges(&self, initiator: bool) -> &[Range<usize>] {
        match initiator {
            true => &self.initiator,
            false => &self.target,
        }
    }

    /// Whether the data leaves from this side.
    fn is_source(&self, initiator: bool) -> bool {
        initiator != (self.verb == Verb::Read)
    }

    fn takes_a_receive(&self) -> bool {
        self.verb == Verb::Send || self.immediate
    }

    fn immediate_for(&self, id: u64) -> Option<u32> {
        self.immediate.then_some(0x0102_0300 + id as u32)
    }
}

impl Session<'_> {
    /// Takes one side in a batch. A case's id is also the seed of its data.
    fn transfer(&mut self, batch: &Batch, first_id: u64, initiator: bool) -> Result<()> {
        let cases = || (first_id..).zip(batch);
        for (id, case) in cases() {
            self.prepare(id, case, initiator)?;
        }
        if !initiator {
            self.qp.receive(END_OF_BATCH, &[self.scratch.span(0..1)])?;
        }
        self.peer.sync()?;
        if initiator {
            let last = first_id + batch.len() as u64 - 1;
            let signalled = |id: u64| id % SIGNAL_EVERY == 0 || id == last;
            for (id, case) in cases() {
                self.post(id, case, signalled(id))?;
            }
            for (id, case) in cases().filter(|&(id, _)| signalled(id)) {
                expect(&self.queues.sends, id, Status::Success)
                    .with_context(|| format!("{case:?}"))?;
            }
            // Only now: siw lets a send complete before an earlier read.
            self.qp.post(Request {
                id: END_OF_BATCH,
                operation: Operation::Send { immediate: None },
                spans: &[self.scratch.span(0..1)],
                signalled: true,
                inline: false,
            })?;
            expect(&self.queues.sends, END_OF_BATCH, Status::Success)?;
        } else {
            for (id, case) in cases().filter(|(_, case)| case.takes_a_receive()) {
                self.expect_receive(id, case)
                    .with_context(|| format!("{case:?}"))?;
            }
            expect(&self.queues.receives, END_OF_BATCH, Status::Success)?;
        }
        // The target must not change its memory while a read is under way.
        self.peer.sync()?;
        cases().try_for_each(|(id, case)| {
            self.verify(id, case, initiator)
                .with_context(|| format!("transfer {id}, initiator: {initiator}, {case:?}"))
        })
    }

    fn spans(&self, ranges: &[Range<usize>]) -> Vec<Span<'_>> {
        let span = |range: &Range<usize>| self.region.span(range.clone());
        ranges.iter().map(span).collect()
    }

    /// The bytes before and after a buffer, as far as the region goes.
    fn guards(&self, range: &Range<usize>) -> [Range<usize>; 2] {
        [
            range.start.saturating_sub(GUARD)..range.start,
            range.end..self.region_len.min(range.end + GUARD),
        ]
    }

    fn prepare(&self, id: u64, case: &Case, initiator: bool) -> Result<()> {
        let contents = match case.is_source(initiator) {
            true => pattern(id, case.bytes()),
            false => vec![BLANK; case.bytes()],
        };
        let mut rest = contents.as_slice();
        for range in case.ranges(initiator).iter().filter(|r| !r.is_empty()) {
            let part;
            (part, rest) = rest.split_at(range.len());
            self.region.write(range.start, part);
            for guard in self.guards(range) {
                self.region.write(guard.start, &vec![BLANK; guard.len()]);
            }
        }
        if !initiator && case.takes_a_receive() {
            let spans = match case.verb {
                Verb::Send => self.spans(&case.target),
                _ => Vec::new(),
            };
            self.qp.receive(id, &spans).context("posting a receive")?;
        }
        Ok(())
    }

    fn post(&self, id: u64, case: &Case, signalled: bool) -> Result<()> {
        let immediate = case.immediate_for(id);
        let remote = || Remote {
            address: self.remote.address + case.target[0].start as u64,
            ..self.remote
        };
        let operation = match case.verb {
            Verb::Send => Operation::Send { immediate },
            Verb::Write => Operation::Write {
                to: remote(),
                immediate,
            },
            Verb::Read => Operation::Read { from: remote() },
        };
        let request = Request {
            id,
            operation,
            spans: &self.spans(&case.initiator),
            signalled,
            inline: case.inline,
        };
        self.qp
            .post(request)
            .with_context(|| format!("posting {case:?}"))
    }

    fn expect_receive(&self, id: u64, case: &Case) -> Result<()> {
        let got = expect(&self.queues.receives, id, Status::Success)?;
        ensure!(got.bytes as usize == case.bytes(), "wrong length: {got:?}");
        ensure!(
            got.immediate == case.immediate_for(id),
            "wrong immediate: {got:?}"
        );
        Ok(())
    }

    /// Afterwards both sides hold the data: the source must not have changed either.
    fn verify(&self, id: u64, case: &Case, initiator: bool) -> Result<()> {
        let mut contents = Vec::new();
        for range in case.ranges(initiator).iter().filter(|r| !r.is_empty()) {
            contents.extend(self.region.read(range.clone()));
            for guard in self.guards(range) {
                compare(&self.region.read(guard.clone()), &vec![BLANK; guard.len()])
                    .with_context(|| format!("the guard at {guard:?} has changed"))?;
            }
        }
        compare(&contents, &pattern(id, case.bytes()))
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! What our provider promises of posting and polling, beyond libqedr. It needs the lab's model.

use crate::{
    endpoint::{compare, connect, expect, expect_nothing, pattern, Device, Queues, TIMEOUT},
    faults::model_counter,
    limits::invalid,
    states::Loopback,
};
use anyhow::{bail, ensure, Context, Result};
use clap::ValueEnum;
use std::{
    io::ErrorKind,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
    time::Instant,
};
use userverbs::{Flags, Operation, Qp, Receives, Refusal, Remote, Request, Sends, Span, Status};

#[derive(Clone, Copy, ValueEnum)]
pub enum Scenario {
    /// A chain takes one doorbell, and stops at the first request that is past a limit.
    Chains,
    /// A batch of `ibv_wr_*` is posted whole or not at all.
    Batches,
    /// Threads share a QP and a CQ, and each request completes once.
    Threads,
    /// The completions of a QP go with it.
    Destroyed,
}

const SINK: usize = 4096;

pub fn run(device: &Device, scenario: Scenario) -> Result<()> {
    let queues = Queues::new(device)?;
    let mut pair = Loopback::new(device, &queues)?;
    pair.sender = Qp::extended(
        &queues.pd,
        [&queues.sends, &queues.receives],
        queues.capacity,
    )?;
    pair.connect()?;
    match scenario {
        Scenario::Chains => chains(&pair, &queues)?,
        Scenario::Batches => batches(&pair, &queues)?,
        Scenario::Threads => threads(&pair, &queues)?,
        Scenario::Destroyed => {
            let doomed = Loopback::new(device, &queues)?;
            doomed.connect()?;
            doomed.receive(&doomed.receiver, 1)?;
            queues.sends.arm(false)?;
            doomed.send(1)?;
            ensure!(queues.sends.notified(TIMEOUT)?, "the send never ended");
            drop(doomed);
            // This one takes the places of the old QPs on the CQs.
            let next = Loopback::new(device, &queues)?;
            flushes_behind_a_live_completion(device, &next, &queues)?;
        }
    }
    expect_nothing(&queues.sends)?;
    expect_nothing(&queues.receives)?;
    pair.carry(1000).context("afterwards")
}

/// Each QP leaves a CQE for its receive, and together they are more than the ring holds.
fn flushes_behind_a_live_completion(
    device: &Device,
    pair: &Loopback<'_>,
    queues: &Queues<'_>,
) -> Result<()> {
    pair.connect()?;
    pair.receive(&pair.receiver, 2)?;
    queues.sends.arm(false)?;
    pair.send(2)?;
    ensure!(queues.sends.notified(TIMEOUT)?, "the send never ended");
    for _ in 0..300 {
        let qp = queues.qp()?;
        connect(&qp, device.path(device.gid, qp.number()))?;
        pair.receive(&qp, 3)?;
    }
    pair.expect_delivery(2)
}

fn write<'a>(region: Remote, id: u64, spans: &'a [Span<'a>]) -> Request<'a> {
    let to = Remote {
        address: region.address + SINK as u64 + id,
        ..region
    };
    Request {
        id,
        operation: Operation::Write {
            to,
            immediate: None,
        },
        spans,
        signalled: true,
        inline: false,
    }
}

fn expect_refusal(index: usize, kind: ErrorKind, outcome: Result<(), Refusal>) -> Result<()> {
    match outcome {
        Err(refusal) if (refusal.index, refusal.error.kind()) == (index, kind) => Ok(()),
        other => bail!("expected request {index} to fail with '{kind}', got {other:?}"),
    }
}

fn chains(pair: &Loopback<'_>, queues: &Queues<'_>) -> Result<()> {
    let (remote, capacity) = (pair.region.remote(), pair.sender.capacity());
    let (one, many) = ([pair.region.span(0..1)], [pair.region.span(0..1); 5]);
    let long = [pair.region.span(0..capacity.inline_bytes as usize + 1)];
    let post = |requests: &[_]| pair.sender.post_sends(&Sends::new(Flags::NONE, requests));
    for bad in [
        write(remote, 1, &many),
        Request {
            inline: true,
            ..write(remote, 1, &long)
        },
    ] {
        expect_refusal(
            1,
            ErrorKind::InvalidInput,
            post(&[write(remote, 0, &one), bad, write(remote, 2, &one)]),
        )?;
        expect(&queues.sends, 0, Status::Success)?;
    }

    let (depth, before) = (capacity.sends.into(), model_counter("sq-doorbells")?);
    let requests = Vec::from_iter((0..=depth).map(|id| write(remote, id, &one)));
    expect_refusal(depth as usize, ErrorKind::OutOfMemory, post(&requests))?;
    (0..depth).try_for_each(|id| expect(&queues.sends, id, Status::Success).map(drop))?;
    let doorbells = model_counter("sq-doorbells")? - before;
    ensure!(doorbells == 1, "a chain took {doorbells} doorbells");

    let receives = Receives::new(&[(0, &one), (1, &many), (2, &one)]);
    expect_refusal(
        1,
        ErrorKind::InvalidInput,
        pair.sender.post_receives(&receives),
    )?;
    let receives = Receives::new(&vec![(0, &one[..]); capacity.receives as usize]);
    expect_refusal(
        capacity.receives as usize - 1,
        ErrorKind::OutOfMemory,
        pair.sender.post_receives(&receives),
    )
}

fn batches(pair: &Loopback<'_>, queues: &Queues<'_>) -> Result<()> {
    let (region, remote) = (&pair.region, pair.region.remote());
    let depth = u64::from(pair.sender.capacity().sends);
    let data = pattern(1, depth as usize + 1);
    region.write(0, &data);
    let bytes = Vec::from_iter((0..data.len()).map(|at| [region.span(at..at + 1)]));
    let writes = Vec::from_iter((0..).zip(&bytes).map(|(id, byte)| write(remote, id, byte)));
    let build = |requests: &[_], completes| {
        pair.sender
            .build(&Sends::new(Flags::NONE, requests), completes)
    };
    let many = [region.span(0..1); 5];

    // Enough rounds for a batch that is taken back to lie across the end of each ring.
    for count in (1..depth as usize).step_by(5) {
        region.write(SINK, &vec![0; data.len()]);
        build(&writes[count..depth as usize], false)?;
        invalid(
            "too many buffers",
            build(&[writes[count], write(remote, 0, &many)], true),
        )?;
        let overfull = build(&writes, true).map_err(|error| error.kind());
        ensure!(
            overfull == Err(ErrorKind::OutOfMemory),
            "too many requests gave {overfull:?}"
        );

        build(&writes[..count], true)?;
        (0..count as u64)
            .try_for_each(|id| expect(&queues.sends, id, Status::Success).map(drop))?;
        let mut expected = data.clone();
        expected[count..].fill(0);
        compare(&region.read(SINK..SINK + data.len()), &expected)?;
    }
    Ok(())
}

fn threads(pair: &Loopback<'_>, queues: &Queues<'_>) -> Result<()> {
    const THREADS: u64 = 4;
    const EACH: u64 = 3000;
    let (qp, cq, remote) = (&pair.sender, &queues.sends, pair.region.remote());
    let (ended, deadline) = (AtomicU64::new(0), Instant::now() + 3 * TIMEOUT);
    // No thread sleeps, so that they meet inside the verbs.
    let work = |first: u64| -> Result<Vec<u64>> {
        let (mut next, mut polled) = (first, Vec::new());
        while ended.load(Relaxed) < THREADS * EACH {
            ensure!(Instant::now() < deadline, "a request never ended");
            for _ in 0..1000 {
                let request = Request {
                    id: next,
                    ..write(remote, 0, &[])
                };
                next += u64::from(next < first + EACH && qp.post(request).is_ok());
                if let Some(done) = cq.poll()? {
                    ensure!(done.status == Status::Success, "{done:?}");
                    polled.push(done.id);
                    ended.fetch_add(1, Relaxed);
                }
            }
        }
        Ok(polled)
    };
    let mut ids = thread::scope(|scope| {
        let threads =
            Vec::from_iter((0..THREADS).map(|index| scope.spawn(move || work(index * EACH))));
        let lists = threads
            .into_iter()
            .map(|thread| thread.join().expect("no thread panics"));
        lists.collect::<Result<Vec<_>>>()
    })?
    .concat();
    ids.sort_unstable();
    ensure!(
        ids.into_iter().eq(0..THREADS * EACH),
        "a request ended twice"
    );
    Ok(())
}

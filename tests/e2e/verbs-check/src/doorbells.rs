// SPDX-License-Identifier: GPL-2.0-only

//! Overflows of the adapter's doorbell queue. It needs the lab's model.

use crate::{
    abi::{DOORBELL_RECORDS, WHOLE},
    all_verbs::Listener,
    endpoint::{compare, expect, expect_nothing, pattern, steps_to_rts, Device, Queues, TIMEOUT},
    faults::{model_counter, set_model},
    states::{expect_state, Loopback},
};
use anyhow::{bail, ensure, Context, Result};
use clap::ValueEnum;
use std::{
    net::SocketAddrV4,
    thread,
    time::{Duration, Instant},
};
use userverbs::{
    Change, Event, Mapping, Operation, QpKind, RawContext, Remote, Request, Ring, State, Status,
};

#[derive(Clone, Copy, ValueEnum)]
pub enum Scenario {
    /// Requests on an idle queue complete once each, although doorbells are dropped.
    Dropped,
    /// So does one that goes as a burst, and has no doorbell after it.
    LoneBurst,
    /// After more requests than half the producer's range, an overflow runs none again.
    Stale,
    /// A doorbell that is recorded long after the overflow is rung.
    LateRecord,
    /// The QP of a library that keeps no records fails with an event.
    NoRecords,
    /// With bursts on, QPs that can send fail with an event, and others do not.
    Bursts,
}

const OVERFLOW: &str = "attention=doorbell";

pub fn run(device: &Device, scenario: Scenario, address: Option<SocketAddrV4>) -> Result<()> {
    let queues = Queues::new(device)?;
    let pair = Loopback::new(device, &queues)?;
    match scenario {
        Scenario::Dropped => dropped(device, &pair, &queues, address.context("no address")?),
        Scenario::LoneBurst => lone_burst(device, &pair, &queues, address.context("no address")?),
        Scenario::Stale => stale(&pair, &queues),
        Scenario::LateRecord => late_record(device),
        Scenario::NoRecords => no_records(device),
        Scenario::Bursts if device.context.is_iwarp() => {
            set_model(OVERFLOW)?;
            expect_failures(device, &pair)
        }
        Scenario::Bursts => overflow_with_dpm(device, &pair, &queues),
    }
}

fn dropped(
    device: &Device,
    pair: &Loopback<'_>,
    queues: &Queues<'_>,
    address: SocketAddrV4,
) -> Result<()> {
    const ROUNDS: u64 = 30;
    let _ids = Listener::new(address)?.connect(pair, device)?;
    // iWARP does not wait for a buffer whose doorbell is late.
    let receives_first = device.context.is_iwarp();
    if receives_first {
        (0..ROUNDS).try_for_each(|id| pair.receive(&pair.receiver, id))?;
    }
    let before = model_counter("doorbells-dropped")?;
    // A prime, so that each kind of doorbell has its turn.
    set_model("doorbell-overflow=13")?;
    let carried = (0..ROUNDS).try_for_each(|id| match receives_first {
        true => pair.send(id).and_then(|()| pair.expect_delivery(id)),
        false => pair.carry(id),
    });
    set_model("doorbell-overflow=0")?;
    carried?;
    let after = model_counter("doorbells-dropped")?;
    ensure!(after > before, "no doorbell was dropped");
    expect_nothing(&queues.sends)?;
    expect_nothing(&queues.receives)
}

fn lone_burst(
    device: &Device,
    pair: &Loopback<'_>,
    queues: &Queues<'_>,
    address: SocketAddrV4,
) -> Result<()> {
    let _ids = Listener::new(address)?.connect(pair, device)?;
    let bursts = model_counter("bursts-ldpm")?;
    pair.carry(1)?;
    ensure!(
        model_counter("bursts-ldpm")? > bursts,
        "a lone request was no burst"
    );

    pair.receive(&pair.receiver, 2)?;
    let dropped = model_counter("doorbells-dropped")?;
    set_model("doorbell-overflow=1")?;
    pair.send(2)?;
    set_model("doorbell-overflow=0")?;
    ensure!(
        model_counter("doorbells-dropped")? > dropped,
        "the burst was not dropped"
    );
    pair.expect_delivery(2)?;
    expect_nothing(&queues.sends)?;
    pair.carry(3)
}

fn stale(pair: &Loopback<'_>, queues: &Queues<'_>) -> Result<()> {
    let (region, source, sink) = (&pair.region, 0..8, 8..16);
    let to = Remote {
        address: region.remote().address + sink.start as u64,
        ..region.remote()
    };
    let write = |id| {
        pair.sender.post(Request {
            id,
            operation: Operation::Write {
                to,
                immediate: None,
            },
            spans: &[region.span(source.clone())],
            signalled: true,
            inline: false,
        })
    };
    pair.connect()?;
    // The second finds the queue busy, so it is recorded even if the rest use DPM.
    (0..2).try_for_each(write)?;
    for id in 0..33_000 {
        if id >= 2 {
            write(id)?;
        }
        expect(&queues.sends, id, Status::Success)?;
    }
    let before = region.read(sink.clone());
    region.write(source.start, &pattern(1, source.len()));
    set_model(OVERFLOW)?;
    thread::sleep(Duration::from_secs(3));
    compare(&region.read(sink), &before)?;
    expect_nothing(&queues.sends)
}

fn late_record(device: &Device) -> Result<()> {
    /// The doorbell of a CQ that does not exist, which the model counts apart from all others.
    const NO_CQ: u64 = 0xffff;
    let (context, _) = RawContext::open(&device.context, DOORBELL_RECORDS, WHOLE)?;
    let (_, offset) = context.create_cq(1, Ring::Good, WHOLE)?;
    set_model(OVERFLOW)?;
    thread::sleep(Duration::from_secs(5));

    let before = model_counter("doorbells-ignored")?;
    context.store(Mapping { offset, len: 4096 }, NO_CQ)?;
    let deadline = Instant::now() + TIMEOUT;
    while model_counter("doorbells-ignored")? == before {
        ensure!(Instant::now() < deadline, "the record was never rung");
        thread::sleep(Duration::from_millis(200));
    }
    Ok(())
}

fn no_records(device: &Device) -> Result<()> {
    let (context, _) = RawContext::open(&device.context, 0, WHOLE)?;
    let (pd, (cq, _)) = (
        context.alloc_pd()?,
        context.create_cq(1, Ring::Good, WHOLE)?,
    );
    let qp = context.create_qp(QpKind::Reliable { pd, cq }, [Ring::Good; 2], WHOLE)?;
    if !device.context.is_iwarp() {
        // A QP that only receives depends on doorbells too.
        let [init, rtr, _] = steps_to_rts(device.path(device.gid, 2));
        context.modify_qp(qp, init)?;
        context.modify_qp(qp, rtr)?;
    }
    set_model(OVERFLOW)?;
    ensure!(context.qp_fails_within(TIMEOUT)?, "the QP did not fail");
    Ok(())
}

fn expect_failures(device: &Device, pair: &Loopback<'_>) -> Result<()> {
    let mut waiting = vec![&pair.sender, &pair.receiver];
    while !waiting.is_empty() {
        let event = device.context.event(TIMEOUT)?;
        let is_for = |number| event == Some(Event::QpFatal(number));
        let Some(index) = waiting.iter().position(|qp| is_for(qp.number())) else {
            bail!("expected a QP of the pair to fail, got {event:?}");
        };
        expect_state(waiting.remove(index), State::Error)?;
    }
    Ok(())
}

fn overflow_with_dpm(device: &Device, pair: &Loopback<'_>, queues: &Queues<'_>) -> Result<()> {
    let (unconnected, receiver) = (queues.qp()?, queues.qp()?);
    let [init, rtr, _] = steps_to_rts(device.path(device.gid, unconnected.number()));
    unconnected.modify(Change::INIT)?;
    receiver.modify(init).and(receiver.modify(rtr))?;
    pair.connect()?;
    pair.carry(1)?;
    pair.receiver.receive(2, &[])?;

    set_model(OVERFLOW)?;
    expect_failures(device, pair)?;
    expect(&queues.receives, 2, Status::Flushed)?;

    pair.reset()?;
    pair.connect()?;
    let event = device.context.event(Duration::from_secs(3))?;
    ensure!(event.is_none(), "one overflow also gave {event:?}");
    expect_state(&unconnected, State::Init)?;
    expect_state(&receiver, State::Rtr)?;
    pair.carry(3).context("on the next connection")
}

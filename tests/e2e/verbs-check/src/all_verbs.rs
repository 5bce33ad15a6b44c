// SPDX-License-Identifier: GPL-2.0-only

//! Uses each verb and each step of connecting, on one device. It is what the lab's faults strike, so
//! it ends at the first error and waits for nothing that an error could withhold.

use crate::{
    abi::{DOORBELL_RECORDS, WHOLE},
    endpoint::{Device, Queues, READS, TIMEOUT},
    exhaust::SMALLEST,
    iwarp::{call, expect_event, idle_qp, listen},
    states::Loopback,
};
use anyhow::{bail, ensure, Context, Result};
use std::{
    net::SocketAddrV4,
    time::{Duration, Instant},
};
use userverbs::{
    Access, Buffer, Capacity, Change, CmEventKind as Kind, CmId, Cq, Qp, QpKind, RawContext,
    Region, Ring, Srq, State,
};

/// More than fit in the smallest PBL.
const LARGE_REGION_PAGES: usize = 513;

pub fn run(device: &Device, address: SocketAddrV4) -> Result<()> {
    let queues = small_queues(device)?;
    let buffer = Buffer::new(LARGE_REGION_PAGES * 4096);
    Region::new(&queues.pd, buffer, 0, 0, Access::ALL).context("a large region")?;
    shared_receives(&queues).context("an SRQ")?;
    if !device.context.is_iwarp() {
        xrc(device).context("XRC")?;
    }

    let listener = Listener::new(address)?;
    listener.reject(&queues).context("rejecting")?;
    let pair = Loopback::new(device, &queues)?;
    listener.connect_once(&pair, device)
}

/// Makes, uses and closes `count` connections.
pub fn cycles(device: &Device, address: SocketAddrV4, count: u32) -> Result<()> {
    let (queues, listener) = (small_queues(device)?, Listener::new(address)?);
    let mut pair = Loopback::new(device, &queues)?;
    (0..count).try_for_each(|cycle| {
        (pair.sender, pair.receiver) = (queues.qp()?, queues.qp()?);
        listener
            .connect_once(&pair, device)
            .with_context(|| format!("cycle {cycle}"))
    })
}

/// Makes each kind of queue as large as the device advertises, and connects with them.
pub fn largest(device: &Device, address: SocketAddrV4) -> Result<()> {
    let (limits, usual) = (device.context.limits()?, Queues::new(device)?);
    let queues = Queues {
        sends: Cq::new(&device.context, limits.cq_entries, 0).context("the largest CQ")?,
        capacity: Capacity {
            sends: limits.qp_requests,
            receives: limits.qp_requests,
            send_sges: limits.sges,
            receive_sges: limits.sges,
            ..usual.capacity
        },
        ..usual
    };
    Srq::new(&queues.pd, limits.srq_requests, limits.srq_sges).context("the largest SRQ")?;
    let pair = Loopback::new(device, &queues)?;
    Listener::new(address)?.connect_once(&pair, device)
}

fn small_queues(device: &Device) -> Result<Queues<'_>> {
    Ok(Queues {
        capacity: SMALLEST,
        ..Queues::new(device)?
    })
}

fn shared_receives(queues: &Queues<'_>) -> Result<()> {
    let srq = Srq::new(&queues.pd, 2, 1)?;
    srq.set_limit(1)?;
    Qp::with_srq(
        &queues.pd,
        &queues.sends,
        &queues.receives,
        Some(&srq),
        SMALLEST,
    )?;
    Ok(())
}

fn xrc(device: &Device) -> Result<()> {
    let (context, _) = RawContext::open(&device.context, DOORBELL_RECORDS, WHOLE)?;
    let (pd, xrcd) = (context.alloc_pd()?, context.open_xrcd()?);
    let (cq, _) = context.create_cq(1, Ring::Good, WHOLE)?;
    context.create_srq(pd, Some((xrcd, cq)), [Ring::Good; 2], WHOLE)?;
    for kind in [QpKind::XrcInitiator { pd, cq }, QpKind::XrcTarget { xrcd }] {
        context.create_qp(kind, [Ring::Good; 2], WHOLE)?;
    }
    Ok(())
}

pub struct Listener {
    id: CmId,
    address: SocketAddrV4,
}

impl Listener {
    pub fn new(address: SocketAddrV4) -> Result<Self> {
        let id = listen(address)?;
        Ok(Self { id, address })
    }

    /// Has `qp` call. Returns the caller's id and that of its request.
    fn take_request(&self, qp: &Qp<'_>) -> Result<(CmId, CmId)> {
        let (caller, start) = (call(qp, self.address)?, Instant::now());
        while !self.id.has_event(Duration::from_millis(20))? {
            if let Some(event) = caller.event(Duration::ZERO)? {
                bail!("the call ended unheard: {event:?}");
            }
            ensure!(start.elapsed() < TIMEOUT, "nothing came of the call");
        }
        let request = expect_event(&self.id, &[Kind::Request])?.child;
        Ok((caller, request.context("a request without an id")?))
    }

    fn reject(&self, queues: &Queues<'_>) -> Result<()> {
        let qp = idle_qp(queues)?;
        let (caller, request) = self.take_request(&qp)?;
        request.reject(&[])?;
        expect_event(&caller, &[Kind::Rejected]).map(drop)
    }

    /// Refuses the requests that nobody has taken.
    pub fn drop_requests(&self) -> Result<()> {
        while self.id.event(Duration::ZERO)?.is_some() {}
        Ok(())
    }

    /// Returns the caller's id and the answerer's.
    pub fn connect(&self, pair: &Loopback<'_>, device: &Device) -> Result<(CmId, CmId)> {
        // On RoCE, rdma_cm leaves the QPs to whoever made them.
        if device.context.is_iwarp() {
            pair.sender.modify(Change::INIT)?;
            pair.receiver.modify(Change::INIT)?;
        } else {
            pair.connect()?;
        }
        let (caller, answerer) = self.take_request(&pair.sender)?;
        answerer
            .accept(&pair.receiver, READS, &[])
            .context("accepting")?;
        if expect_event(&caller, &[Kind::Established, Kind::Response])?.kind == Kind::Response {
            caller.establish()?;
        }
        let accepted = expect_event(&answerer, &[Kind::Established])?;
        ensure!(accepted.status == 0, "the accept failed: {accepted:?}");
        Ok((caller, answerer))
    }

    fn connect_once(&self, pair: &Loopback<'_>, device: &Device) -> Result<()> {
        let (caller, answerer) = self.connect(pair, device)?;
        pair.carry(1)?;
        let state = pair.sender.query().context("querying")?.state;
        ensure!(state == Some(State::Rts), "the QP is in {state:?}");

        caller.disconnect().context("disconnecting")?;
        expect_event(&answerer, &[Kind::Disconnected])?;
        // It fails if the device has closed its half already.
        let _ = answerer.disconnect();
        expect_event(&caller, &[Kind::Disconnected]).map(drop)
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! Arguments that verbs do not promise to take, but the C driver does.

use crate::{
    endpoint::{compare, expect, pattern, Device, Queues, ACK_TIMEOUT, FIRST_PSN, READS},
    states::Loopback,
};
use anyhow::{ensure, Context, Result};
use clap::ValueEnum;
use userverbs::{
    Access, Buffer, Capacity, Change, Extras, Operation, Path, Qp, Region, Request, Srq, State,
    Status,
};

#[derive(Clone, Copy, ValueEnum)]
pub enum Input {
    /// A path MTU above the link's, which a query then shows lowered.
    PathMtu,
    /// As many reads in flight as the firmware has room for, which is more than is advertised.
    ReadDepth,
    /// Timers and retry counts beyond their fields.
    Timers,
    /// A wrong current state.
    CurrentState,
    /// A peer's number with bits above its 24.
    PeerNumber,
    /// A receive queue that is too deep, and the deepest SRQ with too many SGEs.
    Sizes,
    /// A memory region without bytes.
    EmptyRegion,
    /// The zero-based flag on a region whose address is 0 anyway.
    ZeroBased,
}

/// What both queue pairs connect with.
#[derive(Clone, Copy)]
struct ConnectParams {
    mtu: u32,
    peer_bits: u32,
    reads_in: u8,
    reads_out: u8,
    timeout: u8,
    extras: Extras,
}

pub fn run(device: &Device, input: Input) -> Result<()> {
    let queues = Queues::new(device)?;
    let mut params = ConnectParams {
        mtu: device.mtu,
        peer_bits: 0,
        reads_in: READS,
        reads_out: READS,
        timeout: ACK_TIMEOUT,
        extras: Extras::USUAL,
    };
    match input {
        Input::PathMtu => {
            params.mtu += 1;
            ensure!(params.mtu <= 5, "the link carries the largest path MTU");
        }
        Input::ReadDepth => (params.reads_in, params.reads_out) = (64, 51),
        Input::Timers => {
            (
                params.timeout,
                params.extras.retries,
                params.extras.rnr_timer,
            ) = (32, 15, 33)
        }
        Input::CurrentState => params.extras.current = Some(State::Sqd),
        Input::PeerNumber => params.peer_bits = 1 << 24,
        Input::Sizes => return sizes(device, &queues),
        Input::EmptyRegion => {
            let empty = Region::new(&queues.pd, Buffer::new(100), 100, 0, Access::ALL);
            return empty.map(drop).context("registering no bytes");
        }
        Input::ZeroBased => return zero_based(device, &queues),
    }
    let pair = Loopback::new(device, &queues)?;
    connect(device, &pair.sender, &pair.receiver, params)?;
    connect(device, &pair.receiver, &pair.sender, params)?;
    let mtu = pair.sender.query()?.mtu;
    ensure!(mtu == device.mtu, "the path MTU is {mtu}, not the link's");
    pair.carry(1)
}

fn connect(device: &Device, qp: &Qp<'_>, peer: &Qp<'_>, params: ConnectParams) -> Result<()> {
    let path = Path {
        mtu: params.mtu,
        ..device.path(device.gid, peer.number() | params.peer_bits)
    };
    let (psn, timeout) = (FIRST_PSN, params.timeout);
    let reads = params.reads_in;
    let rtr = Change::Rtr { path, psn, reads };
    let reads = params.reads_out;
    let rts = Change::Rts {
        psn,
        reads,
        timeout,
    };
    [Change::INIT, rtr, rts].into_iter().try_for_each(|step| {
        qp.modify_with(params.extras, step)
            .with_context(|| format!("{step:?}"))
    })
}

fn sizes(device: &Device, queues: &Queues<'_>) -> Result<()> {
    let limits = device.context.limits()?;
    let capacity = Capacity {
        receives: 2 * limits.qp_requests,
        ..queues.capacity
    };
    let qp = Qp::new(&queues.pd, &queues.sends, &queues.receives, capacity).context("the QP")?;
    qp.modify(Change::INIT)?;
    qp.receive(0, &[])?;
    let srq = Srq::new(&queues.pd, 0x7fff, limits.sges + 1).context("the SRQ")?;
    let sges = srq.query()?.sges;
    ensure!(sges == limits.sges, "the SRQ claims {sges} SGEs");
    Ok(())
}

fn zero_based(device: &Device, queues: &Queues<'_>) -> Result<()> {
    const LEN: usize = 100;
    let target = Region::zero_based(&queues.pd, Buffer::new(4096), Access::ALL)?;
    let pair = Loopback::new(device, queues)?;
    pair.connect()?;
    pair.region.write(0, &pattern(1, LEN));
    pair.sender.post(Request {
        id: 1,
        operation: Operation::Write {
            to: target.remote(),
            immediate: None,
        },
        spans: &[pair.region.span(0..LEN)],
        signalled: true,
        inline: false,
    })?;
    expect(&queues.sends, 1, Status::Success)?;
    compare(&target.read(0..LEN), &pattern(1, LEN))
}

// SPDX-License-Identifier: GPL-2.0-only

//! Arguments beyond what a device advertises.

use crate::{
    endpoint::{connect, steps_to_rts, Device, Queues, ACK_TIMEOUT, FIRST_PSN, READS},
    states::Loopback,
};
use anyhow::{bail, ensure, Context, Result};
use clap::ValueEnum;
use std::io::{self, ErrorKind};
use userverbs::{
    Access, Buffer, Capacity, Change, Cq, Operation, Path, Qp, Region, Request, Srq, State,
};

#[derive(Clone, Copy, ValueEnum)]
pub enum Limit {
    /// A CQ's size and completion vector.
    Cq,
    /// A QP's sizes.
    Qp,
    /// An SRQ's sizes and limit.
    Srq,
    /// A memory region's rights, and its key after it has gone.
    Mr,
    /// A QP's attributes and transitions.
    Modify,
    /// A work request's size, and a full queue.
    Post,
}

pub fn run(device: &Device, limit: Limit) -> Result<()> {
    let queues = Queues::new(device)?;
    let pair = Loopback::new(device, &queues)?;
    // Only its connection manager connects an iWARP QP.
    let is_roce = !device.context.is_iwarp();
    if is_roce && !matches!(limit, Limit::Modify) {
        pair.connect()?;
    }
    match limit {
        Limit::Cq => cq(device)?,
        Limit::Qp => qp(device, &queues)?,
        Limit::Srq => srq(device, &queues)?,
        Limit::Mr => mr(&queues)?,
        Limit::Modify => modify(device, &pair)?,
        Limit::Post => post(&pair)?,
    }
    if is_roce {
        pair.carry(1).context("after the refusals")?;
    }
    Ok(())
}

pub fn expect_error<T>(what: &str, kind: ErrorKind, result: io::Result<T>) -> Result<()> {
    match result {
        Err(error) if error.kind() == kind => Ok(()),
        Err(error) => bail!("{what}: expected '{kind}', got '{error}'"),
        Ok(_) => bail!("{what}: accepted"),
    }
}

pub fn invalid<T>(what: &str, result: io::Result<T>) -> Result<()> {
    expect_error(what, ErrorKind::InvalidInput, result)
}

fn cq(device: &Device) -> Result<()> {
    let limits = device.context.limits()?;
    let cq = |entries, vector| Cq::new(&device.context, entries, vector);
    invalid("no entries", cq(0, 0))?;
    invalid("too many entries", cq(limits.cq_entries + 1, 0))?;
    invalid("a vector past the last", cq(1, limits.comp_vectors))?;
    cq(1, limits.comp_vectors - 1).context("the last vector")?;
    Ok(())
}

fn qp(device: &Device, queues: &Queues<'_>) -> Result<()> {
    let limits = device.context.limits()?;
    let create = |change: &dyn Fn(&mut Capacity)| {
        let mut capacity = queues.capacity;
        change(&mut capacity);
        Qp::new(&queues.pd, &queues.sends, &queues.receives, capacity)
    };
    let (requests, sges) = (limits.qp_requests, limits.sges);
    invalid("send depth", create(&|c| c.sends = requests + 1))?;
    let granted = create(&|c| c.receives = requests + 1)?.capacity().receives;
    ensure!(granted == requests, "a receive depth of {granted}");
    // Our provider takes twice as many as it advertises.
    invalid("send SGEs", create(&|c| c.send_sges = 2 * sges + 1))?;
    invalid("receive SGEs", create(&|c| c.receive_sges = sges + 1))?;
    invalid("inline data", create(&|c| c.inline_bytes = 1 << 16))?;
    create(&|c| (c.send_sges, c.receive_sges) = (sges, sges)).context("the most SGEs")?;
    Ok(())
}

fn srq(device: &Device, queues: &Queues<'_>) -> Result<()> {
    let limits = device.context.limits()?;
    let create = |requests, sges| Srq::new(&queues.pd, requests, sges);
    invalid("too many requests", create(limits.srq_requests + 1, 1))?;
    let srq = create(8, limits.srq_sges).context("the most SGEs")?;
    let before = srq.query()?;
    invalid("a limit above the size", srq.set_limit(before.requests + 1))?;
    ensure!(srq.query()? == before, "a refused limit took effect");
    Ok(())
}

fn mr(queues: &Queues<'_>) -> Result<()> {
    let register = |shift, access| Region::new(&queues.pd, Buffer::new(4096), 0, shift, access);
    invalid(
        "remote without local write",
        register(0, Access::REMOTE_WRITE),
    )?;
    invalid("another page offset", register(1, Access::LOCAL_WRITE))?;
    let last_page = u64::MAX - 4095;
    let wrapping = Region::register(&queues.pd, Buffer::new(8192), 0, last_page, Access::ALL);
    invalid("addresses that wrap", wrapping)?;
    let key = || register(0, Access::ALL).map(|region| region.remote().key);
    ensure!(key()? != key()?, "a key was given out again at once");
    Ok(())
}

/// Before each step to RTS, tries wrong versions of it.
fn modify(device: &Device, pair: &Loopback<'_>) -> Result<()> {
    let path = device.path(device.gid, pair.receiver.number());
    let steps @ [_, good_rtr, good_rts] = steps_to_rts(path);
    let init = |port, pkey_index| Change::Init { port, pkey_index };
    let (psn, timeout) = (FIRST_PSN, ACK_TIMEOUT);
    let rtr = |path, reads| Change::Rtr { path, psn, reads };
    let rts = |reads, timeout| Change::Rts {
        psn,
        reads,
        timeout,
    };
    let wrong = [
        vec![init(2, 0), Change::To(State::Init), good_rtr],
        vec![
            rtr(path, 65),
            rtr(Path { mtu: 6, ..path }, READS),
            good_rts,
            Change::Drain,
        ],
        vec![rts(52, timeout), Change::INIT],
    ];
    for (wrong, step) in wrong.into_iter().zip(steps) {
        let before = pair.sender.query()?;
        for change in wrong {
            invalid(&format!("{change:?}"), pair.sender.modify(change))?;
            let after = pair.sender.query()?;
            ensure!(after == before, "{change:?} made {before:?} {after:?}");
        }
        pair.sender.modify(step)?;
    }
    connect(
        &pair.receiver,
        device.path(device.gid, pair.sender.number()),
    )
}

fn post(pair: &Loopback<'_>) -> Result<()> {
    let capacity = pair.sender.capacity();
    let byte = pair.region.span(0..1);
    let send = |spans: &[_], inline| {
        pair.sender.post(Request {
            id: 0,
            operation: Operation::Send { immediate: None },
            spans,
            signalled: true,
            inline,
        })
    };
    // Libraries differ on whether a request that is too large is EINVAL or ENOMEM.
    let refused = |what: &str, result: io::Result<()>| match result {
        Err(error) if error.kind() == ErrorKind::OutOfMemory => Ok(()),
        result => invalid(what, result),
    };
    let bytes = |count| vec![byte; count as usize];
    // The kernel never sees a post, and libqedr takes as many SGEs as its largest entry holds.
    refused("send SGEs", send(&bytes(64), false))?;
    refused("inline data", send(&[pair.region.span(0..4096)], true))?;
    let spans = bytes(capacity.receive_sges + 1);
    refused("receive SGEs", pair.sender.receive(0, &spans))?;

    // A queue may hold more than it promises, but not without end.
    let fill = |count| (0..count).try_for_each(|_| pair.sender.receive(0, &[byte]));
    fill(capacity.receives).context("the promised receives")?;
    expect_error("a full queue", ErrorKind::OutOfMemory, fill(1 << 16))
}

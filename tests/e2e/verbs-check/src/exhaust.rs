// SPDX-License-Identifier: GPL-2.0-only

//! Uses up all objects of one kind.

use crate::abi::{DOORBELL_RECORDS, WHOLE};
use crate::endpoint::{pins_nothing, Device, Queues};
use anyhow::{ensure, Context, Result};
use clap::ValueEnum;
use std::{io, iter, thread};
use userverbs::{Access, Buffer, Capacity, Cq, Pd, Qp, RawContext, Region, Srq};

#[derive(Clone, Copy, ValueEnum)]
pub enum Kind {
    Context,
    Pd,
    Cq,
    Qp,
    Srq,
    Mr,
}

/// The most objects of a kind that the kernel and this program's own queues hold.
const HELD_ELSEWHERE: usize = 4;

pub const SMALLEST: Capacity = Capacity {
    sends: 1,
    receives: 1,
    send_sges: 1,
    receive_sges: 1,
    inline_bytes: 0,
};

pub fn run(device: &Device, kind: Kind) -> Result<()> {
    let context = &device.context;
    let (limits, queues) = (context.limits()?, Queues::new(device)?);
    let pd = &queues.pd;
    pins_nothing(|| match kind {
        Kind::Context => {
            // No query tells this limit, so it has to be the same each time.
            let open = || RawContext::open(context, DOORBELL_RECORDS, WHOLE);
            let all: Vec<_> = iter::from_fn(|| open().ok()).collect();
            let count = all.len().try_into()?;
            drop(all);
            use_up(count, open)
        }
        Kind::Pd => use_up(limits.pds, || Pd::new(context)),
        Kind::Cq => use_up(limits.cqs, || Cq::new(context, 1, 0)),
        Kind::Qp => use_up(limits.qps, || {
            Qp::new(pd, &queues.sends, &queues.receives, SMALLEST)
        }),
        Kind::Srq => use_up(limits.srqs, || Srq::new(pd, 1, 1)),
        Kind::Mr => use_up(limits.regions, || {
            Region::new(pd, Buffer::new(1), 0, 0, Access::ALL)
        }),
    })
}

pub fn keep(device: &Device, kind: Kind) -> Result<()> {
    let (context, queues) = (&device.context, Queues::new(device)?);
    let pd = &queues.pd;
    match kind {
        Kind::Context => keep_all(|| RawContext::open(context, DOORBELL_RECORDS, WHOLE)),
        Kind::Pd => keep_all(|| Pd::new(context)),
        Kind::Cq => keep_all(|| Cq::new(context, 1, 0)),
        Kind::Qp => keep_all(|| Qp::new(pd, &queues.sends, &queues.receives, SMALLEST)),
        Kind::Srq => keep_all(|| Srq::new(pd, 1, 1)),
        Kind::Mr => keep_all(|| Region::new(pd, Buffer::new(1), 0, 0, Access::ALL)),
    }
}

fn keep_all<T>(create: impl Fn() -> io::Result<T>) -> ! {
    let objects: Vec<_> = iter::from_fn(|| create().ok()).collect();
    println!("{}", objects.len());
    loop {
        thread::park();
    }
}

fn use_up<T>(limit: u32, create: impl Fn() -> io::Result<T>) -> Result<()> {
    let limit = limit as usize;
    let mut objects: Vec<_> = (0..=limit).map_while(|_| create().ok()).collect();
    let count = objects.len();
    ensure!(
        (limit - HELD_ELSEWHERE..=limit).contains(&count),
        "got {count} of {limit}"
    );
    pins_nothing(|| {
        ensure!(create().is_err(), "got one more after a refusal");
        Ok(())
    })?;
    objects.pop();
    create().map(drop).context("after giving one back")
}

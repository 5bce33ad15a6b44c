// SPDX-License-Identifier: GPL-2.0-only

//! Fails each of the kernel's allocations in a verb, one after the other.

use crate::endpoint::{pins_nothing, steps_to_rts, Device, Queues};
use anyhow::{ensure, Context as _, Result};
use std::{cell::Cell, fs::File, io, os::unix::fs::FileExt};
use userverbs::{Access, Buffer, Context, Cq, Pd, Qp, Region, Srq};

/// The kernel's countdown to the allocation of this thread that fails.
struct Injector {
    countdown: File,
    nth: Cell<u32>,
    reached: Cell<bool>,
    errors: Cell<u32>,
}

impl Injector {
    fn new() -> Result<Self> {
        let path = "/proc/thread-self/fail-nth";
        let countdown = File::options().read(true).write(true).open(path);
        Ok(Self {
            countdown: countdown.context(path)?,
            nth: Cell::new(0),
            reached: Cell::new(true),
            errors: Cell::new(0),
        })
    }

    /// Calls `verb` with the fault. If that fails it, a second call must work.
    fn call<T>(&self, verb: impl Fn() -> io::Result<T>) -> Result<T> {
        let (nth, mut left) = (self.nth.get().to_string(), [0]);
        self.countdown.write_at(nth.as_bytes(), 0)?;
        let result = verb();
        self.countdown.read_at(&mut left, 0)?;
        self.countdown.write_at(b"0", 0)?;
        self.reached.set(left == *b"0");
        result.or_else(|error| {
            ensure!(self.reached.get(), "it failed without a fault: {error}");
            self.errors.set(self.errors.get() + 1);
            verb().context("the next call")
        })
    }
}

/// Repeats `round`, which calls the injector once, until the verb has no more allocations to fail.
fn sweep(verb: &str, round: impl Fn(&Injector) -> Result<()>) -> Result<()> {
    let injector = Injector::new()?;
    while injector.reached.get() {
        let nth = injector.nth.get() + 1;
        injector.nth.set(nth);
        pins_nothing(|| round(&injector)).with_context(|| format!("{verb}, allocation {nth}"))?;
    }
    let (faults, errors) = (injector.nth.get() - 1, injector.errors.get());
    println!("{verb}: {faults} faults, {errors} errors");
    ensure!(errors > 0, "no fault made {verb} fail");
    Ok(())
}

pub fn run(device: &Device, name: &str) -> Result<()> {
    let queues = Queues::new(device)?;
    let (context, pd) = (&device.context, &queues.pd);
    let qp = || Qp::new(pd, &queues.sends, &queues.receives, queues.capacity);
    let region = |len| Region::new(pd, Buffer::new(len), 0, 0, Access::ALL);

    sweep("open", |faults| {
        faults.call(|| Context::open(name)).map(drop)
    })?;
    sweep("PD", |faults| faults.call(|| Pd::new(context)).map(drop))?;
    // If it cannot map the doorbell record, libqedr abandons the CQ until its context closes.
    sweep("CQ", |faults| {
        let context = Context::open(name)?;
        faults.call(|| Cq::new(&context, 1, 0)).map(drop)
    })?;
    sweep("SRQ", |faults| faults.call(|| Srq::new(pd, 1, 1)).map(drop))?;
    sweep("QP", |faults| faults.call(qp).map(drop))?;
    // The smaller region's PBL comes from the pool, and the larger one's does not.
    for pages in [1, 65] {
        sweep("MR", |faults| {
            faults.call(|| region(pages * 4096)).map(drop)
        })?;
    }
    if context.is_iwarp() {
        return Ok(());
    }
    for faulty_step in 1..3 {
        sweep("connecting", |faults| {
            let qp = qp()?;
            let steps = steps_to_rts(device.path(device.gid, qp.number()));
            steps
                .into_iter()
                .enumerate()
                .try_for_each(|(index, step)| match index == faulty_step {
                    true => faults.call(|| qp.modify(step)),
                    false => Ok(qp.modify(step)?),
                })
        })?;
    }
    Ok(())
}

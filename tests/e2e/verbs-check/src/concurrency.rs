// SPDX-License-Identifier: GPL-2.0-only

//! Many threads that wait for the firmware at once.

use crate::endpoint::Device;
use anyhow::{ensure, Context, Result};
use std::{fs, sync::Barrier, thread};
use userverbs::{Access, Buffer, Pd};

/// One for the firmware's answer. The rest is for the locks of the process and of the RDMA core.
const MOST_SLEEPS_PER_VERB: f64 = 4.0;

pub fn run(device: &Device, threads: u32, rounds: u32) -> Result<()> {
    let (pd, start) = (Pd::new(&device.context)?, Barrier::new(threads as usize));
    let work = || -> Result<u32> {
        let buffer = Buffer::new(1);
        start.wait();
        let before = sleeps()?;
        (0..rounds).try_for_each(|_| buffer.register_briefly(&pd, Access::ALL))?;
        Ok(sleeps()? - before)
    };
    let total: u32 = thread::scope(|scope| {
        let all: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        let counts = all.into_iter().map(|one| one.join().expect("no panic"));
        counts.sum::<Result<_>>()
    })?;
    let each = f64::from(total) / f64::from(2 * threads * rounds);
    println!("# {each:.1} sleeps for each verb");
    ensure!(each <= MOST_SLEEPS_PER_VERB, "too many sleeps");
    Ok(())
}

fn sleeps() -> Result<u32> {
    let status = fs::read_to_string("/proc/thread-self/status")?;
    let mut lines = status.lines();
    let count = lines.find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"));
    Ok(count.context("no count of switches")?.trim().parse()?)
}

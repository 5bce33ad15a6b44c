// SPDX-License-Identifier: GPL-2.0-only

//! The kernel memory that objects take, and how much of it is charged to this process's cgroup.

use crate::endpoint::{connect, Device, Queues};
use anyhow::{Context as _, Result};
use clap::ValueEnum;
use std::{fs, path::Path};
use userverbs::{Access, Buffer, Capacity, Context, Cq, Qp, Region, Srq};

#[derive(Clone, Copy, ValueEnum)]
pub enum Kind {
    Qp,
    /// A RoCE QP in RTS.
    ConnectedQp,
    Cq,
    Srq,
    /// A memory region of one page.
    Region,
    /// The device, opened once more.
    Context,
}

const SMALLEST: Capacity = Capacity {
    sends: 1,
    receives: 1,
    send_sges: 1,
    receive_sges: 1,
    inline_bytes: 0,
};

/// Prints the bytes taken and the bytes charged for each of `count` objects.
pub fn run(device: &Device, name: &str, kind: Kind, count: u32, cgroup: &Path) -> Result<()> {
    let queues = Queues::new(device)?;
    let qp = || Qp::new(&queues.pd, &queues.sends, &queues.receives, SMALLEST);
    match kind {
        Kind::Qp => measure(count, cgroup, || Ok(qp()?)),
        Kind::ConnectedQp => measure(count, cgroup, || {
            let qp = qp()?;
            connect(&qp, device.path(device.gid, qp.number()))?;
            Ok(qp)
        }),
        Kind::Context => measure(count, cgroup, || Ok(Context::open(name)?)),
        Kind::Cq => measure(count, cgroup, || Ok(Cq::new(&device.context, 1, 0)?)),
        Kind::Srq => measure(count, cgroup, || Ok(Srq::new(&queues.pd, 1, 1)?)),
        Kind::Region => measure(count, cgroup, || {
            Ok(Region::new(&queues.pd, Buffer::new(1), 0, 0, Access::ALL)?)
        }),
    }
}

fn measure<T>(count: u32, cgroup: &Path, create: impl Fn() -> Result<T>) -> Result<()> {
    let before = usage(cgroup)?;
    let _objects = (0..count).map(|_| create()).collect::<Result<Vec<_>>>()?;
    let after = usage(cgroup)?;
    let [taken, charged] = [0, 1].map(|index| (after[index] - before[index]) / i64::from(count));
    println!("{taken} {charged}");
    Ok(())
}

/// The host's kernel memory but for a constant, and the cgroup's.
fn usage(cgroup: &Path) -> Result<[i64; 2]> {
    const PAGE: i64 = 4096;
    fs::write("/proc/sys/vm/stat_refresh", "")?;
    let zones = fs::read_to_string("/proc/zoneinfo")?;
    // `count:` is the free pages that each CPU keeps to itself.
    let others = ["nr_free_pages", "count:", "nr_anon_pages", "nr_file_pages"];
    let pages = others.map(|name| sum(&zones, name));
    let taken = -PAGE * pages.into_iter().sum::<Result<i64>>()?;
    let charged = sum(&fs::read_to_string(cgroup.join("memory.stat"))?, "kernel")?;
    Ok([taken, charged])
}

/// Adds up the numbers on the lines that start with the word `name`.
fn sum(text: &str, name: &str) -> Result<i64> {
    let lines = text.lines().map(str::split_whitespace);
    lines
        .filter_map(|mut words| (words.next() == Some(name)).then(|| words.next())?)
        .map(|number| number.parse::<i64>().context(name.to_owned()))
        .sum()
}

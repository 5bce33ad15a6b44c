// SPDX-License-Identifier: GPL-2.0-only

//! What all kinds of work share.

use anyhow::{Context as _, Result};
use std::{env, str::FromStr, time::Instant};
use userverbs::*;

pub const CAPACITY: Capacity = Capacity {
    sends: 16,
    receives: 16,
    send_sges: 1,
    receive_sges: 1,
    inline_bytes: 0,
};

pub struct Rig<'a> {
    pub pd: &'a Pd<'a>,
    pub cq: &'a Cq<'a>,
}

impl<'a> Rig<'a> {
    pub fn idle_qp(&self) -> Result<Qp<'a>> {
        let qp = Qp::new(self.pd, self.cq, self.cq, CAPACITY)?;
        qp.modify(Change::INIT)?;
        Ok(qp)
    }
}

pub fn variable<T: FromStr>(name: &str) -> Result<T> {
    let value = env::var(name).ok().and_then(|text| text.parse().ok());
    value.with_context(|| format!("{name} is not as the lab sets it"))
}

/// Counts the rounds, and prints their seconds. One more goes first, to fill the driver's caches.
pub fn measure<T>(rounds: u32, mut round: impl FnMut() -> Result<T>) -> Result<()> {
    round()?;
    let start = Instant::now();
    counted(|| (0..rounds).try_for_each(|_| round().map(drop)))?;
    println!("{}", start.elapsed().as_secs_f64());
    Ok(())
}

/// Between the GIDs that these two variables name.
pub fn path(context: &Context, from: &str, to: &str) -> Result<Path> {
    Ok(Path {
        gid_index: variable(from)?,
        peer_gid: context.gid(variable(to)?)?,
        peer_qp: 0,
        mtu: context.port()?.mtu,
    })
}

/// Takes a QP from INIT to RTS.
pub fn connect(qp: &Qp<'_>, path: Path, peer_qp: u32) -> Result<()> {
    let (path, psn, reads, timeout) = (Path { peer_qp, ..path }, 0, 1, 17);
    qp.modify(Change::Rtr { path, psn, reads })?;
    Ok(qp.modify(Change::Rts {
        psn,
        reads,
        timeout,
    })?)
}

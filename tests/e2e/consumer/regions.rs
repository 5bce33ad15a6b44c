// SPDX-License-Identifier: GPL-2.0-only

//! Fast registration and invalidation.

use crate::rig::*;
use kconsumer::*;
use kernel::{page::PAGE_SIZE, prelude::*};

const PAGE: u32 = PAGE_SIZE as u32;

/// Whether a read of `mr` brings `expected`. If it fails, it brings nothing and ends the pair.
fn reads<'d>(rig: &Rig<'d>, qp: &Qp<'d>, from: Remote, expected: Buffer<'d>) -> Result<bool> {
    let (copy, len) = (rig.zeros(expected.len())?, expected.len());
    send(
        qp,
        1,
        Op::Read(&[rig.register(qp, copy)?.sge(0, len)], from),
    )?;
    let succeeded = next(&qp.spec().send_cq)?.status()? == WcStatus::Success;
    ensure!(same(
        copy,
        if succeeded { expected } else { rig.zeros(len)? }
    )?);
    Ok(succeeded)
}

#[derive(Clone, Copy)]
enum Way {
    Local,
    Remote,
    /// The region is the destination of a read, which only iWARP can invalidate.
    Read,
}

fn invalidate<'d>(rig: &Rig<'d>, pair: &Pair<'d>, mr: Mr<'d>, way: Way) -> Result {
    match way {
        Way::Local => {
            let done = perform(&pair.far, Op::Invalidate(mr.key()))?;
            ensure!(done.opcode()? == WcOpcode::LocalInvalidate);
        }
        Way::Remote => {
            receive(&pair.far, 1, &[])?;
            perform(&pair.near, Op::SendWithInv(Data::Sges(&[]), mr.key()))?;
            ensure!(received(&pair.far, 1)?.invalidated() == Some(mr.key()));
        }
        Way::Read => {
            let from = rig.register(&pair.near, rig.pattern(100, 1)?)?.remote(0);
            perform(&pair.far, Op::ReadWithInv(&[mr.sge(0, 100)], from))?;
        }
    }
    Ok(())
}

pub(crate) fn invalidation(rig: &Rig<'_>) -> Result {
    let by_read = rig.is_iwarp().then_some(Way::Read);
    for way in [Some(Way::Local), Some(Way::Remote), by_read]
        .into_iter()
        .flatten()
    {
        for registers_again in [false, true] {
            let (pair, contents) = (rig.pair()?, rig.pattern(100, 1)?);
            let mr = rig.register(&pair.far, contents)?;
            ensure!(reads(rig, &pair.near, mr.remote(0), contents)?);
            invalidate(rig, &pair, mr, way)?;
            if registers_again {
                perform(&pair.far, Op::Register(mr.rekeyed(), every_access()))?;
                ensure!(reads(rig, &pair.near, mr.rekeyed().remote(0), contents)?);
            }
            ensure!(!reads(rig, &pair.near, mr.remote(0), contents)?);
        }
    }
    Ok(())
}

/// A region of as many pages as are advertised, which starts inside its first.
pub(crate) fn largest(rig: &Rig<'_>) -> Result {
    /// A prime, so that a page from the wrong table differs.
    const DISTINCT: u32 = 13;
    const SKIP: u32 = 100;
    let pages = rig.device.limits().max_fast_reg_pages;
    let pool = rig.pattern(DISTINCT * PAGE, 1)?;
    let page = |index: u32| pool.slice(index * 2 % DISTINCT * PAGE, PAGE);
    let mut pieces = KVVec::new();
    for index in 0..pages {
        pieces.push(page(index)?, GFP_KERNEL)?;
    }
    ensure!(Mr::new(rig.device, pages + 1, &pieces, 0).err() == Some(EINVAL));
    let mr = Mr::new(rig.device, pages, &pieces, SKIP)?;
    ensure!(mr.len() == u64::from(pages * PAGE - SKIP));

    let pair = rig.pair()?;
    perform(&pair.far, Op::Register(mr, every_access()))?;
    for index in [0, 1, 511, 512, pages / 2, pages / 2 + 1, pages - 1] {
        let expected = page(index)?.slice(SKIP, PAGE - SKIP)?;
        ensure!(reads(
            rig,
            &pair.near,
            mr.remote((index * PAGE).into()),
            expected
        )?);
    }
    ensure!(!reads(rig, &pair.near, mr.remote(mr.len()), rig.zeros(1)?)?);
    Ok(())
}

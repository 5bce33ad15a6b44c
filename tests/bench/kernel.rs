// SPDX-License-Identifier: GPL-2.0-only

//! The kernel's verbs, over and over. Only the calls into the RDMA core are counted.

use crate::rig::*;
use kconsumer::*;
use kernel::{prelude::*, time::delay::fsleep, time::Delta};

const BATCH: usize = 16;
const PAGE: u32 = 4096;

/// Takes `count` completions, as a rule in one call.
fn collect(cq: &Cq<'_>, mut count: usize) -> Result {
    let mut room = KVec::from_elem(Wc::default(), count, GFP_KERNEL)?;
    fsleep(Delta::from_millis(5));
    wait_for(PATIENCE, || {
        for wc in cq.poll(&mut room[..count])? {
            ensure!(wc.status()? == WcStatus::Success);
            count -= 1;
        }
        Ok((count == 0).then_some(()))
    })
}

/// Posts and polls batches of 64-byte writes, each with its completion.
pub(crate) fn writes(rig: &Rig<'_>, batch: usize, rounds: u32) -> Result {
    let Pair { near, far, .. } = &rig.pair()?;
    let (source, target) = ([rig.zeros(64)?.sge()], rig.zeros(64)?);
    let write = Op::Write(Data::Sges(&source), rig.register(far, target)?.remote(0));
    let chain = KVec::from_elem(signaled(0, write), batch, GFP_KERNEL)?;
    for _ in 0..rounds {
        near.send(&chain)?;
        collect(&near.spec().send_cq, batch)?;
    }
    Ok(())
}

/// Posts batches of receives, which nothing consumes.
pub(crate) fn receives(rig: &Rig<'_>, rounds: u32) -> Result {
    let mut deep = rig.rc()?;
    deep.cap.depth = 1024;
    deep.receive_cq = Cq::new(rig.device, 1024, 0)?;
    let Pair { far, .. } = &rig.connect(rig.rc()?, deep)?;
    let (id, sges) = (WrId::new(0), &[rig.zeros(64)?.sge()]);
    (0..rounds).try_for_each(|_| Ok(far.receive(&[Receive { id, sges }; BATCH])?))
}

/// Maps, registers and invalidates regions of 32 scattered pages.
pub(crate) fn registrations(rig: &Rig<'_>, rounds: u32) -> Result {
    let Pair { near, .. } = &rig.pair()?;
    let (memory, mut pages) = (rig.zeros(64 * PAGE)?, KVec::new());
    for index in 0..32 {
        pages.push(memory.slice(2 * index * PAGE, PAGE)?, GFP_KERNEL)?;
    }
    for _ in 0..rounds {
        let mr = Mr::new(rig.device, 32, &pages, 0)?;
        for op in [Op::Register(mr, every_access()), Op::Invalidate(mr.key())] {
            send(near, 0, op)?;
            collect(&near.spec().send_cq, 1)?;
        }
    }
    Ok(())
}

/// Makes QPs whose send queues are for `depth` requests of 4 buffers.
pub(crate) fn send_queues(rig: &Rig<'_>, depth: u32, count: u32) -> Result {
    let mut spec = rig.rc()?;
    (spec.cap.depth, spec.cap.inline) = (depth, 0);
    spec.srq = Some(Srq::new(rig.device, DEPTH, 1)?);
    (0..count).try_for_each(|_| Qp::new(rig.device, spec.clone()).map(drop))
}

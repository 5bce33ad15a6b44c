// SPDX-License-Identifier: GPL-2.0-only

//! The objects of a kernel consumer that outlast a restart of the firmware.

use crate::{datagrams, flush::ask_for_a_halt, rig::*};
use kconsumer::*;
use kernel::prelude::*;

/// Of the shared receives, so many are used before the restart.
const USED: u32 = 5;

/// Sends `serial`, and expects it in the slot of the receive that takes it. Returns that slot.
fn carry(pair: &Pair<'_>, slots: Buffer<'_>, serial: u32) -> Result<u32> {
    perform(&pair.near, Op::Send(Data::Inline(&serial.to_ne_bytes())))?;
    let wc = next(&pair.far.spec().receive_cq)?;
    let id = wc.id().ok_or(EIO)?.get();
    ensure!(wc.status() == Ok(WcStatus::Success));
    ensure!(*bytes(slots.slice(4 * id, 4)?)? == serial.to_ne_bytes());
    Ok(id)
}

pub(crate) fn lasting_objects(rig: &Rig<'_>) -> Result {
    let (srq, slots) = (Srq::new(rig.device, DEPTH, 1)?, rig.zeros(4 * DEPTH)?);
    let near = rig.rc()?;
    let far = QpSpec {
        srq: Some(srq.clone()),
        ..rig.rc()?
    };
    let dead = rig.connect(near.clone(), far.clone())?;
    (0..DEPTH).try_for_each(|id| receive(&dead.far, id, &[slots.slice(4 * id, 4)?.sge()]))?;
    srq.set_limit(DEPTH / 4)?;
    let mut used = 0u64;
    for serial in 0..USED {
        used |= 1 << carry(&dead, slots, serial)?;
    }
    let (source, target) = (rig.pattern(100, 1)?, rig.zeros(100)?);
    let region = Mr::new(rig.device, 16, &[target], 0)?;
    let waiting = (!rig.is_iwarp()).then(|| datagrams::Waiting::new(rig));
    let waiting = waiting.transpose()?;

    ask_for_a_halt(rig)?;

    let again = || Ok(rig.connect(near.clone(), far.clone()).ok());
    let pair = wait_for(PATIENCE, again).inspect_err(|_| pr_err!("cannot connect again\n"))?;
    ensure!(![dead.near.number(), dead.far.number()].contains(&pair.near.number()));
    for serial in USED..DEPTH {
        used |= 1 << carry(&pair, slots, serial)?;
    }
    ensure!(used.count_ones() == DEPTH);
    wait_for(PATIENCE, || Ok((srq.limit_events() == 1).then_some(())))?;

    perform(&pair.far, Op::Register(region, every_access()))?;
    perform(
        &pair.near,
        Op::Write(Data::Sges(&[source.sge()]), region.remote(0)),
    )?;
    ensure!(same(source, target)?);
    waiting.map_or(Ok(()), |waiting| waiting.deliver(rig))
}

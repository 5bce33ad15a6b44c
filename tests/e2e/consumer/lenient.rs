// SPDX-License-Identifier: GPL-2.0-only

//! Arguments that verbs do not promise to take, but the C driver does.

use crate::rig::*;
use kconsumer::*;
use kernel::prelude::*;

pub(crate) fn each_input(rig: &Rig<'_>) -> Result {
    both_arming_flags(rig)?;
    more_inline_data_than_asked_for(rig)?;
    if !rig.is_iwarp() {
        receive_before_init(rig)?;
    }
    Ok(())
}

/// SMC-R arms so, and expects an event for any completion.
fn both_arming_flags(rig: &Rig<'_>) -> Result {
    let Pair { near, far, .. } = &rig.pair()?;
    let cq = &far.spec().receive_cq;
    receive(far, 1, &[])?;
    cq.arm(Notify::Both)?;
    perform(near, ping())?;
    wait_for(PATIENCE, || Ok((cq.events() > 0).then_some(())))?;
    received(far, 1).map(drop)
}

fn more_inline_data_than_asked_for(rig: &Rig<'_>) -> Result {
    const DATA: [u8; MAX_INLINE as usize + 1] = [0xa5; MAX_INLINE as usize + 1];
    let (Pair { near, far, .. }, sink) = (&rig.pair()?, rig.zeros(MAX_INLINE + 1)?);
    receive(far, 1, &[sink.sge()])?;
    perform(near, Op::Send(Data::Inline(&DATA)))?;
    received(far, 1)?;
    ensure!(bytes(sink)? == DATA);
    Ok(())
}

fn receive_before_init(rig: &Rig<'_>) -> Result {
    let mut qp = Qp::new(rig.device, rig.rc()?)?;
    receive(&qp, 1, &[])?;
    let number = qp.number();
    rig.raise(&mut qp, QpState::Rts, number)?;
    perform(&qp, ping())?;
    received(&qp, 1).map(drop)
}

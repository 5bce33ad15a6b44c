// SPDX-License-Identifier: GPL-2.0-only

//! One object of each kind, for the lab's faults to strike. Nothing here waits for an event.

use crate::rig::*;
use kconsumer::*;
use kernel::prelude::*;

pub(crate) fn each_kind(rig: &Rig<'_>) -> Result {
    let page = [rig.zeros(1)?];
    for pages in [1, rig.device.limits().max_fast_reg_pages] {
        Mr::new(rig.device, pages, &page, 0)?;
    }
    let mut shared = rig.spec(QpType::Rc, Cq::polled_by_core)?;
    shared.srq = Some(Srq::new(rig.device, DEPTH, 1)?);
    Qp::new(rig.device, shared)?;

    let mut qp = Qp::new(rig.device, rig.rc()?)?;
    if rig.is_iwarp() {
        return Ok(());
    }
    let number = qp.number();
    rig.raise(&mut qp, QpState::Rts, number)?;
    Ah::new(rig.device, rig.route(rig.local))?;
    let mut datagrams = Qp::new(rig.device, rig.spec(QpType::Ud, Cq::new)?)?;
    rig.raise(&mut datagrams, QpState::Rts, 0)
}

// SPDX-License-Identifier: GPL-2.0-only

//! UD queue pairs. To the firmware they are only numbers, whose packets go to one LL2 queue.

use super::qp::number_of;
use crate::{
    hw::Protocol,
    ids::Id,
    rdma::{Engine, Handlers, Registration},
    spq::Command,
};
use kernel::{prelude::*, sync::Arc};
use qed_hsi::roce::*;
use qed_ops::{QpEvent, QpEvents, QpNumber, UdQp};

// No public driver fills in the data of these commands, so it stays zero.
const CREATE: Command<RoceCreateUdQpRamrodData> =
    Command::new("CREATE_UD_QP", Protocol::Roce, ROCE_RAMROD_CREATE_UD_QP);
const DESTROY: Command<RoceDestroyUdQpRamrodData> =
    Command::new("DESTROY_UD_QP", Protocol::Roce, ROCE_RAMROD_DESTROY_UD_QP);

/// The firmware has no events for a UD QP, but the table of handlers is what counts QPs.
struct NoEvents;

impl QpEvents for NoEvents {
    fn event(&self, _: QpEvent) {}
}

pub(crate) struct RoceUdQp {
    engine: Arc<Engine>,
    /// Goes before `cids`, whose next owner takes the same place in the table.
    _counted: Registration<dyn QpEvents>,
    /// A pair, as for any QP. Only the first is used.
    cids: Arc<Id>,
}

impl RoceUdQp {
    pub(crate) fn new(engine: &Arc<Engine>) -> Result<Self> {
        let cids = engine.take_cids(2)?;
        let events: Arc<dyn QpEvents> = Arc::new(NoEvents, GFP_KERNEL)?;
        let counted = Handlers::register(&engine.qps, cids.get(), events)?;
        let spq = &engine.function.spq;
        spq.run(CREATE, engine.cid(cids.get()), &Default::default())?;
        Ok(Self {
            engine: engine.clone(),
            _counted: counted,
            cids,
        })
    }
}

impl UdQp for RoceUdQp {
    fn number(&self) -> QpNumber {
        number_of(self.engine.cid(self.cids.get()))
    }
}

impl Drop for RoceUdQp {
    fn drop(&mut self) {
        let (spq, cid) = (&self.engine.function.spq, self.engine.cid(self.cids.get()));
        spq.teardown(DESTROY, cid, &Default::default());
    }
}

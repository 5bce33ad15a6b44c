// SPDX-License-Identifier: GPL-2.0-only

//! UD queue pairs. To the firmware they are only numbers, whose packets go to one LL2 queue.

use super::qp::number_of;
use crate::{
    hw::{Cid, Protocol},
    ids::Id,
    rdma::{Handlers, RdmaResources, Registration},
    spq::Command,
};
use kernel::{prelude::*, sync::Arc};
use qed_hsi::roce::*;
use qed_ops::{QpEvent, QpEvents, QpNumber};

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

/// What a UD QP keeps from one load to the next.
pub(crate) struct UdParams {
    pub(crate) number: QpNumber,
    /// A pair, as for any QP. Only the first is used.
    cids: Arc<Id>,
}

impl UdParams {
    pub(crate) fn new(rdma: &RdmaResources) -> Result<Self> {
        let cids = rdma.take_cids(2)?;
        let number = number_of(rdma.cid(cids.get()));
        Ok(Self { number, cids })
    }
}

/// A UD QP that the firmware knows.
pub(crate) struct RoceUdQp {
    rdma: Arc<RdmaResources>,
    cid: Cid,
    _counted: Registration<dyn QpEvents>,
}

impl RoceUdQp {
    pub(crate) fn new(rdma: &Arc<RdmaResources>, qp: &UdParams) -> Result<Self> {
        let index = qp.cids.get();
        rdma.back_connections_up_to(index + 1)?;
        let events: Arc<dyn QpEvents> = Arc::new(NoEvents, GFP_KERNEL)?;
        let counted = Handlers::register(&rdma.qps, index, events)?;
        let cid = rdma.cid(index);
        rdma.function.spq.run(CREATE, cid, &Default::default())?;
        Ok(Self {
            rdma: rdma.clone(),
            cid,
            _counted: counted,
        })
    }
}

impl Drop for RoceUdQp {
    fn drop(&mut self) {
        let spq = &self.rdma.function.spq;
        spq.teardown(DESTROY, self.cid, &Default::default());
    }
}

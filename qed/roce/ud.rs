// SPDX-License-Identifier: GPL-2.0-only

//! UD queue pairs. To the firmware they are only numbers, whose packets go to one LL2 queue.

use super::qp::number_of;
use crate::{
    ids::Id,
    rdma::RdmaResources,
    spq::commands::{CREATE_UD_QP, DESTROY_UD_QP},
};
use kernel::{prelude::*, sync::Arc};
use qed_ops::{QpEvents, QpNumber};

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

    /// Creates it in the firmware. No public driver fills in the data of these ramrods, so it stays
    /// zero.
    pub(crate) fn create(&self, rdma: &RdmaResources) -> Result<impl Send + Unpin> {
        let (spq, index) = (&rdma.function.spq, self.cids.get());
        rdma.back_connections_up_to(index + 1)?;
        // A UD QP has no events, but `edpm.rs` asks this table whether any QP exists.
        let counted = rdma
            .qps
            .register(index, Arc::new((), GFP_KERNEL)? as Arc<dyn QpEvents>)?;
        spq.run(CREATE_UD_QP, rdma.cid(index), &Default::default())?;
        Ok(spq.on_drop(DESTROY_UD_QP, rdma.cid(index), Default::default(), counted))
    }
}

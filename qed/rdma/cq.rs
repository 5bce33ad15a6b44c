// SPDX-License-Identifier: GPL-2.0-only

//! Completion queues.

use super::{attributes::CQES_PER_PAGE, take, Pools, RdmaResources};
use crate::{
    ids::Id,
    spq::commands::{CREATE_CQ, DESTROY_CQ},
};
use kbase::dma::Domain;
use kernel::{
    prelude::*,
    sync::{atomic::Relaxed, Arc},
};
use qed_hsi::rdma::*;
use qed_ops::{CqEvents, CqId, CqSpec, DpiId, Pbl};

/// What each load needs to create a CQ in the firmware.
pub(crate) struct CqParams {
    pub(crate) id: CqId,
    index: Id,
    pbl: Pbl,
    events: Arc<dyn CqEvents>,
}

impl CqParams {
    pub(crate) fn new(
        pools: &Pools,
        dma: &Domain,
        spec: &CqSpec,
        events: Arc<dyn CqEvents>,
    ) -> Result<Self> {
        if spec.vector >= pools.limits.attributes.vectors {
            return Err(EINVAL);
        }
        let (pbl, index) = (Pbl::of_queue(dma, &*spec.ring)?, take(&pools.cqs)?);
        let id = CqId((pools.limits.cids.start + index.get()).try_into()?);
        Ok(Self {
            id,
            index,
            pbl,
            events,
        })
    }

    /// Creates it in the firmware, until the result is dropped.
    pub(crate) fn create(
        &self,
        rdma: &Arc<RdmaResources>,
        dpi: DpiId,
        vector: u16,
    ) -> Result<impl Send + Unpin> {
        let (function, index) = (&rdma.function, self.index.get());
        rdma.back_connections_up_to(index)?;
        let events = rdma.cqs.register(index, self.events.clone())?;

        let cnq = function.info.resources.cnqs.absolute(vector.into())?;
        let pages = self.pbl.layout().pages as u16;
        let toggle = rdma.cq_toggles.get(index as usize).ok_or(EINVAL)?;
        let create = RdmaCreateCqRamrodData {
            cq_handle: events.handle.raw().into(),
            pbl_addr: self.pbl.address().get().into(),
            pbl_num_pages: pages.into(),
            max_cqes: (u32::from(pages) * CQES_PER_PAGE - 1).into(),
            dpi: dpi.0.into(),
            cnq_id: cnq.try_into()?,
            toggle_bit: (!toggle.load(Relaxed)).into(),
            ..Default::default()
        };
        function.spq.run(CREATE_CQ, rdma.cid(index), &create)?;
        toggle.store(create.toggle_bit != 0, Relaxed);

        // The ramrod's output counts the CNQ entries still to come. It is ignored: late ones find a
        // stale handle.
        let destroy = RdmaDestroyCqRamrodData {
            output_params_addr: rdma.discard.addr().get().into(),
        };
        let kept = (rdma.clone(), events);
        Ok(function
            .spq
            .on_drop(DESTROY_CQ, rdma.cid(index), destroy, kept))
    }
}

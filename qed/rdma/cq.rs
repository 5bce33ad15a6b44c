// SPDX-License-Identifier: GPL-2.0-only

//! Completion queues.

use super::{take, Handlers, Pools, RdmaResources, Registration};
use crate::{hw::Cid, ids::Id};
use kbase::dma::Domain;
use kernel::{
    prelude::*,
    sync::{atomic::Relaxed, Arc},
};
use qed_hsi::rdma::*;
use qed_ops::{CqEvents, CqId, CqSpec, DpiId, Pbl};

pub(super) const ENTRIES_PER_PAGE: u32 = RDMA_RING_PAGE_SIZE / 32;

/// What the firmware is told of a completion queue, on each load that has it.
pub(crate) struct CqParams {
    pub(crate) id: CqId,
    index: Id,
    pbl: Pbl,
    dpi: DpiId,
    vector: u16,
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
        let pbl = Pbl::of_queue(dma, &*spec.ring)?;
        let index = take(&pools.cqs)?;
        Ok(Self {
            id: CqId((pools.limits.cids.start + index.get()).try_into()?),
            index,
            pbl,
            dpi: spec.dpi.number.id,
            vector: spec.vector,
            events,
        })
    }
}

/// A completion queue that the firmware knows.
pub(crate) struct FirmwareCq {
    rdma: Arc<RdmaResources>,
    cid: Cid,
    _events: Registration<dyn CqEvents>,
}

impl FirmwareCq {
    pub(crate) fn create(rdma: &Arc<RdmaResources>, cq: &CqParams) -> Result<Self> {
        let (function, index) = (&rdma.function, cq.index.get());
        rdma.back_connections_up_to(index)?;
        let events = Handlers::register(&rdma.cqs, index, cq.events.clone())?;

        let cnq = function.info.resources.cnqs.absolute(cq.vector.into())?;
        let (pages, toggle) = (
            cq.pbl.layout().pages as u16,
            rdma.cq_toggles.get(index as usize).ok_or(EINVAL)?,
        );
        let create = RdmaCreateCqRamrodData {
            cq_handle: events.handle().raw().into(),
            pbl_addr: cq.pbl.address().get().into(),
            pbl_num_pages: pages.into(),
            max_cqes: (u32::from(pages) * ENTRIES_PER_PAGE - 1).into(),
            dpi: cq.dpi.0.into(),
            cnq_id: cnq.try_into()?,
            toggle_bit: (!toggle.load(Relaxed)).into(),
            ..Default::default()
        };
        let command = rdma.command("CREATE_CQ", RDMA_RAMROD_CREATE_CQ);
        let cid = rdma.cid(index);
        function.spq.run(command, cid, &create)?;
        toggle.store(create.toggle_bit != 0, Relaxed);
        Ok(Self {
            rdma: rdma.clone(),
            cid,
            _events: events,
        })
    }
}

impl Drop for FirmwareCq {
    fn drop(&mut self) {
        // The result counts notifications to wait for, but late ones just find a stale handle.
        let rdma = &self.rdma;
        let destroy = RdmaDestroyCqRamrodData {
            output_params_addr: rdma.discard.addr().get().into(),
        };
        let command = rdma.command("DESTROY_CQ", RDMA_RAMROD_DESTROY_CQ);
        rdma.function.spq.teardown(command, self.cid, &destroy);
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! Shared receive queues.

use super::{take, Handlers, Pools, RdmaResources, Registration};
use crate::{hw::Cid, ids::Id, init::Element};
use kbase::dma::{BusAddr, Domain};
use kernel::{prelude::*, sync::Arc};
use qed_hsi::rdma::*;
use qed_ops::{Pbl, PdId, SrqEvents, SrqId, SrqSpec, XrcSrq, QUEUE_PAGE_SIZE};

/// What the firmware is told of a shared receive queue, on each load that has it.
pub(crate) struct SrqParams {
    pub(crate) id: SrqId,

    index: Id,
    _place: Id,
    pbl: Pbl,
    pd: PdId,
    producers: BusAddr,
    xrc: Option<XrcSrq>,
    events: Arc<dyn SrqEvents>,
}

impl SrqParams {
    pub(crate) fn new(
        pools: &Pools,
        dma: &Domain,
        spec: &SrqSpec,
        events: Arc<dyn SrqEvents>,
    ) -> Result<Self> {
        let pbl = Pbl::of_queue(dma, &*spec.ring)?;
        let (pool, first) = match spec.xrc {
            Some(_) => (&pools.xrc_srqs, 0),
            None => (&pools.srqs, pools.limits.xrc_srqs),
        };
        let limit = pools.srq_places.end();
        let _place = take(&pools.srq_places)
            .map_err(|_| kbase::refuse!(ENOMEM, "all {limit} SRQs are in use; see max_srqs"))?;
        let index = take(pool)?;
        Ok(Self {
            id: SrqId((first + index.get()).try_into()?),
            index,
            _place,
            pbl,
            pd: spec.pd,
            producers: spec.producers.address(),
            xrc: spec.xrc,
            events,
        })
    }
}

/// A shared receive queue that the firmware knows.
pub(crate) struct FirmwareSrq {
    rdma: Arc<RdmaResources>,
    id: SrqId,
    _events: Registration<dyn SrqEvents>,
}

impl FirmwareSrq {
    pub(crate) fn create(rdma: &Arc<RdmaResources>, srq: &SrqParams) -> Result<Self> {
        let function = &rdma.function;
        let mut create = RdmaSrqCreateRamrodData {
            srq_id: rdma.qualified_srq(srq.id),
            pd_id: srq.pd.0.into(),
            pbl_base_addr: srq.pbl.address().get().into(),
            pages_in_srq_pbl: (srq.pbl.layout().pages as u16).into(),
            page_size: (QUEUE_PAGE_SIZE as u16).into(),
            producers_addr: srq.producers.get().into(),
            ..Default::default()
        };
        let mut element = Element::Srq(srq.index.get());
        if let Some(xrc) = srq.xrc {
            rdma.check_cq(xrc.cq)?;
            element = Element::XrcSrq(srq.index.get());
            create.flags = RDMA_SRQ_CREATE_RAMROD_DATA_XRC_FLAG.flag(true);
            create.xrc_domain = xrc.xrcd.0.into();
            create.xrc_srq_cq_cid = rdma.qualified_cq(xrc.cq).into();
        }
        function.contexts.ensure(element)?;
        let events = Handlers::register(&rdma.srqs, srq.id.0.into(), srq.events.clone())?;
        let command = rdma.command("CREATE_SRQ", RDMA_RAMROD_CREATE_SRQ);
        function.spq.run(command, Cid(0), &create)?;

        let created = Self {
            rdma: rdma.clone(),
            id: srq.id,
            _events: events,
        };
        match srq.events.armed_limit() {
            0 => {}
            limit => created.set_limit(limit)?,
        }
        Ok(created)
    }

    pub(crate) fn set_limit(&self, limit: u32) -> Result {
        let modify = RdmaSrqModifyRamrodData {
            srq_id: self.rdma.qualified_srq(self.id),
            wqe_limit: limit.into(),
        };
        let command = self.rdma.command("MODIFY_SRQ", RDMA_RAMROD_MODIFY_SRQ);
        self.rdma.function.spq.run(command, Cid(0), &modify)
    }
}

impl Drop for FirmwareSrq {
    fn drop(&mut self) {
        let destroy = RdmaSrqDestroyRamrodData {
            srq_id: self.rdma.qualified_srq(self.id),
            ..Default::default()
        };
        let command = self.rdma.command("DESTROY_SRQ", RDMA_RAMROD_DESTROY_SRQ);
        self.rdma.function.spq.teardown(command, Cid(0), &destroy);
    }
}

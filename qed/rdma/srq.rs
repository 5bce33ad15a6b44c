// SPDX-License-Identifier: GPL-2.0-only

//! Shared receive queues.

use super::{take, Pools, RdmaResources, Registration};
use crate::{
    hw::Cid,
    ids::Id,
    init::Element,
    spq::{
        commands::{CREATE_SRQ, DESTROY_SRQ, MODIFY_SRQ},
        Teardown,
    },
};
use kbase::dma::{BusAddr, Domain};
use kernel::{prelude::*, sync::Arc};
use qed_hsi::rdma::*;
use qed_ops::{CqId, Pbl, PdId, SrqEvents, SrqId, SrqSpec, XrcdId, QUEUE_PAGE_SIZE};

/// What each load needs to create an SRQ in the firmware.
pub(crate) struct SrqParams {
    pub(crate) id: SrqId,
    _ids: [Id; 2],
    pbl: Pbl,
    pd: PdId,
    producers: BusAddr,
    xrc: Option<(XrcdId, CqId)>,
    events: Arc<dyn SrqEvents>,
}

impl SrqParams {
    pub(crate) fn new(
        pools: &Pools,
        dma: &Domain,
        spec: &SrqSpec,
        events: Arc<dyn SrqEvents>,
    ) -> Result<Self> {
        let (pbl, limit) = (Pbl::of_queue(dma, &*spec.ring)?, pools.srq_places.end());
        let place = take(&pools.srq_places)
            .map_err(|_| kbase::refuse!(ENOMEM, "all {limit} SRQs are in use; see max_srqs"))?;
        let id = take(spec.xrc.map_or(&pools.srqs, |_| &pools.xrc_srqs))?;
        Ok(Self {
            id: SrqId(id.get().try_into()?),
            _ids: [id, place],
            pbl,
            pd: spec.pd,
            producers: spec.producers.id,
            xrc: spec.xrc,
            events,
        })
    }

    /// Creates it in the firmware, until the result is dropped.
    pub(crate) fn create(&self, rdma: &RdmaResources) -> Result<FirmwareSrq> {
        let (spq, srq_id) = (&rdma.function.spq, rdma.qualified_srq(self.id));
        let mut create = RdmaSrqCreateRamrodData {
            srq_id,
            pd_id: self.pd.0.into(),
            pbl_base_addr: self.pbl.address().get().into(),
            pages_in_srq_pbl: (self.pbl.layout().pages as u16).into(),
            page_size: (QUEUE_PAGE_SIZE as u16).into(),
            producers_addr: self.producers.get().into(),
            ..Default::default()
        };
        if let Some((xrcd, cq)) = self.xrc {
            rdma.check_cq(cq)?;
            create.flags = RDMA_SRQ_CREATE_RAMROD_DATA_XRC_FLAG.flag(true);
            create.xrc_domain = xrcd.0.into();
            create.xrc_srq_cq_cid = rdma.qualified_cq(cq).into();
        }
        rdma.function
            .contexts
            .ensure(Element::Srq(self.id.0.into()))?;
        let events = rdma.srqs.register(self.id.0.into(), self.events.clone())?;
        spq.run(CREATE_SRQ, Cid(0), &create)?;

        let destroy = RdmaSrqDestroyRamrodData {
            srq_id,
            ..Default::default()
        };
        let srq = FirmwareSrq(spq.on_drop(DESTROY_SRQ, Cid(0), destroy, events));
        match self.events.armed_limit() {
            0 => Ok(srq),
            limit => srq.set_limit(limit).map(|()| srq),
        }
    }
}

/// A shared receive queue that the firmware knows.
pub(crate) struct FirmwareSrq(Teardown<RdmaSrqDestroyRamrodData, Registration<dyn SrqEvents>>);

impl FirmwareSrq {
    pub(crate) fn set_limit(&self, limit: u32) -> Result {
        let modify = RdmaSrqModifyRamrodData {
            srq_id: self.0.data.srq_id,
            wqe_limit: limit.into(),
        };
        self.0.spq.run(MODIFY_SRQ, Cid(0), &modify)
    }
}

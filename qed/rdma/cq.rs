// SPDX-License-Identifier: GPL-2.0-only

//! Completion queues.

use super::{take, Engine, Handlers, PageList, Pools, Registration};
use crate::{hw::Cid, ids::Id};
use kbase::dma::Domain;
use kernel::{prelude::*, sync::Arc};
use qed_hsi::rdma::*;
use qed_ops::{CqEvents, CqId, CqSpec, Dpi};

pub(super) const ENTRIES_PER_PAGE: u32 = RDMA_RING_PAGE_SIZE / 32;

/// What the firmware is told of a completion queue, on each load that has it.
pub(crate) struct CqParams {
    pub(crate) id: CqId,
    pub(crate) is_lasting: bool,
    index: Id,
    pages: PageList,
    dpi: Dpi,
    vector: u16,
    events: Arc<dyn CqEvents>,
}

impl CqParams {
    pub(crate) fn new(
        pools: &Pools,
        dma: &Domain,
        spec: &CqSpec<'_>,
        events: Arc<dyn CqEvents>,
    ) -> Result<Self> {
        if spec.vector >= pools.limits.attributes.vectors {
            return Err(EINVAL);
        }
        let pages = PageList::new(dma, spec.pages)?;
        let index = take(&pools.cqs)?;
        Ok(Self {
            id: CqId((pools.limits.cids.start + index.get()).try_into()?),
            is_lasting: spec.is_lasting,
            index,
            pages,
            dpi: spec.dpi,
            vector: spec.vector,
            events,
        })
    }
}

/// A completion queue that the firmware knows. Drop it before its [`CqParams`].
pub(crate) struct FirmwareCq {
    engine: Arc<Engine>,
    cid: Cid,
    _events: Registration<dyn CqEvents>,
}

impl FirmwareCq {
    pub(crate) fn create(engine: &Arc<Engine>, cq: &CqParams) -> Result<Self> {
        let (function, index) = (&engine.function, cq.index.get());
        engine.back_connections_up_to(index)?;
        let events = Handlers::register(&engine.cqs, index, cq.events.clone())?;

        let cnq = function.info.resources.cnqs.absolute(cq.vector.into())?;
        let create = RdmaCreateCqRamrodData {
            cq_handle: events.handle().raw().into(),
            pbl_addr: cq.pages.address(),
            pbl_num_pages: cq.pages.len(),
            max_cqes: (u32::from(cq.pages.len().get()) * ENTRIES_PER_PAGE - 1).into(),
            dpi: cq.dpi.0.into(),
            cnq_id: cnq.try_into()?,
            // The toggle bit must flip each time the icid is reused within a load.
            toggle_bit: !engine.cq_uses.of(index) & 1,
            ..Default::default()
        };
        let command = engine.command("CREATE_CQ", RDMA_RAMROD_CREATE_CQ);
        let cid = engine.cid(index);
        function.spq.run(command, cid, &create)?;
        engine.cq_uses.add(index);
        Ok(Self {
            engine: engine.clone(),
            cid,
            _events: events,
        })
    }
}

impl Drop for FirmwareCq {
    fn drop(&mut self) {
        // The result counts notifications to wait for, but late ones just find a stale handle.
        let engine = &self.engine;
        let destroy = RdmaDestroyCqRamrodData {
            output_params_addr: engine.discard.addr().get().into(),
        };
        let command = engine.command("DESTROY_CQ", RDMA_RAMROD_DESTROY_CQ);
        engine.function.spq.teardown(command, self.cid, &destroy);
    }
}

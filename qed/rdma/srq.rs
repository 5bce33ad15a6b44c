// SPDX-License-Identifier: GPL-2.0-only

//! Shared receive queues.

use super::{take, Engine, Handlers, PageList, Registration};
use crate::{hw::Cid, ids::Id, init::Element};
use kernel::{prelude::*, sync::Arc};
use qed_hsi::rdma::*;
use qed_ops::{Srq, SrqEvents, SrqId, SrqSpec, QUEUE_PAGE_SIZE};

/// A shared receive queue that the firmware knows.
pub(crate) struct FirmwareSrq {
    engine: Arc<Engine>,
    number: SrqId,
    /// Goes before `_id`, whose next owner takes the same place in the table.
    _events: Registration<dyn SrqEvents>,
    _pages: PageList,
    _id: Id,
}

impl FirmwareSrq {
    pub(crate) fn create(
        engine: &Arc<Engine>,
        spec: &SrqSpec<'_>,
        events: Arc<dyn SrqEvents>,
    ) -> Result<Self> {
        let function = &engine.function;
        let pages = PageList::new(&function.hw.dma, spec.pages)?;
        let (pool, first, element): (_, _, fn(u32) -> Element) = match spec.xrc {
            Some(_) => (&engine.xrc_srq_ids, 0, Element::XrcSrq),
            None => (&engine.srq_ids, engine.xrc_srq_ids.count(), Element::Srq),
        };
        let id = take(pool)?;
        function.contexts.ensure(element(id.get()))?;
        let number = SrqId((first + id.get()).try_into()?);
        let events = Handlers::register(&engine.srqs, number.0.into(), events)?;

        let mut create = RdmaSrqCreateRamrodData {
            srq_id: engine.qualified_srq(number),
            pd_id: spec.pd.0.into(),
            pbl_base_addr: pages.address(),
            pages_in_srq_pbl: pages.len(),
            page_size: (QUEUE_PAGE_SIZE as u16).into(),
            producers_addr: spec.producers.get().into(),
            ..Default::default()
        };
        if let Some(xrc) = spec.xrc {
            create.flags = RDMA_SRQ_CREATE_RAMROD_DATA_XRC_FLAG.flag(true);
            create.xrc_domain = xrc.xrcd.0.into();
            create.xrc_srq_cq_cid = engine.qualified_cq(xrc.cq).into();
        }
        let command = engine.command("CREATE_SRQ", RDMA_RAMROD_CREATE_SRQ);
        function.spq.run(command, Cid(0), &create)?;
        Ok(Self {
            engine: engine.clone(),
            number,
            _events: events,
            _pages: pages,
            _id: id,
        })
    }
}

impl Srq for FirmwareSrq {
    fn id(&self) -> SrqId {
        self.number
    }

    fn set_limit(&self, limit: u32) -> Result {
        let modify = RdmaSrqModifyRamrodData {
            srq_id: self.engine.qualified_srq(self.number),
            wqe_limit: limit.into(),
        };
        let command = self.engine.command("MODIFY_SRQ", RDMA_RAMROD_MODIFY_SRQ);
        self.engine.function.spq.run(command, Cid(0), &modify)
    }
}

impl Drop for FirmwareSrq {
    fn drop(&mut self) {
        let destroy = RdmaSrqDestroyRamrodData {
            srq_id: self.engine.qualified_srq(self.number),
            ..Default::default()
        };
        let command = self.engine.command("DESTROY_SRQ", RDMA_RAMROD_DESTROY_SRQ);
        self.engine.function.spq.teardown(command, Cid(0), &destroy);
    }
}

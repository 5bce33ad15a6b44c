// SPDX-License-Identifier: GPL-2.0-only

//! Completion queues.

use super::{take, Engine, Handlers, PageList, Registration};
use crate::{ids::Id, init::Element};
use kernel::{prelude::*, sync::Arc};
use qed_hsi::rdma::*;
use qed_ops::{Cq, CqEvents, CqId, CqSpec};

pub(super) const ENTRIES_PER_PAGE: u32 = RDMA_RING_PAGE_SIZE / 32;

/// A completion queue that the firmware knows.
pub(crate) struct FirmwareCq {
    engine: Arc<Engine>,
    /// Goes before `id`, whose next owner takes the same place in the table.
    _events: Registration<dyn CqEvents>,
    _pages: PageList,
    id: Id,
}

impl FirmwareCq {
    pub(crate) fn create(
        engine: &Arc<Engine>,
        spec: &CqSpec<'_>,
        events: Arc<dyn CqEvents>,
    ) -> Result<Self> {
        if spec.vector >= engine.attributes.vectors {
            return Err(EINVAL);
        }
        let function = &engine.function;
        let pages = PageList::new(&function.hw.dma, spec.pages)?;
        let id = take(&engine.cq_ids)?;
        let cid = engine.cid(id.get());
        function.contexts.ensure(Element::Connection(cid))?;
        let events = Handlers::register(&engine.cqs, id.get(), events)?;

        let cnq = function.info.resources.cnqs.absolute(spec.vector.into())?;
        let create = RdmaCreateCqRamrodData {
            cq_handle: events.handle().raw().into(),
            pbl_addr: pages.address(),
            pbl_num_pages: pages.len(),
            max_cqes: (u32::from(pages.len().get()) * ENTRIES_PER_PAGE - 1).into(),
            dpi: spec.dpi.0.into(),
            cnq_id: cnq.try_into()?,
            // Tells the firmware one use of the id from the next.
            toggle_bit: !engine.cq_uses.of(id.get()) & 1,
            ..Default::default()
        };
        let command = engine.command("CREATE_CQ", RDMA_RAMROD_CREATE_CQ);
        function.spq.run(command, cid, &create)?;
        engine.cq_uses.add(id.get());
        Ok(Self {
            engine: engine.clone(),
            _events: events,
            _pages: pages,
            id,
        })
    }
}

impl Cq for FirmwareCq {
    fn id(&self) -> CqId {
        CqId(self.engine.cid(self.id.get()).0 as u16)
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
        let cid = engine.cid(self.id.get());
        engine.function.spq.teardown(command, cid, &destroy);
    }
}

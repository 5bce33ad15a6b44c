// SPDX-License-Identifier: GPL-2.0-only

//! The verbs of an iWARP QP.

use super::{
    cm::{Cm, CLOSE_TIMEOUT},
    proto::qp_state::State,
    qp::QpEntry,
    ramrods,
};
use crate::{
    ids::Id,
    rdma::Registration,
    spq::commands::{IWARP_CREATE_QP, IWARP_DESTROY_QP},
};
use kbase::dma::Coherent;
use kernel::{prelude::*, sync::Arc};
use qed_hsi::iwarp::*;
use qed_ops::*;

/// An iWARP QP. Its CID is its number.
pub(crate) struct IwarpQp {
    cm: Arc<Cm>,
    entry: Arc<QpEntry>,
    create: IwarpCreateQpRamrodData,
    queues: Coherent,
    /// Unregistered before the CID is freed, since the table of handlers is indexed by CID.
    _events: Registration<dyn QpEvents>,
    pub(crate) id: Arc<Id>,
}

impl IwarpQp {
    pub(crate) fn new(cm: &Arc<Cm>, spec: &QpSpec, events: Arc<dyn QpEvents>) -> Result<Self> {
        let rdma = &cm.tables.rdma;
        let (create, queues) = ramrods::create_qp(rdma, spec)?;
        let id = rdma.take_cids(1)?;
        let _events = rdma.qps.register(id.get(), events)?;
        let cqs = [create.cq_cid_for_sq, create.cq_cid_for_rq].map(|cq| CqId(cq.get() as u16));
        let entry = QpEntry::new(
            &rdma.function,
            rdma.cid(id.get()),
            queues.addr(),
            cqs,
            spec.privileged,
        )?;
        rdma.function.spq.run(IWARP_CREATE_QP, entry.cid, &create)?;
        cm.tables.set_qp(id.get(), Some(entry.clone()));
        Ok(Self {
            cm: cm.clone(),
            entry,
            create,
            queues,
            _events,
            id,
        })
    }

    /// Leaves the QP in the error state, which keeps connections and other ramrods away from it.
    fn destroy(&self) {
        let rdma = &self.cm.tables.rdma;
        self.cm.abort(self.ids().number);
        rdma.pending_cids.hold(self.id.get(), &self.id);
        rdma.function
            .spq
            .teardown(IWARP_DESTROY_QP, self.entry.cid, &());
    }

    /// No ramrod leads out of the error state, so this destroys the QP and creates it again.
    fn recreate(&self) -> Result {
        let (rdma, hw, cid) = (&self.cm.tables.rdma, self.cm.tables.hw(), self.entry.cid);
        self.destroy();
        // Each failure from here on halts the device, since nothing could flush or destroy the QP.
        (rdma.pending_cids.wait_for(self.id.get()))
            .map_err(|_| hw.halt(fmt!("QP {} cannot be made again", cid.0)))?;
        let firmwares_part = IWARP_SHARED_QUEUE_PAGE_RQ_PBL_OFFSET as usize;
        self.queues.fill(0, firmwares_part, 0)?;
        rdma.function
            .spq
            .teardown(IWARP_CREATE_QP, cid, &self.create);
        hw.check_running()?;
        self.entry.step(|_| (State::Idle(QpState::Reset), None));
        Ok(())
    }
}

impl Qp for IwarpQp {
    fn ids(&self) -> QpIds {
        let cid = self.entry.cid.0;
        QpIds {
            number: QpNumber(cid),
            sq_icid: cid as u16,
            rq_icid: cid as u16,
        }
    }

    fn modify(&self, change: &QpChange) -> Result {
        let Some(to) = change.state else {
            return Ok(());
        };
        if to == QpState::Reset && change.rewind {
            return self.recreate();
        }
        self.entry
            .step(|from| from.request(to).unwrap_or((from, None)))
            .request(to)?;
        if to == QpState::Reset {
            self.entry.note_reset();
        }
        self.cm.follow(&self.entry);
        self.entry.wait(CLOSE_TIMEOUT, false)
    }

    fn query(&self) -> Result<QpStatus> {
        Ok(QpStatus {
            state: self.entry.state().verbs(),
            ..Default::default()
        })
    }
}

impl Drop for IwarpQp {
    fn drop(&mut self) {
        self.destroy();
        self.cm.tables.set_qp(self.id.get(), None);
    }
}

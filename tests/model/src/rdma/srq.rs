// SPDX-License-Identifier: GPL-2.0-only

//! Shared receive queues. They have no doorbell: the producers are in host memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use qed_hsi::queue::*;
use qed_hsi::rdma::*;

use super::cq::{CompletionQueues, CqRef};
use super::mr::{Domain, Sge};
use super::ring::Ring;
use super::rq::Buffer;
use super::sq::Binding;
use super::EventCodes;
use crate::chip::{Chip, PAGE_SIZE};
use crate::firmware::Ramrod;
use crate::memory::Rights;
use crate::require;
use crate::violation::Result;

const CACHED_SRQS: usize = 32;

/// A QP's reference to its SRQ, which may not be destroyed meanwhile.
#[derive(Clone)]
pub struct SrqRef(Arc<u16>);

/// An XRC SRQ brings along what an ordinary one takes from the QP.
struct Xrc {
    xrcd: u16,
    cq: CqRef,
    privileged: bool,
}

struct SharedQueue {
    id: SrqRef,
    ring: Ring,
    producers: u64,
    pd: u16,
    xrc: Option<Xrc>,
    taken: u32,
    next_element: u64,
    /// Zero when disarmed.
    limit: u32,
}

impl SharedQueue {
    /// Takes the next WQE. `cqe` has what the QP contributes to its completion.
    fn take(
        &mut self,
        chip: &mut Chip,
        codes: EventCodes,
        (cq, privileged): (CqRef, bool),
        mut cqe: RdmaCqeResponder,
    ) -> Result<Option<Buffer>> {
        let producers: RdmaSrqProducers = chip.read(self.producers)?;
        let Some(left) = (producers.wqe_prod.get().wrapping_sub(self.taken)).checked_sub(1) else {
            return Ok(None);
        };
        self.taken = self.taken.wrapping_add(1);
        let id = *self.id.0;
        if left < self.limit {
            self.limit = 0;
            chip.async_event(
                codes.protocol,
                codes.srq_limit,
                0,
                u64::from(id).to_le_bytes(),
            );
        }
        let header: RdmaSrqWqeHeader = self.ring.read(chip, self.next_element)?;
        let first = self.next_element + 1;
        self.next_element = first + u64::from(header.num_sges);
        let sges = (first..self.next_element).map(|index| {
            let sge: RdmaSrqSge = self.ring.read(chip, index)?;
            Ok(Sge {
                address: sge.addr.get(),
                length: sge.length.get(),
                key: sge.l_key.get(),
            })
        });
        let well_formed = u32::from(header.num_sges) <= RDMA_MAX_SGE_PER_RQ_WQE;
        (cqe.srq_wr_id, cqe.rq_cons_or_srq_id) = (header.wr_id, id.into());
        Ok(Some(Buffer {
            sges: well_formed.then(|| sges.collect()).transpose()?,
            domain: Domain {
                pd: self.pd,
                privileged,
            },
            cq,
            cqe,
        }))
    }
}

pub struct SharedQueues {
    codes: EventCodes,
    /// The ids below this are for XRC.
    first_ordinary: u16,
    queues: BTreeMap<u16, SharedQueue>,
}

impl SharedQueues {
    pub fn new(header: &RdmaInitFuncHdr, codes: EventCodes) -> Self {
        Self {
            codes,
            first_ordinary: header.first_reg_srq_id.get(),
            queues: BTreeMap::new(),
        }
    }

    pub fn create(&mut self, chip: &mut Chip, cqs: &CompletionQueues, ramrod: &Ramrod) -> Result {
        let data: RdmaSrqCreateRamrodData = chip.read(ramrod.data)?;
        let id = data.srq_id.srq_idx.get();
        let is_xrc = RDMA_SRQ_CREATE_RAMROD_DATA_XRC_FLAG.is_set(data.flags);
        require!(
            chip,
            !self.queues.contains_key(&id) && is_xrc == (id < self.first_ordinary),
            "srq-state",
            "SRQ {id} exists, or is on the wrong side of {}, where XRC ids end",
            self.first_ordinary
        );
        require!(
            chip,
            u64::from(data.page_size.get()) == PAGE_SIZE,
            "ring-layout",
            "SRQ {id} has pages of {} bytes",
            data.page_size
        );
        require!(
            chip,
            self.queues.len() < CACHED_SRQS || chip.settings.takes_many_srqs,
            "srq-cache",
            "this firmware fails with more than {CACHED_SRQS} SRQs"
        );
        let producers = data.producers_addr.get();
        chip.check_mapped(producers, size_of::<RdmaSrqProducers>(), Rights::READ)?;
        let xrc = is_xrc.then(|| {
            cqs.reference(chip, data.xrc_srq_cq_cid.get())
                .map(|cq| Xrc {
                    xrcd: data.xrc_domain.get(),
                    cq,
                    privileged: RDMA_SRQ_CREATE_RAMROD_DATA_RESERVED_KEY_EN.is_set(data.flags),
                })
        });
        let (pbl, pages) = (data.pbl_base_addr.get(), data.pages_in_srq_pbl.get());
        let queue = SharedQueue {
            id: SrqRef(Arc::new(id)),
            ring: Ring::new(chip, pbl, pages, Rights::READ)?,
            producers,
            pd: data.pd_id.get(),
            xrc: xrc.transpose()?,
            taken: 0,
            next_element: 0,
            limit: 0,
        };
        self.queues.insert(id, queue);
        Ok(())
    }

    fn find(&mut self, chip: &Chip, id: RdmaSrqId) -> Result<&mut SharedQueue> {
        let id = id.srq_idx.get();
        (self.queues.get_mut(&id))
            .ok_or_else(|| chip.violation("srq-state", format_args!("there is no SRQ {id}")))
    }

    pub fn modify(&mut self, chip: &mut Chip, ramrod: &Ramrod) -> Result {
        let data: RdmaSrqModifyRamrodData = chip.read(ramrod.data)?;
        self.find(chip, data.srq_id)?.limit = data.wqe_limit.get();
        Ok(())
    }

    pub fn destroy(&mut self, chip: &mut Chip, ramrod: &Ramrod) -> Result {
        let data: RdmaSrqDestroyRamrodData = chip.read(ramrod.data)?;
        let queue = self.find(chip, data.srq_id)?;
        let id = *queue.id.0;
        require!(
            chip,
            Arc::strong_count(&queue.id.0) == 1,
            "srq-state",
            "SRQ {id} is destroyed while a QP uses it"
        );
        queue.ring.check_mapped(chip)?;
        self.queues.remove(&id);
        Ok(())
    }

    /// A reference to the ordinary SRQ that a ramrod names.
    pub fn reference(&mut self, chip: &Chip, id: RdmaSrqId) -> Result<SrqRef> {
        let queue = self.find(chip, id)?;
        require!(
            chip,
            queue.xrc.is_none(),
            "srq-state",
            "a QP names XRC SRQ {}",
            id.srq_idx
        );
        Ok(queue.id.clone())
    }

    /// Takes the next WQE for a QP.
    pub fn take(&mut self, chip: &mut Chip, srq: &SrqRef, qp: &Binding) -> Result<Option<Buffer>> {
        let queue = self.queues.get_mut(&*srq.0).expect("a held SRQ stays");
        let cqe = RdmaCqeResponder {
            qp_handle: qp.handle.into(),
            flags: RDMA_CQE_RESPONDER_TYPE.val(RDMA_CQE_TYPE_RESPONDER_SRQ),
            ..Default::default()
        };
        queue.take(chip, self.codes, (qp.cq.clone(), qp.domain.privileged), cqe)
    }

    /// The XRC domain and the protection domain of the XRC SRQ that a packet names.
    pub fn xrc_domains(&self, id: u32) -> Option<(u16, Domain)> {
        let queue = self.queues.get(&id.try_into().ok()?)?;
        let (pd, xrc) = (queue.pd, queue.xrc.as_ref()?);
        let privileged = xrc.privileged;
        Some((xrc.xrcd, Domain { pd, privileged }))
    }

    /// Takes the next WQE for an XRC target. Its CQE has the QP's number in place of a handle.
    pub fn take_xrc(&mut self, chip: &mut Chip, id: u32, qp_number: u32) -> Result<Option<Buffer>> {
        let Some(queue) = self.queues.get_mut(&(id as u16)) else {
            return Ok(None);
        };
        let Some(owner) = queue
            .xrc
            .as_ref()
            .map(|xrc| (xrc.cq.clone(), xrc.privileged))
        else {
            return Ok(None);
        };
        let cqe = RdmaCqeResponder {
            qp_handle: u64::from(qp_number).into(),
            flags: RDMA_CQE_RESPONDER_TYPE.val(RDMA_CQE_TYPE_RESPONDER_XRC_SRQ),
            ..Default::default()
        };
        queue.take(chip, self.codes, owner, cqe)
    }

    pub fn alive(&self) -> impl Iterator<Item = String> + '_ {
        self.queues.keys().map(|id| format!("SRQ {id}"))
    }
}

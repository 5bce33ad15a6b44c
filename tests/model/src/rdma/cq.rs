// SPDX-License-Identifier: GPL-2.0-only

//! Completion queues (CQs), their entries (CQEs) and their arming.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use qed_hsi::common::*;
use qed_hsi::queue::*;
use qed_hsi::rdma::*;

use super::cnq::Cnq;
use super::doorbell::Dpi;
use super::ring::Ring;
use super::EventCodes;
use crate::bad_entry::{Age, History};
use crate::chip::Chip;
use crate::firmware::Ramrod;
use crate::memory::Rights;
use crate::require;
use crate::resources::Resource;
use crate::violation::Result;

/// A queue's reference to its CQ, which may not be destroyed meanwhile.
#[derive(Clone)]
pub struct CqRef(Arc<u16>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Armed {
    No,
    Solicited,
    Any,
}

struct CompletionQueue {
    id: CqRef,
    handle: u64,
    dpi: Dpi,
    cnq: usize,
    ring: Ring,
    max_cqes: u32,
    produced: u64,
    consumed: u64,
    /// The value of `produced` after the last solicited or failed completion.
    urgent: u64,
    armed: Armed,
    notifications: u16,
    overflowed: bool,
    history: History<RdmaCqe>,
}

impl CompletionQueue {
    fn notify_if_due(&mut self, chip: &mut Chip, cnqs: &mut [Cnq]) -> Result {
        let awaited = match self.armed {
            Armed::No => return Ok(()),
            Armed::Solicited => self.urgent,
            Armed::Any => self.produced,
        };
        if awaited > self.consumed {
            self.armed = Armed::No;
            self.notifications = self.notifications.wrapping_add(1);
            cnqs[self.cnq].post(chip, self.handle)?;
        }
        Ok(())
    }
}

pub struct CompletionQueues {
    codes: EventCodes,
    first_cnq: u8,
    cnqs: Vec<Cnq>,
    queues: BTreeMap<u16, CompletionQueue>,
    /// The ids whose last `CREATE_CQ` had the toggle bit set.
    toggled: BTreeSet<u16>,
}

impl CompletionQueues {
    pub fn new(chip: &mut Chip, data: &RdmaInitFuncRamrodData, codes: EventCodes) -> Result<Self> {
        let header = &data.params_header;
        require!(
            chip,
            header.num_cnqs > 0 && header.cq_ring_mode == 0,
            "rdma-function",
            "FUNC_INIT needs a CNQ, and 32-bit CQ indexes"
        );
        let first = u32::from(header.cnq_start_offset);
        chip.granted(Resource::Cnq, first)?;
        chip.granted(Resource::Cnq, first + u32::from(header.num_cnqs) - 1)?;
        let cnqs = (data.cnq_params.iter().take(header.num_cnqs.into()))
            .map(|params| Cnq::new(chip, params))
            .collect::<Result<_>>()?;
        Ok(Self {
            codes,
            first_cnq: header.cnq_start_offset,
            cnqs,
            queues: BTreeMap::new(),
            toggled: BTreeSet::new(),
        })
    }

    pub fn check_close(&self, chip: &Chip, data: &RdmaCloseFuncRamrodData) -> Result {
        require!(
            chip,
            (data.cnq_start_offset, data.num_cnqs.into()) == (self.first_cnq, self.cnqs.len()),
            "rdma-function",
            "FUNC_CLOSE names other CNQs than FUNC_INIT did"
        );
        self.cnqs.iter().try_for_each(|cnq| cnq.check_mapped(chip))
    }

    pub fn create(&mut self, chip: &mut Chip, ramrod: &Ramrod) -> Result {
        let data: RdmaCreateCqRamrodData = chip.read(ramrod.data)?;
        let id = ramrod.cid as u16;
        require!(
            chip,
            !self.queues.contains_key(&id),
            "cq-state",
            "CQ {id} exists already"
        );
        let cnq = usize::from(data.cnq_id.wrapping_sub(self.first_cnq));
        require!(
            chip,
            cnq < self.cnqs.len(),
            "id-range",
            "CQ {id} names CNQ {}, which FUNC_INIT did not start",
            data.cnq_id
        );
        let (pbl, pages) = (data.pbl_addr.get(), data.pbl_num_pages.get());
        let ring = Ring::new(chip, pbl, pages, Rights::WRITE)?;
        let max_cqes = data.max_cqes.get();
        require!(
            chip,
            data.is_two_level_pbl == 0 && (1..ring.capacity::<RdmaCqe>()).contains(&max_cqes.into()),
            "ring-layout",
            "CQ {id}: {max_cqes} entries and a spare one need a one-level PBL of more than {pages} pages"
        );
        require!(
            chip,
            (data.toggle_bit != 0) != self.toggled.contains(&id),
            "cq-toggle",
            "CQ {id} has toggle bit {}; it starts at 1 and flips with each reuse of the id",
            data.toggle_bit
        );
        if !self.toggled.remove(&id) {
            self.toggled.insert(id);
        }
        let queue = CompletionQueue {
            id: CqRef(Arc::new(id)),
            handle: data.cq_handle.get(),
            dpi: Dpi(data.dpi.get()),
            cnq,
            ring,
            max_cqes,
            produced: 0,
            consumed: 0,
            urgent: 0,
            armed: Armed::No,
            notifications: 0,
            overflowed: false,
            history: History::default(),
        };
        self.queues.insert(id, queue);
        Ok(())
    }

    pub fn destroy(&mut self, chip: &mut Chip, ramrod: &Ramrod) -> Result {
        let data: RdmaDestroyCqRamrodData = chip.read(ramrod.data)?;
        let id = ramrod.cid as u16;
        let queue = self.find(chip, id)?;
        require!(
            chip,
            Arc::strong_count(&queue.id.0) == 1,
            "cq-state",
            "CQ {id} is destroyed while a queue reports to it"
        );
        queue.ring.check_mapped(chip)?;
        let output = RdmaDestroyCqOutputParams {
            cnq_num: queue.notifications.into(),
            ..Default::default()
        };
        chip.write(data.output_params_addr.get(), &output)?;
        self.queues.remove(&id);
        Ok(())
    }

    fn find(&self, chip: &Chip, id: u16) -> Result<&CompletionQueue> {
        (self.queues.get(&id))
            .ok_or_else(|| chip.violation("cq-state", format_args!("there is no CQ {id}")))
    }

    /// A reference to the CQ that a ramrod names; the upper half of `cq_cid` is the function.
    pub fn reference(&self, chip: &Chip, cq_cid: u32) -> Result<CqRef> {
        Ok(self.find(chip, cq_cid as u16)?.id.clone())
    }

    /// Writes a CQE. `urgent` is for solicited and failed completions.
    pub fn post(&mut self, chip: &mut Chip, cq: &CqRef, cqe: RdmaCqe, urgent: bool) -> Result {
        let queue = self.queues.get_mut(&*cq.0).expect("a held CQ stays");
        if queue.overflowed {
            return Ok(());
        }
        if queue.produced - queue.consumed >= queue.max_cqes.into() {
            queue.overflowed = true;
            chip.count("cq-overflows");
            let (codes, handle) = (self.codes, queue.handle.to_le_bytes());
            chip.async_event(codes.protocol, codes.cq_overflow, 0, handle);
            return Ok(());
        }
        queue.history.note(cqe);
        let [body @ .., flags, status] = cqe;
        let lap = queue.produced / queue.ring.capacity::<RdmaCqe>();
        let flags = flags | RDMA_CQE_COMMON_TOGGLE_BIT.flag(lap % 2 == 0);
        let address = queue.ring.address::<RdmaCqe>(chip, queue.produced)?;
        // The toggle bit hands the entry over, so it goes last.
        chip.write(address, &body)?;
        chip.write(address + body.len() as u64, &[flags, status])?;
        queue.produced += 1;
        if urgent {
            queue.urgent = queue.produced;
        }
        chip.count("cqes");
        queue.notify_if_due(chip, &mut self.cnqs)
    }

    pub fn doorbell(&mut self, chip: &mut Chip, dpi: Dpi, data: RdmaPwmVal32Data) -> Result {
        let id = data.icid.get();
        let Some(queue) = self.queues.get_mut(&id) else {
            chip.count("doorbells-ignored");
            return Ok(());
        };
        queue.dpi.check_used(chip, dpi, "CQ", id)?;
        chip.count("cq-doorbells");
        let step = data.value.get().wrapping_sub(queue.consumed as u32) as i32;
        // A consumer that lies behind was replayed.
        let consumed = queue.consumed + u64::try_from(step).unwrap_or(0);
        if consumed > queue.produced {
            let detail = format!("CQ {id}: consumer {consumed} is past the producer");
            return dpi.violation_if_kernel(chip, "cq-consumer", detail);
        }
        queue.consumed = consumed;
        let flags = u32::from(data.agg_flags);
        if flags & DQ_UCM_ROCE_CQ_ARM_CF_CMD != 0 {
            queue.armed = Armed::Any;
        } else if flags & DQ_UCM_ROCE_CQ_ARM_SE_CF_CMD != 0 {
            queue.armed = queue.armed.max(Armed::Solicited);
        }
        queue.notify_if_due(chip, &mut self.cnqs)
    }

    /// Posts a handle of no CQ on each CNQ, and that of each CQ although none is due.
    pub fn notify_at_random(&mut self, chip: &mut Chip, random: &mut fastrand::Rng) -> Result {
        for cnq in &mut self.cnqs {
            chip.count("cnq-garbage");
            cnq.post(chip, random.u64(..))?;
        }
        self.queues.values().try_for_each(|queue| {
            chip.count("cq-garbage");
            self.cnqs[queue.cnq].post(chip, queue.handle)
        })
    }

    /// Posts an entry of random bytes on each CQ.
    pub fn complete_at_random(&mut self, chip: &mut Chip, random: &mut fastrand::Rng) -> Result {
        let ids: Vec<_> = self.queues.values().map(|queue| queue.id.clone()).collect();
        ids.iter().try_for_each(|id| {
            let mut cqe = RdmaCqe::default();
            random.fill(&mut cqe);
            let [.., flags, _] = &mut cqe;
            *flags &= !RDMA_CQE_COMMON_TOGGLE_BIT.flag(true);
            chip.count("cq-garbage");
            self.post(chip, id, cqe, true)
        })
    }

    pub fn notify_again(&mut self, chip: &mut Chip, age: Age) -> Result {
        for cnq in &mut self.cnqs {
            if let Some(handle) = cnq.history.recall(age) {
                chip.count("entries-repeated");
                cnq.post(chip, handle)?;
            }
        }
        Ok(())
    }

    pub fn complete_again(&mut self, chip: &mut Chip, age: Age) -> Result {
        let recall = |queue: &CompletionQueue| Some((queue.id.clone(), queue.history.recall(age)?));
        let entries: Vec<_> = self.queues.values().filter_map(recall).collect();
        entries.into_iter().try_for_each(|(id, cqe)| {
            chip.count("entries-repeated");
            self.post(chip, &id, cqe, true)
        })
    }

    pub fn alive(&self) -> impl Iterator<Item = String> + '_ {
        self.queues.keys().map(|id| format!("CQ {id}"))
    }
}

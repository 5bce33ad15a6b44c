// SPDX-License-Identifier: GPL-2.0-only

//! Receive queues, and the completion of receive buffers from any queue.

use qed_hsi::queue::*;
use qed_hsi::rdma::RDMA_MAX_SGE_PER_RQ_WQE;
use zerocopy::transmute;

use super::cq::CqRef;
use super::doorbell::Dpi;
use super::mr::{Access, Domain, Sge};
use super::ring::{self, Ring};
use super::sq::Binding;
use super::stats::{self, ErrorStat};
use super::wqe::{total_length, Element, Extra};
use super::Context;
use crate::chip::Chip;
use crate::violation::Result;

/// A receive WQE that has been taken from its queue. The host is owed a completion for it.
pub struct Buffer {
    /// `None` if the WQE is malformed.
    pub(super) sges: Option<Vec<Sge>>,
    pub(super) domain: Domain,
    pub(super) cq: CqRef,
    /// Has the fields that say which WQE this is.
    pub(super) cqe: RdmaCqeResponder,
}

/// A message that has arrived in full.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub length: u32,
    pub extra: Extra,
    /// It was an RDMA write with immediate data.
    pub written: bool,
    pub solicited: bool,
}

impl Buffer {
    /// Stores a piece of a message. The inner error is the status to [`Self::fail`] with.
    pub fn place(
        &self,
        cx: &Context<'_>,
        offset: u64,
        bytes: &[u8],
    ) -> Result<std::result::Result<(), u8>> {
        let Some(sges) = &self.sges else {
            return Ok(Err(RDMA_CQE_RESP_STS_LOCAL_QP_OPERATION_ERR));
        };
        if offset + bytes.len() as u64 > total_length(sges) {
            return Ok(Err(RDMA_CQE_RESP_STS_LOCAL_LENGTH_ERR));
        }
        let usage = (self.domain, Access::LocalWrite);
        let placed = cx.regions.scatter(cx.chip, usage, sges, offset, bytes)?;
        Ok(placed.map_err(|_| RDMA_CQE_RESP_STS_LOCAL_PROTECTION_ERR))
    }

    pub fn complete(mut self, cx: &mut Context<'_>, arrival: Arrival) -> Result {
        let (flag, word) = match arrival.extra {
            Extra::None => (0, 0),
            Extra::Immediate(value) => (RDMA_CQE_RESPONDER_IMM_FLG.val(1), value),
            Extra::Invalidate(key) => (RDMA_CQE_RESPONDER_INV_FLG.val(1), key),
        };
        self.cqe.flags |= flag | RDMA_CQE_RESPONDER_RDMA_FLG.flag(arrival.written);
        self.cqe.imm_data_or_inv_r_Key = word.into();
        self.cqe.length = arrival.length.into();
        (cx.cqs).post(cx.chip, &self.cq, transmute!(self.cqe), arrival.solicited)
    }

    pub fn fail(mut self, cx: &mut Context<'_>, status: u8) -> Result {
        stats::count_error(cx.chip, ErrorStat::Responder(status));
        self.cqe.status = status;
        cx.cqs.post(cx.chip, &self.cq, transmute!(self.cqe), true)
    }
}

/// The counts are of WQEs, and wrap as the host's do.
pub struct ReceiveQueue {
    ring: Ring,
    binding: Binding,
    produced: u16,
    taken: u16,
    next_element: u64,
}

impl ReceiveQueue {
    pub fn new(ring: Ring, binding: Binding) -> Self {
        Self {
            ring,
            binding,
            produced: 0,
            taken: 0,
            next_element: 0,
        }
    }

    pub fn place(&mut self, ring: Ring) {
        self.ring = ring;
    }

    pub fn check_mapped(&self, chip: &Chip) -> Result {
        self.ring.check_mapped(chip)
    }

    pub(super) fn doorbell(
        &mut self,
        chip: &mut Chip,
        dpi: Dpi,
        icid: u16,
        producer: u16,
    ) -> Result {
        Dpi(self.binding.dpi).check_used(chip, dpi, "RQ", icid)?;
        chip.count("rq-doorbells");
        self.produced = (self.produced).wrapping_add(ring::advance(self.produced, producer));
        let posted = self.produced.wrapping_sub(self.taken);
        if u64::from(posted) > self.ring.capacity::<Element>() {
            let detail = format!("RQ {icid} has no room for {posted} WQEs");
            dpi.violation_if_kernel(chip, "wqe-format", detail)?;
        }
        Ok(())
    }

    pub fn take(&mut self, chip: &Chip) -> Result<Option<Buffer>> {
        if self.taken == self.produced {
            return Ok(None);
        }
        self.taken = self.taken.wrapping_add(1);
        let sges = self.fetch(chip)?;
        Ok(Some(self.buffer(sges)))
    }

    fn fetch(&mut self, chip: &Chip) -> Result<Option<Vec<Sge>>> {
        let first: RdmaRqSge = self.ring.read(chip, self.next_element)?;
        let count = RDMA_RQ_SGE_NUM_SGES.get(first.flags);
        if !(1..=RDMA_MAX_SGE_PER_RQ_WQE).contains(&count) {
            let detail = format!("a receive WQE has {count} SGEs");
            Dpi(self.binding.dpi).violation_if_kernel(chip, "wqe-format", detail)?;
            return Ok(None);
        }
        let mut sges = Vec::new();
        for _ in 0..count {
            let sge: RdmaRqSge = self.ring.read(chip, self.next_element)?;
            self.next_element += 1;
            sges.push(Sge {
                address: sge.addr.get(),
                length: sge.length.get(),
                key: RDMA_RQ_SGE_L_KEY_LO.get(sge.flags),
            });
        }
        Ok(Some(sges))
    }

    fn buffer(&self, sges: Option<Vec<Sge>>) -> Buffer {
        Buffer {
            sges,
            domain: self.binding.domain,
            cq: self.binding.cq.clone(),
            cqe: RdmaCqeResponder {
                qp_handle: self.binding.handle.into(),
                rq_cons_or_srq_id: self.taken.into(),
                flags: RDMA_CQE_RESPONDER_TYPE.val(RDMA_CQE_TYPE_RESPONDER_RQ),
                ..Default::default()
            },
        }
    }

    /// Flushes the WQEs not yet taken, with one CQE. In the error state this is due after each
    /// doorbell.
    pub fn flush(&mut self, cx: &mut Context<'_>) -> Result {
        if self.taken == self.produced {
            return Ok(());
        }
        self.taken = self.produced;
        (self.buffer(None)).fail(cx, RDMA_CQE_RESP_STS_WORK_REQUEST_FLUSHED_ERR)
    }
}

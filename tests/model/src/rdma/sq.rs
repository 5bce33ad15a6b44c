// SPDX-License-Identifier: GPL-2.0-only

//! Send queues: fetching WQEs, and reporting on them in order.

use std::collections::VecDeque;

use qed_hsi::queue::*;
use zerocopy::transmute;

use super::cq::CqRef;
use super::doorbell::Dpi;
use super::mr::{Access, Checked, Domain};
use super::ring::{self, Ring};
use super::stats::{self, ErrorStat};
use super::wqe::{Data, Element, Operation, Wqe};
use super::Context;
use crate::chip::Chip;
use crate::violation::Result;

/// What a transport's ramrods say about one of a QP's queues.
#[derive(Clone)]
pub struct Binding {
    pub dpi: u16,
    pub domain: Domain,
    pub cq: CqRef,
    /// Echoed in each CQE.
    pub handle: u64,
}

/// The counts are of WQEs, and wrap as the host's do.
pub struct SendQueue {
    ring: Ring,
    binding: Binding,
    signal_all: bool,
    produced: u16,
    finished: u16,
    /// `finished` as of the last signalled WQE.
    signalled: u16,
    /// How many WQEs the CQEs so far cover.
    reported: u16,
    /// Fetched, and not yet taken by the transport.
    waiting: VecDeque<Wqe>,
    next_element: u64,
    /// The elements of the WQEs that are fetched and not finished.
    elements_in_use: u64,
    previous_size: Option<u8>,
    /// After a malformed WQE or a failure, the ring is not read any more.
    fetching: bool,
}

impl SendQueue {
    pub fn new(ring: Ring, binding: Binding, signal_all: bool) -> Self {
        Self {
            ring,
            binding,
            signal_all,
            produced: 0,
            finished: 0,
            signalled: 0,
            reported: 0,
            waiting: VecDeque::new(),
            next_element: 0,
            elements_in_use: 0,
            previous_size: None,
            fetching: true,
        }
    }

    pub fn domain(&self) -> Domain {
        self.binding.domain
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
        Dpi(self.binding.dpi).check_used(chip, dpi, "SQ", icid)?;
        chip.count("sq-doorbells");
        for _ in 0..ring::advance(self.produced, producer) {
            self.produced = self.produced.wrapping_add(1);
            if !self.fetching {
                continue;
            }
            match self.fetch(chip)? {
                Ok(wqe) => self.waiting.push_back(wqe),
                Err(why) => {
                    self.fetching = false;
                    self.waiting.push_back(Wqe::malformed());
                    let detail = format!("a WQE of SQ {icid} is malformed: {why}");
                    dpi.violation_if_kernel(chip, "wqe-format", detail)?;
                }
            }
        }
        Ok(())
    }

    fn fetch(&mut self, chip: &Chip) -> Result<std::result::Result<Wqe, &'static str>> {
        let first: RdmaSqCommonWqe = self.ring.read(chip, self.next_element)?;
        if (self.previous_size.replace(first.wqe_size)).is_some_and(|s| s != first.prev_wqe_size) {
            return Ok(Err("it misstates the size of the one before"));
        }
        self.elements_in_use += u64::from(first.wqe_size);
        if self.elements_in_use > self.ring.capacity::<Element>() {
            return Ok(Err("it overwrites one that has not finished"));
        }
        let mut elements = Vec::new();
        for _ in 0..first.wqe_size {
            elements.extend(self.ring.read::<Element>(chip, self.next_element)?);
            self.next_element += 1;
        }
        Ok(Wqe::parse(elements))
    }

    pub(super) fn newest(&self) -> Option<&Wqe> {
        self.waiting.back()
    }

    /// The next WQE to start.
    pub fn peek(&self) -> Option<&Wqe> {
        self.waiting.front()
    }

    pub fn take(&mut self) -> Option<Wqe> {
        self.waiting.pop_front()
    }

    /// Copies a piece of the data of a send or a write.
    pub fn gather(&self, cx: &Context<'_>, wqe: &Wqe, offset: u64, bytes: &mut [u8]) -> Checked {
        match &wqe.data {
            Data::Inline(inline) => {
                bytes.copy_from_slice(&inline[offset as usize..][..bytes.len()]);
                Ok(Ok(()))
            }
            Data::List(sges) => {
                let usage = (self.domain(), Access::LocalRead);
                cx.regions.gather(cx.chip, usage, sges, offset, bytes)
            }
        }
    }

    /// Carries out what a WQE does to local keys, and says whether that was allowed.
    pub fn change_keys(&self, cx: &mut Context<'_>, wqe: &Wqe) -> bool {
        let domain = self.domain();
        let changed = match (wqe.operation, wqe.data.sges()) {
            (Operation::FastRegister { key, mapping }, _) => {
                cx.regions.fast_register(cx.chip, domain, key, mapping)
            }
            (Operation::Bind { key, window }, _) => cx.regions.bind(cx.chip, domain, key, window),
            (Operation::Invalidate(key), _) => cx.regions.invalidate(cx.chip, domain, key),
            (Operation::Read { invalidate, .. }, [first, ..]) if invalidate => {
                cx.regions.invalidate(cx.chip, domain, first.key)
            }
            _ => Ok(()),
        };
        changed.is_ok()
    }

    /// Notes the success of the oldest WQE taken. [`Self::report`] tells the host.
    pub fn finish(&mut self, wqe: &Wqe) {
        self.finished = self.finished.wrapping_add(1);
        self.elements_in_use -= (wqe.elements.len() / size_of::<Element>()) as u64;
        if wqe.signalled || self.signal_all {
            self.signalled = self.finished;
        }
    }

    /// Writes one CQE for all the signalled WQEs that have finished since the last.
    pub fn report(&mut self, cx: &mut Context<'_>) -> Result {
        self.complete_up_to(cx, self.signalled, RDMA_CQE_REQ_STS_OK)
    }

    /// Fails the oldest unfinished WQE. The transport goes on with [`Self::flush`].
    pub fn fail(&mut self, cx: &mut Context<'_>, status: u8) -> Result {
        self.report(cx)?;
        self.fetching = false;
        stats::count_error(cx.chip, ErrorStat::Requester(status));
        self.finished = self.finished.wrapping_add(1);
        self.complete_up_to(cx, self.finished, status)
    }

    /// Flushes all unfinished WQEs. In the error state this is due after each doorbell.
    pub fn flush(&mut self, cx: &mut Context<'_>) -> Result {
        self.fetching = false;
        self.waiting.clear();
        if self.finished == self.produced {
            return self.report(cx);
        }
        // Unsignalled work that has succeeded must not be counted among the flushed.
        self.complete_up_to(cx, self.finished, RDMA_CQE_REQ_STS_OK)?;
        self.finished = self.produced;
        self.complete_up_to(cx, self.produced, RDMA_CQE_REQ_STS_WORK_REQUEST_FLUSHED_ERR)
    }

    fn complete_up_to(&mut self, cx: &mut Context<'_>, count: u16, status: u8) -> Result {
        if count == self.reported {
            return Ok(());
        }
        (self.reported, self.signalled) = (count, count);
        let cqe = RdmaCqeRequester {
            sq_cons: count.into(),
            qp_handle: self.binding.handle.into(),
            flags: RDMA_CQE_REQUESTER_TYPE.val(RDMA_CQE_TYPE_REQUESTER),
            status,
            ..Default::default()
        };
        let failed = status != RDMA_CQE_REQ_STS_OK;
        cx.cqs
            .post(cx.chip, &self.binding.cq, transmute!(cqe), failed)
    }
}

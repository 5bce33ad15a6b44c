// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! The receive queue of a connected QP.

use crate::doorbell::Doorbell;
use qed_hsi::rdma::RDMA_MAX_SGE_PER_RQ_WQE;
use qed_queue::{
    batch::{Batch, Tail},
    wqe::{Element, ELEMENT_WORDS},
};
use std::ops::RangeInclusive;
use verbs_common::{errors::EINVAL, Result};
use verbs_provider::{Memory, QpState, RecvChain, Register, WriteRing};

/// The most SGEs in a WQE.
pub(crate) const MAX_SGES: u16 = RDMA_MAX_SGE_PER_RQ_WQE as u16;

/// How many SGEs a receive may have, or has in the usual case.
#[inline(always)]
pub(crate) fn sge_counts(is_usual: bool) -> RangeInclusive<u16> {
    if is_usual {
        1..=1
    } else {
        0..=MAX_SGES
    }
}

/// The ring of a work queue.
pub(crate) struct Ring(pub(crate) WriteRing<ELEMENT_WORDS>);

impl Ring {
    pub(crate) fn new(memory: Memory) -> Self {
        Self(WriteRing::new(memory))
    }
}

impl Tail for Ring {
    #[inline(always)]
    fn append(&mut self, element: Element) {
        self.0.append(element);
    }
}

/// Starts a work queue again, as the firmware has. Its source must then be reset.
pub(crate) fn rewind(batch: &mut Batch<u64, Ring>, doorbell: &Doorbell<u32>) {
    batch.producer.reset();
    batch.tail.0.seek(0);
    batch.previous_size = 0;
    doorbell.reset();
}

pub(crate) struct ConnectedReceives {
    batch: Batch<u64, Ring>,
    doorbell: Doorbell<u32>,
    /// On iWARP, the doorbell that must follow.
    wake: Option<Register<u32>>,
    is_open: bool,
}

impl ConnectedReceives {
    pub(crate) fn new(
        batch: Batch<u64, Ring>,
        doorbell: Doorbell<u32>,
        wake: Option<Register<u32>>,
    ) -> Self {
        // An iWARP QP takes requests from the start, since the kernel changes its state.
        Self {
            batch,
            doorbell,
            is_open: wake.is_some(),
            wake,
        }
    }

    /// With `USUAL` it takes only requests of one buffer.
    #[inline(always)]
    pub(crate) fn add<const USUAL: bool>(&mut self, chain: &mut RecvChain<'_>) -> Result {
        if !self.is_open {
            return Err(EINVAL);
        }
        chain.for_each(sge_counts(USUAL), |id, sges| {
            self.batch.push_receive(sges)?.confirm(id);
            Ok(())
        })
    }

    #[inline(always)]
    pub(crate) fn commit(&mut self) {
        if self.batch.producer.publish() {
            self.doorbell.ring_producer(self.batch.producer.posted());
            if let Some(wake) = &self.wake {
                self.doorbell.wake(wake);
            }
        }
    }

    pub(crate) fn enter(&mut self, state: QpState) {
        self.is_open = self.wake.is_some() || state != QpState::Reset;
        match state {
            QpState::Reset => rewind(&mut self.batch, &self.doorbell),
            // The firmware has ignored the doorbells so far, having had no responder.
            QpState::Rtr if self.wake.is_none() && self.batch.producer.outstanding() != 0 => {
                self.doorbell.ring_producer(self.batch.producer.posted())
            }
            _ => {}
        }
    }
}

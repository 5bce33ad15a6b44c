// SPDX-License-Identifier: GPL-2.0-only

//! Posting to a kernel consumer's shared receive queue.

use super::tags::Tags;
use crate::{
    adapter::{Adapter, Restartable},
    cq::Source,
    ring::RingTail,
};
use core::mem::offset_of;
use kbase::dma::{Coherent, Cursor, Pages};
use kernel::{
    new_spinlock_irq,
    prelude::*,
    sync::{
        barrier::{dma_mb, Write},
        Arc, SpinLockIrq,
    },
};
use krdma::{Completions, QpHandle, RecvChain, Sge, SrqAttr, WrId};
use qed_hsi::rdma::{RdmaSrqProducers, RDMA_MAX_SGE_PER_RQ_WQE};
use qed_ops::MAX_QUEUE_PAGES;
use qed_queue::{
    batch::SrqBatch,
    cqe::{Cqe, Report},
    pending::Progress,
    wqe::ELEMENT_SIZE,
};

/// A request. Its buffers are kept for when the firmware restarts, since the ring forgets them.
struct Posted {
    id: WrId,
    sges: [Sge; RDMA_MAX_SGE_PER_RQ_WQE as usize],
    count: usize,
}

fn empty(ring: &Arc<Pages>) -> SrqBatch<RingTail> {
    SrqBatch::new(RingTail(Cursor::new(ring)))
}

struct State {
    tags: Tags<Posted>,
    producer: SrqBatch<RingTail>,
}

#[pin_data]
pub(crate) struct KernelSrq {
    pub(super) ring: Arc<Pages>,
    pub(super) producers: Coherent,
    max_sge: usize,
    #[pin]
    state: SpinLockIrq<State>,
}

impl KernelSrq {
    pub(super) fn new(adapter: &Adapter, sizes: SrqAttr) -> Result<Arc<Self>> {
        let dma = adapter.ops.dma();
        let max_sge = sizes.max_sge as usize;

        let elements = max_sge
            .saturating_add(1)
            .saturating_mul(sizes.max_wr as usize);
        let ring = Pages::new(dma, elements.saturating_mul(ELEMENT_SIZE), MAX_QUEUE_PAGES)?;
        let ring = Arc::new(ring, GFP_KERNEL)?;
        let producers = dma.alloc(size_of::<RdmaSrqProducers>())?;
        let state = State {
            tags: Tags::new(sizes.max_wr)?,
            producer: empty(&ring),
        };
        let srq = pin_init!(Self {
            ring,
            producers,
            max_sge,
            state <- new_spinlock_irq!(state),
        });
        Arc::pin_init(srq, GFP_KERNEL)
    }

    pub(crate) fn post(&self, chain: &mut RecvChain<'_>) -> Result {
        let mut state = self.state.lock();
        let written = self.write(&mut state, chain);
        self.publish(&state).and(written)
    }

    fn write(&self, state: &mut State, chain: &mut RecvChain<'_>) -> Result {
        while let Some(request) = chain.front() {
            kbase::debug::at_most("num_sge", request.sges().len(), self.max_sge)?;
            state.tags.issue(|tag| {
                let given = request.sges();
                state.producer.push(tag, given);
                Posted {
                    sges: core::array::from_fn(|at| given.get(at).copied().unwrap_or_default()),
                    count: given.len(),
                    id: request.accept(),
                }
            })?;
        }
        Ok(())
    }

    /// There is no doorbell: the firmware may read the counts at any time, the requests' first.
    fn publish(&self, state: &State) -> Result {
        dma_mb(Write);
        self.producers.write(
            offset_of!(RdmaSrqProducers, sge_prod),
            &state.producer.elements.to_le(),
        )?;
        dma_mb(Write);
        self.producers.write(
            offset_of!(RdmaSrqProducers, wqe_prod),
            &state.producer.requests.to_le(),
        )
    }
}

impl Restartable for KernelSrq {
    /// Writes the ring anew, with each request that has not completed.
    fn rewind(&self) {
        let state = &mut *self.state.lock();
        state.producer = empty(&self.ring);
        for (tag, posted) in state.tags.outstanding() {
            let sges = posted.sges.get(..posted.count).unwrap_or_default();
            state.producer.push(tag, sges);
        }
        // It fails only for an offset beyond the buffer.
        let _ = self.publish(state);
    }
}

/// Completes the receives of a QP that takes its requests from an SRQ.
pub(crate) struct SharedReceiver {
    pub(crate) srq: Arc<KernelSrq>,
    pub(crate) qp: QpHandle,
}

impl Source for SharedReceiver {
    fn complete(&mut self, cqe: &Cqe, out: &mut Completions<'_>) -> Progress {
        if let Report::SharedReceived { tag, wc } = cqe.report() {
            if let Some(Posted { id, .. }) = self.srq.state.lock().tags.redeem(tag) {
                out.push(id, &self.qp, wc);
            }
        }
        Progress::Finished
    }

    fn discard(&self, cqe: &Cqe) {
        if let Report::SharedReceived { tag, .. } = cqe.report() {
            self.srq.state.lock().tags.redeem(tag);
        }
    }
}

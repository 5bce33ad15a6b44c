// SPDX-License-Identifier: GPL-2.0-only

//! Posting to a kernel consumer's shared receive queue.

use super::tags::Tags;
use crate::{
    adapter::Adapter,
    cq::{
        cqe::{Cqe, Report},
        Source, //
    },
    queue::{
        ledger::Progress,
        ring,
        wqe::{
            Entry,
            SharedReceiveEntry,
            ELEMENT_WORDS, //
        },
    },
};
use core::mem::offset_of;
use kbase::dma::{
    BusAddr,
    Coherent,
    Cursor,
    Ring, //
};
use kernel::{
    new_spinlock_irq,
    prelude::*,
    sync::{
        barrier::{
            dma_mb,
            Write, //
        },
        Arc,
        SpinLockIrq, //
    },
};
use krdma::{
    Completions,
    QpHandle,
    RecvChain,
    SrqAttr,
    WrId, //
};
use qed_hsi::rdma::RdmaSrqProducers;
use qed_ops::MAX_QUEUE_PAGES;

struct State {
    tags: Tags<WrId>,
    tail: Cursor<ELEMENT_WORDS>,
    /// Requests and elements posted so far.
    requests: u32,
    elements: u32,
}

#[pin_data]
pub(crate) struct KernelSrq {
    ring: Arc<Ring<ELEMENT_WORDS>>,
    producers: Coherent,
    max_sge: usize,
    #[pin]
    state: SpinLockIrq<State>,
}

impl KernelSrq {
    pub(super) fn new(adapter: &Adapter, sizes: SrqAttr) -> Result<Arc<Self>> {
        let dma = adapter.ops.dma();
        let max_sge = sizes.max_sge as usize;
        // The firmware takes entries in order, so a free tag means that the ring has room too.
        let elements = max_sge
            .saturating_add(1)
            .saturating_mul(sizes.max_wr as usize);
        let ring = Ring::new(dma, elements, MAX_QUEUE_PAGES)?;
        let producers = dma.alloc(size_of::<RdmaSrqProducers>())?;
        let state = State {
            tags: Tags::new(sizes.max_wr)?,
            tail: Cursor::new(&ring),
            requests: 0,
            elements: 0,
        };
        let srq = pin_init!(Self {
            ring,
            producers,
            max_sge,
            state <- new_spinlock_irq!(state),
        });
        Arc::pin_init(srq, GFP_KERNEL)
    }

    pub(super) fn addresses(&self) -> Result<(KVVec<BusAddr>, BusAddr)> {
        Ok((ring::addresses(&self.ring)?, self.producers.addr()))
    }

    pub(crate) fn post(&self, chain: &mut RecvChain<'_>) -> Result {
        let mut state = self.state.lock();
        let written = self.write(&mut state, chain);
        self.publish(&state).and(written)
    }

    fn write(&self, state: &mut State, chain: &mut RecvChain<'_>) -> Result {
        while let Some(request) = chain.front() {
            if request.sges().len() > self.max_sge {
                return Err(EINVAL);
            }
            state.tags.issue(|tag| {
                let sges = request.sges();
                let entry = SharedReceiveEntry { tag, sges };
                entry.write(|element| state.tail.append(element));
                state.requests = state.requests.wrapping_add(1);
                state.elements = state.elements.wrapping_add(entry.size().into());
                Ok(request.accept())
            })?;
        }
        Ok(())
    }

    /// There is no doorbell: the firmware may read the counts at any time, the requests' first.
    fn publish(&self, state: &State) -> Result {
        dma_mb(Write);
        self.producers.write(
            offset_of!(RdmaSrqProducers, sge_prod),
            &state.elements.to_le(),
        )?;
        dma_mb(Write);
        self.producers.write(
            offset_of!(RdmaSrqProducers, wqe_prod),
            &state.requests.to_le(),
        )
    }
}

/// The receiving half of a QP that takes its requests from a shared queue.
pub(crate) struct SharedReceiver {
    pub(crate) srq: Arc<KernelSrq>,
    pub(crate) qp: QpHandle,
}

impl Source for SharedReceiver {
    fn complete(&mut self, cqe: &Cqe, out: &mut Completions<'_>) -> Progress {
        if let Report::SharedReceived { tag, wc } = cqe.report() {
            if let Some(id) = self.srq.state.lock().tags.redeem(tag) {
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

// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Shared receive queues, XRC included.

use crate::{
    context::Context,
    receive::{sge_counts, MAX_SGES},
    source::SrqCredits,
};
use qed_hsi::rdma::RdmaSrqProducers;
use qed_queue::{
    abi::{SrqRequest, SrqResponse, UserBuffer},
    batch::{SrqBatch, Tail},
    wqe::{Element, ELEMENT_SIZE, ELEMENT_WORDS},
};
use std::sync::atomic::Ordering;
use verbs_common::{
    errors::{EINVAL, ENOMEM},
    Result,
};
use verbs_provider::{Allocator, Command, CountedRing, ReceiveQueue, RecvChain, Wake};

pub(crate) struct Srq {
    pub(crate) number: u16,
    pub(crate) credits: SrqCredits,
}

struct Ring(CountedRing<ELEMENT_WORDS>);

impl Tail for Ring {
    #[inline(always)]
    fn append(&mut self, element: Element) {
        self.0.append(element);
    }
}

pub(crate) struct SharedQueue {
    batch: SrqBatch<Ring>,
    /// The count of requests at which the queue was last known to be full.
    limit: u32,
    depth: u32,
    credits: SrqCredits,
}

impl Srq {
    #[inline(always)]
    pub(crate) fn new(
        context: &Context,
        depth: u32,
        allocator: Allocator<'_>,
        command: Command<'_>,
    ) -> Result<(Self, SharedQueue)> {
        if !(1..=context.limits.max_srq_wr).contains(&depth) {
            return Err(EINVAL);
        }
        // Programs rely on libqedr taking the most SGEs, whatever they have asked for.
        let ring = CountedRing::new(
            allocator,
            (depth as usize).saturating_mul(const { (MAX_SGES as usize + 1) * ELEMENT_SIZE }),
        )?;
        let (addr, producers_addr) = ring.addresses();
        let request = SrqRequest {
            producers_addr,
            ring: UserBuffer {
                addr,
                len: producers_addr.wrapping_sub(addr),
            },
        };
        let (response, _): (SrqResponse, _) = command.run(&request)?;
        let credits = SrqCredits::default();
        let queue = SharedQueue {
            batch: SrqBatch::new(Ring(ring)),
            limit: depth,
            depth,
            credits: credits.clone(),
        };
        Ok((
            Self {
                number: response.srq_id,
                credits,
            },
            queue,
        ))
    }
}

impl SharedQueue {
    #[inline(always)]
    fn add_some<const USUAL: bool>(&mut self, chain: &mut RecvChain<'_>) -> Result {
        chain.for_each(sge_counts(USUAL), |id, sges| {
            if self.batch.requests == self.limit {
                self.limit = self
                    .credits
                    .load(Ordering::Acquire)
                    .wrapping_add(self.depth);
                if self.batch.requests == self.limit {
                    return Err(ENOMEM);
                }
            }
            self.batch.push(id, sges);
            Ok(())
        })
    }
}

impl ReceiveQueue for SharedQueue {
    #[inline]
    fn post_usual(&mut self, chain: &mut RecvChain<'_>) -> bool {
        self.add_some::<true>(chain).map(|()| self.commit()).is_ok()
    }

    fn add(&mut self, chain: &mut RecvChain<'_>) -> Result {
        self.add_some::<false>(chain)
    }

    /// There is no doorbell. Both counts change in one store.
    #[inline(always)]
    fn commit(&mut self) -> Wake {
        let counts = RdmaSrqProducers {
            sge_prod: self.batch.elements.into(),
            wqe_prod: self.batch.requests.into(),
        };
        self.batch.tail.0.publish(zerocopy::transmute!(counts));
        Wake::No
    }
}

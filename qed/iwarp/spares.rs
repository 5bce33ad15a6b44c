// SPDX-License-Identifier: GPL-2.0-only

//! What is set aside for incoming connections, so that a SYN needs no allocation and local
//! consumers cannot leave it without a cid.

use super::{
    manager::{Endpoint, Flow},
    ramrods::EndpointDma,
};
use crate::{ids::Id, rdma::RdmaResources};
use kbase::dma::{Coherent, Domain, Pool};
use kernel::{
    alloc::{flags::GFP_KERNEL_ACCOUNT, Flags},
    prelude::*,
    rbtree::RBTreeNodeReservation,
    sync::Arc,
};

/// Connections that peers can have open at once without a consumer's consent.
const SPARES: usize = 256;

/// Whether a listener that holds `own` of the `all` unanswered connections may open another.
///
/// It gets three quarters of what the other listeners have left.
pub(super) fn is_within_share(own: usize, all: usize) -> bool {
    own < 3 * SPARES.saturating_sub(all)
}

/// The memory of one endpoint.
pub(super) struct Parts {
    pub(super) mailbox: EndpointDma,
    pub(super) endpoint_node: RBTreeNodeReservation<u64, Endpoint>,
    pub(super) flow_node: RBTreeNodeReservation<Flow, ()>,
}

impl Parts {
    /// For a connection that belongs to no process yet.
    pub(super) fn pooled(mailboxes: &Pool) -> Result<Self> {
        Self::new(mailboxes.alloc(GFP_KERNEL)?, GFP_KERNEL)
    }

    /// Charged to the current task. A page of the pool would stay charged after the connection.
    pub(super) fn charged(dma: &Domain) -> Result<Self> {
        Self::new(dma.alloc_accounted(EndpointDma::SIZE)?, GFP_KERNEL_ACCOUNT)
    }

    fn new(mailbox: Coherent, flags: Flags) -> Result<Self> {
        Ok(Self {
            mailbox: EndpointDma::new(mailbox),
            endpoint_node: RBTreeNodeReservation::new(flags)?,
            flow_node: RBTreeNodeReservation::new(flags)?,
        })
    }
}

pub(super) struct Spares {
    parts: KVVec<Parts>,
    /// Each is in use while the driver waits for the firmware to release it.
    cids: KVec<Arc<Id>>,
}

impl Spares {
    pub(super) fn new(rdma: &RdmaResources, mailboxes: &Pool) -> Result<Self> {
        let mut spares = Self {
            parts: KVVec::with_capacity(SPARES, GFP_KERNEL)?,
            cids: KVec::with_capacity(SPARES, GFP_KERNEL)?,
        };
        for _ in 0..SPARES {
            spares.cids.push(rdma.take_cids(1)?, GFP_KERNEL)?;
        }
        spares.refill(mailboxes, 0)?;
        Ok(spares)
    }

    /// Replaces the parts that have been taken, but for those of the connections still
    /// `unanswered`. An accepted connection keeps its own.
    pub(super) fn refill(&mut self, mailboxes: &Pool, unanswered: usize) -> Result {
        while self.parts.len() + unanswered < SPARES {
            self.parts.push(Parts::pooled(mailboxes)?, GFP_KERNEL)?;
        }
        Ok(())
    }

    pub(super) fn clear(&mut self) {
        self.parts.clear();
        self.cids.clear();
    }

    pub(super) fn take(&mut self, rdma: &RdmaResources) -> Option<(Parts, Arc<Id>)> {
        let cid = self.free_cids(rdma).next()?.clone();
        Some((self.parts.pop()?, cid))
    }

    pub(super) fn free_cids<'a>(
        &'a self,
        rdma: &'a RdmaResources,
    ) -> impl Iterator<Item = &'a Arc<Id>> {
        let is_free = |cid: &&Arc<Id>| !rdma.pending_cids.holds(cid.get());
        self.cids.iter().filter(is_free)
    }

    /// How many more SYNs can be taken now.
    pub(super) fn left(&self, rdma: &RdmaResources) -> usize {
        self.free_cids(rdma).count().min(self.parts.len())
    }
}

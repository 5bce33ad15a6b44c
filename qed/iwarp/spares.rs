// SPDX-License-Identifier: GPL-2.0-only

//! What is set aside for incoming connections, so that a SYN needs no allocation and local
//! consumers cannot leave it without a cid.

use super::{
    commands::Mailbox,
    manager::{Endpoint, Flow},
};
use crate::{ids::Id, rdma::Engine};
use kbase::dma::Pool;
use kernel::{prelude::*, rbtree::RBTreeNodeReservation, sync::Arc};

/// Connections that peers can have open at once without a consumer's consent.
const SPARES: usize = 256;

/// The memory of one endpoint.
pub(super) struct Parts {
    pub(super) mailbox: Mailbox,
    pub(super) endpoint_node: RBTreeNodeReservation<u64, Endpoint>,
    pub(super) flow_node: RBTreeNodeReservation<Flow, ()>,
}

impl Parts {
    pub(super) fn new(mailboxes: &Pool) -> Result<Self> {
        Ok(Self {
            mailbox: Mailbox::new(mailboxes)?,
            endpoint_node: RBTreeNodeReservation::new(GFP_KERNEL)?,
            flow_node: RBTreeNodeReservation::new(GFP_KERNEL)?,
        })
    }
}

pub(super) struct Spares {
    parts: KVVec<Parts>,
    /// Each is in use while the engine waits for the firmware to release it.
    cids: KVec<Arc<Id>>,
}

impl Spares {
    pub(super) fn new(engine: &Engine, mailboxes: &Pool) -> Result<Self> {
        let mut spares = Self {
            parts: KVVec::with_capacity(SPARES, GFP_KERNEL)?,
            cids: KVec::with_capacity(SPARES, GFP_KERNEL)?,
        };
        for _ in 0..SPARES {
            spares.cids.push(engine.take_cids(1)?, GFP_KERNEL)?;
        }
        spares.refill(mailboxes, 0)?;
        Ok(spares)
    }

    /// Replaces the parts that have been taken, but for those of the connections still
    /// `unanswered`. An accepted connection keeps its own.
    pub(super) fn refill(&mut self, mailboxes: &Pool, unanswered: usize) -> Result {
        while self.parts.len() + unanswered < SPARES {
            self.parts.push(Parts::new(mailboxes)?, GFP_KERNEL)?;
        }
        Ok(())
    }

    pub(super) fn take(&mut self, engine: &Engine) -> Option<(Parts, Arc<Id>)> {
        let cid = self.free_cids(engine).next()?.clone();
        Some((self.parts.pop()?, cid))
    }

    pub(super) fn free_cids<'a>(&'a self, engine: &'a Engine) -> impl Iterator<Item = &'a Arc<Id>> {
        let is_free = |cid: &&Arc<Id>| !engine.releases.holds(cid.get());
        self.cids.iter().filter(is_free)
    }

    /// How many more SYNs can be taken now.
    pub(super) fn left(&self, engine: &Engine) -> usize {
        self.free_cids(engine).count().min(self.parts.len())
    }
}

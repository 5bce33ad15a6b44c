// SPDX-License-Identifier: GPL-2.0-only

//! What all connections of one run of the firmware share. Each lock here is held only to look up,
//! insert or remove.

use super::{
    listener::Listeners,
    qp::QpEntry,
    ramrods::{TcpWindow, VLAN_ID},
};
use crate::{hw::Hw, rdma::RdmaResources};
use core::net::SocketAddr;
use kbase::{
    debug::at_most,
    work::{Queue, Work},
};
use kernel::{
    alloc::Flags,
    new_spinlock,
    prelude::*,
    rbtree::{RBTree, RBTreeNode},
    sync::{atomic::Atomic, Arc, SpinLock},
    types::ScopeGuard,
};
use qed_ops::{ConnParams, CqId, NetDevRef, Route, MAX_PRIVATE_DATA};

/// What tells TCP connections apart: the local end, the remote end and the VLAN.
type Flow = (SocketAddr, SocketAddr, u16);

/// As many connections as can have a ramrod outstanding.
const CONCURRENCY: u8 = 64;

#[pin_data]
pub(crate) struct Tables {
    pub(super) rdma: Arc<RdmaResources>,
    pub(super) netdev: NetDevRef,
    pub(super) window: TcpWindow,
    /// Runs each connection's work item, and the timers.
    pub(super) queue: Queue,
    /// Counts deadlines down.
    pub(super) timer: Work,
    /// Whether new connections are refused, since the function is being unloaded.
    pub(super) is_closed: Atomic<bool>,
    pub(super) listeners: Arc<Listeners>,
    /// By the index of the CID.
    #[pin]
    qps: kbase::SpinLockIrqSave<KVVec<Option<Arc<QpEntry>>>>,
    #[pin]
    flows: SpinLock<RBTree<Flow, ()>>,
}

impl Tables {
    pub(super) fn new(
        rdma: &Arc<RdmaResources>,
        netdev: &NetDevRef,
        window: TcpWindow,
    ) -> Result<Arc<Self>> {
        let queue = Queue::concurrent(c"qed_rs_iwarp", CONCURRENCY)?;
        let tables = try_pin_init!(Self {
            rdma: rdma.clone(),
            netdev: netdev.clone(),
            window,
            timer: Work::new(&queue)?,
            queue,
            is_closed: Atomic::new(false),
            listeners: Listeners::new(netdev)?,
            qps <- kbase::new_spinlock_irqsave!(KVVec::from_elem(None, rdma.cids.end() as usize, GFP_KERNEL)?),
            flows <- new_spinlock!(RBTree::new()),
        });
        Arc::pin_init(tables, GFP_KERNEL)
    }

    pub(super) fn hw(&self) -> &Hw {
        &self.rdma.function.hw
    }

    pub(super) fn qp(&self, cid: u32) -> Result<Arc<QpEntry>> {
        let index = self.rdma.index_of(cid).ok_or(EINVAL)?;
        self.qps
            .lock()
            .get(index as usize)
            .cloned()
            .flatten()
            .ok_or(EINVAL)
    }

    pub(super) fn all_qps(&self) -> impl Iterator<Item = Arc<QpEntry>> + '_ {
        (0..self.rdma.cids.end()).filter_map(|index| self.qp(self.rdma.cid(index).0).ok())
    }

    /// Visits the QPs that complete on `cq`, under the lock. Any context.
    pub(super) fn for_each_qp_on(&self, cq: CqId, visit: impl FnMut(&Arc<QpEntry>)) {
        let qps = self.qps.lock();
        qps.iter()
            .flatten()
            .filter(|qp| qp.cqs.contains(&cq))
            .for_each(visit);
    }

    /// The caller holds another reference to the QP that is added or removed.
    pub(super) fn set_qp(&self, index: u32, qp: Option<Arc<QpEntry>>) {
        if let Some(slot) = self.qps.lock().get_mut(index as usize) {
            *slot = qp;
        }
    }

    /// Fails with `EADDRINUSE` if another connection has these addresses.
    pub(super) fn claim_flow(self: &Arc<Self>, route: &Route, flags: Flags) -> Result<FlowClaim> {
        let flow = (route.local, route.remote, route.vlan_tci & VLAN_ID);
        let node = RBTreeNode::new(flow, (), flags)?;
        match self.flows.lock().insert(node) {
            None => Ok(ScopeGuard::new_with_data(
                (self.clone(), flow),
                |(tables, flow)| _ = tables.flows.lock().remove(&flow),
            )),
            Some(_) => Err(EADDRINUSE),
        }
    }

    /// Checks what a consumer states, and returns its IRD and ORD.
    pub(super) fn depths(&self, params: &ConnParams<'_>) -> Result<(u16, u16)> {
        let limits = &self.rdma.attributes;
        at_most(
            "the private data's length",
            params.private_data.len(),
            MAX_PRIVATE_DATA,
        )?;
        let ird = at_most("the IRD", params.ird, limits.max_ird.into())?;
        let ord = at_most("the ORD", params.ord, limits.max_ord.into())?;
        Ok((ird as u16, ord as u16))
    }
}

/// A connection's addresses, which are free again when this is dropped.
pub(super) type FlowClaim = ScopeGuard<(Arc<Tables>, Flow), fn((Arc<Tables>, Flow))>;

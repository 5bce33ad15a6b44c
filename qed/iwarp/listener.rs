// SPDX-License-Identifier: GPL-2.0-only

//! Listeners, and their backlogs.

use super::{proto::listen_addr::ListenAddr, ramrods::VLAN_ID};
use crate::rdma::IWARP_SPARE_CIDS;
use core::net::SocketAddr;
use kernel::{
    alloc::flags::GFP_KERNEL_ACCOUNT,
    new_spinlock,
    prelude::*,
    rbtree::{RBTree, RBTreeNode},
    sync::{
        atomic::{Atomic, Relaxed},
        Arc, SpinLock,
    },
    types::ScopeGuard,
};
use qed_ops::{ListenSpec, ListenerEvents, NetDevRef};

pub(super) struct Listener {
    pub(super) spec: ListenSpec,
    pub(super) events: Arc<ListenerEvents>,
    /// Its connections that are neither accepted nor gone.
    unanswered: Atomic<u32>,
}

#[pin_data]
pub(super) struct Listeners {
    netdev: NetDevRef,
    #[pin]
    by_address: SpinLock<RBTree<ListenAddr, Arc<Listener>>>,
    /// The sum over all listeners.
    pub(super) unanswered: Atomic<u32>,
}

impl Listeners {
    pub(super) fn new(netdev: &NetDevRef) -> Result<Arc<Self>> {
        let listeners = pin_init!(Self {
            netdev: netdev.clone(),
            by_address <- new_spinlock!(RBTree::new()),
            unanswered: Atomic::new(0),
        });
        Arc::pin_init(listeners, GFP_KERNEL)
    }

    /// Listens until the result is dropped.
    pub(super) fn add(
        self: &Arc<Self>,
        spec: ListenSpec,
        events: Arc<ListenerEvents>,
    ) -> Result<impl Send + Unpin> {
        let address = ListenAddr::new(spec.local, spec.vlan_tci & VLAN_ID, spec.is_afonly);
        let listener = Listener {
            spec,
            events,
            unanswered: Atomic::new(0),
        };
        let listener = Arc::new(listener, GFP_KERNEL_ACCOUNT)?;
        let node = RBTreeNode::new(address, listener, GFP_KERNEL_ACCOUNT)?;
        let mut by_address = self.by_address.lock();
        if by_address.get(&address).is_some() {
            return Err(EADDRINUSE);
        }
        by_address.insert(node);
        Ok(ScopeGuard::new_with_data(self.clone(), move |this| {
            // The listener's destructor may sleep, so it runs outside the lock.
            let node = this.by_address.lock().remove_node(&address);
            drop(node);
        }))
    }

    /// The listener that takes a SYN for `local`, if there is one.
    pub(super) fn find(&self, local: SocketAddr, vlan_tci: u16) -> Option<Arc<Listener>> {
        let wanted = ListenAddr::new(local, vlan_tci & VLAN_ID, true);
        let by_address = self.by_address.lock();
        let (address, listener) = wanted.find(|at| Some((at, by_address.get(&at)?.clone())))?;
        drop(by_address);
        // On a router, a wildcard must leave alone what is only passing through.
        let is_ours = address == wanted || self.netdev.host_has(local.ip());
        // A listener's port is not reserved if it came before the device, or the interface has
        // moved.
        let is_free =
            listener.spec.hides_tcp || self.netdev.tcp_listener(local, vlan_tci).is_none();
        (is_ours && is_free).then_some(listener)
    }

    /// Takes a place in the backlog of `listener`, and says whether it is the only one taken.
    ///
    /// A listener gets three quarters of the spare CIDs that the others have left, but always one
    /// place. Only the SYN queue's job calls this, so no count rises meanwhile.
    pub(super) fn admit(self: &Arc<Self>, listener: Arc<Listener>) -> Option<(Backlogged, bool)> {
        let own = listener.unanswered.load(Relaxed);
        let all = self.unanswered.load(Relaxed);
        if own
            >= listener
                .spec
                .backlog
                .min(3 * IWARP_SPARE_CIDS.saturating_sub(all))
                .max(1)
        {
            return None;
        }
        listener.unanswered.add(1, Relaxed);
        self.unanswered.add(1, Relaxed);
        let all = self.clone();
        Some((Backlogged { all, listener }, own == 0))
    }
}

/// A connection's place in a backlog. Dropping it may sleep.
pub(super) struct Backlogged {
    all: Arc<Listeners>,
    pub(super) listener: Arc<Listener>,
}

impl Drop for Backlogged {
    fn drop(&mut self) {
        self.listener.unanswered.fetch_sub(1, Relaxed);
        self.all.unanswered.fetch_sub(1, Relaxed);
    }
}

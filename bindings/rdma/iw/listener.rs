// SPDX-License-Identifier: GPL-2.0-only

//! Listeners, and the requests that they report.
//!
//! The core drops a request without a word if it has no memory for it, or if the listener closes
//! while it is on its way. One that has arrived may wait for a process that has stopped. So
//! requests are kept by number, and refused once they have been left for a while.

use super::{
    accepts::Accepts,
    address,
    alias::{Aliased, Unclaimed},
    connection::IwConnection,
    params::cm_event,
};
use crate::{object::Revocable, provider::Provider, sys};
use core::net::SocketAddr;
use kbase::{
    rdma::ConnParams,
    work::{Queue, Work, Worker},
};
use kernel::{
    new_spinlock, new_spinlock_irq,
    prelude::*,
    rbtree::{RBTree, RBTreeNodeReservation},
    sync::{atomic::Atomic, Arc, SpinLock, SpinLockIrq},
    time::{Delta, Instant, Monotonic},
};

/// How long a request may stay unanswered: longer than a peer waits for an MPA reply.
const LIFETIME: Delta = Delta::from_secs(20);

/// A peer's connection request. At most one method is called; dropping it unanswered must refuse
/// it.
pub trait IwRequest<P: Provider>: Send {
    /// Accepts on `qp`.
    fn accept(&self, qp: &P::Qp, offer: &ConnParams<'_>, connection: IwConnection) -> Result;

    /// Rejects.
    fn reject(&self, private_data: &[u8]) -> Result;
}

struct Pending<P: Provider> {
    request: KBox<dyn IwRequest<P>>,
    since: Instant<Monotonic>,
}

/// The requests that wait for an answer, oldest first. The core holds a request's key as its
/// `provider_data`.
pub(crate) struct Requests<P: Provider> {
    pending: RBTree<usize, Pending<P>>,
    last_key: usize,
}

impl<P: Provider> Requests<P> {
    pub(crate) fn new() -> Self {
        Self {
            pending: RBTree::new(),
            last_key: 0,
        }
    }

    /// The oldest request's key, and how long it has left.
    fn oldest(&self) -> Option<(usize, Delta)> {
        let (&key, pending) = self.pending.iter().next()?;
        Some((key, LIFETIME - pending.since.elapsed()))
    }
}

/// Requests are dropped outside the lock, since that calls the driver.
impl<P: Provider> Tables<P> {
    fn add_request(&self, request: KBox<dyn IwRequest<P>>) -> Result<usize> {
        let node = RBTreeNodeReservation::new(GFP_KERNEL)?;
        let since = Instant::now();
        let mut requests = self.requests.lock();
        let key = requests.last_key.wrapping_add(1);
        requests.last_key = key;
        let node = node.into_node(key, Pending { request, since });
        let is_oldest = requests.pending.is_empty();
        let replaced = requests.pending.insert(node);
        drop(requests);
        drop(replaced);
        if is_oldest {
            self.sweep.schedule_after(LIFETIME);
        }
        Ok(key)
    }

    pub(crate) fn take_request(&self, key: usize) -> Result<KBox<dyn IwRequest<P>>> {
        let pending = self.requests.lock().pending.remove(&key);
        Ok(pending.ok_or(ECONNABORTED)?.request)
    }
}

/// Refuses the requests that have expired.
impl<P: Provider> Tables<P> {
    fn run(&self) {
        let oldest = || self.requests.lock().oldest();
        while let Some((key, left)) = oldest() {
            if left > Delta::ZERO {
                return self.sweep.schedule_after(left);
            }
            drop(self.take_request(key));
        }
    }
}

/// Reports requests to a listener's consumer, from process context.
pub struct IwListener<P: Provider> {
    pub(crate) id: Arc<Revocable<sys::iw_cm_id, ()>>,
    pub(crate) tables: Arc<Tables<P>>,
}

impl<P: Provider> IwListener<P> {
    /// A peer at `remote` asks for a connection to `local`.
    ///
    /// The request is dropped if the listener has closed, or its backlog is full.
    pub fn request(
        &self,
        request: KBox<dyn IwRequest<P>>,
        local: SocketAddr,
        remote: SocketAddr,
        offer: &ConnParams<'_>,
    ) {
        // This event, unlike the others, gives IRD and ORD as the peer sees them.
        let peers_view = ConnParams {
            ird: offer.ord,
            ord: offer.ird,
            ..*offer
        };
        let mut event = cm_event(&peers_view, sys::IW_CM_EVENT_CONNECT_REQUEST, Ok(()));
        address::write(local, &mut event.local_addr);
        address::write(remote, &mut event.remote_addr);
        self.id.with(|id| {
            let Ok(key) = self.tables.add_request(request) else {
                return;
            };
            event.provider_data = core::ptr::without_provenance_mut(key);
            // SAFETY: The reference keeps the id listening, and the core copies the private data.
            if unsafe { sys::rs_rdma_iw_report(id, &mut event) } != 0 {
                drop(self.tables.take_request(key));
            }
        });
    }
}

/// What a device knows of its connections.
#[pin_data]
pub(crate) struct Tables<P: Provider> {
    #[pin]
    pub(crate) qps: SpinLockIrq<RBTree<u32, Aliased>>,
    #[pin]
    requests: SpinLock<Requests<P>>,
    pub(crate) unclaimed: Unclaimed,
    pub(crate) accepts: Accepts,
    sweep: Work,
    pub(crate) is_registered: Atomic<bool>,
}

impl<P: Provider> Tables<P> {
    /// Requests expire for as long as the worker lives.
    pub(crate) fn new() -> Result<(Arc<Self>, Worker)> {
        let sweep = Work::new(&Queue::for_reclaim(c"iw_requests")?)?;
        let unclaimed = Unclaimed::new()?;
        let accepts = Accepts::new()?;
        let tables = pin_init!(Self {
            qps <- new_spinlock_irq!(RBTree::new()),
            requests <- new_spinlock!(Requests::new()),
            unclaimed,
            accepts,
            sweep,
            is_registered: Atomic::new(false),
        });
        let tables = Arc::<Self>::pin_init(tables, GFP_KERNEL)?;
        let worker = tables.sweep.attach(tables.clone(), |job| job.run())?;
        Ok((tables, worker))
    }
}

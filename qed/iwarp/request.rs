// SPDX-License-Identifier: GPL-2.0-only

//! Connection requests in the hands of a consumer, and the answers to them.

use super::{
    endpoint_state::Stage,
    manager::{Endpoint, Tables},
    overdue::Deadline,
    ramrods::{Frame, MPA_OFFLOAD},
    Manager,
};
use crate::hw::Cid;
use kernel::{
    new_spinlock,
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc, SpinLock,
    },
};
use qed_ops::*;

/// How requests reach the manager. A process can keep one for longer than the firmware runs, and
/// must then not keep the manager's resources.
#[derive(Clone)]
pub(super) struct ManagerLink(Arc<SpinLock<Option<Manager>>>);

impl ManagerLink {
    pub(super) fn new() -> Result<Self> {
        Arc::pin_init(new_spinlock!(None), GFP_KERNEL).map(Self)
    }

    pub(super) fn set(&self, manager: Option<Manager>) {
        let earlier = core::mem::replace(&mut *self.0.lock(), manager);
        drop(earlier);
    }

    fn get(&self) -> Result<Manager> {
        self.0.lock().clone().ok_or(ECONNRESET)
    }
}

impl Manager {
    /// Rejects the request that `endpoint` has received.
    pub(super) fn reject(&self, endpoint: &mut Endpoint, private_data: &[u8]) -> Result {
        endpoint.params = endpoint.params.reply(0, 0);
        endpoint.mailbox.compose(&endpoint.params, private_data)?;
        endpoint.stage = Stage::Rejecting;
        let reject = self.mpa_offload(endpoint, Frame::Reject);
        let spq = &self.rdma.function.spq;
        if !spq.submit(MPA_OFFLOAD, endpoint.tcp_cid, &reject) {
            endpoint.deadline = self.start_clock(Deadline::CODE);
        }
        Ok(())
    }

    /// Rejects the requests that consumers have yet to answer.
    pub(super) fn reject_all(&self, tables: &mut Tables) {
        if tables.unanswered == 0 {
            return;
        }
        for endpoint in tables.endpoints.values_mut() {
            if endpoint.stage == Stage::Offered {
                let _ = self.reject(endpoint, &[]);
            }
        }
    }
}

pub(super) struct Request {
    link: ManagerLink,
    handle: u64,
    /// Spares the drop a turn in the connection job.
    is_answered: Atomic<bool>,
}

impl Request {
    pub(super) fn new(manager: &Manager, handle: u64) -> Self {
        Self {
            link: manager.link.clone(),
            handle,
            is_answered: Atomic::new(false),
        }
    }

    fn endpoint<'a>(&self, tables: &'a mut Tables) -> Result<&'a mut Endpoint> {
        let endpoint = tables.endpoints.get_mut(&self.handle);
        let offered = endpoint.filter(|endpoint| endpoint.stage == Stage::Offered);
        offered.ok_or(ECONNRESET)
    }

    fn answer(&self, how: impl FnOnce(&Manager, &mut Tables) -> Result + Send) -> Result {
        let manager = self.link.get()?;
        manager.with_tables(|tables| how(&manager, tables))?;
        self.is_answered.store(true, Relaxed);
        Ok(())
    }
}

impl ConnectRequest for Request {
    fn accept(
        &self,
        qp: QpNumber,
        offer: &ConnParams<'_>,
        events: Arc<dyn ConnectionEvents>,
    ) -> Result {
        self.answer(|manager, tables| {
            let (ird, ord) = manager.depths(offer)?;
            let queues = manager.idle_qp(tables, qp)?.queues;
            let endpoint = self.endpoint(tables)?;
            endpoint.params = endpoint.params.reply(ird, ord);
            endpoint
                .mailbox
                .compose(&endpoint.params, offer.private_data)?;
            let accept = manager.mpa_offload(endpoint, Frame::Accept(queues));
            manager.rdma.function.hw.check_running()?;

            endpoint.stage = Stage::Accepting;
            endpoint.qp = Some(Cid(qp.0));
            endpoint.events = Some(events.clone());
            let origin = endpoint.listener.take();
            manager.leave_backlog(tables, origin);
            let qp = manager.idle_qp(tables, qp)?;
            qp.attach(self.handle);
            qp.negotiate(manager, MPA_OFFLOAD, &accept);
            qp.take(manager, qp.state.offloaded());
            Ok(())
        })
    }

    fn reject(&self, private_data: &[u8]) -> Result {
        if private_data.len() > MAX_PRIVATE_DATA {
            return Err(EINVAL);
        }
        self.answer(|manager, tables| manager.reject(self.endpoint(tables)?, private_data))
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        if !self.is_answered.load(Relaxed) {
            let _ = self.reject(&[]);
        }
    }
}

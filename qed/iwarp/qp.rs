// SPDX-License-Identifier: GPL-2.0-only

//! iWARP queue pairs.

use super::{
    overdue::Deadline,
    qp_state::{Ending, State, Step},
    ramrods::command,
    Manager,
};
use crate::{
    hw::Cid,
    ids::Id,
    init::PqKind,
    rdma::{Handlers, RdmaResources, Registration},
    spq::Command,
};
use kbase::{
    debug::at_most,
    dma::{BusAddr, Coherent},
};
use kernel::{
    alloc::flags::GFP_KERNEL_ACCOUNT,
    prelude::*,
    rbtree::RBTreeNodeReservation,
    sync::{
        atomic::{Acquire, Atomic, Release},
        Arc,
    },
    time::{Delta, Instant, Monotonic},
};
use qed_hsi::iwarp::*;
use qed_ops::{
    CqId, DmaPages, PblWriter, Qp, QpChange, QpEvents, QpIds, QpNumber, QpSpec, QpState, QpStatus,
    ReceiveQueue, SrqId,
};
use zerocopy::Immutable;

const CREATE: Command<IwarpCreateQpRamrodData> =
    command("IWARP_CREATE_QP", IWARP_RAMROD_CMD_ID_CREATE_QP);
const MODIFY: Command<IwarpModifyQpRamrodData> =
    command("IWARP_MODIFY_QP", IWARP_RAMROD_CMD_ID_MODIFY_QP);
const DESTROY: Command<()> = command("IWARP_DESTROY_QP", IWARP_RAMROD_CMD_ID_DESTROY_QP);

/// An abort is quick, but a TCP handshake or a close with a silent peer first has to time out.
const CLOSE_TIMEOUT: Delta = Delta::from_secs(100);

/// What the connection manager knows of a QP.
pub(super) struct QpEntry {
    pub(super) state: State,
    /// The handle of its connection.
    pub(super) endpoint: Option<u64>,
    /// The memory that holds the page lists of its queues.
    pub(super) queues: BusAddr,
    pub(super) cqs: [CqId; 2],
    /// Whether it has been reset with its queues in mid-ring, and so stays in the error state.
    pub(super) is_spent: bool,
    /// For the next event of its connection.
    pub(super) deadline: Option<Deadline>,
    close_began: Option<Instant<Monotonic>>,
    pub(super) cid: Cid,
    is_kernels: bool,
    /// Whether there is an `endpoint`, for a waiter that cannot take the tables' lock.
    connected: Arc<Atomic<bool>>,
}

impl QpEntry {
    pub(super) fn attach(&mut self, endpoint: u64) {
        self.state = State::Connecting(None);
        self.endpoint = Some(endpoint);
        self.connected.store(true, Release);
    }

    pub(super) fn detach(&mut self, rdma: &RdmaResources) {
        (self.endpoint, self.deadline) = (None, None);
        self.connected.store(false, Release);
        rdma.function.hw.wake();
    }

    /// Takes a step.
    pub(super) fn take(&mut self, manager: &Manager, (state, ending): Step) {
        let (from, function) = (
            core::mem::replace(&mut self.state, state),
            &manager.rdma.function,
        );
        kbase::debug!(
            Qp,
            function.hw.dev(),
            "{} goes from {from:?} to {state:?}",
            self.cid.0
        );
        let target = match ending {
            Some(Ending::Close) => {
                self.close_began = Some(Instant::now());
                IWARP_MODIFY_QP_STATE_CLOSING
            }
            Some(Ending::Abort) => IWARP_MODIFY_QP_STATE_ERROR,
            None => {
                if let (State::Closing, State::Failing, Some(began)) =
                    (from, state, self.close_began)
                {
                    self.deadline = manager.start_clock(Deadline::of_close(began));
                }
                return;
            }
        };
        let modify = IwarpModifyQpRamrodData {
            transition_to_state: u16::from(target).into(),
            flags: IWARP_MODIFY_QP_RAMROD_DATA_STATE_TRANS_EN.flag(true).into(),
            ..Default::default()
        };
        if self.is_kernels && matches!(from, State::Idle(_)) {
            // No peer has a part in this, and the consumer would wait for ever for its flush.
            return function.spq.teardown(MODIFY, self.cid, &modify);
        }
        let has_run = function.spq.submit(MODIFY, self.cid, &modify);
        if (!has_run || self.deadline.is_some()) && self.endpoint.is_some() {
            let deadline = match (state, has_run) {
                (State::Closing, _) => Deadline::of_close(Instant::now()),
                (_, true) => Deadline::ABORT,
                (_, false) => Deadline::REFUSED_ABORT,
            };
            self.deadline = manager.start_clock(deadline);
        }
    }

    pub(super) fn end(&mut self, manager: &Manager, how: Ending) {
        self.take(manager, self.state.end(how));
    }

    /// Runs a ramrod of the MPA handshake.
    pub(super) fn negotiate<T: IntoBytes + Immutable>(
        &mut self,
        manager: &Manager,
        command: Command<T>,
        data: &T,
    ) {
        if !manager.rdma.function.spq.submit(command, self.cid, data) {
            self.deadline = manager.start_clock(Deadline::CODE);
        }
    }

    /// Leaves it to the firmware to end the connection, after a fault that it has found.
    pub(super) fn await_failure(&mut self, manager: &Manager) {
        if self.state == State::Rts {
            self.take(manager, (State::Failing, None));
            self.deadline = manager.start_clock(Deadline::FAULT);
        }
    }
}

/// An iWARP queue pair. Its cid is its number.
pub(crate) struct IwarpQp {
    manager: Manager,
    cid: Cid,
    create: IwarpCreateQpRamrodData,
    queues: Coherent,
    /// Goes before `id`, whose next owner takes the same place in the table.
    _events: Registration<dyn QpEvents>,
    pub(crate) id: Arc<Id>,
}

impl IwarpQp {
    pub(crate) fn new(manager: &Manager, spec: &QpSpec, events: Arc<dyn QpEvents>) -> Result<Self> {
        let rdma = &manager.rdma;
        let (create, queues) = describe(rdma, spec)?;
        let id = rdma.take_cids(1)?;
        let cid = rdma.cid(id.get());
        let events = Handlers::register(&rdma.qps, id.get(), events)?;
        let connected = Arc::new(Atomic::new(false), GFP_KERNEL_ACCOUNT)?;
        let node = RBTreeNodeReservation::new(GFP_KERNEL_ACCOUNT)?;
        rdma.function.spq.run(CREATE, cid, &create)?;

        let entry = QpEntry {
            state: State::Idle(QpState::Reset),
            endpoint: None,
            queues: queues.addr(),
            cqs: [create.cq_cid_for_sq, create.cq_cid_for_rq].map(|cq| CqId(cq.get() as u16)),
            is_spent: false,
            deadline: None,
            close_began: None,
            is_kernels: spec.privileged,
            cid,
            connected,
        };
        manager.with_tables(|tables| tables.qps.insert(node, cid.0, entry));
        Ok(Self {
            manager: manager.clone(),
            cid,
            create,
            queues,
            _events: events,
            id,
        })
    }

    fn with_entry<R: Send>(&self, f: impl FnOnce(&mut QpEntry) -> Result<R> + Send) -> Result<R> {
        self.manager
            .with_tables(|tables| f(tables.qps.get_mut(&self.cid.0).ok_or(EINVAL)?))
    }

    fn destroy(&self) {
        let rdma = &self.manager.rdma;
        rdma.pending_cids.hold(self.id.get(), &self.id);
        rdma.function.spq.teardown(DESTROY, self.cid, &());
    }

    /// No ramrod leads out of the error state, so this destroys the QP and creates it again.
    fn recreate(&self) -> Result {
        let rdma = &self.manager.rdma;
        // The error state keeps connections and other ramrods away until the end.
        abort(&self.manager, self.cid);
        self.destroy();
        // Each failure from here on halts the device, since nothing could flush or destroy the QP.
        (rdma.pending_cids.wait_for(self.id.get())).map_err(|_| {
            rdma.function
                .hw
                .halt(fmt!("QP {} cannot be made again", self.cid.0))
        })?;
        let firmwares_part = IWARP_SHARED_QUEUE_PAGE_RQ_PBL_OFFSET as usize;
        self.queues.fill(0, firmwares_part, 0)?;
        rdma.function.spq.teardown(CREATE, self.cid, &self.create);
        rdma.function.hw.check_running()?;
        self.with_entry(|entry| {
            entry.state = State::Idle(QpState::Reset);
            Ok(())
        })
    }
}

impl Qp for IwarpQp {
    fn ids(&self) -> QpIds {
        let icid = self.cid.0 as u16;
        QpIds {
            number: QpNumber(self.cid.0),
            sq_icid: icid,
            rq_icid: icid,
        }
    }

    fn modify(&self, change: &QpChange) -> Result {
        let Some(state) = change.state else {
            return Ok(());
        };
        if state == QpState::Reset && change.rewind {
            return self.recreate();
        }
        self.with_entry(|entry| {
            entry.take(&self.manager, entry.state.request(state)?);
            entry.is_spent |= state == QpState::Reset && !matches!(entry.state, State::Idle(_));
            Ok(())
        })
    }

    fn query(&self) -> Result<QpStatus> {
        Ok(QpStatus {
            state: self.with_entry(|entry| Ok(entry.state.verbs()))?,
            ..Default::default()
        })
    }
}

/// Aborts the connection of the QP `cid`, if any, and waits until its last event is delivered.
pub(super) fn abort(manager: &Manager, cid: Cid) {
    let hw = &manager.rdma.function.hw;
    let connected = manager.with_tables(|tables| {
        let entry = tables.qps.get_mut(&cid.0)?;
        entry.end(manager, Ending::Abort);
        entry.endpoint.map(|_| entry.connected.clone())
    });
    let Some(connected) = connected else {
        return;
    };
    let waited = hw.wait(CLOSE_TIMEOUT, || !connected.load(Acquire));
    if waited.is_err() {
        let _ = hw.halt(fmt!("the connection of QP {} does not end", cid.0));
    }
    // The last event may still be on its way to the consumer, ahead of this.
    manager.on_queue(|| {
        if waited.is_err() {
            manager.end_all();
        }
    });
}

impl Drop for IwarpQp {
    fn drop(&mut self) {
        let manager = &self.manager;
        abort(manager, self.cid);
        manager.with_tables(|tables| tables.qps.remove(&self.cid.0));
        self.destroy();
    }
}

/// The create command, and the memory in which a connection will find the QP's page lists.
fn describe(rdma: &RdmaResources, spec: &QpSpec) -> Result<(IwarpCreateQpRamrodData, Coherent)> {
    let (send, rq, srq, receive_cq) = match (&spec.send, &spec.receive) {
        (Some(send), Some(ReceiveQueue::Own { ring, cq })) => (send, Some(ring), None, *cq),
        (Some(send), Some(ReceiveQueue::Shared { srq, cq })) => (send, None, Some(*srq), *cq),
        _ => return Err(EOPNOTSUPP),
    };
    let (function, limits) = (&rdma.function, &rdma.attributes);
    let queues = function
        .hw
        .dma
        .alloc_accounted(IWARP_SHARED_QUEUE_PAGE_SIZE as usize)?;
    let write_pbl = |ring: &Arc<dyn DmaPages>, offset: u32, max_pages: u32| -> Result<u16> {
        let pages = at_most(
            "the ring's number of pages",
            ring.count(),
            max_pages as usize,
        )?;
        ring.list(&mut PblWriter::within(&queues, offset as usize, pages)?)?;
        Ok(pages as u16)
    };
    let sq_pages = write_pbl(
        &send.ring,
        IWARP_SHARED_QUEUE_PAGE_SQ_PBL_OFFSET,
        limits.max_sq_pages,
    )?;
    let rq_pages = rq.map_or(Ok(0), |ring| {
        write_pbl(
            ring,
            IWARP_SHARED_QUEUE_PAGE_RQ_PBL_OFFSET,
            limits.max_rq_pages,
        )
    })?;

    let create = IwarpCreateQpRamrodData {
        flags: IWARP_CREATE_QP_RAMROD_DATA_FMR_AND_RESERVED_EN.flag(spec.privileged)
            | IWARP_CREATE_QP_RAMROD_DATA_SIGNALED_COMP.flag(spec.signal_all)
            | IWARP_CREATE_QP_RAMROD_DATA_SRQ_FLG.flag(srq.is_some()),
        pd: spec.pd.0.into(),
        dpi: spec.dpi.number.id.0.into(),
        sq_num_pages: sq_pages.into(),
        rq_num_pages: rq_pages.into(),
        srq_id: rdma.qualified_srq(srq.unwrap_or(SrqId(0))),
        cq_cid_for_sq: rdma.qualified_cq(send.cq).into(),
        cq_cid_for_rq: rdma.qualified_cq(receive_cq).into(),
        qp_handle_for_cqe: spec.cqe_handle.into(),
        physical_q0: function.contexts.pq(PqKind::Offload(0)).into(),
        physical_q1: function.contexts.pq(PqKind::PureAck).into(),
        ..Default::default()
    };
    Ok((create, queues))
}

// SPDX-License-Identifier: GPL-2.0-only

//! The connection manager's tables, and the active side of connecting.
//!
//! The tables' mutex is held across ramrods, so the firmware sees changes in the order in which they
//! were decided. Only the connection queue's thread takes it: a verb hands its work to that queue and
//! waits. So a process that gets no CPU holds up nobody else. Consumers are called on the same queue,
//! without the mutex.

use super::{
    counters::Counters,
    dispatch::{failure, Notice},
    endpoint_state::Stage,
    listen::{self, Listening, Origin},
    listen_addr::ListenAddr,
    mpa::MpaParams,
    overdue::Deadline,
    qp::{self, QpEntry},
    qp_state::{Ending, State},
    ramrods::{self, EndpointDma, Frame, Tcp, TcpWindow, TCP_OFFLOAD},
    request::ManagerLink,
    spares::{Parts, Spares},
    syn_queue::Incoming,
    table::Table,
};
use crate::{hw::Cid, ids::Id, rdma::RdmaResources};
use core::{net::SocketAddr, ops::Deref};
use kbase::{
    debug::at_most,
    dma::Pool,
    work::{Queue, Work},
    NoIo,
};
use kernel::{
    new_mutex, new_spinlock,
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc, Mutex, SpinLock,
    },
};
use qed_hsi::iwarp::IwarpMpaOffloadRamrodData;
use qed_ops::*;

pub(super) const VLAN_ID: u16 = 0xfff;

/// What tells TCP connections apart: the local end, the remote end and the VLAN.
pub(super) type Flow = (SocketAddr, SocketAddr, u16);

pub(super) fn flow_of(route: &Route) -> Flow {
    (route.local, route.remote, route.vlan_tci & VLAN_ID)
}

/// A connection, from its SYN to the firmware's last event about it.
pub(super) struct Endpoint {
    pub(super) stage: Stage,
    pub(super) flow: Flow,
    /// Carries the connection until it moves to its QP. The firmware says when it is free.
    pub(super) tcp_cid: Cid,
    pub(super) mailbox: EndpointDma,
    /// Ours, except while `Offered`: then the peer's.
    pub(super) params: MpaParams,
    pub(super) qp: Option<Cid>,
    pub(super) events: Option<Arc<dyn ConnectionEvents>>,
    /// The listener whose backlog it counts against.
    pub(super) listener: Option<Origin>,
    /// For a reject that has had a return code. The other deadlines are the QP's.
    pub(super) deadline: Option<Deadline>,
}

pub(super) struct Tables {
    /// By handle.
    pub(super) endpoints: Table<u64, Endpoint>,
    pub(super) flows: Table<Flow, ()>,
    /// By cid.
    pub(super) qps: Table<u32, QpEntry>,
    /// Passive connections that are neither accepted nor gone.
    pub(super) unanswered: usize,
    pub(super) spares: Spares,
}

#[pin_data]
pub(crate) struct Shared {
    pub(super) rdma: Arc<RdmaResources>,
    pub(super) netdev: NetDevRef,
    /// Triggers the job that empties `inbox`.
    pub(super) work: Work,
    /// Triggers the job that counts deadlines down.
    pub(super) overdue: Work,
    #[pin]
    pub(super) inbox: Mutex<KVVec<Notice>>,
    /// SYNs for listeners, which the same job takes.
    #[pin]
    pub(super) syns: SpinLock<KVVec<Incoming>>,
    queue: Queue,
    /// The task that is calling a listener's consumer, which is the queue's; or 0.
    pub(super) reporter: Atomic<i32>,
    #[pin]
    pub(super) tables: Mutex<Tables>,
    /// Apart from the tables, since every SYN is looked up here.
    #[pin]
    pub(super) listeners: SpinLock<Table<ListenAddr, Listening>>,
    pub(super) link: ManagerLink,
    last_serial: Atomic<u64>,
    /// Whether new connections are refused, since the function is being unloaded.
    pub(super) is_closed: Atomic<bool>,
    pub(super) counters: Arc<Counters>,
    pub(super) mailboxes: Pool,
    window: TcpWindow,
}

/// A reference to the connection manager.
#[derive(Clone)]
pub(crate) struct Manager(Arc<Shared>);

impl Deref for Manager {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

/// Dropping this ends what is left of the connections, and frees what the next load needs.
pub(super) struct Running(Manager);

impl Running {
    pub(super) fn new(manager: &Manager) -> Self {
        manager.link.set(Some(manager.clone()));
        Self(manager.clone())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let manager = &self.0;
        manager.is_closed.store(true, Relaxed);
        manager.link.set(None);
        manager.on_queue(|| {
            manager.end_all();
            manager.tables.lock().spares.clear();
        });
    }
}

impl Manager {
    pub(super) fn new(
        rdma: &Arc<RdmaResources>,
        netdev: &NetDevRef,
        counters: &Arc<Counters>,
        window: u32,
    ) -> Result<Self> {
        let dma = &rdma.function.hw.dma;
        let mailboxes = dma.pool(c"qed_rs_iwarp", EndpointDma::SIZE, 64)?;
        let spares = Spares::new(rdma, &mailboxes)?;
        let queue = Queue::for_reclaim(c"qed_rs_iwarp")?;
        let work = Work::new(&queue)?;
        counters.held_buffers.set(0);
        let shared = try_pin_init!(Shared {
            rdma: rdma.clone(),
            netdev: netdev.clone(),
            work,
            overdue: Work::new(&queue)?,
            inbox <- new_mutex!(Notice::list()?),
            syns <- new_spinlock!(Incoming::list()?),
            queue,
            reporter: Atomic::new(0),
            tables <- new_mutex!(Tables {
                endpoints: Table::new()?,
                flows: Table::new()?,
                qps: Table::new()?,
                unanswered: 0,
                spares,
            }),
            listeners <- new_spinlock!(Table::new()?),
            link: ManagerLink::new()?,
            last_serial: Atomic::new(0),
            is_closed: Atomic::new(false),
            counters: counters.clone(),
            mailboxes,
            window: TcpWindow::new(window),
        });
        Arc::pin_init(shared, GFP_KERNEL).map(Self)
    }

    /// A new trigger for a job that may take the tables' mutex.
    pub(super) fn new_work(&self) -> Result<Work> {
        Work::new(&self.queue)
    }

    /// Runs `f` on the connection queue, after any event that is on its way to a consumer.
    pub(super) fn on_queue<R: Send>(&self, f: impl FnOnce() -> R + Send) -> R {
        // A consumer may drop a request while it is being told of it.
        if self.reporter.load(Relaxed) == current!().pid() {
            return f();
        }
        self.queue.call(|| {
            let _scope = NoIo::enter();
            f()
        })
    }

    /// The same with the tables locked. This is how verbs reach them.
    pub(super) fn with_tables<R: Send>(&self, f: impl FnOnce(&mut Tables) -> R + Send) -> R {
        self.on_queue(|| f(&mut self.tables.lock()))
    }

    /// A number that is never used again, so a stale handle finds nothing.
    pub(super) fn serial(&self) -> u64 {
        self.last_serial.fetch_add(1, Relaxed) + 1
    }

    /// The QP `number`, if it can take a connection.
    pub(super) fn idle_qp<'a>(
        &self,
        tables: &'a mut Tables,
        QpNumber(number): QpNumber,
    ) -> Result<&'a mut QpEntry> {
        let qp = tables.qps.get_mut(&number).ok_or(EINVAL)?;
        if qp.is_spent {
            kbase::dev_warn_ratelimited!(
                self.rdma.function.hw.dev(),
                "QP {number} cannot connect again: libqedr does not rewind its queues at a reset\n"
            );
        }
        match qp.state {
            State::Idle(_) => Ok(qp),
            state => Err(kbase::refuse!(
                EINVAL,
                "QP {number} cannot connect while it is {state:?}"
            )),
        }
    }

    /// Checks what a consumer offers, and returns its IRD and ORD.
    pub(super) fn depths(&self, offer: &ConnParams<'_>) -> Result<(u16, u16)> {
        let limits = &self.rdma.attributes;
        at_most(
            "the private data's length",
            offer.private_data.len(),
            MAX_PRIVATE_DATA,
        )?;
        let ird = at_most("the IRD", offer.ird, limits.max_ird.into())?;
        Ok((
            ird as u16,
            at_most("the ORD", offer.ord, limits.max_ord.into())? as u16,
        ))
    }

    /// Hands a TCP connection to the firmware, passively if there is a `syn`, and returns its
    /// handle. `prepare` completes the endpoint first.
    pub(super) fn open(
        &self,
        tables: &mut Tables,
        route: &Route,
        syn: Option<&[u8]>,
        (mut parts, cid): (Parts, Arc<Id>),
        prepare: impl FnOnce(&mut Endpoint) -> Result,
    ) -> Result<u64> {
        if self.is_closed.load(Relaxed) {
            return Err(ENETDOWN);
        }
        let rdma = &self.rdma;
        let (flow, handle) = (flow_of(route), self.serial());
        parts.mailbox.handle = handle;
        let mut endpoint = Endpoint {
            stage: syn.map_or(Stage::Connecting, |_| Stage::Awaiting),
            flow,
            tcp_cid: rdma.cid(cid.get()),
            mailbox: parts.mailbox,
            params: MpaParams::UNSTATED,
            qp: None,
            events: None,
            listener: None,
            deadline: None,
        };
        prepare(&mut endpoint)?;
        let (local, remote, vlan_id) = flow;
        let tcp = Tcp {
            route,
            mac: self.netdev.mac(),
            mtu: self.netdev.path_mtu(local.ip(), remote.ip(), vlan_id),
            keepalive: self.netdev.keepalive(),
            window: self.window,
            syn,
        };
        let offload = ramrods::tcp_offload(rdma, &endpoint.mailbox, &tcp)?;

        rdma.pending_cids.hold(cid.get(), &cid);
        let spq = &rdma.function.spq;
        spq.run(TCP_OFFLOAD, endpoint.tcp_cid, &offload)
            .inspect_err(|_| rdma.pending_cids.release(cid.get()))?;
        tables
            .endpoints
            .insert(parts.endpoint_node, handle, endpoint);
        tables.flows.insert(parts.flow_node, flow, ());
        kbase::debug!(
            Connection,
            rdma.function.hw.dev(),
            "{handle} is between {local:?} and {remote:?}"
        );
        Ok(handle)
    }

    /// Fails the idle QP `number` as a closed port does. Call it on the connection queue.
    fn refuse(&self, number: QpNumber, events: &dyn ConnectionEvents) -> Result {
        self.idle_qp(&mut self.tables.lock(), number)?
            .end(self, Ending::Abort);
        events.event(failure(ECONNREFUSED));
        Ok(())
    }

    pub(super) fn mpa_offload(
        &self,
        endpoint: &Endpoint,
        frame: Frame,
    ) -> IwarpMpaOffloadRamrodData {
        let Endpoint {
            mailbox,
            tcp_cid,
            params,
            ..
        } = endpoint;
        ramrods::mpa_offload(&self.rdma, mailbox, *tcp_cid, self.window, params, frame)
    }
}

/// As in [`IwarpOps`], for one run of the firmware.
impl Manager {
    pub(crate) fn connect(
        &self,
        number: QpNumber,
        route: &Route,
        offer: &ConnParams<'_>,
        events: Arc<dyn ConnectionEvents>,
    ) -> Result {
        let (ird, ord) = self.depths(offer)?;
        if route.local.port() == 0 || route.remote.port() == 0 {
            return Err(EINVAL);
        }
        let rdma = &self.rdma;
        // The host would answer with a reset, but over `lo`, where the firmware never sees it.
        let is_refused = route.next_hop == self.netdev.mac()
            && self.listener_for(route.remote, route.vlan_tci).is_none();
        if is_refused {
            return self.on_queue(|| self.refuse(number, &*events));
        }
        // Made here, so that they are charged to the caller.
        let parts = Parts::charged(&rdma.function.hw.dma)?;
        let cid = rdma.take_cids(1);
        self.with_tables(|tables| {
            self.idle_qp(tables, number)?;
            if tables.flows.get(&flow_of(route)).is_some() {
                return Err(EADDRINUSE);
            }
            // With every QP in use, only the spare cids are left.
            let spare = |error| tables.spares.free_cids(rdma).next().cloned().ok_or(error);
            let means = (parts, cid.or_else(spare)?);
            let handle = self.open(tables, route, None, means, |endpoint| {
                endpoint.params = MpaParams::request(ird, ord);
                endpoint.qp = Some(Cid(number.0));
                endpoint.events = Some(events.clone());
                endpoint
                    .mailbox
                    .compose(&endpoint.params, offer.private_data)
            })?;
            self.idle_qp(tables, number)?.attach(handle);
            Ok(())
        })
    }

    pub(crate) fn listen(
        &self,
        spec: &ListenSpec,
        events: Arc<dyn ListenerEvents>,
    ) -> Result<Owned<()>> {
        Owned::new((), listen::start(self, spec, events)?)
    }

    pub(crate) fn abort(&self, qp: QpNumber) {
        qp::abort(self, Cid(qp.0));
    }
}

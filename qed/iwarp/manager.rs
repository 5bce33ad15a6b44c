// SPDX-License-Identifier: GPL-2.0-only

//! The connection manager's tables, and the active side of connecting.
//!
//! One mutex covers the tables and is held across commands, so the firmware sees changes in the
//! order in which they were decided. Consumers are called without it. It nests inside
//! `delivery`.

use super::{
    commands::{self, Frame, Mailbox, Tcp, Window, TCP_OFFLOAD},
    counters::{self, Counters},
    dispatch::Notice,
    endpoint::Stage,
    listen::{self, Listening},
    mpa::Terms,
    ports::Port,
    qp::{self, QpEntry},
    qp_state::State,
    spares::{Parts, Spares},
    table::Table,
};
use crate::{hw::Cid, ids::Id, rdma::Engine};
use core::{net::SocketAddr, ops::Deref};
use kbase::{dma::Pool, work::Work};
use kernel::{
    new_mutex,
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc, Mutex,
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
    pub(super) mailbox: Mailbox,
    /// Ours, except while `Offered`: then the peer's.
    pub(super) terms: Terms,
    pub(super) qp: Option<Cid>,
    pub(super) events: Option<Arc<dyn ConnectionEvents>>,
    /// The listener whose backlog it counts against, and that listener's serial number.
    pub(super) listener: Option<(Port, u64)>,
}

pub(super) struct Tables {
    /// By handle.
    pub(super) endpoints: Table<u64, Endpoint>,
    pub(super) flows: Table<Flow, ()>,
    pub(super) listeners: Table<Port, Listening>,
    /// By cid.
    pub(super) qps: Table<u32, QpEntry>,
    /// Passive connections that are neither accepted nor gone.
    pub(super) unanswered: usize,
    pub(super) spares: Spares,
    last_serial: u64,
}

impl Tables {
    /// A number that is never used again, so a stale handle finds nothing.
    pub(super) fn serial(&mut self) -> u64 {
        self.last_serial += 1;
        self.last_serial
    }

    /// The QP `number`, if it can take a connection.
    pub(super) fn idle_qp(&mut self, number: QpNumber) -> Result<&mut QpEntry> {
        let qp = self.qps.get_mut(&number.0);
        qp.filter(|qp| matches!(qp.state, State::Idle(_)))
            .ok_or(EINVAL)
    }
}

#[pin_data]
pub(crate) struct Shared {
    pub(super) engine: Arc<Engine>,
    pub(super) netdev: NetDevRef,
    /// Triggers the job that empties `inbox`.
    pub(super) work: Work,
    #[pin]
    pub(super) inbox: Mutex<KVVec<Notice>>,
    /// Held from the decision on an event until the consumer has heard of it. Waiting for the job
    /// instead would stall callers that run in memory reclaim.
    #[pin]
    pub(super) delivery: Mutex<()>,
    #[pin]
    pub(super) tables: Mutex<Tables>,
    /// Whether new connections are refused, since the function is being unloaded.
    pub(super) is_closed: Atomic<bool>,
    pub(super) counters: Counters,
    pub(super) mailboxes: Pool,
    window: Window,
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

impl Manager {
    pub(super) fn new(
        engine: &Arc<Engine>,
        netdev: &NetDevRef,
        window: u32,
        work: &Work,
    ) -> Result<Self> {
        let dma = &engine.function.hw.dma;
        let mailboxes = dma.pool(c"qed_rs_iwarp", Mailbox::SIZE, 64)?;
        let spares = Spares::new(engine, &mailboxes)?;
        let shared = try_pin_init!(Shared {
            engine: engine.clone(),
            netdev: netdev.clone(),
            work: work.clone(),
            inbox <- new_mutex!(Notice::list()?),
            delivery <- new_mutex!(()),
            tables <- new_mutex!(Tables {
                endpoints: Table::new()?,
                flows: Table::new()?,
                listeners: Table::new()?,
                qps: Table::new()?,
                unanswered: 0,
                spares,
                last_serial: 0,
            }),
            is_closed: Atomic::new(false),
            counters: Counters::default(),
            mailboxes,
            window: Window::new(window),
        });
        Arc::pin_init(shared, GFP_KERNEL).map(Self)
    }

    /// Checks what a consumer offers, and returns its IRD and ORD.
    pub(super) fn depths(&self, offer: &Offer<'_>) -> Result<(u16, u16)> {
        let limits = &self.engine.attributes;
        if offer.ird > limits.max_ird.into()
            || offer.ord > limits.max_ord.into()
            || offer.private_data.len() > MAX_PRIVATE_DATA
        {
            return Err(EINVAL);
        }
        Ok((offer.ird as u16, offer.ord as u16))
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
            return Err(ENODEV);
        }
        let engine = &self.engine;
        let (flow, handle) = (flow_of(route), tables.serial());
        parts.mailbox.handle = handle;
        let mut endpoint = Endpoint {
            stage: syn.map_or(Stage::Connecting, |_| Stage::Awaiting),
            flow,
            tcp_cid: engine.cid(cid.get()),
            mailbox: parts.mailbox,
            terms: Terms::UNSTATED,
            qp: None,
            events: None,
            listener: None,
        };
        prepare(&mut endpoint)?;
        let tcp = Tcp {
            route,
            mac: self.netdev.mac(),
            mtu: self.netdev.mtu(),
            window: self.window,
            syn,
        };
        let offload = commands::tcp_offload(engine, &endpoint.mailbox, &tcp)?;

        engine.releases.hold(cid.get(), &cid);
        let spq = &engine.function.spq;
        spq.run(TCP_OFFLOAD, endpoint.tcp_cid, &offload)
            .inspect_err(|_| engine.releases.release(cid.get()))?;
        tables
            .endpoints
            .insert(parts.endpoint_node, handle, endpoint);
        tables.flows.insert(parts.flow_node, flow, ());
        Ok(handle)
    }

    pub(super) fn mpa_offload(
        &self,
        endpoint: &Endpoint,
        frame: Frame,
    ) -> IwarpMpaOffloadRamrodData {
        let Endpoint {
            mailbox,
            tcp_cid,
            terms,
            ..
        } = endpoint;
        commands::mpa_offload(&self.engine, mailbox, *tcp_cid, self.window, terms, frame)
    }
}

impl IwarpOps for Manager {
    fn connect(
        &self,
        number: QpNumber,
        route: &Route,
        offer: &Offer<'_>,
        events: Arc<dyn ConnectionEvents>,
    ) -> Result {
        let (ird, ord) = self.depths(offer)?;
        if route.local.port() == 0 || route.remote.port() == 0 {
            return Err(EINVAL);
        }
        let mut tables = self.tables.lock();
        tables.idle_qp(number)?;
        if tables.flows.get(&flow_of(route)).is_some() {
            return Err(EADDRINUSE);
        }
        // With every QP in use, only the spare cids are left.
        let spare_cid = |error| {
            tables
                .spares
                .free_cids(&self.engine)
                .next()
                .cloned()
                .ok_or(error)
        };
        let cid = self.engine.take_cids(1).or_else(spare_cid)?;
        let means = (Parts::new(&self.mailboxes)?, cid);
        let handle = self.open(&mut tables, route, None, means, |endpoint| {
            endpoint.terms = Terms::request(ird, ord);
            endpoint.qp = Some(Cid(number.0));
            endpoint.events = Some(events.clone());
            endpoint
                .mailbox
                .compose(&endpoint.terms, offer.private_data)
        })?;
        tables.idle_qp(number)?.attach(handle);
        Ok(())
    }

    fn listen(
        &self,
        spec: &ListenSpec,
        events: Arc<dyn ListenerEvents>,
    ) -> Result<KBox<dyn Listener>> {
        Ok(KBox::new(listen::start(self, spec, events)?, GFP_KERNEL)?)
    }

    fn abort(&self, qp: QpNumber) {
        qp::abort(self, Cid(qp.0));
    }

    fn counters(&self) -> [u64; IWARP_COUNTERS.len()] {
        counters::read(self)
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! The connection manager: it begins connections, and passes events and verbs to the one concerned.

use super::{
    deadline::TICK,
    endpoint::{Endpoint, EndpointAlloc, Input, Origin},
    listener::Listener,
    proto::{
        qp_state::{Ending, State},
        syn::Syn,
    },
    qp::{QpEntry, Sender},
    ramrods::EndpointDma,
    tables::Tables,
};
use crate::{
    ids::IdPool,
    rdma::{Handle, IWARP_SPARE_CIDS},
    settings::IWARP_OVERFLOW_ABORT,
    spq::Event,
};
use kbase::{
    dma::Pool,
    registry::{IrqRegistry, Members, Registry},
    work::Work,
};
use kernel::{
    alloc::flags::GFP_KERNEL_ACCOUNT,
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc,
    },
    time::Delta,
};
use qed_hsi::iwarp::*;
use qed_ops::*;

/// An abort is quick, but a TCP handshake or a close with a silent peer first has to time out.
pub(super) const CLOSE_TIMEOUT: Delta = Delta::from_secs(100);

/// What is counted over all runs of the firmware.
#[derive(Clone, Copy)]
pub(super) enum Trouble {
    SynOverBacklog,
    SynRepeated,
    AlignerStall,
    OversizeFpdu,
}

/// The counters' names: first of what exists now, and then of each [`Trouble`].
const LEVELS: [&CStr; 4] = [c"connections", c"spare_endpoints", c"cids", c"held_buffers"];
const TROUBLES: [&CStr; 4] = [
    c"syns_over_backlog",
    c"syns_repeated",
    c"aligner_stalls",
    c"oversize_fpdus",
];

pub(crate) struct Counters([Atomic<u64>; TROUBLES.len()]);

impl Counters {
    pub(crate) fn new() -> Self {
        Self(TROUBLES.map(|_| Atomic::new(0)))
    }

    /// Without a `cm`, the levels are zero.
    pub(crate) fn read(&self, cm: Option<&Cm>) -> impl Iterator<Item = (&'static CStr, u64)> {
        let levels = cm.map(Cm::levels).unwrap_or_default().map(u64::from);
        let troubles = self.0.each_ref().map(|count| count.load(Relaxed));
        Iterator::chain(
            LEVELS.into_iter().zip(levels),
            TROUBLES.into_iter().zip(troubles),
        )
    }
}

/// The connection manager of one run of the firmware.
pub(crate) struct Cm {
    pub(super) tables: Arc<Tables>,
    pub(super) endpoints: IrqRegistry<Endpoint>,
    spare_cids: IdPool,
    /// The DMA memory of passive connections, which belong to no process yet.
    passive_dma: Pool,
    counters: Arc<Counters>,
    /// How many buffers of the OOO and unaligned queues the device cannot use now.
    pub(super) held_buffers: Atomic<u32>,
    /// Triggers [`Cm::follow_all`], since an interrupt cannot run a ramrod.
    pub(super) overflows: Work,
}

impl Cm {
    pub(super) fn new(tables: Arc<Tables>, counters: &Arc<Counters>) -> Result<Arc<Self>> {
        let cm = Self {
            endpoints: Registry::new(kbase::new_spinlock_irqsave!(Members::default()))?,
            spare_cids: IdPool::new(0..IWARP_SPARE_CIDS)?,
            passive_dma: tables
                .hw()
                .dma
                .pool(c"qed_rs_iwarp", EndpointDma::SIZE, 64)?,
            counters: counters.clone(),
            held_buffers: Atomic::new(0),
            overflows: Work::new(&tables.queue)?,
            tables,
        };
        Ok(Arc::new(cm, GFP_KERNEL)?)
    }

    fn levels(&self) -> [u32; LEVELS.len()] {
        let taken = self
            .tables
            .listeners
            .unanswered
            .load(Relaxed)
            .max(self.spare_cids.in_use());
        [
            self.endpoints.count(),
            IWARP_SPARE_CIDS.saturating_sub(taken),
            IWARP_SPARE_CIDS + self.tables.rdma.cids.in_use(),
            self.held_buffers.load(Relaxed),
        ]
    }

    pub(super) fn count(&self, trouble: Trouble) {
        self.counters
            .0
            .get(trouble as usize)
            .inspect(|count| count.add(1, Relaxed));
    }

    /// Any context.
    pub(super) fn post(&self, handle: u64, input: Input) {
        self.endpoints.with(handle, |endpoint| endpoint.post(input));
    }

    pub(super) fn post_to_all(&self, input: Input) {
        self.endpoints
            .iter()
            .for_each(|endpoint| endpoint.post(input));
    }

    /// Has the ramrod sent that `qp` owes after a step: by its connection if it has one, or else
    /// now.
    pub(super) fn follow(&self, qp: &QpEntry) {
        match qp.endpoint() {
            Some(handle) => self.post(handle, Input::QpChanged),
            None => _ = qp.send_owed(Sender::Verb),
        }
    }

    /// Sends the aborts of the QPs whose CQ has overflowed.
    pub(super) fn follow_all(&self) {
        self.tables.all_qps().for_each(|qp| self.follow(&qp));
    }

    /// Counts the connections' deadlines down, for as long as one has any.
    pub(super) fn tick(&self) -> Option<Delta> {
        (self.endpoints.iter().filter(Endpoint::tick).count() > 0).then_some(TICK)
    }

    /// As [`IwarpOps::connect`].
    pub(crate) fn connect(
        &self,
        number: QpNumber,
        route: &Route,
        params: &ConnParams<'_>,
        events: Arc<ConnectionEvents>,
    ) -> Result {
        let tables = &self.tables;
        let qp = tables.qp(number.0)?;
        if route.local.port() == 0 || route.remote.port() == 0 {
            return Err(EINVAL);
        }
        if route.local.is_ipv4() != route.remote.is_ipv4() {
            return Err(EAFNOSUPPORT);
        }
        // The host would answer with a reset, but over `lo`, where the firmware never sees it.
        if route.next_hop == tables.netdev.mac()
            && tables
                .listeners
                .find(route.remote, route.vlan_tci)
                .is_none()
        {
            tables.depths(params)?;
            qp.leave_idle((State::Error, Some(Ending::Abort)), None)?;
            qp.send_owed(Sender::Verb);
            events(ConnectionEvent::Failed(ECONNREFUSED, &[]));
            return Ok(());
        }
        let alloc = EndpointAlloc {
            flow: tables.claim_flow(route, GFP_KERNEL_ACCOUNT)?,
            // With every QP in use, only the spare CIDs are left.
            cid: tables
                .rdma
                .cids
                .alloc()
                .or_else(|_| self.spare_cids.alloc())
                .map_err(|_| ENOMEM)?,
            // A page of the pool would stay charged to the caller after the connection.
            dma: tables.hw().dma.alloc_accounted(EndpointDma::SIZE)?,
            flags: GFP_KERNEL_ACCOUNT,
        };
        Endpoint::open(
            tables,
            &self.endpoints,
            *route,
            alloc,
            Origin::Active { qp, params, events },
        )
    }

    /// As [`IwarpOps::listen`].
    pub(crate) fn listen(
        &self,
        spec: ListenSpec,
        events: Arc<ListenerEvents>,
    ) -> Result<impl Send + Unpin> {
        let listening = self.tables.listeners.add(spec, events)?;
        if spec.hides_tcp {
            dev_info!(
                self.tables.hw().dev(),
                "an iWARP listener hides the kernel's TCP service on port {}\n",
                spec.local.port()
            );
        }
        Ok(listening)
    }

    /// Opens a connection for a SYN, without waiting for memory. After an error TCP sends it again.
    pub(super) fn take_syn(&self, listener: Arc<Listener>, syn: &Syn, syn_header: &[u8]) -> Result {
        let (tables, spec) = (&self.tables, listener.spec);
        // Only a listener on an exact address has a tag of its own.
        let vlan_tci = if spec.vlan_tci != 0 {
            spec.vlan_tci
        } else {
            syn.vlan_tci
        };
        let route = Route {
            local: syn.local,
            remote: syn.remote,
            next_hop: syn.source_mac,
            vlan_tci,
            tos: spec.tos,
        };
        let flow = tables.claim_flow(&route, GFP_NOWAIT)?;
        let (backlog, is_only) = tables.listeners.admit(listener).ok_or(ENOSPC)?;
        // However many spare CIDs other listeners hold, each can have one connection under way.
        let cid = self.spare_cids.alloc().or_else(|error| {
            if is_only {
                tables.rdma.cids.alloc()
            } else {
                Err(error)
            }
        })?;
        let alloc = EndpointAlloc {
            flow,
            cid,
            dma: self.passive_dma.alloc(GFP_NOWAIT)?,
            flags: GFP_NOWAIT,
        };
        Endpoint::open(
            tables,
            &self.endpoints,
            route,
            alloc,
            Origin::Passive {
                syn_header,
                backlog,
            },
        )
    }

    /// As [`IwarpOps::abort`].
    pub(crate) fn abort(&self, number: QpNumber) {
        let Ok(qp) = self.tables.qp(number.0) else {
            return;
        };
        qp.end(Ending::Abort);
        self.follow(&qp);
        if qp.wait(CLOSE_TIMEOUT, true).is_err() {
            let hw = self.tables.hw();
            if !hw.is_halted() {
                hw.halt(fmt!("the connection of QP {} does not end", number.0));
            }
            if let Some(handle) = qp.endpoint() {
                self.post(handle, Input::Stopped);
                self.tables.queue.flush();
            }
        }
    }

    /// Passes an event of the firmware on. It runs with interrupts off.
    pub(super) fn event(&self, event: &Event) {
        let (rdma, handle) = (&self.tables.rdma, u64::from_le_bytes(event.data));
        match event.opcode {
            IWARP_EVENT_TYPE_ASYNC_CID_CLEANED => rdma.release_cid(handle as u32),
            IWARP_EVENT_TYPE_ASYNC_CQ_OVERFLOW => {
                let (cq, mut is_current) = (Handle::from_bytes(event.data), false);
                rdma.cqs.call(cq, |events| {
                    is_current = true;
                    events.error();
                });
                if is_current && rdma.function.settings.is_on(IWARP_OVERFLOW_ABORT) {
                    // The firmware would go on acknowledging what can no longer complete.
                    let id = CqId(rdma.cid(cq.index).0 as u16);
                    self.tables.for_each_qp_on(id, |qp| qp.end(Ending::Abort));
                    self.overflows.schedule();
                }
            }
            IWARP_EVENT_TYPE_ASYNC_SRQ_LIMIT => rdma.report_srq(event.data, SrqEvent::LimitReached),
            IWARP_EVENT_TYPE_ASYNC_SRQ_EMPTY => rdma.report_srq(event.data, SrqEvent::Error),
            opcode => self.post(handle, Input::Firmware(opcode, event.code)),
        }
    }
}

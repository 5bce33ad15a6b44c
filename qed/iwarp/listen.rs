// SPDX-License-Identifier: GPL-2.0-only

//! The passive side: listeners, the SYNs that match them, and the answers to requests.

use super::{
    commands::{Frame, MPA_OFFLOAD},
    endpoint::Stage,
    manager::{flow_of, Endpoint, Tables, VLAN_ID},
    ports::Port,
    syn::Syn,
    Manager,
};
use crate::hw::Cid;
use kernel::{prelude::*, rbtree::RBTreeNodeReservation, sync::Arc};
use qed_ops::*;

/// What the connection manager knows of a listener.
pub(super) struct Listening {
    serial: u64,
    pub(super) events: Arc<dyn ListenerEvents>,
    tos: u8,
    /// The tag of an exact address on a VLAN. Other listeners answer with the caller's.
    vlan_tci: Option<u16>,
    /// What is left of the backlog.
    room: u32,
}

impl Tables {
    /// The listener that `endpoint` came through, unless it has closed since.
    pub(super) fn listener_of(&mut self, origin: Option<(Port, u64)>) -> Option<&mut Listening> {
        let (port, serial) = origin?;
        let listening = self.listeners.get_mut(&port)?;
        (listening.serial == serial).then_some(listening)
    }

    /// Gives back an endpoint's place in the backlog.
    pub(super) fn leave_backlog(&mut self, origin: Option<(Port, u64)>) {
        self.unanswered -= usize::from(origin.is_some());
        if let Some(listening) = self.listener_of(origin) {
            listening.room += 1;
        }
    }
}

struct OpenListener {
    manager: Manager,
    port: Port,
}

impl Listener for OpenListener {}

impl Drop for OpenListener {
    fn drop(&mut self) {
        let listening = self.manager.tables.lock().listeners.remove(&self.port);
        // A request may be on its way to the consumer.
        drop(self.manager.delivery.lock());
        drop(listening);
    }
}

pub(super) fn start(
    manager: &Manager,
    spec: &ListenSpec,
    events: Arc<dyn ListenerEvents>,
) -> Result<impl Listener> {
    let port = Port::new(spec.local, spec.vlan_tci & VLAN_ID);
    let mut tables = manager.tables.lock();
    if tables.listeners.get(&port).is_some() {
        return Err(EADDRINUSE);
    }
    let listening = Listening {
        serial: tables.serial(),
        events,
        tos: spec.tos,
        vlan_tci: (spec.vlan_tci != 0).then_some(spec.vlan_tci),
        room: spec.backlog.max(1),
    };
    let node = RBTreeNodeReservation::new(GFP_KERNEL)?;
    tables.listeners.insert(node, port, listening);
    Ok(OpenListener {
        manager: manager.clone(),
        port,
    })
}

impl Manager {
    /// Takes a SYN with this TCP `header`, or returns `false` if it is for the host's own stack.
    ///
    /// A SYN that finds no room, or repeats an earlier one, is dropped: TCP sends it again.
    pub(super) fn take_syn(&self, syn: &Syn, header: &[u8]) -> bool {
        if syn.destination_mac != self.netdev.mac() {
            return false;
        }
        let mut tables = self.tables.lock();
        let wanted = Port::new(syn.local, syn.vlan_tci & VLAN_ID);
        let port = wanted.find(|port| tables.listeners.get(port).is_some());
        let Some((port, listening)) = port.and_then(|at| Some((at, tables.listeners.get(&at)?)))
        else {
            return false;
        };
        // On a router, a wildcard must leave alone what is only passing through.
        if port != wanted && !self.netdev.host_has(syn.local.ip()) {
            return false;
        }
        let (origin, has_room) = (Some((port, listening.serial)), listening.room > 0);
        let route = Route {
            local: syn.local,
            remote: syn.remote,
            next_hop: syn.source_mac,
            vlan_tci: listening.vlan_tci.unwrap_or(syn.vlan_tci),
            tos: listening.tos,
        };
        if tables.flows.get(&flow_of(&route)).is_some() {
            self.counters.syns_repeated.increment();
            return true;
        }
        let Some(spare) = has_room.then(|| tables.spares.take(&self.engine)).flatten() else {
            self.counters.syns_over_backlog.increment();
            return true;
        };
        let opened = self.open(&mut tables, &route, Some(header), spare, |endpoint| {
            endpoint.listener = origin;
            Ok(())
        });
        if let (Ok(_), Some(listening)) = (opened, tables.listener_of(origin)) {
            listening.room -= 1;
            tables.unanswered += 1;
        }
        true
    }

    /// Makes up for the spares that SYNs have taken. What finds no memory waits for the next time.
    pub(super) fn refill_spares(&self) {
        let tables = &mut *self.tables.lock();
        let _ = tables.spares.refill(&self.mailboxes, tables.unanswered);
    }

    /// Rejects the request that `endpoint` has received.
    pub(super) fn reject(&self, endpoint: &mut Endpoint, private_data: &[u8]) -> Result {
        endpoint.terms = endpoint.terms.reply(0, 0);
        endpoint.mailbox.compose(&endpoint.terms, private_data)?;
        endpoint.stage = Stage::Rejecting;
        let reject = self.mpa_offload(endpoint, Frame::Reject);
        let spq = &self.engine.function.spq;
        spq.teardown(MPA_OFFLOAD, endpoint.tcp_cid, &reject);
        Ok(())
    }
}

/// A request in the hands of the consumer.
pub(super) struct Request {
    pub(super) manager: Manager,
    pub(super) handle: u64,
}

impl Request {
    fn endpoint<'a>(&self, tables: &'a mut Tables) -> Result<&'a mut Endpoint> {
        let endpoint = tables.endpoints.get_mut(&self.handle).ok_or(ECONNRESET)?;
        match endpoint.stage {
            Stage::Offered => Ok(endpoint),
            _ => Err(EINVAL),
        }
    }
}

impl ConnectRequest for Request {
    fn accept(&self, qp: QpNumber, offer: &Offer<'_>, events: Arc<dyn ConnectionEvents>) -> Result {
        let manager = &self.manager;
        let (ird, ord) = manager.depths(offer)?;
        let mut tables = manager.tables.lock();
        let queues = tables.idle_qp(qp)?.queues;
        let endpoint = self.endpoint(&mut tables)?;
        endpoint.terms = endpoint.terms.reply(ird, ord);
        endpoint
            .mailbox
            .compose(&endpoint.terms, offer.private_data)?;
        let accept = manager.mpa_offload(endpoint, Frame::Accept(queues));
        let spq = &manager.engine.function.spq;
        spq.run(MPA_OFFLOAD, Cid(qp.0), &accept)?;

        endpoint.stage = Stage::Accepting;
        endpoint.qp = Some(Cid(qp.0));
        endpoint.events = Some(events);
        let origin = endpoint.listener.take();
        tables.leave_backlog(origin);
        tables.idle_qp(qp)?.attach(self.handle);
        Ok(())
    }

    fn reject(&self, private_data: &[u8]) -> Result {
        if private_data.len() > MAX_PRIVATE_DATA {
            return Err(EINVAL);
        }
        let mut tables = self.manager.tables.lock();
        self.manager
            .reject(self.endpoint(&mut tables)?, private_data)
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        // It fails if the request has been answered.
        let _ = self.reject(&[]);
    }
}

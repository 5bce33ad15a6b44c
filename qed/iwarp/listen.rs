// SPDX-License-Identifier: GPL-2.0-only

//! Listeners, and the connections that SYNs open for them.

use super::{
    listen_addr::ListenAddr,
    manager::{flow_of, Tables, VLAN_ID},
    spares::{self, Parts},
    syn_queue::Incoming,
    Manager,
};
use core::net::SocketAddr;
use kernel::{
    alloc::flags::GFP_KERNEL_ACCOUNT, prelude::*, rbtree::RBTreeNodeReservation, sync::Arc,
};
use qed_ops::*;

/// The listener that a connection came through: its port, and its serial number.
pub(super) type Origin = (ListenAddr, u64);

/// What the connection manager knows of a listener.
#[derive(Clone)]
pub(super) struct Listening {
    serial: u64,
    events: Arc<dyn ListenerEvents>,
    tos: u8,
    hides_tcp: bool,
    /// The tag of an exact address on a VLAN. Other listeners answer with the caller's.
    vlan_tci: Option<u16>,
    backlog: usize,
    /// Its connections that are neither accepted nor gone.
    unanswered: usize,
}

struct OpenListener {
    manager: Manager,
    port: ListenAddr,
}

impl Drop for OpenListener {
    fn drop(&mut self) {
        let manager = &self.manager;
        // In the connection job, since a request may be on its way to the consumer.
        let listening = manager.with_tables(|_| manager.listeners.lock().remove(&self.port));
        drop(listening);
    }
}

pub(super) fn start(
    manager: &Manager,
    spec: &ListenSpec,
    events: Arc<dyn ListenerEvents>,
) -> Result<impl Send + Sync + Unpin> {
    let port = ListenAddr::new(spec.local, spec.vlan_tci & VLAN_ID, spec.is_afonly);
    let node = RBTreeNodeReservation::new(GFP_KERNEL_ACCOUNT)?;
    let listening = Listening {
        serial: manager.serial(),
        events,
        tos: spec.tos,
        hides_tcp: spec.hides_tcp,
        vlan_tci: (spec.vlan_tci != 0).then_some(spec.vlan_tci),
        backlog: spec.backlog.max(1) as usize,
        unanswered: 0,
    };
    let mut listeners = manager.listeners.lock();
    if listeners.get(&port).is_some() {
        return Err(EADDRINUSE);
    }
    listeners.insert(node, port, listening);
    drop(listeners);
    if spec.hides_tcp {
        let (dev, number) = (manager.rdma.function.hw.dev(), spec.local.port());
        dev_info!(
            dev,
            "an iWARP listener hides the kernel's TCP service on port {number}\n"
        );
    }
    Ok(OpenListener {
        manager: manager.clone(),
        port,
    })
}

impl Manager {
    /// Where the listener is that takes a SYN for `local`, if there is one.
    pub(super) fn listener_for(&self, local: SocketAddr, vlan_tci: u16) -> Option<ListenAddr> {
        let wanted = ListenAddr::new(local, vlan_tci & VLAN_ID, true);
        let listeners = self.listeners.lock();
        let port = wanted.find(|port| listeners.get(port).is_some())?;
        let hides_tcp = listeners.get(&port)?.hides_tcp;
        drop(listeners);
        // On a router, a wildcard must leave alone what is only passing through.
        let is_ours = port == wanted || self.netdev.host_has(local.ip());
        // A listener's port is not reserved if it came before the device, or the interface has moved.
        let is_free = hides_tcp || self.netdev.tcp_listener(local, vlan_tci).is_none();
        (is_ours && is_free).then_some(port)
    }

    /// Runs `f` on the listener of `origin`, unless that has closed. It must not sleep.
    fn with_listener<R>(&self, origin: Origin, f: impl FnOnce(&mut Listening) -> R) -> Option<R> {
        let (port, serial) = origin;
        let mut listeners = self.listeners.lock();
        let listening = listeners.get_mut(&port)?;
        (listening.serial == serial).then(|| f(listening))
    }

    pub(super) fn listener_events(&self, origin: Origin) -> Option<Arc<dyn ListenerEvents>> {
        self.with_listener(origin, |listening| listening.events.clone())
    }

    /// Gives back an endpoint's place in the backlog.
    pub(super) fn leave_backlog(&self, tables: &mut Tables, origin: Option<Origin>) {
        if let Some(origin) = origin {
            tables.unanswered -= 1;
            self.with_listener(origin, |listening| listening.unanswered -= 1);
        }
    }

    /// Opens a connection for a SYN.
    ///
    /// One that finds no room or no listener, or repeats an earlier one, is dropped: TCP sends it
    /// again.
    #[inline(never)] // Its large values must be off the stack while consumers are called.
    pub(super) fn take_syn(&self, tables: &mut Tables, incoming: &Incoming) {
        let Incoming { syn, port, .. } = incoming;
        let Some(listening) = self.listeners.lock().get(port).cloned() else {
            return;
        };
        let route = Route {
            local: syn.local,
            remote: syn.remote,
            next_hop: syn.source_mac,
            vlan_tci: listening.vlan_tci.unwrap_or(syn.vlan_tci),
            tos: listening.tos,
        };
        if tables.flows.get(&flow_of(&route)).is_some() {
            self.counters.syns_repeated.increment();
            return;
        }
        let has_room = listening.unanswered < listening.backlog
            && spares::is_within_share(listening.unanswered, tables.unanswered);
        let spare = has_room.then(|| tables.spares.take(&self.rdma)).flatten();
        // However many spares other listeners hold, each can have one connection under way.
        let allocate = || {
            let parts = Parts::pooled(&self.mailboxes).ok()?;
            Some((parts, self.rdma.take_cids(1).ok()?))
        };
        let Some(means) = spare.or_else(|| (listening.unanswered == 0).then(allocate).flatten())
        else {
            self.counters.syns_over_backlog.increment();
            return;
        };
        let origin = (*port, listening.serial);
        let header = Some(incoming.tcp_header());
        let opened = self.open(tables, &route, header, means, |endpoint| {
            endpoint.listener = Some(origin);
            Ok(())
        });
        if opened.is_ok() {
            tables.unanswered += 1;
            self.with_listener(origin, |listening| listening.unanswered += 1);
        }
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! The iWARP connection manager.
//!
//! Its events arrive in process context, one at a time. A handler may sleep briefly, and a
//! listener's may answer requests. It must make no other call that concerns a QP or a listener.

use crate::{MacAddr, QpNumber};
use core::net::SocketAddr;
use kernel::{prelude::*, sync::Arc};

/// The most private data in either direction, which is all that `iw_cm` can carry.
///
/// More from the caller is `EINVAL`. More from the peer ends the attempt to connect.
pub const MAX_PRIVATE_DATA: usize = 255;

/// The names of [`IwarpOps::counters`]. The first four are levels, the rest count events.
pub const IWARP_COUNTERS: [&CStr; 8] = [
    c"connections",
    c"spare_endpoints",
    c"cids",
    c"held_buffers",
    c"syns_over_backlog",
    c"syns_repeated",
    c"aligner_stalls",
    c"oversize_fpdus",
];

/// What one side states while connecting.
#[derive(Clone, Copy, Debug)]
pub struct Offer<'a> {
    /// Incoming reads in flight, seen from this host.
    pub ird: u32,
    /// Outgoing reads in flight, seen from this host.
    pub ord: u32,
    /// The consumer's private data.
    pub private_data: &'a [u8],
}

/// The way to a peer.
#[derive(Clone, Copy, Debug)]
pub struct Route {
    /// This end, as on the wire.
    pub local: SocketAddr,
    /// The other end, as on the wire.
    pub remote: SocketAddr,
    /// The next hop's Ethernet address; the port's own for a connection to this host.
    pub next_hop: MacAddr,
    /// The VLAN id and priority, or 0 for no tag.
    pub vlan_tci: u16,
    /// The TOS or traffic class.
    pub tos: u8,
}

/// What happens to a connection.
///
/// The order is `Failed` alone, or `Established`, at most one `Disconnected`, and `Closed`. The
/// handler is dropped after the last, which has been delivered when the QP's drop returns.
#[derive(Clone, Copy, Debug)]
pub enum ConnectionEvent<'a> {
    /// The QP is ready to send. Only the active side gets private data.
    Established(Offer<'a>),
    /// No connection came about.
    Failed {
        /// `ECONNREFUSED` for a reject or a closed port, `EMSGSIZE` for too much private data,
        /// `ETIMEDOUT`, `ECONNRESET` or `EPROTO`.
        error: Error,
        /// What came with a reject.
        private_data: &'a [u8],
    },
    /// The peer closed (`Ok`) or broke the connection. The QP is already closing or failed.
    Disconnected(Result),
    /// The connection is gone and the QP is flushed.
    Closed(Result),
}

/// The receiver of a connection's events.
pub trait ConnectionEvents: Send + Sync {
    /// Reports one event.
    fn event(&self, event: ConnectionEvent<'_>);
}

/// A peer's wish to connect. Dropping it unanswered rejects it.
///
/// It is rejected when the firmware stops. Answers then fail with `ECONNRESET`.
pub trait ConnectRequest: Send + Sync {
    /// Accepts on the idle QP `qp`. After an error no event follows.
    fn accept(&self, qp: QpNumber, offer: &Offer<'_>, events: Arc<dyn ConnectionEvents>) -> Result;

    /// Rejects. No event follows.
    fn reject(&self, private_data: &[u8]) -> Result;
}

/// The receiver of a listener's requests.
pub trait ListenerEvents: Send + Sync {
    /// A peer at `remote` asks for a connection to `local`.
    fn request(
        &self,
        request: KBox<dyn ConnectRequest>,
        local: SocketAddr,
        remote: SocketAddr,
        offer: &Offer<'_>,
    );
}

/// Where to listen.
#[derive(Clone, Copy, Debug)]
pub struct ListenSpec {
    /// The address, which may be unspecified, and the port.
    pub local: SocketAddr,
    /// Whether `::` leaves IPv4 alone.
    pub is_afonly: bool,
    /// Whether it takes the SYNs that the host's TCP listens for too.
    pub hides_tcp: bool,
    /// The VLAN id and priority of a specific address, or 0 for no tag.
    pub vlan_tci: u16,
    /// The TOS or traffic class of accepted connections.
    pub tos: u8,
    /// The most connections begun and not yet answered.
    pub backlog: u32,
}

/// A listener. Dropping it refuses the requests that it has not yet reported.
pub trait Listener: Send + Sync {}

/// The connection manager. Moving a QP to `Sqd` closes its connection; `Error` aborts it.
pub trait IwarpOps: Send + Sync {
    /// Starts to connect the idle QP `qp`. After an error no event follows.
    fn connect(
        &self,
        qp: QpNumber,
        route: &Route,
        offer: &Offer<'_>,
        events: Arc<dyn ConnectionEvents>,
    ) -> Result;

    /// Starts to listen.
    fn listen(
        &self,
        spec: &ListenSpec,
        events: Arc<dyn ListenerEvents>,
    ) -> Result<KBox<dyn Listener>>;

    /// Aborts the connection of `qp`, if any, and returns once its last event has been delivered.
    /// If the firmware does not end it in time, the device is halted.
    fn abort(&self, qp: QpNumber);

    /// The values of [`IWARP_COUNTERS`].
    fn counters(&self) -> [u64; IWARP_COUNTERS.len()];
}

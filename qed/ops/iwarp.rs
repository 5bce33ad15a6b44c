// SPDX-License-Identifier: GPL-2.0-only

//! The iWARP connection manager.
//!
//! Events arrive in process context, one at a time for each connection. A handler may sleep
//! briefly, and a listener's may answer requests. It must make no call that concerns a QP.

use crate::{Owned, QpNumber};
use core::net::SocketAddr;
use kbase::rdma::{ConnParams, ListenSpec, Route};
use kernel::{prelude::*, sync::Arc};

/// The most private data in either direction, which is all that `iw_cm` can carry.
///
/// More from the caller is `EINVAL`. More from the peer ends the attempt to connect.
pub const MAX_PRIVATE_DATA: usize = 255;

/// What happens to a connection.
///
/// The order is `Failed` alone, or `Established`, at most one `Disconnected`, and `Closed`. The
/// handler is dropped after the last, which has been delivered when the QP's drop returns.
#[derive(Clone, Copy, Debug)]
pub enum ConnectionEvent<'a> {
    /// The QP is ready to send. Only the active side gets private data.
    Established(ConnParams<'a>),
    /// No connection came about. A reject comes with private data.
    ///
    /// The error is `ECONNREFUSED` for a reject or a closed port, `EMSGSIZE` for too much private
    /// data, `ETIMEDOUT`, `ECONNRESET` or `EPROTO`.
    Failed(Error, &'a [u8]),
    /// The peer closed (`Ok`) or broke the connection. The QP is already closing or failed.
    Disconnected(Result),
    /// The connection is gone and the QP is flushed.
    Closed(Result),
}

/// The receiver of a connection's events.
pub type ConnectionEvents = dyn Fn(ConnectionEvent<'_>) + Send + Sync;

/// A peer's wish to connect. Dropping it unanswered rejects it.
///
/// It is rejected when the firmware stops. Answers then fail with `ECONNRESET`.
pub trait ConnectRequest: Send + Sync {
    /// Accepts on the idle QP `qp`. After an error no event follows.
    fn accept(&self, qp: QpNumber, offer: &ConnParams<'_>, events: Arc<ConnectionEvents>)
        -> Result;

    /// Rejects. No event follows.
    fn reject(&self, private_data: &[u8]) -> Result;
}

/// The receiver of a listener's requests, each with the local and the remote address, and the
/// peer's offer.
pub type ListenerEvents =
    dyn Fn(KBox<dyn ConnectRequest>, [SocketAddr; 2], &ConnParams<'_>) + Send + Sync;

/// The connection manager. On RoCE its calls fail with `EOPNOTSUPP`.
///
/// Moving a QP to `Sqd` closes its connection; `Error` aborts it.
pub trait IwarpOps: Send + Sync {
    /// Starts to connect the idle QP `qp`. After an error no event follows.
    fn connect(
        &self,
        qp: QpNumber,
        route: &Route,
        offer: &ConnParams<'_>,
        events: Arc<ConnectionEvents>,
    ) -> Result;

    /// Listens until the result is dropped. A request may still be on its way to `events` then.
    fn listen(&self, spec: &ListenSpec, events: Arc<ListenerEvents>) -> Result<Owned<()>>;

    /// Aborts the connection of `qp`, if any, and returns once its last event has been delivered.
    /// If the firmware does not end it in time, the device is halted.
    fn abort(&self, qp: QpNumber);
}

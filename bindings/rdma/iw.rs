// SPDX-License-Identifier: GPL-2.0-only

//! The driver's side of the iWARP connection manager, `iw_cm`.
//!
//! `iw_cm` treats an event out of order as a fatal bug, and waits for ever for one that is owed. So
//! a driver reports through an [`IwConnection`], which knows what may come next.
//!
//! Verbs and events share only spinlocks here. With a mutex, a preempted process could block the
//! events of every other connection.

pub(crate) mod accepts;
pub(crate) mod address;
pub(crate) mod alias;
pub(crate) mod connection;
pub(crate) mod listener;
pub(crate) mod params;
pub(crate) mod port;

pub use connection::IwConnection;
pub(crate) use listener::Tables;
pub use listener::{IwListener, IwRequest};

use crate::provider::Provider;
use kbase::rdma::{ConnParams, ListenSpec, Route};
use kernel::prelude::*;

/// The verbs that an iWARP device adds. All may sleep.
///
/// The core closes a connection by moving its QP to `Sqd`, and aborts it with `Error`. Either must
/// lead to the connection's last event.
pub trait IwProvider: Provider {
    /// A listener, which stops when it is dropped.
    type Listener: Send + 'static;

    /// Starts to connect `qp`.
    fn connect(
        &self,
        qp: &Self::Qp,
        route: &Route,
        offer: &ConnParams<'_>,
        connection: IwConnection,
    ) -> Result;

    /// Ends a QP's connection, and returns once its last event has been reported. Only that makes
    /// the core let go of a QP that is to be destroyed.
    fn abort(&self, qp: &Self::Qp);

    /// Starts to listen.
    fn listen(&self, spec: &ListenSpec, consumer: IwListener<Self>) -> Result<Self::Listener>;
}

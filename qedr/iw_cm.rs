// SPDX-License-Identifier: GPL-2.0-only

//! iWARP connections: joins the core's connection manager to the adapter's.

use crate::{
    provider::{AnyQp, Device},
    qp::Handshake,
};
use core::net::SocketAddr;
use kernel::{alloc::flags::GFP_KERNEL_ACCOUNT, prelude::*, sync::Arc};
use krdma::{ConnParams, IwConnection, IwListener, IwProvider, IwRequest, ListenSpec, Route};
use qed_ops::{
    ConnectRequest, ConnectionEvent, ConnectionEvents, IwarpOps, ListenerEvents, Owned, QpNumber,
};

struct Connection {
    consumer: IwConnection,
    handshake: Option<Handshake>,
}

impl Connection {
    fn on(qp: &AnyQp, consumer: IwConnection) -> Result<(QpNumber, Arc<Self>)> {
        let AnyQp::Connected(qp) = qp else {
            return Err(EINVAL);
        };
        let connection = Self {
            consumer,
            handshake: qp.handshake(),
        };
        Ok((qp.number(), Arc::new(connection, GFP_KERNEL_ACCOUNT)?))
    }
}

impl ConnectionEvents for Connection {
    fn event(&self, event: ConnectionEvent<'_>) {
        match event {
            ConnectionEvent::Established(offer) => {
                self.handshake.iter().for_each(Handshake::established);
                self.consumer.established(&offer);
            }
            ConnectionEvent::Failed {
                error,
                private_data,
            } => {
                self.handshake.iter().for_each(Handshake::failed);
                self.consumer.failed(error, private_data);
            }
            ConnectionEvent::Disconnected(status) => self.consumer.disconnected(status),
            ConnectionEvent::Closed(status) => self.consumer.closed(status),
        }
    }
}

struct Request(KBox<dyn ConnectRequest>);

impl IwRequest<Device> for Request {
    fn accept(&self, qp: &AnyQp, offer: &ConnParams<'_>, consumer: IwConnection) -> Result {
        let (qp, events) = Connection::on(qp, consumer)?;
        self.0.accept(qp, offer, events)
    }

    fn reject(&self, private_data: &[u8]) -> Result {
        self.0.reject(private_data)
    }
}

struct Requests(IwListener<Device>);

impl ListenerEvents for Requests {
    fn request(
        &self,
        request: KBox<dyn ConnectRequest>,
        local: SocketAddr,
        remote: SocketAddr,
        offer: &ConnParams<'_>,
    ) {
        // Without memory the request is dropped, which rejects it.
        if let Ok(request) = KBox::new(Request(request), GFP_KERNEL) {
            self.0.request(request, local, remote, offer);
        }
    }
}

impl Device {
    fn iwarp(&self) -> Result<&dyn IwarpOps> {
        self.adapter.ops.iwarp().ok_or(EOPNOTSUPP)
    }
}

impl IwProvider for Device {
    type Listener = Owned<()>;

    fn connect(
        &self,
        qp: &AnyQp,
        route: &Route,
        offer: &ConnParams<'_>,
        consumer: IwConnection,
    ) -> Result {
        let (qp, events) = Connection::on(qp, consumer)?;
        self.iwarp()?
            .connect(qp, route, offer, events)
            .map_err(|error| self.adapter.connection_error(error))
    }

    fn abort(&self, qp: &AnyQp) {
        if let (AnyQp::Connected(qp), Ok(iwarp)) = (qp, self.iwarp()) {
            iwarp.abort(qp.number());
        }
    }

    fn listen(&self, spec: &ListenSpec, consumer: IwListener<Self>) -> Result<Self::Listener> {
        let events = Arc::new(Requests(consumer), GFP_KERNEL)?;
        self.iwarp()?.listen(spec, events)
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! iWARP connections: joins the core's connection manager to the adapter's.

use crate::{
    provider::{AnyQp, Device},
    qp::Handshake,
};
use core::net::SocketAddr;
use kernel::{alloc::flags::GFP_KERNEL_ACCOUNT, prelude::*, sync::Arc};
use krdma::{ConnParams, IwConnection, IwListener, IwProvider, IwRequest, ListenSpec, Route};
use qed_ops::{ConnectRequest, ConnectionEvent, ConnectionEvents, Owned, QpNumber};

/// The number of `qp`, and what passes its connection's events on to `consumer`.
fn connection(qp: &AnyQp, consumer: IwConnection) -> Result<(QpNumber, Arc<ConnectionEvents>)> {
    let AnyQp::Connected(qp) = qp else {
        return Err(EINVAL);
    };
    let handshake = qp.handshake();
    let events = move |event: ConnectionEvent<'_>| match event {
        ConnectionEvent::Established(offer) => {
            handshake.iter().for_each(Handshake::established);
            consumer.established(&offer);
        }
        ConnectionEvent::Failed(error, private_data) => {
            handshake.iter().for_each(Handshake::failed);
            consumer.failed(error, private_data);
        }
        ConnectionEvent::Disconnected(status) => consumer.disconnected(status),
        ConnectionEvent::Closed(status) => consumer.closed(status),
    };
    Ok((qp.number(), Arc::new(events, GFP_KERNEL_ACCOUNT)?))
}

struct Request(KBox<dyn ConnectRequest>);

impl IwRequest<Device> for Request {
    fn accept(&self, qp: &AnyQp, offer: &ConnParams<'_>, consumer: IwConnection) -> Result {
        let (qp, events) = connection(qp, consumer)?;
        self.0.accept(qp, offer, events)
    }

    fn reject(&self, private_data: &[u8]) -> Result {
        self.0.reject(private_data)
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
        let (qp, events) = connection(qp, consumer)?;
        self.adapter
            .ops
            .connect(qp, route, offer, events)
            .map_err(|error| self.adapter.connection_error(error))
    }

    fn abort(&self, qp: &AnyQp) {
        if let AnyQp::Connected(qp) = qp {
            self.adapter.ops.abort(qp.number());
        }
    }

    fn listen(&self, spec: &ListenSpec, consumer: IwListener<Self>) -> Result<Self::Listener> {
        let events = move |request, [local, remote]: [SocketAddr; 2], offer: &ConnParams<'_>| {
            // Without memory the request is dropped, which rejects it.
            if let Ok(request) = KBox::new(Request(request), GFP_KERNEL) {
                consumer.request(request, local, remote, offer);
            }
        };
        self.adapter.ops.listen(spec, Arc::new(events, GFP_KERNEL)?)
    }
}

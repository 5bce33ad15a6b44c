// SPDX-License-Identifier: GPL-2.0-only

//! iWARP connections: joins the core's connection manager to the adapter's.

use crate::{
    provider::{
        AnyQp,
        Device, //
    },
    qp::Handshake,
};
use core::net::SocketAddr;
use kernel::{
    alloc::flags::GFP_KERNEL_ACCOUNT,
    prelude::*,
    sync::Arc, //
};
use krdma::{
    IwConnection,
    IwListen,
    IwListener,
    IwOffer,
    IwProvider,
    IwRequest,
    IwRoute, //
};
use qed_ops::{
    ConnectRequest,
    ConnectionEvent,
    ConnectionEvents,
    IwarpOps,
    ListenSpec,
    Listener,
    ListenerEvents,
    Offer,
    QpNumber,
    Route, //
};

fn to_adapter<'a>(offer: &IwOffer<'a>) -> Offer<'a> {
    Offer {
        ird: offer.ird,
        ord: offer.ord,
        private_data: offer.private_data,
    }
}

fn to_consumer<'a>(offer: &Offer<'a>) -> IwOffer<'a> {
    IwOffer {
        ird: offer.ird,
        ord: offer.ord,
        private_data: offer.private_data,
    }
}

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
                self.consumer.established(&to_consumer(&offer));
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
    fn accept(&self, qp: &AnyQp, offer: &IwOffer<'_>, consumer: IwConnection) -> Result {
        let (qp, events) = Connection::on(qp, consumer)?;
        self.0.accept(qp, &to_adapter(offer), events)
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
        offer: &Offer<'_>,
    ) {
        // Without memory the request is dropped, which rejects it.
        if let Ok(request) = KBox::new(Request(request), GFP_KERNEL) {
            self.0.request(request, local, remote, &to_consumer(offer));
        }
    }
}

impl Device {
    fn iwarp(&self) -> Result<&dyn IwarpOps> {
        self.0.ops.iwarp().ok_or(EOPNOTSUPP)
    }
}

impl IwProvider for Device {
    type Listener = KBox<dyn Listener>;

    fn connect(
        &self,
        qp: &AnyQp,
        route: &IwRoute,
        offer: &IwOffer<'_>,
        consumer: IwConnection,
    ) -> Result {
        let route = Route {
            local: route.local,
            remote: route.remote,
            next_hop: route.next_hop,
            vlan_tci: route.vlan_tci,
            tos: route.tos,
        };
        let (qp, events) = Connection::on(qp, consumer)?;
        self.iwarp()?
            .connect(qp, &route, &to_adapter(offer), events)
            .map_err(|error| self.0.connection_error(error))
    }

    fn abort(&self, qp: &AnyQp) {
        if let (AnyQp::Connected(qp), Ok(iwarp)) = (qp, self.iwarp()) {
            iwarp.abort(qp.number());
        }
    }

    fn listen(&self, spec: &IwListen, consumer: IwListener<Self>) -> Result<Self::Listener> {
        let spec = ListenSpec {
            local: spec.local,
            is_afonly: spec.is_afonly,
            hides_tcp: spec.hides_tcp,
            vlan_tci: spec.vlan_tci,
            tos: spec.tos,
            backlog: spec.backlog,
        };
        let events = Arc::new(Requests(consumer), GFP_KERNEL)?;
        self.iwarp()?.listen(&spec, events)
    }
}

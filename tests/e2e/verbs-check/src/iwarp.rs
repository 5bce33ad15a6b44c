// SPDX-License-Identifier: GPL-2.0-only

//! One end of an iWARP connection, and the events that it should see.

use crate::{
    endpoint::{Queues, READS, TIMEOUT},
    peer::Peer,
};
use anyhow::{bail, ensure, Context, Result};
use clap::ValueEnum;
use std::{
    net::{Ipv4Addr, SocketAddrV4, TcpListener, TcpStream},
    sync::atomic::{AtomicU16, Ordering},
    time::Duration,
};
use userverbs::{Change, CmEvent, CmEventKind as Kind, CmId, Qp};

pub const REQUEST_DATA: &[u8] = b"may I?";
pub const ACCEPT_DATA: &[u8] = b"you may";

/// A capture can tell it from the default.
const TOS: u8 = 0x68;

pub const EPROTO: i32 = 71;
pub const EMSGSIZE: i32 = 90;
pub const ECONNRESET: i32 = 104;
pub const ETIMEDOUT: i32 = 110;
pub const ECONNREFUSED: i32 = 111;

/// Once a QP is gone, its events have been reported. This is for their way through the core.
const LATE_EVENT_WAIT: Duration = Duration::from_millis(50);

/// Left to itself, rdma_cm may pick a port that a TCP socket has, which siw then cannot bind.
static NEXT_PORT: AtomicU16 = AtomicU16::new(10000);

/// Waits for the next event, which must be of one of the `kinds`.
pub fn expect_event(id: &CmId, kinds: &[Kind]) -> Result<CmEvent> {
    match id.event(TIMEOUT)? {
        Some(event) if kinds.contains(&event.kind) => Ok(event),
        other => bail!("expected {kinds:?}, got {other:?}"),
    }
}

pub fn expect_no_event(id: &CmId) -> Result<()> {
    match id.event(LATE_EVENT_WAIT)? {
        Some(event) => bail!("expected no more events, got {event:?}"),
        None => Ok(()),
    }
}

/// Waits for an event that carries exactly `data`.
pub fn expect_data(id: &CmId, kind: Kind, data: &[u8]) -> Result<CmEvent> {
    let event = expect_event(id, &[kind])?;
    ensure!(event.private_data == data, "wrong private data: {event:?}");
    Ok(event)
}

pub fn expect_failure(id: &CmId, kind: Kind, error: i32, data: &[u8]) -> Result<()> {
    let event = expect_data(id, kind, data)?;
    ensure!(event.status == -error, "expected error {error}: {event:?}");
    Ok(())
}

pub fn listen(address: SocketAddrV4) -> Result<CmId> {
    let listener = CmId::new()?;
    listener.set_tos(TOS)?;
    listener.listen(address, 8).context("listening")?;
    Ok(listener)
}

pub fn take_request(listener: &CmId) -> Result<CmId> {
    let request = expect_data(listener, Kind::Request, REQUEST_DATA)?;
    request.child.context("a request without an id")
}

pub fn idle_qp<'a>(queues: &'a Queues<'a>) -> Result<Qp<'a>> {
    let qp = queues.qp()?;
    qp.modify(Change::INIT)?;
    Ok(qp)
}

/// Asks for a connection, and leaves the outcome to the caller.
pub fn call(qp: &Qp<'_>, address: SocketAddrV4) -> Result<CmId> {
    call_from(NEXT_PORT.fetch_add(1, Ordering::Relaxed), qp, address)
}

pub fn call_from(port: u16, qp: &Qp<'_>, address: SocketAddrV4) -> Result<CmId> {
    let id = CmId::new()?;
    id.set_tos(TOS)?;
    id.resolve_address(SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, port), address)?;
    expect_event(&id, &[Kind::AddressResolved])?;
    id.resolve_route()?;
    expect_event(&id, &[Kind::RouteResolved])?;
    id.connect(qp, READS, REQUEST_DATA).context("connecting")?;
    Ok(id)
}

pub fn connect(qp: &Qp<'_>, address: SocketAddrV4) -> Result<CmId> {
    let id = call(qp, address)?;
    expect_data(&id, Kind::Established, ACCEPT_DATA)?;
    Ok(id)
}

pub fn accept(qp: &Qp<'_>, id: CmId) -> Result<CmId> {
    accept_with(qp, id, ACCEPT_DATA)
}

pub fn accept_with(qp: &Qp<'_>, id: CmId, data: &[u8]) -> Result<CmId> {
    id.accept(qp, READS, data).context("accepting")?;
    let event = expect_data(&id, Kind::Established, &[])?;
    ensure!(event.status == 0, "the accept failed: {event:?}");
    Ok(id)
}

pub fn expect_close(id: &CmId) -> Result<()> {
    expect_data(id, Kind::Disconnected, &[]).map(drop)
}

/// Reports one of several checks under its description, as the lab's `check` does.
pub fn passed(peer: &Peer, case: impl ValueEnum) {
    let value = case.to_possible_value().filter(|_| peer.is_server);
    if let Some(description) = value.as_ref().and_then(|value| value.get_help()) {
        println!("ok - {description}");
    }
}

/// Ordinary TCP into the server, whose SYNs an iWARP driver has to hand back to the host.
pub enum HostTcp {
    Server(TcpListener),
    Client(SocketAddrV4),
}

impl HostTcp {
    /// This is also a barrier.
    pub fn new(peer: &mut Peer) -> Result<Self> {
        let (local, remote) = peer.rdma_addresses(2)?;
        let end = match peer.is_server {
            true => Self::Server(TcpListener::bind(local)?),
            false => Self::Client(remote),
        };
        peer.sync().map(|()| end)
    }

    pub fn connect_once(&self) -> Result<()> {
        match self {
            Self::Server(listener) => listener.accept().map(drop),
            Self::Client(server) => {
                TcpStream::connect_timeout(&(*server).into(), TIMEOUT).map(drop)
            }
        }
        .context("ordinary TCP")
    }
}

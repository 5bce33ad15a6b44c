// SPDX-License-Identifier: GPL-2.0-only

//! Connections through librdmacm, for queue pairs that the caller made.

use crate::{created, readable, sys, Qp};
use std::{io, net::SocketAddrV4, ptr, slice, time::Duration};

const RESOLVE_TIMEOUT_MS: i32 = 10_000;

/// What has happened to a [`CmId`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CmEventKind {
    AddressResolved,
    RouteResolved,
    Request,
    /// On RoCE, the listener has accepted. [`CmId::establish`] is the answer.
    Response,
    Established,
    Rejected,
    Unreachable,
    ConnectError,
    Disconnected,
    /// Another `rdma_cm_event_type`.
    Other(u32),
}

#[derive(Debug)]
pub struct CmEvent {
    pub kind: CmEventKind,
    /// Zero, or a negative error number.
    pub status: i32,
    pub private_data: Vec<u8>,
    /// The initiator depth and the responder resources.
    pub depths: (u8, u8),
    /// With a request: the id on which to answer it.
    pub child: Option<CmId>,
}

#[derive(Debug)]
struct Channel(*mut sys::rdma_event_channel);

impl Channel {
    fn new() -> io::Result<Self> {
        // SAFETY: The function has no preconditions.
        created(unsafe { sys::rdma_create_event_channel() }).map(Self)
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        // SAFETY: The channel's only id has been destroyed.
        unsafe { sys::rdma_destroy_event_channel(self.0) }
    }
}

/// A listener or one end of a connection, with an event channel of its own.
#[derive(Debug)]
pub struct CmId {
    id: *mut sys::rdma_cm_id,
    channel: Channel,
}

/// For calls that return -1 and set `errno`.
fn done(code: i32) -> io::Result<()> {
    match code {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

fn sockaddr(address: SocketAddrV4) -> sys::sockaddr {
    let ([high, low], [a, b, c, d]) = (address.port().to_be_bytes(), address.ip().octets());
    sys::sockaddr {
        sa_family: sys::PF_INET as u16,
        sa_data: [high, low, a, b, c, d, 0, 0, 0, 0, 0, 0, 0, 0].map(|byte| byte as _),
    }
}

/// The result points to `private_data`.
fn parameters(qp: &Qp<'_>, reads: u8, private_data: &[u8]) -> io::Result<sys::rdma_conn_param> {
    Ok(sys::rdma_conn_param {
        private_data: private_data.as_ptr().cast(),
        private_data_len: private_data.len().try_into().map_err(io::Error::other)?,
        responder_resources: reads,
        initiator_depth: reads,
        qp_num: qp.number(),
        ..Default::default()
    })
}

impl CmId {
    pub fn new() -> io::Result<Self> {
        let (channel, mut id) = (Channel::new()?, ptr::null_mut());
        // SAFETY: The channel outlives the id.
        done(unsafe {
            sys::rdma_create_id(channel.0, &mut id, ptr::null_mut(), sys::RDMA_PS_TCP)
        })?;
        Ok(Self { id, channel })
    }

    pub fn set_tos(&self, mut tos: u8) -> io::Result<()> {
        let (level, name) = (sys::RDMA_OPTION_ID as i32, sys::RDMA_OPTION_ID_TOS as i32);
        // SAFETY: The id is alive, and the option is one byte, which is copied.
        done(unsafe { sys::rdma_set_option(self.id, level, name, (&raw mut tos).cast(), 1) })
    }

    pub fn listen(&self, address: SocketAddrV4, backlog: i32) -> io::Result<()> {
        // SAFETY: The id is alive, and an IPv4 address is no longer than a `sockaddr`.
        unsafe {
            done(sys::rdma_bind_addr(self.id, &mut sockaddr(address)))?;
            done(sys::rdma_listen(self.id, backlog))
        }
    }

    pub fn resolve_address(&self, source: SocketAddrV4, peer: SocketAddrV4) -> io::Result<()> {
        let (mut source, mut peer) = (sockaddr(source), sockaddr(peer));
        // SAFETY: As in `listen`.
        done(unsafe { sys::rdma_resolve_addr(self.id, &mut source, &mut peer, RESOLVE_TIMEOUT_MS) })
    }

    /// Fails unless the address has been resolved.
    pub fn resolve_route(&self) -> io::Result<()> {
        // SAFETY: The id is alive.
        done(unsafe { sys::rdma_resolve_route(self.bound()?, RESOLVE_TIMEOUT_MS) })
    }

    pub fn connect(&self, qp: &Qp<'_>, reads: u8, private_data: &[u8]) -> io::Result<()> {
        let mut parameters = parameters(qp, reads, private_data)?;
        // SAFETY: The id is alive, and the private data is copied.
        done(unsafe { sys::rdma_connect(self.bound()?, &mut parameters) })
    }

    pub fn accept(&self, qp: &Qp<'_>, reads: u8, private_data: &[u8]) -> io::Result<()> {
        let mut parameters = parameters(qp, reads, private_data)?;
        // SAFETY: As in `connect`.
        done(unsafe { sys::rdma_accept(self.bound()?, &mut parameters) })
    }

    pub fn establish(&self) -> io::Result<()> {
        // SAFETY: The id is alive.
        done(unsafe { sys::rdma_establish(self.bound()?) })
    }

    pub fn reject(&self, private_data: &[u8]) -> io::Result<()> {
        let len = private_data.len().try_into().map_err(io::Error::other)?;
        // SAFETY: As in `connect`.
        done(unsafe { sys::rdma_reject(self.id, private_data.as_ptr().cast(), len) })
    }

    pub fn disconnect(&self) -> io::Result<()> {
        // SAFETY: The id is alive.
        done(unsafe { sys::rdma_disconnect(self.bound()?) })
    }

    /// The library takes it for granted, in several calls, that the id has a device.
    fn bound(&self) -> io::Result<*mut sys::rdma_cm_id> {
        // SAFETY: The id is alive.
        match unsafe { (*self.id).verbs }.is_null() {
            true => Err(io::ErrorKind::NotConnected.into()),
            false => Ok(self.id),
        }
    }

    /// Waits for an event, and leaves it unread.
    pub fn has_event(&self, timeout: Duration) -> io::Result<bool> {
        // SAFETY: The channel is alive.
        readable(unsafe { (*self.channel.0).fd }, timeout)
    }

    /// Waits for the next event.
    pub fn event(&self, timeout: Duration) -> io::Result<Option<CmEvent>> {
        if !self.has_event(timeout)? {
            return Ok(None);
        }
        let (spare, mut raw) = (Channel::new()?, ptr::null_mut());
        // SAFETY: The event and its private data are valid until they are acknowledged, and the
        // ids of this port space have `conn` parameters.
        let (kind, status, id, private_data, depths) = unsafe {
            done(sys::rdma_get_cm_event(self.channel.0, &mut raw))?;
            let conn = (*raw).param.conn;
            let data = match conn.private_data.cast::<u8>() {
                data if data.is_null() => Vec::new(),
                data => slice::from_raw_parts(data, conn.private_data_len.into()).to_vec(),
            };
            let depths = (conn.initiator_depth, conn.responder_resources);
            let fields = (
                kind_of((*raw).event),
                (*raw).status,
                (*raw).id,
                data,
                depths,
            );
            sys::rdma_ack_cm_event(raw);
            fields
        };
        let child = (kind == CmEventKind::Request).then(|| Self { id, channel: spare });
        if let Some(child) = &child {
            // SAFETY: A request brings a new id, which is now ours, and has no events outstanding.
            done(unsafe { sys::rdma_migrate_id(child.id, child.channel.0) })?;
        }
        Ok(Some(CmEvent {
            kind,
            status,
            private_data,
            depths,
            child,
        }))
    }
}

impl Drop for CmId {
    fn drop(&mut self) {
        // SAFETY: The id is ours, and its events have been acknowledged.
        unsafe { sys::rdma_destroy_id(self.id) };
    }
}

fn kind_of(event: sys::rdma_cm_event_type) -> CmEventKind {
    match event {
        sys::RDMA_CM_EVENT_ADDR_RESOLVED => CmEventKind::AddressResolved,
        sys::RDMA_CM_EVENT_ROUTE_RESOLVED => CmEventKind::RouteResolved,
        sys::RDMA_CM_EVENT_CONNECT_REQUEST => CmEventKind::Request,
        sys::RDMA_CM_EVENT_CONNECT_RESPONSE => CmEventKind::Response,
        sys::RDMA_CM_EVENT_ESTABLISHED => CmEventKind::Established,
        sys::RDMA_CM_EVENT_REJECTED => CmEventKind::Rejected,
        sys::RDMA_CM_EVENT_UNREACHABLE => CmEventKind::Unreachable,
        sys::RDMA_CM_EVENT_CONNECT_ERROR => CmEventKind::ConnectError,
        sys::RDMA_CM_EVENT_DISCONNECTED => CmEventKind::Disconnected,
        other => CmEventKind::Other(other),
    }
}

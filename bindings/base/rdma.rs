// SPDX-License-Identifier: GPL-2.0-only

//! Plain values that pass between the RDMA core's wrappers and the PCI driver below an RDMA driver.
//!
//! The enums have the numbers of the verbs' user ABI, which the wrappers check against the core's.

use core::net::SocketAddr;

/// The state of a QP.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum QpState {
    /// Just created, or reset.
    #[default]
    Reset,
    /// Takes receive requests.
    Init,
    /// Ready to receive.
    Rtr,
    /// Ready to send.
    Rts,
    /// The send queue is draining or drained.
    Sqd,
    /// The send queue of an unreliable QP has failed.
    Sqe,
    /// Failed; work is flushed.
    Error,
}

/// An asynchronous event on a QP.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum QpEvent {
    /// The QP failed, for neither of the next two reasons.
    Fatal = 1,
    /// The peer sent an invalid request.
    InvalidRequest = 2,
    /// The peer broke an access rule.
    AccessError = 3,
    /// The first packet arrived in `Rtr`.
    Established = 4,
    /// The send queue has drained.
    SqDrained = 5,
    /// The failed QP will take no more WQEs from its SRQ.
    LastWqeReached = 16,
}

/// An asynchronous event on an SRQ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum SrqEvent {
    /// The queue has failed, or a message found no request on it.
    Error = 14,
    /// Fewer requests remain than the limit.
    LimitReached = 15,
}

/// What a port has carried.
#[derive(Clone, Copy, Debug)]
pub struct Traffic {
    /// Bytes sent.
    pub sent_bytes: u64,
    /// Packets sent.
    pub sent_packets: u64,
    /// Bytes received.
    pub received_bytes: u64,
    /// Packets received.
    pub received_packets: u64,
}

/// What one side of an iWARP connection states while connecting.
#[derive(Clone, Copy, Debug)]
pub struct ConnParams<'a> {
    /// Incoming reads in flight, seen from this host.
    pub ird: u32,
    /// Outgoing reads in flight, seen from this host.
    pub ord: u32,
    /// The consumer's private data. An event has room for 255 bytes, so a driver must refuse more.
    pub private_data: &'a [u8],
}

/// The route to an iWARP peer. The ports are those on the wire, which `iwpmd` may have changed.
#[derive(Clone, Copy, Debug)]
pub struct Route {
    /// This end.
    pub local: SocketAddr,
    /// The other end.
    pub remote: SocketAddr,
    /// The next hop's Ethernet address; the interface's own for a connection to this host.
    pub next_hop: [u8; 6],
    /// The VLAN id and priority, or 0 for no tag.
    pub vlan_tci: u16,
    /// The TOS or traffic class.
    pub tos: u8,
}

/// Where to listen for iWARP connections.
#[derive(Clone, Copy, Debug)]
pub struct ListenSpec {
    /// The address, which may be unspecified, and the port on the wire.
    pub local: SocketAddr,
    /// Whether a listener on `::` takes only IPv6 connections.
    pub is_afonly: bool,
    /// Whether it takes SYNs even if the host's TCP listens on the same port.
    pub hides_tcp: bool,
    /// The VLAN id and priority of a specific address, or 0 for no tag.
    pub vlan_tci: u16,
    /// The TOS or traffic class of accepted connections.
    pub tos: u8,
    /// The most requests that may wait for an answer.
    pub backlog: u32,
}

/// The network layer of a RoCE path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RoceFlavor {
    /// RoCE v1.
    #[default]
    V1,
    /// RoCE v2 over IPv4.
    V2Ipv4,
    /// RoCE v2 over IPv6.
    V2Ipv6,
}

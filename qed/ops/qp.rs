// SPDX-License-Identifier: GPL-2.0-only

//! Queue pairs.

use crate::{BusAddr, CqId, DpiId, MacAddr, PdId, RemoteAccess, SrqId, XrcdId};
use kernel::prelude::*;

/// The number of a queue pair, as peers and users know it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QpNumber(pub u32);

/// The states of a queue pair.
///
/// On iWARP, `Reset`, `Init` and `Rtr` all mean idle, and `Sqd` means closing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum QpState {
    /// Just created, or wiped.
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
    /// Failed; work is flushed.
    Error,
}

/// The sending half of a queue pair.
#[derive(Clone, Copy)]
pub struct SendQueue<'a> {
    /// The ring, which must outlive the handle.
    pub pages: &'a [BusAddr],
    /// Where requests complete.
    pub cq: CqId,
}

/// The receiving half of a queue pair.
#[derive(Clone, Copy)]
pub enum ReceiveQueue<'a> {
    /// A queue of its own.
    Own {
        /// The ring, which must outlive the handle.
        pages: &'a [BusAddr],
        /// Where requests complete.
        cq: CqId,
    },
    /// A shared queue.
    Shared {
        /// The queue.
        srq: SrqId,
        /// Where requests complete.
        cq: CqId,
    },
    /// Whichever queue of this XRC domain the sender names.
    Xrc(XrcdId),
}

/// A queue pair to create. An XRC initiator has only `send`, an XRC target only `receive`.
pub struct QpSpec<'a> {
    /// The protection domain; an XRC target has none and passes 0.
    pub pd: PdId,
    /// The window through which it will be rung.
    pub dpi: DpiId,
    /// The sending half.
    pub send: Option<SendQueue<'a>>,
    /// The receiving half.
    pub receive: Option<ReceiveQueue<'a>>,
    /// The value that the device copies into each completion entry.
    pub cqe_handle: u64,
    /// Whether every send request completes, signalled or not.
    pub signal_all: bool,
    /// Whether the QP may use the reserved key and fast registration. Kernel consumers only.
    pub privileged: bool,
    /// Whether the user library sends its bursts in the newer format.
    pub edpm_mode: bool,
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

/// The way to a RoCE peer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Path {
    /// The network layer.
    pub flavor: RoceFlavor,
    /// The source GID in wire order; an IPv4 address is its last four bytes.
    pub source_gid: [u8; 16],
    /// The destination GID, likewise.
    pub destination_gid: [u8; 16],
    /// The source Ethernet address.
    pub source_mac: MacAddr,
    /// The destination Ethernet address.
    pub destination_mac: MacAddr,
    /// The VLAN id and priority, or 0 for no tag.
    pub vlan_tci: u16,
    /// The traffic class or TOS.
    pub traffic_class: u8,
    /// The hop limit or TTL.
    pub hop_limit: u8,
    /// The flow label.
    pub flow_label: u32,
    /// The UDP source port of RoCE v2.
    pub udp_source_port: u16,
}

/// A change to a queue pair. `None` keeps a value. iWARP looks only at `state` and `rewind`.
#[derive(Clone, Copy, Debug, Default)]
pub struct QpChange {
    /// The next state.
    pub state: Option<QpState>,
    /// With a move to `Reset` on iWARP: whether the queues will begin at the start of their rings.
    /// If not, a QP that has been in use stays in the error state.
    pub rewind: bool,
    /// What the peer may do.
    pub access: Option<RemoteAccess>,
    /// The partition key itself, not its index.
    pub pkey: Option<u16>,
    /// The way to the peer.
    pub path: Option<Path>,
    /// The path MTU in bytes.
    pub mtu: Option<u16>,
    /// The peer's QP.
    pub destination_qp: Option<QpNumber>,
    /// The first sequence number expected.
    pub rq_psn: Option<u32>,
    /// The first sequence number sent.
    pub sq_psn: Option<u32>,
    /// Incoming reads and atomics in flight.
    pub ird: Option<u8>,
    /// Outgoing reads and atomics in flight.
    pub ord: Option<u8>,
    /// How long to wait for an acknowledgement, in milliseconds; 0 is for ever.
    pub ack_timeout_ms: Option<u32>,
    /// Retries after a timeout.
    pub retry_count: Option<u8>,
    /// Retries after a receiver-not-ready answer.
    pub rnr_retry_count: Option<u8>,
    /// The wait to ask of the peer when not ready, as the InfiniBand code.
    pub min_rnr_timer: Option<u8>,
    /// With a move to `Sqd`: whether to report [`QpEvent::SqDrained`].
    pub notify_drained: bool,
    /// With a move to `Error`: whether to create the halves that the firmware does not know yet,
    /// so that it flushes their queues.
    pub create_missing: bool,
}

/// The part of a queue pair that the firmware changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QpStatus {
    /// The state.
    pub state: QpState,
    /// The next sequence number expected.
    pub rq_psn: u32,
    /// The next sequence number sent.
    pub sq_psn: u32,
    /// In `Sqd`: whether requests are still under way.
    pub draining: bool,
}

/// An event on a queue pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QpEvent {
    /// The first packet arrived in `Rtr`.
    Established,
    /// The send queue has drained.
    SqDrained,
    /// The failed QP will take no more requests from its shared receive queue.
    LastWqeReached,
    /// The peer sent an invalid request.
    InvalidRequest,
    /// The peer broke an access rule.
    AccessError,
    /// The QP failed for another reason.
    Fatal,
}

/// The receiver of a queue pair's events.
pub trait QpEvents: Send + Sync {
    /// Must not sleep.
    fn event(&self, event: QpEvent);
}

/// A queue pair. It may be dropped in any state.
pub trait Qp: Send + Sync {
    /// Its number, which it keeps until it is dropped.
    fn number(&self) -> QpNumber;

    /// The id that send doorbells carry.
    fn sq_icid(&self) -> u16;

    /// The id that receive doorbells carry.
    fn rq_icid(&self) -> u16;

    /// Applies all of `change` or, on failure, none of it.
    ///
    /// The firmware knows a RoCE QP's receiving half from `Rtr` on and its sending half from
    /// `Rts` on. It ignores earlier doorbells, and flushes only the halves that it knows.
    fn modify(&self, change: &QpChange) -> Result;

    /// Asks the firmware how the QP stands.
    fn query(&self) -> Result<QpStatus>;
}

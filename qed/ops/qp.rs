// SPDX-License-Identifier: GPL-2.0-only

//! Queue pairs.

use crate::{CqId, DmaPages, Dpi, MacAddr, PdId, RemoteAccess, RoceFlavor, SrqId, XrcdId};
use kbase::rdma::{QpEvent, QpState};
use kernel::{prelude::*, sync::Arc};

/// The number of a queue pair, as peers and users know it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QpNumber(pub u32);

/// The numbers of a QP.
#[derive(Clone, Copy, Debug)]
pub struct QpIds {
    /// As peers and users know it.
    pub number: QpNumber,
    /// The ICID that send doorbells carry.
    pub sq_icid: u16,
    /// The ICID that receive doorbells carry.
    pub rq_icid: u16,
}

/// The send queue of a QP, which its requester serves.
pub struct SendQueue {
    /// The ring.
    pub ring: Arc<dyn DmaPages>,
    /// Where requests complete.
    pub cq: CqId,
}

/// The receive queue of a QP, which its responder serves.
pub enum ReceiveQueue {
    /// A queue of its own.
    Own {
        /// The ring.
        ring: Arc<dyn DmaPages>,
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
pub struct QpSpec {
    /// The protection domain; an XRC target has none and passes 0.
    pub pd: PdId,
    /// The DPI through which it will be rung.
    pub dpi: Arc<Dpi>,
    /// The send queue.
    pub send: Option<SendQueue>,
    /// The receive queue.
    pub receive: Option<ReceiveQueue>,
    /// The value that the device copies into each CQE.
    pub cqe_handle: u64,
    /// Whether every send request completes, signalled or not.
    pub signal_all: bool,
    /// Whether the QP may use the reserved key and fast registration. Kernel consumers only.
    pub privileged: bool,
    /// Whether the user library writes its EDPM doorbells in the newer format.
    pub edpm_mode: bool,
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

/// A change to a QP. `None` keeps a value. Each value must be within its range, and the device's
/// limits.
///
/// iWARP looks only at `state` and `rewind`. To it `Reset`, `Init` and `Rtr` all mean idle, and
/// `Sqd` means closing.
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
    /// With a move to `Error`: whether to create a requester or responder that the firmware does
    /// not know yet, so that it flushes its queue.
    pub create_missing: bool,
}

impl QpChange {
    /// A change of the state alone.
    pub fn to(state: QpState) -> Self {
        Self {
            state: Some(state),
            ..Default::default()
        }
    }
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

/// The receiver of a queue pair's events.
pub trait QpEvents: Send + Sync {
    /// Called with interrupts off.
    fn event(&self, event: QpEvent);
}

/// For a QP that has no events.
impl QpEvents for () {
    fn event(&self, _: QpEvent) {}
}

/// A queue pair. It may be dropped in any state.
pub trait Qp: Send + Sync {
    /// Its numbers, which it keeps until it is dropped.
    fn ids(&self) -> QpIds;

    /// Applies all of `change` or, on failure, none of it.
    ///
    /// The firmware knows a RoCE QP's responder from `Rtr` on and its requester from `Rts` on. It
    /// ignores earlier doorbells, and flushes only the queues of those that it knows.
    fn modify(&self, change: &QpChange) -> Result;

    /// Asks the firmware how the QP stands.
    fn query(&self) -> Result<QpStatus>;
}

// SPDX-License-Identifier: GPL-2.0-only

//! The device as a whole: limits, port state, counters and doorbells.

use kbase::doorbell::{DoorbellReg, Width};
use kernel::prelude::*;

/// The RDMA protocol of a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    /// RoCE v1 and v2.
    Roce,
    /// iWARP.
    Iwarp,
}

/// Limits and identity of the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceAttributes {
    /// The protocol.
    pub transport: Transport,
    /// The PCI vendor id.
    pub vendor_id: u16,
    /// The PCI device id.
    pub device_id: u16,
    /// The chip revision.
    pub hw_revision: u32,
    /// The firmware version, most significant part first.
    pub fw_version: [u8; 4],
    /// The node and system image GUID, in wire order.
    pub guid: [u8; 8],
    /// The number of completion vectors.
    pub vectors: u16,
    /// Whether user space may send doorbell bursts (DPM).
    pub dpm: bool,
    /// Whether PCIe atomic operations reach host memory.
    pub atomics: bool,
    /// SGEs in a send, receive or shared receive request.
    pub max_sge: u32,
    /// Bytes of inline data in a send request.
    pub max_inline: u32,
    /// Requests in a send, receive or shared receive queue.
    pub max_wqe: u32,
    /// Pages of a send queue.
    pub max_sq_pages: u32,
    /// Pages of a receive queue.
    pub max_rq_pages: u32,
    /// Entries in a completion queue.
    pub max_cqe: u32,
    /// Incoming reads and atomics in flight on a QP.
    pub max_ird: u8,
    /// Outgoing reads and atomics in flight on a QP.
    pub max_ord: u8,
    /// Queue pairs.
    pub max_qp: u32,
    /// Completion queues.
    pub max_cq: u32,
    /// Shared receive queues, not counting XRC.
    pub max_srq: u32,
    /// Memory keys.
    pub max_mr: u32,
    /// Protection domains.
    pub max_pd: u32,
    /// Doorbell windows.
    pub max_dpis: u32,
    /// Bytes in a memory region.
    pub max_mr_size: u64,
    /// Bytes in a message.
    pub max_message_size: u32,
    /// A bit for each page size that a memory region may use.
    pub page_sizes: u64,
    /// Those among which the driver chooses for a process's region.
    pub region_page_sizes: u64,
    /// The longest delay of an acknowledgement, as the InfiniBand exponent.
    pub ack_delay: u8,
    /// The local key under which privileged QPs may use bus addresses.
    pub reserved_lkey: u32,
}

/// The state of the port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PortAttributes {
    /// Whether the firmware takes verbs.
    pub is_running: bool,
    /// The link speed in Mbit/s.
    pub speed: u32,
}

/// A change to the port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PortEvent {
    /// The device dropped doorbells. Ring each again with its last value.
    DoorbellsLost,
    /// The firmware is about to stop, maybe by a reset. Keep processes off the doorbell BAR.
    ///
    /// It may come twice, and at the same time as any other event.
    Stopping,
    /// The firmware touches no queue or buffer any more, and completes nothing.
    Stopped,
    /// The lasting CQs and SRQs are about to be made again. Rewind their rings.
    Starting,
    /// They exist, and doorbells may be rung again.
    Started,
    /// The port takes verbs and connections again.
    Ready,
}

/// The receiver of port events.
pub trait PortEvents: Send + Sync {
    /// Called in process context, perhaps under the RTNL lock. It must not wait for a ramrod.
    fn event(&self, event: PortEvent);
}

/// RDMA traffic through the port.
#[derive(Clone, Copy, Debug, Default)]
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

/// The error counters of a RoCE port. Where other drivers have one too, it has their name.
pub const ROCE_ERRORS: [&CStr; 16] = [
    c"silent_drops",
    c"rnr_naks_sent",
    c"retransmits",
    c"icrc_errors",
    c"implied_nak_seq_err",
    c"duplicate_request",
    c"local_ack_timeout_err",
    c"out_of_sequence",
    c"packet_seq_err",
    c"rnr_nak_retry_err",
    c"resp_remote_access_errors",
    c"req_cqe_error",
    c"req_remote_access_errors",
    c"req_remote_invalid_request",
    c"resp_cqe_error",
    c"resp_local_length_error",
];

/// Objects in use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Doorbell windows.
    pub dpis: u32,
    /// Protection domains.
    pub pds: u32,
    /// Completion queues.
    pub cqs: u32,
    /// Queue pairs.
    pub qps: u32,
    /// Shared receive queues, XRC included.
    pub srqs: u32,
    /// Memory keys.
    pub keys: u32,
}

/// The number of a doorbell window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DpiId(pub u16);

/// One user's part of the doorbell BAR.
pub trait Dpi: Send + Sync {
    /// The number under which queues name this window.
    fn id(&self) -> DpiId;

    /// The window's physical address, for mapping it into user space.
    fn address(&self) -> u64;

    /// The window's size in bytes.
    fn size(&self) -> u32;

    /// How many writers can burst through the window at once.
    fn wid_count(&self) -> u16;

    /// A doorbell of the window, which must outlive it. It is silent while the firmware is stopped.
    fn register(&self, offset: u32, width: Width) -> Result<DoorbellReg>;
}

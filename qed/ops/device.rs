// SPDX-License-Identifier: GPL-2.0-only

//! The device as a whole: limits, port state, counters and doorbells.

use crate::Owned;
use kbase::doorbell::{DoorbellBar, DoorbellReg, Width};
use kernel::{prelude::*, sync::Arc};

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
    /// Whether processes may use DPM (doorbell push mode), in which a doorbell carries the WQE
    /// itself.  Its two formats are the legacy LDPM and the enhanced EDPM.
    pub dpm: bool,
    /// Whether libqedr may too, though it does not record them. The devlink parameter is
    /// `doorbell_bursts`.
    pub unrecorded_dpm: bool,
    /// Whether processes may have memory windows.
    pub windows: bool,
    /// Whether a process's QP that is destroyed with unfinished requests may be reset, not flushed.
    pub reset_on_destroy: bool,
    /// Whether PCIe atomic operations reach host memory.
    pub atomics: bool,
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
    /// DPIs.
    pub max_dpis: u32,
    /// The page sizes among which the driver chooses for a process's region.
    pub region_page_sizes: u64,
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

/// The receiver of port events. It runs in process context, perhaps under RTNL, and must not wait
/// for a ramrod.
pub type PortEvents = dyn Fn(PortEvent) + Send + Sync;

/// The number of a [`Dpi`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DpiId(pub u16);

/// A DPI (doorbell page index): one user's part of the doorbell BAR. The device takes a queue's
/// doorbells only through the DPI that it was created with.
pub struct Dpi {
    /// The number under which queues name it.
    pub number: Owned<DpiId>,
    /// The BAR. Its doorbells do nothing while the firmware is stopped.
    pub bar: Arc<DoorbellBar>,
    /// Where it starts in the BAR.
    pub start: u32,
    /// Its size in bytes.
    pub size: u32,
    /// How many WIDs it has: parts through each of which one CPU can write a DPM doorbell.
    pub wid_count: u16,
}

impl Dpi {
    /// The doorbell at `offset`.
    pub fn register(&self, offset: u32, width: Width) -> Result<DoorbellReg> {
        if offset >= self.size {
            return Err(EINVAL);
        }
        DoorbellReg::new(&self.bar, self.start as usize + offset as usize, width)
    }
}

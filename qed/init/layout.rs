// SPDX-License-Identifier: GPL-2.0-only

//! How the function's CIDs, queues and ILT lines are shared out.
//!
//! The adapter keeps most of its state in host memory, which it reaches through the ILT (internal
//! lookup table), a table of 64 KiB pages ("lines"). The amounts are those that the C drivers
//! reserve, also for features that this driver lacks, because every later offset depends on them.

use core::ops::Range;

use kernel::fmt;
use qed_hsi::{common::*, rdma::*};

use super::pqs::{PqKind, Pqs};
use crate::{hw::Protocol, mcp::Personality};

/// The size of an ILT page.
pub(crate) const LINE_SIZE: u32 = 64 << 10;

/// The largest connection context of any protocol, storage ones included, in whole 128 bytes.
pub(super) const CONNECTION_SIZE: u32 = 1280;
pub(super) const CONNECTIONS_PER_LINE: u32 = LINE_SIZE / CONNECTION_SIZE;

/// A storage task context. None is allocated, but the engine is set up for every function on it.
pub(super) const STORAGE_TASK_SIZE: u32 = 640;
/// An RDMA task context, which describes a memory region.
pub(super) const TASK_SIZE: u32 = 320;
pub(super) const TASKS_PER_LINE: u32 = LINE_SIZE / TASK_SIZE;

pub(super) const SRQS_PER_LINE: u32 = LINE_SIZE / size_of::<RdmaSrqContext>() as u32;
pub(super) const SEARCHER_ENTRY_SIZE: u32 = 64;
const TIMER_SIZE: u32 = 4;

/// The doorbell block tells protocols apart in steps of this many ids.
pub(super) const CID_STEP: u32 = 16;
/// The timers block scans in steps of this many ids.
const TIMER_STEP: u32 = 128;

const QUEUE_PAIRS: u32 = 8192;
const SRQS: u32 = 8192;
/// One line's worth.
const XRC_SRQS: u32 = LINE_SIZE / size_of::<RdmaXrcSrqContext>() as u32;
/// The SPQ and the LL2 queues.
const CORE_CIDS: u32 = CID_STEP;
/// A receive queue, an XDP queue and a transmit queue for each traffic class.
const CIDS_PER_ETH_CHANNEL: u32 = 2 + NUM_PHYS_TCS_4PORT_K2;
/// Ethernet connections of a virtual function. Each has a line; one is set aside even for none.
pub(super) const VF_CIDS: u32 = 48;
pub(super) const LINES_PER_VF: u32 = VF_CIDS.div_ceil(CONNECTIONS_PER_LINE);
/// Searcher entries for flow steering, which a function with two engines goes without.
pub(super) const FLOW_FILTERS: u32 = 256;

/// PQs that serve the storms rather than the wire.
pub(super) const OTHER_PQS: u32 = 4;

/// The function was granted less than it needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shortage {
    pub(super) of: &'static str,
    pub(super) needed: u32,
    pub(super) granted: u32,
}

impl fmt::Display for Shortage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (granted, of, needed) = (self.granted, self.of, self.needed);
        write!(f, "{granted} {of}, but the function needs {needed}")
    }
}

/// The lines of each user of the ILT, in table order. A range may be empty.
#[derive(Clone, Default)]
pub(super) struct Lines {
    pub(super) connections: Range<u32>,
    pub(super) vf_connections: Range<u32>,
    pub(super) tasks: Range<u32>,
    pub(super) queues: Range<u32>,
    pub(super) searcher: Range<u32>,
    pub(super) timers: Range<u32>,
    pub(super) srqs: Range<u32>,
}

impl Lines {
    pub(super) fn all(&self) -> Range<u32> {
        self.connections.start..self.srqs.end
    }
}

pub(crate) struct IltLayout {
    pub(super) personality: Personality,
    pub(super) vfs: Range<u32>,
    flow_filters: u32,
    pub(crate) tasks: u32,
    pub(crate) queues: Pqs,
    pub(super) lines: Lines,
}

impl IltLayout {
    /// Fits the function into the granted `lines` and `pqs`, which must lie within the chip's.
    /// `limiters` is empty unless RoCE is to use them.
    pub(super) fn new(
        personality: Personality,
        ports: u8,
        lines: Range<u32>,
        pqs: Range<u32>,
        limiters: Range<u32>,
        vfs: Range<u32>,
        flow_filters: u32,
    ) -> Result<Self, Shortage> {
        let queues = Pqs::new(personality, ports, pqs.clone(), limiters, vfs.len() as u32);
        let queues = queues.map_err(|needed| Shortage {
            of: "transmit queues",
            needed,
            granted: pqs.len() as u32,
        })?;
        let mut layout = Self {
            personality,
            vfs,
            flow_filters,
            tasks: 0,
            queues,
            lines: Lines::default(),
        };
        layout.tasks = layout.if_rdma(RDMA_MAX_TIDS);
        layout.lines = layout.place(lines.start);

        // Memory regions give way when lines are short, down to one line of them.
        let excess = layout.lines.all().end.saturating_sub(lines.end);
        if excess > 0 {
            let fewest = layout.if_rdma(TASKS_PER_LINE);
            layout.tasks = fewest.max(layout.tasks.saturating_sub(excess * TASKS_PER_LINE));
            layout.lines = layout.place(lines.start);
        }
        if layout.lines.all().end > lines.end {
            return Err(Shortage {
                of: "ILT lines",
                needed: layout.lines.all().len() as u32,
                granted: lines.len() as u32,
            });
        }
        Ok(layout)
    }

    fn place(&self, first: u32) -> Lines {
        let mut next = first;
        let mut take = |count: u32, per_line: u32| {
            let start = next;
            next += count.div_ceil(per_line);
            start..next
        };
        let tx_pages = self.queues.iter().map(|queue| self.tx_queue_pages(queue));
        // The C driver also counts each virtual function's queue as one of its own.
        let unused = self.vfs.len() as u32 * queue_pages(self.cid_count());
        let queue_pages = tx_pages.sum::<u32>() + unused + self.other_queue_pages() * OTHER_PQS;
        Lines {
            connections: take(self.cid_count(), CONNECTIONS_PER_LINE),
            vf_connections: take(self.vfs.len().max(1) as u32 * LINES_PER_VF, 1),
            tasks: take(self.tasks, TASKS_PER_LINE),
            queues: take(queue_pages, LINE_SIZE / 4096),
            searcher: take(self.searcher_buckets(), LINE_SIZE / SEARCHER_ENTRY_SIZE),
            timers: take(self.timer_count(), LINE_SIZE / TIMER_SIZE),
            srqs: take(self.srq_count(), SRQS_PER_LINE),
        }
    }

    fn if_rdma(&self, count: u32) -> u32 {
        self.personality.protocol().map_or(0, |_| count)
    }

    /// The number of CIDs of the protocol with number `id`.
    fn protocol_cid_count(&self, id: u8) -> u32 {
        match (id, self.personality) {
            // Two for a queue pair, in whole lines, since those are allocated on demand.
            (PROTOCOLID_ROCE, Personality::Roce) => {
                (2 * QUEUE_PAIRS).next_multiple_of(CONNECTIONS_PER_LINE * CID_STEP)
            }
            (PROTOCOLID_IWARP, Personality::Iwarp) => QUEUE_PAIRS,
            (PROTOCOLID_CORE, _) => CORE_CIDS,
            (PROTOCOLID_ETH, Personality::Ethernet) => 128 * CIDS_PER_ETH_CHANNEL,
            (PROTOCOLID_ETH, _) => 64 * CIDS_PER_ETH_CHANNEL,
            _ => 0,
        }
    }

    /// Where the CIDs of protocol number `id` end. Protocols follow in numerical order.
    pub(super) fn cid_end(&self, id: u8) -> u32 {
        (0..=id).map(|id| self.protocol_cid_count(id)).sum()
    }

    pub(crate) fn cids(&self, protocol: Protocol) -> Range<u32> {
        let end = self.cid_end(protocol.id());
        end - self.protocol_cid_count(protocol.id())..end
    }

    pub(super) fn cid_count(&self) -> u32 {
        self.cid_end(PROTOCOLID_IWARP)
    }

    pub(crate) fn xrc_srq_count(&self) -> u32 {
        self.if_rdma(XRC_SRQS)
    }

    /// SRQs of both kinds.
    pub(crate) fn srq_count(&self) -> u32 {
        self.if_rdma(XRC_SRQS + SRQS)
    }

    /// Timers are indexed by CID, so they cover all ids up to the last RDMA one.
    pub(super) fn timer_count(&self) -> u32 {
        let rdma = self.personality.protocol();
        rdma.map_or(0, |rdma| self.cids(rdma).end.next_multiple_of(TIMER_STEP))
    }

    /// The most flows that the searcher must find by their addresses and ports. The searcher is the
    /// hash table that maps a packet to its CID.
    pub(super) fn searcher_entries(&self) -> u32 {
        self.protocol_cid_count(PROTOCOLID_IWARP) + self.flow_filters
    }

    pub(super) fn searcher_buckets(&self) -> u32 {
        match self.searcher_entries() {
            0 => 0,
            entries => entries.next_power_of_two(),
        }
    }

    /// The 4 KiB pages of a transmit PQ, in which every connection may wait at once.
    pub(super) fn tx_queue_pages(&self, queue: PqKind) -> u32 {
        match queue {
            PqKind::Virtual => queue_pages(VF_CIDS),
            _ => queue_pages(self.cid_count()),
        }
    }

    /// The same for each of the other PQs, in which tasks wait too.
    pub(super) fn other_queue_pages(&self) -> u32 {
        queue_pages(self.cid_count() + self.tasks)
    }

    /// The lines that need memory from the start. The rest get it on first use, or never.
    pub(super) fn initial_lines(&self) -> impl Iterator<Item = u32> {
        let Lines {
            connections,
            queues,
            timers,
            ..
        } = &self.lines;
        let roce_lines = self.cid_end(PROTOCOLID_ROCE) / CONNECTIONS_PER_LINE;
        let end = connections.end + self.vfs.len() as u32 * LINES_PER_VF;
        (connections.start + roce_lines..end).chain(queues.start..timers.end)
    }
}

fn queue_pages(entries: u32) -> u32 {
    ((entries + 1) * QM_PQ_ELEMENT_SIZE).div_ceil(4096)
}

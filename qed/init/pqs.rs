// SPDX-License-Identifier: GPL-2.0-only

//! The function's PQs (physical queues), in which connections wait for their turn to transmit.

use crate::{hw::Cid, mcp::Personality};
use core::{iter, ops::Range};
use qed_hsi::{
    common::*,
    mfw::{DCBX_TCP_OOO_K2_4PORT_TC, DCBX_TCP_OOO_TC},
    roce::ROCE_DCQCN_RP_MAX_QPS,
};

/// The traffic classes that have PQs, whatever the number of ports.
const CLASSES: u8 = NUM_PHYS_TCS_4PORT_K2 as u8;

/// What a PQ is for. A `u8` is a traffic class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PqKind {
    /// One of those that have a rate limiter each, for DCQCN. They replace the two RDMA kinds.
    Limited(u32),
    Eth(u8),
    /// Frames that do not leave the adapter, and ramrods.
    Loopback,
    /// iWARP segments that the driver feeds back in order.
    OutOfOrder,
    /// TCP acknowledgements of iWARP connections.
    PureAck,
    Offload(u8),
    LowLatency(u8),
    /// Set aside for a virtual function.
    Virtual,
}

/// The traffic classes that DCBX gives to kinds of PQ, in place of their own.
#[derive(Clone, Copy, Default)]
pub(crate) struct Classes {
    pub(crate) offload: Option<u8>,
    pub(crate) out_of_order: Option<u8>,
}

#[derive(Clone, Copy)]
pub(super) struct Pq {
    pub(super) id: u32,
    pub(super) kind: PqKind,
    pub(super) class: u32,
    pub(super) limiter: Option<u32>,
}

/// A run of PQs with consecutive ids.
#[derive(Clone, Copy)]
pub(crate) struct Pqs {
    first: u32,
    personality: Personality,
    /// How many traffic classes have RDMA PQs of their own.
    rdma_classes: u8,
    first_limiter: u32,
    /// Zero, or a power of two.
    limiters: u32,
    four_ports: bool,
    vfs: u32,
}

impl Pqs {
    /// Lays the PQs out in `granted`, or returns how many it takes at least.
    ///
    /// If there are `limiters`, RoCE gets as many rate-limited PQs as fit.
    pub(super) fn new(
        personality: Personality,
        ports: u8,
        granted: Range<u32>,
        limiters: Range<u32>,
        vfs: u32,
    ) -> Result<Self, u32> {
        let fewest = Self {
            first: granted.start,
            personality,
            rdma_classes: 1,
            first_limiter: limiters.start,
            limiters: 0,
            four_ports: u32::from(ports) == MAX_NUM_PORTS_K2,
            vfs,
        };
        let per_class = Self {
            rdma_classes: CLASSES,
            ..fewest
        };
        let fits = |queues: Self| queues.count() as usize <= granted.len();
        if let Some(most) = (limiters.len() as u32).checked_ilog2() {
            let limited = |log: u32| Self {
                rdma_classes: 0,
                limiters: ROCE_DCQCN_RP_MAX_QPS.min(1 << log),
                ..fewest
            };
            let largest = (0..=most).map(limited).rfind(|&queues| fits(queues));
            largest.ok_or(limited(0).count())
        } else if personality == Personality::Roce && fits(per_class) {
            Ok(per_class)
        } else if fits(fewest) {
            Ok(fewest)
        } else {
            Err(fewest.count())
        }
    }

    /// Every PQ, in the order of their ids.
    pub(super) fn iter(self) -> impl Iterator<Item = PqKind> {
        let (tcp, offload, low_latency): (&[PqKind], u8, u8) = match self.personality {
            Personality::Ethernet => (&[], 0, 0),
            Personality::Roce => (&[], self.rdma_classes, self.rdma_classes),
            Personality::Iwarp => (&[PqKind::OutOfOrder, PqKind::PureAck], self.rdma_classes, 0),
        };
        // The firmware expects the rate-limited ones first.
        (0..self.limiters)
            .map(PqKind::Limited)
            .chain((0..CLASSES).map(PqKind::Eth))
            .chain(iter::once(PqKind::Loopback))
            .chain(tcp.iter().copied())
            .chain((0..offload).map(PqKind::Offload))
            .chain((0..low_latency).map(PqKind::LowLatency))
            .chain((0..self.vfs).map(|_| PqKind::Virtual))
    }

    pub(super) fn count(self) -> u32 {
        self.iter().count() as u32
    }

    pub(super) fn ids(self) -> Range<u32> {
        self.first..self.first + self.count()
    }

    /// The engine's ids of the rate limiters in use.
    pub(crate) fn limiters(self) -> Range<u32> {
        self.first_limiter..self.first_limiter + self.limiters
    }

    /// Every PQ, as the queue manager sees it.
    pub(super) fn physical(self, classes: Classes) -> impl Iterator<Item = Pq> {
        let offload = move |own: u8| classes.offload.unwrap_or(own).into();
        let out_of_order = match self.four_ports {
            true => DCBX_TCP_OOO_K2_4PORT_TC,
            false => DCBX_TCP_OOO_TC,
        };
        (self.first..).zip(self.iter()).map(move |(id, kind)| Pq {
            id,
            kind,
            class: match kind {
                PqKind::Eth(class) => class.into(),
                PqKind::Offload(class) | PqKind::LowLatency(class) => offload(class),
                PqKind::PureAck | PqKind::Limited(_) => offload(0),
                PqKind::Loopback => PURE_LB_TC,
                PqKind::OutOfOrder => classes.out_of_order.map_or(out_of_order, Into::into),
                PqKind::Virtual => 0,
            },
            limiter: match kind {
                PqKind::Limited(index) => Some(self.first_limiter + index),
                // Not one of ours, but the PQ never carries anything.
                PqKind::Virtual => Some(0),
                _ => None,
            },
        })
    }

    /// The number by which contexts and ramrods name `queue`.
    ///
    /// A class without a PQ of its own shares that of class 0, and a kind that this
    /// personality lacks shares the function's first PQ.
    pub(super) fn number(self, queue: PqKind) -> u16 {
        let class_0 = match queue {
            PqKind::Offload(_) => PqKind::Offload(0),
            PqKind::LowLatency(_) => PqKind::LowLatency(0),
            _ => PqKind::Eth(0),
        };
        let find = |wanted| self.iter().position(|queue| queue == wanted);
        let index = find(queue).or_else(|| find(class_0)).unwrap_or(0);
        (CM_TX_PQ_BASE + self.first + index as u32) as u16
    }

    /// The regular and the low-latency PQ of the RoCE QP with this `cid` and `class`.
    pub(crate) fn of_roce_qp(self, cid: Cid, class: u8) -> [u16; 2] {
        // The firmware finds the limiter to slow down by the same rule.
        let queues = match (cid.0 / 2).checked_rem(self.limiters) {
            Some(limiter) => [PqKind::Limited(limiter); 2],
            None => [PqKind::Offload(class), PqKind::LowLatency(class)],
        };
        queues.map(|queue| self.number(queue))
    }
}

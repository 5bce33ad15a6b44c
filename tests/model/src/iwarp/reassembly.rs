// SPDX-License-Identifier: GPL-2.0-only

//! From arriving segments to whole FPDUs.
//!
//! Like the chip, the model places only an FPDU that starts a segment and ends within it. The host
//! gets every other byte, out of order or unaligned, and the model goes on with what comes back.

use std::collections::VecDeque;

use qed_hsi::iwarp::*;
use qed_hsi::tcp::*;
use zerocopy::transmute;

use super::connection::{ConnectionCx, Stage};
use super::isles::{Isles, Placement};
use super::ll2_queue::Ll2Queue;
use super::mpa::{self, Frame};
use super::segment::{Route, Segment};
use crate::packet::be16;
use crate::rdma::Context;
use crate::require;
use crate::violation::Result;

/// With `recut` on, this share of unaligned segments claims to be at the TCP window's edge.
const EDGE_PERCENT: f64 = 10.0;

pub struct Reassembly {
    ooo: Ll2Queue,
    unaligned: Ll2Queue,
    mpa_frame: Vec<u8>,
    isles: Isles,
    /// Bytes that the host has yet to return from its isles, and that are no longer wanted.
    unwanted: u64,
    /// A copy of what the host is aligning. It serves only to check what comes back.
    at_aligner: VecDeque<u8>,
    host_involved: bool,
}

impl Reassembly {
    pub fn new(ooo: Ll2Queue, unaligned: Ll2Queue) -> Self {
        Self {
            ooo,
            unaligned,
            mpa_frame: Vec::new(),
            isles: Isles::default(),
            unwanted: 0,
            at_aligner: VecDeque::new(),
            host_involved: false,
        }
    }

    pub fn withheld(&self) -> u64 {
        self.at_aligner.len() as u64
    }

    fn next_unaligned_size(&self) -> Option<usize> {
        Some(mpa::fpdu_size(u16::from_be_bytes([
            *self.at_aligner.front()?,
            *self.at_aligner.get(1)?,
        ])))
    }

    /// The host has a whole FPDU that it has not yet returned.
    pub fn awaits_host(&self) -> bool {
        self.next_unaligned_size()
            .is_some_and(|size| size <= self.at_aligner.len())
    }

    pub fn flush(&mut self, cx: &mut Context<'_>, cid: u32) -> Result {
        let involved = self.host_involved;
        *self = Self::new(self.ooo, self.unaligned);
        if !involved {
            return Ok(());
        }
        cx.chip.count("iwarp-flushes");
        let cid = cid.into();
        let isles = OooOpaque {
            cid,
            ooo_opcode: TCP_EVENT_DELETE_ISLES,
            ..Default::default()
        };
        self.ooo.flush(cx, transmute!(isles))?;
        let flags = UNALIGNED_OPAQUE_DATA_CONNECTION_CLOSED.flag(true);
        self.unaligned.flush(
            cx,
            transmute!(UnalignedOpaqueData {
                cid,
                flags,
                ..Default::default()
            }),
        )
    }
}

impl ConnectionCx<'_, '_> {
    fn takes_fpdus(&self) -> bool {
        self.is_established() || self.connection.stage == Stage::AwaitingRtr
    }

    fn frame_for_host(&self, segment: &Segment) -> Vec<u8> {
        let route = self.connection.route;
        segment.to_frame(&Route {
            from: route.to,
            to: route.from,
            ..route
        })
    }

    /// Takes a segment from the network.
    pub fn arrive(&mut self, mut segment: Segment) -> Result {
        let (now, connection) = (self.cx.chip.now, &mut *self.connection);
        if !connection.tcp.arrive(&segment, now) {
            return Ok(());
        }
        let start = connection.tcp.position(segment.sequence);
        let end = start + segment.payload.len() as i64;
        let plan = connection.reassembly.isles.plan(
            connection.tcp.received(),
            start.max(0) as u64..end.max(0) as u64,
        );
        let plan = plan.filter(|_| !connection.tcp.peer_has_closed());
        let Some(plan) = plan.filter(|plan| plan.operation == TCP_EVENT_NOP || self.takes_fpdus())
        else {
            self.connection.tcp.repeat_ack(now);
            return Ok(());
        };
        let mut segment = segment.split_off((plan.range.start as i64 - start) as usize);
        segment
            .payload
            .truncate((plan.range.end - plan.range.start) as usize);
        if plan.operation == TCP_EVENT_NOP {
            if !plan.dropped.is_empty() {
                let opaque = self.note_placement(&plan);
                self.connection
                    .reassembly
                    .ooo
                    .post_opaque(self.cx, opaque)?;
                self.record_placement(&plan);
            }
            return self.in_order(&segment).map(drop);
        }
        let (frame, opaque) = (self.frame_for_host(&segment), self.note_placement(&plan));
        if self
            .connection
            .reassembly
            .ooo
            .deliver(self.cx, &frame, opaque)?
        {
            self.record_placement(&plan);
        }
        if plan.isle != 0 {
            self.connection.tcp.repeat_ack(now);
        }
        Ok(())
    }

    fn note_placement(&self, plan: &Placement) -> [u8; 8] {
        transmute!(OooOpaque {
            cid: self.connection.cid.into(),
            drop_isle: if plan.dropped.is_empty() {
                0
            } else {
                plan.dropped.start as u8 + 1
            },
            drop_size: plan.dropped.len() as u8,
            ooo_opcode: plan.operation,
            ooo_isle: plan.isle,
        })
    }

    fn record_placement(&mut self, plan: &Placement) {
        self.connection.reassembly.isles.apply(plan);
        self.connection.reassembly.host_involved = true;
        self.cx
            .chip
            .count_many("iwarp-islands-dropped", plan.dropped.len() as u64);
        self.cx.chip.count(match (plan.operation, plan.isle) {
            (TCP_EVENT_ADD_NEW_ISLE, _) => "iwarp-islands-new",
            (TCP_EVENT_ADD_ISLE_LEFT, _) => "iwarp-islands-left",
            (TCP_EVENT_ADD_ISLE_RIGHT, _) => "iwarp-islands-right",
            (TCP_EVENT_JOIN, 0) => "iwarp-islands-released",
            (TCP_EVENT_JOIN, _) => "iwarp-islands-joined",
            (TCP_EVENT_ADD_PEN, _) => "iwarp-islands-in-order",
            _ => return,
        });
    }

    /// Takes a segment that the host has released from its isles.
    pub fn released(&mut self, segment: &Segment) -> Result {
        let (tcp, reassembly) = (&self.connection.tcp, &mut self.connection.reassembly);
        let len = segment.payload.len() as u64;
        if reassembly.unwanted > 0 {
            reassembly.unwanted = reassembly.unwanted.saturating_sub(len);
            return Ok(());
        }
        let (position, expected, limit) = (
            tcp.position(segment.sequence),
            tcp.received(),
            reassembly.isles.released(),
        );
        let in_turn = position == expected as i64 && expected + len <= limit;
        require!(
            self.cx.chip,
            in_turn,
            "iwarp-islands",
            "{len} bytes at {position} came back; {expected}..{limit} are due"
        );
        if !self.in_order(segment)? {
            self.connection.reassembly.unwanted = limit - (expected + len);
            self.connection.reassembly.isles.forget_released();
        }
        Ok(())
    }

    /// Takes the next bytes of the stream, and says whether it could take them all.
    fn in_order(&mut self, segment: &Segment) -> Result<bool> {
        let (payload, mut taken) = (&segment.payload[..], 0);
        while matches!(
            self.connection.stage,
            Stage::AwaitingRequest | Stage::AwaitingReply
        ) && taken < payload.len()
        {
            let frame = &mut self.connection.reassembly.mpa_frame;
            let part = &payload[taken..payload.len().min(taken + Frame::missing(frame))];
            frame.extend(part);
            taken += part.len();
            if Frame::missing(frame) == 0 {
                let frame = std::mem::take(frame);
                self.mpa_frame(&frame)?;
            }
        }
        let aligned = be16(payload, 0).and_then(|length| payload.get(..mpa::fpdu_size(length)));
        if let Some(fpdu) = aligned.filter(|_| {
            taken == 0 && self.takes_fpdus() && self.connection.reassembly.at_aligner.is_empty()
        }) {
            taken = fpdu.len();
            self.fpdu(fpdu)?;
        }
        let rest_goes_up = taken < payload.len() && self.takes_fpdus();
        if self.connection.stage == Stage::Gone
            || rest_goes_up && self.pass_to_aligner(segment, taken)?
        {
            taken = payload.len();
        }
        self.connection.tcp.accept(taken, self.cx.chip.now);
        Ok(taken == payload.len())
    }

    /// Gives the host a segment to align from `offset` on, if it has a buffer.
    fn pass_to_aligner(&mut self, segment: &Segment, offset: usize) -> Result<bool> {
        let (frame, rest) = (self.frame_for_host(segment), &segment.payload[offset..]);
        let connection = &mut *self.connection;
        let at_edge = connection.reassembly.withheld() + rest.len() as u64
            >= connection.tcp.window()
            || self.cx.chip.settings.recut > 0.0 && connection.segment_faults.chance(EDGE_PERCENT);
        let opaque = UnalignedOpaqueData {
            first_mpa_offset: (offset as u16).into(),
            tcp_payload_offset: (frame.len() - segment.payload.len()) as u8,
            flags: UNALIGNED_OPAQUE_DATA_PKT_REACHED_WIN_RIGHT_EDGE.flag(at_edge),
            cid: connection.cid.into(),
        };
        if !connection
            .reassembly
            .unaligned
            .deliver(self.cx, &frame, transmute!(opaque))?
        {
            return Ok(false);
        }
        let before = connection.reassembly.at_aligner.len();
        connection.reassembly.at_aligner.extend(rest);
        connection.reassembly.host_involved = true;
        self.cx.chip.count("iwarp-unaligned");
        self.count_cuts(before);
        Ok(true)
    }

    /// Counts which of the aligner's cases the unaligned bytes from `start` on are.
    fn count_cuts(&mut self, start: usize) {
        let at_aligner = &self.connection.reassembly.at_aligner;
        let mut at = 0;
        while at < at_aligner.len() {
            let length = at_aligner
                .get(at + 1)
                .map(|&low| u16::from_be_bytes([at_aligner[at], low]));
            let end = length.map_or(usize::MAX, |length| at + mpa::fpdu_size(length));
            let case = match (at >= start, end <= at_aligner.len()) {
                (false, true) => (end > start).then_some("iwarp-cut-completed"),
                (false, false) => Some("iwarp-cut-continued"),
                (true, true) => Some("iwarp-cut-packed"),
                (true, false) if length.is_none() => Some("iwarp-cut-in-length"),
                (true, false) if end - at_aligner.len() < 4 => Some("iwarp-cut-in-crc"),
                (true, false) => Some("iwarp-cut-partial"),
            };
            case.into_iter().for_each(|case| self.cx.chip.count(case));
            at = end;
        }
    }

    /// Takes an FPDU that the host has aligned.
    pub fn aligned(&mut self, fpdu: &[u8]) -> Result {
        let reassembly = &mut self.connection.reassembly;
        let (len, due) = (
            fpdu.len(),
            reassembly
                .next_unaligned_size()
                .filter(|_| reassembly.awaits_host()),
        );
        require!(
            self.cx.chip,
            due == Some(len),
            "iwarp-aligner",
            "{len} bytes came back; the FPDU due has {due:?}"
        );
        let faithful = reassembly.at_aligner.drain(..len).eq(fpdu.iter().copied());
        require!(
            self.cx.chip,
            faithful,
            "iwarp-aligner",
            "an FPDU of {len} bytes came back changed"
        );
        self.fpdu(fpdu)
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! The job that serves the out-of-order queue and the unaligned queue.
//!
//! Each run is bounded: the device can fill only the buffers that it had at the last commit.

use super::{
    cm::{Cm, Trouble},
    endpoint::Input,
    loopback::{piece_of, Ll2Loopback},
    proto::{
        aligner::{AlignerIo, Piece, Progress, Segment, Stream},
        isles::{Isles, Placement},
        ooo_usage::OooUsage,
    },
};
use crate::{
    ll2::{Completion, Frame, Role},
    rdma::RdmaResources,
};
use kbase::work::{Queue, Work, Worker};
use kernel::{
    fmt,
    prelude::*,
    sync::{atomic::Relaxed, Arc},
};
use qed_hsi::{
    iwarp::{UnalignedOpaqueData, UNALIGNED_OPAQUE_DATA_PKT_REACHED_WIN_RIGHT_EDGE},
    ll2::{CORE_TX_BD_DATA_FORCE_VLAN_MODE, CORE_TX_BD_DATA_L4_PROTOCOL},
    spq::IWARP_LL2_IN_ORDER_TX_QUEUE,
    tcp::*,
};
use zerocopy::transmute;

/// How many connections can have a whole TCP window out of order at once.
const WINDOWS: u32 = 16;

/// Opens both queues, and serves them until the result is dropped. `window` is TCP's, in bytes.
pub(super) fn start(cm: &Arc<Cm>, window: u32) -> Result<Worker> {
    let work = &Work::new(&Queue::for_reclaim(c"qed_rs_segments")?)?;
    let rdma = &cm.tables.rdma;
    let connections = rdma.cids.end() as usize;
    // Sized for standard frames, because the MTU may fall while the queues run.
    let buffers = u16::try_from(WINDOWS * window / 1500)?;
    let open = |role, buffers| Ll2Loopback::open(&rdma.function, role, buffers, work);
    let ooo = OooQueue {
        isles: Isles::new(buffers, connections)?,
        frames: KVVec::from_elem(Piece::default(), buffers.into(), GFP_KERNEL)?,
        usage: OooUsage::new(buffers, connections)?,
        ll2: open(Role::OutOfOrder, buffers)?,
    };
    let unaligned = UnalignedQueue {
        streams: KVVec::from_elem(Stream::default(), connections, GFP_KERNEL)?,
        blocked: None,
        // The firmware counts on two buffers here for each segment that it has put aside.
        ll2: open(Role::Unaligned, 2 * buffers)?,
    };
    work.attach((cm.clone(), ooo, unaligned), |(cm, ooo, unaligned)| {
        ooo.run(cm);
        unaligned.run(cm);
        let held = ooo.ll2.refs.held() + unaligned.ll2.refs.held();
        cm.held_buffers.store(held as u32, Relaxed);
    })
}

/// The place in the per-connection tables for a CID from the device; past the end if it is bad.
fn connection(rdma: &RdmaResources, cid: u32) -> usize {
    rdma.index_of(cid).map_or(usize::MAX, |i| i as usize)
}

/// Aborts the connection at `index`, whose stream the host cannot go on with.
fn end_stream(cm: &Arc<Cm>, index: usize, cause: fmt::Arguments<'_>) {
    let rdma = &cm.tables.rdma;
    let qp = rdma.cid(index as u32);
    kbase::dev_warn_ratelimited!(rdma.function.hw.dev(), "QP {}: {cause}; closing\n", qp.0);
    let endpoint = cm.tables.qp(qp.0).ok().and_then(|qp| qp.endpoint());
    endpoint.inspect(|&handle| cm.post(handle, Input::BadFpdu));
}

struct OooQueue {
    ll2: KBox<Ll2Loopback>,
    isles: Isles,
    /// The frame in each stored buffer.
    frames: KVVec<Piece>,
    usage: OooUsage,
}

impl OooQueue {
    fn run(&mut self, cm: &Arc<Cm>) {
        let rdma = &cm.tables.rdma;
        self.ll2.reclaim();
        while let Some(completion) = self.ll2.poll() {
            match completion {
                Completion::Frame(frame) => self.follow(rdma, frame.opaque, Some(&frame)),
                Completion::Notice(order) => self.follow(rdma, order, None),
                Completion::Flush(order) => {
                    let order: OooOpaque = transmute!(order);
                    if order.ooo_opcode == TCP_EVENT_DELETE_ISLES {
                        self.discard(connection(rdma, order.cid.get()), 1, usize::MAX);
                    }
                }
                Completion::Gsi(_) => {}
            }
        }
        let offloads =
            CORE_TX_BD_DATA_FORCE_VLAN_MODE.flag(true) | CORE_TX_BD_DATA_L4_PROTOCOL.flag(true);
        while self.ll2.has_room() {
            let Some(buffer) = self.isles.pop_ready() else {
                break;
            };
            if let Some(&frame) = self.frames.get(usize::from(buffer)) {
                self.ll2
                    .send(&[frame], IWARP_LL2_IN_ORDER_TX_QUEUE, offloads, 0);
            }
            self.usage.remove(buffer);
            self.ll2.release(buffer);
        }
        self.ll2.commit();
        if let Some(index) = self.usage.choose_to_end() {
            end_stream(cm, index, fmt!("too many segments out of order"));
        }
    }

    /// Follows the opaque data of a completion: it drops the isles named there, and then stores the
    /// frame.
    fn follow(&mut self, rdma: &RdmaResources, order: [u8; 8], frame: Option<&Frame>) {
        let order: OooOpaque = transmute!(order);
        let connection = connection(rdma, order.cid.get());
        self.discard(connection, order.drop_isle, order.drop_size.into());
        let Some(frame) = frame else {
            return;
        };
        if let Some(slot) = self.frames.get_mut(usize::from(frame.buffer)) {
            *slot = piece_of(frame);
        }
        let placement = match order.ooo_opcode {
            TCP_EVENT_ADD_PEN => Some(Placement::InOrder),
            TCP_EVENT_ADD_NEW_ISLE => Some(Placement::New(order.ooo_isle)),
            TCP_EVENT_ADD_ISLE_RIGHT => Some(Placement::Right(order.ooo_isle)),
            TCP_EVENT_ADD_ISLE_LEFT => Some(Placement::Left(order.ooo_isle)),
            TCP_EVENT_JOIN => Some(Placement::Join(order.ooo_isle)),
            _ => None,
        };
        let placed = placement.and_then(|at| self.isles.place(connection, at, frame.buffer));
        if placed.is_some() {
            self.usage.add(connection, frame.buffer);
        } else {
            let dev = rdma.function.hw.dev();
            kbase::dev_warn_ratelimited!(dev, "no place for an out-of-order segment\n");
            self.ll2.release(frame.buffer);
        }
    }

    fn discard(&mut self, connection: usize, position: u8, count: usize) {
        self.isles.discard(connection, position, count, |buffer| {
            self.usage.remove(buffer);
            self.ll2.release(buffer);
        });
    }
}

struct UnalignedQueue {
    ll2: KBox<Ll2Loopback>,
    streams: KVVec<Stream>,
    /// The segment that waits for room to send, with its connection. Later ones stay in the ring.
    blocked: Option<(usize, Segment)>,
}

impl UnalignedQueue {
    fn run(&mut self, cm: &Arc<Cm>) {
        self.ll2.reclaim();
        while let Some((index, mut segment)) = self.blocked.take().or_else(|| self.next(cm)) {
            let stream = self.streams.get_mut(index);
            match stream.map(|stream| stream.feed(&mut segment, &mut *self.ll2)) {
                Some(Progress::Blocked) => {
                    cm.count(Trouble::AlignerStall);
                    self.blocked = Some((index, segment));
                    break;
                }
                Some(Progress::TooLong(length)) => {
                    cm.count(Trouble::OversizeFpdu);
                    end_stream(cm, index, fmt!("no room for an FPDU of {length} bytes"));
                }
                Some(Progress::Done) | None => {}
            }
            self.ll2.release(segment.header.buffer);
        }
        self.ll2.commit();
    }

    /// The next segment, after any flushes that come before it.
    fn next(&mut self, cm: &Arc<Cm>) -> Option<(usize, Segment)> {
        let rdma = &cm.tables.rdma;
        loop {
            match self.ll2.poll()? {
                Completion::Frame(frame) => {
                    let about: UnalignedOpaqueData = transmute!(frame.opaque);
                    let index = connection(rdma, about.cid.get());
                    if let Some(segment) = segment(&frame, &about) {
                        return Some((index, segment));
                    }
                    self.ll2.release(frame.buffer);
                    if let Some(stream) = self.streams.get_mut(index) {
                        stream.break_off(&mut *self.ll2);
                        end_stream(cm, index, fmt!("a segment has impossible offsets"));
                    }
                }
                Completion::Flush(about) => {
                    let about: UnalignedOpaqueData = transmute!(about);
                    if let Some(stream) = self.streams.get_mut(connection(rdma, about.cid.get())) {
                        stream.reset(&mut *self.ll2);
                    }
                }
                Completion::Notice(_) | Completion::Gsi(_) => {}
            }
        }
    }
}

/// Divides a frame as the firmware says, unless its offsets lie outside the frame.
pub(super) fn segment(frame: &Frame, about: &UnalignedOpaqueData) -> Option<Segment> {
    let (header, payload) = piece_of(frame).split(about.tcp_payload_offset.into())?;
    let (_, data) = payload.split(about.first_mpa_offset.get())?;
    Some(Segment {
        header,
        data,
        right_edge: UNALIGNED_OPAQUE_DATA_PKT_REACHED_WIN_RIGHT_EDGE.is_set(about.flags),
    })
}

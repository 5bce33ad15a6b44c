// SPDX-License-Identifier: GPL-2.0-only

//! The iWARP personality: TCP, MPA, DDP and RDMAP. See Documentation/model-iwarp.md.

mod connection;
pub mod ddp;
mod handshake;
mod inbound;
mod isles;
mod ll2_queue;
pub mod mpa;
mod outbound;
mod qp;
mod ramrods;
mod reassembly;
pub mod segment;
mod segment_faults;
pub mod tcp;

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::time::Instant;

use qed_hsi::common::{DQ_PWM_OFFSET_TCM_IWARP_RQ_PROD, PROTOCOLID_IWARP};
use qed_hsi::iwarp::*;
use qed_hsi::reg::PRS_REG_SEARCH_TCP;
use qed_hsi::spq::*;

use self::connection::{report_cleaned, Connection, ConnectionCx, Stage};
use self::ll2_queue::Ll2Queue;
use self::qp::{QueuePair, Source, State};
use self::segment::{Route, Segment, ACK, RST, SYN};
use crate::chip::{Chip, Output};
use crate::firmware::Ramrod;
use crate::ll2::{self, Destination};
use crate::packet::{Ip, Mac};
use crate::rdma::rq::ReceiveQueue;
use crate::rdma::sq::SendQueue;
use crate::rdma::{Context, EventCodes, Transport};
use crate::resources::Resource;
use crate::violation::Result;

pub const COUNTERS: &[&str] = &[
    "iwarp-aborted-offloads",
    "iwarp-connections",
    "iwarp-cut-completed",
    "iwarp-cut-continued",
    "iwarp-cut-in-crc",
    "iwarp-cut-in-length",
    "iwarp-cut-packed",
    "iwarp-cut-partial",
    "iwarp-duplicated",
    "iwarp-fast-retransmits",
    "iwarp-flushes",
    "iwarp-fpdus-received",
    "iwarp-fpdus-sent",
    "iwarp-islands-dropped",
    "iwarp-islands-in-order",
    "iwarp-islands-joined",
    "iwarp-islands-left",
    "iwarp-islands-new",
    "iwarp-islands-released",
    "iwarp-islands-right",
    "iwarp-keepalives",
    "iwarp-lost",
    "iwarp-recut",
    "iwarp-reordered",
    "iwarp-syns",
    "iwarp-syns-returned",
    "iwarp-terminates-sent",
    "iwarp-timeouts",
    "iwarp-unaligned",
    "iwarp-window-edges",
];

/// The local end of a connection, then the remote one.
type Flow = (SocketAddr, SocketAddr);

fn flow_of(outgoing: &Route) -> Flow {
    (outgoing.from.socket, outgoing.to.socket)
}

pub struct Iwarp {
    ooo: Ll2Queue,
    unaligned: Ll2Queue,
    qps: BTreeMap<u16, QueuePair>,
    /// By a number of their own, since a connection changes its CID and may outlive it.
    connections: BTreeMap<u64, Connection>,
    created: u64,
    flows: BTreeMap<Flow, u64>,
    /// The connections that the host or the wire has touched since the last `poll`.
    touched: BTreeSet<u64>,
    /// Likewise the QPs in the error state, which owe a flush for each doorbell.
    to_flush: BTreeSet<u16>,
    due: BTreeMap<u64, Instant>,
    /// The CIDs of destroyed QPs that are still in TIME_WAIT, and until when.
    cleaning: BTreeMap<u32, Instant>,
}

impl Iwarp {
    pub const EVENT_CODES: EventCodes = EventCodes {
        protocol: PROTOCOLID_IWARP,
        cq_overflow: IWARP_EVENT_TYPE_ASYNC_CQ_OVERFLOW,
        srq_limit: IWARP_EVENT_TYPE_ASYNC_SRQ_LIMIT,
    };

    pub fn start(chip: &mut Chip, ramrod: &Ramrod) -> Result<Self> {
        let queue = chip
            .read::<IwarpInitFuncRamrodData>(ramrod.data)?
            .iwarp
            .ll2_ooo_q_index;
        chip.granted(Resource::Ll2RamQueue, queue)?;
        Ok(Self {
            ooo: Ll2Queue::Ooo(queue),
            unaligned: Ll2Queue::Unaligned(queue + 1),
            qps: BTreeMap::new(),
            connections: BTreeMap::new(),
            created: 0,
            flows: BTreeMap::new(),
            touched: BTreeSet::new(),
            to_flush: BTreeSet::new(),
            due: BTreeMap::new(),
            cleaning: BTreeMap::new(),
        })
    }

    fn find(&self, flow: Flow) -> Option<&Connection> {
        self.connections
            .get(self.flows.get(&flow)?)
            .filter(|connection| !connection.tcp.is_over())
    }

    fn conn<'a, 'b>(
        &'a mut self,
        cx: &'a mut Context<'b>,
        id: u64,
    ) -> Option<ConnectionCx<'a, 'b>> {
        let connection = self.connections.get_mut(&id)?;
        let qp = connection
            .stream
            .as_ref()
            .and(self.qps.get_mut(&(connection.cid as u16)));
        Some(ConnectionCx { cx, connection, qp })
    }

    fn with_connection(
        &mut self,
        cx: &mut Context<'_>,
        id: u64,
        action: impl FnOnce(&mut ConnectionCx<'_, '_>) -> Result,
    ) -> Result {
        self.touched.insert(id);
        self.conn(cx, id)
            .map_or(Ok(()), |mut conn| action(&mut conn))
    }

    fn touch(&mut self, icid: u16) -> Option<&mut QueuePair> {
        let qp = self.qps.get_mut(&icid)?;
        match qp.state {
            State::Bound(id) => self.touched.insert(id),
            State::Error => self.to_flush.insert(icid),
            State::Idle => false,
        };
        Some(qp)
    }

    /// Takes back a frame that the host has worked on. Its headers say whose it is.
    fn returned(&mut self, cx: &mut Context<'_>, frame: &[u8], tag: u8) -> Result {
        let Some((route, segment)) = Ip::find(frame).and_then(|ip| Segment::from_frame(frame, &ip))
        else {
            return Err(cx.chip.violation(
                "iwarp-queues",
                format_args!("a frame with tag {tag} is not TCP"),
            ));
        };
        // The connection may have ended while the host was at work.
        let id = self.flows.get(&(route.to.socket, route.from.socket));
        let Some(&id) = id.filter(|id| self.connections[id].stream.is_some()) else {
            return Ok(());
        };
        self.with_connection(cx, id, |conn| match tag {
            IWARP_LL2_IN_ORDER_TX_QUEUE => conn.released(&segment),
            IWARP_LL2_ALIGNED_TX_QUEUE => conn.aligned(&segment.payload),
            _ => {
                conn.cx.chip.count("iwarp-window-edges");
                Ok(())
            }
        })
    }

    fn forget(&mut self, id: u64) {
        self.due.remove(&id);
        if let Some(flow) = self
            .connections
            .remove(&id)
            .map(|connection| flow_of(&connection.route))
        {
            if self.flows.get(&flow) == Some(&id) {
                self.flows.remove(&flow);
            }
        }
    }
}

impl Transport for Iwarp {
    fn ramrod(&mut self, cx: &mut Context<'_>, ramrod: &Ramrod) -> Result {
        self.run_ramrod(cx, ramrod)
    }

    fn send_queue(&mut self, icid: u16) -> Option<&mut SendQueue> {
        self.touch(icid)
            .filter(|qp| qp.state != State::Idle)
            .map(|qp| &mut qp.send)
    }

    fn receive_queue(&mut self, icid: u16, word: u32) -> Option<&mut ReceiveQueue> {
        match &mut self.touch(icid)?.source {
            Source::Own(queue) if word == DQ_PWM_OFFSET_TCM_IWARP_RQ_PROD => Some(queue),
            _ => None,
        }
    }

    fn transmit(&mut self, cx: &mut Context<'_>, packet: ll2::Packet) -> Result {
        match (packet.destination, packet.tag.try_into()) {
            (Destination::LoopBack, Ok(0)) => {
                cx.chip.count("iwarp-syns-returned");
                cx.chip.output(Output::Ethernet(packet.frame));
            }
            (Destination::LoopBack, Ok(tag @ ..=IWARP_LL2_ALIGNED_RIGHT_TRIMMED_TX_QUEUE)) => {
                self.returned(cx, &packet.frame, tag)?;
            }
            (Destination::LoopBack, _) => {
                return Err(cx.chip.violation(
                    "iwarp-queues",
                    format_args!("tag {} is unknown", packet.tag),
                ));
            }
            _ => packet.send(cx.chip),
        }
        Ok(())
    }

    fn receive(&mut self, cx: &mut Context<'_>, frame: &[u8]) -> Result<bool> {
        let searching =
            cx.chip.grc.get(PRS_REG_SEARCH_TCP) != 0 && !Mac::destination(frame).is_multicast();
        let Some(ip) = Ip::find(frame).filter(|ip| searching && ip.checksum_field(frame).is_some())
        else {
            return Ok(false);
        };
        let frame = &frame[..ip.end];
        let Some((route, segment)) = Segment::from_frame(frame, &ip) else {
            return Ok(false);
        };
        let flow = (route.to.socket, route.from.socket);
        let opens = segment.flags & (SYN | ACK | RST) == SYN;
        let known = self
            .find(flow)
            .is_some_and(|connection| !opens || connection.stage != Stage::Gone);
        if !known && opens {
            // The firmware knows no listeners, so the host has to look at every SYN.
            cx.chip.count("iwarp-syns");
            Ll2Queue::Syn.deliver(cx, frame, [0; 8])?;
        } else if known
            && ip.header_checksum_holds(frame)
            && ip.transport_checksum_holds(frame) == Some(true)
        {
            self.with_connection(cx, self.flows[&flow], |conn| {
                let max_payload = conn.connection.tcp.max_payload();
                let arrivals =
                    conn.connection
                        .segment_faults
                        .pass(conn.cx.chip, segment, max_payload);
                arrivals
                    .into_iter()
                    .try_for_each(|segment| conn.arrive(segment))
            })?;
        }
        Ok(known || opens)
    }

    fn poll(&mut self, cx: &mut Context<'_>) -> Option<Instant> {
        // A violation is already recorded, and must not hold up the other QPs.
        for icid in std::mem::take(&mut self.to_flush) {
            let _ = self.qps.get_mut(&icid).map(|qp| qp.flush(cx));
        }
        let mut turns = std::mem::take(&mut self.touched);
        turns.extend(
            self.due
                .iter()
                .filter(|(_, &at)| at <= cx.chip.now)
                .map(|(&id, _)| id),
        );
        for id in turns {
            let Some(mut conn) = self.conn(cx, id) else {
                continue;
            };
            match conn.poll().ok().flatten() {
                _ if conn.connection.stage == Stage::Gone && conn.connection.tcp.is_over() => {
                    self.forget(id)
                }
                Some(at) => _ = self.due.insert(id, at),
                None => _ = self.due.remove(&id),
            }
        }
        self.cleaning.retain(|&cid, &mut at| {
            if at <= cx.chip.now {
                report_cleaned(cx.chip, cid);
            }
            at > cx.chip.now
        });
        self.due
            .values()
            .chain(self.cleaning.values())
            .min()
            .copied()
    }

    fn alive(&self) -> Vec<String> {
        let connections = self
            .connections
            .values()
            .filter(|connection| connection.stage != Stage::Gone);
        let connections =
            connections.map(|connection| format!("the connection on cid {}", connection.cid));
        self.qps
            .keys()
            .map(|cid| format!("QP {cid}"))
            .chain(connections)
            .chain(
                self.cleaning
                    .keys()
                    .map(|cid| format!("cid {cid} not yet given back")),
            )
            .collect()
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! RoCE: the table of queue pairs, and which of them has its turn.

mod create;
mod gsi;
mod modify;
pub mod packet;
mod path;
mod qp;
mod replies;
mod requester;
mod responder;
pub mod route;

use std::collections::{BTreeMap, BTreeSet};
use std::mem::offset_of;
use std::time::Instant;

use qed_hsi::common::{DQ_PWM_OFFSET_TCM_ROCE_RQ_PROD, PROTOCOLID_ROCE};
use qed_hsi::iro::IRO_TSTORM_ROCE_EVENTS_STAT;
use qed_hsi::rdma::RDMA_RETURN_OK;
use qed_hsi::reg::{PRS_REG_ROCE_DEST_QP_MAX_PF, PRS_REG_SEARCH_ROCE};
use qed_hsi::roce::*;

use crate::chip::Chip;
use crate::firmware::Ramrod;
use crate::grc::Storm;
use crate::ll2;
use crate::rdma::rq::ReceiveQueue;
use crate::rdma::sq::SendQueue;
use crate::rdma::{stats, Context, EventCodes, Transport};
use crate::require;
use crate::resources::Resource;
use crate::violation::Result;

use packet::{Body, Packet};
use qp::{QueuePair, NUMBER_PREFIX};
use responder::Source;
use route::RoceFrame;

/// The most packets that one call of `poll` sends, as the host waits meanwhile.
const PACKETS_PER_POLL: usize = 64;

/// What the firmware keeps statistics of.
#[derive(Clone, Copy)]
enum StatEvent {
    Discarded,
    BadIcrc,
    RnrNakSent,
    RnrRetriesExceeded,
    Retransmit,
    Timeout,
    Duplicate,
    OutOfSequence,
    SequenceNak,
    ImpliedNak,
}

impl StatEvent {
    fn count(self, chip: &mut Chip) {
        type S = RoceEventsStats;
        let (field, counter) = match self {
            Self::Discarded => (offset_of!(S, silent_drops), Some("roce-discarded")),
            Self::BadIcrc => (offset_of!(S, icrc_error_count), Some("roce-icrc-errors")),
            Self::RnrNakSent => (offset_of!(S, rnr_naks_sent), Some("roce-rnr-naks")),
            Self::RnrRetriesExceeded => (offset_of!(S, rnr_nak_retry_err), None),
            Self::Retransmit => (offset_of!(S, retransmit_count), Some("roce-retransmits")),
            Self::Timeout => (offset_of!(S, local_ack_timeout_err), Some("roce-timeouts")),
            Self::Duplicate => (offset_of!(S, duplicate_request), Some("roce-duplicates")),
            Self::OutOfSequence => (offset_of!(S, out_of_sequence), Some("roce-out-of-sequence")),
            Self::SequenceNak => (offset_of!(S, packet_seq_err), None),
            Self::ImpliedNak => (offset_of!(S, implied_nak_seq_err), None),
        };
        stats::increment(chip, Storm::T, IRO_TSTORM_ROCE_EVENTS_STAT, field);
        if let Some(counter) = counter {
            chip.count(counter);
        }
    }
}

fn raise(chip: &mut Chip, event: u8, data: u64) {
    chip.async_event(PROTOCOLID_ROCE, event, 0, data.to_le_bytes());
}

/// QPs are known by their even CID.
#[derive(Default)]
pub struct Roce {
    qps: BTreeMap<u16, QueuePair>,
    datagram_qps: BTreeSet<u16>,
    /// The LL2 queue that receives for them.
    datagram_queue: u8,
    /// The QPs that have something to do, and from when on.
    due: BTreeMap<u16, Instant>,
    /// Those that the host or the wire has touched since the last `poll`.
    touched: BTreeSet<u16>,
    /// The destroyed CIDs that the firmware has yet to give back, and when it will.
    cleaning: BTreeMap<u32, Instant>,
}

impl Roce {
    pub const EVENT_CODES: EventCodes = EventCodes {
        protocol: PROTOCOLID_ROCE,
        cq_overflow: ROCE_ASYNC_EVENT_CQ_OVERFLOW_ERR,
        srq_limit: ROCE_ASYNC_EVENT_SRQ_LIMIT,
    };

    pub fn start(chip: &mut Chip, ramrod: &Ramrod) -> Result<Self> {
        let params = chip.read::<RoceInitFuncRamrodData>(ramrod.data)?.roce;
        if ROCE_INIT_FUNC_PARAMS_DCQCN_RP_EN.is_set(params.flags) {
            let first = u32::from(params.rl_offset.get());
            let count = 1u32 << params.rl_count_log.min(16);
            chip.granted(Resource::RateLimiter, first)?;
            chip.granted(Resource::RateLimiter, first + count - 1)?;
        }
        Ok(Self {
            datagram_queue: params.ll2_queue_id,
            ..Self::default()
        })
    }

    fn touch(&mut self, id: u16) -> Option<&mut QueuePair> {
        let qp = self.qps.get_mut(&id)?;
        self.touched.insert(id);
        Some(qp)
    }

    fn check_creation(&self, chip: &Chip, cid: u32) -> Result {
        require!(
            chip,
            !self.cleaning.contains_key(&cid),
            "qp-reuse",
            "cid {cid} is used again before its DESTROY_QP_DONE"
        );
        require!(
            chip,
            !self.datagram_qps.contains(&(cid as u16 & !1)),
            "qp-state",
            "cid {cid} belongs to a UD QP"
        );
        Ok(())
    }

    fn qp_ramrod(&mut self, cx: &mut Context<'_>, ramrod: &Ramrod) -> Result {
        let id = ramrod.cid as u16 & !1;
        if ramrod.command == ROCE_RAMROD_CREATE_QP {
            self.check_creation(cx.chip, ramrod.cid)?;
            require!(
                cx.chip,
                parser_finds(cx.chip, id),
                "roce-parser",
                "the parser's search is off, or its highest QP is below cid {id}"
            );
        }
        let qp = self.qps.entry(id).or_default();
        let done = qp.ramrod(cx, ramrod);
        if qp.is_empty() {
            self.qps.remove(&id);
        }
        self.touched.insert(id);
        if done.is_ok() && ramrod.command == ROCE_RAMROD_DESTROY_QP {
            let at = cx.chip.now + cx.chip.settings.timing.destroy_latency;
            self.cleaning.insert(ramrod.cid, at);
        }
        done
    }

    fn datagram_ramrod(&mut self, chip: &Chip, ramrod: &Ramrod) -> Result {
        let id = ramrod.cid as u16;
        let fitted = if ramrod.command == ROCE_RAMROD_CREATE_UD_QP {
            self.check_creation(chip, ramrod.cid)?;
            id % 2 == 0 && !self.qps.contains_key(&id) && self.datagram_qps.insert(id)
        } else {
            self.datagram_qps.remove(&id)
        };
        require!(
            chip,
            fitted,
            "qp-state",
            "RoCE ramrod {} does not fit the state of cid {id}",
            ramrod.command
        );
        Ok(())
    }

    /// Says whether any QP took the packet.
    fn deliver(
        &mut self,
        cx: &mut Context<'_>,
        frame: &RoceFrame<'_>,
        packet: &Packet<'_>,
    ) -> Result<bool> {
        let number = packet.destination_qp;
        let id = (number.checked_sub(NUMBER_PREFIX)).map(|id| id as u16);
        let id = id.filter(|&id| parser_finds(cx.chip, id));
        if let Body::Datagram { source_qp } = packet.body {
            let ours =
                number == gsi::QP_NUMBER || id.is_some_and(|id| self.datagram_qps.contains(&id));
            if ours {
                gsi::receive(cx, frame, packet, source_qp, self.datagram_queue)?;
            }
            return Ok(ours);
        }
        let qp = id.and_then(|id| self.touch(id));
        Ok(qp.is_some_and(|qp| qp.receive(cx, frame, packet)))
    }
}

fn parser_finds(chip: &Chip, id: u16) -> bool {
    chip.grc.get(PRS_REG_SEARCH_ROCE) != 0
        && u32::from(id) <= chip.grc.get(PRS_REG_ROCE_DEST_QP_MAX_PF)
}

impl Transport for Roce {
    fn ramrod(&mut self, cx: &mut Context<'_>, ramrod: &Ramrod) -> Result {
        match ramrod.command {
            ROCE_RAMROD_CREATE_QP..=ROCE_RAMROD_DESTROY_QP => self.qp_ramrod(cx, ramrod)?,
            ROCE_RAMROD_CREATE_UD_QP | ROCE_RAMROD_DESTROY_UD_QP => {
                self.datagram_ramrod(cx.chip, ramrod)?;
            }
            // It only tunes congestion control, of which the model has none.
            ROCE_RAMROD_FUNC_UPDATE => {}
            command => {
                let detail = format!("no public source defines RoCE ramrod {command}");
                return Err(cx.chip.violation("rdma-function", detail));
            }
        }
        cx.chip.complete(ramrod, RDMA_RETURN_OK);
        Ok(())
    }

    fn send_queue(&mut self, icid: u16) -> Option<&mut SendQueue> {
        let (half, _) = self.touch(icid ^ 1)?.requester.as_mut()?;
        Some(&mut half.queue)
    }

    fn receive_queue(&mut self, icid: u16, word: u32) -> Option<&mut ReceiveQueue> {
        match &mut self.touch(icid)?.responder.as_mut()?.0.source {
            Source::Own(queue, _) if word == DQ_PWM_OFFSET_TCM_ROCE_RQ_PROD => Some(queue),
            _ => None,
        }
    }

    fn transmit(&mut self, cx: &mut Context<'_>, packet: ll2::Packet) -> Result {
        gsi::transmit(cx.chip, packet)
    }

    fn receive(&mut self, cx: &mut Context<'_>, frame: &[u8]) -> Result<bool> {
        let searching = cx.chip.grc.get(PRS_REG_SEARCH_ROCE) != 0;
        let Some(frame) = RoceFrame::parse(frame).filter(|_| searching) else {
            return Ok(false);
        };
        let Some(transport) = frame.transport() else {
            StatEvent::BadIcrc.count(cx.chip);
            return Ok(true);
        };
        match Packet::decode(transport) {
            Some(packet) if self.deliver(cx, &frame, &packet)? => cx.chip.count("roce-received"),
            _ => StatEvent::Discarded.count(cx.chip),
        }
        Ok(true)
    }

    fn poll(&mut self, cx: &mut Context<'_>) -> Option<Instant> {
        let now = cx.chip.now;
        self.cleaning.retain(|&cid, &mut at| {
            if at <= now {
                raise(cx.chip, ROCE_ASYNC_EVENT_DESTROY_QP_DONE, cid.into());
            }
            at > now
        });
        for id in std::mem::take(&mut self.touched) {
            let at = self.due.entry(id).or_insert(now);
            *at = now.min(*at);
        }
        // Whoever has waited longest goes first.
        let mut turns: Vec<_> = self.due.iter().map(|(&id, &at)| (at, id)).collect();
        turns.retain(|&(at, _)| at <= now);
        turns.sort();
        let mut budget = PACKETS_PER_POLL;
        for (_, id) in turns {
            match (self.qps.get_mut(&id)).and_then(|qp| qp.poll(cx, &mut budget)) {
                Some(at) => self.due.insert(id, at),
                None => self.due.remove(&id),
            };
            if budget == 0 {
                break;
            }
        }
        self.due
            .values()
            .chain(self.cleaning.values())
            .min()
            .copied()
    }

    fn alive(&self) -> Vec<String> {
        let qps = self.qps.keys().chain(&self.datagram_qps);
        let qps = qps.map(|&id| format!("QP {:#x}", NUMBER_PREFIX | u32::from(id)));
        let cleaning = self
            .cleaning
            .keys()
            .map(|cid| format!("cid {cid} not yet given back"));
        qps.chain(cleaning).collect()
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! A queue pair: a responder on an even CID, and a requester on the odd one after it.

use std::time::{Duration, Instant};

use qed_hsi::roce::*;

use super::create::{self, ReadQueue};
use super::modify;
use super::packet::{Body, Packet};
use super::requester::Requester;
use super::responder::{Responder, Source};
use super::route::RoceFrame;
use crate::chip::Chip;
use crate::firmware::Ramrod;
use crate::rdma::Context;
use crate::violation::Result;

/// A QP's number is its even CID with these bits set.
pub const NUMBER_PREFIX: u32 = 0xff_0000;

const CONGESTION_PAUSE: Duration = Duration::from_millis(1);

#[derive(Default)]
pub struct QueuePair {
    pub responder: Option<(Responder, ReadQueue)>,
    pub requester: Option<(Requester, ReadQueue)>,
    /// A DMA has failed, so the QP does nothing more.
    halted: bool,
    /// The QP has been moved to the error state, and stands still until it flushes at this time.
    flush_due: Option<Instant>,
}

fn moves_to_error(chip: &Chip, ramrod: &Ramrod) -> Result<bool> {
    Ok(match (ramrod.command, ramrod.cid % 2) {
        (ROCE_RAMROD_MODIFY_QP, 0) => ROCE_MODIFY_QP_RESP_RAMROD_DATA_MOVE_TO_ERR_FLG
            .is_set(chip.read::<RoceModifyQpRespRamrodData>(ramrod.data)?.flags),
        (ROCE_RAMROD_MODIFY_QP, _) => ROCE_MODIFY_QP_REQ_RAMROD_DATA_MOVE_TO_ERR_FLG
            .is_set(chip.read::<RoceModifyQpReqRamrodData>(ramrod.data)?.flags),
        _ => false,
    })
}

fn check_destroy(chip: &mut Chip, cid: u32, is_in_error: bool) {
    chip.count_many("roce-live-destroys", (!is_in_error).into());
    // The ramrod still runs, or this one mistake would bring many others.
    if chip.settings.refuses_live_destroy && !is_in_error {
        chip.violation(
            "live-destroy",
            format_args!("cid {cid} is not in the error state"),
        );
    }
}

impl QueuePair {
    pub fn is_empty(&self) -> bool {
        self.responder.is_none() && self.requester.is_none()
    }

    pub fn ramrod(&mut self, cx: &mut Context<'_>, ramrod: &Ramrod) -> Result {
        let latency = cx.chip.settings.timing.flush_latency;
        if !latency.is_zero() && !self.is_empty() && moves_to_error(cx.chip, ramrod)? {
            self.flush_due.get_or_insert(cx.chip.now + latency);
            return Ok(());
        }
        if self.flush_due.take().is_some() {
            self.flush(cx)?;
        }
        let fitted = match ramrod.cid % 2 {
            0 => self.responder_ramrod(cx, ramrod)?,
            _ => self.requester_ramrod(cx, ramrod)?,
        };
        crate::require!(
            cx.chip,
            fitted,
            "qp-state",
            "RoCE ramrod {} does not fit the state of cid {}",
            ramrod.command,
            ramrod.cid
        );
        Ok(())
    }

    fn flush(&mut self, cx: &mut Context<'_>) -> Result {
        (self.responder.iter_mut()).try_for_each(|(half, _)| half.flush(cx))?;
        (self.requester.iter_mut()).try_for_each(|(half, _)| half.flush(cx))
    }

    fn responder_ramrod(&mut self, cx: &mut Context<'_>, ramrod: &Ramrod) -> Result<bool> {
        match (ramrod.command, &mut self.responder) {
            (ROCE_RAMROD_CREATE_QP, None) => {
                let data = cx.chip.read(ramrod.data)?;
                self.responder = Some(create::responder(cx, NUMBER_PREFIX | ramrod.cid, &data)?);
            }
            (ROCE_RAMROD_MODIFY_QP, Some((half, _))) => {
                modify::responder(cx, half, &cx.chip.read(ramrod.data)?)?;
            }
            (ROCE_RAMROD_QUERY_QP, Some((half, _))) => {
                let data: RoceQueryQpRespRamrodData = cx.chip.read(ramrod.data)?;
                let flags = ROCE_QUERY_QP_RESP_OUTPUT_PARAMS_ERROR_FLG.flag(half.in_error());
                let output = RoceQueryQpRespOutputParams {
                    psn: half.expected_psn().into(),
                    flags: flags.into(),
                };
                cx.chip.write(data.output_params_addr.get(), &output)?;
            }
            (ROCE_RAMROD_DESTROY_QP, Some((half, read_queue))) => {
                let data: RoceDestroyQpRespRamrodData = cx.chip.read(ramrod.data)?;
                check_destroy(cx.chip, ramrod.cid, half.in_error());
                read_queue.check_mapped(cx.chip)?;
                if let Source::Own(queue, _) = &half.source {
                    queue.check_mapped(cx.chip)?;
                }
                let output = RoceDestroyQpRespOutputParams::default();
                cx.chip.write(data.output_params_addr.get(), &output)?;
                self.responder = None;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn requester_ramrod(&mut self, cx: &mut Context<'_>, ramrod: &Ramrod) -> Result<bool> {
        match (ramrod.command, &mut self.requester) {
            (ROCE_RAMROD_CREATE_QP, None) => {
                let requester = create::requester(cx, &cx.chip.read(ramrod.data)?)?;
                // Only an XRC initiator does without a responder.
                if self.responder.is_some() == requester.0.path.xrc {
                    return Ok(false);
                }
                self.requester = Some(requester);
            }
            (ROCE_RAMROD_MODIFY_QP, Some((half, _))) => {
                modify::requester(cx, half, &cx.chip.read(ramrod.data)?)?;
            }
            (ROCE_RAMROD_QUERY_QP, Some((half, _))) => {
                let data: RoceQueryQpReqRamrodData = cx.chip.read(ramrod.data)?;
                let flags = ROCE_QUERY_QP_REQ_OUTPUT_PARAMS_ERR_FLG.flag(half.in_error())
                    | ROCE_QUERY_QP_REQ_OUTPUT_PARAMS_SQ_DRAINING_FLG.flag(half.is_draining());
                let output = RoceQueryQpReqOutputParams {
                    psn: half.next_psn().into(),
                    flags: flags.into(),
                };
                cx.chip.write(data.output_params_addr.get(), &output)?;
            }
            (ROCE_RAMROD_DESTROY_QP, Some((half, read_queue))) => {
                let data: RoceDestroyQpReqRamrodData = cx.chip.read(ramrod.data)?;
                check_destroy(cx.chip, ramrod.cid, half.in_error());
                read_queue.check_mapped(cx.chip)?;
                half.queue.check_mapped(cx.chip)?;
                let output = RoceDestroyQpReqOutputParams::default();
                cx.chip.write(data.output_params_addr.get(), &output)?;
                self.requester = None;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Says whether the packet was for this QP.
    pub fn receive(
        &mut self,
        cx: &mut Context<'_>,
        frame: &RoceFrame<'_>,
        packet: &Packet<'_>,
    ) -> bool {
        let (path, received) = match (packet.body, &mut self.responder, &mut self.requester) {
            _ if self.halted || self.flush_due.is_some() => return false,
            (Body::Request(request, srq), Some((half, _)), _)
                if half.path.admits(frame, packet) =>
            {
                let received = half.receive(cx, packet, request, srq);
                (&half.path, received)
            }
            (Body::Response(response, _), _, Some((half, _)))
                if half.path.admits(frame, packet) =>
            {
                let received = half.receive(cx, packet, response);
                (&half.path, received)
            }
            _ => return false,
        };
        path.traffic.received(cx.chip, frame.size());
        self.halted = received.is_err();
        true
    }

    /// Sends up to `budget` packets, and says when there will be more to do.
    pub fn poll(&mut self, cx: &mut Context<'_>, budget: &mut usize) -> Option<Instant> {
        if self.halted {
            return None;
        }
        let polled = self.poll_halves(cx, budget);
        self.halted = polled.is_err();
        polled.ok().flatten()
    }

    fn poll_halves(&mut self, cx: &mut Context<'_>, budget: &mut usize) -> Result<Option<Instant>> {
        if self.flush_due.take_if(|due| *due <= cx.chip.now).is_some() {
            self.flush(cx)?;
        } else if self.flush_due.is_some() {
            return Ok(self.flush_due);
        }
        let mut due = None;
        if let Some((half, _)) = &mut self.responder {
            let pause = CONGESTION_PAUSE * cx.chip.wire_congested.into();
            due = half.poll(cx, budget)?.then_some(cx.chip.now + pause);
        }
        if let Some((half, _)) = &mut self.requester {
            let timer = half.poll(cx, budget)?;
            due = due.into_iter().chain(timer).min();
        }
        // An error in the requester stops the responder, and the reverse.
        if let (Some((responder, _)), Some((requester, _))) =
            (&mut self.responder, &mut self.requester)
        {
            if responder.in_error() != requester.in_error() {
                responder.flush(cx)?;
                requester.flush(cx)?;
            }
        }
        Ok(due)
    }
}

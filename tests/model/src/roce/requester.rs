// SPDX-License-Identifier: GPL-2.0-only

//! A QP's requester, which sends requests: segmentation, acknowledgements and go-back-N.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use qed_hsi::queue::*;
use qed_hsi::rdma::RDMA_MAX_DATA_SIZE_IN_WQE;
use qed_hsi::roce::ROCE_ASYNC_EVENT_SQ_DRAINED;

use super::packet::*;
use super::path::Path;
use super::{raise, StatEvent};
use crate::chip::Chip;
use crate::rdma::mr::{Access, Sge};
use crate::rdma::sq::SendQueue;
use crate::rdma::wqe::{Operation, Wqe};
use crate::rdma::Context;
use crate::violation::Result;

/// The most packets that are sent and not acknowledged.
const MAX_UNACKED_PSNS: u64 = 64;
/// Within a long message, every so many packets ask for an acknowledgement.
const ACK_SPACING: u64 = 16;
/// An emulated peer can stall for far longer than a real one, so each timeout in a row doubles
/// the next, up to this.
const LONGEST_BACKOFF: Duration = Duration::from_secs(1);
const RNR_RETRY_FOREVER: u8 = 7;

pub struct Limits {
    /// Reads and atomics in flight.
    pub max_ord: u8,
    pub retries: u8,
    pub rnr_retries: u8,
    /// Zero is for ever.
    pub ack_timeout: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Ready,
    Draining { notify: bool },
    Drained,
    Error,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Timer {
    Off,
    Ack(Instant),
    Rnr(Instant),
}

/// A WQE that has been started, and the PSNs that it takes: none, if it is local.
struct StartedWqe {
    wqe: Wqe,
    first: u64,
    end: u64,
}

impl StartedWqe {
    fn awaits_data(&self) -> bool {
        awaits_data(&self.wqe)
    }
}

fn awaits_data(wqe: &Wqe) -> bool {
    matches!(
        wqe.operation,
        Operation::Read { .. } | Operation::Atomic { .. }
    )
}

/// PSNs are kept in 64 bits, so that they never wrap.
pub struct Requester {
    pub path: Path,
    pub limits: Limits,
    pub queue: SendQueue,
    async_handle: u64,
    state: State,
    in_flight: VecDeque<StartedWqe>,
    reads_in_flight: usize,
    /// The oldest PSN that is not acknowledged.
    acked: u64,
    /// The PSN to send next; it goes back to `acked` for a retry.
    next: u64,
    /// The PSN after the highest ever sent.
    sent: u64,
    timer: Timer,
    /// Both since the last progress.
    retries: u8,
    rnr_retries: u8,
}

impl Requester {
    pub fn new(path: Path, limits: Limits, queue: SendQueue, async_handle: u64, psn: u32) -> Self {
        Self {
            path,
            limits,
            queue,
            async_handle,
            state: State::Ready,
            in_flight: VecDeque::new(),
            reads_in_flight: 0,
            acked: psn.into(),
            next: psn.into(),
            sent: psn.into(),
            timer: Timer::Off,
            retries: 0,
            rnr_retries: 0,
        }
    }

    pub fn next_psn(&self) -> u32 {
        self.sent as u32 & MASK_24
    }

    pub fn in_error(&self) -> bool {
        self.state == State::Error
    }

    pub fn is_draining(&self) -> bool {
        matches!(self.state, State::Draining { .. })
    }

    pub fn drain(&mut self, notify: bool) {
        if self.state == State::Ready {
            self.state = State::Draining { notify };
        }
    }

    pub fn resume(&mut self) {
        if !self.in_error() {
            self.state = State::Ready;
        }
    }

    /// Enters the error state, or deals with new doorbells in it.
    pub fn flush(&mut self, cx: &mut Context<'_>) -> Result {
        (self.state, self.timer) = (State::Error, Timer::Off);
        self.in_flight.clear();
        self.queue.flush(cx)
    }

    fn fail(&mut self, cx: &mut Context<'_>, status: u8) -> Result {
        self.queue.fail(cx, status)?;
        self.flush(cx)
    }

    /// Sends up to `budget` packets, and says when there will be more to do.
    pub fn poll(&mut self, cx: &mut Context<'_>, budget: &mut usize) -> Result<Option<Instant>> {
        if self.in_error() {
            return self.flush(cx).map(|()| None);
        }
        let now = cx.chip.now;
        match self.timer {
            Timer::Rnr(at) if now < at => return Ok(Some(at)),
            Timer::Rnr(_) => self.timer = Timer::Off,
            Timer::Ack(at) if at <= now => {
                StatEvent::Timeout.count(cx.chip);
                self.retry(cx)?;
            }
            _ => {}
        }
        while *budget > 0 && !self.in_error() && self.step(cx)? {
            *budget -= 1;
        }
        self.queue.report(cx)?;
        if let (State::Draining { notify }, true) = (self.state, self.in_flight.is_empty()) {
            self.state = State::Drained;
            if notify {
                raise(cx.chip, ROCE_ASYNC_EVENT_SQ_DRAINED, self.async_handle);
            }
        }
        let timeout = self.limits.ack_timeout;
        if self.timer == Timer::Off && !self.in_flight.is_empty() && !timeout.is_zero() {
            let backoff = (timeout * (1 << self.retries)).min(LONGEST_BACKOFF);
            self.timer = Timer::Ack(now + timeout.max(backoff));
        }
        Ok(match self.timer {
            _ if *budget == 0 => Some(now),
            Timer::Ack(at) | Timer::Rnr(at) => Some(at),
            Timer::Off => None,
        })
    }

    /// Sends a packet or starts a WQE, and says whether it could.
    fn step(&mut self, cx: &mut Context<'_>) -> Result<bool> {
        let index = self.in_flight.partition_point(|f| f.end <= self.next);
        if self.next - self.acked >= MAX_UNACKED_PSNS {
            Ok(false)
        } else if index < self.in_flight.len() {
            self.send(cx, index)
        } else {
            self.start(cx)
        }
    }

    fn start(&mut self, cx: &mut Context<'_>) -> Result<bool> {
        let Some(wqe) = self.queue.peek().filter(|_| self.state == State::Ready) else {
            return Ok(false);
        };
        if let Some(status) = self.early_error(cx, wqe) {
            return self.fail_when_oldest(cx, self.in_flight.len(), status);
        }
        let must_wait = match wqe.operation {
            // An earlier request may still need the key for a retry.
            Operation::Invalidate(_) => !self.in_flight.is_empty(),
            _ if wqe.fenced => self.reads_in_flight > 0,
            _ => awaits_data(wqe) && self.reads_in_flight >= self.limits.max_ord.into(),
        };
        if must_wait {
            return Ok(false);
        }
        let packets = match wqe.operation {
            Operation::Invalidate(_) | Operation::FastRegister { .. } | Operation::Bind { .. } => 0,
            _ => packet_count(wqe.data.length(), self.path.mtu),
        };
        if packets == 0 && !self.queue.change_keys(cx, wqe) {
            let status = RDMA_CQE_REQ_STS_MEMORY_MGT_OPERATION_ERR;
            return self.fail_when_oldest(cx, self.in_flight.len(), status);
        }
        let wqe = self.queue.take().expect("it was just seen");
        self.reads_in_flight += usize::from(awaits_data(&wqe));
        let (first, end) = (self.next, self.next + packets);
        self.in_flight.push_back(StartedWqe { wqe, first, end });
        self.retire(cx)?;
        Ok(true)
    }

    /// The status that a WQE fails with before it is started, if any.
    fn early_error(&self, cx: &Context<'_>, wqe: &Wqe) -> Option<u8> {
        let length = wqe.data.length();
        let access = match wqe.operation {
            Operation::Malformed => return Some(RDMA_CQE_REQ_STS_LOCAL_QP_OPERATION_ERR),
            _ if length > RDMA_MAX_DATA_SIZE_IN_WQE.into() => {
                return Some(RDMA_CQE_REQ_STS_LOCAL_LENGTH_ERR)
            }
            Operation::Atomic { .. } if length != 8 => {
                return Some(RDMA_CQE_REQ_STS_LOCAL_LENGTH_ERR)
            }
            _ if !awaits_data(wqe) => Access::LocalRead,
            _ if self.limits.max_ord == 0 => return Some(RDMA_CQE_REQ_STS_LOCAL_QP_OPERATION_ERR),
            _ => Access::LocalWrite,
        };
        let checked = cx
            .regions
            .check(self.queue.domain(), wqe.data.sges(), access);
        checked.err().map(|_| RDMA_CQE_REQ_STS_LOCAL_PROTECTION_ERR)
    }

    /// An error CQE says that all earlier WQEs have succeeded, so it has to wait for them.
    fn fail_when_oldest(&mut self, cx: &mut Context<'_>, older: usize, status: u8) -> Result<bool> {
        if older == 0 {
            self.fail(cx, status)?;
        }
        Ok(false)
    }

    fn send(&mut self, cx: &mut Context<'_>, index: usize) -> Result<bool> {
        let started = &self.in_flight[index];
        let (wqe, number) = (&started.wqe, self.next - started.first);
        let offset = number * u64::from(self.path.mtu);
        let position = Position::of(number, started.end - started.first);
        let (request, may_solicit) = match wqe.operation {
            Operation::Send(extra) => (Request::Send(position, extra), true),
            Operation::Write { target, immediate } => (
                Request::Write(position, Some(target), immediate),
                immediate.is_some(),
            ),
            Operation::Read { source, .. } => {
                let rest = Sge {
                    address: source.address.wrapping_add(offset),
                    length: source.length - offset as u32,
                    ..source
                };
                (Request::Read(rest), false)
            }
            Operation::Atomic { target, atomic } => (Request::Atomic(target, atomic), false),
            _ => unreachable!("a local WQE takes no PSN"),
        };
        let (size, after) = match started.awaits_data() {
            true => (0, started.end),
            false => (self.piece_size(wqe, offset), self.next + 1),
        };
        let mut payload = vec![0; size];
        if self.queue.gather(cx, wqe, offset, &mut payload)?.is_err() {
            return self.fail_when_oldest(cx, index, RDMA_CQE_REQ_STS_LOCAL_PROTECTION_ERR);
        }
        let body = Body::Request(request, wqe.xrc_srq);
        let packet = Packet {
            solicited: may_solicit && wqe.solicited && position.ends(),
            ack_request: after == started.end || after % ACK_SPACING == 0,
            ..self.path.packet(self.next as u32, body, &payload)
        };
        self.path.send(cx.chip, &packet);
        if self.next < self.sent {
            StatEvent::Retransmit.count(cx.chip);
        }
        (self.next, self.sent) = (after, self.sent.max(after));
        Ok(true)
    }

    fn piece_size(&self, wqe: &Wqe, offset: u64) -> usize {
        (wqe.data.length() - offset).min(self.path.mtu.into()) as usize
    }

    pub fn receive(
        &mut self,
        cx: &mut Context<'_>,
        packet: &Packet<'_>,
        response: Response,
    ) -> Result {
        let ahead = psn_distance(self.acked as u32, packet.psn);
        let psn = self.acked.wrapping_add_signed(ahead.into());
        if self.in_error() || !(self.acked..self.sent).contains(&psn) {
            return Ok(());
        }
        // Every response acknowledges the requests before its own.
        let covered = psn + u64::from(response == Response::Acknowledge(Syndrome::Ack));
        self.acknowledge(cx, covered)?;
        if self.in_error() {
            return Ok(());
        }
        if self.acked < covered {
            return self.retry_once(cx, StatEvent::ImpliedNak);
        }
        let status = match response {
            Response::Read(_) => return self.place(cx, packet.payload, false),
            Response::Atomic(original) => return self.place(cx, &original.to_le_bytes(), true),
            Response::Acknowledge(syndrome) => match syndrome {
                Syndrome::Ack => return Ok(()),
                Syndrome::Rnr(code) => return self.wait_for_receiver(cx, code),
                Syndrome::Sequence => return self.retry_once(cx, StatEvent::SequenceNak),
                Syndrome::InvalidRequest => RDMA_CQE_REQ_STS_REMOTE_INVALID_REQUEST_ERR,
                Syndrome::RemoteAccess => RDMA_CQE_REQ_STS_REMOTE_ACCESS_ERR,
                Syndrome::RemoteOperation => RDMA_CQE_REQ_STS_REMOTE_OPERATION_ERR,
            },
        };
        self.fail(cx, status)
    }

    /// Takes the PSNs before `end` as done, but stops at one whose data has yet to come.
    fn acknowledge(&mut self, cx: &mut Context<'_>, end: u64) -> Result {
        while let Some(oldest) = self.in_flight.front() {
            if self.acked >= end || oldest.awaits_data() {
                break;
            }
            self.progress(cx, oldest.end.min(end))?;
        }
        Ok(())
    }

    /// Stores the data that answers the oldest PSN.
    fn place(&mut self, cx: &mut Context<'_>, bytes: &[u8], atomic: bool) -> Result {
        let started = self.in_flight.front().expect("a PSN is outstanding");
        let offset = (self.acked - started.first) * u64::from(self.path.mtu);
        let expected = started.awaits_data()
            && atomic == matches!(started.wqe.operation, Operation::Atomic { .. })
            && bytes.len() == self.piece_size(&started.wqe, offset);
        if !expected {
            return self.fail(cx, RDMA_CQE_REQ_STS_BAD_RESPONSE_ERR);
        }
        let (usage, sges) = (
            (self.queue.domain(), Access::LocalWrite),
            started.wqe.data.sges(),
        );
        match cx.regions.scatter(cx.chip, usage, sges, offset, bytes)? {
            Ok(()) => self.progress(cx, self.acked + 1),
            Err(_) => self.fail(cx, RDMA_CQE_REQ_STS_LOCAL_PROTECTION_ERR),
        }
    }

    fn progress(&mut self, cx: &mut Context<'_>, acked: u64) -> Result {
        (self.acked, self.next) = (acked, self.next.max(acked));
        (self.retries, self.rnr_retries, self.timer) = (0, 0, Timer::Off);
        self.retire(cx)
    }

    fn retire(&mut self, cx: &mut Context<'_>) -> Result {
        while self.in_flight.front().is_some_and(|f| f.end <= self.acked) {
            let started = self.in_flight.pop_front().expect("it was just seen");
            if started.awaits_data() {
                self.reads_in_flight -= 1;
                if !self.queue.change_keys(cx, &started.wqe) {
                    return self.fail(cx, RDMA_CQE_REQ_STS_MEMORY_MGT_OPERATION_ERR);
                }
            }
            self.queue.finish(&started.wqe);
        }
        Ok(())
    }

    /// One loss shows in many responses; only the first since the last progress counts.
    fn retry_once(&mut self, cx: &mut Context<'_>, stat: StatEvent) -> Result {
        if self.retries > 0 || matches!(self.timer, Timer::Rnr(_)) {
            return Ok(());
        }
        stat.count(cx.chip);
        self.retry(cx)
    }

    fn retry(&mut self, cx: &mut Context<'_>) -> Result {
        if self.retries >= self.limits.retries {
            return self.fail(cx, RDMA_CQE_REQ_STS_TRANSPORT_RETRY_CNT_ERR);
        }
        self.retries += 1;
        (self.next, self.timer) = (self.acked, Timer::Off);
        Ok(())
    }

    fn wait_for_receiver(&mut self, cx: &mut Context<'_>, code: u8) -> Result {
        if matches!(self.timer, Timer::Rnr(_)) {
            return Ok(());
        }
        if self.limits.rnr_retries != RNR_RETRY_FOREVER {
            if self.rnr_retries >= self.limits.rnr_retries {
                StatEvent::RnrRetriesExceeded.count(cx.chip);
                return self.fail(cx, RDMA_CQE_REQ_STS_RNR_NAK_RETRY_CNT_ERR);
            }
            self.rnr_retries += 1;
        }
        // The peer is there, so the count of silences starts again.
        (self.next, self.retries) = (self.acked, 0);
        self.timer = Timer::Rnr(rnr_deadline(cx.chip, code));
        Ok(())
    }
}

/// In units of 10 us the codes stand for 65536, 1, 2, 3, 4, 6, 8, 12 and so on.
fn rnr_deadline(chip: &Chip, code: u8) -> Instant {
    let units: u64 = match code {
        0 => 1 << 16,
        1 => 1,
        _ => (2 + u64::from(code % 2)) << (code / 2 - 1),
    };
    chip.now + Duration::from_micros(units * 10)
}

// SPDX-License-Identifier: GPL-2.0-only

//! A QP's responder, which carries out the peer's requests.

use std::collections::VecDeque;

use qed_hsi::queue::*;
use qed_hsi::rdma::RDMA_MAX_DATA_SIZE_IN_WQE;
use qed_hsi::roce::*;

use super::packet::*;
use super::path::Path;
use super::replies::Replies;
use super::{raise, StatEvent};
use crate::rdma::mr::{Access, Allowed, Domain, Sge};
use crate::rdma::rq::{Arrival, Buffer, ReceiveQueue};
use crate::rdma::sq::Binding;
use crate::rdma::srq::SrqRef;
use crate::rdma::stats::{count_error, ErrorStat};
use crate::rdma::wqe::{Atomic, Extra};
use crate::rdma::Context;
use crate::violation::{Aborted, Result};

/// Where a QP's receive buffers come from.
pub enum Source {
    Own(ReceiveQueue, Domain),
    Shared(SrqRef, Binding),
    /// Each request names an SRQ of this XRC domain.
    Xrc {
        xrcd: u16,
        qp_number: u32,
    },
}

pub struct Limits {
    /// The remote accesses that the QP allows at all.
    pub allowed: Allowed,
    /// Reads and atomics that await their response.
    pub max_ird: u8,
    pub rnr_timer: u8,
}

/// A message of which some packets have come.
enum Partial {
    Send { buffer: Buffer, length: u64 },
    Write { target: Sge, length: u64 },
}

/// Why a request is not carried out.
enum Refusal {
    NotReady,
    /// Ends the connection, with this answer to the peer and this event for the host.
    Fatal(Syndrome, u8),
    /// Likewise, but the host learns of it from a receive buffer.
    BadBuffer(Buffer, u8),
    Aborted(Aborted),
}

impl Refusal {
    const INVALID: Self = Self::Fatal(
        Syndrome::InvalidRequest,
        ROCE_ASYNC_EVENT_LOCAL_INVALID_REQUEST_ERR,
    );
    const DENIED: Self = Self::Fatal(Syndrome::RemoteAccess, ROCE_ASYNC_EVENT_LOCAL_ACCESS_ERR);
}

impl From<Aborted> for Refusal {
    fn from(aborted: Aborted) -> Self {
        Self::Aborted(aborted)
    }
}

type Served<T = ()> = std::result::Result<T, Refusal>;

fn valid_if(condition: bool) -> Served {
    condition.then_some(()).ok_or(Refusal::INVALID)
}

pub struct Responder {
    pub path: Path,
    pub limits: Limits,
    pub source: Source,
    async_handle: u64,
    in_error: bool,
    expected: u32,
    /// A NAK has gone out for `expected`, so later packets draw no more.
    refused: bool,
    partial: Option<Partial>,
    replies: Replies,
    /// The PSNs and results of the latest atomics, which a duplicate must not run again.
    atomics: VecDeque<(u32, u64)>,
}

impl Responder {
    pub fn new(path: Path, limits: Limits, source: Source, async_handle: u64, psn: u32) -> Self {
        Self {
            path,
            limits,
            source,
            async_handle,
            in_error: false,
            expected: psn & MASK_24,
            refused: false,
            partial: None,
            replies: Replies::default(),
            atomics: VecDeque::new(),
        }
    }

    pub fn expected_psn(&self) -> u32 {
        self.expected
    }

    pub fn in_error(&self) -> bool {
        self.in_error
    }

    /// Enters the error state, or deals with new doorbells in it.
    pub fn flush(&mut self, cx: &mut Context<'_>) -> Result {
        let entering = !std::mem::replace(&mut self.in_error, true);
        if let Some(Partial::Send { buffer, .. }) = self.partial.take() {
            buffer.fail(cx, RDMA_CQE_RESP_STS_WORK_REQUEST_FLUSHED_ERR)?;
        }
        match &mut self.source {
            Source::Own(queue, _) => queue.flush(cx)?,
            Source::Shared(..) if entering => {
                raise(
                    cx.chip,
                    ROCE_ASYNC_EVENT_LAST_WQE_REACHED,
                    self.async_handle,
                );
            }
            _ => {}
        }
        Ok(())
    }

    /// Sends up to `budget` responses, and says whether more are waiting.
    pub fn poll(&mut self, cx: &mut Context<'_>, budget: &mut usize) -> Result<bool> {
        if let Err(psn) = self.replies.send(cx, &self.path, budget)? {
            self.refuse(cx, psn, Refusal::DENIED)?;
        }
        if self.in_error {
            self.flush(cx)?;
        }
        Ok(!self.replies.is_empty())
    }

    pub fn receive(
        &mut self,
        cx: &mut Context<'_>,
        packet: &Packet<'_>,
        request: Request,
        srq: u32,
    ) -> Result {
        let served = match psn_distance(self.expected, packet.psn) {
            _ if self.in_error => Ok(()),
            0 => self.serve(cx, packet, request, srq),
            ..0 => self.repeat(cx, packet, request, srq),
            _ => {
                StatEvent::OutOfSequence.count(cx.chip);
                if !std::mem::replace(&mut self.refused, true) {
                    self.replies.acknowledge(self.expected, Syndrome::Sequence);
                }
                Ok(())
            }
        };
        served.or_else(|refusal| self.refuse(cx, packet.psn, refusal))
    }

    fn refuse(&mut self, cx: &mut Context<'_>, psn: u32, refusal: Refusal) -> Result {
        let syndrome = match refusal {
            Refusal::Aborted(aborted) => return Err(aborted),
            Refusal::NotReady => {
                StatEvent::RnrNakSent.count(cx.chip);
                self.refused = true;
                (self.replies).acknowledge(psn, Syndrome::Rnr(self.limits.rnr_timer));
                return Ok(());
            }
            Refusal::Fatal(syndrome, event) => {
                if syndrome == Syndrome::RemoteAccess {
                    count_error(cx.chip, ErrorStat::RemoteAccess);
                }
                raise(cx.chip, event, self.async_handle);
                syndrome
            }
            Refusal::BadBuffer(buffer, status) => {
                buffer.fail(cx, status)?;
                match status {
                    RDMA_CQE_RESP_STS_LOCAL_LENGTH_ERR => Syndrome::InvalidRequest,
                    _ => Syndrome::RemoteOperation,
                }
            }
        };
        self.replies.acknowledge(psn, syndrome);
        self.flush(cx)
    }

    /// Answers a request that was carried out before, and whose answer the peer has missed.
    fn repeat(
        &mut self,
        cx: &mut Context<'_>,
        packet: &Packet<'_>,
        request: Request,
        srq: u32,
    ) -> Served {
        StatEvent::Duplicate.count(cx.chip);
        match request {
            Request::Read(source) => {
                let domain = self.open(cx, srq, &source, Access::RemoteRead)?;
                self.replies.repeat_read(packet.psn, source, domain);
            }
            Request::Atomic(..) => {
                if let Some(&(psn, original)) = self.atomics.iter().rfind(|a| a.0 == packet.psn) {
                    self.replies.repeat_atomic(psn, original);
                }
            }
            // Acknowledging a later PSN could tell the peer that a read's data was lost.
            _ if packet.ack_request => self.replies.acknowledge(packet.psn, Syndrome::Ack),
            _ => {}
        }
        Ok(())
    }

    fn serve(
        &mut self,
        cx: &mut Context<'_>,
        packet: &Packet<'_>,
        request: Request,
        srq: u32,
    ) -> Served {
        let mut psns = 1;
        match request {
            Request::Send(position, extra) => self.send(cx, packet, position, extra, srq)?,
            Request::Write(position, target, immediate) => {
                self.write(cx, packet, position, (target, immediate), srq)?;
            }
            Request::Read(source) => {
                self.check_room(packet)?;
                let domain = self.open(cx, srq, &source, Access::RemoteRead)?;
                psns = packet_count(source.length.into(), self.path.mtu) as u32;
                self.replies.read(packet.psn, source, domain);
            }
            Request::Atomic(target, atomic) => {
                self.check_room(packet)?;
                let original = self.atomic(cx, target, atomic, srq)?;
                self.atomics.push_back((packet.psn, original));
                if self.atomics.len() > self.limits.max_ird.into() {
                    self.atomics.pop_front();
                }
                self.replies.atomic(packet.psn, original);
            }
            Request::Unknown => return Err(Refusal::INVALID),
        }
        if let Request::Send(position, _) | Request::Write(position, ..) = request {
            if position.ends() {
                self.replies.count_message();
            }
            if packet.ack_request || position.ends() {
                self.replies.acknowledge(packet.psn, Syndrome::Ack);
            }
        }
        (self.expected, self.refused) = ((self.expected + psns) & MASK_24, false);
        Ok(())
    }

    /// Checks that a read or an atomic may come now.
    fn check_room(&self, packet: &Packet<'_>) -> Served {
        let room = self.replies.first_time_reads() < self.limits.max_ird.into();
        valid_if(room && self.partial.is_none() && packet.payload.is_empty())
    }

    /// Checks that a packet of a send or a write has the size and the place that it claims.
    fn check_segment(&self, position: Position, payload: &[u8]) -> Served {
        let mtu = usize::from(self.path.mtu);
        let sizes = match position {
            Position::First | Position::Middle => mtu..=mtu,
            Position::Last => 1..=mtu,
            Position::Only => 0..=mtu,
        };
        valid_if(sizes.contains(&payload.len()) && position.starts() == self.partial.is_none())
    }

    fn domain(&self, cx: &Context<'_>, srq: u32) -> Served<Domain> {
        let event = match (&self.source, cx.srqs.xrc_domains(srq)) {
            (Source::Own(_, domain), _) => return Ok(*domain),
            (Source::Shared(_, binding), _) => return Ok(binding.domain),
            (Source::Xrc { xrcd, .. }, Some((theirs, domain))) if *xrcd == theirs => {
                return Ok(domain)
            }
            (_, Some(_)) => ROCE_ASYNC_EVENT_XRC_DOMAIN_ERR,
            (_, None) => ROCE_ASYNC_EVENT_INVALID_XRCETH_ERR,
        };
        Err(Refusal::Fatal(Syndrome::InvalidRequest, event))
    }

    /// Checks the peer's right to a range, and gives the domain that it lies in.
    fn open(&self, cx: &Context<'_>, srq: u32, range: &Sge, access: Access) -> Served<Domain> {
        valid_if(
            self.limits.allowed.contains(access) && range.length <= RDMA_MAX_DATA_SIZE_IN_WQE,
        )?;
        let domain = self.domain(cx, srq)?;
        let checked = cx.regions.check(domain, &[*range], access);
        checked.map(|()| domain).or(Err(Refusal::DENIED))
    }

    fn take_buffer(&mut self, cx: &mut Context<'_>, srq: u32) -> Served<Buffer> {
        self.domain(cx, srq)?;
        let buffer = match &mut self.source {
            Source::Own(queue, _) => queue.take(cx.chip),
            Source::Shared(queue, binding) => cx.srqs.take(cx.chip, queue, binding),
            Source::Xrc { qp_number, .. } => cx.srqs.take_xrc(cx.chip, srq, *qp_number),
        };
        buffer?.ok_or(Refusal::NotReady)
    }

    fn send(
        &mut self,
        cx: &mut Context<'_>,
        packet: &Packet<'_>,
        position: Position,
        extra: Extra,
        srq: u32,
    ) -> Served {
        self.check_segment(position, packet.payload)?;
        let domain = self.domain(cx, srq)?;
        let (buffer, offset) = match self.partial.take() {
            Some(Partial::Send { buffer, length }) => (buffer, length),
            Some(Partial::Write { .. }) => return Err(Refusal::INVALID),
            None => (self.take_buffer(cx, srq)?, 0),
        };
        if let Err(status) = buffer.place(cx, offset, packet.payload)? {
            return Err(Refusal::BadBuffer(buffer, status));
        }
        let length = offset + packet.payload.len() as u64;
        if !position.ends() {
            self.partial = Some(Partial::Send { buffer, length });
            return Ok(());
        }
        if let Extra::Invalidate(key) = extra {
            if cx.regions.invalidate(cx.chip, domain, key).is_err() {
                let status = RDMA_CQE_RESP_STS_MEMORY_MGT_OPERATION_ERR;
                return Err(Refusal::BadBuffer(buffer, status));
            }
        }
        let arrival = Arrival {
            length: length as u32,
            extra,
            written: false,
            solicited: packet.solicited,
        };
        Ok(buffer.complete(cx, arrival)?)
    }

    fn write(
        &mut self,
        cx: &mut Context<'_>,
        packet: &Packet<'_>,
        position: Position,
        (target, immediate): (Option<Sge>, Option<u32>),
        srq: u32,
    ) -> Served {
        self.check_segment(position, packet.payload)?;
        let (target, offset) = match (target, &self.partial) {
            (Some(target), _) => (target, 0),
            (None, Some(Partial::Write { target, length })) => (*target, *length),
            _ => return Err(Refusal::INVALID),
        };
        let (length, whole) = (offset + packet.payload.len() as u64, target.length.into());
        valid_if(length <= whole && position.ends() == (length == whole))?;
        let usage = (
            self.open(cx, srq, &target, Access::RemoteWrite)?,
            Access::RemoteWrite,
        );
        let notice = match immediate {
            Some(value) => Some((self.take_buffer(cx, srq)?, value)),
            None => None,
        };
        (cx.regions
            .scatter(cx.chip, usage, &[target], offset, packet.payload)?)
        .or(Err(Refusal::DENIED))?;
        self.partial = (!position.ends()).then_some(Partial::Write { target, length });
        if let Some((buffer, value)) = notice {
            let arrival = Arrival {
                length: target.length,
                extra: Extra::Immediate(value),
                written: true,
                solicited: packet.solicited,
            };
            buffer.complete(cx, arrival)?;
        }
        Ok(())
    }

    fn atomic(&self, cx: &Context<'_>, target: Sge, atomic: Atomic, srq: u32) -> Served<u64> {
        valid_if(target.address % 8 == 0)?;
        let usage = (self.open(cx, srq, &target, Access::Atomic)?, Access::Atomic);
        let mut bytes = [0; 8];
        (cx.regions
            .gather(cx.chip, usage, &[target], 0, &mut bytes)?)
        .or(Err(Refusal::DENIED))?;
        let original = u64::from_le_bytes(bytes);
        let new = match atomic {
            Atomic::CompareSwap { compare, swap } if compare == original => swap,
            Atomic::CompareSwap { .. } => return Ok(original),
            Atomic::FetchAdd(addend) => original.wrapping_add(addend),
        };
        (cx.regions
            .scatter(cx.chip, usage, &[target], 0, &new.to_le_bytes())?)
        .or(Err(Refusal::DENIED))?;
        Ok(original)
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! The sending half of an RDMAP stream: WQEs and read responses become FPDUs.

use std::collections::VecDeque;

use qed_hsi::iwarp::*;
use qed_hsi::queue::*;

use super::ddp::{Fault, Header, Position, ReadRequest};
use super::mpa;
use super::tcp::Tcp;
use crate::rdma::mr::Access;
use crate::rdma::sq::SendQueue;
use crate::rdma::stats::Traffic;
use crate::rdma::wqe::{Extra, Operation, Wqe};
use crate::rdma::Context;

/// A WQE that has gone out.
pub enum Pending {
    /// It is done when TCP has acknowledged this position.
    Sent(Wqe, u64),
    /// The RTR message has no WQE.
    Reading {
        wqe: Option<Wqe>,
        request: ReadRequest,
        placed: u32,
    },
}

enum Message {
    Work(Wqe),
    Response(ReadRequest),
}

pub struct Outbound {
    pub traffic: Traffic,
    pub max_reads: u32,
    pub pending: VecDeque<Pending>,
    /// The peer's read requests whose responses have not begun.
    pub responses: VecDeque<ReadRequest>,
    /// The message being cut into FPDUs, and how far that has got.
    current: Option<(Message, u64)>,
    /// The status of a WQE that fails once those before it are done.
    failed: Option<u8>,
    reads: u32,
    next_send: u32,
    next_read: u32,
}

impl Outbound {
    pub fn new(traffic: Traffic, max_reads: u32) -> Self {
        Self {
            traffic,
            max_reads,
            pending: VecDeque::new(),
            responses: VecDeque::new(),
            current: None,
            failed: None,
            reads: 0,
            next_send: 1,
            next_read: 1,
        }
    }

    pub fn emit(
        &self,
        cx: &mut Context<'_>,
        tcp: &mut Tcp,
        header: Header,
        last: bool,
        payload: &[u8],
    ) {
        let fpdu = mpa::seal(&[&header.to_bytes(last), payload].concat());
        cx.chip.count("iwarp-fpdus-sent");
        self.traffic.sent(cx.chip, fpdu.len());
        tcp.send(&fpdu);
    }

    /// Sends the RTR (ready to receive) message, after which the MPA responder may send.
    pub fn send_rtr(&mut self, cx: &mut Context<'_>, tcp: &mut Tcp, rtr: u8) {
        match rtr {
            MPA_RTR_TYPE_ZERO_WRITE => {
                self.emit(cx, tcp, Header::Write { key: 0, address: 0 }, true, &[])
            }
            MPA_RTR_TYPE_ZERO_SEND => {
                let position = Position {
                    message: self.next_send,
                    offset: 0,
                };
                self.next_send += 1;
                self.emit(
                    cx,
                    tcp,
                    Header::Send {
                        position,
                        solicited: false,
                        invalidate: None,
                    },
                    true,
                    &[],
                );
            }
            MPA_RTR_TYPE_ZERO_READ => self.request_read(cx, tcp, None, ReadRequest::default()),
            _ => {}
        }
    }

    fn request_read(
        &mut self,
        cx: &mut Context<'_>,
        tcp: &mut Tcp,
        wqe: Option<Wqe>,
        request: ReadRequest,
    ) {
        let position = Position {
            message: self.next_read,
            offset: 0,
        };
        self.next_read = self.next_read.wrapping_add(1);
        self.reads += 1;
        self.emit(
            cx,
            tcp,
            Header::ReadRequest(position),
            true,
            &request.to_bytes(),
        );
        self.pending.push_back(Pending::Reading {
            wqe,
            request,
            placed: 0,
        });
    }

    /// Notes that the read at `index` has all its data.
    pub fn finish_read(
        &mut self,
        cx: &mut Context<'_>,
        queue: &SendQueue,
        index: usize,
    ) -> Result<(), Fault> {
        self.reads -= 1;
        if let Some(Pending::Reading { wqe: Some(wqe), .. }) = self.pending.remove(index) {
            if !queue.change_keys(cx, &wqe) {
                return Err(Fault::LOCAL_ACCESS);
            }
            self.pending.insert(index, Pending::Sent(wqe, 0));
        }
        Ok(())
    }

    pub fn is_idle(&self, queue: &SendQueue) -> bool {
        self.current.is_none()
            && self.responses.is_empty()
            && self.reads == 0
            && queue.peek().is_none()
    }

    /// Sends as much as TCP will take.
    pub fn pump(
        &mut self,
        cx: &mut Context<'_>,
        queue: &mut SendQueue,
        tcp: &mut Tcp,
    ) -> Result<(), Fault> {
        while tcp.has_room() && self.failed.is_none() {
            if let Some((message, offset)) = self.current.take() {
                self.send_segment(cx, queue, tcp, message, offset)?;
            } else if let Some(request) = self.responses.pop_front() {
                self.current = Some((Message::Response(request), 0));
            } else if let Some(wqe) = self.next_work(queue) {
                self.start(cx, queue, tcp, wqe);
            } else {
                break;
            }
        }
        Ok(())
    }

    fn next_work(&self, queue: &mut SendQueue) -> Option<Wqe> {
        let wqe = queue.peek()?;
        let is_read = matches!(wqe.operation, Operation::Read { .. });
        let waits = self.reads > 0 && (wqe.fenced || is_read && self.reads >= self.max_reads);
        (!waits).then(|| queue.take()).flatten()
    }

    fn start(&mut self, cx: &mut Context<'_>, queue: &SendQueue, tcp: &mut Tcp, wqe: Wqe) {
        let allowed = |access| {
            cx.regions
                .check(queue.domain(), wqe.data.sges(), access)
                .is_ok()
        };
        match wqe.operation {
            Operation::Send(Extra::None | Extra::Invalidate(_))
            | Operation::Write {
                immediate: None, ..
            } => match allowed(Access::LocalRead) {
                true => self.current = Some((Message::Work(wqe), 0)),
                false => self.failed = Some(RDMA_CQE_REQ_STS_LOCAL_PROTECTION_ERR),
            },
            Operation::Read { .. } if !allowed(Access::LocalWrite) => {
                self.failed = Some(RDMA_CQE_REQ_STS_LOCAL_PROTECTION_ERR);
            }
            Operation::Read { source, .. } if self.max_reads > 0 => {
                // Responses come in order, so the first SGE's name can stand for the whole list.
                let sink = wqe.data.sges().first().copied().unwrap_or_default();
                let request = ReadRequest {
                    sink_key: sink.key,
                    sink_address: sink.address,
                    source,
                };
                self.request_read(cx, tcp, Some(wqe), request);
            }
            Operation::Invalidate(_) | Operation::FastRegister { .. } | Operation::Bind { .. } => {
                match queue.change_keys(cx, &wqe) {
                    true => self.pending.push_back(Pending::Sent(wqe, 0)),
                    false => self.failed = Some(RDMA_CQE_REQ_STS_MEMORY_MGT_OPERATION_ERR),
                }
            }
            _ => self.failed = Some(RDMA_CQE_REQ_STS_LOCAL_QP_OPERATION_ERR),
        }
    }

    fn header(&self, message: &Message, offset: u64) -> (Header, u64) {
        let wqe = match message {
            Message::Work(wqe) => wqe,
            Message::Response(request) => {
                let (key, address) = (request.sink_key, request.sink_address.wrapping_add(offset));
                return (
                    Header::ReadResponse { key, address },
                    request.source.length.into(),
                );
            }
        };
        let header = match wqe.operation {
            Operation::Write { target, .. } => Header::Write {
                key: target.key,
                address: target.address.wrapping_add(offset),
            },
            operation => Header::Send {
                position: Position {
                    message: self.next_send,
                    offset: offset as u32,
                },
                solicited: wqe.solicited,
                invalidate: match operation {
                    Operation::Send(Extra::Invalidate(key)) => Some(key),
                    _ => None,
                },
            },
        };
        (header, wqe.data.length())
    }

    fn send_segment(
        &mut self,
        cx: &mut Context<'_>,
        queue: &SendQueue,
        tcp: &mut Tcp,
        message: Message,
        offset: u64,
    ) -> Result<(), Fault> {
        let (header, length) = self.header(&message, offset);
        let room = tcp.max_payload() / 4 * 4 - mpa::FPDU_OVERHEAD - header.size();
        let mut payload = vec![0; (length - offset).min(room as u64) as usize];
        match &message {
            Message::Work(wqe) => {
                if queue.gather(cx, wqe, offset, &mut payload)?.is_err() {
                    self.failed = Some(RDMA_CQE_REQ_STS_LOCAL_PROTECTION_ERR);
                    return Ok(());
                }
            }
            Message::Response(request) => {
                let usage = (queue.domain(), Access::RemoteRead);
                let gathered =
                    cx.regions
                        .gather(cx.chip, usage, &[request.source], offset, &mut payload)?;
                gathered.map_err(Fault::denied)?;
            }
        }
        let end = offset + payload.len() as u64;
        self.emit(cx, tcp, header, end == length, &payload);
        match message {
            _ if end < length => self.current = Some((message, end)),
            Message::Work(wqe) => {
                self.next_send = self
                    .next_send
                    .wrapping_add(matches!(header, Header::Send { .. }).into());
                self.pending.push_back(Pending::Sent(wqe, tcp.queued()));
            }
            Message::Response(_) => {}
        }
        Ok(())
    }

    /// Reports the WQEs that are done.
    pub fn complete(
        &mut self,
        cx: &mut Context<'_>,
        queue: &mut SendQueue,
        tcp: &Tcp,
    ) -> Result<(), Fault> {
        while let Some(Pending::Sent(wqe, end)) = self.pending.front() {
            if *end > tcp.acknowledged() {
                break;
            }
            queue.finish(wqe);
            self.pending.pop_front();
        }
        queue.report(cx)?;
        match self.failed.take_if(|_| self.pending.is_empty()) {
            None => Ok(()),
            Some(status) => {
                queue.fail(cx, status)?;
                Err(if status == RDMA_CQE_REQ_STS_LOCAL_QP_OPERATION_ERR {
                    Fault::LOCAL
                } else {
                    Fault::LOCAL_ACCESS
                })
            }
        }
    }
}

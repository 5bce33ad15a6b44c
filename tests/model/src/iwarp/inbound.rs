// SPDX-License-Identifier: GPL-2.0-only

//! The receiving half of an RDMAP stream: whole FPDUs are checked and placed.

use qed_hsi::queue::*;

use super::ddp::{Fault, Header, Position, ReadRequest};
use super::outbound::{Outbound, Pending};
use super::qp::QueuePair;
use crate::rdma::mr::{Access, Denied, Sge};
use crate::rdma::rq::{Arrival, Buffer};
use crate::rdma::wqe::Extra;
use crate::rdma::Context;

/// The first byte of a Terminate that blames a key, from RDMAP or from DDP.
const PROTECTION_ERRORS: [u8; 2] = [0x01, 0x11];

pub struct Inbound {
    max_reads: u32,
    /// The buffer of the send that is arriving.
    buffer: Option<Buffer>,
    next_send: Position,
    next_read: u32,
}

impl Inbound {
    pub fn new(max_reads: u32) -> Self {
        Self {
            max_reads,
            buffer: None,
            next_send: Position {
                message: 1,
                offset: 0,
            },
            next_read: 1,
        }
    }

    /// An empty send that is the RTR message has a message number, but takes no buffer.
    pub fn skip_send(&mut self) {
        self.next_send.message += 1;
    }

    pub fn take(
        &mut self,
        cx: &mut Context<'_>,
        qp: &mut QueuePair,
        outbound: &mut Outbound,
        (header, last, payload): (Header, bool, &[u8]),
    ) -> Result<(), Fault> {
        match header {
            Header::Write { key, address } => {
                let target = Sge {
                    address,
                    length: payload.len() as u32,
                    key,
                };
                let usage = (qp.send.domain(), Access::RemoteWrite);
                cx.regions
                    .scatter(cx.chip, usage, &[target], 0, payload)?
                    .map_err(Fault::denied)
            }
            Header::ReadResponse { key, address } => {
                read_response(cx, qp, outbound, (key, address), last, payload)
            }
            Header::ReadRequest(position) => self.read_request(cx, qp, outbound, position, payload),
            Header::Send {
                position,
                solicited,
                invalidate,
            } => {
                self.send(cx, qp, position, payload)?;
                if last {
                    self.end_send(cx, qp, solicited, invalidate)?;
                }
                Ok(())
            }
            Header::Terminate => {
                // A write is complete once TCP has delivered it, so only a read can be blamed.
                if let Some(Pending::Reading { wqe: Some(_), .. }) = outbound.pending.front() {
                    let status = match payload
                        .first()
                        .is_some_and(|cause| PROTECTION_ERRORS.contains(cause))
                    {
                        true => RDMA_CQE_REQ_STS_REMOTE_ACCESS_ERR,
                        false => RDMA_CQE_REQ_STS_REMOTE_OPERATION_ERR,
                    };
                    outbound.pending.clear();
                    qp.send.fail(cx, status)?;
                }
                Err(Fault::TERMINATED)
            }
        }
    }

    fn read_request(
        &mut self,
        cx: &Context<'_>,
        qp: &QueuePair,
        outbound: &mut Outbound,
        position: Position,
        payload: &[u8],
    ) -> Result<(), Fault> {
        let request = ReadRequest::parse(payload).ok_or(Fault::MALFORMED)?;
        if position.message != self.next_read {
            return Err(Fault::BAD_MESSAGE_NUMBER);
        }
        if outbound.responses.len() >= self.max_reads as usize {
            return Err(Fault::TOO_MANY_READS);
        }
        cx.regions
            .check(qp.send.domain(), &[request.source], Access::RemoteRead)
            .map_err(Fault::denied)?;
        self.next_read = self.next_read.wrapping_add(1);
        outbound.responses.push_back(request);
        Ok(())
    }

    fn send(
        &mut self,
        cx: &mut Context<'_>,
        qp: &mut QueuePair,
        position: Position,
        payload: &[u8],
    ) -> Result<(), Fault> {
        if position.message != self.next_send.message {
            return Err(Fault::BAD_MESSAGE_NUMBER);
        }
        let end = position.offset.checked_add(payload.len() as u32);
        self.next_send.offset = end
            .filter(|_| position == self.next_send)
            .ok_or(Fault::BAD_OFFSET)?;
        let buffer = match self.buffer.take() {
            Some(buffer) => buffer,
            None => qp.take_buffer(cx)?.ok_or(Fault::NO_BUFFER)?,
        };
        if let Err(status) = buffer.place(cx, position.offset.into(), payload)? {
            buffer.fail(cx, status)?;
            return Err(if status == RDMA_CQE_RESP_STS_LOCAL_LENGTH_ERR {
                Fault::TOO_LONG
            } else {
                Fault::LOCAL_ACCESS
            });
        }
        self.buffer = Some(buffer);
        Ok(())
    }

    fn end_send(
        &mut self,
        cx: &mut Context<'_>,
        qp: &QueuePair,
        solicited: bool,
        invalidate: Option<u32>,
    ) -> Result<(), Fault> {
        if let Some(key) = invalidate {
            cx.regions
                .invalidate(cx.chip, qp.send.domain(), key)
                .map_err(|_| Fault::NOT_INVALIDATED)?;
        }
        let extra = invalidate.map_or(Extra::None, Extra::Invalidate);
        let arrival = Arrival {
            length: self.next_send.offset,
            extra,
            written: false,
            solicited,
        };
        self.next_send = Position {
            message: self.next_send.message.wrapping_add(1),
            offset: 0,
        };
        Ok(self
            .buffer
            .take()
            .map_or(Ok(()), |buffer| buffer.complete(cx, arrival))?)
    }

    /// Gives back the buffer of a send that will never be complete.
    pub fn abandon(&mut self, cx: &mut Context<'_>) -> crate::violation::Result {
        let status = RDMA_CQE_RESP_STS_WORK_REQUEST_FLUSHED_ERR;
        self.buffer
            .take()
            .map_or(Ok(()), |buffer| buffer.fail(cx, status))
    }
}

fn read_response(
    cx: &mut Context<'_>,
    qp: &QueuePair,
    outbound: &mut Outbound,
    (key, address): (u32, u64),
    last: bool,
    payload: &[u8],
) -> Result<(), Fault> {
    let oldest =
        outbound
            .pending
            .iter_mut()
            .enumerate()
            .find_map(|(index, pending)| match pending {
                Pending::Reading {
                    wqe,
                    request,
                    placed,
                } => Some((index, wqe, request, placed)),
                Pending::Sent(..) => None,
            });
    let (index, wqe, request, placed) = oldest.ok_or(Fault::UNEXPECTED)?;
    let left = (request.source.length - *placed) as usize;
    if payload.len() > left || last && payload.len() < left {
        return Err(Fault::denied(Denied::Bounds));
    }
    if let Some(wqe) = wqe.as_ref().filter(|_| !payload.is_empty()) {
        if (key, address)
            != (
                request.sink_key,
                request.sink_address.wrapping_add((*placed).into()),
            )
        {
            return Err(Fault::denied(Denied::Key));
        }
        let usage = (qp.send.domain(), Access::LocalWrite);
        let scattered =
            cx.regions
                .scatter(cx.chip, usage, wqe.data.sges(), (*placed).into(), payload)?;
        scattered.map_err(|_| Fault::LOCAL_ACCESS)?;
        *placed += payload.len() as u32;
    }
    if last {
        outbound.finish_read(cx, &qp.send, index)?;
    }
    Ok(())
}

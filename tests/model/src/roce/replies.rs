// SPDX-License-Identifier: GPL-2.0-only

//! The responses that a responder owes, which leave in the order of their requests.

use std::collections::VecDeque;

use super::packet::*;
use super::path::Path;
use crate::rdma::mr::{Access, Domain, Sge};
use crate::rdma::Context;
use crate::violation::Result;

#[derive(Clone, Copy)]
enum Kind {
    Single(Response),
    /// The data is fetched as the packets leave.
    Read {
        source: Sge,
        domain: Domain,
        packets_sent: u64,
        repeated: bool,
    },
}

struct Reply {
    psn: u32,
    messages: u32,
    kind: Kind,
}

#[derive(Default)]
pub struct Replies {
    queue: VecDeque<Reply>,
    /// How many messages the responder has finished.
    messages: u32,
}

impl Replies {
    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    /// The reads that wait here, not counting duplicates.
    pub fn first_time_reads(&self) -> usize {
        let kinds = self.queue.iter().map(|reply| reply.kind);
        kinds
            .filter(|kind| {
                matches!(
                    kind,
                    Kind::Read {
                        repeated: false,
                        ..
                    }
                )
            })
            .count()
    }

    pub fn count_message(&mut self) {
        self.messages = self.messages.wrapping_add(1);
    }

    fn push(&mut self, psn: u32, kind: Kind) {
        let messages = self.messages;
        self.queue.push_back(Reply {
            psn,
            messages,
            kind,
        });
    }

    pub fn acknowledge(&mut self, psn: u32, syndrome: Syndrome) {
        self.push(psn, Kind::Single(Response::Acknowledge(syndrome)));
    }

    pub fn atomic(&mut self, psn: u32, original: u64) {
        self.count_message();
        self.push(psn, Kind::Single(Response::Atomic(original)));
    }

    pub fn repeat_atomic(&mut self, psn: u32, original: u64) {
        self.push(psn, Kind::Single(Response::Atomic(original)));
    }

    pub fn read(&mut self, psn: u32, source: Sge, domain: Domain) {
        self.count_message();
        self.push_read(psn, source, domain, false);
    }

    /// The peer has gone back to `psn` and will ask again for all that follows, so what was still
    /// to be sent from there on is dropped.
    pub fn repeat_read(&mut self, psn: u32, source: Sge, domain: Domain) {
        self.queue.retain(|reply| {
            let sent = match reply.kind {
                Kind::Read { packets_sent, .. } => packets_sent as u32,
                Kind::Single(_) => 0,
            };
            psn_distance(psn, reply.psn.wrapping_add(sent)) < 0
        });
        self.push_read(psn, source, domain, true);
    }

    fn push_read(&mut self, psn: u32, source: Sge, domain: Domain, repeated: bool) {
        let read = Kind::Read {
            source,
            domain,
            packets_sent: 0,
            repeated,
        };
        self.push(psn, read);
    }

    /// Sends up to `budget` packets. The inner error is the PSN at which a read lost its key.
    pub fn send(
        &mut self,
        cx: &mut Context<'_>,
        path: &Path,
        budget: &mut usize,
    ) -> Result<std::result::Result<(), u32>> {
        while let Some(reply) = self.queue.front_mut().filter(|_| *budget > 0) {
            // Nothing else limits how much data a peer can ask for at once.
            if cx.chip.wire_congested && matches!(reply.kind, Kind::Read { .. }) {
                break;
            }
            *budget -= 1;
            let (mut psn, mut payload) = (reply.psn, Vec::new());
            let response = match &mut reply.kind {
                Kind::Single(response) => *response,
                Kind::Read {
                    source,
                    domain,
                    packets_sent,
                    ..
                } => {
                    let (length, mtu) = (u64::from(source.length), u64::from(path.mtu));
                    let offset = *packets_sent * mtu;
                    psn = psn.wrapping_add(*packets_sent as u32);
                    payload.resize((length - offset).min(mtu) as usize, 0);
                    let usage = (*domain, Access::RemoteRead);
                    if (cx
                        .regions
                        .gather(cx.chip, usage, &[*source], offset, &mut payload)?)
                    .is_err()
                    {
                        self.queue.clear();
                        return Ok(Err(psn));
                    }
                    let position = Position::of(*packets_sent, packet_count(length, path.mtu));
                    *packets_sent += 1;
                    Response::Read(position)
                }
            };
            let body = Body::Response(response, reply.messages);
            path.send(cx.chip, &path.packet(psn, body, &payload));
            if !matches!(response, Response::Read(position) if !position.ends()) {
                self.queue.pop_front();
            }
        }
        Ok(Ok(()))
    }
}

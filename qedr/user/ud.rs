// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! UD queue pairs. The firmware has no queues for them, so payloads are copied through two rings that
//! the kernel serves.

use crate::{receive::MAX_SGES, send::MAX_SEND_SGES};
use qed_queue::{
    abi::{AhResponse, UserBuffer},
    pending::{Request, WrConsumer, WrProducer},
    send,
    ud::{Counter, Descriptor, Ring, Shape, Slot, GRH_LEN, MAX_WORDS},
};
use std::sync::{
    atomic::{fence, Ordering},
    Arc,
};
use verbs_common::{errors::EINVAL, Result, SendFlags, Sge, Wc, WcOpcode, WcStatus};
use verbs_provider::{Allocator, Completions, Domain, Memory, RecvChain, SendChain, SendWr, Wake};
use zerocopy::IntoBytes;

/// The payload that the receive ring holds at most. It is pinned, whatever the program's depth.
const RECEIVE_RING_BYTES: u32 = 2 << 20;
/// The kernel sends nothing to these, the management QPs.
const FIRST_DESTINATION: u32 = 2;

/// What both sides of a work queue use.
pub(crate) struct UdRing {
    memory: Memory,
    pub(crate) shape: Shape,
    domain: Domain,
}

impl UdRing {
    /// The send ring and the receive ring for these depths.
    pub(crate) fn pair(
        [sends, receives]: [u32; 2],
        mtu: u32,
        domain: &Domain,
        allocator: Allocator<'_>,
    ) -> Result<[Arc<Self>; 2]> {
        let ring = |depth: u32| -> Result<_> {
            let shape = Shape {
                slots: depth.next_power_of_two(),
                mtu,
            };
            Ok(Arc::new(Self {
                memory: allocator.alloc(shape.bytes()?)?,
                shape,
                domain: domain.clone(),
            }))
        };
        Ok([
            ring(sends)?,
            ring(receives.min(RECEIVE_RING_BYTES.checked_div(mtu).ok_or(EINVAL)?))?,
        ])
    }

    pub(crate) fn buffer(&self) -> UserBuffer {
        let (addr, len) = self.memory.extent();
        UserBuffer { addr, len }
    }

    fn get(&self) -> Ring<'_> {
        Ring {
            words: self.memory.words(),
            shape: self.shape,
        }
    }
}

/// A request's id, and a receive's buffers.
type Pending = (u64, [Sge; MAX_SGES as usize]);

/// The posting side of either work queue.
pub(crate) struct UdQueue {
    ring: Arc<UdRing>,
    producer: WrProducer<Pending>,
    /// Requests added so far, and how many of them the kernel has been told of.
    added: u64,
    posted: u64,
    pub(crate) is_open: bool,
    pub(crate) implied_flags: SendFlags,
    max_inline: u32,
    scratch: Vec<u64>,
}

/// The polling side.
pub(crate) struct UdCompleter {
    ring: Arc<UdRing>,
    consumer: WrConsumer<Pending>,
    polled: u64,
    number: u32,
    scratch: Vec<u64>,
}

impl UdQueue {
    pub(crate) fn new(
        ring: &Arc<UdRing>,
        depth: u32,
        number: u32,
        max_inline: u32,
    ) -> Result<(Self, UdCompleter)> {
        let (producer, consumer) = WrConsumer::new(depth.try_into()?, 0)?;
        let queue = Self {
            ring: ring.clone(),
            producer,
            added: 0,
            posted: 0,
            is_open: false,
            implied_flags: SendFlags::NONE,
            max_inline,
            scratch: vec![0; MAX_WORDS],
        };
        Ok((
            queue,
            UdCompleter {
                ring: ring.clone(),
                consumer,
                polled: 0,
                number,
                scratch: vec![0; MAX_WORDS],
            },
        ))
    }

    #[inline(never)] // Kept out of the connected QPs' fast path.
    pub(crate) fn add_sends(&mut self, chain: &mut SendChain<'_, AhResponse>) -> Result {
        chain.for_each(|request| self.add_send(&request))
    }

    fn add_send(&mut self, request: &SendWr<'_, AhResponse>) -> Result {
        let (ah, qp, qkey) = request.destination()?;
        let (sges, flags) = (
            request.sges(MAX_SEND_SGES)?,
            request.flags() | self.implied_flags,
        );
        let length = send::length(sges)?;
        if !self.is_open || qp < FIRST_DESTINATION || length > self.ring.shape.mtu {
            return Err(EINVAL);
        }
        let record = Request {
            signaled: flags.contains(SendFlags::SIGNALED),
            opcode: WcOpcode::Send,
            byte_len: length,
        };
        let place = self.producer.reserve(record, 0)?;

        let mut room = self
            .scratch
            .as_mut_bytes()
            .get_mut(..length as usize)
            .ok_or(EINVAL)?;
        match request.inline_data(MAX_SEND_SGES) {
            Some(_) if length > self.max_inline => return Err(EINVAL),
            Some(pieces) => {
                for piece in pieces {
                    let (part, rest) = room.split_at_mut_checked(piece.len()).ok_or(EINVAL)?;
                    part.copy_from_slice(piece);
                    room = rest;
                }
            }
            None => self.ring.domain.gather(sges, room)?,
        }
        let slot = self.ring.get().slot(self.added).ok_or(EINVAL)?;
        slot.write(length as usize, &self.scratch).ok_or(EINVAL)?;
        let is_solicited = flags.contains(SendFlags::SOLICITED).into();
        slot.describe(Descriptor {
            address: ah.number.get(),
            qp,
            qkey,
            length,
            is_solicited,
            is_refused: 0,
        });
        place.confirm((request.id(), Default::default()));
        self.added = self.added.wrapping_add(1);
        Ok(())
    }

    #[inline(never)] // Kept out of the connected QPs' fast path.
    pub(crate) fn add_receives(&mut self, chain: &mut RecvChain<'_>) -> Result {
        if !self.is_open {
            return Err(EINVAL);
        }
        chain.for_each(0..=MAX_SGES, |id, sges| {
            let sges = std::array::from_fn(|index| sges.get(index).copied().unwrap_or_default());
            self.producer
                .reserve(Request::RECEIVE, 0)?
                .confirm((id, sges));
            self.added = self.added.wrapping_add(1);
            Ok(())
        })
    }

    /// Receives need the kernel only to raise the event for their flush.
    #[inline(never)]
    pub(crate) fn commit(&mut self, are_sends: bool) -> Wake {
        if !self.producer.publish() {
            return Wake::No;
        }
        self.posted = self.added;
        self.ring.get().set(Counter::Posted, self.posted);
        // The kernel fails the QP and then looks at the count, so one of the two sees the other.
        fence(Ordering::SeqCst);
        match are_sends || self.ring.get().get(Counter::Failed) != 0 {
            true => Wake::Yes,
            false => Wake::No,
        }
    }

    pub(crate) fn abort(&mut self) {
        self.producer.withdraw();
        self.added = self.posted;
    }

    /// Starts again, as the kernel has. The other side must then be reset.
    pub(crate) fn reset(&mut self) {
        self.producer.reset();
        (self.added, self.posted) = (0, 0);
        self.ring.get().set(Counter::Posted, 0);
    }
}

/// The service level of a completion, in which RoCE adapters say what its network header is. UCX
/// drops datagrams without it.
fn packet_type(header: &[u8]) -> u8 {
    const NEXT_HEADER_BTH: u8 = 0x1b;
    match header {
        [0x60..=0x6f, _, _, _, _, _, NEXT_HEADER_BTH, ..] => 0,
        [0x60..=0x6f, ..] => 1,
        _ => 2,
    }
}

impl UdCompleter {
    pub(crate) fn is_of(&self, ring: &Arc<UdRing>) -> bool {
        Arc::ptr_eq(&self.ring, ring)
    }

    pub(crate) fn reset(&mut self) {
        self.consumer.reset();
        self.polled = 0;
        self.ring.get().set(Counter::Polled, 0);
    }

    pub(crate) fn poll(&mut self, out: &mut Completions<'_>) {
        let ring = self.ring.get();
        // In this order, since the kernel finishes nothing once the QP has failed.
        let (has_failed, finished) = (ring.get(Counter::Failed) != 0, ring.get(Counter::Finished));
        while !out.is_full() && (self.polled < finished || has_failed) {
            // Read first, since another thread may post into the slot once its request is retired.
            let slot = ring.slot(self.polled).filter(|_| self.polled < finished);
            let descriptor = slot.as_ref().map(Slot::descriptor);
            let Some(((id, sges), request)) = self.consumer.retire() else {
                break;
            };
            let wc = |status, length| Wc::new(status, request.opcode, length);
            let Some((
                slot,
                Descriptor {
                    qp,
                    length,
                    is_refused,
                    ..
                },
            )) = slot.zip(descriptor)
            else {
                out.push(id, self.number, wc(WcStatus::Flushed, 0));
                continue;
            };
            if request.opcode == WcOpcode::Recv {
                let received = slot.read(length as usize, &mut self.scratch);
                let datagram =
                    received.and_then(|()| self.scratch.as_bytes().get(..length as usize));
                let status = match datagram.filter(|datagram| datagram.len() >= GRH_LEN) {
                    Some(_) if send::length(&sges).is_ok_and(|room| room < length) => {
                        WcStatus::LocalLength
                    }
                    Some(datagram) if self.ring.domain.scatter(datagram, &sges).is_ok() => {
                        WcStatus::Success
                    }
                    Some(_) => WcStatus::LocalProtection,
                    None => WcStatus::General,
                };
                out.push_datagram(
                    id,
                    self.number,
                    wc(status, length),
                    qp,
                    packet_type(self.scratch.as_bytes()),
                );
            } else if is_refused != 0 {
                out.push(id, self.number, wc(WcStatus::LocalQpOperation, 0));
            } else if request.signaled {
                out.push(id, self.number, wc(WcStatus::Success, request.byte_len));
            }
            self.polled = self.polled.wrapping_add(1);
            ring.set(Counter::Polled, self.polled);
        }
    }
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! The posting side of a queue: its ring, and what it counts.

use crate::{
    pending::{Request, WrProducer, WrSlot},
    wqe::{Element, Payload, ReceiveWqe, SendWqe, SrqWqe, Wqe, WqeHeader},
};
use verbs_common::{Result, SendFlags, Sge, WcOpcode};

/// Where the next element of a ring goes.
pub trait Tail {
    /// Writes the element, and moves on.
    fn append(&mut self, element: Element);
}

/// Takes requests for a send or a receive queue, which then share one doorbell.
pub struct Batch<Id, T> {
    pub producer: WrProducer<Id>,
    pub tail: T,
    /// Elements in the last send WQE.
    pub previous_size: u8,
    /// What every send request counts as having set.
    pub implied_flags: SendFlags,
}

/// Each method writes a WQE if there is room, and returns the place for its request's id.
impl<Id, T: Tail> Batch<Id, T> {
    pub fn new(producer: WrProducer<Id>, tail: T) -> Self {
        Self {
            producer,
            tail,
            previous_size: 0,
            implied_flags: SendFlags::NONE,
        }
    }

    #[inline(always)]
    pub fn push_send(
        &mut self,
        head: WqeHeader,
        payload: impl Payload,
        (opcode, byte_len, flags): (WcOpcode, u32, SendFlags),
    ) -> Result<WrSlot<'_, Id>> {
        let flags = flags | self.implied_flags;
        let entry = SendWqe::new(head, payload, flags, self.previous_size);
        let signaled = flags.contains(SendFlags::SIGNALED);
        let slot = self.producer.reserve(
            Request {
                signaled,
                opcode,
                byte_len,
            },
            entry.size(),
        )?;
        self.previous_size = entry.size();
        entry.write(|element| self.tail.append(element));
        Ok(slot)
    }

    #[inline(always)]
    pub fn push_receive(&mut self, sges: &[Sge]) -> Result<WrSlot<'_, Id>> {
        let entry = ReceiveWqe::new(sges);
        let slot = self.producer.reserve(Request::RECEIVE, entry.size())?;
        entry.write(|element| self.tail.append(element));
        Ok(slot)
    }
}

/// Takes requests for an SRQ. There is no doorbell: the firmware reads the two counts.
pub struct SrqBatch<T> {
    pub tail: T,
    /// Requests and elements posted so far.
    pub requests: u32,
    pub elements: u32,
}

impl<T: Tail> SrqBatch<T> {
    pub fn new(tail: T) -> Self {
        Self {
            tail,
            requests: 0,
            elements: 0,
        }
    }

    /// The firmware takes WQEs in order, so the ring has room if it holds the largest WQE for each
    /// request that has not completed.
    #[inline(always)]
    pub fn push(&mut self, tag: u64, sges: &[Sge]) {
        let entry = SrqWqe { tag, sges };
        entry.write(|element| self.tail.append(element));
        self.requests = self.requests.wrapping_add(1);
        self.elements = self.elements.wrapping_add(entry.size().into());
    }
}

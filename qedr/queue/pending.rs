// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! The requests on a work queue that have not completed, and how CQEs complete them.
//!
//! Requests are counted as the firmware counts them: in 16 bits, and from zero after a reset.

use verbs_common::{
    channel::{channel, Consumer, Producer, Reservation},
    Result, Wc, WcOpcode, WcStatus,
};

/// What must be remembered of a request.
#[derive(Clone, Copy)]
pub struct Request {
    /// Whether its success is reported.
    pub signaled: bool,
    pub opcode: WcOpcode,
    pub byte_len: u32,
}

impl Request {
    pub const RECEIVE: Self = Self {
        signaled: true,
        opcode: WcOpcode::Recv,
        byte_len: 0,
    };
}

/// Where the completions of requests named by an `Id` go.
pub trait Sink<Id> {
    fn is_full(&self) -> bool;
    fn push(&mut self, id: Id, wc: Wc);
}

/// How far a call got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Finished,
    /// The sink filled up. Repeat the call to go on.
    Interrupted,
}

/// The posting end of a work queue. It shares no lock with the polling end.
pub struct WrProducer<Id> {
    pending: Producer<(Id, Request)>,
    /// The channel's count at the last reset.
    origin: u32,
}

/// Room for a request, among the pending ones and in the ring.
pub struct WrSlot<'a, Id> {
    place: Reservation<'a, (Id, Request)>,
    request: Request,
}

impl<Id> WrSlot<'_, Id> {
    #[inline(always)]
    pub fn confirm(self, id: Id) {
        self.place.fill((id, self.request));
    }
}

impl<Id> WrProducer<Id> {
    /// Requests that have not been polled, at most.
    #[inline]
    pub fn outstanding(&self) -> u32 {
        self.pending.outstanding()
    }

    pub fn has_room(&self, requests: u16, elements: u32) -> bool {
        self.pending.has_room(requests, elements)
    }

    /// Lets the requests so far complete; call it before the doorbell. Returns whether any is new.
    #[inline(always)]
    pub fn publish(&mut self) -> bool {
        self.pending.publish()
    }

    /// Forgets the requests that have not been published.
    pub fn withdraw(&mut self) {
        self.pending.withdraw();
    }

    /// Requests posted so far.
    #[inline]
    pub fn posted(&self) -> u16 {
        self.pending.pushed().wrapping_sub(self.origin) as u16
    }

    /// Fails with `ENOMEM` unless there is room for a request, and in the ring for `elements`.
    #[inline(always)]
    pub fn reserve(&mut self, request: Request, elements: u8) -> Result<WrSlot<'_, Id>> {
        let place = self.pending.reserve(elements)?;
        Ok(WrSlot { place, request })
    }

    /// Counts from zero again. [`WrConsumer::reset`] must follow before the next request.
    pub fn reset(&mut self) {
        self.origin = self.pending.pushed();
    }
}

/// The polling end.
pub struct WrConsumer<Id> {
    pending: Consumer<(Id, Request)>,
    /// The channel's count at the last reset.
    origin: u32,
}

impl<Id> WrConsumer<Id> {
    /// Both ends, for `depth` requests, on a ring of `elements`.
    #[inline(always)]
    pub fn new(depth: u16, elements: usize) -> Result<(WrProducer<Id>, Self)> {
        let (pending, polled) = channel(depth, elements.try_into()?)?;
        let consumer = Self {
            pending: polled,
            origin: 0,
        };
        Ok((WrProducer { pending, origin: 0 }, consumer))
    }

    /// Requests completed so far.
    #[inline]
    pub fn completed(&self) -> u16 {
        self.pending.popped().wrapping_sub(self.origin) as u16
    }

    /// Removes the oldest request.
    #[inline(always)]
    pub fn retire(&mut self) -> Option<(Id, Request)> {
        self.pending.pop()
    }

    /// The same, with less to test afterwards.
    #[inline(always)]
    pub fn retire_with(&mut self, complete: impl FnOnce(Id, Request)) -> Option<()> {
        self.pending.pop_with(|(id, request)| complete(id, request))
    }

    /// Completes every request before number `end`.
    ///
    /// A flush applies to them all. Any other `status` is that of the last, and the others have
    /// succeeded. An `end` that was never posted, or is completed already, changes nothing.
    #[inline(always)]
    pub fn complete_up_to(
        &mut self,
        end: u16,
        status: WcStatus,
        sink: &mut impl Sink<Id>,
    ) -> Progress {
        let due = u32::from(end.wrapping_sub(self.completed()));
        if due > self.pending.waiting() {
            return Progress::Finished;
        }
        for remaining in (0..due).rev() {
            if sink.is_full() {
                return Progress::Interrupted;
            }
            let Some((id, request)) = self.retire() else {
                break;
            };
            let status = match status {
                _ if remaining == 0 => status,
                WcStatus::Flushed => status,
                _ => WcStatus::Success,
            };
            if request.signaled || status != WcStatus::Success {
                sink.push(id, Wc::new(status, request.opcode, request.byte_len));
            }
        }
        Progress::Finished
    }

    /// Completes every request as flushed.
    pub fn flush(&mut self, sink: &mut impl Sink<Id>) -> Progress {
        let end = self.completed().wrapping_add(self.pending.waiting() as u16);
        self.complete_up_to(end, WcStatus::Flushed, sink)
    }

    /// Forgets all requests, and counts from zero again.
    pub fn reset(&mut self) {
        while self.retire().is_some() {}
        self.origin = self.pending.popped();
    }
}

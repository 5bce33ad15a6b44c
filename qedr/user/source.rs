// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! The work queues that complete on a CQ, and the handles by which CQEs name them.

use qed_queue::{
    cqe::{Cqe, Report, Side},
    pending::{Progress, Sink, WrConsumer},
};
use std::sync::{
    atomic::{AtomicU32, Ordering},
    Arc,
};
use verbs_common::{errors::ENOMEM, Result, Wc, WcStatus};
use verbs_provider::Completions;

/// In place of a length, marks the first of two WQEs that one request has become.
pub(crate) const FIRST_PART: u32 = u32::MAX;
const INDEX_BITS: u32 = 20;
const INDEX_MASK: u64 = (1 << INDEX_BITS) - 1;
/// The kernel drops a handle's top bit.
const GENERATIONS: u32 = (1 << (63 - 2 * INDEX_BITS)) - 1;

/// A QP's name in CQEs: its places on its two CQs, and a generation. It is never 0.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Handle(pub(crate) u64);

impl Handle {
    pub(crate) fn new(generation: u32, [send, receive]: [u32; 2]) -> Self {
        let generation = u64::from(generation % GENERATIONS).wrapping_add(1);
        Self(
            (generation << (2 * INDEX_BITS)) | (u64::from(receive) << INDEX_BITS) | u64::from(send),
        )
    }

    #[inline(always)]
    pub(crate) fn index(self, side: Side) -> usize {
        (match side {
            Side::Send => self.0,
            Side::Receive => self.0 >> INDEX_BITS,
        } & INDEX_MASK) as usize
    }
}

/// How many receives of an SRQ have completed, on any CQ.
pub(crate) type SrqCredits = Arc<AtomicU32>;

#[repr(u8)] // A tag that takes one instruction to test.
pub(crate) enum Requests {
    Own(WrConsumer<u64>),
    Shared(SrqCredits),
    /// The place is free, or its QP is being created.
    None,
}

pub(crate) struct Source {
    handle: Handle,
    number: u32,
    requests: Requests,
    /// How the first part of the oldest request has failed.
    first_part: Option<WcStatus>,
}

/// Makes one completion of the two parts of a request. The first shows only if it fails.
struct JoiningSink<'a, 'b> {
    qp: u32,
    out: &'a mut Completions<'b>,
    first_part: &'a mut Option<WcStatus>,
}

impl Sink<u64> for JoiningSink<'_, '_> {
    fn is_full(&self) -> bool {
        self.out.is_full()
    }

    fn push(&mut self, id: u64, mut wc: Wc) {
        if wc.byte_len == FIRST_PART && wc.status != WcStatus::Success {
            *self.first_part = Some(wc.status);
        } else {
            wc.status = self.first_part.take().unwrap_or(wc.status);
            self.out.push(id, self.qp, wc);
        }
    }
}

impl Source {
    const FREE: Self = Self {
        handle: Handle(0),
        number: 0,
        requests: Requests::None,
        first_part: None,
    };

    pub(crate) fn new(handle: Handle, number: u32, requests: Requests) -> Self {
        Self {
            handle,
            number,
            requests,
            first_part: None,
        }
    }

    /// `out` is not full.
    pub(crate) fn complete(&mut self, report: Report, out: &mut Completions<'_>) -> Progress {
        match (report, &mut self.requests) {
            (_, Requests::Own(pending)) => {
                let mut sink = JoiningSink {
                    qp: self.number,
                    out,
                    first_part: &mut self.first_part,
                };
                return report.complete(pending, &mut sink);
            }
            (Report::SharedReceived { tag, wc }, Requests::Shared(credits)) => {
                credits.fetch_add(1, Ordering::Release);
                out.push(tag, self.number, wc);
            }
            _ => {}
        }
        Progress::Finished
    }

    /// Takes note of a CQE that will never be polled.
    pub(crate) fn discard(&self, cqe: &Cqe) {
        if let (Report::SharedReceived { .. }, Requests::Shared(credits)) =
            (cqe.report(), &self.requests)
        {
            credits.fetch_add(1, Ordering::Release);
        }
    }

    /// Forgets the requests of a queue that has been reset.
    pub(crate) fn reset(&mut self) {
        self.first_part = None;
        if let Requests::Own(pending) = &mut self.requests {
            pending.reset();
        }
    }
}

#[derive(Default)]
pub(crate) struct Sources {
    places: Vec<Source>,
    free: Vec<u32>,
}

impl Sources {
    /// Takes a place.
    pub(crate) fn reserve(&mut self) -> Result<u32> {
        if let Some(index) = self.free.pop() {
            return Ok(index);
        }
        let index = Some(self.places.len() as u32)
            .filter(|index| u64::from(*index) <= INDEX_MASK)
            .ok_or(ENOMEM)?;
        self.places.push(Source::FREE);
        Ok(index)
    }

    #[inline(always)]
    pub(crate) fn fill(&mut self, index: usize, source: Source) {
        if let Some(place) = self.places.get_mut(index) {
            *place = source;
        }
    }

    #[inline(always)]
    pub(crate) fn release(&mut self, index: usize) {
        self.fill(index, Source::FREE);
        self.free.push(index as u32);
    }

    /// Takes a CQE that is a plain success of one request, and perhaps more that `next` moves on to.
    /// Returns the one after those, and fails at one of another kind. `out` is not full.
    #[inline(always)]
    pub(crate) fn complete_usual(
        &mut self,
        cqe: &Cqe,
        out: &mut Completions<'_>,
        mut next: impl FnMut(&Completions<'_>) -> Option<Cqe>,
    ) -> Option<Option<Cqe>> {
        let handle = Handle(cqe.handle());
        if let Some(mut wc) = cqe.plain_receive() {
            let source = self.get(handle, Side::Receive)?;
            let (Requests::Own(pending), number) = (&mut source.requests, source.number) else {
                return None;
            };
            loop {
                pending.retire_with(|id, _| out.push(id, number, wc))?;
                let Some(cqe) = next(out) else {
                    return Some(None);
                };
                match cqe.plain_receive() {
                    Some(more) if cqe.handle() == handle.0 => wc = more,
                    _ => return Some(Some(cqe)),
                }
            }
        } else if let Some((tag, wc)) = cqe.plain_shared_receive() {
            let source = self.get(handle, Side::Receive)?;
            let Requests::Shared(credits) = &source.requests else {
                return None;
            };
            credits.fetch_add(1, Ordering::Release);
            out.push(tag, source.number, wc);
        } else {
            let (end, source) = (cqe.sent_through()?, self.get(handle, Side::Send)?);
            let Requests::Own(pending) = &mut source.requests else {
                return None;
            };
            (pending.completed().wrapping_add(1) == end).then_some(())?;
            pending.retire_with(|id, request| {
                if request.signaled {
                    out.push(
                        id,
                        source.number,
                        Wc::new(WcStatus::Success, request.opcode, request.byte_len),
                    );
                }
            })?;
        }
        Some(next(out))
    }

    /// The work queue, unless it has been destroyed.
    #[inline(always)]
    pub(crate) fn get(&mut self, handle: Handle, side: Side) -> Option<&mut Source> {
        match self.places.get_mut(handle.index(side)) {
            Some(source) if source.handle == handle => Some(source),
            _ => None,
        }
    }
}

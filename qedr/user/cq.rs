// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Completion queues.

use crate::{
    context::Context,
    doorbell::Doorbell,
    source::{Handle, Sources, SrqCredits},
    ud::UdCompleter,
};
use qed_queue::{
    abi::{CqRequest, CqResponse},
    cqe::{self, Cqe, Report, Side},
    doorbell::{arm_value, consumer_value, next_consumer_value, ARM_NEXT, ARM_SOLICITED},
    pending::Progress,
};
use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicU64, Ordering},
};
use verbs_common::{
    errors::{EINVAL, EOPNOTSUPP},
    Result,
};
use verbs_provider::{dma_read_barrier, Allocator, Command, Completions, ReadRing};

type Ring = ReadRing<{ cqe::WORDS }>;

#[inline(always)]
fn has_entry(ring: &Ring, last_word: u64) -> bool {
    !cqe::toggle(last_word ^ ring.lap_mask())
}

/// The next CQE, if the firmware has written it.
#[inline(always)]
fn entry(ring: &Ring) -> Option<Cqe> {
    let last = ring.read_word(cqe::LAST_WORD);
    if !has_entry(ring, last) {
        return None;
    }
    // The firmware writes the flags last.
    dma_read_barrier();
    Some(Cqe([
        ring.read_word(0),
        ring.read_word(1),
        ring.read_word(2),
        last,
    ]))
}

#[inline(always)]
fn advance(ring: &mut Ring, consumed: &mut u64) {
    ring.advance();
    *consumed = next_consumer_value(*consumed);
}

pub(crate) struct Cq {
    /// The arm bits of the doorbell, until the program has read the event.
    armed: AtomicU64,
    capacity: usize,
}

/// The part of a CQ that is under its lock.
pub(crate) struct Poller {
    ring: Ring,
    /// The doorbell value for the CQEs taken so far, and the last that a poll has rung.
    consumed: u64,
    announced: u64,
    doorbell: Doorbell<u64>,
    pub(crate) sources: Sources,
    pub(crate) xrc_srqs: BTreeMap<u16, SrqCredits>,
    pub(crate) datagrams: Vec<UdCompleter>,
    /// The one of those that goes first at the next poll.
    turn: usize,
}

fn check_size(context: &Context, entries: u32) -> Result {
    (1..=context.limits.max_cqes)
        .contains(&entries)
        .then_some(())
        .ok_or(EINVAL)
}

impl Cq {
    #[inline(always)]
    pub(crate) fn new(
        context: &Context,
        entries: u32,
        allocator: Allocator<'_>,
        command: Command<'_>,
    ) -> Result<(Self, Poller)> {
        check_size(context, entries)?;
        // The firmware leaves one slot empty.
        let memory = allocator.alloc(
            (entries as usize)
                .saturating_add(1)
                .saturating_mul(cqe::SIZE),
        )?;
        let (addr, len) = memory.extent();
        let (response, file): (CqResponse, _) = command.run(&CqRequest { addr, len })?;
        let doorbell = Doorbell::new(
            &context.dpi,
            response.db_offset,
            response.icid,
            (file, response.db_rec_addr),
        )?;
        let ring = Ring::new(memory);
        let cq = Self {
            armed: AtomicU64::new(0),
            capacity: ring.entries().saturating_sub(1),
        };
        let poller = Poller {
            ring,
            consumed: consumer_value(response.icid, 0, 0),
            announced: consumer_value(response.icid, 0, 0),
            doorbell,
            sources: Sources::default(),
            xrc_srqs: BTreeMap::new(),
            datagrams: Vec::new(),
            turn: 0,
        };
        Ok((cq, poller))
    }

    /// No driver has had the firmware move a CQ to another ring.
    pub(crate) fn resize(&self, context: &Context, entries: u32) -> Result {
        check_size(context, entries)?;
        (entries as usize <= self.capacity)
            .then_some(())
            .ok_or(EOPNOTSUPP)
    }

    #[inline(always)]
    pub(crate) fn arm(&self, poller: &mut Poller, solicited_only: bool) {
        let bits = match solicited_only {
            true => arm_value(ARM_SOLICITED),
            false => arm_value(ARM_NEXT),
        };
        self.armed.store(bits, Ordering::Relaxed);
        poller.doorbell.arm(poller.consumed | bits);
    }

    pub(crate) fn note_event(&self) {
        self.armed.store(0, Ordering::Relaxed);
    }

    /// Tells the firmware of the CQEs that have been taken.
    #[inline(always)]
    fn announce(&self, poller: &mut Poller) {
        poller.announced = poller.consumed;
        poller
            .doorbell
            .ring_consumer(poller.consumed | self.armed.load(Ordering::Relaxed));
    }

    #[inline(always)]
    pub(crate) fn announce_any(&self, poller: &mut Poller) {
        if poller.consumed != poller.announced {
            self.announce(poller);
        }
    }

    /// `out` is not full.
    #[inline(always)]
    pub(crate) fn poll_usual(&self, poller: &mut Poller, out: &mut Completions<'_>) -> bool {
        if !poller.datagrams.is_empty() {
            return false;
        }
        let Some(cqe) = entry(&poller.ring) else {
            return true;
        };
        poller
            .take_usual(cqe, out)
            .inspect(|()| self.announce(poller))
            .is_some()
    }

    pub(crate) fn poll(&self, poller: &mut Poller, out: &mut Completions<'_>, more_follows: bool) {
        let room = out.room();
        match poller.datagrams.is_empty() {
            true => poller.poll_ring(out),
            false => poller.poll_in_turn(out),
        }
        if !more_follows || out.room() == room {
            self.announce_any(poller);
        }
    }
}

impl Poller {
    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.datagrams.is_empty() && !has_entry(&self.ring, self.ring.read_word(cqe::LAST_WORD))
    }

    /// Takes CQEs from `first` on, until none is left or `out` is full. It fails at an unusual one.
    #[inline(always)]
    fn take_usual(&mut self, first: Cqe, out: &mut Completions<'_>) -> Option<()> {
        let mut cqe = Some(first);
        while let Some(current) = &cqe {
            cqe = self.sources.complete_usual(
                current,
                out,
                #[inline(always)]
                |out| {
                    advance(&mut self.ring, &mut self.consumed);
                    if out.is_full() {
                        None
                    } else {
                        entry(&self.ring)
                    }
                },
            )?;
        }
        Some(())
    }

    fn poll_ring(&mut self, out: &mut Completions<'_>) {
        while !out.is_full() {
            let Some(cqe) = entry(&self.ring) else { break };
            if self.take_usual(cqe, out).is_some()
                || self.complete_other(out) == Progress::Interrupted
            {
                break;
            }
            advance(&mut self.ring, &mut self.consumed);
        }
    }

    #[inline(never)]
    fn complete_other(&mut self, out: &mut Completions<'_>) -> Progress {
        let Some(cqe) = entry(&self.ring) else {
            return Progress::Interrupted;
        };
        match (cqe.xrc_srq(), cqe.report()) {
            (Some(srq), Report::SharedReceived { tag, wc }) => {
                if let Some(credits) = self.xrc_srqs.get(&srq) {
                    credits.fetch_add(1, Ordering::Release);
                    out.push_xrc(tag, cqe.handle() as u32, wc, srq);
                }
                Progress::Finished
            }
            (_, report) => {
                let source = self.sources.get(Handle(cqe.handle()), cqe.side());
                source.map_or(Progress::Finished, |source| source.complete(report, out))
            }
        }
    }

    /// Polls the ring and each UD queue. Another goes first each time, so that none can starve.
    #[inline(never)]
    fn poll_in_turn(&mut self, out: &mut Completions<'_>) {
        let ring = self.datagrams.len();
        self.turn = if self.turn < ring {
            self.turn.wrapping_add(1)
        } else {
            0
        };
        for index in (self.turn..=ring).chain(0..self.turn) {
            match self.datagrams.get_mut(index) {
                Some(queue) => queue.poll(out),
                None => self.poll_ring(out),
            }
        }
    }

    /// Takes out each unpolled CQE for which `is_stale` holds, by moving older ones up. A program need
    /// never poll for those, so they would fill the ring.
    fn purge(ring: &mut Ring, consumed: &mut u64, mut is_stale: impl FnMut(&Cqe) -> bool) {
        let filled = (0..ring.entries())
            .take_while(|offset| ring.look_at(*offset, |ring| entry(ring).is_some()))
            .count();
        let mut freed = 0usize;
        for offset in (0..filled).rev() {
            match ring
                .look_at(offset, |ring| entry(ring))
                .filter(|cqe| !is_stale(cqe))
            {
                None => freed = freed.wrapping_add(1),
                Some(_) if freed == 0 => {}
                Some(cqe) => ring.look_at(offset.wrapping_add(freed), |ring| {
                    let words = cqe.with_toggle(cqe::toggle(ring.lap_mask())).0;
                    (0..)
                        .zip(words)
                        .for_each(|(index, word)| ring.write_word(index, word));
                }),
            }
        }
        (0..freed).for_each(|_| advance(ring, consumed));
    }

    /// Forgets the requests and the CQEs of a work queue that the firmware has let go of.
    #[inline(never)]
    pub(crate) fn reset(&mut self, handle: Handle, side: Side) {
        let Some(source) = self.sources.get(handle, side) else {
            return;
        };
        let name = cqe::QueueName::new(handle.0, side);
        Self::purge(&mut self.ring, &mut self.consumed, |cqe| {
            let is_stale = cqe.owner() == name;
            if is_stale {
                source.discard(cqe);
            }
            is_stale
        });
        source.reset();
    }

    /// The same for good.
    #[inline(always)]
    pub(crate) fn remove(&mut self, handle: Handle, side: Side) {
        if !self.is_empty() {
            self.reset(handle, side);
        }
        self.sources.release(handle.index(side));
    }

    /// Another SRQ may get the number of this one.
    pub(crate) fn remove_xrc_srq(&mut self, number: u16, credits: &SrqCredits) {
        if self
            .xrc_srqs
            .get(&number)
            .is_some_and(|known| SrqCredits::ptr_eq(known, credits))
        {
            self.xrc_srqs.remove(&number);
            Self::purge(&mut self.ring, &mut self.consumed, |cqe| {
                cqe.xrc_srq() == Some(number)
            });
        }
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! The port's PTP clock, which lasts as long as the interface.
//!
//! Its time is the chip's counter plus an offset. While no function is attached, the host's
//! monotonic clock carries it on from its last reading.

use super::Port;
use crate::{
    function::clock::{self, RECEIVED, SENT},
    hw::Hw,
};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use kbase::{
    tick::Tick,
    work::{Queue, Work, Worker},
    SpinLockIrqSave,
};
use kernel::{
    prelude::*,
    sync::Arc,
    time::{Delta, Instant, Monotonic},
};
use knet::{Explanation, StampRequest, Stamping, TxStamp};

/// The latch for sent packets has no interrupt, and a packet may complete before it is on the wire.
const POLL_INTERVAL: Delta = Delta::from_millis(1);
const TX_TIMEOUT: Delta = Delta::from_secs(2);

struct State {
    hw: Option<Arc<Hw>>,
    offset: u64,
    last_reading: (u64, Instant<Monotonic>),
    drift_ppb: i32,
    stamping: Stamping,
    /// The one packet that the latch for sent ones is kept for.
    awaited: Option<(TxStamp, Tick)>,
    skipped: u64,
}

impl State {
    /// A device that is being stopped reads as zero, and one that is gone as all ones.
    fn counter(&self) -> Option<u64> {
        self.hw
            .as_deref()
            .map(clock::counter)
            .filter(|&count| count != 0 && count >> 32 != u32::MAX.into())
    }

    fn time(&mut self) -> u64 {
        let (last, at) = self.last_reading;
        match self.counter() {
            Some(count) => self.last_reading = (count.wrapping_add(self.offset), Instant::now()),
            None => return last.wrapping_add(at.elapsed().as_nanos() as u64),
        }
        self.last_reading.0
    }

    fn set_time(&mut self, time: u64) {
        self.offset = time.wrapping_sub(self.counter().unwrap_or(0));
        self.last_reading = (time, Instant::now());
    }
}

#[pin_data]
pub(super) struct PortClock {
    #[pin]
    state: SpinLockIrqSave<State>,
    /// Whether the awaited packet has yet to see a completion.
    is_sending: AtomicBool,
    poll: Work,
}

/// Dropping this takes the clock off the chip.
pub(super) struct Running {
    poll: Option<Worker>,
    clock: Arc<PortClock>,
}

impl PortClock {
    /// Starts at the host's time of day.
    pub(super) fn new() -> Result<Arc<Self>> {
        let state = State {
            hw: None,
            offset: 0,
            last_reading: (knet::time_of_day(), Instant::now()),
            drift_ppb: 0,
            stamping: Stamping::default(),
            awaited: None,
            skipped: 0,
        };
        let poll = Work::new(&Queue::system())?;
        Arc::pin_init(
            pin_init!(Self { state <- kbase::new_spinlock_irqsave!(state), is_sending: AtomicBool::new(false), poll }),
            GFP_KERNEL,
        )
    }

    /// Carries the clock on by a counter that has just been started.
    pub(super) fn attach(self: &Arc<Self>, hw: &Arc<Hw>) -> Result<Running> {
        let poll = Some(self.poll.attach(self.clone(), |clock| clock.poll_sent())?);
        let mut state = self.state.lock();
        let time = state.time();
        state.hw = Some(hw.clone());
        state.set_time(time);
        if state.drift_ppb != 0 {
            clock::set_drift(hw, state.drift_ppb);
        }
        if state.stamping != Stamping::default() {
            clock::set_stamping(hw, state.stamping);
        }
        Ok(Running {
            poll,
            clock: self.clone(),
        })
    }

    /// When the packet arrived that the chip has marked as stamped. Any context.
    pub(super) fn received(&self) -> Option<u64> {
        let state = self.state.lock();
        RECEIVED
            .take(state.hw.as_ref()?)
            .map(|count| count.wrapping_add(state.offset))
    }

    /// How many senders have had no time stamp.
    pub(super) fn skipped(&self) -> u64 {
        self.state.lock().skipped
    }

    /// Looks for the awaited time stamp, after packets have completed on any queue.
    #[inline]
    pub(super) fn note_completion(&self) {
        if self.is_sending.load(Relaxed) {
            self.start_polling();
        }
    }

    #[cold]
    fn start_polling(&self) {
        if self.is_sending.swap(false, Relaxed) && self.poll_sent().is_some() {
            self.poll.schedule();
        }
    }

    fn poll_sent(&self) -> Option<Delta> {
        let mut state = self.state.lock();
        let is_late = state.awaited.as_ref()?.1.elapsed() > TX_TIMEOUT;
        let time = SENT
            .take(state.hw.as_ref()?)
            // A late one may be another packet's.
            .filter(|_| !is_late)
            .map(|count| count.wrapping_add(state.offset));
        if time.is_none() && !is_late {
            return Some(POLL_INTERVAL);
        }
        state.skipped += u64::from(time.is_none());
        let (stamp, _) = state.awaited.take()?;
        drop(state);
        stamp.complete(time?);
        None
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.poll = None;
        let mut state = self.clock.state.lock();
        state.time();
        let taken = (state.hw.take(), state.awaited.take());
        // Freeing the device may sleep.
        drop((state, taken));
    }
}

impl knet::Clock for Port {
    fn time(&self) -> u64 {
        self.host.clock.state.lock().time()
    }

    fn set_time(&self, time: u64) {
        self.host.clock.state.lock().set_time(time);
    }

    fn step(&self, nanos: i64) {
        let mut state = self.host.clock.state.lock();
        state.offset = state.offset.wrapping_add_signed(nanos);
        state.last_reading.0 = state.last_reading.0.wrapping_add_signed(nanos);
    }

    fn set_drift(&self, ppb: i32) -> Result {
        let mut state = self.host.clock.state.lock();
        state.time();
        state.drift_ppb = ppb;
        state.hw.as_ref().inspect(|hw| clock::set_drift(hw, ppb));
        Ok(())
    }

    fn stamping(&self) -> Stamping {
        self.host.clock.state.lock().stamping
    }

    fn set_stamping(&self, stamping: Stamping, why: &mut Explanation<'_>) -> Result {
        let is_lost = (self.state.lock().attached.as_ref()).is_some_and(|it| !it.engines.has_clock);
        if is_lost {
            return Err(why.fail(EBUSY, fmt!("Another function has taken the PTP clock")));
        }
        let mut state = self.host.clock.state.lock();
        state.stamping = stamping;
        state
            .hw
            .as_ref()
            .inspect(|hw| clock::set_stamping(hw, stamping));
        Ok(())
    }

    fn stamp(&self, request: StampRequest<'_>) {
        let clock = &self.host.clock;
        let mut state = clock.state.lock();
        match &state.hw {
            // It may hold the time of a packet whose sender did not ask.
            Some(hw) if state.stamping.tx && state.awaited.is_none() => SENT.free(hw),
            _ => return state.skipped += 1,
        }
        state.awaited = Some((request.accept(), Tick::now()));
        clock.is_sending.store(true, Relaxed);
    }
}

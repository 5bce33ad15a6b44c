// SPDX-License-Identifier: GPL-2.0-only

//! Keeps processes off the doorbell BAR from each stop of the firmware to its next start.
//!
//! Unmapping takes locks that a process without a CPU may hold. So a job does it, and a stop waits
//! for that job only so long. Processes get the BAR back when both the job and the start are done.

use kbase::{
    sync::WaitQueue,
    work::{Queue, Work, Worker},
};
use kernel::{
    new_spinlock,
    prelude::*,
    sync::{Arc, SpinLock},
    time::Delta,
};
use krdma::BarAccess;

/// How long a stop, and so Ethernet's recovery, waits for the unmapping.
const TIMEOUT: Delta = Delta::from_secs(1);

#[derive(Default)]
struct State {
    stops: u64,
    /// The value of `stops` when the last unmapping began.
    unmapped: u64,
    is_started: bool,
}

#[pin_data]
pub(crate) struct Bar {
    pub(crate) access: Arc<BarAccess>,
    work: Work,
    #[pin]
    state: SpinLock<State>,
    #[pin]
    stoppers: WaitQueue,
}

impl Bar {
    /// It unmaps for as long as the worker lives.
    pub(crate) fn new() -> Result<(Arc<Self>, Worker)> {
        let bar = try_pin_init!(Self {
            access: BarAccess::new()?,
            work: Work::new(&Queue::for_reclaim(c"qedr_rs_bar")?)?,
            state <- new_spinlock!(State::default()),
            stoppers <- WaitQueue::new(),
        });
        let bar = Arc::<Self>::pin_init(bar, GFP_KERNEL)?;
        let worker = bar.work.attach(bar.clone(), |bar| bar.unmap())?;
        Ok((bar, worker))
    }

    pub(crate) fn stop(&self) {
        let mut state = self.state.lock();
        self.access.suspend();
        (state.stops, state.is_started) = (state.stops.wrapping_add(1), false);
        drop(state);
        self.work.schedule();
        let _ = self.stoppers.wait_timeout(TIMEOUT, || {
            let state = self.state.lock();
            (state.unmapped == state.stops).then_some(())
        });
    }

    /// Does not sleep.
    pub(crate) fn start(&self) {
        self.update(|state| state.is_started = true);
    }

    fn update(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock();
        change(&mut state);
        if state.is_started && state.unmapped == state.stops {
            self.access.resume();
        }
    }

    fn unmap(&self) {
        let stops = {
            let state = self.state.lock();
            (state.unmapped != state.stops).then_some(state.stops)
        };
        if let Some(stops) = stops {
            self.access.unmap();
            self.update(|state| state.unmapped = stops);
            self.stoppers.wake_all();
        }
    }
}

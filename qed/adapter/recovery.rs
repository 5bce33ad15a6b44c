// SPDX-License-Identifier: GPL-2.0-only

//! Bringing a halted function back.
//!
//! One job loads it again and starts Ethernet. A second restarts the RDMA firmware under the RDMA
//! device, so that Ethernet never waits for a user of RDMA. Storage may depend on both, so both
//! run without starting I/O. A third replaces the RDMA device, in the rare case that it no longer
//! suits the function.

use super::{Adapter, Cause, Life, Loaded, RdmaState, State};
use crate::{
    function::Function,
    provider::{Auxiliary, Outcome},
};
use kbase::pci::Disruption;
use kernel::{
    prelude::*,
    sync::Arc,
    time::{Delta, Instant},
};

/// Recovery gives up after this many loads in a row that failed or did not last, and goes on
/// without RDMA after as many failed starts on one load.
const ATTEMPTS: u32 = 5;
/// A load did not last if it is halted sooner than this after RDMA has started.
const MIN_UPTIME: Delta = Delta::from_secs(1);
/// The same while RDMA is still starting. Every wait for the firmware is shorter.
const MIN_UPTIME_WHILE_STARTING: Delta = Delta::from_secs(60);
/// devlink decides under its lock, whose holder may be waiting for storage behind this port.
const DECISION_TIMEOUT: Delta = Delta::from_secs(3);
/// The pause after the first attempt. It doubles with each further one.
const FIRST_PAUSE_MILLIS: i64 = 500;

/// Counts a failure. Returns the pause before the next attempt, if there is to be one.
fn next_pause(failed_attempts: &mut u32) -> Option<Delta> {
    *failed_attempts += 1;
    let pause = || Delta::from_millis(FIRST_PAUSE_MILLIS << (*failed_attempts - 1));
    (*failed_attempts < ATTEMPTS).then(pause)
}

impl State {
    fn recovering(pause: Delta) -> Self {
        let since = Instant::now();
        Self::Recovering { since, pause }
    }
}

impl Loaded {
    fn has_lasted(&self) -> bool {
        self.since.elapsed()
            > match self.rdma {
                RdmaState::Starting { .. } => MIN_UPTIME_WHILE_STARTING,
                RdmaState::Settled => MIN_UPTIME,
            }
    }
}

impl Adapter {
    pub(super) fn disrupted(&self, disruption: Disruption) {
        let life = &mut *self.life.lock();
        match (&life.state, disruption) {
            (State::Closed, _) => {}
            (State::Suspended, Disruption::Over) => self.start_over(life),
            (_, Disruption::Over) => {}
            (state, Disruption::Reset | Disruption::Error | Disruption::Lost) => {
                if let State::Up(loaded) = state {
                    let cause = match disruption {
                        Disruption::Reset => "the function is being reset",
                        _ => "the PCI bus reports an error",
                    };
                    loaded.running.function.hw.halt(fmt!("{cause}"));
                    self.report_halt(&mut life.reports);
                }
                let next = match disruption {
                    Disruption::Lost => State::Down,
                    _ => State::Suspended,
                };
                self.unload(life, next);
            }
        }
    }

    /// Acts on devlink's decision whether to recover. That may come after [`DECISION_TIMEOUT`].
    pub(super) fn decide(&self, life: &mut Life, may_recover: bool) {
        let has_lasted = match life.state {
            State::Reported { has_lasted, .. } => has_lasted,
            State::Down if life.reports.keeps_down && may_recover => true,
            _ => return,
        };
        life.reports.keeps_down = !may_recover;
        if !may_recover {
            life.state = State::Down;
            dev_err!(
                self.dma.function(),
                "the port stays down until `devlink health recover`\n"
            );
        } else if has_lasted {
            self.start_over(life);
        } else {
            self.retry(life);
        }
    }

    pub(super) fn start_over(&self, life: &mut Life) {
        life.forget_failures();
        life.state = State::recovering(Delta::ZERO);
        self.health.recovery.schedule();
    }

    /// Tries again later, or gives up.
    fn retry(&self, life: &mut Life) {
        if let Some(pause) = next_pause(&mut life.failed_attempts) {
            life.state = State::recovering(pause);
            self.health.recovery.schedule();
        } else {
            life.state = State::Down;
            dev_err!(
                self.dma.function(),
                "recovery failed {ATTEMPTS} times; giving up\n"
            );
        }
    }

    /// Runs one step of starting RDMA, and notes the outcome unless the load has ended meanwhile.
    pub(super) fn step_rdma(&self, step: fn(&Arc<Auxiliary>) -> Outcome) {
        let function = self.rdma.function();
        let outcome = step(&self.rdma);
        if let Some(function) = function {
            self.note_rdma(&function, outcome);
        }
    }

    pub(super) fn note_rdma(&self, function: &Arc<Function>, outcome: Outcome) {
        if function.hw.check_running().is_err() {
            return;
        }
        let mut life = self.life.lock();
        let loaded = match &mut life.state {
            State::Up(loaded) if Arc::ptr_eq(&loaded.running.function, function) => loaded,
            _ => return,
        };
        let RdmaState::Starting { failed_attempts } = &mut loaded.rdma else {
            return;
        };
        let pci = self.dma.function();
        match outcome {
            Outcome::NeedsRegistration => return self.rdma_registration.schedule(),
            Outcome::Failed => match next_pause(failed_attempts) {
                Some(pause) => return self.rdma_start.schedule_after(pause),
                None => dev_err!(pci, "RDMA does not start; going on without it\n"),
            },
            Outcome::Started if loaded.cause == Cause::Recovery => dev_info!(pci, "recovered\n"),
            Outcome::Started => {}
        }
        loaded.settle();
    }

    /// The job that a halt schedules. Returns how long it has to wait before its next step.
    pub(super) fn run_recovery(&self) -> Option<Delta> {
        let life = &mut *self.life.lock();
        match &life.state {
            State::Up(loaded) if loaded.is_halted() => {
                let (since, has_lasted) = (Instant::now(), loaded.has_lasted());
                self.unload(life, State::Reported { since, has_lasted });
                self.report_halt(&mut life.reports);
                return Some(DECISION_TIMEOUT);
            }
            State::Reported { since, .. } => match DECISION_TIMEOUT - since.elapsed() {
                left if left > Delta::ZERO => return Some(left),
                // devlink has not decided in time, so its last decision stands.
                _ => self.decide(life, !life.reports.was_denied),
            },
            State::Recovering { since, pause } => match *pause - since.elapsed() {
                left if left > Delta::ZERO => return Some(left),
                _ if self.check_stopped().is_err() => life.state = State::Down,
                _ if self.load(life, Cause::Recovery).is_err() => self.retry(life),
                _ => self.rdma_start.schedule(),
            },
            State::Up(_) | State::Down | State::Suspended | State::Closed => {}
        }
        None
    }
}

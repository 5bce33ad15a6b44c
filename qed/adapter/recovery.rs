// SPDX-License-Identifier: GPL-2.0-only

//! Bringing a halted function back.
//!
//! One job loads it again and starts Ethernet. A second restarts the RDMA firmware under the RDMA
//! device, so that Ethernet never waits for a user of RDMA. Storage may depend on both, so both
//! run without starting I/O. A third replaces the RDMA device, in the rare case that it no longer
//! suits the function.

use super::{Adapter, Cause, Life, Loaded, RdmaState, State};
use crate::{function::Function, provider::Outcome};
use kbase::{pci::Disruption, work::Job, NoIo};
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
                    loaded.function().hw.halt(fmt!("{cause}"));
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

    /// Acts on devlink's decision about a halt that has been reported. It may come after its time.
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
    fn step_rdma(&self, step: impl FnOnce() -> Outcome) {
        let function = self.rdma.function();
        let outcome = step();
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
            State::Up(loaded) if Arc::ptr_eq(loaded.function(), function) => loaded,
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
}

/// Recovery, which a halt schedules.
impl Job for Adapter {
    fn run(&self) {
        let _no_io = NoIo::enter();
        let mut life = self.life.lock();
        match &life.state {
            State::Up(loaded) if loaded.is_halted() => {
                let has_lasted = loaded.has_lasted();
                let since = Instant::now();
                self.unload(&mut life, State::Reported { since, has_lasted });
                self.report_halt(&mut life.reports);
                return self.health.recovery.schedule_after(DECISION_TIMEOUT);
            }
            State::Reported { since, .. } => {
                let (left, as_last_time) =
                    (DECISION_TIMEOUT - since.elapsed(), !life.reports.was_denied);
                return match left > Delta::ZERO {
                    true => self.health.recovery.schedule_after(left),
                    false => self.decide(&mut life, as_last_time),
                };
            }
            State::Recovering { since, pause } => {
                let left = *pause - since.elapsed();
                if left > Delta::ZERO {
                    return self.health.recovery.schedule_after(left);
                }
            }
            State::Up(_) | State::Down | State::Suspended | State::Closed => return,
        }
        if self.check_stopped().is_err() {
            life.state = State::Down;
            return;
        }
        match self.load(&mut life, Cause::Recovery) {
            Ok(_) => self.rdma_start.schedule(),
            Err(_) => self.retry(&mut life),
        }
    }
}

/// Stops the RDMA firmware of a load that has ended, and starts that of the present one.
pub(super) struct RdmaStart(pub(super) Arc<Adapter>);

impl Job for RdmaStart {
    fn run(&self) {
        let _no_io = NoIo::enter();
        self.0.step_rdma(|| self.0.rdma.follow());
    }
}

/// Replaces the RDMA device, which may take any time.
pub(super) struct RdmaRegistration(pub(super) Arc<Adapter>);

impl Job for RdmaRegistration {
    fn run(&self) {
        let adapter = &self.0;
        adapter.step_rdma(|| adapter.rdma.register().unwrap_or(Outcome::Failed));
    }
}

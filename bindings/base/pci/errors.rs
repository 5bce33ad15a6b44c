// SPDX-License-Identifier: GPL-2.0-only

//! The steps of the PCI core's error recovery and resets, as [`Disruption`]s.
//!
//! The core takes every function below a port through each step, whichever had the error.

use super::Function;
use core::cell::Cell;

/// A reset or an error of a function that its driver has not asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Disruption {
    /// Someone is about to reset the function, which still works. `Over` follows.
    Reset,
    /// The function or its link has had an error, and the driver should reset the function if it
    /// can. `Over` or `Lost` follows.
    Error,
    /// The function can be used again, with its configuration restored.
    Over,
    /// The function does not answer any more.
    Lost,
}

/// A call from the PCI core.
#[derive(Clone, Copy)]
pub(super) enum Step {
    NonFatalError,
    FatalError,
    LinkWasReset,
    PrepareReset,
    Resume,
    GiveUp,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Standing {
    #[default]
    Running,
    /// It has had a non-fatal error, of which the driver has not heard yet.
    Faulty,
    /// The driver is waiting for `Over` or `Lost`.
    Stopped,
}

/// How far one function has got. The device lock guards it.
#[derive(Default)]
pub(super) struct Progress(Cell<Standing>);

impl Progress {
    pub(super) fn take(&self, step: Step, function: &Function, tell: impl Fn(Disruption)) {
        let stop = |why| {
            if self.0.replace(Standing::Stopped) != Standing::Stopped {
                tell(why);
            }
        };
        match step {
            // Tell the driver only at a later step. Its reset would clear this function's AER log,
            // which the other functions still need to see that the error is not theirs.
            Step::NonFatalError => {
                if self.0.get() == Standing::Running && !function.error_is_anothers() {
                    self.0.set(Standing::Faulty);
                }
            }
            Step::FatalError => stop(Disruption::Error),
            // Another function's driver may have asked for the link reset after a non-fatal error.
            Step::LinkWasReset => {
                stop(Disruption::Error);
                function.restore(&function.lock_config());
            }
            Step::PrepareReset => {
                stop(Disruption::Reset);
                // The core is about to save the configuration over our copy.
                function.restore_if_lost();
            }
            Step::GiveUp if !function.is_present() => {
                self.0.set(Standing::Running);
                tell(Disruption::Lost);
            }
            // The core also gives up just because some function below the port has no driver.
            Step::Resume | Step::GiveUp => {
                if self.0.get() != Standing::Running {
                    stop(Disruption::Error);
                    function.restore_if_lost();
                    self.0.set(Standing::Running);
                    tell(Disruption::Over);
                }
            }
        }
    }
}

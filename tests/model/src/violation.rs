// SPDX-License-Identifier: GPL-2.0-only

//! Breaches of the contract between driver and adapter.

use std::cell::{Cell, RefCell};
use std::fmt;

/// The operation was given up. The cause is already on record, so callers only unwind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Aborted(pub(crate) ());

pub type Result<T = ()> = std::result::Result<T, Aborted>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub rule: &'static str,
    pub detail: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "violation: {}: {}", self.rule, self.detail)
    }
}

/// One mistake in a loop can repeat without end; beyond this many, a rule is only counted.
const REPORTS_PER_RULE: usize = 20;

#[derive(Default)]
pub struct Violations {
    reported: RefCell<Vec<Violation>>,
    total: Cell<u64>,
}

impl Violations {
    pub fn record(&self, rule: &'static str, detail: impl fmt::Display) -> Aborted {
        self.total.set(self.total.get() + 1);
        let mut reported = self.reported.borrow_mut();
        if reported.iter().filter(|seen| seen.rule == rule).count() < REPORTS_PER_RULE {
            let detail = detail.to_string();
            let violation = Violation { rule, detail };
            eprintln!("{violation}");
            reported.push(violation);
        }
        Aborted(())
    }

    pub fn total(&self) -> u64 {
        self.total.get()
    }

    /// Names the rules broken since the last call, in order.
    pub fn take_rules(&self) -> Vec<&'static str> {
        self.reported.take().iter().map(|seen| seen.rule).collect()
    }
}

/// Unless the condition holds, records a violation and returns [`Aborted`] from the caller.
#[macro_export]
macro_rules! require {
    ($chip:expr, $condition:expr, $rule:expr, $($detail:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($chip.violation($rule, format_args!($($detail)+)));
        }
    };
}

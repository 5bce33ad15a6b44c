// SPDX-License-Identifier: GPL-2.0-only

//! Cuts a trace into bring-ups.

use anyhow::{ensure, Context, Result};
use qed_hsi::mfw::DRV_MSG_CODE_LOAD_DONE;

use crate::host;

/// What a driver did from probe to `LOAD_DONE`.
#[derive(Default)]
pub struct BringUp {
    /// The model's settings that were changed just before.
    pub settings: Vec<String>,
    /// Lines of the trace, with host addresses masked.
    pub events: Vec<String>,
}

pub fn is_load_done(line: &str) -> bool {
    let command = line
        .strip_prefix("mailbox ")
        .and_then(|rest| rest.split(' ').next());
    command.is_some_and(|code| u32::from_str_radix(code, 16) == Ok(DRV_MSG_CODE_LOAD_DONE >> 16))
}

/// The first bring-up of a trace, and each one that follows a change of settings.
pub fn bring_ups(trace: &str) -> Result<Vec<BringUp>> {
    let mut finished = Vec::new();
    let mut current = Some(BringUp::default());
    for (number, line) in (1..).zip(trace.lines()) {
        if let Some(setting) = line.strip_prefix("set ") {
            current
                .get_or_insert_default()
                .settings
                .push(setting.to_owned());
        } else if let Some(bring_up) = &mut current {
            let event = host::mask(line).with_context(|| format!("line {number}"))?;
            bring_up.events.extend(event);
            if is_load_done(line) {
                finished.extend(current.take());
            }
        }
    }
    let unfinished = current.is_some_and(|bring_up| !bring_up.events.is_empty());
    ensure!(
        !unfinished && !finished.is_empty(),
        "the trace ends before LOAD_DONE"
    );
    Ok(finished)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_probe_to_load_done_counts() {
        let trace = "write 4 1\nmailbox 1100 0\nwrite 4 2\n\
                     set load=port\nwrite 4 3\nmailbox 1100 0\nwrite 4 4\n";
        let [first, second] = &bring_ups(trace).unwrap()[..] else {
            panic!("two bring-ups");
        };
        assert_eq!(first.events, ["write 4 1", "mailbox 1100 0"]);
        assert_eq!(second.settings, ["load=port"]);
        assert_eq!(second.events, ["write 4 3", "mailbox 1100 0"]);
    }

    #[test]
    fn an_unfinished_bring_up_is_an_error() {
        for trace in ["", "write 4 1\n", "mailbox 1100 0\nset a=b\nwrite 4 1\n"] {
            assert!(bring_ups(trace).is_err(), "{trace:?}");
        }
    }
}

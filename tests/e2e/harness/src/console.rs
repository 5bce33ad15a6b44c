// SPDX-License-Identifier: GPL-2.0-only

//! Finds the kernel's complaints in a console log.

const COMPLAINTS: &[&str] = &[
    "WARNING:",
    "BUG:",
    "kernel BUG at",
    "Oops:",
    "Kernel panic",
    "rust_kernel: panicked",
    "Call Trace:",
    "blocked for more than",
    "DMA-API: cacheline",
    "debugging out of memory - disabling",
    "turning off the locking correctness validator",
    "Kernel memory leak detector disabled",
];

/// The log without a crash by sysrq, if another kernel has started after it.
pub fn without_planned_crash(log: &str) -> Option<String> {
    let (before, crash) = log.split_once("Kernel panic - not syncing: sysrq triggered crash")?;
    let (_, after) = crash.split_once("Linux version")?;
    Some([before, after].concat())
}

pub fn first_complaint(log: &str) -> Option<&str> {
    log.lines()
        .find(|line| COMPLAINTS.iter().any(|text| line.contains(text)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_complaint_is_found() {
        let quiet = "[1.0] qed_rs: loading out-of-tree module taints kernel.\n";
        let warning = "[2.0] WARNING: possible circular locking dependency detected";
        assert_eq!(first_complaint(quiet), None);
        assert_eq!(first_complaint(&[quiet, warning].concat()), Some(warning));
    }

    #[test]
    fn a_planned_crash_hides_nothing_else() {
        let crash = "Kernel panic - not syncing: sysrq triggered crash\nCall Trace:\n";
        assert_eq!(without_planned_crash(crash), None);
        let log = format!("BUG: a\n{crash}Linux version 7\nBUG: b");
        assert_eq!(without_planned_crash(&log).unwrap(), "BUG: a\n 7\nBUG: b");
    }
}

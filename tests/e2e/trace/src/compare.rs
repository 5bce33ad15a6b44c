// SPDX-License-Identifier: GPL-2.0-only

//! Finds the differences between bring-ups, and reports those that are not intended.

use std::fmt::Write;
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{ensure, Result};
use similar::{capture_diff_slices_deadline, Algorithm, DiffTag};

use crate::trace::BringUp;

/// After this the diff is still right, but no longer the shortest.
const PATIENCE: Duration = Duration::from_secs(30);
const SHOWN_DIFFERENCES: usize = 20;
const SHOWN_LINES: usize = 12;
const CONTEXT_LINES: usize = 2;

/// A place where one trace has the `removed` lines and the other has the `added` ones instead.
pub struct Intended {
    reason: String,
    /// After `LOAD_DONE`, it holds only in the phases whose names contain one of these words.
    pub scope: String,
    removed: Vec<String>,
    added: Vec<String>,
}

impl Intended {
    /// Each line, with its sign.
    pub fn lines(&self) -> impl Iterator<Item = (char, String)> + '_ {
        let removed = self.removed.iter().map(|line| ('-', line.clone()));
        removed.chain(self.added.iter().map(|line| ('+', line.clone())))
    }
}

/// Reads paragraphs, each a reason followed by the `- ` and `+ ` lines of one difference.
/// A line `@ TEXT` gives its scope. Lines that start with `#` are comments.
pub fn parse_intended(text: &str) -> Result<Vec<Intended>> {
    let mut list = Vec::new();
    for paragraph in text.split("\n\n") {
        let (mut reason, mut removed, mut added) = (Vec::new(), Vec::new(), Vec::new());
        let mut scope = String::new();
        for line in paragraph.lines().filter(|line| !line.starts_with('#')) {
            match line.split_at_checked(2) {
                Some(("- ", event)) => removed.push(event.to_owned()),
                Some(("+ ", event)) => added.push(event.to_owned()),
                Some(("@ ", text)) => scope = text.to_owned(),
                _ => reason.push(line),
            }
        }
        let has_lines = !removed.is_empty() || !added.is_empty();
        ensure!(
            has_lines != reason.is_empty(),
            "a difference needs a reason and lines:\n{paragraph}"
        );
        if has_lines {
            list.push(Intended {
                reason: reason.join(" "),
                scope,
                removed,
                added,
            });
        }
    }
    Ok(list)
}

pub struct Report {
    pub agree: bool,
    pub text: String,
}

pub fn compare(
    expected: &[BringUp],
    actual: &[BringUp],
    intended: &[Intended],
    is_sample: bool,
) -> Result<Report> {
    let settings = |trace: &[BringUp]| {
        trace
            .iter()
            .map(|each| each.settings.clone())
            .collect::<Vec<_>>()
    };
    ensure!(
        settings(expected) == settings(actual),
        "the traces are of different loads: {:?} and {:?}",
        settings(expected),
        settings(actual)
    );

    let mut report = Report {
        agree: true,
        text: String::new(),
    };
    let mut met = vec![is_sample; intended.len()];
    for (expected, actual) in expected.iter().zip(actual) {
        let (old, new) = (&expected.events, &actual.events);
        let mut differences = differences(old, new);
        let mut excused = 0;
        for (entry, met) in intended.iter().zip(&mut met) {
            // Differences that touch come as one, so an entry takes its lines off the front.
            let found = differences.iter_mut().find(|(removed, added)| {
                old[removed.clone()].starts_with(&entry.removed)
                    && new[added.clone()].starts_with(&entry.added)
            });
            if let Some((removed, added)) = found {
                removed.start += entry.removed.len();
                added.start += entry.added.len();
                excused += 1;
                *met = true;
            }
        }
        differences.retain(|(removed, added)| !(removed.is_empty() && added.is_empty()));

        report.agree &= differences.is_empty();
        writeln!(
            report.text,
            "bring-up [{}]: {} events; differences: {} intended, {} not",
            expected.settings.join(" "),
            old.len(),
            excused,
            differences.len()
        )?;
        for (removed, added) in differences.into_iter().take(SHOWN_DIFFERENCES) {
            writeln!(report.text, "@@ event {}", removed.start + 1)?;
            show(
                &mut report.text,
                ' ',
                &old[removed.start.saturating_sub(CONTEXT_LINES)..removed.start],
            )?;
            show(&mut report.text, '-', &old[removed])?;
            show(&mut report.text, '+', &new[added])?;
        }
    }
    for (entry, _) in intended.iter().zip(met).filter(|&(_, met)| !met) {
        report.agree = false;
        writeln!(report.text, "listed, but not found: {}", entry.reason)?;
    }
    Ok(report)
}

/// Each run of `old` that `new` lacks, with what `new` has in its place.
fn differences(old: &[String], new: &[String]) -> Vec<(Range<usize>, Range<usize>)> {
    let deadline = Some(Instant::now() + PATIENCE);
    capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline)
        .iter()
        .filter(|step| step.tag() != DiffTag::Equal)
        .map(|step| (step.old_range(), step.new_range()))
        .collect()
}

fn show(text: &mut String, sign: char, events: &[String]) -> Result<()> {
    for event in events.iter().take(SHOWN_LINES) {
        match register_name(event) {
            Some(name) => writeln!(text, "{sign} {event:32} {name}")?,
            None => writeln!(text, "{sign} {event}")?,
        }
    }
    if events.len() > SHOWN_LINES {
        writeln!(text, "{sign} ... and {} more", events.len() - SHOWN_LINES)?;
    }
    Ok(())
}

/// The name that `qed_hsi::reg` has for the register that `event` writes.
pub fn register_name(event: &str) -> Option<&'static str> {
    let address = event.strip_prefix("write ")?.split(' ').next()?;
    let definition = format!(": u32 = 0x{address};");
    let mut source = include_str!("../../../../hsi/reg.rs").lines();
    source.find_map(|line| line.strip_prefix("pub const ")?.strip_suffix(&definition))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(expected: &[&str], actual: &[&str], intended: &str) -> Report {
        let [expected, actual] = [expected, actual].map(|events| BringUp {
            settings: Vec::new(),
            events: events.iter().map(|&event| event.into()).collect(),
        });
        compare(
            &[expected],
            &[actual],
            &parse_intended(intended).unwrap(),
            false,
        )
        .unwrap()
    }

    #[test]
    fn a_wrong_value_is_shown_with_its_register() {
        let report = report(&["write 100400 12"], &["write 100400 13"], "");
        assert!(!report.agree);
        let last: Vec<_> = report
            .text
            .lines()
            .last()
            .unwrap()
            .split_whitespace()
            .collect();
        assert_eq!(
            last,
            ["+", "write", "100400", "13", "DORQ_REG_PF_MIN_ADDR_REG1"]
        );
    }

    #[test]
    fn order_matters() {
        assert!(report(&["a", "b"], &["a", "b"], "").agree);
        assert!(!report(&["a", "b"], &["b", "a"], "").agree);
    }

    #[test]
    fn an_entry_excuses_exactly_its_difference() {
        let list = "# Comment\n\nWhy.\n- b\n+ x\n";
        assert!(report(&["a", "b", "c"], &["a", "x", "c"], list).agree);
        assert!(!report(&["a", "b", "c"], &["a", "y", "c"], list).agree);
        assert!(!report(&["a", "b", "c"], &["a", "x"], list).agree);
        assert!(!report(&["b", "a", "b"], &["x", "a", "x"], list).agree);
    }

    #[test]
    fn differences_that_touch_each_need_an_entry() {
        let (old, new) = (&["a", "b", "c"], &["a", "x"]);
        assert!(report(old, new, "One.\n- b\n\nTwo.\n- c\n+ x\n").agree);
        assert!(!report(old, new, "One.\n- b\n").agree);
    }

    #[test]
    fn an_entry_must_occur_and_have_a_reason() {
        let report = report(&["a"], &["a"], "Why.\n- b\n");
        assert!(!report.agree && report.text.contains("not found: Why."));
        assert!(parse_intended("- b\n").is_err());
    }
}

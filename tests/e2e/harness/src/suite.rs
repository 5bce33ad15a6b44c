// SPDX-License-Identifier: GPL-2.0-only

//! `make test` and `make soak`: finds the scripts under tests/e2e, runs them and counts their checks.

mod job;
mod schedule;

use crate::{
    process,
    record::{self, Record, Scope},
    tree::Tree,
};
use anyhow::{ensure, Result};
use job::{Job, Kind};
use std::{
    cmp::Reverse,
    fs::{self, File},
    path::{Path, PathBuf},
    sync::Mutex,
    time::Instant,
};

/// Lines of a failed job's output that are shown; its log has them all.
const TAIL_LINES: usize = 60;

pub struct Suite {
    /// Under tests/e2e, each with the kind of its scripts.
    folders: &'static [(&'static str, Kind)],
    /// Whether any job that has passed on the same inputs is left out.
    resumes: bool,
}

pub const CHECK: Suite = Suite {
    folders: &[("static", Kind::Host)],
    resumes: false,
};
pub const TEST: Suite = Suite {
    folders: &[
        ("static", Kind::Host),
        ("guest", Kind::Guest),
        ("host", Kind::Host),
    ],
    resumes: false,
};
pub const SOAK: Suite = Suite {
    folders: &[
        ("soak/host", Kind::Host),
        ("soak", Kind::Guest),
        ("guest", Kind::GuestInSoak),
    ],
    resumes: true,
};

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: Vec<String>,
    cached_jobs: usize,
}

/// How a job has ended.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Succeeded,
    Failed,
    /// It has passed before, and its log is that of then.
    Cached,
}

struct Runner {
    tree: Tree,
    logs: PathBuf,
    resumes: bool,
    again: bool,
    tally: Mutex<Tally>,
}

/// With `again`, no earlier pass counts.
pub fn run(suite: &Suite, pattern: &str, again: bool) -> Result<bool> {
    let tree = Tree::locate()?;
    let mut jobs = Vec::new();
    for &(folder, kind) in suite.folders {
        jobs.extend(job::discover(&tree, folder, kind)?);
    }
    jobs.retain(|job| job.name.contains(pattern));
    ensure!(!jobs.is_empty(), "no test's name contains '{pattern}'");
    // The longest first, so that no lane is left with a long one at the end. New ones count as long.
    jobs.sort_by_cached_key(|job| Reverse(last_seconds(&tree, job).unwrap_or(u64::MAX)));

    let runner = Runner {
        logs: tree.new_log_folder()?,
        tree,
        resumes: suite.resumes,
        again,
        tally: Mutex::default(),
    };
    schedule::run_all(&runner.tree, &jobs, |job| runner.run(job))?;

    let tally = runner.tally.into_inner()?;
    for name in &tally.failed {
        println!("failed: {name}");
    }
    if tally.cached_jobs > 0 {
        let (cached, all) = (tally.cached_jobs, jobs.len());
        println!(
            "cached: {cached} of {all} jobs, in whole or in part, had passed on the same inputs"
        );
    }
    println!("logs: {}", runner.logs.display());
    println!("{} passed, {} failed", tally.passed, tally.failed.len());
    Ok(tally.failed.is_empty())
}

fn last_seconds(tree: &Tree, job: &Job) -> Option<u64> {
    let text = fs::read_to_string(tree.cached("seconds", &job.name));
    text.ok()?.parse().ok()
}

impl Runner {
    fn record(&self, job: &Job) -> Result<Option<Record>> {
        let scope = match job.is_cached {
            true => Scope::WithoutModules,
            false if self.resumes => Scope::WithModules,
            false => return Ok(None),
        };
        Record::new(&self.tree, &job.name, &job.files(), scope).map(Some)
    }

    fn execute(&self, job: &Job, log: &Path) -> Result<(Ending, Vec<String>)> {
        let read = || anyhow::Ok(process::lines(File::open(log)?).collect::<Vec<_>>());
        let record = self.record(job)?;
        if let Some(record) = &record {
            if record.restore(&[log], self.again)? {
                return Ok((Ending::Cached, read()?));
            }
        }

        let (start, file) = (Instant::now(), File::create(log)?);
        let mut command = job.command(&self.tree);
        command.envs(self.again.then_some((record::AGAIN, "1")));
        let status = command.stdout(file.try_clone()?).stderr(file).status()?;
        let lines = read()?;
        if !status.success() {
            return Ok((Ending::Failed, lines));
        }
        let seconds = self.tree.cached("seconds", &job.name);
        fs::create_dir_all(seconds.parent().expect("it is in the cache"))?;
        fs::write(seconds, start.elapsed().as_secs().to_string())?;
        let has_passed = lines
            .iter()
            .filter_map(|l| parse_check(l))
            .all(|(ok, _)| ok);
        if let (true, Some(before), Some(after)) = (has_passed, record, self.record(job)?) {
            before.keep(&[log], &after)?;
        }
        Ok((Ending::Succeeded, lines))
    }

    /// Counts each check, and the script's own exit status as one more.
    fn run(&self, job: &Job) {
        let start = Instant::now();
        let log = self.logs.join(job.name.replace(['/', ' '], "_") + ".log");
        let (ending, lines) = self
            .execute(job, &log)
            .unwrap_or_else(|error| (Ending::Failed, vec![format!("{error:#}")]));

        let (mut passed, mut failed) = (0, Vec::new());
        for (ok, check) in lines.iter().filter_map(|line| parse_check(line)) {
            if ok {
                passed += 1;
            } else {
                failed.push(format!("{}: {check}", job.name));
            }
        }
        if ending == Ending::Failed {
            failed.push(job.name.clone());
        } else {
            passed += 1;
        }
        let cached = match lines.iter().filter(|line| *line == record::NOTICE).count() {
            _ if ending == Ending::Cached => " (cached)".into(),
            0 => String::new(),
            1 => " (1 run cached)".into(),
            runs => format!(" ({runs} runs cached)"),
        };

        let mut tally = self.tally.lock().expect("no worker panics");
        let verdict = if failed.is_empty() { "pass" } else { "FAIL" };
        let (seconds, name) = (start.elapsed().as_secs(), &job.name);
        println!("{verdict} {seconds:4} s {passed:4} passed  {name}{cached}");
        if !failed.is_empty() {
            for line in &lines[lines.len().saturating_sub(TAIL_LINES)..] {
                println!("    {line}");
            }
            println!("    whole output: {}", log.display());
        }
        tally.passed += passed;
        tally.failed.extend(failed);
        tally.cached_jobs += usize::from(!cached.is_empty());
    }
}

/// The verdict and name in a line that `check` printed.
fn parse_check(line: &str) -> Option<(bool, &str)> {
    let unprefixed = ["[main] ", "[peer] "]
        .iter()
        .find_map(|p| line.strip_prefix(p));
    let (verdict, name) = unprefixed.unwrap_or(line).split_once(" - ")?;
    match verdict {
        "ok" => Some((true, name)),
        // A failed command may have left its last line unfinished.
        _ if verdict.ends_with("not ok") => Some((false, name)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checks_are_told_from_other_output() {
        assert_eq!(parse_check("ok - a - b"), Some((true, "a - b")));
        assert_eq!(parse_check("[peer] not ok - a"), Some((false, "a")));
        assert_eq!(parse_check("[main] cutnot ok - a"), Some((false, "a")));
        assert_eq!(parse_check("it took - long"), None);
    }
}

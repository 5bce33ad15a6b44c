// SPDX-License-Identifier: GPL-2.0-only

//! `make test` and `make soak`: finds the scripts under tests/e2e, runs them and counts their checks.

use crate::{options::Kernel, process, tree::Tree};
use anyhow::{ensure, Context, Result};
use std::{
    fs::{self, File},
    iter,
    path::{Path, PathBuf},
    process::Command,
    sync::Mutex,
    thread,
    time::Instant,
};

/// Lines of a failed job's output that are shown; its log has them all.
const TAIL_LINES: usize = 60;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Needs no guest.
    Static,
    /// Runs on the host, and boots guests itself.
    Host,
    /// Runs in guests, once for each `# lab: OPTIONS` line.
    Guest,
}

/// Folders under tests/e2e, each with the kind of its scripts.
pub type Suite = &'static [(&'static str, Kind)];

pub const CHECK: Suite = &[("static", Kind::Static)];
pub const TEST: Suite = &[
    ("static", Kind::Static),
    ("guest", Kind::Guest),
    ("host", Kind::Host),
];
pub const SOAK: Suite = &[("soak/host", Kind::Host), ("soak", Kind::Guest)];

/// How much of the machine a job needs.
#[derive(Clone, Copy, PartialEq)]
enum Width {
    OneGuest,
    TwoGuests,
    /// It runs cargo, and may replace the programs that other jobs run.
    Everything,
}

struct Job {
    name: String,
    kind: Kind,
    width: Width,
    needs_debug_kernel: bool,
    script: PathBuf,
    options: Vec<String>,
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: Vec<String>,
}

pub fn run(suite: Suite, pattern: &str) -> Result<bool> {
    let tree = Tree::locate()?;
    let mut jobs = discover(&tree, suite)?;
    jobs.retain(|job| job.name.contains(pattern));
    ensure!(!jobs.is_empty(), "no test's name contains '{pattern}'");
    jobs.sort_by_key(|job| job.needs_debug_kernel);

    let logs = tree.new_log_folder()?;
    let tally = Mutex::new(Tally::default());
    // The kernels are built here, where the progress shows. The debug kernel takes longest, so it
    // gets the time that the first jobs leave idle; those that need it come last, and wait for it.
    thread::scope(|scope| {
        let debug_kernel = jobs
            .iter()
            .any(|job| job.needs_debug_kernel)
            .then(|| scope.spawn(|| tree.kernel(Kernel::Debug)));
        tree.kernel(Kernel::Stock)?;
        schedule(&jobs, |job| job.run(&tree, &logs, &tally))?;
        debug_kernel
            .map(|build| build.join().expect("the build does not panic"))
            .transpose()
    })?;

    let tally = tally.into_inner()?;
    for name in &tally.failed {
        println!("failed: {name}");
    }
    println!("logs: {}", logs.display());
    println!("{} passed, {} failed", tally.passed, tally.failed.len());
    Ok(tally.failed.is_empty())
}

/// Two guests mostly wait for each other, which leaves a core for a lone one. With more at once,
/// those that poll would only burn the time that their partners need.
fn schedule(jobs: &[Job], run: impl Fn(&Job) + Sync) -> Result<()> {
    let of_width = |width| jobs.iter().filter(move |job| job.width == width);
    of_width(Width::Everything).for_each(&run);

    let [pairs, lone] = [Width::TwoGuests, Width::OneGuest].map(|w| Mutex::new(of_width(w)));
    let drain = |queue: &Mutex<_>| {
        iter::from_fn(|| Iterator::next(&mut *queue.lock().expect("no worker panics")))
            .for_each(&run);
    };
    let lanes = (thread::available_parallelism()?.get() / 3).clamp(1, 3);
    thread::scope(|scope| {
        for _ in 0..lanes {
            scope.spawn(|| [&pairs, &lone].map(drain));
            scope.spawn(|| drain(&lone));
        }
    });
    Ok(())
}

fn discover(tree: &Tree, suite: Suite) -> Result<Vec<Job>> {
    let mut jobs = Vec::new();
    for &(folder, kind) in suite {
        let mut scripts = fs::read_dir(tree.path("tests/e2e").join(folder))?
            .map(|entry| Ok(entry?.path()))
            .collect::<Result<Vec<_>>>()?;
        scripts.retain(|path| path.extension().is_some_and(|ending| ending == "sh"));
        scripts.sort();

        for script in scripts {
            let stem = script.file_stem().unwrap_or_default().to_string_lossy();
            let text = fs::read_to_string(&script)?;
            let runs: Vec<_> = match kind {
                Kind::Guest => text
                    .lines()
                    .filter_map(|l| l.strip_prefix("# lab:"))
                    .collect(),
                Kind::Static | Kind::Host => vec![""],
            };
            ensure!(
                !runs.is_empty(),
                "{} has no '# lab:' line",
                script.display()
            );
            for options in runs {
                let says = |word| if kind == Kind::Guest { options } else { &text }.contains(word);
                let needs_debug_kernel = says("--kernel debug") || says("modules.sh debug");
                jobs.push(Job {
                    name: format!("{folder}/{stem}{options}"),
                    kind,
                    width: match kind {
                        Kind::Static if !needs_debug_kernel => Width::Everything,
                        Kind::Host | Kind::Guest if says("--peer") => Width::TwoGuests,
                        _ => Width::OneGuest,
                    },
                    needs_debug_kernel,
                    script: script.clone(),
                    options: shlex::split(options)
                        .with_context(|| format!("{}: bad quoting", script.display()))?,
                });
            }
        }
    }
    Ok(jobs)
}

impl Job {
    fn command(&self, tree: &Tree) -> Command {
        let mut command;
        if self.kind == Kind::Guest {
            command = process::command(tree.path("target/debug/qed-lab"));
            command.arg("run").args(&self.options);
        } else {
            command = process::command("bash");
            command.env("BASH_ENV", tree.path("tests/e2e/runtime/check.sh"));
            let programs = tree.path("target/debug");
            command.env("PATH", format!("{}:/usr/sbin:/usr/bin", programs.display()));
        }
        command.arg(&self.script).current_dir(&tree.checkout);
        command
    }

    fn execute(&self, tree: &Tree, log: &Path) -> Result<(bool, Vec<String>)> {
        let file = File::create(log)?;
        let mut command = self.command(tree);
        let status = command.stdout(file.try_clone()?).stderr(file).status()?;
        Ok((status.success(), process::lines(File::open(log)?).collect()))
    }

    /// Counts each check, and the script's own exit status as one more.
    fn run(&self, tree: &Tree, logs: &Path, tally: &Mutex<Tally>) {
        let start = Instant::now();
        let log = logs.join(self.name.replace(['/', ' '], "_") + ".log");
        let (succeeded, lines) = self
            .execute(tree, &log)
            .unwrap_or_else(|error| (false, vec![format!("{error:#}")]));

        let (mut passed, mut failed) = (0, Vec::new());
        for (ok, check) in lines.iter().filter_map(|line| parse_check(line)) {
            if ok {
                passed += 1;
            } else {
                failed.push(format!("{}: {check}", self.name));
            }
        }
        if succeeded {
            passed += 1;
        } else {
            failed.push(self.name.clone());
        }

        let mut tally = tally.lock().expect("no worker panics");
        let verdict = if failed.is_empty() { "pass" } else { "FAIL" };
        let seconds = start.elapsed().as_secs();
        println!("{verdict} {seconds:4} s {passed:4} passed  {}", self.name);
        if !failed.is_empty() {
            for line in &lines[lines.len().saturating_sub(TAIL_LINES)..] {
                println!("    {line}");
            }
            println!("    whole output: {}", log.display());
        }
        tally.passed += passed;
        tally.failed.extend(failed);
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

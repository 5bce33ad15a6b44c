// SPDX-License-Identifier: GPL-2.0-only

//! The scripts under tests/e2e, and what each declares about itself.

use crate::{
    options::{Kernel, Options},
    process,
    tree::Tree,
};
use anyhow::{ensure, Context, Result};
use clap::Parser;
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Runs on the host, as its `# job:` line says.
    Host,
    /// Runs in guests, once for each `# lab: OPTIONS` line.
    Guest,
    /// The same, for each `# soak: OPTIONS` line that a script of `make test` may have.
    GuestInSoak,
}

/// How much of the machine a job needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Width {
    NoGuest,
    OneGuest,
    TwoGuests,
    Everything,
}

#[derive(Parser)]
#[command(name = "# job:", no_binary_name = true)]
struct HostLine {
    /// How many guests it runs at once
    #[arg(long, value_parser = clap::value_parser!(u8).range(0..=2))]
    guests: u8,
    /// Each kernel that it needs besides the stock one
    #[arg(long, value_enum)]
    kernel: Vec<Kernel>,
    /// It runs cargo, and may replace the programs that other jobs run
    #[arg(long)]
    alone: bool,
    /// It does not use our modules, so a pass holds until the model, the lab or the kernel changes
    #[arg(long)]
    cached: bool,
    /// Each page of the manual and each other job's script that it reads
    #[arg(long)]
    input: Vec<PathBuf>,
}

#[derive(Parser)]
#[command(name = "# lab:", no_binary_name = true)]
struct GuestLine {
    #[command(flatten)]
    options: Options,
}

pub struct Job {
    pub name: String,
    script: PathBuf,
    inputs: Vec<PathBuf>,
    pub width: Width,
    pub kernels: Vec<Kernel>,
    pub is_cached: bool,
    /// The options of `lab run`. `None` on the host.
    lab: Option<Vec<String>>,
}

/// The jobs of every script in that folder of tests/e2e.
pub fn discover(tree: &Tree, folder: &str, kind: Kind) -> Result<Vec<Job>> {
    let mut scripts = fs::read_dir(tree.path("tests/e2e").join(folder))?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    scripts.retain(|path| path.extension().is_some_and(|ending| ending == "sh"));
    scripts.sort();

    let mut jobs = Vec::new();
    for script in scripts {
        let declared = declared(folder, kind, &script, &fs::read_to_string(&script)?);
        jobs.extend(declared.with_context(|| script.display().to_string())?);
    }
    Ok(jobs)
}

fn declared(folder: &str, kind: Kind, script: &Path, text: &str) -> Result<Vec<Job>> {
    let stem = script.file_stem().unwrap_or_default().to_string_lossy();
    let (folder, start) = match kind {
        Kind::Host => (folder, "# job:"),
        Kind::Guest => (folder, "# lab:"),
        Kind::GuestInSoak => ("soak", "# soak:"),
    };
    let lines: Vec<_> = text.lines().filter_map(|l| l.strip_prefix(start)).collect();
    ensure!(
        kind == Kind::GuestInSoak || !lines.is_empty(),
        "there is no '{start}' line"
    );

    let job = |line: &str| {
        let words = shlex::split(line).context("bad quoting")?;
        let (name, script) = (format!("{folder}/{stem}"), script.to_owned());
        Ok(match kind {
            Kind::Host => {
                let host = HostLine::try_parse_from(words)?;
                Job {
                    name,
                    script,
                    width: match host.guests {
                        _ if host.alone => Width::Everything,
                        0 => Width::NoGuest,
                        1 => Width::OneGuest,
                        _ => Width::TwoGuests,
                    },
                    inputs: host.input,
                    kernels: host.kernel,
                    is_cached: host.cached,
                    lab: None,
                }
            }
            Kind::Guest | Kind::GuestInSoak => {
                let options = GuestLine::try_parse_from(&words)?.options;
                Job {
                    name: name + line,
                    script,
                    width: options.peer.map_or(Width::OneGuest, |_| Width::TwoGuests),
                    inputs: Vec::new(),
                    kernels: vec![options.kernel],
                    is_cached: false,
                    lab: Some(words),
                }
            }
        })
    };
    lines.into_iter().map(job).collect()
}

impl Job {
    /// Its script, and the inputs that it declares.
    pub fn files(&self) -> Vec<&Path> {
        let inputs = self.inputs.iter().map(PathBuf::as_path);
        inputs.chain([&*self.script]).collect()
    }

    pub fn command(&self, tree: &Tree) -> Command {
        let programs = tree.path("target/debug");
        let mut command;
        if let Some(options) = &self.lab {
            command = process::command(programs.join("qed-lab"));
            command.arg("run").args(options);
        } else {
            command = process::command("bash");
            command.env("BASH_ENV", tree.path("tests/e2e/runtime/check.sh"));
            command.env("PATH", format!("{}:/usr/sbin:/usr/bin", programs.display()));
        }
        command.arg(&self.script).current_dir(&tree.checkout);
        command
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn jobs(kind: Kind, text: &str) -> Result<Vec<Job>> {
        declared("folder", kind, Path::new("a.sh"), text)
    }

    #[test]
    fn only_the_declaration_counts() {
        let text = "# job: --guests 1\nlab run --peer rxe --kernel debug b.sh";
        let [job] = &jobs(Kind::Host, text).unwrap()[..] else {
            panic!("one job");
        };
        assert_eq!((job.width, job.kernels.len()), (Width::OneGuest, 0));
    }

    #[test]
    fn each_lab_line_is_a_job() {
        let jobs = jobs(Kind::Guest, "# lab:\n# lab: --peer=RXE --kernel=debug").unwrap();
        let widths: Vec<_> = jobs.iter().map(|job| job.width).collect();
        assert_eq!(widths, [Width::OneGuest, Width::TwoGuests]);
        assert!(jobs[1].kernels == [Kernel::Debug]);
    }

    #[test]
    fn a_missing_or_bad_declaration_is_refused() {
        for text in ["true", "# job:", "# job: --guests 1 --kernel new"] {
            assert!(jobs(Kind::Host, text).is_err(), "{text}");
        }
    }
}

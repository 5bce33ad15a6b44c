// SPDX-License-Identifier: GPL-2.0-only

//! Compares two traces of the adapter model.

mod compare;
mod fields;
mod host;
mod phases;
mod trace;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

/// Compares what two drivers told the adapter model, from each probe to its LOAD_DONE.
///
/// The exit status is 0 if they agree, 1 if they differ and 2 if a file cannot be used.
#[derive(Parser)]
struct Options {
    /// A list of intended differences. Each must occur.
    #[arg(long, value_name = "FILE")]
    intended: Option<PathBuf>,
    /// Compare the phases that `phase=NAME` settings mark, instead of the bring-ups.
    #[arg(long)]
    phases: bool,
    /// The traces are of only some cards or transports: an intended difference may be missing.
    #[arg(long)]
    sample: bool,
    /// The trace whose lines are shown with `-`.
    expected: PathBuf,
    /// The trace whose lines are shown with `+`.
    actual: PathBuf,
}

fn load<T>(path: &Path, parse: fn(&str) -> Result<T>) -> Result<T> {
    let parsed = fs::read_to_string(path)
        .map_err(Into::into)
        .and_then(|text| parse(&text));
    parsed.with_context(|| path.display().to_string())
}

fn run(options: &Options) -> Result<bool> {
    let intended = match &options.intended {
        Some(path) => load(path, compare::parse_intended)?,
        None => Vec::new(),
    };
    let report = if options.phases {
        let expected = load(&options.expected, phases::parse)?;
        let actual = load(&options.actual, phases::parse)?;
        phases::compare(&expected, &actual, &intended, options.sample)?
    } else {
        let expected = load(&options.expected, trace::bring_ups)?;
        compare::compare(
            &expected,
            &load(&options.actual, trace::bring_ups)?,
            &intended,
            options.sample,
        )?
    };
    print!("{}", report.text);
    Ok(report.agree)
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(agree) => ExitCode::from(u8::from(!agree)),
        Err(error) => {
            eprintln!("qed-trace-diff: {error:#}");
            ExitCode::from(2)
        }
    }
}

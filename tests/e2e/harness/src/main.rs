// SPDX-License-Identifier: GPL-2.0-only

//! The program behind `scripts/lab`. It runs inside the lab root.

mod barrier;
mod console;
mod guest;
mod model;
mod options;
mod process;
mod qemu;
mod record;
mod run;
mod suite;
mod terminal;
mod tree;
mod wire;

use clap::Parser;
use options::Cli;
use std::process::ExitCode;

fn main() -> ExitCode {
    let outcome = match Cli::parse() {
        Cli::Run { options, script } => run::script(&options, &script),
        Cli::Shell { options } => run::shell(&options),
        Cli::Test { no_guests, pattern } => match no_guests {
            true => suite::run(&suite::CHECK, &pattern, false),
            false => suite::run(&suite::TEST, &pattern, false),
        },
        Cli::Soak { again, pattern } => suite::run(&suite::SOAK, &pattern, again),
        Cli::Exec { .. } => unreachable!("scripts/lab runs the command itself"),
    };
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("lab: {error:#}");
            ExitCode::from(2)
        }
    }
}

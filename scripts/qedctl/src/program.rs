// SPDX-License-Identifier: GPL-2.0-only

//! Other programs.

use anyhow::{ensure, Context, Result};
use std::process::Command;

/// udev gives none, and an ordinary user's lacks modinfo.
const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub fn command(name: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new(name);
    command.args(arguments).env("PATH", PATH);
    command
}

/// Returns what the program printed. A failure carries its complaint.
pub fn run(name: &str, arguments: &[&str]) -> Result<String> {
    let output = command(name, arguments).output();
    let output = output.with_context(|| format!("cannot run {name}"))?;
    ensure!(
        output.status.success(),
        "{name} {}: {}; {}",
        arguments.join(" "),
        output.status,
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().into())
}

// SPDX-License-Identifier: GPL-2.0-only

//! Running other programs, and waiting for what they do.

use anyhow::{ensure, Context, Result};
use serde_json::Value;
use std::{
    process::Command,
    thread,
    time::{Duration, Instant},
};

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

/// Runs one of iproute2's programs, whose `arguments` ask for JSON.
pub fn json(name: &str, arguments: &[&str]) -> Result<Value> {
    serde_json::from_str(&run(name, arguments)?)
        .with_context(|| format!("{name} {} printed no JSON", arguments.join(" ")))
}

/// The elements of a JSON array. iproute2 leaves out most empty ones.
pub fn elements(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

/// Polls until `is_done` holds. Returns false if the time runs out.
pub fn eventually(seconds: u64, mut is_done: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + Duration::from_secs(seconds);
    while !is_done() {
        if Instant::now() > deadline {
            return false;
        }
        thread::sleep(Duration::from_millis(100));
    }
    true
}

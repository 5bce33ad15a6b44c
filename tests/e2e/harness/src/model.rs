// SPDX-License-Identifier: GPL-2.0-only

//! A guest's adapter: one process of the model.

use crate::{
    guest::{Plan, Role, Slot},
    options::{name, Options},
    process::{self, Process},
    tree::Tree,
};
use anyhow::{ensure, Context, Result};
use std::{
    fs::{self, File},
    io::Write,
    os::{fd::OwnedFd, unix::net::UnixStream},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

const FIRMWARE: &str = "/usr/lib/firmware/qed/qed_init_values_zipped-8.59.1.0.bin";
const UNCABLED_MAC: &str = "00:00:5e:00:53:03";

pub struct Model {
    process: Process,
    log: PathBuf,
}

fn command(tree: &Tree, options: &Options) -> Command {
    let mut command = process::command(tree.path("target/debug/qed-model"));
    command.arg(format!("--set=transport={}", name(options.transport)));
    command.args(options.model.iter().map(|pair| format!("--set={pair}")));
    command
}

/// Lets the model refuse a bad setting before anything slow happens.
pub fn check_settings(tree: &Tree, options: &Options) -> Result<()> {
    let output = command(tree, options).arg("--check-settings").output()?;
    ensure!(
        output.status.success(),
        "--model: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(())
}

/// Passes one request to the control socket, and returns the reply.
pub fn request(control: &Path, line: &str) -> Result<String> {
    let mut stream = UnixStream::connect(control).context("this guest has no adapter")?;
    writeln!(stream, "{line}")?;
    process::lines(stream).next().context("the model has ended")
}

impl Model {
    /// Starts one for each of the guest's adapters.
    pub fn start_all(plan: &Plan) -> Result<Vec<Self>> {
        let links = <[_; 2]>::from(UnixStream::pair()?);
        let adapters = plan.adapters().zip(links);
        adapters
            .map(|(slot, link)| Self::start(plan, slot, link))
            .collect()
    }

    fn start(plan: &Plan, slot: Slot, neighbour: UnixStream) -> Result<Self> {
        let log = plan.log(&slot.qualify("model"));
        let socket = |purpose| plan.socket(&slot.qualify(purpose));
        let end = plan.wire_end(slot);
        let mut command = command(plan.tree, plan.options);
        command.args(["--firmware", FIRMWARE]);
        command.args(["--mac", end.map_or(UNCABLED_MAC, Role::mac)]);
        command.arg("--socket").arg(socket("adapter"));
        command.arg("--control").arg(socket("model"));
        if let Some(end) = end {
            command.arg("--wire").arg(end.socket(plan.scratch, "wire"));
        }
        if let (Some(trace), Some(Role::Main)) = (&plan.options.trace, end) {
            command.arg("--trace").arg(trace);
        }
        if let (Some(function), Role::Main) = (plan.options.same_chip, plan.role) {
            command.arg("--neighbour").stdin(OwnedFd::from(neighbour));
            if slot == Slot::Second {
                command.args([&format!("--set=function={function}"), "--set=share=second"]);
            }
        }
        command.stdout(Stdio::piped()).stderr(File::create(&log)?);

        let mut process = Process::spawn(&mut command)?;
        let stdout = process.0.stdout.as_mut().expect("it is piped");
        ensure!(
            process::lines(stdout).any(|line| line == "ready"),
            "the model did not start: {}",
            fs::read_to_string(&log)?.trim()
        );
        Ok(Self { process, log })
    }

    /// Waits for the model, which ends with its guest. Returns each violation as `rule: detail`.
    pub fn finish(mut self) -> Result<Vec<String>> {
        let status = self.process.wait_for(Duration::from_secs(30));
        let status = status.context("the model did not end with its guest")?;
        let violations: Vec<_> = process::lines(File::open(&self.log)?)
            .filter_map(|line| line.strip_prefix("violation: ").map(str::to_owned))
            .collect();
        let expected_code = i32::from(!violations.is_empty());
        ensure!(
            status.code() == Some(expected_code),
            "the model failed ({status}); see {}",
            self.log.display()
        );
        Ok(violations)
    }
}

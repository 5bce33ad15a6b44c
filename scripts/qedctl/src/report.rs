// SPDX-License-Identifier: GPL-2.0-only

//! A report in Markdown of all that bears on a port's health.

use crate::{
    host, mask,
    port::Port,
    program::{self, elements},
    self_test,
};
use anyhow::{ensure, Context, Result};
use serde_json::Value;
use std::{fmt::Write, fs};

const REPORTER: &str = "fw_fatal";
const PROFILE: &str = "profile";
/// Enough for several dumps.
const LOG_LINES: usize = 2000;

fn pci_facts(port: &Port) -> Result<String> {
    let ids = ["device", "revision", "subsystem_vendor", "subsystem_device"];
    let names = ids
        .iter()
        .chain(&["current_link_speed", "current_link_width"]);
    let lines = names.map(|name| Ok(format!("{name}: {}", port.read(name)?)));
    Ok(lines.collect::<Result<Vec<_>>>()?.join("\n"))
}

fn interrupts(port: &Port) -> Result<String> {
    let table = fs::read_to_string("/proc/interrupts")?;
    let is_ours = |line: &&str| {
        let number = line.split_once(':').map(|(number, _)| number.trim());
        number.is_some_and(|number| port.path(&format!("msi_irqs/{number}")).exists())
    };
    Ok(Vec::from_iter(table.lines().filter(is_ours)).join("\n"))
}

fn log(port: &Port) -> Result<String> {
    let log = program::run("dmesg", &[])?;
    // The C drivers name their functions, and an IOMMU leaves out the PCI domain.
    let address = port.address().split_once(':').map_or("", |(_, rest)| rest);
    let words = [address, "qed", "WARNING:", "BUG:"];
    let matters = |line: &&str| words.iter().any(|word| line.contains(word));
    let lines = Vec::from_iter(log.lines().filter(matters));
    Ok(lines[lines.len().saturating_sub(LOG_LINES)..].join("\n"))
}

/// `devlink health`, where `verb` has one or two words.
fn health(device: &str, verb: &[&str]) -> Result<Value> {
    let arguments = [&["-j", "health"], verb, &[device, "reporter", REPORTER]];
    program::json("devlink", &arguments.concat())
}

/// The reporter's lists of lines, but for the profile.
fn topics(lists: Value) -> Result<String> {
    let mut text = String::new();
    for (topic, lines) in lists
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(topic, _)| *topic != PROFILE)
    {
        for line in elements(lines).filter_map(Value::as_str) {
            writeln!(text, "{topic}: {line}")?;
        }
    }
    Ok(text.trim_end().into())
}

/// Asking for a dump makes devlink store one, which would keep out that of the first real fault.
fn dump(device: &str) -> Result<String> {
    let state = health(device, &["show"])?;
    let errors = state["health"][device][0]["error"].as_u64();
    ensure!(errors > Some(0), "The port has not been halted.");
    topics(health(device, &["dump", "show"])?)
}

/// The profile in the last dump of the log, which a failed probe leaves.
fn logged_profile(log: &str, address: &str) -> Option<String> {
    let prefix = format!("{address}: dump: {PROFILE}: ");
    let lines = log
        .lines()
        .filter_map(|line| Some(line.split_once(&prefix)?.1));
    let lines = Vec::from_iter(lines);
    let first = lines
        .iter()
        .rposition(|line| line.starts_with("profile-version="))?;
    Some(lines[first..].join("\n"))
}

fn profile(port: &Port, diagnosis: &Result<Value>) -> Result<String> {
    match diagnosis {
        Ok(lists) => {
            Ok(Vec::from_iter(elements(&lists[PROFILE]).filter_map(Value::as_str)).join("\n"))
        }
        Err(_) => {
            logged_profile(&log(port)?, port.address()).context("The Rust driver has left none.")
        }
    }
}

pub struct Report {
    /// Addresses and serial numbers are left out.
    pub is_masked: bool,
}

impl Report {
    fn print(&self, text: &str) {
        match self.is_masked {
            true => text
                .lines()
                .for_each(|line| println!("{}", mask::line(line))),
            false => println!("{text}"),
        }
    }

    fn section(&self, title: &str, text: Result<String>) {
        let text = text.unwrap_or_else(|error| format!("{error:#}"));
        self.print(&format!("\n## {title}\n\n```\n{text}\n```"));
    }

    fn show(&self, name: &str, arguments: &[&str]) {
        let title = format!("{name} {}", arguments.join(" "));
        self.section(&title, program::run(name, arguments));
    }

    fn show_devlink(&self, port: &Port) {
        let device = &format!("pci/{port}");
        self.show("devlink", &["dev", "info", device]);
        self.show("devlink", &["dev", "param", "show", device]);
        self.show("devlink", &["health", "show", device, "reporter", REPORTER]);
        let diagnosis = health(device, &["diagnose"]);
        self.section("Profile", profile(port, &diagnosis));
        self.section("The adapter now", diagnosis.and_then(topics));
        self.section("The adapter at its first halt", dump(device));
    }

    /// Returns whether the loopback connection worked. `name` is what the user called the port.
    pub fn write(&self, port: &Port, name: &str) -> bool {
        let outcome = self_test::loopback(port, name);
        let (address, driver) = (port.address(), port.driver());
        let driver = driver.as_deref().unwrap_or("no driver");
        println!(
            "# qedctl {}: {address} on {driver}\n",
            env!("CARGO_PKG_VERSION")
        );
        self.print(&match &outcome {
            Ok(interface) => format!(
                "Loopback passed: {} pings verified on {interface}.",
                self_test::PINGS
            ),
            Err(error) => format!("Loopback FAILED: {error:#}"),
        });
        println!("\n## Host\n\n```");
        host::check();
        println!("```");
        self.show("uname", &["-srvm"]);
        self.section("Kernel log", log(port));
        self.section("PCI", pci_facts(port));
        self.show("lspci", &["-vvv", "-s", address]);
        self.section("Interrupts", interrupts(port));
        self.show_devlink(port);
        if let Some(interface) = port.interface() {
            self.show("ethtool", &[&interface]);
            for option in ["-i", "-a", "-S"] {
                self.show("ethtool", &[option, &interface]);
            }
        }
        if let Some(device) = port.rdma_device() {
            self.show("ibv_devinfo", &["-v", "-d", &device]);
            self.show(
                "rdma",
                &["-p", "statistic", "show", "link", &format!("{device}/1")],
            );
        }
        outcome.is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_profile_of_the_port_is_taken_from_the_log() {
        let log = "\
[1] qed_rs 0000:03:00.0: dump: profile: profile-version=1
[1] qed_rs 0000:03:00.0: dump: profile: ports=4
[2] qed_rs 0000:03:00.0: dump: profile: profile-version=1
[2] qed_rs 0000:03:00.1: dump: profile: ports=1
[2] qed_rs 0000:03:00.0: dump: profile: end
[2] qed_rs 0000:03:00.0: dump: mailbox: 1 ms ago";
        let found = |address| logged_profile(log, address);
        assert_eq!(
            found("0000:03:00.0").as_deref(),
            Some("profile-version=1\nend")
        );
        assert_eq!(found("0000:03:00.1"), None);
    }
}

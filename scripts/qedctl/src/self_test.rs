// SPDX-License-Identifier: GPL-2.0-only

//! A loopback connection, and a report in Markdown of all that bears on it.

use crate::{host, port::Port, program};
use anyhow::{bail, ensure, Context, Result};
use std::{
    io,
    net::{IpAddr, TcpListener},
    process::{Child, Stdio},
    thread,
    time::Duration,
};

const PINGS: u32 = 100;
const SECONDS: u32 = 60;
const LOG_LINES: usize = 40;

fn address_of(interface: &str) -> Result<IpAddr> {
    let arguments = [
        "-oneline", "address", "show", "dev", interface, "scope", "global",
    ];
    let lines = program::run("ip", &arguments)?;
    let first = lines.split([' ', '/']).find_map(|word| word.parse().ok());
    first.with_context(|| format!("{interface} has no IP address; give it one"))
}

fn await_listening(server: &mut Child) -> Result<()> {
    let owner = format!(" pid {} ", server.id());
    for _ in 0..10 * SECONDS {
        if server.try_wait()?.is_some() {
            let said = server.stderr.take().map(io::read_to_string).transpose()?;
            bail!("rping's server ended: {}", said.unwrap_or_default().trim());
        }
        let ids = program::run("rdma", &["resource", "show", "cm_id"])?;
        if ids
            .lines()
            .any(|id| id.contains(&owner) && id.contains("LISTEN"))
        {
            return Ok(());
        }
        thread::sleep(Duration::from_millis(100));
    }
    bail!("rping's server does not listen")
}

fn loopback(port: &Port) -> Result<()> {
    let interface = port.interface().context("the port has no driver")?;
    let device = port.rdma_device();
    let device = device.context("the port has no RDMA device; is its RDMA module loaded?")?;
    ensure!(
        port.read(&format!("infiniband/{device}/ports/1/state"))?
            .ends_with("ACTIVE"),
        "{interface} has no link; set it up, and check its cable"
    );
    let address = address_of(&interface)?;
    let free_port = TcpListener::bind((address, 0))?.local_addr()?.port();
    let options = format!("-a {address} -p {free_port} -C {PINGS} -S 4000 -V");

    let mut server = program::command("rping", &["-s"])
        .args(options.split(' '))
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot run rping, which is in rdmacm-utils")?;
    let client = format!("{SECONDS} rping -c -v {options}");
    let pings = await_listening(&mut server)
        .and_then(|()| program::run("timeout", &Vec::from_iter(client.split(' '))));
    server.kill()?;
    server.wait()?;
    // rping exits with 0 if the connection breaks early.
    let right = pings?.matches("ping data:").count();
    ensure!(
        right == PINGS as usize,
        "{right} of {PINGS} pings came back"
    );
    Ok(())
}

fn section(title: &str, text: Result<String>) {
    let text = text.unwrap_or_else(|error| format!("{error:#}"));
    println!("\n## {title}\n\n```\n{text}\n```");
}

fn show(name: &str, arguments: &[&str]) {
    let title = format!("{name} {}", arguments.join(" "));
    section(&title, program::run(name, arguments));
}

fn pci_facts(port: &Port) -> Result<String> {
    let ids = ["device", "revision", "subsystem_vendor", "subsystem_device"];
    let names = ids
        .iter()
        .chain(&["current_link_speed", "current_link_width"]);
    let lines = names.map(|name| Ok(format!("{name}: {}", port.read(name)?)));
    Ok(lines.collect::<Result<Vec<_>>>()?.join("\n"))
}

fn log(port: &Port) -> Result<String> {
    let log = program::run("dmesg", &[])?;
    // The C drivers name their functions, and not the port's address.
    let words = [port.address(), "qed", "WARNING:", "BUG:"];
    let matters = |line: &&str| words.iter().any(|word| line.contains(word));
    let lines = Vec::from_iter(log.lines().filter(matters));
    Ok(lines[lines.len().saturating_sub(LOG_LINES)..].join("\n"))
}

/// Returns whether the connection worked.
pub fn report(port: &Port) -> bool {
    let outcome = loopback(port);
    let (address, driver) = (port.address(), port.driver());
    let driver = driver.as_deref().unwrap_or("no driver");
    println!(
        "# qedctl {}: {address} on {driver}\n",
        env!("CARGO_PKG_VERSION")
    );
    match &outcome {
        Ok(()) => println!("Loopback passed: {PINGS} pings verified."),
        Err(error) => println!("Loopback FAILED: {error:#}"),
    }
    println!("\n## Host\n\n```");
    host::check();
    println!("```");
    show("uname", &["-srvm"]);
    section("PCI", pci_facts(port));
    show("devlink", &["dev", "info", &format!("pci/{address}")]);
    if let Some(interface) = port.interface() {
        show("ethtool", &[&interface]);
    }
    if let Some(device) = port.rdma_device() {
        show("ibv_devinfo", &["-d", &device]);
        show(
            "rdma",
            &["-p", "statistic", "show", "link", &format!("{device}/1")],
        );
    }
    section("Kernel log", log(port));
    outcome.is_ok()
}

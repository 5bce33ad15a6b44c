// SPDX-License-Identifier: GPL-2.0-only

//! Who uses a port, and would be cut off by a move or a reload.

use crate::{
    network::{self, entries, Namespace},
    port::Port,
    program::{self, elements},
};
use anyhow::{ensure, Result};
use rustix::fs::{major, minor};
use serde_json::Value;
use std::{collections::BTreeSet, fmt, fs, os::unix::fs::MetadataExt, path::Path};

/// A message names at most so many.
const NAMED: usize = 20;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holder {
    Process {
        pid: u64,
        name: String,
    },
    Module(String),
    /// A TCP connection of the kernel's, such as iSCSI's, by its peer.
    Connection(String),
    /// The interface or the RDMA device, and the other network namespace that has it.
    Elsewhere(String),
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // Any user can put control characters in a process's name.
            Self::Process { pid, name } => write!(f, "{} (pid {pid})", name.escape_debug()),
            Self::Module(name) => write!(f, "{name} (kernel)"),
            Self::Connection(peer) => write!(f, "a TCP connection to {peer} (kernel)"),
            Self::Elsewhere(what) => f.write_str(what),
        }
    }
}

pub type Holders = BTreeSet<Holder>;

pub fn describe(holders: &Holders) -> String {
    let mut names = Vec::from_iter(holders.iter().take(NAMED).map(Holder::to_string));
    if holders.len() > NAMED {
        names.push(format!("{} more", holders.len() - NAMED));
    }
    names.join(", ")
}

pub fn require_none(port: &Port, holders: &Holders) -> Result<()> {
    ensure!(
        holders.is_empty(),
        "{port} is in use by {}; stop that first, or add --force to cut it off",
        describe(holders)
    );
    Ok(())
}

fn process(pid: u64) -> Option<Holder> {
    let name = fs::read(format!("/proc/{pid}/comm")).ok()?;
    let name = String::from_utf8_lossy(name.trim_ascii_end()).into();
    Some(Holder::Process { pid, name })
}

/// The number of a port's uverbs device. It identifies open files after the device has gone.
pub struct Uverbs(Option<String>);

impl Uverbs {
    pub fn of(port: &Port) -> Self {
        Self(port.read_uverbs("dev"))
    }

    fn is_behind(&self, link: &Path) -> bool {
        // The name first: stat() can hang on a file of a server that is down.
        fs::read_link(link).is_ok_and(|target| target.to_string_lossy().contains("/uverbs"))
            && fs::metadata(link).is_ok_and(|file| {
                self.0 == Some(format!("{}:{}", major(file.rdev()), minor(file.rdev())))
            })
    }

    /// The processes that have it open or mapped. `rdma resource` misses those that inherited it.
    pub fn holders(&self) -> Holders {
        let holder = |folder: &Path| {
            let pid = folder.file_name()?.to_str()?.parse().ok()?;
            let mut links = entries(folder.join("fd")).chain(entries(folder.join("map_files")));
            links.find(|link| self.is_behind(link))?;
            process(pid)
        };
        let folders = self.0.iter().flat_map(|_| entries("/proc"));
        folders.filter_map(|folder| holder(&folder)).collect()
    }
}

/// The owner of a context, QP or connection id, unless it comes back by itself with the device.
fn owner(resource: &Value) -> Option<Holder> {
    let address = resource["src-addr"].as_str().unwrap_or_default();
    let host = address.rsplit_once(':').map(|(host, _)| host);
    let is_wildcard = matches!(host, Some("0.0.0.0" | "[::]" | "::"));
    if resource["type"] == "GSI" || (resource["state"] == "LISTEN" && is_wildcard) {
        return None;
    }
    // rdma_cm makes QPs for consumers, whose connection ids name them.
    let name = resource["comm"]
        .as_str()
        .filter(|name| *name != "rdma_cm" || resource["pid"].is_u64())?
        .into();
    Some(match resource["pid"].as_u64() {
        Some(pid) => Holder::Process { pid, name },
        None => Holder::Module(name),
    })
}

/// Those who lose their connections in a reload.
pub fn of_rdma(port: &Port) -> Result<Holders> {
    let mut holders = Uverbs::of(port).holders();
    let Some(device) = port.rdma_device() else {
        let hidden = |name| Holder::Elsewhere(format!("{name} in another netns"));
        holders.extend(port.rdma_name().map(hidden));
        return Ok(holders);
    };
    // Not PDs or CQs: some kernel consumers keep one on every device.
    for kind in ["ctx", "qp", "cm_id"] {
        let resources = program::json("rdma", &["-j", "resource", "show", kind])?;
        let ours = elements(&resources).filter(|resource| resource["ifname"] == *device);
        holders.extend(ours.filter_map(owner));
    }
    Ok(holders)
}

/// From a line of `ss`: two queue lengths, two addresses, and any processes.
fn connection_owner(line: &str) -> Option<Holder> {
    let pid = line.rsplit_once(",pid=").map(|(_, rest)| rest);
    match pid.and_then(|rest| rest.split(',').next()?.parse().ok()) {
        Some(pid) => process(pid),
        None => Some(Holder::Connection(line.split_whitespace().nth(3)?.into())),
    }
}

fn of_tcp(port: &Port) -> Result<Holders> {
    let namespace = Namespace::own()?;
    let stack = namespace.stack(port);
    let addresses = Vec::from_iter(stack.iter().flat_map(|interface| &interface.addresses));
    if addresses.is_empty() {
        return Ok(Holders::new());
    }
    let any = |end: &str| {
        let tests = addresses.iter().map(|address| format!("{end} [{address}]"));
        Vec::from_iter(tests).join(" or ")
    };
    let filter = format!("( {} ) and not ( {} )", any("src"), any("dst"));
    let lines = program::run("ss", &["-Htnp", "state", "established", &filter])?;
    Ok(lines.lines().filter_map(connection_owner).collect())
}

/// Those who lose something when the interface and the RDMA device are removed.
pub fn all(port: &Port) -> Result<Holders> {
    let mut holders = of_rdma(port)?;
    holders.extend(of_tcp(port)?);
    holders.extend(network::interface_elsewhere(port).map(Holder::Elsewhere));
    Ok(holders)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn only_what_a_move_would_end_holds_a_port() {
        let resources = json!([
            {"type": "GSI", "state": "RTS", "comm": "ib_core"},
            {"state": "LISTEN", "comm": "rds_rdma", "src-addr": "0.0.0.0:18634"},
            {"state": "LISTEN", "comm": "rds_rdma", "src-addr": "[::]:16385"},
            {"state": "LISTEN", "comm": "nvmet_rdma", "src-addr": "192.0.2.1:4420"},
            {"type": "RC", "state": "RTS", "comm": "nvme_rdma"},
            {"type": "RC", "state": "RTS", "comm": "nvme_rdma"},
            {"type": "RC", "state": "RTS", "comm": "rdma_cm"},
            {"type": "RC", "state": "INIT", "pid": 163, "comm": "a\u{1b}[2J"},
        ]);
        assert_eq!(
            describe(&elements(&resources).filter_map(owner).collect()),
            r"a\u{1b}[2J (pid 163), nvme_rdma (kernel), nvmet_rdma (kernel)"
        );
    }

    #[test]
    fn a_connection_belongs_to_its_process_or_to_the_kernel() {
        let (line, pid) = ("0  0  192.0.2.1:41000  192.0.2.2:3260", std::process::id());
        let peer = Holder::Connection("192.0.2.2:3260".into());
        assert_eq!(connection_owner(line), Some(peer));
        let owner = connection_owner(&format!(r#"{line} users:(("a,pid=1,",pid={pid},fd=3))"#));
        assert!(
            matches!(owner, Some(Holder::Process { pid: found, .. }) if found == u64::from(pid))
        );
    }
}

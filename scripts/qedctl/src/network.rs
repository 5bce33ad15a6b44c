// SPDX-License-Identifier: GPL-2.0-only

//! Network interfaces, what they are stacked on, and their namespaces.

use crate::{
    port::Port,
    program::{self, elements},
};
use anyhow::Result;
use serde_json::Value;
use std::{
    collections::HashSet,
    fs, iter,
    net::IpAddr,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

const SHOW: [&str; 4] = ["-details", "-json", "address", "show"];

pub struct Interface {
    pub name: String,
    altnames: Vec<String>,
    /// The PCI function that it belongs to, if it is not a virtual one.
    function: Option<Port>,
    /// What a VLAN, macvlan or the like is on.
    link: Option<String>,
    /// The bond or bridge that it is part of.
    master: Option<String>,
    pub addresses: Vec<IpAddr>,
}

impl Interface {
    fn from_json(json: &Value) -> Self {
        let text = |value: &Value| value.as_str().map(String::from);
        let address = |info: &Value| info["local"].as_str()?.parse().ok();
        Self {
            name: text(&json["ifname"]).unwrap_or_default(),
            altnames: elements(&json["altnames"]).filter_map(text).collect(),
            function: json["parentdev"].as_str().and_then(Port::at),
            link: text(&json["link"]).or(text(&json["linkinfo"]["info_data"]["link"])),
            master: text(&json["master"]),
            addresses: elements(&json["addr_info"]).filter_map(address).collect(),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        iter::once(&self.name).chain(&self.altnames)
    }

    fn is_on(&self, lower: &Self) -> bool {
        self.link.as_ref() == Some(&lower.name) || lower.master.as_ref() == Some(&self.name)
    }
}

/// A network namespace.
pub struct Namespace {
    /// Its name, or else its file in /proc. Empty for our own.
    pub name: String,
    interfaces: Vec<Interface>,
}

impl Namespace {
    pub fn from_json(name: &str, json: &Value) -> Self {
        Self {
            name: name.into(),
            interfaces: elements(json).map(Interface::from_json).collect(),
        }
    }

    pub fn own() -> Result<Self> {
        Ok(Self::from_json("", &program::json("ip", &SHOW)?))
    }

    /// Those that have a name or a process, and that this user may enter.
    pub fn others() -> impl Iterator<Item = Self> {
        let named = entries("/run/netns").map(|path| (path.file_name().map(Into::into), path));
        let unnamed = entries("/proc").map(|process| (None, process.join("ns/net")));
        let identity = |path: &Path| fs::metadata(path).ok().map(|file| file.ino());
        let mut seen = HashSet::from([None, identity(Path::new("/proc/self/ns/net"))]);
        named
            .chain(unnamed)
            .filter(move |(_, path)| seen.insert(identity(path)))
            .filter_map(|(name, path): (Option<PathBuf>, _)| {
                let enter = format!("--net={}", path.display());
                let json = program::json("nsenter", &[&[&enter, "ip"], &SHOW[..]].concat()).ok()?;
                let name = name.unwrap_or(path);
                Some(Self::from_json(&name.to_string_lossy(), &json))
            })
    }

    pub fn has(&self, wanted: &str) -> bool {
        let mut names = self.interfaces.iter().flat_map(Interface::names);
        names.any(|name| name.eq_ignore_ascii_case(wanted))
    }

    /// The port's own interface, and then all that are stacked on it.
    pub fn stack(&self, port: &Port) -> Vec<&Interface> {
        let (mut stack, mut rest): (Vec<_>, Vec<_>) = (self.interfaces.iter())
            .partition(|interface| interface.function.as_ref() == Some(port));
        let mut done = 0;
        while let Some(&lower) = stack.get(done) {
            let uppers: Vec<_>;
            (uppers, rest) = rest.into_iter().partition(|upper| upper.is_on(lower));
            stack.extend(uppers);
            done += 1;
        }
        stack
    }
}

/// What a folder holds, as far as it can be read.
pub fn entries(folder: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

/// For a bound port that has no interface in our namespace, the interface and where it is.
pub fn interface_elsewhere(port: &Port) -> Option<String> {
    // The folder is there, but looks empty.
    if port.interface().is_some() || !port.path("net").exists() {
        return None;
    }
    let found = Namespace::others().find_map(|namespace| {
        let interface = &namespace.stack(port).first()?.name;
        Some(format!("{interface} in netns {}", namespace.name))
    });
    Some(found.unwrap_or("an interface in another netns".into()))
}

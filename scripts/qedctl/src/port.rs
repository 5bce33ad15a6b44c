// SPDX-License-Identifier: GPL-2.0-only

//! FastLinQ ports, as sysfs shows them.

use anyhow::{Context, Result};
use std::{
    fmt, fs,
    path::{Path, PathBuf},
};

const DEVICES: &str = "/sys/bus/pci/devices";
const QLOGIC: &str = "0x1077";
/// The physical functions that qede drives.
const DEVICE_IDS: [&str; 7] = [
    "0x1634", "0x1636", "0x1644", "0x1654", "0x1656", "0x1666", "0x8070",
];

/// A PCI function, by its full address.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Port(String);

fn file_name(path: &Path) -> Option<String> {
    Some(path.file_name()?.to_string_lossy().into_owned())
}

impl fmt::Display for Port {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

impl Port {
    pub fn all() -> Result<Vec<Self>> {
        let mut ports = Vec::new();
        for entry in fs::read_dir(DEVICES).context(DEVICES)? {
            let port = Self(entry?.file_name().to_string_lossy().into_owned());
            if port.read("vendor")? == QLOGIC && DEVICE_IDS.contains(&&*port.read("device")?) {
                ports.push(port);
            }
        }
        ports.sort();
        Ok(ports)
    }

    /// From a PCI address that may lack its domain or leading zeros. The port need not exist.
    pub fn at(typed: &str) -> Option<Self> {
        let lower = typed.to_lowercase();
        let fields = lower.trim_start_matches("pci/").split([':', '.']);
        let numbers = fields.map(|field| u32::from_str_radix(field, 16).ok());
        let (domain, bus, device, function) = match numbers.collect::<Option<Vec<_>>>()?[..] {
            [bus, device, function] => (0, bus, device, function),
            [domain, bus, device, function] => (domain, bus, device, function),
            _ => return None,
        };
        let address = format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}");
        Some(Self(address))
    }

    pub fn address(&self) -> &str {
        &self.0
    }

    pub fn path(&self, attribute: &str) -> PathBuf {
        [DEVICES, &self.0, attribute].iter().collect()
    }

    pub fn read(&self, attribute: &str) -> Result<String> {
        let path = self.path(attribute);
        let text = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
        Ok(text.trim().into())
    }

    pub fn driver(&self) -> Option<String> {
        file_name(&fs::read_link(self.path("driver")).ok()?)
    }

    /// None if it is in another network namespace.
    pub fn interface(&self) -> Option<String> {
        self.child("net")
    }

    /// None if it is in another network namespace.
    pub fn rdma_device(&self) -> Option<String> {
        self.child("infiniband")
    }

    /// The name of the RDMA device, in whichever network namespace.
    pub fn rdma_name(&self) -> Option<String> {
        self.rdma_device().or_else(|| self.read_uverbs("ibdev"))
    }

    /// The character device that verbs programs open, such as `uverbs0`.
    pub fn uverbs(&self) -> Option<String> {
        self.child("infiniband_verbs")
    }

    pub fn read_uverbs(&self, attribute: &str) -> Option<String> {
        let path = format!("infiniband_verbs/{}/{attribute}", self.uverbs()?);
        self.read(&path).ok()
    }

    fn child(&self, class: &str) -> Option<String> {
        file_name(&fs::read_dir(self.path(class)).ok()?.next()?.ok()?.path())
    }
}

#[cfg(test)]
mod tests {
    use super::Port;

    #[test]
    fn an_address_may_be_typed_in_any_usual_way() {
        for typed in ["0000:3b:00.1", "3b:00.1", "3B:0.1", "PCI/0000:3B:00.1"] {
            assert_eq!(Port::at(typed).unwrap().address(), "0000:3b:00.1");
        }
        for typed in ["", "3b:00", "eth0.5", "../3b:00.1", "0:0:3b:00.1"] {
            assert_eq!(Port::at(typed), None);
        }
    }
}

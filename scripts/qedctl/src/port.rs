// SPDX-License-Identifier: GPL-2.0-only

//! FastLinQ ports, as sysfs shows them.

use anyhow::{Context, Result};
use std::{
    fs,
    path::{Path, PathBuf},
};

const DEVICES: &str = "/sys/bus/pci/devices";
const QLOGIC: &str = "0x1077";
/// The physical functions that qede drives.
const DEVICE_IDS: [&str; 7] = [
    "0x1634", "0x1636", "0x1644", "0x1654", "0x1656", "0x1666", "0x8070",
];

/// A PCI function, by its full address.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Port(String);

fn file_name(path: &Path) -> Option<String> {
    Some(path.file_name()?.to_string_lossy().into_owned())
}

/// A PCI address as sysfs spells it, from one that may lack its domain or leading zeros.
fn full_address(typed: &str) -> Option<String> {
    let lower = typed.to_lowercase();
    let fields = lower.trim_start_matches("pci/").split([':', '.']);
    let numbers = fields.map(|field| u32::from_str_radix(field, 16).ok());
    let (domain, bus, device, function) = match numbers.collect::<Option<Vec<_>>>()?[..] {
        [bus, device, function] => (0, bus, device, function),
        [domain, bus, device, function] => (domain, bus, device, function),
        _ => return None,
    };
    Some(format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}"))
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

    /// The port with this PCI address or interface.
    pub fn find(typed: &str) -> Result<Self> {
        let (name, mut ports) = (typed.trim(), Self::all()?.into_iter());
        let address = full_address(name);
        ports
            .find(|port| {
                Some(&port.0) == address.as_ref() || port.interface().as_deref() == Some(name)
            })
            .with_context(|| format!("'{typed}' is no FastLinQ port; `qedctl list` shows them"))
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

    pub fn interface(&self) -> Option<String> {
        self.child("net")
    }

    pub fn rdma_device(&self) -> Option<String> {
        self.child("infiniband")
    }

    fn child(&self, class: &str) -> Option<String> {
        file_name(&fs::read_dir(self.path(class)).ok()?.next()?.ok()?.path())
    }
}

#[cfg(test)]
mod tests {
    use super::full_address;

    #[test]
    fn an_address_may_be_typed_in_any_usual_way() {
        for typed in ["0000:3b:00.1", "3b:00.1", "3B:0.1", "pci/0000:3B:00.1"] {
            assert_eq!(full_address(typed).as_deref(), Some("0000:3b:00.1"));
        }
        for typed in ["", "3b:00", "eth0.5", "../3b:00.1", "0:0:3b:00.1"] {
            assert_eq!(full_address(typed), None);
        }
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! Finds a port by any name that it has.

use crate::{network::Namespace, port::Port};
use anyhow::{bail, Context, Result};
use std::collections::BTreeSet;

/// A name, and a port that it stands for. A bond stands for several.
type Name = (String, Port);

fn interface_names(namespace: &Namespace, ports: &[Port]) -> Vec<Name> {
    let mut names = Vec::new();
    for port in ports {
        for interface in namespace.stack(port) {
            names.extend(interface.names().map(|name| (name.clone(), port.clone())));
        }
    }
    names
}

fn rdma_names(port: &Port) -> impl Iterator<Item = Name> + '_ {
    let device = port.rdma_name();
    let link = device.as_ref().map(|device| format!("{device}/1"));
    let names = [device, link, port.uverbs()].into_iter().flatten();
    names.map(|name| (name, port.clone()))
}

/// Letter case counts only where it tells two names apart.
fn choose(typed: &str, names: &[Name]) -> Result<Option<Port>> {
    // `ip link` shows a VLAN as vlan5@eth0.
    let upper = typed.split_once('@').map_or(typed, |(upper, _)| upper);
    for wanted in [typed, upper] {
        for is_same in [str::eq, str::eq_ignore_ascii_case] {
            let same = names.iter().filter(|(name, _)| is_same(name, wanted));
            let ports = BTreeSet::from_iter(same.map(|(_, port)| port));
            if ports.len() > 1 {
                let ports = Vec::from_iter(ports.iter().map(|port| port.address())).join(" and ");
                bail!("'{typed}' stands for {ports}; name one of them");
            }
            if let Some(&port) = ports.first() {
                return Ok(Some(port.clone()));
            }
        }
    }
    Ok(None)
}

pub fn find(typed: &str) -> Result<Port> {
    let (name, ports) = (typed.trim(), Port::all()?);
    if let Some(port) = Port::at(name).filter(|port| ports.contains(port)) {
        return Ok(port);
    }
    let own = Namespace::own()?;
    let mut names = interface_names(&own, &ports);
    names.extend(ports.iter().flat_map(rdma_names));
    let mut found = choose(name, &names)?;
    // If our own eth0 is another adapter's, a container's eth0 is not what was meant.
    if found.is_none() && !own.has(name) {
        let names = Namespace::others().flat_map(|other| interface_names(&other, &ports));
        found = choose(name, &Vec::from_iter(names))?;
    }
    found.with_context(|| format!("'{typed}' is no FastLinQ port; `qedctl list` shows them"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    const FIRST: &str = "0000:3b:00.0";
    const SECOND: &str = "0000:3b:00.1";

    fn look_up(typed: &str) -> Result<Option<String>> {
        let interfaces = json!([
            {"ifname": "bridge0"},
            {"ifname": "eno1", "parentdev": "0000:01:00.0"},
            {"ifname": "ens1f0", "parentdev": FIRST, "altnames": ["enp59s0f0"], "master": "bond0"},
            {"ifname": "ens1f1", "parentdev": SECOND, "master": "bond0"},
            {"ifname": "bond0"},
            {"ifname": "bond0.7", "link": "bond0"},
            {"ifname": "ens1f1.5", "link": "ens1f1", "master": "bridge0"},
            {"ifname": "vxlan1", "linkinfo": {"info_data": {"link": "ens1f0"}}},
            {"ifname": "san", "link": "ens1f0"},
            {"ifname": "SAN", "link": "ens1f1"},
            {"ifname": "veth0", "link": "veth1", "master": "bridge0"},
            {"ifname": "veth1", "link": "veth0"},
        ]);
        let ports = [FIRST, SECOND].map(|address| Port::at(address).unwrap());
        let names = interface_names(&Namespace::from_json("", &interfaces), &ports);
        Ok(choose(typed, &names)?.map(|port| port.to_string()))
    }

    #[test]
    fn a_port_has_the_names_of_all_that_is_stacked_on_it() {
        for typed in ["ens1f0", "ENS1F0", "enp59s0f0", "vxlan1", "san"] {
            assert_eq!(look_up(typed).unwrap().unwrap(), FIRST, "{typed}");
        }
        for typed in ["ens1f1", "ens1f1.5", "ens1f1.5@ens1f1", "bridge0", "SAN"] {
            assert_eq!(look_up(typed).unwrap().unwrap(), SECOND, "{typed}");
        }
    }

    #[test]
    fn other_interfaces_name_no_port() {
        for typed in ["eno1", "veth0", "veth1", "ens1", "", "@ens1f0"] {
            assert_eq!(look_up(typed).unwrap(), None, "{typed}");
        }
    }

    #[test]
    fn a_name_of_two_ports_is_refused() {
        for typed in ["bond0", "bond0.7", "San"] {
            let error = look_up(typed).unwrap_err().to_string();
            assert!(error.contains(&format!("{FIRST} and {SECOND}")), "{error}");
        }
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! A loopback connection.

use crate::{
    network::{self, Namespace},
    port::Port,
    program,
};
use anyhow::{bail, ensure, Context, Result};
use std::{
    fs, io,
    net::{IpAddr, Ipv6Addr, SocketAddr, TcpListener},
    process::{Child, Stdio},
    thread,
    time::Duration,
};

pub const PINGS: u32 = 100;
const SECONDS: u32 = 60;

/// The addresses that RoCE can use, with their interfaces. An iWARP device has none of these.
fn gids(port: &Port, device: &str) -> Vec<(String, IpAddr)> {
    let folder = port.path(&format!("infiniband/{device}/ports/1"));
    let read = |path| Some(fs::read_to_string(path).ok()?.trim().to_owned());
    let gids = (0..).map_while(|index| Some((index, read(folder.join(format!("gids/{index}")))?)));
    let with_interface = |(index, gid): (u32, String)| {
        let interface = read(folder.join(format!("gid_attrs/ndevs/{index}")))?;
        Some((interface, gid.parse::<Ipv6Addr>().ok()?.to_canonical()))
    };
    gids.filter_map(with_interface).collect()
}

/// An address of the port with a free TCP port, on the interface `preferred` if that has one.
fn endpoint(port: &Port, device: &str, preferred: &str) -> Result<(String, SocketAddr)> {
    let mut candidates = gids(port, device);
    if port
        .read(&format!("infiniband/{device}/node_type"))?
        .ends_with("RNIC")
    {
        candidates.clear();
        for interface in Namespace::own()?.stack(port) {
            let addresses = interface.addresses.iter();
            candidates.extend(addresses.map(|address| (interface.name.clone(), *address)));
        }
    }
    candidates.sort_by_key(|(interface, address)| (interface != preferred, address.is_ipv6()));
    // Binding fails for an address that is link-local, tentative or another namespace's.
    let bind = |(interface, address)| {
        Some((
            interface,
            TcpListener::bind((address, 0)).ok()?.local_addr().ok()?,
        ))
    };
    let found = candidates.into_iter().find_map(bind);
    found.context("the port has no IP address; give one to its interface or to a VLAN on it")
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

/// Returns the interface whose address it used.
pub fn loopback(port: &Port, preferred: &str) -> Result<String> {
    if let Some(interface) = network::interface_elsewhere(port) {
        bail!("the port has {interface}; run the test there");
    }
    let interface = port.interface().context("the port has no driver")?;
    let device = port.rdma_device();
    let device = device
        .context("the port has no RDMA device: RDMA is turned off, or its module is not loaded")?;
    ensure!(
        port.read(&format!("infiniband/{device}/ports/1/state"))?
            .ends_with("ACTIVE"),
        "{interface} has no link; set it up, and check its cable"
    );
    let (interface, endpoint) = endpoint(port, &device, preferred)?;
    let (address, free_port) = (endpoint.ip(), endpoint.port());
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
    Ok(interface)
}

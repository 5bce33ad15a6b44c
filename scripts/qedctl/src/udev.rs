// SPDX-License-Identifier: GPL-2.0-only

//! What scripts/install/70-qed-rs.rules runs.

use crate::{
    binding::{self, Driver},
    port::Port,
    settings::{self, Complaints},
    store,
};
use anyhow::Result;
use clap::ValueEnum;
use std::fs;

/// So many complaints reach the log. `qedctl check` lists the rest.
const LOGGED: usize = 20;

#[derive(Clone, Copy, ValueEnum)]
pub enum Event {
    /// A port that is to have the Rust driver has appeared
    Port,
    /// The Rust driver has taken a port
    Bind,
    /// A port has a new RDMA device
    Rdma,
}

fn act(event: Event, port: &Port) -> Result<Complaints> {
    let _lock = store::lock(port)?;
    match event {
        // The initramfs has bound it, without the settings.
        Event::Port if Driver::Rust.has(port) => {
            store::write(&store::settled(port), b"")?;
            settings::apply(port, false)
        }
        // udev announces the interface only after this event, so no address is set, and no storage
        // connects, before the settings are in place.
        Event::Port => binding::move_now(port, Driver::Rust, false),
        Event::Bind => settings::restore(port),
        Event::Rdma => settings::restore_tos(port),
    }
}

/// Complaints go to the kernel log, since udev drops what its programs print.
pub fn handle(event: Event, port: &Port) -> Result<()> {
    let complaints = act(event, port).unwrap_or_else(|error| vec![format!("{error:#}")]);
    // Each of the three events reads the same file.
    let path = store::logged(port);
    let mut logged = String::from_utf8_lossy(&store::read(&path)?).into_owned();
    for complaint in complaints.iter().take(LOGGED) {
        let line = format!("<4>qedctl {port}: {complaint:.200}\n");
        if !logged.contains(&line) {
            fs::write("/dev/kmsg", &line)?;
            logged += &line;
            store::write(&path, logged.as_bytes())?;
        }
    }
    Ok(())
}

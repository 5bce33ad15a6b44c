// SPDX-License-Identifier: GPL-2.0-only

//! Which driver has a port, now and from the next boot.

use crate::{
    holders::{self, Uverbs},
    host,
    port::Port,
    program,
    settings::{self, Complaints},
    store,
};
use anyhow::{bail, ensure, Context, Result};
use clap::ValueEnum;
use std::{
    fs,
    path::{Path, PathBuf},
    thread,
};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Driver {
    #[value(alias = "qed_rs")]
    Rust,
    #[value(alias = "qede")]
    C,
}

impl Driver {
    pub fn module(self) -> &'static str {
        match self {
            Self::Rust => "qed_rs",
            Self::C => "qede",
        }
    }

    fn rdma_module(self) -> &'static str {
        match self {
            Self::Rust => "qedr_rs",
            Self::C => "qedr",
        }
    }

    pub fn has(self, port: &Port) -> bool {
        port.driver().as_deref() == Some(self.module())
    }

    fn of(port: &Port) -> Result<Option<Self>> {
        let Some(name) = port.driver() else {
            return Ok(None);
        };
        match Self::from_str(&name, false) {
            Ok(driver) => Ok(Some(driver)),
            Err(_) => bail!("{port} belongs to {name}; unbind it first"),
        }
    }

    fn attribute(self, name: &str) -> PathBuf {
        ["/sys/bus/pci/drivers", self.module(), name]
            .iter()
            .collect()
    }
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}

/// The C driver needs no reservation: it has the first turn.
fn reserve(port: &Port, driver: Driver) -> Result<()> {
    let name = match driver {
        Driver::Rust => driver.module(),
        Driver::C => "\n",
    };
    write(&port.path("driver_override"), name)
}

/// The C driver waits for a process that opened the device at the last moment. This says which.
fn unbind(port: &Port, from: Driver) -> Result<()> {
    let uverbs = Uverbs::of(port);
    thread::scope(|scope| {
        let unbinding = scope.spawn(|| write(&from.attribute("unbind"), port.address()));
        let mut said = String::new();
        while !program::eventually(5, || unbinding.is_finished()) {
            let holders = holders::describe(&uverbs.holders());
            if !holders.is_empty() && holders != said {
                eprintln!("qedctl: {} waits for {holders} to end", from.module());
                said = holders;
            }
        }
        unbinding.join().expect("writing does not panic")
    })
}

fn hand_over(port: &Port, to: Driver) -> Result<()> {
    reserve(port, to)?;
    // Before the old driver goes, so that a module which cannot load costs no traffic.
    program::run("modprobe", &[to.module()])?;
    // udev would load it only after the move. A host that lacks or bars it keeps its Ethernet.
    let _ = program::run("modprobe", &["--use-blacklist", to.rdma_module()]);
    match Driver::of(port)? {
        Some(from) if from == to => return Ok(()),
        Some(from) => unbind(port, from)?,
        None => {}
    }
    write(&to.attribute("bind"), port.address())
        .with_context(|| format!("{} refused the port; `dmesg` says why", to.module()))
}

/// Refuses a move that cannot work.
fn check(to: Driver) -> Result<()> {
    match to {
        Driver::C => Ok(()),
        Driver::Rust => host::require_driver(),
    }
}

/// Refuses a move that would end something, or wait for it.
fn check_idle(port: &Port, from: Driver, force: bool) -> Result<()> {
    ensure!(
        port.read("sriov_numvfs").map_or(true, |count| count == "0"),
        "a move would remove the port's virtual functions; write 0 to {} first",
        port.path("sriov_numvfs").display()
    );
    let processes = Uverbs::of(port).holders();
    let holders = holders::all(port);
    if from == Driver::C && !processes.is_empty() {
        let holders = holders::describe(&holders.unwrap_or(processes));
        bail!("{port} is in use by {holders}; stop that first, since qedr waits for its processes");
    }
    match force {
        true => Ok(()),
        false => holders::require_none(port, &holders?),
    }
}

/// If this fails, the port goes back to the driver that had it, or else to the C driver.
pub fn move_now(port: &Port, to: Driver, force: bool) -> Result<Complaints> {
    let owner = Driver::of(port)?;
    store::write(&store::settled(port), b"")?;
    check(to)?;
    if owner == Some(to) {
        return hand_over(port, to).map(|()| Vec::new());
    }
    let from = owner.unwrap_or(Driver::C);
    check_idle(port, from, force)?;
    if let Err(error) = hand_over(port, to) {
        if from != to && hand_over(port, from).is_ok() {
            return Err(error.context(format!("{port} stays with {}", from.module())));
        }
        return Err(error);
    }
    let mut complaints = settings::restore(port)?;
    complaints.extend(settings::await_rdma(port)?);
    Ok(complaints)
}

pub fn at_boot(port: &Port) -> Driver {
    match store::boot_choice(port).exists() {
        true => Driver::Rust,
        false => Driver::C,
    }
}

pub fn set_at_boot(port: &Port, driver: Driver) -> Result<()> {
    check(driver)?;
    store::write(&store::settled(port), b"")?;
    match driver {
        _ if driver == at_boot(port) => Ok(()),
        Driver::Rust => store::write(&store::boot_choice(port), b""),
        Driver::C => store::remove(&store::boot_choice(port)),
    }
}

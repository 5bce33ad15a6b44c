// SPDX-License-Identifier: GPL-2.0-only

//! Which driver has a port, now and from the next boot.

use crate::{host, port::Port, program};
use anyhow::{bail, ensure, Context, Result};
use clap::ValueEnum;
use std::{
    fs,
    path::{Path, PathBuf},
};

/// udev gives the Rust driver each port whose address names a file here.
const CHOSEN: &str = "/etc/qed-rs";
/// It leaves alone those that are named here too.
const SETTLED: &str = "/run/qed-rs";
const TWO_ENGINES: &str = "0x1644";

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

    fn of(port: &Port) -> Result<Option<Self>> {
        let Some(name) = port.driver() else {
            return Ok(None);
        };
        match Self::from_str(&name, false) {
            Ok(driver) => Ok(Some(driver)),
            Err(_) => bail!("{} belongs to {name}; unbind it first", port.address()),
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

fn hand_over(port: &Port, to: Driver) -> Result<()> {
    reserve(port, to)?;
    // Before the old driver goes, so that a module which cannot load costs no traffic.
    program::run("modprobe", &[to.module()])?;
    match Driver::of(port)? {
        Some(from) if from == to => return Ok(()),
        Some(from) => write(&from.attribute("unbind"), port.address())?,
        None => {}
    }
    write(&to.attribute("bind"), port.address())
        .with_context(|| format!("{} refused the port; `dmesg` says why", to.module()))
}

/// Refuses a move that cannot work.
fn check(port: &Port, to: Driver) -> Result<()> {
    if to == Driver::C {
        return Ok(());
    }
    ensure!(
        port.read("device")? != TWO_ENGINES,
        "a 100G port made of two engines is not supported"
    );
    host::require_driver()
}

fn mark(folder: &str, port: &Port) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot make {folder}"))?;
    write(&Path::new(folder).join(port.address()), "")
}

/// If this fails, the port goes back to the driver that had it, or else to the C driver.
pub fn move_now(port: &Port, to: Driver) -> Result<()> {
    let from = Driver::of(port)?.unwrap_or(Driver::C);
    check(port, to)?;
    ensure!(
        from == to || port.read("sriov_numvfs").map_or(true, |count| count == "0"),
        "a move would remove the port's virtual functions; write 0 to {} first",
        port.path("sriov_numvfs").display()
    );
    mark(SETTLED, port)?;
    let Err(error) = hand_over(port, to) else {
        return Ok(());
    };
    if from != to && hand_over(port, from).is_ok() {
        return Err(error.context(format!("{} stays with {}", port.address(), from.module())));
    }
    Err(error)
}

fn marker(port: &Port) -> PathBuf {
    Path::new(CHOSEN).join(port.address())
}

pub fn at_boot(port: &Port) -> Driver {
    match marker(port).exists() {
        true => Driver::Rust,
        false => Driver::C,
    }
}

pub fn set_at_boot(port: &Port, driver: Driver) -> Result<()> {
    check(port, driver)?;
    mark(SETTLED, port)?;
    let marker = marker(port);
    match driver {
        Driver::Rust => mark(CHOSEN, port),
        Driver::C if !marker.exists() => Ok(()),
        Driver::C => {
            fs::remove_file(&marker).with_context(|| format!("cannot remove {}", marker.display()))
        }
    }
}

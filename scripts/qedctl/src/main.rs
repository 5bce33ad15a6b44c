// SPDX-License-Identifier: GPL-2.0-only

//! The administrator's command. See Documentation/install.md.

mod binding;
mod holders;
mod host;
mod mask;
mod names;
mod network;
mod port;
mod program;
mod report;
mod self_test;
mod settings;
mod store;
mod udev;

use anyhow::Result;
use binding::Driver;
use clap::{Args, Parser};
use port::Port;
use report::Report;
use settings::Complaints;
use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

#[derive(Args, Clone, Copy)]
struct When {
    /// From the next boot on, instead of now
    #[arg(long)]
    boot: bool,
    /// With --boot: now as well
    #[arg(long)]
    now: bool,
    /// Even if that cuts off what uses the port
    #[arg(long)]
    force: bool,
}

impl When {
    fn is_now(self) -> bool {
        self.now || !self.boot
    }
}

/// Moves FastLinQ ports between the C driver (qede, qedr) and the Rust one (qed_rs, qedr_rs), and
/// keeps their settings.
///
/// PORT is a PCI address, an RDMA device, or the port's interface or one on top of it.
#[derive(Parser)]
#[command(name = "qedctl", version)]
enum Cli {
    /// Show each port and its driver
    List,
    /// Check that this host can run the Rust driver, and the files in /etc/qed-rs
    Check {
        /// Check only this file of settings, and print them
        file: Option<PathBuf>,
    },
    /// Give a port to a driver. Its interface is made anew, without addresses
    Move {
        port: String,
        #[arg(value_enum, ignore_case = true)]
        driver: Driver,
        #[command(flatten)]
        when: When,
    },
    /// Show a port's settings, now and at the next boot
    Show { port: String },
    /// Change devlink parameters, which reloads the port, or the type of service (tos)
    Set {
        port: String,
        #[arg(required = true, value_name = "NAME=VALUE")]
        settings: Vec<String>,
        #[command(flatten)]
        when: When,
    },
    /// Give a port the settings in its file now
    Apply {
        port: String,
        /// Even if that cuts off what uses the port
        #[arg(long)]
        force: bool,
    },
    /// Connect a port to itself over RDMA, and print a report for a bug tracker
    Test {
        port: String,
        /// Leave addresses and serial numbers out
        #[arg(long)]
        mask: bool,
    },
    #[command(hide = true)]
    Udev { event: udev::Event, port: String },
}

/// The port's driver, interface and RDMA device.
fn describe(port: &Port) -> [String; 3] {
    let interface = port
        .interface()
        .or_else(|| network::interface_elsewhere(port));
    [port.driver(), interface, port.rdma_name()].map(|name| name.unwrap_or("-".into()))
}

fn list() -> Result<()> {
    let row = |[port, driver, boot, interface, rdma]: [&str; 5]| {
        println!("{port:13} {driver:9} {boot:8} {interface:16} {rdma}");
    };
    row(["PORT", "DRIVER", "AT BOOT", "INTERFACE", "RDMA"]);
    for port in Port::all()? {
        let [driver, interface, rdma] = describe(&port);
        let boot = binding::at_boot(&port).module();
        row([port.address(), &driver, boot, &interface, &rdma]);
    }
    Ok(())
}

/// Returns whether there are none.
fn complain(complaints: Complaints) -> bool {
    for complaint in &complaints {
        eprintln!("qedctl: {complaint}");
    }
    complaints.is_empty()
}

/// Runs `change` under the port's lock. It returns once udev has named any new devices.
fn changing<T>(port: &Port, change: impl FnOnce() -> Result<T>) -> Result<T> {
    let lock = store::lock(port)?;
    let outcome = change();
    // udev runs qedctl for the port too.
    drop(lock);
    if outcome.is_ok() && Path::new("/run/udev/control").exists() {
        // It may be busy with other devices.
        let _ = program::run("udevadm", &["settle", "--timeout=20"]);
    }
    outcome
}

fn move_port(port: &Port, to: Driver, when: When) -> Result<()> {
    let from = port.driver();
    changing(port, || {
        if when.is_now() {
            complain(binding::move_now(port, to, when.force)?);
        }
        if when.boot {
            binding::set_at_boot(port, to)?;
        }
        Ok(())
    })?;
    if when.is_now() {
        let [driver, interface, rdma] = describe(port);
        let verb = match from.as_ref() == Some(&driver) {
            true => "was already with",
            false => "moved to",
        };
        println!("{port}: {verb} {driver}; interface {interface}, RDMA device {rdma}");
    }
    if when.boot {
        println!("{port}: from the next boot with {}", to.module());
    }
    Ok(())
}

/// Returns whether all was found well.
fn run(cli: Cli) -> Result<bool> {
    match cli {
        Cli::List => list()?,
        Cli::Check { file: None } => return Ok(host::check() & complain(settings::check_folder()?)),
        Cli::Check { file: Some(path) } => return settings::check_file(&path).map(complain),
        Cli::Move { port, driver, when } => move_port(&names::find(&port)?, driver, when)?,
        Cli::Show { port } => return settings::show(&names::find(&port)?).map(complain),
        Cli::Set {
            port,
            settings,
            when,
        } => {
            let (settings, port) = (settings::from_arguments(&settings)?, names::find(&port)?);
            complain(changing(&port, || settings::set(&port, &settings, when))?);
        }
        Cli::Apply { port, force } => {
            let port = names::find(&port)?;
            return changing(&port, || settings::apply(&port, force)).map(complain);
        }
        Cli::Test { port, mask } => {
            return Ok(Report { is_masked: mask }.write(&names::find(&port)?, port.trim()))
        }
        Cli::Udev { event, port } => udev::handle(event, &names::find(&port)?)?,
    }
    Ok(true)
}

fn main() -> ExitCode {
    let is_well = run(Cli::parse()).unwrap_or_else(|error| {
        eprintln!("qedctl: {error:#}");
        false
    });
    ExitCode::from(u8::from(!is_well))
}

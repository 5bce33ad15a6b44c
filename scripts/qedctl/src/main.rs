// SPDX-License-Identifier: GPL-2.0-only

//! The administrator's command. See Documentation/install.md.

mod binding;
mod host;
mod port;
mod program;
mod self_test;

use anyhow::Result;
use binding::Driver;
use clap::Parser;
use port::Port;
use std::process::ExitCode;

/// Moves FastLinQ ports between the C driver (qede, qedr) and the Rust one (qed_rs, qedr_rs).
#[derive(Parser)]
#[command(name = "qedctl", version)]
enum Cli {
    /// Show each port and its driver
    List,
    /// Check that this host can run the Rust driver
    Check,
    /// Give a port to a driver. Its interface is made anew, without addresses
    Move {
        /// A PCI address or an interface
        port: String,
        #[arg(value_enum, ignore_case = true)]
        driver: Driver,
        /// From the next boot on, instead of now
        #[arg(long)]
        boot: bool,
        /// With --boot: now as well
        #[arg(long)]
        now: bool,
    },
    /// Connect a port to itself over RDMA, and print a report for a bug tracker
    Test {
        /// A PCI address or an interface
        port: String,
    },
}

fn list() -> Result<()> {
    let row = |[port, driver, boot, interface, rdma]: [&str; 5]| {
        println!("{port:13} {driver:9} {boot:8} {interface:16} {rdma}");
    };
    row(["PORT", "DRIVER", "AT BOOT", "INTERFACE", "RDMA"]);
    for port in Port::all()? {
        let [driver, interface, rdma] = [port.driver(), port.interface(), port.rdma_device()]
            .map(|name| name.unwrap_or("-".into()));
        let boot = binding::at_boot(&port).module();
        row([port.address(), &driver, boot, &interface, &rdma]);
    }
    Ok(())
}

/// Returns whether all was found well.
fn run(cli: Cli) -> Result<bool> {
    match cli {
        Cli::List => list()?,
        Cli::Check => return Ok(host::check()),
        Cli::Test { port } => return Ok(self_test::report(&Port::find(&port)?)),
        Cli::Move {
            port,
            driver,
            boot,
            now,
        } => {
            let port = Port::find(&port)?;
            if now || !boot {
                binding::move_now(&port, driver)?;
            }
            if boot {
                binding::set_at_boot(&port, driver)?;
            }
        }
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

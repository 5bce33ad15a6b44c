// SPDX-License-Identifier: GPL-2.0-only

//! The command line.

use anyhow::{ensure, Result};
use clap::{value_parser, Args, Parser, ValueEnum};
use std::path::PathBuf;

/// Runs RDMA programs on the FastLinQ driver, in QEMU guests with an emulated adapter.
#[derive(Parser)]
#[command(name = "lab", bin_name = "scripts/lab")]
pub enum Cli {
    /// Run a bash script in the guest, or in both guests
    Run {
        #[command(flatten)]
        options: Options,
        /// Its folder is the guest's working directory
        script: PathBuf,
    },
    /// Open a prompt in the guest, with the device up
    Shell {
        #[command(flatten)]
        options: Options,
    },
    /// Run a command in the lab root, on the host, in the current folder
    Exec { command: Vec<String> },
    /// Run the project's tests
    Test {
        /// Leave out the tests that boot a guest
        #[arg(long)]
        no_guests: bool,
        /// Run only the tests whose name contains this
        #[arg(default_value = "")]
        pattern: String,
    },
    /// Run the long scenarios that `test` leaves out
    Soak {
        /// Also run those that have passed on the same inputs
        #[arg(long)]
        again: bool,
        /// Run only those whose name contains this
        #[arg(default_value = "")]
        pattern: String,
    },
}

#[derive(Args)]
pub struct Options {
    /// The main guest's driver
    #[arg(long, value_enum, ignore_case = true, default_value = "rust")]
    pub driver: Driver,
    /// Boot a second guest with this driver
    #[arg(long, value_enum, ignore_case = true)]
    pub peer: Option<Driver>,
    /// The verbs library of the guests with the Rust driver
    #[arg(long, value_enum, ignore_case = true, default_value = "rust")]
    pub provider: Provider,
    /// The adapter's RDMA protocol
    #[arg(long, value_enum, ignore_case = true, default_value = "roce")]
    pub transport: Transport,
    /// The kernel of the main guest and of a Rust peer; other peers run the stock one
    #[arg(long, value_enum, ignore_case = true, default_value = "stock")]
    pub kernel: Kernel,
    /// A setting of the adapter model, in every guest that has one; may repeat
    #[arg(long, value_name = "KEY=VALUE")]
    pub model: Vec<String>,
    /// Capture the wire
    #[arg(long, value_name = "FILE")]
    pub pcap: Option<PathBuf>,
    /// Record what the main guest's driver tells the adapter
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Limit from boot to power-off [default: 600 for run, none for shell]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    pub timeout: Option<u32>,
    /// CPUs in each guest [default: 2 alone or with siw, else 1]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=64))]
    pub cpus: Option<u8>,
    /// RAM of each guest
    #[arg(long, value_name = "GIB", default_value = "1", value_parser = value_parser!(u8).range(1..=64))]
    pub memory: u8,
    /// Give the main guest a second adapter, cabled to the first unless there is a peer
    #[arg(long)]
    pub second_adapter: bool,
    /// Make that adapter this function of the first one's chip
    #[arg(long, value_name = "N", requires = "second_adapter", value_parser = value_parser!(u8).range(1..=15))]
    pub same_chip: Option<u8>,
    /// Give the adapter addresses above 4 GiB
    #[arg(long)]
    pub high_memory: bool,
    /// Put the adapter's switch below a root port, which can report errors but allows no atomics
    #[arg(long)]
    pub root_port: bool,
    /// Reserve memory for a capture kernel, and let the main guest crash once by sysrq
    #[arg(long)]
    pub kdump: bool,
    /// Leave loading the driver to the script, with `lab-driver load`
    #[arg(long)]
    pub no_load: bool,
    /// Use modules that run their KUnit suites when loaded; needs the debug kernel
    #[arg(long)]
    pub kunit: bool,
    /// Also build rdma_consumer.ko, which checks the kernel's verbs
    #[arg(long)]
    pub consumer: bool,
    /// A QEMU plugin for the main guest, as QEMU's -plugin takes it
    #[arg(long, value_name = "FILE[,KEY=VALUE]...")]
    pub plugin: Option<String>,
    /// Pass only if the model reports this violation and no other
    #[arg(long, value_name = "RULE")]
    pub expect_violation: Option<String>,
    /// Without our modules, repeat the output and trace of an earlier pass on the same inputs
    #[arg(long, conflicts_with_all = ["pcap", "plugin"])]
    pub cached: bool,
}

impl Options {
    /// Refuses combinations that cannot work, before anything is built or booted.
    pub fn validate(&self) -> Result<()> {
        for driver in self.drivers() {
            let needed = match driver {
                Driver::Rxe => Transport::Roce,
                Driver::Siw => Transport::Iwarp,
                Driver::Rust | Driver::C => continue,
            };
            ensure!(
                self.transport == needed,
                "{} needs --transport {}",
                name(driver),
                name(needed)
            );
        }
        ensure!(
            !self.kunit || self.kernel == Kernel::Debug,
            "--kunit needs --kernel debug"
        );
        ensure!(
            self.trace.is_none() || self.driver.needs_adapter(),
            "--trace needs --driver rust or c"
        );
        ensure!(
            !self.second_adapter || self.driver.needs_adapter(),
            "--second-adapter needs --driver rust or c"
        );
        ensure!(
            self.model.is_empty() || self.drivers().any(Driver::needs_adapter),
            "--model needs a guest with the rust or c driver"
        );
        Ok(())
    }

    /// One for each guest, the main one first.
    pub fn drivers(&self) -> impl Iterator<Item = Driver> {
        [self.driver].into_iter().chain(self.peer)
    }

    /// Whether an earlier pass may stand for the run. The guests then cannot find our modules.
    pub fn is_cached(&self) -> bool {
        self.cached && !self.consumer && self.drivers().all(|driver| driver != Driver::Rust)
    }

    /// The folder under `build/` that holds the modules for a guest on `kernel`.
    pub fn module_build(&self, kernel: Kernel) -> String {
        if self.kunit && kernel == Kernel::Debug {
            "kunit".into()
        } else {
            name(kernel)
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Driver {
    Rust,
    C,
    Rxe,
    Siw,
}

impl Driver {
    pub fn needs_adapter(self) -> bool {
        matches!(self, Self::Rust | Self::C)
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Provider {
    Rust,
    Libqedr,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Transport {
    Roce,
    Iwarp,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Kernel {
    Stock,
    Debug,
    Kasan,
    Hardened,
}

impl Kernel {
    /// Whether it has the checks, and runs behind an IOMMU.
    pub fn is_checked(self) -> bool {
        self != Self::Stock
    }
}

/// A value as it is typed on the command line.
pub fn name(value: impl ValueEnum) -> String {
    let value = value.to_possible_value().expect("no variant is skipped");
    value.get_name().to_owned()
}

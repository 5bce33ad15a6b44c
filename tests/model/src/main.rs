// SPDX-License-Identifier: GPL-2.0-only

//! `qed-model`: serves one emulated adapter to one QEMU.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};
use std::sync::mpsc;

use anyhow::{Context, Result};
use clap::Parser;
use qed_model::adapter::Adapter;
use qed_model::function::{Config, Function};
use qed_model::init::FirmwareFile;
use qed_model::packet::Mac;

use qed_model::server::{Shared, Socket};
use qed_model::settings::{harsh, Settings};
use qed_model::trace::Trace;
use qed_model::{iwarp, rdma};

const VIOLATED: u8 = 1;
const FAILED: u8 = 2;

/// Serves a strict model of a FastLinQ adapter to QEMU, until QEMU disconnects.
///
/// The exit status is 0, or 1 if the driver broke a rule, or 2 if the model could not run.
#[derive(Parser)]
struct Options {
    /// Listen for QEMU's vfio-user-pci device here
    #[arg(long, value_name = "PATH", required_unless_present = "check_settings")]
    socket: Option<PathBuf>,
    /// The firmware file that the driver will load
    #[arg(long, value_name = "FILE", required_unless_present = "check_settings")]
    firmware: Option<PathBuf>,
    /// The port's Ethernet address
    #[arg(long, default_value = "02:00:00:00:00:01")]
    mac: Mac,
    /// Connect the port to this stream of Ethernet frames
    #[arg(long, value_name = "PATH")]
    wire: Option<PathBuf>,
    /// Share a chip with the model at the other end of standard input, a UNIX stream
    #[arg(long)]
    neighbour: bool,
    /// Listen for 'set KEY=VALUE' and 'get COUNTER' here
    #[arg(long, value_name = "PATH")]
    control: Option<PathBuf>,
    /// Record what the driver tells the chip
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// A setting from Documentation/model.md; may repeat
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Only check the settings
    #[arg(long)]
    check_settings: bool,
}

fn main() -> ExitCode {
    // A thread that died alone would leave the guest with half an adapter.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        process::exit(FAILED.into());
    }));
    match run(Options::parse()) {
        Ok(0) => ExitCode::SUCCESS,
        Ok(_) => VIOLATED.into(),
        Err(error) => {
            eprintln!("qed-model: {error:#}");
            FAILED.into()
        }
    }
}

fn cannot(action: &str, path: &Path) -> String {
    format!("cannot {action} {}", path.display())
}

/// Gives the number of violations.
fn run(options: Options) -> Result<u64> {
    let mut settings = Settings::realistic();
    options
        .set
        .iter()
        .try_for_each(|setting| settings.apply(setting))?;
    anyhow::ensure!(
        settings.injection.is_none(),
        "a setting that makes something happen once can only be given while the model runs"
    );
    let (Some(socket), Some(firmware), false) =
        (&options.socket, &options.firmware, options.check_settings)
    else {
        return Ok(0);
    };

    for seed in options
        .set
        .iter()
        .filter_map(|setting| harsh::seed_of(setting))
    {
        eprintln!("harsh={seed} is {}", harsh::draw(seed).join(" "));
    }
    let file = fs::read(firmware).with_context(|| cannot("read", firmware))?;
    let mut trace = match &options.trace {
        Some(path) => Trace::new(File::create(path).with_context(|| cannot("create", path))?),
        None => Trace::default(),
    };
    let (wire, outgoing) = mpsc::channel();
    let board = settings.board;
    let mut start_engine = |engine: u32| -> Result<Function> {
        let mut settings = settings.clone();
        settings.board.function += engine;
        let is_traced = engine == settings.watched_engine % board.own_engines();
        Ok(Function::new(Config {
            firmware: FirmwareFile::parse(&file)
                .and_then(|file| file.on(settings.board))
                .with_context(|| cannot("use", firmware))?,
            mac: options.mac,
            settings,
            trace: if is_traced {
                std::mem::take(&mut trace)
            } else {
                Trace::default()
            },
            wire: options.wire.is_some().then(|| wire.clone()),
            make_rdma: |chip| Box::new(rdma::Firmware::new(chip)),
            rdma_counters: [rdma::COUNTERS, iwarp::COUNTERS].concat(),
        }))
    };
    let shared = Shared::start(Adapter {
        first: start_engine(0)?,
        second: (board.own_engines() == 2)
            .then(|| start_engine(1))
            .transpose()?,
    });
    if let Some(path) = &options.wire {
        let connected =
            UnixStream::connect(path).and_then(|stream| shared.connect_wire(stream, outgoing));
        connected.with_context(|| cannot("connect to", path))?;
    }
    if options.neighbour {
        let stream = io::stdin().as_fd().try_clone_to_owned()?;
        shared.connect_neighbour(stream.into())?;
    }
    let server = Socket::listen(socket, board).with_context(|| cannot("listen on", socket))?;
    if let Some(path) = &options.control {
        shared.serve_control(UnixListener::bind(path).with_context(|| cannot("listen on", path))?);
    }
    println!("ready");

    server.serve(&shared).context("cannot serve QEMU")?;
    if let Some(path) = &options.control {
        fs::remove_file(path).with_context(|| cannot("remove", path))?;
    }
    shared.with(|adapter| {
        adapter.engines().try_fold(0, |violations, engine| {
            engine.trace.finish().context("cannot write the trace")?;
            Ok(violations + engine.chip.violations.total())
        })
    })
}

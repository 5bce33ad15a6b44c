// SPDX-License-Identifier: GPL-2.0-only

//! One guest: what it is to be, and its processes.

use crate::{
    model::Model,
    options::{name, Driver, Kernel, Options},
    process::{self, Process},
    qemu,
    tree::Tree,
};
use anyhow::{Context, Result};
use std::{
    fs::{self, File},
    os::unix::net::{UnixListener, UnixStream},
    path::{Path, PathBuf},
    time::Duration,
};

const START_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Main,
    Peer,
}

impl Role {
    pub fn other(self) -> Self {
        [Self::Peer, Self::Main][self as usize]
    }

    pub fn name(self) -> &'static str {
        ["main", "peer"][self as usize]
    }

    /// These and the IP addresses are from the ranges set aside for documentation.
    pub fn mac(self) -> &'static str {
        ["00:00:5e:00:53:01", "00:00:5e:00:53:02"][self as usize]
    }

    fn ipv4(self) -> &'static str {
        ["192.0.2.1", "192.0.2.2"][self as usize]
    }

    fn ipv6(self) -> &'static str {
        ["2001:db8::1", "2001:db8::2"][self as usize]
    }

    pub fn socket(self, scratch: &Path, purpose: &str) -> PathBuf {
        scratch.join(format!("{}-{purpose}", self.name()))
    }
}

/// One of a guest's adapters.
#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    First,
    Second,
}

impl Slot {
    /// Tells a socket or a log of this adapter from the other's.
    pub fn qualify(self, purpose: &str) -> String {
        match self {
            Self::First => purpose.to_owned(),
            Self::Second => format!("second-{purpose}"),
        }
    }
}

pub struct Plan<'a> {
    pub tree: &'a Tree,
    pub options: &'a Options,
    pub role: Role,
    pub driver: Driver,
    pub kernel: Kernel,
    pub kernel_folder: PathBuf,
    /// The working directory.
    pub folder: &'a Path,
    /// What to run. Without one, the guest opens a prompt.
    pub script: Option<&'a Path>,
    pub scratch: &'a Path,
    pub logs: &'a Path,
}

impl Plan<'_> {
    pub fn socket(&self, purpose: &str) -> PathBuf {
        self.role.socket(self.scratch, purpose)
    }

    pub fn log(&self, source: &str) -> PathBuf {
        self.logs.join(format!("{}-{source}.log", self.role.name()))
    }

    pub fn has_second_adapter(&self) -> bool {
        self.options.second_adapter && self.role == Role::Main
    }

    pub fn adapters(&self) -> impl Iterator<Item = Slot> {
        let first = self.driver.needs_adapter().then_some(Slot::First);
        let second = self.has_second_adapter().then_some(Slot::Second);
        first.into_iter().chain(second)
    }

    /// The end of the wire at which an adapter is. A peer leaves none for the second.
    pub fn wire_end(&self, slot: Slot) -> Option<Role> {
        match slot {
            Slot::First => Some(self.role),
            Slot::Second => self.options.peer.is_none().then_some(Role::Peer),
        }
    }

    /// Two programs that poll need a CPU each, and siw can miss its first FPDU on one.
    pub fn cpus(&self) -> u8 {
        let two = self.options.peer.is_none() || self.driver == Driver::Siw;
        self.options.cpus.unwrap_or(if two { 2 } else { 1 })
    }

    /// The variables that the guest's script sees, as shell assignments.
    fn environment(&self) -> Result<String> {
        let options = self.options;
        let (other, other_driver) = match (options.peer, self.role) {
            (None, role) => (role, options.driver),
            (Some(peer), Role::Main) => (Role::Peer, peer),
            (Some(_), Role::Peer) => (Role::Main, options.driver),
        };
        let modules = match options.is_cached() {
            true => PathBuf::new(),
            false => self
                .tree
                .path("build")
                .join(options.module_build(self.kernel)),
        };
        let adapter = self
            .driver
            .needs_adapter()
            .then(|| qemu::adapter_address(options));
        [
            ("ROLE", self.role.name()),
            ("DRIVER", &name(self.driver)),
            ("PEER_DRIVER", &name(other_driver)),
            (
                "PROVIDER",
                &match self.driver {
                    Driver::Rust => name(options.provider),
                    Driver::C => "libqedr".into(),
                    other => name(other),
                },
            ),
            ("TRANSPORT", &name(options.transport)),
            ("LOCAL_IP", self.role.ipv4()),
            ("LOCAL_IP6", self.role.ipv6()),
            ("PEER_IP", other.ipv4()),
            ("PEER_IP6", other.ipv6()),
            ("PCI_DEV", adapter.unwrap_or_default()),
            ("LAB_CHECKOUT", text(&self.tree.checkout)?),
            ("LAB_MODULES", text(&modules)?),
            ("LAB_FOLDER", text(self.folder)?),
            ("LAB_SCRIPT", self.script.map_or(Ok(""), text)?),
            ("LAB_LOAD", if options.no_load { "no" } else { "yes" }),
        ]
        .iter()
        .map(|(key, value)| Ok(format!("{key}={}\n", shlex::try_quote(value)?)))
        .collect()
    }
}

fn text(path: &Path) -> Result<&str> {
    path.to_str()
        .with_context(|| format!("{} is not UTF-8", path.display()))
}

pub struct Guest {
    pub qemu: Process,
    pub models: Vec<Model>,
    /// Carries `lab-request`'s lines and their replies.
    pub control: UnixStream,
    pub output: UnixStream,
    _file_servers: Vec<Process>,
}

impl Guest {
    pub fn boot(plan: &Plan) -> Result<Self> {
        let boot = plan.socket("boot");
        fs::create_dir(&boot)?;
        fs::copy(plan.tree.path("tests/e2e/runtime/init"), boot.join("init"))?;
        fs::write(boot.join("environment"), plan.environment()?)?;

        let log = File::create(plan.log("qemu"))?;
        let shares = [
            ("root", &*plan.tree.root),
            ("lab", &boot),
            ("modules", &plan.kernel_folder),
            ("checkout", &plan.tree.checkout),
            ("folder", plan.folder),
        ];
        let file_servers = shares
            .iter()
            .map(|(tag, folder)| serve(plan, tag, folder, &log))
            .collect::<Result<_>>()?;
        let models = Model::start_all(plan)?;

        let control = UnixListener::bind(plan.socket("control"))?;
        let output = UnixListener::bind(plan.socket("output"))?;
        let mut command = qemu::command(plan, shares.iter().map(|(tag, _)| *tag));
        let qemu = Process::spawn(command.stdout(log.try_clone()?).stderr(log))?;
        Ok(Self {
            qemu,
            models,
            control: accept(plan, &control)?,
            output: accept(plan, &output)?,
            _file_servers: file_servers,
        })
    }
}

/// Exports a host folder. Only the working directory can be written, or change under the guest.
fn serve(plan: &Plan, tag: &str, folder: &Path, log: &File) -> Result<Process> {
    let socket = plan.socket(tag);
    let mut command = process::command("/usr/libexec/virtiofsd");
    command.args(["--sandbox=none", "--seccomp=none", "--log-level=error"]);
    command.args(["--inode-file-handles=never", "--no-announce-submounts"]);
    command.arg("--socket-path").arg(&socket);
    command.arg("--shared-dir").arg(folder);
    if tag != "folder" {
        command.args(["--readonly", "--cache=always"]);
    }
    let server = Process::spawn(command.stderr(log.try_clone()?))?;
    process::poll(START_LIMIT, || socket.exists().then_some(())).with_context(|| {
        format!(
            "virtiofsd did not start; see {}",
            plan.log("qemu").display()
        )
    })?;
    Ok(server)
}

fn accept(plan: &Plan, listener: &UnixListener) -> Result<UnixStream> {
    listener.set_nonblocking(true)?;
    let (stream, _) = process::poll(START_LIMIT, || listener.accept().ok())
        .with_context(|| format!("QEMU did not start; see {}", plan.log("qemu").display()))?;
    Ok(stream)
}

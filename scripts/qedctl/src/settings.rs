// SPDX-License-Identifier: GPL-2.0-only

//! A port's settings: its devlink parameters and its type of service.
//!
//! A port is to have those of its lasting file, overlaid by those that were set during this boot.
//! Whatever gives it a new driver or RDMA device restores them from there, so it does not matter
//! whether that is udev or a command, or which of them comes first.

mod devlink;
mod file;
mod setting;
mod tos;

use crate::{
    binding::{self, Driver},
    holders, network,
    port::Port,
    program, store,
};
use anyhow::{ensure, Context, Result};
use devlink::Parameters;
use file::{Contents, SettingsFile};
use setting::TOS;
pub use setting::{from_arguments, Setting};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

/// What was left out, and why.
pub type Complaints = Vec<String>;

fn read(paths: &[PathBuf]) -> Contents {
    let mut contents = Contents::default();
    for path in paths {
        match SettingsFile::open(path) {
            Ok(file) => file.read_into(&mut contents),
            Err(error) => contents.complaints.push(format!("{error:#}")),
        }
    }
    contents
}

fn wanted(port: &Port) -> Contents {
    read(&[store::lasting_settings(port), store::passing_settings(port)])
}

/// The C driver has none of them.
fn parameters(port: &Port) -> Result<Option<Parameters>> {
    let is_rust = Driver::Rust.has(port);
    is_rust.then(|| Parameters::of(port)).transpose()
}

/// Turns each devlink parameter that fails `check` into a complaint.
fn keep_valid(contents: &mut Contents, mut check: impl FnMut(&Setting) -> Result<()>) {
    contents.entries.retain(|name, entry| {
        let Some(Err(error)) = (name != TOS).then(|| check(&entry.setting)) else {
            return true;
        };
        (contents.complaints).push(format!("{}: {error:#}", entry.origin));
        false
    });
}

/// The lasting file, checked against the driver's names and types if it has the port.
fn lasting(port: &Port, parameters: Option<&Parameters>) -> Contents {
    let mut contents = read(&[store::lasting_settings(port)]);
    if let Some(parameters) = parameters {
        keep_valid(&mut contents, |setting| parameters.typed(setting).map(drop));
    }
    contents
}

fn put_tos(port: &Port, contents: &Contents) -> Result<()> {
    let tos = contents
        .entries
        .get(TOS)
        .and_then(|entry| entry.setting.tos());
    tos.map_or(Ok(()), |tos| tos::set(port, tos))
}

fn require_idle(port: &Port, force: bool) -> Result<()> {
    match force {
        true => Ok(()),
        false => holders::require_none(port, &holders::of_rdma(port)?),
    }
}

/// For a new RDMA device.
pub fn restore_tos(port: &Port) -> Result<Complaints> {
    let contents = wanted(port);
    put_tos(port, &contents)?;
    Ok(contents.complaints)
}

/// For a port that a driver has just taken. Whatever fails, it stays up.
pub fn restore(port: &Port) -> Result<Complaints> {
    let (mut contents, mut failures) = (wanted(port), Vec::new());
    if let Some(mut parameters) = parameters(port)? {
        keep_valid(&mut contents, |setting| parameters.propose(setting));
        if parameters.have_changed() {
            failures.extend(parameters.reload().err());
        }
    }
    failures.extend(put_tos(port, &contents).err());
    let failures = failures.iter().map(|error| format!("{error:#}"));
    Ok(contents.complaints.into_iter().chain(failures).collect())
}

/// Waits for the RDMA device of a port that is to have one. Complains if it does not come.
pub fn await_rdma(port: &Port) -> Result<Option<String>> {
    if !parameters(port)?.is_some_and(|parameters| parameters.enable_rdma()) {
        return Ok(None);
    }
    if !Path::new("/sys/module/qedr_rs").exists() {
        return Ok(Some(
            "there is no RDMA device, as qedr_rs is not loaded".into(),
        ));
    }
    let has_come = program::eventually(20, || port.rdma_name().is_some());
    Ok((!has_come).then(|| "no RDMA device has appeared; `dmesg` says why".into()))
}

fn announce<'a>(port: &Port, when: &str, settings: impl IntoIterator<Item = &'a Setting>) {
    let settings = Vec::from_iter(settings.into_iter().map(Setting::to_string));
    match settings.is_empty() {
        true => println!("{port}: nothing to set"),
        false => println!("{port}: {when}: {}", settings.join(" ")),
    }
}

/// Sets now what the good lines of the lasting file say.
pub fn apply(port: &Port, force: bool) -> Result<Complaints> {
    let mut passing = SettingsFile::open(&store::passing_settings(port))?;
    let mut contents = read(&[store::lasting_settings(port)]);
    if contents.entries.keys().any(|name| name != TOS) {
        let mut parameters = parameters(port)?.with_context(|| needs_rust(port))?;
        require_idle(port, force)?;
        keep_valid(&mut contents, |setting| parameters.propose(setting));
        parameters.reload()?;
    }
    let settings = contents.entries.values().map(|entry| &entry.setting);
    settings.clone().for_each(|setting| passing.set(setting));
    passing.save()?;
    put_tos(port, &wanted(port))?;
    announce(port, "now", settings);
    Ok(contents.complaints)
}

fn needs_rust(port: &Port) -> String {
    format!("only tos can be set without qed_rs; first run `qedctl move {port} rust`")
}

/// Sets all of them or none.
pub fn set(port: &Port, settings: &[Setting], when: crate::When) -> Result<Complaints> {
    let open = |is_due: bool, path: PathBuf| is_due.then(|| SettingsFile::open(&path)).transpose();
    let passing = open(when.is_now(), store::passing_settings(port))?;
    let for_boot = open(when.boot, store::lasting_settings(port))?;
    let for_devlink = Vec::from_iter(settings.iter().filter(|setting| setting.tos().is_none()));
    let mut notes = Vec::new();

    match parameters(port)?.filter(|_| !for_devlink.is_empty()) {
        Some(mut parameters) => {
            // For the next boot alone too, since only the driver knows what it takes.
            (for_devlink.iter()).try_for_each(|setting| parameters.propose(setting))?;
            // Even if devlink shows these values: they may be waiting for a reload.
            if when.is_now() {
                require_idle(port, when.force)?;
                parameters.reload()?;
            }
        }
        None if for_devlink.is_empty() => {}
        None => {
            ensure!(!when.is_now(), needs_rust(port));
            notes.push("names and ranges are checked only once qed_rs has the port".into());
        }
    }
    for mut file in [passing, for_boot].into_iter().flatten() {
        settings.iter().for_each(|setting| file.set(setting));
        file.save()?;
    }

    if when.is_now() {
        // Also after a change of transport, which has made a new RDMA device.
        put_tos(port, &wanted(port))?;
        announce(port, "now", settings);
    }
    if when.boot {
        let path = store::lasting_settings(port);
        let when = format!("from the next boot, by {}", path.display());
        announce(port, &when, settings);
        notes.extend(lasting(port, parameters(port)?.as_ref()).complaints);
        if !for_devlink.is_empty() && binding::at_boot(port) == Driver::C {
            notes.push(format!(
                "qede ignores all but tos; run `qedctl move {port} rust --boot` as well"
            ));
        }
    }
    Ok(notes)
}

/// Prints each setting's value now, and in the lasting file.
pub fn show(port: &Port) -> Result<Complaints> {
    let parameters = parameters(port)?;
    let lasting = lasting(port, parameters.as_ref());
    let values = parameters.map(|parameters| parameters.values().clone());
    let values = values.unwrap_or_default();
    let tos = tos::get(port)?;
    let names = values.keys().chain(lasting.entries.keys());
    let names = BTreeSet::from_iter(names.map(String::as_str).chain([TOS]));

    let row = |name: &str, now: &str, boot: &str| println!("{name:28} {now:10} {boot}");
    row("NAME", "NOW", "AT BOOT");
    for name in names {
        let now = match name {
            TOS => tos.clone(),
            _ => values.get(name).map(ToString::to_string),
        };
        let boot = lasting.entries.get(name);
        let boot = boot.map(|entry| entry.setting.value.to_string());
        row(
            name,
            now.as_deref().unwrap_or("-"),
            boot.as_deref().unwrap_or("-"),
        );
    }
    Ok(lasting.complaints)
}

/// Prints the settings in a file.
pub fn check_file(path: &Path) -> Result<Complaints> {
    ensure!(path.exists(), "{} does not exist", path.display());
    let contents = read(&[path.into()]);
    (contents.entries.values()).for_each(|entry| println!("{}", entry.setting));
    Ok(contents.complaints)
}

/// Finds bad lines, and files that people meant for a port but that are never read.
pub fn check_folder() -> Result<Complaints> {
    let mut complaints = Vec::new();
    for path in network::entries(store::LASTING) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let Some(port) = Port::at(name.to_lowercase().trim_end_matches(".conf")) else {
            continue;
        };
        let (choice, settings) = (store::boot_choice(&port), store::lasting_settings(&port));
        let is_empty = path.metadata().is_ok_and(|file| file.len() == 0);
        if path == settings {
            complaints.extend(lasting(&port, parameters(&port)?.as_ref()).complaints);
        } else if path != choice || !is_empty {
            let [path, choice, settings] = [&path, &choice, &settings].map(|path| path.display());
            complaints.push(format!(
                "{path} is not read; settings belong in {settings}, and {choice} chooses qed_rs"
            ));
        }
    }
    Ok(complaints)
}

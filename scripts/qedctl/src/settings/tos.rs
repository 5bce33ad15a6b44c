// SPDX-License-Identifier: GPL-2.0-only

//! The type of service of rdma_cm's connections. Linux keeps it for as long as the RDMA device is
//! registered, under any name, and offers it only in configfs.

use crate::{port::Port, program};
use anyhow::{ensure, Context, Result};
use std::{
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

const CONFIGFS: &str = "/sys/kernel/config";

fn rdma_cm_folder() -> Result<PathBuf> {
    let folder = Path::new(CONFIGFS).join("rdma_cm");
    if !folder.exists() {
        program::run("modprobe", &["rdma_cm"])?;
    }
    if !folder.exists() {
        // udev's programs may not mount. Early in a boot, systemd is about to.
        let _ = program::run("mount", &["-t", "configfs", "configfs", CONFIGFS]);
    }
    let exists = program::eventually(20, || folder.exists());
    ensure!(
        exists,
        "{} is missing; is configfs mounted?",
        folder.display()
    );
    Ok(folder)
}

/// None if the port has no RDMA device.
fn access<T>(port: &Port, action: impl Fn(PathBuf) -> io::Result<T>) -> Result<Option<T>> {
    while let Some(device) = port.rdma_name() {
        let folder = rdma_cm_folder()?.join(&device);
        let made = fs::create_dir(&folder);
        let outcome = action(folder.join("ports/1/default_roce_tos"));
        // The folder would outlast the device's name, and the value does not need it.
        if made.is_ok() {
            fs::remove_dir(&folder)?;
        }
        // Or else udev has just renamed the device.
        if port.rdma_name() == Some(device) {
            let outcome = outcome.map_err(|error| made.err().unwrap_or(error));
            let context = || format!("cannot reach the type of service in {}", folder.display());
            return outcome.map(Some).with_context(context);
        }
    }
    Ok(None)
}

/// A question mark for all but root, since even reading takes a new folder in configfs.
pub fn get(port: &Port) -> Result<Option<String>> {
    if fs::metadata("/proc/self")?.uid() != 0 {
        return Ok(Some("?".into()));
    }
    access(port, |path| Ok(fs::read_to_string(path)?.trim().into()))
}

pub fn set(port: &Port, tos: u8) -> Result<()> {
    access(port, |path| fs::write(path, tos.to_string())).map(drop)
}

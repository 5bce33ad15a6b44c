// SPDX-License-Identifier: GPL-2.0-only

//! The files that qedctl keeps for a port. Documentation/settings.md defines them.

use crate::{port::Port, program};
use anyhow::{bail, ensure, Context, Result};
use rustix::fs::{flock, FlockOperation};
use std::{
    fs::{self, File, Permissions},
    io::{ErrorKind, Read, Write},
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
};

/// What holds from the next boot on.
pub const LASTING: &str = "/etc/qed-rs";
/// What holds until then.
const THIS_BOOT: &str = "/run/qed-rs";
const LARGEST_FILE: u64 = 1 << 20;

/// udev gives the port to the Rust driver if this exists.
pub fn boot_choice(port: &Port) -> PathBuf {
    format!("{LASTING}/{port}").into()
}

/// udev leaves the port where it is if this exists.
pub fn settled(port: &Port) -> PathBuf {
    format!("{THIS_BOOT}/{port}").into()
}

pub fn lasting_settings(port: &Port) -> PathBuf {
    format!("{LASTING}/{port}.conf").into()
}

pub fn passing_settings(port: &Port) -> PathBuf {
    format!("{THIS_BOOT}/{port}.conf").into()
}

/// What the kernel log has been told about the port.
pub fn logged(port: &Port) -> PathBuf {
    format!("{THIS_BOOT}/{port}.logged").into()
}

/// Keeps other runs of qedctl, udev's among them, from changing the port until it is dropped.
pub fn lock(port: &Port) -> Result<File> {
    let path = format!("{THIS_BOOT}/{port}.lock");
    // Only root may open it, so no other user can hold it.
    let open = |()| {
        File::options()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(&path)
    };
    let file = match fs::create_dir_all(THIS_BOOT).and_then(open) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            bail!("changing a port needs root; try sudo")
        }
        opened => opened.with_context(|| format!("cannot write {path}"))?,
    };
    let is_ours = || flock(&file, FlockOperation::NonBlockingLockExclusive).is_ok();
    ensure!(
        program::eventually(120, is_ours),
        "another qedctl is still changing {port}"
    );
    Ok(file)
}

/// A missing file is empty.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let (name, mut bytes) = (path.display(), Vec::new());
    match File::open(path).and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes)) {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        outcome => drop(outcome.with_context(|| format!("cannot read {name}"))?),
    }
    ensure!(bytes.len() as u64 <= LARGEST_FILE, "{name} is over 1 MiB");
    Ok(bytes)
}

/// A crash leaves the old file or the new one. A symbolic link and the permissions stay.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let replace = || -> Result<()> {
        let path = path.canonicalize().unwrap_or(path.into());
        let folder = path.parent().context("it is in no folder")?;
        fs::create_dir_all(folder)?;
        let old = fs::metadata(&path).map(|file| file.permissions());
        let mut new = tempfile::NamedTempFile::new_in(folder)?;
        new.write_all(bytes)?;
        let file = new.as_file();
        file.set_permissions(old.unwrap_or(Permissions::from_mode(0o644)))?;
        file.sync_all()?;
        new.persist(&path)?;
        Ok(File::open(folder)?.sync_all()?)
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome.with_context(|| format!("cannot remove {}", path.display())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writing_keeps_a_link_and_the_permissions() {
        let folder = tempfile::tempdir().unwrap();
        let [link, target] = ["link", "target"].map(|name| folder.path().join(name));
        write(&target, b"old").unwrap();
        fs::set_permissions(&target, Permissions::from_mode(0o640)).unwrap();
        std::os::unix::fs::symlink(&target, &link).unwrap();
        write(&link, b"new").unwrap();
        assert_eq!(read(&target).unwrap(), b"new");
        assert_eq!(target.metadata().unwrap().permissions().mode(), 0o100640);
    }

    #[test]
    fn an_endless_file_is_refused() {
        let error = read(Path::new("/dev/zero")).unwrap_err();
        assert_eq!(error.to_string(), "/dev/zero is over 1 MiB");
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! Where things are, and building those that are missing.

use crate::options::{name, Kernel};
use anyhow::{ensure, Context, Result};
use sha2::{Digest, Sha256};
use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{self, Command, Stdio},
    time::UNIX_EPOCH,
};

pub struct Tree {
    pub checkout: PathBuf,
    /// The lab root, which is also the guests' root file system.
    pub root: PathBuf,
}

impl Tree {
    pub fn locate() -> Result<Self> {
        let program = env::current_exe()?;
        let checkout = program.ancestors().nth(3);
        Ok(Self {
            checkout: checkout.context("not run from target/debug")?.to_owned(),
            root: env::var_os("QED_LAB_ROOT")
                .context("not run through scripts/lab")?
                .into(),
        })
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.checkout.join(relative)
    }

    /// Where the cache keeps one `kind` of thing about the run called `name`.
    pub fn cached(&self, kind: &str, name: &str) -> PathBuf {
        let name = format!("{:x}", Sha256::digest(name));
        self.root.with_file_name(kind).join(name)
    }

    /// Builds a kernel if need be, and returns its folder.
    pub fn kernel(&self, kernel: Kernel) -> Result<PathBuf> {
        let output = Command::new(self.path("scripts/setup/kernel.sh"))
            .arg(name(kernel))
            .stdin(Stdio::null())
            .stderr(Stdio::inherit())
            .output()?;
        ensure!(
            output.status.success(),
            "the {} kernel did not build",
            name(kernel)
        );
        Ok(String::from_utf8(output.stdout)?.trim_end().into())
    }

    pub fn build_modules(&self, build: &str, with_consumer: bool) -> Result<()> {
        let status = Command::new(self.path("scripts/setup/modules.sh"))
            .arg(build)
            .args(with_consumer.then_some("CONFIG_RDMA_CONSUMER_TEST=m"))
            .stdin(Stdio::null())
            .status()?;
        ensure!(status.success(), "the modules did not build");
        Ok(())
    }

    pub fn new_log_folder(&self) -> Result<PathBuf> {
        let now = UNIX_EPOCH.elapsed()?.as_secs();
        let folder = self.path(format!("build/logs/{now}-{}", process::id()));
        fs::create_dir_all(&folder).with_context(|| folder.display().to_string())?;
        Ok(folder)
    }
}

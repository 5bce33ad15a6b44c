// SPDX-License-Identifier: GPL-2.0-only

//! What is kept in the cache of a run that has passed, so that the same inputs need not run again.

use crate::{options::Kernel, tree::Tree};
use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use std::{
    env, fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime, UNIX_EPOCH},
};
use walkdir::WalkDir;

/// What `--cached` prints in place of a run.
pub const NOTICE: &str = "lab: cached: this has passed before, on the same model, lab and kernel";

/// Set if no earlier pass may count.
pub const AGAIN: &str = "QED_LAB_AGAIN";
/// When `scripts/lab` began to build the programs, in microseconds since 1970.
const BUILD_TIME: &str = "QED_LAB_BUILD_TIME";

/// A run depends on a file in these only if it names that file.
const NAMED_INPUTS: &[&str] = &[
    ".git",
    "build",
    "target",
    "README.md",
    "CHANGELOG.md",
    "Documentation",
    "tests/e2e/static",
    "tests/e2e/host",
    "tests/e2e/soak",
    "tests/e2e/guest",
];
/// Only a run with our modules depends on these.
const MODULE_INPUTS: &[&str] = &[
    "bindings/base",
    "bindings/common",
    "bindings/net",
    "bindings/provider",
    "bindings/rdma",
    "bindings/sys.rs",
    "bindings/testing/consumer",
    "qed",
    "qedr",
    "tests/bench",
    "tests/e2e/consumer",
    "tests/kunit",
    "tests/property",
];

/// What a run can depend on. Every file of the checkout is an input unless it is listed above.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    WithModules,
    WithoutModules,
}

/// The checkout's files that a run depends on.
struct Sources {
    digest: Sha256,
    last_change: SystemTime,
}

impl Sources {
    /// The run's script is among those `named`.
    fn read(checkout: &Path, named: &[&Path], scope: Scope) -> Result<Self> {
        let module_inputs = match scope {
            Scope::WithModules => &[],
            Scope::WithoutModules => MODULE_INPUTS,
        };
        let left_out = [NAMED_INPUTS, module_inputs].concat();
        let left_out: Vec<_> = left_out.iter().map(|path| checkout.join(path)).collect();

        let mut files: Vec<_> = named.iter().map(|file| checkout.join(file)).collect();
        let walk = WalkDir::new(checkout).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| !left_out.iter().any(|path| path == entry.path())) {
            let entry = entry?;
            files.extend(entry.file_type().is_file().then(|| entry.into_path()));
        }

        let (mut digest, mut last_change) = (Sha256::new(), UNIX_EPOCH);
        for file in files {
            let text = fs::read(&file).with_context(|| file.display().to_string())?;
            digest.update(file.strip_prefix(checkout)?.as_os_str().as_bytes());
            digest.update(Sha256::digest(text));
            last_change = last_change.max(fs::metadata(file)?.modified()?);
        }
        Ok(Self {
            digest,
            last_change,
        })
    }
}

/// The place for one run's latest pass.
#[derive(PartialEq)]
pub struct Record {
    folder: PathBuf,
    inputs: String,
    /// False if a file has changed since the programs were built, so that they may be stale.
    is_built: bool,
}

impl Record {
    /// `name` tells the run from others of the same script, and holds its options.
    pub fn new(tree: &Tree, name: &str, named: &[&Path], scope: Scope) -> Result<Self> {
        let sources = Sources::read(&tree.checkout, named, scope)?;
        let mut inputs = sources.digest;
        // The other kernels come from this one's source, and the root is as old as its stamp.
        inputs.update(fs::read(tree.kernel(Kernel::Stock)?.join("vmlinuz"))?);
        let stamp = fs::metadata(tree.root.with_extension("ready"))?;
        inputs.update(format!("{:?}", stamp.modified()?));
        let built = env::var(BUILD_TIME).context("not run through scripts/lab")?;
        Ok(Self {
            folder: tree.cached("passes", name),
            inputs: format!("{:x}", inputs.finalize()),
            is_built: sources.last_change < UNIX_EPOCH + Duration::from_micros(built.parse()?),
        })
    }

    /// Copies the files back to where [`Self::keep`] had them, if the inputs are the same and the
    /// run is not wanted `again`. If not, it drops the earlier pass, which a failure must not leave.
    pub fn restore(&self, files: &[&Path], again: bool) -> Result<bool> {
        let kept = self.folder.join(&self.inputs);
        if again || !kept.exists() {
            if self.folder.exists() {
                fs::remove_dir_all(&self.folder)?;
            }
            return Ok(false);
        }
        for (index, file) in files.iter().enumerate() {
            fs::copy(kept.join(index.to_string()), file)
                .with_context(|| file.display().to_string())?;
        }
        Ok(true)
    }

    /// Stores a pass that has made these files, unless its inputs are not those seen `after` it.
    pub fn keep(&self, files: &[&Path], after: &Self) -> Result<()> {
        let kept = self.folder.join(&self.inputs);
        if self != after || !self.is_built || kept.exists() {
            return Ok(());
        }
        fs::create_dir_all(&self.folder)?;
        // An interruption must not leave half a record.
        let new = tempfile::tempdir_in(&self.folder)?;
        for (index, file) in files.iter().enumerate() {
            fs::copy(file, new.path().join(index.to_string()))?;
        }
        Ok(fs::rename(new.path(), kept)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a change to `file` changes the inputs, with the modules and without.
    fn is_input(file: &str) -> [bool; 2] {
        let checkout = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| {
            let path = checkout.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, text).unwrap();
            path
        };
        let script = write("tests/e2e/soak/own.sh", "");
        let digest = |scope| {
            Sources::read(checkout.path(), &[&script], scope)
                .unwrap()
                .digest
                .finalize()
        };
        [Scope::WithModules, Scope::WithoutModules].map(|scope| {
            write(file, "old");
            let before = digest(scope);
            write(file, "new");
            digest(scope) != before
        })
    }

    #[test]
    fn the_model_the_lab_and_unknown_files_are_inputs() {
        for file in [
            "tests/model/src/main.rs",
            "hsi/qed_hsi.rs",
            "tests/e2e/lib/pair.sh",
            "tests/e2e/soak/own.sh",
            "scripts/kernel/debug.config",
            "qed-new/a",
        ] {
            assert_eq!(is_input(file), [true, true], "{file}");
        }
    }

    #[test]
    fn the_driver_is_an_input_only_with_the_modules() {
        assert_eq!(is_input("qed/spq.rs"), [true, false]);
    }

    #[test]
    fn other_scripts_and_results_are_no_inputs() {
        assert_eq!(is_input("tests/e2e/soak/other.sh"), [false, false]);
        assert_eq!(is_input("build/logs/a"), [false, false]);
    }

    struct Rig(tempfile::TempDir);

    impl Rig {
        fn record(&self, inputs: &str, is_built: bool) -> Record {
            Record {
                folder: self.0.path().join("run"),
                inputs: inputs.into(),
                is_built,
            }
        }

        /// Keeps a pass on the inputs "a", which are `after` at its end.
        fn after_a_pass(after: &str, is_built: bool) -> Self {
            let rig = Self(tempfile::tempdir().unwrap());
            let file = rig.0.path().join("trace");
            fs::write(&file, "kept").unwrap();
            let [before, after] = ["a", after].map(|inputs| rig.record(inputs, is_built));
            before.keep(&[&file], &after).unwrap();
            rig
        }

        fn restores(&self, inputs: &str, again: bool) -> bool {
            let file = self.0.path().join("restored");
            let is_restored = self.record(inputs, true).restore(&[&file], again).unwrap();
            is_restored && fs::read_to_string(file).unwrap() == "kept"
        }
    }

    #[test]
    fn a_pass_is_restored_only_for_its_inputs() {
        let rig = Rig::after_a_pass("a", true);
        assert!(rig.restores("a", false));
        assert!(!rig.restores("b", false));
    }

    #[test]
    fn running_again_drops_the_pass() {
        let rig = Rig::after_a_pass("a", true);
        assert!(!rig.restores("a", true));
        assert!(!rig.restores("a", false));
    }

    #[test]
    fn a_pass_on_changing_inputs_or_stale_programs_is_not_kept() {
        assert!(!Rig::after_a_pass("b", true).restores("a", false));
        assert!(!Rig::after_a_pass("a", false).restores("a", false));
    }
}

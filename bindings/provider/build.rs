// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Generates the bindings to libibverbs.

use std::{env, path::Path, process::Command};

fn main() {
    let out_dir = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    let status = Command::new("bindgen")
        .args(["private.h", "--rust-target", "1.85", "--no-doc-comments"])
        .args(["--with-derive-default", "--no-prepend-enum-name"])
        .args(["--allowlist-function", "_?(ibv|verbs)_.*"])
        .args(["--allowlist-type", "(ibv|verbs|ib_uverbs)_.*"])
        .args(["--allowlist-var", "VERBS_.*", "--output"])
        .arg(Path::new(&out_dir).join("sys.rs"))
        .status()
        .expect("bindgen is installed");
    assert!(
        status.success(),
        "bindgen failed; is libibverbs-dev installed?"
    );
    println!("cargo::rustc-link-lib=ibverbs");
    println!("cargo::rerun-if-changed=private.h");
}

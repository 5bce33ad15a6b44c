// SPDX-License-Identifier: GPL-2.0-only

//! Generates the bindings to libibverbs and librdmacm.

use std::{env, path::Path, process::Command};

fn main() {
    let out_dir = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    let status = Command::new("bindgen")
        .args(["sys.h", "--rust-target", "1.85", "--no-doc-comments"])
        .args(["--with-derive-default", "--no-prepend-enum-name"])
        .args(["--allowlist-function", "ibv_.*|rdma_.*|poll|mmap|munmap"])
        .args([
            "--allowlist-type",
            "ibv_(access|send|wc)_flags|ibv_(qp|srq)_attr_mask|ibv_port_attr",
"--allowlist-type", "verbs_context|ibv_(qp_init_attr_mask|qp_create_send_ops_flags|cq_init_attr_mask|parent_domain_init_attr_mask)",
        ])
        .args(["--allowlist-type", "ib_uverbs_.*|qedr_.*"])
        .args(["--allowlist-var", "PROT_WRITE|MAP_SHARED|RDMA_OPTION_ID.*"])
        .args(["--allowlist-var", "POLLIN|PF_INET", "--output"])
        .arg(Path::new(&out_dir).join("sys.rs"))
        .status()
        .expect("bindgen is installed");
    assert!(
        status.success(),
        "bindgen failed; is librdmacm-dev installed?"
    );
    println!("cargo::rustc-link-lib=ibverbs");
    println!("cargo::rustc-link-lib=rdmacm");
    println!("cargo::rerun-if-changed=sys.h");
}

// SPDX-License-Identifier: GPL-2.0-only

//! What the Rust driver needs of a host.

use crate::program;
use anyhow::{ensure, Context, Result};
use std::{fs, path::Path};

fn module_field(module: &str, field: &str) -> Result<String> {
    program::run("modinfo", &["-F", field, module])
}

fn modules() -> Result<String> {
    let release = program::run("uname", &["-r"])?;
    for module in ["qed_rs", "qedr_rs"] {
        let magic = module_field(module, "vermagic").ok().with_context(|| {
            format!(
                "{module} is not installed for Linux {release}; \
                 build it with `make deb RELEASE={release}` or `make install`"
            )
        })?;
        let built_for = magic.split(' ').next().unwrap_or_default();
        ensure!(
            built_for == release,
            "{module} was built for Linux {built_for}, not {release}; build it again"
        );
    }
    Ok(format!("installed for Linux {release}"))
}

fn signature() -> Result<String> {
    let says = |path, text| fs::read_to_string(path).is_ok_and(|value| value.contains(text));
    let lockdown = "/sys/kernel/security/lockdown";
    if !(says("/sys/module/module/parameters/sig_enforce", "Y")
        || says(lockdown, "[integrity]")
        || says(lockdown, "[confidentiality]"))
    {
        return Ok("none is needed".into());
    }
    let signer = module_field("qed_rs", "signer")?;
    ensure!(
        !signer.is_empty(),
        "this kernel loads only signed modules; sign both, or turn Secure Boot off"
    );
    Ok(format!("by {signer}"))
}

fn firmware() -> Result<String> {
    let name = module_field("qed_rs", "firmware")?;
    let mut places = ["/lib/firmware/updates", "/lib/firmware"]
        .iter()
        .flat_map(|folder| ["", ".xz", ".zst"].map(|ending| format!("{folder}/{name}{ending}")));
    places
        .find(|path| Path::new(path).exists())
        .with_context(|| {
            format!("/lib/firmware/{name} is missing; install firmware-qlogic or linux-firmware")
        })
}

/// Which library libibverbs gives a program. Either works.
fn provider() -> String {
    let output = program::command("ibv_devices", &[])
        .env("QED_RS_EXPLAIN", "1")
        .output();
    let Ok(output) = output else {
        return "unknown without ibv_devices, from ibverbs-utils".into();
    };
    let said = String::from_utf8_lossy(&output.stderr);
    let choices =
        said.lines().filter_map(
            |line| match line.strip_prefix("qed_rs: ")?.split_once(' ')? {
                ("takes", device) => Some(format!("ours for {device}")),
                (_, device_and_reason) => Some(format!("libqedr for {device_and_reason}")),
            },
        );
    let choices = Vec::from_iter(choices);
    match choices.is_empty() {
        true => "libqedr, unless no FastLinQ port has an RDMA device now".into(),
        false => choices.join("; "),
    }
}

type Check = fn() -> Result<String>;

/// The later ones ask the module, so they mean nothing if an earlier one fails.
const CHECKS: [(&str, Check); 3] = [
    ("modules", modules),
    ("signature", signature),
    ("firmware", firmware),
];

pub fn require_driver() -> Result<()> {
    CHECKS.iter().try_for_each(|(_, check)| check().map(drop))
}

/// Prints a line for each check, up to the first that fails, and one for the provider.
pub fn check() -> bool {
    let is_ready = CHECKS.iter().all(|(name, check)| {
        let outcome = check();
        match &outcome {
            Ok(found) => println!("ok      {name}: {found}"),
            Err(error) => println!("FAILED  {name}: {error:#}"),
        }
        outcome.is_ok()
    });
    println!("ok      provider: {}", provider());
    is_ready
}

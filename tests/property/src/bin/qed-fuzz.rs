// SPDX-License-Identifier: GPL-2.0-only

//! libFuzzer, on the target that `FUZZ_TARGET` names.

#![no_main]

use qed_property::fuzz::{Target, TARGETS};
use std::{env, sync::LazyLock};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let wanted = env::var("FUZZ_TARGET").unwrap_or_default();
    match TARGETS.iter().find(|(name, _)| *name == wanted) {
        Some(&(_, target)) => target,
        None => {
            let names = Vec::from_iter(TARGETS.iter().map(|(name, _)| name));
            panic!("FUZZ_TARGET must be one of {names:?}")
        }
    }
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| qed_property::fuzz::run(*TARGET, input));

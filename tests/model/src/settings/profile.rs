// SPDX-License-Identifier: GPL-2.0-only

//! A card's answers, as `qedctl test` records them.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;

use anyhow::{anyhow, bail, ensure, Context, Result};

use super::{split, Settings};

/// A whole report, with its kernel log, is smaller.
const MOST_BYTES: u64 = 16 << 20;
const FIRST_KEY: &str = "profile-version";
const LAST_LINE: &str = "end";

impl Settings {
    pub(super) fn load_profile(&mut self, path: &str) -> Result<()> {
        let mut bytes = Vec::new();
        let read =
            File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes));
        ensure!(
            read.context("cannot read it")? as u64 <= MOST_BYTES,
            "it has over {MOST_BYTES} bytes"
        );
        self.apply_profile(&String::from_utf8_lossy(&bytes))
    }

    /// Takes the lines from `profile-version` to `end`, so that `text` may be a whole report.
    pub fn apply_profile(&mut self, text: &str) -> Result<()> {
        let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines());
        let mut lines =
            lines.map(|(number, line)| (number, line.split('#').next().unwrap_or(line).trim()));
        let start = lines.find_map(|(number, line)| {
            let (_, version) = split(line).ok().filter(|(key, _)| key == FIRST_KEY)?;
            Some((number, version))
        });
        let (mut last, version) = start.with_context(|| format!("no line says {FIRST_KEY}=1"))?;
        ensure!(version == "1", "line {last}: only version 1 is known");

        let (mut card, mut seen) = (self.clone(), HashMap::new());
        card.set_card("card", "ql41-2port")?;
        for (number, line) in lines.filter(|(_, line)| !line.is_empty()) {
            if line.eq_ignore_ascii_case(LAST_LINE) {
                *self = card;
                return Ok(());
            }
            let applied = split(line).and_then(|(key, value)| {
                ensure!(
                    card.set_card(&key, &value.to_lowercase())?,
                    "a profile has no key '{key}'"
                );
                match seen.insert(key, number) {
                    Some(earlier) => bail!("line {earlier} has the same key"),
                    None => Ok(()),
                }
            });
            applied.map_err(|why| anyhow!("line {number}, '{line:.80}': {why}"))?;
            last = number;
        }
        bail!("it is cut off after line {last}: no line says '{LAST_LINE}'")
    }
}

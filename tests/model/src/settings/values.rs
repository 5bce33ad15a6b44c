// SPDX-License-Identifier: GPL-2.0-only

//! The values that settings take.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{bail, Context, Result};

use super::RamrodMatch;
use crate::bad_entry::{Age, BadEntry};

pub fn choice<T: Copy>(value: &str, choices: &[(&str, T)]) -> Result<T> {
    let found = choices.iter().find(|(name, _)| *name == value);
    found.map(|&(_, chosen)| chosen).with_context(|| {
        let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
        format!("expected one of {}", names.join(", "))
    })
}

pub fn bad_entry(value: &str) -> Result<BadEntry> {
    let flaws = [
        ("garbage", BadEntry::Garbage),
        ("repeat", BadEntry::Again(Age::Latest)),
        ("stale", BadEntry::Again(Age::First)),
    ];
    choice(value, &flaws)
}

pub fn number<T: FromStr + PartialOrd + Display>(
    value: &str,
    range: RangeInclusive<T>,
) -> Result<T> {
    let parsed = value
        .trim()
        .parse()
        .ok()
        .filter(|number| range.contains(number));
    parsed.with_context(|| {
        format!(
            "expected a number from {} to {}",
            range.start(),
            range.end()
        )
    })
}

pub fn percent(value: &str) -> Result<f64> {
    number(value.strip_suffix('%').unwrap_or(value), 0.0..=100.0)
}

pub fn duration(value: &str) -> Result<Duration> {
    let units = [("us", 1e-6), ("ms", 1e-3), ("s", 1.0), ("", 0.0)];
    let seconds = units.into_iter().find_map(|(name, unit): (&str, f64)| {
        let count = number(value.strip_suffix(name)?, 0.0..=f64::MAX).ok()?;
        // Only zero needs no unit.
        (unit > 0.0 || count == 0.0).then_some(count * unit)
    });
    let seconds = seconds.filter(|&seconds| seconds <= 60.0);
    seconds
        .map(Duration::from_secs_f64)
        .context("expected a time of up to a minute, such as 50us, 2ms or 1s")
}

pub fn ramrods(value: &str) -> Result<Option<RamrodMatch>> {
    Ok(match (value, value.split_once(':')) {
        ("none", _) => None,
        ("any", _) => Some(RamrodMatch::Any),
        (_, Some((protocol, command))) => Some(RamrodMatch::Only {
            protocol: number(protocol, 0..=u8::MAX)?,
            command: number(command, 0..=u8::MAX)?,
        }),
        _ => match number(value, 1..=u32::MAX) {
            Ok(nth) => Some(RamrodMatch::After(nth - 1)),
            Err(_) => bail!("expected none, any, PROTOCOL:COMMAND, or N for the Nth from now"),
        },
    })
}

pub fn switch(value: &str, off: &str, on: &str) -> Result<bool> {
    choice(value, &[(off, false), (on, true)])
}

pub fn bits(value: &str) -> Result<u32> {
    let parsed = u32::from_str_radix(value.strip_prefix("0x").unwrap_or(value), 16);
    parsed.ok().context("expected up to 8 hexadecimal digits")
}

pub fn version(value: &str) -> Result<u32> {
    let parts: Option<Vec<u8>> = value.split('.').map(|part| part.parse().ok()).collect();
    let parts = parts.and_then(|parts| parts.try_into().ok());
    parts
        .map(u32::from_be_bytes)
        .context("expected a version such as 8.52.9.0")
}

/// In bytes.
pub fn size(value: &str) -> Result<u32> {
    let bytes = [("k", 10), ("m", 20)]
        .into_iter()
        .find_map(|(unit, shift)| {
            number(value.strip_suffix(unit)?, 1..=u32::MAX >> shift)
                .ok()
                .map(|count| count << shift)
        });
    let bytes = bytes.filter(|bytes| bytes.is_power_of_two() && *bytes >= 64 << 10);
    bytes.context("expected unstated, or a power of two from 64k on, such as 512k or 1m")
}

// SPDX-License-Identifier: GPL-2.0-only

//! Joins the guests' output with the plugin's samples.

use anyhow::{ensure, Context, Result};
use std::collections::BTreeMap;

const DRIVER_MODULES: [&str; 5] = ["[qed]", "[qede]", "[qedr]", "[qed_rs]", "[qedr_rs]"];
/// The benchmark's own module, and the loops that only wait.
const LEFT_OUT: [&str; 4] = ["[rdma_consumer]", "delay_tsc", "delay_loop", "delay_halt"];

/// Instructions an operation, by function.
pub type Profile = BTreeMap<String, f64>;

/// One driver's samples of one measure.
#[derive(Default)]
pub struct Side {
    pub samples: Vec<f64>,
    /// Of the last sample, if it counts instructions.
    pub profile: Profile,
}

impl Side {
    pub fn median(&self) -> Option<f64> {
        let mut sorted = self.samples.clone();
        sorted.sort_by(f64::total_cmp);
        sorted.get(sorted.len() / 2).copied()
    }

    /// From the least sample to the greatest.
    pub fn range(&self) -> f64 {
        let samples = || self.samples.iter().copied();
        samples().fold(f64::MIN, f64::max) - samples().fold(f64::MAX, f64::min)
    }

    /// The instructions within the driver's modules.
    pub fn own(&self) -> f64 {
        let is_own = |name: &str| DRIVER_MODULES.iter().any(|module| name.ends_with(module));
        let own = self.profile.iter().filter(|(name, _)| is_own(name));
        own.map(|(_, count)| count).sum()
    }
}

#[derive(Default)]
pub struct Row {
    pub name: String,
    pub c: Side,
    pub rust: Side,
}

impl Row {
    /// Some measures are only of the Rust driver.
    pub fn ratio(&self) -> Option<f64> {
        Some(self.rust.median()? / self.c.median()?)
    }

    pub fn counts_instructions(&self) -> bool {
        !self.rust.profile.is_empty()
    }
}

/// Adds a line of `ADDRESS:COUNT` words to `profile`, each count times `factor`.
fn add(
    profile: &mut Profile,
    sample: &str,
    factor: f64,
    symbols: &BTreeMap<u64, String>,
) -> Result<()> {
    for word in sample.split_whitespace() {
        let (address, count) = word.split_once(':').context("a sample is damaged")?;
        let symbol = symbols
            .range(..=u64::from_str_radix(address, 16)?)
            .next_back();
        let name = symbol.map_or("unknown", |(_, name)| name);
        if !LEFT_OUT.iter().any(|part| name.contains(part)) {
            *profile.entry(name.into()).or_default() += factor * count.parse::<f64>()?;
        }
    }
    Ok(())
}

fn row<'a>(rows: &'a mut Vec<Row>, name: &str) -> &'a mut Row {
    let index = rows
        .iter()
        .position(|row| row.name == name)
        .unwrap_or_else(|| {
            rows.push(Row {
                name: name.into(),
                ..Row::default()
            });
            rows.len() - 1
        });
    &mut rows[index]
}

pub fn collect(output: &str, samples: &str) -> Result<Vec<Row>> {
    let (mut rows, mut symbols) = (Vec::new(), BTreeMap::new());
    let mut samples = samples.lines();
    let mut next_sample = || samples.next().context("the plugin has too few samples");
    for line in output.lines() {
        match line.splitn(4, [' ', '\t']).collect::<Vec<_>>()[..] {
            // The second driver lies where the first did.
            ["forget-modules", address] => {
                drop(symbols.split_off(&u64::from_str_radix(address, 16)?))
            }
            ["symbol", address, name, ref module @ ..] => {
                let name = format!("{:#} {}", rustc_demangle::demangle(name), module.concat());
                symbols.insert(u64::from_str_radix(address, 16)?, name);
            }
            ["discard", ..] => _ = next_sample()?,
            [kind @ ("value" | "count"), driver, number, name] => {
                let (row, number) = (row(&mut rows, name), number.parse::<f64>()?);
                let side = if driver == "c" {
                    &mut row.c
                } else {
                    &mut row.rust
                };
                if kind == "count" {
                    side.profile.clear();
                    for sign in [-1.0, 1.0] {
                        add(&mut side.profile, next_sample()?, sign / number, &symbols)?;
                    }
                    side.samples.push(side.profile.values().sum());
                } else {
                    side.samples.push(number);
                }
            }
            _ => {}
        }
    }
    ensure!(samples.next().is_none(), "the plugin has too many samples");
    for Row { name, rust, .. } in &rows {
        ensure!(!rust.samples.is_empty(), "'{name}' lacks the Rust driver");
    }
    Ok(rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    const OUTPUT: &str = "symbol 10 memset\nsymbol 20 delay_tsc\nsymbol 30 post\t[qedr]\n\
                          count c 2 Work\nforget-modules 30\nsymbol 2f post\t[qedr_rs]\ncount rust 2 Work\n";

    #[test]
    fn a_count_is_what_the_rounds_add_without_delays() {
        let rows = collect(OUTPUT, "11:4\n11:8 21:99 31:6\n\n31:4\n").unwrap();
        let [Row { c, rust, .. }] = &rows[..] else {
            panic!("one row");
        };
        assert_eq!((c.median(), c.own()), (Some(5.0), 3.0));
        assert_eq!((rust.median(), rust.own()), (Some(2.0), 2.0));
    }

    #[test]
    fn samples_out_of_step_are_an_error() {
        for samples in ["\n\n\n", "\n\n\n\n\n"] {
            assert!(collect(OUTPUT, samples).is_err());
        }
    }
}

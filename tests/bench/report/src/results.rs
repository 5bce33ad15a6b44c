// SPDX-License-Identifier: GPL-2.0-only

//! Joins the guests' output with the plugin's samples.

use crate::profile::{Profile, Symbols};
use anyhow::{ensure, Context, Result};

/// One driver's samples of one measure.
#[derive(Default)]
pub struct Side {
    pub samples: Vec<f64>,
    /// The driver's own share of each, if they count instructions.
    own_samples: Vec<f64>,
    /// Of the last sample.
    pub profile: Profile,
}

fn median(samples: &[f64]) -> Option<f64> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.get(sorted.len() / 2).copied()
}

impl Side {
    pub fn median(&self) -> Option<f64> {
        median(&self.samples)
    }

    /// From the least sample to the greatest.
    pub fn range(&self) -> f64 {
        let samples = || self.samples.iter().copied();
        samples().fold(f64::MIN, f64::max) - samples().fold(f64::MAX, f64::min)
    }

    pub fn own(&self) -> Option<f64> {
        median(&self.own_samples).filter(|&own| own >= 1.0)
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

    pub fn own_ratio(&self) -> Option<f64> {
        Some(self.rust.own()? / self.c.own()?)
    }

    pub fn counts_instructions(&self) -> bool {
        !self.rust.own_samples.is_empty()
    }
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
    let (mut rows, mut symbols) = (Vec::new(), Symbols::new());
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
                    side.profile = Profile::default();
                    for sign in [-1.0, 1.0] {
                        side.profile.add(next_sample()?, sign / number, &symbols)?;
                    }
                    side.samples.push(side.profile.total());
                    side.own_samples.push(side.profile.own());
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
        let rows = collect(OUTPUT, "0:11:4\n0:11:8 0:21:99 0:31:6\n\n0:31:4\n").unwrap();
        let [Row { c, rust, .. }] = &rows[..] else {
            panic!("one row");
        };
        assert_eq!((c.median(), c.own()), (Some(5.0), Some(3.0)));
        assert_eq!((rust.median(), rust.own()), (Some(2.0), Some(2.0)));
    }

    #[test]
    fn samples_out_of_step_are_an_error() {
        for samples in ["\n\n\n", "\n\n\n\n\n"] {
            assert!(collect(OUTPUT, samples).is_err());
        }
    }
}

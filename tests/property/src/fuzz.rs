// SPDX-License-Identifier: GPL-2.0-only

//! Fuzz targets. Each takes any bytes, and panics if the driver's code does or breaks a promise.

mod completions;
mod events;
mod firmware_file;
mod iwarp;

use arbitrary::{Result, Unstructured};

/// Returns how many things the driver's code has accepted, and so shown to the assertions.
type Property = fn(&mut Unstructured<'_>) -> Result<usize>;
pub type Target = &'static [Property];

pub const TARGETS: [(&str, Target); 7] = [
    ("firmware-file", &[firmware_file::parse]),
    ("syn", &[iwarp::syn]),
    ("mpa", &[iwarp::mpa]),
    ("aligner", &[iwarp::aligner]),
    ("islands", &[iwarp::isles]),
    ("events", events::PROPERTIES),
    ("completions", completions::PROPERTIES),
];

pub fn run(target: Target, input: &[u8]) {
    let input = &mut Unstructured::new(input);
    // An error only means that the input has run out.
    let _ = input.choose(target).and_then(|property| property(input));
}

#[test]
fn the_targets_accept_some_random_bytes_and_hold() {
    const INPUTS: u64 = 2000;
    for (name, target) in TARGETS {
        for (index, property) in target.iter().enumerate() {
            let mut accepted = 0;
            crate::for_seeds(INPUTS, |rng| {
                // Favour small numbers, which pass more of the driver's checks.
                let most = rng.choice([3, 15, u8::MAX]).unwrap();
                let input: Vec<_> = (0..rng.usize(..600)).map(|_| rng.u8(..=most)).collect();
                accepted += u64::from(property(&mut Unstructured::new(&input)).unwrap_or(0) > 0);
            });
            assert!(accepted > INPUTS / 50, "{name} {index}: only {accepted}");
        }
    }
}

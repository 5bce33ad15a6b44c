// SPDX-License-Identifier: GPL-2.0-only

//! Fuzz targets. Each takes any bytes, and panics if the driver's code does or breaks a promise.

mod completions;
mod events;
mod firmware_file;
mod iwarp;

use arbitrary::{Result, Unstructured};

pub type Target = fn(&mut Unstructured<'_>) -> Result<()>;

pub const TARGETS: [(&str, Target); 7] = [
    ("firmware-file", firmware_file::parse),
    ("syn", iwarp::syn),
    ("mpa", iwarp::mpa),
    ("aligner", iwarp::aligner),
    ("islands", iwarp::islands),
    ("events", events::decode),
    ("completions", completions::decode),
];

pub fn run(target: Target, input: &[u8]) {
    // An error only means that the input has run out.
    let _ = target(&mut Unstructured::new(input));
}

#[test]
fn the_targets_hold_for_random_bytes() {
    crate::for_seeds(2000, |rng| {
        // Small numbers get further than others.
        let most = rng.choice([3, 15, u8::MAX]).unwrap();
        let input: Vec<_> = (0..rng.usize(..600)).map(|_| rng.u8(..=most)).collect();
        for (_, target) in TARGETS {
            run(target, &input);
        }
    });
}

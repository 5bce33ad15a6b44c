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

/// Lists the targets, and gives each a test.
macro_rules! targets {
    ($($test:ident, $name:literal: $target:expr;)*) => {
        pub const TARGETS: &[(&str, Target)] = &[$(($name, $target)),*];
        $(
            #[test]
            fn $test() {
                accepts_some_random_bytes_and_holds($target);
            }
        )*
    };
}

targets! {
    firmware_file, "firmware-file": &[firmware_file::parse];
    syn, "syn": &[iwarp::syn];
    mpa, "mpa": &[iwarp::mpa];
    aligner, "aligner": &[iwarp::aligner];
    isles, "islands": &[iwarp::isles];
    events, "events": events::PROPERTIES;
    completions, "completions": completions::PROPERTIES;
}

pub fn run(target: Target, input: &[u8]) {
    let input = &mut Unstructured::new(input);
    // An error only means that the input has run out.
    let _ = input.choose(target).and_then(|property| property(input));
}

#[cfg(test)]
fn accepts_some_random_bytes_and_holds(target: Target) {
    const INPUTS: u64 = 2000;
    for (index, property) in target.iter().enumerate() {
        let mut accepted = 0;
        crate::for_seeds(INPUTS, |rng| {
            // Favour small numbers, which pass more of the driver's checks.
            let most = rng.choice([3, 15, u8::MAX]).unwrap();
            let input: Vec<_> = (0..rng.usize(..600)).map(|_| rng.u8(..=most)).collect();
            accepted += u64::from(property(&mut Unstructured::new(&input)).unwrap_or(0) > 0);
        });
        assert!(accepted > INPUTS / 50, "property {index}: only {accepted}");
    }
}

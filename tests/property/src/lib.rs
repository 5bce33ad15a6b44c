// SPDX-License-Identifier: GPL-2.0-only

//! Property tests and fuzz targets, on the source files that the modules are built from.

// The modules' files have KUnit `cfg`s, and items that these tests do not use.
#![allow(dead_code, unexpected_cfgs)]

extern crate self as kbase;
extern crate self as kernel;

extern crate self as qed_ops;

#[path = "../../../qed/iwarp/proto/aligner.rs"]
mod aligner;
#[path = "../../../qed/iwarp/proto/buffer_refs.rs"]
mod buffer_refs;

#[path = "../../../qed/iwarp/proto/endpoint_state.rs"]
mod endpoint_state;
#[path = "../../../bindings/base/fifo.rs"]
#[allow(unsafe_code)]
mod fifo;
#[path = "../../../qed/ring/geometry.rs"]
mod geometry;
#[path = "../../../qed/init/image.rs"]
mod image;
#[path = "../../../qed/iwarp/proto/isles.rs"]
mod isles;
#[path = "../../../qed/iwarp/proto/mpa.rs"]
mod mpa;
#[path = "../../../qed/spq/pending.rs"]
mod pending;
#[path = "../../../qed/init/program.rs"]
mod program;

#[path = "../../../qed/iwarp/proto/syn.rs"]
mod syn;
#[path = "../../../qedr/srq/tags.rs"]
mod tags;

mod aligner_rig;
#[cfg(test)]
mod any_cut;
mod any_frame;
#[cfg(test)]
mod any_order;
pub mod fuzz;
mod stand_ins;

use stand_ins::*;

/// Runs `test` once for each seed. A failure's output ends with its seed.
#[cfg(test)]
fn for_seeds(count: u64, mut test: impl FnMut(&mut fastrand::Rng)) {
    for seed in 0..count {
        println!("seed {seed}");
        test(&mut fastrand::Rng::with_seed(seed));
    }
}

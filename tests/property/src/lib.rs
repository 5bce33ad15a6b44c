// SPDX-License-Identifier: GPL-2.0-only

//! Property tests and fuzz targets, on the source files that the modules are built from. The KUnit
//! suites of those files run here too, in a second, which is what makes mutation testing practical.

// The modules' files have KUnit `cfg`s, and items that these tests do not use.
#![allow(dead_code, unexpected_cfgs)]

extern crate self as kbase;
extern crate self as kernel;
extern crate self as qed_ops;
#[cfg(test)]
extern crate verbs_common as krdma;

#[path = "../../../bindings/base/fifo.rs"]
#[allow(unsafe_code)]
mod fifo;
#[path = "../../../qed/ring/geometry.rs"]
mod geometry;
#[path = "../../../qed/init/image.rs"]
mod image;
#[path = "../../../qed/spq/pending.rs"]
mod pending;
#[path = "../../../qed/init/program.rs"]
mod program;
#[path = "../../../qed/iwarp/proto"]
mod proto {
    pub(crate) mod aligner;
    pub(crate) mod buffer_refs;
    pub(crate) mod endpoint_state;
    pub(crate) mod isles;
    pub(crate) mod listen_addr;
    pub(crate) mod mpa;
    pub(crate) mod ooo_usage;
    pub(crate) mod qp_state;
    pub(crate) mod syn;
}
#[path = "../../../bindings/base/rdma.rs"]
mod rdma;
#[path = "../../../qedr/srq"]
mod srq {
    pub(crate) mod tags;
}

#[cfg(test)]
#[path = "../../kunit/firmware_file.rs"]
mod firmware_file;
#[cfg(test)]
#[path = "../../kunit/iwarp_connection.rs"]
mod iwarp_connection;
#[cfg(test)]
#[path = "../../kunit/iwarp_syn.rs"]
mod iwarp_syn;
#[cfg(test)]
#[path = "../../kunit/queue_entries.rs"]
mod queue_entries;
#[cfg(test)]
#[path = "../../kunit/work_queue.rs"]
mod work_queue;

mod aligner_rig;
#[cfg(test)]
mod any_cut;
mod any_frame;
#[cfg(test)]
mod any_order;
#[cfg(test)]
mod any_sequence;
pub mod fuzz;
#[cfg(test)]
mod queue;
mod stand_ins;

use proto::*;
use rdma::{QpEvent, QpState};
use stand_ins::*;

/// Runs `test` once for each seed. A failure's output ends with its seed.
#[cfg(test)]
fn for_seeds(count: u64, mut test: impl FnMut(&mut fastrand::Rng)) {
    for seed in 0..count {
        println!("seed {seed}");
        test(&mut fastrand::Rng::with_seed(seed));
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! The protocol logic, free of I/O, so that the same files run under KUnit and the fuzzer.

pub(super) mod aligner;
pub(super) mod buffer_refs;
pub(super) mod endpoint_state;
pub(super) mod isles;
pub(super) mod listen_addr;
pub(super) mod mpa;
pub(super) mod ooo_usage;
pub(super) mod qp_state;
pub(super) mod syn;

// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! The queue logic that the kernel module and the provider share: WQEs, CQEs, doorbell values, and
//! the ABI between the two. It does no I/O, and builds under Kbuild and under cargo.

// Kbuild supplies `no_std` itself.
#![allow(unexpected_cfgs, missing_docs)]
#![cfg_attr(not(CONFIG_RUST), no_std)]
#![forbid(unsafe_code)]
#![deny(
    clippy::arithmetic_side_effects,
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used
)]

pub mod abi;
pub mod batch;
pub mod cqe;
pub mod doorbell;
pub mod dpm;
pub mod pending;
pub mod send;
pub mod ud;
pub mod wqe;

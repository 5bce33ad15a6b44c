// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! What the verbs have in common in the kernel and in libibverbs: requests, completions, and a queue
//! between posting and polling. It builds under Kbuild and under cargo.
//!
//! Flags and enums have the numbers of the verbs' user ABI, which both sets of bindings check.

// Kbuild supplies `no_std` itself.
#![allow(unexpected_cfgs)]
#![cfg_attr(not(CONFIG_RUST), no_std)]

pub mod channel;
#[cfg_attr(CONFIG_RUST, path = "in_kernel.rs")]
#[cfg_attr(not(CONFIG_RUST), path = "in_process.rs")]
mod env;
mod flags;
mod wc;
mod wr;

pub use env::errors::{self, Error, Result};
pub use wc::{Wc, WcExtra, WcOpcode, WcStatus};
pub use wr::{Access, Binding, FastReg, Remote, SendFlags, SendOp, Sge};

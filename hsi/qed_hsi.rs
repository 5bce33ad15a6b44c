// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! The host-software interface of FastLinQ firmware 8.59.1.0: layouts, addresses and constants.
//!
//! Items keep the names of the kernel's C headers, so that one can be looked up in the other:
//! `struct foo_bar` is `FooBar`, a union is an array of bytes to be read as one of its members,
//! and a pair `X_MASK`, `X_SHIFT` is the [`Field`] `X`.

// Kbuild supplies `no_std` itself.
#![allow(unexpected_cfgs)]
#![cfg_attr(not(CONFIG_RUST), no_std)]
#![forbid(unsafe_code)]
// The names are the documentation: they are the firmware's own.
#![allow(missing_docs, non_snake_case, non_upper_case_globals)]

pub mod common;
pub mod eth;
mod field;
pub mod init;
pub mod iro;
pub mod iwarp;
pub mod ll2;
pub mod mfw;
pub mod queue;
pub mod rdma;
pub mod reg;
pub mod roce;
pub mod rt;
pub mod spq;
pub mod tcp;

pub use field::Field;

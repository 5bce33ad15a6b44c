// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! The libibverbs provider for FastLinQ ports on the Rust driver. See Documentation/provider.md.

#![forbid(unsafe_code)]
#![deny(
    clippy::arithmetic_side_effects,
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used
)]

mod bounce;
mod context;
mod cq;
mod doorbell;
mod provider;
mod qp;
mod receive;
mod send;
mod source;
mod srq;
mod ud;

verbs_provider::register!(provider::Device);

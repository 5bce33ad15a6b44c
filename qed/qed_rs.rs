// SPDX-License-Identifier: GPL-2.0-only

//! PCI driver for Marvell/QLogic FastLinQ adapters.
//!
//! See `Documentation/architecture.md` for the layers and the life cycle.

#![forbid(unsafe_code)]
// A panic is a `BUG()`. Files that compute with outside values also deny unchecked arithmetic.
#![deny(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unreachable,
    clippy::unwrap_used
)]

mod adapter;
mod counters;
mod eth;
mod function;
mod health;
mod hw;
mod ids;
mod init;
mod irq;
mod iwarp;
mod ll2;
mod mcp;
mod provider;
mod rdma;
mod ring;
mod roce;
mod settings;
mod spq;

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../tests/kunit/base.rs"]
mod base_tests;
#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../tests/kunit/calls.rs"]
mod calls_tests;

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../tests/kunit/registry.rs"]
mod registry_tests;

kernel::module_driver!(<T>, kbase::pci::Adapter<T>, {
    type: adapter::Binding,
    name: "qed_rs",
    description: "Marvell/QLogic FastLinQ PCI driver",
    license: "GPL",
    firmware: ["qed/qed_init_values_zipped-8.59.1.0.bin"],
});

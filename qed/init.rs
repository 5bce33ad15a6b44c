// SPDX-License-Identifier: GPL-2.0-only

//! Hardware initialisation.
//!
//! The firmware file holds a program of register writes. The driver works out the values that
//! depend on the function's share of the adapter, gives the adapter host memory for its contexts
//! and queues, and runs the program. Nothing here is open to choice: the adapter is told what the
//! C driver tells it, in the same order (see `Documentation/bring-up.md`).

mod blocks;
mod cleanup;
mod contexts;
mod doorbell;
mod firmware;
mod image;
mod interpreter;
mod layout;
mod pqs;
mod program;
mod qm;
mod runtime;
mod searcher;
mod sequence;
mod tunnels;

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../tests/kunit/firmware_file.rs"]
mod firmware_file_tests;
#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../tests/kunit/context_layout.rs"]
mod layout_tests;

pub(crate) use self::{
    cleanup::final_cleanup,
    contexts::{Contexts, Element},
    doorbell::{doorbell_bar, DoorbellLayout},
    firmware::{Firmware, Overlays},
    layout::LINE_SIZE,
    pqs::{Classes, PqKind},
    qm::{set_pf_rate_limit, set_pf_weight},
    sequence::{reassign_queues, run},
    tunnels::{enable_tunnels, set_tunnel_port},
};

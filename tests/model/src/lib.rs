// SPDX-License-Identifier: GPL-2.0-only

//! A strict model of a FastLinQ QL41000 function. See Documentation/model.md.

pub mod adapter;
pub mod bad_entry;
pub mod board;
pub mod chip;
pub mod clock;
pub mod context;
pub mod dcqcn;
pub mod eth;
pub mod firmware;
pub mod fixture;
pub mod function;
pub mod grc;
pub mod init;
pub mod irq;
pub mod iwarp;
pub mod ll2;
pub mod mcp;
pub mod memory;
pub mod packet;
pub mod pci;
pub mod rdma;
pub mod resources;
pub mod roce;
pub mod scheduler;
pub mod server;
pub mod settings;
pub mod trace;
pub mod violation;
pub mod wire_faults;

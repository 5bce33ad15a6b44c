// SPDX-License-Identifier: GPL-2.0-only

//! A bound PCI function: enabling, configuration space, reset and shutdown.

mod config;
mod driver;
mod errors;
mod function;

pub use config::*;
pub use driver::{Adapter, Driver};
pub use errors::Disruption;
pub use function::Function;

// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! The Ethernet interface.

mod queue;
mod ramrod;
mod stats;

pub use queue::*;
pub use ramrod::*;
pub use stats::*;

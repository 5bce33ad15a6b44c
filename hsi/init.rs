// SPDX-License-Identifier: GPL-2.0-only

//! What bring-up reads and writes.

mod blocks;
mod context;
mod file;

pub use blocks::*;
pub use context::*;
pub use file::*;

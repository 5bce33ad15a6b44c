// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! What bring-up reads and writes.

mod blocks;
mod context;
mod file;

pub use blocks::*;
pub use context::*;
pub use file::*;

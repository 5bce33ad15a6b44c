// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Definitions that every protocol uses.

mod dmae;
mod doorbell;
mod interrupt;
mod limits;
mod parser;
mod pxp;
mod zones;

pub use dmae::*;
pub use doorbell::*;
pub use interrupt::*;
pub use limits::*;
pub use parser::*;
pub use pxp::*;
pub use zones::*;

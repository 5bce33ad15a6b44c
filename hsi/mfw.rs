// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! The interface of the management firmware.

mod dcbx;
mod link;
mod mailbox;
mod nvm;
mod shmem;

pub use dcbx::*;
pub use link::*;
pub use mailbox::*;
pub use nvm::*;
pub use shmem::*;

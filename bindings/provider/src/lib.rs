// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Safe wrappers for writing a libibverbs provider.
//!
//! A provider implements [`Provider`] and names it in [`register!`]. The wrappers trust the calling
//! program to keep to the manual pages of the verbs, as any C library does. And as in the kernel,
//! nothing here can stop a provider from telling its device to write the wrong memory.

#![deny(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used
)]

mod command;
mod domain;
mod load;
mod lock;
mod memory;
mod mmio;
mod object;
mod provider;
mod ring;
mod verbs;
mod wc;
mod wr;

#[allow(
    warnings,
    clippy::all,
    clippy::indexing_slicing,
    clippy::undocumented_unsafe_blocks
)]
mod sys {
    include!(concat!(env!("OUT_DIR"), "/sys.rs"));
}

pub use command::{Command, File};
pub use domain::{Buffer, Domain};
pub use load::load;
pub use memory::{Allocator, Memory, Words};
pub use mmio::{dma_read_barrier, Area, AreaWriter, Bar, Register};
pub use provider::*;
pub use ring::{CountedRing, ReadRing, WriteRing};
pub use verbs::CqRef;
pub use wc::Completions;
pub use wr::{RecvChain, SendChain, SendWr};

/// Has libibverbs learn of a [`Provider`] as the library is loaded.
#[macro_export]
macro_rules! register {
    ($provider:ty) => {
        #[used]
        #[link_section = ".init_array"]
        static REGISTER: extern "C" fn() = $crate::load::<$provider>;
    };
}

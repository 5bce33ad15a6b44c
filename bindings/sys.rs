// SPDX-License-Identifier: GPL-2.0-only

//! The C side: what bindgen makes of a crate's `sys.h`, over the kernel crate's own bindings.

#![allow(
    clippy::all,
    clippy::as_underscore,
    clippy::cast_lossless,
    clippy::ptr_as_ptr,
    clippy::ref_as_ptr,
    clippy::undocumented_unsafe_blocks,
    dead_code,
    improper_ctypes,
    missing_docs,
    non_camel_case_types,
    non_snake_case,
    non_upper_case_globals,
    unreachable_pub,
    unsafe_op_in_unsafe_fn
)]
#![cfg_attr(CONFIG_RUSTC_HAS_UNNECESSARY_TRANSMUTES, allow(unnecessary_transmutes))]

pub use kernel::bindings::*;

type __kernel_size_t = usize;
type __kernel_ssize_t = isize;

include!(env!("BINDINGS_RS"));

// SPDX-License-Identifier: GPL-2.0-only

//! The queue logic that the module and the provider share. Expected entries are spelled out in
//! words, from the C driver's `qedr_hsi_rdma.h`.

mod completions;
mod datagrams;
mod doorbells;
mod requests;

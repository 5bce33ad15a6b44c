// SPDX-License-Identifier: GPL-2.0-only

//! Tests of the RDMA firmware, driven by a miniature host.

mod completions;
mod datagrams;
mod dcqcn;
mod errors;
mod host;
mod keys;
mod queues;
mod rules;
mod shared;
mod transfers;

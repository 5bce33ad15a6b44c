// SPDX-License-Identifier: GPL-2.0-only

//! What send, receive and completion queues are made of.

pub(crate) mod pending;
pub(crate) mod wqe;

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../tests/kunit/queue_entries.rs"]
mod tests;

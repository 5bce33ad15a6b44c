// SPDX-License-Identifier: GPL-2.0-only

//! Tests of the iWARP firmware, between a miniature host and a scripted peer.

mod connections;
mod host;
mod tcp;

// SPDX-License-Identifier: GPL-2.0-only

//! Ethernet interfaces and devlink, behind safe interfaces.
//!
//! An [`Interface`] lasts as long as its driver is bound. The queues that carry its packets,
//! [`TxQueue`] and [`Napi`], come and go beneath it. This crate owns the packets and their DMA
//! mappings; a driver sees bus addresses and lengths.

pub mod devlink;

mod ethtool;
mod interface;
mod log;
mod napi;
mod ops;
mod rx;
mod skb;
mod stats;
#[path = "../sys.rs"]
mod sys;
mod tx;
mod uppers;

pub use ethtool::{Ethtool, Line, Link, Medium, Pause, Queues, Rss, Speed, Speeds};
pub use interface::{Config, Interface, Mac, Offload, Offloads};
pub use kbase::netdev::NetDevRef;
pub use log::Topic;
pub use napi::{Napi, NapiHandle, Netpoll, Poll, Receiver};
pub use ops::{Ops, Registration, RxMode};
pub use rx::{FlowHash, Frame, RxBuffers};
pub use stats::DeviceStats;
pub use tx::{Packet, Segment, Transmit, TxQueue};
pub use uppers::Upper;

/// The version of the module that this crate is linked into.
pub fn module_version() -> &'static str {
    use kernel::prelude::*;
    // SAFETY: The shim returns a C string that lasts as long as the module.
    let version = unsafe { CStr::from_char_ptr(sys::rs_net_module_version()) };
    version.to_str().unwrap_or_default()
}

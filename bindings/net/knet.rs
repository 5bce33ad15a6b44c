// SPDX-License-Identifier: GPL-2.0-only

//! Ethernet interfaces and devlink, behind safe interfaces.
//!
//! An [`Interface`] lasts as long as its driver is bound. The queues that carry its packets,
//! [`TxQueue`] and [`Napi`], come and go beneath it. This crate owns the packets and their DMA
//! mappings; a driver sees bus addresses and lengths.

pub mod dcb;
pub mod devlink;

mod callback;
mod clock;
mod ethtool;
mod explanation;
mod flows;
mod interface;
mod log;
mod napi;
mod ops;
mod rx;
mod skb;
mod stats;
#[path = "../sys.rs"]
mod sys;
mod tc;
mod tunnels;
mod tx;
mod uppers;
mod xdp;

pub use clock::{Clock, PtpFilter, StampRequest, Stamping, TxStamp};
pub use ethtool::{
    Coalescing, Eee, EeeStatus, Ethtool, Fec, Led, Line, Link, LinkChange, MacStats, Medium,
    Partner, Pause, Queues, Rss, SelfTest, Speed, Speeds, SIZE_RANGES,
};
pub use explanation::Explanation;
pub use flows::{Action, Flow, Rule, RuleId, Steering};
pub use interface::{Config, Interface, Mac, Offload, Offloads};
pub use kbase::netdev::NetDevRef;
pub use log::Topic;
pub use napi::{Napi, NapiHandle, Netpoll, Poll, Receiver};
pub use ops::{Ops, Registration, RxMode};
pub use rx::{FlowHash, Frame, Metadata, RxBuffers};
pub use stats::{Counter, DeviceStats, RxCounters, TxCounters};
pub use tunnels::UdpTunnel;
pub use tx::{Packet, Segment, Transmit, TxQueue};
pub use uppers::Upper;

/// Whether this kernel only runs to save the memory of one that has crashed.
pub fn is_kdump_kernel() -> bool {
    // SAFETY: The call has no requirements.
    unsafe { sys::rs_net_is_kdump_kernel() }
}

/// Continues Ethernet's CRC-32, with no inversion before or after.
pub fn crc32(crc: u32, bytes: &[u8]) -> u32 {
    // SAFETY: The call reads so many bytes.
    unsafe { sys::crc32_le(crc, bytes.as_ptr().cast(), bytes.len()) }
}

/// The host's time of day, in nanoseconds since 1970.
pub fn time_of_day() -> u64 {
    // SAFETY: The call has no requirements.
    unsafe { kernel::bindings::ktime_get_real() as u64 }
}

/// The version of the module that this crate is linked into.
pub fn module_version() -> &'static str {
    use kernel::prelude::*;
    // SAFETY: The shim returns a C string that lasts as long as the module.
    let version = unsafe { CStr::from_char_ptr(sys::rs_net_module_version()) };
    version.to_str().unwrap_or_default()
}

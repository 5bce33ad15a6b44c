// SPDX-License-Identifier: GPL-2.0-only

//! What `ethtool` can ask of an interface.

mod counters;
mod link;
mod queues;

pub use link::{Line, Link, Medium, Pause, Speed, Speeds};
pub use queues::{Queues, Rss};

use crate::{log, ops::ops_of, sys};
use core::{
    fmt::{self, Write},
    mem::MaybeUninit,
};
use kernel::{bindings::net_device, prelude::*};

/// A driver's side of `ethtool`. Each call may sleep, and holds the RTNL lock.
pub trait Ethtool {
    /// Writes what `ethtool -i` shows after the module's version, and as the firmware's. What does
    /// not fit is cut.
    fn versions(&self, driver: &mut dyn Write, firmware: &mut dyn Write) -> fmt::Result;

    /// The port and its link.
    fn link(&self) -> Link;

    /// Takes a new choice among the supported speeds.
    fn set_speed(&self, speed: Speed) -> Result;

    /// Takes a new setting of flow control.
    fn set_pause(&self, pause: Pause) -> Result;

    /// The queues as they are set.
    fn queues(&self) -> Queues;

    /// Takes new queues, within the limits of [`crate::Config`]. An error leaves the old.
    fn set_queues(&self, queues: &Queues) -> Result;

    /// Reads the counters that [`crate::Config`] names. They come zeroed.
    fn counters(&self, values: &mut [u64]);
}

pub(crate) const OPS: &sys::ethtool_ops = &sys::ethtool_ops {
    get_drvinfo: Some(driver_info),
    get_msglevel: Some(log::get_topics),
    set_msglevel: Some(log::set_topics),
    get_link: Some(sys::ethtool_op_get_link),
    get_ts_info: Some(sys::ethtool_op_get_ts_info),
    get_link_ksettings: Some(link::get),
    set_link_ksettings: Some(link::set),
    get_pauseparam: Some(link::get_pause),
    set_pauseparam: Some(link::set_pause),
    get_channels: Some(queues::get_channels),
    set_channels: Some(queues::set_channels),
    get_ringparam: Some(queues::get_rings),
    set_ringparam: Some(queues::set_rings),
    get_rx_ring_count: Some(queues::count),
    get_rxfh_key_size: Some(queues::key_len),
    get_rxfh_indir_size: Some(queues::table_len),
    get_rxfh: Some(queues::get_rss),
    set_rxfh: Some(queues::set_rss),
    get_rxfh_fields: Some(queues::hashed_fields),
    get_sset_count: Some(counters::count),
    get_strings: Some(counters::names),
    get_ethtool_stats: Some(counters::read),
    // SAFETY: The other fields are optional functions, and masks of what is supported.
    ..unsafe { MaybeUninit::zeroed().assume_init() }
};

/// Fills a zeroed C string, and cuts what would overwrite its last byte.
struct Field<'a>(core::slice::IterMut<'a, u8>);

impl Write for Field<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for byte in text.bytes().take(self.0.len().saturating_sub(1)) {
            if let Some(slot) = self.0.next() {
                *slot = byte;
            }
        }
        Ok(())
    }
}

/// # Safety
///
/// Only the stack calls this, as `get_drvinfo`.
unsafe extern "C" fn driver_info(dev: *mut net_device, info: *mut sys::ethtool_drvinfo) {
    // SAFETY: This is a callback of `dev`, and `info` is its own until it returns.
    if let (Ok(ops), info) = unsafe { (ops_of(dev.cast()), &mut *info) } {
        // The stack fills in the driver and the bus address, and has put the kernel's version here.
        info.version.fill(0);
        let mut driver = Field(info.version.iter_mut());
        let _ = driver.write_str(crate::module_version());
        let _ = ops.versions(&mut driver, &mut Field(info.fw_version.iter_mut()));
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! What `ethtool` can ask of an interface.

mod coalescing;
mod counters;
mod diagnosis;
mod link;
mod module;
mod queues;

pub use coalescing::Coalescing;
pub use counters::{MacStats, SIZE_RANGES};
pub use diagnosis::{Led, SelfTest};
pub use link::{
    Eee, EeeStatus, Fec, Line, Link, LinkChange, Medium, Partner, Pause, Speed, Speeds,
};
pub use queues::{Queues, Rss};

use crate::{callback::callbacks, clock, flows, log, sys, Explanation};
use core::{
    fmt::{self, Write},
    mem::MaybeUninit,
};
use kbase::cfi;
use kernel::{bindings::net_device, prelude::*};

/// A driver's side of `ethtool`. Each call may sleep, and holds the RTNL lock.
pub trait Ethtool {
    /// Writes what `ethtool -i` shows after the module's version, and as the firmware's. What does
    /// not fit is cut.
    fn versions(&self, driver: &mut dyn Write, firmware: &mut dyn Write) -> fmt::Result;

    /// The port and its link.
    fn link(&self) -> Link;

    /// Takes a new setting, within what [`Self::link`] says that the port supports.
    fn change_link(&self, change: LinkChange, why: &mut Explanation<'_>) -> Result;

    /// Takes the link down and up again.
    fn renegotiate(&self) -> Result;

    /// Reads from `offset` of the page at I2C address `address`, given with its R/W bit, of the
    /// module in the port's cage. `ENODEV` if there is none.
    fn read_module(&self, address: u8, offset: u8, data: &mut [u8]) -> Result;

    /// Whether a magic packet wakes the host, if it can.
    fn wakes(&self) -> Option<bool>;

    /// Takes a new setting of that, if it can.
    fn set_wakes(&self, wakes: bool) -> Result;

    /// The queues as they are set.
    fn queues(&self) -> Queues;

    /// Takes new queues, within the limits of [`crate::Config`]. An error leaves the old.
    fn set_queues(&self, queues: &Queues, why: &mut Explanation<'_>) -> Result;

    /// How long a channel's interrupts wait.
    fn coalescing(&self, channel: u16) -> Coalescing;

    /// Takes new times for one channel, or for all.
    fn set_coalescing(
        &self,
        channel: Option<u16>,
        times: Coalescing,
        why: &mut Explanation<'_>,
    ) -> Result;

    /// Every how many microseconds the device's counters are read. Zero stands for never.
    fn sampling_interval(&self) -> u32;

    /// Takes a new interval.
    fn set_sampling_interval(&self, micros: u32);

    /// Reads the device's counters now.
    fn sample(&self);

    /// Names each counter of `ethtool -S`, with its value at the last sample.
    fn counters(&self, visit: &mut dyn FnMut(fmt::Arguments<'_>, u64));

    /// The MAC's counters at the last sample.
    fn mac_stats(&self) -> MacStats;

    /// Runs one of the tests that [`crate::Config`] lists.
    fn self_test(&self, index: usize) -> Result;

    /// Sets the port's LED.
    fn set_led(&self, led: Led) -> Result;

    /// Describes the device's state, in as many bytes as [`crate::Config`] says at most.
    fn dump(&self, out: &mut dyn Write) -> Result;
}

pub(crate) const OPS: &sys::ethtool_ops = &sys::ethtool_ops {
    supported_coalesce_params: sys::RS_NET_COALESCE_PARAMS,
    get_drvinfo: Some(driver_info),
    get_msglevel: Some(log::get_topics),
    set_msglevel: Some(log::set_topics),
    get_link: Some(sys::ethtool_op_get_link),
    get_ts_info: Some(clock::describe),
    get_link_ksettings: Some(link::get),
    set_link_ksettings: Some(link::set),
    nway_reset: Some(link::renegotiate),
    get_pauseparam: Some(link::get_pause),
    set_pauseparam: Some(link::set_pause),
    get_fecparam: Some(link::get_fec),
    set_fecparam: Some(link::set_fec),
    get_eee: Some(link::get_eee),
    set_eee: Some(link::set_eee),
    get_wol: Some(get_wol),
    set_wol: Some(set_wol),
    get_module_info: Some(module::describe),
    get_module_eeprom: Some(module::read),
    get_channels: Some(queues::get_channels),
    set_channels: Some(queues::set_channels),
    get_ringparam: Some(queues::get_rings),
    set_ringparam: Some(queues::set_rings),
    get_rx_ring_count: Some(queues::count),
    get_rxfh_key_size: Some(queues::key_len),
    get_rxfh_indir_size: Some(queues::table_len),
    get_rxfh: Some(queues::get_rss),
    set_rxfh: Some(queues::set_rss),
    get_rxfh_fields: Some(queues::get_hashed_fields),
    set_rxfh_fields: Some(queues::set_hashed_fields),
    get_rxnfc: Some(flows::get_rules),
    set_rxnfc: Some(flows::set_rule),
    get_coalesce: Some(coalescing::get),
    set_coalesce: Some(coalescing::set),
    get_per_queue_coalesce: Some(coalescing::get_one),
    set_per_queue_coalesce: Some(coalescing::set_one),
    get_sset_count: Some(counters::count),
    get_strings: Some(counters::names),
    get_ethtool_stats: Some(counters::read),
    get_pause_stats: Some(counters::pauses),
    get_eth_mac_stats: Some(counters::mac),
    get_eth_ctrl_stats: Some(counters::control),
    get_rmon_stats: Some(counters::rmon),
    self_test: Some(diagnosis::self_test),
    set_phys_id: Some(cfi::as_generated(
        diagnosis::identify as unsafe extern "C" fn(_, _) -> _,
    )),
    get_regs_len: Some(diagnosis::registers_len),
    get_regs: Some(diagnosis::registers),
    get_dump_flag: Some(diagnosis::describe_dump),
    get_dump_data: Some(diagnosis::dump),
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

callbacks! {
    fn driver_info(call, info: &mut sys::ethtool_drvinfo) {
        // The stack fills in the driver and the bus address, and has put the kernel's version here.
        info.version.fill(0);
        let mut driver = Field(info.version.iter_mut());
        let _ = driver.write_str(crate::module_version());
        let _ = call.ops.versions(&mut driver, &mut Field(info.fw_version.iter_mut()));
    }

    fn get_wol(call, out: &mut sys::ethtool_wolinfo) {
        if let Some(wakes) = call.ops.wakes() {
            out.supported = sys::WAKE_MAGIC;
            out.wolopts = if wakes { sys::WAKE_MAGIC } else { 0 };
        }
    }

    /// The stack has checked that the choice is among the supported ones.
    fn set_wol(call, new: &mut sys::ethtool_wolinfo) -> Result {
        call.ops.wakes().map_or(Ok(()), |_| call.ops.set_wakes(new.wolopts != 0))
    }
}

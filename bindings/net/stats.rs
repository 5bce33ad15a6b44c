// SPDX-License-Identifier: GPL-2.0-only

//! The counters that `ip -s link` shows.

use crate::sys;
use kernel::sync::atomic::{Atomic, Relaxed};

/// What only the device can count. No count may ever fall.
pub struct DeviceStats {
    /// Frames received for a group of addresses.
    pub multicast: u64,
    /// Frames lost for want of a receive buffer.
    pub rx_no_buffer: u64,
    /// Frames refused for their length.
    pub rx_too_long: u64,
    /// Frames that the device would not send.
    pub tx_errors: u64,
}

impl DeviceStats {
    pub(crate) fn show(&self, total: &mut sys::rtnl_link_stats64) {
        total.multicast = self.multicast;
        // The first field is the documented one, which `ip -s link` shows. Older drivers use the
        // second.
        total.rx_missed_errors = self.rx_no_buffer;
        total.rx_fifo_errors = self.rx_no_buffer;
        total.rx_length_errors = self.rx_too_long;
        total.rx_errors = self.rx_too_long;
        total.tx_errors = self.tx_errors;
    }
}

/// A counter with one writer at a time, which thus needs no locked instruction.
pub(crate) struct Counter(Atomic<u64>);

impl Counter {
    pub(crate) fn add(&self, amount: u64) {
        self.0.store(self.get().wrapping_add(amount), Relaxed);
    }

    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

impl Default for Counter {
    fn default() -> Self {
        Self(Atomic::new(0))
    }
}

/// One direction of one queue, in a cache line of its own.
#[derive(Default)]
#[repr(align(64))]
pub(crate) struct Traffic {
    pub(crate) packets: Counter,
    pub(crate) bytes: Counter,
    pub(crate) dropped: Counter,
}

impl Traffic {
    pub(crate) fn add_to_rx(&self, total: &mut sys::rtnl_link_stats64) {
        self.add_to([
            &mut total.rx_packets,
            &mut total.rx_bytes,
            &mut total.rx_dropped,
        ]);
    }

    pub(crate) fn add_to_tx(&self, total: &mut sys::rtnl_link_stats64) {
        self.add_to([
            &mut total.tx_packets,
            &mut total.tx_bytes,
            &mut total.tx_dropped,
        ]);
    }

    fn add_to(&self, totals: [&mut u64; 3]) {
        for (total, counter) in totals
            .into_iter()
            .zip([&self.packets, &self.bytes, &self.dropped])
        {
            *total = total.wrapping_add(counter.get());
        }
    }
}

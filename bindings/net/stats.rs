// SPDX-License-Identifier: GPL-2.0-only

//! The counters that `ip -s link` shows, and those of each queue.

use crate::{
    callback::callbacks,
    interface::{ChannelSlot, TxSlot},
    sys::{self, net_device},
    Interface,
};
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use kernel::prelude::*;

/// What only the device can count. No count may ever fall.
pub struct DeviceStats {
    /// Frames received for a group of addresses.
    pub multicast: u64,
    /// Frames lost for want of a receive buffer.
    pub rx_no_buffer: u64,
    /// Frames refused for their length.
    pub rx_too_long: u64,
    /// Frames with a wrong CRC.
    pub rx_crc_errors: u64,
    /// Frames with an odd number of bits.
    pub rx_alignment_errors: u64,
    /// Frames that the device would not send.
    pub tx_errors: u64,
}

impl DeviceStats {
    fn show(&self, total: &mut sys::rtnl_link_stats64) {
        total.multicast = self.multicast;
        // The first field is the documented one, which `ip -s link` shows. Older drivers use the
        // second.
        total.rx_missed_errors = self.rx_no_buffer;
        total.rx_fifo_errors = self.rx_no_buffer;
        total.rx_length_errors = self.rx_too_long;
        total.rx_crc_errors = self.rx_crc_errors;
        total.rx_frame_errors = self.rx_alignment_errors;
        total.rx_errors = (self.rx_too_long.wrapping_add(self.rx_crc_errors))
            .wrapping_add(self.rx_alignment_errors);
        total.tx_errors = self.tx_errors;
    }
}

/// A counter with one writer at a time, which thus needs no locked instruction.
#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    /// Only the queue's own poll or lock may add, or counts are lost.
    #[inline]
    pub fn add(&self, amount: u64) {
        self.0.store(self.get().wrapping_add(amount), Relaxed);
    }

    /// The count. Any context.
    #[inline]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

/// What a receive queue has had, in a cache line of its own.
#[derive(Default)]
#[repr(align(64))]
pub struct RxCounters {
    /// The packets that went to the stack or to XDP.
    pub packets: Counter,
    /// Their bytes.
    pub bytes: Counter,
    /// The frames that were lost in the driver.
    pub dropped: Counter,
    /// Those in which the device found a wrong checksum.
    pub checksum_errors: Counter,
    /// Fragments of IP packets.
    pub fragments: Counter,
    /// Those that XDP did not pass.
    pub xdp_taken: Counter,
}

/// What a transmit queue has sent, in a cache line of its own.
#[derive(Default)]
#[repr(align(64))]
pub struct TxCounters {
    /// The frames on the wire.
    pub packets: Counter,
    /// Their bytes.
    pub bytes: Counter,
    /// The packets that were lost in the driver.
    pub dropped: Counter,
    /// The TSO packets, and the frames that they made.
    pub(crate) tso_packets: Counter,
    pub(crate) tso_frames: Counter,
    /// How often the ring was full.
    pub stops: Counter,
}

impl Interface {
    /// The counters of all receive queues that there can be.
    pub fn rx_counters(&self) -> impl Iterator<Item = &RxCounters> {
        self.0.channels.iter().map(|channel| &channel.counters)
    }

    /// The counters of all transmit queues that there can be.
    pub fn tx_counters(&self) -> impl Iterator<Item = &TxCounters> {
        self.0.senders.iter().map(|sender| &sender.counters)
    }
}

fn sum<T>(queues: &[T], counter: impl Fn(&T) -> &Counter) -> u64 {
    queues
        .iter()
        .fold(0, |sum, queue| sum.wrapping_add(counter(queue).get()))
}

fn show_rx(channels: &[ChannelSlot], out: &mut sys::netdev_queue_stats_rx) {
    out.packets = sum(channels, |it| &it.counters.packets);
    out.bytes = sum(channels, |it| &it.counters.bytes);
    out.csum_bad = sum(channels, |it| &it.counters.checksum_errors);
}

fn show_tx(senders: &[TxSlot], out: &mut sys::netdev_queue_stats_tx) {
    out.packets = sum(senders, |it| &it.counters.packets);
    out.bytes = sum(senders, |it| &it.counters.bytes);
    out.hw_gso_packets = sum(senders, |it| &it.counters.tso_packets);
    out.hw_gso_wire_packets = sum(senders, |it| &it.counters.tso_frames);
    out.stop = sum(senders, |it| &it.counters.stops);
}

pub(crate) const OPS: &sys::netdev_stat_ops = &sys::netdev_stat_ops {
    get_queue_stats_rx: Some(rx_queue),
    get_queue_stats_tx: Some(tx_queue),
    get_base_stats: Some(former_queues),
};

callbacks! {
    pub(crate) fn totals(call, out: &mut sys::rtnl_link_stats64) {
        let (channels, senders) = (&call.shared.channels, &call.shared.senders);
        call.ops.device_stats().show(out);
        out.rx_packets = sum(channels, |it| &it.counters.packets);
        out.rx_bytes = sum(channels, |it| &it.counters.bytes);
        out.rx_dropped = sum(channels, |it| &it.counters.dropped);
        out.tx_packets = sum(senders, |it| &it.counters.packets);
        out.tx_bytes = sum(senders, |it| &it.counters.bytes);
        out.tx_dropped = sum(senders, |it| &it.counters.dropped);
    }

    fn rx_queue(call, index: c_int, out: &mut sys::netdev_queue_stats_rx) {
        show_rx(call.shared.channels.get(index as usize..=index as usize).unwrap_or(&[]), out);
    }

    fn tx_queue(call, index: c_int, out: &mut sys::netdev_queue_stats_tx) {
        show_tx(call.shared.senders.get(index as usize..=index as usize).unwrap_or(&[]), out);
    }

    fn former_queues(
        call,
        rx: &mut sys::netdev_queue_stats_rx,
        tx: &mut sys::netdev_queue_stats_tx,
    ) {
        let queues = call.ops.queues();
        show_rx(call.shared.channels.get(queues.pairs.into()..).unwrap_or(&[]), rx);
        show_tx(call.shared.senders.get(queues.tx_count().into()..).unwrap_or(&[]), tx);
    }
}

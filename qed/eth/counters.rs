// SPDX-License-Identifier: GPL-2.0-only

//! The firmware's counts of a vport's frames.

use crate::hw::Hw;
use kernel::{
    new_mutex,
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc, Mutex,
    },
};
use knet::DeviceStats;
use qed_hsi::{eth::*, iro::*, reg::*};

pub(super) const NAMES: [&str; 17] = [
    "rx_ucast_bytes",
    "rx_mcast_bytes",
    "rx_bcast_bytes",
    "rx_ucast_pkts",
    "rx_mcast_pkts",
    "rx_bcast_pkts",
    "tx_ucast_bytes",
    "tx_mcast_bytes",
    "tx_bcast_bytes",
    "tx_ucast_pkts",
    "tx_mcast_pkts",
    "tx_bcast_pkts",
    "tx_err_drop_pkts",
    "ttl0_discard",
    "packet_too_big_discard",
    "no_buff_discards",
    "not_active_discards",
];

/// In the order of [`NAMES`].
type Counts = [u64; NAMES.len()];

/// The counts over all loads, as of the last sample.
pub(super) struct Totals([Atomic<u64>; NAMES.len()]);

impl Totals {
    pub(super) fn new() -> Self {
        Self(core::array::from_fn(|_| Atomic::new(0)))
    }

    pub(super) fn get(&self) -> Counts {
        self.0.each_ref().map(|total| total.load(Relaxed))
    }

    pub(super) fn device_stats(&self) -> DeviceStats {
        let [_, _, _, _, rx_mcast, rx_bcast, .., tx_errors, _, rx_too_long, rx_no_buffer, _] =
            self.get();
        DeviceStats {
            // qede counts broadcasts here too.
            multicast: rx_mcast.wrapping_add(rx_bcast),
            rx_no_buffer,
            rx_too_long,
            tx_errors,
        }
    }
}

/// Adds the counts of one load to the [`Totals`].
#[pin_data]
pub(super) struct Counters {
    hw: Arc<Hw>,
    vport: u32,
    totals: Arc<Totals>,
    /// The firmware's counts so far. They start wherever an earlier load or driver left them.
    #[pin]
    added: Mutex<Counts>,
}

impl Counters {
    pub(super) fn new(hw: &Arc<Hw>, vport: u8, totals: &Arc<Totals>) -> Result<Arc<Self>> {
        let start = read(hw, vport.into());
        let counters = pin_init!(Self {
            hw: hw.clone(),
            vport: vport.into(),
            totals: totals.clone(),
            added <- new_mutex!(start),
        });
        Arc::pin_init(counters, GFP_KERNEL)
    }

    /// Brings the totals up to date.
    pub(super) fn sample(&self) {
        let mut added = self.added.lock();
        let counts = read(&self.hw, self.vport);
        // A device that is gone reads as all ones, maybe from the middle of a count on.
        if counts.iter().any(|count| count >> 32 == u32::MAX.into()) {
            return;
        }
        for ((total, added), count) in self.totals.0.iter().zip(&mut *added).zip(counts) {
            // A halted device reads as zero. And a count that carried between the reads of its two
            // halves was too high, so that the next ones seem to fall.
            total.fetch_add(count.saturating_sub(*added), Relaxed);
            *added = count.max(*added);
        }
    }
}

fn read(hw: &Hw, vport: u32) -> Counts {
    let rx: EthUstormPerQueueStat =
        hw.read_struct(BAR0_MAP_REG_USDM_RAM + IRO_USTORM_QUEUE_STAT.at(vport));
    let tx: EthPstormPerQueueStat =
        hw.read_struct(BAR0_MAP_REG_PSDM_RAM + IRO_PSTORM_QUEUE_STAT.at(vport));
    let lost: EthMstormPerQueueStat =
        hw.read_struct(BAR0_MAP_REG_MSDM_RAM + IRO_MSTORM_QUEUE_STAT.at(vport));
    [
        rx.rcv_ucast_bytes,
        rx.rcv_mcast_bytes,
        rx.rcv_bcast_bytes,
        rx.rcv_ucast_pkts,
        rx.rcv_mcast_pkts,
        rx.rcv_bcast_pkts,
        tx.sent_ucast_bytes,
        tx.sent_mcast_bytes,
        tx.sent_bcast_bytes,
        tx.sent_ucast_pkts,
        tx.sent_mcast_pkts,
        tx.sent_bcast_pkts,
        tx.error_drop_pkts,
        lost.ttl0_discard,
        lost.packet_too_big_discard,
        lost.no_buff_discard,
        lost.not_active_discard,
    ]
    .map(u64::from)
}

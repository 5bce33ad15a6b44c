// SPDX-License-Identifier: GPL-2.0-only

//! The firmware's counts of a vport's frames.

use crate::hw::Hw;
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

/// Counts from its creation. The firmware's own counts may stem from an earlier driver.
pub(super) struct Counters {
    vport: u32,
    start: [u64; NAMES.len()],
}

impl Counters {
    pub(super) fn new(hw: &Hw, vport: u8) -> Self {
        let vport = vport.into();
        let start = totals(hw, vport);
        Self { vport, start }
    }

    /// Fills `values`, in the order of [`NAMES`].
    pub(super) fn read(&self, hw: &Hw, values: &mut [u64]) {
        let totals = totals(hw, self.vport);
        // A halted device reads as all ones.
        if hw.is_halted() {
            return;
        }
        for ((value, total), start) in values.iter_mut().zip(totals).zip(self.start) {
            *value = total.wrapping_sub(start);
        }
    }
}

fn totals(hw: &Hw, vport: u32) -> [u64; NAMES.len()] {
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

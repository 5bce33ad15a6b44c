// SPDX-License-Identifier: GPL-2.0-only

//! The firmware's counts of a vport's frames.

use crate::{
    counters::{counters, Totals},
    function::Function,
};
use kernel::{
    new_spinlock_irq,
    prelude::*,
    sync::{Arc, SpinLockIrq},
};
use knet::DeviceStats;
use qed_hsi::{eth::*, iro::*, reg::*};

counters! {
    NAMES: &str,
    fn read(Function { hw, info, .. }: &Function) {
        let at = |ram: u32, table: Iro| ram + table.at(info.resources.vports.start);
        let rx: EthUstormPerQueueStat =
            hw.read_struct(at(BAR0_MAP_REG_USDM_RAM, IRO_USTORM_QUEUE_STAT));
        let tx: EthPstormPerQueueStat =
            hw.read_struct(at(BAR0_MAP_REG_PSDM_RAM, IRO_PSTORM_QUEUE_STAT));
        let lost: EthMstormPerQueueStat =
            hw.read_struct(at(BAR0_MAP_REG_MSDM_RAM, IRO_MSTORM_QUEUE_STAT));
    }
    "rx_ucast_bytes" = rx.rcv_ucast_bytes,
    "rx_mcast_bytes" = rx.rcv_mcast_bytes,
    "rx_bcast_bytes" = rx.rcv_bcast_bytes,
    "rx_ucast_pkts" = rx.rcv_ucast_pkts,
    "rx_mcast_pkts" = rx.rcv_mcast_pkts,
    "rx_bcast_pkts" = rx.rcv_bcast_pkts,
    "tx_ucast_bytes" = tx.sent_ucast_bytes,
    "tx_mcast_bytes" = tx.sent_mcast_bytes,
    "tx_bcast_bytes" = tx.sent_bcast_bytes,
    "tx_ucast_pkts" = tx.sent_ucast_pkts,
    "tx_mcast_pkts" = tx.sent_mcast_pkts,
    "tx_bcast_pkts" = tx.sent_bcast_pkts,
    "tx_err_drop_pkts" = tx.error_drop_pkts,
    "ttl0_discard" = lost.ttl0_discard,
    "packet_too_big_discard" = lost.packet_too_big_discard,
    "no_buff_discards" = lost.no_buff_discard,
    "not_active_discards" = lost.not_active_discard,
}

/// The counts over all loads, as of the last sample.
#[derive(Clone)]
pub(super) struct Counters(Arc<SpinLockIrq<Totals<{ NAMES.len() }>>>);

impl Counters {
    pub(super) fn new() -> Result<Self> {
        Arc::pin_init(new_spinlock_irq!(Totals::ZERO), GFP_KERNEL).map(Self)
    }

    pub(super) fn restart(&self, function: &Function) {
        let counts = read(function);
        self.0.lock().restart(counts);
    }

    /// A halted device reads as zero, which adds nothing.
    pub(super) fn sample(&self, function: &Function) {
        let counts = read(function);
        self.0.lock().add(counts, u64::MAX);
    }

    pub(super) fn get(&self) -> [u64; NAMES.len()] {
        self.0.lock().sums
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

// SPDX-License-Identifier: GPL-2.0-only

//! How long a channel's interrupts wait.
//!
//! Each direction has a 7-bit time in the queue's zone, and the unit of that in the status block.

use crate::hw::Hw;
use knet::Coalescing;
use qed_hsi::{common::*, iro::*, reg::*};

pub(super) const DEFAULT: Coalescing = Coalescing {
    rx: QED_DEFAULT_RX_USECS,
    tx: QED_DEFAULT_TX_USECS,
};

fn resolution(micros: u32) -> u32 {
    (micros >> 7).checked_ilog2().map_or(0, |log| log + 1)
}

/// The units of the two times, as powers of two.
pub(super) fn resolutions(times: Coalescing) -> [u32; 2] {
    [times.rx, times.tx].map(resolution)
}

/// What the chip makes of these times. No other driver gives it a time of zero.
pub(super) fn rounded(times: Coalescing) -> Coalescing {
    let [rx, tx] = [times.rx, times.tx]
        .map(|micros| (micros >> resolution(micros) << resolution(micros)).max(1));
    Coalescing { rx, tx }
}

/// The status block must have their [`resolutions`].
pub(super) fn set(hw: &Hw, zone: u16, times: Coalescing) {
    let timeset = |micros: u32| {
        u32::from(
            COALESCING_TIMESET_TIMESET.val((micros >> resolution(micros)) as u8)
                | COALESCING_TIMESET_VALID.flag(true),
        )
    };
    hw.write(
        BAR0_MAP_REG_USDM_RAM + IRO_USTORM_ETH_QUEUE_ZONE_GTT.at(zone.into()),
        timeset(times.rx),
    );
    // The rest of the transmit queue's zone is reserved.
    let sending = BAR0_MAP_REG_XSDM_RAM + IRO_XSTORM_ETH_QUEUE_ZONE_GTT.at(zone.into());
    hw.write_struct(sending, &u64::from(timeset(times.tx)).to_le());
}

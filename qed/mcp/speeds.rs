// SPDX-License-Identifier: GPL-2.0-only

//! The link's speeds and flow control, in the MFW's terms. Free of I/O.

use knet::{Pause, Speed, Speeds};
use qed_hsi::mfw::*;

/// A speed, its bit in the usual mask, and its bits when forced in the extended one.
const SPEEDS: [(u32, u32, u32); 6] = [
    (
        1_000,
        NVM_CFG1_PORT_DRV_SPEED_CAPABILITY_MASK_1G,
        ETH_EXT_SPEED_1G,
    ),
    (
        10_000,
        NVM_CFG1_PORT_DRV_SPEED_CAPABILITY_MASK_10G,
        ETH_EXT_SPEED_10G,
    ),
    (20_000, NVM_CFG1_PORT_DRV_SPEED_CAPABILITY_MASK_20G, 0),
    (
        25_000,
        NVM_CFG1_PORT_DRV_SPEED_CAPABILITY_MASK_25G,
        ETH_EXT_SPEED_25G,
    ),
    (
        40_000,
        NVM_CFG1_PORT_DRV_SPEED_CAPABILITY_MASK_40G,
        ETH_EXT_SPEED_40G,
    ),
    (
        50_000,
        NVM_CFG1_PORT_DRV_SPEED_CAPABILITY_MASK_50G,
        ETH_EXT_SPEED_50G_BASE_R | ETH_EXT_SPEED_50G_BASE_R2,
    ),
];

pub(crate) fn advertised(phy: &EthPhyCfg) -> Speeds {
    Speeds::such_that(|wanted| {
        let mut known = SPEEDS.iter();
        known.any(|&(mbps, bit, _)| mbps == wanted && phy.adv_speed & bit != 0)
    })
}

pub(crate) fn speed(phy: &EthPhyCfg) -> Speed {
    match phy.speed {
        ETH_SPEED_AUTONEG => Speed::Negotiated(advertised(phy)),
        mbps => Speed::Forced(mbps),
    }
}

/// An MFW that knows the `extended` mask reads that instead of the other two fields.
pub(super) fn set_speed(phy: &mut EthPhyCfg, speed: Speed, extended: bool) {
    let (forced, offered) = match speed {
        Speed::Negotiated(offered) => (None, offered),
        Speed::Forced(mbps) => (Some(mbps), Speeds::such_that(|other| other == mbps)),
    };
    let (mut bits, mut extended_bits) = (0, 0);
    for &(_, bit, extended_bit) in SPEEDS.iter().filter(|(mbps, ..)| offered.contains(*mbps)) {
        bits |= bit;
        extended_bits |= extended_bit;
    }
    phy.speed = forced.unwrap_or(ETH_SPEED_AUTONEG);
    phy.adv_speed = bits;
    if extended {
        // The advertised speeds have no bit for negotiation.
        phy.extended_speed = ETH_EXT_SPEED
            .val(forced.map_or(ETH_EXT_SPEED_NONE, |_| extended_bits))
            | ETH_EXT_ADV_SPEED.val(extended_bits >> 1);
    }
}

pub(crate) fn pause(phy: &EthPhyCfg) -> Pause {
    Pause {
        negotiated: phy.pause & ETH_PAUSE_AUTONEG != 0,
        rx: phy.pause & ETH_PAUSE_RX != 0,
        tx: phy.pause & ETH_PAUSE_TX != 0,
    }
}

pub(super) fn set_pause(phy: &mut EthPhyCfg, pause: Pause) {
    let bit = |is_set, bit| if is_set { bit } else { ETH_PAUSE_NONE };
    phy.pause = bit(pause.negotiated, ETH_PAUSE_AUTONEG)
        | bit(pause.rx, ETH_PAUSE_RX)
        | bit(pause.tx, ETH_PAUSE_TX);
}

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../../tests/kunit/speeds.rs"]
mod tests;

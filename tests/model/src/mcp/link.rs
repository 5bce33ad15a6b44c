// SPDX-License-Identifier: GPL-2.0-only

//! The other end of the cable, which runs at 25 or 10 Gbit/s.

use std::time::Duration;

use qed_hsi::mfw::*;

use crate::settings::Settings;

const FLAP: Duration = Duration::from_millis(10);

/// Fastest first: the speed in Mbit/s, its bit in an offer, and its code in the status.
const SPEEDS: [(u32, u32, u32); 2] = [
    (
        25_000,
        NVM_CFG1_PORT_DRV_SPEED_CAPABILITY_MASK_25G,
        LINK_STATUS_SPEED_AND_DUPLEX_25G,
    ),
    (
        10_000,
        NVM_CFG1_PORT_DRV_SPEED_CAPABILITY_MASK_10G,
        LINK_STATUS_SPEED_AND_DUPLEX_10G,
    ),
];

pub const CAPABILITIES: u32 = SPEEDS[0].1 | SPEEDS[1].1;

/// The status of the link that `phy` brings up, if any.
pub fn status(phy: EthPhyCfg) -> Option<u32> {
    let (.., code) = SPEEDS.into_iter().find(|&(mbps, bit, _)| match phy.speed {
        ETH_SPEED_AUTONEG => phy.adv_speed & bit != 0,
        forced => forced == mbps,
    })?;
    let negotiation = match phy.speed {
        ETH_SPEED_AUTONEG => {
            LINK_STATUS_AUTO_NEGOTIATE_ENABLED | LINK_STATUS_AUTO_NEGOTIATE_COMPLETE
        }
        _ => 0,
    };
    Some(LINK_STATUS_LINK_UP | code | negotiation)
}

/// When the link goes up, down and up again, counted from the moment at which it is wanted.
pub fn edges(settings: &Settings) -> impl Iterator<Item = Duration> {
    let (delay, count) = (
        settings.timing.link_delay,
        if settings.link_flaps { 3 } else { 1 },
    );
    (0..count).map(move |edge| delay + FLAP * edge)
}

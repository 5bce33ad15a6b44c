// SPDX-License-Identifier: GPL-2.0-only

//! The link's speeds, flow control, FEC and EEE, in the MFW's terms. Free of I/O.

use knet::{Eee, Fec, Partner, Pause, Speed, Speeds};
use qed_hsi::mfw::*;

/// A speed, its bit in the usual mask, and its bits when forced in the extended one.
const SPEEDS: [(u32, u32, u32); 7] = [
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
    (
        100_000,
        NVM_CFG1_PORT_DRV_SPEED_CAPABILITY_MASK_BB_100G,
        ETH_EXT_SPEED_100G_BASE_R2 | ETH_EXT_SPEED_100G_BASE_R4 | ETH_EXT_SPEED_100G_BASE_P4,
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

/// Each kind of FEC, its number in the settings, and its code in the link's status.
const FECS: [(Fec, u32, u32); 3] = [
    (Fec::Off, FEC_FORCE_MODE_NONE, LINK_STATUS_FEC_MODE_NONE),
    (
        Fec::BaseR,
        FEC_FORCE_MODE_FIRECODE,
        LINK_STATUS_FEC_MODE_FIRECODE_CL74,
    ),
    (Fec::Rs, FEC_FORCE_MODE_RS, LINK_STATUS_FEC_MODE_RS_CL91),
];

pub(super) fn fec(phy: &EthPhyCfg) -> Fec {
    let forced = FECS
        .iter()
        .find(|&&(_, mode, _)| mode == FEC_FORCE_MODE.get(phy.fec_mode));
    forced.map_or(Fec::Auto, |&(fec, ..)| fec)
}

pub(super) fn set_fec(phy: &mut EthPhyCfg, fec: Fec) {
    let forced = FECS.iter().find(|&&(kind, ..)| kind == fec);
    FEC_FORCE_MODE.set(
        &mut phy.fec_mode,
        forced.map_or(FEC_FORCE_MODE_AUTO, |&(_, mode, _)| mode),
    );
}

pub(super) fn active_fec(status: u32) -> Option<Fec> {
    let known = FECS
        .iter()
        .find(|&&(.., code)| code == status & LINK_STATUS_FEC_MODE_MASK);
    known.map(|&(fec, ..)| fec)
}

fn speeds_among(bits: u32, known: &[(u32, u32)]) -> Speeds {
    Speeds::such_that(|wanted| {
        known
            .iter()
            .any(|&(mbps, bit)| mbps == wanted && bits & bit != 0)
    })
}

pub(super) fn partner(status: u32) -> Option<Partner> {
    let offers = [
        (1_000, LINK_STATUS_LINK_PARTNER_1000TFD_CAPABLE),
        (10_000, LINK_STATUS_LINK_PARTNER_10G_CAPABLE),
        (20_000, LINK_STATUS_LINK_PARTNER_20G_CAPABLE),
        (25_000, LINK_STATUS_LINK_PARTNER_25G_CAPABLE),
        (40_000, LINK_STATUS_LINK_PARTNER_40G_CAPABLE),
        (50_000, LINK_STATUS_LINK_PARTNER_50G_CAPABLE),
        (100_000, LINK_STATUS_LINK_PARTNER_100G_CAPABLE),
    ];
    (status & LINK_STATUS_AUTO_NEGOTIATE_COMPLETE != 0).then(|| Partner {
        speeds: speeds_among(status, &offers),
        pause: status & LINK_STATUS_LINK_PARTNER_SYMMETRIC_PAUSE != 0,
        asymmetric_pause: status & LINK_STATUS_LINK_PARTNER_ASYMMETRIC_PAUSE != 0,
    })
}

pub(super) fn eee_speeds(bits: u32) -> Speeds {
    speeds_among(bits, &[(1_000, EEE_1G_ADV), (10_000, EEE_10G_ADV)])
}

pub(super) fn eee_config(eee: Eee) -> u32 {
    let bit = |is_set, bit| if is_set { bit } else { 0 };
    let config = EEE_CFG_EEE_ENABLED
        | bit(eee.tx_lpi, EEE_CFG_TX_LPI)
        | bit(eee.advertised.contains(1_000), EEE_CFG_ADV_SPEED_1G)
        | bit(eee.advertised.contains(10_000), EEE_CFG_ADV_SPEED_10G)
        | EEE_TX_TIMER_USEC.val(eee.tx_lpi_micros);
    bit(eee.enabled, config)
}

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../../tests/kunit/speeds.rs"]
mod tests;

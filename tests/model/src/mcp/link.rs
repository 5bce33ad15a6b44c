// SPDX-License-Identifier: GPL-2.0-only

//! The other end of the cable, which runs at the speeds that the card has.

use std::time::Duration;

use qed_hsi::mfw::*;

use crate::board::{Board, Mode};
use crate::settings::Settings;

const FLAP: Duration = Duration::from_millis(10);

/// A speed in Mbit/s, its bit in an offer, its code in the status, and the partner's bit there.
type Speed = (u32, u32, u32, u32);

/// Fastest first.
fn speeds(board: Board) -> &'static [Speed] {
    match board.mode {
        Mode::TwoEngines => &[(
            100_000,
            NVM_CFG1_PORT_DRV_SPEED_CAPABILITY_MASK_BB_100G,
            LINK_STATUS_SPEED_AND_DUPLEX_100G,
            LINK_STATUS_LINK_PARTNER_100G_CAPABLE,
        )],
        _ => &[
            (
                25_000,
                NVM_CFG1_PORT_DRV_SPEED_CAPABILITY_MASK_25G,
                LINK_STATUS_SPEED_AND_DUPLEX_25G,
                LINK_STATUS_LINK_PARTNER_25G_CAPABLE,
            ),
            (
                10_000,
                NVM_CFG1_PORT_DRV_SPEED_CAPABILITY_MASK_10G,
                LINK_STATUS_SPEED_AND_DUPLEX_10G,
                LINK_STATUS_LINK_PARTNER_10G_CAPABLE,
            ),
        ],
    }
}

pub fn capabilities(board: Board) -> u32 {
    speeds(board).iter().map(|&(_, bit, ..)| bit).sum()
}

/// The status of the link that `phy` brings up, if any.
pub fn status(settings: &Settings, phy: EthPhyCfg) -> Option<u32> {
    let speeds = speeds(settings.board);
    let &(_, _, code, _) = speeds.iter().find(|&&(mbps, bit, ..)| match phy.speed {
        ETH_SPEED_AUTONEG => phy.adv_speed & bit != 0,
        forced => forced == mbps,
    })?;
    let negotiation = match phy.speed {
        ETH_SPEED_AUTONEG => {
            LINK_STATUS_AUTO_NEGOTIATE_ENABLED
                | LINK_STATUS_AUTO_NEGOTIATE_COMPLETE
                | LINK_STATUS_LINK_PARTNER_SYMMETRIC_PAUSE
                | speeds.iter().map(|&(.., offer)| offer).sum::<u32>()
        }
        _ => 0,
    };
    let fec = match (FEC_FORCE_MODE.get(phy.fec_mode), settings.partner_fec) {
        (FEC_FORCE_MODE_AUTO, partner) => partner.unwrap_or(FEC_FORCE_MODE_RS),
        (own, partner) => partner
            .is_none_or(|partner| partner == own)
            .then_some(own)?,
    };
    let fec = match fec {
        FEC_FORCE_MODE_FIRECODE => LINK_STATUS_FEC_MODE_FIRECODE_CL74,
        FEC_FORCE_MODE_RS => LINK_STATUS_FEC_MODE_RS_CL91,
        _ => LINK_STATUS_FEC_MODE_NONE,
    };
    Some(LINK_STATUS_LINK_UP | code | negotiation | fec)
}

/// The partner offers EEE at 10 Gbit/s.
pub fn eee_status(phy: Option<EthPhyCfg>, link_status: u32) -> u32 {
    let config = phy.map_or(0, |phy| phy.eee_cfg);
    let offer = |bit, speed| {
        if config & EEE_CFG_EEE_ENABLED != 0 && config & bit != 0 {
            speed
        } else {
            0
        }
    };
    let offered =
        offer(EEE_CFG_ADV_SPEED_1G, EEE_1G_ADV) | offer(EEE_CFG_ADV_SPEED_10G, EEE_10G_ADV);
    let is_active = offered & EEE_10G_ADV != 0
        && link_status & LINK_STATUS_SPEED_AND_DUPLEX_MASK == LINK_STATUS_SPEED_AND_DUPLEX_10G;
    EEE_SUPPORTED_SPEED.val(EEE_1G_ADV | EEE_10G_ADV)
        | EEE_LD_ADV_STATUS.val(offered)
        | EEE_LP_ADV_STATUS.val(EEE_10G_ADV * u32::from(link_status != 0))
        | (EEE_ACTIVE_BIT * u32::from(is_active))
}

/// When the link goes up, down and up again, counted from the moment at which it is wanted.
pub fn edges(settings: &Settings) -> impl Iterator<Item = Duration> {
    let (delay, count) = (
        settings.timing.link_delay,
        if settings.link_flaps { 3 } else { 1 },
    );
    (0..count).map(move |edge| delay + FLAP * edge)
}

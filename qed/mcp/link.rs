// SPDX-License-Identifier: GPL-2.0-only

//! The physical link, and this function's part of it.

use super::{shmem::field, speeds, Mcp};
use crate::hw::Hw;
use kernel::prelude::*;
use knet::{Eee, EeeStatus, Fec, LinkChange, Medium, Partner, Pause, Speed, Speeds};
use qed_hsi::{mfw::*, Field};

/// The state of the link.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Link {
    pub(crate) up: bool,
    /// Zero while the link is down.
    pub(crate) speed_mbps: u32,
    pub(crate) full_duplex: bool,
    pub(crate) fec: Option<Fec>,
    pub(crate) partner: Option<Partner>,
}

/// The function's guaranteed and greatest part of the link, each from 1 to 100 percent.
#[derive(Clone, Copy)]
pub(crate) struct Bandwidth {
    pub(crate) min: u8,
    pub(crate) max: u8,
}

/// Where the administrator overrules the settings in flash.
#[derive(Clone, Copy, Default)]
pub(crate) struct LinkChoice {
    speed: Option<Speed>,
    pause: Option<Pause>,
    fec: Option<Fec>,
    eee: Option<Eee>,
    /// The PHY sends all frames back, for a self-test.
    pub(crate) loops_back: bool,
}

impl LinkChoice {
    pub(crate) fn change(&mut self, change: LinkChange) {
        match change {
            LinkChange::Speed(speed) => self.speed = Some(speed),
            LinkChange::Pause(pause) => self.pause = Some(pause),
            LinkChange::Fec(fec) => self.fec = Some(fec),
            LinkChange::Eee(eee) => self.eee = Some(eee),
        }
    }
}

/// How the link is to be brought up.
#[derive(Clone, Copy)]
pub(crate) struct LinkSettings {
    pub(crate) phy: EthPhyCfg,
    /// The MFW keeps a link state for each function.
    virtual_link: bool,
    extended_speeds: bool,
    has_fec: bool,
    /// It is kept apart from `phy`, which has no room for a setting that is off.
    eee: Option<Eee>,
}

/// The union of the second values of those pairs whose first value is set in `word`.
fn translate(word: u32, pairs: &[(u32, u32)]) -> u32 {
    let present = pairs.iter().filter(|(from, _)| word & from != 0);
    present.fold(0, |bits, (_, to)| bits | to)
}

fn forced_speed(settings: u32) -> u32 {
    match NVM_CFG1_PORT_DRV_LINK_SPEED.get(settings) {
        NVM_CFG1_PORT_DRV_LINK_SPEED_1G => 1_000,
        NVM_CFG1_PORT_DRV_LINK_SPEED_10G => 10_000,
        NVM_CFG1_PORT_DRV_LINK_SPEED_20G => 20_000,
        NVM_CFG1_PORT_DRV_LINK_SPEED_25G => 25_000,
        NVM_CFG1_PORT_DRV_LINK_SPEED_40G => 40_000,
        NVM_CFG1_PORT_DRV_LINK_SPEED_50G => 50_000,
        NVM_CFG1_PORT_DRV_LINK_SPEED_BB_100G => 100_000,
        _ => ETH_SPEED_AUTONEG,
    }
}

fn energy_saving(ext_phy: u32) -> Eee {
    let mode = NVM_CFG1_PORT_EEE_POWER_SAVING_MODE.get(ext_phy);
    let enabled = mode != NVM_CFG1_PORT_EEE_POWER_SAVING_MODE_DISABLED;
    let tx_lpi_micros = match mode {
        NVM_CFG1_PORT_EEE_POWER_SAVING_MODE_BALANCED => EEE_TX_TIMER_USEC_BALANCED_TIME,
        NVM_CFG1_PORT_EEE_POWER_SAVING_MODE_AGGRESSIVE => EEE_TX_TIMER_USEC_AGGRESSIVE_TIME,
        NVM_CFG1_PORT_EEE_POWER_SAVING_MODE_LOW_LATENCY => EEE_TX_TIMER_USEC_LATENCY_TIME,
        _ => 0,
    };
    Eee {
        enabled,
        advertised: speeds::eee_speeds(EEE_1G_ADV | EEE_10G_ADV),
        tx_lpi: enabled,
        tx_lpi_micros,
    }
}

/// Flash lists the same speeds as the mailbox, but has a bit for 20G between 10G and 25G.
fn extended_speeds(nvm: u32) -> u32 {
    const UP_TO_10G: Field<u32> = Field::new(0x7, 0);
    const FROM_25G: Field<u32> = Field::new(0x7f, 4);
    let without_20g = |speeds: u32| UP_TO_10G.get(speeds) | FROM_25G.get(speeds) << 3;
    let forced = without_20g(NVM_CFG1_PORT_EXTENDED_SPEED.get(nvm));
    // The advertised speeds have no bit for negotiation.
    let advertised = without_20g(NVM_CFG1_PORT_EXTENDED_SPEED_CAP.get(nvm)) >> 1;
    ETH_EXT_SPEED.val(forced) | ETH_EXT_ADV_SPEED.val(advertised)
}

impl LinkSettings {
    /// Reads the port's settings at `port`, as far as the MFW's `features` cover them.
    pub(super) fn from_nvm(hw: &Hw, port: u32, features: u32) -> Self {
        let settings = hw.read(field!(port, NvmCfg1Port, link_settings));
        let speeds = hw.read(field!(port, NvmCfg1Port, speed_cap_mask));
        let pause = [
            (NVM_CFG1_PORT_DRV_FLOW_CONTROL_AUTONEG, ETH_PAUSE_AUTONEG),
            (NVM_CFG1_PORT_DRV_FLOW_CONTROL_RX, ETH_PAUSE_RX),
            (NVM_CFG1_PORT_DRV_FLOW_CONTROL_TX, ETH_PAUSE_TX),
        ];
        let mut phy = EthPhyCfg {
            speed: forced_speed(settings),
            pause: translate(NVM_CFG1_PORT_DRV_FLOW_CONTROL.get(settings), &pause),
            adv_speed: NVM_CFG1_PORT_DRV_SPEED_CAPABILITY_MASK.get(speeds),
            ..Default::default()
        };
        let has_eee = features & FW_MB_PARAM_FEATURE_SUPPORT_EEE != 0;
        let eee = has_eee.then(|| energy_saving(hw.read(field!(port, NvmCfg1Port, ext_phy))));
        phy.eee_cfg = eee.map_or(0, speeds::eee_config);
        let has_fec = features & FW_MB_PARAM_FEATURE_SUPPORT_FEC_CONTROL != 0;
        if has_fec {
            // Flash and mailbox number the modes alike.
            phy.fec_mode = FEC_FORCE_MODE.val(NVM_CFG1_PORT_FEC_FORCE_MODE.get(settings));
        }
        let extended = features & FW_MB_PARAM_FEATURE_SUPPORT_EXT_SPEED_FEC_CONTROL != 0;
        if extended {
            let fec = hw.read(field!(port, NvmCfg1Port, extended_fec_mode));
            phy.fec_mode |= FEC_EXTENDED_MODE.val(fec);
            phy.extended_speed =
                extended_speeds(hw.read(field!(port, NvmCfg1Port, extended_speed)));
        }
        Self {
            phy,
            virtual_link: features & FW_MB_PARAM_FEATURE_SUPPORT_VLINK != 0,
            extended_speeds: extended,
            has_fec,
            eee,
        }
    }

    pub(crate) fn with(mut self, choice: LinkChoice) -> Self {
        if let Some(speed) = choice.speed {
            speeds::set_speed(&mut self.phy, speed, self.extended_speeds);
        }
        if let Some(pause) = choice.pause {
            speeds::set_pause(&mut self.phy, pause);
        }
        if let Some(fec) = choice.fec {
            speeds::set_fec(&mut self.phy, fec);
        }
        if let Some(eee) = choice.eee {
            (self.eee, self.phy.eee_cfg) = (Some(eee), speeds::eee_config(eee));
        }
        if choice.loops_back {
            self.phy.loopback_mode = ETH_LOOPBACK_INT_PHY;
        }
        self
    }

    pub(crate) fn fec(&self) -> Option<Fec> {
        self.has_fec.then(|| speeds::fec(&self.phy))
    }
}

impl Mcp {
    /// Asks for the link to be brought up, or says that this function no longer needs it.
    pub(crate) fn set_link(&self, settings: &LinkSettings, up: bool) -> Result {
        let code = if up {
            DRV_MSG_CODE_INIT_PHY
        } else {
            DRV_MSG_CODE_LINK_RESET
        };
        self.exchange(code, 0, &settings.phy).map(drop)
    }

    /// The link as the MFW sees it now, at the speed of the line.
    pub(crate) fn read_link(&self, settings: &LinkSettings) -> Link {
        if self.check_alive().is_err() {
            return Link::default();
        }
        let status = self
            .hw
            .read(field!(self.shmem().port, PublicPort, link_status));
        let up = if settings.virtual_link {
            let own = self
                .hw
                .read(field!(self.shmem().function, PublicFunc, status));
            own & FUNC_STATUS_VIRTUAL_LINK_UP != 0
        } else {
            status & LINK_STATUS_LINK_UP != 0
        };
        let mode = status & LINK_STATUS_SPEED_AND_DUPLEX_MASK;
        let speed_mbps = match mode {
            _ if !up => return Link::default(),
            LINK_STATUS_SPEED_AND_DUPLEX_1000THD | LINK_STATUS_SPEED_AND_DUPLEX_1000TFD => 1_000,
            LINK_STATUS_SPEED_AND_DUPLEX_10G => 10_000,
            LINK_STATUS_SPEED_AND_DUPLEX_20G => 20_000,
            LINK_STATUS_SPEED_AND_DUPLEX_25G => 25_000,
            LINK_STATUS_SPEED_AND_DUPLEX_40G => 40_000,
            LINK_STATUS_SPEED_AND_DUPLEX_50G => 50_000,
            LINK_STATUS_SPEED_AND_DUPLEX_100G => 100_000,
            _ => return Link::default(),
        };
        Link {
            up,
            speed_mbps,
            full_duplex: mode != LINK_STATUS_SPEED_AND_DUPLEX_1000THD,
            fec: speeds::active_fec(status).filter(|_| settings.has_fec),
            partner: speeds::partner(status),
        }
    }

    pub(crate) fn eee(&self, settings: &LinkSettings) -> Option<EeeStatus> {
        let status = self
            .hw
            .read(field!(self.shmem().port, PublicPort, eee_status));
        let supported = speeds::eee_speeds(EEE_SUPPORTED_SPEED.get(status));
        let setting = settings.eee?;
        let advertised =
            Speeds::such_that(|mbps| setting.advertised.contains(mbps) && supported.contains(mbps));
        Some(EeeStatus {
            setting: Eee {
                advertised,
                ..setting
            },
            supported,
            partner: speeds::eee_speeds(EEE_LP_ADV_STATUS.get(status)),
            is_active: status & EEE_ACTIVE_BIT != 0,
        })
    }

    pub(crate) fn medium(&self) -> Medium {
        match self
            .hw
            .read(field!(self.shmem().port, PublicPort, media_type))
        {
            MEDIA_DA_TWINAX => Medium::DirectAttach,
            MEDIA_BASE_T => Medium::TwistedPair,
            MEDIA_KR => Medium::Backplane,
            MEDIA_SFP_1G_FIBER | MEDIA_SFPP_10G_FIBER | MEDIA_XFP_FIBER | MEDIA_MODULE_FIBER => {
                Medium::Fibre
            }
            _ => Medium::Other,
        }
    }

    pub(crate) fn bandwidth(&self) -> Bandwidth {
        let config = self
            .hw
            .read(field!(self.shmem().function, PublicFunc, config));
        let percent = |field: Field<u32>, default| match field.get(config) {
            percent @ 1..=100 => percent as u8,
            _ => default,
        };
        Bandwidth {
            min: percent(FUNC_MF_CFG_MIN_BW, 1),
            max: percent(FUNC_MF_CFG_MAX_BW, 100),
        }
    }
}

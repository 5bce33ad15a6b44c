// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Link settings and port counters.

use crate::Field;
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

pub const OFFSIZE_OFFSET: Field<u32> = Field::new(0xffff, 0);
pub const OFFSIZE_SIZE: Field<u32> = Field::new(0xffff, 16);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthPhyCfg {
    pub speed: u32,
    pub pause: u32,
    pub adv_speed: u32,
    pub loopback_mode: u32,
    pub eee_cfg: u32,
    pub link_modes: u32,
    pub fec_mode: u32,
    pub extended_speed: u32,
}

pub const ETH_SPEED_AUTONEG: u32 = 0;
pub const ETH_PAUSE_NONE: u32 = 0;
pub const ETH_PAUSE_AUTONEG: u32 = 1;
pub const ETH_PAUSE_RX: u32 = 2;
pub const ETH_PAUSE_TX: u32 = 4;
pub const EEE_CFG_EEE_ENABLED: u32 = 1;
pub const EEE_CFG_TX_LPI: u32 = 2;
pub const EEE_CFG_ADV_SPEED_1G: u32 = 4;
pub const EEE_CFG_ADV_SPEED_10G: u32 = 8;
pub const EEE_TX_TIMER_USEC: Field<u32> = Field::new(0xfffffff, 4);
pub const EEE_TX_TIMER_USEC_BALANCED_TIME: u32 = 0xa00;
pub const EEE_TX_TIMER_USEC_AGGRESSIVE_TIME: u32 = 0x100;
pub const EEE_TX_TIMER_USEC_LATENCY_TIME: u32 = 0x6000;
pub const FEC_FORCE_MODE: Field<u32> = Field::new(0xff, 0);
pub const FEC_EXTENDED_MODE: Field<u32> = Field::new(0xffffff, 8);
pub const ETH_EXT_SPEED: Field<u32> = Field::new(0xffff, 0);
pub const ETH_EXT_SPEED_NONE: u32 = 1;
pub const ETH_EXT_SPEED_1G: u32 = 2;
pub const ETH_EXT_SPEED_10G: u32 = 4;
pub const ETH_EXT_SPEED_25G: u32 = 8;
pub const ETH_EXT_SPEED_40G: u32 = 0x10;
pub const ETH_EXT_SPEED_50G_BASE_R: u32 = 0x20;
pub const ETH_EXT_SPEED_50G_BASE_R2: u32 = 0x40;
pub const ETH_EXT_ADV_SPEED: Field<u32> = Field::new(0xffff, 16);
pub const ETH_EXT_ADV_SPEED_10G: u32 = 0x20000;
pub const ETH_EXT_ADV_SPEED_25G: u32 = 0x40000;
pub const ETH_EXT_ADV_SPEED_40G: u32 = 0x80000;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct PortMfCfg {
    pub dynamic_cfg: u32,
    pub reserved: [u32; 1],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct PktTypeCnt {
    pub tc_tx_pkt_cnt: [u64; 8],
    pub tc_tx_oct_cnt: [u64; 8],
    pub priority_rx_pkt_cnt: [u64; 8],
    pub priority_rx_oct_cnt: [u64; 8],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct BrbStats {
    pub brb_truncate: [u64; 8],
    pub brb_discard: [u64; 8],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
pub struct PortStats {
    pub brb: BrbStats,
    pub eth: [u8; 360],
}

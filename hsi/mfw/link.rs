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

/// On BB, `u0` counts received frames of up to 1522, 2047, 4095, 9216 and 16383 bytes, `u1` sent
/// ones of the last four sizes, and `u2` entries into low-power idle and collisions. AH has only
/// `u0[1]` and `u1[0]`, for all frames of over 1518 bytes.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthStats {
    pub r64: u64,
    pub r127: u64,
    pub r255: u64,
    pub r511: u64,
    pub r1023: u64,
    pub r1518: u64,
    pub u0: [u64; 5],
    pub rfcs: u64,
    pub rxcf: u64,
    pub rxpf: u64,
    pub rxpp: u64,
    pub raln: u64,
    pub rfcr: u64,
    pub rovr: u64,
    pub rjbr: u64,
    pub rund: u64,
    pub rfrg: u64,
    pub t64: u64,
    pub t127: u64,
    pub t255: u64,
    pub t511: u64,
    pub t1023: u64,
    pub t1518: u64,
    pub u1: [u64; 4],
    pub txpf: u64,
    pub txpp: u64,
    pub u2: [u64; 2],
    pub rbyte: u64,
    pub rxuca: u64,
    pub rxmca: u64,
    pub rxbca: u64,
    pub rxpok: u64,
    pub tbyte: u64,
    pub txuca: u64,
    pub txmca: u64,
    pub txbca: u64,
    pub txcf: u64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct PortStats {
    pub brb: BrbStats,
    pub eth: EthStats,
}

pub const FEC_FORCE_MODE_NONE: u32 = 0;
pub const FEC_FORCE_MODE_FIRECODE: u32 = 1;
pub const FEC_FORCE_MODE_RS: u32 = 2;
pub const FEC_FORCE_MODE_AUTO: u32 = 7;
pub const ETH_EXT_SPEED_100G_BASE_R2: u32 = 0x80;
pub const ETH_EXT_SPEED_100G_BASE_R4: u32 = 0x100;
pub const ETH_EXT_SPEED_100G_BASE_P4: u32 = 0x200;
pub const ETH_LOOPBACK_INT_PHY: u32 = 1;

// SPDX-License-Identifier: GPL-2.0-only

//! Ethernet descriptors and completions.

use crate::common::ParsingAndErrFlags;
use crate::Field;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

pub const ETH_HSI_VER_MAJOR: u32 = 3;
pub const ETH_HSI_VER_MINOR: u32 = 11;
pub const ETH_HSI_VER_NO_PKT_LEN_TUNN: u32 = 5;
pub const ETH_PINNED_CONN_MAX_NUM: u32 = 32;
pub const ETH_CACHE_LINE_SIZE: u32 = 64;
pub const ETH_RX_CQE_GAP: u32 = 32;
pub const ETH_MAX_RAMROD_PER_CON: u32 = 8;
pub const ETH_TX_BD_PAGE_SIZE_BYTES: u32 = 4096;
pub const ETH_RX_BD_PAGE_SIZE_BYTES: u32 = 4096;
pub const ETH_RX_CQE_PAGE_SIZE_BYTES: u32 = 4096;
pub const ETH_RX_NUM_NEXT_PAGE_BDS: u32 = 2;
pub const ETH_MAX_TUNN_LSO_INNER_IPV4_OFFSET: u32 = 253;
pub const ETH_MAX_TUNN_LSO_INNER_IPV6_OFFSET: u32 = 251;
pub const ETH_TX_MIN_BDS_PER_NON_LSO_PKT: u32 = 1;
pub const ETH_TX_MAX_BDS_PER_NON_LSO_PACKET: u32 = 18;
pub const ETH_TX_MAX_BDS_PER_LSO_PACKET: u32 = 255;
pub const ETH_TX_MAX_LSO_HDR_NBD: u32 = 4;
pub const ETH_TX_MIN_BDS_PER_LSO_PKT: u32 = 3;
pub const ETH_TX_MIN_BDS_PER_TUNN_IPV6_WITH_EXT_PKT: u32 = 3;
pub const ETH_TX_MIN_BDS_PER_IPV6_WITH_EXT_PKT: u32 = 2;
pub const ETH_TX_MIN_BDS_PER_PKT_W_LOOPBACK_MODE: u32 = 2;
pub const ETH_TX_MIN_BDS_PER_PKT_W_VPORT_FORWARDING: u32 = 4;
pub const ETH_TX_MAX_NON_LSO_PKT_LEN: u32 = 9672;
pub const ETH_TX_MAX_LSO_HDR_BYTES: u32 = 510;
pub const ETH_TX_LSO_WINDOW_BDS_NUM: u32 = 17;
pub const ETH_TX_LSO_WINDOW_MIN_LEN: u32 = 9700;
pub const ETH_TX_MAX_LSO_PAYLOAD_LEN: u32 = 0xfe000;
pub const ETH_TX_NUM_SAME_AS_LAST_ENTRIES: u32 = 320;
pub const ETH_TX_INACTIVE_SAME_AS_LAST: u32 = 0xffff;
pub const ETH_NUM_STATISTIC_COUNTERS: u32 = 208;
pub const ETH_NUM_STATISTIC_COUNTERS_DOUBLE_VF_ZONE: u32 = 112;
pub const ETH_NUM_STATISTIC_COUNTERS_QUAD_VF_ZONE: u32 = 64;
pub const ETH_RX_MAX_BUFF_PER_PKT: u32 = 5;
pub const ETH_RX_BD_THRESHOLD: u32 = 16;
pub const ETH_NUM_MAC_FILTERS: u32 = 512;
pub const ETH_NUM_VLAN_FILTERS: u32 = 512;
pub const ETH_MULTICAST_BIN_FROM_MAC_SEED: u32 = 0;
pub const ETH_MULTICAST_MAC_BINS: u32 = 256;
pub const ETH_MULTICAST_MAC_BINS_IN_REGS: u32 = 8;
pub const ETH_FILTER_RULES_COUNT: u32 = 10;
pub const ETH_RSS_IND_TABLE_ENTRIES_NUM: u32 = 128;
pub const ETH_RSS_IND_TABLE_MASK_SIZE_REGS: u32 = 4;
pub const ETH_RSS_KEY_SIZE_REGS: u32 = 10;
pub const ETH_RSS_ENGINE_NUM_K2: u32 = 207;
pub const ETH_RSS_ENGINE_NUM_BB: u32 = 127;
pub const ETH_TPA_MAX_AGGS_NUM: u32 = 64;
pub const ETH_TPA_CQE_START_BW_LEN_LIST_SIZE: u32 = 2;
pub const ETH_TPA_CQE_CONT_LEN_LIST_SIZE: u32 = 6;
pub const ETH_TPA_CQE_END_LEN_LIST_SIZE: u32 = 4;
pub const ETH_CTL_FRAME_ETH_TYPE_NUM: u32 = 4;
pub const ETH_GFT_TRASHCAN_VPORT: u32 = 0x1ff;

pub const DST_PORT_PHY: u8 = 0;
pub const DST_PORT_LOOPBACK: u8 = 1;
pub const DST_PORT_PHY_LOOPBACK: u8 = 2;
pub const DST_PORT_DROP: u8 = 3;
pub const MAX_DST_PORT_MODE: u8 = 4;

pub const BROADCAST_ADDRESS: u8 = 0;
pub const MULTICAST_ADDRESS: u8 = 1;
pub const UNICAST_ADDRESS: u8 = 2;
pub const UNKNOWN_ADDRESS: u8 = 3;
pub const MAX_ETH_ADDR_TYPE: u8 = 4;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthTx1stBdFlags {
    pub bitfields: u8,
}

pub const ETH_TX_1ST_BD_FLAGS_START_BD: Field<u8> = Field::new(0x1, 0);
pub const ETH_TX_1ST_BD_FLAGS_FORCE_VLAN_MODE: Field<u8> = Field::new(0x1, 1);
pub const ETH_TX_1ST_BD_FLAGS_IP_CSUM: Field<u8> = Field::new(0x1, 2);
pub const ETH_TX_1ST_BD_FLAGS_L4_CSUM: Field<u8> = Field::new(0x1, 3);
pub const ETH_TX_1ST_BD_FLAGS_VLAN_INSERTION: Field<u8> = Field::new(0x1, 4);
pub const ETH_TX_1ST_BD_FLAGS_LSO: Field<u8> = Field::new(0x1, 5);
pub const ETH_TX_1ST_BD_FLAGS_TUNN_IP_CSUM: Field<u8> = Field::new(0x1, 6);
pub const ETH_TX_1ST_BD_FLAGS_TUNN_L4_CSUM: Field<u8> = Field::new(0x1, 7);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthTxData1stBd {
    pub vlan: U16,
    pub nbds: u8,
    pub bd_flags: EthTx1stBdFlags,
    pub bitfields: U16,
}

pub const ETH_TX_DATA_1ST_BD_TUNN_FLAG: Field<u16> = Field::new(0x1, 0);
pub const ETH_TX_DATA_1ST_BD_RESERVED0: Field<u16> = Field::new(0x1, 1);
pub const ETH_TX_DATA_1ST_BD_PKT_LEN: Field<u16> = Field::new(0x3fff, 2);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthTunnelParsingFlags {
    pub flags: u8,
}

pub const ETH_TUNNEL_PARSING_FLAGS_TYPE: Field<u8> = Field::new(0x3, 0);
pub const ETH_TUNNEL_PARSING_FLAGS_TENNANT_ID_EXIST: Field<u8> = Field::new(0x1, 2);
pub const ETH_TUNNEL_PARSING_FLAGS_NEXT_PROTOCOL: Field<u8> = Field::new(0x3, 3);
pub const ETH_TUNNEL_PARSING_FLAGS_FIRSTHDRIPMATCH: Field<u8> = Field::new(0x1, 5);
pub const ETH_TUNNEL_PARSING_FLAGS_IPV4_FRAGMENT: Field<u8> = Field::new(0x1, 6);
pub const ETH_TUNNEL_PARSING_FLAGS_IPV4_OPTIONS: Field<u8> = Field::new(0x1, 7);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthPmdFlowFlags {
    pub flags: u8,
}

pub const ETH_PMD_FLOW_FLAGS_VALID: Field<u8> = Field::new(0x1, 0);
pub const ETH_PMD_FLOW_FLAGS_TOGGLE: Field<u8> = Field::new(0x1, 1);
pub const ETH_PMD_FLOW_FLAGS_RESERVED: Field<u8> = Field::new(0x3f, 2);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthFastPathRxRegCqe {
    pub r#type: u8,
    pub bitfields: u8,
    pub pkt_len: U16,
    pub pars_flags: ParsingAndErrFlags,
    pub vlan_tag: U16,
    pub rss_hash: U32,
    pub len_on_first_bd: U16,
    pub placement_offset: u8,
    pub tunnel_pars_flags: EthTunnelParsingFlags,
    pub bd_num: u8,
    pub reserved: u8,
    pub reserved2: U16,
    pub flow_id_or_resource_id: U32,
    pub reserved1: [u8; 7],
    pub pmd_flags: EthPmdFlowFlags,
}

pub const ETH_FAST_PATH_RX_REG_CQE_RSS_HASH_TYPE: Field<u8> = Field::new(0x7, 0);
pub const ETH_FAST_PATH_RX_REG_CQE_TC: Field<u8> = Field::new(0xf, 3);
pub const ETH_FAST_PATH_RX_REG_CQE_RESERVED0: Field<u8> = Field::new(0x1, 7);

pub const ETH_L4_PSEUDO_CSUM_CORRECT_LENGTH: u8 = 0;
pub const ETH_L4_PSEUDO_CSUM_ZERO_LENGTH: u8 = 1;
pub const MAX_ETH_L4_PSEUDO_CHECKSUM_MODE: u8 = 2;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthRxBd {
    pub addr: U64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthSlowPathRxCqe {
    pub r#type: u8,
    pub ramrod_cmd_id: u8,
    pub error_flag: u8,
    pub reserved: [u8; 25],
    pub echo: U16,
    pub reserved1: u8,
    pub pmd_flags: EthPmdFlowFlags,
}

pub type EthRxCqe = [u8; 32];

pub const ETH_RX_CQE_TYPE_UNUSED: u8 = 0;
pub const ETH_RX_CQE_TYPE_REGULAR: u8 = 1;
pub const ETH_RX_CQE_TYPE_SLOW_PATH: u8 = 2;
pub const ETH_RX_CQE_TYPE_TPA_START: u8 = 3;
pub const ETH_RX_CQE_TYPE_TPA_CONT: u8 = 4;
pub const ETH_RX_CQE_TYPE_TPA_END: u8 = 5;
pub const MAX_ETH_RX_CQE_TYPE: u8 = 6;

pub const ETH_RX_NO_TUNN: u8 = 0;
pub const ETH_RX_TUNN_GENEVE: u8 = 1;
pub const ETH_RX_TUNN_GRE: u8 = 2;
pub const ETH_RX_TUNN_VXLAN: u8 = 3;
pub const MAX_ETH_RX_TUNN_TYPE: u8 = 4;

pub const ETH_AGG_END_UNUSED: u8 = 0;
pub const ETH_AGG_END_SP_UPDATE: u8 = 1;
pub const ETH_AGG_END_MAX_LEN: u8 = 2;
pub const ETH_AGG_END_LAST_SEG: u8 = 3;
pub const ETH_AGG_END_TIMEOUT: u8 = 4;
pub const ETH_AGG_END_NOT_CONSISTENT: u8 = 5;
pub const ETH_AGG_END_OUT_OF_ORDER: u8 = 6;
pub const ETH_AGG_END_NON_TPA_SEG: u8 = 7;
pub const MAX_ETH_TPA_END_REASON: u8 = 8;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthTx1stBd {
    pub addr: U64,
    pub nbytes: U16,
    pub data: EthTxData1stBd,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthTxData3rdBd {
    pub lso_mss: U16,
    pub bitfields: U16,
    pub tunn_l4_hdr_start_offset_w: u8,
    pub tunn_hdr_size_w: u8,
}

pub const ETH_TX_DATA_3RD_BD_TCP_HDR_LEN_DW: Field<u16> = Field::new(0xf, 0);
pub const ETH_TX_DATA_3RD_BD_HDR_NBD: Field<u16> = Field::new(0xf, 4);
pub const ETH_TX_DATA_3RD_BD_START_BD: Field<u16> = Field::new(0x1, 8);
pub const ETH_TX_DATA_3RD_BD_RESERVED0: Field<u16> = Field::new(0x7f, 9);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthTx3rdBd {
    pub addr: U64,
    pub nbytes: U16,
    pub data: EthTxData3rdBd,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthTxDataBd {
    pub reserved0: U16,
    pub bitfields: U16,
    pub reserved3: U16,
}

pub const ETH_TX_DATA_BD_RESERVED1: Field<u16> = Field::new(0xff, 0);
pub const ETH_TX_DATA_BD_START_BD: Field<u16> = Field::new(0x1, 8);
pub const ETH_TX_DATA_BD_RESERVED2: Field<u16> = Field::new(0x7f, 9);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthTxBd {
    pub addr: U64,
    pub nbytes: U16,
    pub data: EthTxDataBd,
}

pub type EthTxBdTypes = [u8; 16];

pub const ETH_TX_TUNN_GENEVE: u8 = 0;
pub const ETH_TX_TUNN_TTAG: u8 = 1;
pub const ETH_TX_TUNN_GRE: u8 = 2;
pub const ETH_TX_TUNN_VXLAN: u8 = 3;
pub const MAX_ETH_TX_TUNN_TYPE: u8 = 4;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthDbData {
    pub params: u8,
    pub agg_flags: u8,
    pub bd_prod: U16,
}

pub const ETH_DB_DATA_DEST: Field<u8> = Field::new(0x3, 0);
pub const ETH_DB_DATA_AGG_CMD: Field<u8> = Field::new(0x3, 2);
pub const ETH_DB_DATA_BYPASS_EN: Field<u8> = Field::new(0x1, 4);
pub const ETH_DB_DATA_RESERVED: Field<u8> = Field::new(0x1, 5);
pub const ETH_DB_DATA_AGG_VAL_SEL: Field<u8> = Field::new(0x3, 6);

pub const RSS_HASH_TYPE_DEFAULT: u8 = 0;
pub const RSS_HASH_TYPE_IPV4: u8 = 1;
pub const RSS_HASH_TYPE_TCP_IPV4: u8 = 2;
pub const RSS_HASH_TYPE_IPV6: u8 = 3;
pub const RSS_HASH_TYPE_TCP_IPV6: u8 = 4;
pub const RSS_HASH_TYPE_UDP_IPV4: u8 = 5;
pub const RSS_HASH_TYPE_UDP_IPV6: u8 = 6;
pub const MAX_RSS_HASH_TYPE: u8 = 7;

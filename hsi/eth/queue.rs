// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Ethernet descriptors and completions.

use crate::common::ParsingAndErrFlags;
use crate::Field;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

pub const ETH_HSI_VER_MAJOR: u32 = 3;
pub const ETH_HSI_VER_MINOR: u32 = 11;
pub const ETH_RX_NUM_NEXT_PAGE_BDS: u32 = 2;
pub const ETH_TX_MIN_BDS_PER_NON_LSO_PKT: u32 = 1;
pub const ETH_TX_MAX_BDS_PER_NON_LSO_PACKET: u32 = 18;
pub const ETH_TX_MAX_BDS_PER_LSO_PACKET: u32 = 255;
pub const ETH_TX_MIN_BDS_PER_LSO_PKT: u32 = 3;
pub const ETH_TX_MAX_NON_LSO_PKT_LEN: u32 = 9672;
pub const ETH_RX_BD_THRESHOLD: u32 = 16;
pub const ETH_NUM_VLAN_FILTERS: u32 = 512;
pub const QED_ETH_VF_NUM_VLAN_FILTERS: u32 = 2;
pub const ETH_MULTICAST_BIN_FROM_MAC_SEED: u32 = 0;
pub const ETH_MULTICAST_MAC_BINS_IN_REGS: u32 = 8;
pub const ETH_RSS_ENGINE_NUM_K2: u32 = 207;
pub const ETH_RSS_ENGINE_NUM_BB: u32 = 127;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthTx1stBdFlags {
    pub bitfields: u8,
}

pub const ETH_TX_1ST_BD_FLAGS_START_BD: Field<u8> = Field::new(0x1, 0);
pub const ETH_TX_1ST_BD_FLAGS_IP_CSUM: Field<u8> = Field::new(0x1, 2);
pub const ETH_TX_1ST_BD_FLAGS_L4_CSUM: Field<u8> = Field::new(0x1, 3);
pub const ETH_TX_1ST_BD_FLAGS_VLAN_INSERTION: Field<u8> = Field::new(0x1, 4);
pub const ETH_TX_1ST_BD_FLAGS_LSO: Field<u8> = Field::new(0x1, 5);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthTxData1stBd {
    pub vlan: U16,
    pub nbds: u8,
    pub bd_flags: EthTx1stBdFlags,
    pub bitfields: U16,
}

pub const ETH_TX_DATA_1ST_BD_TUNN_FLAG: Field<u16> = Field::new(0x1, 0);
pub const ETH_TX_DATA_1ST_BD_PKT_LEN: Field<u16> = Field::new(0x3fff, 2);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthTunnelParsingFlags {
    pub flags: u8,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthPmdFlowFlags {
    pub flags: u8,
}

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

pub const ETH_RX_CQE_TYPE_REGULAR: u8 = 1;
pub const ETH_RX_CQE_TYPE_SLOW_PATH: u8 = 2;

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

pub const ETH_TX_DATA_3RD_BD_HDR_NBD: Field<u16> = Field::new(0xf, 4);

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

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthTxBd {
    pub addr: U64,
    pub nbytes: U16,
    pub data: EthTxDataBd,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthDbData {
    pub params: u8,
    pub agg_flags: u8,
    pub bd_prod: U16,
}

pub const ETH_DB_DATA_DEST: Field<u8> = Field::new(0x3, 0);
pub const ETH_DB_DATA_AGG_CMD: Field<u8> = Field::new(0x3, 2);
pub const ETH_DB_DATA_AGG_VAL_SEL: Field<u8> = Field::new(0x3, 6);

pub const RSS_HASH_TYPE_DEFAULT: u8 = 0;
pub const RSS_HASH_TYPE_IPV4: u8 = 1;
pub const RSS_HASH_TYPE_TCP_IPV4: u8 = 2;
pub const RSS_HASH_TYPE_IPV6: u8 = 3;
pub const RSS_HASH_TYPE_TCP_IPV6: u8 = 4;
pub const RSS_HASH_TYPE_UDP_IPV4: u8 = 5;
pub const RSS_HASH_TYPE_UDP_IPV6: u8 = 6;

pub const ETH_TX_1ST_BD_FLAGS_TUNN_IP_CSUM: Field<u8> = Field::new(0x1, 6);
pub const ETH_TX_1ST_BD_FLAGS_TUNN_L4_CSUM: Field<u8> = Field::new(0x1, 7);
pub const ETH_TUNNEL_PARSING_FLAGS_TYPE: Field<u8> = Field::new(0x3, 0);
pub const ETH_TUNNEL_PARSING_FLAGS_IPV4_FRAGMENT: Field<u8> = Field::new(0x1, 6);
pub const ETH_RX_TUNN_GENEVE: u8 = 1;
pub const ETH_RX_TUNN_GRE: u8 = 2;
pub const ETH_RX_TUNN_VXLAN: u8 = 3;
pub const ETH_RX_CQE_TYPE_TPA_START: u8 = 3;
pub const ETH_RX_CQE_TYPE_TPA_CONT: u8 = 4;
pub const ETH_RX_CQE_TYPE_TPA_END: u8 = 5;
pub const ETH_TPA_MAX_AGGS_NUM: u32 = 0x40;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthFastPathRxTpaStartCqe {
    pub r#type: u8,
    pub bitfields: u8,
    pub seg_len: U16,
    pub pars_flags: ParsingAndErrFlags,
    pub vlan_tag: U16,
    pub rss_hash: U32,
    pub len_on_first_bd: U16,
    pub placement_offset: u8,
    pub tunnel_pars_flags: EthTunnelParsingFlags,
    pub tpa_agg_index: u8,
    pub header_len: u8,
    pub bw_ext_bd_len_list: [U16; 2],
    pub reserved2: U16,
    pub flow_id_or_resource_id: U32,
    pub reserved: [u8; 3],
    pub pmd_flags: EthPmdFlowFlags,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthFastPathRxTpaContCqe {
    pub r#type: u8,
    pub tpa_agg_index: u8,
    pub len_list: [U16; 6],
    pub reserved: u8,
    pub reserved1: u8,
    pub reserved2: [U16; 6],
    pub reserved3: [u8; 3],
    pub pmd_flags: EthPmdFlowFlags,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthFastPathRxTpaEndCqe {
    pub r#type: u8,
    pub tpa_agg_index: u8,
    pub total_packet_len: U16,
    pub num_of_bds: u8,
    pub end_reason: u8,
    pub num_of_coalesced_segs: U16,
    pub ts_delta: U32,
    pub len_list: [U16; 4],
    pub reserved3: [U16; 4],
    pub reserved1: U16,
    pub reserved2: u8,
    pub pmd_flags: EthPmdFlowFlags,
}

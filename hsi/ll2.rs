// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Light L2 queues.

use crate::common::{ParsingAndErrFlags, ParsingErrFlags};
use crate::Field;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

pub const LL2_DROP_PACKET: u8 = 0;

pub const LL2_OK: u8 = 0;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct CoreLl2RxProd {
    pub bd_prod: U16,
    pub cqe_prod: U16,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct CorePwmProdUpdateData {
    pub icid: U16,
    pub reserved0: u8,
    pub params: u8,
    pub prod: CoreLl2RxProd,
}

pub const CORE_PWM_PROD_UPDATE_DATA_AGG_CMD: Field<u8> = Field::new(0x3, 0);

pub const CORE_RAMROD_RX_QUEUE_START: u8 = 1;
pub const CORE_RAMROD_TX_QUEUE_START: u8 = 2;
pub const CORE_RAMROD_RX_QUEUE_STOP: u8 = 3;
pub const CORE_RAMROD_TX_QUEUE_STOP: u8 = 4;
pub const CORE_RAMROD_RX_QUEUE_FLUSH: u8 = 5;

pub const CORE_ROCE: u8 = 0;
pub const CORE_RROCE: u8 = 1;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct CoreRxActionOnError {
    pub error_type: u8,
}

pub const CORE_RX_ACTION_ON_ERROR_PACKET_TOO_BIG: Field<u8> = Field::new(0x3, 0);
pub const CORE_RX_ACTION_ON_ERROR_NO_BUFF: Field<u8> = Field::new(0x3, 2);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct CoreRxBdWithBuffLen {
    pub addr: U64,
    pub buff_length: U16,
    pub reserved: [U16; 3],
}

pub type CoreRxBdUnion = [u8; 16];

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct CoreRxCqeOpaqueData {
    pub data: [U32; 2],
}

pub const CORE_RX_CQE_TYPE_REGULAR: u8 = 1;
pub const CORE_RX_CQE_TYPE_GSI_OFFLOAD: u8 = 2;
pub const CORE_RX_CQE_TYPE_SLOW_PATH: u8 = 3;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct CoreRxFastPathCqe {
    pub r#type: u8,
    pub placement_offset: u8,
    pub parse_flags: ParsingAndErrFlags,
    pub packet_length: U16,
    pub vlan: U16,
    pub opaque_data: CoreRxCqeOpaqueData,
    pub err_flags: ParsingErrFlags,
    pub packet_source: u8,
    pub reserved0: u8,
    pub reserved1: [U32; 3],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct CoreRxGsiOffloadCqe {
    pub r#type: u8,
    pub data_length_error: u8,
    pub parse_flags: ParsingAndErrFlags,
    pub data_length: U16,
    pub vlan: U16,
    pub src_mac_addrhi: U32,
    pub src_mac_addrlo: U16,
    pub qp_id: U16,
    pub src_qp: U32,
    pub opaque_data: CoreRxCqeOpaqueData,
    pub packet_source: u8,
    pub reserved: [u8; 3],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct CoreRxSlowPathCqe {
    pub r#type: u8,
    pub ramrod_cmd_id: u8,
    pub echo: U16,
    pub opaque_data: CoreRxCqeOpaqueData,
    pub reserved1: [U32; 5],
}

pub type CoreRxCqeUnion = [u8; 32];

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct CoreRxStartRamrodData {
    pub bd_base: U64,
    pub cqe_pbl_addr: U64,
    pub mtu: U16,
    pub sb_id: U16,
    pub sb_index: u8,
    pub complete_cqe_flg: u8,
    pub complete_event_flg: u8,
    pub drop_ttl0_flg: u8,
    pub num_of_pbl_pages: U16,
    pub inner_vlan_stripping_en: u8,
    pub report_outer_vlan: u8,
    pub queue_id: u8,
    pub main_func_queue: u8,
    pub mf_si_bcast_accept_all: u8,
    pub mf_si_mcast_accept_all: u8,
    pub action_on_error: CoreRxActionOnError,
    pub gsi_offload_flag: u8,
    pub vport_id_valid: u8,
    pub vport_id: u8,
    pub zero_prod_flg: u8,
    pub wipe_inner_vlan_pri_en: u8,
    pub reserved: [u8; 2],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct CoreRxStopRamrodData {
    pub complete_cqe_flg: u8,
    pub complete_event_flg: u8,
    pub queue_id: u8,
    pub reserved1: u8,
    pub reserved2: [U16; 2],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct CoreTxBdData {
    pub as_bitfield: U16,
}

pub const CORE_TX_BD_DATA_FORCE_VLAN_MODE: Field<u16> = Field::new(0x1, 0);
pub const CORE_TX_BD_DATA_VLAN_INSERTION: Field<u16> = Field::new(0x1, 1);
pub const CORE_TX_BD_DATA_START_BD: Field<u16> = Field::new(0x1, 2);
pub const CORE_TX_BD_DATA_IP_CSUM: Field<u16> = Field::new(0x1, 3);
pub const CORE_TX_BD_DATA_L4_CSUM: Field<u16> = Field::new(0x1, 4);
pub const CORE_TX_BD_DATA_L4_PROTOCOL: Field<u16> = Field::new(0x1, 6);
pub const CORE_TX_BD_DATA_NBDS: Field<u16> = Field::new(0xf, 8);
pub const CORE_TX_BD_DATA_ROCE_FLAV: Field<u16> = Field::new(0x1, 12);
pub const CORE_TX_BD_DATA_IP_LEN: Field<u16> = Field::new(0x1, 13);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct CoreTxBd {
    pub addr: U64,
    pub nbytes: U16,
    pub nw_vlan_or_lb_echo: U16,
    pub bd_data: CoreTxBdData,
    pub bitfield1: U16,
}

pub const CORE_TX_BD_L4_HDR_OFFSET_W: Field<u16> = Field::new(0x3fff, 0);
pub const CORE_TX_BD_TX_DST: Field<u16> = Field::new(0x3, 14);

pub const CORE_TX_DEST_NW: u8 = 0;
pub const CORE_TX_DEST_LB: u8 = 1;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct CoreTxStartRamrodData {
    pub pbl_base_addr: U64,
    pub mtu: U16,
    pub sb_id: U16,
    pub sb_index: u8,
    pub stats_en: u8,
    pub stats_id: u8,
    pub conn_type: u8,
    pub pbl_size: U16,
    pub qm_pq_id: U16,
    pub gsi_offload_flag: u8,
    pub ctx_stats_en: u8,
    pub vport_id_valid: u8,
    pub vport_id: u8,
    pub enforce_security_flag: u8,
    pub reserved: [u8; 7],
}

pub const DONT_UPDATE_DCB_DSCP: u8 = 0;
pub const UPDATE_DCB: u8 = 1;

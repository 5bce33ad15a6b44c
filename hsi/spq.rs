// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! The slow-path queue, the event queue and the common ramrods.

use crate::Field;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

pub const COMMON_EVENT_PF_START: u8 = 0;
pub const COMMON_EVENT_PF_STOP: u8 = 1;
pub const COMMON_EVENT_PF_UPDATE: u8 = 6;
pub const COMMON_EVENT_RL_UPDATE: u8 = 8;
pub const COMMON_EVENT_EMPTY: u8 = 9;

pub const COMMON_RAMROD_PF_START: u8 = 1;
pub const COMMON_RAMROD_PF_STOP: u8 = 2;
pub const COMMON_RAMROD_VF_START: u8 = 3;
pub const COMMON_RAMROD_PF_UPDATE: u8 = 5;
pub const COMMON_RAMROD_RL_UPDATE: u8 = 6;
pub const COMMON_RAMROD_EMPTY: u8 = 7;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EventRingEntry {
    pub protocol_id: u8,
    pub opcode: u8,
    pub reserved0: u8,
    pub vf_id: u8,
    pub echo: U16,
    pub fw_return_code: u8,
    pub flags: u8,
    pub data: [u8; 8],
}

pub const EVENT_RING_ENTRY_ASYNC: Field<u8> = Field::new(0x1, 0);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct HsiFpVerStruct {
    pub minor_ver_arr: [u8; 2],
    pub major_ver_arr: [u8; 2],
}

pub const IWARP_LL2_IN_ORDER_TX_QUEUE: u8 = 1;
pub const IWARP_LL2_ALIGNED_TX_QUEUE: u8 = 2;
pub const IWARP_LL2_ALIGNED_RIGHT_TRIMMED_TX_QUEUE: u8 = 3;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct VlanHeader {
    pub tpid: U16,
    pub tci: U16,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct OuterTagConfigStruct {
    pub enable_stag_pri_change: u8,
    pub pri_map_valid: u8,
    pub reserved: [u8; 2],
    pub outer_tag: VlanHeader,
    pub inner_to_outer_pri_map: [u8; 8],
}

pub const PERSONALITY_RDMA_AND_ETH: u8 = 3;
pub const PERSONALITY_ETH: u8 = 6;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct PfStartTunnelConfig {
    pub set_vxlan_udp_port_flg: u8,
    pub set_geneve_udp_port_flg: u8,
    pub set_no_inner_l2_vxlan_udp_port_flg: u8,
    pub tunnel_clss_vxlan: u8,
    pub tunnel_clss_l2geneve: u8,
    pub tunnel_clss_ipgeneve: u8,
    pub tunnel_clss_l2gre: u8,
    pub tunnel_clss_ipgre: u8,
    pub vxlan_udp_port: U16,
    pub geneve_udp_port: U16,
    pub no_inner_l2_vxlan_udp_port: U16,
    pub reserved: [U16; 3],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct PfStartRamrodData {
    pub event_ring_pbl_addr: U64,
    pub consolid_q_pbl_base_addr: U64,
    pub tunnel_config: PfStartTunnelConfig,
    pub event_ring_sb_id: U16,
    pub base_vf_id: u8,
    pub num_vfs: u8,
    pub event_ring_num_pages: u8,
    pub event_ring_sb_index: u8,
    pub path_id: u8,
    pub warning_as_error: u8,
    pub dont_log_ramrods: u8,
    pub personality: u8,
    pub log_type_mask: U16,
    pub mf_mode: u8,
    pub integ_phase: u8,
    pub allow_npar_tx_switching: u8,
    pub reserved0: u8,
    pub hsi_fp_ver: HsiFpVerStruct,
    pub outer_tag_config: OuterTagConfigStruct,
    pub pf_fp_err_mode: u8,
    pub consolid_q_num_pages: u8,
    pub reserved: [u8; 6],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct ProtocolDcbData {
    pub dcb_enable_flag: u8,
    pub dscp_enable_flag: u8,
    pub dcb_priority: u8,
    pub dcb_tc: u8,
    pub dscp_val: u8,
    pub dcb_dont_add_vlan0: u8,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct PfUpdateTunnelConfig {
    pub update_rx_pf_clss: u8,
    pub update_rx_def_ucast_clss: u8,
    pub update_rx_def_non_ucast_clss: u8,
    pub set_vxlan_udp_port_flg: u8,
    pub set_geneve_udp_port_flg: u8,
    pub set_no_inner_l2_vxlan_udp_port_flg: u8,
    pub tunnel_clss_vxlan: u8,
    pub tunnel_clss_l2geneve: u8,
    pub tunnel_clss_ipgeneve: u8,
    pub tunnel_clss_l2gre: u8,
    pub tunnel_clss_ipgre: u8,
    pub reserved: u8,
    pub vxlan_udp_port: U16,
    pub geneve_udp_port: U16,
    pub no_inner_l2_vxlan_udp_port: U16,
    pub reserved1: [U16; 3],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct PfUpdateRamrodData {
    pub update_eth_dcb_data_mode: u8,
    pub update_fcoe_dcb_data_mode: u8,
    pub update_iscsi_dcb_data_mode: u8,
    pub update_roce_dcb_data_mode: u8,
    pub update_rroce_dcb_data_mode: u8,
    pub update_iwarp_dcb_data_mode: u8,
    pub update_mf_vlan_flag: u8,
    pub update_enable_stag_pri_change: u8,
    pub eth_dcb_data: ProtocolDcbData,
    pub fcoe_dcb_data: ProtocolDcbData,
    pub iscsi_dcb_data: ProtocolDcbData,
    pub roce_dcb_data: ProtocolDcbData,
    pub rroce_dcb_data: ProtocolDcbData,
    pub iwarp_dcb_data: ProtocolDcbData,
    pub mf_vlan: U16,
    pub enable_stag_pri_change: u8,
    pub reserved: u8,
    pub tunnel_config: PfUpdateTunnelConfig,
}

pub const COMMON_ERR_CODE_ERROR: u8 = 1;

pub const ETH_VER_KEY: u8 = 0;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaSentStats {
    pub sent_bytes: U64,
    pub sent_pkts: U64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RamrodHeader {
    pub cid: U32,
    pub cmd_id: u8,
    pub protocol_id: u8,
    pub echo: U16,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaRcvStats {
    pub rcv_bytes: U64,
    pub rcv_pkts: U64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RlUpdateRamrodData {
    pub qcn_update_param_flg: u8,
    pub dcqcn_update_param_flg: u8,
    pub rl_init_flg: u8,
    pub rl_start_flg: u8,
    pub rl_stop_flg: u8,
    pub rl_id_first: u8,
    pub rl_id_last: u8,
    pub rl_dc_qcn_flg: u8,
    pub dcqcn_reset_alpha_on_idle: u8,
    pub rl_bc_stage_th: u8,
    pub rl_timer_stage_th: u8,
    pub reserved1: u8,
    pub rl_bc_rate: U32,
    pub rl_max_rate: U16,
    pub rl_r_ai: U16,
    pub rl_r_hai: U16,
    pub dcqcn_g: U16,
    pub dcqcn_k_us: U32,
    pub dcqcn_timeuot_us: U32,
    pub qcn_timeuot_us: U32,
    pub reserved2: U32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct SlowPathElement {
    pub hdr: RamrodHeader,
    pub data_ptr: U64,
}

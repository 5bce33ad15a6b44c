// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Sections of the shared memory.

use crate::mfw::{
    CoupleModeTeaming, DcbDscpMap, DcbxLocalParams, DcbxMib, GenericIdcMsgS, LldpConfigParamsS,
    LldpReceivedTlvsS, LldpStatusParamsS, LldpSystemTlvsBufferS, PktTypeCnt, PortMfCfg, PortStats,
};
use crate::Field;
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct PublicGlobal {
    pub max_path: u32,
    pub max_ports: u32,
    pub debug_mb_offset: u32,
    pub phymod_dbg_mb_offset: u32,
    pub cmt: CoupleModeTeaming,
    pub internal_temperature: i32,
    pub mfw_ver: u32,
    pub running_bundle_id: u32,
    pub external_temperature: i32,
    pub mdump_reason: u32,
    pub ext_phy_upgrade_fw: u32,
    pub runtime_port_swap_map: [u8; 4],
    pub data_ptr: u32,
    pub data_size: u32,
    pub bmb_error_status_cnt: u32,
    pub bmb_jumbo_frame_cnt: u32,
    pub sent_to_bmc_cnt: u32,
    pub handled_by_mfw: u32,
    pub sent_to_nw_cnt: u32,
    pub to_bmc_kb_per_second: u32,
    pub bcast_dropped_to_bmc_cnt: u32,
    pub mcast_dropped_to_bmc_cnt: u32,
    pub ucast_dropped_to_bmc_cnt: u32,
    pub ncsi_response_failure_cnt: u32,
    pub device_attr: u32,
    pub vpd_warning: u32,
}

pub const MODE_4P: u32 = 4;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct FwFlrMb {
    pub aggint: u32,
    pub opgen_addr: u32,
    pub accum_ack: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct PublicPath {
    pub flr_mb: FwFlrMb,
    pub mcp_vf_disabled: [u32; 6],
    pub process_kill: u32,
}

pub const PROCESS_KILL_COUNTER: Field<u32> = Field::new(0xffff, 0);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct PauseFloodMonitor {
    pub period_cnt: u8,
    pub any_brb_prs_packet_hist: u8,
    pub any_brb_block_is_full_hist: u8,
    pub flags: u8,
    pub num_of_state_changes: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
pub struct PublicPort {
    pub validity_map: u32,
    pub link_status: u32,
    pub link_status1: u32,
    pub ext_phy_fw_version: u32,
    pub drv_phy_cfg_addr: u32,
    pub port_stx: u32,
    pub stat_nig_timer: u32,
    pub port_mf_config: PortMfCfg,
    pub padding_36: [u8; 4],
    pub stats: PortStats,
    pub media_type: u32,
    pub lfa_status: u32,
    pub link_change_count: u32,
    pub lldp_config_params: [LldpConfigParamsS; 3],
    pub lldp_status_params: [LldpStatusParamsS; 3],
    pub system_lldp_tlvs_buf: LldpSystemTlvsBufferS,
    pub local_admin_dcbx_mib: DcbxLocalParams,
    pub remote_dcbx_mib: DcbxMib,
    pub operational_dcbx_mib: DcbxMib,
    pub fc_npiv_nvram_tbl_addr: u32,
    pub fc_npiv_nvram_tbl_size: u32,
    pub transceiver_data: u32,
    pub wol_info: u32,
    pub wol_pkt_len: u32,
    pub wol_pkt_details: u32,
    pub dcb_dscp_map: DcbDscpMap,
    pub eee_status: u32,
    pub eee_remote: u32,
    pub module_info: u32,
    pub oem_cfg_port: u32,
    pub lldp_received_tlvs: [LldpReceivedTlvsS; 3],
    pub system_lldp_tlvs_buf2: [u32; 32],
    pub phy_module_temperature: u32,
    pub nig_reg_stat_rx_bmb_packet: u32,
    pub nig_reg_rx_llh_ncsi_mcp_mask: u32,
    pub nig_reg_rx_llh_ncsi_mcp_mask_2: u32,
    pub pause_flood_monitor: PauseFloodMonitor,
    pub nig_drain_cnt: u32,
    pub padding_3228: [u8; 4],
    pub pkt_tc_priority_cnt: PktTypeCnt,
}

pub const LINK_STATUS_LINK_UP: u32 = 1;
pub const LINK_STATUS_SPEED_AND_DUPLEX_MASK: u32 = 0x1e;
pub const LINK_STATUS_SPEED_AND_DUPLEX_1000THD: u32 = 2;
pub const LINK_STATUS_SPEED_AND_DUPLEX_1000TFD: u32 = 4;
pub const LINK_STATUS_SPEED_AND_DUPLEX_10G: u32 = 6;
pub const LINK_STATUS_SPEED_AND_DUPLEX_20G: u32 = 8;
pub const LINK_STATUS_SPEED_AND_DUPLEX_40G: u32 = 0xa;
pub const LINK_STATUS_SPEED_AND_DUPLEX_50G: u32 = 0xc;
pub const LINK_STATUS_SPEED_AND_DUPLEX_100G: u32 = 0xe;
pub const LINK_STATUS_SPEED_AND_DUPLEX_25G: u32 = 0x10;
pub const LINK_STATUS_AUTO_NEGOTIATE_ENABLED: u32 = 0x20;
pub const LINK_STATUS_AUTO_NEGOTIATE_COMPLETE: u32 = 0x40;
pub const MEDIA_SFPP_10G_FIBER: u32 = 1;
pub const MEDIA_XFP_FIBER: u32 = 2;
pub const MEDIA_DA_TWINAX: u32 = 3;
pub const MEDIA_BASE_T: u32 = 4;
pub const MEDIA_SFP_1G_FIBER: u32 = 5;
pub const MEDIA_MODULE_FIBER: u32 = 6;
pub const MEDIA_KR: u32 = 0xf0;
pub const ETH_TRANSCEIVER_STATE: Field<u32> = Field::new(0xff, 0);
pub const ETH_TRANSCEIVER_STATE_PRESENT: u32 = 1;
pub const ETH_TRANSCEIVER_TYPE: Field<u32> = Field::new(0xff, 8);
pub const ETH_TRANSCEIVER_TYPE_25G_CA_N: u32 = 0x16;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct DrvVersionStc {
    pub version: u32,
    pub name: [u8; 12],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct PublicFunc {
    pub iscsi_boot_signature: u32,
    pub iscsi_boot_block_offset: u32,
    pub mtu_size: u32,
    pub c2s_pcp_map_lower: u32,
    pub c2s_pcp_map_upper: u32,
    pub c2s_pcp_map_default: u32,
    pub generic_idc_msg: GenericIdcMsgS,
    pub num_of_msix: u32,
    pub config: u32,
    pub status: u32,
    pub mac_upper: u32,
    pub mac_lower: u32,
    pub fcoe_wwn_port_name_upper: u32,
    pub fcoe_wwn_port_name_lower: u32,
    pub fcoe_wwn_node_name_upper: u32,
    pub fcoe_wwn_node_name_lower: u32,
    pub ovlan_stag: u32,
    pub pf_allocation: u32,
    pub preserve_data: u32,
    pub driver_last_activity_ts: u32,
    pub drv_ack_vf_disabled: [u32; 6],
    pub drv_id: u32,
    pub oem_cfg_func: u32,
    pub drv_ver: DrvVersionStc,
}

pub const FUNC_MF_CFG_PROTOCOL: Field<u32> = Field::new(0xf, 4);
pub const FUNC_MF_CFG_PROTOCOL_ETHERNET: u32 = 0;
pub const FUNC_MF_CFG_PROTOCOL_ISCSI: u32 = 0x10;
pub const FUNC_MF_CFG_MIN_BW: Field<u32> = Field::new(0xff, 8);
pub const FUNC_MF_CFG_MAX_BW: Field<u32> = Field::new(0xff, 16);
pub const FUNC_STATUS_VIRTUAL_LINK_UP: u32 = 1;
pub const FUNC_MF_CFG_OV_STAG: Field<u32> = Field::new(0xffff, 0);
pub const FUNC_MF_CFG_OV_STAG_DEFAULT: u32 = 0xffff;
pub const DRV_ID_PDA_COMP_VER: Field<u32> = Field::new(0xffff, 0);
pub const LOAD_REQ_HSI_VERSION: u32 = 2;
pub const DRV_ID_MCP_HSI_VER: Field<u32> = Field::new(0xff, 16);
pub const DRV_ID_DRV_TYPE_LINUX: u32 = 0x1000000;

pub const LINK_STATUS_LINK_PARTNER_1000TFD_CAPABLE: u32 = 0x200;
pub const LINK_STATUS_LINK_PARTNER_10G_CAPABLE: u32 = 0x800;
pub const LINK_STATUS_LINK_PARTNER_20G_CAPABLE: u32 = 0x1000;
pub const LINK_STATUS_LINK_PARTNER_25G_CAPABLE: u32 = 0x10000;
pub const LINK_STATUS_LINK_PARTNER_40G_CAPABLE: u32 = 0x2000;
pub const LINK_STATUS_LINK_PARTNER_50G_CAPABLE: u32 = 0x4000;
pub const LINK_STATUS_LINK_PARTNER_100G_CAPABLE: u32 = 0x8000;
pub const LINK_STATUS_LINK_PARTNER_SYMMETRIC_PAUSE: u32 = 0x40000;
pub const LINK_STATUS_LINK_PARTNER_ASYMMETRIC_PAUSE: u32 = 0x80000;
pub const LINK_STATUS_FEC_MODE_MASK: u32 = 0x38000000;
pub const LINK_STATUS_FEC_MODE_NONE: u32 = 0;
pub const LINK_STATUS_FEC_MODE_FIRECODE_CL74: u32 = 0x8000000;
pub const LINK_STATUS_FEC_MODE_RS_CL91: u32 = 0x10000000;
pub const EEE_ACTIVE_BIT: u32 = 1;
pub const EEE_LD_ADV_STATUS: Field<u32> = Field::new(0xf, 4);
pub const EEE_LP_ADV_STATUS: Field<u32> = Field::new(0xf, 8);
pub const EEE_SUPPORTED_SPEED: Field<u32> = Field::new(0xf, 12);
pub const EEE_1G_ADV: u32 = 2;
pub const EEE_10G_ADV: u32 = 4;
pub const ETH_TRANSCEIVER_TYPE_100G_CR4: u32 = 20;
pub const OEM_CFG_CHANNEL_TYPE: Field<u32> = Field::new(0x3, 0);
pub const OEM_CFG_CHANNEL_TYPE_STAGGED: u32 = 2;
pub const OEM_CFG_SCHED_TYPE: Field<u32> = Field::new(0x3, 2);
pub const OEM_CFG_SCHED_TYPE_ETS: u32 = 1;
pub const OEM_CFG_SCHED_TYPE_VNIC_BW: u32 = 2;
pub const OEM_CFG_FUNC_TC: Field<u32> = Field::new(0xf, 0);
pub const OEM_CFG_FUNC_HOST_PRI_CTRL: Field<u32> = Field::new(0x3, 4);
pub const OEM_CFG_FUNC_HOST_PRI_CTRL_VNIC: u32 = 1;
pub const OEM_CFG_FUNC_HOST_PRI_CTRL_OS: u32 = 2;

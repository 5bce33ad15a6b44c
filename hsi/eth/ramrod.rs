// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Ethernet ramrods.

use crate::Field;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

pub const ETH_OK: u8 = 0;
pub const ETH_FILTERS_MAC_ADD_FAIL_DUP_MTT2: u8 = 3;
pub const ETH_FILTERS_MAC_ADD_FAIL_DUP_STT2: u8 = 4;
pub const ETH_FILTERS_MAC_DEL_FAIL_NOF: u8 = 5;
pub const ETH_FILTERS_VLAN_ADD_FAIL_FULL: u8 = 9;
pub const ETH_FILTERS_VLAN_ADD_FAIL_DUP: u8 = 10;
pub const ETH_FILTERS_VLAN_DEL_FAIL_NOF: u8 = 11;

pub const ETH_EVENT_VPORT_START: u8 = 1;
pub const ETH_EVENT_VPORT_UPDATE: u8 = 2;
pub const ETH_EVENT_VPORT_STOP: u8 = 3;
pub const ETH_EVENT_TX_QUEUE_START: u8 = 4;
pub const ETH_EVENT_TX_QUEUE_STOP: u8 = 5;
pub const ETH_EVENT_RX_QUEUE_START: u8 = 6;
pub const ETH_EVENT_RX_QUEUE_STOP: u8 = 8;
pub const ETH_EVENT_FILTERS_UPDATE: u8 = 9;

pub const ETH_FILTER_ACTION_REMOVE: u8 = 1;
pub const ETH_FILTER_ACTION_ADD: u8 = 2;
pub const ETH_FILTER_ACTION_REMOVE_ALL: u8 = 3;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthFilterCmd {
    pub r#type: u8,
    pub vport_id: u8,
    pub action: u8,
    pub reserved0: u8,
    pub vni: U32,
    pub mac_lsb: U16,
    pub mac_mid: U16,
    pub mac_msb: U16,
    pub vlan_id: U16,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthFilterCmdHeader {
    pub rx: u8,
    pub tx: u8,
    pub cmd_cnt: u8,
    pub assert_on_error: u8,
    pub reserved1: [u8; 4],
}

pub const ETH_FILTER_TYPE_MAC: u8 = 1;
pub const ETH_FILTER_TYPE_VLAN: u8 = 2;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthInToInPriMapCfg {
    pub inner_vlan_pri_remap_en: u8,
    pub reserved: [u8; 7],
    pub non_rdma_in_to_in_pri_map: [u8; 8],
    pub rdma_in_to_in_pri_map: [u8; 8],
}

pub const ETH_RAMROD_VPORT_START: u8 = 1;
pub const ETH_RAMROD_VPORT_UPDATE: u8 = 2;
pub const ETH_RAMROD_VPORT_STOP: u8 = 3;
pub const ETH_RAMROD_RX_QUEUE_START: u8 = 4;
pub const ETH_RAMROD_RX_QUEUE_STOP: u8 = 5;
pub const ETH_RAMROD_TX_QUEUE_START: u8 = 6;
pub const ETH_RAMROD_TX_QUEUE_STOP: u8 = 7;
pub const ETH_RAMROD_FILTERS_UPDATE: u8 = 8;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthTxErrVals {
    pub values: U16,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
pub struct EthVportRssConfig {
    pub capabilities: U16,
    pub rss_id: u8,
    pub rss_mode: u8,
    pub update_rss_key: u8,
    pub update_rss_ind_table: u8,
    pub update_rss_capabilities: u8,
    pub tbl_size: u8,
    pub ind_table_mask_valid: u8,
    pub reserved2: [u8; 3],
    pub indirection_table: [U16; 128],
    pub ind_table_mask: [U32; 4],
    pub rss_key: [U32; 10],
    pub reserved3: U32,
}

pub const ETH_VPORT_RSS_CONFIG_IPV4_CAPABILITY: Field<u16> = Field::new(0x1, 0);
pub const ETH_VPORT_RSS_CONFIG_IPV6_CAPABILITY: Field<u16> = Field::new(0x1, 1);
pub const ETH_VPORT_RSS_CONFIG_IPV4_TCP_CAPABILITY: Field<u16> = Field::new(0x1, 2);
pub const ETH_VPORT_RSS_CONFIG_IPV6_TCP_CAPABILITY: Field<u16> = Field::new(0x1, 3);
pub const ETH_VPORT_RSS_CONFIG_IPV4_UDP_CAPABILITY: Field<u16> = Field::new(0x1, 4);
pub const ETH_VPORT_RSS_CONFIG_IPV6_UDP_CAPABILITY: Field<u16> = Field::new(0x1, 5);

pub const ETH_VPORT_RSS_MODE_REGULAR: u8 = 1;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthVportRxMode {
    pub state: U16,
}

pub const ETH_VPORT_RX_MODE_UCAST_DROP_ALL: Field<u16> = Field::new(0x1, 0);
pub const ETH_VPORT_RX_MODE_UCAST_ACCEPT_ALL: Field<u16> = Field::new(0x1, 1);
pub const ETH_VPORT_RX_MODE_UCAST_ACCEPT_UNMATCHED: Field<u16> = Field::new(0x1, 2);
pub const ETH_VPORT_RX_MODE_MCAST_DROP_ALL: Field<u16> = Field::new(0x1, 3);
pub const ETH_VPORT_RX_MODE_MCAST_ACCEPT_ALL: Field<u16> = Field::new(0x1, 4);
pub const ETH_VPORT_RX_MODE_BCAST_ACCEPT_ALL: Field<u16> = Field::new(0x1, 5);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthVportTpaParam {
    pub tpa_ipv4_en_flg: u8,
    pub tpa_ipv6_en_flg: u8,
    pub tpa_ipv4_tunn_en_flg: u8,
    pub tpa_ipv6_tunn_en_flg: u8,
    pub tpa_pkt_split_flg: u8,
    pub tpa_hdr_data_split_flg: u8,
    pub tpa_gro_consistent_flg: u8,
    pub tpa_max_aggs_num: u8,
    pub tpa_max_size: U16,
    pub tpa_min_size_to_start: U16,
    pub tpa_min_size_to_cont: U16,
    pub max_buff_num: u8,
    pub reserved: u8,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthVportTxMode {
    pub state: U16,
}

pub const ETH_VPORT_TX_MODE_UCAST_ACCEPT_ALL: Field<u16> = Field::new(0x1, 1);
pub const ETH_VPORT_TX_MODE_MCAST_ACCEPT_ALL: Field<u16> = Field::new(0x1, 3);
pub const ETH_VPORT_TX_MODE_BCAST_ACCEPT_ALL: Field<u16> = Field::new(0x1, 4);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RxQueueStartRamrodData {
    pub rx_queue_id: U16,
    pub num_of_pbl_pages: U16,
    pub bd_max_bytes: U16,
    pub sb_id: U16,
    pub sb_index: u8,
    pub vport_id: u8,
    pub default_rss_queue_flg: u8,
    pub complete_cqe_flg: u8,
    pub complete_event_flg: u8,
    pub stats_counter_id: u8,
    pub pin_context: u8,
    pub pxp_tph_valid_bd: u8,
    pub pxp_tph_valid_pkt: u8,
    pub pxp_st_hint: u8,
    pub pxp_st_index: U16,
    pub pmd_mode: u8,
    pub notify_en: u8,
    pub toggle_val: u8,
    pub vf_rx_prod_index: u8,
    pub vf_rx_prod_use_zone_a: u8,
    pub reserved: [u8; 5],
    pub reserved1: U16,
    pub cqe_pbl_addr: U64,
    pub bd_base: U64,
    pub reserved2: U64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RxQueueStopRamrodData {
    pub rx_queue_id: U16,
    pub complete_cqe_flg: u8,
    pub complete_event_flg: u8,
    pub vport_id: u8,
    pub reserved: [u8; 3],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct TxQueueStartRamrodData {
    pub sb_id: U16,
    pub sb_index: u8,
    pub vport_id: u8,
    pub reserved0: u8,
    pub stats_counter_id: u8,
    pub qm_pq_id: U16,
    pub flags: u8,
    pub pxp_st_hint: u8,
    pub pxp_tph_valid_bd: u8,
    pub pxp_tph_valid_pkt: u8,
    pub pxp_st_index: U16,
    pub comp_agg_size: u8,
    pub reserved3: u8,
    pub queue_zone_id: U16,
    pub reserved2: U16,
    pub pbl_size: U16,
    pub tx_queue_id: U16,
    pub same_as_last_id: U16,
    pub reserved: [U16; 3],
    pub pbl_base_addr: U64,
    pub bd_cons_address: U64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct VportFilterUpdateRamrodData {
    pub filter_cmd_hdr: EthFilterCmdHeader,
    pub filter_cmds: [EthFilterCmd; 10],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct VportStartRamrodData {
    pub vport_id: u8,
    pub sw_fid: u8,
    pub mtu: U16,
    pub drop_ttl0_en: u8,
    pub inner_vlan_removal_en: u8,
    pub rx_mode: EthVportRxMode,
    pub tx_mode: EthVportTxMode,
    pub tpa_param: EthVportTpaParam,
    pub default_vlan: U16,
    pub tx_switching_en: u8,
    pub anti_spoofing_en: u8,
    pub default_vlan_en: u8,
    pub handle_ptp_pkts: u8,
    pub silent_vlan_removal_en: u8,
    pub untagged: u8,
    pub tx_err_behav: EthTxErrVals,
    pub zero_placement_offset: u8,
    pub ctl_frame_mac_check_en: u8,
    pub ctl_frame_ethtype_check_en: u8,
    pub reserved0: u8,
    pub reserved1: u8,
    pub tx_dst_port_mode_config: u8,
    pub dst_vport_id: u8,
    pub tx_dst_port_mode: u8,
    pub dst_vport_id_valid: u8,
    pub wipe_inner_vlan_pri_en: u8,
    pub reserved2: [u8; 2],
    pub in_to_in_vlan_pri_map_cfg: EthInToInPriMapCfg,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct VportStopRamrodData {
    pub vport_id: u8,
    pub reserved: [u8; 7],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct VportUpdateRamrodDataCmn {
    pub vport_id: u8,
    pub update_rx_active_flg: u8,
    pub rx_active_flg: u8,
    pub update_tx_active_flg: u8,
    pub tx_active_flg: u8,
    pub update_rx_mode_flg: u8,
    pub update_tx_mode_flg: u8,
    pub update_approx_mcast_flg: u8,
    pub update_rss_flg: u8,
    pub update_inner_vlan_removal_en_flg: u8,
    pub inner_vlan_removal_en: u8,
    pub update_tpa_param_flg: u8,
    pub update_tpa_en_flg: u8,
    pub update_tx_switching_en_flg: u8,
    pub tx_switching_en: u8,
    pub update_anti_spoofing_en_flg: u8,
    pub anti_spoofing_en: u8,
    pub update_handle_ptp_pkts: u8,
    pub handle_ptp_pkts: u8,
    pub update_default_vlan_en_flg: u8,
    pub default_vlan_en: u8,
    pub update_default_vlan_flg: u8,
    pub default_vlan: U16,
    pub update_accept_any_vlan_flg: u8,
    pub accept_any_vlan: u8,
    pub silent_vlan_removal_en: u8,
    pub update_mtu_flg: u8,
    pub mtu: U16,
    pub update_ctl_frame_checks_en_flg: u8,
    pub ctl_frame_mac_check_en: u8,
    pub ctl_frame_ethtype_check_en: u8,
    pub update_in_to_in_pri_map_mode: u8,
    pub in_to_in_pri_map: [u8; 8],
    pub update_tx_dst_port_mode_flg: u8,
    pub tx_dst_port_mode_config: u8,
    pub dst_vport_id: u8,
    pub tx_dst_port_mode: u8,
    pub dst_vport_id_valid: u8,
    pub reserved: [u8; 1],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct VportUpdateRamrodMcast {
    pub bins: [U32; 8],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
pub struct VportUpdateRamrodData {
    pub common: VportUpdateRamrodDataCmn,
    pub rx_mode: EthVportRxMode,
    pub tx_mode: EthVportTxMode,
    pub reserved: [U32; 3],
    pub tpa_param: EthVportTpaParam,
    pub approx_mcast: VportUpdateRamrodMcast,
    pub rss_config: EthVportRssConfig,
}

pub const ETH_FILTERS_MAC_ADD_FAIL_FULL: u8 = 1;
pub const ETH_RAMROD_RX_UPDATE_GFT_FILTER: u8 = 16;
pub const ETH_EVENT_RX_GFT_UPDATE_FILTER: u8 = 16;
pub const GFT_ADD_FILTER: u8 = 0;
pub const GFT_DELETE_FILTER: u8 = 1;
pub const ETH_GFT_TRASHCAN_VPORT: u16 = 511;
pub const QED_ETH_VF_NUM_MAC_FILTERS: u32 = 1;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RxUpdateGftFilterRamrodData {
    pub pkt_hdr_addr: U64,
    pub pkt_hdr_length: U16,
    pub action_icid: U16,
    pub rx_qid: U16,
    pub flow_id: U16,
    pub vport_id: U16,
    pub action_icid_valid: u8,
    pub rx_qid_valid: u8,
    pub flow_id_valid: u8,
    pub filter_action: u8,
    pub assert_on_error: u8,
    pub inner_vlan_removal_en: u8,
}

pub const GFT_CAM_LINE_MAPPED_VALID: Field<u32> = Field::new(0x1, 0);
pub const GFT_CAM_LINE_MAPPED_PF_ID: Field<u32> = Field::new(0xf, 11);
pub const GFT_CAM_LINE_MAPPED_PF_ID_MASK: Field<u32> = Field::new(0xf, 25);
pub const GFT_RAM_LINE_TUNNEL_DST_PORT: Field<u32> = Field::new(0x1, 6);
pub const GFT_RAM_LINE_TUNNEL_OVER_IP_PROTOCOL: Field<u32> = Field::new(0x1, 9);
pub const GFT_RAM_LINE_ETHERTYPE: Field<u32> = Field::new(0x1, 19);
pub const GFT_RAM_LINE_SRC_PORT: Field<u32> = Field::new(0x1, 31);
pub const GFT_RAM_LINE_DST_PORT: Field<u32> = Field::new(0x1, 30);
pub const GFT_RAM_LINE_DST_IP: Field<u32> = Field::new(0x1, 2);
pub const GFT_RAM_LINE_SRC_IP: Field<u32> = Field::new(0x1, 3);
pub const GFT_RAM_LINE_OVER_IP_PROTOCOL: Field<u32> = Field::new(0x1, 1);
pub const T_ETH_PACKET_MATCH_RFS_EVENTID: u32 = 25;
pub const PARSER_ETH_CONN_CM_HDR: u32 = 0;
pub const PRS_GFT_CAM_LINES_NO_MATCH: u32 = 31;

pub const ETH_FILTERS_GFT_UPDATE_FAIL: u8 = 21;

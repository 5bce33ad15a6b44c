// SPDX-License-Identifier: GPL-2.0-only

//! Ethernet counters.

use zerocopy::little_endian::{U16, U64};
use zerocopy_derive::{FromBytes, Immutable, IntoBytes, KnownLayout};

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct EthMstormPerPfStat {
    pub gre_discard_pkts: U64,
    pub vxlan_discard_pkts: U64,
    pub geneve_discard_pkts: U64,
    pub lb_discard_pkts: U64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct EthMstormPerQueueStat {
    pub ttl0_discard: U64,
    pub packet_too_big_discard: U64,
    pub no_buff_discard: U64,
    pub not_active_discard: U64,
    pub tpa_coalesced_pkts: U64,
    pub tpa_coalesced_events: U64,
    pub tpa_aborts_num: U64,
    pub tpa_coalesced_bytes: U64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct EthPstormPerPfStat {
    pub sent_lb_ucast_bytes: U64,
    pub sent_lb_mcast_bytes: U64,
    pub sent_lb_bcast_bytes: U64,
    pub sent_lb_ucast_pkts: U64,
    pub sent_lb_mcast_pkts: U64,
    pub sent_lb_bcast_pkts: U64,
    pub sent_gre_bytes: U64,
    pub sent_vxlan_bytes: U64,
    pub sent_geneve_bytes: U64,
    pub sent_mpls_bytes: U64,
    pub sent_gre_mpls_bytes: U64,
    pub sent_udp_mpls_bytes: U64,
    pub sent_gre_pkts: U64,
    pub sent_vxlan_pkts: U64,
    pub sent_geneve_pkts: U64,
    pub sent_mpls_pkts: U64,
    pub sent_gre_mpls_pkts: U64,
    pub sent_udp_mpls_pkts: U64,
    pub gre_drop_pkts: U64,
    pub vxlan_drop_pkts: U64,
    pub geneve_drop_pkts: U64,
    pub mpls_drop_pkts: U64,
    pub gre_mpls_drop_pkts: U64,
    pub udp_mpls_drop_pkts: U64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct EthPstormPerQueueStat {
    pub sent_ucast_bytes: U64,
    pub sent_mcast_bytes: U64,
    pub sent_bcast_bytes: U64,
    pub sent_ucast_pkts: U64,
    pub sent_mcast_pkts: U64,
    pub sent_bcast_pkts: U64,
    pub error_drop_pkts: U64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct EthRxRateLimit {
    pub mult: U16,
    pub cnst: U16,
    pub add_sub_cnst: u8,
    pub reserved0: u8,
    pub reserved1: U16,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct EthTstormRssUpdateData {
    pub vport_id: u8,
    pub ind_table_index: u8,
    pub ind_table_value: U16,
    pub reserved1: U16,
    pub reserved: u8,
    pub valid: u8,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct EthUstormPerPfStat {
    pub rcv_lb_ucast_bytes: U64,
    pub rcv_lb_mcast_bytes: U64,
    pub rcv_lb_bcast_bytes: U64,
    pub rcv_lb_ucast_pkts: U64,
    pub rcv_lb_mcast_pkts: U64,
    pub rcv_lb_bcast_pkts: U64,
    pub rcv_gre_bytes: U64,
    pub rcv_vxlan_bytes: U64,
    pub rcv_geneve_bytes: U64,
    pub rcv_gre_pkts: U64,
    pub rcv_vxlan_pkts: U64,
    pub rcv_geneve_pkts: U64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct EthUstormPerQueueStat {
    pub rcv_ucast_bytes: U64,
    pub rcv_mcast_bytes: U64,
    pub rcv_bcast_bytes: U64,
    pub rcv_ucast_pkts: U64,
    pub rcv_mcast_pkts: U64,
    pub rcv_bcast_pkts: U64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct TstormPerPortStat {
    pub trunc_error_discard: U64,
    pub mac_error_discard: U64,
    pub mftag_filter_discard: U64,
    pub eth_mac_filter_discard: U64,
    pub ll2_mac_filter_discard: U64,
    pub ll2_conn_disabled_discard: U64,
    pub iscsi_irregular_pkt: U64,
    pub fcoe_irregular_pkt: U64,
    pub roce_irregular_pkt: U64,
    pub iwarp_irregular_pkt: U64,
    pub eth_irregular_pkt: U64,
    pub toe_irregular_pkt: U64,
    pub preroce_irregular_pkt: U64,
    pub eth_gre_tunn_filter_discard: U64,
    pub eth_vxlan_tunn_filter_discard: U64,
    pub eth_geneve_tunn_filter_discard: U64,
    pub eth_gft_drop_pkt: U64,
}

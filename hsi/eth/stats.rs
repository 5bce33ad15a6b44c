// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Ethernet counters.

use zerocopy::little_endian::U64;
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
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
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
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
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthUstormPerQueueStat {
    pub rcv_ucast_bytes: U64,
    pub rcv_mcast_bytes: U64,
    pub rcv_bcast_bytes: U64,
    pub rcv_ucast_pkts: U64,
    pub rcv_mcast_pkts: U64,
    pub rcv_bcast_pkts: U64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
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

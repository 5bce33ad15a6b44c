// SPDX-License-Identifier: GPL-2.0-only

//! Parameters of an offloaded TCP connection.

use crate::Field;
use zerocopy::little_endian::{U16, U32};
use zerocopy_derive::{FromBytes, Immutable, IntoBytes, KnownLayout};

pub const TCP_INVALID_TIMEOUT_VAL: u32 = 0xffffffff;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct OooOpaque {
    pub cid: U32,
    pub drop_isle: u8,
    pub drop_size: u8,
    pub ooo_opcode: u8,
    pub ooo_isle: u8,
}

pub const TCP_CONNECT_ACTIVE: u8 = 0;
pub const TCP_CONNECT_PASSIVE: u8 = 1;
pub const MAX_TCP_CONNECT_MODE: u8 = 2;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct TcpInitParams {
    pub two_msl_timer: U32,
    pub tx_sws_timer: U16,
    pub max_fin_rt: u8,
    pub reserved: [u8; 9],
}

pub const TCP_IPV4: u8 = 0;
pub const TCP_IPV6: u8 = 1;
pub const MAX_TCP_IP_VERSION: u8 = 2;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct TcpOffloadParams {
    pub local_mac_addr_lo: U16,
    pub local_mac_addr_mid: U16,
    pub local_mac_addr_hi: U16,
    pub remote_mac_addr_lo: U16,
    pub remote_mac_addr_mid: U16,
    pub remote_mac_addr_hi: U16,
    pub vlan_id: U16,
    pub flags: U16,
    pub ip_version: u8,
    pub reserved0: [u8; 3],
    pub remote_ip: [U32; 4],
    pub local_ip: [U32; 4],
    pub flow_label: U32,
    pub ttl: u8,
    pub tos_or_tc: u8,
    pub remote_port: U16,
    pub local_port: U16,
    pub mss: U16,
    pub rcv_wnd_scale: u8,
    pub connect_mode: u8,
    pub srtt: U16,
    pub ss_thresh: U32,
    pub rcv_wnd: U32,
    pub cwnd: U32,
    pub ka_max_probe_cnt: u8,
    pub dup_ack_theshold: u8,
    pub reserved1: U16,
    pub ka_timeout: U32,
    pub ka_interval: U32,
    pub max_rt_time: U32,
    pub initial_rcv_wnd: U32,
    pub rcv_next: U32,
    pub snd_una: U32,
    pub snd_next: U32,
    pub snd_max: U32,
    pub snd_wnd: U32,
    pub snd_wl1: U32,
    pub ts_recent: U32,
    pub ts_recent_age: U32,
    pub total_rt: U32,
    pub ka_timeout_delta: U32,
    pub rt_timeout_delta: U32,
    pub dup_ack_cnt: u8,
    pub snd_wnd_probe_cnt: u8,
    pub ka_probe_cnt: u8,
    pub rt_cnt: u8,
    pub rtt_var: U16,
    pub fw_internal: U16,
    pub snd_wnd_scale: u8,
    pub ack_frequency: u8,
    pub da_timeout_value: U16,
    pub reserved3: U32,
}

pub const TCP_OFFLOAD_PARAMS_TS_EN: Field<u16> = Field::new(0x1, 0);
pub const TCP_OFFLOAD_PARAMS_DA_EN: Field<u16> = Field::new(0x1, 1);
pub const TCP_OFFLOAD_PARAMS_KA_EN: Field<u16> = Field::new(0x1, 2);
pub const TCP_OFFLOAD_PARAMS_ECN_SENDER_EN: Field<u16> = Field::new(0x1, 3);
pub const TCP_OFFLOAD_PARAMS_ECN_RECEIVER_EN: Field<u16> = Field::new(0x1, 4);
pub const TCP_OFFLOAD_PARAMS_NAGLE_EN: Field<u16> = Field::new(0x1, 5);
pub const TCP_OFFLOAD_PARAMS_DA_CNT_EN: Field<u16> = Field::new(0x1, 6);
pub const TCP_OFFLOAD_PARAMS_FIN_SENT: Field<u16> = Field::new(0x1, 7);
pub const TCP_OFFLOAD_PARAMS_FIN_RECEIVED: Field<u16> = Field::new(0x1, 8);
pub const TCP_OFFLOAD_PARAMS_RESERVED: Field<u16> = Field::new(0x7f, 9);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct TcpOffloadParamsOpt2 {
    pub local_mac_addr_lo: U16,
    pub local_mac_addr_mid: U16,
    pub local_mac_addr_hi: U16,
    pub remote_mac_addr_lo: U16,
    pub remote_mac_addr_mid: U16,
    pub remote_mac_addr_hi: U16,
    pub vlan_id: U16,
    pub flags: U16,
    pub ip_version: u8,
    pub reserved1: [u8; 3],
    pub remote_ip: [U32; 4],
    pub local_ip: [U32; 4],
    pub flow_label: U32,
    pub ttl: u8,
    pub tos_or_tc: u8,
    pub remote_port: U16,
    pub local_port: U16,
    pub mss: U16,
    pub rcv_wnd_scale: u8,
    pub connect_mode: u8,
    pub syn_ip_payload_length: U16,
    pub syn_phy_addr_lo: U32,
    pub syn_phy_addr_hi: U32,
    pub cwnd: U32,
    pub ka_max_probe_cnt: u8,
    pub reserved2: [u8; 3],
    pub ka_timeout: U32,
    pub ka_interval: U32,
    pub max_rt_time: U32,
    pub reserved3: [U32; 16],
}

pub const TCP_OFFLOAD_PARAMS_OPT2_TS_EN: Field<u16> = Field::new(0x1, 0);
pub const TCP_OFFLOAD_PARAMS_OPT2_DA_EN: Field<u16> = Field::new(0x1, 1);
pub const TCP_OFFLOAD_PARAMS_OPT2_KA_EN: Field<u16> = Field::new(0x1, 2);
pub const TCP_OFFLOAD_PARAMS_OPT2_ECN_EN: Field<u16> = Field::new(0x1, 3);
pub const TCP_OFFLOAD_PARAMS_OPT2_RESERVED0: Field<u16> = Field::new(0xfff, 4);

pub const TCP_EVENT_ADD_PEN: u8 = 0;
pub const TCP_EVENT_ADD_NEW_ISLE: u8 = 1;
pub const TCP_EVENT_ADD_ISLE_RIGHT: u8 = 2;
pub const TCP_EVENT_ADD_ISLE_LEFT: u8 = 3;
pub const TCP_EVENT_JOIN: u8 = 4;
pub const TCP_EVENT_DELETE_ISLES: u8 = 5;
pub const TCP_EVENT_NOP: u8 = 6;
pub const MAX_TCP_SEG_PLACEMENT_EVENT: u8 = 7;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct TcpUpdateParams {
    pub flags: U16,
    pub remote_mac_addr_lo: U16,
    pub remote_mac_addr_mid: U16,
    pub remote_mac_addr_hi: U16,
    pub mss: U16,
    pub ttl: u8,
    pub tos_or_tc: u8,
    pub ka_timeout: U32,
    pub ka_interval: U32,
    pub max_rt_time: U32,
    pub flow_label: U32,
    pub initial_rcv_wnd: U32,
    pub ka_max_probe_cnt: u8,
    pub reserved1: [u8; 7],
}

pub const TCP_UPDATE_PARAMS_REMOTE_MAC_ADDR_CHANGED: Field<u16> = Field::new(0x1, 0);
pub const TCP_UPDATE_PARAMS_MSS_CHANGED: Field<u16> = Field::new(0x1, 1);
pub const TCP_UPDATE_PARAMS_TTL_CHANGED: Field<u16> = Field::new(0x1, 2);
pub const TCP_UPDATE_PARAMS_TOS_OR_TC_CHANGED: Field<u16> = Field::new(0x1, 3);
pub const TCP_UPDATE_PARAMS_KA_TIMEOUT_CHANGED: Field<u16> = Field::new(0x1, 4);
pub const TCP_UPDATE_PARAMS_KA_INTERVAL_CHANGED: Field<u16> = Field::new(0x1, 5);
pub const TCP_UPDATE_PARAMS_MAX_RT_TIME_CHANGED: Field<u16> = Field::new(0x1, 6);
pub const TCP_UPDATE_PARAMS_FLOW_LABEL_CHANGED: Field<u16> = Field::new(0x1, 7);
pub const TCP_UPDATE_PARAMS_INITIAL_RCV_WND_CHANGED: Field<u16> = Field::new(0x1, 8);
pub const TCP_UPDATE_PARAMS_KA_MAX_PROBE_CNT_CHANGED: Field<u16> = Field::new(0x1, 9);
pub const TCP_UPDATE_PARAMS_KA_EN_CHANGED: Field<u16> = Field::new(0x1, 10);
pub const TCP_UPDATE_PARAMS_NAGLE_EN_CHANGED: Field<u16> = Field::new(0x1, 11);
pub const TCP_UPDATE_PARAMS_KA_EN: Field<u16> = Field::new(0x1, 12);
pub const TCP_UPDATE_PARAMS_NAGLE_EN: Field<u16> = Field::new(0x1, 13);
pub const TCP_UPDATE_PARAMS_KA_RESTART: Field<u16> = Field::new(0x1, 14);
pub const TCP_UPDATE_PARAMS_RETRANSMIT_RESTART: Field<u16> = Field::new(0x1, 15);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct TcpUploadParams {
    pub rcv_next: U32,
    pub snd_una: U32,
    pub snd_next: U32,
    pub snd_max: U32,
    pub snd_wnd: U32,
    pub rcv_wnd: U32,
    pub snd_wl1: U32,
    pub cwnd: U32,
    pub ss_thresh: U32,
    pub srtt: U16,
    pub rtt_var: U16,
    pub ts_time: U32,
    pub ts_recent: U32,
    pub ts_recent_age: U32,
    pub total_rt: U32,
    pub ka_timeout_delta: U32,
    pub rt_timeout_delta: U32,
    pub dup_ack_cnt: u8,
    pub snd_wnd_probe_cnt: u8,
    pub ka_probe_cnt: u8,
    pub rt_cnt: u8,
    pub reserved: U32,
}

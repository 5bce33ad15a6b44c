// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Parameters of an offloaded TCP connection.

use crate::Field;
use zerocopy::little_endian::{U16, U32};
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct OooOpaque {
    pub cid: U32,
    pub drop_isle: u8,
    pub drop_size: u8,
    pub ooo_opcode: u8,
    pub ooo_isle: u8,
}

pub const TCP_CONNECT_ACTIVE: u8 = 0;
pub const TCP_CONNECT_PASSIVE: u8 = 1;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct TcpInitParams {
    pub two_msl_timer: U32,
    pub tx_sws_timer: U16,
    pub max_fin_rt: u8,
    pub reserved: [u8; 9],
}

pub const TCP_IPV4: u8 = 0;
pub const TCP_IPV6: u8 = 1;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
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

pub const TCP_EVENT_ADD_PEN: u8 = 0;
pub const TCP_EVENT_ADD_NEW_ISLE: u8 = 1;
pub const TCP_EVENT_ADD_ISLE_RIGHT: u8 = 2;
pub const TCP_EVENT_ADD_ISLE_LEFT: u8 = 3;
pub const TCP_EVENT_JOIN: u8 = 4;
pub const TCP_EVENT_DELETE_ISLES: u8 = 5;
pub const TCP_EVENT_NOP: u8 = 6;

// SPDX-License-Identifier: GPL-2.0-only

//! Protocol numbers, queue zones and small shared records.

use zerocopy::little_endian::U16;
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthRxProdData {
    pub bd_prod: U16,
    pub cqe_prod: U16,
}

pub const ERROR_MODE: u8 = 0;
pub const MF_OVLAN: u8 = 1;
pub const MF_NPAR: u8 = 2;
pub const MAX_MF_MODE: u8 = 3;

pub const PROTOCOLID_TCP_ULP: u8 = 0;
pub const PROTOCOLID_FCOE: u8 = 1;
pub const PROTOCOLID_ROCE: u8 = 2;
pub const PROTOCOLID_CORE: u8 = 3;
pub const PROTOCOLID_ETH: u8 = 4;
pub const PROTOCOLID_IWARP: u8 = 5;
pub const PROTOCOLID_RESERVED0: u8 = 6;
pub const PROTOCOLID_PREROCE: u8 = 7;
pub const PROTOCOLID_COMMON: u8 = 8;
pub const PROTOCOLID_RESERVED1: u8 = 9;
pub const PROTOCOLID_RDMA: u8 = 10;
pub const PROTOCOLID_SCSI: u8 = 11;
pub const MAX_PROTOCOL_TYPE: u8 = 12;

pub type RdmaEqeData = [u8; 8];

pub const e_physical_addr: u8 = 0;
pub const e_logical_addr: u8 = 1;
pub const MAX_SRC_HEADER_NEXT_PTR_TYPE_ENUM: u8 = 2;

pub const e_unknown: u8 = 0;
pub const e_l2: u8 = 1;
pub const e_ipv4: u8 = 2;
pub const e_ipv6: u8 = 3;
pub const MAX_TUNNEL_NEXT_PROTOCOL: u8 = 4;

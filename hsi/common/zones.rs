// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Protocol numbers, queue zones and small shared records.

use zerocopy::little_endian::U16;
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct EthRxProdData {
    pub bd_prod: U16,
    pub cqe_prod: U16,
}

pub const MF_NPAR: u8 = 2;

pub const PROTOCOLID_ROCE: u8 = 2;
pub const PROTOCOLID_CORE: u8 = 3;
pub const PROTOCOLID_ETH: u8 = 4;
pub const PROTOCOLID_IWARP: u8 = 5;
pub const PROTOCOLID_COMMON: u8 = 8;

pub const MF_OVLAN: u8 = 1;

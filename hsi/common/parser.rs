// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! What the packet parser reports.

use crate::Field;
use zerocopy::little_endian::U16;
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

pub const e_l3_type_ipv4: u8 = 1;
pub const e_l3_type_ipv6: u8 = 2;

pub const e_l4_protocol_none: u8 = 0;
pub const e_l4_protocol_tcp: u8 = 1;
pub const e_l4_protocol_udp: u8 = 2;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct ParsingAndErrFlags {
    pub flags: U16,
}

pub const PARSING_AND_ERR_FLAGS_L3TYPE: Field<u16> = Field::new(0x3, 0);
pub const PARSING_AND_ERR_FLAGS_L4PROTOCOL: Field<u16> = Field::new(0x3, 2);
pub const PARSING_AND_ERR_FLAGS_IPV4FRAG: Field<u16> = Field::new(0x1, 4);
pub const PARSING_AND_ERR_FLAGS_TAG8021QEXIST: Field<u16> = Field::new(0x1, 5);
pub const PARSING_AND_ERR_FLAGS_L4CHKSMWASCALCULATED: Field<u16> = Field::new(0x1, 6);
pub const PARSING_AND_ERR_FLAGS_IPHDRERROR: Field<u16> = Field::new(0x1, 9);
pub const PARSING_AND_ERR_FLAGS_L4CHKSMERROR: Field<u16> = Field::new(0x1, 10);
pub const PARSING_AND_ERR_FLAGS_TUNNELEXIST: Field<u16> = Field::new(0x1, 11);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct ParsingErrFlags {
    pub flags: U16,
}

pub const PARSING_AND_ERR_FLAGS_TIMESYNCPKT: Field<u16> = Field::new(0x1, 7);
pub const PARSING_AND_ERR_FLAGS_TIMESTAMPRECORDED: Field<u16> = Field::new(0x1, 8);
pub const PARSING_AND_ERR_FLAGS_TUNNELIPHDRERROR: Field<u16> = Field::new(0x1, 13);
pub const PARSING_AND_ERR_FLAGS_TUNNELL4CHKSMWASCALCULATED: Field<u16> = Field::new(0x1, 14);
pub const PARSING_AND_ERR_FLAGS_TUNNELL4CHKSMERROR: Field<u16> = Field::new(0x1, 15);

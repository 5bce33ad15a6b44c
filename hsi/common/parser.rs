// SPDX-License-Identifier: GPL-2.0-only

//! What the packet parser reports.

use crate::Field;
use zerocopy::little_endian::U16;
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

pub const e_l3_type_unknown: u8 = 0;
pub const e_l3_type_ipv4: u8 = 1;
pub const e_l3_type_ipv6: u8 = 2;
pub const MAX_L3_TYPE: u8 = 3;

pub const e_l4_protocol_none: u8 = 0;
pub const e_l4_protocol_tcp: u8 = 1;
pub const e_l4_protocol_udp: u8 = 2;
pub const MAX_L4_PROTOCOL: u8 = 3;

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
pub const PARSING_AND_ERR_FLAGS_TIMESYNCPKT: Field<u16> = Field::new(0x1, 7);
pub const PARSING_AND_ERR_FLAGS_TIMESTAMPRECORDED: Field<u16> = Field::new(0x1, 8);
pub const PARSING_AND_ERR_FLAGS_IPHDRERROR: Field<u16> = Field::new(0x1, 9);
pub const PARSING_AND_ERR_FLAGS_L4CHKSMERROR: Field<u16> = Field::new(0x1, 10);
pub const PARSING_AND_ERR_FLAGS_TUNNELEXIST: Field<u16> = Field::new(0x1, 11);
pub const PARSING_AND_ERR_FLAGS_TUNNEL8021QTAGEXIST: Field<u16> = Field::new(0x1, 12);
pub const PARSING_AND_ERR_FLAGS_TUNNELIPHDRERROR: Field<u16> = Field::new(0x1, 13);
pub const PARSING_AND_ERR_FLAGS_TUNNELL4CHKSMWASCALCULATED: Field<u16> = Field::new(0x1, 14);
pub const PARSING_AND_ERR_FLAGS_TUNNELL4CHKSMERROR: Field<u16> = Field::new(0x1, 15);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct ParsingErrFlags {
    pub flags: U16,
}

pub const PARSING_ERR_FLAGS_MAC_ERROR: Field<u16> = Field::new(0x1, 0);
pub const PARSING_ERR_FLAGS_TRUNC_ERROR: Field<u16> = Field::new(0x1, 1);
pub const PARSING_ERR_FLAGS_PKT_TOO_SMALL: Field<u16> = Field::new(0x1, 2);
pub const PARSING_ERR_FLAGS_ANY_HDR_MISSING_TAG: Field<u16> = Field::new(0x1, 3);
pub const PARSING_ERR_FLAGS_ANY_HDR_IP_VER_MISMTCH: Field<u16> = Field::new(0x1, 4);
pub const PARSING_ERR_FLAGS_ANY_HDR_IP_V4_HDR_LEN_TOO_SMALL: Field<u16> = Field::new(0x1, 5);
pub const PARSING_ERR_FLAGS_ANY_HDR_IP_BAD_TOTAL_LEN: Field<u16> = Field::new(0x1, 6);
pub const PARSING_ERR_FLAGS_IP_V4_CHKSM_ERROR: Field<u16> = Field::new(0x1, 7);
pub const PARSING_ERR_FLAGS_ANY_HDR_L4_IP_LEN_MISMTCH: Field<u16> = Field::new(0x1, 8);
pub const PARSING_ERR_FLAGS_ZERO_UDP_IP_V6_CHKSM: Field<u16> = Field::new(0x1, 9);
pub const PARSING_ERR_FLAGS_INNER_L4_CHKSM_ERROR: Field<u16> = Field::new(0x1, 10);
pub const PARSING_ERR_FLAGS_ANY_HDR_ZERO_TTL_OR_HOP_LIM: Field<u16> = Field::new(0x1, 11);
pub const PARSING_ERR_FLAGS_NON_8021Q_TAG_EXISTS_IN_BOTH_HDRS: Field<u16> = Field::new(0x1, 12);
pub const PARSING_ERR_FLAGS_GENEVE_OPTION_OVERSIZED: Field<u16> = Field::new(0x1, 13);
pub const PARSING_ERR_FLAGS_TUNNEL_IP_V4_CHKSM_ERROR: Field<u16> = Field::new(0x1, 14);
pub const PARSING_ERR_FLAGS_TUNNEL_L4_CHKSM_ERROR: Field<u16> = Field::new(0x1, 15);

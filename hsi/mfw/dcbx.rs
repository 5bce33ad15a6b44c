// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! LLDP and DCBX.

use crate::Field;
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct CoupleModeTeaming {
    pub port_cmt: [u8; 4],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct LldpConfigParamsS {
    pub config: u32,
    pub local_chassis_id: [u32; 4],
    pub local_port_id: [u32; 4],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct LldpStatusParamsS {
    pub prefix_seq_num: u32,
    pub status: u32,
    pub peer_chassis_id: [u32; 4],
    pub peer_port_id: [u32; 4],
    pub suffix_seq_num: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct DcbxEtsFeature {
    pub flags: u32,
    pub pri_tc_tbl: [u32; 1],
    pub tc_bw_tbl: [u32; 2],
    pub tc_tsa_tbl: [u32; 2],
}

pub const DCBX_ETS_MAX_TCS: Field<u32> = Field::new(0xf, 4);
pub const DCBX_OOO_TC: Field<u32> = Field::new(0xf, 8);
pub const DCBX_TCP_OOO_TC: u32 = 4;
pub const DCBX_TCP_OOO_K2_4PORT_TC: u32 = 3;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct DcbxAppPriorityEntry {
    pub entry: u32,
}

pub const DCBX_APP_PRI_MAP: Field<u32> = Field::new(0xff, 0);
pub const DCBX_APP_SF: Field<u32> = Field::new(0x3, 8);
pub const DCBX_APP_SF_ETHTYPE: u32 = 0;
pub const DCBX_APP_SF_PORT: u32 = 1;
pub const DCBX_APP_SF_IEEE: Field<u32> = Field::new(0xf, 12);
pub const DCBX_APP_SF_IEEE_RESERVED: u32 = 0;
pub const DCBX_APP_SF_IEEE_ETHTYPE: u32 = 1;
pub const DCBX_APP_SF_IEEE_TCP_PORT: u32 = 2;
pub const DCBX_APP_SF_IEEE_UDP_PORT: u32 = 3;
pub const DCBX_APP_SF_IEEE_TCP_UDP_PORT: u32 = 4;
pub const DCBX_APP_PROTOCOL_ID: Field<u32> = Field::new(0xffff, 16);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct DcbxAppPriorityFeature {
    pub flags: u32,
    pub app_pri_tbl: [DcbxAppPriorityEntry; 32],
}

pub const DCBX_APP_ENABLED: Field<u32> = Field::new(0x1, 0);
pub const DCBX_APP_NUM_ENTRIES: Field<u32> = Field::new(0xff, 16);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct DcbxFeatures {
    pub ets: DcbxEtsFeature,
    pub pfc: u32,
    pub app: DcbxAppPriorityFeature,
}

pub const DCBX_PFC_PRI_EN_BITMAP: Field<u32> = Field::new(0xff, 0);
pub const DCBX_PFC_ENABLED: Field<u32> = Field::new(0x1, 16);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct DcbxLocalParams {
    pub config: u32,
    pub flags: u32,
    pub features: DcbxFeatures,
}

pub const DCBX_CONFIG_VERSION: Field<u32> = Field::new(0x7, 0);
pub const DCBX_CONFIG_VERSION_DISABLED: u32 = 0;
pub const DCBX_CONFIG_VERSION_IEEE: u32 = 1;
pub const DCBX_CONFIG_VERSION_CEE: u32 = 2;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct DcbxMib {
    pub prefix_seq_num: u32,
    pub flags: u32,
    pub features: DcbxFeatures,
    pub suffix_seq_num: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct LldpSystemTlvsBufferS {
    pub flags: u32,
    pub data: [u32; 32],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
pub struct LldpReceivedTlvsS {
    pub prefix_seq_num: u32,
    pub length: u32,
    pub tlvs_buffer: [u32; 128],
    pub suffix_seq_num: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct DcbDscpMap {
    pub flags: u32,
    pub dscp_pri_map: [u32; 8],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct McpVal64 {
    pub lo: u32,
    pub hi: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct GenericIdcMsgS {
    pub source_pf: u32,
    pub msg: McpVal64,
}

pub const DCBX_ETS_ENABLED: Field<u32> = Field::new(0x1, 0);
pub const DCBX_ETS_WILLING: Field<u32> = Field::new(0x1, 1);
pub const DCBX_ETS_CBS: Field<u32> = Field::new(0x1, 3);
pub const DCBX_PFC_CAPS: Field<u32> = Field::new(0xf, 8);
pub const DCBX_PFC_WILLING: Field<u32> = Field::new(0x1, 15);
pub const DCBX_PFC_ERROR: Field<u32> = Field::new(0x1, 17);
pub const DCBX_APP_WILLING: Field<u32> = Field::new(0x1, 1);
pub const DCBX_APP_ERROR: Field<u32> = Field::new(0x1, 2);
pub const DCBX_CONFIG_VERSION_STATIC: u32 = 4;
pub const DCBX_CEE_STRICT_PRIORITY: u32 = 15;
pub const DCBX_ETS_TSA_ETS: u32 = 2;

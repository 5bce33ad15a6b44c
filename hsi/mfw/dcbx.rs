// SPDX-License-Identifier: GPL-2.0-only

//! LLDP and DCBX.

use crate::Field;
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct CoupleModeTeaming {
    pub port_cmt: [u8; 4],
}

pub const PORT_CMT_IN_TEAM: u32 = 1;
pub const PORT_CMT_PORT_ROLE: u32 = 2;
pub const PORT_CMT_PORT_INACTIVE: u32 = 0;
pub const PORT_CMT_PORT_ACTIVE: u32 = 2;
pub const PORT_CMT_TEAM_MASK: u32 = 4;
pub const PORT_CMT_TEAM0: u32 = 0;
pub const PORT_CMT_TEAM1: u32 = 4;
pub const LLDP_CHASSIS_ID_STAT_LEN: u32 = 4;
pub const LLDP_PORT_ID_STAT_LEN: u32 = 4;
pub const DCBX_MAX_APP_PROTOCOL: u32 = 32;
pub const MAX_SYSTEM_LLDP_TLV_DATA: u32 = 32;
pub const MAX_TLV_BUFFER: u32 = 128;

pub const LLDP_NEAREST_BRIDGE: u32 = 0;
pub const LLDP_NEAREST_NON_TPMR_BRIDGE: u32 = 1;
pub const LLDP_NEAREST_CUSTOMER_BRIDGE: u32 = 2;
pub const LLDP_MAX_LLDP_AGENTS: u32 = 3;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct LldpConfigParamsS {
    pub config: u32,
    pub local_chassis_id: [u32; 4],
    pub local_port_id: [u32; 4],
}

pub const LLDP_CONFIG_TX_INTERVAL: Field<u32> = Field::new(0xff, 0);
pub const LLDP_CONFIG_HOLD: Field<u32> = Field::new(0xf, 8);
pub const LLDP_CONFIG_MAX_CREDIT: Field<u32> = Field::new(0xf, 12);
pub const LLDP_CONFIG_ENABLE_RX: Field<u32> = Field::new(0x1, 30);
pub const LLDP_CONFIG_ENABLE_TX: Field<u32> = Field::new(0x1, 31);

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

pub const DCBX_ETS_ENABLED: Field<u32> = Field::new(0x1, 0);
pub const DCBX_ETS_WILLING: Field<u32> = Field::new(0x1, 1);
pub const DCBX_ETS_ERROR: Field<u32> = Field::new(0x1, 2);
pub const DCBX_ETS_CBS: Field<u32> = Field::new(0x1, 3);
pub const DCBX_ETS_MAX_TCS: Field<u32> = Field::new(0xf, 4);
pub const DCBX_OOO_TC: Field<u32> = Field::new(0xf, 8);
pub const DCBX_TCP_OOO_TC: u32 = 4;
pub const DCBX_TCP_OOO_K2_4PORT_TC: u32 = 3;
pub const DCBX_CEE_STRICT_PRIORITY: u32 = 0xf;
pub const DCBX_ETS_TSA_STRICT: u32 = 0;
pub const DCBX_ETS_TSA_CBS: u32 = 1;
pub const DCBX_ETS_TSA_ETS: u32 = 2;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct DcbxAppPriorityEntry {
    pub entry: u32,
}

pub const DCBX_APP_PRI_MAP: Field<u32> = Field::new(0xff, 0);
pub const DCBX_APP_PRI_0: u32 = 1;
pub const DCBX_APP_PRI_1: u32 = 2;
pub const DCBX_APP_PRI_2: u32 = 4;
pub const DCBX_APP_PRI_3: u32 = 8;
pub const DCBX_APP_PRI_4: u32 = 0x10;
pub const DCBX_APP_PRI_5: u32 = 0x20;
pub const DCBX_APP_PRI_6: u32 = 0x40;
pub const DCBX_APP_PRI_7: u32 = 0x80;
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
pub const DCBX_APP_WILLING: Field<u32> = Field::new(0x1, 1);
pub const DCBX_APP_ERROR: Field<u32> = Field::new(0x1, 2);
pub const DCBX_APP_MAX_TCS: Field<u32> = Field::new(0xf, 12);
pub const DCBX_APP_NUM_ENTRIES: Field<u32> = Field::new(0xff, 16);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct DcbxFeatures {
    pub ets: DcbxEtsFeature,
    pub pfc: u32,
    pub app: DcbxAppPriorityFeature,
}

pub const DCBX_PFC_PRI_EN_BITMAP: Field<u32> = Field::new(0xff, 0);
pub const DCBX_PFC_PRI_EN_BITMAP_PRI_0: u32 = 1;
pub const DCBX_PFC_PRI_EN_BITMAP_PRI_1: u32 = 2;
pub const DCBX_PFC_PRI_EN_BITMAP_PRI_2: u32 = 4;
pub const DCBX_PFC_PRI_EN_BITMAP_PRI_3: u32 = 8;
pub const DCBX_PFC_PRI_EN_BITMAP_PRI_4: u32 = 0x10;
pub const DCBX_PFC_PRI_EN_BITMAP_PRI_5: u32 = 0x20;
pub const DCBX_PFC_PRI_EN_BITMAP_PRI_6: u32 = 0x40;
pub const DCBX_PFC_PRI_EN_BITMAP_PRI_7: u32 = 0x80;
pub const DCBX_PFC_FLAGS: Field<u32> = Field::new(0xff, 8);
pub const DCBX_PFC_CAPS: Field<u32> = Field::new(0xf, 8);
pub const DCBX_PFC_MBC: Field<u32> = Field::new(0x1, 14);
pub const DCBX_PFC_WILLING: Field<u32> = Field::new(0x1, 15);
pub const DCBX_PFC_ENABLED: Field<u32> = Field::new(0x1, 16);
pub const DCBX_PFC_ERROR: Field<u32> = Field::new(0x1, 17);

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
pub const DCBX_CONFIG_VERSION_STATIC: u32 = 4;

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

pub const LLDP_SYSTEM_TLV_VALID: Field<u32> = Field::new(0x1, 0);
pub const LLDP_SYSTEM_TLV_MANDATORY: Field<u32> = Field::new(0x1, 1);
pub const LLDP_SYSTEM_TLV_LENGTH: Field<u32> = Field::new(0xffff, 16);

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

pub const DCB_DSCP_ENABLE_MASK: u32 = 1;
pub const DCB_DSCP_ENABLE_SHIFT: u32 = 0;
pub const DCB_DSCP_ENABLE: u32 = 1;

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

pub const ATTRIBUTE_CMD_READ: u32 = 0;
pub const ATTRIBUTE_CMD_WRITE: u32 = 1;
pub const ATTRIBUTE_CMD_READ_CLEAR: u32 = 2;
pub const ATTRIBUTE_CMD_CLEAR: u32 = 3;
pub const ATTRIBUTE_NUM_OF_COMMANDS: u32 = 4;

// SPDX-License-Identifier: GPL-2.0-only

//! The mailbox: commands, replies and notifications.

use crate::mfw::{PublicFunc, PublicGlobal, PublicPath, PublicPort};
use crate::Field;
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

pub const MAX_NUM_OF_SENSORS: u32 = 7;

pub const RESOURCE_NUM_SB_E: u32 = 0;
pub const RESOURCE_NUM_L2_QUEUE_E: u32 = 1;
pub const RESOURCE_NUM_VPORT_E: u32 = 2;
pub const RESOURCE_NUM_VMQ_E: u32 = 3;
pub const RESOURCE_FACTOR_NUM_RSS_PF_E: u32 = 4;
pub const RESOURCE_FACTOR_RSS_PER_VF_E: u32 = 5;
pub const RESOURCE_NUM_RL_E: u32 = 6;
pub const RESOURCE_NUM_PQ_E: u32 = 7;
pub const RESOURCE_NUM_VF_E: u32 = 8;
pub const RESOURCE_VFC_FILTER_E: u32 = 9;
pub const RESOURCE_ILT_E: u32 = 10;
pub const RESOURCE_CQS_E: u32 = 11;
pub const RESOURCE_GFT_PROFILES_E: u32 = 12;
pub const RESOURCE_NUM_TC_E: u32 = 13;
pub const RESOURCE_NUM_RSS_ENGINES_E: u32 = 14;
pub const RESOURCE_LL2_QUEUE_E: u32 = 15;
pub const RESOURCE_RDMA_STATS_QUEUE_E: u32 = 16;
pub const RESOURCE_BDQ_E: u32 = 17;
pub const RESOURCE_QCN_E: u32 = 18;
pub const RESOURCE_LLH_FILTER_E: u32 = 19;
pub const RESOURCE_VF_MAC_ADDR: u32 = 20;
pub const RESOURCE_LL2_CQS_E: u32 = 21;
pub const RESOURCE_VF_CNQS: u32 = 22;
pub const RESOURCE_MAX_NUM: u32 = 23;
pub const RESOURCE_NUM_INVALID: u32 = 0xffffffff;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct ResourceInfo {
    pub res_id: u32,
    pub size: u32,
    pub offset: u32,
    pub vf_size: u32,
    pub vf_offset: u32,
    pub flags: u32,
}

pub const RESOURCE_ELEMENT_STRICT: u32 = 1;

pub const DRV_ROLE_NONE: u32 = 0;
pub const DRV_ROLE_PREBOOT: u32 = 1;
pub const DRV_ROLE_OS: u32 = 2;
pub const DRV_ROLE_KDUMP: u32 = 3;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct LoadReqStc {
    pub drv_ver_0: u32,
    pub drv_ver_1: u32,
    pub fw_ver: u32,
    pub misc0: u32,
}

pub const LOAD_REQ_ROLE: Field<u32> = Field::new(0xff, 0);
pub const LOAD_REQ_LOCK_TO: Field<u32> = Field::new(0xff, 8);
pub const LOAD_REQ_LOCK_TO_DEFAULT: u32 = 0;
pub const LOAD_REQ_LOCK_TO_NONE: u32 = 255;
pub const LOAD_REQ_FORCE: Field<u32> = Field::new(0xf, 16);
pub const LOAD_REQ_FORCE_NONE: u32 = 0;
pub const LOAD_REQ_FORCE_PF: u32 = 1;
pub const LOAD_REQ_FORCE_ALL: u32 = 2;
pub const LOAD_REQ_FLAGS0: Field<u32> = Field::new(0xf, 20);
pub const LOAD_REQ_FLAGS0_AVOID_RESET: u32 = 1;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct LoadRspStc {
    pub drv_ver_0: u32,
    pub drv_ver_1: u32,
    pub fw_ver: u32,
    pub misc0: u32,
}

pub const LOAD_RSP_ROLE: Field<u32> = Field::new(0xff, 0);
pub const LOAD_RSP_HSI: Field<u32> = Field::new(0xff, 8);
pub const LOAD_RSP_FLAGS0: Field<u32> = Field::new(0xf, 16);
pub const LOAD_RSP_FLAGS0_DRV_EXISTS: u32 = 1;

pub type DrvUnionData = [u8; 32];

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct PublicDrvMb {
    pub drv_mb_header: u32,
    pub drv_mb_param: u32,
    pub fw_mb_header: u32,
    pub fw_mb_param: u32,
    pub drv_pulse_mb: u32,
    pub mcp_pulse_mb: u32,
    pub union_data: [u8; 32],
}

pub const DRV_MSG_SEQ_NUMBER: Field<u32> = Field::new(0xffff, 0);
pub const DRV_MSG_CODE: Field<u32> = Field::new(0xffff, 16);
pub const FW_MSG_SEQ_NUMBER: Field<u32> = Field::new(0xffff, 0);
pub const FW_MSG_CODE: Field<u32> = Field::new(0xffff, 16);
pub const DRV_PULSE_SEQ_MASK: u32 = 0x7fff;
pub const DRV_PULSE_SYSTEM_TIME_MASK: u32 = 0xffff0000;
pub const DRV_PULSE_ALWAYS_ALIVE: u32 = 0x8000;
pub const MCP_PULSE_SEQ_MASK: u32 = 0x7fff;
pub const MCP_PULSE_ALWAYS_ALIVE: u32 = 0x8000;
pub const MCP_EVENT_MASK: u32 = 0xffff0000;
pub const MCP_EVENT_OTHER_DRIVER_RESET_REQ: u32 = 0x10000;

pub const DRV_MSG_CODE_NVM_PUT_FILE_BEGIN: u32 = 0x10000;
pub const DRV_MSG_CODE_NVM_PUT_FILE_DATA: u32 = 0x20000;
pub const DRV_MSG_CODE_NVM_GET_FILE_ATT: u32 = 0x30000;
pub const DRV_MSG_CODE_NVM_READ_NVRAM: u32 = 0x50000;
pub const DRV_MSG_CODE_NVM_WRITE_NVRAM: u32 = 0x60000;
pub const DRV_MSG_CODE_MCP_RESET: u32 = 0x90000;
pub const DRV_MSG_CODE_SET_VERSION: u32 = 0xf0000;
pub const DRV_MSG_CODE_MCP_HALT: u32 = 0x100000;
pub const DRV_MSG_CODE_SET_VMAC: u32 = 0x110000;
pub const DRV_MSG_CODE_GET_VMAC: u32 = 0x120000;
pub const DRV_MSG_CODE_GET_STATS: u32 = 0x130000;
pub const DRV_MSG_CODE_TRANSCEIVER_READ: u32 = 0x160000;
pub const DRV_MSG_CODE_MASK_PARITIES: u32 = 0x1a0000;
pub const DRV_MSG_CODE_BIST_TEST: u32 = 0x1e0000;
pub const DRV_MSG_CODE_SET_LED_MODE: u32 = 0x200000;
pub const DRV_MSG_CODE_RESOURCE_CMD: u32 = 0x230000;
pub const DRV_MSG_CODE_MDUMP_CMD: u32 = 0x250000;
pub const DRV_MSG_CODE_GET_PF_RDMA_PROTOCOL: u32 = 0x2b0000;
pub const DRV_MSG_CODE_OS_WOL: u32 = 0x2e0000;
pub const DRV_MSG_CODE_GET_TLV_DONE: u32 = 0x2f0000;
pub const DRV_MSG_CODE_FEATURE_SUPPORT: u32 = 0x300000;
pub const DRV_MSG_CODE_GET_MFW_FEATURE_SUPPORT: u32 = 0x310000;
pub const DRV_MSG_CODE_GET_ENGINE_CONFIG: u32 = 0x370000;
pub const DRV_MSG_CODE_GET_NVM_CFG_OPTION: u32 = 0x3e0000;
pub const DRV_MSG_CODE_SET_NVM_CFG_OPTION: u32 = 0x3f0000;
pub const DRV_MSG_CODE_INITIATE_PF_FLR: u32 = 0x2010000;
pub const DRV_MSG_CODE_LOAD_REQ: u32 = 0x10000000;
pub const DRV_MSG_CODE_LOAD_DONE: u32 = 0x11000000;
pub const DRV_MSG_CODE_INIT_HW: u32 = 0x12000000;
pub const DRV_MSG_CODE_CANCEL_LOAD_REQ: u32 = 0x13000000;
pub const DRV_MSG_CODE_UNLOAD_REQ: u32 = 0x20000000;
pub const DRV_MSG_CODE_UNLOAD_DONE: u32 = 0x21000000;
pub const DRV_MSG_CODE_INIT_PHY: u32 = 0x22000000;
pub const DRV_MSG_CODE_LINK_RESET: u32 = 0x23000000;
pub const DRV_MSG_CODE_SET_DCBX: u32 = 0x25000000;
pub const DRV_MSG_CODE_OV_UPDATE_CURR_CFG: u32 = 0x26000000;
pub const DRV_MSG_CODE_OV_UPDATE_BUS_NUM: u32 = 0x27000000;
pub const DRV_MSG_CODE_OV_UPDATE_BOOT_PROGRESS: u32 = 0x28000000;
pub const DRV_MSG_CODE_OV_UPDATE_STORM_FW_VER: u32 = 0x29000000;
pub const DRV_MSG_CODE_NIG_DRAIN: u32 = 0x30000000;
pub const DRV_MSG_CODE_OV_UPDATE_DRIVER_STATE: u32 = 0x31000000;
pub const DRV_MSG_CODE_BW_UPDATE_ACK: u32 = 0x32000000;
pub const DRV_MSG_CODE_OV_UPDATE_MTU: u32 = 0x33000000;
pub const DRV_MSG_GET_RESOURCE_ALLOC_MSG: u32 = 0x34000000;
pub const DRV_MSG_SET_RESOURCE_VALUE_MSG: u32 = 0x35000000;
pub const DRV_MSG_CODE_OV_UPDATE_WOL: u32 = 0x38000000;
pub const DRV_MSG_CODE_OV_UPDATE_ESWITCH_MODE: u32 = 0x39000000;
pub const DRV_MSG_CODE_S_TAG_UPDATE_ACK: u32 = 0x3b000000;
pub const DRV_MSG_CODE_GET_OEM_UPDATES: u32 = 0x41000000;
pub const DRV_MSG_CODE_GET_PPFID_BITMAP: u32 = 0x43000000;
pub const DRV_MSG_CODE_VF_DISABLED_DONE: u32 = 0xc0000000;
pub const DRV_MSG_CODE_CFG_VF_MSIX: u32 = 0xc0010000;
pub const DRV_MSG_CODE_CFG_PF_VFS_MSIX: u32 = 0xc0020000;
pub const DRV_MSG_CODE_DEBUG_DATA_SEND: u32 = 0xc0040000;
pub const DRV_MSG_CODE_GET_MANAGEMENT_STATUS: u32 = 0xc0070000;

pub const DRV_MSG_CODE_VMAC_TYPE: Field<u32> = Field::new(0x3, 4);
pub const DRV_MSG_CODE_VMAC_TYPE_MAC: u32 = 1;
pub const DRV_MSG_CODE_VMAC_TYPE_WWNN: u32 = 2;
pub const DRV_MSG_CODE_VMAC_TYPE_WWPN: u32 = 3;
pub const DRV_MSG_CODE_RETAIN_VMAC_FUNC: Field<u32> = Field::new(0xf, 0);
pub const DRV_MSG_CODE_RETAIN_VMAC_TYPE: Field<u32> = Field::new(0x7, 4);
pub const DRV_MSG_CODE_RETAIN_VMAC_TYPE_L2: u32 = 0;
pub const DRV_MSG_CODE_RETAIN_VMAC_TYPE_WWNN: u32 = 3;
pub const DRV_MSG_CODE_RETAIN_VMAC_TYPE_WWPN: u32 = 4;
pub const DRV_MSG_CODE_MCP_RESET_FORCE: u32 = 0xf04ce;
pub const DRV_MSG_CODE_STATS_TYPE_LAN: u32 = 1;
pub const DRV_MSG_CODE_STATS_TYPE_RDMA: u32 = 4;
pub const BW_MAX: Field<u32> = Field::new(0xff, 0);
pub const BW_MIN: Field<u32> = Field::new(0xff, 8);
pub const DRV_MSG_FAN_FAILURE_TYPE: u32 = 1;
pub const DRV_MSG_TEMPERATURE_FAILURE_TYPE: u32 = 2;
pub const RESOURCE_CMD_REQ_RESC: Field<u32> = Field::new(0x1f, 0);
pub const RESOURCE_CMD_REQ_OPCODE: Field<u32> = Field::new(0x7, 5);
pub const RESOURCE_OPCODE_REQ: u32 = 1;
pub const RESOURCE_OPCODE_REQ_WO_AGING: u32 = 2;
pub const RESOURCE_OPCODE_REQ_W_AGING: u32 = 3;
pub const RESOURCE_OPCODE_RELEASE: u32 = 4;
pub const RESOURCE_OPCODE_FORCE_RELEASE: u32 = 5;
pub const RESOURCE_CMD_REQ_AGE: Field<u32> = Field::new(0xff, 8);
pub const RESOURCE_CMD_RSP_OWNER: Field<u32> = Field::new(0xff, 0);
pub const RESOURCE_CMD_RSP_OPCODE: Field<u32> = Field::new(0x7, 8);
pub const RESOURCE_OPCODE_GNT: u32 = 1;
pub const RESOURCE_OPCODE_BUSY: u32 = 2;
pub const RESOURCE_OPCODE_RELEASED: u32 = 3;
pub const RESOURCE_OPCODE_RELEASED_PREVIOUS: u32 = 4;
pub const RESOURCE_OPCODE_WRONG_OWNER: u32 = 5;
pub const RESOURCE_OPCODE_UNKNOWN_CMD: u32 = 255;
pub const RESOURCE_DUMP: u32 = 0;
pub const MDUMP_DRV_PARAM_OPCODE_MASK: u32 = 0xff;
pub const DRV_MSG_CODE_MDUMP_ACK: u32 = 1;
pub const DRV_MSG_CODE_MDUMP_SET_VALUES: u32 = 2;
pub const DRV_MSG_CODE_MDUMP_TRIGGER: u32 = 3;
pub const DRV_MSG_CODE_MDUMP_GET_CONFIG: u32 = 4;
pub const DRV_MSG_CODE_MDUMP_SET_ENABLE: u32 = 5;
pub const DRV_MSG_CODE_MDUMP_CLEAR_LOGS: u32 = 6;
pub const DRV_MSG_CODE_MDUMP_GET_RETAIN: u32 = 7;
pub const DRV_MSG_CODE_MDUMP_CLR_RETAIN: u32 = 8;
pub const DRV_MSG_CODE_HW_DUMP_TRIGGER: u32 = 0xa;
pub const DRV_MSG_CODE_MDUMP_FREE_DRIVER_BUF: u32 = 0xb;
pub const DRV_MSG_CODE_MDUMP_GEN_LINK_DUMP: u32 = 0xc;
pub const DRV_MSG_CODE_MDUMP_GEN_IDLE_CHK: u32 = 0xd;
pub const MDUMP_DRV_PARAM_OPTION_MASK: u32 = 0xf00;
pub const DRV_MSG_CODE_MDUMP_USE_DRIVER_BUF: Field<u32> = Field::new(0x1, 8);
pub const DRV_MB_PARAM_ADDR: Field<u32> = Field::new(0xffff, 0);
pub const DRV_MB_PARAM_DEVAD: Field<u32> = Field::new(0x1f, 16);
pub const DRV_MB_PARAM_PORT: Field<u32> = Field::new(0x3, 21);
pub const DRV_MB_PARAM_PMBUS_CMD: Field<u32> = Field::new(0xff, 0);
pub const DRV_MB_PARAM_PMBUS_LEN: Field<u32> = Field::new(0x3, 8);
pub const DRV_MB_PARAM_PMBUS_DATA: Field<u32> = Field::new(0xffff, 16);
pub const DRV_MB_PARAM_UNLOAD_WOL_UNKNOWN: u32 = 0;
pub const DRV_MB_PARAM_UNLOAD_WOL_MCP: u32 = 1;
pub const DRV_MB_PARAM_UNLOAD_WOL_DISABLED: u32 = 2;
pub const DRV_MB_PARAM_UNLOAD_WOL_ENABLED: u32 = 3;
pub const DRV_MB_PARAM_UNLOAD_NON_D3_POWER: u32 = 1;
pub const DRV_MB_PARAM_INIT_PHY_FORCE: u32 = 1;
pub const DRV_MB_PARAM_INIT_PHY_DONT_CARE: u32 = 2;
pub const DRV_MB_PARAM_LLDP_SEND: Field<u32> = Field::new(0x1, 0);
pub const DRV_MB_PARAM_LLDP_AGENT: Field<u32> = Field::new(0x3, 1);
pub const DRV_MB_PARAM_LLDP_TLV_RX_VALID: Field<u32> = Field::new(0x1, 0);
pub const DRV_MB_PARAM_LLDP_TLV_RX_TYPE: Field<u32> = Field::new(0x7f, 4);
pub const DRV_MB_PARAM_DCBX_NOTIFY: Field<u32> = Field::new(0x1, 3);
pub const DRV_MB_PARAM_DCBX_ADMIN_CFG_NOTIFY: Field<u32> = Field::new(0x1, 4);
pub const DRV_MB_PARAM_NIG_DRAIN_PERIOD_MS: Field<u32> = Field::new(0xff, 0);
pub const DRV_MB_PARAM_NVM_PUT_FILE_TYPE: Field<u32> = Field::new(0xff, 0);
pub const DRV_MB_PARAM_NVM_PUT_FILE_BEGIN_MFW: u32 = 1;
pub const DRV_MB_PARAM_NVM_PUT_FILE_BEGIN_IMAGE: u32 = 2;
pub const DRV_MB_PARAM_NVM_PUT_FILE_BEGIN_MBI: u32 = 3;
pub const DRV_MB_PARAM_NVM_OFFSET: Field<u32> = Field::new(0xffffff, 0);
pub const DRV_MB_PARAM_NVM_LEN: Field<u32> = Field::new(0xff, 24);
pub const DRV_MB_PARAM_CFG_VF_MSIX_VF_ID: Field<u32> = Field::new(0xff, 0);
pub const DRV_MB_PARAM_CFG_VF_MSIX_SB_NUM: Field<u32> = Field::new(0xff, 8);
pub const DRV_MB_PARAM_OV_CURR_CFG: Field<u32> = Field::new(0xf, 0);
pub const DRV_MB_PARAM_OV_CURR_CFG_NONE: u32 = 0;
pub const DRV_MB_PARAM_OV_CURR_CFG_OS: u32 = 1;
pub const DRV_MB_PARAM_OV_CURR_CFG_VENDOR_SPEC: u32 = 2;
pub const DRV_MB_PARAM_OV_CURR_CFG_OTHER: u32 = 3;
pub const DRV_MB_PARAM_OV_STORM_FW_VER: Field<u32> = Field::new(0xffffffff, 0);
pub const DRV_MB_PARAM_OV_STORM_FW_VER_MAJOR_MASK: u32 = 0xff000000;
pub const DRV_MB_PARAM_OV_STORM_FW_VER_MINOR_MASK: u32 = 0xff0000;
pub const DRV_MB_PARAM_OV_STORM_FW_VER_BUILD_MASK: u32 = 0xff00;
pub const DRV_MB_PARAM_OV_STORM_FW_VER_DROP_MASK: u32 = 0xff;
pub const DRV_MSG_CODE_OV_UPDATE_DRIVER_STATE_SHIFT: u32 = 0;
pub const DRV_MSG_CODE_OV_UPDATE_DRIVER_STATE_MASK: u32 = 0xf;
pub const DRV_MSG_CODE_OV_UPDATE_DRIVER_STATE_UNKNOWN: u32 = 1;
pub const DRV_MSG_CODE_OV_UPDATE_DRIVER_STATE_NOT_LOADED: u32 = 2;
pub const DRV_MSG_CODE_OV_UPDATE_DRIVER_STATE_LOADING: u32 = 3;
pub const DRV_MSG_CODE_OV_UPDATE_DRIVER_STATE_DISABLED: u32 = 4;
pub const DRV_MSG_CODE_OV_UPDATE_DRIVER_STATE_ACTIVE: u32 = 5;
pub const DRV_MB_PARAM_OV_MTU_SIZE: Field<u32> = Field::new(0xffffffff, 0);
pub const DRV_MB_PARAM_WOL_MASK: u32 = 3;
pub const DRV_MB_PARAM_WOL_DEFAULT: u32 = 1;
pub const DRV_MB_PARAM_WOL_DISABLED: u32 = 2;
pub const DRV_MB_PARAM_WOL_ENABLED: u32 = 3;
pub const DRV_MB_PARAM_ESWITCH_MODE_MASK: u32 = 3;
pub const DRV_MB_PARAM_ESWITCH_MODE_NONE: u32 = 0;
pub const DRV_MB_PARAM_ESWITCH_MODE_VEB: u32 = 1;
pub const DRV_MB_PARAM_ESWITCH_MODE_VEPA: u32 = 2;
pub const DRV_MB_PARAM_DUMMY_OEM_UPDATES: Field<u32> = Field::new(0x1, 0);
pub const DRV_MB_PARAM_SET_LED_MODE_OPER: u32 = 0;
pub const DRV_MB_PARAM_SET_LED_MODE_ON: u32 = 1;
pub const DRV_MB_PARAM_SET_LED_MODE_OFF: u32 = 2;
pub const DRV_MB_PARAM_TRANSCEIVER_PORT: Field<u32> = Field::new(0x3, 0);
pub const DRV_MB_PARAM_TRANSCEIVER_SIZE: Field<u32> = Field::new(0x3f, 2);
pub const DRV_MB_PARAM_TRANSCEIVER_I2C_ADDRESS: Field<u32> = Field::new(0xff, 8);
pub const DRV_MB_PARAM_TRANSCEIVER_OFFSET: Field<u32> = Field::new(0xffff, 16);
pub const DRV_MB_PARAM_RESOURCE_ALLOC_VERSION_MAJOR: Field<u32> = Field::new(0xffff, 16);
pub const DRV_MB_PARAM_RESOURCE_ALLOC_VERSION_MINOR: Field<u32> = Field::new(0xffff, 0);
pub const DRV_MB_PARAM_BIST_UNKNOWN_TEST: u32 = 0;
pub const DRV_MB_PARAM_BIST_REGISTER_TEST: u32 = 1;
pub const DRV_MB_PARAM_BIST_CLOCK_TEST: u32 = 2;
pub const DRV_MB_PARAM_BIST_NVM_TEST_NUM_IMAGES: u32 = 3;
pub const DRV_MB_PARAM_BIST_NVM_TEST_IMAGE_BY_INDEX: u32 = 4;
pub const DRV_MB_PARAM_BIST_RC_UNKNOWN: u32 = 0;
pub const DRV_MB_PARAM_BIST_RC_PASSED: u32 = 1;
pub const DRV_MB_PARAM_BIST_RC_FAILED: u32 = 2;
pub const DRV_MB_PARAM_BIST_RC_INVALID_PARAMETER: u32 = 3;
pub const DRV_MB_PARAM_BIST_TEST_INDEX: Field<u32> = Field::new(0xff, 0);
pub const DRV_MB_PARAM_BIST_TEST_IMAGE_INDEX: Field<u32> = Field::new(0xff, 8);
pub const DRV_MB_PARAM_FEATURE_SUPPORT_PORT: Field<u32> = Field::new(0xffff, 0);
pub const DRV_MB_PARAM_FEATURE_SUPPORT_PORT_SMARTLINQ: u32 = 1;
pub const DRV_MB_PARAM_FEATURE_SUPPORT_PORT_EEE: u32 = 2;
pub const DRV_MB_PARAM_FEATURE_SUPPORT_PORT_FEC_CONTROL: u32 = 4;
pub const DRV_MB_PARAM_FEATURE_SUPPORT_PORT_EXT_SPEED_FEC_CONTROL: u32 = 8;
pub const DRV_MB_PARAM_FEATURE_SUPPORT_FUNC_VLINK: u32 = 0x10000;
pub const DRV_MSG_CODE_DEBUG_DATA_SEND_SIZE: Field<u32> = Field::new(0xff, 0);
pub const DRV_MB_PARAM_ATTRIBUTE_KEY: Field<u32> = Field::new(0xffffff, 0);
pub const DRV_MB_PARAM_ATTRIBUTE_CMD: Field<u32> = Field::new(0xff, 24);
pub const DRV_MB_PARAM_NVM_CFG_OPTION_ID_OFFSET: u32 = 0;
pub const DRV_MB_PARAM_NVM_CFG_OPTION_ID: Field<u32> = Field::new(0xffff, 0);
pub const DRV_MB_PARAM_NVM_CFG_OPTION_ID_IGNORE: u32 = 0xffff;
pub const DRV_MB_PARAM_NVM_CFG_OPTION_ALL: Field<u32> = Field::new(0x1, 16);
pub const DRV_MB_PARAM_NVM_CFG_OPTION_INIT: Field<u32> = Field::new(0x1, 17);
pub const DRV_MB_PARAM_NVM_CFG_OPTION_COMMIT: Field<u32> = Field::new(0x1, 18);
pub const DRV_MB_PARAM_NVM_CFG_OPTION_FREE: Field<u32> = Field::new(0x1, 19);
pub const DRV_MB_PARAM_NVM_CFG_OPTION_ENTITY_SEL: Field<u32> = Field::new(0x1, 20);
pub const DRV_MB_PARAM_NVM_CFG_OPTION_DEFAULT_RESTORE_ALL: Field<u32> = Field::new(0x1, 21);
pub const DRV_MB_PARAM_NVM_CFG_OPTION_ENTITY_ID: Field<u32> = Field::new(0xf, 24);
pub const DRV_MSG_CODE_GET_PERM_MAC_TYPE: Field<u32> = Field::new(0xf, 0);
pub const DRV_MSG_CODE_GET_PERM_MAC_TYPE_PF: u32 = 0;
pub const DRV_MSG_CODE_GET_PERM_MAC_TYPE_BMC: u32 = 1;
pub const DRV_MSG_CODE_GET_PERM_MAC_TYPE_VF: u32 = 2;
pub const DRV_MSG_CODE_GET_PERM_MAC_TYPE_LLDP: u32 = 3;
pub const DRV_MSG_CODE_GET_PERM_MAC_TYPE_MAX: u32 = 4;
pub const DRV_MSG_CODE_GET_PERM_MAC_INDEX: Field<u32> = Field::new(0xffff, 8);

pub const FW_MSG_CODE_UNSUPPORTED: u32 = 0;
pub const FW_MSG_CODE_NVM_OK: u32 = 0x10000;
pub const FW_MSG_CODE_NVM_PUT_FILE_FINISH_OK: u32 = 0x400000;
pub const FW_MSG_CODE_PHY_OK: u32 = 0x110000;
pub const FW_MSG_CODE_OK: u32 = 0x160000;
pub const FW_MSG_CODE_ERROR: u32 = 0x170000;
pub const FW_MSG_CODE_TRANSCEIVER_DIAG_OK: u32 = 0x160000;
pub const FW_MSG_CODE_TRANSCEIVER_NOT_PRESENT: u32 = 0x20000;
pub const FW_MSG_CODE_MDUMP_INVALID_CMD: u32 = 0x30000;
pub const FW_MSG_CODE_OS_WOL_SUPPORTED: u32 = 0x800000;
pub const FW_MSG_CODE_DRV_CFG_PF_VFS_MSIX_DONE: u32 = 0x870000;
pub const FW_MSG_CODE_DRV_LOAD_ENGINE: u32 = 0x10100000;
pub const FW_MSG_CODE_DRV_LOAD_PORT: u32 = 0x10110000;
pub const FW_MSG_CODE_DRV_LOAD_FUNCTION: u32 = 0x10120000;
pub const FW_MSG_CODE_DRV_LOAD_REFUSED_PDA: u32 = 0x10200000;
pub const FW_MSG_CODE_DRV_LOAD_REFUSED_HSI_1: u32 = 0x10210000;
pub const FW_MSG_CODE_DRV_LOAD_REFUSED_DIAG: u32 = 0x10220000;
pub const FW_MSG_CODE_DRV_LOAD_REFUSED_HSI: u32 = 0x10230000;
pub const FW_MSG_CODE_DRV_LOAD_REFUSED_REQUIRES_FORCE: u32 = 0x10300000;
pub const FW_MSG_CODE_DRV_LOAD_REFUSED_REJECT: u32 = 0x10310000;
pub const FW_MSG_CODE_DRV_LOAD_DONE: u32 = 0x11100000;
pub const FW_MSG_CODE_DRV_UNLOAD_ENGINE: u32 = 0x20110000;
pub const FW_MSG_CODE_DRV_UNLOAD_PORT: u32 = 0x20120000;
pub const FW_MSG_CODE_DRV_UNLOAD_FUNCTION: u32 = 0x20130000;
pub const FW_MSG_CODE_DRV_UNLOAD_DONE: u32 = 0x21100000;
pub const FW_MSG_CODE_RESOURCE_ALLOC_OK: u32 = 0x34000000;
pub const FW_MSG_CODE_RESOURCE_ALLOC_UNKNOWN: u32 = 0x35000000;
pub const FW_MSG_CODE_S_TAG_UPDATE_ACK_DONE: u32 = 0x3b000000;
pub const FW_MSG_CODE_DRV_CFG_VF_MSIX_DONE: u32 = 0xb0010000;
pub const FW_MSG_CODE_DEBUG_NOT_ENABLED: u32 = 0xb00a0000;
pub const FW_MSG_CODE_DEBUG_DATA_SEND_OK: u32 = 0xb00b0000;

pub const FW_MB_PARAM_RESOURCE_ALLOC_VERSION_MAJOR: Field<u32> = Field::new(0xffff, 16);
pub const FW_MB_PARAM_RESOURCE_ALLOC_VERSION_MINOR: Field<u32> = Field::new(0xffff, 0);
pub const FW_MB_PARAM_GET_PF_RDMA_NONE: u32 = 0;
pub const FW_MB_PARAM_GET_PF_RDMA_ROCE: u32 = 1;
pub const FW_MB_PARAM_GET_PF_RDMA_IWARP: u32 = 2;
pub const FW_MB_PARAM_GET_PF_RDMA_BOTH: u32 = 3;
pub const FW_MB_PARAM_FEATURE_SUPPORT_SMARTLINQ: u32 = 1;
pub const FW_MB_PARAM_FEATURE_SUPPORT_EEE: u32 = 2;
pub const FW_MB_PARAM_FEATURE_SUPPORT_DRV_LOAD_TO: u32 = 4;
pub const FW_MB_PARAM_FEATURE_SUPPORT_LP_PRES_DET: u32 = 8;
pub const FW_MB_PARAM_FEATURE_SUPPORT_RELAXED_ORD: u32 = 0x10;
pub const FW_MB_PARAM_FEATURE_SUPPORT_FEC_CONTROL: u32 = 0x20;
pub const FW_MB_PARAM_FEATURE_SUPPORT_EXT_SPEED_FEC_CONTROL: u32 = 0x40;
pub const FW_MB_PARAM_FEATURE_SUPPORT_IGU_CLEANUP: u32 = 0x80;
pub const FW_MB_PARAM_FEATURE_SUPPORT_VF_DPM: u32 = 0x100;
pub const FW_MB_PARAM_FEATURE_SUPPORT_IDLE_CHK: u32 = 0x200;
pub const FW_MB_PARAM_FEATURE_SUPPORT_VLINK: u32 = 0x10000;
pub const FW_MB_PARAM_FEATURE_SUPPORT_DISABLE_LLDP: u32 = 0x20000;
pub const FW_MB_PARAM_FEATURE_SUPPORT_ENHANCED_SYS_LCK: u32 = 0x40000;
pub const FW_MB_PARAM_FEATURE_SUPPORT_RESTORE_DEFAULT_CFG: u32 = 0x80000;
pub const FW_MB_PARAM_MANAGEMENT_STATUS_LOCKDOWN_ENABLED: u32 = 1;
pub const FW_MB_PARAM_LOAD_DONE_DID_EFUSE_ERROR: u32 = 1;
pub const FW_MB_PARAM_ENG_CFG_FIR_AFFIN_VALID: Field<u32> = Field::new(0x1, 0);
pub const FW_MB_PARAM_ENG_CFG_FIR_AFFIN_VALUE: Field<u32> = Field::new(0x1, 1);
pub const FW_MB_PARAM_ENG_CFG_L2_AFFIN_VALID: Field<u32> = Field::new(0x1, 2);
pub const FW_MB_PARAM_ENG_CFG_L2_AFFIN_VALUE: Field<u32> = Field::new(0x1, 3);
pub const FW_MB_PARAM_PPFID_BITMAP: Field<u32> = Field::new(0xff, 0);
pub const FW_MB_PARAM_NVM_PUT_FILE_REQ_OFFSET: Field<u32> = Field::new(0xffffff, 0);
pub const FW_MB_PARAM_NVM_PUT_FILE_REQ_SIZE: Field<u32> = Field::new(0xff, 24);

pub const MFW_DRV_MSG_LINK_CHANGE: u32 = 0;
pub const MFW_DRV_MSG_FLR_FW_ACK_FAILED: u32 = 1;
pub const MFW_DRV_MSG_VF_DISABLED: u32 = 2;
pub const MFW_DRV_MSG_LLDP_DATA_UPDATED: u32 = 3;
pub const MFW_DRV_MSG_DCBX_REMOTE_MIB_UPDATED: u32 = 4;
pub const MFW_DRV_MSG_DCBX_OPERATIONAL_MIB_UPDATED: u32 = 5;
pub const MFW_DRV_MSG_ERROR_RECOVERY: u32 = 6;
pub const MFW_DRV_MSG_BW_UPDATE: u32 = 7;
pub const MFW_DRV_MSG_S_TAG_UPDATE: u32 = 8;
pub const MFW_DRV_MSG_GET_LAN_STATS: u32 = 9;
pub const MFW_DRV_MSG_GET_FCOE_STATS: u32 = 10;
pub const MFW_DRV_MSG_GET_ISCSI_STATS: u32 = 11;
pub const MFW_DRV_MSG_GET_RDMA_STATS: u32 = 12;
pub const MFW_DRV_MSG_FAILURE_DETECTED: u32 = 13;
pub const MFW_DRV_MSG_TRANSCEIVER_STATE_CHANGE: u32 = 14;
pub const MFW_DRV_MSG_CRITICAL_ERROR_OCCURRED: u32 = 15;
pub const MFW_DRV_MSG_EEE_NEGOTIATION_COMPLETE: u32 = 16;
pub const MFW_DRV_MSG_GET_TLV_REQ: u32 = 17;
pub const MFW_DRV_MSG_OEM_CFG_UPDATE: u32 = 18;
pub const MFW_DRV_MSG_LLDP_RECEIVED_TLVS_UPDATED: u32 = 19;
pub const MFW_DRV_MSG_GENERIC_IDC: u32 = 20;
pub const MFW_DRV_MSG_XCVR_TX_FAULT: u32 = 21;
pub const MFW_DRV_MSG_XCVR_RX_LOS: u32 = 22;
pub const MFW_DRV_MSG_GET_FCOE_CAP: u32 = 23;
pub const MFW_DRV_MSG_GEN_LINK_DUMP: u32 = 24;
pub const MFW_DRV_MSG_GEN_IDLE_CHK: u32 = 25;
pub const MFW_DRV_MSG_DCBX_ADMIN_CFG_APPLIED: u32 = 26;
pub const MFW_DRV_MSG_MAX: u32 = 27;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct PublicMfwMb {
    pub sup_msgs: u32,
    pub msg: [u32; 7],
    pub ack: [u32; 7],
}

pub const PUBLIC_DRV_MB: u32 = 0;
pub const PUBLIC_MFW_MB: u32 = 1;
pub const PUBLIC_GLOBAL: u32 = 2;
pub const PUBLIC_PATH: u32 = 3;
pub const PUBLIC_PORT: u32 = 4;
pub const PUBLIC_FUNC: u32 = 5;
pub const PUBLIC_MAX_SECTIONS: u32 = 6;

pub const NUM_RUNTIME_DWORDS: u32 = 16;

#[repr(C)]
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
pub struct McpPublicData {
    pub num_sections: u32,
    pub sections: [u32; 6],
    pub padding_28: [u8; 4],
    pub drv_mb: [PublicDrvMb; 16],
    pub mfw_mb: [PublicMfwMb; 16],
    pub global: PublicGlobal,
    pub path: [PublicPath; 2],
    pub port: [PublicPort; 4],
    pub func: [PublicFunc; 16],
}

pub const I2C_TRANSCEIVER_ADDR: u32 = 0xa0;
pub const MAX_I2C_TRANSACTION_SIZE: u32 = 16;
pub const MAX_I2C_TRANSCEIVER_PAGE_SIZE: u32 = 256;

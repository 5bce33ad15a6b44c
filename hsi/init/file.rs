// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! The firmware file and its init operations.

use crate::Field;
use zerocopy::little_endian::{U16, U32};
use zerocopy_derive::{FromBytes, Immutable, IntoBytes, KnownLayout};

pub const ANY_PHASE_ID: u32 = 0xffff;
pub const MAX_ZIPPED_SIZE: u32 = 8192;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct FwVerNum {
    pub major: u8,
    pub minor: u8,
    pub rev: u8,
    pub eng: u8,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct FwVerInfo {
    pub tools_ver: U16,
    pub image_id: u8,
    pub reserved1: u8,
    pub num: FwVerNum,
    pub timestamp: U32,
    pub reserved2: U32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct FwAssertsRamSection {
    pub section_ram_line_offset: U16,
    pub section_ram_line_size: U16,
    pub list_dword_offset: u8,
    pub list_element_dword_size: u8,
    pub list_num_elements: u8,
    pub list_next_index_dword_offset: u8,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct FwInfo {
    pub ver: FwVerInfo,
    pub fw_asserts_section: FwAssertsRamSection,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct FwInfoLocation {
    pub grc_addr: U32,
    pub size: U32,
}

pub const MODE_BB: u8 = 1;
pub const MODE_K2: u8 = 2;
pub const MODE_ASIC: u8 = 3;
pub const MODE_MF_SI: u8 = 10;
pub const MODE_PORTS_PER_ENG_1: u8 = 11;
pub const MODE_PORTS_PER_ENG_2: u8 = 12;
pub const MODE_PORTS_PER_ENG_4: u8 = 13;
pub const MODE_100G: u8 = 14;

pub const PHASE_ENGINE: u8 = 0;
pub const PHASE_PORT: u8 = 1;
pub const PHASE_PF: u8 = 2;
pub const PHASE_QM_PF: u8 = 4;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct BinBufferHdr {
    pub offset: u32,
    pub length: u32,
}

pub const BIN_BUF_INIT_FW_VER_INFO: u8 = 0;
pub const BIN_BUF_INIT_CMD: u8 = 1;
pub const BIN_BUF_INIT_VAL: u8 = 2;
pub const BIN_BUF_INIT_MODE_TREE: u8 = 3;
pub const BIN_BUF_INIT_OVERLAYS: u8 = 5;

pub const FW_OVERLAY_BUF_HDR_STORM_ID: Field<u32> = Field::new(0xff, 0);
pub const FW_OVERLAY_BUF_HDR_BUF_SIZE: Field<u32> = Field::new(0xffffff, 8);

pub const INIT_ARRAY_RAW_HDR_TYPE: Field<u32> = Field::new(0xf, 0);

pub const INIT_ARRAY_STANDARD_HDR_SIZE: Field<u32> = Field::new(0xfffffff, 4);

pub const INIT_ARRAY_ZIPPED_HDR_ZIPPED_SIZE: Field<u32> = Field::new(0xfffffff, 4);

pub const INIT_ARRAY_PATTERN_HDR_PATTERN_SIZE: Field<u32> = Field::new(0xf, 4);
pub const INIT_ARRAY_PATTERN_HDR_REPETITIONS: Field<u32> = Field::new(0xffffff, 8);

pub const INIT_ARR_STANDARD: u8 = 0;
pub const INIT_ARR_ZIPPED: u8 = 1;
pub const INIT_ARR_PATTERN: u8 = 2;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct InitCallbackOp {
    pub op_data: U32,
    pub callback_id: U16,
    pub block_id: U16,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct InitIfModeOp {
    pub op_data: U32,
    pub reserved2: U16,
    pub modes_buf_offset: U16,
}

pub const INIT_IF_MODE_OP_CMD_OFFSET: Field<u32> = Field::new(0xffff, 16);

pub const INIT_IF_PHASE_OP_CMD_OFFSET: Field<u32> = Field::new(0xffff, 16);
pub const INIT_IF_PHASE_OP_PHASE: Field<u32> = Field::new(0xff, 0);
pub const INIT_IF_PHASE_OP_PHASE_ID: Field<u32> = Field::new(0xffff, 16);

pub const INIT_MODE_OP_NOT: u8 = 0;
pub const INIT_MODE_OP_OR: u8 = 1;
pub const INIT_MODE_OP_AND: u8 = 2;
pub const MAX_INIT_MODE_OPS: u8 = 3;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct InitRawOp {
    pub op_data: U32,
    pub param2: U32,
}

pub const INIT_RAW_OP_OP: Field<u32> = Field::new(0xf, 0);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct InitOpArrayParams {
    pub size: U16,
    pub offset: U16,
}

pub const INIT_WRITE_OP_SOURCE: Field<u32> = Field::new(0x7, 4);
pub const INIT_WRITE_OP_WIDE_BUS: Field<u32> = Field::new(0x1, 8);
pub const INIT_WRITE_OP_ADDRESS: Field<u32> = Field::new(0x7fffff, 9);

pub const INIT_READ_OP_POLL_TYPE: Field<u32> = Field::new(0xf, 4);
pub const INIT_READ_OP_ADDRESS: Field<u32> = Field::new(0x7fffff, 9);

pub const INIT_OP_READ: u8 = 0;
pub const INIT_OP_WRITE: u8 = 1;
pub const INIT_OP_IF_MODE: u8 = 2;
pub const INIT_OP_IF_PHASE: u8 = 3;
pub const INIT_OP_DELAY: u8 = 4;
pub const INIT_OP_CALLBACK: u8 = 5;
pub const MAX_INIT_OP_TYPES: u8 = 6;

pub const INIT_POLL_NONE: u8 = 0;
pub const INIT_POLL_EQ: u8 = 1;
pub const INIT_POLL_OR: u8 = 2;
pub const INIT_POLL_AND: u8 = 3;
pub const MAX_INIT_POLL_TYPES: u8 = 4;

pub const INIT_SRC_INLINE: u8 = 0;
pub const INIT_SRC_ZEROS: u8 = 1;
pub const INIT_SRC_ARRAY: u8 = 2;
pub const INIT_SRC_RUNTIME: u8 = 3;
pub const MAX_INIT_SOURCE_TYPES: u8 = 4;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct Iro {
    pub base: u32,
    pub m1: u16,
    pub m2: u16,
    pub m3: u16,
    pub size: u16,
}

pub const MODE_MF_SD: u8 = 9;

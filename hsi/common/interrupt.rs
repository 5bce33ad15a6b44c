// SPDX-License-Identifier: GPL-2.0-only

//! Status blocks and the interrupt controller.

use crate::Field;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy_derive::{FromBytes, Immutable, IntoBytes, KnownLayout};

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct CauPiEntry {
    pub prod: U32,
}

pub const CAU_PI_ENTRY_PROD_VAL: Field<u32> = Field::new(0xffff, 0);
pub const CAU_PI_ENTRY_PI_TIMESET: Field<u32> = Field::new(0x7f, 16);
pub const CAU_PI_ENTRY_FSM_SEL: Field<u32> = Field::new(0x1, 23);
pub const CAU_PI_ENTRY_RESERVED: Field<u32> = Field::new(0xff, 24);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct CauSbEntry {
    pub data: U32,
    pub params: U32,
}

pub const CAU_SB_ENTRY_SB_PROD: Field<u32> = Field::new(0xffffff, 0);
pub const CAU_SB_ENTRY_STATE0: Field<u32> = Field::new(0xf, 24);
pub const CAU_SB_ENTRY_STATE1: Field<u32> = Field::new(0xf, 28);
pub const CAU_SB_ENTRY_SB_TIMESET0: Field<u32> = Field::new(0x7f, 0);
pub const CAU_SB_ENTRY_SB_TIMESET1: Field<u32> = Field::new(0x7f, 7);
pub const CAU_SB_ENTRY_TIMER_RES0: Field<u32> = Field::new(0x3, 14);
pub const CAU_SB_ENTRY_TIMER_RES1: Field<u32> = Field::new(0x3, 16);
pub const CAU_SB_ENTRY_VF_NUMBER: Field<u32> = Field::new(0xff, 18);
pub const CAU_SB_ENTRY_VF_VALID: Field<u32> = Field::new(0x1, 26);
pub const CAU_SB_ENTRY_PF_NUMBER: Field<u32> = Field::new(0xf, 27);
pub const CAU_SB_ENTRY_TPH: Field<u32> = Field::new(0x1, 31);

pub const IGU_COMMAND_TYPE_NOP: u8 = 0;
pub const IGU_COMMAND_TYPE_SET: u8 = 1;
pub const MAX_COMMAND_TYPE_BIT: u8 = 2;

pub const IGU_INT_ENABLE: u8 = 0;
pub const IGU_INT_DISABLE: u8 = 1;
pub const IGU_INT_NOP: u8 = 2;
pub const IGU_INT_NOP2: u8 = 3;
pub const MAX_IGU_INT_CMD: u8 = 4;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct IguProdConsUpdate {
    pub sb_id_and_flags: U32,
    pub reserved1: U32,
}

pub const IGU_PROD_CONS_UPDATE_SB_INDEX: Field<u32> = Field::new(0xffffff, 0);
pub const IGU_PROD_CONS_UPDATE_UPDATE_FLAG: Field<u32> = Field::new(0x1, 24);
pub const IGU_PROD_CONS_UPDATE_ENABLE_INT: Field<u32> = Field::new(0x3, 25);
pub const IGU_PROD_CONS_UPDATE_SEGMENT_ACCESS: Field<u32> = Field::new(0x1, 27);
pub const IGU_PROD_CONS_UPDATE_TIMER_MASK: Field<u32> = Field::new(0x1, 28);
pub const IGU_PROD_CONS_UPDATE_RESERVED0: Field<u32> = Field::new(0x3, 29);
pub const IGU_PROD_CONS_UPDATE_COMMAND_TYPE: Field<u32> = Field::new(0x1, 31);

pub const IGU_SEG_ACCESS_REG: u8 = 0;
pub const IGU_SEG_ACCESS_ATTN: u8 = 1;
pub const MAX_IGU_SEG_ACCESS: u8 = 2;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct StatusBlock {
    pub pi_array: [U16; 12],
    pub sb_num: U32,
    pub prod_index: U32,
}

pub const STATUS_BLOCK_SB_NUM: Field<u32> = Field::new(0x1ff, 0);
pub const STATUS_BLOCK_ZERO_PAD: Field<u32> = Field::new(0x7f, 9);
pub const STATUS_BLOCK_ZERO_PAD2: Field<u32> = Field::new(0xffff, 16);
pub const STATUS_BLOCK_PROD_INDEX: Field<u32> = Field::new(0xffffff, 0);
pub const STATUS_BLOCK_ZERO_PAD3: Field<u32> = Field::new(0xff, 24);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct AttenStatusBlock {
    pub atten_bits: U32,
    pub atten_ack: U32,
    pub reserved0: U16,
    pub sb_index: U16,
    pub reserved1: U32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct IguCleanup {
    pub sb_id_and_flags: U32,
    pub reserved1: U32,
}

pub const IGU_CLEANUP_RESERVED0: Field<u32> = Field::new(0x7ffffff, 0);
pub const IGU_CLEANUP_CLEANUP_SET: Field<u32> = Field::new(0x1, 27);
pub const IGU_CLEANUP_CLEANUP_TYPE: Field<u32> = Field::new(0x7, 28);
pub const IGU_CLEANUP_COMMAND_TYPE: Field<u32> = Field::new(0x1, 31);

pub type IguCommand = [u8; 8];

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct IguCommandRegCtrl {
    pub opaque_fid: U16,
    pub igu_command_reg_ctrl_fields: U16,
}

pub const IGU_COMMAND_REG_CTRL_PXP_BAR_ADDR: Field<u16> = Field::new(0xfff, 0);
pub const IGU_COMMAND_REG_CTRL_RESERVED: Field<u16> = Field::new(0x7, 12);
pub const IGU_COMMAND_REG_CTRL_COMMAND_TYPE: Field<u16> = Field::new(0x1, 15);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct IguMappingLine {
    pub igu_mapping_line_fields: U32,
}

pub const IGU_MAPPING_LINE_VALID: Field<u32> = Field::new(0x1, 0);
pub const IGU_MAPPING_LINE_VECTOR_NUMBER: Field<u32> = Field::new(0xff, 1);
pub const IGU_MAPPING_LINE_FUNCTION_NUMBER: Field<u32> = Field::new(0xff, 9);
pub const IGU_MAPPING_LINE_PF_VALID: Field<u32> = Field::new(0x1, 17);
pub const IGU_MAPPING_LINE_IPS_GROUP: Field<u32> = Field::new(0x3f, 18);
pub const IGU_MAPPING_LINE_RESERVED: Field<u32> = Field::new(0xff, 24);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct IguMsixVector {
    pub address: U64,
    pub data: U32,
    pub msix_vector_fields: U32,
}

pub const IGU_MSIX_VECTOR_MASK_BIT: Field<u32> = Field::new(0x1, 0);
pub const IGU_MSIX_VECTOR_RESERVED0: Field<u32> = Field::new(0x7fff, 1);
pub const IGU_MSIX_VECTOR_STEERING_TAG: Field<u32> = Field::new(0xff, 16);
pub const IGU_MSIX_VECTOR_RESERVED1: Field<u32> = Field::new(0xff, 24);

pub const IGU_PF_CONF_FUNC_EN: u32 = 0x1;
pub const IGU_PF_CONF_MSI_MSIX_EN: u32 = 0x2;
pub const IGU_PF_CONF_ATTN_BIT_EN: u32 = 0x8;
pub const IGU_CTRL_REG_PXP_ADDR: Field<u32> = Field::new(0xfff, 16);

// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Status blocks and the interrupt controller.

use crate::Field;
use zerocopy::little_endian::{U16, U32};
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

pub const CAU_PI_ENTRY_PI_TIMESET: Field<u32> = Field::new(0x7f, 16);
pub const CAU_PI_ENTRY_FSM_SEL: Field<u32> = Field::new(0x1, 23);

pub const CAU_SB_ENTRY_STATE0: Field<u32> = Field::new(0xf, 24);
pub const CAU_SB_ENTRY_STATE1: Field<u32> = Field::new(0xf, 28);
pub const CAU_SB_ENTRY_SB_TIMESET0: Field<u32> = Field::new(0x7f, 0);
pub const CAU_SB_ENTRY_SB_TIMESET1: Field<u32> = Field::new(0x7f, 7);
pub const CAU_SB_ENTRY_PF_NUMBER: Field<u32> = Field::new(0xf, 27);

pub const IGU_COMMAND_TYPE_SET: u8 = 1;

pub const IGU_INT_ENABLE: u8 = 0;
pub const IGU_INT_DISABLE: u8 = 1;
pub const IGU_INT_NOP: u8 = 2;

pub const IGU_PROD_CONS_UPDATE_SB_INDEX: Field<u32> = Field::new(0xffffff, 0);
pub const IGU_PROD_CONS_UPDATE_UPDATE_FLAG: Field<u32> = Field::new(0x1, 24);
pub const IGU_PROD_CONS_UPDATE_ENABLE_INT: Field<u32> = Field::new(0x3, 25);
pub const IGU_PROD_CONS_UPDATE_SEGMENT_ACCESS: Field<u32> = Field::new(0x1, 27);

pub const IGU_SEG_ACCESS_ATTN: u8 = 1;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct StatusBlock {
    pub pi_array: [U16; 12],
    pub sb_num: U32,
    pub prod_index: U32,
}

pub const STATUS_BLOCK_PROD_INDEX: Field<u32> = Field::new(0xffffff, 0);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct AttenStatusBlock {
    pub atten_bits: U32,
    pub atten_ack: U32,
    pub reserved0: U16,
    pub sb_index: U16,
    pub reserved1: U32,
}

pub const IGU_CLEANUP_CLEANUP_SET: Field<u32> = Field::new(0x1, 27);
pub const IGU_CLEANUP_COMMAND_TYPE: Field<u32> = Field::new(0x1, 31);

pub const IGU_COMMAND_REG_CTRL_PXP_BAR_ADDR: Field<u16> = Field::new(0xfff, 0);
pub const IGU_COMMAND_REG_CTRL_COMMAND_TYPE: Field<u16> = Field::new(0x1, 15);

pub const IGU_MAPPING_LINE_VALID: Field<u32> = Field::new(0x1, 0);
pub const IGU_MAPPING_LINE_VECTOR_NUMBER: Field<u32> = Field::new(0xff, 1);
pub const IGU_MAPPING_LINE_FUNCTION_NUMBER: Field<u32> = Field::new(0xff, 9);
pub const IGU_MAPPING_LINE_PF_VALID: Field<u32> = Field::new(0x1, 17);

pub const IGU_PF_CONF_FUNC_EN: u32 = 0x1;
pub const IGU_PF_CONF_MSI_MSIX_EN: u32 = 0x2;
pub const IGU_PF_CONF_ATTN_BIT_EN: u32 = 0x8;
pub const IGU_CTRL_REG_PXP_ADDR: Field<u32> = Field::new(0xfff, 16);

pub const CAU_SB_ENTRY_TIMER_RES0: Field<u32> = Field::new(0x3, 14);
pub const CAU_SB_ENTRY_TIMER_RES1: Field<u32> = Field::new(0x3, 16);
pub const COALESCING_TIMESET_TIMESET: Field<u8> = Field::new(0x7f, 0);
pub const COALESCING_TIMESET_VALID: Field<u8> = Field::new(0x1, 7);
pub const QED_COALESCE_MAX: u32 = 511;
pub const QED_DEFAULT_RX_USECS: u32 = 12;
pub const QED_DEFAULT_TX_USECS: u32 = 48;

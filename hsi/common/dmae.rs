// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Commands of the DMA engine.

use crate::Field;
use zerocopy::little_endian::{U16, U32};
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct DmaeCmd {
    pub opcode: U32,
    pub src_addr_lo: U32,
    pub src_addr_hi: U32,
    pub dst_addr_lo: U32,
    pub dst_addr_hi: U32,
    pub length_dw: U16,
    pub opcode_b: U16,
    pub comp_addr_lo: U32,
    pub comp_addr_hi: U32,
    pub comp_val: U32,
    pub crc32: U32,
    pub crc_32_c: U32,
    pub crc16: U16,
    pub crc16_c: U16,
    pub crc10: U16,
    pub error_bit_reserved: U16,
    pub xsum16: U16,
    pub xsum8: U16,
}

pub const DMAE_CMD_SRC: Field<u32> = Field::new(0x1, 0);
pub const DMAE_CMD_DST: Field<u32> = Field::new(0x3, 1);
pub const DMAE_CMD_SRC_ADDR_RESET: Field<u32> = Field::new(0x1, 5);
pub const DMAE_CMD_DST_ADDR_RESET: Field<u32> = Field::new(0x1, 6);
pub const DMAE_CMD_COMP_WORD_EN: Field<u32> = Field::new(0x1, 8);
pub const DMAE_CMD_ENDIANITY_MODE: Field<u32> = Field::new(0x3, 14);
pub const DMAE_CMD_PORT_ID: Field<u32> = Field::new(0x3, 18);
pub const DMAE_CMD_SRC_PF_ID: Field<u32> = Field::new(0xf, 20);
pub const DMAE_CMD_DST_PF_ID: Field<u32> = Field::new(0xf, 24);
pub const DMAE_CMD_SRC_VF_ID_VALID: Field<u32> = Field::new(0x1, 28);
pub const DMAE_CMD_DST_VF_ID_VALID: Field<u32> = Field::new(0x1, 29);
pub const DMAE_CMD_SRC_VF_ID: Field<u16> = Field::new(0xff, 0);
pub const DMAE_CMD_DST_VF_ID: Field<u16> = Field::new(0xff, 8);

pub const dmae_cmd_dst_pcie: u8 = 1;
pub const dmae_cmd_dst_grc: u8 = 2;

pub const dmae_cmd_src_pcie: u8 = 0;
pub const dmae_cmd_src_grc: u8 = 1;

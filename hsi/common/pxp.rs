// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! The windows from the BAR into the register space.

use crate::Field;
use zerocopy::little_endian::{U16, U32};
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

pub const PXP_CONCRETE_FID_PFID: Field<u16> = Field::new(0xf, 0);
pub const PXP_CONCRETE_FID_PORT: Field<u16> = Field::new(0x3, 4);
pub const PXP_CONCRETE_FID_PATH: Field<u16> = Field::new(0x1, 6);
pub const PXP_CONCRETE_FID_VFVALID: Field<u16> = Field::new(0x1, 7);
pub const PXP_CONCRETE_FID_VFID: Field<u16> = Field::new(0xff, 8);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct PxpPretendCmd {
    pub fid: [u8; 2],
    pub control: U16,
}

pub const PXP_PRETEND_CMD_PRETEND_PORT: Field<u16> = Field::new(0x1, 13);
pub const PXP_PRETEND_CMD_PRETEND_FUNCTION: Field<u16> = Field::new(0x1, 14);
pub const PXP_PRETEND_CMD_IS_CONCRETE: Field<u16> = Field::new(0x1, 15);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct PxpPttEntry {
    pub offset: U32,
    pub pretend: PxpPretendCmd,
}

pub const PXP_PTT_ENTRY_OFFSET: Field<u32> = Field::new(0x7fffff, 0);

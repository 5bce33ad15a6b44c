// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Doorbell addresses and data.

use crate::Field;
use zerocopy::little_endian::{U16, U32};
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct CoreDbData {
    pub params: u8,
    pub agg_flags: u8,
    pub spq_prod: U16,
}

pub const CORE_DB_DATA_DEST: Field<u8> = Field::new(0x3, 0);
pub const CORE_DB_DATA_AGG_CMD: Field<u8> = Field::new(0x3, 2);
pub const CORE_DB_DATA_AGG_VAL_SEL: Field<u8> = Field::new(0x3, 6);

pub const DB_AGG_CMD_SET: u8 = 1;
pub const DB_AGG_CMD_MAX: u8 = 3;

pub const DB_DEST_XCM: u8 = 0;

pub const DPM_LEGACY: u8 = 0;
pub const DPM_RDMA: u8 = 1;

pub const DB_LEGACY_WO_DEMS_ADDR_ICID: Field<u32> = Field::new(0x3fffffff, 2);

pub const DB_PWM_ADDR_OFFSET: Field<u32> = Field::new(0x7f, 3);
pub const DB_PWM_ADDR_WID: Field<u32> = Field::new(0x3, 10);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct DbRdmaDpmParams {
    pub params: U32,
}

pub const DB_RDMA_DPM_PARAMS_SIZE: Field<u32> = Field::new(0x3f, 0);
pub const DB_RDMA_DPM_PARAMS_DPM_TYPE: Field<u32> = Field::new(0x3, 6);
pub const DB_RDMA_DPM_PARAMS_OPCODE: Field<u32> = Field::new(0xff, 8);
pub const DB_RDMA_DPM_PARAMS_WQE_SIZE: Field<u32> = Field::new(0x7ff, 16);
pub const DB_RDMA_DPM_PARAMS_ACK_REQUEST: Field<u32> = Field::new(0x1, 28);
pub const DB_RDMA_DPM_PARAMS_S_FLG: Field<u32> = Field::new(0x1, 29);
pub const DB_RDMA_DPM_PARAMS_COMPLETION_FLG: Field<u32> = Field::new(0x1, 30);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct DbRdmaDpmData {
    pub icid: U16,
    pub prod_val: U16,
    pub params: DbRdmaDpmParams,
}

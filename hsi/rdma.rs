// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Ramrods and limits that RoCE and iWARP share.

use crate::Field;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

pub const RDMA_RESERVED_LKEY: u32 = 0;
pub const RDMA_RING_PAGE_SIZE: u32 = 0x1000;
pub const RDMA_MAX_SGE_PER_SQ_WQE: u32 = 4;
pub const RDMA_MAX_SGE_PER_RQ_WQE: u32 = 4;
pub const RDMA_MAX_DATA_SIZE_IN_WQE: u32 = 0x80000000;
pub const RDMA_REQ_RD_ATOMIC_ELM_SIZE: u32 = 0x50;
pub const RDMA_RESP_RD_ATOMIC_ELM_SIZE: u32 = 0x20;
pub const RDMA_MAX_TIDS: u32 = 0x1ffff;
pub const RDMA_MAX_PDS: u32 = 0x10000;
pub const RDMA_MAX_XRC_SRQS: u32 = 1024;
pub const RDMA_NUM_STATISTIC_COUNTERS_K2: u32 = 208;
pub const RDMA_NUM_STATISTIC_COUNTERS_BB: u32 = 160;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaSrqId {
    pub srq_idx: U16,
    pub opaque_fid: U16,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaSrqProducers {
    pub sge_prod: U32,
    pub wqe_prod: U32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaCloseFuncRamrodData {
    pub cnq_start_offset: u8,
    pub num_cnqs: u8,
    pub vf_id: u8,
    pub vf_valid: u8,
    pub reserved: [u8; 4],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaCnqParams {
    pub sb_num: U16,
    pub sb_index: u8,
    pub num_pbl_pages: u8,
    pub reserved: U32,
    pub pbl_base_addr: U64,
    pub queue_zone_num: U16,
    pub reserved1: [u8; 6],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaCreateCqRamrodData {
    pub cq_handle: U64,
    pub pbl_addr: U64,
    pub max_cqes: U32,
    pub pbl_num_pages: U16,
    pub dpi: U16,
    pub is_two_level_pbl: u8,
    pub cnq_id: u8,
    pub pbl_log_page_size: u8,
    pub toggle_bit: u8,
    pub int_timeout: U16,
    pub vf_id: u8,
    pub flags: u8,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaDeregisterTidRamrodData {
    pub itid: U32,
    pub reserved: U32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaDestroyCqOutputParams {
    pub cnq_num: U16,
    pub reserved0: U16,
    pub reserved1: U32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaDestroyCqRamrodData {
    pub output_params_addr: U64,
}

pub const RDMA_RETURN_OK: u8 = 0;
pub const RDMA_RETURN_NIG_DRAIN_REQ: u8 = 4;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaInitFuncHdr {
    pub cnq_start_offset: u8,
    pub num_cnqs: u8,
    pub cq_ring_mode: u8,
    pub vf_id: u8,
    pub vf_valid: u8,
    pub relaxed_ordering: u8,
    pub first_reg_srq_id: U16,
    pub reg_srq_base_addr: U32,
    pub flags: u8,
    pub dpt_byte_threshold_log: u8,
    pub dpt_common_queue_id: u8,
    pub max_num_ns_log: u8,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
pub struct RdmaInitFuncRamrodData {
    pub params_header: RdmaInitFuncHdr,
    pub dptq_params: RdmaCnqParams,
    pub cnq_params: [RdmaCnqParams; 128],
}

pub const RDMA_RAMROD_FUNC_INIT: u8 = 1;
pub const RDMA_RAMROD_FUNC_CLOSE: u8 = 2;
pub const RDMA_RAMROD_REGISTER_MR: u8 = 3;
pub const RDMA_RAMROD_DEREGISTER_MR: u8 = 4;
pub const RDMA_RAMROD_CREATE_CQ: u8 = 5;
pub const RDMA_RAMROD_DESTROY_CQ: u8 = 7;
pub const RDMA_RAMROD_CREATE_SRQ: u8 = 8;
pub const RDMA_RAMROD_MODIFY_SRQ: u8 = 9;
pub const RDMA_RAMROD_DESTROY_SRQ: u8 = 10;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaRegisterTidRamrodData {
    pub flags: U16,
    pub flags1: u8,
    pub flags2: u8,
    pub key: u8,
    pub length_hi: u8,
    pub vf_id: u8,
    pub vf_valid: u8,
    pub pd: U16,
    pub reserved2: U16,
    pub length_lo: U32,
    pub itid: U32,
    pub reserved3: U32,
    pub va: U64,
    pub pbl_base: U64,
    pub dif_error_addr: U64,
    pub reserved4: [U32; 4],
}

pub const RDMA_REGISTER_TID_RAMROD_DATA_PAGE_SIZE_LOG: Field<u16> = Field::new(0x1f, 0);
pub const RDMA_REGISTER_TID_RAMROD_DATA_TWO_LEVEL_PBL: Field<u16> = Field::new(0x1, 5);
pub const RDMA_REGISTER_TID_RAMROD_DATA_ZERO_BASED: Field<u16> = Field::new(0x1, 6);
pub const RDMA_REGISTER_TID_RAMROD_DATA_PHY_MR: Field<u16> = Field::new(0x1, 7);
pub const RDMA_REGISTER_TID_RAMROD_DATA_REMOTE_READ: Field<u16> = Field::new(0x1, 8);
pub const RDMA_REGISTER_TID_RAMROD_DATA_REMOTE_WRITE: Field<u16> = Field::new(0x1, 9);
pub const RDMA_REGISTER_TID_RAMROD_DATA_REMOTE_ATOMIC: Field<u16> = Field::new(0x1, 10);
pub const RDMA_REGISTER_TID_RAMROD_DATA_LOCAL_WRITE: Field<u16> = Field::new(0x1, 11);
pub const RDMA_REGISTER_TID_RAMROD_DATA_LOCAL_READ: Field<u16> = Field::new(0x1, 12);
pub const RDMA_REGISTER_TID_RAMROD_DATA_ENABLE_MW_BIND: Field<u16> = Field::new(0x1, 13);
pub const RDMA_REGISTER_TID_RAMROD_DATA_PBL_PAGE_SIZE_LOG: Field<u8> = Field::new(0x1f, 0);
pub const RDMA_REGISTER_TID_RAMROD_DATA_TID_TYPE: Field<u8> = Field::new(0x7, 5);
pub const RDMA_REGISTER_TID_RAMROD_DATA_DMA_MR: Field<u8> = Field::new(0x1, 0);
pub const RDMA_REGISTER_TID_RAMROD_DATA_DIF_ON_HOST_FLG: Field<u8> = Field::new(0x1, 1);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaSrqContext {
    pub temp: [U64; 8],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaSrqCreateRamrodData {
    pub flags: u8,
    pub reserved2: u8,
    pub xrc_domain: U16,
    pub xrc_srq_cq_cid: U32,
    pub pbl_base_addr: U64,
    pub pages_in_srq_pbl: U16,
    pub pd_id: U16,
    pub srq_id: RdmaSrqId,
    pub page_size: U16,
    pub reserved3: U16,
    pub reserved4: U32,
    pub producers_addr: U64,
}

pub const RDMA_SRQ_CREATE_RAMROD_DATA_XRC_FLAG: Field<u8> = Field::new(0x1, 0);
pub const RDMA_SRQ_CREATE_RAMROD_DATA_RESERVED_KEY_EN: Field<u8> = Field::new(0x1, 1);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaSrqDestroyRamrodData {
    pub srq_id: RdmaSrqId,
    pub reserved: U32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaSrqModifyRamrodData {
    pub srq_id: RdmaSrqId,
    pub wqe_limit: U32,
}

pub const RDMA_TID_REGISTERED_MR: u8 = 0;
pub const RDMA_TID_FMR: u8 = 1;
pub const RDMA_TID_MW: u8 = 2;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaXrcSrqContext {
    pub temp: [U64; 9],
}

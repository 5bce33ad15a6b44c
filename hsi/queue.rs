// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! RDMA work queue entries, completions and doorbells.

use crate::Field;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy_derive::{FromBytes, Immutable, IntoBytes, KnownLayout};

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaCnqe {
    pub cq_handle: U64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaCqeResponder {
    pub srq_wr_id: U64,
    pub qp_handle: U64,
    pub imm_data_or_inv_r_Key: U32,
    pub length: U32,
    pub imm_data_hi: U32,
    pub rq_cons_or_srq_id: U16,
    pub flags: u8,
    pub status: u8,
}

pub const RDMA_CQE_RESPONDER_TYPE: Field<u8> = Field::new(0x3, 1);
pub const RDMA_CQE_RESPONDER_INV_FLG: Field<u8> = Field::new(0x1, 3);
pub const RDMA_CQE_RESPONDER_IMM_FLG: Field<u8> = Field::new(0x1, 4);
pub const RDMA_CQE_RESPONDER_RDMA_FLG: Field<u8> = Field::new(0x1, 5);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaCqeRequester {
    pub sq_cons: U16,
    pub reserved0: U16,
    pub reserved1: U32,
    pub qp_handle: U64,
    pub reserved2: U64,
    pub reserved3: U32,
    pub reserved4: U16,
    pub flags: u8,
    pub status: u8,
}

pub const RDMA_CQE_REQUESTER_TYPE: Field<u8> = Field::new(0x3, 1);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaCqeCommon {
    pub reserved0: U64,
    pub qp_handle: U64,
    pub reserved1: [U16; 7],
    pub flags: u8,
    pub status: u8,
}

pub const RDMA_CQE_COMMON_TOGGLE_BIT: Field<u8> = Field::new(0x1, 0);
pub const RDMA_CQE_COMMON_TYPE: Field<u8> = Field::new(0x3, 1);

pub type RdmaCqe = [u8; 32];

pub const RDMA_CQE_REQ_STS_OK: u8 = 0;
pub const RDMA_CQE_REQ_STS_BAD_RESPONSE_ERR: u8 = 1;
pub const RDMA_CQE_REQ_STS_LOCAL_LENGTH_ERR: u8 = 2;
pub const RDMA_CQE_REQ_STS_LOCAL_QP_OPERATION_ERR: u8 = 3;
pub const RDMA_CQE_REQ_STS_LOCAL_PROTECTION_ERR: u8 = 4;
pub const RDMA_CQE_REQ_STS_MEMORY_MGT_OPERATION_ERR: u8 = 5;
pub const RDMA_CQE_REQ_STS_REMOTE_INVALID_REQUEST_ERR: u8 = 6;
pub const RDMA_CQE_REQ_STS_REMOTE_ACCESS_ERR: u8 = 7;
pub const RDMA_CQE_REQ_STS_REMOTE_OPERATION_ERR: u8 = 8;
pub const RDMA_CQE_REQ_STS_RNR_NAK_RETRY_CNT_ERR: u8 = 9;
pub const RDMA_CQE_REQ_STS_TRANSPORT_RETRY_CNT_ERR: u8 = 10;
pub const RDMA_CQE_REQ_STS_WORK_REQUEST_FLUSHED_ERR: u8 = 11;

pub const RDMA_CQE_RESP_STS_OK: u8 = 0;
pub const RDMA_CQE_RESP_STS_LOCAL_ACCESS_ERR: u8 = 1;
pub const RDMA_CQE_RESP_STS_LOCAL_LENGTH_ERR: u8 = 2;
pub const RDMA_CQE_RESP_STS_LOCAL_QP_OPERATION_ERR: u8 = 3;
pub const RDMA_CQE_RESP_STS_LOCAL_PROTECTION_ERR: u8 = 4;
pub const RDMA_CQE_RESP_STS_MEMORY_MGT_OPERATION_ERR: u8 = 5;
pub const RDMA_CQE_RESP_STS_REMOTE_INVALID_REQUEST_ERR: u8 = 6;
pub const RDMA_CQE_RESP_STS_WORK_REQUEST_FLUSHED_ERR: u8 = 7;

pub const RDMA_CQE_TYPE_REQUESTER: u8 = 0;
pub const RDMA_CQE_TYPE_RESPONDER_RQ: u8 = 1;
pub const RDMA_CQE_TYPE_RESPONDER_SRQ: u8 = 2;
pub const RDMA_CQE_TYPE_RESPONDER_XRC_SRQ: u8 = 3;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct RdmaSqSge {
    pub length: U32,
    pub addr: U64,
    pub l_key: U32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaRqSge {
    pub addr: U64,
    pub length: U32,
    pub flags: U32,
}

pub const RDMA_RQ_SGE_L_KEY_LO: Field<u32> = Field::new(0x3ffffff, 0);
pub const RDMA_RQ_SGE_NUM_SGES: Field<u32> = Field::new(0x7, 26);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaSrqWqeHeader {
    pub wr_id: U64,
    pub num_sges: u8,
    pub reserved2: [u8; 7],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaSrqSge {
    pub addr: U64,
    pub length: U32,
    pub l_key: U32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaPwmVal16Data {
    pub icid: U16,
    pub value: U16,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaPwmVal32Data {
    pub icid: U16,
    pub agg_flags: u8,
    pub params: u8,
    pub value: U32,
}

pub const RDMA_PWM_VAL32_DATA_AGG_CMD: Field<u8> = Field::new(0x3, 0);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaSqAtomicWqe {
    pub reserved1: U32,
    pub length: U32,
    pub xrc_srq: U32,
    pub req_type: u8,
    pub flags: u8,
    pub wqe_size: u8,
    pub prev_wqe_size: u8,
    pub remote_va: U64,
    pub r_key: U32,
    pub reserved2: U32,
    pub cmp_data: U64,
    pub swap_data: U64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaSqAtomicWqe3rd {
    pub cmp_data: U64,
    pub swap_data: U64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaSqCommonWqe {
    pub reserved1: [U32; 3],
    pub req_type: u8,
    pub flags: u8,
    pub wqe_size: u8,
    pub prev_wqe_size: u8,
}

pub const RDMA_SQ_COMMON_WQE_COMP_FLG: Field<u8> = Field::new(0x1, 0);
pub const RDMA_SQ_COMMON_WQE_RD_FENCE_FLG: Field<u8> = Field::new(0x1, 1);
pub const RDMA_SQ_COMMON_WQE_SE_FLG: Field<u8> = Field::new(0x1, 3);
pub const RDMA_SQ_COMMON_WQE_INLINE_FLG: Field<u8> = Field::new(0x1, 4);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaSqFmrWqe {
    pub addr: U64,
    pub l_key: U32,
    pub req_type: u8,
    pub flags: u8,
    pub wqe_size: u8,
    pub prev_wqe_size: u8,
    pub fmr_ctrl: u8,
    pub access_ctrl: u8,
    pub reserved3: u8,
    pub length_hi: u8,
    pub length_lo: U32,
    pub pbl_addr: U64,
}

pub const RDMA_SQ_FMR_WQE_PAGE_SIZE_LOG: Field<u8> = Field::new(0x1f, 0);
pub const RDMA_SQ_FMR_WQE_REMOTE_READ: Field<u8> = Field::new(0x1, 0);
pub const RDMA_SQ_FMR_WQE_REMOTE_WRITE: Field<u8> = Field::new(0x1, 1);
pub const RDMA_SQ_FMR_WQE_ENABLE_ATOMIC: Field<u8> = Field::new(0x1, 2);
pub const RDMA_SQ_FMR_WQE_LOCAL_READ: Field<u8> = Field::new(0x1, 3);
pub const RDMA_SQ_FMR_WQE_LOCAL_WRITE: Field<u8> = Field::new(0x1, 4);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaSqFmrWqe1st {
    pub addr: U64,
    pub l_key: U32,
    pub req_type: u8,
    pub flags: u8,
    pub wqe_size: u8,
    pub prev_wqe_size: u8,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaSqFmrWqe2nd {
    pub fmr_ctrl: u8,
    pub access_ctrl: u8,
    pub reserved3: u8,
    pub length_hi: u8,
    pub length_lo: U32,
    pub pbl_addr: U64,
}

pub const RDMA_SQ_FMR_WQE_2ND_PAGE_SIZE_LOG: Field<u8> = Field::new(0x1f, 0);
pub const RDMA_SQ_FMR_WQE_2ND_REMOTE_READ: Field<u8> = Field::new(0x1, 0);
pub const RDMA_SQ_FMR_WQE_2ND_REMOTE_WRITE: Field<u8> = Field::new(0x1, 1);
pub const RDMA_SQ_FMR_WQE_2ND_ENABLE_ATOMIC: Field<u8> = Field::new(0x1, 2);
pub const RDMA_SQ_FMR_WQE_2ND_LOCAL_READ: Field<u8> = Field::new(0x1, 3);
pub const RDMA_SQ_FMR_WQE_2ND_LOCAL_WRITE: Field<u8> = Field::new(0x1, 4);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaSqLocalInvWqe {
    pub reserved: U64,
    pub inv_l_key: U32,
    pub req_type: u8,
    pub flags: u8,
    pub wqe_size: u8,
    pub prev_wqe_size: u8,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaSqRdmaWqe {
    pub imm_data: U32,
    pub length: U32,
    pub xrc_srq: U32,
    pub req_type: u8,
    pub flags: u8,
    pub wqe_size: u8,
    pub prev_wqe_size: u8,
    pub remote_va: U64,
    pub r_key: U32,
    pub dif_flags: u8,
    pub reserved3: [u8; 3],
}

pub const RDMA_SQ_RDMA_WQE_READ_INV_FLG: Field<u8> = Field::new(0x1, 6);

pub const RDMA_SQ_RDMA_WQE_1ST_READ_INV_FLG: Field<u8> = Field::new(0x1, 6);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaSqRdmaWqe2nd {
    pub remote_va: U64,
    pub r_key: U32,
    pub dif_flags: u8,
    pub reserved2: [u8; 3],
}

pub const RDMA_SQ_REQ_TYPE_SEND: u8 = 0;
pub const RDMA_SQ_REQ_TYPE_SEND_WITH_IMM: u8 = 1;
pub const RDMA_SQ_REQ_TYPE_SEND_WITH_INVALIDATE: u8 = 2;
pub const RDMA_SQ_REQ_TYPE_RDMA_WR: u8 = 3;
pub const RDMA_SQ_REQ_TYPE_RDMA_WR_WITH_IMM: u8 = 4;
pub const RDMA_SQ_REQ_TYPE_RDMA_RD: u8 = 5;
pub const RDMA_SQ_REQ_TYPE_ATOMIC_CMP_AND_SWAP: u8 = 6;
pub const RDMA_SQ_REQ_TYPE_ATOMIC_ADD: u8 = 7;
pub const RDMA_SQ_REQ_TYPE_LOCAL_INVALIDATE: u8 = 8;
pub const RDMA_SQ_REQ_TYPE_FAST_MR: u8 = 9;
pub const RDMA_SQ_REQ_TYPE_BIND: u8 = 10;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaSqSendWqe {
    pub inv_key_or_imm_data: U32,
    pub length: U32,
    pub xrc_srq: U32,
    pub req_type: u8,
    pub flags: u8,
    pub wqe_size: u8,
    pub prev_wqe_size: u8,
    pub reserved1: [U32; 4],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaSqSendWqe1st {
    pub inv_key_or_imm_data: U32,
    pub length: U32,
    pub xrc_srq: U32,
    pub req_type: u8,
    pub flags: u8,
    pub wqe_size: u8,
    pub prev_wqe_size: u8,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RdmaSqBindWqe {
    pub addr: U64,
    pub l_key: U32,
    pub req_type: u8,
    pub flags: u8,
    pub wqe_size: u8,
    pub prev_wqe_size: u8,
    pub bind_ctrl: u8,
    pub access_ctrl: u8,
    pub reserved3: u8,
    pub length_hi: u8,
    pub length_lo: U32,
    pub parent_l_key: U32,
    pub reserved4: U32,
    pub dif_params: [u8; 16],
}

pub const RDMA_SQ_BIND_WQE_REMOTE_READ: Field<u8> = Field::new(0x1, 0);
pub const RDMA_SQ_BIND_WQE_REMOTE_WRITE: Field<u8> = Field::new(0x1, 1);
pub const RDMA_SQ_BIND_WQE_ENABLE_ATOMIC: Field<u8> = Field::new(0x1, 2);

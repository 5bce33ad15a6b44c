// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! iWARP ramrods and events.

use crate::rdma::{RdmaInitFuncRamrodData, RdmaSrqId};
use crate::tcp::{TcpInitParams, TcpOffloadParamsOpt2};
use crate::Field;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

pub const IWARP_SHARED_QUEUE_PAGE_SIZE: u32 = 0x8000;
pub const IWARP_SHARED_QUEUE_PAGE_RQ_PBL_OFFSET: u32 = 0x4000;
pub const IWARP_SHARED_QUEUE_PAGE_RQ_PBL_MAX_SIZE: u32 = 0x1000;
pub const IWARP_SHARED_QUEUE_PAGE_SQ_PBL_OFFSET: u32 = 0x5000;
pub const IWARP_SHARED_QUEUE_PAGE_SQ_PBL_MAX_SIZE: u32 = 0x3000;
pub const IWARP_REQ_MAX_INLINE_DATA_SIZE: u32 = 128;
pub const IWARP_MAX_QPS: u32 = 0x10000;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct IwarpCreateQpRamrodData {
    pub flags: u8,
    pub reserved1: u8,
    pub pd: U16,
    pub sq_num_pages: U16,
    pub rq_num_pages: U16,
    pub reserved3: [U32; 2],
    pub qp_handle_for_cqe: U64,
    pub srq_id: RdmaSrqId,
    pub cq_cid_for_sq: U32,
    pub cq_cid_for_rq: U32,
    pub dpi: U16,
    pub physical_q0: U16,
    pub physical_q1: U16,
    pub reserved2: [u8; 6],
}

pub const IWARP_CREATE_QP_RAMROD_DATA_FMR_AND_RESERVED_EN: Field<u8> = Field::new(0x1, 0);
pub const IWARP_CREATE_QP_RAMROD_DATA_SIGNALED_COMP: Field<u8> = Field::new(0x1, 1);
pub const IWARP_CREATE_QP_RAMROD_DATA_SRQ_FLG: Field<u8> = Field::new(0x1, 5);

pub const IWARP_EVENT_TYPE_ASYNC_CONNECT_COMPLETE: u8 = 0;
pub const IWARP_EVENT_TYPE_ASYNC_ENHANCED_MPA_REPLY_ARRIVED: u8 = 1;
pub const IWARP_EVENT_TYPE_ASYNC_MPA_HANDSHAKE_COMPLETE: u8 = 2;
pub const IWARP_EVENT_TYPE_ASYNC_CID_CLEANED: u8 = 3;
pub const IWARP_EVENT_TYPE_ASYNC_EXCEPTION_DETECTED: u8 = 4;
pub const IWARP_EVENT_TYPE_ASYNC_QP_IN_ERROR_STATE: u8 = 5;
pub const IWARP_EVENT_TYPE_ASYNC_CQ_OVERFLOW: u8 = 6;
pub const IWARP_EVENT_TYPE_ASYNC_SRQ_LIMIT: u8 = 7;
pub const IWARP_EVENT_TYPE_ASYNC_SRQ_EMPTY: u8 = 8;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct IwarpEqeDataTcpAsyncCompletion {
    pub ulp_data_len: U16,
    pub mpa_handshake_mode: u8,
    pub reserved: [u8; 5],
}

pub const IWARP_CONN_ERROR_TCP_CONNECT_INVALID_PACKET: u8 = 6;
pub const IWARP_CONN_ERROR_TCP_CONNECTION_RST: u8 = 7;
pub const IWARP_CONN_ERROR_TCP_CONNECT_TIMEOUT: u8 = 8;
pub const IWARP_CONN_ERROR_MPA_ERROR_REJECT: u8 = 9;
pub const IWARP_CONN_ERROR_MPA_NOT_SUPPORTED_VER: u8 = 10;
pub const IWARP_CONN_ERROR_MPA_RST: u8 = 11;
pub const IWARP_CONN_ERROR_MPA_FIN: u8 = 12;
pub const IWARP_CONN_ERROR_MPA_RTR_MISMATCH: u8 = 13;
pub const IWARP_CONN_ERROR_MPA_INSUF_IRD: u8 = 14;
pub const IWARP_CONN_ERROR_MPA_INVALID_PACKET: u8 = 15;
pub const IWARP_CONN_ERROR_MPA_LOCAL_ERROR: u8 = 16;
pub const IWARP_CONN_ERROR_MPA_TIMEOUT: u8 = 17;
pub const IWARP_CONN_ERROR_MPA_TERMINATE: u8 = 18;
pub const IWARP_QP_IN_ERROR_GOOD_CLOSE: u8 = 19;
pub const IWARP_QP_IN_ERROR_BAD_CLOSE: u8 = 20;
pub const IWARP_EXCEPTION_DETECTED_LLP_CLOSED: u8 = 21;
pub const IWARP_EXCEPTION_DETECTED_LLP_RESET: u8 = 22;
pub const IWARP_EXCEPTION_DETECTED_IRQ_FULL: u8 = 23;
pub const IWARP_EXCEPTION_DETECTED_RQ_EMPTY: u8 = 24;
pub const IWARP_EXCEPTION_DETECTED_LLP_TIMEOUT: u8 = 25;
pub const IWARP_EXCEPTION_DETECTED_REMOTE_PROTECTION_ERROR: u8 = 26;
pub const IWARP_EXCEPTION_DETECTED_LOCAL_CATASTROPHIC: u8 = 28;
pub const IWARP_EXCEPTION_DETECTED_LOCAL_ACCESS_ERROR: u8 = 29;
pub const IWARP_EXCEPTION_DETECTED_REMOTE_OPERATION_ERROR: u8 = 30;
pub const IWARP_EXCEPTION_DETECTED_TERMINATE_RECEIVED: u8 = 31;
pub const MAX_IWARP_FW_RETURN_CODE: u8 = 32;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct IwarpInitFuncParams {
    pub ll2_ooo_q_index: u8,
    pub reserved1: [u8; 7],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
pub struct IwarpInitFuncRamrodData {
    pub rdma: RdmaInitFuncRamrodData,
    pub tcp: TcpInitParams,
    pub iwarp: IwarpInitFuncParams,
}

pub const IWARP_MODIFY_QP_STATE_CLOSING: u8 = 1;
pub const IWARP_MODIFY_QP_STATE_ERROR: u8 = 2;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct IwarpModifyQpRamrodData {
    pub transition_to_state: U16,
    pub flags: U16,
    pub physical_q0: U16,
    pub physical_q1: U16,
    pub reserved1: [U32; 10],
}

pub const IWARP_MODIFY_QP_RAMROD_DATA_STATE_TRANS_EN: Field<u16> = Field::new(0x1, 3);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct MpaRqParams {
    pub ird: U32,
    pub ord: U32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct MpaUlpBuffer {
    pub addr: U64,
    pub len: U16,
    pub reserved: [U16; 3],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct MpaOutgoingParams {
    pub crc_needed: u8,
    pub reject: u8,
    pub reserved: [u8; 6],
    pub out_rq: MpaRqParams,
    pub outgoing_ulp_buffer: MpaUlpBuffer,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct IwarpMpaOffloadRamrodData {
    pub common: MpaOutgoingParams,
    pub tcp_cid: U32,
    pub mode: u8,
    pub tcp_connect_side: u8,
    pub rtr_pref: u8,
    pub reserved2: u8,
    pub incoming_ulp_buffer: MpaUlpBuffer,
    pub async_eqe_output_buf: U64,
    pub handle_for_async: U64,
    pub shared_queue_addr: U64,
    pub additional_setup_time: U32,
    pub rcv_wnd: U16,
    pub stats_counter_id: u8,
    pub reserved3: [u8; 9],
}

pub const IWARP_MPA_OFFLOAD_RAMROD_DATA_RTR_SUPPORTED: Field<u8> = Field::new(0x7, 0);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct IwarpOffloadParams {
    pub incoming_ulp_buffer: MpaUlpBuffer,
    pub async_eqe_output_buf: U64,
    pub handle_for_async: U64,
    pub additional_setup_time: U32,
    pub physical_q0: U16,
    pub physical_q1: U16,
    pub stats_counter_id: u8,
    pub mpa_mode: u8,
    pub src_vport_id: u8,
    pub reserved: [u8; 5],
}

pub const IWARP_RAMROD_CMD_ID_TCP_OFFLOAD: u8 = 13;
pub const IWARP_RAMROD_CMD_ID_MPA_OFFLOAD: u8 = 14;
pub const IWARP_RAMROD_CMD_ID_MPA_OFFLOAD_SEND_RTR: u8 = 15;
pub const IWARP_RAMROD_CMD_ID_CREATE_QP: u8 = 16;
pub const IWARP_RAMROD_CMD_ID_MODIFY_QP: u8 = 18;
pub const IWARP_RAMROD_CMD_ID_DESTROY_QP: u8 = 19;
pub const IWARP_RAMROD_CMD_ID_ABORT_TCP_OFFLOAD: u8 = 20;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct IwarpRxmitStatsDrv {
    pub tx_go_to_slow_start_event_cnt: U64,
    pub tx_fast_retransmit_event_cnt: U64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct IwarpTcpOffloadRamrodData {
    pub tcp: TcpOffloadParamsOpt2,
    pub iwarp: IwarpOffloadParams,
}

pub const MPA_NEGOTIATION_TYPE_BASIC: u8 = 1;
pub const MPA_NEGOTIATION_TYPE_ENHANCED: u8 = 2;

pub const MPA_RTR_TYPE_NONE: u8 = 0;
pub const MPA_RTR_TYPE_ZERO_SEND: u8 = 1;
pub const MPA_RTR_TYPE_ZERO_WRITE: u8 = 2;
pub const MPA_RTR_TYPE_ZERO_READ: u8 = 4;
pub const MPA_RTR_TYPE_ZERO_SEND_AND_WRITE_AND_READ: u8 = 7;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct UnalignedOpaqueData {
    pub first_mpa_offset: U16,
    pub tcp_payload_offset: u8,
    pub flags: u8,
    pub cid: U32,
}

pub const UNALIGNED_OPAQUE_DATA_PKT_REACHED_WIN_RIGHT_EDGE: Field<u8> = Field::new(0x1, 0);
pub const UNALIGNED_OPAQUE_DATA_CONNECTION_CLOSED: Field<u8> = Field::new(0x1, 1);

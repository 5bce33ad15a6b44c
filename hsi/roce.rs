// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! RoCE ramrods, events and counters.

use crate::rdma::{RdmaInitFuncRamrodData, RdmaSrqId};
use crate::Field;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

pub const ROCE_REQ_MAX_INLINE_DATA_SIZE: u32 = 256;
pub const ROCE_REQ_MAX_SINGLE_SQ_WQE_SIZE: u32 = 288;
pub const ROCE_MAX_QPS: u32 = 0x8000;
pub const ROCE_DCQCN_RP_MAX_QPS: u32 = 64;

pub const ROCE_ASYNC_EVENT_COMM_EST: u8 = 1;
pub const ROCE_ASYNC_EVENT_SQ_DRAINED: u8 = 2;
pub const ROCE_ASYNC_EVENT_SRQ_LIMIT: u8 = 3;
pub const ROCE_ASYNC_EVENT_LAST_WQE_REACHED: u8 = 4;
pub const ROCE_ASYNC_EVENT_LOCAL_INVALID_REQUEST_ERR: u8 = 6;
pub const ROCE_ASYNC_EVENT_LOCAL_ACCESS_ERR: u8 = 8;
pub const ROCE_ASYNC_EVENT_QP_CATASTROPHIC_ERR: u8 = 9;
pub const ROCE_ASYNC_EVENT_CQ_OVERFLOW_ERR: u8 = 10;
pub const ROCE_ASYNC_EVENT_SRQ_EMPTY: u8 = 11;
pub const ROCE_ASYNC_EVENT_DESTROY_QP_DONE: u8 = 12;
pub const ROCE_ASYNC_EVENT_XRC_DOMAIN_ERR: u8 = 13;
pub const ROCE_ASYNC_EVENT_INVALID_XRCETH_ERR: u8 = 14;
pub const ROCE_ASYNC_EVENT_XRC_SRQ_CATASTROPHIC_ERR: u8 = 15;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RoceCqeStats {
    pub req_cqe_error: U32,
    pub req_remote_access_errors: U32,
    pub req_remote_invalid_request: U32,
    pub resp_cqe_error: U32,
    pub resp_local_length_error: U32,
    pub reserved: U32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RoceCreateQpReqRamrodData {
    pub flags: U16,
    pub max_ord: u8,
    pub traffic_class: u8,
    pub hop_limit: u8,
    pub orq_num_pages: u8,
    pub p_key: U16,
    pub flow_label: U32,
    pub dst_qp_id: U32,
    pub ack_timeout_val: U32,
    pub initial_psn: U32,
    pub mtu: U16,
    pub pd: U16,
    pub sq_num_pages: U16,
    pub low_latency_phy_queue: U16,
    pub sq_pbl_addr: U64,
    pub orq_pbl_addr: U64,
    pub local_mac_addr: [U16; 3],
    pub remote_mac_addr: [U16; 3],
    pub vlan_id: U16,
    pub udp_src_port: U16,
    pub src_gid: [U32; 4],
    pub dst_gid: [U32; 4],
    pub cq_cid: U32,
    pub qp_handle_for_cqe: U64,
    pub qp_handle_for_async: U64,
    pub stats_counter_id: u8,
    pub vf_id: u8,
    pub vport_id: u8,
    pub flags2: u8,
    pub name_space: u8,
    pub reserved3: [u8; 3],
    pub regular_latency_phy_queue: U16,
    pub dpi: U16,
}

pub const ROCE_CREATE_QP_REQ_RAMROD_DATA_ROCE_FLAVOR: Field<u16> = Field::new(0x3, 0);
pub const ROCE_CREATE_QP_REQ_RAMROD_DATA_FMR_AND_RESERVED_EN: Field<u16> = Field::new(0x1, 2);
pub const ROCE_CREATE_QP_REQ_RAMROD_DATA_SIGNALED_COMP: Field<u16> = Field::new(0x1, 3);
pub const ROCE_CREATE_QP_REQ_RAMROD_DATA_PRI: Field<u16> = Field::new(0x7, 4);
pub const ROCE_CREATE_QP_REQ_RAMROD_DATA_XRC_FLAG: Field<u16> = Field::new(0x1, 7);
pub const ROCE_CREATE_QP_REQ_RAMROD_DATA_ERR_RETRY_CNT: Field<u16> = Field::new(0xf, 8);
pub const ROCE_CREATE_QP_REQ_RAMROD_DATA_RNR_NAK_CNT: Field<u16> = Field::new(0xf, 12);
pub const ROCE_CREATE_QP_REQ_RAMROD_DATA_EDPM_MODE: Field<u8> = Field::new(0x1, 0);
pub const ROCE_CREATE_QP_REQ_RAMROD_DATA_FORCE_LB: Field<u8> = Field::new(0x1, 2);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RoceCreateQpRespRamrodData {
    pub flags: U32,
    pub xrc_domain: U16,
    pub max_ird: u8,
    pub traffic_class: u8,
    pub hop_limit: u8,
    pub irq_num_pages: u8,
    pub p_key: U16,
    pub flow_label: U32,
    pub dst_qp_id: U32,
    pub stats_counter_id: u8,
    pub reserved1: u8,
    pub mtu: U16,
    pub initial_psn: U32,
    pub pd: U16,
    pub rq_num_pages: U16,
    pub srq_id: RdmaSrqId,
    pub rq_pbl_addr: U64,
    pub irq_pbl_addr: U64,
    pub local_mac_addr: [U16; 3],
    pub remote_mac_addr: [U16; 3],
    pub vlan_id: U16,
    pub udp_src_port: U16,
    pub src_gid: [U32; 4],
    pub dst_gid: [U32; 4],
    pub qp_handle_for_cqe: U64,
    pub qp_handle_for_async: U64,
    pub low_latency_phy_queue: U16,
    pub vf_id: u8,
    pub vport_id: u8,
    pub cq_cid: U32,
    pub regular_latency_phy_queue: U16,
    pub dpi: U16,
    pub src_qp_id: U32,
    pub name_space: u8,
    pub reserved3: [u8; 3],
}

pub const ROCE_CREATE_QP_RESP_RAMROD_DATA_ROCE_FLAVOR: Field<u32> = Field::new(0x3, 0);
pub const ROCE_CREATE_QP_RESP_RAMROD_DATA_RDMA_RD_EN: Field<u32> = Field::new(0x1, 2);
pub const ROCE_CREATE_QP_RESP_RAMROD_DATA_RDMA_WR_EN: Field<u32> = Field::new(0x1, 3);
pub const ROCE_CREATE_QP_RESP_RAMROD_DATA_ATOMIC_EN: Field<u32> = Field::new(0x1, 4);
pub const ROCE_CREATE_QP_RESP_RAMROD_DATA_SRQ_FLG: Field<u32> = Field::new(0x1, 5);
pub const ROCE_CREATE_QP_RESP_RAMROD_DATA_E2E_FLOW_CONTROL_EN: Field<u32> = Field::new(0x1, 6);
pub const ROCE_CREATE_QP_RESP_RAMROD_DATA_RESERVED_KEY_EN: Field<u32> = Field::new(0x1, 7);
pub const ROCE_CREATE_QP_RESP_RAMROD_DATA_PRI: Field<u32> = Field::new(0x7, 8);
pub const ROCE_CREATE_QP_RESP_RAMROD_DATA_MIN_RNR_NAK_TIMER: Field<u32> = Field::new(0x1f, 11);
pub const ROCE_CREATE_QP_RESP_RAMROD_DATA_XRC_FLAG: Field<u32> = Field::new(0x1, 16);
pub const ROCE_CREATE_QP_RESP_RAMROD_DATA_FORCE_LB: Field<u32> = Field::new(0x1, 18);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RoceCreateUdQpRamrodData {
    pub local_mac_addr: [U16; 3],
    pub vlan_id: U16,
    pub src_qp_id: U32,
    pub name_space: u8,
    pub reserved: [u8; 3],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RoceDestroyQpReqOutputParams {
    pub cq_prod: U32,
    pub reserved: U32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RoceDestroyQpReqRamrodData {
    pub output_params_addr: U64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RoceDestroyQpRespOutputParams {
    pub cq_prod: U32,
    pub reserved: U32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RoceDestroyQpRespRamrodData {
    pub output_params_addr: U64,
    pub src_qp_id: U32,
    pub reserved: U32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RoceDestroyUdQpRamrodData {
    pub src_qp_id: U32,
    pub reserved: U32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RoceErrorStats {
    pub resp_remote_access_errors: U32,
    pub reserved: U32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RoceEventsStats {
    pub silent_drops: U32,
    pub rnr_naks_sent: U32,
    pub retransmit_count: U32,
    pub icrc_error_count: U32,
    pub implied_nak_seq_err: U32,
    pub duplicate_request: U32,
    pub local_ack_timeout_err: U32,
    pub out_of_sequence: U32,
    pub packet_seq_err: U32,
    pub rnr_nak_retry_err: U32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RoceInitFuncParams {
    pub ll2_queue_id: u8,
    pub cnp_vlan_priority: u8,
    pub cnp_dscp: u8,
    pub flags: u8,
    pub cnp_send_timeout: U32,
    pub rl_offset: U16,
    pub rl_count_log: u8,
    pub reserved1: [u8; 5],
}

pub const ROCE_INIT_FUNC_PARAMS_DCQCN_NP_EN: Field<u8> = Field::new(0x1, 0);
pub const ROCE_INIT_FUNC_PARAMS_DCQCN_RP_EN: Field<u8> = Field::new(0x1, 1);

#[repr(C)]
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
pub struct RoceInitFuncRamrodData {
    pub rdma: RdmaInitFuncRamrodData,
    pub roce: RoceInitFuncParams,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RoceModifyQpReqRamrodData {
    pub flags: U16,
    pub fields: u8,
    pub max_ord: u8,
    pub traffic_class: u8,
    pub hop_limit: u8,
    pub p_key: U16,
    pub flow_label: U32,
    pub ack_timeout_val: U32,
    pub mtu: U16,
    pub reserved2: U16,
    pub reserved3: [U32; 2],
    pub low_latency_phy_queue: U16,
    pub regular_latency_phy_queue: U16,
    pub src_gid: [U32; 4],
    pub dst_gid: [U32; 4],
}

pub const ROCE_MODIFY_QP_REQ_RAMROD_DATA_MOVE_TO_ERR_FLG: Field<u16> = Field::new(0x1, 0);
pub const ROCE_MODIFY_QP_REQ_RAMROD_DATA_MOVE_TO_SQD_FLG: Field<u16> = Field::new(0x1, 1);
pub const ROCE_MODIFY_QP_REQ_RAMROD_DATA_EN_SQD_ASYNC_NOTIFY: Field<u16> = Field::new(0x1, 2);
pub const ROCE_MODIFY_QP_REQ_RAMROD_DATA_P_KEY_FLG: Field<u16> = Field::new(0x1, 3);
pub const ROCE_MODIFY_QP_REQ_RAMROD_DATA_ADDRESS_VECTOR_FLG: Field<u16> = Field::new(0x1, 4);
pub const ROCE_MODIFY_QP_REQ_RAMROD_DATA_MAX_ORD_FLG: Field<u16> = Field::new(0x1, 5);
pub const ROCE_MODIFY_QP_REQ_RAMROD_DATA_RNR_NAK_CNT_FLG: Field<u16> = Field::new(0x1, 6);
pub const ROCE_MODIFY_QP_REQ_RAMROD_DATA_ERR_RETRY_CNT_FLG: Field<u16> = Field::new(0x1, 7);
pub const ROCE_MODIFY_QP_REQ_RAMROD_DATA_ACK_TIMEOUT_FLG: Field<u16> = Field::new(0x1, 8);
pub const ROCE_MODIFY_QP_REQ_RAMROD_DATA_PRI_FLG: Field<u16> = Field::new(0x1, 9);
pub const ROCE_MODIFY_QP_REQ_RAMROD_DATA_PRI: Field<u16> = Field::new(0x7, 10);
pub const ROCE_MODIFY_QP_REQ_RAMROD_DATA_PHYSICAL_QUEUE_FLG: Field<u16> = Field::new(0x1, 13);
pub const ROCE_MODIFY_QP_REQ_RAMROD_DATA_ERR_RETRY_CNT: Field<u8> = Field::new(0xf, 0);
pub const ROCE_MODIFY_QP_REQ_RAMROD_DATA_RNR_NAK_CNT: Field<u8> = Field::new(0xf, 4);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RoceModifyQpRespRamrodData {
    pub flags: U16,
    pub fields: u8,
    pub max_ird: u8,
    pub traffic_class: u8,
    pub hop_limit: u8,
    pub p_key: U16,
    pub flow_label: U32,
    pub mtu: U16,
    pub low_latency_phy_queue: U16,
    pub regular_latency_phy_queue: U16,
    pub reserved2: [u8; 6],
    pub src_gid: [U32; 4],
    pub dst_gid: [U32; 4],
}

pub const ROCE_MODIFY_QP_RESP_RAMROD_DATA_MOVE_TO_ERR_FLG: Field<u16> = Field::new(0x1, 0);
pub const ROCE_MODIFY_QP_RESP_RAMROD_DATA_RDMA_RD_EN: Field<u16> = Field::new(0x1, 1);
pub const ROCE_MODIFY_QP_RESP_RAMROD_DATA_RDMA_WR_EN: Field<u16> = Field::new(0x1, 2);
pub const ROCE_MODIFY_QP_RESP_RAMROD_DATA_ATOMIC_EN: Field<u16> = Field::new(0x1, 3);
pub const ROCE_MODIFY_QP_RESP_RAMROD_DATA_P_KEY_FLG: Field<u16> = Field::new(0x1, 4);
pub const ROCE_MODIFY_QP_RESP_RAMROD_DATA_ADDRESS_VECTOR_FLG: Field<u16> = Field::new(0x1, 5);
pub const ROCE_MODIFY_QP_RESP_RAMROD_DATA_MAX_IRD_FLG: Field<u16> = Field::new(0x1, 6);
pub const ROCE_MODIFY_QP_RESP_RAMROD_DATA_PRI_FLG: Field<u16> = Field::new(0x1, 7);
pub const ROCE_MODIFY_QP_RESP_RAMROD_DATA_MIN_RNR_NAK_TIMER_FLG: Field<u16> = Field::new(0x1, 8);
pub const ROCE_MODIFY_QP_RESP_RAMROD_DATA_RDMA_OPS_EN_FLG: Field<u16> = Field::new(0x1, 9);
pub const ROCE_MODIFY_QP_RESP_RAMROD_DATA_PHYSICAL_QUEUE_FLG: Field<u16> = Field::new(0x1, 10);
pub const ROCE_MODIFY_QP_RESP_RAMROD_DATA_PRI: Field<u8> = Field::new(0x7, 0);
pub const ROCE_MODIFY_QP_RESP_RAMROD_DATA_MIN_RNR_NAK_TIMER: Field<u8> = Field::new(0x1f, 3);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RoceQueryQpReqOutputParams {
    pub psn: U32,
    pub flags: U32,
}

pub const ROCE_QUERY_QP_REQ_OUTPUT_PARAMS_ERR_FLG: Field<u32> = Field::new(0x1, 0);
pub const ROCE_QUERY_QP_REQ_OUTPUT_PARAMS_SQ_DRAINING_FLG: Field<u32> = Field::new(0x1, 1);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RoceQueryQpReqRamrodData {
    pub output_params_addr: U64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RoceQueryQpRespOutputParams {
    pub psn: U32,
    pub flags: U32,
}

pub const ROCE_QUERY_QP_RESP_OUTPUT_PARAMS_ERROR_FLG: Field<u32> = Field::new(0x1, 0);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
pub struct RoceQueryQpRespRamrodData {
    pub output_params_addr: U64,
}

pub const ROCE_RAMROD_CREATE_QP: u8 = 13;
pub const ROCE_RAMROD_MODIFY_QP: u8 = 14;
pub const ROCE_RAMROD_QUERY_QP: u8 = 15;
pub const ROCE_RAMROD_DESTROY_QP: u8 = 16;
pub const ROCE_RAMROD_CREATE_UD_QP: u8 = 17;
pub const ROCE_RAMROD_DESTROY_UD_QP: u8 = 18;
pub const ROCE_RAMROD_FUNC_UPDATE: u8 = 19;

pub const PLAIN_ROCE: u8 = 0;
pub const RROCE_IPV4: u8 = 1;
pub const RROCE_IPV6: u8 = 2;

// SPDX-License-Identifier: GPL-2.0-only

//! Protocol numbers, queue zones and small shared records.

use crate::Field;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy_derive::{FromBytes, Immutable, IntoBytes, KnownLayout};

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct CoalescingTimeset {
    pub value: u8,
}

pub const COALESCING_TIMESET_TIMESET: Field<u8> = Field::new(0x7f, 0);
pub const COALESCING_TIMESET_VALID: Field<u8> = Field::new(0x1, 7);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct CommonQueueZone {
    pub ring_drv_data_consumer: U16,
    pub reserved: U16,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct EthRxProdData {
    pub bd_prod: U16,
    pub cqe_prod: U16,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct TcpUlpConnectDoneParams {
    pub mss: U16,
    pub snd_wnd_scale: u8,
    pub flags: u8,
}

pub const TCP_ULP_CONNECT_DONE_PARAMS_TS_EN: Field<u8> = Field::new(0x1, 0);
pub const TCP_ULP_CONNECT_DONE_PARAMS_RESERVED: Field<u8> = Field::new(0x7f, 1);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct IscsiConnectDoneResults {
    pub icid: U16,
    pub conn_id: U16,
    pub params: TcpUlpConnectDoneParams,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct IscsiEqeData {
    pub icid: U16,
    pub conn_id: U16,
    pub reserved: U16,
    pub error_code: u8,
    pub error_pdu_opcode_reserved: u8,
}

pub const ERROR_MODE: u8 = 0;
pub const MF_OVLAN: u8 = 1;
pub const MF_NPAR: u8 = 2;
pub const MAX_MF_MODE: u8 = 3;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct OffloadPktDupEnable {
    pub enable_vector: U16,
}

pub const PROTOCOLID_TCP_ULP: u8 = 0;
pub const PROTOCOLID_FCOE: u8 = 1;
pub const PROTOCOLID_ROCE: u8 = 2;
pub const PROTOCOLID_CORE: u8 = 3;
pub const PROTOCOLID_ETH: u8 = 4;
pub const PROTOCOLID_IWARP: u8 = 5;
pub const PROTOCOLID_RESERVED0: u8 = 6;
pub const PROTOCOLID_PREROCE: u8 = 7;
pub const PROTOCOLID_COMMON: u8 = 8;
pub const PROTOCOLID_RESERVED1: u8 = 9;
pub const PROTOCOLID_RDMA: u8 = 10;
pub const PROTOCOLID_SCSI: u8 = 11;
pub const MAX_PROTOCOL_TYPE: u8 = 12;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct PstormPktDupCfg {
    pub enable: OffloadPktDupEnable,
    pub reserved: [U16; 3],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct RdmaEqeDestroyQp {
    pub cid: U32,
    pub reserved: [u8; 4],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct RdmaEqeSuspendQp {
    pub cid: U32,
    pub reserved: [u8; 4],
}

pub type RdmaEqeData = [u8; 8];

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct TstormPktDupCfg {
    pub enable: OffloadPktDupEnable,
    pub reserved: U16,
    pub cid: U32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct TstormQueueZone {
    pub reserved: [U32; 2],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct UstormEthQueueZone {
    pub int_coalescing_timeset: CoalescingTimeset,
    pub reserved: [u8; 3],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct UstormQueueZone {
    pub eth: UstormEthQueueZone,
    pub common: CommonQueueZone,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct SrcEntryHeader {
    pub flags: U32,
    pub magic_number: U32,
    pub next_ptr: U64,
}

pub const SRC_ENTRY_HEADER_NEXT_PTR_TYPE: Field<u32> = Field::new(0x1, 0);
pub const SRC_ENTRY_HEADER_EMPTY: Field<u32> = Field::new(0x1, 1);
pub const SRC_ENTRY_HEADER_RESERVED: Field<u32> = Field::new(0x3fffffff, 2);

pub const e_physical_addr: u8 = 0;
pub const e_logical_addr: u8 = 1;
pub const MAX_SRC_HEADER_NEXT_PTR_TYPE_ENUM: u8 = 2;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct TimersContext {
    pub logical_client_0: U32,
    pub logical_client_1: U32,
    pub logical_client_2: U32,
    pub host_expiration_fields: U32,
}

pub const TIMERS_CONTEXT_EXPIRATIONTIMELC0: Field<u32> = Field::new(0x7ffffff, 0);
pub const TIMERS_CONTEXT_RESERVED0: Field<u32> = Field::new(0x1, 27);
pub const TIMERS_CONTEXT_VALIDLC0: Field<u32> = Field::new(0x1, 28);
pub const TIMERS_CONTEXT_ACTIVELC0: Field<u32> = Field::new(0x1, 29);
pub const TIMERS_CONTEXT_RESERVED1: Field<u32> = Field::new(0x3, 30);
pub const TIMERS_CONTEXT_EXPIRATIONTIMELC1: Field<u32> = Field::new(0x7ffffff, 0);
pub const TIMERS_CONTEXT_RESERVED2: Field<u32> = Field::new(0x1, 27);
pub const TIMERS_CONTEXT_VALIDLC1: Field<u32> = Field::new(0x1, 28);
pub const TIMERS_CONTEXT_ACTIVELC1: Field<u32> = Field::new(0x1, 29);
pub const TIMERS_CONTEXT_RESERVED3: Field<u32> = Field::new(0x3, 30);
pub const TIMERS_CONTEXT_EXPIRATIONTIMELC2: Field<u32> = Field::new(0x7ffffff, 0);
pub const TIMERS_CONTEXT_RESERVED4: Field<u32> = Field::new(0x1, 27);
pub const TIMERS_CONTEXT_VALIDLC2: Field<u32> = Field::new(0x1, 28);
pub const TIMERS_CONTEXT_ACTIVELC2: Field<u32> = Field::new(0x1, 29);
pub const TIMERS_CONTEXT_RESERVED5: Field<u32> = Field::new(0x3, 30);
pub const TIMERS_CONTEXT_HOSTEXPRIRATIONVALUE: Field<u32> = Field::new(0x7ffffff, 0);
pub const TIMERS_CONTEXT_RESERVED6: Field<u32> = Field::new(0x1, 27);
pub const TIMERS_CONTEXT_HOSTEXPRIRATIONVALID: Field<u32> = Field::new(0x1, 28);
pub const TIMERS_CONTEXT_RESERVED7: Field<u32> = Field::new(0x7, 29);

pub const e_unknown: u8 = 0;
pub const e_l2: u8 = 1;
pub const e_ipv4: u8 = 2;
pub const e_ipv6: u8 = 3;
pub const MAX_TUNNEL_NEXT_PROTOCOL: u8 = 4;

// SPDX-License-Identifier: GPL-2.0-only

//! What libqedr and the kernel exchange: ABI 8 of `include/uapi/rdma/qedr-abi.h`.
//!
//! Padding is spelled out, so that no uninitialised byte can reach user space.

use core::mem::offset_of;
use kernel::prelude::*;
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

/// `RDMA_DRIVER_QEDR`.
pub(crate) const DRIVER_ID: u32 = 11;
pub(crate) const VERSION: u32 = 8;

/// Bits of [`ContextRequest::flags`].
pub(crate) mod wants {
    pub(crate) const EDPM_MODE: u32 = 1 << 0;
    pub(crate) const DOORBELL_RECORDS: u32 = 1 << 1;
    pub(crate) const DPM_SIZES: u32 = 1 << 2;
}

/// Bits of [`ContextResponse::dpm_flags`], and the most bytes in a DPM doorbell of each format.
pub(crate) mod dpm {
    pub(crate) const ROCE_ENHANCED: u8 = 1 << 0;
    pub(crate) const ROCE_LEGACY: u8 = 1 << 1;
    pub(crate) const IWARP_LEGACY: u8 = 1 << 2;
    pub(crate) const ROCE_EDPM_MODE: u8 = 1 << 3;
    pub(crate) const SIZES_SET: u8 = 1 << 4;

    pub(crate) const LDPM_LIMIT: u16 = 8192;
    pub(crate) const EDPM_LIMIT: u16 = 256;
    pub(crate) const EDPM_TRANSFER: u8 = 64;
}

#[repr(C)]
#[derive(Default, FromBytes, IntoBytes, Immutable)]
pub(crate) struct ContextRequest {
    pub(crate) flags: u32,
    pub(crate) reserved: u32,
}

#[repr(C)]
#[derive(Default, IntoBytes, Immutable)]
pub(crate) struct ContextResponse {
    /// The mmap offset of the DPI.
    pub(crate) db_pa: u64,
    pub(crate) db_size: u32,
    pub(crate) max_send_wr: u32,
    pub(crate) max_recv_wr: u32,
    pub(crate) max_srq_wr: u32,
    /// Ring elements that the library sets aside for each send request.
    pub(crate) sges_per_send_wr: u32,
    pub(crate) sges_per_recv_wr: u32,
    pub(crate) sges_per_srq_wr: u32,
    pub(crate) max_cqes: u32,
    pub(crate) dpm_flags: u8,
    pub(crate) wids_enabled: u8,
    pub(crate) wid_count: u16,
    pub(crate) ldpm_limit_size: u16,
    pub(crate) edpm_trans_size: u8,
    pub(crate) reserved: u8,
    pub(crate) edpm_limit_size: u16,
    pub(crate) padding: [u8; 6],
}
static_assert!(size_of::<ContextResponse>() == 56);

#[repr(C)]
#[derive(Default, IntoBytes, Immutable)]
pub(crate) struct PdResponse {
    pub(crate) pd_id: u32,
    pub(crate) reserved: u32,
}

/// A ring in the memory of the process.
#[repr(C)]
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
pub(crate) struct UserBuffer {
    pub(crate) addr: u64,
    pub(crate) len: u64,
}

pub(crate) type CqRequest = UserBuffer;

#[repr(C)]
#[derive(Default, IntoBytes, Immutable)]
pub(crate) struct CqResponse {
    pub(crate) db_offset: u32,
    pub(crate) icid: u16,
    pub(crate) reserved: u16,
    /// The mmap offset of the doorbell record, or 0 if there is none.
    pub(crate) db_rec_addr: u64,
}

#[repr(C)]
#[derive(Default, FromBytes, IntoBytes, Immutable)]
pub(crate) struct QpRequest {
    handle_hi: u32,
    handle_lo: u32,
    pub(crate) sq: UserBuffer,
    pub(crate) rq: UserBuffer,
}
static_assert!(size_of::<QpRequest>() == 40);

impl QpRequest {
    /// What the library wants to find in this QP's completions. It means nothing to the kernel.
    pub(crate) fn handle(&self) -> u64 {
        (u64::from(self.handle_hi) << 32) | u64::from(self.handle_lo)
    }
}

#[repr(C)]
#[derive(Default, IntoBytes, Immutable)]
pub(crate) struct QpResponse {
    pub(crate) qp_id: u32,
    pub(crate) atomic_supported: u32,
    pub(crate) sq_db_offset: u32,
    pub(crate) sq_icid: u16,
    pub(crate) sq_padding: u16,
    pub(crate) rq_db_offset: u32,
    pub(crate) rq_icid: u16,
    pub(crate) rq_padding: u16,
    pub(crate) rq_db2_offset: u32,
    pub(crate) reserved: u32,
    pub(crate) sq_db_rec_addr: u64,
    pub(crate) rq_db_rec_addr: u64,
}
static_assert!(offset_of!(QpResponse, rq_db2_offset) == 24);
static_assert!(size_of::<QpResponse>() == 48);

#[repr(C)]
#[derive(Default, FromBytes, IntoBytes, Immutable)]
pub(crate) struct SrqRequest {
    pub(crate) producers_addr: u64,
    pub(crate) ring: UserBuffer,
}

#[repr(C)]
#[derive(Default, IntoBytes, Immutable)]
pub(crate) struct SrqResponse {
    pub(crate) srq_id: u16,
    pub(crate) reserved: [u16; 3],
}

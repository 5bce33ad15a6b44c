// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! What a library and the kernel exchange: ABI 8 of `include/uapi/rdma/qedr-abi.h`, and what our
//! provider appends to it. The kernel fills a short request with zeros, and cuts a response to size.
//!
//! Padding is spelled out, so that no uninitialised byte can reach user space.

use crate::ud::Shape;
use core::{ffi::CStr, mem::offset_of};
use zerocopy::little_endian::U64;
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

/// `RDMA_DRIVER_QEDR`.
pub const DRIVER_ID: u32 = 11;
pub const VERSION: u32 = 8;
/// The version of what our provider appends. The device's sysfs file of this name holds it.
pub const EXTENSION: u32 = 1;
pub const EXTENSION_FILE: &CStr = c"provider_abi";

/// Bits of [`ContextRequest::flags`].
pub mod wants {
    pub const EDPM_MODE: u32 = 1 << 0;
    pub const DOORBELL_RECORDS: u32 = 1 << 1;
    pub const DPM_SIZES: u32 = 1 << 2;
}

/// Bits of [`ContextResponse::dpm_flags`], and the most bytes in a DPM doorbell of each format.
pub mod dpm {
    pub const ROCE_ENHANCED: u8 = 1 << 0;
    pub const ROCE_LEGACY: u8 = 1 << 1;
    pub const IWARP_LEGACY: u8 = 1 << 2;
    pub const ROCE_EDPM_MODE: u8 = 1 << 3;
    pub const SIZES_SET: u8 = 1 << 4;

    pub const LDPM_LIMIT: u16 = 8192;
    pub const EDPM_LIMIT: u16 = 256;
    pub const EDPM_TRANSFER: u8 = 64;
}

#[repr(C)]
#[derive(Default, FromBytes, IntoBytes, Immutable)]
pub struct ContextRequest {
    pub flags: u32,
    pub reserved: u32,
    /// [`EXTENSION`], or 0 from libqedr. It is no flag, since old libraries put junk in those.
    pub extension: u32,
    pub padding: u32,
}

#[repr(C)]
#[derive(Default, FromBytes, IntoBytes, Immutable)]
pub struct ContextResponse {
    /// The mmap offset of the DPI.
    pub db_pa: u64,
    pub db_size: u32,
    pub max_send_wr: u32,
    pub max_recv_wr: u32,
    pub max_srq_wr: u32,
    /// Ring elements that the library sets aside for each send request.
    pub sges_per_send_wr: u32,
    pub sges_per_recv_wr: u32,
    pub sges_per_srq_wr: u32,
    pub max_cqes: u32,
    pub dpm_flags: u8,
    pub wids_enabled: u8,
    pub wid_count: u16,
    pub ldpm_limit_size: u16,
    pub edpm_trans_size: u8,
    pub reserved: u8,
    pub edpm_limit_size: u16,
    pub padding: [u8; 6],
    /// The extension begins here.
    pub max_inline: u32,
    pub has_atomics: u16,
    pub has_windows: u16,
}
const _: () = assert!(offset_of!(ContextResponse, max_inline) == 56);

#[repr(C)]
#[derive(Default, FromBytes, IntoBytes, Immutable)]
pub struct PdResponse {
    pub pd_id: u32,
    pub reserved: u32,
}

/// A ring in the memory of the process.
#[repr(C)]
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
pub struct UserBuffer {
    pub addr: u64,
    pub len: u64,
}

pub type CqRequest = UserBuffer;

#[repr(C)]
#[derive(Default, FromBytes, IntoBytes, Immutable)]
pub struct CqResponse {
    pub db_offset: u32,
    pub icid: u16,
    pub reserved: u16,
    /// The mmap offset of the doorbell record, or 0 if there is none.
    pub db_rec_addr: u64,
}

#[repr(C)]
#[derive(Default, FromBytes, IntoBytes, Immutable)]
pub struct QpRequest {
    pub handle_hi: u32,
    pub handle_lo: u32,
    pub sq: UserBuffer,
    pub rq: UserBuffer,
    /// The extension: the shapes of the two rings of a UD QP.
    pub ud: [Shape; 2],
}
/// What libqedr sends of a [`QpRequest`].
pub const QP_REQUEST_LEN: usize = offset_of!(QpRequest, ud);
const _: () = assert!(QP_REQUEST_LEN == 40);

impl QpRequest {
    /// What the library wants to find in this QP's completions. It means nothing to the kernel.
    pub fn handle(&self) -> u64 {
        (u64::from(self.handle_hi) << 32) | u64::from(self.handle_lo)
    }
}

#[repr(C)]
#[derive(Default, FromBytes, IntoBytes, Immutable)]
pub struct QpResponse {
    pub qp_id: u32,
    pub atomic_supported: u32,
    pub sq_db_offset: u32,
    pub sq_icid: u16,
    pub sq_padding: u16,
    pub rq_db_offset: u32,
    pub rq_icid: u16,
    pub rq_padding: u16,
    pub rq_db2_offset: u32,
    pub reserved: u32,
    pub sq_db_rec_addr: u64,
    pub rq_db_rec_addr: u64,
}
const _: () = assert!(offset_of!(QpResponse, rq_db2_offset) == 24);
const _: () = assert!(size_of::<QpResponse>() == 48);

#[repr(C)]
#[derive(Default, FromBytes, IntoBytes, Immutable)]
pub struct SrqRequest {
    pub producers_addr: u64,
    pub ring: UserBuffer,
}

#[repr(C)]
#[derive(Default, FromBytes, IntoBytes, Immutable)]
pub struct SrqResponse {
    pub srq_id: u16,
    pub reserved: [u16; 3],
}

#[repr(C)]
#[derive(Default, FromBytes, IntoBytes, Immutable)]
pub struct AhResponse {
    /// What a datagram's descriptor names the address handle by.
    pub number: U64,
}

/// The words of the page that holds a doorbell's record.
pub mod record {
    /// The doorbell's last value, little-endian, or 0.
    pub const VALUE: usize = 0;
    /// Of a CQ: the value that has armed it, until the kernel has raised an event for a UD QP.
    pub const ARMED: usize = 1;
    pub const WORDS: usize = 2;
}

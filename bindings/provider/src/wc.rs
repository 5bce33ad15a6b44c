// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! The array that a program is polling into.

use crate::sys;
use std::marker::PhantomData;
use verbs_common::{check_numbers, Wc, WcExtra, WcOpcode, WcStatus};

check_numbers! {
    WcStatus:
    Success = sys::IBV_WC_SUCCESS,
    LocalLength = sys::IBV_WC_LOC_LEN_ERR,
    LocalQpOperation = sys::IBV_WC_LOC_QP_OP_ERR,
    LocalProtection = sys::IBV_WC_LOC_PROT_ERR,
    Flushed = sys::IBV_WC_WR_FLUSH_ERR,
    MwBind = sys::IBV_WC_MW_BIND_ERR,
    BadResponse = sys::IBV_WC_BAD_RESP_ERR,
    LocalAccess = sys::IBV_WC_LOC_ACCESS_ERR,
    RemoteInvalidRequest = sys::IBV_WC_REM_INV_REQ_ERR,
    RemoteAccess = sys::IBV_WC_REM_ACCESS_ERR,
    RemoteOperation = sys::IBV_WC_REM_OP_ERR,
    RetryExceeded = sys::IBV_WC_RETRY_EXC_ERR,
    RnrRetryExceeded = sys::IBV_WC_RNR_RETRY_EXC_ERR,
    General = sys::IBV_WC_GENERAL_ERR,
}

check_numbers! {
    WcOpcode:
    Send = sys::IBV_WC_SEND,
    RdmaWrite = sys::IBV_WC_RDMA_WRITE,
    RdmaRead = sys::IBV_WC_RDMA_READ,
    CompareSwap = sys::IBV_WC_COMP_SWAP,
    FetchAdd = sys::IBV_WC_FETCH_ADD,
    BindMw = sys::IBV_WC_BIND_MW,
    LocalInvalidate = sys::IBV_WC_LOCAL_INV,
    Recv = sys::IBV_WC_RECV,
    RecvRdmaWithImm = sys::IBV_WC_RECV_RDMA_WITH_IMM,
}

/// # Invariants
///
/// The `room` entries from `next` on are writable.
pub struct Completions<'a> {
    next: *mut sys::ibv_wc,
    room: u32,
    _entries: PhantomData<&'a mut [sys::ibv_wc]>,
}

impl Completions<'_> {
    /// # Safety
    ///
    /// `entries` is writable for `room` elements while the result lives.
    #[inline(always)]
    pub(crate) unsafe fn new(entries: *mut sys::ibv_wc, room: u32) -> Self {
        Self {
            next: entries,
            room,
            _entries: PhantomData,
        }
    }

    /// How many more completions it takes.
    #[inline(always)]
    pub fn room(&self) -> u32 {
        self.room
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.room == 0
    }

    /// Completes the request `id` of the QP with the number `qp`, unless there is no room.
    #[inline(always)]
    pub fn push(&mut self, id: u64, qp: u32, wc: Wc) {
        self.write(entry(id, qp, wc));
    }

    /// The same for a receive on an XRC SRQ.
    pub fn push_xrc(&mut self, id: u64, qp: u32, wc: Wc, srq: u16) {
        self.write(sys::ibv_wc {
            src_qp: srq.into(),
            ..entry(id, qp, wc)
        });
    }

    /// The same for a datagram whose buffer starts with a network header.
    pub fn push_datagram(&mut self, id: u64, qp: u32, wc: Wc, src_qp: u32, sl: u8) {
        self.write(sys::ibv_wc {
            src_qp,
            sl,
            wc_flags: sys::IBV_WC_GRH,
            ..entry(id, qp, wc)
        });
    }

    #[inline(always)]
    fn write(&mut self, entry: sys::ibv_wc) {
        if let Some(room) = self.room.checked_sub(1) {
            // SAFETY: By the invariant.
            unsafe { self.next.write(entry) };
            (self.next, self.room) = (self.next.wrapping_add(1), room);
        }
    }
}

#[inline(always)]
fn entry(wr_id: u64, qp_num: u32, wc: Wc) -> sys::ibv_wc {
    let (imm_data, wc_flags) = match wc.extra {
        WcExtra::Immediate(value) => (value.to_be(), sys::IBV_WC_WITH_IMM),
        WcExtra::Invalidated(key) => (key, sys::IBV_WC_WITH_INV),
        WcExtra::None | WcExtra::Datagram { .. } => (0, 0),
    };
    sys::ibv_wc {
        wr_id,
        status: wc.status as u32,
        opcode: wc.opcode as u32,
        byte_len: wc.byte_len,
        __bindgen_anon_1: sys::ibv_wc__bindgen_ty_1 { imm_data },
        qp_num,
        wc_flags,
        ..Default::default()
    }
}

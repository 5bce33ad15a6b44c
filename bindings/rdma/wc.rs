// SPDX-License-Identifier: GPL-2.0-only

//! Work completions for kernel consumers.

use crate::{attr::PORT, qp::QpHandle, sys, wr::WrId};
use core::marker::PhantomData;
use verbs_common::{check_numbers, Wc, WcExtra, WcOpcode, WcStatus};

check_numbers! {
    WcStatus:
    Success = sys::IB_WC_SUCCESS,
    LocalLength = sys::IB_WC_LOC_LEN_ERR,
    LocalQpOperation = sys::IB_WC_LOC_QP_OP_ERR,
    LocalProtection = sys::IB_WC_LOC_PROT_ERR,
    Flushed = sys::IB_WC_WR_FLUSH_ERR,
    MwBind = sys::IB_WC_MW_BIND_ERR,
    BadResponse = sys::IB_WC_BAD_RESP_ERR,
    LocalAccess = sys::IB_WC_LOC_ACCESS_ERR,
    RemoteInvalidRequest = sys::IB_WC_REM_INV_REQ_ERR,
    RemoteAccess = sys::IB_WC_REM_ACCESS_ERR,
    RemoteOperation = sys::IB_WC_REM_OP_ERR,
    RetryExceeded = sys::IB_WC_RETRY_EXC_ERR,
    RnrRetryExceeded = sys::IB_WC_RNR_RETRY_EXC_ERR,
    General = sys::IB_WC_GENERAL_ERR,
}

check_numbers! {
    WcOpcode:
    Send = sys::IB_WC_SEND,
    RdmaWrite = sys::IB_WC_RDMA_WRITE,
    RdmaRead = sys::IB_WC_RDMA_READ,
    CompareSwap = sys::IB_WC_COMP_SWAP,
    FetchAdd = sys::IB_WC_FETCH_ADD,
    LocalInvalidate = sys::IB_WC_LOCAL_INV,
    RegMr = sys::IB_WC_REG_MR,
    Recv = sys::IB_WC_RECV,
    RecvRdmaWithImm = sys::IB_WC_RECV_RDMA_WITH_IMM,
}

/// The array that a consumer is polling into.
///
/// # Invariants
///
/// `entries` is writable for `capacity` elements, and `filled <= capacity`.
pub struct Completions<'a> {
    cq: *mut sys::ib_cq,
    entries: *mut sys::ib_wc,
    capacity: usize,
    filled: usize,
    _entries: PhantomData<&'a mut [sys::ib_wc]>,
}

impl Completions<'_> {
    /// # Safety
    ///
    /// `entries` is writable for `capacity` elements while the result lives.
    pub(crate) unsafe fn new(
        cq: *mut sys::ib_cq,
        entries: *mut sys::ib_wc,
        capacity: usize,
    ) -> Self {
        Self {
            cq,
            entries,
            capacity,
            filled: 0,
            _entries: PhantomData,
        }
    }

    pub(crate) fn filled(&self) -> usize {
        self.filled
    }

    /// Whether there is no room for another completion.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.filled == self.capacity
    }

    /// Completes the request `id` of `qp`.
    ///
    /// The completion is discarded if the queue pair has been destroyed. It is also discarded, with
    /// a warning, if there is no room or the request does not complete on this CQ.
    #[inline(always)]
    pub fn push(&mut self, id: WrId, qp: &QpHandle, wc: Wc) {
        let Some(raw_qp) = qp.0.peek() else { return };
        if kbase::log::warn_on(self.is_full() || !qp.0.extra.completes_on(id.queue, self.cq)) {
            return;
        }
        // SAFETY: `ib_wc` is plain data, for which zero is valid.
        let mut out: sys::ib_wc = unsafe { core::mem::zeroed() };
        out.__bindgen_anon_1.wr_id = id.value;
        out.qp = raw_qp;
        out.status = wc.status as u32;
        out.opcode = wc.opcode as u32;
        out.byte_len = wc.byte_len;
        out.port_num = PORT;
        out.wc_flags = write_extra(wc.extra, &mut out) as i32;
        // SAFETY: The array is not full.
        unsafe { self.entries.add(self.filled).write(out) };
        self.filled = self.filled.wrapping_add(1);
    }
}

/// Sets the fields of `out`, and returns the flags that say which.
#[inline]
fn write_extra(extra: WcExtra, out: &mut sys::ib_wc) -> u32 {
    match extra {
        WcExtra::None => 0,
        WcExtra::Immediate(value) => {
            out.ex.imm_data = value.to_be();
            sys::IB_WC_WITH_IMM
        }
        WcExtra::Invalidated(key) => {
            out.ex.invalidate_rkey = key;
            sys::IB_WC_WITH_INVALIDATE
        }
        WcExtra::Datagram {
            src_qp,
            smac,
            vlan_tci,
        } => {
            out.src_qp = src_qp;
            out.smac = smac;
            let flags = sys::IB_WC_GRH | sys::IB_WC_WITH_SMAC;
            let Some(tci) = vlan_tci else { return flags };
            out.sl = (tci >> 13) as u8;
            out.vlan_id = tci & 0xfff;
            // VLAN id 0 only carries a priority, and is not reported as a VLAN.
            match out.vlan_id {
                0 => flags,
                _ => flags | sys::IB_WC_WITH_VLAN,
            }
        }
    }
}

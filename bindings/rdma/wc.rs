// SPDX-License-Identifier: GPL-2.0-only

//! Work completions for kernel consumers.

use crate::{attr::PORT, macros::c_enum, qp::QpHandle, sys, wr::WrId};
use core::marker::PhantomData;

c_enum! {
    /// How a request ended.
    WcStatus {
        Success = IB_WC_SUCCESS,
        LocalLength = IB_WC_LOC_LEN_ERR,
        LocalQpOperation = IB_WC_LOC_QP_OP_ERR,
        LocalProtection = IB_WC_LOC_PROT_ERR,
        Flushed = IB_WC_WR_FLUSH_ERR,
        MwBind = IB_WC_MW_BIND_ERR,
        BadResponse = IB_WC_BAD_RESP_ERR,
        LocalAccess = IB_WC_LOC_ACCESS_ERR,
        RemoteInvalidRequest = IB_WC_REM_INV_REQ_ERR,
        RemoteAccess = IB_WC_REM_ACCESS_ERR,
        RemoteOperation = IB_WC_REM_OP_ERR,
        RetryExceeded = IB_WC_RETRY_EXC_ERR,
        RnrRetryExceeded = IB_WC_RNR_RETRY_EXC_ERR,
        RemoteInvalidRdRequest = IB_WC_REM_INV_RD_REQ_ERR,
        Fatal = IB_WC_FATAL_ERR,
        General = IB_WC_GENERAL_ERR,
    }
}

c_enum! {
    /// What kind of request ended.
    WcOpcode {
        Send = IB_WC_SEND,
        RdmaWrite = IB_WC_RDMA_WRITE,
        RdmaRead = IB_WC_RDMA_READ,
        CompareSwap = IB_WC_COMP_SWAP,
        FetchAdd = IB_WC_FETCH_ADD,
        LocalInvalidate = IB_WC_LOCAL_INV,
        RegMr = IB_WC_REG_MR,
        Recv = IB_WC_RECV,
        RecvRdmaWithImm = IB_WC_RECV_RDMA_WITH_IMM,
    }
}

/// What came with a received message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WcExtra {
    /// Nothing.
    None,
    /// Immediate data, as a number in the CPU's byte order.
    Immediate(u32),
    /// The key that the message invalidated.
    Invalidated(u32),
    /// The sender of a datagram, whose buffer starts with 40 bytes of network header.
    Datagram {
        /// The sending queue pair.
        src_qp: u32,
        /// The frame's source address.
        smac: [u8; 6],
        /// The frame's VLAN tag, priority included.
        vlan_tci: Option<u16>,
    },
}

/// The outcome of one request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wc {
    /// How it ended.
    pub status: WcStatus,
    /// What it was.
    pub opcode: WcOpcode,
    /// The bytes transferred.
    pub byte_len: u32,
    /// What else was received.
    pub extra: WcExtra,
}

impl Wc {
    /// An outcome with nothing else received.
    #[inline(always)]
    pub fn new(status: WcStatus, opcode: WcOpcode, byte_len: u32) -> Self {
        Self {
            status,
            opcode,
            byte_len,
            extra: WcExtra::None,
        }
    }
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
        out.wc_flags = wc.extra.write(&mut out) as i32;
        // SAFETY: The array is not full.
        unsafe { self.entries.add(self.filled).write(out) };
        self.filled = self.filled.wrapping_add(1);
    }
}

impl WcExtra {
    /// Sets the fields of `out`, and returns the flags that say which.
    #[inline]
    fn write(self, out: &mut sys::ib_wc) -> u32 {
        match self {
            Self::None => 0,
            Self::Immediate(value) => {
                out.ex.imm_data = value.to_be();
                sys::IB_WC_WITH_IMM
            }
            Self::Invalidated(key) => {
                out.ex.invalidate_rkey = key;
                sys::IB_WC_WITH_INVALIDATE
            }
            Self::Datagram {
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
}

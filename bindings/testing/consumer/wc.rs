// SPDX-License-Identifier: GPL-2.0-only

//! Work completions, and the ids that tie them to requests.

use crate::{flags, macros::c_enum, sys};
use kernel::prelude::*;

/// Names a request, among at most [`WrId::LIMIT`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WrId(u16);

/// On a CQ that the core polls, each id must point to an `ib_cqe`. So all ids point in here.
static CALLBACKS: [Callback; WrId::LIMIT as usize] = [Callback(sys::ib_cqe {
    done: Some(crate::cq::collect),
}); WrId::LIMIT as usize];

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Callback(sys::ib_cqe);

impl WrId {
    /// The number of ids.
    pub const LIMIT: u32 = 4096;

    /// The id for `number`, which wraps at the limit.
    pub fn new(number: u32) -> Self {
        Self((number % Self::LIMIT) as u16)
    }

    /// Its number.
    pub fn get(self) -> u32 {
        self.0.into()
    }

    pub(crate) fn encode(self) -> u64 {
        CALLBACKS.as_ptr().wrapping_add(self.0.into()) as u64
    }

    fn decode(raw: u64) -> Option<Self> {
        let id =
            Self::new((raw.wrapping_sub(Self(0).encode()) / size_of::<Callback>() as u64) as u32);
        (id.encode() == raw).then_some(id)
    }
}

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
        Fatal = IB_WC_FATAL_ERR,
        General = IB_WC_GENERAL_ERR,
    }
}

c_enum! {
    /// What kind of request succeeded.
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

flags! {
    /// What came with a received message.
    WcFlags(u32) {
        GRH = sys::IB_WC_GRH,
        IMMEDIATE = sys::IB_WC_WITH_IMM,
        INVALIDATE = sys::IB_WC_WITH_INVALIDATE,
        SMAC = sys::IB_WC_WITH_SMAC,
        VLAN = sys::IB_WC_WITH_VLAN,
    }
}

/// The outcome of one request.
///
/// # Invariants
///
/// Its pointers are never followed.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Wc(pub(crate) sys::ib_wc);

// SAFETY: By the invariants it is plain data.
unsafe impl Send for Wc {}

impl Default for Wc {
    fn default() -> Self {
        // SAFETY: Zero is valid for every field.
        Self(unsafe { core::mem::zeroed() })
    }
}

impl Wc {
    /// The request's id, unless the driver has made one up.
    pub fn id(&self) -> Option<WrId> {
        // SAFETY: Both members are plain 64-bit values.
        WrId::decode(unsafe { self.0.__bindgen_anon_1.wr_id })
    }

    /// How it ended.
    pub fn status(&self) -> Result<WcStatus> {
        self.0.status.try_into()
    }

    /// What it was, if it succeeded.
    pub fn opcode(&self) -> Result<WcOpcode> {
        self.0.opcode.try_into()
    }

    /// The bytes received.
    pub fn byte_len(&self) -> u32 {
        self.0.byte_len
    }

    /// Which of the fields below are set.
    pub fn flags(&self) -> WcFlags {
        WcFlags(self.0.wc_flags as u32)
    }

    /// The key that the message invalidated.
    pub fn invalidated(&self) -> Option<u32> {
        self.flags()
            .contains(WcFlags::INVALIDATE)
            .then(|| self.operand())
    }

    /// The message's immediate data.
    pub fn immediate(&self) -> Option<u32> {
        let present = self.flags().contains(WcFlags::IMMEDIATE);
        present.then(|| u32::from_be(self.operand()))
    }

    fn operand(&self) -> u32 {
        // SAFETY: Both members are 32-bit integers.
        unsafe { self.0.ex.invalidate_rkey }
    }

    /// The QP that sent the datagram.
    pub fn source_qp(&self) -> u32 {
        self.0.src_qp
    }

    /// The MAC address that the datagram came from.
    pub fn source_mac(&self) -> Option<[u8; 6]> {
        self.flags().contains(WcFlags::SMAC).then_some(self.0.smac)
    }

    /// The VLAN of the datagram.
    pub fn vlan(&self) -> Option<u16> {
        self.flags()
            .contains(WcFlags::VLAN)
            .then_some(self.0.vlan_id)
    }

    /// The port that the datagram came through, and the index of its partition key.
    pub fn port_and_pkey_index(&self) -> (u32, u16) {
        (self.0.port_num, self.0.pkey_index)
    }
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! From what a send request asks for to the header of its WQE.

use crate::wqe::WqeHeader;
use qed_hsi::{queue::*, rdma::RDMA_MAX_DATA_SIZE_IN_WQE};
use verbs_common::{errors::EINVAL, Remote, Result, SendOp, Sge, WcOpcode};

/// The bytes in `sges`, unless they are too many for one message.
#[inline(always)]
pub fn length(sges: &[Sge]) -> Result<u32> {
    sges.iter()
        .try_fold(0u32, |sum, sge| sum.checked_add(sge.length))
        .filter(|length| *length <= RDMA_MAX_DATA_SIZE_IN_WQE)
        .ok_or(EINVAL)
}

/// A send, write or read, less its data.
#[derive(Clone, Copy)]
pub struct Transfer {
    kind: u8,
    /// Immediate data, or the key to invalidate.
    operand: u32,
    remote: Remote,
    pub opcode: WcOpcode,
}

impl Transfer {
    /// Returns `None` for other operations. iWARP has no immediate data.
    #[inline(always)]
    pub fn of<M, A>(op: SendOp<'_, M, A>, is_roce: bool) -> Option<Self> {
        use WcOpcode::{RdmaRead, RdmaWrite, Send};
        const NOWHERE: Remote = Remote { addr: 0, rkey: 0 };
        let (kind, operand, remote, opcode) = match op {
            SendOp::Send => (RDMA_SQ_REQ_TYPE_SEND, 0, NOWHERE, Send),
            SendOp::SendWithInv(key) => (RDMA_SQ_REQ_TYPE_SEND_WITH_INVALIDATE, key, NOWHERE, Send),
            SendOp::SendWithImm(data) if is_roce => {
                (RDMA_SQ_REQ_TYPE_SEND_WITH_IMM, data, NOWHERE, Send)
            }
            SendOp::Write(remote) => (RDMA_SQ_REQ_TYPE_RDMA_WR, 0, remote, RdmaWrite),
            SendOp::WriteWithImm(remote, data) if is_roce => {
                (RDMA_SQ_REQ_TYPE_RDMA_WR_WITH_IMM, data, remote, RdmaWrite)
            }
            SendOp::Read(remote) => (RDMA_SQ_REQ_TYPE_RDMA_RD, 0, remote, RdmaRead),
            _ => return None,
        };
        Some(Self {
            kind,
            operand,
            remote,
            opcode,
        })
    }

    #[inline(always)]
    pub fn header(&self, length: u32) -> WqeHeader {
        WqeHeader::transfer(self.kind, self.remote, self.operand, length)
    }

    /// The same from byte `offset` on, if the peer cannot tell one request from two.
    pub fn rest(&self, offset: u32) -> Option<Self> {
        let addr = self.remote.addr.wrapping_add(offset.into());
        let remote = Remote {
            addr,
            ..self.remote
        };
        matches!(
            self.kind,
            RDMA_SQ_REQ_TYPE_RDMA_WR | RDMA_SQ_REQ_TYPE_RDMA_RD
        )
        .then_some(Self { remote, ..*self })
    }
}

/// The header of an atomic, which has one buffer of eight bytes. `EINVAL` for anything else.
#[inline]
pub fn atomic<M, A>(op: SendOp<'_, M, A>, sges: &[Sge]) -> Result<(WqeHeader, WcOpcode)> {
    match (op, sges) {
        (
            SendOp::CompareSwap {
                remote,
                compare,
                swap,
            },
            [Sge { length: 8, .. }],
        ) => Ok((
            WqeHeader::atomic(RDMA_SQ_REQ_TYPE_ATOMIC_CMP_AND_SWAP, remote, compare, swap),
            WcOpcode::CompareSwap,
        )),
        (SendOp::FetchAdd { remote, add }, [Sge { length: 8, .. }]) => Ok((
            WqeHeader::atomic(RDMA_SQ_REQ_TYPE_ATOMIC_ADD, remote, 0, add),
            WcOpcode::FetchAdd,
        )),
        _ => Err(EINVAL),
    }
}

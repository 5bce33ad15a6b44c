// SPDX-License-Identifier: GPL-2.0-only

//! Checking and encoding a kernel consumer's send requests.

use super::work_queue::Batch;
use crate::{
    mr::Mr,
    queue::{
        pending::{Request, WrSlot},
        wqe::{Inline, Payload, SendWqe, SgeList, WqeHeader},
    },
};
use kbase::debug::at_most;
use kernel::prelude::*;
use krdma::{AhAttr, Remote, SendFlags, SendOp, SendWr, Sge, WcOpcode, WrId};
use qed_hsi::{queue::*, rdma::RDMA_MAX_DATA_SIZE_IN_WQE};

/// What one QP's send requests may be.
pub(super) struct SendRules {
    pub(super) max_sge: u32,
    pub(super) max_inline: u32,

    /// iWARP has neither immediate data nor atomics.
    pub(super) is_roce: bool,
}

type SendRequest<'c, 'a> = SendWr<'c, 'a, Mr, AhAttr>;

/// A send, write or read, less its data.
struct Transfer {
    kind: u8,
    /// Immediate data, or the key to invalidate.
    operand: u32,
    remote: Remote,
    opcode: WcOpcode,
}

impl SendRules {
    /// Adds `request` to the batch and accepts it, or else does neither.
    #[inline(always)]
    pub(super) fn post(&self, request: SendRequest<'_, '_>, batch: &mut Batch) -> Result {
        let Some(transfer) = self.transfer(request.op()?) else {
            return self.post_other(request, batch);
        };
        if request.flags().contains(SendFlags::INLINE) && transfer.opcode != WcOpcode::RdmaRead {
            return self.post_inline(request, batch);
        }
        let (sges, flags) = (request.sges(), request.flags());
        let slot = match sges {
            // The usual case has its own call, so that the compiler knows the WQE's size.
            [_] => self.push_transfer(transfer, sges, SgeList(sges), flags, batch),
            _ => self.push_transfer(transfer, sges, SgeList(sges), flags, batch),
        };
        slot?.confirm(request.accept());
        Ok(())
    }

    #[inline(always)]
    fn transfer(&self, op: SendOp<'_, Mr, AhAttr>) -> Option<Transfer> {
        use WcOpcode::{RdmaRead, RdmaWrite, Send};
        const NOWHERE: Remote = Remote { addr: 0, rkey: 0 };
        let (kind, operand, remote, opcode) = match op {
            SendOp::Send => (RDMA_SQ_REQ_TYPE_SEND, 0, NOWHERE, Send),
            SendOp::SendWithInv(key) => (RDMA_SQ_REQ_TYPE_SEND_WITH_INVALIDATE, key, NOWHERE, Send),
            SendOp::SendWithImm(data) if self.is_roce => {
                (RDMA_SQ_REQ_TYPE_SEND_WITH_IMM, data, NOWHERE, Send)
            }
            SendOp::Write(remote) => (RDMA_SQ_REQ_TYPE_RDMA_WR, 0, remote, RdmaWrite),
            SendOp::WriteWithImm(remote, data) if self.is_roce => {
                (RDMA_SQ_REQ_TYPE_RDMA_WR_WITH_IMM, data, remote, RdmaWrite)
            }
            SendOp::Read(remote) => (RDMA_SQ_REQ_TYPE_RDMA_RD, 0, remote, RdmaRead),
            _ => return None,
        };
        Some(Transfer {
            kind,
            operand,
            remote,
            opcode,
        })
    }

    #[inline(never)] // Few consumers send inline data, and it takes much of the stack.
    fn post_inline(&self, request: SendRequest<'_, '_>, batch: &mut Batch) -> Result {
        let transfer = self.transfer(request.op()?).ok_or(EINVAL)?;
        at_most(
            "the inline data's length",
            self.length(request.sges())?,
            self.max_inline,
        )?;
        let data = Inline::new(request.inline_data().ok_or(EINVAL)?)?;
        self.push_transfer(transfer, request.sges(), data, request.flags(), batch)?
            .confirm(request.accept());
        Ok(())
    }

    #[inline(never)] // Inlined, these rare requests would take registers from the usual ones.
    fn post_other(&self, request: SendRequest<'_, '_>, batch: &mut Batch) -> Result {
        let flags = request.flags();
        let slot = match request.op()? {
            SendOp::LocalInv(key) => {
                let work = (WcOpcode::LocalInvalidate, 0, flags);
                self.push(WqeHeader::local_invalidate(key), SgeList(&[]), work, batch)
            }
            SendOp::RegMr(mr, region) => {
                let head = WqeHeader::fast_register(&region, mr.fast_pbl()?.address())?;
                self.push(head, SgeList(&[]), (WcOpcode::RegMr, 0, flags), batch)
            }
            _ => self.push_special_read(&request, batch),
        };
        slot?.confirm(request.accept());
        Ok(())
    }

    /// An atomic, or a read that invalidates.
    #[inline(never)]
    fn push_special_read<'a>(
        &self,
        request: &SendRequest<'_, '_>,
        batch: &'a mut Batch,
    ) -> Result<WrSlot<'a, WrId>> {
        let sges = request.sges();
        let length = self.length(sges)?;
        let atomic_fits = self.is_roce && sges.len() == 1 && length as usize == size_of::<u64>();
        let (head, opcode) = match request.op()? {
            SendOp::ReadWithInv(remote) => (
                WqeHeader::read_and_invalidate(remote, length),
                WcOpcode::RdmaRead,
            ),
            SendOp::CompareSwap {
                remote,
                compare,
                swap,
            } if atomic_fits => (
                WqeHeader::atomic(RDMA_SQ_REQ_TYPE_ATOMIC_CMP_AND_SWAP, remote, compare, swap),
                WcOpcode::CompareSwap,
            ),
            SendOp::FetchAdd { remote, add } if atomic_fits => (
                WqeHeader::atomic(RDMA_SQ_REQ_TYPE_ATOMIC_ADD, remote, 0, add),
                WcOpcode::FetchAdd,
            ),
            _ => return Err(EINVAL),
        };
        self.push(
            head,
            SgeList(sges),
            (opcode, length, request.flags()),
            batch,
        )
    }

    /// The bytes in `sges`, if the QP allows that many and that many buffers.
    #[inline(always)]
    fn length(&self, sges: &[Sge]) -> Result<u32> {
        at_most("num_sge", sges.len(), self.max_sge as usize)?;
        sges.iter()
            .try_fold(0u32, |sum, sge| sum.checked_add(sge.length))
            .filter(|length| *length <= RDMA_MAX_DATA_SIZE_IN_WQE)
            .ok_or(EINVAL)
    }

    #[inline(always)]
    fn push_transfer<'a>(
        &self,
        transfer: Transfer,
        sges: &[Sge],
        payload: impl Payload,
        flags: SendFlags,
        batch: &'a mut Batch,
    ) -> Result<WrSlot<'a, WrId>> {
        let length = self.length(sges)?;
        let head = WqeHeader::transfer(transfer.kind, transfer.remote, transfer.operand, length);
        self.push(head, payload, (transfer.opcode, length, flags), batch)
    }

    #[inline(always)]
    fn push<'a>(
        &self,
        head: WqeHeader,
        payload: impl Payload,
        (opcode, byte_len, flags): (WcOpcode, u32, SendFlags),
        batch: &'a mut Batch,
    ) -> Result<WrSlot<'a, WrId>> {
        let flags = flags | batch.implied_flags;
        let entry = SendWqe::new(head, payload, flags, batch.previous_size);
        let record = Request {
            signaled: flags.contains(SendFlags::SIGNALED),
            opcode,
            byte_len,
        };
        batch.push(&entry, record)
    }
}

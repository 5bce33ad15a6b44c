// SPDX-License-Identifier: GPL-2.0-only

//! Checking and encoding a kernel consumer's send requests.

use super::work_queue::Batch;
use crate::{ah::Ah, mr::Mr};
use kbase::debug::at_most;
use kernel::prelude::*;
use krdma::{SendFlags, SendOp, SendWr, Sge, WcOpcode, WrId};
use qed_queue::{
    pending::WrSlot,
    send::{self, Transfer},
    wqe::{Inline, Payload, SgeList, WqeHeader, MAX_INLINE},
};

/// What one QP's send requests may be.
pub(super) struct SendRules {
    pub(super) max_sge: u32,
    pub(super) max_inline: u32,

    /// iWARP has neither immediate data nor atomics.
    pub(super) is_roce: bool,
}

type SendRequest<'c, 'a> = SendWr<'c, 'a, Mr, Ah>;

impl SendRules {
    /// Adds `request` to the batch and accepts it, or else does neither.
    #[inline(always)]
    pub(super) fn post(&self, request: SendRequest<'_, '_>, batch: &mut Batch) -> Result {
        let Some(transfer) = Transfer::of(request.op()?, self.is_roce) else {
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

    #[inline(never)] // Few consumers send inline data, and it takes much of the stack.
    fn post_inline(&self, request: SendRequest<'_, '_>, batch: &mut Batch) -> Result {
        let transfer = Transfer::of(request.op()?, self.is_roce).ok_or(EINVAL)?;
        at_most(
            "the inline data's length",
            self.length(request.sges())?,
            self.max_inline,
        )?;
        let room = &mut [0; MAX_INLINE];
        let data = Inline::join(request.inline_data().ok_or(EINVAL)?, room)?;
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
                batch.push_send(WqeHeader::local_invalidate(key), SgeList(&[]), work)
            }
            SendOp::RegMr(mr, region) => {
                let head = WqeHeader::fast_register(&region, mr.fast_pbl()?.address().get())?;
                batch.push_send(head, SgeList(&[]), (WcOpcode::RegMr, 0, flags))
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

        let (head, opcode) = match request.op()? {
            SendOp::ReadWithInv(remote) => (
                WqeHeader::read_and_invalidate(remote, length),
                WcOpcode::RdmaRead,
            ),
            other if self.is_roce => send::atomic(other, sges)?,
            _ => return Err(EINVAL),
        };
        batch.push_send(head, SgeList(sges), (opcode, length, request.flags()))
    }

    /// The bytes in `sges`, if the QP allows that many and that many buffers.
    #[inline(always)]
    fn length(&self, sges: &[Sge]) -> Result<u32> {
        at_most("num_sge", sges.len(), self.max_sge as usize)?;
        send::length(sges)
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
        batch.push_send(
            transfer.header(length),
            payload,
            (transfer.opcode, length, flags),
        )
    }
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! The send queue of a connected QP.

use crate::{
    bounce::Bouncer,
    doorbell::{Doorbell, DpmArea},
    receive::{rewind, Ring, MAX_SGES},
    source::FIRST_PART,
};
use qed_queue::{
    abi::AhResponse,
    batch::Batch,
    dpm::{self, Formats},
    send::{self, Transfer},
    wqe::{self, Inline, Payload, SgeList, WqeHeader},
};
use std::{convert::Infallible, mem, slice, sync::Arc};
use verbs_common::{
    errors::{EINVAL, ENOMEM},
    Result, SendFlags, SendOp, Sge, WcOpcode,
};
use verbs_provider::{QpState, SendChain, SendWr};

/// The most SGEs in a request, which are those of two WQEs.
pub(crate) const MAX_SEND_SGES: u16 = 2 * MAX_SGES;
/// Inline data is copied, so it may come in as many pieces as libqedr takes.
const MAX_INLINE_SGES: u16 = wqe::MAX_ELEMENTS as u16;

/// In the WQE of a transfer with one SGE.
const USUAL_ELEMENTS: usize = 3;

type Request<'a> = SendWr<'a, AhResponse>;

/// What one QP's send requests may be.
pub(crate) struct Rules {
    pub(crate) max_sges: u16,
    pub(crate) max_inline: u32,
    pub(crate) is_roce: bool,
    pub(crate) is_xrc: bool,
    pub(crate) has_atomics: bool,
    pub(crate) has_windows: bool,
    pub(crate) dpm: Formats,
}

pub(crate) struct ConnectedSends {
    batch: Batch<u64, Ring>,
    doorbell: Doorbell<u32>,
    dpm_area: Arc<DpmArea>,
    /// The formats that suit the present path.
    dpm: Formats,
    is_open: bool,
    /// Whether it is open, and requests need no XRC SRQ.
    is_plain: bool,
    /// The ring's position and `previous_size` before a batch that may be aborted.
    mark: (usize, u8),
    rules: Rules,
    bouncer: Bouncer,
}

impl ConnectedSends {
    #[inline(always)]
    pub(crate) fn new(
        batch: Batch<u64, Ring>,
        doorbell: Doorbell<u32>,
        dpm_area: Arc<DpmArea>,
        rules: Rules,
        bouncer: Bouncer,
    ) -> Self {
        // An iWARP QP takes requests from the start, since the kernel changes its state.
        let is_open = !rules.is_roce;
        Self {
            batch,
            doorbell,
            dpm_area,
            dpm: rules.dpm,
            is_open,
            is_plain: is_open,
            mark: (0, 0),
            rules,
            bouncer,
        }
    }

    pub(crate) fn enter(&mut self, state: QpState) {
        self.is_open = !self.rules.is_roce || state == QpState::Sending;
        self.is_plain = self.is_open && !self.rules.is_xrc;
        if state == QpState::Reset {
            rewind(&mut self.batch, &self.doorbell);
        }
    }

    /// As with libqedr, no EDPM packet goes to the port's own GID.
    pub(crate) fn set_path(&mut self, is_to_itself: bool) {
        self.dpm.enhanced = self.rules.dpm.enhanced && !is_to_itself;
    }

    /// Posts transfers of one buffer each that are not inline, and fails at any other request.
    #[inline(always)]
    pub(crate) fn post_usual(&mut self, chain: &mut SendChain<'_, AhResponse>) -> Result {
        if !self.is_plain {
            return Err(EINVAL);
        }
        let mut length = 0;
        chain.for_each(|request| {
            let flags = request.flags();
            if flags.contains(SendFlags::INLINE) {
                return Err(EINVAL);
            }
            let transfer = Transfer::of(request.op()?, self.rules.is_roce).ok_or(EINVAL)?;
            let sges = slice::from_ref(request.only_sge().ok_or(EINVAL)?);
            length = send::length(sges)?;
            let work = (transfer.opcode, length, flags);
            self.batch
                .push_send(transfer.header(length), SgeList(sges), work)?
                .confirm(request.id());
            Ok(())
        })?;
        let may_push = self.dpm.legacy && dpm::suits_legacy(length);
        if self.batch.producer.publish() && !(may_push && self.push::<true>()) {
            self.ring();
        }
        Ok(())
    }

    /// The same for sends and writes whose inline data is in one piece.
    #[inline(always)]
    pub(crate) fn post_inline(&mut self, chain: &mut SendChain<'_, AhResponse>) -> Result {
        if !self.is_plain {
            return Err(EINVAL);
        }
        // Each has its own call, so that the compiler knows most of the WQE.
        chain.for_each(|request| match request.op()? {
            op @ SendOp::Send => self.add_inline(&request, op),
            op @ SendOp::Write(_) => self.add_inline(&request, op),
            _ => Err(EINVAL),
        })?;
        self.commit();
        Ok(())
    }

    #[inline(always)]
    fn add_inline(
        &mut self,
        request: &Request<'_>,
        op: SendOp<'_, Infallible, AhResponse>,
    ) -> Result {
        let (transfer, data) = Transfer::of(op, false)
            .zip(request.only_inline_data())
            .ok_or(EINVAL)?;
        if data.len() > self.rules.max_inline as usize {
            return Err(EINVAL);
        }
        let work = (transfer.opcode, data.len() as u32, request.flags());
        self.batch
            .push_send(transfer.header(work.1), Inline::new(data)?, work)?
            .confirm(request.id());
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, chain: &mut SendChain<'_, AhResponse>) -> Result {
        chain.for_each(|request| self.add_any(request))
    }

    #[inline(always)]
    fn add_any(&mut self, request: Request<'_>) -> Result {
        if !self.is_open {
            return Err(EINVAL);
        }
        let Some(transfer) = Transfer::of(request.op()?, self.rules.is_roce) else {
            return self.add_other(request);
        };
        if let Some(pieces) = request.inline_data(MAX_INLINE_SGES) {
            let length = send::length(request.sges(MAX_INLINE_SGES)?)?;
            if length > self.rules.max_inline {
                return Err(EINVAL);
            }
            let work = (transfer.opcode, length, request.flags());
            return self.add_wqe(
                &request,
                transfer.header(length),
                Inline::join(pieces, &mut [0; wqe::MAX_INLINE])?,
                work,
            );
        }
        let sges = request.sges(self.rules.max_sges)?;
        let work = (transfer.opcode, send::length(sges)?, request.flags());
        match sges.len() <= MAX_SGES.into() {
            true => self.add_wqe(&request, transfer.header(work.1), SgeList(sges), work),
            false => self.add_long(&request, transfer, sges, work.1),
        }
    }

    #[inline(always)]
    fn add_wqe(
        &mut self,
        request: &Request<'_>,
        head: WqeHeader,
        payload: impl Payload,
        work: (WcOpcode, u32, SendFlags),
    ) -> Result {
        let head = head.with_xrc_srq(request.xrc_srq().unwrap_or(0));
        self.batch
            .push_send(head, payload, work)?
            .confirm(request.id());
        Ok(())
    }

    /// A transfer of `length` bytes with more SGEs than a WQE holds.
    #[cold]
    fn add_long(
        &mut self,
        request: &Request<'_>,
        transfer: Transfer,
        sges: &[Sge],
        length: u32,
    ) -> Result {
        let (first, second) = sges.split_at_checked(MAX_SGES.into()).ok_or(EINVAL)?;
        let (offset, flags, producer) =
            (send::length(first)?, request.flags(), &self.batch.producer);
        // The ring holds the largest WQE for each request, which is larger than these two.
        let has_room = |parts| {
            producer
                .has_room(parts, wqe::MAX_ELEMENTS as u32)
                .then_some(())
                .ok_or(ENOMEM)
        };
        let work = (transfer.opcode, length, flags);

        let Some(rest) = transfer.rest(offset) else {
            // The copy is made now, when an earlier read may not have delivered its data.
            if flags.contains(SendFlags::FENCE) {
                return Err(EINVAL);
            }
            has_room(1)?;
            let joined = self
                .bouncer
                .join(sges, producer.posted(), producer.outstanding())?;
            return self.add_wqe(request, transfer.header(length), SgeList(&joined), work);
        };
        has_room(2)?;
        let (fence, others) = (
            SendFlags(flags.0 & SendFlags::FENCE.0),
            SendFlags(flags.0 & !SendFlags::FENCE.0),
        );
        let implied = mem::take(&mut self.batch.implied_flags);
        let pushed = self.add_wqe(
            request,
            transfer.header(offset),
            SgeList(first),
            (transfer.opcode, FIRST_PART, fence),
        );
        self.batch.implied_flags = implied;
        pushed?;
        self.add_wqe(
            request,
            rest.header(length.wrapping_sub(offset)),
            SgeList(second),
            (transfer.opcode, length, others),
        )
    }

    /// An atomic, or a change to a memory window.
    #[inline(never)]
    fn add_other(&mut self, request: Request<'_>) -> Result {
        let request = &request;
        let (head, opcode) = match request.op()? {
            SendOp::LocalInv(key) if self.rules.has_windows => {
                (WqeHeader::local_invalidate(key), WcOpcode::LocalInvalidate)
            }
            SendOp::BindMw(window) if self.rules.has_windows => {
                (WqeHeader::bind(&window)?, WcOpcode::BindMw)
            }
            other if self.rules.has_atomics => {
                let sges = request.sges(1)?;
                let (head, opcode) = send::atomic(other, sges)?;
                return self.add_wqe(
                    request,
                    head,
                    SgeList(sges),
                    (opcode, send::length(sges)?, request.flags()),
                );
            }
            _ => return Err(EINVAL),
        };
        self.batch
            .push_send(head, SgeList(&[]), (opcode, 0, request.flags()))?
            .confirm(request.id());
        Ok(())
    }

    #[inline(always)]
    fn ring(&self) {
        self.doorbell.ring_producer(self.batch.producer.posted());
    }

    #[inline(always)]
    pub(crate) fn commit(&mut self) {
        if self.batch.producer.publish() && !self.push::<false>() {
            self.ring();
        }
    }

    /// Sends the newest WQE as a burst, if one may go. With `USUAL` it has one SGE, and suits LDPM.
    #[inline(always)]
    fn push<const USUAL: bool>(&self) -> bool {
        // The adapter takes a DPM doorbell only while the queue is otherwise empty.
        if self.batch.producer.outstanding() != 1 {
            return false;
        }
        let elements = if USUAL {
            USUAL_ELEMENTS
        } else {
            self.batch.previous_size.into()
        };
        let Some(wqe) = self.batch.tail.0.last(elements) else {
            return false;
        };
        self.doorbell.push(
            &self.dpm_area,
            self.batch.producer.posted(),
            #[inline(always)]
            |value, writer| {
                if USUAL {
                    dpm::legacy(value, wqe, writer);
                }
                USUAL || dpm::write(self.dpm, value, wqe, writer)
            },
        )
    }

    #[inline(always)]
    pub(crate) fn begin(&mut self) {
        self.mark = (self.batch.tail.0.position(), self.batch.previous_size);
    }

    pub(crate) fn abort(&mut self) {
        self.batch.producer.withdraw();
        self.batch.tail.0.seek(self.mark.0);
        self.batch.previous_size = self.mark.1;
    }
}

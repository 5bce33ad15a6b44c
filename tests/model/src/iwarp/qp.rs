// SPDX-License-Identifier: GPL-2.0-only

//! A queue pair. It exists before its connection and after it.

use qed_hsi::iwarp::*;

use crate::chip::Chip;
use crate::memory::Rights;
use crate::rdma::mr::Domain;
use crate::rdma::ring::Ring;
use crate::rdma::rq::{Buffer, ReceiveQueue};
use crate::rdma::sq::{Binding, SendQueue};
use crate::rdma::srq::SrqRef;
use crate::rdma::Context;
use crate::violation::Result;

pub enum Source {
    Own(ReceiveQueue),
    Shared(SrqRef, Binding),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Idle,
    /// It has the connection with this number, from `MPA_OFFLOAD` on.
    Bound(u64),
    Error,
}

pub struct QueuePair {
    pub state: State,
    pub send: SendQueue,
    pub source: Source,
    pub has_had_connection: bool,
    pages: [u16; 2],
}

impl QueuePair {
    pub fn create(cx: &mut Context<'_>, data: &IwarpCreateQpRamrodData) -> Result<Self> {
        let chip = &*cx.chip;
        chip.check_pq(data.physical_q0.get())?;
        chip.check_pq(data.physical_q1.get())?;
        let privileged = IWARP_CREATE_QP_RAMROD_DATA_FMR_AND_RESERVED_EN.is_set(data.flags);
        let binding = |cq_cid: u32| -> Result<Binding> {
            Ok(Binding {
                dpi: data.dpi.get(),
                domain: Domain {
                    pd: data.pd.get(),
                    privileged,
                },
                cq: cx.cqs.reference(chip, cq_cid)?,
                handle: data.qp_handle_for_cqe.get(),
            })
        };
        let pages = [data.sq_num_pages.get(), data.rq_num_pages.get()];
        let [send_ring, receive_ring] = pages.map(|pages| Ring::unplaced(pages, Rights::READ));
        let signal_all = IWARP_CREATE_QP_RAMROD_DATA_SIGNALED_COMP.is_set(data.flags);
        let receive_binding = binding(data.cq_cid_for_rq.get())?;
        Ok(Self {
            state: State::Idle,
            send: SendQueue::new(send_ring, binding(data.cq_cid_for_sq.get())?, signal_all),
            source: match IWARP_CREATE_QP_RAMROD_DATA_SRQ_FLG.is_set(data.flags) {
                true => Source::Shared(cx.srqs.reference(chip, data.srq_id)?, receive_binding),
                false => Source::Own(ReceiveQueue::new(receive_ring, receive_binding)),
            },
            has_had_connection: false,
            pages,
        })
    }

    /// The rings' PBLs are in the shared queue memory, whose address comes with the connection.
    pub fn place(&mut self, chip: &Chip, shared: u64) -> Result {
        self.has_had_connection = true;
        let ring =
            |offset: u32, pages| Ring::new(chip, shared + u64::from(offset), pages, Rights::READ);
        self.send
            .place(ring(IWARP_SHARED_QUEUE_PAGE_SQ_PBL_OFFSET, self.pages[0])?);
        if let Source::Own(queue) = &mut self.source {
            queue.place(ring(IWARP_SHARED_QUEUE_PAGE_RQ_PBL_OFFSET, self.pages[1])?);
        }
        Ok(())
    }

    pub fn take_buffer(&mut self, cx: &mut Context<'_>) -> Result<Option<Buffer>> {
        match &mut self.source {
            Source::Own(queue) => queue.take(cx.chip),
            Source::Shared(srq, binding) => cx.srqs.take(cx.chip, srq, binding),
        }
    }

    /// Enters the error state, or stays in it, and flushes what has been posted.
    pub fn flush(&mut self, cx: &mut Context<'_>) -> Result {
        self.state = State::Error;
        self.send.flush(cx)?;
        match &mut self.source {
            Source::Own(queue) => queue.flush(cx),
            Source::Shared(..) => Ok(()),
        }
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! The queues of a kernel consumer's QP.

use super::{
    send::SendRules,
    work_queue::{Completer, Mode, WorkQueue},
    QpParams,
};
use crate::{
    ah::Ah,
    cq::{self, Attachment, Cq},
    doorbell::{Doorbell, Kind},
    mr::Mr,
    srq::SharedReceiver,
};
use kbase::{dma::Pages, registry::Registered};
use kernel::{prelude::*, sync::Arc};
use krdma::{QpState, QpType, RecvChain, SendChain};
use qed_queue::{
    cqe::Side,
    wqe::{self, ELEMENT_SIZE},
};

/// iSER posts more send requests than it asks room for. They are taken while the ring holds them.
const SEND_HEADROOM: u32 = 3;

/// Fields drop in order. Doorbell recovery must not ring a freed ICID, and CQEs can be purged only
/// once the firmware writes no more.
pub(crate) struct KernelQueues {
    _doorbells: [Option<Registered<Doorbell>>; 2],
    pub(super) firmware: Arc<dyn qed_ops::Qp>,
    attachments: [Attachment; 2],
    send: Arc<WorkQueue>,
    /// `None` on a shared receive queue.
    receive: Option<Arc<WorkQueue>>,
    rules: SendRules,
    signal_all: bool,
    max_recv_sge: usize,
}

impl QpParams<'_> {
    fn ring(&self, requests: u32, elements_each: usize, max_pages: u32) -> Result<Arc<Pages>> {
        let elements = elements_each.saturating_mul(requests as usize);
        let pages = Pages::new(
            self.adapter.ops.dma(),
            elements.saturating_mul(ELEMENT_SIZE),
            max_pages as usize,
        )?;
        Ok(Arc::new(pages, GFP_KERNEL)?)
    }

    fn work_queue(
        &self,
        ring: &Arc<Pages>,
        depth: u32,
        cq: &Cq,
        (kind, icid): (Kind, u16),
    ) -> Result<(Completer, Registered<Doorbell>)> {
        let adapter = self.adapter;
        let doorbell = adapter.doorbell(kind, icid)?;
        let completer = WorkQueue::create(
            ring,
            u16::try_from(depth.clamp(1, adapter.limits.max_wqe))?,
            doorbell.clone(),
            self.init.handle.clone(),
            cq.kernel()?.notifier.clone(),
        )?;
        // An iWARP QP takes requests from the start, and the firmware latches its doorbells.
        if !adapter.is_roce() {
            completer.queue.advance(&[Mode::Closed], Mode::Offloaded);
        } else if kind != Kind::Send {
            completer.queue.advance(&[Mode::Closed], Mode::Staging);
        }
        Ok((completer, doorbell))
    }
}

impl KernelQueues {
    pub(super) fn new(params: &QpParams<'_>) -> Result<Self> {
        let QpParams {
            adapter, init, cap, ..
        } = params;
        if init.qp_type != QpType::Rc {
            return Err(EOPNOTSUPP);
        }
        let (send_cq, receive_cq) = init.send_cq.zip(init.recv_cq).ok_or(EINVAL)?;
        let limits = &adapter.limits;

        let send_size = wqe::max_send_elements(cap.max_send_sge, cap.max_inline_data);
        let send_ring = params.ring(cap.max_send_wr, send_size, limits.max_sq_pages)?;
        let receive_size = cap.max_recv_sge.max(1) as usize;
        let receive_ring = || params.ring(cap.max_recv_wr, receive_size, limits.max_rq_pages);
        let receive_ring = params.has_receive_ring.then(receive_ring).transpose()?;
        let handle = cq::new_handle();
        let mut spec = params.spec([Some(send_ring.clone()), receive_ring.clone()])?;
        (spec.cqe_handle, spec.privileged) = (handle, true);
        let firmware = params.create(spec)?;

        let depth = cap.max_send_wr.saturating_mul(SEND_HEADROOM);
        let register = (Kind::Send, firmware.ids().sq_icid);
        let (sender, send_bell) = params.work_queue(&send_ring, depth, send_cq, register)?;
        let register = (
            Kind::Receive(adapter.limits.transport),
            firmware.ids().rq_icid,
        );
        let receive = receive_ring.as_ref();
        let receive =
            receive.map(|ring| params.work_queue(ring, cap.max_recv_wr, receive_cq, register));
        let (receiver, receive_bell) = receive.transpose()?.unzip();
        let send = sender.queue.clone();
        let receive = receiver.as_ref().map(|receiver| receiver.queue.clone());

        let (receive_cq, key) = (receive_cq.kernel()?, (handle, Side::Receive));
        let attachments = [
            Attachment::new(send_cq.kernel()?, (handle, Side::Send), sender)?,
            match receiver {
                Some(receiver) => Attachment::new(receive_cq, key, receiver)?,
                None => {
                    let srq = init.srq.ok_or(EINVAL)?.kernel()?.clone();
                    let qp = init.handle.clone();
                    Attachment::new(receive_cq, key, SharedReceiver { srq, qp })?
                }
            },
        ];
        send.signal_all(init.signal_all);
        Ok(Self {
            _doorbells: [Some(send_bell), receive_bell],
            firmware,
            attachments,
            send,
            receive,
            rules: SendRules {
                max_sge: cap.max_send_sge,
                max_inline: limits.max_inline,
                is_roce: adapter.is_roce(),
            },
            signal_all: init.signal_all,
            max_recv_sge: cap.max_recv_sge as usize,
        })
    }

    #[inline(always)]
    pub(crate) fn post_send(&self, chain: &mut SendChain<'_, Mr, Ah>) -> Result {
        self.send.post(|batch| {
            while let Some(request) = chain.front() {
                self.rules.post(request, batch)?;
            }
            Ok(())
        })
    }

    #[inline(always)]
    pub(crate) fn post_receive(&self, chain: &mut RecvChain<'_>) -> Result {
        self.receive.as_ref().ok_or(EINVAL)?.post(|batch| {
            while let Some(request) = chain.front() {
                match request.sges() {
                    sges if sges.len() > self.max_recv_sge => return Err(EINVAL),
                    // The usual case has its own call, so that the compiler knows the WQE's size.
                    sges @ [_] => batch.push_receive(sges)?.confirm(request.accept()),
                    sges => batch.push_receive(sges)?.confirm(request.accept()),
                }
            }
            Ok(())
        })
    }

    fn work_queues(&self) -> impl Iterator<Item = &Arc<WorkQueue>> {
        [Some(&self.send), self.receive.as_ref()]
            .into_iter()
            .flatten()
    }

    pub(super) fn shared(&self) -> [Option<Arc<WorkQueue>>; 2] {
        [Some(self.send.clone()), self.receive.clone()]
    }

    pub(super) fn silence(&self) {
        self.work_queues().for_each(|queue| queue.silence());
    }

    /// An iWARP QP that is closing may still run a request instead of flushing it. That of
    /// `ib_drain_sq` asks for no completion, yet waits for one.
    pub(super) fn fail_iwarp(&self) {
        self.send.signal_all(true);
    }

    /// Starts again on a new iWARP QP of the firmware's.
    pub(super) fn rewind_iwarp(&self) {
        self.send.signal_all(self.signal_all);
        self.work_queues().for_each(|queue| queue.reset());
        self.attachments.iter().for_each(Attachment::purge);
        self.work_queues()
            .for_each(|queue| queue.advance(&[Mode::Closed], Mode::Offloaded));
    }

    /// Follows a change of state that the firmware has made to a RoCE QP.
    pub(super) fn enter(&self, state: QpState) {
        let advance_receive = |from, to| self.receive.iter().for_each(|q| q.advance(&[from], to));
        match state {
            QpState::Reset => {
                self.work_queues().for_each(|queue| queue.reset());
                self.attachments.iter().for_each(Attachment::purge);
                advance_receive(Mode::Closed, Mode::Staging);
            }
            QpState::Rtr => advance_receive(Mode::Staging, Mode::Offloaded),
            QpState::Rts => self.send.advance(&[Mode::Closed], Mode::Offloaded),
            QpState::Error => {
                let never_offloaded = [Mode::Closed, Mode::Staging];
                self.work_queues()
                    .for_each(|q| q.advance(&never_offloaded, Mode::Flushing));
            }
            QpState::Init | QpState::Sqd | QpState::Sqe => {}
        }
    }
}

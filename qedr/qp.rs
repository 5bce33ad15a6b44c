// SPDX-License-Identifier: GPL-2.0-only

//! Queue pairs that the firmware runs: reliable connections and XRC.

pub(crate) mod change;
mod events;
mod handshake;
mod kernel_qp;
mod send;
mod unrecorded;
mod user_qp;
mod work_queue;

use crate::{
    adapter::{Adapter, MAX_SGE},
    context::{Pd, User},
    cq::Cq,
    quota::Charge,
    srq::Srq,
};
use events::Events;
use handshake::Flusher;
use kbase::{debug::at_most, dma::Pages, refuse, work::Worker};
use kernel::{
    alloc::flags::GFP_KERNEL_ACCOUNT,
    new_mutex,
    prelude::*,
    sync::{Arc, Mutex},
};
use kernel_qp::KernelQueues;
use krdma::{Details, QpCap, QpModify, QpState, QpStatus, QpType};
use qed_ops::{DmaPages, Owned, PdId, QpNumber, QpSpec, ReceiveQueue, SendQueue, XrcdId};
use user_qp::UserQueues;

pub(crate) use handshake::Handshake;

pub(crate) type QpInit<'a> = krdma::QpInit<'a, Pd, Cq, Srq, Owned<XrcdId>>;

/// A checked request for a QP.
struct QpParams<'a> {
    adapter: &'a Adapter,
    init: &'a QpInit<'a>,
    /// The sizes asked for, with zeros for a queue that the QP lacks.
    cap: QpCap,
    has_receive_ring: bool,
    events: Arc<Events>,
    worker: Option<Worker>,
}

impl<'a> QpParams<'a> {
    fn new(adapter: &'a Adapter, init: &'a QpInit<'a>, max_send_sge: u32) -> Result<Self> {
        let (sends, has_receive_ring) = match init.qp_type {
            QpType::Rc => (true, init.srq.is_none()),
            QpType::XrcInitiator if adapter.is_roce() => (true, false),
            QpType::XrcTarget if adapter.is_roce() => (false, false),
            other => return Err(refuse!(EOPNOTSUPP, "there are no QPs of type {other:?}")),
        };
        let within = |name, present: bool, asked: u32, limit: u32| match present {
            true => at_most(name, asked, limit),
            false => Ok(0),
        };
        let (asked, limits) = (init.cap, &adapter.limits);
        // The C driver takes any depth here. The consumer is told the real one.
        let receives = asked.max_recv_wr.min(limits.max_wqe);
        let cap = QpCap {
            max_send_wr: within("max_send_wr", sends, asked.max_send_wr, limits.max_wqe)?,
            max_send_sge: within("max_send_sge", sends, asked.max_send_sge, max_send_sge)?,
            max_inline_data: within(
                "max_inline_data",
                sends,
                asked.max_inline_data,
                limits.max_inline,
            )?,
            max_recv_wr: within("max_recv_wr", has_receive_ring, receives, limits.max_wqe)?,
            max_recv_sge: within(
                "max_recv_sge",
                has_receive_ring,
                asked.max_recv_sge,
                MAX_SGE,
            )?,
        };
        let shares_receives = init.qp_type == QpType::Rc && init.srq.is_some();
        let (events, worker) = Events::new(
            shares_receives.then_some(&adapter.flushes),
            init.handle.clone(),
        )?;
        Ok(Self {
            adapter,
            init,
            cap,
            has_receive_ring,
            events,
            worker,
        })
    }

    /// The QP with these rings, as far as it does not depend on its owner.
    fn spec<R: DmaPages + 'static>(
        &self,
        [send_ring, receive_ring]: [Option<Arc<R>>; 2],
    ) -> Result<QpSpec> {
        let init = self.init;
        let send = match send_ring {
            Some(ring) => Some(SendQueue {
                ring,
                cq: init.send_cq.ok_or(EINVAL)?.id(),
            }),
            None => None,
        };
        let receive = match (init.qp_type, receive_ring) {
            (QpType::XrcInitiator, _) => None,
            (QpType::XrcTarget, _) => Some(ReceiveQueue::Xrc(init.xrcd.ok_or(EINVAL)?.id)),
            (_, Some(ring)) => Some(ReceiveQueue::Own {
                ring,
                cq: init.recv_cq.ok_or(EINVAL)?.id(),
            }),
            (_, None) => Some(ReceiveQueue::Shared {
                srq: init.srq.ok_or(EINVAL)?.id(),
                cq: init.recv_cq.ok_or(EINVAL)?.id(),
            }),
        };
        Ok(QpSpec {
            pd: init.pd.map_or(PdId(0), |pd| pd.id()),
            dpi: self.adapter.dpi.clone(),
            send,
            receive,
            cqe_handle: 0,
            signal_all: init.signal_all,
            privileged: false,
            edpm_mode: false,
        })
    }

    fn create(&self, spec: QpSpec) -> Result<Arc<dyn qed_ops::Qp>> {
        self.adapter.ops.create_qp(spec, self.events.clone())
    }
}

enum Queues {
    User(UserQueues),
    Kernel(KernelQueues),
    /// An XRC target has no rings. The core creates it, and it may outlive the process that asked.
    XrcTarget(Arc<dyn qed_ops::Qp>),
}

#[pin_data]
pub(crate) struct Qp {
    queues: Queues,
    /// `None` on RoCE.
    flusher: Option<Arc<Flusher>>,
    qp_type: QpType,
    events: Arc<Events>,
    _worker: Option<Worker>,
    /// What the consumer has set.
    #[pin]
    attributes: Mutex<QpStatus>,
    _charge: Charge,
}

impl Qp {
    pub(crate) fn new(
        adapter: &Adapter,
        init: &QpInit<'_>,
        user: Option<&User<'_>>,
    ) -> Result<(Pin<KBox<Self>>, QpCap)> {
        // Our provider makes two WQEs of a longer request, or joins its buffers.
        let is_ours = user.is_some_and(|user| user.context().is_ours());
        let params = QpParams::new(adapter, init, MAX_SGE << u32::from(is_ours))?;
        let charge = match (user, init.qp_type) {
            // Only a process has XRC targets, though the core does not say which.
            (None, QpType::XrcTarget) => adapter.quotas.qps.charge()?,
            _ => adapter.quotas.qps.charge_any(user.is_some())?,
        };
        let queues = match user {
            _ if init.qp_type == QpType::XrcTarget => {
                Queues::XrcTarget(params.create(params.spec::<Pages>([None, None])?)?)
            }
            Some(user) => Queues::User(UserQueues::new(&params, user)?),
            None => Queues::Kernel(KernelQueues::new(&params)?),
        };
        let flushed = match &queues {
            _ if adapter.is_roce() => None,
            Queues::Kernel(own) => Some(handshake::Queues::Kernel(own.shared())),
            Queues::User(own) => Some(handshake::Queues::User(
                adapter.doorbells.clone(),
                own.send_doorbell(),
            )),
            Queues::XrcTarget(_) => None,
        };
        let flusher = flushed.map(Flusher::new).transpose()?;
        let (cap, events, worker) = (params.cap, params.events, params.worker);
        let attributes = change::pristine(adapter, cap);
        let qp_type = init.qp_type;
        let qp = pin_init!(Self {
            queues,
            flusher,
            qp_type,
            events,
            _worker: worker,
            attributes <- new_mutex!(attributes),
            _charge: charge,
        });
        Ok((KBox::pin_init(qp, GFP_KERNEL_ACCOUNT)?, cap))
    }

    fn firmware(&self) -> &dyn qed_ops::Qp {
        match &self.queues {
            Queues::User(queues) => &*queues.firmware,
            Queues::Kernel(queues) => &*queues.firmware,
            Queues::XrcTarget(firmware) => &**firmware,
        }
    }

    pub(crate) fn number(&self) -> QpNumber {
        self.firmware().ids().number
    }

    pub(crate) fn describe(&self, out: &mut Details<'_>) -> Result {
        let QpStatus { cap, .. } = *self.attributes.lock();
        out.number(c"sq_icid", self.firmware().ids().sq_icid)?;
        out.number(c"rq_icid", self.firmware().ids().rq_icid)?;
        out.number(c"sq_depth", cap.max_send_wr)?;
        out.number(c"rq_depth", cap.max_recv_wr)
    }

    /// The work queues, unless a process owns them.
    pub(crate) fn kernel(&self) -> Result<&KernelQueues> {
        match &self.queues {
            Queues::Kernel(queues) => Ok(queues),
            Queues::User(_) | Queues::XrcTarget(_) => Err(EINVAL),
        }
    }

    /// Announces an attempt to connect an iWARP QP.
    pub(crate) fn handshake(&self) -> Option<Handshake> {
        self.flusher.as_ref().map(Handshake::begin)
    }

    fn modify_iwarp(&self, flusher: &Flusher, mut change: qed_ops::QpChange) -> Result {
        let is_reset = change.state == Some(QpState::Reset);
        change.rewind = is_reset
            && match &self.queues {
                Queues::Kernel(_) => true,
                Queues::User(queues) => queues.is_rewound_by_reset(),
                Queues::XrcTarget(_) => false,
            };
        let rewinding = self.kernel().ok().filter(|_| change.rewind);
        // An old producer, replayed on the new QP, would run the old requests again.
        rewinding.inspect(|queues| queues.silence());
        if let (Queues::User(queues), true) = (&self.queues, change.rewind) {
            queues.forget_doorbells();
        }
        self.firmware().modify(&change)?;
        if change.rewind {
            flusher.reset();
            rewinding.inspect(|queues| queues.rewind_iwarp());
        } else if change.state == Some(QpState::Error) {
            self.kernel().into_iter().for_each(KernelQueues::fail_iwarp);
            flusher.fail();
        }
        Ok(())
    }

    /// Applies all of `request` or none of it.
    pub(crate) fn modify(&self, adapter: &Adapter, request: &QpModify) -> Result {
        let mut attributes = self.attributes.lock();

        // The iWARP connection manager moves QPs without regard to InfiniBand's table.
        if adapter.is_roce() {
            change::check(
                request,
                attributes.state,
                self.qp_type,
                self.kernel().is_ok(),
            )?;
        }
        // The firmware has room for more reads than the device advertises.
        let firmware_limits = adapter.ops.attributes();
        let bounds = change::Bounds {
            mtu: adapter.active_mtu(),
            ird: firmware_limits.max_ird,
            ord: firmware_limits.max_ord,
        };
        let request = &change::fit(request, &bounds)?;
        let mut change = change::translate(request, &attributes, self.number());
        // The driver flushes a kernel consumer's queues itself, but not those of a process.
        change.create_missing = matches!(self.queues, Queues::User(_));
        match &self.flusher {
            Some(flusher) => self.modify_iwarp(flusher, change)?,
            None => self.firmware().modify(&change)?,
        }
        let had_no_responder = attributes.state == QpState::Init;
        attributes.apply(request);

        if let Some(state) = request.state {
            match &self.queues {
                _ if !adapter.is_roce() => {}
                Queues::Kernel(queues) => queues.enter(state),
                Queues::User(queues) if had_no_responder && state == QpState::Error => {
                    queues.replay_receive_doorbell(adapter);
                }
                Queues::User(_) | Queues::XrcTarget(_) => {}
            }
            self.events.enter(state);
        }
        if adapter.is_roce() && request.state == Some(QpState::Reset) {
            // An old producer, replayed on the next connection, would run the old requests again.
            if let Queues::User(queues) = &self.queues {
                queues.forget_doorbells();
            }
            *attributes = change::pristine(adapter, attributes.cap);
        }
        Ok(())
    }

    pub(crate) fn query(&self) -> Result<QpStatus> {
        let attributes = self.attributes.lock();
        let live = self.firmware().query()?;
        Ok(QpStatus {
            state: live.state,
            sq_draining: live.draining,
            rq_psn: live.rq_psn,
            sq_psn: live.sq_psn,
            ..*attributes
        })
    }
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Creating queue pairs, and following their states.

use crate::{
    bounce::Bouncer,
    context::Context,
    cq::{Cq, Poller},
    doorbell::Doorbell,
    receive::{ConnectedReceives, Ring, MAX_SGES},
    send::{ConnectedSends, Rules, MAX_SEND_SGES},
    source::{Handle, Requests, Source},
    srq::Srq,
    ud::{UdQueue, UdRing},
};
use qed_queue::{
    abi::{AhResponse, QpRequest, QpResponse, UserBuffer},
    batch::Batch,
    cqe::Side,
    pending::WrConsumer,
    wqe::{ELEMENT_SIZE, MAX_ELEMENTS},
};
use std::sync::Arc;
use verbs_common::{
    errors::{EINVAL, EOPNOTSUPP},
    Result, SendFlags,
};
use verbs_provider::*;

#[derive(Default)]
#[repr(u8)] // A tag that takes one instruction to test.
pub(crate) enum Sends {
    Connected(ConnectedSends),
    Datagram(UdQueue),
    #[default]
    None,
}

#[derive(Default)]
#[repr(u8)]
pub(crate) enum Receives {
    Connected(ConnectedReceives),
    Datagram(UdQueue),
    #[default]
    None,
}

/// How the QP's CQs know it.
pub(crate) enum Qp {
    Connected(Handle),
    Datagram([Arc<UdRing>; 2]),
}

/// A provider whose queues are those of this crate.
pub(crate) trait Queues: Provider<Cq = Cq, Poller = Poller, Srq = Srq> {}
impl<P: Provider<Cq = Cq, Poller = Poller, Srq = Srq>> Queues for P {}

/// Runs `f` on each CQ that the QP has, and tells the firmware of any CQEs that it has taken out.
#[inline(always)]
fn each_cq<P: Queues>(cqs: &QpCqs<'_, P>, mut f: impl FnMut(&mut Poller, Side)) {
    for (cq, side) in [(&cqs.send, Side::Send), (&cqs.receive, Side::Receive)] {
        if let Some(cq) = cq {
            let poller = &mut cq.lock();
            f(poller, side);
            cq.get().announce_any(poller);
        }
    }
}

/// The operations that a QP can post.
fn send_ops(context: &Context, qp_type: QpType) -> SendOps {
    let only_if = |is_on: bool, ops| if is_on { ops } else { SendOps::NONE };
    match qp_type {
        QpType::Ud => SendOps::SEND,
        _ => {
            SendOps::SEND
                | SendOps::SEND_WITH_INV
                | SendOps::WRITE
                | SendOps::READ
                | only_if(
                    context.is_roce,
                    SendOps::SEND_WITH_IMM | SendOps::WRITE_WITH_IMM,
                )
                | only_if(
                    context.is_roce && context.limits.has_atomics != 0,
                    SendOps::ATOMICS,
                )
                | only_if(context.limits.has_windows != 0, SendOps::WINDOWS)
        }
    }
}

/// The real sizes of a QP. Programs rely on libqedr taking as many buffers and as much inline data as
/// a WQE holds, whatever they have asked for.
fn fit(context: &Context, asked: QpCap, qp_type: QpType, has_receives: bool) -> Result<QpCap> {
    let limits = &context.limits;
    let is_long = qp_type == QpType::Ud || asked.max_send_sge > MAX_SGES.into();
    let mut cap = QpCap {
        max_send_wr: asked.max_send_wr.max(1),
        max_send_sge: if is_long { MAX_SEND_SGES } else { MAX_SGES }.into(),
        max_inline_data: limits.max_inline,
        max_recv_wr: 0,
        max_recv_sge: 0,
    };
    if has_receives {
        (cap.max_recv_wr, cap.max_recv_sge) = (asked.max_recv_wr.max(1), MAX_SGES.into());
        // The C driver takes any depth here.
        if qp_type == QpType::Rc {
            cap.max_recv_wr = cap.max_recv_wr.min(limits.max_recv_wr);
        }
    }
    let fits = cap.max_send_wr <= limits.max_send_wr
        && cap.max_recv_wr <= limits.max_recv_wr
        && asked.max_send_sge <= cap.max_send_sge
        && asked.max_inline_data <= cap.max_inline_data
        && (!has_receives || asked.max_recv_sge <= cap.max_recv_sge);
    fits.then_some(cap).ok_or(EINVAL)
}

impl Qp {
    #[inline(always)]
    pub(crate) fn new<P: Queues>(
        context: &Context,
        init: QpInit<'_, P>,
        queues: (&mut Sends, &mut Receives),
        command: Command<'_>,
    ) -> Result<Self> {
        let is_supported = match init.qp_type {
            QpType::Rc => true,
            QpType::Ud => context.is_roce && init.srq.is_none(),
            QpType::XrcInitiator | QpType::XrcTarget => context.is_roce,
        };
        if !is_supported || !send_ops(context, init.qp_type).contains(init.send_ops) {
            return Err(EOPNOTSUPP);
        }
        let Some(domain) = init.domain.clone() else {
            // An XRC target has no queue of its own.
            command.run::<(), ()>(&())?;
            return Ok(Self::Connected(Handle(0)));
        };
        let has_receives = init.cqs.receive.is_some() && init.srq.is_none();
        init.cap
            .set(fit(context, init.cap.get(), init.qp_type, has_receives)?);
        if init.qp_type == QpType::Ud {
            return datagram(context, &init, domain, queues, command);
        }

        let mut places = [Ok(0); 2];
        each_cq(&init.cqs, |poller, side| {
            places
                .get_mut(side as usize)
                .map(|place| *place = poller.sources.reserve())
                .unwrap_or_default()
        });
        let [send, receive] = places;
        let outcome = match (send, receive) {
            (Ok(send), Ok(receive)) => connected(
                context,
                &init,
                (
                    Handle::new(context.next_generation(), [send, receive]),
                    domain,
                ),
                queues,
                command,
            ),
            (Err(error), _) | (_, Err(error)) => Err(error),
        };
        outcome.inspect_err(|_| {
            each_cq(&init.cqs, |poller, side| {
                if let Some(Ok(place)) = places.get(side as usize) {
                    poller.sources.release(*place as usize);
                }
            })
        })
    }

    pub(crate) fn follow<P: Queues>(
        &self,
        (sends, receives): (&mut Sends, &mut Receives),
        cqs: QpCqs<'_, P>,
        change: QpChange,
    ) {
        if let (Sends::Connected(queue), Some(is_to_itself)) = (&mut *sends, change.is_to_itself) {
            queue.set_path(is_to_itself);
        }
        let Some(state) = change.state else { return };
        let enter = |queue: &mut UdQueue, is_open| {
            queue.is_open = is_open;
            if state == QpState::Reset {
                queue.reset();
            }
        };
        match sends {
            Sends::Connected(queue) => queue.enter(state),
            Sends::Datagram(queue) => enter(queue, state == QpState::Sending),
            Sends::None => {}
        }
        match receives {
            Receives::Connected(queue) => queue.enter(state),
            Receives::Datagram(queue) => enter(queue, state != QpState::Reset),
            Receives::None => {}
        }
        if state == QpState::Reset {
            each_cq(&cqs, |poller, side| match self {
                Self::Connected(handle) => poller.reset(*handle, side),
                Self::Datagram(rings) => {
                    let queues = poller.datagrams.iter_mut();
                    queues
                        .filter(|queue| rings.iter().any(|ring| queue.is_of(ring)))
                        .for_each(|queue| queue.reset());
                }
            });
        }
    }

    /// Drops the QP's completions that have not been polled.
    pub(crate) fn leave<P: Queues>(&self, cqs: QpCqs<'_, P>) {
        match self {
            Self::Connected(handle) => each_cq(
                &cqs,
                #[inline(always)]
                |poller, side| poller.remove(*handle, side),
            ),
            Self::Datagram(rings) => each_cq(&cqs, |poller, _| {
                poller
                    .datagrams
                    .retain(|queue| !rings.iter().any(|ring| queue.is_of(ring)))
            }),
        }
    }
}

fn implied_flags<P: Provider>(init: &QpInit<'_, P>) -> SendFlags {
    if init.signal_all {
        SendFlags::SIGNALED
    } else {
        SendFlags::NONE
    }
}

/// A ring for so many `requests` of that many `elements`, which can be up to so many `wqes`.
#[inline(always)] // So that the queue is built where it stays.
fn work_queue(
    allocator: Allocator<'_>,
    requests: u32,
    elements: usize,
    wqes: u32,
) -> Result<(UserBuffer, Batch<u64, Ring>, Requests)> {
    let memory = allocator.alloc(
        (requests as usize)
            .saturating_mul(elements)
            .saturating_mul(ELEMENT_SIZE),
    )?;
    let ((addr, len), ring) = (memory.extent(), Ring::new(memory));
    // The firmware counts WQEs in 16 bits, and takes a count that is half of that ahead for an old one.
    let depth = i16::try_from(wqes)?.unsigned_abs();
    let (producer, consumer) = WrConsumer::new(depth, ring.0.entries())?;
    Ok((
        UserBuffer { addr, len },
        Batch::new(producer, ring),
        Requests::Own(consumer),
    ))
}

#[inline(always)]
fn connected<P: Queues>(
    context: &Context,
    init: &QpInit<'_, P>,
    (handle, domain): (Handle, Domain),
    queues: (&mut Sends, &mut Receives),
    command: Command<'_>,
) -> Result<Qp> {
    let cap = init.cap.get();
    let wqes = cap
        .max_send_wr
        .saturating_mul(cap.max_send_sge.div_ceil(MAX_SGES.into()));
    let (sq, mut batch, send_requests) =
        work_queue(init.allocator, cap.max_send_wr, MAX_ELEMENTS, wqes)?;
    let receive = match cap.max_recv_wr {
        0 => None,
        depth => Some(work_queue(init.allocator, depth, MAX_SGES.into(), depth)?),
    };
    let (response, file): (QpResponse, _) = command.run(&QpRequest {
        handle_hi: (handle.0 >> 32) as u32,
        handle_lo: handle.0 as u32,
        sq,
        rq: receive.as_ref().map(|(rq, ..)| *rq).unwrap_or_default(),
        ud: Default::default(),
    })?;
    let doorbell = |offset, icid, record| Doorbell::new(&context.dpi, offset, icid, (file, record));

    let is_xrc = init.qp_type == QpType::XrcInitiator;
    let rules = Rules {
        max_sges: cap.max_send_sge.try_into()?,
        max_inline: cap.max_inline_data,
        is_roce: context.is_roce,
        is_xrc,
        has_atomics: send_ops(context, init.qp_type).contains(SendOps::ATOMICS),
        has_windows: context.limits.has_windows != 0,
        // libqedr's DPM doorbells for XRC are malformed, so nothing shows the right ones.
        dpm: if is_xrc {
            Default::default()
        } else {
            context.dpm_formats()
        },
    };
    batch.implied_flags = implied_flags(init);
    let bell = doorbell(
        response.sq_db_offset,
        response.sq_icid,
        response.sq_db_rec_addr,
    )?;
    *queues.0 = Sends::Connected(ConnectedSends::new(
        batch,
        bell,
        context.dpm_area.clone(),
        rules,
        Bouncer::new(domain),
    ));

    let receive_requests = match receive {
        Some((_, batch, requests)) => {
            let bell = doorbell(
                response.rq_db_offset,
                response.rq_icid,
                response.rq_db_rec_addr,
            )?;
            let wake = (!context.is_roce)
                .then(|| context.dpi.register(response.rq_db2_offset))
                .transpose()?;
            *queues.1 = Receives::Connected(ConnectedReceives::new(batch, bell, wake));
            requests
        }
        None => init
            .srq
            .map_or(Requests::None, |srq| Requests::Shared(srq.credits.clone())),
    };
    let (send, receive) = (
        Source::new(handle, response.qp_id, send_requests),
        Source::new(handle, response.qp_id, receive_requests),
    );
    if let Some(cq) = &init.cqs.send {
        cq.lock().sources.fill(handle.index(Side::Send), send);
    }
    if let Some(cq) = &init.cqs.receive {
        cq.lock().sources.fill(handle.index(Side::Receive), receive);
    }
    Ok(Qp::Connected(handle))
}

#[inline(never)]
fn datagram<P: Queues>(
    context: &Context,
    init: &QpInit<'_, P>,
    domain: Domain,
    queues: (&mut Sends, &mut Receives),
    command: Command<'_>,
) -> Result<Qp> {
    let cap = init.cap.get();
    let rings = UdRing::pair(
        [cap.max_send_wr, cap.max_recv_wr],
        domain.active_mtu()?,
        &domain,
        init.allocator,
    )?;
    let [send, receive] = &rings;
    let request = QpRequest {
        sq: send.buffer(),
        rq: receive.buffer(),
        ud: [send.shape, receive.shape],
        ..Default::default()
    };
    let (QpResponse { qp_id, .. }, _) = command.run(&request)?;

    let (mut sends, send_completer) =
        UdQueue::new(send, cap.max_send_wr, qp_id, context.limits.max_inline)?;
    let (receives, receive_completer) = UdQueue::new(receive, cap.max_recv_wr, qp_id, 0)?;
    sends.implied_flags = implied_flags(init);
    let mut completers = [send_completer, receive_completer].into_iter();
    each_cq(&init.cqs, |poller, _| {
        poller.datagrams.extend(completers.next())
    });
    (*queues.0, *queues.1) = (Sends::Datagram(sends), Receives::Datagram(receives));
    Ok(Qp::Datagram(rings))
}

impl SendQueue<AhResponse> for Sends {
    #[inline]
    fn post_usual(&mut self, chain: &mut SendChain<'_, AhResponse>) -> bool {
        let Self::Connected(queue) = self else {
            return false;
        };
        queue.post_usual(chain).is_ok()
    }

    #[inline]
    fn post_inline(&mut self, chain: &mut SendChain<'_, AhResponse>) -> bool {
        let Self::Connected(queue) = self else {
            return false;
        };
        queue.post_inline(chain).is_ok()
    }

    #[inline(always)]
    fn add(&mut self, chain: &mut SendChain<'_, AhResponse>) -> Result {
        match self {
            Self::Connected(queue) => queue.add(chain),
            Self::Datagram(queue) => queue.add_sends(chain),
            Self::None => Err(EINVAL),
        }
    }

    #[inline(always)]
    fn commit(&mut self) -> Wake {
        match self {
            Self::Connected(queue) => queue.commit(),
            Self::Datagram(queue) => return queue.commit(true),
            Self::None => {}
        }
        Wake::No
    }

    #[inline(always)]
    fn begin(&mut self) {
        if let Self::Connected(queue) = self {
            queue.begin();
        }
    }

    fn abort(&mut self) {
        match self {
            Self::Connected(queue) => queue.abort(),
            Self::Datagram(queue) => queue.abort(),
            Self::None => {}
        }
    }
}

impl ReceiveQueue for Receives {
    #[inline]
    fn post_usual(&mut self, chain: &mut RecvChain<'_>) -> bool {
        let Self::Connected(queue) = self else {
            return false;
        };
        queue.add::<true>(chain).map(|()| queue.commit()).is_ok()
    }

    #[inline(always)]
    fn add(&mut self, chain: &mut RecvChain<'_>) -> Result {
        match self {
            Self::Connected(queue) => queue.add::<false>(chain),
            Self::Datagram(queue) => queue.add_receives(chain),
            Self::None => Err(EINVAL),
        }
    }

    #[inline(always)]
    fn commit(&mut self) -> Wake {
        match self {
            Self::Connected(queue) => queue.commit(),
            Self::Datagram(queue) => return queue.commit(false),
            Self::None => {}
        }
        Wake::No
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! The GSI QP and the UD queue pairs which the driver runs over LL2 queues.

mod demux;
mod endpoint;
pub(crate) mod header;
mod receive;
mod rings;
mod send;
mod user_qp;
mod work_queue;

pub(crate) use demux::UdDemuxSlot;
pub(crate) use user_qp::UserDatagramQp;

use crate::{
    adapter::Adapter,
    ah::Ah,
    cq::{self, Attachment, Source},
    mr::Mr,
    qp::{change, QpInit},
};
use endpoint::UdEndpoint;
use kbase::{debug::at_most, dma::BusAddr};
use kernel::{
    new_mutex,
    prelude::*,
    sync::{Arc, Mutex},
};
use krdma::{
    Completions, QpCap, QpHandle, QpModify, QpState, QpStatus, QpType, RecvChain, SendChain, Sge,
};
use qed_hsi::rdma::RDMA_RESERVED_LKEY;
use qed_ops::{
    DatagramEvent, DatagramHandle, DatagramQueue, DatagramService, DatagramSpec, Fragment,
    NetDevRef, DATAGRAM_MAX_DEPTH, DATAGRAM_MAX_FRAGMENTS,
};
use qed_queue::{cqe::Side, pending::Progress};
use work_queue::WorkQueue;

const GSI_NUMBER: u32 = 1;
/// The room for a network header at the start of each receive buffer.
const GRH_LEN: u16 = 40;

enum Ll2Queue {
    /// The GSI QP has an LL2 queue to itself.
    Own(KBox<dyn DatagramHandle>),
    Shared(UdEndpoint),
}

/// What both directions use.
struct UdShared {
    ll2: Ll2Queue,
    qp: QpHandle,
    cap: QpCap,
    signal_all: bool,
    netdev: NetDevRef,
}

impl UdShared {
    fn packets(&self) -> &dyn DatagramQueue {
        match &self.ll2 {
            Ll2Queue::Own(handle) => handle.queue(),
            Ll2Queue::Shared(endpoint) => endpoint,
        }
    }

    fn number(&self) -> u32 {
        match &self.ll2 {
            Ll2Queue::Own(_) => GSI_NUMBER,
            Ll2Queue::Shared(endpoint) => endpoint.number().0,
        }
    }

    /// An LL2 queue knows no keys, so a buffer must be named by its bus address.
    fn fragment(&self, sge: &Sge) -> Result<Fragment> {
        let fragment = Fragment {
            address: BusAddr::new(sge.addr),
            length: u16::try_from(sge.length).unwrap_or(u16::MAX),
        };
        let is_direct = sge.lkey == RDMA_RESERVED_LKEY || sge.length == 0;
        is_direct.then_some(fragment).ok_or(EINVAL)
    }
}

#[pin_data]
pub(crate) struct DatagramQp {
    _attachments: [Attachment; 2],
    sender: Arc<WorkQueue>,
    receiver: Arc<WorkQueue>,
    shared: Arc<UdShared>,
    qp_type: QpType,
    #[pin]
    attributes: Mutex<QpStatus>,
}

impl DatagramQp {
    pub(crate) fn new(
        adapter: &Adapter,
        demux: &Arc<UdDemuxSlot>,
        init: &QpInit<'_>,
    ) -> Result<Pin<KBox<Self>>> {
        if !adapter.is_roce() || init.srq.is_some() {
            return Err(EOPNOTSUPP);
        }
        let cap = init.cap;
        at_most("max_send_wr", cap.max_send_wr, DATAGRAM_MAX_DEPTH.into())?;
        at_most("max_recv_wr", cap.max_recv_wr, DATAGRAM_MAX_DEPTH.into())?;
        at_most(
            "max_send_sge",
            cap.max_send_sge as usize,
            DATAGRAM_MAX_FRAGMENTS,
        )?;
        at_most("max_recv_sge", cap.max_recv_sge, 1)?;
        at_most("max_inline_data", cap.max_inline_data, 0)?;
        let send_cq = init.send_cq.ok_or(EINVAL)?.kernel()?;
        let receive_cq = init.recv_cq.ok_or(EINVAL)?.kernel()?;

        let spec = DatagramSpec {
            service: match init.qp_type {
                QpType::Gsi => DatagramService::Gsi,
                _ => DatagramService::Ud,
            },
            send_depth: u16::try_from(cap.max_send_wr.max(1))?,
            receive_depth: u16::try_from(cap.max_recv_wr.max(1))?,
            own_buffers: None,
        };
        let (sends, receives) = (send_cq.notifier.clone(), receive_cq.notifier.clone());
        let events = move |event| match event {
            DatagramEvent::Sent => sends.signal_sw_cqe(),
            DatagramEvent::Dropped => sends.signal_sw_cqe_later(),
            DatagramEvent::Received => receives.signal_sw_cqe(),
        };
        let events = Arc::new(events, GFP_KERNEL)?;
        let (send_depth, receive_depth) = (spec.send_depth, spec.receive_depth);
        let ll2 = match spec.service {
            DatagramService::Gsi => Ll2Queue::Own(adapter.ops.open_datagrams(spec, events)?),
            DatagramService::Ud => {
                Ll2Queue::Shared(UdEndpoint::new(adapter, demux, &spec, events)?)
            }
        };
        let shared = UdShared {
            ll2,
            qp: init.handle.clone(),
            cap,
            signal_all: init.signal_all,
            netdev: adapter.ops.netdev().clone(),
        };
        let shared = Arc::new(shared, GFP_KERNEL)?;
        let sender = WorkQueue::new(&shared, Side::Send, send_depth, send_cq)?;
        let receiver = WorkQueue::new(&shared, Side::Receive, receive_depth, receive_cq)?;

        let handle = cq::new_handle();
        let attachments = [
            Attachment::new(send_cq, (handle, Side::Send), sender.clone())?,
            Attachment::new(receive_cq, (handle, Side::Receive), receiver.clone())?,
        ];
        let qp_type = init.qp_type;
        let qp = pin_init!(Self {
            _attachments: attachments,
            sender,
            receiver,
            shared,
            qp_type,
            attributes <- new_mutex!(change::pristine(adapter, cap)),
        });
        KBox::pin_init(qp, GFP_KERNEL)
    }

    pub(crate) fn number(&self) -> u32 {
        self.shared.number()
    }

    pub(crate) fn modify(&self, adapter: &Adapter, request: &QpModify) -> Result {
        let mut attributes = self.attributes.lock();
        change::check(request, attributes.state, self.qp_type, true)?;
        match (request.state, &self.shared.ll2) {
            (Some(QpState::Sqd | QpState::Sqe), _) => return Err(EOPNOTSUPP),
            // An LL2 queue gives buffers back only by stopping, which is for good.
            (Some(QpState::Reset), Ll2Queue::Own(_)) if attributes.state != QpState::Reset => {
                return Err(EOPNOTSUPP);
            }
            (Some(QpState::Error), Ll2Queue::Own(handle)) => handle.stop(),
            (Some(QpState::Error | QpState::Reset), Ll2Queue::Shared(endpoint)) => endpoint.stop(),
            _ => {}
        }
        attributes.apply(request);
        attributes.path_mtu = adapter.active_mtu();
        if attributes.state == QpState::Reset {
            *attributes = change::pristine(adapter, attributes.cap);
        }
        self.sender.follow(&attributes, request.sq_psn);
        self.receiver.follow(&attributes, None);
        if let Ll2Queue::Shared(endpoint) = &self.shared.ll2 {
            endpoint.follow(attributes.state);
        }
        Ok(())
    }

    pub(crate) fn query(&self) -> QpStatus {
        *self.attributes.lock()
    }

    #[inline(never)] // Kept out of the connected QPs' fast path.
    pub(crate) fn post_send(&self, chain: &mut SendChain<'_, Mr, Ah>) -> Result {
        self.sender
            .post(|state| send::add(&self.shared, state, chain))
    }

    #[inline(never)] // Kept out of the connected QPs' fast path.
    pub(crate) fn post_receive(&self, chain: &mut RecvChain<'_>) -> Result {
        self.receiver
            .post(|state| receive::add(&self.shared, state, chain))
    }
}

impl Source for Arc<WorkQueue> {
    fn complete_in_software(&mut self, out: &mut Completions<'_>) -> Progress {
        let complete = match self.side {
            Side::Send => send::complete,
            Side::Receive => receive::complete,
        };
        let state = &mut *self.state.lock();
        while !state.pending.is_empty() {
            if out.is_full() {
                return Progress::Interrupted;
            }
            if complete(&self.shared, state, out).is_none() {
                break;
            }
        }
        Progress::Finished
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! A connection, from its SYN to the firmware's last event about it.
//!
//! Events and verbs only add an [`Input`] under a spinlock. The connection's own work item takes
//! them in order, and runs ramrods and calls the consumer with no lock held. So a slow ramrod, or a
//! process that gets no CPU, holds up no other connection.

mod work;

use super::{
    deadline::Deadline,
    listener::Backlogged,
    proto::{endpoint_state::Stage, mpa::MpaParams, qp_state::State},
    qp::QpEntry,
    ramrods::{EndpointDma, Tcp},
    tables::{FlowClaim, Tables},
};
use crate::ids::Id;
use kbase::SpinLockIrqSave;
use kbase::{
    dma::Coherent,
    registry::{IrqRegistered, IrqRegistry},
};
use kernel::{
    alloc::Flags,
    prelude::*,
    sync::{atomic::Relaxed, Arc},
    time::{Instant, Monotonic},
    workqueue::{impl_has_work, new_work, Work},
};
use qed_ops::{ConnParams, ConnectRequest, ConnectionEvents, QpNumber, Route};

/// More than there are kinds of [`Input`] and of the firmware's events.
const INBOX_LEN: usize = 24;

/// Something for the work item to act on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Input {
    /// Hand the TCP connection to the firmware.
    Offload,
    /// An event's opcode and return code.
    Firmware(u8, u8),
    /// Send the MPA accept or reject that has been composed.
    Reply,
    /// The QP has taken a step.
    QpChanged,
    /// The host cannot put the stream together.
    BadFpdu,
    Overdue(Deadline),
    /// Reject the request, unless its consumer has answered.
    Refuse,
    /// Cut the handshake short.
    Cut,
    /// The firmware has stopped.
    Stopped,
}

impl Input {
    /// A repeat adds nothing while the first waits, so a device cannot fill the inbox with repeats.
    fn repeats(self, other: Self) -> bool {
        match (self, other) {
            (Self::Firmware(opcode, _), Self::Firmware(earlier, _)) => opcode == earlier,
            _ => self == other,
        }
    }
}

struct Status {
    stage: Stage,
    /// Our MPA parameters and the length of our private data. While `Offered`, the peer's
    /// parameters.
    mpa: (MpaParams, u16),
    /// `None` before the connection starts and after its end. It takes no input then.
    open: Option<(IrqRegistered<Endpoint>, FlowClaim)>,
    consumer: Option<(Arc<QpEntry>, Arc<ConnectionEvents>)>,
    backlog: Option<Backlogged>,
    /// Keeps the TCP CID from another connection while a ramrod of ours may still name it.
    cid: Option<Arc<Id>>,
    deadline: Option<Deadline>,
    close_began: Option<Instant<Monotonic>>,
    /// Oldest first. An input stays here while it is handled.
    inbox: [Option<Input>; INBOX_LEN],
}

impl Status {
    /// What the firmware's events carry.
    fn handle(&self) -> u64 {
        self.open
            .as_ref()
            .map_or(0, |(registered, _)| registered.key())
    }
}

/// Who begins a connection.
pub(super) enum Origin<'a> {
    Active {
        qp: Arc<QpEntry>,
        params: &'a ConnParams<'a>,
        events: Arc<ConnectionEvents>,
    },
    Passive {
        syn_header: &'a [u8],
        backlog: Backlogged,
    },
}

/// What a connection needs from the start. It is allocated with `flags`, like the rest.
pub(super) struct EndpointAlloc {
    pub(super) flow: FlowClaim,
    pub(super) cid: Id,
    pub(super) dma: Coherent,
    pub(super) flags: Flags,
}

#[pin_data]
pub(super) struct Endpoint {
    tables: Arc<Tables>,
    tcp: Tcp,
    #[pin]
    status: SpinLockIrqSave<Status>,
    #[pin]
    work: Work<Self>,
}

impl_has_work! { impl HasWork<Self> for Endpoint { self.work } }

impl Endpoint {
    /// Begins a connection, and adds it to `all` until it ends. After an error no event follows.
    pub(super) fn open(
        tables: &Arc<Tables>,
        all: &IrqRegistry<Self>,
        route: Route,
        alloc: EndpointAlloc,
        origin: Origin<'_>,
    ) -> Result {
        let (rdma, dma, flags) = (&tables.rdma, EndpointDma(alloc.dma), alloc.flags);
        let mut status = Status {
            stage: Stage::Awaiting,
            mpa: (MpaParams::UNSTATED, 0),
            open: None,
            consumer: None,
            backlog: None,
            cid: None,
            deadline: None,
            close_began: None,
            inbox: [None; INBOX_LEN],
        };
        let syn_length = match origin {
            Origin::Active { qp, params, events } => {
                let (ird, ord) = tables.depths(params)?;
                let request = MpaParams::request(ird, ord);
                status.mpa = (request, dma.compose(&request, params.private_data)?);
                (status.stage, status.consumer) = (Stage::Connecting, Some((qp, events)));
                None
            }
            Origin::Passive {
                syn_header,
                backlog,
            } => {
                dma.store_syn(syn_header)?;
                status.backlog = Some(backlog);
                Some(syn_header.len() as u16)
            }
        };
        let id = Arc::new(alloc.cid, flags)?;
        let tcp = Tcp {
            route,
            cid: rdma.cid(id.get()),
            dma,
            window: tables.window,
            syn_length,
        };
        let this = pin_init!(Self {
            tables: tables.clone(),
            tcp,
            status <- kbase::new_spinlock_irqsave!(status),
            work <- new_work!("Endpoint::work"),
        });
        let this = Arc::<Self>::pin_init(this, flags)?;
        // The table outlasts the caller, so it is not charged.
        let registered = all.add(this.clone(), flags & (GFP_KERNEL | GFP_NOWAIT))?;
        let handle = registered.key();

        let mut status = this.status.lock();
        // Tested under the lock, so that an unload either finds the connection open or is seen
        // here.
        if tables.is_closed.load(Relaxed) {
            return Err(ENETDOWN);
        }
        if let Some((qp, _)) = &status.consumer {
            qp.leave_idle((State::Connecting(None), None), Some(handle))?;
        }
        rdma.pending_cids.hold(id.get(), &id);
        (status.open, status.cid) = (Some((registered, alloc.flow)), Some(id));
        this.push(&mut status, Input::Offload);
        kbase::debug!(
            Connection,
            tables.hw().dev(),
            "{handle} is between {:?} and {:?}",
            route.local,
            route.remote
        );
        Ok(())
    }

    /// Does not sleep.
    pub(super) fn post(self: &Arc<Self>, input: Input) {
        self.push(&mut self.status.lock(), input);
    }

    fn push(self: &Arc<Self>, status: &mut Status, input: Input) {
        if status.open.is_none() {
            return;
        }
        // Otherwise the work item has yet to look at the inbox again.
        if matches!(status.inbox, [None, ..]) {
            self.tables.queue.enqueue(self.clone());
        }
        if let Some(slot @ None) = status
            .inbox
            .iter_mut()
            .find(|slot| slot.is_none_or(|waiting| input.repeats(waiting)))
        {
            *slot = Some(input);
        }
    }

    /// Answers the peer's request: with a `consumer` it accepts, and otherwise it rejects.
    pub(super) fn answer(
        self: &Arc<Self>,
        params: &ConnParams<'_>,
        consumer: Option<(QpNumber, Arc<ConnectionEvents>)>,
    ) -> Result {
        let (ird, ord) = self.tables.depths(params)?;
        let qp = consumer
            .as_ref()
            .map(|(number, _)| self.tables.qp(number.0))
            .transpose()?;
        let mut status = self.status.lock();
        if status.stage != Stage::Offered || status.open.is_none() {
            return Err(ECONNRESET);
        }
        let reply = status.mpa.0.reply(ird, ord);
        let length = self.tcp.dma.compose(&reply, params.private_data)?;
        let mut backlog = None;
        match qp.as_ref().zip(consumer.as_ref()) {
            None => status.stage = Stage::Rejecting,
            Some((qp, (_, events))) => {
                qp.leave_idle((State::Connecting(None), None), Some(status.handle()))?;
                (status.stage, status.consumer) =
                    (Stage::Accepting, Some((qp.clone(), events.clone())));
                backlog = status.backlog.take();
            }
        }
        status.mpa = (reply, length);
        self.push(&mut status, Input::Reply);
        drop(status);
        drop(backlog);
        Ok(())
    }

    /// Rejects the peer's request, unless it has been answered or the connection has ended.
    pub(super) fn reject(self: &Arc<Self>, private_data: &[u8]) -> Result {
        let params = ConnParams {
            ird: 0,
            ord: 0,
            private_data,
        };
        self.answer(&params, None)
    }

    /// Counts the deadline down. Returns whether there still is one.
    pub(super) fn tick(self: &Arc<Self>) -> bool {
        let mut status = self.status.lock();
        if let Some(deadline) = Deadline::tick(&mut status.deadline) {
            self.push(&mut status, Input::Overdue(deadline));
        }
        status.deadline.is_some()
    }

    /// If only the peer can move the handshake on, says whether a QP waits for that.
    pub(super) fn awaits_the_peer(&self) -> Option<bool> {
        let status = self.status.lock();
        let is_idle = matches!(status.inbox, [None, ..]);
        (is_idle && status.stage.awaits_the_peer()).then_some(status.consumer.is_some())
    }
}

/// A peer's request in the hands of a consumer. A process can keep one for longer than the firmware
/// runs, so it holds only the connection's handle.
struct Request {
    all: IrqRegistry<Endpoint>,
    handle: u64,
}

impl ConnectRequest for Request {
    fn accept(
        &self,
        qp: QpNumber,
        params: &ConnParams<'_>,
        events: Arc<ConnectionEvents>,
    ) -> Result {
        self.all
            .get(self.handle)
            .ok_or(ECONNRESET)?
            .answer(params, Some((qp, events)))
    }

    fn reject(&self, private_data: &[u8]) -> Result {
        self.all
            .get(self.handle)
            .ok_or(ECONNRESET)?
            .reject(private_data)
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        let _ = self.reject(&[]);
    }
}

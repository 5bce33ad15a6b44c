// SPDX-License-Identifier: GPL-2.0-only

//! A connection's work item: it acts on each input, and tells the consumer.

use super::{Endpoint, Input, Request};
use crate::{
    hw::Cid,
    iwarp::{
        deadline::{Deadline, TICK},
        proto::{
            endpoint_state::{Reaction, Stage},
            mpa::{self, MpaParams},
            qp_state::{Ending, State},
        },
        qp::{QpEntry, Sender},
        ramrods::{self, Frame},
    },
    spq::{
        commands::{ABORT_TCP_OFFLOAD, MPA_OFFLOAD, SEND_RTR, TCP_OFFLOAD},
        Command, Data,
    },
};
use kbase::NoIo;
use kernel::{
    prelude::*,
    sync::{atomic::Relaxed, Arc},
    time::Instant,
    workqueue::WorkItem,
};
use qed_ops::{ConnParams, ConnectionEvent, QpEvent, Route, MAX_PRIVATE_DATA};

/// Holds the peer's private data while the consumer is told of it.
type Space = [u8; mpa::MAX_DATA];

impl WorkItem for Endpoint {
    type Pointer = Arc<Self>;

    fn run(this: Arc<Self>) {
        let _no_io = NoIo::enter();
        let first = || match this.status.lock().inbox {
            [first, ..] => first,
        };
        while let Some(input) = first() {
            this.act(input);
            let mut status = this.status.lock();
            status.inbox.rotate_left(1);
            let [.., last] = &mut status.inbox;
            *last = None;
            drop(status);
            // Only after the input has left the inbox, or a new `QpChanged` would be dropped as a
            // repeat.
            this.follow_qp();
            if this.tables.hw().is_halted() {
                this.post(Input::Stopped);
            }
        }
    }
}

impl Endpoint {
    fn stage(&self) -> Stage {
        self.status.lock().stage
    }

    fn qp(&self) -> Option<Arc<QpEntry>> {
        Some(self.status.lock().consumer.as_ref()?.0.clone())
    }

    fn report(&self, event: ConnectionEvent<'_>) {
        let consumer = self.status.lock().consumer.clone();
        consumer.inspect(|(_, events)| events(event));
    }

    fn start_clock(&self, deadline: Deadline) {
        self.status.lock().deadline = Some(deadline);
        self.tables.timer.schedule_after(TICK);
    }

    fn act(self: &Arc<Self>, input: Input) {
        let (hw, qp) = (self.tables.hw(), self.qp());
        let reaction = match (input, &qp) {
            (Input::Offload, _) => self.offload().err().map(|_| Reaction::Fail(ECONNRESET)),
            (Input::Firmware(opcode, code), _) => self.advance(opcode, code),
            (Input::Reply, Some(qp)) => return self.move_to(qp, Frame::Accept(qp.queues)),
            (Input::Reply, None) => return self.send_mpa(self.tcp.cid, Frame::Reject),
            (Input::QpChanged, _) => None,
            (Input::BadFpdu, _) => Some(self.status.lock().stage.bad_fpdu()),
            (Input::Overdue(Deadline::Abort(_)), Some(qp)) => {
                self.start_clock(Deadline::ABORT);
                qp.step(|_| (State::Error, Some(Ending::Abort)));
                None
            }
            (Input::Overdue(Deadline::Halt(_)), Some(qp)) => {
                hw.halt(fmt!("the connection of QP {} does not end", qp.cid.0));
                None
            }
            (Input::Refuse, _) => self.reject(&[]).ok().and(None),
            (Input::Overdue(_) | Input::Cut, None) => self.withdraw(),
            (Input::Cut, Some(_)) => self.stage().awaits_the_peer().then_some(Reaction::Abort),
            (Input::Stopped, _) => Some(self.stage().halted()),
        };
        // An accept may have come meanwhile, so the QP is looked up again.
        reaction.and_then(|reaction| self.react(reaction));
    }

    fn advance(&self, opcode: u8, code: u8) -> Option<Reaction> {
        let mut status = self.status.lock();
        let reaction = status.stage.advance(opcode, code);
        let (handle, stage, device) =
            (status.handle(), status.stage.name(), self.tables.hw().dev());
        drop(status);
        kbase::debug::trace_connection(device, handle, opcode, code, stage);
        kbase::debug!(
            Connection,
            device,
            "{handle} has event {opcode}, code {code}, and is {stage}: {reaction:?}"
        );
        reaction
    }

    fn react(self: &Arc<Self>, reaction: Reaction) -> Option<()> {
        let space = &mut [0; mpa::MAX_DATA];
        match reaction {
            Reaction::ReadRequest => {
                if self.offer_request(space).is_none() {
                    let _ = self.reject(&[]);
                }
            }
            Reaction::SendRequest => {
                let qp = self.qp()?;
                self.move_to(&qp, Frame::Request(qp.queues));
                // Only the event for a revision 2 reply says that the peer follows.
                self.status.lock().mpa.0.enhanced = false;
            }
            Reaction::SendRtr => {
                self.status.lock().mpa.0.enhanced = true;
                // An abort may have crossed the reply.
                let qp = self.qp().filter(|qp| qp.state() != State::Error)?;
                self.negotiate(SEND_RTR, qp.cid, &());
            }
            Reaction::Establish { active } => self.establish(&*self.qp()?, active, space),
            Reaction::Disconnect(result, fault) => {
                self.qp()?
                    .end(result.map_or(Ending::Abort, |()| Ending::Close));
                self.disconnected(result, fault)?;
            }
            Reaction::Fault(fault) => {
                // The firmware ends the connection itself, once its Terminate has left.
                let fail = |state| {
                    (
                        if state == State::Rts {
                            State::Failing
                        } else {
                            state
                        },
                        None,
                    )
                };
                if self.qp()?.step(fail) == State::Rts {
                    self.start_clock(Deadline::FAULT);
                }
                self.disconnected(Err(ECONNRESET), Some(fault))?;
            }
            Reaction::Abort => self.qp()?.end(Ending::Abort),
            Reaction::Rejected => {
                // No event tells the revision of a reject, so take it to be the request's.
                let data = self.tcp.dma.received(space).unwrap_or_default();
                let data = MpaParams::decode(true, data).map_or(data, |(_, rest)| rest);
                self.finish(match self.check_length(data) {
                    Ok(private_data) => ConnectionEvent::Failed(ECONNREFUSED, private_data),
                    Err(error) => ConnectionEvent::Failed(error, &[]),
                });
            }
            Reaction::Fail(error) => self.finish(ConnectionEvent::Failed(error, &[])),
            Reaction::Close(result) => self.finish(ConnectionEvent::Closed(result)),
        }
        Some(())
    }

    #[inline(never)] // Its large values must be off the stack while consumers are called.
    fn offload(&self) -> Result {
        let (rdma, handle) = (&self.tables.rdma, self.status.lock().handle());
        let data = ramrods::tcp_offload(rdma, &self.tables.netdev, &self.tcp, handle);
        data.and_then(|data| rdma.function.spq.run(TCP_OFFLOAD, self.tcp.cid, &data))
            .inspect_err(|_| rdma.release_cid(self.tcp.cid.0))
    }

    /// Runs a ramrod of the MPA handshake.
    fn negotiate<T: Data>(&self, command: &Command<T>, cid: Cid, data: &T) {
        if !self.tables.rdma.function.spq.submit(command, cid, data) {
            self.start_clock(Deadline::CODE);
        }
    }

    fn send_mpa(&self, cid: Cid, frame: Frame) {
        let status = self.status.lock();
        let data = ramrods::mpa_offload(
            &self.tables.rdma,
            &self.tcp,
            status.handle(),
            status.mpa,
            frame,
        );
        drop(status);
        self.negotiate(MPA_OFFLOAD, cid, &data);
    }

    /// Sends the MPA request or accept, which moves the connection to `qp`.
    fn move_to(&self, qp: &QpEntry, frame: Frame) {
        self.send_mpa(qp.cid, frame);
        self.status.lock().cid = None;
        qp.step(State::offloaded);
    }

    /// Aborts a passive connection that no consumer has. If the ramrod returns an error code, the
    /// endpoint stays.
    fn withdraw(&self) -> Option<Reaction> {
        let is_unowned = matches!(self.stage(), Stage::Awaiting | Stage::Rejecting);
        (is_unowned
            && self
                .tables
                .rdma
                .function
                .spq
                .submit(ABORT_TCP_OFFLOAD, self.tcp.cid, &()))
        .then_some(Reaction::Fail(ECONNRESET))
    }

    /// Sends the ramrod that the QP owes, and times what the firmware owes after it.
    fn follow_qp(&self) {
        let Some(qp) = self.qp() else {
            return;
        };
        let sent = qp.send_owed(Sender::Connection);
        let is_failing = qp.state() == State::Failing;
        let mut status = self.status.lock();
        if let Some((Ending::Close, _)) = sent {
            status.close_began = Some(Instant::now());
        }
        let deadline = match sent {
            Some((ending, has_run)) if !has_run || status.deadline.is_some() => {
                Some(match (ending, has_run) {
                    (Ending::Close, _) => Deadline::of_close(Instant::now()),
                    (_, true) => Deadline::ABORT,
                    (_, false) => Deadline::REFUSED_ABORT,
                })
            }
            // An abort has to wait for the close that is under way.
            _ => status
                .close_began
                .take_if(|_| is_failing)
                .map(Deadline::of_close),
        };
        drop(status);
        deadline.inspect(|&deadline| self.start_clock(deadline));
    }

    /// Gives the peer's request to its listener. Returns `None` if it has to be rejected instead.
    fn offer_request(&self, space: &mut Space) -> Option<()> {
        let (dma, limits) = (&self.tcp.dma, &self.tables.rdma.attributes);
        let (peer, data) = MpaParams::decode(dma.request_is_enhanced(), dma.received(space)?)?;
        let mut status = self.status.lock();
        status.mpa.0 = peer;
        let (all, handle) = (status.open.as_ref()?.0.registry().clone(), status.handle());
        let listener = status.backlog.as_ref()?.listener.clone();
        drop(status);
        let params = ConnParams {
            ird: peer.ord.min(limits.max_ird.into()).into(),
            ord: peer.ird.min(limits.max_ord.into()).into(),
            private_data: self.check_length(data).ok()?,
        };
        (!self.tables.is_closed.load(Relaxed)).then_some(())?;
        let request = KBox::new(Request { all, handle }, GFP_KERNEL).ok()?;
        let Route { local, remote, .. } = self.tcp.route;
        (listener.events)(request, [local, remote], &params);
        Some(())
    }

    fn establish(&self, qp: &QpEntry, active: bool, space: &mut Space) {
        if qp.step(|state| state.connected(true)) != State::Error {
            self.status.lock().deadline = None;
        }
        let ours = self.status.lock().mpa.0;
        let reply = match active {
            true => self
                .tcp
                .dma
                .received(space)
                .and_then(|data| MpaParams::decode(ours.enhanced, data)),
            false => Some((MpaParams::UNSTATED, &[][..])),
        };
        match reply
            .ok_or(EPROTO)
            .and_then(|(peer, data)| Ok((peer, self.check_length(data)?)))
        {
            Ok((peer, private_data)) => self.report(ConnectionEvent::Established(ConnParams {
                ird: ours.ird.into(),
                ord: ours.ord.min(peer.ird).into(),
                private_data,
            })),
            Err(error) => {
                self.status.lock().stage = Stage::Abandoned(error);
                qp.end(Ending::Abort);
            }
        }
    }

    fn disconnected(&self, result: Result, fault: Option<QpEvent>) -> Option<()> {
        let rdma = &self.tables.rdma;
        // Consumers are promised a QP that is closing or has failed.
        self.follow_qp();
        if let Some(fault) = fault {
            rdma.qps
                .call_at(rdma.index_of(self.qp()?.cid.0)?, |events| {
                    events.event(fault)
                });
        }
        self.report(ConnectionEvent::Disconnected(result));
        Some(())
    }

    /// Ends a connection that the firmware is done with, and gives the consumer its last event.
    fn finish(&self, event: ConnectionEvent<'_>) {
        let mut status = self.status.lock();
        status.inbox.fill(None);
        status.cid = None;
        let consumer = status.consumer.take();
        let rest = (status.open.take(), status.backlog.take());
        drop(status);
        drop(rest);
        let Some((qp, events)) = consumer else {
            return;
        };
        match event {
            ConnectionEvent::Closed(_) => qp.closed(),
            _ => _ = qp.step(State::handshake_failed),
        }
        qp.send_owed(Sender::Connection);
        events(event);
        drop(events);
        // Last, because the QP may be destroyed from here on.
        qp.detach();
    }

    /// MPA allows more private data than a consumer can be given.
    fn check_length<'a>(&self, data: &'a [u8]) -> Result<&'a [u8]> {
        let length = data.len();
        if length <= MAX_PRIVATE_DATA {
            return Ok(data);
        }
        kbase::dev_warn_ratelimited!(
            self.tables.hw().dev(),
            "{:?} sent {length} bytes of private data; iw_cm takes {MAX_PRIVATE_DATA}\n",
            self.tcp.route.remote
        );
        Err(EMSGSIZE)
    }
}

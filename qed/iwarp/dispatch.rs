// SPDX-License-Identifier: GPL-2.0-only

//! The connection job, which acts on the firmware's events and on SYNs for listeners, and tells consumers.

use super::{
    endpoint_state::{Reaction, Stage},
    manager::{Endpoint, Flow, Tables},
    mpa::{self, MpaParams},
    qp_state::{Ending, State},
    ramrods::{Frame, MPA_OFFLOAD, SEND_RTR},
    request::Request,
    syn_queue::Incoming,
    Manager,
};
use crate::{
    function::Watcher,
    hw::{Cid, Protocol},
    rdma::Handle,
    spq::{Event, EventHandler},
};
use core::net::SocketAddr;
use kbase::{work::Job, NoIo};
use kernel::{
    new_mutex,
    prelude::*,
    sync::{atomic::Relaxed, Arc, Mutex},
};
use qed_hsi::iwarp::*;
use qed_ops::*;

/// Something for the job to act on.
pub(super) enum Notice {
    Firmware {
        opcode: u8,
        code: u8,
        handle: u64,
    },
    /// The host cannot put this QP's stream together.
    BrokenStream(Cid),
    CqOverflow(CqId),
}

impl Notice {
    /// An empty list with room for a burst, so that events seldom need memory.
    pub(super) fn list() -> Result<KVVec<Self>> {
        Ok(KVVec::with_capacity(1024, GFP_KERNEL)?)
    }
}

/// What to tell a consumer once the tables are unlocked.
enum Report<'a> {
    Connection(Arc<dyn ConnectionEvents>, ConnectionEvent<'a>),
    Request(
        Arc<dyn ListenerEvents>,
        u64,
        [SocketAddr; 2],
        ConnParams<'a>,
    ),
}

/// Holds the peer's private data while a report is made.
type Space = [u8; mpa::MAX_DATA];

impl EventHandler for Manager {
    fn protocol(&self) -> Protocol {
        Protocol::Iwarp
    }

    fn event(&self, event: &Event) {
        let rdma = &self.rdma;
        let handle = u64::from_le_bytes(event.data);
        match event.opcode {
            IWARP_EVENT_TYPE_ASYNC_CID_CLEANED => {
                if let Some(index) = rdma.index_of(handle as u32) {
                    rdma.pending_cids.release(index);
                }
            }
            IWARP_EVENT_TYPE_ASYNC_CQ_OVERFLOW => {
                let cq = Handle::from_bytes(event.data);
                let mut is_current = false;
                rdma.cqs.call(cq, |events| {
                    is_current = true;
                    events.error();
                });
                if is_current {
                    self.post(Notice::CqOverflow(CqId(rdma.cid(cq.index).0 as u16)));
                }
            }
            IWARP_EVENT_TYPE_ASYNC_SRQ_LIMIT => {
                rdma.report_srq(event.data, SrqEvent::LimitReached);
            }
            IWARP_EVENT_TYPE_ASYNC_SRQ_EMPTY => rdma.report_srq(event.data, SrqEvent::Error),
            opcode => self.post(Notice::Firmware {
                opcode,
                code: event.code,
                handle,
            }),
        }
    }
}

impl Watcher for Manager {
    fn halted(&self) {
        self.work.schedule();
    }
}

impl Manager {
    pub(super) fn post(&self, notice: Notice) {
        let _scope = NoIo::enter();
        if self.inbox.lock().push(notice, GFP_KERNEL).is_err() {
            // Without the event its connection would never end.
            let hw = &self.rdma.function.hw;
            let _ = hw.halt(fmt!("no memory for an iWARP event"));
        }
        self.work.schedule();
    }

    /// Ends the connections of a halted device. Call it on the connection queue.
    pub(super) fn end_all(&self) {
        let first = |tables: &mut Tables| {
            let (handle, endpoint) = tables.endpoints.iter().next()?;
            Some((*handle, endpoint.stage.halted()))
        };
        while self.handle(first) {}
    }

    /// Runs `decide` on the tables, carries out its reaction, and tells the consumer.
    fn handle(&self, decide: impl FnOnce(&mut Tables) -> Option<(u64, Reaction)>) -> bool {
        let mut space = [0; mpa::MAX_DATA];
        let mut tables = self.tables.lock();
        let Some((handle, reaction)) = decide(&mut tables) else {
            return false;
        };
        let report = self.react(&mut tables, handle, reaction, &mut space);
        drop(tables);
        match report {
            Some(Report::Connection(events, event)) => events.event(event),
            Some(Report::Request(events, handle, [local, remote], offer)) => {
                self.reporter.store(current!().pid(), Relaxed);
                // If this fails, the request is dropped and so rejected.
                if let Ok(request) = KBox::new(Request::new(self, handle), GFP_KERNEL) {
                    events.request(request, local, remote, &offer);
                }
                self.reporter.store(0, Relaxed);
            }
            None => {}
        }
        true
    }

    fn react<'a>(
        &self,
        tables: &mut Tables,
        handle: u64,
        reaction: Reaction,
        space: &'a mut Space,
    ) -> Option<Report<'a>> {
        let endpoint = tables.endpoints.get_mut(&handle)?;
        let event = match reaction {
            Reaction::ReadRequest => return self.read_request(tables, handle, space),
            Reaction::SendRequest => {
                let qp = tables.qps.get_mut(&endpoint.qp?.0)?;
                qp.negotiate(
                    self,
                    MPA_OFFLOAD,
                    &self.mpa_offload(endpoint, Frame::Request(qp.queues)),
                );
                // Only the event for a revision 2 reply says that the peer follows.
                endpoint.params.enhanced = false;
                qp.take(self, qp.state.offloaded());
                return None;
            }
            Reaction::SendRtr => {
                endpoint.params.enhanced = true;
                let qp = tables.qps.get_mut(&endpoint.qp?.0)?;
                // An abort may have crossed the reply.
                if qp.state != State::Error {
                    qp.negotiate(self, SEND_RTR, &());
                }
                return None;
            }
            Reaction::Establish { active } => return self.establish(tables, handle, active, space),
            Reaction::Disconnect(result, fault) => {
                let how = result.map_or(Ending::Abort, |()| Ending::Close);
                tables.qps.get_mut(&endpoint.qp?.0)?.end(self, how);
                return self.disconnected(endpoint, result, fault);
            }
            Reaction::Fault(fault) => {
                tables.qps.get_mut(&endpoint.qp?.0)?.await_failure(self);
                return self.disconnected(endpoint, Err(ECONNRESET), Some(fault));
            }
            Reaction::Abort => {
                tables
                    .qps
                    .get_mut(&endpoint.qp?.0)?
                    .end(self, Ending::Abort);
                return None;
            }
            Reaction::Rejected => {
                // No event tells the revision of a reject, so take it to be the request's.
                let data = endpoint.mailbox.received(space).unwrap_or_default();
                let data = MpaParams::decode(true, data).map_or(data, |(_, rest)| rest);
                match self.check_length(&endpoint.flow, data) {
                    Ok(private_data) => ConnectionEvent::Failed {
                        error: ECONNREFUSED,
                        private_data,
                    },
                    Err(error) => failure(error),
                }
            }
            Reaction::Fail(error) => failure(error),
            Reaction::Close(result) => ConnectionEvent::Closed(result),
        };
        Some(Report::Connection(self.forget(tables, handle)?, event))
    }

    fn disconnected(
        &self,
        endpoint: &Endpoint,
        result: Result,
        fault: Option<QpEvent>,
    ) -> Option<Report<'static>> {
        let rdma = &self.rdma;
        if let (Some(fault), Some(index)) = (fault, rdma.index_of(endpoint.qp?.0)) {
            rdma.qps.call_at(index, |events| events.event(fault));
        }
        Some(Report::Connection(
            endpoint.events.clone()?,
            ConnectionEvent::Disconnected(result),
        ))
    }

    /// Forgets a connection that the firmware is done with, and gives its consumer if it has one.
    pub(super) fn forget(
        &self,
        tables: &mut Tables,
        handle: u64,
    ) -> Option<Arc<dyn ConnectionEvents>> {
        let endpoint = tables.endpoints.remove(&handle)?;
        tables.flows.remove(&endpoint.flow);
        self.leave_backlog(tables, endpoint.listener);
        if let Some(qp) = endpoint.qp.and_then(|cid| tables.qps.get_mut(&cid.0)) {
            let step = match qp.state {
                State::Connecting(_) | State::Negotiating { .. } => qp.state.connected(false),
                _ => (State::Error, None),
            };
            qp.take(self, step);
            qp.detach(&self.rdma);
        }
        endpoint.events
    }

    fn read_request<'a>(
        &self,
        tables: &mut Tables,
        handle: u64,
        space: &'a mut Space,
    ) -> Option<Report<'a>> {
        let endpoint = tables.endpoints.get_mut(&handle)?;
        let origin = endpoint.listener.filter(|_| !self.is_closed.load(Relaxed));
        let events = origin.and_then(|origin| self.listener_events(origin));
        let enhanced = endpoint.mailbox.request_is_enhanced();
        let data = endpoint.mailbox.received(space);
        let request = data.and_then(|data| MpaParams::decode(enhanced, data));
        endpoint.params = request.map_or(MpaParams::UNSTATED, |(params, _)| params);
        let request = request.filter(|(_, data)| self.check_length(&endpoint.flow, data).is_ok());
        let (Some(events), Some((peer, private_data))) = (events, request) else {
            let _ = self.reject(endpoint, &[]);
            return None;
        };
        let limits = &self.rdma.attributes;
        let offer = ConnParams {
            ird: peer.ord.min(limits.max_ird.into()).into(),
            ord: peer.ird.min(limits.max_ord.into()).into(),
            private_data,
        };
        let (local, remote, _) = endpoint.flow;
        Some(Report::Request(events, handle, [local, remote], offer))
    }

    fn establish<'a>(
        &self,
        tables: &mut Tables,
        handle: u64,
        active: bool,
        space: &'a mut Space,
    ) -> Option<Report<'a>> {
        let endpoint = tables.endpoints.get_mut(&handle)?;
        let qp = tables.qps.get_mut(&endpoint.qp?.0)?;
        if qp.state != State::Error {
            qp.deadline = None;
        }
        qp.take(self, qp.state.connected(true));
        let ours = endpoint.params;
        let reply = if active {
            let data = endpoint.mailbox.received(space);
            data.and_then(|data| MpaParams::decode(ours.enhanced, data))
        } else {
            Some((MpaParams::UNSTATED, &[][..]))
        };
        let check = |(peer, data)| Ok((peer, self.check_length(&endpoint.flow, data)?));
        let (peer, private_data) = match reply.ok_or(EPROTO).and_then(check) {
            Ok(reply) => reply,
            Err(error) => {
                endpoint.stage = Stage::Abandoned(error);
                qp.end(self, Ending::Abort);
                return None;
            }
        };
        let event = ConnectionEvent::Established(ConnParams {
            ird: ours.ird.into(),
            ord: ours.ord.min(peer.ird).into(),
            private_data,
        });
        Some(Report::Connection(endpoint.events.clone()?, event))
    }

    /// MPA allows more private data than a consumer can be given.
    fn check_length<'a>(&self, (_, peer, _): &Flow, data: &'a [u8]) -> Result<&'a [u8]> {
        let length = data.len();
        if length <= MAX_PRIVATE_DATA {
            return Ok(data);
        }
        kbase::dev_warn_ratelimited!(
            self.rdma.function.hw.dev(),
            "{:?} sent {length} bytes of private data; iw_cm takes {MAX_PRIVATE_DATA}\n",
            peer
        );
        Err(EMSGSIZE)
    }
}

pub(super) fn failure(error: Error) -> ConnectionEvent<'static> {
    ConnectionEvent::Failed {
        error,
        private_data: &[],
    }
}

fn decide(manager: &Manager, tables: &mut Tables, notice: &Notice) -> Option<(u64, Reaction)> {
    match *notice {
        Notice::Firmware {
            opcode,
            code,
            handle,
        } => {
            let stage = &mut tables.endpoints.get_mut(&handle)?.stage;
            let (reaction, device) = (stage.advance(opcode, code), manager.rdma.function.hw.dev());
            kbase::debug::trace_connection(device, handle, opcode, code, stage.name());
            kbase::debug!(
                Connection,
                device,
                "{handle} has event {opcode}, code {code}, and is {}: {reaction:?}",
                stage.name()
            );
            Some((handle, reaction?))
        }
        Notice::CqOverflow(cq) => {
            // The firmware would go on acknowledging what can no longer complete.
            let users = tables.qps.values_mut().filter(|qp| qp.cqs.contains(&cq));
            users.for_each(|qp| qp.end(manager, Ending::Abort));
            None
        }
        Notice::BrokenStream(cid) => {
            let handle = tables.qps.get(&cid.0)?.endpoint?;
            let stage = &mut tables.endpoints.get_mut(&handle)?.stage;
            Some((handle, stage.bad_fpdu()))
        }
    }
}

/// The job. At each run its two lists change places with the manager's.
#[pin_data]
pub(super) struct Dispatcher {
    manager: Manager,
    #[pin]
    batches: Mutex<(KVVec<Notice>, KVVec<Incoming>)>,
}

impl Dispatcher {
    pub(super) fn new(manager: &Manager) -> Result<Arc<Self>> {
        let batches = (Notice::list()?, Incoming::list()?);
        let dispatcher = pin_init!(Self {
            manager: manager.clone(),
            batches <- new_mutex!(batches),
        });
        Arc::pin_init(dispatcher, GFP_KERNEL)
    }
}

impl Job for Dispatcher {
    fn run(&self) {
        let (manager, _scope) = (&self.manager, NoIo::enter());
        let (notices, syns) = &mut *self.batches.lock();
        core::mem::swap(notices, &mut *manager.inbox.lock());
        for notice in notices.drain_all() {
            manager.handle(|tables| decide(manager, tables, &notice));
        }
        if manager.rdma.function.hw.is_halted() {
            return manager.end_all();
        }
        let tables = &mut *manager.tables.lock();
        if manager.is_closed.load(Relaxed) {
            return manager.reject_all(tables);
        }
        // What finds no memory waits for the next run.
        let _ = tables.spares.refill(&manager.mailboxes, tables.unanswered);
        core::mem::swap(syns, &mut *manager.syns.lock());
        for incoming in syns.drain_all() {
            manager.take_syn(tables, &incoming);
        }
    }
}

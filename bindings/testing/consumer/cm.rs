// SPDX-License-Identifier: GPL-2.0-only

//! iWARP connections from a host to itself.

use core::net::Ipv4Addr;
use core::ptr;

use kernel::error::{from_err_ptr, to_result};
use kernel::prelude::*;
use kernel::sync::atomic::{Acquire, Atomic, Full, Release};
use kernel::time::Delta;

use crate::qp::READS;
use crate::{sys, wait_for, Qp};

const TIMEOUT_MS: u32 = 60_000;

/// What the connection manager has reported on an id, or on the one that a listener spawned.
struct Events {
    /// One bit for each kind.
    seen: Atomic<u32>,
    /// The first connection request, which becomes ours.
    request: Atomic<*mut sys::rdma_cm_id>,
}

/// # Safety
///
/// Only for the core to call, as the handler of an [`Id`] or of one that it spawned.
unsafe extern "C" fn note_event(id: *mut sys::rdma_cm_id, event: *mut sys::rdma_cm_event) -> c_int {
    // SAFETY: By the caller's promise; the context outlives both ids.
    let (events, kind) = unsafe { (&*(*id).context.cast::<Events>(), (*event).event) };
    if kind == sys::RDMA_CM_EVENT_CONNECT_REQUEST
        && events.request.cmpxchg(ptr::null_mut(), id, Full).is_err()
    {
        return EBUSY.to_errno();
    }
    // The handlers of a listener and its request may overlap.
    let mut seen = events.seen.load(Acquire);
    while let Err(now) = events.seen.cmpxchg(seen, seen | (1 << kind), Release) {
        seen = now;
    }
    0
}

/// # Invariants
///
/// We own `raw` and the request in `events`, which is the context of both.
struct Id {
    raw: *mut sys::rdma_cm_id,
    events: KBox<Events>,
}

impl Id {
    fn new() -> Result<Self> {
        let events = Events {
            seen: Atomic::new(0),
            request: Atomic::new(ptr::null_mut()),
        };
        let events = KBox::new(events, GFP_KERNEL)?;
        let context = ptr::from_ref(&*events).cast_mut().cast();
        // SAFETY: The context is dropped after the id.
        let raw = from_err_ptr(unsafe { sys::rs_consumer_create_id(Some(note_event), context) })?;
        Ok(Self { raw, events })
    }

    fn wait(&self, kind: sys::rdma_cm_event_type) -> Result {
        wait_for(Delta::from_millis(TIMEOUT_MS.into()), || {
            Ok((self.events.seen.load(Acquire) & (1 << kind) != 0).then_some(()))
        })
    }
}

impl Drop for Id {
    fn drop(&mut self) {
        // SAFETY: Both are ours. Once the first is gone, no request can arrive.
        unsafe {
            sys::rdma_destroy_id(self.raw);
            let request = self.events.request.load(Acquire);
            if !request.is_null() {
                sys::rdma_destroy_id(request);
            }
        }
    }
}

/// Both ends of a connection. Dropping it ends the connection, or refuses the call.
///
/// It knows QPs only by number, as a process's connection does.
pub struct Connection {
    listener: Id,
    caller: Id,
}

fn offer(qp: &Qp<'_>) -> sys::rdma_conn_param {
    // SAFETY: Zero is valid for every field.
    let mut offer: sys::rdma_conn_param = unsafe { core::mem::zeroed() };
    (offer.responder_resources, offer.initiator_depth) = (READS, READS);
    offer.qp_num = qp.number();
    offer
}

impl Connection {
    /// Has `qp` call a new listener at `address`, its own device's, and waits until that has heard.
    pub fn call(qp: &Qp<'_>, address: Ipv4Addr) -> Result<Self> {
        let (listener, caller) = (Id::new()?, Id::new()?);
        let (ip, mut port) = (address.to_bits(), 0);
        // SAFETY: The ids are valid, and the core checks the order of the steps. It has bound the
        // caller to a device before it reports the address.
        unsafe {
            to_result(sys::rs_consumer_listen(listener.raw, ip, &mut port))?;
            to_result(sys::rs_consumer_resolve_addr(
                caller.raw, ip, port, TIMEOUT_MS,
            ))?;
            caller.wait(sys::RDMA_CM_EVENT_ADDR_RESOLVED)?;
            if (*caller.raw).device != qp.device.raw() || !qp.device.limits().iwarp {
                return Err(EINVAL);
            }
            to_result(sys::rdma_resolve_route(caller.raw, TIMEOUT_MS as usize))?;
            caller.wait(sys::RDMA_CM_EVENT_ROUTE_RESOLVED)?;
            to_result(sys::rdma_connect(caller.raw, &mut offer(qp)))?;
        }
        listener.wait(sys::RDMA_CM_EVENT_CONNECT_REQUEST)?;
        Ok(Self { listener, caller })
    }

    /// Answers the call with `qp`, and waits until both ends have heard.
    pub fn accept(&self, qp: &Qp<'_>) -> Result {
        let request = self.listener.events.request.load(Acquire);
        // SAFETY: `call` has waited for the request, which is ours. The core checks its state.
        to_result(unsafe {
            sys::rdma_lock_handler(request);
            let status = sys::rdma_accept(request, &mut offer(qp));
            sys::rdma_unlock_handler(request);
            status
        })?;
        self.listener.wait(sys::RDMA_CM_EVENT_ESTABLISHED)?;
        self.caller.wait(sys::RDMA_CM_EVENT_ESTABLISHED)
    }

    /// Refuses the call.
    pub fn reject(&self) -> Result {
        let request = self.listener.events.request.load(Acquire);
        // SAFETY: As in `accept`; there is no private data.
        to_result(unsafe { sys::rdma_reject(request, ptr::null(), 0, 0) })
    }
}

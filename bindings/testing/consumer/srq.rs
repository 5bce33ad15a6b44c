// SPDX-License-Identifier: GPL-2.0-only

//! Shared receive queues.

use core::marker::PhantomData;
use core::ptr;

use kernel::error::{from_err_ptr, to_result};
use kernel::prelude::*;
use kernel::sync::atomic::{Atomic, Relaxed};
use kernel::sync::Arc;

use crate::wr::post_receives;
use crate::{sys, Device, Receive, Refused};

/// # Invariants
///
/// `raw` is a queue that we own, whose context is `limit_events`.
struct Owned {
    raw: *mut sys::ib_srq,
    limit_events: KBox<Atomic<u32>>,
}

// SAFETY: Verbs may be called from any thread, and from several at once.
unsafe impl Send for Owned {}
// SAFETY: As above.
unsafe impl Sync for Owned {}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: The queue is ours. Each QP on it holds this value, so none is left.
        unsafe { sys::ib_destroy_srq_user(self.raw, ptr::null_mut()) };
    }
}

/// # Safety
///
/// Only for the core to call, as the event handler of an [`Owned`] queue.
unsafe extern "C" fn note_event(event: *mut sys::ib_event, context: *mut c_void) {
    // SAFETY: By the caller's promise; the context outlives its queue.
    let (kind, count) = unsafe { ((*event).event, &*context.cast::<Atomic<u32>>()) };
    if kind == sys::IB_EVENT_SRQ_LIMIT_REACHED {
        count.fetch_add(1, Relaxed);
    }
}

/// A shared receive queue.
#[derive(Clone)]
pub struct Srq<'d>(Arc<Owned>, PhantomData<Device<'d>>);

impl Drop for Srq<'_> {
    /// Does nothing, but has the compiler check that the device is still open.
    fn drop(&mut self) {}
}

impl<'d> Srq<'d> {
    /// A queue for `depth` requests of up to `max_sge` buffers.
    pub fn new(device: Device<'d>, depth: u32, max_sge: u32) -> Result<Self> {
        let limit_events = KBox::new(Atomic::new(0), GFP_KERNEL)?;
        // SAFETY: Zero is valid for every field, and asks for an ordinary queue.
        let mut init: sys::ib_srq_init_attr = unsafe { core::mem::zeroed() };
        (init.attr.max_wr, init.attr.max_sge) = (depth, max_sge);
        init.event_handler = Some(note_event);
        init.srq_context = ptr::from_ref(&*limit_events).cast_mut().cast();
        // SAFETY: The PD is valid, and the context is dropped after the queue.
        let raw = from_err_ptr(unsafe { sys::rs_consumer_create_srq(device.pd(), &mut init) })?;
        let owned = Owned { raw, limit_events };
        Ok(Self(Arc::new(owned, GFP_KERNEL)?, PhantomData))
    }

    pub(crate) fn raw(&self) -> *mut sys::ib_srq {
        self.0.raw
    }

    /// Posts a chain. Any context.
    pub fn post(&self, requests: &[Receive<'_, 'd>]) -> Result<(), Refused> {
        // SAFETY: The queue is valid, and the requests name memory that outlives it.
        post_receives(requests, |head, bad| unsafe {
            sys::rs_consumer_post_srq_recv(self.raw(), head, bad)
        })
    }

    /// Asks for an event when fewer than `limit` requests remain.
    pub fn set_limit(&self, limit: u32) -> Result {
        let mut attr = sys::ib_srq_attr {
            max_wr: 0,
            max_sge: 0,
            srq_limit: limit,
        };
        // SAFETY: The queue is valid.
        to_result(unsafe { sys::ib_modify_srq(self.raw(), &mut attr, sys::IB_SRQ_LIMIT) })
    }

    /// How many such events there have been.
    pub fn limit_events(&self) -> u32 {
        self.0.limit_events.load(Relaxed)
    }
}

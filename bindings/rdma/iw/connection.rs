// SPDX-License-Identifier: GPL-2.0-only

//! One connection, from `connect` or `accept` to its last event.

use super::{accepts::Accept, params::cm_event, port::ReservedPort};
use crate::sys;
use kbase::rdma::ConnParams;
use kernel::{
    alloc::flags::GFP_KERNEL_ACCOUNT,
    prelude::*,
    sync::{new_spinlock, Arc, SpinLock},
};

const NOTHING: ConnParams<'static> = ConnParams {
    ird: 0,
    ord: 0,
    private_data: &[],
};

pub(crate) enum Side {
    Active,
    Passive(Accept),
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Pending,
    Established,
    Disconnected,
    Ended,
}

/// # Invariants
///
/// We hold a reference to `id`. While `stage` is `Pending`, `iw_cm` waits for the outcome of a
/// `connect` or an `accept`, as `side` says, unless that accept was withdrawn.
struct Inner {
    id: *mut sys::iw_cm_id,
    side: Side,
    stage: Stage,
    /// Counts the running verb and the driver's [`IwConnection`]. The last to go ends the
    /// connection.
    holders: u8,
    port: ReservedPort,
}

// SAFETY: Any thread may report events on an id, and drop a reference to it.
unsafe impl Send for Inner {}

impl Inner {
    /// Fails only if the private data cannot be copied: the core has room for all our events.
    fn report(&self, kind: sys::iw_cm_event_type, status: Result, offer: &ConnParams<'_>) -> bool {
        let mut event = cm_event(offer, kind, status);
        // SAFETY: The id is alive, and the callers keep to the order of events. The core copies the
        // private data of a reply, and no other event has any.
        unsafe { sys::rs_rdma_iw_report(self.id, &mut event) == 0 }
    }

    fn conclude(&mut self, status: Result, offer: &ConnParams<'_>) {
        if self.stage != Stage::Pending {
            return;
        }
        let bare = ConnParams {
            private_data: &[],
            ..*offer
        };
        self.stage = Stage::Established;
        match &self.side {
            Side::Passive(accept) if accept.claim() => {
                // An accept has no event for failure, other than this one followed by a close.
                self.report(sys::IW_CM_EVENT_ESTABLISHED, status, &bare);
            }
            Side::Passive(_) => self.stage = Stage::Ended,
            Side::Active => {
                if !self.report(sys::IW_CM_EVENT_CONNECT_REPLY, status, offer) {
                    self.report(sys::IW_CM_EVENT_CONNECT_REPLY, status, &bare);
                }
                if status.is_err() {
                    self.stage = Stage::Ended;
                }
            }
        }
    }

    fn end(&mut self, status: Result, private_data: &[u8]) {
        let offer = ConnParams {
            private_data,
            ..NOTHING
        };
        self.conclude(status.and(Err(ECONNABORTED)), &offer);
        if self.stage != Stage::Ended {
            self.report(sys::IW_CM_EVENT_CLOSE, status, &NOTHING);
            self.stage = Stage::Ended;
        }
    }

    fn let_go(&mut self) {
        self.holders -= 1;
        if self.holders == 0 {
            self.end(Err(ECONNABORTED), &[]);
        }
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        // SAFETY: By the invariants.
        unsafe { sys::rs_rdma_iw_put(self.id) }
    }
}

/// Reports to a connection's consumer, from process context.
///
/// A report that comes too late or twice is ignored. Dropping this ends the connection.
pub struct IwConnection(Arc<SpinLock<Inner>>);

impl IwConnection {
    /// Has `verb` begin a connection. The result is what the core is told.
    ///
    /// # Safety
    ///
    /// `id` is the argument of the running `iw_connect` or `iw_accept` verb, as `side` says.
    pub(crate) unsafe fn begin(
        id: *mut sys::iw_cm_id,
        side: Side,
        port: ReservedPort,
        verb: impl FnOnce(Self) -> Result,
    ) -> Result {
        // SAFETY: The id is alive.
        unsafe { sys::rs_rdma_iw_get(id) };
        let inner = Inner {
            id,
            side,
            stage: Stage::Pending,
            holders: 2,
            port,
        };
        let shared = Arc::pin_init(new_spinlock!(inner), GFP_KERNEL_ACCOUNT)?;
        let result = verb(Self(shared.clone()));

        let mut inner = shared.lock();
        match result {
            // The core expects no event after an error, and no error after an event.
            Err(_) if inner.stage == Stage::Pending => {
                inner.stage = Stage::Ended;
                return result;
            }
            Err(_) => inner.end(result, &[]),
            Ok(()) => inner.let_go(),
        }
        Ok(())
    }

    /// The connection is up. Private data reaches only the active side.
    pub fn established(&self, offer: &ConnParams<'_>) {
        self.0.lock().conclude(Ok(()), offer);
    }

    /// No connection came about. A reject may have brought private data.
    pub fn failed(&self, error: Error, private_data: &[u8]) {
        self.end(Err(error), private_data);
    }

    /// The peer has begun to close the connection, or has broken it.
    pub fn disconnected(&self, status: Result) {
        let mut inner = self.0.lock();
        if inner.stage == Stage::Established {
            inner.report(sys::IW_CM_EVENT_DISCONNECT, status, &NOTHING);
            inner.stage = Stage::Disconnected;
        }
    }

    /// The connection is gone.
    pub fn closed(&self, status: Result) {
        self.end(status, &[]);
    }

    /// Ends the connection. The TCP port is released before the consumer gets the last event.
    fn end(&self, status: Result, private_data: &[u8]) {
        let port = core::mem::take(&mut self.0.lock().port);
        drop(port);
        self.0.lock().end(status, private_data);
    }
}

impl Drop for IwConnection {
    fn drop(&mut self) {
        self.0.lock().let_go();
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! Passes the function's news on to the RDMA driver.

use crate::{eth, function::Watcher, mcp::Link};
use kernel::{
    new_mutex,
    prelude::*,
    sync::{Arc, Mutex},
};
use qed_ops::{MacAddr, PortEvent, PortEvents};

#[pin_data]
pub(super) struct Relay {
    #[pin]
    events: Mutex<Option<Arc<dyn PortEvents>>>,
}

impl Relay {
    pub(super) fn new() -> Result<Arc<Self>> {
        Arc::pin_init(pin_init!(Self { events <- new_mutex!(None) }), GFP_KERNEL)
    }

    /// On return the old receiver has finished running.
    pub(super) fn direct_to(&self, events: Option<Arc<dyn PortEvents>>) {
        *self.events.lock() = events;
    }

    fn report(&self, event: PortEvent) {
        if let Some(events) = self.events.lock().as_ref() {
            events.event(event);
        }
    }
}

impl Watcher for Relay {
    fn link_changed(&self, link: Link) {
        self.report(if link.up {
            PortEvent::LinkUp
        } else {
            PortEvent::LinkDown
        });
    }

    fn doorbells_lost(&self) {
        self.report(PortEvent::DoorbellsLost);
    }

    fn halted(&self) {
        self.report(PortEvent::Fatal);
    }
}

impl eth::Watcher for Relay {
    fn mac_changed(&self, _: MacAddr) {
        self.report(PortEvent::MacChanged);
    }

    fn mtu_changed(&self, _: u32) {
        self.report(PortEvent::MtuChanged);
    }
}

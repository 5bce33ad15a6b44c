// SPDX-License-Identifier: GPL-2.0-only

//! Passes the firmware's starts and stops, and the function's news, on to the RDMA driver.

use crate::{function::Change, hw::HaltObserver};
use kbase::doorbell::DoorbellBar;
use kernel::{
    new_spinlock,
    prelude::*,
    sync::{
        atomic::{Atomic, Full},
        Arc, SpinLock,
    },
};
use qed_ops::{PortEvent, PortEvents};

#[pin_data]
pub(super) struct PortNotifier {
    /// The RDMA driver's own mapping, whose doorbells ring only while the firmware runs.
    pub(super) bar: Arc<DoorbellBar>,
    /// Whether the RDMA driver has yet to hear that the present run has stopped.
    is_running: Atomic<bool>,
    #[pin]
    events: SpinLock<Option<Arc<PortEvents>>>,
}

impl PortNotifier {
    pub(super) fn new(bar: Arc<DoorbellBar>) -> Result<Arc<Self>> {
        let notifier = pin_init!(Self {
            bar,
            is_running: Atomic::new(false),
            events <- new_spinlock!(None),
        });
        Arc::pin_init(notifier, GFP_KERNEL)
    }

    pub(super) fn direct_to(&self, events: Option<Arc<PortEvents>>) {
        let last = core::mem::replace(&mut *self.events.lock(), events);
        drop(last);
    }

    pub(super) fn report(&self, event: PortEvent) {
        let events = self.events.lock().clone();
        events.inspect(|events| events(event));
    }

    pub(super) fn started(&self) {
        self.bar.resume();
        self.is_running.xchg(true, Full);
        self.report(PortEvent::Started);
    }

    pub(super) fn follow(&self, change: Change) {
        match change {
            Change::DoorbellsLost => self.report(PortEvent::DoorbellsLost),
            Change::Halted => self.stopped(),
            _ => {}
        }
    }

    /// Reports a run's end once, however many notice it.
    pub(super) fn stopped(&self) {
        if self.is_running.xchg(false, Full) {
            self.report(PortEvent::Stopped);
        }
    }
}

impl HaltObserver for PortNotifier {
    fn stopping(&self) {
        self.bar.silence();
        self.report(PortEvent::Stopping);
    }
}

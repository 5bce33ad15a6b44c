// SPDX-License-Identifier: GPL-2.0-only

//! Takes the device's queues, and its consumers, through each stop and start of the firmware.

use crate::{
    adapter::Adapter,
    bar::Bar,
    cq::{KernelCq, UserCq},
    doorbell::Doorbells,
    srq::KernelSrq,
};
use kbase::registry::Registry;
use kernel::sync::{Arc, SetOnce};
use krdma::{DeviceEvent, DeviceHandle};
use qed_ops::{NetDevRef, PortEvent, PortEvents};

pub(crate) struct PortWatcher {
    consumers: SetOnce<DeviceHandle>,
    netdev: NetDevRef,
    bar: Arc<Bar>,
    doorbells: Arc<Doorbells>,
    kernel_cqs: Registry<KernelCq>,
    user_cqs: Registry<UserCq>,
    kernel_srqs: Registry<KernelSrq>,
}

impl PortWatcher {
    pub(crate) fn new(adapter: &Adapter, bar: &Arc<Bar>) -> Self {
        Self {
            consumers: SetOnce::new(),
            netdev: adapter.ops.netdev().clone(),
            bar: bar.clone(),
            doorbells: adapter.doorbells.clone(),
            kernel_cqs: adapter.kernel_cqs.clone(),
            user_cqs: adapter.user_cqs.clone(),
            kernel_srqs: adapter.kernel_srqs.clone(),
        }
    }

    pub(crate) fn report_to(&self, consumers: DeviceHandle) {
        self.consumers.populate(consumers);
    }

    fn report(&self, event: DeviceEvent) {
        if let Some(consumers) = self.consumers.as_ref() {
            consumers.event(event);
        }
    }
}

impl PortEvents for PortWatcher {
    fn event(&self, event: PortEvent) {
        match event {
            PortEvent::DoorbellsLost => self.doorbells.recover(),
            PortEvent::Stopping => self.bar.stop(),
            PortEvent::Stopped => {
                self.doorbells.forget_dead_queues();
                self.kernel_cqs.for_each(KernelCq::flush_all);
                self.user_cqs.for_each(UserCq::flush_all);
                self.report(DeviceEvent::Fatal);
            }
            PortEvent::Starting => {
                // First, so that no old entry can complete a receive that is posted again.
                self.kernel_cqs.for_each(KernelCq::rewind);
                self.kernel_srqs.for_each(KernelSrq::rewind);
            }
            PortEvent::Started => {
                // This arms again the CQs that were armed.
                self.doorbells.recover();
                self.bar.start();
            }
            // The core has seen the carrier come back, perhaps before the port could take verbs.
            PortEvent::Ready if self.netdev.is_running() && self.netdev.has_carrier() => {
                self.report(DeviceEvent::PortActive);
            }
            PortEvent::Ready => {}
        }
    }
}

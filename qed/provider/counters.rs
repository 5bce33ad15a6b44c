// SPDX-License-Identifier: GPL-2.0-only

//! The firmware's counters, summed over its runs so that they never go backwards.

use crate::{rdma::RdmaResources, roce};
use qed_ops::{Traffic, Transport, ROCE_ERRORS};

#[derive(Clone, Copy, Default)]
pub(super) struct Reading {
    pub(super) traffic: Traffic,
    pub(super) roce_errors: [u32; ROCE_ERRORS.len()],
}

impl Reading {
    /// Returns `None` if the device has been halted, and so reads as anything.
    fn of(rdma: &RdmaResources) -> Option<Self> {
        let hw = &rdma.function.hw;
        let reading = Self {
            traffic: rdma.traffic(),
            roce_errors: match rdma.attributes.transport {
                Transport::Roce => roce::errors(hw),
                Transport::Iwarp => Default::default(),
            },
        };
        hw.check_running().ok().map(|()| reading)
    }

    /// Adds what was counted from `old` to `new`.
    fn add(&mut self, old: &Self, new: &Self) {
        let mut add = |field: fn(&mut Traffic) -> &mut u64| {
            let [mut old, mut new] = [old.traffic, new.traffic];
            let total = field(&mut self.traffic);
            *total = total.wrapping_add(field(&mut new).wrapping_sub(*field(&mut old)));
        };
        add(|traffic| &mut traffic.sent_bytes);
        add(|traffic| &mut traffic.sent_packets);
        add(|traffic| &mut traffic.received_bytes);
        add(|traffic| &mut traffic.received_packets);
        let errors = old.roce_errors.iter().zip(new.roce_errors);
        for (total, (old, new)) in self.roce_errors.iter_mut().zip(errors) {
            *total = total.wrapping_add(new.wrapping_sub(*old));
        }
    }
}

#[derive(Default)]
pub(super) struct Counters {
    pub(super) total: Reading,
    /// The last reading of the present run.
    last: Option<Reading>,
}

impl Counters {
    /// Begins a run. Whether a load clears the counters depends on what else uses the chip.
    pub(super) fn restart(&mut self, rdma: &RdmaResources) {
        self.last = Reading::of(rdma);
    }

    pub(super) fn update(&mut self, rdma: &RdmaResources) {
        if let Some((old, new)) = self.last.as_mut().zip(Reading::of(rdma)) {
            self.total.add(old, &new);
            *old = new;
        }
    }
}

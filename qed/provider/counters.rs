// SPDX-License-Identifier: GPL-2.0-only

//! The firmware's counters, summed over its runs so that they never go backwards.

use crate::{
    rdma::{RdmaResources, TRAFFIC},
    roce::{self, ROCE_ERRORS},
};
use qed_ops::Transport;

#[derive(Clone, Copy, Default)]
pub(super) struct Reading {
    pub(super) traffic: [u64; TRAFFIC.len()],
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
        let Some((old, new)) = self.last.as_mut().zip(Reading::of(rdma)) else {
            return;
        };
        for ((total, old), new) in self
            .total
            .traffic
            .iter_mut()
            .zip(old.traffic)
            .zip(new.traffic)
        {
            *total = total.wrapping_add(new.wrapping_sub(old));
        }
        for ((total, old), new) in self
            .total
            .roce_errors
            .iter_mut()
            .zip(old.roce_errors)
            .zip(new.roce_errors)
        {
            *total = total.wrapping_add(new.wrapping_sub(old));
        }
        *old = new;
    }
}

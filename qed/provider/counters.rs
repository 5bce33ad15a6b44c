// SPDX-License-Identifier: GPL-2.0-only

//! The firmware's counters, summed over its runs so that they never go backwards.

use crate::{
    counters::Totals,
    rdma::{self, RdmaResources, TRAFFIC},
    roce::{self, ROCE_ERRORS},
};
use qed_ops::Transport;

pub(super) struct Counters {
    pub(super) traffic: Totals<{ TRAFFIC.len() }>,
    pub(super) roce_errors: Totals<{ ROCE_ERRORS.len() }>,
}

impl Counters {
    pub(super) const ZERO: Self = Self {
        traffic: Totals::ZERO,
        roce_errors: Totals::ZERO,
    };

    pub(super) fn restart(&mut self, rdma: &RdmaResources) {
        self.traffic.restart(rdma::traffic(rdma));
        self.roce_errors.restart(roce_errors(rdma));
    }

    pub(super) fn update(&mut self, rdma: &RdmaResources) {
        let (traffic, errors) = (rdma::traffic(rdma), roce_errors(rdma));
        // Readings taken during a halt may be garbage.
        if rdma.function.hw.check_running().is_ok() {
            self.traffic.add(traffic, u64::MAX);
            self.roce_errors.add(errors, u32::MAX.into());
        }
    }
}

fn roce_errors(rdma: &RdmaResources) -> [u64; ROCE_ERRORS.len()] {
    let is_roce = rdma.attributes.transport == Transport::Roce;
    is_roce
        .then(|| roce::errors(&rdma.function.hw))
        .unwrap_or_default()
}

// SPDX-License-Identifier: GPL-2.0-only

//! The addresses of interfaces stacked on the port's, such as macvlan's.
//!
//! Promiscuous mode brings their frames to Ethernet, but RDMA needs a port filter for each.

use crate::function::{Function, MacFilter};
use kernel::prelude::*;
use knet::Mac;
use qed_hsi::reg::NIG_REG_LLH_FUNC_FILTER_EN_SIZE;

/// The other filters are for the permanent address, the present one, and the next during a change.
const MAX_ADDRESSES: usize = NIG_REG_LLH_FUNC_FILTER_EN_SIZE as usize - 3;

#[derive(Default)]
pub(super) struct Steering(KVec<(Mac, MacFilter)>);

impl Steering {
    /// Steers `addresses`, as far as there are filters. One that has a filter keeps it.
    pub(super) fn update(&mut self, function: &Function, addresses: &[Mac]) -> Result {
        self.0.retain(|(mac, _)| addresses.contains(mac));
        for &mac in addresses {
            if self.0.iter().any(|(steered, _)| *steered == mac) {
                continue;
            }
            if self.0.len() == MAX_ADDRESSES {
                kbase::dev_warn_ratelimited!(
                    function.hw.dev(),
                    "RDMA works on only {MAX_ADDRESSES} further MAC addresses\n"
                );
                break;
            }
            let filter = function.add_mac_filter(mac)?;
            self.0.push((mac, filter), GFP_KERNEL)?;
        }
        Ok(())
    }
}

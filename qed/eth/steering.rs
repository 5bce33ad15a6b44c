// SPDX-License-Identifier: GPL-2.0-only

//! The addresses of interfaces on top of the port's, such as a macvlan's or a bridge's.
//!
//! Promiscuous mode brings their frames to Ethernet, but RDMA needs a port filter for each.

use crate::function::{Function, MacFilter};
use kernel::{prelude::*, rbtree::RBTree};
use knet::{Mac, Upper};
use qed_hsi::reg::NIG_REG_LLH_FUNC_FILTER_EN_SIZE;

/// The other filters are for the permanent address, the present one, and the next during a change.
pub(super) const MAX_ADDRESSES: usize = NIG_REG_LLH_FUNC_FILTER_EN_SIZE as usize - 3;

/// Which of the addresses are to have a filter. This outlasts a load, so the same ones keep theirs.
#[derive(Default)]
pub(super) struct UpperAddresses {
    chosen: KVec<Mac>,
    left_out: RBTree<Mac, ()>,
}

impl UpperAddresses {
    /// Chooses among `uppers` for the filters that are free, and reports each address newly left
    /// out.
    pub(super) fn update(&mut self, uppers: &[Upper], report: impl Fn(&Upper)) -> Result {
        (self.chosen).retain(|mac| uppers.iter().any(|upper| upper.mac == *mac));
        let mut left_out = RBTree::new();
        for upper in uppers {
            if self.chosen.contains(&upper.mac) {
                continue;
            }
            if self.chosen.len() < MAX_ADDRESSES {
                self.chosen.push(upper.mac, GFP_KERNEL)?;
                continue;
            }
            let twin = left_out.try_create_and_insert(upper.mac, (), GFP_KERNEL)?;
            if twin.is_none() && self.left_out.get(&upper.mac).is_none() {
                report(upper);
            }
        }
        self.left_out = left_out;
        Ok(())
    }
}

/// The filters of one load.
#[derive(Default)]
pub(super) struct Steering(KVec<(Mac, MacFilter)>);

impl Steering {
    pub(super) fn update(&mut self, function: &Function, addresses: &UpperAddresses) -> Result {
        self.0.retain(|(mac, _)| addresses.chosen.contains(mac));
        for &mac in &addresses.chosen {
            if !self.0.iter().any(|(steered, _)| *steered == mac) {
                let filter = function.filters.add(mac)?;
                self.0.push((mac, filter), GFP_KERNEL)?;
            }
        }
        Ok(())
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! Tells a sample's instructions apart by function, and by whose they are.

use anyhow::{Context, Result};
use std::collections::BTreeMap;

pub type Symbols = BTreeMap<u64, String>;

const DRIVER_MODULES: [&str; 5] = ["[qed]", "[qede]", "[qedr]", "[qed_rs]", "[qedr_rs]"];
/// The benchmark's own module, and the loops that only wait.
const LEFT_OUT: [&str; 4] = ["[rdma_consumer]", "delay_tsc", "delay_loop", "delay_halt"];
/// Where a driver's call goes on with work that is not for the driver's sake: that of the network
/// stack, of a consumer, of the scheduler, or of the RDMA core when it takes a device on.
const HANDED_OVER: [&str; 12] = [
    "gro_receive_skb",
    "napi_complete_done",
    "skb_release_head_state",
    "xdp_do_",
    "bpf_",
    "ib_cq_completion_",
    "ib_uverbs_comp_handler",
    "handle_softirqs",
    "__schedule",
    "register_netdev",
    "ib_register_device",
    "ib_unregister_device",
];

/// Instructions an operation, by whether they are the driver's own and by function.
#[derive(Default)]
pub struct Profile(pub BTreeMap<(bool, String), f64>);

/// What a function is to the profile.
#[derive(Clone, Copy)]
struct Kind {
    is_driver: bool,
    is_handed_over: bool,
    is_left_out: bool,
}

impl Profile {
    /// Adds a line of `CALLER:ADDRESS:COUNT` words, each count times `factor`. A caller is the
    /// number of an earlier word, from 1 on.
    pub fn add(&mut self, sample: &str, factor: f64, symbols: &Symbols) -> Result<()> {
        let (mut are_own, mut kinds, mut sums) = (vec![false], BTreeMap::new(), BTreeMap::new());
        for word in sample.split_whitespace() {
            let [caller, address, count] = <[_; 3]>::try_from(Vec::from_iter(word.split(':')))
                .ok()
                .context("a sample is damaged")?;
            let symbol = symbols
                .range(..=u64::from_str_radix(address, 16)?)
                .next_back();
            let (start, name) = symbol.map_or((0, "unknown"), |(&start, name)| (start, name));
            let kind = *kinds.entry(start).or_insert_with(|| Kind {
                is_driver: DRIVER_MODULES.iter().any(|module| name.ends_with(module)),
                is_handed_over: HANDED_OVER.iter().any(|prefix| name.starts_with(prefix)),
                is_left_out: LEFT_OUT.iter().any(|part| name.contains(part)),
            });
            let caller_is_own = *are_own
                .get(caller.parse::<usize>()?)
                .context("a caller is missing")?;
            let is_own = kind.is_driver || (caller_is_own && !kind.is_handed_over);
            are_own.push(is_own);
            if !kind.is_left_out {
                *sums.entry((is_own, name)).or_insert(0.0) += count.parse::<f64>()?;
            }
        }
        for ((is_own, name), count) in sums {
            *self.0.entry((is_own, name.into())).or_default() += factor * count;
        }
        Ok(())
    }

    pub fn total(&self) -> f64 {
        self.0.values().sum()
    }

    /// The instructions of the driver's modules, and of what they call for their own sake.
    pub fn own(&self) -> f64 {
        let own = self.0.iter().filter(|((is_own, _), _)| *is_own);
        own.map(|(_, count)| count).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_helper_is_the_drivers_own_until_the_work_is_handed_over() {
        let symbols = [(1, "memset"), (2, "poll [qede]"), (3, "gro_receive_skb")];
        let symbols = symbols.map(|(at, name)| (at, name.to_owned())).into();
        let mut profile = Profile::default();
        profile
            .add("0:1:1 0:2:2 2:1:4 2:3:8 4:1:16 4:2:32", 1.0, &symbols)
            .unwrap();
        assert_eq!((profile.total(), profile.own()), (63.0, 38.0));
    }
}

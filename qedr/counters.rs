// SPDX-License-Identifier: GPL-2.0-only

//! The counters that `rdma statistic` and sysfs show.

use crate::adapter::Adapter;
use kernel::prelude::*;
use krdma::Traffic;
use qed_ops::{IWARP_COUNTERS, ROCE_ERRORS};

const COMMON: [&CStr; 10] = [
    c"tx_bytes",
    c"tx_packets",
    c"rx_bytes",
    c"rx_packets",
    c"doorbell_windows",
    c"pds",
    c"cqs",
    c"qps",
    c"srqs",
    c"mrs",
];

const ROCE: [&CStr; COMMON.len() + ROCE_ERRORS.len()] = after_common(&ROCE_ERRORS);
const IWARP: [&CStr; COMMON.len() + IWARP_COUNTERS.len()] = after_common(&IWARP_COUNTERS);

#[allow(
    clippy::arithmetic_side_effects,
    clippy::indexing_slicing,
    reason = "evaluated at compile time"
)]
const fn after_common<const N: usize>(more: &[&'static CStr]) -> [&'static CStr; N] {
    let mut names = [c""; N];
    let mut index = 0;
    while index < N {
        names[index] = match index.checked_sub(COMMON.len()) {
            None => COMMON[index],
            Some(index) => more[index],
        };
        index += 1;
    }
    names
}

pub(crate) fn names(adapter: &Adapter) -> &'static [&'static CStr] {
    if adapter.is_roce() {
        &ROCE
    } else {
        &IWARP
    }
}

pub(crate) fn traffic(adapter: &Adapter) -> Traffic {
    let traffic = adapter.ops.traffic();
    Traffic {
        sent_bytes: traffic.sent_bytes,
        sent_packets: traffic.sent_packets,
        received_bytes: traffic.received_bytes,
        received_packets: traffic.received_packets,
    }
}

/// Fills `slots` in the order of [`names`].
pub(crate) fn read(adapter: &Adapter, slots: &mut [u64]) {
    let ops = &adapter.ops;
    let (traffic, usage) = (ops.traffic(), ops.usage());
    let errors = adapter.is_roce().then(|| ops.roce_errors());
    let common: [u64; COMMON.len()] = [
        traffic.sent_bytes,
        traffic.sent_packets,
        traffic.received_bytes,
        traffic.received_packets,
        usage.dpis.into(),
        usage.pds.into(),
        usage.cqs.into(),
        usage.qps.into(),
        usage.srqs.into(),
        usage.keys.into(),
    ];
    let errors = errors.into_iter().flatten().map(u64::from);
    let iwarp = ops.iwarp().into_iter().flat_map(|iwarp| iwarp.counters());
    let values = Iterator::chain(Iterator::chain(common.into_iter(), errors), iwarp);
    for (slot, value) in slots.iter_mut().zip(values) {
        *slot = value;
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! `ethtool -S`: the driver's counters, then the packets of each queue.

use super::Field;
use crate::{interface::Shared, ops::ops_of, sys};
use core::{fmt::Write, slice};
use kernel::{bindings::net_device, prelude::*};

const DIRECTIONS: [&str; 2] = ["rx", "tx"];

/// The stack holds RTNL from asking for this until its buffers are filled, so they always fit.
///
/// # Safety
///
/// The caller holds RTNL.
unsafe fn total(shared: &Shared) -> usize {
    // SAFETY: The device is valid, and RTNL guards the number.
    let pairs = unsafe { (*shared.raw.as_ptr()).real_num_tx_queues };
    shared.config.counters.len() + DIRECTIONS.len() * pairs as usize
}

/// # Safety
///
/// Only the stack calls this, as `get_sset_count`.
pub(super) unsafe extern "C" fn count(dev: *mut net_device, set: c_int) -> c_int {
    if set != sys::ethtool_stringset_ETH_SS_STATS as c_int {
        return EOPNOTSUPP.to_errno();
    }
    // SAFETY: This is a callback of `dev`, under RTNL.
    unsafe { total(Shared::of(dev.cast())) as c_int }
}

/// # Safety
///
/// Only the stack calls this, as `get_strings`.
pub(super) unsafe extern "C" fn names(dev: *mut net_device, _set: u32, names: *mut u8) {
    type Name = [u8; sys::ETH_GSTRING_LEN as usize];
    // SAFETY: This is a callback of `dev`, under RTNL. The stack asks only for the set that `count`
    // knows, and passes as many zeroed names as that gave.
    let (shared, names) = unsafe {
        let shared = Shared::of(dev.cast());
        let names = slice::from_raw_parts_mut(names.cast::<Name>(), total(shared));
        (shared, names)
    };
    let mut fields = names.iter_mut().map(|name| Field(name.iter_mut()));
    for (name, mut field) in shared.config.counters.iter().zip(&mut fields) {
        let _ = field.write_str(name);
    }
    let queues = (0u16..).flat_map(|queue| DIRECTIONS.map(|direction| (direction, queue)));
    for (mut field, (direction, queue)) in fields.zip(queues) {
        let _ = write!(field, "{direction}{queue}_packets");
    }
}

/// # Safety
///
/// Only the stack calls this, as `get_ethtool_stats`.
pub(super) unsafe extern "C" fn read(
    dev: *mut net_device,
    _: *mut sys::ethtool_stats,
    values: *mut u64,
) {
    // SAFETY: This is a callback of `dev`, under RTNL, with as many zeroed values as `count` gave.
    let (ops, shared, values) = unsafe {
        let shared = Shared::of(dev.cast());
        let values = slice::from_raw_parts_mut(values, total(shared));
        (ops_of(dev.cast()), shared, values)
    };
    let (Ok(ops), Some((driver, queues))) = (
        ops,
        values.split_at_mut_checked(shared.config.counters.len()),
    ) else {
        return;
    };
    ops.counters(driver);
    let traffic = shared.lanes.iter().flat_map(|lane| [&lane.rx, &lane.tx]);
    for (value, traffic) in queues.iter_mut().zip(traffic) {
        *value = traffic.packets.get();
    }
}

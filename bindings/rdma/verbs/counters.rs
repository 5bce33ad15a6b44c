// SPDX-License-Identifier: GPL-2.0-only

//! The callbacks that read counters.

use crate::{provider::Provider, state::state, sys};
use core::slice;
use kernel::prelude::*;

pub(crate) fn install<P: Provider>(ops: &mut sys::ib_device_ops) {
    ops.alloc_hw_port_stats = Some(alloc::<P>);
    ops.get_hw_stats = Some(read::<P>);
    ops.process_mad = Some(process_mad::<P>);
}

/// # Safety
///
/// Only for the core to call, as `alloc_hw_port_stats` of a device of `P`'s.
unsafe extern "C" fn alloc<P: Provider>(
    device: *mut sys::ib_device,
    _port: u32,
) -> *mut sys::rdma_hw_stats {
    // SAFETY: The core passes one of `P`'s devices, and stops using the descriptions when it is
    // unregistered.
    unsafe {
        let descriptions = &state::<P>(device).counters.0;
        sys::rdma_alloc_hw_stats_struct(
            descriptions.as_ptr(),
            descriptions.len() as c_int,
            sys::RDMA_HW_STATS_DEFAULT_LIFESPAN as c_ulong,
        )
    }
}

/// # Safety
///
/// Only for the core to call, as `get_hw_stats` of a device of `P`'s.
unsafe extern "C" fn read<P: Provider>(
    device: *mut sys::ib_device,
    stats: *mut sys::rdma_hw_stats,
    _port: u32,
    _index: c_int,
) -> c_int {
    // SAFETY: The core passes one of `P`'s devices and, locked or not yet published, what `alloc`
    // returned: that many values follow the header.
    let (state, values) = unsafe {
        let first = (&raw mut (*stats).value).cast::<u64>();
        let count = (*stats).num_counters as usize;
        (state::<P>(device), slice::from_raw_parts_mut(first, count))
    };
    let mut slots = values.iter_mut();
    state
        .driver
        .counters(&mut |_, value| slots.next().into_iter().for_each(|slot| *slot = value));
    values.len() as c_int
}

/// sysfs reads the port's standard counters by asking the driver as a performance manager would.
///
/// # Safety
///
/// Only for the core to call, as `process_mad` of a device of `P`'s.
unsafe extern "C" fn process_mad<P: Provider>(
    device: *mut sys::ib_device,
    _flags: c_int,
    _port: u32,
    from_wire: *const sys::ib_wc,
    _grh: *const sys::ib_grh,
    query: *const sys::ib_mad,
    reply: *mut sys::ib_mad,
    _reply_size: *mut usize,
    _pkey_index: *mut u16,
) -> c_int {
    // Datagrams are left to the agents that are registered for them.
    if !from_wire.is_null() {
        return sys::IB_MAD_RESULT_SUCCESS as c_int;
    }
    // SAFETY: The core passes one of `P`'s devices.
    let traffic = unsafe { state::<P>(device) }.driver.traffic();
    let traffic = sys::rs_rdma_traffic {
        sent_bytes: traffic.sent_bytes,
        sent_packets: traffic.sent_packets,
        received_bytes: traffic.received_bytes,
        received_packets: traffic.received_packets,
    };
    // SAFETY: The core passes a whole query, and a zeroed reply for us to fill.
    unsafe { sys::rs_rdma_answer_counters(query, reply, &traffic) }
}

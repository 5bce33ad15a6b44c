// SPDX-License-Identifier: GPL-2.0-only

//! The self-test, the LED and the dump.

use super::Field;
use crate::{
    callback::{callbacks, Call},
    sys, Interface,
};
use core::slice;
use kbase::cfi;
use kernel::{bindings::net_device, error::to_result, prelude::*};

/// One line of `ethtool -t`.
pub struct SelfTest {
    /// What it shows.
    pub name: &'static str,
    /// Whether it interrupts traffic, and so runs only on request.
    pub is_offline: bool,
}

/// What a port's LED does.
#[derive(Clone, Copy)]
pub enum Led {
    /// It shines.
    On,
    /// It is dark.
    Off,
    /// It shows the link, as usual.
    Normal,
}

impl Interface {
    /// Sends a frame to the interface's own address, on a port that loops frames back. Fails unless
    /// it arrives whole within a second. Sleeps, also for an RCU grace period.
    pub fn loop_frame(&self) -> Result {
        // SAFETY: The device is valid.
        to_result(unsafe { sys::rs_net_loop_frame(self.as_raw()) })
    }
}

/// # Safety
///
/// `buffer` has `len` zeroed bytes, which are the callback's own.
unsafe fn write_dump(call: Call<'_>, buffer: *mut c_void, len: u32) -> Result {
    // SAFETY: The caller vouches for it.
    let buffer = unsafe { slice::from_raw_parts_mut(buffer.cast(), len as usize) };
    call.ops.dump(&mut Field(buffer.iter_mut()))
}

callbacks! {
    pub(super) fn self_test(call, request: &mut sys::ethtool_test, results: *mut u64) {
        let tests = call.shared.config.self_tests;
        // SAFETY: The stack passes a zeroed result for each test that it has been told of.
        let results = unsafe { slice::from_raw_parts_mut(results, tests.len()) };
        let is_offline = request.flags & sys::ethtool_test_flags_ETH_TEST_FL_OFFLINE != 0;
        for (index, (test, result)) in tests.iter().zip(results).enumerate() {
            if (is_offline || !test.is_offline) && call.ops.self_test(index).is_err() {
                *result = 1;
                request.flags |= sys::ethtool_test_flags_ETH_TEST_FL_FAILED;
            }
        }
    }

    pub(super) fn identify(call, state: cfi::ethtool_phys_id_state) -> Result<c_int> {
        const BLINKS_PER_SECOND: c_int = 1;
        let led = match state.0 {
            sys::ethtool_phys_id_state_ETHTOOL_ID_ACTIVE => return Ok(BLINKS_PER_SECOND),
            sys::ethtool_phys_id_state_ETHTOOL_ID_ON => Led::On,
            sys::ethtool_phys_id_state_ETHTOOL_ID_OFF => Led::Off,
            _ => Led::Normal,
        };
        call.ops.set_led(led).map(|()| 0)
    }

    pub(super) fn registers_len(call) -> Result<c_int> {
        Ok(call.shared.config.dump_len.try_into()?)
    }

    pub(super) fn registers(call, request: &mut sys::ethtool_regs, buffer: *mut c_void) {
        // SAFETY: The stack passes a zeroed buffer of that length at least.
        let _ = unsafe { write_dump(call, buffer, request.len) };
    }

    pub(super) fn describe_dump(call, out: &mut sys::ethtool_dump) -> Result {
        out.len = call.shared.config.dump_len;
        Ok(())
    }

    pub(super) fn dump(call, request: &mut sys::ethtool_dump, buffer: *mut c_void) -> Result {
        // SAFETY: The stack passes a zeroed buffer of that length at least.
        unsafe { write_dump(call, buffer, request.len) }
    }
}

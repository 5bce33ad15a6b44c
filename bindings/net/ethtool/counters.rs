// SPDX-License-Identifier: GPL-2.0-only

//! `ethtool -S`: the driver's counters, and the MAC's in the standard groups.

use super::Field;
use crate::{
    callback::{callbacks, Call},
    sys,
};
use core::{fmt::Write, slice};
use kernel::{bindings::net_device, prelude::*, sync::atomic::Relaxed};

/// How many ranges of frame sizes the MAC counts. The last has all frames of over 1,518 bytes.
pub const SIZE_RANGES: usize = 7;

/// The stack's list of them ends with zeros.
static RANGES: [sys::ethtool_rmon_hist_range; SIZE_RANGES + 1] = {
    const fn range(low: u16, high: u16) -> sys::ethtool_rmon_hist_range {
        sys::ethtool_rmon_hist_range { low, high }
    }
    [
        range(0, 64),
        range(65, 127),
        range(128, 255),
        range(256, 511),
        range(512, 1023),
        range(1024, 1518),
        range(1519, 16383),
        range(0, 0),
    ]
};

/// A MAC's counts of frames. Each array of two has the received ones first, and then the sent.
#[derive(Default)]
pub struct MacStats {
    /// The good frames.
    pub frames: [u64; 2],
    /// Their bytes.
    pub bytes: [u64; 2],
    /// Those for a group.
    pub multicast: [u64; 2],
    /// Those for all.
    pub broadcast: [u64; 2],
    /// MAC control frames.
    pub control: [u64; 2],
    /// Those of them that pause the whole link.
    pub pause: [u64; 2],
    /// The frames in each of the [`SIZE_RANGES`].
    pub sizes: [[u64; SIZE_RANGES]; 2],
    /// Received with a wrong CRC.
    pub crc_errors: u64,
    /// Received with an odd number of bits.
    pub alignment_errors: u64,
    /// Too short, with a right CRC.
    pub undersize: u64,
    /// Too long, with a right CRC.
    pub oversize: u64,
    /// Too short, with a wrong CRC.
    pub fragments: u64,
    /// Too long, with a wrong CRC.
    pub jabbers: u64,
}

fn fresh_mac_stats(call: Call<'_>) -> MacStats {
    call.ops.sample();
    call.ops.mac_stats()
}

type Name = [u8; sys::ETH_GSTRING_LEN as usize];

callbacks! {
    /// The stack holds RTNL from here until it has had the buffers for this many filled.
    pub(super) fn count(call, set: c_int) -> Result<c_int> {
        let mut count = 0;
        match set as u32 {
            sys::ethtool_stringset_ETH_SS_STATS => {
                call.ops.counters(&mut |_, _| count += 1);
                call.shared.counters_listed.store(count, Relaxed);
            }
            sys::ethtool_stringset_ETH_SS_TEST => count = call.shared.config.self_tests.len(),
            _ => return Err(EOPNOTSUPP),
        }
        Ok(count.try_into()?)
    }

    pub(super) fn names(call, set: u32, names: *mut u8) {
        let tests = call.shared.config.self_tests;
        let is_tests = set == sys::ethtool_stringset_ETH_SS_TEST;
        let len = if is_tests { tests.len() } else { call.shared.counters_listed.load(Relaxed) };
        // SAFETY: The stack passes as many zeroed names as `count` has just given for the set.
        let names = unsafe { slice::from_raw_parts_mut(names.cast::<Name>(), len) };
        let mut fields = names.iter_mut().map(|name| Field(name.iter_mut()));
        if is_tests {
            for (mut field, test) in fields.zip(tests) {
                let _ = field.write_str(test.name);
            }
        } else {
            call.ops.counters(&mut |name, _| {
                let _ = fields.next().map(|mut field| field.write_fmt(name));
            });
        }
    }

    pub(super) fn read(call, _request: *mut sys::ethtool_stats, values: *mut u64) {
        let len = call.shared.counters_listed.load(Relaxed);
        // SAFETY: The stack passes as many zeroed values as `count` has just given.
        let mut places = unsafe { slice::from_raw_parts_mut(values, len) }.iter_mut();
        call.ops.sample();
        call.ops.counters(&mut |_, value| {
            if let Some(place) = places.next() {
                *place = value;
            }
        });
    }

    pub(super) fn pauses(call, out: &mut sys::ethtool_pause_stats) {
        // SAFETY: Both members of the union are the same integers.
        let out = unsafe { &mut out.__bindgen_anon_1.stats };
        [out.rx_pause_frames, out.tx_pause_frames] = fresh_mac_stats(call).pause;
    }

    pub(super) fn mac(call, out: &mut sys::ethtool_eth_mac_stats) {
        // SAFETY: Both members of the union are the same integers.
        let (out, stats) = (unsafe { &mut out.__bindgen_anon_1.stats }, fresh_mac_stats(call));
        [out.FramesReceivedOK, out.FramesTransmittedOK] = stats.frames;
        [out.OctetsReceivedOK, out.OctetsTransmittedOK] = stats.bytes;
        [out.MulticastFramesReceivedOK, out.MulticastFramesXmittedOK] = stats.multicast;
        [out.BroadcastFramesReceivedOK, out.BroadcastFramesXmittedOK] = stats.broadcast;
        out.FrameCheckSequenceErrors = stats.crc_errors;
        out.AlignmentErrors = stats.alignment_errors;
        out.FrameTooLongErrors = stats.oversize;
    }

    pub(super) fn control(call, out: &mut sys::ethtool_eth_ctrl_stats) {
        // SAFETY: Both members of the union are the same integers.
        let out = unsafe { &mut out.__bindgen_anon_1.stats };
        [out.MACControlFramesReceived, out.MACControlFramesTransmitted] =
            fresh_mac_stats(call).control;
    }

    pub(super) fn rmon(
        call,
        out: &mut sys::ethtool_rmon_stats,
        ranges: &mut *const sys::ethtool_rmon_hist_range,
    ) {
        // SAFETY: Both members of the union are the same integers.
        let (out, stats) = (unsafe { &mut out.__bindgen_anon_1.stats }, fresh_mac_stats(call));
        (out.undersize_pkts, out.oversize_pkts) = (stats.undersize, stats.oversize);
        (out.fragments, out.jabbers) = (stats.fragments, stats.jabbers);
        for (histogram, sizes) in [&mut out.hist, &mut out.hist_tx].into_iter().zip(stats.sizes) {
            histogram.iter_mut().zip(sizes).for_each(|(place, count)| *place = count);
        }
        *ranges = RANGES.as_ptr();
    }
}

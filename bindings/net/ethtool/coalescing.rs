// SPDX-License-Identifier: GPL-2.0-only

//! `ethtool -C`: how long interrupts wait for more work.

use crate::{
    callback::{callbacks, Call, Extack},
    sys,
};
use kernel::{bindings::net_device, prelude::*};

/// A channel's delays, in microseconds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Coalescing {
    /// After a frame has been received.
    pub rx: u32,
    /// After one has been sent.
    pub tx: u32,
}

impl Coalescing {
    fn of(request: &sys::ethtool_coalesce) -> Self {
        Self {
            rx: request.rx_coalesce_usecs,
            tx: request.tx_coalesce_usecs,
        }
    }
}

fn show(call: Call<'_>, channel: u16, out: &mut sys::ethtool_coalesce) {
    let Coalescing { rx, tx } = call.ops.coalescing(channel);
    (out.rx_coalesce_usecs, out.tx_coalesce_usecs) = (rx, tx);
}

fn channel(call: Call<'_>, queue: u32) -> Result<u16> {
    let exists = queue < call.ops.queues().pairs.into();
    call.why(None)
        .require(exists, fmt!("There is no channel {queue}"))?;
    Ok(queue as u16)
}

callbacks! {
    pub(super) fn get(
        call,
        out: &mut sys::ethtool_coalesce,
        _more: *mut sys::kernel_ethtool_coalesce,
        _extack: Extack<'_>,
    ) -> Result {
        show(call, 0, out);
        out.stats_block_coalesce_usecs = call.ops.sampling_interval();
        Ok(())
    }

    pub(super) fn set(
        call,
        new: &mut sys::ethtool_coalesce,
        _more: *mut sys::kernel_ethtool_coalesce,
        extack: Extack<'_>,
    ) -> Result {
        call.ops.set_coalescing(None, Coalescing::of(new), &mut call.why(extack))?;
        call.ops.set_sampling_interval(new.stats_block_coalesce_usecs);
        Ok(())
    }

    pub(super) fn get_one(call, queue: u32, out: &mut sys::ethtool_coalesce) -> Result {
        channel(call, queue).map(|channel| show(call, channel, out))
    }

    pub(super) fn set_one(call, queue: u32, new: &mut sys::ethtool_coalesce) -> Result {
        let channel = channel(call, queue)?;
        call.ops.set_coalescing(Some(channel), Coalescing::of(new), &mut call.why(None))
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! Channels, ring sizes and receive-side scaling.

use crate::{interface::Shared, ops::ops_of, sys};
use kernel::{
    bindings::net_device,
    error::{from_result, to_result},
    prelude::*,
};

const KEY_LEN: usize = 40;
const TABLE_LEN: usize = 128;

/// How a Toeplitz hash of each flow picks its receive queue. It covers the IP addresses, and the
/// ports of TCP.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Rss {
    /// The key of the hash.
    pub key: [u8; KEY_LEN],
    /// The queue for each value of the hash's low bits.
    pub table: [u16; TABLE_LEN],
}

/// The queues of an interface.
#[derive(Clone, Copy)]
pub struct Queues {
    /// How many there are in each direction.
    pub pairs: u16,
    /// The buffers of each receive ring.
    pub rx_entries: u16,
    /// The segments that each transmit ring holds.
    pub tx_entries: u16,
    /// It names only queues below `pairs`.
    pub rss: Rss,
}

impl Queues {
    /// As many pairs as suit this host, up to `max_pairs`, with the host's key.
    pub fn new(max_pairs: u16, rx_entries: u16, tx_entries: u16) -> Self {
        let mut key = [0; KEY_LEN];
        // SAFETY: `key` has that many bytes, and no more than the host's key.
        let wanted = unsafe {
            sys::netdev_rss_key_fill(key.as_mut_ptr().cast(), KEY_LEN);
            sys::netif_get_num_default_rss_queues()
        };
        let pairs = u16::try_from(wanted).unwrap_or(u16::MAX).min(max_pairs);
        let table = even_table(pairs);
        Self {
            pairs,
            rx_entries,
            tx_entries,
            rss: Rss { key, table },
        }
    }
}

fn even_table(pairs: u16) -> [u16; TABLE_LEN] {
    core::array::from_fn(|index| (index as u16).checked_rem(pairs).unwrap_or(0))
}

/// # Safety
///
/// The caller is a callback of `dev`.
unsafe fn current(dev: *mut net_device) -> Result<Queues> {
    // SAFETY: The requirements are those of this function.
    Ok(unsafe { ops_of(dev.cast()) }?.queues())
}

/// # Safety
///
/// Only the stack calls this, as `get_channels`.
pub(super) unsafe extern "C" fn get_channels(
    dev: *mut net_device,
    out: *mut sys::ethtool_channels,
) {
    // SAFETY: This is a callback of `dev`, and `out` is zeroed and its own until it returns.
    unsafe {
        (*out).max_combined = Shared::of(dev.cast()).config.max_pairs.into();
        (*out).combined_count = count(dev);
    }
}

/// # Safety
///
/// Only the stack calls this, as `set_channels`.
pub(super) unsafe extern "C" fn set_channels(
    dev: *mut net_device,
    new: *mut sys::ethtool_channels,
) -> c_int {
    from_result(|| {
        // SAFETY: This is a callback of `dev`, under RTNL, and `new` lasts until it returns.
        let (ops, pairs, keeps_table) = unsafe {
            let keeps_table = sys::netif_is_rxfh_configured(dev.cast());
            (ops_of(dev.cast())?, (*new).combined_count, keeps_table)
        };
        let show = |pairs: u16| {
            // SAFETY: As above. The call refuses a number for which there are no lanes.
            to_result(unsafe {
                sys::netif_set_real_num_queues(dev.cast(), pairs.into(), pairs.into())
            })
        };
        let mut queues = ops.queues();
        let old = core::mem::replace(&mut queues.pairs, pairs.try_into()?);
        // The stack has checked that an administrator's table fits.
        if !keeps_table {
            queues.rss.table = even_table(queues.pairs);
        }
        show(queues.pairs)?;
        ops.set_queues(&queues)
            .or_else(|error| show(old).and(Err(error)))?;
        Ok(0)
    })
}

/// # Safety
///
/// Only the stack calls this, as `get_ringparam`.
pub(super) unsafe extern "C" fn get_rings(
    dev: *mut net_device,
    out: *mut sys::ethtool_ringparam,
    _: *mut sys::kernel_ethtool_ringparam,
    _: *mut sys::netlink_ext_ack,
) {
    // SAFETY: This is a callback of `dev`, and `out` is zeroed and its own until it returns.
    let (shared, queues, out) = unsafe { (Shared::of(dev.cast()), current(dev), &mut *out) };
    let most = u32::from(*shared.config.ring_entries.end());
    (out.rx_max_pending, out.tx_max_pending) = (most, most);
    if let Ok(queues) = queues {
        (out.rx_pending, out.tx_pending) = (queues.rx_entries.into(), queues.tx_entries.into());
    }
}

/// # Safety
///
/// Only the stack calls this, as `set_ringparam`.
pub(super) unsafe extern "C" fn set_rings(
    dev: *mut net_device,
    new: *mut sys::ethtool_ringparam,
    _: *mut sys::kernel_ethtool_ringparam,
    extack: *mut sys::netlink_ext_ack,
) -> c_int {
    from_result(|| {
        // SAFETY: This is a callback of `dev`, and `new` lasts until it returns.
        let (shared, ops, new) = unsafe { (Shared::of(dev.cast()), ops_of(dev.cast())?, &*new) };
        let least = u32::from(*shared.config.ring_entries.start());
        // The stack has checked the upper limit.
        if new.rx_pending.min(new.tx_pending) < least {
            // SAFETY: `extack` is null, or the request's.
            unsafe { sys::rs_net_explain_small_ring(extack, least) };
            return Err(EINVAL);
        }
        ops.set_queues(&Queues {
            rx_entries: new.rx_pending.try_into()?,
            tx_entries: new.tx_pending.try_into()?,
            ..ops.queues()
        })?;
        Ok(0)
    })
}

/// # Safety
///
/// The caller is a callback of `dev`, or the stack as `get_rx_ring_count`.
pub(super) unsafe extern "C" fn count(dev: *mut net_device) -> u32 {
    // SAFETY: The requirements are those of this function.
    unsafe { current(dev) }.map_or(0, |queues| queues.pairs.into())
}

pub(super) extern "C" fn key_len(_: *mut net_device) -> u32 {
    KEY_LEN as u32
}

pub(super) extern "C" fn table_len(_: *mut net_device) -> u32 {
    TABLE_LEN as u32
}

/// # Safety
///
/// Only the stack calls this, as `get_rxfh_fields`.
pub(super) unsafe extern "C" fn hashed_fields(
    _: *mut net_device,
    fields: *mut sys::ethtool_rxfh_fields,
) -> c_int {
    // SAFETY: `fields` is the callback's own until it returns.
    let fields = unsafe { &mut *fields };
    fields.data = match fields.flow_type {
        sys::TCP_V4_FLOW | sys::TCP_V6_FLOW => sys::RS_NET_HASH_ADDRESSES | sys::RS_NET_HASH_PORTS,
        sys::ETHER_FLOW => 0,
        _ => sys::RS_NET_HASH_ADDRESSES,
    };
    0
}

/// The key and the table of a request, where it has them.
///
/// # Safety
///
/// `request` is the argument of `get_rxfh` or `set_rxfh`, and `'a` ends within that call.
unsafe fn parts<'a>(
    request: *mut sys::ethtool_rxfh_param,
) -> (
    Option<&'a mut [u8; KEY_LEN]>,
    Option<&'a mut [u32; TABLE_LEN]>,
) {
    // SAFETY: Each is null, or the call's own, and as long as `key_len` and `table_len` said.
    unsafe {
        (
            (*request).key.cast::<[u8; KEY_LEN]>().as_mut(),
            (*request).indir.cast::<[u32; TABLE_LEN]>().as_mut(),
        )
    }
}

/// # Safety
///
/// Only the stack calls this, as `get_rxfh`.
pub(super) unsafe extern "C" fn get_rss(
    dev: *mut net_device,
    out: *mut sys::ethtool_rxfh_param,
) -> c_int {
    from_result(|| {
        // SAFETY: This is that callback of `dev`, and `out` is its own until it returns.
        let (rss, (key, table)) = unsafe {
            (*out).hfunc = sys::RS_NET_TOEPLITZ;
            (current(dev)?.rss, parts(out))
        };
        if let Some(key) = key {
            *key = rss.key;
        }
        if let Some(table) = table {
            *table = rss.table.map(u32::from);
        }
        Ok(0)
    })
}

/// # Safety
///
/// Only the stack calls this, as `set_rxfh`.
pub(super) unsafe extern "C" fn set_rss(
    dev: *mut net_device,
    new: *mut sys::ethtool_rxfh_param,
    _: *mut sys::netlink_ext_ack,
) -> c_int {
    from_result(|| {
        // SAFETY: This is that callback of `dev`, and `new` is its own until it returns.
        let (ops, hash, (key, table)) = unsafe { (ops_of(dev.cast())?, (*new).hfunc, parts(new)) };
        if ![sys::ETH_RSS_HASH_NO_CHANGE as u8, sys::RS_NET_TOEPLITZ].contains(&hash) {
            return Err(EOPNOTSUPP);
        }
        let mut queues = ops.queues();
        if let Some(key) = key {
            queues.rss.key = *key;
        }
        // The stack has checked that each entry names a queue.
        if let Some(table) = table {
            queues.rss.table = table.map(|queue| queue as u16);
        }
        ops.set_queues(&queues).map(|()| 0)
    })
}

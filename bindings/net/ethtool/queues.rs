// SPDX-License-Identifier: GPL-2.0-only

//! Channels, ring sizes and receive-side scaling.

use crate::{
    callback::{callbacks, Call, Extack},
    interface::Shared,
    sys, Explanation,
};
use kernel::{bindings::net_device, error::to_result, prelude::*, sync::atomic::Relaxed};

const KEY_LEN: usize = 40;
const TABLE_LEN: usize = 128;
const ADDRESSES: u32 = sys::RS_NET_HASH_ADDRESSES;
const PORTS: u32 = sys::RS_NET_HASH_PORTS;

/// How a Toeplitz hash of each flow picks its receive queue. It covers the IP addresses, and the
/// ports of TCP.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Rss {
    /// The key of the hash.
    pub key: [u8; KEY_LEN],
    /// The queue for each value of the hash's low bits.
    pub table: [u16; TABLE_LEN],
    /// Whether it covers the ports of UDP too: over IPv4, and over IPv6.
    pub udp_ports: [bool; 2],
}

/// The queues of an interface.
#[derive(Clone, Copy)]
pub struct Queues {
    /// How many channels there are. Each has a receive queue, and a transmit queue for each class.
    pub pairs: u16,
    /// How many traffic classes there are: one at least.
    pub classes: u8,
    /// Whether the device joins received TCP segments.
    pub aggregates: bool,
    /// Whether the receive buffers must suit XDP.
    pub xdp: bool,
    /// The buffers of each receive ring.
    pub rx_entries: u16,
    /// The segments that each transmit ring holds.
    pub tx_entries: u16,
    /// It names only queues below `pairs`.
    pub rss: Rss,
}

impl Queues {
    /// As many pairs as suit this host, times `factor` and up to `max_pairs`, with the host's key.
    pub fn new(factor: u16, max_pairs: u16, rx_entries: u16, tx_entries: u16) -> Self {
        let mut key = [0; KEY_LEN];
        // SAFETY: `key` has that many bytes, and no more than the host's key.
        let wanted = unsafe {
            sys::netdev_rss_key_fill(key.as_mut_ptr().cast(), KEY_LEN);
            sys::netif_get_num_default_rss_queues()
        };
        let pairs = u16::try_from(wanted)
            .unwrap_or(u16::MAX)
            .saturating_mul(factor)
            .min(max_pairs);
        let table = even_table(pairs);
        Self {
            pairs,
            classes: 1,
            aggregates: false,
            xdp: false,
            rx_entries,
            tx_entries,
            rss: Rss {
                key,
                table,
                udp_ports: [false; 2],
            },
        }
    }

    /// The number of the stack's transmit queue for a class of a channel.
    pub fn tx_index(&self, channel: u16, class: u8) -> u16 {
        u16::from(class)
            .saturating_mul(self.pairs)
            .saturating_add(channel)
    }

    /// How many transmit queues there are.
    pub fn tx_count(&self) -> u16 {
        self.tx_index(0, self.classes)
    }
}

fn even_table(pairs: u16) -> [u16; TABLE_LEN] {
    core::array::from_fn(|index| (index as u16).checked_rem(pairs).unwrap_or(0))
}

impl Shared {
    /// Tells the stack which queues there are.
    ///
    /// # Safety
    ///
    /// The caller holds RTNL, or the device is not registered.
    pub(crate) unsafe fn show_queues(&self, queues: &Queues) -> Result {
        let (dev, pairs, count) = (
            self.raw.as_ptr(),
            queues.pairs,
            u32::from(queues.tx_count()),
        );
        // SAFETY: The device is valid, and the caller vouches for its lock. The first call refuses
        // numbers for which there are no queues.
        unsafe {
            // No class may name a queue that is not there, even for a moment.
            let most = count.max((*dev).real_num_tx_queues);
            to_result(sys::netif_set_real_num_queues(dev, most, pairs.into()))?;
            // Classes that mqprio keeps in software have their own queues.
            for class in (0..queues.classes).filter(|_| self.offloads_classes.load(Relaxed)) {
                sys::netdev_set_tc_queue(dev, class, pairs, queues.tx_index(0, class));
            }
            to_result(sys::netif_set_real_num_queues(dev, count, pairs.into()))?;
            sys::rs_net_limit_cpu_map(dev, pairs);
            for (channel, slot) in (0..pairs).zip(&self.channels) {
                slot.napi
                    .show(dev, sys::netdev_queue_type_NETDEV_QUEUE_TYPE_RX, channel);
                for class in 0..queues.classes {
                    let index = queues.tx_index(channel, class);
                    slot.napi
                        .show(dev, sys::netdev_queue_type_NETDEV_QUEUE_TYPE_TX, index);
                }
            }
        }
        Ok(())
    }
}

impl Call<'_> {
    /// Gives the driver and the stack the queues that `change` makes of the present ones.
    ///
    /// # Safety
    ///
    /// The callback holds RTNL.
    pub(crate) unsafe fn change_queues(
        self,
        why: &mut Explanation<'_>,
        change: impl FnOnce(&mut Queues),
    ) -> Result {
        let old = self.ops.queues();
        let mut new = old;
        change(&mut new);
        // SAFETY: The caller holds RTNL.
        let show = |queues| unsafe { self.shared.show_queues(queues) };
        (show(&new).and_then(|()| self.ops.set_queues(&new, why)))
            .or_else(|error| show(&old).and(Err(error)))
    }
}

fn change_rss(call: Call<'_>, why: &mut Explanation<'_>, change: impl FnOnce(&mut Rss)) -> Result {
    let mut queues = call.ops.queues();
    change(&mut queues.rss);
    call.ops.set_queues(&queues, why)
}

pub(super) extern "C" fn key_len(_: *mut net_device) -> u32 {
    KEY_LEN as u32
}

pub(super) extern "C" fn table_len(_: *mut net_device) -> u32 {
    TABLE_LEN as u32
}

/// Which of [`Rss::udp_ports`] a kind of flow goes by.
fn udp_family(flow_type: u32) -> Option<usize> {
    [sys::UDP_V4_FLOW, sys::UDP_V6_FLOW]
        .iter()
        .position(|&udp| udp == flow_type)
}

fn hashed_fields(rss: &Rss, flow_type: u32) -> u32 {
    let has_udp_ports = udp_family(flow_type).and_then(|family| rss.udp_ports.get(family));
    match flow_type {
        sys::ETHER_FLOW => 0,
        sys::TCP_V4_FLOW | sys::TCP_V6_FLOW => ADDRESSES | PORTS,
        _ if has_udp_ports == Some(&true) => ADDRESSES | PORTS,
        _ => ADDRESSES,
    }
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

callbacks! {
    pub(super) fn get_channels(call, out: &mut sys::ethtool_channels) {
        out.max_combined = call.shared.config.max_pairs.into();
        out.combined_count = call.ops.queues().pairs.into();
    }

    pub(super) fn set_channels(call, new: &mut sys::ethtool_channels) -> Result {
        let (pairs, why) = (u16::try_from(new.combined_count)?, &mut call.why(None));
        let suits = pairs % 2 == 0 || !call.shared.config.needs_even_pairs;
        why.require(suits, fmt!("This port needs an even number of channels"))?;
        // SAFETY: The callback holds RTNL.
        unsafe {
            // The stack has checked that an administrator's table fits, and so do the rules.
            let keeps_table = sys::netif_is_rxfh_configured(call.dev().cast());
            call.change_queues(why, |queues| {
                queues.pairs = pairs;
                if !keeps_table {
                    queues.rss.table = even_table(pairs);
                }
            })
        }
    }

    pub(super) fn get_rings(
        call,
        out: &mut sys::ethtool_ringparam,
        _more: *mut sys::kernel_ethtool_ringparam,
        _extack: Extack<'_>,
    ) {
        let (most, queues) = (u32::from(*call.shared.config.ring_entries.end()), call.ops.queues());
        (out.rx_max_pending, out.tx_max_pending) = (most, most);
        (out.rx_pending, out.tx_pending) = (queues.rx_entries.into(), queues.tx_entries.into());
    }

    pub(super) fn set_rings(
        call,
        new: &mut sys::ethtool_ringparam,
        _more: *mut sys::kernel_ethtool_ringparam,
        extack: Extack<'_>,
    ) -> Result {
        let (least, why) = (*call.shared.config.ring_entries.start(), &mut call.why(extack));
        // The stack has checked the upper limit.
        let (rx_entries, tx_entries) = (new.rx_pending.try_into()?, new.tx_pending.try_into()?);
        let is_enough = rx_entries >= least && tx_entries >= least;
        why.require(is_enough, fmt!("A ring needs at least {least} entries"))?;
        call.ops.set_queues(&Queues { rx_entries, tx_entries, ..call.ops.queues() }, why)
    }

    pub(super) fn count(call) -> u32 {
        call.ops.queues().pairs.into()
    }

    pub(super) fn get_hashed_fields(call, out: &mut sys::ethtool_rxfh_fields) -> Result {
        out.data = hashed_fields(&call.ops.queues().rss, out.flow_type);
        Ok(())
    }

    pub(super) fn set_hashed_fields(
        call,
        new: &sys::ethtool_rxfh_fields,
        extack: Extack<'_>,
    ) -> Result {
        let why = &mut call.why(extack);
        let Some(family) = udp_family(new.flow_type) else {
            let is_same = new.data == hashed_fields(&call.ops.queues().rss, new.flow_type);
            return why.require(is_same, fmt!("Only the hash of UDP can be changed"));
        };
        let is_known = new.data & !PORTS == ADDRESSES && matches!(new.data & PORTS, 0 | PORTS);
        why.require(is_known, fmt!("The hash takes both addresses, and both ports or neither"))?;
        change_rss(call, why, |rss| {
            if let Some(has_ports) = rss.udp_ports.get_mut(family) {
                *has_ports = new.data & PORTS != 0;
            }
        })
    }

    pub(super) fn get_rss(call, out: &mut sys::ethtool_rxfh_param) -> Result {
        out.hfunc = sys::RS_NET_TOEPLITZ;
        // SAFETY: This is that callback.
        let (rss, (key, table)) = (call.ops.queues().rss, unsafe { parts(out) });
        if let Some(key) = key {
            *key = rss.key;
        }
        if let Some(table) = table {
            *table = rss.table.map(u32::from);
        }
        Ok(())
    }

    pub(super) fn set_rss(call, new: &mut sys::ethtool_rxfh_param, extack: Extack<'_>) -> Result {
        let why = &mut call.why(extack);
        if ![sys::ETH_RSS_HASH_NO_CHANGE as u8, sys::RS_NET_TOEPLITZ].contains(&new.hfunc) {
            return Err(why.fail(EOPNOTSUPP, fmt!("The only hash function is Toeplitz")));
        }
        // SAFETY: This is that callback.
        let (key, table) = unsafe { parts(new) };
        change_rss(call, why, |rss| {
            rss.key = key.map_or(rss.key, |key| *key);
            // The stack has checked that each entry names a queue.
            rss.table = table.map_or(rss.table, |table| table.map(|queue| queue as u16));
        })
    }
}

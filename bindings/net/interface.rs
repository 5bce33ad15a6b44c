// SPDX-License-Identifier: GPL-2.0-only

//! The `struct net_device` of an Ethernet port.

use crate::{
    dcb, log::DEFAULT_TOPICS, napi, ops::Ops, sys, tx::Sink, xdp, NetDevRef, RxCounters, SelfTest,
    TxCounters,
};
use core::{cell::UnsafeCell, ops::RangeInclusive, ptr::NonNull, sync::atomic::AtomicU32};
use kbase::pci::Function;
use kernel::{
    prelude::*,
    sync::{atomic::Atomic, Arc, SetOnce},
};

/// An Ethernet address.
pub type Mac = [u8; 6];

kernel::impl_flags!(
    /// What a device does for the stack.
    #[derive(Clone, Copy)]
    pub struct Offloads(u64);

    /// One of the [`Offloads`].
    #[derive(Clone, Copy)]
    pub enum Offload {
        /// It sends packets of several segments, from any address.
        ScatterGather = sys::RS_NET_F_SG | sys::RS_NET_F_HIGHDMA,
        /// It computes TCP and UDP checksums, over IPv4 and over IPv6 without extension headers.
        TxChecksum = sys::RS_NET_F_TX_CHECKSUM,
        /// It verifies TCP and UDP checksums.
        RxChecksum = sys::RS_NET_F_RX_CHECKSUM,
        /// It segments TCP packets of under 64 KiB (TSO), wherever it can compute their checksums.
        TcpSegmentation = sys::RS_NET_F_TSO,
        /// It reports a hash of each frame's flow.
        RxHash = sys::RS_NET_F_RX_HASH,
        /// It inserts 802.1Q tags.
        TxVlan = sys::RS_NET_F_TX_VLAN,
        /// It always strips 802.1Q tags.
        RxVlan = sys::RS_NET_F_RX_VLAN,
        /// It always drops the frames of VLANs that the stack has not asked for.
        VlanFilter = sys::RS_NET_F_VLAN_FILTER,
        /// It joins received TCP segments, so that the stack can cut them again.
        Aggregation = sys::RS_NET_F_GRO_HW,
        /// It does the same for the packets in VXLAN, GENEVE and GRE as for plain ones.
        Tunnels = sys::RS_NET_F_TUNNELS,
        /// It sends chosen flows to a queue, or drops them.
        FlowSteering = sys::RS_NET_F_NTUPLE,
        /// It has traffic classes, and takes `tc flower` rules if it steers flows.
        TrafficControl = sys::RS_NET_F_TC,
    }
);

/// What an interface starts with.
#[derive(Clone)]
pub struct Config {
    /// The permanent address.
    pub mac: Mac,
    /// The MTU.
    pub mtu: u32,
    /// The MTUs that the administrator may choose.
    pub mtu_range: RangeInclusive<u32>,
    /// The most channels.
    pub max_pairs: u16,
    /// Whether their number must be even.
    pub needs_even_pairs: bool,
    /// The most traffic classes.
    pub max_classes: u8,
    /// The most rules for flows.
    pub max_rules: u32,
    /// The largest MTU with which a frame fits into one receive buffer.
    pub single_buffer_mtu: u32,
    /// How far the rate of the PTP clock can be changed, in parts per billion, if there is one.
    pub max_drift_ppb: Option<i32>,
    /// The sizes of a ring that the administrator may choose.
    pub ring_entries: RangeInclusive<u16>,
    /// The lines of `ethtool -t`.
    pub self_tests: &'static [SelfTest],
    /// The most bytes of a dump.
    pub dump_len: u32,
    /// The offloads, all of which start enabled.
    pub offloads: Offloads,
}

/// The part of a channel that outlasts its rings.
#[derive(Default)]
pub(crate) struct ChannelSlot {
    pub(crate) counters: RxCounters,
    pub(crate) napi: napi::Slot,
}

/// The part of a transmit queue that outlasts its ring.
#[derive(Default)]
pub(crate) struct TxSlot {
    pub(crate) counters: TxCounters,
    /// Where packets go. The transmit lock of the queue guards this and what it points to.
    pub(crate) sink: UnsafeCell<Option<NonNull<dyn Sink>>>,
}

fn slots<T: Default>(count: u32) -> Result<KVec<T>> {
    let mut slots = KVec::with_capacity(count as usize, GFP_KERNEL)?;
    (0..count).try_for_each(|_| slots.push(T::default(), GFP_KERNEL))?;
    Ok(slots)
}

/// # Invariants
///
/// `raw` is a `net_device` that this value owns, with a receive queue for each of `channels` and a
/// transmit queue for each of `senders`. Once the value is in its `Arc`, the private area points to
/// it, and each channel's NAPI instance is added to it. Neither vector ever moves its elements.
pub(crate) struct Shared {
    pub(crate) raw: NonNull<sys::net_device>,
    pub(crate) channels: KVec<ChannelSlot>,
    pub(crate) senders: KVec<TxSlot>,
    pub(crate) config: Config,
    /// The `Registration` owns the object, and ends all callbacks before it lets go.
    pub(crate) ops: SetOnce<NonNull<dyn Ops>>,
    /// The messages to log, as a mask of [`crate::Topic`].
    pub(crate) topics: Atomic<u32>,
    /// How many counters `ethtool` was last told of.
    pub(crate) counters_listed: Atomic<usize>,
    /// The number of the PTP clock, or -1.
    pub(crate) clock_index: Atomic<i32>,
    /// The UDP port at which the device recognises each [`crate::UdpTunnel`], or zero.
    pub(crate) tunnel_ports: [AtomicU32; 2],
    /// Whether the stack's traffic classes are the device's.
    pub(crate) offloads_classes: Atomic<bool>,
    pub(crate) xdp: xdp::Program,
    #[cfg_attr(not(CONFIG_DCB), expect(dead_code))]
    pub(crate) dcb: dcb::Requests,
    pub(crate) parent: Function,
}

// SAFETY: The stack locks the `net_device`, each slot has its lock, RTNL guards `dcb`, `Ops` is
// `Sync`, and a `Sink` is `Send`.
unsafe impl Send for Shared {}
// SAFETY: As above.
unsafe impl Sync for Shared {}

/// `netdev_priv()`
#[inline]
fn private_area(dev: *mut sys::net_device) -> *mut *const Shared {
    dev.wrapping_byte_add(sys::RS_NET_PRIVATE_OFFSET).cast()
}

impl Shared {
    /// # Safety
    ///
    /// `dev` belongs to an [`Interface`] that lives for `'a`.
    #[inline]
    pub(crate) unsafe fn of<'a>(dev: *mut sys::net_device) -> &'a Self {
        // SAFETY: By the invariant, the private area points to the `Shared`.
        unsafe { &**private_area(dev) }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // SAFETY: The device is ours, and not registered, as a `Registration` would hold it. One
        // reference is the allocation's own; any other is a stray `NetDevRef`, and then it leaks.
        unsafe {
            if !kbase::log::warn_on(sys::netdev_refcnt_read(self.raw.as_ptr()) != 1) {
                sys::free_netdev(self.raw.as_ptr());
            }
        }
    }
}

/// A counted handle to an interface, registered or not. Drop the last one where it can sleep.
#[derive(Clone)]
pub struct Interface(pub(crate) Arc<Shared>);

impl Interface {
    /// Allocates an interface that has no carrier. `EINVAL` if the settings make no sense.
    pub fn new(parent: &Function, config: &Config) -> Result<Self> {
        if config.max_pairs == 0 || !config.mtu_range.contains(&config.mtu) {
            return Err(EINVAL);
        }
        let pairs = u32::from(config.max_pairs);
        let tx_queues = pairs * u32::from(config.max_classes.max(1));
        let (channels, senders) = (slots(pairs)?, slots(tx_queues)?);
        // SAFETY: The parent is valid, and the value below keeps it so.
        let dev = unsafe { sys::rs_net_alloc(parent.as_raw_device(), tx_queues, pairs) };
        let shared = Shared {
            raw: NonNull::new(dev).ok_or(ENOMEM)?,
            channels,
            senders,
            config: config.clone(),
            ops: SetOnce::new(),
            topics: Atomic::new(DEFAULT_TOPICS),
            counters_listed: Atomic::new(0),
            clock_index: Atomic::new(-1),
            tunnel_ports: Default::default(),
            offloads_classes: Atomic::new(false),
            xdp: xdp::Program::default(),
            dcb: dcb::Requests::default(),
            parent: parent.clone(),
        };
        let shared = Arc::new(shared, GFP_KERNEL)?;

        let features = config.offloads.0;
        let fixed = sys::RS_NET_F_RX_VLAN | sys::RS_NET_F_VLAN_FILTER;
        // SAFETY: Nothing else knows the device yet, and its private area holds one pointer.
        unsafe {
            *private_area(dev) = Arc::as_ptr(&shared);
            (*dev).min_mtu = *config.mtu_range.start();
            (*dev).max_mtu = *config.mtu_range.end();
            (*dev).features = features;
            (*dev).hw_features = features & !(fixed | sys::RS_NET_F_HIGHDMA);
            (*dev).vlan_features = features & !(fixed | sys::RS_NET_F_TX_VLAN);
            if config.offloads.contains(Offload::Tunnels) {
                (*dev).hw_enc_features = features & sys::RS_NET_F_INNER;
                (*dev).udp_tunnel_nic_info = crate::tunnels::info();
            }
            (*dev).xdp_features = sys::RS_NET_XDP_FEATURES;
            sys::rs_net_set_mtu(dev, config.mtu);
            sys::rs_net_set_mac(dev, config.mac.as_ptr());
            sys::rs_net_set_abilities(dev);
            sys::netif_carrier_off(dev);
            if config.offloads.contains(Offload::FlowSteering) {
                kernel::error::to_result(sys::netif_enable_cpu_rmap(dev, pairs))?;
            }
        }
        for (index, channel) in (0..).zip(&shared.channels) {
            // SAFETY: The slot is new. It stays in place until `free_netdev()` has removed it.
            unsafe { channel.napi.add(dev, index) };
        }
        Ok(Self(shared))
    }

    pub(crate) fn as_raw(&self) -> *mut sys::net_device {
        self.0.raw.as_ptr()
    }

    /// A reference for other subsystems. Unregistering waits until it is dropped.
    pub fn netdev(&self) -> NetDevRef {
        // SAFETY: The device is an Ethernet one, and is not freed while it has references.
        unsafe { NetDevRef::from_raw(self.0.raw.cast()) }
    }

    /// Tells the stack whether there is a link. Any context.
    pub fn set_carrier(&self, up: bool) {
        // SAFETY: The device is valid. Neither call needs it to be registered.
        unsafe {
            if up {
                sys::netif_carrier_on(self.as_raw())
            } else {
                sys::netif_carrier_off(self.as_raw())
            }
        }
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! The `struct net_device` of an Ethernet port.

use crate::{log::DEFAULT_TOPICS, napi, ops::Ops, stats::Traffic, sys, tx::Sink, NetDevRef};
use core::{cell::UnsafeCell, ops::RangeInclusive, ptr::NonNull};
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
    /// The most queues in each direction.
    pub max_pairs: u16,
    /// The sizes of a ring that the administrator may choose.
    pub ring_entries: RangeInclusive<u16>,
    /// The names of the driver's own counters.
    pub counters: &'static [&'static str],
    /// The offloads, all of which start enabled.
    pub offloads: Offloads,
}

/// The part of a channel that outlasts its rings.
#[derive(Default)]
pub(crate) struct Lane {
    pub(crate) rx: Traffic,
    pub(crate) tx: Traffic,
    /// Where packets go. The transmit lock of the queue guards this and what it points to.
    pub(crate) sink: UnsafeCell<Option<NonNull<dyn Sink>>>,
    pub(crate) napi: napi::Slot,
}

/// # Invariants
///
/// `raw` is a `net_device` that this value owns, with as many transmit queues as `lanes`. Once the
/// value is in its `Arc`, the private area points to it, and each lane's NAPI instance is added to
/// it. `lanes` never moves its elements.
pub(crate) struct Shared {
    pub(crate) raw: NonNull<sys::net_device>,
    pub(crate) lanes: KVec<Lane>,
    pub(crate) config: Config,
    /// The `Registration` owns the object, and ends all callbacks before it lets go.
    pub(crate) ops: SetOnce<NonNull<dyn Ops>>,
    /// The messages to log, as a mask of [`crate::Topic`].
    pub(crate) topics: Atomic<u32>,
    _parent: Function,
}

// SAFETY: The stack locks the `net_device`, each lane has its lock, `Ops` is `Sync`, and a `Sink`
// is `Send`.
unsafe impl Send for Shared {}
// SAFETY: As above.
unsafe impl Sync for Shared {}

impl Shared {
    /// # Safety
    ///
    /// `dev` belongs to an [`Interface`] that lives for `'a`.
    pub(crate) unsafe fn of<'a>(dev: *mut sys::net_device) -> &'a Self {
        // SAFETY: By the invariant, the private area points to the `Shared`.
        unsafe { &*(*sys::rs_net_private(dev)).cast() }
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
        let mut lanes = KVec::with_capacity(config.max_pairs.into(), GFP_KERNEL)?;
        for _ in 0..config.max_pairs {
            lanes.push(Lane::default(), GFP_KERNEL)?;
        }
        // SAFETY: The parent is valid, and `_parent` keeps it so.
        let dev = unsafe { sys::rs_net_alloc(parent.as_raw_device(), config.max_pairs.into()) };
        let shared = Shared {
            raw: NonNull::new(dev).ok_or(ENOMEM)?,
            lanes,
            config: config.clone(),
            ops: SetOnce::new(),
            topics: Atomic::new(DEFAULT_TOPICS),
            _parent: parent.clone(),
        };
        let shared = Arc::new(shared, GFP_KERNEL)?;

        let features = config.offloads.0;
        let fixed = sys::RS_NET_F_RX_VLAN | sys::RS_NET_F_VLAN_FILTER;
        // SAFETY: Nothing else knows the device yet, and its private area holds one pointer.
        unsafe {
            *sys::rs_net_private(dev) = Arc::as_ptr(&shared).cast_mut().cast();
            (*dev).min_mtu = *config.mtu_range.start();
            (*dev).max_mtu = *config.mtu_range.end();
            (*dev).features = features;
            (*dev).hw_features = features & !(fixed | sys::RS_NET_F_HIGHDMA);
            (*dev).vlan_features = features & !(fixed | sys::RS_NET_F_TX_VLAN);
            sys::rs_net_set_mtu(dev, config.mtu);
            sys::rs_net_set_mac(dev, config.mac.as_ptr());
            sys::rs_net_allow_live_mac_change(dev);
            sys::netif_carrier_off(dev);
        }
        for lane in &shared.lanes {
            // SAFETY: The slot is new. It stays in place until `free_netdev()` has removed it.
            unsafe { lane.napi.add(dev) };
        }
        Ok(Self(shared))
    }

    pub(crate) fn as_raw(&self) -> *mut sys::net_device {
        self.0.raw.as_ptr()
    }

    pub(crate) fn lane(&self, queue: u16) -> Result<&Lane> {
        self.0.lanes.get(usize::from(queue)).ok_or(EINVAL)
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

// SPDX-License-Identifier: GPL-2.0-only

//! The stack's calls to a driver, other than those that carry packets.

use crate::{
    ethtool, interface::Shared, sys, tx, uppers::Notifier, DeviceStats, Ethtool, Interface, Mac,
    Upper,
};
use core::{mem::MaybeUninit, ptr::NonNull};
use kbase::cfi;
use kernel::{
    container_of,
    error::{from_result, to_result},
    prelude::*,
    sync::Arc,
};

/// A driver's side of an [`Interface`]. Calls may hold the RTNL lock, and all but one may sleep.
pub trait Ops: Ethtool + Send + Sync {
    /// The administrator sets the interface up.
    fn open(&self) -> Result;

    /// The administrator sets it down, or it is being unregistered.
    fn stop(&self);

    /// Takes a new, valid address, which the interface already shows. An error restores the old.
    fn set_mac(&self, mac: Mac) -> Result;

    /// Takes a new MTU within the range, in the same way.
    fn set_mtu(&self, mtu: u32) -> Result;

    /// Chooses which frames to receive. After an error the stack tries again.
    fn set_rx_mode(&self, mode: &RxMode<'_>) -> Result;

    /// Starts to receive a VLAN, given [`crate::Offload::VlanFilter`].
    fn add_vlan(&self, id: u16) -> Result;

    /// Stops receiving a VLAN.
    fn remove_vlan(&self, id: u16);

    /// Takes the interfaces on top that have other addresses, whenever those may have changed.
    fn set_uppers(&self, uppers: &[Upper]) -> Result;

    /// The device's counts, as of a moment ago. Must not sleep.
    fn device_stats(&self) -> DeviceStats;
}

/// The frames that an interface wants, besides broadcasts and those to its own address.
pub struct RxMode<'a> {
    /// All frames.
    pub promiscuous: bool,
    /// All multicasts.
    pub all_multicast: bool,
    groups: &'a sys::netdev_hw_addr_list,
}

impl RxMode<'_> {
    /// The multicast addresses.
    pub fn groups(&self) -> impl Iterator<Item = Mac> + '_ {
        let mut node = self.groups.list.next;
        (0..self.groups.count).filter_map(move |_| {
            // SAFETY: The list is a snapshot that is ours for the callback, with `count` entries.
            let entry = unsafe { &*container_of!(node, sys::netdev_hw_addr, list) };
            node = entry.list.next;
            entry.addr.first_chunk().copied()
        })
    }
}

/// Keeps an interface visible to the system. Dropping it takes the RTNL lock, stops the interface
/// and waits for every [`crate::NetDevRef`].
///
/// # Invariants
///
/// The interface is registered, with `_ops` as its callbacks.
pub struct Registration {
    uppers: Option<Pin<KBox<Notifier>>>,
    interface: Interface,
    _ops: Arc<dyn Ops>,
}

impl Interface {
    /// Registers the interface, which can be tried once. Takes the RTNL lock.
    ///
    /// This and dropping the result also wait for namespaces that are being deleted, which may
    /// reload a devlink instance. So hold no lock that a reload takes.
    pub fn register(&self, ops: Arc<dyn Ops>) -> Result<Registration> {
        if !self.0.ops.populate(NonNull::from(&*ops)) {
            return Err(EBUSY);
        }
        let (dev, pairs) = (self.as_raw(), ops.queues().pairs.into());
        // SAFETY: The device was never registered, and only this call got past `populate`.
        to_result(unsafe {
            to_result(sys::netif_set_real_num_queues(dev, pairs, pairs))?;
            (*dev).netdev_ops = NETDEV_OPS;
            (*dev).ethtool_ops = ethtool::OPS;
            sys::register_netdev(dev)
        })?;
        let mut registration = Registration {
            uppers: None,
            interface: self.clone(),
            _ops: ops,
        };
        // SAFETY: The registration drops the notifier before its `Ops`.
        registration.uppers = Some(unsafe { Notifier::register(self) }?);
        Ok(registration)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.uppers = None;
        // SAFETY: The device is registered by the invariant.
        unsafe { sys::unregister_netdev(self.interface.as_raw()) };
    }
}

const NETDEV_OPS: &sys::net_device_ops = &sys::net_device_ops {
    ndo_open: Some(open),
    ndo_stop: Some(stop),
    ndo_start_xmit: Some(cfi::as_generated(
        tx::start_xmit as unsafe extern "C" fn(_, _) -> _,
    )),
    ndo_set_rx_mode_async: Some(set_rx_mode),
    ndo_vlan_rx_add_vid: Some(add_vlan),
    ndo_vlan_rx_kill_vid: Some(remove_vlan),
    ndo_set_mac_address: Some(set_mac),
    ndo_validate_addr: Some(sys::eth_validate_addr),
    ndo_change_mtu: Some(set_mtu),
    ndo_get_stats64: Some(stats),
    // SAFETY: The other fields are optional functions.
    ..unsafe { MaybeUninit::zeroed().assume_init() }
};

/// # Safety
///
/// The caller is a callback of `dev`, which an [`Interface`] registered, and `'a` ends within it.
pub(crate) unsafe fn ops_of<'a>(dev: *mut sys::net_device) -> Result<&'a dyn Ops> {
    // SAFETY: The `Registration` holds both objects until the last callback has returned.
    unsafe { Ok(Shared::of(dev).ops.as_ref().ok_or(ENODEV)?.as_ref()) }
}

/// # Safety
///
/// Only the stack calls this, as `ndo_open`.
unsafe extern "C" fn open(dev: *mut sys::net_device) -> c_int {
    // SAFETY: This is a callback of `dev`.
    from_result(|| unsafe { ops_of(dev) }?.open().map(|()| 0))
}

/// # Safety
///
/// Only the stack calls this, as `ndo_stop`.
unsafe extern "C" fn stop(dev: *mut sys::net_device) -> c_int {
    // SAFETY: This is a callback of `dev`.
    if let Ok(ops) = unsafe { ops_of(dev) } {
        ops.stop();
    }
    0
}

/// # Safety
///
/// Only the stack calls this, as `ndo_set_rx_mode_async`.
unsafe extern "C" fn set_rx_mode(
    dev: *mut sys::net_device,
    _unicast: *mut sys::netdev_hw_addr_list,
    multicast: *mut sys::netdev_hw_addr_list,
) -> c_int {
    // SAFETY: This is a callback of `dev`, and the list is its own until it returns.
    let (ops, flags, groups) = unsafe { (ops_of(dev), sys::rs_net_flags(dev), &*multicast) };
    // Without `IFF_UNICAST_FLT`, further unicast addresses turn promiscuous mode on.
    let mode = RxMode {
        promiscuous: flags & sys::net_device_flags_IFF_PROMISC != 0,
        all_multicast: flags & sys::net_device_flags_IFF_ALLMULTI != 0,
        groups,
    };
    from_result(|| ops?.set_rx_mode(&mode).map(|()| 0))
}

/// # Safety
///
/// Only the stack calls this, as `ndo_vlan_rx_add_vid`.
unsafe extern "C" fn add_vlan(dev: *mut sys::net_device, _protocol: u16, id: u16) -> c_int {
    // SAFETY: This is a callback of `dev`.
    from_result(|| unsafe { ops_of(dev) }?.add_vlan(id).map(|()| 0))
}

/// # Safety
///
/// Only the stack calls this, as `ndo_vlan_rx_kill_vid`.
unsafe extern "C" fn remove_vlan(dev: *mut sys::net_device, _protocol: u16, id: u16) -> c_int {
    // SAFETY: This is a callback of `dev`.
    if let Ok(ops) = unsafe { ops_of(dev) } {
        ops.remove_vlan(id);
    }
    0
}

/// # Safety
///
/// Only the stack calls this, as `ndo_set_mac_address`.
unsafe extern "C" fn set_mac(dev: *mut sys::net_device, address: *mut c_void) -> c_int {
    from_result(|| {
        // SAFETY: This is a callback of `dev`, under the lock that guards its address, which has
        // six bytes. `eth_mac_addr()` takes the same arguments, and validates the address.
        let (ops, old, new) = unsafe {
            let old = (*dev).dev_addr.cast::<Mac>().read();
            to_result(sys::eth_mac_addr(dev, address))?;
            (ops_of(dev)?, old, (*dev).dev_addr.cast::<Mac>().read())
        };
        ops.set_mac(new)
            // SAFETY: As above.
            .inspect_err(|_| unsafe { sys::rs_net_set_mac(dev, old.as_ptr()) })
            .map(|()| 0)
    })
}

/// # Safety
///
/// Only the stack calls this, as `ndo_change_mtu`.
unsafe extern "C" fn set_mtu(dev: *mut sys::net_device, mtu: c_int) -> c_int {
    from_result(|| {
        let mtu = u32::try_from(mtu)?;
        // SAFETY: This is a callback of `dev`, under the lock that guards its MTU.
        let (ops, old) = unsafe { (ops_of(dev)?, (*dev).mtu) };
        // SAFETY: As above.
        let show = |mtu| unsafe { sys::rs_net_set_mtu(dev, mtu) };
        show(mtu);
        ops.set_mtu(mtu).inspect_err(|_| show(old)).map(|()| 0)
    })
}

/// # Safety
///
/// Only the stack calls this, as `ndo_get_stats64`.
unsafe extern "C" fn stats(dev: *mut sys::net_device, total: *mut sys::rtnl_link_stats64) {
    // SAFETY: This is a callback of `dev`, and `total` is zeroed and its own until it returns.
    let (shared, ops, total) = unsafe { (Shared::of(dev), ops_of(dev), &mut *total) };
    if let Ok(ops) = ops {
        ops.device_stats().show(total);
    }
    for lane in &shared.lanes {
        lane.rx.add_to_rx(total);
        lane.tx.add_to_tx(total);
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! The stack's calls to a driver, other than those that carry packets.

use crate::{
    callback::callbacks,
    clock::{self, PtpClock},
    dcb::Dcb,
    ethtool, stats,
    sys::{self, net_device},
    tc, tunnels, tx,
    uppers::Notifier,
    xdp, Clock, DeviceStats, Ethtool, Interface, Mac, Steering, UdpTunnel, Upper,
};
use core::{mem::MaybeUninit, ptr::NonNull};
use kbase::cfi;
use kernel::{container_of, error::to_result, prelude::*, sync::Arc};

/// A driver's side of an [`Interface`]. Calls may hold the RTNL lock, and all but one may sleep.
pub trait Ops: Clock + Dcb + Ethtool + Steering + Send + Sync {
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

    /// Takes the UDP port of a kind of tunnel, given [`crate::Offload::Tunnels`]. Zero is none.
    fn set_tunnel_port(&self, tunnel: UdpTunnel, port: u16) -> Result;

    /// The device's counts, as of a moment ago. Must not sleep.
    fn device_stats(&self) -> DeviceStats;
}

/// The frames that an interface wants, besides broadcasts and those to its own address.
pub struct RxMode<'a> {
    /// All frames.
    pub promiscuous: bool,
    /// All multicasts.
    pub all_multicast: bool,
    unicast: &'a sys::netdev_hw_addr_list,
    groups: &'a sys::netdev_hw_addr_list,
}

fn addresses(list: &sys::netdev_hw_addr_list) -> impl Iterator<Item = Mac> + '_ {
    let mut node = list.list.next;
    (0..list.count).filter_map(move |_| {
        // SAFETY: The list is a snapshot that is ours for the callback, with `count` entries.
        let entry = unsafe { &*container_of!(node, sys::netdev_hw_addr, list) };
        node = entry.list.next;
        entry.addr.first_chunk().copied()
    })
}

impl RxMode<'_> {
    /// The further unicast addresses.
    pub fn unicast(&self) -> impl Iterator<Item = Mac> + '_ {
        addresses(self.unicast)
    }

    /// The multicast addresses.
    pub fn groups(&self) -> impl Iterator<Item = Mac> + '_ {
        addresses(self.groups)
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
    _clock: Option<PtpClock>,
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
        // SAFETY: `ops` is the interface's, and is dropped after the clock.
        let _clock = unsafe { PtpClock::register(self) }?;
        let dev = self.as_raw();
        // SAFETY: The device was never registered, and only this call got past `populate`.
        to_result(unsafe {
            self.0.show_queues(&ops.queues())?;
            (*dev).netdev_ops = NETDEV_OPS;
            (*dev).ethtool_ops = ethtool::OPS;
            (*dev).stat_ops = stats::OPS;
            #[cfg(CONFIG_DCB)]
            {
                (*dev).dcbnl_ops = crate::dcb::OPS;
            }
            sys::register_netdev(dev)
        })?;
        let mut registration = Registration {
            uppers: None,
            interface: self.clone(),
            _clock,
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
    ndo_get_stats64: Some(stats::totals),
    ndo_fix_features: Some(fix_features),
    ndo_set_features: Some(set_features),
    ndo_features_check: Some(tunnels::check_features),
    ndo_setup_tc: Some(cfi::as_generated(
        tc::set_up as unsafe extern "C" fn(_, _, _) -> _,
    )),
    #[cfg(CONFIG_RFS_ACCEL)]
    ndo_rx_flow_steer: Some(crate::flows::follow),
    ndo_bpf: Some(xdp::command),
    ndo_xdp_xmit: Some(xdp::transmit),
    ndo_hwtstamp_get: Some(clock::get_stamping),
    ndo_hwtstamp_set: Some(clock::set_stamping),
    // SAFETY: The other fields are optional functions.
    ..unsafe { MaybeUninit::zeroed().assume_init() }
};

callbacks! {
    fn open(call) -> Result {
        call.ops.open()
    }

    fn stop(call) -> c_int {
        call.ops.stop();
        0
    }

    fn set_rx_mode(
        call,
        unicast: &mut sys::netdev_hw_addr_list,
        groups: &mut sys::netdev_hw_addr_list,
    ) -> Result {
        // SAFETY: The device is valid.
        let flags = unsafe { sys::rs_net_flags(call.dev()) };
        call.ops.set_rx_mode(&RxMode {
            promiscuous: flags & sys::net_device_flags_IFF_PROMISC != 0,
            all_multicast: flags & sys::net_device_flags_IFF_ALLMULTI != 0,
            unicast,
            groups,
        })
    }

    fn add_vlan(call, _protocol: u16, id: u16) -> Result {
        call.ops.add_vlan(id)
    }

    fn remove_vlan(call, _protocol: u16, id: u16) -> c_int {
        call.ops.remove_vlan(id);
        0
    }

    fn set_mac(call, address: *mut c_void) -> Result {
        let dev = call.dev();
        // SAFETY: The callback holds the lock that guards the device's address, which has six
        // bytes. `eth_mac_addr()` takes the same arguments, and validates the address.
        let (old, new) = unsafe {
            let old = (*dev).dev_addr.cast::<Mac>().read();
            to_result(sys::eth_mac_addr(dev, address))?;
            (old, (*dev).dev_addr.cast::<Mac>().read())
        };
        // SAFETY: As above.
        call.ops.set_mac(new).inspect_err(|_| unsafe { sys::rs_net_set_mac(dev, old.as_ptr()) })
    }

    fn set_mtu(call, mtu: c_int) -> Result {
        let (dev, mtu) = (call.dev(), u32::try_from(mtu)?);
        // SAFETY: The callback holds RTNL, which guards the MTU and the features.
        unsafe {
            let old = (*dev).mtu;
            sys::rs_net_set_mtu(dev, mtu);
            call.ops.set_mtu(mtu).inspect_err(|_| sys::rs_net_set_mtu(dev, old))?;
            sys::netdev_update_features(dev);
        }
        Ok(())
    }

    fn fix_features(call, features: u64) -> u64 {
        // SAFETY: The callback holds RTNL, which guards the MTU.
        let fits = unsafe { (*call.dev()).mtu } <= call.shared.config.single_buffer_mtu;
        // An XDP program must see each frame as it was sent.
        let may_join = fits && features & sys::RS_NET_F_GRO != 0 && !call.shared.xdp.is_attached();
        if may_join { features } else { features & !sys::RS_NET_F_GRO_HW }
    }

    fn set_features(call, features: u64) -> Result {
        let (aggregates, queues) = (features & sys::RS_NET_F_GRO_HW != 0, call.ops.queues());
        if aggregates == queues.aggregates {
            return Ok(());
        }
        call.ops.set_queues(&crate::Queues { aggregates, ..queues }, &mut call.why(None))
    }
}

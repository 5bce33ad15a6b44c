// SPDX-License-Identifier: GPL-2.0-only

//! The interfaces on top of a port's: VLANs, macvlans, bonds, bridges, and theirs in turn.
//!
//! The port's list of unicast addresses does not serve: a bridge turns promiscuous mode on instead
//! of adding its own, and a bridge's static entries are no interface's address.

use crate::{callback::Call, sys, Interface, Mac, Topic};
use kernel::{
    container_of,
    error::{from_result, to_result},
    prelude::*,
    types::Opaque,
};

/// An interface on top of the port's that is up, and whose address is not the port's.
pub struct Upper {
    /// Its address, which others may have too.
    pub mac: Mac,
    name: [u8; sys::IFNAMSIZ as usize],
}

impl Upper {
    /// Its name, in whichever namespace it is.
    pub fn name(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.name).unwrap_or_default()
    }
}

struct Walk {
    own: Mac,
    found: KVVec<Upper>,
}

impl Walk {
    /// # Safety
    ///
    /// `upper` is valid, the caller holds RTNL, and `context` has the only pointer to a `Walk`.
    unsafe extern "C" fn visit(
        upper: *mut sys::net_device,
        context: *mut sys::netdev_nested_priv,
    ) -> c_int {
        // SAFETY: The caller vouches for both pointers. RTNL guards these fields, and every
        // interface has room for an Ethernet address.
        let (this, is_up, address_len, upper) = unsafe {
            (
                &mut *(*context).data.cast::<Self>(),
                sys::rs_net_flags(upper) & sys::net_device_flags_IFF_UP != 0,
                usize::from((*upper).addr_len),
                Upper {
                    mac: (*upper).dev_addr.cast::<Mac>().read(),
                    name: (*upper).name,
                },
            )
        };
        from_result(|| {
            if is_up && address_len == size_of::<Mac>() && upper.mac != this.own {
                this.found.push(upper, GFP_KERNEL)?;
            }
            Ok(0)
        })
    }
}

/// # Safety
///
/// `dev` is a valid Ethernet interface, and the caller holds RTNL.
unsafe fn uppers_of(dev: *mut sys::net_device) -> Result<KVVec<Upper>> {
    let mut walk = Walk {
        // SAFETY: The address has six bytes, and RTNL guards it.
        own: unsafe { (*dev).dev_addr.cast::<Mac>().read() },
        found: KVVec::new(),
    };
    let mut context = sys::netdev_nested_priv {
        flags: 0,
        data: (&raw mut walk).cast(),
    };
    // SAFETY: RTNL keeps the lists as RCU would, and lets `visit` sleep.
    to_result(unsafe { sys::netdev_walk_all_upper_dev_rcu(dev, Some(Walk::visit), &mut context) })?;
    Ok(walk.found)
}

/// Calls [`crate::Ops::set_uppers`] until it is dropped.
///
/// # Invariants
///
/// `block` is registered.
#[pin_data(PinnedDrop)]
pub(crate) struct Notifier {
    interface: Interface,
    #[pin]
    block: Opaque<sys::notifier_block>,
}

// SAFETY: RTNL guards `block`, and any thread may unregister it.
unsafe impl Send for Notifier {}
// SAFETY: A shared reference gives access to nothing.
unsafe impl Sync for Notifier {}

impl Notifier {
    /// Takes RTNL. The stack reports the interfaces that are up already.
    ///
    /// # Safety
    ///
    /// The interface's `Ops` outlive the result.
    pub(crate) unsafe fn register(interface: &Interface) -> Result<Pin<KBox<Self>>> {
        let notifier = try_pin_init!(Self {
            interface: interface.clone(),
            // SAFETY: The slot is valid for writes, and pinned until `drop` unregisters it.
            // `interface`, which `notify` reads, has been initialised.
            block <- Opaque::try_ffi_init(|slot: *mut sys::notifier_block| unsafe {
                slot.write(sys::notifier_block {
                    notifier_call: Some(Self::notify),
                    ..Default::default()
                });
                to_result(sys::register_netdevice_notifier(slot))
            }),
        });
        KBox::pin_init(notifier, GFP_KERNEL)
    }

    /// # Safety
    ///
    /// Only the stack calls this, for the `block` of a `Notifier`.
    unsafe extern "C" fn notify(
        block: *mut sys::notifier_block,
        event: c_ulong,
        info: *mut c_void,
    ) -> c_int {
        // SAFETY: `block` is within a `Notifier`, whose `interface` is set while it is registered.
        let interface =
            unsafe { &(*container_of!(Opaque::cast_from(block), Self, block)).interface };
        let dev = interface.as_raw();
        // SAFETY: The device is valid, these events come under RTNL, and the caller of `register`
        // vouched for the `Ops`.
        let outcome = unsafe {
            if !sys::rs_net_changes_uppers(dev, event, info) {
                return sys::NOTIFY_DONE as c_int;
            }
            uppers_of(dev).and_then(|uppers| Call::new(dev).ops.set_uppers(&uppers))
        };
        if let Err(error) = outcome {
            interface.warn(
                Topic::Driver,
                fmt!("cannot follow the addresses of upper interfaces: {error:?}"),
            );
        }
        sys::NOTIFY_OK as c_int
    }
}

#[pinned_drop]
impl PinnedDrop for Notifier {
    fn drop(self: Pin<&mut Self>) {
        // SAFETY: `block` is registered by the invariant. No call outlasts this, which takes RTNL.
        unsafe { sys::unregister_netdevice_notifier(self.block.get()) };
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! The counted handle that every user of the PCI function holds, and that unbinding waits for.

use super::config::Changes;
use crate::{sync::Completion, sys};
use core::ptr::NonNull;
use kernel::{
    device::{self, Core},
    error::to_result,
    new_mutex, pci,
    prelude::*,
    sync::{aref::ARef, Mutex, MutexGuard, Refcount},
    time::Delta,
};

/// How often unbinding complains while it waits for a handle.
const COMPLAINT_INTERVAL: Delta = Delta::from_secs(20);

#[pin_data]
struct Shared {
    pdev: ARef<pci::Device>,
    /// Counts the [`Function`]s, and one for the [`Binding`].
    users: Refcount,
    #[pin]
    unused: Completion,
    /// Serialises a reset with changes to the configuration that it restores.
    #[pin]
    config: Mutex<Changes>,
}

/// Keeps a device enabled. Dropping it waits for every [`Function`].
///
/// # Invariants
///
/// The pointer is from a `Pin<KBox<Shared>>` that this value owns, with one count of `users`. The
/// device is enabled, and its regions are reserved if `reserved` says so.
pub(super) struct Binding {
    shared: NonNull<Shared>,
    reserved: bool,
}

// SAFETY: `Shared` is `Send` and `Sync`.
unsafe impl Send for Binding {}

impl Binding {
    /// Enables the device and reserves its BARs.
    ///
    /// # Safety
    ///
    /// The result is dropped while the driver is bound, and before the device's managed resources
    /// are released. Its MSI state is one of them.
    pub(super) unsafe fn new(pdev: &pci::Device<Core<'_>>) -> Result<Self> {
        let shared = pin_init!(Shared {
            pdev: pdev.into(),
            users: Refcount::new(1),
            unused <- Completion::new(),
            config <- new_mutex!(Changes::default()),
        });
        let shared = KBox::pin_init(shared, GFP_KERNEL)?;
        pdev.enable_device_mem()?;
        let mut binding = Self {
            // SAFETY: The value stays in its box until `drop`.
            shared: NonNull::from(KBox::leak(unsafe { Pin::into_inner_unchecked(shared) })),
            reserved: false,
        };

        let pdev = raw(pdev);
        // SAFETY: The device is valid. During a bus callback it has a driver, whose name outlives
        // the binding.
        to_result(unsafe { sys::pci_request_regions(pdev, (*(*pdev).dev.driver).name) })?;
        binding.reserved = true;
        // Save the configuration that every reset restores. What the PCI core saved may have the
        // BARs turned off.
        // SAFETY: The device is valid, and nothing else changes its configuration yet.
        to_result(unsafe { sys::pci_save_state(pdev) })?;
        Ok(binding)
    }

    pub(super) fn function(&self) -> Function {
        // SAFETY: The pointer is valid by the invariant, and our own count keeps `users` above
        // zero.
        unsafe { self.shared.as_ref() }.users.inc();
        Function(self.shared)
    }
}

impl Drop for Binding {
    fn drop(&mut self) {
        // The next probe saves what it finds.
        self.function().restore_if_lost();
        // SAFETY: The pointer is valid by the invariant.
        let shared = unsafe { self.shared.as_ref() };
        if !shared.users.dec_and_test() {
            while shared.unused.wait_timeout(COMPLAINT_INTERVAL).is_err() {
                dev_warn!(shared.pdev, "waiting for the device to become free\n");
            }
        }
        let pdev = raw(&shared.pdev);
        // SAFETY: This undoes what the invariant states. No `Function` is left to use the device
        // or the box, and `complete()` is done with a completion before its waiter returns.
        unsafe {
            if self.reserved {
                sys::pci_release_regions(pdev);
            }
            sys::pci_disable_device(pdev);
            drop(KBox::from_raw(self.shared.as_ptr()));
        }
    }
}

fn raw(pdev: &pci::Device) -> *mut sys::pci_dev {
    // `pci::Device` is a transparent wrapper of an `Opaque`.
    core::ptr::from_ref(pdev).cast_mut().cast()
}

/// An enabled PCI function with its BARs reserved.
///
/// Unbinding the driver does not finish while a clone exists. So mappings, DMA memory and
/// interrupts that hold one are always released while the driver is bound.
///
/// # Invariants
///
/// The pointer is to a `Shared` in which this value holds one count of `users`.
pub struct Function(NonNull<Shared>);

// SAFETY: `Shared` is `Send` and `Sync`, and its count is atomic.
unsafe impl Send for Function {}
// SAFETY: As above.
unsafe impl Sync for Function {}

impl Function {
    fn shared(&self) -> &Shared {
        // SAFETY: Our count keeps `Binding` from freeing the value.
        unsafe { self.0.as_ref() }
    }

    pub(crate) fn lock_config(&self) -> MutexGuard<'_, Changes> {
        self.shared().config.lock()
    }

    /// The `struct pci_dev`, valid while `self` lives.
    #[inline]
    pub fn as_raw(&self) -> *mut sys::pci_dev {
        raw(self.pci())
    }

    /// The `struct device`, which may be used for DMA while `self` lives.
    #[inline]
    pub fn as_raw_device(&self) -> *mut sys::device {
        // `device::Device` is a transparent wrapper of an `Opaque`.
        core::ptr::from_ref(self.device()).cast_mut().cast()
    }

    /// The device as the kernel crate knows it.
    #[inline]
    pub fn pci(&self) -> &pci::Device {
        &self.shared().pdev
    }

    /// The generic device.
    #[inline]
    pub fn device(&self) -> &device::Device {
        self.pci().as_ref()
    }

    /// The address as text, such as `0000:01:00.0`.
    pub fn name(&self) -> &CStr {
        self.device().name()
    }

    /// The address as a number: the domain above the bus, slot and function.
    pub fn address(&self) -> u32 {
        // SAFETY: The device is valid.
        let domain = unsafe { sys::rs_base_pci_domain(self.as_raw()) };
        (domain.unsigned_abs() << 16) | u32::from(self.pci().dev_id())
    }

    /// The NUMA node, or -1.
    pub fn numa_node(&self) -> i32 {
        // SAFETY: The device is valid.
        unsafe { sys::rs_base_dev_node(self.as_raw_device()) }
    }
}

impl AsRef<device::Device> for Function {
    fn as_ref(&self) -> &device::Device {
        self.device()
    }
}

impl Clone for Function {
    fn clone(&self) -> Self {
        self.shared().users.inc();
        Self(self.0)
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        if self.shared().users.dec_and_test() {
            self.shared().unused.complete();
        }
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! A PCI driver with the callbacks that the kernel crate leaves out.

use super::function::Binding;
use crate::{dma::Domain, sys};
use core::marker::PhantomData;
use kernel::{
    device::{Core, CoreInternal},
    driver::{DriverLayout, RegistrationOps},
    pci,
    prelude::*,
    types::Opaque,
};

/// What the PCI core is doing to a function behind its driver's back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Disruption {
    /// Someone is about to reset the function, which still works. `Over` follows.
    Reset,
    /// The function or its link has reported an error. `Over` or `Lost` follows.
    Error,
    /// The function can be used again, with its configuration restored.
    Over,
    /// The function will not come back.
    Lost,
}

/// A driver's data for one device. Unbinding drops it, and waits for every [`super::Function`].
pub trait Driver: Send + Sized + 'static {
    /// What [`Self::ID_TABLE`] says of a device.
    type IdInfo: 'static;

    /// The devices to drive.
    const ID_TABLE: pci::IdTable<Self::IdInfo>;

    /// The number of address bits that they use for DMA.
    const DMA_ADDRESS_BITS: u32;

    /// What to call a device that is not in the table, in the line that refuses it.
    fn describe_unknown(vendor: pci::Vendor, device: u16) -> &'static str;

    /// Takes over an enabled device.
    fn probe(dma: Domain, info: &Self::IdInfo) -> Result<Self>;

    /// Stops the device before a reboot or kexec. The data is not dropped.
    fn shutdown(&self);

    /// Called with the device lock held. May sleep.
    fn disrupted(&self, disruption: Disruption);
}

/// The data of a bound device. The fields are dropped in this order.
pub struct Bound<T> {
    driver: T,
    _binding: Binding,
}

/// The driver as the kernel crate sees it. Private, so that only the PCI core gets a [`Bound`].
struct Prober<T>(PhantomData<T>);

impl<T: Driver> Prober<T> {
    fn bind(pdev: &pci::Device<Core<'_>>, info: Option<&T::IdInfo>) -> Result<Bound<T>> {
        // `driver_override` can send us any device.
        let Some(info) = info else {
            let what = T::describe_unknown(pdev.vendor_id(), pdev.device_id());
            dev_err!(pdev, "{what} is not supported\n");
            return Err(ENODEV);
        };
        // SAFETY: The binding is dropped within the probe, or with the driver's data, which goes
        // before the managed resources.
        let binding = unsafe { Binding::new(pdev) }?;
        // SAFETY: The function is this device, and new.
        let dma = unsafe { Domain::new(binding.function(), pdev, T::DMA_ADDRESS_BITS) }?;
        Ok(Bound {
            driver: T::probe(dma, info)?,
            _binding: binding,
        })
    }
}

impl<T: Driver> pci::Driver for Prober<T> {
    type IdInfo = T::IdInfo;
    type Data<'bound> = Bound<T>;
    const ID_TABLE: pci::IdTable<T::IdInfo> = T::ID_TABLE;

    fn probe<'bound>(
        pdev: &'bound pci::Device<Core<'_>>,
        info: Option<&'bound T::IdInfo>,
    ) -> impl PinInit<Bound<T>, Error> + 'bound {
        Self::bind(pdev, info)
    }
}

/// Registers a [`Driver`], through `kernel::module_driver!`.
pub struct Adapter<T: Driver>(T);

// SAFETY: The layout is that of `pci::Adapter`, which does the registering.
unsafe impl<T: Driver> DriverLayout for Adapter<T> {
    type DriverType = sys::pci_driver;
    type DriverData<'bound> = Bound<T>;
    const DEVICE_DRIVER_OFFSET: usize = pci::Adapter::<Prober<T>>::DEVICE_DRIVER_OFFSET;
}

// SAFETY: Both functions defer to `pci::Adapter`.
unsafe impl<T: Driver> RegistrationOps for Adapter<T> {
    unsafe fn register(
        driver: &Opaque<sys::pci_driver>,
        name: &'static CStr,
        module: &'static ThisModule,
    ) -> Result {
        // SAFETY: The driver is initialised and not yet shared. The caller meets the
        // requirements of `register`.
        unsafe {
            (*driver.get()).shutdown = Some(Self::shutdown);
            (*driver.get()).err_handler = Self::ERROR_HANDLERS;
            pci::Adapter::<Prober<T>>::register(driver, name, module)
        }
    }

    unsafe fn unregister(driver: &Opaque<sys::pci_driver>) {
        // SAFETY: The requirements are those of this function.
        unsafe { pci::Adapter::<Prober<T>>::unregister(driver) }
    }
}

impl<T: Driver> Adapter<T> {
    const ERROR_HANDLERS: &'static sys::pci_error_handlers = &sys::pci_error_handlers {
        error_detected: Some(Self::error_detected),
        mmio_enabled: None,
        slot_reset: Some(Self::slot_reset),
        reset_prepare: Some(Self::reset_prepare),
        reset_done: Some(Self::resume),
        resume: Some(Self::resume),
        cor_error_detected: None,
    };

    /// # Safety
    ///
    /// `pdev` is bound to `T`, and its device lock is held for `'a`. The PCI core sees to both when
    /// it calls `shutdown` or an error handler.
    unsafe fn driver<'a>(pdev: *mut sys::pci_dev) -> &'a T {
        // SAFETY: `pci::Device` is transparent, and this is a bus callback.
        let pdev = unsafe { &*pdev.cast::<pci::Device<CoreInternal<'a>>>() };
        // SAFETY: The probe succeeded and stored a `Bound<T>`, and the lock keeps it there.
        let bound = unsafe { pdev.as_ref().drvdata_borrow::<Bound<T>>() };
        &bound.get_ref().driver
    }

    /// # Safety
    ///
    /// As for [`Self::driver`].
    unsafe extern "C" fn error_detected(
        pdev: *mut sys::pci_dev,
        state: sys::pci_channel_state_t,
    ) -> sys::pci_ers_result_t {
        let (disruption, verdict) = match state {
            sys::pci_channel_io_perm_failure => (
                Disruption::Lost,
                sys::pci_ers_result_PCI_ERS_RESULT_DISCONNECT,
            ),
            _ => (
                Disruption::Error,
                sys::pci_ers_result_PCI_ERS_RESULT_NEED_RESET,
            ),
        };
        // SAFETY: The requirements are those of this function.
        unsafe { Self::driver(pdev) }.disrupted(disruption);
        verdict
    }

    /// # Safety
    ///
    /// As for [`Self::driver`].
    unsafe extern "C" fn slot_reset(pdev: *mut sys::pci_dev) -> sys::pci_ers_result_t {
        // SAFETY: The device is valid, and its state was saved in the probe, or since.
        unsafe { sys::pci_restore_state(pdev) };
        sys::pci_ers_result_PCI_ERS_RESULT_RECOVERED
    }

    /// # Safety
    ///
    /// As for [`Self::driver`].
    unsafe extern "C" fn reset_prepare(pdev: *mut sys::pci_dev) {
        // SAFETY: The requirements are those of this function.
        unsafe { Self::driver(pdev) }.disrupted(Disruption::Reset);
    }

    /// # Safety
    ///
    /// As for [`Self::driver`].
    unsafe extern "C" fn resume(pdev: *mut sys::pci_dev) {
        // SAFETY: The requirements are those of this function.
        unsafe { Self::driver(pdev) }.disrupted(Disruption::Over);
    }

    /// # Safety
    ///
    /// As for [`Self::driver`].
    unsafe extern "C" fn shutdown(pdev: *mut sys::pci_dev) {
        // SAFETY: The requirements are those of this function.
        unsafe { Self::driver(pdev) }.shutdown();
    }
}

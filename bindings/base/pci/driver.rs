// SPDX-License-Identifier: GPL-2.0-only

//! A PCI driver with the callbacks that the kernel crate leaves out.

use super::{
    errors::{Disruption, Progress, Step},
    function::Binding,
};
use crate::{dma::Domain, sys};
use core::marker::PhantomData;
use kernel::{
    device::{self, Core, CoreInternal},
    driver::{DriverLayout, RegistrationOps},
    pci,
    prelude::*,
    types::Opaque,
};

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
    progress: Progress,
    binding: Binding,
}

/// The driver as the kernel crate sees it. Private, so that only the PCI core gets a [`Bound`].
struct Prober<T>(PhantomData<T>);

impl<T: Driver> Prober<T> {
    fn bind(pdev: &pci::Device<Core<'_>>, info: Option<&T::IdInfo>) -> Result<Bound<T>> {
        // With `driver_override`, a device that is not in the table can be probed.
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
            progress: Progress::default(),
            binding,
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

/// Without these, the PCI core would suspend a function under its running firmware.
const POWER_MANAGEMENT: &sys::dev_pm_ops = &sys::dev_pm_ops {
    suspend: Some(refuse_suspend),
    freeze: Some(refuse_suspend),
    poweroff: Some(refuse_suspend),
    // SAFETY: Every field is an optional function.
    ..unsafe { core::mem::zeroed() }
};

/// # Safety
///
/// `dev` is valid during the call.
unsafe extern "C" fn refuse_suspend(dev: *mut sys::device) -> c_int {
    // SAFETY: The caller vouches for the pointer.
    let dev: &device::Device = unsafe { device::Device::from_raw(dev) };
    dev_err!(
        dev,
        "the adapter cannot be suspended; unbind the driver first\n"
    );
    -(sys::EOPNOTSUPP as c_int)
}

/// Registers a [`Driver`], which refuses suspend and hibernation, through `kernel::module_driver!`.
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
            (*driver.get()).driver.pm = POWER_MANAGEMENT;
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
    unsafe fn bound<'a>(pdev: *mut sys::pci_dev) -> &'a Bound<T> {
        // SAFETY: `pci::Device` is transparent, and this is a bus callback.
        let pdev = unsafe { &*pdev.cast::<pci::Device<CoreInternal<'a>>>() };
        // SAFETY: The probe succeeded and stored a `Bound<T>`, and the lock keeps it there.
        unsafe { pdev.as_ref().drvdata_borrow::<Bound<T>>() }.get_ref()
    }

    /// # Safety
    ///
    /// As for [`Self::bound`].
    unsafe fn take(pdev: *mut sys::pci_dev, step: Step) {
        // SAFETY: The requirements are those of this function.
        let bound = unsafe { Self::bound(pdev) };
        let tell = |disruption| bound.driver.disrupted(disruption);
        bound.progress.take(step, &bound.binding.function(), tell);
    }

    /// # Safety
    ///
    /// As for [`Self::bound`].
    unsafe extern "C" fn error_detected(
        pdev: *mut sys::pci_dev,
        state: sys::pci_channel_state_t,
    ) -> sys::pci_ers_result_t {
        let (step, verdict) = match state {
            // Asking for a reset would reset the link, and with it every function of the card.
            sys::pci_channel_io_normal => (
                Step::NonFatalError,
                sys::pci_ers_result_PCI_ERS_RESULT_CAN_RECOVER,
            ),
            sys::pci_channel_io_perm_failure => {
                (Step::GiveUp, sys::pci_ers_result_PCI_ERS_RESULT_DISCONNECT)
            }
            _ => (
                Step::FatalError,
                sys::pci_ers_result_PCI_ERS_RESULT_NEED_RESET,
            ),
        };
        // SAFETY: The requirements are those of this function.
        unsafe { Self::take(pdev, step) };
        verdict
    }

    /// # Safety
    ///
    /// As for [`Self::bound`].
    unsafe extern "C" fn slot_reset(pdev: *mut sys::pci_dev) -> sys::pci_ers_result_t {
        // SAFETY: The requirements are those of this function.
        unsafe { Self::take(pdev, Step::LinkWasReset) };
        sys::pci_ers_result_PCI_ERS_RESULT_RECOVERED
    }

    /// # Safety
    ///
    /// As for [`Self::bound`].
    unsafe extern "C" fn reset_prepare(pdev: *mut sys::pci_dev) {
        // SAFETY: The requirements are those of this function.
        unsafe { Self::take(pdev, Step::PrepareReset) };
    }

    /// # Safety
    ///
    /// As for [`Self::bound`].
    unsafe extern "C" fn resume(pdev: *mut sys::pci_dev) {
        // SAFETY: The requirements are those of this function.
        unsafe { Self::take(pdev, Step::Resume) };
    }

    /// # Safety
    ///
    /// As for [`Self::bound`].
    unsafe extern "C" fn shutdown(pdev: *mut sys::pci_dev) {
        // SAFETY: The requirements are those of this function.
        unsafe { Self::bound(pdev) }.driver.shutdown();
    }
}

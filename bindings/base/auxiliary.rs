// SPDX-License-Identifier: GPL-2.0-only

//! An auxiliary device below a [`Function`], and the value that it carries to its driver.

use crate::pci::Function;
use kernel::{
    auxiliary,
    device::Bound,
    prelude::*,
    types::{CovariantForLt, ForLt},
};

/// Names `T` to the kernel crate, which expects a type with a lifetime.
struct Carried<T>(T);

impl<T: 'static> ForLt for Carried<T> {
    type Of<'a> = T;
}

// SAFETY: `Of` does not depend on the lifetime.
unsafe impl<T: 'static> CovariantForLt for Carried<T> {}

/// A registered auxiliary device. Dropping it unbinds its driver, then drops the `T`.
pub struct Child<T: Send + Sync + 'static> {
    /// Declared before `_parent`, which it borrows, so that it is dropped first.
    _registration: auxiliary::Registration<'static, Carried<T>>,
    _parent: Function,
}

impl<T: Send + Sync + 'static> Child<T> {
    /// Adds the device `<modname>.<name>.<PCI address as a number>`. Its driver may probe at once.
    pub fn register(
        parent: &Function,
        name: &'static CStr,
        modname: &'static CStr,
        data: T,
    ) -> Result<Self> {
        // SAFETY: `_parent` keeps the device valid, and bound with all its managed resources, for
        // as long as the registration exists.
        let device = unsafe { (*core::ptr::from_ref(parent.device())).as_bound() };
        let id = parent.address();
        Ok(Self {
            _registration: auxiliary::Registration::new::<core::convert::Infallible>(
                device, name, id, modname, data,
            )?,
            _parent: parent.clone(),
        })
    }
}

/// The value that `device` was registered with. `EINVAL` if it is no `T`.
pub fn data<T: Send + Sync + 'static>(device: &auxiliary::Device<Bound>) -> Result<&T> {
    Ok(device.registration_data::<Carried<T>>()?.get_ref())
}

// SPDX-License-Identifier: GPL-2.0-only

//! A device's entry in `devlink`: versions, parameters, reload and health.

mod health;
mod parameters;

pub use health::{Message, Recovery};
pub use parameters::{Parameter, Values};

use crate::{sys, Explanation};
use core::{mem::MaybeUninit, ptr::NonNull};
use kbase::{cfi, pci::Function};
use kernel::{
    error::{from_result, to_result},
    fmt,
    prelude::*,
    str::CString,
    sync::Arc,
};
use parameters::Table;

/// A driver's side of devlink. Calls come one at a time, and may sleep.
pub trait Ops: Send + Sync {
    /// The first half of `devlink dev reload`: stops the device.
    fn reload_down(&self) -> Result;

    /// The second half: starts it again, with the parameters' new values.
    fn reload_up(&self, values: &mut Values<'_>, why: &mut Explanation<'_>) -> Result;

    /// Accepts or refuses a parameter's value for the next reload.
    fn propose(&self, parameter: Parameter, value: u32, why: &mut Explanation<'_>) -> Result;

    /// Answers `devlink dev info`.
    fn info(&self, info: &mut Info) -> Result;

    /// Describes the device as it is now.
    fn diagnose(&self, out: &mut Message) -> Result;

    /// Describes the device as it was at its last error.
    fn dump(&self, out: &mut Message) -> Result;

    /// Brings the device back after an error.
    fn recover(&self, kind: Recovery, why: &mut Explanation<'_>) -> Result;
}

/// The answer to `devlink dev info`.
///
/// # Invariants
///
/// The pointer is to the request of the callback that made this value.
pub struct Info(*mut sys::devlink_info_req);

impl Info {
    /// Reports something that never changes, under a name such as `asic.id`.
    pub fn fixed(&mut self, name: &CStr, value: fmt::Arguments<'_>) -> Result {
        let value = CString::try_from_fmt(value)?;
        // SAFETY: The request is valid by the invariant, and the call copies both strings.
        to_result(unsafe {
            sys::devlink_info_version_fixed_put(self.0, name.as_char_ptr(), value.as_char_ptr())
        })
    }

    /// Reports the version of something that runs now, under a name such as `fw.mgmt`.
    pub fn running(&mut self, name: &CStr, version: fmt::Arguments<'_>) -> Result {
        let version = CString::try_from_fmt(version)?;
        // SAFETY: The request is valid by the invariant, and the call copies both strings.
        to_result(unsafe {
            sys::devlink_info_version_running_put(self.0, name.as_char_ptr(), version.as_char_ptr())
        })
    }
}

/// What the callbacks need.
struct Shared {
    ops: Arc<dyn Ops>,
    table: Table,
}

impl Shared {
    /// # Safety
    ///
    /// The caller is a callback of `devlink`, which a [`Registration`] owns, and `'a` ends within
    /// it.
    unsafe fn of<'a>(devlink: *mut sys::devlink) -> &'a Self {
        // SAFETY: The pointer is there by the invariant, and valid until the last callback returns.
        unsafe { &**sys::devlink_priv(devlink).cast::<*const Self>() }
    }
}

/// A registered devlink instance. Dropping it waits for a call in progress.
///
/// # Invariants
///
/// `raw` is a registered instance that this value owns, with the parameters of `shared`, to which
/// its private area points. `reporter` belongs to it.
pub struct Registration {
    raw: NonNull<sys::devlink>,
    reporter: NonNull<sys::devlink_health_reporter>,
    shared: Arc<Shared>,
    _parent: Function,
}

// SAFETY: Any thread may unregister the instance. The table points only to constants.
unsafe impl Send for Registration {}
// SAFETY: Drivers report from any thread. Those calls change only plain numbers without the lock.
unsafe impl Sync for Registration {}

impl Registration {
    /// Registers `parent` with its parameters and their defaults. `ops` may be called at once.
    pub fn new(
        parent: &Function,
        ops: Arc<dyn Ops>,
        parameters: &[(Parameter, u32)],
    ) -> Result<Self> {
        let table = Table::new(parameters.iter().map(|&(parameter, _)| parameter))?;
        let shared = Arc::new(Shared { ops, table }, GFP_KERNEL)?;
        let (table, size) = (&shared.table, size_of::<*const Shared>());
        // SAFETY: The operations are constant, and the device is valid.
        let raw = unsafe { sys::rs_net_devlink_alloc(DEVLINK_OPS, size, parent.as_raw_device()) };
        let raw = NonNull::new(raw).ok_or(ENOMEM)?;
        let devlink = raw.as_ptr();

        // SAFETY: The instance is ours, and its private area is aligned and has room for a pointer.
        // `shared` keeps the table in place until `drop` has unregistered it.
        let added = to_result(unsafe {
            sys::devlink_priv(devlink)
                .cast::<*const Shared>()
                .write(Arc::as_ptr(&shared));
            sys::devlink_params_register(devlink, table.raw.as_ptr(), table.raw.len())
        });
        // SAFETY: The instance is ours. It was never registered, and has no parameters left.
        added.inspect_err(|_| unsafe { sys::devlink_free(devlink) })?;

        // SAFETY: The instance is ours, and `drop` destroys the reporter before `shared` goes.
        let reporter = unsafe { health::create(devlink, Arc::as_ptr(&shared)) };
        // SAFETY: The instance is ours. It was never registered, and has this table.
        let reporter = reporter.inspect_err(|_| unsafe {
            sys::devlink_params_unregister(devlink, table.raw.as_ptr(), table.raw.len());
            sys::devlink_free(devlink);
        })?;

        // SAFETY: The instance is ours and has the table. It is locked for as long as the values
        // are used, and registered once.
        let defaults = unsafe {
            sys::devl_lock(devlink);
            let mut values = Values::new(devlink, table);
            let set = |&(parameter, value)| values.set(parameter, value);
            let defaults = parameters.iter().try_for_each(set);
            sys::devl_register(devlink);
            sys::devl_unlock(devlink);
            defaults
        };
        let registration = Self {
            raw,
            reporter,
            shared,
            _parent: parent.clone(),
        };
        defaults.map(|()| registration)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let (devlink, table) = (self.raw.as_ptr(), &self.shared.table.raw);
        // SAFETY: The instance is ours, and registered with this table.
        unsafe {
            sys::devlink_unregister(devlink);
            sys::devlink_health_reporter_destroy(self.reporter.as_ptr());
            sys::devlink_params_unregister(devlink, table.as_ptr(), table.len());
            sys::devlink_free(devlink);
        }
    }
}

const REINIT: u32 = 1 << sys::devlink_reload_action_DEVLINK_RELOAD_ACTION_DRIVER_REINIT;

const DEVLINK_OPS: &sys::devlink_ops = &sys::devlink_ops {
    reload_actions: REINIT as c_ulong,
    reload_down: Some(cfi::as_generated(
        reload_down as unsafe extern "C" fn(_, _, _, _, _) -> _,
    )),
    reload_up: Some(cfi::as_generated(
        reload_up as unsafe extern "C" fn(_, _, _, _, _) -> _,
    )),
    info_get: Some(info),
    // SAFETY: The other fields are optional functions, and masks of what is supported.
    ..unsafe { MaybeUninit::zeroed().assume_init() }
};

/// # Safety
///
/// Only devlink calls this, as `reload_down`.
unsafe extern "C" fn reload_down(
    devlink: *mut sys::devlink,
    changes_namespace: bool,
    _: cfi::devlink_reload_action,
    _: cfi::devlink_reload_limit,
    extack: *mut sys::netlink_ext_ack,
) -> c_int {
    if changes_namespace {
        let message = fmt!("The device cannot move to another namespace");
        // SAFETY: It is this callback's.
        let mut why = unsafe { Explanation::new(extack, None) };
        return why.fail(EOPNOTSUPP, message).to_errno();
    }
    // SAFETY: This is a callback of `devlink`.
    let shared = unsafe { Shared::of(devlink) };
    from_result(|| shared.ops.reload_down().map(|()| 0))
}

/// # Safety
///
/// Only devlink calls this, as `reload_up`.
unsafe extern "C" fn reload_up(
    devlink: *mut sys::devlink,
    _: cfi::devlink_reload_action,
    _: cfi::devlink_reload_limit,
    performed: *mut u32,
    extack: *mut sys::netlink_ext_ack,
) -> c_int {
    // SAFETY: This is a callback of `devlink`, under its lock, and `performed` is ours to write.
    let (ops, mut values) = unsafe {
        performed.write(REINIT);
        let shared = Shared::of(devlink);
        (&shared.ops, Values::new(devlink, &shared.table))
    };
    // SAFETY: It is this callback's.
    let why = &mut unsafe { Explanation::new(extack, None) };
    from_result(|| ops.reload_up(&mut values, why).map(|()| 0))
}

/// # Safety
///
/// Only devlink calls this, as `info_get`.
unsafe extern "C" fn info(
    devlink: *mut sys::devlink,
    request: *mut sys::devlink_info_req,
    _: *mut sys::netlink_ext_ack,
) -> c_int {
    // SAFETY: This is a callback of `devlink`.
    let ops = &unsafe { Shared::of(devlink) }.ops;
    from_result(|| ops.info(&mut Info(request)).map(|()| 0))
}

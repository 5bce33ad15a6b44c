// SPDX-License-Identifier: GPL-2.0-only

//! A device's health reporter, `fw_fatal`.

use super::{Registration, Shared};
use crate::{sys, Explanation};
use core::{mem::MaybeUninit, ptr::NonNull};
use kernel::{
    error::{from_err_ptr, from_result},
    prelude::*,
    str::CString,
};

/// Who wants a recovery.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Recovery {
    /// devlink, in answer to [`Registration::report`]. Only begin it, and call
    /// [`Registration::set_recovered`] when it is done.
    Automatic,
    /// An administrator, who waits for the outcome.
    Requested,
}

/// The answer to `devlink health diagnose` or `dump show`.
///
/// # Invariants
///
/// The pointer is to the message of the callback that made this value.
pub struct Message(*mut sys::devlink_fmsg);

impl Message {
    /// Adds a named list of lines.
    pub fn list<'a>(&mut self, name: &str, mut lines: impl Iterator<Item = &'a str>) -> Result {
        let name = CString::try_from_fmt(fmt!("{name}"))?;
        // SAFETY: The message is valid by the invariant, and the call copies the name.
        unsafe { sys::devlink_fmsg_arr_pair_nest_start(self.0, name.as_char_ptr()) };
        let added = lines.try_for_each(|line| {
            let line = CString::try_from_fmt(fmt!("{line}"))?;
            // SAFETY: As above.
            unsafe { sys::devlink_fmsg_string_put(self.0, line.as_char_ptr()) };
            Ok(())
        });
        // SAFETY: As above.
        unsafe { sys::devlink_fmsg_arr_pair_nest_end(self.0) };
        added
    }
}

/// # Safety
///
/// `devlink` is valid and not locked. `shared` stays valid until the reporter is destroyed.
pub(super) unsafe fn create(
    devlink: *mut sys::devlink,
    shared: *const Shared,
) -> Result<NonNull<sys::devlink_health_reporter>> {
    // SAFETY: By the caller's promise, and the operations are constant.
    let raw =
        unsafe { sys::devlink_health_reporter_create(devlink, OPS, shared.cast_mut().cast()) };
    NonNull::new(from_err_ptr(raw)?).ok_or(ENOMEM)
}

impl Registration {
    /// Counts an error. As devlink's settings say, it has the driver dump and recover before it
    /// returns. It takes devlink's lock.
    pub fn report(&self, what: &CStr) {
        // The pointer is never followed. It tells the callback that this is the caller.
        let is_automatic = NonNull::<u8>::dangling().as_ptr().cast();
        // SAFETY: The reporter is valid by the invariant.
        unsafe {
            sys::devlink_health_report(self.reporter.as_ptr(), what.as_char_ptr(), is_automatic)
        };
    }

    /// Counts a recovery, and clears the state of error.
    pub fn set_recovered(&self) {
        let healthy = sys::devlink_health_reporter_state_DEVLINK_HEALTH_REPORTER_STATE_HEALTHY;
        // SAFETY: The reporter is valid by the invariant, and its instance is registered.
        unsafe {
            sys::devlink_health_reporter_recovery_done(self.reporter.as_ptr());
            sys::devlink_health_reporter_state_update(self.reporter.as_ptr(), healthy);
        }
    }
}

const OPS: &sys::devlink_health_reporter_ops = &sys::devlink_health_reporter_ops {
    name: kernel::str::as_char_ptr_in_const_context(c"fw_fatal").cast_mut(),
    recover: Some(recover),
    dump: Some(dump),
    diagnose: Some(diagnose),
    // SAFETY: The other fields are an optional function, and periods.
    ..unsafe { MaybeUninit::zeroed().assume_init() }
};

/// # Safety
///
/// The caller is a callback of `reporter`, which [`create`] has made, and `'a` ends within it.
unsafe fn shared_of<'a>(reporter: *mut sys::devlink_health_reporter) -> &'a Shared {
    // SAFETY: That is its private pointer, which is valid for as long as the reporter.
    unsafe { &*sys::devlink_health_reporter_priv(reporter).cast() }
}

/// # Safety
///
/// Only devlink calls this, as `recover`.
unsafe extern "C" fn recover(
    reporter: *mut sys::devlink_health_reporter,
    context: *mut c_void,
    extack: *mut sys::netlink_ext_ack,
) -> c_int {
    // SAFETY: This is a callback of `reporter`.
    let ops = &unsafe { shared_of(reporter) }.ops;
    // SAFETY: It is this callback's.
    let why = &mut unsafe { Explanation::new(extack, None) };
    from_result(|| match context.is_null() {
        true => ops.recover(Recovery::Requested, why).map(|()| 0),
        // Success would have devlink count a recovery that has only begun.
        false => ops.recover(Recovery::Automatic, why).and(Err(EINPROGRESS)),
    })
}

/// # Safety
///
/// Only devlink calls this, as `dump`.
unsafe extern "C" fn dump(
    reporter: *mut sys::devlink_health_reporter,
    message: *mut sys::devlink_fmsg,
    _: *mut c_void,
    _: *mut sys::netlink_ext_ack,
) -> c_int {
    // SAFETY: This is a callback of `reporter`.
    let ops = &unsafe { shared_of(reporter) }.ops;
    from_result(|| ops.dump(&mut Message(message)).map(|()| 0))
}

/// # Safety
///
/// Only devlink calls this, as `diagnose`.
unsafe extern "C" fn diagnose(
    reporter: *mut sys::devlink_health_reporter,
    message: *mut sys::devlink_fmsg,
    _: *mut sys::netlink_ext_ack,
) -> c_int {
    // SAFETY: This is a callback of `reporter`.
    let ops = &unsafe { shared_of(reporter) }.ops;
    from_result(|| ops.diagnose(&mut Message(message)).map(|()| 0))
}

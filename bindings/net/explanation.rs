// SPDX-License-Identifier: GPL-2.0-only

//! Saying why a request is refused.

use crate::{interface::Shared, sys, Topic};
use core::fmt;
use kernel::{prelude::*, str::CString};

/// The message that the user sees with an error.
///
/// # Invariants
///
/// `extack` is null, or that of the callback that made this value.
pub struct Explanation<'a> {
    extack: *mut sys::netlink_ext_ack,
    /// The interface under whose name the message is logged, if the request cannot carry one.
    interface: Option<&'a Shared>,
}

impl<'a> Explanation<'a> {
    /// # Safety
    ///
    /// `extack` is null, or that of a callback which the result does not outlast.
    pub(crate) unsafe fn new(
        extack: *mut sys::netlink_ext_ack,
        interface: Option<&'a Shared>,
    ) -> Self {
        Self { extack, interface }
    }

    /// Sets the message, which has room for 79 bytes, and returns `error`.
    pub fn fail(&mut self, error: Error, message: fmt::Arguments<'_>) -> Error {
        if let Some(interface) = self.interface.filter(|_| self.extack.is_null()) {
            interface.log(Topic::Driver, true, message);
        } else if let Ok(message) = CString::try_from_fmt(message) {
            // SAFETY: The pointer is null or valid by the invariant, and the call copies the text.
            unsafe { sys::rs_net_explain(self.extack, message.as_char_ptr()) };
        }
        error
    }

    /// Refuses with `EINVAL` and the message, unless `holds`.
    pub fn require(&mut self, holds: bool, message: fmt::Arguments<'_>) -> Result {
        if holds {
            Ok(())
        } else {
            Err(self.fail(EINVAL, message))
        }
    }
}

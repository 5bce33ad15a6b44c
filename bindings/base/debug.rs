// SPDX-License-Identifier: GPL-2.0-only

//! Messages that dynamic debug switches on by area, and tracepoints. Each costs a call while it is
//! off.

use crate::sys;
use core::ptr;
use kernel::{device::Device, fmt, prelude::*};

/// What a message is about. Its name, in lower case, starts the message and selects it.
#[derive(Clone, Copy)]
pub enum Area {
    /// The steps of loading and unloading a device.
    Load,
    /// Commands to the MFW, and its messages.
    Mailbox,
    /// Attentions that report hardware errors.
    Attention,
    /// Ramrods, the commands to the firmware.
    Ramrod,
    /// The states of queue pairs.
    Qp,
    /// The stages of connections.
    Connection,
    /// Requests that are refused.
    Verb,
}

impl Area {
    #[inline(always)]
    fn shim(self) -> unsafe extern "C" fn(*const sys::device, *const c_void) -> bool {
        match self {
            Self::Load => sys::rs_base_debug_load,
            Self::Mailbox => sys::rs_base_debug_mailbox,
            Self::Attention => sys::rs_base_debug_attention,
            Self::Ramrod => sys::rs_base_debug_ramrod,
            Self::Qp => sys::rs_base_debug_qp,
            Self::Connection => sys::rs_base_debug_connection,
            Self::Verb => sys::rs_base_debug_verb,
        }
    }

    /// Whether its messages are wanted. Any context.
    #[inline(always)]
    pub fn is_on(self) -> bool {
        // SAFETY: Without a message the shim only looks at its switch.
        unsafe { self.shim()(ptr::null(), ptr::null()) }
    }

    /// Logs `line`, which has no newline, if the area is on. Any context.
    #[cold]
    #[inline(never)]
    pub fn print(self, device: Option<&Device>, line: fmt::Arguments<'_>) {
        let device = device.map_or(ptr::null(), raw);
        // SAFETY: The device is null or valid, and the shim hands `line` to `%pA`, which takes that
        // type.
        unsafe { self.shim()(device, ptr::from_ref(&line).cast()) };
    }
}

/// A `Device` is a transparent wrapper.
fn raw(device: &Device) -> *const sys::device {
    ptr::from_ref(device).cast()
}

/// `debug!(Area, device, "format", ...)`. The arguments are evaluated only if the area is on.
#[macro_export]
macro_rules! debug {
    ($area:ident, $device:expr, $($line:tt)*) => {
        if $crate::debug::Area::$area.is_on() {
            $crate::debug::Area::$area.print(Some($device), ::kernel::prelude::fmt!($($line)*));
        }
    };
}

/// `refuse!(ERROR, "format", ...)` is `ERROR`, and says why in [`Area::Verb`].
#[macro_export]
macro_rules! refuse {
    ($error:expr, $($line:tt)*) => {{
        $crate::debug::Area::Verb.print(None, ::kernel::prelude::fmt!($($line)*));
        $error
    }};
}

/// `value`, or `EINVAL` with both numbers in [`Area::Verb`].
#[inline(always)]
pub fn at_most<T: PartialOrd + core::fmt::Debug + Copy>(
    name: &str,
    value: T,
    limit: T,
) -> Result<T> {
    #[cold]
    #[inline(never)]
    fn exceeded<T: core::fmt::Debug>(name: &str, value: T, limit: T) -> Error {
        refuse!(EINVAL, "{name} is {value:?}, and the limit {limit:?}")
    }
    match value > limit {
        true => Err(exceeded(name, value, limit)),
        false => Ok(value),
    }
}

/// Whether [`trace_ramrod`] has a listener.
#[inline]
pub fn traces_ramrods() -> bool {
    // SAFETY: It only looks at the tracepoint's switch.
    unsafe { sys::rs_base_traces_ramrods() }
}

/// The tracepoint for a ramrod that the firmware has answered. Any context.
pub fn trace_ramrod(device: &Device, name: &str, cid: u32, code: u8, micros: u64) {
    // SAFETY: The device is valid, and `name` has that many bytes.
    unsafe { sys::rs_base_trace_ramrod(raw(device), name.as_ptr(), name.len(), cid, code, micros) }
}

/// The tracepoint for an iWARP connection's event; `stage` is the stage after it. Any context.
pub fn trace_connection(device: &Device, handle: u64, event: u8, code: u8, stage: &str) {
    let (text, len) = (stage.as_ptr(), stage.len());
    // SAFETY: The device is valid, and `text` has that many bytes.
    unsafe { sys::rs_base_trace_connection(raw(device), handle, event, code, text, len) }
}

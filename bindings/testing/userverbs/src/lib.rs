// SPDX-License-Identifier: GPL-2.0-only

//! The verbs on port 1 of a device, through libibverbs and librdmacm.
//!
//! Each object borrows those that it was made from, so they are destroyed in the right order.
//! Arguments reach the library unchecked: the tests want to see what the driver makes of bad ones.

mod cm;
mod context;
mod cq;
mod marker;
mod memory;
mod parent;
mod post;
mod qp;
mod raw;
mod srq;

#[allow(warnings, clippy::all, clippy::undocumented_unsafe_blocks)]
mod sys {
    include!(concat!(env!("OUT_DIR"), "/sys.rs"));
}

pub use cm::{CmEvent, CmEventKind, CmId};
pub use context::{Ah, Context, Event, Limits, Pd, Port};
pub use cq::{Completion, Cq, Status};
pub use marker::{counted, report_counts};
pub use memory::{Access, Buffer, Region, Remote, Span};
pub use parent::ParentDomain;
pub use post::{Flags, Operation, Receives, Refusal, Request, Sends};
pub use qp::{Capacity, Change, Extras, Path, Qp, QpAttr, State};
pub use raw::{Mapping, QpKind, RawContext, Ring};
pub use srq::{Srq, SrqAttr};

use std::{ffi::c_int, io, ptr::NonNull, time::Duration};

const PORT: u8 = 1;
/// Of every UD QP.
const QKEY: u32 = 0x1234;

/// For calls that return an error number. Providers disagree about its sign.
fn status(code: c_int) -> io::Result<()> {
    match code {
        0 => Ok(()),
        _ => Err(io::Error::from_raw_os_error(code.abs())),
    }
}

/// For calls that return an object, or null with `errno` set.
fn created<T>(object: *mut T) -> io::Result<*mut T> {
    NonNull::new(object)
        .map(NonNull::as_ptr)
        .ok_or_else(io::Error::last_os_error)
}

/// Waits until `fd` has something to read.
fn readable(fd: c_int, timeout: Duration) -> io::Result<bool> {
    let mut fd = sys::pollfd {
        fd,
        events: sys::POLLIN as i16,
        revents: 0,
    };
    // SAFETY: There is one entry, and it is ours.
    match unsafe { sys::poll(&mut fd, 1, timeout.as_millis() as c_int) } {
        -1 => Err(io::Error::last_os_error()),
        ready => Ok(ready > 0),
    }
}

/// Checks that an object is gone. Otherwise the device might still write memory about to be freed.
fn destroyed(what: &str, code: c_int) {
    if let Err(error) = status(code) {
        eprintln!("cannot destroy the {what}: {error}");
        std::process::abort();
    }
}

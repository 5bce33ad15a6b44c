// SPDX-License-Identifier: GPL-2.0-only

//! Connection parameters, from a verb and into an event.

use crate::sys;
use kbase::rdma::ConnParams;
use kernel::prelude::*;

/// # Safety
///
/// `data` is null or readable for `len` bytes during `'a`.
pub(crate) unsafe fn private_data<'a>(data: *const c_void, len: usize) -> &'a [u8] {
    if data.is_null() {
        return &[];
    }
    // SAFETY: By the caller's promise.
    unsafe { core::slice::from_raw_parts(data.cast(), len) }
}

/// # Safety
///
/// `params` is the argument of a verb that runs for all of `'a`.
pub(crate) unsafe fn conn_params<'a>(params: &sys::iw_cm_conn_param) -> ConnParams<'a> {
    ConnParams {
        ird: params.ird,
        ord: params.ord,
        // SAFETY: By the caller's promise.
        private_data: unsafe { private_data(params.private_data, params.private_data_len.into()) },
    }
}

/// An event that points to the private data.
pub(crate) fn cm_event(
    params: &ConnParams<'_>,
    kind: sys::iw_cm_event_type,
    status: Result,
) -> sys::iw_cm_event {
    let clamp = |value: u32| u8::try_from(value).unwrap_or(u8::MAX);
    // SAFETY: The event is plain data, for which zero is valid.
    let mut event: sys::iw_cm_event = unsafe { core::mem::zeroed() };
    event.event = kind;
    event.status = status.err().map_or(0, Error::to_errno);
    (event.ird, event.ord) = (clamp(params.ird), clamp(params.ord));
    if !params.private_data.is_empty() {
        event.private_data = params.private_data.as_ptr().cast_mut().cast();
        event.private_data_len = params.private_data.len().try_into().unwrap_or(u8::MAX);
    }
    event
}

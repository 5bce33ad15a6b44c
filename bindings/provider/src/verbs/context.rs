// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Opening and closing a device, and queries.

use super::{ah, cq, mr, pd, qp, srq};
use crate::{
    command::{code, created, exchange_data, last_error, send, status, Buffers, Data},
    domain::OpenContext,
    sys, Command, Provider,
};
use std::{
    ffi::{c_int, c_void},
    mem::offset_of,
    ptr,
    sync::Arc,
};

/// libibverbs allocates it.
#[repr(C)]
pub(super) struct ContextObject<P> {
    core: sys::verbs_context,
    state: ContextState<P>,
}

pub(super) struct ContextState<P> {
    pub(super) driver: P,
    /// Dropped last, since it frees the object.
    pub(super) open: Arc<OpenContext>,
}

fn object<P>(context: *mut sys::ibv_context) -> *mut ContextObject<P> {
    context
        .wrapping_byte_sub(offset_of!(sys::verbs_context, context))
        .cast()
}

/// # Safety
///
/// `context` is one of `P`'s, and is open for `'a`.
pub(super) unsafe fn state<'a, P>(context: *mut sys::ibv_context) -> &'a ContextState<P> {
    // SAFETY: By the caller's promise.
    unsafe { &(*object::<P>(context)).state }
}

pub(crate) unsafe extern "C" fn open<P: Provider>(
    device: *mut sys::ibv_device,
    file: c_int,
    _: *mut c_void,
) -> *mut sys::verbs_context {
    const { assert!(align_of::<ContextObject<P>>() <= align_of::<libc::max_align_t>()) };
    created(|| {
        let size = size_of::<ContextObject<P>>();
        // SAFETY: The device is alive. The call takes the file over, and closes it if it fails.
        let (core, is_iwarp) = unsafe {
            let core = sys::_verbs_init_and_alloc_context(
                device,
                file,
                size,
                ptr::null_mut(),
                P::DRIVER_ID,
            );
            (
                core.cast::<sys::verbs_context>(),
                (*device).node_type == sys::IBV_NODE_RNIC,
            )
        };
        if core.is_null() {
            return Err(last_error());
        }
        // SAFETY: That is how the call leaves it.
        let open = unsafe { OpenContext::new(core) };
        let run = |data: &mut Data| {
            exchange_data::<sys::ib_uverbs_get_context, sys::ib_uverbs_get_context_resp>(
                data,
                |Buffers(a, b, c, d)| {
                    // SAFETY: The context is initialised, and the buffers are the command's.
                    unsafe { sys::ibv_cmd_get_context(core, a, b, c, d) }
                },
            )
        };
        let driver = Command::offer(file, run, |command| P::open(is_iwarp, command), || ())?;

        let mut ops = sys::verbs_context_ops {
            free_context: Some(close::<P>),
            query_device_ex: Some(query_device::<P>),
            query_port: Some(query_port),
            ..Default::default()
        };
        pd::install::<P>(&mut ops);
        mr::install::<P>(&mut ops);
        cq::install::<P>(&mut ops);
        qp::install::<P>(&mut ops);
        srq::install::<P>(&mut ops);
        if !is_iwarp {
            pd::install_xrcd(&mut ops);
            ah::install::<P>(&mut ops);
        }
        // SAFETY: The allocation has room for the state, and nothing else knows of it yet.
        unsafe {
            (&raw mut (*core.cast::<ContextObject<P>>()).state)
                .write(ContextState { driver, open });
            sys::verbs_set_ops(core, &ops);
        }
        Ok(core)
    })
}

unsafe extern "C" fn close<P: Provider>(context: *mut sys::ibv_context) {
    // SAFETY: This is the last use of the context.
    drop(unsafe { (&raw const (*object::<P>(context)).state).read() });
}

unsafe extern "C" fn query_device<P: Provider>(
    context: *mut sys::ibv_context,
    input: *const sys::ibv_query_device_ex_input,
    attr: *mut sys::ibv_device_attr_ex,
    size: usize,
) -> c_int {
    let mut response = sys::ib_uverbs_ex_query_device_resp::default();
    let mut response_size = size_of_val(&response);
    // SAFETY: These are the verb's arguments, and the response is ours.
    let outcome = status(unsafe {
        sys::ibv_cmd_query_device_any(
            context,
            input,
            attr,
            size,
            &mut response,
            &mut response_size,
        )
    });
    code(outcome.map(|()| {
        // SAFETY: The command has filled at least `orig_attr`, and has zeroed this text.
        let [text @ .., _] = unsafe { &mut (*attr).orig_attr.fw_ver };
        for (to, byte) in text
            .iter_mut()
            .zip(P::firmware_version(response.base.fw_ver).bytes())
        {
            *to = byte as _;
        }
    }))
}

unsafe extern "C" fn query_port(
    context: *mut sys::ibv_context,
    port: u8,
    attr: *mut sys::ibv_port_attr,
) -> c_int {
    // SAFETY: These are the verb's arguments, and its command.
    send::<sys::ib_uverbs_query_port>(|a, b| unsafe {
        sys::ibv_cmd_query_port(context, port, attr, a, b)
    })
}

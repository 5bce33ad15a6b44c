// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Protection, thread, parent and XRC domains.

use crate::{
    command::{code, created, exchange, status, Buffers},
    memory::Callbacks,
    sys, Allocator, Provider,
};
use std::{ffi::c_int, sync::Arc};
use verbs_common::errors::{EBUSY, EINVAL, EOPNOTSUPP};

#[repr(C)]
pub(super) struct PdObject {
    core: sys::ibv_pd,
    /// Of a parent domain. Each ring from it holds a reference.
    callbacks: Option<Arc<Callbacks>>,
    /// A reference to the `users` of its thread domain.
    thread: Option<Arc<()>>,
}

#[repr(C)]
struct TdObject {
    core: sys::ibv_td,
    users: Arc<()>,
}

/// Where the rings of the queues in `pd` come from, and whether several threads may use those.
///
/// # Safety
///
/// `pd` is null, or is alive for `'a`.
pub(super) unsafe fn properties<'a>(pd: *mut sys::ibv_pd) -> (Allocator<'a>, bool) {
    // SAFETY: By the caller's promise.
    let pd = unsafe { pd.cast::<PdObject>().as_ref() };
    (
        Allocator(pd.and_then(|pd| pd.callbacks.as_ref())),
        pd.is_none_or(|pd| pd.thread.is_none()),
    )
}

pub(super) fn install<P: Provider>(ops: &mut sys::verbs_context_ops) {
    ops.alloc_pd = Some(alloc);
    ops.alloc_parent_domain = Some(alloc_parent::<P>);
    ops.dealloc_pd = Some(dealloc);
    ops.alloc_td = Some(alloc_td);
    ops.dealloc_td = Some(dealloc_td);
}

pub(super) fn install_xrcd(ops: &mut sys::verbs_context_ops) {
    ops.open_xrcd = Some(open_xrcd);
    ops.close_xrcd = Some(close_xrcd);
}

unsafe extern "C" fn alloc(context: *mut sys::ibv_context) -> *mut sys::ibv_pd {
    created(|| {
        let mut core = sys::ibv_pd::default();
        exchange::<sys::ib_uverbs_alloc_pd, sys::ib_uverbs_alloc_pd_resp>(
            |Buffers(a, b, c, d)| {
                // SAFETY: The context is open, and all else is ours.
                unsafe { sys::ibv_cmd_alloc_pd(context, &mut core, a, b, c, d) }
            },
        )?;
        Ok(Box::into_raw(Box::new(PdObject {
            core,
            callbacks: None,
            thread: None,
        })))
    })
}

unsafe extern "C" fn alloc_parent<P: Provider>(
    _: *mut sys::ibv_context,
    given: *mut sys::ibv_parent_domain_init_attr,
) -> *mut sys::ibv_pd {
    const ALLOCATORS: u32 = sys::IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS;
    const CONTEXT: u32 = sys::IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT;
    // SAFETY: The attributes have the fields that their mask names, and their domains are null or
    // alive.
    created(|| unsafe {
        let (mask, core) = ((*given).comp_mask, *(*given).pd.as_ref().ok_or(EINVAL)?);
        if mask & !(ALLOCATORS | CONTEXT) != 0 {
            return Err(EINVAL);
        }
        let thread = (*given)
            .td
            .cast::<TdObject>()
            .as_ref()
            .map(|td| td.users.clone());
        let parent = Box::into_raw(Box::new(PdObject {
            core,
            callbacks: None,
            thread,
        }));
        let mut attr = sys::ibv_parent_domain_init_attr {
            pd: parent.cast(),
            ..Default::default()
        };
        if mask & ALLOCATORS != 0 {
            (attr.alloc, attr.free) = ((*given).alloc, (*given).free);
        }
        if mask & CONTEXT != 0 {
            attr.pd_context = (*given).pd_context;
        }
        // INVARIANT: `dealloc` refuses while another holds the callbacks.
        let resource_type = u64::from(P::DRIVER_ID) << 32;
        (*parent).callbacks = Some(Arc::new(Callbacks {
            attr,
            resource_type,
        }));
        Ok(parent)
    })
}

unsafe extern "C" fn dealloc(pd: *mut sys::ibv_pd) -> c_int {
    // SAFETY: The domain is alive, and this is its last use unless that fails.
    unsafe {
        let outcome = match &(*pd.cast::<PdObject>()).callbacks {
            None => status(sys::ibv_cmd_dealloc_pd(pd)),
            Some(callbacks) => (Arc::strong_count(callbacks) == 1)
                .then_some(())
                .ok_or(EBUSY),
        };
        code(outcome.map(|()| drop(Box::from_raw(pd.cast::<PdObject>()))))
    }
}

unsafe extern "C" fn alloc_td(
    context: *mut sys::ibv_context,
    attr: *mut sys::ibv_td_init_attr,
) -> *mut sys::ibv_td {
    // SAFETY: The attributes are valid.
    created(|| match unsafe { (*attr).comp_mask } {
        0 => Ok(Box::into_raw(Box::new(TdObject {
            core: sys::ibv_td { context },
            users: Arc::default(),
        }))),
        _ => Err(EOPNOTSUPP),
    })
}

unsafe extern "C" fn dealloc_td(td: *mut sys::ibv_td) -> c_int {
    // SAFETY: The domain is alive, and this is its last use unless that fails.
    code(unsafe {
        let is_unused = Arc::strong_count(&(*td.cast::<TdObject>()).users) == 1;
        is_unused
            .then(|| drop(Box::from_raw(td.cast::<TdObject>())))
            .ok_or(EBUSY)
    })
}

unsafe extern "C" fn open_xrcd(
    context: *mut sys::ibv_context,
    attr: *mut sys::ibv_xrcd_init_attr,
) -> *mut sys::ibv_xrcd {
    created(|| {
        let (mut xrcd, size) = (
            sys::verbs_xrcd::default(),
            size_of::<sys::verbs_xrcd>() as c_int,
        );
        exchange::<sys::ib_uverbs_open_xrcd, sys::ib_uverbs_open_xrcd_resp>(
            |Buffers(a, b, c, d)| {
                // SAFETY: These are the verb's arguments, and all else is ours.
                unsafe { sys::ibv_cmd_open_xrcd(context, &mut xrcd, size, attr, a, b, c, d) }
            },
        )?;
        Ok(Box::into_raw(Box::new(xrcd)))
    })
}

unsafe extern "C" fn close_xrcd(xrcd: *mut sys::ibv_xrcd) -> c_int {
    let xrcd = xrcd.cast::<sys::verbs_xrcd>();
    // SAFETY: The domain is alive, and this is its last use unless that fails.
    code(unsafe { status(sys::ibv_cmd_close_xrcd(xrcd)).map(|()| drop(Box::from_raw(xrcd))) })
}

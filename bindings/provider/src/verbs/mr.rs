// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Memory regions and windows.

use super::context::state;
use crate::{
    command::{code, created, exchange, status, Buffers},
    domain::Region,
    sys, Provider,
};
use std::ffi::{c_int, c_void};

#[repr(C)]
#[derive(Default)]
struct MrObject {
    core: sys::verbs_mr,
    /// It is in the context's table for as long as it is registered.
    region: Region,
}

pub(super) fn install<P: Provider>(ops: &mut sys::verbs_context_ops) {
    ops.reg_mr = Some(register::<P>);
    ops.rereg_mr = Some(reregister::<P>);
    ops.dereg_mr = Some(deregister::<P>);
    ops.alloc_mw = Some(alloc_mw);
    ops.dealloc_mw = Some(dealloc_mw);
}

fn is_writable(access: c_int) -> bool {
    access as u32 & sys::IBV_ACCESS_LOCAL_WRITE != 0
}

unsafe extern "C" fn register<P: Provider>(
    pd: *mut sys::ibv_pd,
    start: *mut c_void,
    len: usize,
    iova: u64,
    access: c_int,
) -> *mut sys::ibv_mr {
    // SAFETY: These are the verb's arguments. The region stays in place until `deregister`.
    created(|| unsafe {
        let mut core = sys::verbs_mr::default();
        exchange::<sys::ib_uverbs_reg_mr, sys::ib_uverbs_reg_mr_resp>(|Buffers(a, b, c, d)| {
            sys::ibv_cmd_reg_mr(pd, start, len, iova, access, &mut core, a, b, c, d)
        })?;
        let region = Region {
            key: core.ibv_mr.lkey,
            pd: (*pd).handle,
            start: start as usize,
            len,
            iova,
            is_writable: is_writable(access),
        };
        let mr = Box::into_raw(Box::new(MrObject { core, region }));
        let listed = state::<P>((*pd).context)
            .open
            .regions()
            .insert(&raw const (*mr).region);
        listed
            .map(|()| mr)
            .inspect_err(|_| _ = deregister::<P>(mr.cast()))
    })
}

unsafe extern "C" fn reregister<P: Provider>(
    core: *mut sys::verbs_mr,
    flags: c_int,
    pd: *mut sys::ibv_pd,
    start: *mut c_void,
    len: usize,
    access: c_int,
) -> c_int {
    let (flags, iova) = (flags as u32, start as u64);
    // SAFETY: These are the verb's arguments. The region changes while it is out of the table.
    code(unsafe {
        exchange::<sys::ib_uverbs_rereg_mr, sys::ib_uverbs_rereg_mr_resp>(|Buffers(a, b, c, d)| {
            sys::ibv_cmd_rereg_mr(core, flags, start, len, iova, access, pd, a, b, c, d)
        })
        .and_then(|()| {
            let mut regions = state::<P>((*core).ibv_mr.context).open.regions();
            let region = &raw mut (*core.cast::<MrObject>()).region;
            regions.remove((*region).key, region);
            (*region).key = (*core).ibv_mr.lkey;
            if flags & sys::IBV_REREG_MR_CHANGE_TRANSLATION != 0 {
                ((*region).start, (*region).len, (*region).iova) = (start as usize, len, iova);
            }
            if flags & sys::IBV_REREG_MR_CHANGE_PD != 0 {
                (*region).pd = (*pd).handle;
            }
            if flags & sys::IBV_REREG_MR_CHANGE_ACCESS != 0 {
                ((*core).access, (*region).is_writable) = (access, is_writable(access));
            }
            regions.insert(region)
        })
    })
}

unsafe extern "C" fn deregister<P: Provider>(core: *mut sys::verbs_mr) -> c_int {
    let mr = core.cast::<MrObject>();
    // SAFETY: The region is alive, and this is its last use unless that fails.
    code(unsafe {
        status(sys::ibv_cmd_dereg_mr(core)).map(|()| {
            let context = state::<P>((*core).ibv_mr.context);
            context
                .open
                .regions()
                .remove((*mr).region.key, &raw const (*mr).region);
            drop(Box::from_raw(mr));
        })
    })
}

unsafe extern "C" fn alloc_mw(pd: *mut sys::ibv_pd, kind: sys::ibv_mw_type) -> *mut sys::ibv_mw {
    created(|| {
        let mut mw = sys::ibv_mw::default();
        exchange::<sys::ib_uverbs_alloc_mw, sys::ib_uverbs_alloc_mw_resp>(
            |Buffers(a, b, c, d)| {
                // SAFETY: The domain is alive, and all else is ours.
                unsafe { sys::ibv_cmd_alloc_mw(pd, kind, &mut mw, a, b, c, d) }
            },
        )?;
        Ok(Box::into_raw(Box::new(mw)))
    })
}

unsafe extern "C" fn dealloc_mw(mw: *mut sys::ibv_mw) -> c_int {
    // SAFETY: The window is alive, and this is its last use unless that fails.
    code(unsafe { status(sys::ibv_cmd_dealloc_mw(mw)).map(|()| drop(Box::from_raw(mw))) })
}

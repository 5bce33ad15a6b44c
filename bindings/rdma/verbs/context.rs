// SPDX-License-Identifier: GPL-2.0-only

//! The callbacks for a process's context.

use crate::{
    mmap::Mappings,
    object::{errno, Object},
    provider::Provider,
    state::state,
    sys,
    user::{Udata, User},
};
use core::marker::PhantomData;
use kernel::{prelude::*, sync::Arc};

/// # Safety
///
/// `udata` is null, or the argument of a create verb of `P` that runs for all of `'a`.
pub(crate) unsafe fn user<'a, P: Provider>(
    udata: *mut sys::ib_udata,
) -> Option<User<'a, P::Context>> {
    if udata.is_null() {
        return None;
    }
    // SAFETY: A verb's `udata` is embedded in the command's attribute bundle.
    let context = unsafe { sys::rs_rdma_udata_context(udata) };
    // SAFETY: The core sets the context of a command that creates an object, and it outlives
    // the command.
    let (device, state) = unsafe {
        (
            state::<P>((*context).device),
            ContextObject::<P>::state(context),
        )
    };
    Some(User {
        udata: Udata {
            udata,
            context,
            mappings: &state.mappings,
            dma: &device.dma,
            _command: PhantomData,
        },
        context: &state.driver,
    })
}

struct ContextState<P: Provider> {
    driver: P::Context,
    mappings: Arc<Mappings>,
}

type ContextObject<P> = Object<sys::ib_ucontext, ContextState<P>>;

pub(crate) fn install<P: Provider>(ops: &mut sys::ib_device_ops) {
    ops.size_ib_ucontext = ContextObject::<P>::SIZE;
    ops.alloc_ucontext = Some(alloc::<P>);
    ops.dealloc_ucontext = Some(dealloc::<P>);
    ops.disassociate_ucontext = Some(disassociate);
}

/// # Safety
///
/// Only for the core to call, as `alloc_ucontext` of a device of `P`'s.
unsafe extern "C" fn alloc<P: Provider>(
    context: *mut sys::ib_ucontext,
    udata: *mut sys::ib_udata,
) -> c_int {
    errno(|| {
        // SAFETY: The core has set the new context's device, which is one of `P`'s.
        let device = unsafe { state::<P>((*context).device) };
        let mappings = Mappings::new(&device.bar_access)?;
        let driver = device
            .driver
            .alloc_context(&Udata {
                udata,
                context,
                mappings: &mappings,
                dma: &device.dma,
                _command: PhantomData,
            })
            // SAFETY: The core frees the context after we fail.
            .inspect_err(|_| unsafe { mappings.remove_all(context) })?;
        // SAFETY: The core allocated `size_ib_ucontext` bytes and has not published them.
        unsafe { ContextObject::<P>::attach(context, ContextState { driver, mappings }) };
        Ok(())
    })
}

/// # Safety
///
/// Only for the core to call, as `dealloc_ucontext` of a device of `P`'s.
unsafe extern "C" fn dealloc<P: Provider>(context: *mut sys::ib_ucontext) {
    // SAFETY: This is the last use of a context that `alloc` set up.
    let state = unsafe { ContextObject::<P>::detach(context) };
    drop(state.driver);
    // SAFETY: The core frees the context once we return.
    unsafe { state.mappings.remove_all(context) };
}

/// The core revokes the mappings itself. That this verb exists lets it do so at unbind, rather than
/// wait for every process to close the device.
extern "C" fn disassociate(_context: *mut sys::ib_ucontext) {}

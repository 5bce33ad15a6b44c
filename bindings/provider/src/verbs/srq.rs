// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Shared receive queues.

use super::{context, pd, receive, CqRef};
use crate::{
    command::{code, created, exchange_data, send, status, Buffers, Data},
    lock::Lock,
    object::{self, NewObject},
    sys, Command, Provider, SrqInit,
};
use std::{ffi::c_int, ptr};
use verbs_common::{
    errors::{EINVAL, EOPNOTSUPP},
    Result,
};

pub(super) struct SrqState<P: Provider> {
    pub(super) driver: P::Srq,
    queue: Lock<P::SharedQueue>,
    xrc_cq: *mut sys::ibv_cq,
}

/// # Safety
///
/// `srq` is one of `P`'s, and is alive for `'a`.
#[inline(always)]
pub(super) unsafe fn state<'a, P: Provider>(srq: *mut sys::ibv_srq) -> &'a SrqState<P> {
    // SAFETY: By the caller's promise.
    unsafe { object::state::<sys::verbs_srq, _>(srq.cast()) }
}

pub(super) fn install<P: Provider>(ops: &mut sys::verbs_context_ops) {
    ops.create_srq = Some(create::<P>);
    ops.create_srq_ex = Some(create_ex::<P>);
    ops.get_srq_num = Some(number);
    ops.modify_srq = Some(modify);
    ops.query_srq = Some(query);
    ops.destroy_srq = Some(destroy::<P>);
    ops.post_srq_recv = Some(receive::post::<SrqState<P>>);
}

/// # Safety
///
/// The context is an open one of `P`'s, and `attr` has the fields that its mask names.
#[inline(always)] // With a copy for each verb, its closures are inlined too.
unsafe fn make<P: Provider, const EXTENDED: bool>(
    context: *mut sys::ibv_context,
    attr: *mut sys::ibv_srq_init_attr_ex,
) -> Result<*mut sys::verbs_srq> {
    let object = NewObject::<sys::verbs_srq, SrqState<P>>::new();
    let core = object.core();
    // SAFETY: By the caller's promise. The SRQ is ours, and is destroyed only if it was created.
    unsafe {
        let has = |field| (*attr).comp_mask & field != 0;
        let xrc_cq = match has(sys::IBV_SRQ_INIT_ATTR_TYPE).then(|| (*attr).srq_type) {
            None | Some(sys::IBV_SRQT_BASIC) => ptr::null_mut(),
            Some(sys::IBV_SRQT_XRC) if has(sys::IBV_SRQ_INIT_ATTR_CQ) => (*attr).cq,
            Some(sys::IBV_SRQT_XRC) => return Err(EINVAL),
            Some(_) => return Err(EOPNOTSUPP),
        };
        if !has(sys::IBV_SRQ_INIT_ATTR_PD)
            || xrc_cq.as_ref().is_some_and(|cq| cq.context != context)
        {
            return Err(EINVAL);
        }
        let (allocator, is_shared) = pd::properties((*attr).pd);
        let run = |data: &mut Data| {
            exchange_data::<sys::ib_uverbs_create_xsrq, sys::ib_uverbs_create_srq_resp>(
                data,
                |Buffers(a, b, c, d)| sys::ibv_cmd_create_srq_ex(context, core, attr, a, b, c, d),
            )
        };
        let init = SrqInit {
            depth: (*attr).attr.max_wr,
            xrc_cq: CqRef::new(xrc_cq),
            allocator,
        };
        let verb = |command: Command<'_>| {
            context::state::<P>(context)
                .driver
                .create_srq(init, command)
        };
        let (driver, queue) = Command::offer((*context).cmd_fd, run, verb, || {
            _ = sys::ibv_cmd_destroy_srq(core.cast())
        })?;
        ((*core).srq.pd, (*core).srq.srq_context) = ((*attr).pd, (*attr).srq_context);
        Ok(object.finish(SrqState {
            driver,
            queue: Lock::new(queue, is_shared),
            xrc_cq,
        }))
    }
}

unsafe extern "C" fn create<P: Provider>(
    pd: *mut sys::ibv_pd,
    given: *mut sys::ibv_srq_init_attr,
) -> *mut sys::ibv_srq {
    // SAFETY: These are the verb's arguments.
    created(|| unsafe {
        let mut attr = sys::ibv_srq_init_attr_ex {
            attr: (*given).attr,
            comp_mask: sys::IBV_SRQ_INIT_ATTR_PD,
            pd,
            ..Default::default()
        };
        make::<P, false>((*pd).context, &mut attr).inspect(|_| (*given).attr = attr.attr)
    })
}

unsafe extern "C" fn create_ex<P: Provider>(
    context: *mut sys::ibv_context,
    attr: *mut sys::ibv_srq_init_attr_ex,
) -> *mut sys::ibv_srq {
    // SAFETY: These are the verb's arguments.
    created(|| unsafe { make::<P, true>(context, attr) })
}

unsafe extern "C" fn number(srq: *mut sys::ibv_srq, number: *mut u32) -> c_int {
    // SAFETY: These are the verb's arguments.
    unsafe { number.write((*srq.cast::<sys::verbs_srq>()).srq_num) };
    0
}

unsafe extern "C" fn modify(
    srq: *mut sys::ibv_srq,
    attr: *mut sys::ibv_srq_attr,
    mask: c_int,
) -> c_int {
    // SAFETY: These are the verb's arguments, and its command.
    send::<sys::ib_uverbs_modify_srq>(|a, b| unsafe {
        sys::ibv_cmd_modify_srq(srq, attr, mask, a, b)
    })
}

unsafe extern "C" fn query(srq: *mut sys::ibv_srq, attr: *mut sys::ibv_srq_attr) -> c_int {
    // SAFETY: These are the verb's arguments, and its command.
    send::<sys::ib_uverbs_query_srq>(|a, b| unsafe { sys::ibv_cmd_query_srq(srq, attr, a, b) })
}

unsafe extern "C" fn destroy<P: Provider>(srq: *mut sys::ibv_srq) -> c_int {
    // SAFETY: The SRQ is alive, and this is its last use unless that fails. Its CQ outlives it.
    code(unsafe {
        status(sys::ibv_cmd_destroy_srq(srq)).map(|()| {
            let state = state::<P>(srq);
            P::destroy_srq(&state.driver, CqRef::new(state.xrc_cq));
            object::free::<sys::verbs_srq, SrqState<P>>(srq.cast());
        })
    })
}

impl<P: Provider> receive::Target for SrqState<P> {
    type Object = sys::ibv_srq;
    type Queue = P::SharedQueue;

    #[inline(always)]
    unsafe fn queue<'a>(srq: *mut sys::ibv_srq) -> &'a Lock<Self::Queue> {
        // SAFETY: By the caller's promise.
        &unsafe { state::<P>(srq) }.queue
    }
}

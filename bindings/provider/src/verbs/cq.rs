// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Completion queues.

use super::{context, cq_ex, pd};
use crate::{
    command::{code, created, exchange_data, status, Buffers, Data},
    lock::Lock,
    object::{self, NewObject},
    sys, Command, Completions, Provider,
};
use std::{ffi::c_int, hint, ops::DerefMut, ptr};
use verbs_common::{errors::EOPNOTSUPP, Result};

pub(super) struct CqState<P: Provider> {
    driver: P::Cq,
    poller: Lock<P::Poller>,
}

/// # Safety
///
/// `cq` is one of `P`'s, and is alive for `'a`.
#[inline(always)]
unsafe fn state<'a, P: Provider>(cq: *mut sys::ibv_cq) -> &'a CqState<P> {
    // SAFETY: By the caller's promise.
    unsafe { object::state::<cq_ex::Core, _>(cq.cast()) }
}

/// A CQ, while a verb runs on one of its queues.
pub struct CqRef<'a, P: Provider>(&'a CqState<P>);

impl<P: Provider> CqRef<'_, P> {
    /// # Safety
    ///
    /// `cq` is null, or one of `P`'s that is alive for as long as the result.
    pub(super) unsafe fn new(cq: *mut sys::ibv_cq) -> Option<Self> {
        // SAFETY: By the caller's promise.
        (!cq.is_null()).then(|| Self(unsafe { state(cq) }))
    }

    #[inline(always)]
    pub fn get(&self) -> &P::Cq {
        &self.0.driver
    }

    #[inline(always)]
    pub fn lock(&self) -> impl DerefMut<Target = P::Poller> + '_ {
        self.0.poller.lock()
    }
}

pub(super) fn install<P: Provider>(ops: &mut sys::verbs_context_ops) {
    ops.create_cq = Some(create::<P>);
    ops.create_cq_ex = Some(create_ex::<P>);
    ops.resize_cq = Some(resize::<P>);
    ops.destroy_cq = Some(destroy::<P>);
    ops.poll_cq = Some(poll::<P>);
    ops.req_notify_cq = Some(arm::<P>);
    ops.cq_event = Some(event::<P>);
}

/// # Safety
///
/// The context is an open one of `P`'s. The objects in `attr` are null or alive, and its flags are
/// the program's.
#[inline(always)] // With a copy for each verb, its closures are inlined too.
unsafe fn make<P: Provider, const EXTENDED: bool>(
    context: *mut sys::ibv_context,
    attr: &sys::ibv_cq_init_attr_ex,
) -> Result<*mut cq_ex::Core> {
    let object = NewObject::<cq_ex::Core, CqState<P>>::new();
    let (core, entries, vector) = (
        object.core(),
        attr.cqe.try_into()?,
        attr.comp_vector.try_into()?,
    );
    let is_shared = attr.flags & sys::IBV_CREATE_CQ_ATTR_SINGLE_THREADED == 0;
    // SAFETY: By the caller's promise. The CQ is ours, and is destroyed only if it was created.
    unsafe {
        let run = |data: &mut Data| {
            exchange_data::<sys::ib_uverbs_create_cq, sys::ib_uverbs_create_cq_resp>(
                data,
                |Buffers(a, b, c, d)| {
                    sys::ibv_cmd_create_cq(
                        context,
                        entries,
                        attr.channel,
                        vector,
                        core.cast(),
                        a,
                        b,
                        c,
                        d,
                    )
                },
            )
        };
        let (provider, (allocator, _)) = (
            &context::state::<P>(context).driver,
            pd::properties(attr.parent_domain),
        );
        let verb = |command: Command<'_>| provider.create_cq(attr.cqe, allocator, command);
        let (driver, poller) = Command::offer((*context).cmd_fd, run, verb, || {
            _ = sys::ibv_cmd_destroy_cq(core.cast())
        })?;
        (*core).current = Lock::new(Default::default(), is_shared);
        Ok(object.finish(CqState {
            driver,
            poller: Lock::new(poller, is_shared),
        }))
    }
}

unsafe extern "C" fn create<P: Provider>(
    context: *mut sys::ibv_context,
    entries: c_int,
    channel: *mut sys::ibv_comp_channel,
    vector: c_int,
) -> *mut sys::ibv_cq {
    let attr = sys::ibv_cq_init_attr_ex {
        cqe: entries as u32,
        channel,
        comp_vector: vector as u32,
        ..Default::default()
    };
    // SAFETY: These are the verb's arguments.
    created(|| unsafe { make::<P, false>(context, &attr) })
}

unsafe extern "C" fn create_ex<P: Provider>(
    context: *mut sys::ibv_context,
    given: *mut sys::ibv_cq_init_attr_ex,
) -> *mut sys::ibv_cq_ex {
    const FLAGS: u32 = sys::IBV_CQ_INIT_ATTR_MASK_FLAGS;
    const PD: u32 = sys::IBV_CQ_INIT_ATTR_MASK_PD;
    // SAFETY: These are the verb's arguments. The attributes have the fields that their mask names.
    created(|| unsafe {
        let mask = (*given).comp_mask;
        let attr = sys::ibv_cq_init_attr_ex {
            cqe: (*given).cqe,
            channel: (*given).channel,
            comp_vector: (*given).comp_vector,
            flags: if mask & FLAGS != 0 { (*given).flags } else { 0 },
            parent_domain: if mask & PD != 0 {
                (*given).parent_domain
            } else {
                ptr::null_mut()
            },
            ..Default::default()
        };
        if mask & !(FLAGS | PD) != 0
            || attr.flags & !sys::IBV_CREATE_CQ_ATTR_SINGLE_THREADED != 0
            || (*given).wc_flags & !cq_ex::FIELDS != 0
        {
            return Err(EOPNOTSUPP);
        }
        let core = make::<P, true>(context, &attr)?;
        cq_ex::install(&mut *core, poll_one::<P>);
        Ok(core)
    })
}

unsafe extern "C" fn resize<P: Provider>(cq: *mut sys::ibv_cq, entries: c_int) -> c_int {
    // SAFETY: The CQ and its context are alive.
    let (context, cq) = unsafe { (context::state::<P>((*cq).context), state::<P>(cq)) };
    code(context.driver.resize_cq(&cq.driver, entries as u32))
}

unsafe extern "C" fn destroy<P: Provider>(cq: *mut sys::ibv_cq) -> c_int {
    // SAFETY: The CQ is alive, and this is its last use unless that fails.
    code(unsafe {
        status(sys::ibv_cmd_destroy_cq(cq))
            .map(|()| object::free::<cq_ex::Core, CqState<P>>(cq.cast()))
    })
}

unsafe extern "C" fn poll<P: Provider>(
    cq: *mut sys::ibv_cq,
    room: c_int,
    wc: *mut sys::ibv_wc,
) -> c_int {
    // SAFETY: These are the verb's arguments.
    unsafe {
        let (own, Ok(room @ 1..)) = (state::<P>(cq), u32::try_from(room)) else {
            return 0;
        };
        let Some(poller) = own.poller.try_lock() else {
            return poll_rest::<P>(cq, room, wc, 0, false);
        };
        if P::is_empty(&poller) {
            return 0;
        }
        poller.keep();
        poll_usual::<P>(cq, room, wc)
    }
}

#[inline(never)]
unsafe extern "C" fn poll_usual<P: Provider>(
    cq: *mut sys::ibv_cq,
    room: u32,
    wc: *mut sys::ibv_wc,
) -> c_int {
    // SAFETY: These are the verb's arguments, with some room, and the caller has kept the lock.
    unsafe {
        hint::assert_unchecked(room != 0);
        let own = state::<P>(cq);
        let mut poller = own.poller.resume();
        let mut out = Completions::new(wc, room);
        if P::poll_usual(&own.driver, &mut poller, &mut out) {
            return (room - out.room()) as c_int;
        }
        poller.keep();
        poll_rest::<P>(cq, room, wc, room - out.room(), true)
    }
}

/// The first `filled` entries have their completions.
#[inline(never)]
unsafe extern "C" fn poll_rest<P: Provider>(
    cq: *mut sys::ibv_cq,
    room: u32,
    wc: *mut sys::ibv_wc,
    filled: u32,
    is_locked: bool,
) -> c_int {
    // SAFETY: These are the verb's arguments, and the caller has kept the lock if it says so.
    unsafe {
        let (cq, mut out) = (
            state::<P>(cq),
            Completions::new(wc.add(filled as usize), room - filled),
        );
        P::poll_cq(
            &cq.driver,
            &mut cq.poller.lock_unless(is_locked),
            &mut out,
            false,
        );
        (room - out.room()) as c_int
    }
}

/// A [`cq_ex::Poll`].
unsafe fn poll_one<P: Provider>(cq: *mut sys::ibv_cq, wc: Option<&mut sys::ibv_wc>) -> bool {
    let (room, wc) = wc.map_or((0, ptr::null_mut()), |wc| (1, wc));
    // SAFETY: The CQ is a live one of `P`'s, and there is that much room.
    let (cq, mut out) = unsafe { (state::<P>(cq), Completions::new(wc, room)) };
    P::poll_cq(&cq.driver, &mut cq.poller.lock(), &mut out, room != 0);
    out.room() != room
}

unsafe extern "C" fn arm<P: Provider>(cq: *mut sys::ibv_cq, solicited_only: c_int) -> c_int {
    // SAFETY: The CQ is alive.
    let own = unsafe { state::<P>(cq) };
    let Some(mut poller) = own.poller.try_lock_atomically() else {
        return arm_rest(own, solicited_only);
    };
    P::arm_cq(&own.driver, &mut poller, solicited_only != 0);
    0
}

#[cold]
#[inline(never)]
extern "C" fn arm_rest<P: Provider>(cq: &CqState<P>, solicited_only: c_int) -> c_int {
    P::arm_cq(&cq.driver, &mut cq.poller.lock(), solicited_only != 0);
    // Knowing the result, the compiler would make the caller's jump here a call.
    hint::black_box(0)
}

unsafe extern "C" fn event<P: Provider>(cq: *mut sys::ibv_cq) {
    // SAFETY: The CQ is alive.
    P::cq_event(&unsafe { state::<P>(cq) }.driver);
}

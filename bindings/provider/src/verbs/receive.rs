// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Posting receives, to a QP or to an SRQ.

use crate::{lock::Lock, sys, wr::posted, ReceiveQueue, RecvChain, Wake};
use std::ffi::c_int;

/// The state behind an object that takes receives.
///
/// Each function needs a live `object` with this state, for as long as its result is used.
pub(super) trait Target {
    type Object;
    type Queue: ReceiveQueue + 'static;

    unsafe fn queue<'a>(object: *mut Self::Object) -> &'a Lock<Self::Queue>;
    unsafe fn wake(_object: *mut Self::Object, _needs: Wake) {}
}

pub(super) unsafe extern "C" fn post<T: Target>(
    object: *mut T::Object,
    head: *mut sys::ibv_recv_wr,
    bad: *mut *mut sys::ibv_recv_wr,
) -> c_int {
    // SAFETY: These are the verb's arguments.
    unsafe {
        let Some(mut guard) = T::queue(object).try_lock() else {
            return post_rest::<T>(object, head, bad, false);
        };
        let mut chain = RecvChain::new(head);
        if guard.post_usual(&mut chain) {
            return 0;
        }
        guard.keep();
        post_rest::<T>(object, chain.head.cast_mut(), bad, true)
    }
}

#[inline(never)]
unsafe extern "C" fn post_rest<T: Target>(
    object: *mut T::Object,
    head: *mut sys::ibv_recv_wr,
    bad: *mut *mut sys::ibv_recv_wr,
    is_locked: bool,
) -> c_int {
    // SAFETY: These are the verb's arguments, and the caller has kept the lock if it says so.
    unsafe {
        let (mut queue, mut chain) = (
            T::queue(object).lock_unless(is_locked),
            RecvChain::new(head),
        );
        let outcome = queue.add(&mut chain);
        let needs = queue.commit();
        drop(queue);
        T::wake(object, needs);
        posted(outcome, chain.head, bad)
    }
}

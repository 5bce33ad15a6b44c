// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! What lies behind each QP.

use crate::{lock::Lock, object, sys, Provider, Wake};
use std::ptr;
use verbs_common::{Result, Sge};

/// The most buffers and inline bytes that `ibv_wr_*` can hold for a request.
pub(super) const MAX_SGES: usize = 32;
pub(super) const MAX_INLINE: usize = 1024;

/// The request that `ibv_wr_*` is building. The provider gets it when the next one begins.
pub(super) struct Draft {
    pub(super) request: sys::ibv_send_wr,
    pub(super) is_pending: bool,
    /// The first error since `ibv_wr_start`.
    pub(super) outcome: Result,
    pub(super) sges: [Sge; MAX_SGES],
    pub(super) inline: [u8; MAX_INLINE],
}

pub(super) struct Sender<P: Provider> {
    pub(super) queue: P::SendQueue,
    /// Of an extended QP.
    pub(super) draft: Option<Box<Draft>>,
}

pub(super) struct QpState<P: Provider> {
    pub(super) sender: Lock<Sender<P>>,
    pub(super) receiver: Lock<P::ReceiveQueue>,
    pub(super) driver: P::Qp,
    /// Makes the provider follow changes in the kernel's order.
    pub(super) modifying: Lock<()>,
    /// The CQs that it uses, or null.
    pub(super) cqs: [*mut sys::ibv_cq; 2],
}

/// # Safety
///
/// `qp` is one of `P`'s, and is alive for `'a`.
#[inline(always)]
pub(super) unsafe fn state<'a, P: Provider>(qp: *mut sys::ibv_qp) -> &'a QpState<P> {
    // SAFETY: By the caller's promise.
    unsafe { object::state::<sys::verbs_qp, _>(qp.cast()) }
}

/// # Safety
///
/// `qp` is alive.
#[inline(always)]
pub(super) unsafe fn wake(qp: *mut sys::ibv_qp, wake: Wake) {
    if wake == Wake::Yes {
        // The requests have been accepted. It fails if the device is gone, which an event reports.
        // SAFETY: By the caller's promise; the list is empty.
        unsafe { sys::ibv_cmd_post_send(qp, ptr::null_mut(), &mut ptr::null_mut()) };
    }
}

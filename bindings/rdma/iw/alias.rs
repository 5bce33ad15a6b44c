// SPDX-License-Identifier: GPL-2.0-only

//! What `iw_cm` holds in place of a queue pair.
//!
//! After a reject that follows an accept, `iw_cm` keeps its reference until the id is destroyed.
//! The QP cannot wait for that: an exit or a removal may close the two in either order, in one
//! thread. So the reference is to an alias, which can outlive the QP.

use core::mem::MaybeUninit;

use kernel::sync::atomic::{Atomic, Full};
use kernel::sync::{Arc, UniqueArc};
use kernel::types::Opaque;

use crate::{sys, QpHandle};

/// # Invariants
///
/// Each lent pointer owns a count of the `Arc`. Each has also entered the anchor of `handle`, but
/// for one while `has_spare` is set.
#[repr(C)]
pub(super) struct Alias {
    /// Only `real_qp` is set. `iw_cm` passes it to us and to `ib_modify_qp`, which follows that.
    core: Opaque<sys::ib_qp>,
    pub(super) handle: QpHandle,
    pub(super) number: u32,
    has_spare: Atomic<bool>,
}

// SAFETY: Nobody writes to `core` after `new`, and the rest is `Send`.
unsafe impl Send for Alias {}
// SAFETY: As above, and the rest is `Sync`.
unsafe impl Sync for Alias {}

impl Alias {
    /// # Safety
    ///
    /// `qp` is alive, and is the QP of `handle`.
    pub(super) unsafe fn new(
        place: UniqueArc<MaybeUninit<Self>>,
        qp: *mut sys::ib_qp,
        handle: QpHandle,
    ) -> Arc<Self> {
        let alias = place.write(Self {
            core: Opaque::zeroed(),
            handle,
            // SAFETY: By the caller's promise.
            number: unsafe { (*qp).qp_num },
            has_spare: Atomic::new(false),
        });
        // SAFETY: The alias is not shared yet.
        unsafe { (*alias.core.get()).real_qp = qp };
        alias.into()
    }

    /// A pointer that keeps the QP set up, unless that is being destroyed.
    pub(super) fn lend(self: &Arc<Self>) -> Option<*mut sys::ib_qp> {
        self.handle.0.enter()?;
        Some(Arc::into_raw(self.clone()).cast_mut().cast())
    }

    /// The value of every lent pointer.
    pub(super) fn as_lent(self: &Arc<Self>) -> *mut sys::ib_qp {
        Arc::as_ptr(self).cast_mut().cast()
    }

    /// # Safety
    ///
    /// `lent` is from [`Self::lend`], and is not used again.
    pub(super) unsafe fn take_back(lent: *mut sys::ib_qp) {
        // SAFETY: By the invariants.
        let alias = unsafe { Arc::<Self>::from_raw(lent.cast()) };
        if !alias.has_spare.xchg(false, Full) {
            // SAFETY: By the invariants.
            unsafe { alias.handle.0.leave() }
        }
    }

    /// Lets the QP go before a lent pointer is back.
    ///
    /// # Safety
    ///
    /// A lent pointer will be used only for [`Self::take_back`], and not before this returns. This
    /// is called once for it.
    pub(super) unsafe fn abandon(&self) {
        if !self.has_spare.xchg(true, Full) {
            // SAFETY: That pointer has entered. Whichever comes back next does not leave, so at
            // least as many stay entered as can still be followed.
            unsafe { self.handle.0.leave() }
        }
    }
}

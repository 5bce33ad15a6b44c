// SPDX-License-Identifier: GPL-2.0-only

//! What `iw_cm` holds in place of a queue pair.
//!
//! After a reject that follows an accept, `iw_cm` keeps its reference until the id is destroyed.
//! The QP cannot wait for that: an exit or a removal may close the two in either order, in one
//! thread. So each reference is to an alias of its own, which can outlive the QP.
//!
//! `iw_cm_disconnect` goes on using its pointer while the last event gives the reference back. So
//! an alias also lasts until its QP is destroyed or lent again.

use crate::{qp::QpHandle, sys};
use kernel::{
    prelude::*,
    rbtree::{RBTree, RBTreeNodeReservation},
    sync::{
        atomic::{Atomic, Full, Relaxed},
        new_spinlock_irq, Arc, SpinLockIrq,
    },
    types::Opaque,
};

/// A QP, and the aliases of it that may still be read.
pub(crate) struct Aliased {
    handle: QpHandle,
    aliases: KVec<Arc<Alias>>,
}

impl Aliased {
    pub(crate) fn new(handle: QpHandle) -> Self {
        let aliases = KVec::new();
        Self { handle, aliases }
    }
}

/// The aliases that have been lent for a verb that has not begun, by the task that will run it.
///
/// `iw_cm` gets a QP just before `iw_connect` or `iw_accept`, but passes them only its number.
#[derive(Clone)]
pub(crate) struct Unclaimed(Arc<SpinLockIrq<RBTree<usize, Arc<Alias>>>>);

fn current_task() -> usize {
    current!().as_ptr().addr()
}

impl Unclaimed {
    pub(crate) fn new() -> Result<Self> {
        Arc::pin_init(new_spinlock_irq!(RBTree::new()), GFP_KERNEL).map(Self)
    }

    /// A pointer that keeps the QP set up, unless that is being destroyed. Does not sleep.
    pub(crate) fn lend(
        &self,
        Aliased { handle, aliases }: &mut Aliased,
    ) -> Result<*mut sys::ib_qp> {
        aliases.retain(|alias| alias.has_entered.load(Relaxed));
        aliases.reserve(1, GFP_ATOMIC)?;
        let node = RBTreeNodeReservation::new(GFP_ATOMIC)?;
        let alias = Alias {
            core: Opaque::zeroed(),
            handle: handle.clone(),
            has_entered: Atomic::new(true),
            unclaimed: self.clone(),
        };
        let alias = Arc::new(alias, GFP_ATOMIC)?;
        let qp = handle.0.enter().ok_or(EINVAL)?;
        // SAFETY: The alias is not shared yet.
        unsafe { (*alias.core.get()).real_qp = qp };
        let _has_room = aliases.push_within_capacity(alias.clone());
        let node = node.into_node(current_task(), alias.clone());
        let _replaced = self.0.lock().insert(node);
        Ok(Arc::into_raw(alias).cast_mut().cast())
    }

    /// The alias that was lent for the verb that this task is running.
    pub(crate) fn claim(&self) -> Result<Arc<Alias>> {
        self.0.lock().remove(&current_task()).ok_or(EINVAL)
    }
}

/// # Invariants
///
/// The lent pointer owns a count of the `Arc`. While `has_entered` is set, it has also entered the
/// reference of `handle`.
#[repr(C)]
pub(crate) struct Alias {
    /// Only `real_qp` is set. `iw_cm` passes it to us and to `ib_modify_qp`, which follows that.
    core: Opaque<sys::ib_qp>,
    pub(crate) handle: QpHandle,
    has_entered: Atomic<bool>,
    unclaimed: Unclaimed,
}

// SAFETY: Nobody writes to `core` once the alias is lent, and the rest is `Send`.
unsafe impl Send for Alias {}
// SAFETY: As above, and the rest is `Sync`.
unsafe impl Sync for Alias {}

impl Alias {
    /// The value of the lent pointer.
    pub(crate) fn as_lent(self: &Arc<Self>) -> *mut sys::ib_qp {
        Arc::as_ptr(self).cast_mut().cast()
    }

    /// # Safety
    ///
    /// `lent` is from [`Unclaimed::lend`], and is not used again.
    pub(crate) unsafe fn take_back(lent: *mut sys::ib_qp) {
        // SAFETY: By the invariants.
        let alias = unsafe { Arc::<Self>::from_raw(lent.cast()) };
        // SAFETY: By the caller's promise.
        unsafe { alias.abandon() };
        // `iw_cm` may have failed before the verb.
        let (task, mut unclaimed) = (current_task(), alias.unclaimed.0.lock());
        if unclaimed.get(&task).is_some_and(|it| it.as_lent() == lent) {
            unclaimed.remove(&task);
        }
    }

    /// Lets the QP go before the lent pointer is back.
    ///
    /// # Safety
    ///
    /// The lent pointer will be used only for [`Self::take_back`].
    pub(crate) unsafe fn abandon(&self) {
        if self.has_entered.xchg(false, Full) {
            // SAFETY: By the invariants, and the caller's promise.
            unsafe { self.handle.0.leave() }
        }
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! Accepts whose handshake has not ended.
//!
//! Until it ends, `iw_cm` lets its consumer answer the request a second time. It then forgets the
//! first answer, and would take that one's outcome for an event out of order.

use super::alias::Alias;
use kernel::{
    prelude::*,
    rbtree::{RBTree, RBTreeNode},
    sync::{new_spinlock, Arc, SpinLock},
};

/// The QP of each such accept, by the key of its request.
#[derive(Clone)]
pub(crate) struct Accepts(Arc<SpinLock<RBTree<usize, Arc<Alias>>>>);

impl Accepts {
    pub(crate) fn new() -> Result<Self> {
        Arc::pin_init(new_spinlock!(RBTree::new()), GFP_KERNEL).map(Self)
    }

    pub(crate) fn add(&self, key: usize, qp: Arc<Alias>) -> Result<Accept> {
        let node = RBTreeNode::new(key, qp, GFP_KERNEL)?;
        let _replaced = self.0.lock().insert(node);
        let accepts = self.clone();
        Ok(Accept { accepts, key })
    }

    /// Keeps an accept's outcome from being reported. Gives its QP, unless it is too late for that.
    pub(crate) fn withdraw(&self, key: usize) -> Option<Arc<Alias>> {
        self.0.lock().remove(&key)
    }
}

/// The right to report one accept's outcome.
pub(crate) struct Accept {
    accepts: Accepts,
    key: usize,
}

impl Accept {
    /// Uses the right, unless it was withdrawn or used before.
    pub(crate) fn claim(&self) -> bool {
        self.accepts.withdraw(self.key).is_some()
    }
}

impl Drop for Accept {
    fn drop(&mut self) {
        self.claim();
    }
}

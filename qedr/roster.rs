// SPDX-License-Identifier: GPL-2.0-only

//! A set of live objects that a device-wide event must reach.

use kernel::{
    new_spinlock,
    prelude::*,
    rbtree::{
        RBTree,
        RBTreeNode, //
    },
    sync::{
        Arc,
        SpinLock, //
    },
};

#[pin_data]
pub(crate) struct Roster<T> {
    /// Keyed by the member's address. A spin lock, since recovery takes it and must not wait for a
    /// process that has lost its CPU.
    #[pin]
    members: SpinLock<RBTree<usize, Arc<T>>>,
}

impl<T> Roster<T> {
    pub(crate) fn new() -> Result<Arc<Self>> {
        let roster = pin_init!(Self { members <- new_spinlock!(RBTree::new()) });
        Arc::pin_init(roster, GFP_KERNEL)
    }

    pub(crate) fn contains(&self, member: &T) -> bool {
        let key = core::ptr::from_ref(member).addr();
        self.members.lock().get(&key).is_some()
    }

    /// `visit` must not sleep.
    pub(crate) fn for_each(&self, visit: impl Fn(&T)) {
        self.retain(|member| {
            visit(member);
            true
        });
    }

    /// Takes out the members for which `keep`, which must not sleep, returns false.
    pub(crate) fn retain(&self, keep: impl Fn(&T) -> bool) {
        let visit_next = |from: usize| {
            let mut members = self.members.lock();
            let (key, is_kept) = members.cursor_lower_bound(&from).map(|cursor| {
                let (key, member) = cursor.current();
                (*key, keep(member))
            })?;
            // Its `Enrolled` holds the member too, so this frees only the node.
            if !is_kept {
                members.remove(&key);
            }
            key.checked_add(1)
        };
        core::iter::successors(Some(0), |&from| visit_next(from)).for_each(drop);
    }
}

/// An object and its place in a [`Roster`]. Once this is dropped, no visit is under way.
pub(crate) struct Enrolled<T> {
    roster: Arc<Roster<T>>,
    member: Arc<T>,
}

impl<T> Enrolled<T> {
    pub(crate) fn new(roster: &Arc<Roster<T>>, member: Arc<T>) -> Result<Self> {
        let key = Arc::as_ptr(&member).addr();
        let node = RBTreeNode::new(key, member.clone(), GFP_KERNEL_ACCOUNT)?;
        roster.members.lock().insert(node);
        Ok(Self {
            roster: roster.clone(),
            member,
        })
    }
}

impl<T> core::ops::Deref for Enrolled<T> {
    type Target = Arc<T>;

    fn deref(&self) -> &Arc<T> {
        &self.member
    }
}

impl<T> Drop for Enrolled<T> {
    fn drop(&mut self) {
        let key = Arc::as_ptr(&self.member).addr();
        self.roster.members.lock().remove(&key);
    }
}

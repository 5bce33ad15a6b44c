// SPDX-License-Identifier: GPL-2.0-only

//! A set of live objects that a device-wide event must reach.

use kernel::{
    new_mutex,
    prelude::*,
    rbtree::RBTree,
    sync::{
        Arc,
        Mutex, //
    },
};

#[pin_data]
pub(crate) struct Roster<T> {
    /// Keyed by the member's address.
    #[pin]
    members: Mutex<RBTree<usize, Arc<T>>>,
}

impl<T> Roster<T> {
    pub(crate) fn new() -> Result<Arc<Self>> {
        let roster = pin_init!(Self { members <- new_mutex!(RBTree::new()) });
        Arc::pin_init(roster, GFP_KERNEL)
    }

    pub(crate) fn for_each(&self, visit: impl Fn(&T)) {
        self.members
            .lock()
            .values()
            .for_each(|member| visit(member));
    }
}

/// An object and its place in a [`Roster`]. Dropping it sleeps until no visit is under way.
pub(crate) struct Enrolled<T> {
    roster: Arc<Roster<T>>,
    member: Arc<T>,
}

impl<T> Enrolled<T> {
    pub(crate) fn new(roster: &Arc<Roster<T>>, member: Arc<T>) -> Result<Self> {
        let key = Arc::as_ptr(&member).addr();
        let mut members = roster.members.lock();
        members.try_create_and_insert(key, member.clone(), GFP_KERNEL_ACCOUNT)?;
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

// SPDX-License-Identifier: GPL-2.0-only

//! A set of live objects that an event has to reach. Each leaves when its [`Registered`] is
//! dropped.

use core::ops::Deref;
use kernel::{
    alloc::Flags,
    prelude::*,
    rbtree::{RBTree, RBTreeNodeReservation},
    sync::{
        lock::{mutex::MutexBackend, spinlock::SpinLockBackend, Backend, Lock},
        Arc,
    },
};

/// The content of a registry's lock. The caller makes the lock, so that each has its own class.
pub struct Members<T: ?Sized> {
    by_key: RBTree<u64, Arc<T>>,
    last_key: u64,
    len: u32,
}

impl<T: ?Sized> Default for Members<T> {
    fn default() -> Self {
        Self {
            by_key: RBTree::new(),
            last_key: 0,
            len: 0,
        }
    }
}

impl<T: ?Sized> Members<T> {
    fn after(&self, key: u64) -> Option<(u64, &Arc<T>)> {
        let (&found, _) = self.by_key.cursor_lower_bound(&(key + 1))?.current();
        Some((found, self.by_key.get(&found)?))
    }
}

/// A registry under a spinlock, so that a preempted task cannot block its users. Not for
/// interrupts.
pub struct Registry<T: ?Sized, B: Backend = SpinLockBackend>(Arc<Lock<Members<T>, B>>);

/// A registry whose visits may sleep.
pub type SleepingRegistry<T> = Registry<T, MutexBackend>;

/// A member of a [`SleepingRegistry`].
pub type SleepingRegistered<T> = Registered<T, MutexBackend>;

impl<T: ?Sized, B: Backend> Clone for Registry<T, B> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: ?Sized, B: Backend> Registry<T, B> {
    /// Takes `new_spinlock!(Members::default())`, or the same with a mutex.
    pub fn new(lock: impl PinInit<Lock<Members<T>, B>>) -> Result<Self> {
        Arc::pin_init(lock, GFP_KERNEL).map(Self)
    }

    /// Adds a member.
    pub fn add(&self, member: Arc<T>, flags: Flags) -> Result<Registered<T, B>> {
        let node = RBTreeNodeReservation::new(flags)?;
        let members = &mut *self.0.lock();
        (members.last_key, members.len) = (members.last_key + 1, members.len + 1);
        let key = members.last_key;
        members.by_key.insert(node.into_node(key, member.clone()));
        Ok(Registered {
            registry: self.clone(),
            key,
            member,
        })
    }

    /// How many members it has.
    pub fn count(&self) -> u32 {
        self.0.lock().len
    }

    /// The member with this [`Registered::key`], unless it has left.
    pub fn get(&self, key: u64) -> Option<Arc<T>> {
        self.0.lock().by_key.get(&key).cloned()
    }

    /// Visits each member under the lock, oldest first. It unlocks between two visits.
    pub fn for_each(&self, mut visit: impl FnMut(&T)) {
        let mut last = 0;
        loop {
            let members = self.0.lock();
            let Some((key, member)) = members.after(last) else {
                return;
            };
            visit(member);
            last = key;
        }
    }

    /// Each member, oldest first, for use without the lock. So it may have left by then.
    pub fn iter(&self) -> impl Iterator<Item = Arc<T>> + '_ {
        let mut last = 0;
        core::iter::from_fn(move || {
            let members = self.0.lock();
            let (key, member) = members.after(last)?;
            last = key;
            Some(member.clone())
        })
    }
}

/// A member. Once this is dropped, no [`Registry::for_each`] visits it or will.
pub struct Registered<T: ?Sized, B: Backend = SpinLockBackend> {
    registry: Registry<T, B>,
    key: u64,
    /// Keeps the member's destructor from running under the lock.
    member: Arc<T>,
}

impl<T: ?Sized, B: Backend> Registered<T, B> {
    /// A number that is not zero, and that the registry never uses again.
    pub fn key(&self) -> u64 {
        self.key
    }

    /// The registry that it is in.
    pub fn registry(&self) -> &Registry<T, B> {
        &self.registry
    }
}

impl<T: ?Sized, B: Backend> Deref for Registered<T, B> {
    type Target = Arc<T>;

    fn deref(&self) -> &Arc<T> {
        &self.member
    }
}

impl<T: ?Sized, B: Backend> Drop for Registered<T, B> {
    fn drop(&mut self) {
        let mut members = self.registry.0.lock();
        members.by_key.remove(&self.key);
        members.len -= 1;
    }
}

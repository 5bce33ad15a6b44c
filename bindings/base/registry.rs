// SPDX-License-Identifier: GPL-2.0-only

//! A set of live objects that an event has to reach. Each leaves when its [`Registered`] is
//! dropped.

use crate::irq_save::IrqSave;
use core::ops::Deref;
use kernel::{
    alloc::Flags,
    prelude::*,
    sync::{
        lock::{mutex::MutexBackend, spinlock::SpinLockBackend, Backend, Lock},
        Arc,
    },
};

/// The content of a registry's lock. The caller makes the lock, so that each has its own class.
pub struct Members<T: ?Sized> {
    /// In the order of their keys. The slot of a member that has left stays, empty, until it is the
    /// last or most are empty. So adding and removing seldom allocate or move anything.
    slots: KVVec<(u64, Option<Arc<T>>)>,
    last_key: u64,
    len: u32,
}

impl<T: ?Sized> Default for Members<T> {
    fn default() -> Self {
        Self {
            slots: KVVec::new(),
            last_key: 0,
            len: 0,
        }
    }
}

impl<T: ?Sized> Members<T> {
    fn position(&self, key: u64) -> usize {
        self.slots.partition_point(|slot| slot.0 < key)
    }

    fn get(&self, key: u64) -> Option<&Arc<T>> {
        let (found, member) = self.slots.get(self.position(key))?;
        member.as_ref().filter(|_| *found == key)
    }

    fn after(&self, key: u64) -> Option<(u64, &Arc<T>)> {
        let mut later = self.slots.get(self.position(key + 1)..)?.iter();
        later.find_map(|(key, member)| Some((*key, member.as_ref()?)))
    }

    /// If there is no room, it takes that of `spare`, which is empty, or else gives `None`.
    fn insert(&mut self, member: &Arc<T>, spare: &mut KVVec<(u64, Option<Arc<T>>)>) -> Option<u64> {
        if self.slots.len() == self.slots.capacity() {
            (spare.capacity() > self.slots.len()).then_some(())?;
            core::mem::swap(&mut self.slots, spare);
            spare
                .drain_all()
                .try_for_each(|slot| self.slots.push_within_capacity(slot))
                .ok()?;
        }
        self.slots
            .push_within_capacity((self.last_key + 1, Some(member.clone())))
            .ok()?;
        (self.last_key, self.len) = (self.last_key + 1, self.len + 1);
        Some(self.last_key)
    }

    fn remove(&mut self, key: u64) {
        let position = self.position(key);
        if position + 1 == self.slots.len() {
            self.slots.pop();
        } else if let Some((_, member)) = self.slots.get_mut(position) {
            *member = None;
        }
        self.len -= 1;
        if self.slots.len() / 2 > self.len as usize {
            self.slots.retain(|(_, member)| member.is_some());
        }
    }
}

/// A registry, by default under a spinlock, so that a preempted task cannot block its users.
pub struct Registry<T: ?Sized, B: Backend = SpinLockBackend>(Arc<Lock<Members<T>, B>>);

/// A registry whose visits may sleep.
pub type SleepingRegistry<T> = Registry<T, MutexBackend>;

/// A registry that interrupts may visit.
pub type IrqRegistry<T> = Registry<T, IrqSave>;

/// A member of an [`IrqRegistry`].
pub type IrqRegistered<T> = Registered<T, IrqSave>;

/// A member of a [`SleepingRegistry`].
pub type SleepingRegistered<T> = Registered<T, MutexBackend>;

impl<T: ?Sized, B: Backend> Clone for Registry<T, B> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: ?Sized, B: Backend> Registry<T, B> {
    /// Takes `new_spinlock!(Members::default())`, or the same with another kind of lock.
    pub fn new(lock: impl PinInit<Lock<Members<T>, B>>) -> Result<Self> {
        Arc::pin_init(lock, GFP_KERNEL).map(Self)
    }

    /// Adds a member. The room that this may allocate stays until the registry goes.
    pub fn add(&self, member: Arc<T>, flags: Flags) -> Result<Registered<T, B>> {
        let mut spare = KVVec::new();
        loop {
            let mut members = self.0.lock();
            let (key, len) = (members.insert(&member, &mut spare), members.slots.len());
            drop(members);
            match key {
                Some(key) => {
                    return Ok(Registered {
                        registry: self.clone(),
                        key,
                        member,
                    })
                }
                None => spare = KVVec::with_capacity(2 * len + 4, flags)?,
            }
        }
    }

    /// How many members it has.
    pub fn count(&self) -> u32 {
        self.0.lock().len
    }

    /// The member with this [`Registered::key`], unless it has left.
    pub fn get(&self, key: u64) -> Option<Arc<T>> {
        self.0.lock().get(key).cloned()
    }

    /// Visits that member under the lock.
    pub fn with(&self, key: u64, visit: impl FnOnce(&Arc<T>)) {
        if let Some(member) = self.0.lock().get(key) {
            visit(member);
        }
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
        self.registry.0.lock().remove(self.key);
    }
}

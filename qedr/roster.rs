// SPDX-License-Identifier: GPL-2.0-only

//! A set of live objects that a device-wide event must reach.

use core::cell::Cell;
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

/// Keyed by the member's address.
type Tree<T> = RBTree<usize, Arc<T>>;

fn key_of<T>(member: &T) -> usize {
    core::ptr::from_ref(member).addr()
}

fn first_key<T>(tree: &mut Tree<T>, from: usize) -> Option<usize> {
    tree.cursor_lower_bound(&from).map(|at| *at.current().0)
}

/// Moves a member if `from` has it. This allocates nothing.
fn transfer<T>(key: usize, from: &mut Tree<T>, to: &mut Tree<T>) {
    if let Some(node) = from.remove_node(&key) {
        to.insert(node);
    }
}

/// Each is in one of the two trees, so that the marked ones can be visited without the others.
struct Members<T> {
    plain: Tree<T>,
    marked: Tree<T>,
}

impl<T> Members<T> {
    fn get(&self, key: usize) -> Option<&Arc<T>> {
        self.plain.get(&key).or_else(|| self.marked.get(&key))
    }

    fn remove(&mut self, key: usize) {
        self.plain.remove(&key).or_else(|| self.marked.remove(&key));
    }
}

/// None of the closures that its methods take may sleep.
#[pin_data]
pub(crate) struct Roster<T> {
    /// A spin lock, since recovery takes it and must not wait for a process that has lost its CPU.
    #[pin]
    members: SpinLock<Members<T>>,
}

impl<T> Roster<T> {
    pub(crate) fn new() -> Result<Arc<Self>> {
        let members = Members {
            plain: RBTree::new(),
            marked: RBTree::new(),
        };
        let roster = pin_init!(Self { members <- new_spinlock!(members) });
        Arc::pin_init(roster, GFP_KERNEL)
    }

    /// Calls `step` with each key from which to go on, and lets go of the lock in between. It returns
    /// the key that it has dealt with.
    fn walk(&self, step: impl Fn(&mut Members<T>, usize) -> Option<usize>) {
        let next = |&from: &usize| step(&mut self.members.lock(), from)?.checked_add(1);
        core::iter::successors(Some(0), next).for_each(drop);
    }

    fn walk_all(&self, visit: impl Fn(&mut Members<T>, usize)) {
        self.walk(|members, from| {
            let trees = [&mut members.plain, &mut members.marked];
            let key = trees
                .into_iter()
                .filter_map(|it| first_key(it, from))
                .min()?;
            visit(members, key);
            Some(key)
        });
    }

    pub(crate) fn for_each(&self, visit: impl Fn(&T)) {
        self.walk_all(|members, key| members.get(key).into_iter().for_each(|it| visit(it)));
    }

    /// Takes out the members for which `keep` returns false.
    pub(crate) fn retain(&self, keep: impl Fn(&T) -> bool) {
        self.walk_all(|members, key| {
            // Its `Enrolled` holds the member too, so this frees only the node.
            if members.get(key).is_some_and(|it| !keep(it)) {
                members.remove(key);
            }
        });
    }

    /// Marks `member` if it still is one, and `wants_mark` then returns true.
    pub(crate) fn mark_if(&self, member: &T, wants_mark: impl FnOnce(&T) -> bool) {
        Self::mark_key_if(&mut self.members.lock(), key_of(member), wants_mark);
    }

    /// The same for every member.
    pub(crate) fn mark_each_if(&self, wants_mark: impl Fn(&T) -> bool) {
        self.walk_all(|members, key| Self::mark_key_if(members, key, &wants_mark));
    }

    fn mark_key_if(members: &mut Members<T>, key: usize, wants_mark: impl FnOnce(&T) -> bool) {
        if members.get(key).is_some_and(|it| wants_mark(it)) {
            transfer(key, &mut members.plain, &mut members.marked);
        }
    }

    /// Visits only the marked members. Returns how many `keeps_mark` has left so.
    pub(crate) fn retain_marks(&self, keeps_mark: impl Fn(&T) -> bool) -> u32 {
        let kept = Cell::new(0u32);
        self.walk(|Members { plain, marked }, from| {
            let key = first_key(marked, from)?;
            match keeps_mark(marked.get(&key)?) {
                true => kept.set(kept.get().saturating_add(1)),
                false => transfer(key, marked, plain),
            }
            Some(key)
        });
        kept.get()
    }
}

/// An object and its place in a [`Roster`]. Once this is dropped, no visit is under way.
pub(crate) struct Enrolled<T> {
    roster: Arc<Roster<T>>,
    member: Arc<T>,
}

impl<T> Enrolled<T> {
    pub(crate) fn new(roster: &Arc<Roster<T>>, member: Arc<T>) -> Result<Self> {
        let node = RBTreeNode::new(key_of(&*member), member.clone(), GFP_KERNEL_ACCOUNT)?;
        roster.members.lock().plain.insert(node);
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
        self.roster.members.lock().remove(key_of(&*self.member));
    }
}

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../tests/kunit/roster.rs"]
mod tests;

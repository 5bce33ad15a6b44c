// SPDX-License-Identifier: GPL-2.0-only

//! A hash table whose buckets are trees: a peer that picks colliding ports gains little by it.

use core::net::SocketAddr;
use kernel::{
    prelude::*,
    rbtree::{RBTree, RBTreeNodeReservation},
};

/// Leaves a handful in each with the most connections that a function can have.
const BUCKETS: usize = 1024;

pub(super) trait Key: Ord {
    /// A number whose low bits tend to differ between keys.
    fn spread(&self) -> usize;
}

impl Key for u32 {
    fn spread(&self) -> usize {
        *self as usize
    }
}

impl Key for u64 {
    fn spread(&self) -> usize {
        *self as usize
    }
}

impl Key for (SocketAddr, SocketAddr, u16) {
    fn spread(&self) -> usize {
        (self.0.port() ^ self.1.port()).into()
    }
}

pub(super) struct Table<K, V>(KVBox<[RBTree<K, V>; BUCKETS]>);

impl<K: Key, V> Table<K, V> {
    pub(super) fn new() -> Result<Self> {
        let buckets = pin_init::init_array_from_fn(|_| RBTree::new());
        KVBox::init(buckets, GFP_KERNEL).map(Self)
    }

    fn bucket(&mut self, key: &K) -> Option<&mut RBTree<K, V>> {
        self.0.get_mut(key.spread() % BUCKETS)
    }

    pub(super) fn get(&self, key: &K) -> Option<&V> {
        self.0.get(key.spread() % BUCKETS)?.get(key)
    }

    pub(super) fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.bucket(key)?.get_mut(key)
    }

    /// Needs no memory but `place`.
    pub(super) fn insert(&mut self, place: RBTreeNodeReservation<K, V>, key: K, value: V) {
        if let Some(bucket) = self.bucket(&key) {
            bucket.insert(place.into_node(key, value));
        }
    }

    pub(super) fn remove(&mut self, key: &K) -> Option<V> {
        self.bucket(key)?.remove(key)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.0.iter().flatten()
    }

    pub(super) fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.0.iter_mut().flat_map(RBTree::values_mut)
    }
}

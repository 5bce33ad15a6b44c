// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! The two rings through which a process's UD QP talks to the kernel, since the firmware has no
//! queues for it.
//!
//! A ring is some counters, and then slots that each hold a descriptor and a datagram. The process
//! may write any of it at any time, so the kernel reads a descriptor once, and keeps its own counts.

use core::sync::atomic::{AtomicU64, Ordering};
use verbs_common::{errors::EINVAL, Result};
use zerocopy::transmute;
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

/// The room for a network header before a received payload.
pub const GRH_LEN: usize = 40;
/// The longest payload.
pub const MAX_MTU: usize = 4096;
/// Words in the largest datagram, with its network header.
pub const MAX_WORDS: usize = (GRH_LEN + MAX_MTU) / WORD;
const WORD: usize = size_of::<u64>();
const COUNTER_WORDS: usize = 16;
const DESCRIPTOR_WORDS: usize = 3;
const MAX_SLOTS: u32 = 1 << 15;

/// The size of a ring.
#[repr(C)]
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
pub struct Shape {
    /// A power of two.
    pub slots: u32,
    /// The longest payload that a slot holds, also a power of two.
    pub mtu: u32,
}

impl Shape {
    fn slot_words(self) -> usize {
        (self.mtu as usize / WORD).wrapping_add(DESCRIPTOR_WORDS + GRH_LEN / WORD)
    }

    /// The bytes of the ring, or `EINVAL` if there is none of this shape.
    pub fn bytes(self) -> Result<usize> {
        let is_valid = self.slots.is_power_of_two()
            && self.slots <= MAX_SLOTS
            && self.mtu.is_power_of_two()
            && (WORD..=MAX_MTU).contains(&(self.mtu as usize));
        let words = self.slot_words().wrapping_mul(self.slots as usize);
        let bytes = words.wrapping_add(COUNTER_WORDS).wrapping_mul(WORD);
        is_valid.then_some(bytes).ok_or(EINVAL)
    }
}

/// The counters of a ring, by their places. Each side's have a cache line to themselves.
#[derive(Clone, Copy)]
pub enum Counter {
    /// Requests that the process has posted.
    Posted = 0,
    /// Received datagrams that it has taken out of their slots.
    Polled = 1,
    /// Requests that the kernel has finished.
    Finished = 8,
    /// Not 0 once the QP has failed. The kernel then finishes no more.
    Failed = 9,
}

/// What comes before a datagram in its slot.
#[repr(C)]
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
pub struct Descriptor {
    /// Of a send: the number of its address handle.
    pub address: u64,
    /// The other end's QP.
    pub qp: u32,
    pub qkey: u32,
    /// The bytes of the datagram, with the network header if it was received.
    pub length: u32,
    pub is_solicited: u16,
    /// Set by the kernel if it has refused to send the datagram.
    pub is_refused: u16,
}

#[derive(Clone, Copy)]
pub struct Ring<'a> {
    pub words: &'a [AtomicU64],
    pub shape: Shape,
}

impl<'a> Ring<'a> {
    #[inline]
    pub fn get(self, counter: Counter) -> u64 {
        let word = self.words.get(counter as usize);
        word.map_or(0, |word| word.load(Ordering::Acquire))
    }

    #[inline]
    pub fn set(self, counter: Counter, value: u64) {
        if let Some(word) = self.words.get(counter as usize) {
            word.store(value, Ordering::Release);
        }
    }

    /// The slot of the request with this number.
    #[inline]
    pub fn slot(self, number: u64) -> Option<Slot<'a>> {
        let index = number as usize & (self.shape.slots as usize).wrapping_sub(1);
        let len = self.shape.slot_words();
        let start = index.wrapping_mul(len).wrapping_add(COUNTER_WORDS);
        let (descriptor, data) = self.words.get(start..)?.get(..len)?.split_first_chunk()?;
        Some(Slot { descriptor, data })
    }
}

pub struct Slot<'a> {
    descriptor: &'a [AtomicU64; DESCRIPTOR_WORDS],
    data: &'a [AtomicU64],
}

impl Slot<'_> {
    #[inline]
    pub fn descriptor(&self) -> Descriptor {
        transmute!(self
            .descriptor
            .each_ref()
            .map(|word| word.load(Ordering::Relaxed)))
    }

    #[inline]
    pub fn describe(&self, descriptor: Descriptor) {
        let words: [u64; DESCRIPTOR_WORDS] = transmute!(descriptor);
        store(self.descriptor, &words);
    }

    /// Copies the words that hold the first `bytes` of the datagram. `None` if they do not fit.
    #[inline]
    pub fn read(&self, bytes: usize, to: &mut [u64]) -> Option<()> {
        let words = bytes.div_ceil(WORD);
        for (to, from) in to.get_mut(..words)?.iter_mut().zip(self.data.get(..words)?) {
            *to = from.load(Ordering::Relaxed);
        }
        Some(())
    }

    /// The reverse of [`Self::read`].
    #[inline]
    pub fn write(&self, bytes: usize, from: &[u64]) -> Option<()> {
        let words = bytes.div_ceil(WORD);
        store(self.data.get(..words)?, from.get(..words)?);
        Some(())
    }
}

#[inline]
fn store(to: &[AtomicU64], from: &[u64]) {
    for (to, from) in to.iter().zip(from) {
        to.store(*from, Ordering::Relaxed);
    }
}

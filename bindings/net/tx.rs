// SPDX-License-Identifier: GPL-2.0-only

//! Transmit queues: mapping, flow control and completion.

use crate::{interface::Shared, skb::Skb, stats::Traffic, sys, Interface, Netpoll};
use core::{cell::UnsafeCell, mem, ptr::NonNull};
use kbase::{
    cfi,
    dma::{BusAddr, Domain},
    fifo::Fifo,
};
use kernel::{error::to_result, prelude::*, types::ScopeGuard};

/// A piece of a packet, mapped for the device to read.
#[derive(Clone, Copy)]
pub struct Segment {
    /// Where it starts.
    pub addr: BusAddr,
    /// Its length in bytes. An empty segment has no address.
    pub len: u32,
}

/// What a device must know to send a packet.
pub struct Packet {
    /// The length of all segments together.
    pub len: u32,
    /// The number of segments.
    pub segments: usize,
    /// The 802.1Q tag to insert.
    pub vlan: Option<u16>,
    /// Whether to compute the TCP or UDP checksum.
    pub checksum: bool,
    /// The payload of each frame, if this is a TSO packet. Its first segment is then the headers
    /// and nothing else.
    pub mss: Option<u16>,
}

/// A device's transmit ring. Calls come under the queue's lock, and must not sleep.
pub trait Transmit: Send + 'static {
    /// Packets in more segments are copied into one.
    const MAX_SEGMENTS: usize;
    /// A TSO packet gets empty segments until it has this many, at most 3.
    const MIN_CUT_SEGMENTS: usize;
    /// Longer packets are dropped, unless they are TSO packets.
    const MAX_LEN: u32;

    /// Adds a packet to the ring, which has room for it.
    fn post(&mut self, packet: &Packet, segments: impl Iterator<Item = Segment>);

    /// Tells the device of the packets added so far.
    fn kick(&mut self);
}

struct Mapping {
    segment: Segment,
    is_head: bool,
    /// The packet, in the entry of its last segment only: it is freed when that completes.
    packet: Option<Sent>,
}

struct Sent {
    skb: Skb,
    len: u32,
    /// How many frames it makes on the wire.
    frames: u16,
    wire_len: u32,
}

/// # Invariants
///
/// `queue` is valid, and its byte count is that of the packets in `in_flight`. Each entry of that
/// is a live mapping in `domain`.
struct State<T> {
    ring: T,
    in_flight: Fifo<Mapping>,
    accepting: bool,
    queue: NonNull<sys::netdev_queue>,
    domain: Domain,
}

/// A [`State`] whose ring type is not known.
pub(crate) trait Sink {
    fn send(&mut self, skb: Skb) -> Result;
}

impl<T> State<T> {
    fn has_room(&self) -> bool {
        self.in_flight.room() >= sys::RS_NET_MAX_SEGMENTS as usize
    }

    /// Returns the packet that the mapping completes.
    fn unmap(&self, mapping: Mapping) -> Option<Sent> {
        let Segment { addr, len } = mapping.segment;
        let device = self.domain.function().as_raw_device();
        // SAFETY: A `Mapping` is made only of a live mapping, and this consumes it.
        unsafe { sys::rs_net_skb_unmap(device, mapping.is_head, addr.get(), len) };
        mapping.packet
    }

    /// Maps segment `index` of `skb`. Those beyond its last are empty.
    ///
    /// # Safety
    ///
    /// `skb` outlives the mapping.
    unsafe fn map(&mut self, skb: &Skb, index: u32) -> Result {
        let device = self.domain.function().as_raw_device();
        let (mut addr, mut len, mut is_head) = (0, 0, false);
        // SAFETY: The domain keeps the device fit for DMA, and the caller vouches for the rest.
        to_result(unsafe {
            let skb = skb.as_raw();
            sys::rs_net_skb_map(device, skb, index, &mut addr, &mut len, &mut is_head)
        })?;
        let mapping = Mapping {
            segment: Segment {
                addr: BusAddr::new(addr),
                len,
            },
            is_head,
            packet: None,
        };
        self.in_flight.push(mapping).map_err(|mapping| {
            self.unmap(mapping);
            ENOSPC
        })
    }

    /// Maps all segments of `skb`, or none.
    fn map_packet(&mut self, skb: Skb, facts: &sys::rs_net_skb_facts) -> Result {
        for index in 0..facts.segments {
            // SAFETY: The packet is kept below, or unmapped here first.
            if let Err(error) = unsafe { self.map(&skb, index) } {
                for _ in 0..index {
                    self.in_flight.pop_back().map(|mapping| self.unmap(mapping));
                }
                return Err(error);
            }
        }
        // SAFETY: The buffer is valid.
        unsafe { sys::rs_net_skb_timestamp(skb.as_raw()) };
        self.in_flight.back_mut().ok_or(EINVAL)?.packet = Some(Sent {
            skb,
            len: facts.len,
            frames: facts.frames,
            wire_len: facts.wire_len,
        });
        Ok(())
    }

    fn complete(&mut self, segments: usize, traffic: &Traffic) {
        let (mut packets, mut bytes) = (0u32, 0u32);
        for _ in 0..segments {
            let Some(mapping) = self.in_flight.pop_front() else {
                break;
            };
            if let Some(sent) = self.unmap(mapping) {
                sent.skb.consume();
                packets += 1;
                bytes = bytes.saturating_add(sent.len);
                traffic.packets.add(sent.frames.into());
                traffic.bytes.add(sent.wire_len.into());
            }
        }
        // SAFETY: By the invariant the queue is valid, and has counted these bytes as sent.
        unsafe { sys::rs_net_tx_completed(self.queue.as_ptr(), packets, bytes) };
        self.wake();
    }

    fn wake(&self) {
        if self.accepting && self.has_room() {
            // SAFETY: The queue is valid by the invariant.
            unsafe { sys::netif_tx_wake_queue(self.queue.as_ptr()) };
        }
    }

    fn pause(&self) {
        // SAFETY: The queue is valid by the invariant.
        unsafe { sys::rs_net_tx_stop(self.queue.as_ptr()) };
    }
}

impl<T: Transmit> State<T> {
    /// Returns the packet's length.
    fn post(&mut self, skb: Skb) -> Result<u32> {
        let mut facts = skb.facts();
        let mss = (facts.mss != 0).then_some(facts.mss);
        if facts.len > mss.map_or(T::MAX_LEN, |_| u16::MAX.into()) {
            return Err(EMSGSIZE);
        }
        if facts.segments as usize > T::MAX_SEGMENTS {
            // SAFETY: The buffer is valid, and the shim changes it only if it is ours alone.
            to_result(unsafe { sys::rs_net_skb_linearize(skb.as_raw()) })?;
            facts = skb.facts();
        }
        if mss.is_some() {
            facts.segments = facts.segments.max(T::MIN_CUT_SEGMENTS as u32);
        }
        let first = self.in_flight.len();
        self.map_packet(skb, &facts)?;

        let packet = Packet {
            len: facts.len,
            segments: facts.segments as usize,
            vlan: facts.has_vlan.then_some(facts.vlan),
            checksum: facts.needs_checksum,
            mss,
        };
        let mappings = (first..self.in_flight.len()).filter_map(|at| self.in_flight.get(at));
        self.ring
            .post(&packet, mappings.map(|mapping| mapping.segment));
        Ok(facts.len)
    }
}

impl<T: Transmit> Sink for State<T> {
    fn send(&mut self, skb: Skb) -> Result {
        if !self.accepting {
            return Err(ENETDOWN);
        }
        // Kick after a drop too: the dropped packet may have been the last of a batch.
        let len = self.post(skb).inspect_err(|_| self.ring.kick())?;
        if !self.has_room() {
            self.pause();
        }
        // SAFETY: The queue is valid by the invariant, which this restores.
        if unsafe { sys::rs_net_tx_sent(self.queue.as_ptr(), len) } {
            self.ring.kick();
        }
        Ok(())
    }
}

impl<T> Drop for State<T> {
    fn drop(&mut self) {
        while let Some(mapping) = self.in_flight.pop_front() {
            if self.domain.is_leaked() {
                mem::forget(mapping);
            } else {
                self.unmap(mapping);
            }
        }
    }
}

/// Joins a transmit ring to a queue of an interface, at first without accepting packets.
///
/// Its methods take the stack's lock of the queue, so interrupts must be on, except for
/// [`TxQueue::reap`]. Dropping it frees the packets in flight: stop the device's queue first.
///
/// # Invariants
///
/// The sink of lane `index` points to `state`, and the lock of `queue` guards both.
pub struct TxQueue<T: Transmit> {
    state: KBox<UnsafeCell<State<T>>>,
    queue: NonNull<sys::netdev_queue>,
    index: u16,
    interface: Interface,
}

// SAFETY: The ring is `Send`, and the rest is the stack's or has its lock.
unsafe impl<T: Transmit> Send for TxQueue<T> {}
// SAFETY: Every access to the state is under the lock.
unsafe impl<T: Transmit> Sync for TxQueue<T> {}

/// Holds the transmit lock of `queue` until the result is dropped.
///
/// # Safety
///
/// `queue` is valid until then.
unsafe fn lock(queue: NonNull<sys::netdev_queue>) -> impl Sized {
    // SAFETY: The caller vouches for the queue.
    unsafe { sys::rs_net_tx_lock(queue.as_ptr()) };
    // SAFETY: The lock was taken above.
    ScopeGuard::new(move || unsafe { sys::rs_net_tx_unlock(queue.as_ptr()) })
}

impl<T: Transmit> TxQueue<T> {
    /// Serves queue `index` with a ring of `capacity` segments. `EBUSY` if another ring does.
    pub fn new(
        interface: &Interface,
        index: u16,
        domain: &Domain,
        capacity: usize,
        ring: T,
    ) -> Result<Self> {
        let lane = interface.lane(index)?;
        // SAFETY: The device is valid, and has a queue for each lane.
        let queue = unsafe { sys::rs_net_tx_queue(interface.as_raw(), index.into()) };
        let queue = NonNull::new(queue).ok_or(EINVAL)?;
        let state = State {
            ring,
            in_flight: Fifo::new(capacity)?,
            accepting: false,
            queue,
            domain: domain.clone(),
        };
        let state = KBox::new(UnsafeCell::new(state), GFP_KERNEL)?;
        // SAFETY: The interface keeps the queue valid, and its lock guards the sink. With no sink
        // there is nothing in flight, so the byte count may be reset.
        unsafe {
            let _lock = lock(queue);
            let sink = &mut *lane.sink.get();
            if sink.is_some() {
                return Err(EBUSY);
            }
            *sink = NonNull::new(state.get() as *mut dyn Sink);
            sys::rs_net_tx_reset(queue.as_ptr());
        }
        Ok(Self {
            state,
            queue,
            index,
            interface: interface.clone(),
        })
    }

    fn locked<R>(&self, access: impl FnOnce(&mut State<T>) -> R) -> R {
        // SAFETY: The interface keeps the queue valid.
        let _lock = unsafe { lock(self.queue) };
        // SAFETY: The lock guards the state, by the invariant.
        access(unsafe { &mut *self.state.get() })
    }

    /// Accepts packets from now on.
    pub fn start(&self) {
        self.locked(|state| {
            state.accepting = true;
            state.wake();
        })
    }

    /// Accepts no more packets, and tells the device of those that it has.
    pub fn stop(&self) {
        self.locked(|state| {
            state.accepting = false;
            state.pause();
            if !state.in_flight.is_empty() {
                state.ring.kick();
            }
        })
    }

    /// Whether every packet has completed.
    pub fn is_idle(&self) -> bool {
        self.locked(|state| state.in_flight.is_empty())
    }

    /// Frees as many segments as `done` counts, oldest first. Says whether that drained a queue
    /// that is stopped.
    pub fn complete(&self, done: impl FnOnce(&mut T) -> usize) -> bool {
        self.locked(|state| self.complete_locked(state, done))
    }

    /// Frees segments likewise, unless the lock is held: in a panic its holder may never run again.
    pub fn reap(&self, _: &Netpoll, done: impl FnOnce(&mut T) -> usize) {
        // SAFETY: The interface keeps the queue valid, and its lock guards the state. No softirq
        // can run on this CPU and spin on the lock.
        unsafe {
            if sys::rs_net_tx_try_lock_atomic(self.queue.as_ptr()) {
                self.complete_locked(&mut *self.state.get(), done);
                sys::rs_net_tx_unlock_atomic(self.queue.as_ptr());
            }
        }
    }

    fn complete_locked(&self, state: &mut State<T>, done: impl FnOnce(&mut T) -> usize) -> bool {
        let segments = done(&mut state.ring);
        match self.interface.lane(self.index) {
            Ok(lane) if segments > 0 => state.complete(segments, &lane.tx),
            _ => return false,
        }
        !state.accepting && state.in_flight.is_empty()
    }

    /// Gives access to the ring.
    pub fn with_ring<R>(&self, access: impl FnOnce(&mut T) -> R) -> R {
        self.locked(|state| access(&mut state.ring))
    }
}

impl<T: Transmit> Drop for TxQueue<T> {
    fn drop(&mut self) {
        self.locked(|state| {
            state.pause();
            if let Ok(lane) = self.interface.lane(self.index) {
                // SAFETY: The lock that guards the sink is held.
                unsafe { *lane.sink.get() = None };
            }
        })
    }
}

/// # Safety
///
/// Only the stack calls this, as `ndo_start_xmit`.
pub(crate) unsafe extern "C" fn start_xmit(
    skb: *mut sys::sk_buff,
    dev: *mut sys::net_device,
) -> cfi::netdev_tx {
    // SAFETY: This is a callback of `dev`, which hands the buffer over.
    let (shared, skb) = unsafe { (Shared::of(dev), Skb::from_raw(skb)) };
    let lane = skb
        .as_ref()
        .and_then(|skb| shared.lanes.get(usize::from(skb.facts().queue)));
    if let (Some(lane), Some(skb)) = (lane, skb) {
        // SAFETY: The stack holds the lock of the buffer's queue, which guards the sink.
        let sink = unsafe { (*lane.sink.get()).map(|mut sink| sink.as_mut()) };
        if sink.is_none_or(|sink| sink.send(skb).is_err()) {
            lane.tx.dropped.add(1);
        }
    }
    cfi::netdev_tx(sys::netdev_tx_NETDEV_TX_OK)
}

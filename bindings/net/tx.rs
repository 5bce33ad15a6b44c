// SPDX-License-Identifier: GPL-2.0-only

//! Transmit queues: mapping, flow control and completion.

use crate::{
    callback::Call,
    interface::{Shared, TxSlot},
    skb::Skb,
    sys,
    xdp::XdpFrame,
    Interface, Netpoll, Receiver, StampRequest, TxCounters,
};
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

impl Segment {
    const EMPTY: Self = Self {
        addr: BusAddr::new(0),
        len: 0,
    };
}

/// What a device must know to send a packet.
#[derive(Clone, Copy, Default)]
pub struct Packet {
    /// The length of all segments together.
    pub len: u32,
    /// The number of segments.
    pub segments: u8,
    /// The 802.1Q tag to insert.
    pub vlan: Option<u16>,
    /// Whether to compute the TCP or UDP checksum.
    pub checksum: bool,
    /// The payload of each frame, if this is a TSO packet. Its first segment is then the headers
    /// and nothing else.
    pub mss: Option<u16>,
    /// Whether `checksum` and `mss` are about the packet inside a tunnel.
    pub is_tunnelled: bool,
    /// Whether the frames of such a TSO packet need the tunnel's own UDP or GRE checksum too.
    pub outer_checksum: bool,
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

enum Payload {
    Skb(Skb),
    Xdp(XdpFrame),
}

struct Sent {
    payload: Payload,
    len: u32,
    segments: u8,
}

/// # Invariants
///
/// `queue` is valid, and its byte count is that of the skbs in `packets`. `segments` holds those of
/// `packets`, in order, and has the same depth. Each that is not empty is a live mapping for
/// `device`, which is that of `domain`.
struct State<T> {
    ring: T,
    packets: Fifo<Sent>,
    segments: Fifo<Segment>,
    /// How many of those the device has sent.
    sent: usize,
    accepting: bool,
    is_paused: bool,
    queue: NonNull<sys::netdev_queue>,
    device: *mut sys::device,
    domain: Domain,
}

/// A [`State`] whose ring type is not known.
pub(crate) trait Sink {
    /// # Safety
    ///
    /// `facts` describes `skb`.
    unsafe fn send(
        &mut self,
        skb: Skb,
        facts: &mut sys::rs_net_skb_facts,
        counters: &TxCounters,
    ) -> Result;

    /// The frame is mapped here, unless it `is_at` an address already. The device learns of it at the
    /// next [`Sink::kick`].
    fn send_frame(
        &mut self,
        frame: XdpFrame,
        is_at: Option<BusAddr>,
        counters: &TxCounters,
    ) -> Result<(), XdpFrame>;

    fn kick(&mut self);
}

impl<T> State<T> {
    #[inline]
    fn has_room(&self) -> bool {
        self.segments.room() >= sys::RS_NET_MAX_SEGMENTS as usize
    }

    /// # Safety
    ///
    /// `segment` has just been taken out of `segments`.
    #[inline]
    unsafe fn unmap(&self, segment: Option<Segment>) {
        if let Some(Segment {
            addr,
            len: len @ 1..,
        }) = segment
        {
            // SAFETY: It was a live mapping by the invariant.
            unsafe { sys::rs_net_unmap(self.device, addr.get(), len) };
        }
    }

    /// # Safety
    ///
    /// The mapping is for `device`, or has failed. There is room for it.
    #[inline]
    unsafe fn keep(&mut self, sys::rs_net_mapping { addr, len }: sys::rs_net_mapping) -> Result {
        if len == 0 {
            return Err(ENOMEM);
        }
        self.segments
            .push(Segment {
                addr: BusAddr::new(addr),
                len,
            })
            .map_err(|_| ENOSPC)
    }

    /// Maps the first `split` bytes of the head, its rest, and each fragment.
    ///
    /// # Safety
    ///
    /// `facts` describes a buffer that outlives the mappings, and there is room for them.
    #[inline]
    unsafe fn map(&mut self, facts: &sys::rs_net_skb_facts, split: u32) -> Result {
        let (device, split) = (self.device, split.min(facts.head_len));
        // SAFETY: The domain keeps the device fit for DMA, and each range lies within the buffer.
        unsafe {
            self.keep(sys::rs_net_map(device, facts.head, split))?;
            if split < facts.head_len {
                let rest = facts.head.byte_add(split as usize);
                self.keep(sys::rs_net_map(device, rest, facts.head_len - split))?;
            }
            (0..facts.frag_count.into()).try_for_each(|index| {
                let frag = facts.frags.add(index);
                match (*frag).len {
                    0 => Ok(()),
                    _ => self.keep(sys::rs_net_map_frag(device, frag)),
                }
            })
        }
    }

    #[cold]
    fn unmap_from(&mut self, first: usize) {
        while self.segments.len() > first {
            let segment = self.segments.pop_back();
            // SAFETY: It has just been taken out.
            unsafe { self.unmap(segment) };
        }
    }

    /// Takes the oldest packet, if the device has sent it and `is_wanted` says so.
    #[inline]
    fn retire(
        &mut self,
        must_unmap: bool,
        is_wanted: impl FnOnce(&Payload) -> bool,
    ) -> Option<Sent> {
        let oldest = self.packets.get(0).filter(|it| is_wanted(&it.payload))?;
        self.sent = self.sent.checked_sub(oldest.segments.into())?;
        if must_unmap {
            for _ in 0..oldest.segments {
                let segment = self.segments.pop_front();
                // SAFETY: It has just been taken out.
                unsafe { self.unmap(segment) };
            }
        } else {
            self.segments.skip(oldest.segments.into());
        }
        self.packets.pop_front()
    }

    /// Frees what has been sent. For netpoll it stops at the first XDP frame.
    ///
    /// # Safety
    ///
    /// Unless it is `for_netpoll`, bottom halves are off and interrupts are on.
    #[inline(always)]
    unsafe fn complete(&mut self, sent: usize, for_netpoll: bool) {
        self.sent = self.sent.saturating_add(sent).min(self.segments.len());
        let (mut packets, mut bytes) = (0u32, 0u32);
        // SAFETY: The domain keeps the device valid. The answer holds for mappings made before.
        let must_unmap = unsafe { sys::dma_need_unmap(self.device) };
        while let Some(Sent { payload, len, .. }) = self.retire(must_unmap, |payload| {
            !for_netpoll || matches!(payload, Payload::Skb(_))
        }) {
            let skb = match payload {
                Payload::Skb(skb) => skb,
                Payload::Xdp(frame) => {
                    drop(frame);
                    continue;
                }
            };
            (packets, bytes) = (packets.wrapping_add(1), bytes.wrapping_add(len));
            match for_netpoll {
                true => skb.consume(),
                // SAFETY: The caller vouches for the context.
                false => unsafe { skb.consume_in_softirq() },
            }
        }
        if packets > 0 {
            // SAFETY: By the invariant the queue is valid, and has counted these bytes as sent.
            unsafe { sys::rs_net_tx_completed(self.queue.as_ptr(), packets, bytes) };
        }
        if self.is_paused {
            self.wake();
        }
    }

    fn wake(&mut self) {
        if self.accepting && self.has_room() {
            self.is_paused = false;
            // SAFETY: The queue is valid by the invariant.
            unsafe { sys::netif_tx_wake_queue(self.queue.as_ptr()) };
        }
    }

    #[cold]
    fn pause(&mut self) {
        self.is_paused = true;
        // SAFETY: The queue is valid by the invariant.
        unsafe { sys::rs_net_tx_stop(self.queue.as_ptr()) };
    }
}

impl<T: Transmit> State<T> {
    /// Gives the device the newest segments, which are those of `payload`.
    #[inline(always)]
    fn post(&mut self, payload: Payload, packet: &Packet, counters: &TxCounters) {
        let end = self.segments.len();
        let mapped = (end.wrapping_sub(packet.segments.into())..end)
            .map(|at| *self.segments.get(at).unwrap_or(&Segment::EMPTY));
        self.ring.post(packet, mapped);
        self.note(payload, packet, counters);
    }

    /// Keeps the payload of a packet that the ring has been given.
    #[inline(always)]
    fn note(&mut self, payload: Payload, packet: &Packet, counters: &TxCounters) {
        let (len, segments) = (packet.len, packet.segments);
        // Each packet has a segment, so there is room. Its memory must not go while it is mapped.
        mem::forget(self.packets.push(Sent {
            payload,
            len,
            segments,
        }));
        counters.packets.add(1);
        counters.bytes.add(len.into());
        if !self.has_room() {
            self.pause();
            counters.stops.add(1);
        }
    }

    /// Maps all segments of `skb` and describes it, or maps none.
    ///
    /// # Safety
    ///
    /// `facts` describes `skb`, which outlives the mappings.
    #[inline(always)]
    unsafe fn prepare(
        &mut self,
        skb: &Skb,
        facts: &mut sys::rs_net_skb_facts,
        counters: &TxCounters,
    ) -> Result<Packet> {
        let mss = (facts.mss != 0).then_some(facts.mss);
        if facts.len > mss.map_or(T::MAX_LEN, |_| u16::MAX.into()) || !self.has_room() {
            return Err(EMSGSIZE);
        }
        // SAFETY: The buffer is valid, and a TSO packet.
        let tso = mss.map(|_| unsafe { sys::rs_net_skb_describe_tso(skb.as_raw()) });
        let split = tso.as_ref().map_or(u32::MAX, |tso| tso.headers);
        if usize::from(facts.frag_count) + usize::from(split < facts.head_len) >= T::MAX_SEGMENTS {
            // SAFETY: The buffer is valid, and the shim changes it only if it is ours alone.
            to_result(unsafe { sys::rs_net_skb_linearize(skb.as_raw()) })?;
            *facts = skb.facts();
        }
        let first = self.segments.len();
        // SAFETY: There is room for any packet, and the caller vouches for the rest.
        unsafe { self.map(facts, split) }.inspect_err(|_| self.unmap_from(first))?;
        if let Some(tso) = &tso {
            while self.segments.len().wrapping_sub(first) < T::MIN_CUT_SEGMENTS
                && self.segments.push(Segment::EMPTY).is_ok()
            {}
            let more = u64::from(tso.frames.saturating_sub(1));
            counters.packets.add(more);
            counters.bytes.add(more.wrapping_mul(tso.headers.into()));
            counters.tso_packets.add(1);
            counters.tso_frames.add(more + 1);
        }
        Ok(Packet {
            len: facts.len,
            segments: self.segments.len().wrapping_sub(first) as u8,
            vlan: facts.has_vlan.then_some(facts.vlan),
            checksum: facts.needs_checksum,
            mss,
            is_tunnelled: facts.is_tunnelled,
            outer_checksum: tso.is_some_and(|tso| tso.outer_checksum),
        })
    }
}

impl<T: Transmit> Sink for State<T> {
    unsafe fn send(
        &mut self,
        skb: Skb,
        facts: &mut sys::rs_net_skb_facts,
        counters: &TxCounters,
    ) -> Result {
        if !self.accepting {
            return Err(ENETDOWN);
        }
        // SAFETY: The caller vouches for `facts`, and the buffer is kept with its mappings.
        let packet = unsafe { self.prepare(&skb, facts, counters) };
        // Kick after a drop too: the dropped packet may have been the last of a batch.
        let (packet, raw) = (packet.inspect_err(|_| self.ring.kick())?, skb.as_raw());
        self.post(Payload::Skb(skb), &packet, counters);
        // SAFETY: The queue is valid by the invariant, which this restores. `packets` has the buffer.
        if unsafe { sys::rs_net_tx_sent(self.queue.as_ptr(), raw) } {
            self.ring.kick();
        }
        Ok(())
    }

    fn send_frame(
        &mut self,
        frame: XdpFrame,
        is_at: Option<BusAddr>,
        counters: &TxCounters,
    ) -> Result<(), XdpFrame> {
        let (data, len) = frame.data();
        if !self.accepting || !self.has_room() || !(1..=T::MAX_LEN).contains(&len) {
            return Err(frame);
        }
        let addr = match is_at {
            Some(addr) => self.segments.push(Segment::EMPTY).ok().map(|()| addr),
            // SAFETY: The domain keeps the device fit for DMA, and the frame is kept with its mapping.
            None => unsafe {
                let mapping = sys::rs_net_map(self.device, data, len);
                self.keep(mapping).ok().map(|()| BusAddr::new(mapping.addr))
            },
        };
        let Some(addr) = addr else {
            return Err(frame);
        };
        let packet = Packet {
            len,
            segments: 1,
            ..Packet::default()
        };
        self.ring.post(&packet, [Segment { addr, len }].into_iter());
        self.note(Payload::Xdp(frame), &packet, counters);
        Ok(())
    }

    fn kick(&mut self) {
        self.ring.kick();
    }
}

impl<T> Drop for State<T> {
    fn drop(&mut self) {
        match self.domain.is_leaked() {
            true => core::iter::from_fn(|| self.packets.pop_front()).for_each(mem::forget),
            false => self.unmap_from(0),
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
/// The sink of slot `index` points to `state`, and the lock of `queue` guards both.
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
#[inline]
unsafe fn lock(queue: NonNull<sys::netdev_queue>) -> impl Sized {
    // SAFETY: The caller vouches for the queue.
    unsafe { sys::rs_net_tx_lock(queue.as_ptr()) };
    // SAFETY: The lock was taken above.
    ScopeGuard::new(move || unsafe { sys::rs_net_tx_unlock(queue.as_ptr()) })
}

impl Shared {
    fn sender(&self, index: u16) -> Option<&TxSlot> {
        self.senders.get(usize::from(index))
    }

    /// Gives access to the ring of a transmit queue, if it has one. Interrupts must be on.
    pub(crate) fn with_sink<R>(
        &self,
        index: u16,
        access: impl FnOnce(&mut dyn Sink, &TxCounters) -> R,
    ) -> Option<R> {
        let slot = self.sender(index)?;
        // SAFETY: The device is valid, and has a queue for each slot, whose lock guards the sink.
        unsafe {
            let _lock = lock(NonNull::new(sys::rs_net_tx_queue(
                self.raw.as_ptr(),
                index.into(),
            ))?);
            (*slot.sink.get()).map(|mut sink| access(sink.as_mut(), &slot.counters))
        }
    }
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
        let slot = interface.0.sender(index).ok_or(EINVAL)?;
        // SAFETY: The device is valid, and has a queue for each slot.
        let queue = unsafe { sys::rs_net_tx_queue(interface.as_raw(), index.into()) };
        let queue = NonNull::new(queue).ok_or(EINVAL)?;
        let state = State {
            ring,
            packets: Fifo::new(capacity)?,
            segments: Fifo::new(capacity)?,
            sent: 0,
            accepting: false,
            is_paused: true,
            queue,
            device: domain.function().as_raw_device(),
            domain: domain.clone(),
        };
        let state = KBox::new(UnsafeCell::new(state), GFP_KERNEL)?;
        // SAFETY: The interface keeps the queue valid, and its lock guards the sink. With no sink
        // there is nothing in flight, so the byte count may be reset.
        unsafe {
            let _lock = lock(queue);
            let sink = &mut *slot.sink.get();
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

    #[inline]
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
            if !state.packets.is_empty() {
                state.ring.kick();
            }
        })
    }

    /// Whether every packet has completed.
    pub fn is_idle(&self) -> bool {
        self.locked(|state| state.packets.is_empty())
    }

    /// Frees as many segments as `done` counts, oldest first. Says whether that drained a queue
    /// that is stopped.
    #[inline]
    pub fn complete(&self, _: &Receiver<'_>, done: impl FnOnce(&mut T) -> usize) -> bool {
        self.locked(|state| {
            let sent = done(&mut state.ring);
            // SAFETY: A `Receiver` exists only in a NAPI poll that is not netpoll's.
            unsafe { state.complete(sent, false) };
            !state.accepting && state.packets.is_empty()
        })
    }

    /// Frees segments likewise, unless the lock is held: in a panic its holder may never run again.
    pub fn reap(&self, _: &Netpoll, done: impl FnOnce(&mut T) -> usize) {
        // SAFETY: The interface keeps the queue valid, and its lock guards the state. No softirq
        // can run on this CPU and spin on the lock.
        unsafe {
            if sys::rs_net_tx_try_lock_atomic(self.queue.as_ptr()) {
                let state = &mut *self.state.get();
                let sent = done(&mut state.ring);
                state.complete(sent, true);
                sys::rs_net_tx_unlock_atomic(self.queue.as_ptr());
            }
        }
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
            if let Some(slot) = self.interface.0.sender(self.index) {
                // SAFETY: The lock that guards the sink is held.
                unsafe { *slot.sink.get() = None };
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
    if let (shared, Some(skb)) = unsafe { (Shared::of(dev), Skb::from_raw(skb)) } {
        let mut facts = skb.facts();
        if facts.wants_stamp {
            // SAFETY: As above.
            unsafe { Call::new(dev) }.ops.stamp(StampRequest(&skb));
        }
        if let Some(TxSlot { sink, counters }) = shared.sender(facts.queue) {
            // SAFETY: The stack holds the lock of the buffer's queue, which guards the sink.
            let outcome = unsafe {
                (*sink.get()).map(|mut sink| sink.as_mut().send(skb, &mut facts, counters))
            };
            if outcome != Some(Ok(())) {
                counters.dropped.add(1);
            }
        }
    }
    cfi::netdev_tx(sys::netdev_tx_NETDEV_TX_OK)
}

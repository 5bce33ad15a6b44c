// SPDX-License-Identifier: GPL-2.0-only

//! Receive buffers, from a page pool, and the frames made of them.

use crate::{skb::Skb, sys, xdp::XdpFrame, Interface, Queues, Receiver};
use core::{mem, ptr::NonNull};
use kbase::{
    dma::{BusAddr, Domain},
    fifo::Fifo,
};
use kernel::{
    error::{from_err_ptr, to_result},
    page::PAGE_SIZE,
    prelude::*,
    types::Opaque,
};

const TAILROOM: u32 = sys::RS_NET_TAILROOM;
const ETHERNET_HEADER_LEN: u32 = 14;

/// A part of a page, on which this value holds one of the pool's references.
struct Buffer {
    page: NonNull<sys::page>,
    offset: u32,
    /// Where the device writes, behind the headroom.
    addr: BusAddr,
}

/// A device's hash of a frame's flow.
#[derive(Clone, Copy)]
pub struct FlowHash {
    /// The hash.
    pub value: u32,
    /// Whether it covers the ports as well as the addresses.
    pub has_ports: bool,
}

/// What the device has found out about a frame.
#[derive(Clone, Copy, Default)]
pub struct Metadata {
    /// The 802.1Q tag that it has stripped.
    pub vlan: Option<u16>,
    /// How many checksums it has found right, from the outermost one on.
    pub checksums: u8,
    /// The hash that chose the queue.
    pub hash: Option<FlowHash>,
}

/// A received frame, with at least its Ethernet header in the first buffer.
pub struct Frame(pub(crate) Skb);

impl Frame {
    /// Notes when it arrived, by the port's PTP clock.
    pub fn set_timestamp(&mut self, time: u64) {
        // SAFETY: The buffer is valid and ours.
        unsafe { sys::rs_net_skb_set_timestamp(self.0.as_raw(), time) };
    }
}

/// A packet that the device is making of TCP segments. Until its end the device may write to the
/// headers, so the first buffer is kept whatever goes wrong.
struct Aggregation {
    head: Head,
    /// Where the device has written the frame's first part, and its length.
    first: (BusAddr, u32),
    len: u32,
    mss: u16,
    is_whole: bool,
    metadata: Metadata,
}

enum Head {
    Frame(Frame),
    Bare(Buffer),
}

fn headroom(xdp: bool) -> u32 {
    if xdp {
        sys::RS_NET_XDP_HEADROOM
    } else {
        sys::RS_NET_HEADROOM
    }
}

/// The empty buffers that a device holds and fills in order.
///
/// Dropping it frees them: stop the device's queue first.
///
/// # Invariants
///
/// `pool` is a page pool that this value owns. Each buffer is `size` bytes of it, which is
/// `headroom`, `buffer_len` and `TAILROOM` together. If there is `xdp`, it is registered for
/// the pool and `_interface`, and `headroom` is XDP's.
pub struct RxBuffers {
    pool: NonNull<sys::page_pool>,
    posted: Fifo<Buffer>,
    size: u32,
    headroom: u32,
    buffer_len: u32,
    aggregations: KVVec<Option<Aggregation>>,
    xdp: Option<KBox<Opaque<sys::xdp_rxq_info>>>,
    domain: Domain,
    _interface: Interface,
}

// SAFETY: A pool needs its allocations to be serialised, which `&mut self` sees to.
unsafe impl Send for RxBuffers {}

impl RxBuffers {
    /// The most bytes that a buffer can hold.
    pub fn longest(xdp: bool) -> u32 {
        PAGE_SIZE as u32 - headroom(xdp) - TAILROOM
    }

    /// Prepares for the buffers of receive queue `queue`, each for `frame_len` bytes or for as many
    /// as a page allows. The device may have so many `aggregations` open at once.
    pub fn new(
        interface: &Interface,
        queue: u16,
        queues: &Queues,
        domain: &Domain,
        frame_len: u32,
        aggregations: usize,
    ) -> Result<Self> {
        let headroom = headroom(queues.xdp);
        let size = frame_len.clamp(1, Self::longest(queues.xdp)) + headroom + TAILROOM;
        let posted = Fifo::new(queues.rx_entries.into())?;
        let device = domain.function().as_raw_device();
        // SAFETY: The domain keeps the device fit for DMA, until the pool has unmapped its pages.
        let pool = unsafe { sys::rs_net_pool_create(device, queues.rx_entries.into(), queues.xdp) };
        let mut this = Self {
            pool: NonNull::new(from_err_ptr(pool)?).ok_or(ENOMEM)?,
            posted,
            size: size.next_power_of_two(),
            buffer_len: size.next_power_of_two() - headroom - TAILROOM,
            headroom,
            aggregations: KVVec::new(),
            xdp: None,
            domain: domain.clone(),
            _interface: interface.clone(),
        };
        this.aggregations.reserve(aggregations, GFP_KERNEL)?;
        (0..aggregations).try_for_each(|_| this.aggregations.push(None, GFP_KERNEL))?;
        if queues.xdp {
            let info = KBox::new(Opaque::zeroed(), GFP_KERNEL)?;
            // SAFETY: `info` is zeroed and stays in place. The device and the pool outlive it.
            to_result(unsafe {
                sys::rs_net_xdp_register(info.get(), interface.as_raw(), queue, pool)
            })?;
            this.xdp = Some(info);
        }
        Ok(this)
    }

    /// How many bytes the device may write to each buffer.
    #[inline]
    pub fn buffer_len(&self) -> u32 {
        self.buffer_len
    }

    /// How many buffers the device holds.
    #[inline]
    pub fn posted(&self) -> usize {
        self.posted.len()
    }

    /// How many more it can be given.
    #[inline]
    pub fn missing(&self) -> usize {
        self.posted.room()
    }

    /// Adds buffers until none is missing, and passes on the address of each to give to the device.
    /// Any context but a hard interrupt.
    #[inline]
    pub fn fill(&mut self, mut give: impl FnMut(BusAddr)) -> Result {
        while let Ok(vacancy) = self.posted.vacancy() {
            let (mut offset, mut addr) = (0, 0);
            // SAFETY: The pool is valid and ours alone, and `size` is at most a page.
            let page = unsafe {
                sys::rs_net_pool_alloc(self.pool.as_ptr(), self.size, &mut offset, &mut addr)
            };
            let addr = BusAddr::new(addr.wrapping_add(self.headroom.into()));
            vacancy.fill(Buffer {
                page: NonNull::new(page).ok_or(ENOMEM)?,
                offset,
                addr,
            });
            give(addr);
        }
        Ok(())
    }

    /// Whether the buffers suit XDP, and so are for [`Self::run_xdp`].
    #[inline]
    pub fn has_xdp(&self) -> bool {
        self.xdp.is_some()
    }

    /// Posts a buffer that has just been taken.
    #[inline(always)]
    fn reuse(&mut self, buffer: Buffer, give: impl FnOnce(BusAddr)) {
        let addr = buffer.addr;
        // SAFETY: The range lies within a buffer of this pool.
        unsafe { sys::rs_net_sync_for_device(self.pool.as_ptr(), addr.get(), self.buffer_len) };
        match self.posted.push(buffer) {
            Ok(()) => give(addr),
            Err(buffer) => self.recycle(buffer.page),
        }
    }

    /// Gives up the [`Buffer`] that has this page.
    #[cold]
    fn recycle(&self, page: NonNull<sys::page>) {
        // SAFETY: The buffer is from this pool, and this consumes its reference.
        unsafe { sys::rs_net_pool_put(self.pool.as_ptr(), page.as_ptr()) };
    }

    /// Takes back the oldest buffer, and ignores what is in it.
    #[cold]
    pub fn discard(&mut self) {
        if let Some(buffer) = self.posted.pop_front() {
            self.recycle(buffer.page);
        }
    }

    /// Takes back the oldest buffer, which has `len` bytes at `start`, or discards it and fails.
    #[inline(always)]
    fn take(&mut self, start: u32, len: u32) -> Result<Buffer> {
        if u64::from(start) + u64::from(len) > self.buffer_len.into() {
            self.discard();
            return Err(EMSGSIZE);
        }
        let buffer = self.posted.pop_front().ok_or(ENOBUFS)?;
        // SAFETY: The buffer is from this pool, and the range is within it.
        unsafe {
            sys::rs_net_sync_for_cpu(
                self.pool.as_ptr(),
                buffer.addr.get().wrapping_add(start.into()),
                len,
            )
        };
        Ok(buffer)
    }

    /// Makes a frame of `len` bytes at `start` in `buffer`, or gives that back.
    ///
    /// # Safety
    ///
    /// This is a NAPI poll, and the frame ends before the buffer's tailroom.
    #[inline(always)]
    unsafe fn build(&self, buffer: Buffer, start: u32, len: u32) -> Result<Frame, Buffer> {
        let skb = (len >= ETHERNET_HEADER_LEN).then(|| {
            // SAFETY: The buffer has `size` bytes, and the caller vouches for the rest. A new skb
            // takes over the buffer's reference, and is ours.
            unsafe {
                Skb::from_raw(sys::rs_net_skb_build(
                    buffer.page.as_ptr(),
                    buffer.offset,
                    self.size,
                    start,
                    len,
                ))
            }
        });
        skb.flatten().map(Frame).ok_or(buffer)
    }

    /// Makes a frame of `len` bytes at `start` in the oldest buffer, which it always uses up.
    #[inline(always)]
    pub fn begin(&mut self, _: &Receiver<'_>, start: u32, len: u32) -> Result<Frame> {
        let buffer = self.take(start, len)?;
        // SAFETY: A `Receiver` exists only in a NAPI poll, and `take` has checked the range.
        let frame = unsafe { self.build(buffer, self.headroom.wrapping_add(start), len) };
        frame.map_err(|buffer| self.lose(buffer.page))
    }

    #[cold]
    fn lose(&self, page: NonNull<sys::page>) -> Error {
        self.recycle(page);
        ENOMEM
    }

    /// As [`Self::begin`], unless XDP takes the frame. If it drops it, the buffer is posted again, as
    /// by [`Self::fill`].
    #[inline(always)]
    pub fn run_xdp(
        &mut self,
        receiver: &mut Receiver<'_>,
        (start, len): (u32, u32),
        give: impl FnOnce(BusAddr),
    ) -> Result<Option<Frame>> {
        let info = self.xdp.as_ref().ok_or(EINVAL)?.get();
        let (buffer, start) = (self.take(start, len)?, self.headroom.wrapping_add(start));
        if len < ETHERNET_HEADER_LEN {
            return Err(self.lose(buffer.page));
        }
        let mut run = sys::rs_net_xdp_extent {
            start,
            len,
            metadata: 0,
            frame: core::ptr::null_mut(),
        };
        // SAFETY: This is a NAPI poll, for which the program stays valid. The buffer has `size`
        // bytes, with XDP's headroom, and is from the pool that `info` is registered for.
        let verdict = unsafe {
            let program = receiver.interface.0.xdp.get();
            sys::rs_net_xdp_run(
                program,
                info,
                buffer.page.as_ptr(),
                buffer.offset,
                self.size,
                &mut run,
            )
        };
        match verdict {
            sys::xdp_action_XDP_PASS => {
                // SAFETY: A program cannot move the frame into the tailroom.
                let frame = unsafe { self.build(buffer, run.start, run.len) }
                    .map_err(|buffer| self.lose(buffer.page))?;
                // SAFETY: The skb is ours, and so many bytes before its data are the program's.
                unsafe { sys::rs_net_skb_set_metadata(frame.0.as_raw(), run.metadata) };
                return Ok(Some(frame));
            }
            sys::xdp_action_XDP_TX => {
                // SAFETY: With this verdict, the frame has taken over the buffer's reference.
                if let Some(frame) = unsafe { XdpFrame::from_raw(run.frame) } {
                    let addr = buffer
                        .addr
                        .get()
                        .wrapping_sub(self.headroom.into())
                        .wrapping_add(run.start.into());
                    // SAFETY: A program cannot move the frame out of its buffer.
                    unsafe { sys::rs_net_sync_for_device(self.pool.as_ptr(), addr, run.len) };
                    receiver.send_back(frame, BusAddr::new(addr));
                }
            }
            // Its target has taken over the buffer's reference.
            sys::xdp_action_XDP_REDIRECT => receiver.has_redirected = true,
            _ => self.reuse(buffer, give),
        }
        let counters = receiver.counters;
        counters.packets.add(1);
        counters.bytes.add(len.into());
        counters.xdp_taken.add(1);
        Ok(None)
    }

    fn abandon(&self, aggregation: Option<Aggregation>) {
        if let Some(Aggregation {
            head: Head::Bare(buffer),
            ..
        }) = aggregation
        {
            self.recycle(buffer.page);
        }
    }

    /// Begins aggregation `index` as [`Self::begin`] does a frame. Each segment but the last has a
    /// payload of `mss` bytes.
    pub fn begin_aggregation(
        &mut self,
        _: &Receiver<'_>,
        index: usize,
        (start, len): (u32, u32),
        mss: u16,
        metadata: Metadata,
    ) -> Result {
        let buffer = self.take(start, len)?;
        let first = (buffer.addr.offset(start as usize), len);
        let start = self.headroom + start;
        // SAFETY: A `Receiver` exists only in a NAPI poll, and `take` has checked the range.
        let head = unsafe { self.build(buffer, start, len) }.map_or_else(Head::Bare, Head::Frame);
        let mut other = Some(Aggregation {
            head,
            first,
            len,
            mss,
            is_whole: true,
            metadata,
        });
        if let Some(slot) = self.aggregations.get_mut(index) {
            mem::swap(slot, &mut other);
        }
        let outcome = if other.is_none() { Ok(()) } else { Err(EINVAL) };
        self.abandon(other);
        outcome
    }

    /// Adds the first `len` bytes of the oldest buffer, which it always uses up, to an aggregation.
    #[inline(always)]
    pub fn extend_aggregation(&mut self, index: usize, len: u32) {
        let buffer = self.take(0, len);
        let unused = match (self.aggregations.get_mut(index), buffer) {
            (Some(Some(aggregation)), buffer) => {
                let added = match (&mut aggregation.head, buffer) {
                    (Head::Frame(frame), Ok(buffer)) => {
                        // SAFETY: `take` has checked the range.
                        unsafe { append(frame, buffer, self.headroom, len, self.size) }
                            .map_err(Some)
                    }
                    (_, buffer) => Err(buffer.ok()),
                };
                aggregation.is_whole &= added.is_ok();
                aggregation.len = aggregation.len.wrapping_add(len);
                added.err().flatten()
            }
            (_, buffer) => buffer.ok(),
        };
        if let Some(buffer) = unused {
            self.recycle(buffer.page);
        }
    }

    /// Ends an aggregation of so many `segments`, and `len` bytes in all.
    pub fn end_aggregation(
        &mut self,
        receiver: &Receiver<'_>,
        index: usize,
        segments: u16,
        len: u32,
    ) -> Result<(Frame, Metadata)> {
        match self.aggregations.get_mut(index).and_then(Option::take) {
            Some(Aggregation {
                head: Head::Frame(frame),
                first: (first, first_len),
                len: own_len,
                mss,
                is_whole: true,
                metadata,
            }) if own_len == len => {
                // SAFETY: The frame holds that buffer of this pool, and `take` has checked the range.
                // The skb is ours, and its data starts at its Ethernet header.
                to_result(unsafe {
                    sys::rs_net_sync_for_cpu(self.pool.as_ptr(), first.get(), first_len);
                    sys::rs_net_skb_set_joined(frame.0.as_raw(), mss, segments)
                })?;
                let headers = first_len.saturating_sub(mss.into());
                // The counters are of frames on the wire.
                let more = u64::from(segments.saturating_sub(1));
                receiver.counters.packets.add(more);
                receiver.counters.bytes.add(more * u64::from(headers));
                Ok((frame, metadata))
            }
            other => {
                self.abandon(other);
                Err(EMSGSIZE)
            }
        }
    }

    /// Extends a frame by the first `len` bytes of the oldest buffer, which it always uses up.
    pub fn extend(&mut self, frame: &mut Frame, len: u32) -> Result {
        let buffer = self.take(0, len)?;
        // SAFETY: `take` has checked the range.
        unsafe { append(frame, buffer, self.headroom, len, self.size) }
            .map_err(|buffer| self.lose(buffer.page))
    }
}

/// Adds `len` bytes at `start` in a buffer of `size` bytes to a frame, or gives the buffer back.
///
/// # Safety
///
/// The range lies within the buffer.
#[inline(always)]
unsafe fn append(
    frame: &mut Frame,
    buffer: Buffer,
    start: u32,
    len: u32,
    size: u32,
) -> Result<(), Buffer> {
    let (page, offset) = (buffer.page.as_ptr(), buffer.offset.wrapping_add(start));
    // SAFETY: The skb is ours and marked for recycling, and the caller vouches for the range. If the
    // call succeeds, the skb takes over the buffer's reference.
    if !unsafe { sys::rs_net_skb_append(frame.0.as_raw(), page, offset, len, size) } {
        return Err(buffer);
    }
    Ok(())
}

impl Drop for RxBuffers {
    fn drop(&mut self) {
        if self.domain.is_leaked() {
            return mem::forget(mem::take(&mut self.aggregations));
        }
        while self.posted() > 0 {
            self.discard();
        }

        while let Some(aggregation) = self.aggregations.pop() {
            self.abandon(aggregation);
        }
        if let Some(info) = &self.xdp {
            // SAFETY: It is registered by the invariant, and no poll uses it any more.
            unsafe { sys::xdp_rxq_info_unreg(info.get()) };
        }
        // SAFETY: The pool is ours. It unmaps the pages that frames still hold, and waits for them
        // in the background.
        unsafe { sys::page_pool_destroy(self.pool.as_ptr()) };
    }
}

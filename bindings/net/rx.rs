// SPDX-License-Identifier: GPL-2.0-only

//! Receive buffers, from a page pool, and the frames made of them.

use crate::{skb::Skb, sys, Receiver};
use core::ptr::NonNull;
use kbase::{
    dma::{BusAddr, Domain},
    fifo::Fifo,
};
use kernel::{error::from_err_ptr, page::PAGE_SIZE, prelude::*};

const HEADROOM: u32 = sys::RS_NET_HEADROOM;
const OVERHEAD: u32 = HEADROOM + sys::RS_NET_TAILROOM;
const ETHERNET_HEADER_LEN: u32 = 14;

/// A part of a page, on which this value holds one of the pool's references.
struct Buffer {
    page: NonNull<sys::page>,
    offset: u32,
}

/// A device's hash of a frame's flow.
#[derive(Clone, Copy)]
pub struct FlowHash {
    /// The hash.
    pub value: u32,
    /// Whether it covers the ports as well as the addresses.
    pub has_ports: bool,
}

/// A received frame, with at least its Ethernet header in the first buffer.
pub struct Frame {
    pub(crate) skb: Skb,
    pub(crate) len: u32,
    /// The 802.1Q tag that the device stripped.
    pub vlan: Option<u16>,
    /// Whether the device found the TCP or UDP checksum right.
    pub checksum_verified: bool,
    /// The hash that chose its queue.
    pub hash: Option<FlowHash>,
}

/// The empty buffers that a device holds and fills in order.
///
/// Dropping it frees them: stop the device's queue first.
///
/// # Invariants
///
/// `pool` is a page pool that this value owns. Each entry of `posted` is `size` bytes of it, and
/// `size` is more than `OVERHEAD`.
pub struct RxBuffers {
    pool: NonNull<sys::page_pool>,
    posted: Fifo<Buffer>,
    size: u32,
    domain: Domain,
}

// SAFETY: A pool needs its allocations to be serialised, which `&mut self` sees to.
unsafe impl Send for RxBuffers {}

impl RxBuffers {
    /// Prepares for `count` buffers, each for `frame_len` bytes or for as many as a page allows.
    pub fn new(domain: &Domain, count: usize, frame_len: u32) -> Result<Self> {
        let size = frame_len
            .max(1)
            .saturating_add(OVERHEAD)
            .min(PAGE_SIZE as u32);
        let (posted, pages) = (Fifo::new(count)?, count.try_into()?);
        let device = domain.function().as_raw_device();
        // SAFETY: The domain keeps the device fit for DMA, until the pool has unmapped its pages.
        let pool = from_err_ptr(unsafe { sys::rs_net_pool_create(device, pages) })?;
        Ok(Self {
            pool: NonNull::new(pool).ok_or(ENOMEM)?,
            posted,
            size: size.next_power_of_two(),
            domain: domain.clone(),
        })
    }

    /// How many bytes the device may write to each buffer.
    pub fn buffer_len(&self) -> u32 {
        self.size - OVERHEAD
    }

    /// How many buffers the device holds.
    pub fn posted(&self) -> usize {
        self.posted.len()
    }

    /// How many more it can be given.
    pub fn missing(&self) -> usize {
        self.posted.room()
    }

    /// Adds a buffer, and returns the address to give to the device. Any context but a hard
    /// interrupt.
    pub fn post(&mut self) -> Result<BusAddr> {
        let (mut offset, mut addr) = (0, 0);
        // SAFETY: The pool is valid and ours alone, and `size` is at most a page.
        let page = unsafe {
            sys::rs_net_pool_alloc(self.pool.as_ptr(), self.size, &mut offset, &mut addr)
        };
        let page = NonNull::new(page).ok_or(ENOMEM)?;
        if let Err(buffer) = self.posted.push(Buffer { page, offset }) {
            self.recycle(buffer);
            return Err(ENOSPC);
        }
        Ok(BusAddr::new(addr).offset(HEADROOM as usize))
    }

    fn recycle(&self, buffer: Buffer) {
        // SAFETY: The buffer is from this pool, and this consumes its reference.
        unsafe { sys::rs_net_pool_put(self.pool.as_ptr(), buffer.page.as_ptr()) };
    }

    /// Takes back the oldest buffer, and ignores what is in it.
    pub fn discard(&mut self) {
        if let Some(buffer) = self.posted.pop_front() {
            self.recycle(buffer);
        }
    }

    /// Takes back the oldest buffer, which has `len` bytes at `start`, or discards it and fails.
    fn take(&mut self, start: u32, len: u32) -> Result<Buffer> {
        if start.saturating_add(len) > self.buffer_len() {
            self.discard();
            return Err(EMSGSIZE);
        }
        let buffer = self.posted.pop_front().ok_or(ENOBUFS)?;
        let offset = buffer.offset + HEADROOM + start;
        // SAFETY: The buffer is from this pool, and the range is within it.
        unsafe { sys::rs_net_pool_sync(self.pool.as_ptr(), buffer.page.as_ptr(), offset, len) };
        Ok(buffer)
    }

    /// Begins a frame with `len` bytes at `start` in the oldest buffer, which it always uses up.
    pub fn begin(&mut self, _: &Receiver<'_>, start: u32, len: u32) -> Result<Frame> {
        let buffer = self.take(start, len)?;
        let skb = (len >= ETHERNET_HEADER_LEN).then(|| {
            let page = buffer.page.as_ptr();
            // SAFETY: A `Receiver` exists only in a NAPI poll. The buffer has `size` bytes, and
            // `take` checked that the frame leaves the tailroom free. A new skb takes over the
            // buffer's reference, and is ours.
            unsafe {
                let start = HEADROOM + start;
                Skb::from_raw(sys::rs_net_skb_build(
                    page,
                    buffer.offset,
                    self.size,
                    start,
                    len,
                ))
            }
        });
        let Some(skb) = skb.flatten() else {
            self.recycle(buffer);
            return Err(ENOMEM);
        };
        Ok(Frame {
            skb,
            len,
            vlan: None,
            checksum_verified: false,
            hash: None,
        })
    }

    /// Extends a frame by the first `len` bytes of the oldest buffer, which it always uses up.
    pub fn extend(&mut self, frame: &mut Frame, len: u32) -> Result {
        let buffer = self.take(0, len)?;
        let (page, offset) = (buffer.page.as_ptr(), buffer.offset + HEADROOM);
        // SAFETY: The skb is ours and marked for recycling, and `take` checked the range. If the
        // call succeeds, the skb takes over the buffer's reference.
        if !unsafe { sys::rs_net_skb_append(frame.skb.as_raw(), page, offset, len, self.size) } {
            self.recycle(buffer);
            return Err(EMSGSIZE);
        }
        frame.len += len;
        Ok(())
    }
}

impl Drop for RxBuffers {
    fn drop(&mut self) {
        if self.domain.is_leaked() {
            return;
        }
        while self.posted() > 0 {
            self.discard();
        }
        // SAFETY: The pool is ours. It unmaps the pages that frames still hold, and waits for them
        // in the background.
        unsafe { sys::page_pool_destroy(self.pool.as_ptr()) };
    }
}

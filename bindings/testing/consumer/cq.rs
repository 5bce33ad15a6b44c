// SPDX-License-Identifier: GPL-2.0-only

//! Completion queues.

use core::marker::PhantomData;
use core::ptr;

use kernel::cpu::CpuId;
use kernel::error::{from_err_ptr, to_result};
use kernel::new_spinlock_irq;
use kernel::prelude::*;
use kernel::sync::atomic::{Acquire, Atomic, Relaxed, Release};
use kernel::sync::{Arc, SpinLockIrq};

use crate::{sys, Device, Wc};

/// Which completion raises the next event.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Notify {
    /// A solicited or failed one.
    Solicited = sys::IB_CQ_SOLICITED,
    /// Any.
    Next = sys::IB_CQ_NEXT_COMP,
    /// Any, asked for with both flags.
    Both = sys::IB_CQ_SOLICITED_MASK,
}

/// What the core has polled, and how much of that has been taken.
struct Collected {
    entries: KVVec<Wc>,
    taken: usize,
    overflowed: bool,
}

/// What a CQ's callbacks record.
#[pin_data]
struct Context {
    events: Atomic<u32>,
    event_cpu: Atomic<u32>,
    #[pin]
    collected: SpinLockIrq<Collected>,
}

/// # Safety
///
/// Only for the core to call, for a queue whose context is a [`Context`].
pub(crate) unsafe extern "C" fn collect(cq: *mut sys::ib_cq, wc: *mut sys::ib_wc) {
    // SAFETY: By the caller's promise; the context outlives its queue.
    let (context, wc) = unsafe { (&*(*cq).cq_context.cast::<Context>(), Wc(*wc)) };
    let mut collected = context.collected.lock();
    collected.overflowed |= collected.entries.push_within_capacity(wc).is_err();
}

/// # Safety
///
/// As for [`collect`].
unsafe extern "C" fn note_event(_: *mut sys::ib_cq, context: *mut c_void) {
    // SAFETY: By the caller's promise; the context outlives its queue.
    let context = unsafe { &*context.cast::<Context>() };
    context.event_cpu.store(CpuId::current().as_u32(), Relaxed);
    context.events.fetch_add(1, Release);
}

/// # Invariants
///
/// `raw` is a queue that we own, with `context`. `by_core` says that it is from `ib_alloc_cq`.
struct Owned {
    raw: *mut sys::ib_cq,
    context: Pin<KBox<Context>>,
    by_core: bool,
}

// SAFETY: Verbs may be called from any thread, and from several at once.
unsafe impl Send for Owned {}
// SAFETY: As above.
unsafe impl Sync for Owned {}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: The queue is ours. Each QP on it holds this value, so none is left.
        unsafe {
            match self.by_core {
                true => sys::ib_free_cq(self.raw),
                false => _ = sys::ib_destroy_cq_user(self.raw, ptr::null_mut()),
            }
        }
    }
}

/// A completion queue. Polling and arming work in any context.
#[derive(Clone)]
pub struct Cq<'d>(Arc<Owned>, PhantomData<Device<'d>>);

impl Drop for Cq<'_> {
    /// Does nothing, but has the compiler check that the device is still open.
    fn drop(&mut self) {}
}

impl<'d> Cq<'d> {
    /// A queue that its owner polls and arms.
    pub fn new(device: Device<'d>, entries: u32, vector: u32) -> Result<Self> {
        Self::create(device, entries, vector, false)
    }

    /// A queue that the core arms, and polls in a softirq, as most consumers have it.
    ///
    /// [`Self::poll`] gives what the core has found so far, and has to keep up.
    pub fn polled_by_core(device: Device<'d>, entries: u32, vector: u32) -> Result<Self> {
        Self::create(device, entries, vector, true)
    }

    fn create(device: Device<'d>, entries: u32, vector: u32, by_core: bool) -> Result<Self> {
        if vector >= device.limits().comp_vectors {
            return Err(EINVAL);
        }
        let collected = Collected {
            entries: KVVec::with_capacity(if by_core { entries as usize } else { 0 }, GFP_KERNEL)?,
            taken: 0,
            overflowed: false,
        };
        let context = pin_init!(Context {
            events: Atomic::new(0),
            event_cpu: Atomic::new(0),
            collected <- new_spinlock_irq!(collected),
        });
        let context = KBox::pin_init(context, GFP_KERNEL)?;
        let (device, place) = (device.raw(), ptr::from_ref(&*context).cast_mut().cast());
        // SAFETY: The device is valid, and the context is dropped after the queue.
        let raw = from_err_ptr(unsafe {
            match by_core {
                true => sys::rs_consumer_alloc_cq(device, place, entries, vector),
                false => {
                    sys::rs_consumer_create_cq(device, Some(note_event), place, entries, vector)
                }
            }
        })?;
        let owned = Owned {
            raw,
            context,
            by_core,
        };
        Ok(Self(Arc::new(owned, GFP_KERNEL)?, PhantomData))
    }

    pub(crate) fn raw(&self) -> *mut sys::ib_cq {
        self.0.raw
    }

    pub(crate) fn is_polled_by_core(&self) -> bool {
        self.0.by_core
    }

    /// Fills the start of `room` with completions, and returns that part.
    pub fn poll<'a>(&self, room: &'a mut [Wc]) -> Result<&'a [Wc]> {
        let count = if self.0.by_core {
            self.take_collected(room)?
        } else {
            let (len, entries) = (room.len().try_into()?, room.as_mut_ptr().cast());
            // SAFETY: The queue is valid, and `room` holds `len` entries.
            let count = unsafe { sys::rs_consumer_poll_cq(self.raw(), len, entries) };
            to_result(count).map(|()| count as usize)?
        };
        room.get(..count).ok_or(EOVERFLOW)
    }

    fn take_collected(&self, room: &mut [Wc]) -> Result<usize> {
        let collected = &mut *self.0.context.collected.lock();
        let waiting = collected.entries.iter().skip(collected.taken);
        let count = room
            .iter_mut()
            .zip(waiting)
            .map(|(to, wc)| *to = *wc)
            .count();
        collected.taken += count;
        if collected.taken == collected.entries.len() {
            collected.entries.clear();
            collected.taken = 0;
        }
        (!collected.overflowed).then_some(count).ok_or(EOVERFLOW)
    }

    /// Asks for one event, and returns whether completions may be waiting already.
    pub fn arm(&self, on: Notify) -> Result<bool> {
        if self.0.by_core {
            return Err(EINVAL);
        }
        let flags = on as u32 | sys::IB_CQ_REPORT_MISSED_EVENTS;
        // SAFETY: The queue is valid.
        let missed = unsafe { sys::rs_consumer_req_notify_cq(self.raw(), flags) };
        to_result(missed).map(|()| missed > 0)
    }

    /// The events so far.
    pub fn events(&self) -> u32 {
        self.0.context.events.load(Acquire)
    }

    /// The CPU that the last event came on.
    pub fn event_cpu(&self) -> u32 {
        self.0.context.event_cpu.load(Relaxed)
    }
}

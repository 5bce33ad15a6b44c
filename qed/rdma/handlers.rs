// SPDX-License-Identifier: GPL-2.0-only

//! The table that turns a handle from the device into an event handler.

use kbase::{new_spinlock_irqsave, SpinLockIrqSave};
use kernel::{
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc,
    },
};

/// What the firmware knows an object by: a table index, and a generation that is never 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Handle {
    pub(crate) index: u32,
    pub(crate) generation: u32,
}

impl Handle {
    pub(crate) fn from_bytes(bytes: [u8; 8]) -> Self {
        let raw = u64::from_le_bytes(bytes);
        Self {
            index: raw as u32,
            generation: (raw >> 32) as u32,
        }
    }

    pub(crate) fn raw(self) -> u64 {
        (u64::from(self.generation) << 32) | u64::from(self.index)
    }
}

struct Slot<H: ?Sized> {
    generation: u32,
    handler: Option<Arc<H>>,
}

#[pin_data]
struct Entry<H: ?Sized> {
    #[pin]
    slot: SpinLockIrqSave<Slot<H>>,
}

/// Event handlers by object id. Each runs under a lock of its own, with interrupts off, so that
/// calls for different objects overlap.
pub(crate) struct Handlers<H: ?Sized> {
    slots: Pin<KVBox<[Entry<H>]>>,
    len: Atomic<u32>,
}

impl<H: ?Sized> Handlers<H> {
    pub(crate) fn new(capacity: u32) -> Result<Arc<Self>> {
        let slot = |_| try_pin_init!(Entry::<H> { slot <- new_spinlock_irqsave!(Slot { generation: 0, handler: None }) });
        let slots = KVBox::pin_slice(slot, capacity as usize, GFP_KERNEL)?;
        Ok(Arc::new(
            Self {
                slots,
                len: Atomic::new(0),
            },
            GFP_KERNEL,
        )?)
    }

    /// Puts `handler` at `index`, which must be free.
    pub(crate) fn register(
        self: &Arc<Self>,
        index: u32,
        handler: Arc<H>,
    ) -> Result<Registration<H>> {
        let mut slot = self.slots.get(index as usize).ok_or(EINVAL)?.slot.lock();
        if slot.handler.is_some() {
            return Err(EINVAL);
        }
        let generation = slot.generation.checked_add(1).unwrap_or(1);
        *slot = Slot {
            generation,
            handler: Some(handler),
        };
        self.len.add(1, Relaxed);
        Ok(Registration {
            table: self.clone(),
            handle: Handle { index, generation },
        })
    }

    /// Calls the handler of `handle`, unless the handle is stale or made up.
    #[inline(always)]
    pub(crate) fn call(&self, handle: Handle, f: impl FnOnce(&H)) {
        self.call_matching(handle.index, Some(handle.generation), f);
    }

    /// Calls the handler at `index`, for events that carry only an id.
    pub(crate) fn call_at<R>(&self, index: u32, f: impl FnOnce(&H) -> R) -> Option<R> {
        self.call_matching(index, None, f)
    }

    #[inline(always)]
    fn call_matching<R>(
        &self,
        index: u32,
        wanted: Option<u32>,
        f: impl FnOnce(&H) -> R,
    ) -> Option<R> {
        let slot = self.slots.get(index as usize)?.slot.lock();
        let is_meant = wanted.is_none_or(|wanted| wanted == slot.generation);
        slot.handler.as_deref().filter(|_| is_meant).map(f)
    }

    pub(crate) fn has(&self, index: u32) -> bool {
        self.call_at(index, |_| ()).is_some()
    }

    pub(crate) fn len(&self) -> u32 {
        self.len.load(Relaxed)
    }
}

/// A place in the table. Once it is dropped, the handler neither runs nor will run.
pub(crate) struct Registration<H: ?Sized> {
    table: Arc<Handlers<H>>,
    pub(crate) handle: Handle,
}

impl<H: ?Sized> Drop for Registration<H> {
    fn drop(&mut self) {
        let slot = self.table.slots.get(self.handle.index as usize);
        // Dropped outside the lock, because the handler's drop may sleep.
        drop(slot.and_then(|entry| entry.slot.lock().handler.take()));
        self.table.len.fetch_sub(1, Relaxed);
    }
}

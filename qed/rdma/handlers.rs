// SPDX-License-Identifier: GPL-2.0-only

//! The table that turns a handle from the device into an event handler.

use kernel::{
    alloc::flags::GFP_KERNEL_ACCOUNT,
    new_spinlock_irq,
    prelude::*,
    sync::{Arc, SpinLockIrq},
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

/// The handler runs under a lock of its own, so that calls for different objects overlap.
type Entry<H> = SpinLockIrq<Option<Arc<H>>>;

struct Slots<H: ?Sized> {
    entries: KVVec<Option<(u32, Arc<Entry<H>>)>>,
    last_generation: u32,
    len: u32,
}

/// Event handlers by object id. Handlers run with interrupts off.
#[pin_data]
pub(crate) struct Handlers<H: ?Sized> {
    #[pin]
    slots: SpinLockIrq<Slots<H>>,
}

impl<H: ?Sized> Handlers<H> {
    pub(crate) fn new(capacity: u32) -> Result<Arc<Self>> {
        let slots = Slots {
            entries: KVVec::from_elem(None, capacity as usize, GFP_KERNEL)?,
            last_generation: 0,
            len: 0,
        };
        let handlers = pin_init!(Self { slots <- new_spinlock_irq!(slots) });
        Arc::pin_init(handlers, GFP_KERNEL)
    }

    /// Puts `handler` at `index`, which must be free.
    pub(crate) fn register(
        self: &Arc<Self>,
        index: u32,
        handler: Arc<H>,
    ) -> Result<Registration<H>> {
        let entry = Arc::pin_init(new_spinlock_irq!(Some(handler)), GFP_KERNEL_ACCOUNT)?;

        let mut slots = self.slots.lock();
        let generation = slots.last_generation.checked_add(1).unwrap_or(1);
        match slots.entries.get_mut(index as usize) {
            Some(slot @ None) => *slot = Some((generation, entry.clone())),
            _ => return Err(EINVAL),
        }
        slots.last_generation = generation;
        slots.len += 1;
        Ok(Registration {
            table: self.clone(),
            handle: Handle { index, generation },
            entry,
        })
    }

    /// Calls the handler of `handle`, unless the handle is stale or made up.
    pub(crate) fn call(&self, handle: Handle, f: impl FnOnce(&H)) {
        self.call_matching(handle.index, Some(handle.generation), f);
    }

    /// Calls the handler at `index`, for events that carry only an id.
    pub(crate) fn call_at(&self, index: u32, f: impl FnOnce(&H)) {
        self.call_matching(index, None, f);
    }

    fn call_matching(&self, index: u32, wanted: Option<u32>, f: impl FnOnce(&H)) {
        let entry = match self.slots.lock().entries.get(index as usize) {
            Some(Some((generation, entry))) if wanted.is_none_or(|w| w == *generation) => {
                entry.clone()
            }
            _ => return,
        };
        let handler = entry.lock();
        if let Some(handler) = handler.as_ref() {
            f(handler);
        }
    }

    pub(crate) fn has(&self, index: u32) -> bool {
        matches!(self.slots.lock().entries.get(index as usize), Some(Some(_)))
    }

    pub(crate) fn len(&self) -> u32 {
        self.slots.lock().len
    }
}

/// A place in the table. Once it is dropped, the handler neither runs nor will run.
pub(crate) struct Registration<H: ?Sized> {
    table: Arc<Handlers<H>>,
    pub(crate) handle: Handle,
    entry: Arc<Entry<H>>,
}

impl<H: ?Sized> Drop for Registration<H> {
    fn drop(&mut self) {
        let mut slots = self.table.slots.lock();
        if let Some(slot) = slots.entries.get_mut(self.handle.index as usize) {
            *slot = None;
        }
        slots.len -= 1;
        drop(slots);

        // Dropped here and outside the lock, because the handler's drop may sleep.
        let handler = self.entry.lock().take();
        drop(handler);
    }
}

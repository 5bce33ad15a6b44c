// SPDX-License-Identifier: GPL-2.0-only

//! The event queue.

use super::{pending::SLOTS, Spq, QUEUE_ENTRIES};
use crate::{
    health::Entry,
    irq::{IndexHandler, Interrupts, SbIndex},
    ring::{Cursor, Paging, Ring},
};
use kbase::registry::IrqRegistered;
use kbase::SpinLockIrqSave;
use kernel::{prelude::*, sync::Arc};
use qed_hsi::{
    init::GTT_BAR0_MAP_REG_USDM_RAM,
    iro::IRO_USTORM_EQE_CONS_GTT,
    spq::{EventRingEntry, EVENT_RING_ENTRY_ASYNC},
};

/// Something that the firmware reports unasked. None of it has been checked.
pub(crate) struct Event {
    pub(crate) opcode: u8,
    pub(crate) code: u8,
    pub(crate) data: [u8; 8],
}

/// The receiver of the RDMA protocol's events. It runs with interrupts off, as a rule in the slow
/// path's interrupt.
pub(super) type EventHandler = dyn Fn(&Event) + Send + Sync;

/// Once this is dropped, its handler neither runs nor will run.
pub(crate) type Subscription = IrqRegistered<EventHandler>;

impl Spq {
    pub(crate) fn subscribe(
        &self,
        handler: impl Fn(&Event) + Send + Sync + 'static,
    ) -> Result<Subscription> {
        self.subscribers
            .add(Arc::new(handler, GFP_KERNEL)?, GFP_KERNEL)
    }

    /// Any context.
    fn take(&self, entry: &EventRingEntry) {
        match EVENT_RING_ENTRY_ASYNC.is_set(entry.flags) {
            true => self.deliver(entry),
            false => self.answer(entry.echo.get(), entry.fw_return_code),
        }
    }

    fn deliver(&self, entry: &EventRingEntry) {
        let (protocol_id, opcode) = (entry.protocol_id, entry.opcode);
        let (code, data) = (entry.fw_return_code, entry.data);
        let event = Event { opcode, code, data };
        (self.hw.health.journal).add(Entry::Event(
            protocol_id,
            opcode,
            code,
            u64::from_le_bytes(data),
        ));
        let mut is_taken = false;
        if protocol_id == self.rdma.id() {
            self.subscribers.for_each(|handler| {
                handler(&event);
                is_taken = true;
            });
        }
        if !is_taken {
            kbase::dev_warn_ratelimited!(
                self.hw.dev(),
                "unexpected event {opcode} of protocol {protocol_id}\n"
            );
        }
    }
}

#[pin_data]
pub(super) struct Consumer {
    pub(super) spq: Arc<Spq>,
    pub(super) ring: Ring<EventRingEntry>,
    #[pin]
    cursor: SpinLockIrqSave<Cursor>,
}

impl Consumer {
    /// Tells the firmware how far we have read.
    pub(super) fn report(&self, cursor: Cursor) {
        let hw = &self.spq.hw;
        let offset = GTT_BAR0_MAP_REG_USDM_RAM + IRO_USTORM_EQE_CONS_GTT.at(hw.id.pf.into());
        hw.bar_write16(offset, cursor.index());
    }
}

impl IndexHandler for Consumer {
    /// Leaves a flood of events to the thread.
    fn advanced(&self, index: u16) -> bool {
        let mut cursor = self.cursor.lock();
        let Some(pending @ ..=SLOTS) = self.ring.pending(*cursor, index) else {
            return true;
        };
        for _ in 0..pending {
            self.spq.take(&self.ring.pop(&mut cursor));
        }
        self.report(*cursor);
        false
    }

    fn finish(&self, index: u16) {
        let mut cursor = *self.cursor.lock();
        let Some(pending) = self.ring.pending(cursor, index) else {
            let (hw, read) = (&self.spq.hw, cursor.index());
            hw.halt(fmt!("the event queue jumped from {read} to {index}"));
            return;
        };
        for _ in 0..pending {
            self.spq.take(&self.ring.pop(&mut cursor));
        }
        *self.cursor.lock() = cursor;
        self.report(cursor);
    }
}

/// The event queue. It holds memory that the device writes until it is unloaded or halted.
pub(crate) struct EventQueue {
    pub(super) sb_index: SbIndex,
    pub(super) consumer: Arc<Consumer>,
    /// Where the firmware gathers ramrods. The host only provides the memory.
    pub(super) consolidation: Ring<[u8; 128]>,
}

impl EventQueue {
    /// Allocates a queue with room for every ramrod's completion and for `events` more.
    pub(crate) fn new(spq: &Arc<Spq>, interrupts: &Arc<Interrupts>, events: u32) -> Result<Self> {
        let dma = &spq.hw.dma;
        let ring = Ring::new(dma, QUEUE_ENTRIES + events as usize, Paging::Pbl)?;
        let this = pin_init!(Consumer {
            spq: spq.clone(),
            ring,
            cursor <- kbase::new_spinlock_irqsave!(Cursor::default()),
        });
        let consumer = Arc::pin_init(this, GFP_KERNEL)?;
        Ok(Self {
            sb_index: interrupts.claim_index(consumer.clone())?,
            consumer,
            consolidation: Ring::new(dma, 1, Paging::Pbl)?,
        })
    }
}

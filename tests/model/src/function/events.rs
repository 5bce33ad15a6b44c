// SPDX-License-Identifier: GPL-2.0-only

//! The event queue (EQ), which carries completions and asynchronous events to the driver.

use qed_hsi::iro::IRO_USTORM_EQE_CONS_GTT;
use qed_hsi::spq::{EventRingEntry, PfStartRamrodData, EVENT_RING_ENTRY_ASYNC};

use crate::chip::{Chip, Event, PAGE_SIZE};
use crate::grc::Storm;
use crate::irq::Igu;
use crate::require;
use crate::violation::Result;

const ENTRY_SIZE: u64 = size_of::<EventRingEntry>() as u64;

pub struct EventQueue {
    pbl: u64,
    capacity: u64,
    status_block: u16,
    slot: u8,
    /// The ring's size is no power of two, so its place does not follow from a 16-bit index.
    produced: u64,
}

impl EventQueue {
    pub fn new(chip: &Chip, igu: &Igu, start: &PfStartRamrodData) -> Result<Self> {
        let (status_block, slot) = (start.event_ring_sb_id.get(), start.event_ring_sb_index);
        igu.check_block(chip, status_block, slot)?;
        let (pbl, pages) = (start.event_ring_pbl_addr.get(), start.event_ring_num_pages);
        require!(chip, pages != 0, "pf-start", "the event queue has no pages");
        chip.check_pages(pbl, pages.into())?;
        let capacity = u64::from(pages) * PAGE_SIZE / ENTRY_SIZE;
        Ok(Self {
            pbl,
            capacity,
            status_block,
            slot,
            produced: 0,
        })
    }

    /// Gives the address of the new entry.
    pub fn post(&mut self, chip: &mut Chip, igu: &mut Igu, event: Event) -> Result<u64> {
        let consumed: u16 = chip
            .grc
            .load(Storm::U.ram(IRO_USTORM_EQE_CONS_GTT.at(chip.pf())));
        let unread = (self.produced as u16).wrapping_sub(consumed);
        require!(
            chip,
            u64::from(unread) < self.capacity,
            "eq-overrun",
            "{unread} events are unread"
        );
        let entry = EventRingEntry {
            protocol_id: event.protocol,
            opcode: event.opcode,
            echo: event.echo.unwrap_or(0).into(),
            fw_return_code: event.return_code,
            flags: EVENT_RING_ENTRY_ASYNC.flag(event.echo.is_none()),
            data: event.data,
            ..Default::default()
        };
        let address = chip.in_pages(self.pbl, self.produced % self.capacity * ENTRY_SIZE)?;
        chip.write(address, &entry)?;
        self.produced += 1;
        chip.count("events");
        igu.publish(chip, self.status_block, self.slot, self.produced as u16)?;
        Ok(address)
    }
}

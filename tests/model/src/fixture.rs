// SPDX-License-Identifier: GPL-2.0-only

//! A chip with some host memory and no guest, for tests.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::Instant;

use qed_hsi::init::QM_RF_PQ_MAP_PQ_VALID;
use qed_hsi::reg::PSWRQ2_REG_ILT_MEMORY;
use vm_memory::MmapRegion;
use zerocopy::{Immutable, IntoBytes};

use crate::chip::{Chip, Output, PAGE_SIZE};
use crate::context::{IltClient, DORQ_PF_MAX_ICID, ILT_ENTRY_VALID, QM_TX_PQ_MAP};
use crate::firmware::{Doorbell, Ramrod, RdmaFirmware};
use crate::memory::Rights;
use crate::resources::Resource;
use crate::settings::Settings;
use crate::violation::Result;

/// Hands out zeroed, mapped pages above 4 GiB, with an unmapped page after each allocation.
pub struct HostRam {
    next: u64,
}

impl Default for HostRam {
    fn default() -> Self {
        Self { next: 1 << 32 }
    }
}

impl HostRam {
    pub fn alloc(&mut self, chip: &mut Chip, len: usize) -> u64 {
        let (address, len) = (self.next, (len.max(1) as u64).next_multiple_of(PAGE_SIZE));
        let ram = MmapRegion::new(len as usize).expect("memory for a test");
        chip.memory.map(address, len, Rights::ALL, Arc::new(ram), 0);
        self.next += len + PAGE_SIZE;
        address
    }

    /// Allocates a copy of `value`.
    pub fn place<T: IntoBytes + Immutable + ?Sized>(&mut self, chip: &mut Chip, value: &T) -> u64 {
        let address = self.alloc(chip, size_of_val(value));
        chip.memory
            .write(address, value.as_bytes())
            .expect("it was just mapped");
        address
    }

    /// Allocates scattered pages, and gives the address of their PBL.
    pub fn pbl(&mut self, chip: &mut Chip, pages: usize) -> u64 {
        let list: Vec<u64> = (0..pages)
            .map(|_| self.alloc(chip, PAGE_SIZE as usize))
            .collect();
        self.place(chip, &list[..])
    }
}

/// Drives a [`crate::firmware::RdmaFirmware`] directly. Time stands still until a test moves `now`.
pub struct Fixture {
    pub chip: Chip,
    ram: HostRam,
    echo: u16,
}

impl Default for Fixture {
    fn default() -> Self {
        let mut chip = Chip::new(Settings::default());
        chip.bus_master = true;
        let mut ram = HostRam::default();
        fill_tables(&mut chip, &mut ram);
        Self { chip, ram, echo: 0 }
    }
}

/// Gives every connection and task a context, and maps every physical queue.
fn fill_tables(chip: &mut Chip, ram: &mut HostRam) {
    let page = ram.alloc(chip, 64 << 10);
    let lines = Resource::IltLine.first_share();
    for line in lines.clone() {
        let entry = ILT_ENTRY_VALID | (page / PAGE_SIZE);
        chip.grc.store(PSWRQ2_REG_ILT_MEMORY + 8 * line, &entry);
    }
    for client in [IltClient::Connections, IltClient::Tasks] {
        chip.grc
            .store(client.first_line_register(), &[lines.start, lines.end - 1]);
    }
    chip.grc.store(DORQ_PF_MAX_ICID, &[0x1000u32; 8]);
    for pq in Resource::PhysicalQueue.first_share() {
        chip.grc
            .set(QM_TX_PQ_MAP + 4 * pq, QM_RF_PQ_MAP_PQ_VALID.flag(true));
    }
    crate::init::preset_context_sizes(&mut chip.grc);
}

impl Fixture {
    pub fn alloc(&mut self, len: usize) -> u64 {
        self.ram.alloc(&mut self.chip, len)
    }

    pub fn place<T: IntoBytes + Immutable + ?Sized>(&mut self, value: &T) -> u64 {
        self.ram.place(&mut self.chip, value)
    }

    pub fn pbl(&mut self, pages: usize) -> u64 {
        self.ram.pbl(&mut self.chip, pages)
    }

    /// Makes a ramrod, with its data in host memory.
    pub fn ramrod<T>(&mut self, protocol: u8, command: u8, cid: u32, data: &T) -> Ramrod
    where
        T: IntoBytes + Immutable + ?Sized,
    {
        self.echo = self.echo.wrapping_add(1);
        Ramrod {
            cid,
            protocol,
            command,
            echo: self.echo,
            data: self.place(data),
        }
    }

    /// The events, indexes and frames put out since the last call.
    pub fn take_outputs(&mut self) -> Vec<Output> {
        self.chip.outputs.drain(..).collect()
    }

    /// The rules broken since the last call.
    pub fn take_violations(&mut self) -> Vec<&'static str> {
        self.chip.violations.take_rules()
    }
}

impl Deref for Fixture {
    type Target = Chip;

    fn deref(&self) -> &Chip {
        &self.chip
    }
}

impl DerefMut for Fixture {
    fn deref_mut(&mut self) -> &mut Chip {
        &mut self.chip
    }
}

/// Stands in for the RDMA firmware in tests of the function. It completes every ramrod, passes on
/// every frame, and counts what it sees.
pub struct Recorder;

impl RdmaFirmware for Recorder {
    fn ramrod(&mut self, chip: &mut Chip, ramrod: &Ramrod) -> Result {
        chip.count("rdma-ramrods");
        chip.complete(ramrod, 0);
        Ok(())
    }

    fn doorbell(&mut self, chip: &mut Chip, _: Doorbell) -> Result {
        chip.count("rdma-doorbells");
        Ok(())
    }

    fn receive(&mut self, chip: &mut Chip, _: &[u8]) -> Result<bool> {
        chip.count("rdma-frames");
        Ok(false)
    }

    fn poll(&mut self, _: &mut Chip) -> Option<Instant> {
        None
    }

    fn alive(&self) -> Vec<String> {
        Vec::new()
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! What every block of the model shares: host memory, registers, time and the outputs.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::time::Instant;

use qed_hsi::reg::DORQ_REG_PF_OVFL_STICKY;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::clock::Clock;
use crate::dcqcn::Dcqcn;
use crate::firmware::Ramrod;
use crate::grc::Grc;
use crate::irq::errors::Errors;
use crate::memory::{Fault, Memory, Rights};
use crate::scheduler::Scheduler;
use crate::settings::Settings;
use crate::violation::{Aborted, Result, Violations};

pub const PAGE_SIZE: u64 = 4096;

/// An entry for the event queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    pub protocol: u8,
    pub opcode: u8,
    /// The ramrod that this completes, or `None` for an asynchronous event.
    pub echo: Option<u16>,
    pub return_code: u8,
    pub data: [u8; 8],
}

/// What a block asks for. The function carries these out in order, once the block has returned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    Event(Event),
    /// Stores a ring's index in a slot of a status block, and interrupts.
    Index {
        status_block: u16,
        slot: u8,
        value: u16,
    },
    /// The status block is not to interrupt before then.
    HoldInterrupt {
        status_block: u16,
        until: Instant,
    },
    /// Sends a frame on the wire.
    Wire(Vec<u8>),
    /// Receives a frame as if from the wire, whatever the state of the link.
    LoopBack(Vec<u8>),
    /// Receives a frame without offering it to the RDMA firmware.
    Ethernet(Vec<u8>),
}

pub struct Chip {
    pub grc: Grc,
    pub settings: Settings,
    pub dcqcn: Dcqcn,
    pub(crate) clock: Clock,
    pub errors: Errors,
    /// How far the MFW has moved the sections of its shared memory.
    pub shmem_shift: u32,
    /// Until when the doorbell queue holds entries from before its overflow.
    pub(crate) doorbells_drain_until: Option<Instant>,
    /// The time of the access, frame or timer being handled. Only tests and the function set it.
    pub now: Instant,
    pub memory: Memory,
    pub violations: Violations,
    /// Many frames wait for the wire. The RDMA firmware is polled again once they are sent.
    pub wire_congested: bool,
    pub(crate) scheduler: Scheduler,
    /// The echo of the running ramrod, if `ramrod-code` has picked it.
    pub(crate) miscoded: Option<u16>,
    pub(crate) bus_master: bool,
    pub(crate) outputs: VecDeque<Output>,
    counters: BTreeMap<&'static str, u64>,
}

impl Chip {
    pub fn new(settings: Settings) -> Self {
        Self {
            grc: Grc::default(),
            settings,
            dcqcn: Dcqcn::default(),
            clock: Clock::default(),
            errors: Errors::default(),
            shmem_shift: 0,
            doorbells_drain_until: None,
            now: Instant::now(),
            memory: Memory::default(),
            violations: Violations::default(),
            wire_congested: false,
            scheduler: Scheduler::default(),
            miscoded: None,
            bus_master: false,
            outputs: VecDeque::new(),
            counters: BTreeMap::new(),
        }
    }

    /// The function's number on its engine.
    pub fn pf(&self) -> u32 {
        self.settings.board.pf()
    }

    /// Fails the run. `rule` is a name in Documentation/model.md. See also [`crate::require`].
    pub fn violation(&self, rule: &'static str, detail: impl fmt::Display) -> Aborted {
        self.violations.record(rule, detail)
    }

    pub fn count(&mut self, counter: &'static str) {
        self.count_many(counter, 1);
    }

    pub fn count_many(&mut self, counter: &'static str, amount: u64) {
        *self.counters.entry(counter).or_default() += amount;
    }

    pub fn counter(&self, counter: &str) -> u64 {
        self.counters.get(counter).copied().unwrap_or(0)
    }

    pub fn read_bytes(&self, address: u64, bytes: &mut [u8]) -> Result {
        let len = bytes.len();
        self.dma("read", address, len, |memory| memory.read(address, bytes))
    }

    pub fn read_vec(&self, address: u64, len: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; len];
        self.read_bytes(address, &mut bytes)?;
        Ok(bytes)
    }

    pub fn read<T: FromBytes + IntoBytes>(&self, address: u64) -> Result<T> {
        let mut value = T::new_zeroed();
        self.read_bytes(address, value.as_mut_bytes())?;
        Ok(value)
    }

    /// The guest sees writes in the order of the calls, and an aligned integer all at once.
    pub fn write<T: IntoBytes + Immutable + ?Sized>(&self, address: u64, value: &T) -> Result {
        let bytes = value.as_bytes();
        self.dma("write", address, bytes.len(), |memory| {
            memory.write(address, bytes)
        })
    }

    /// Checks memory that the firmware would use and the model has no use for.
    pub fn check_mapped(&self, address: u64, len: usize, needed: Rights) -> Result {
        self.dma("use", address, len, |memory| {
            memory.check(address, len, needed)
        })
    }

    /// The address of a byte of a ring. Its PBL (page buffer list), at `pbl`, has the bus address
    /// of each page.
    pub fn in_pages(&self, pbl: u64, offset: u64) -> Result<u64> {
        let page: u64 = self.read(pbl.wrapping_add(offset / PAGE_SIZE * 8))?;
        Ok(page.wrapping_add(offset % PAGE_SIZE))
    }

    /// Checks that every page of a ring is mapped.
    pub fn check_pages(&self, pbl: u64, pages: u64) -> Result {
        (0..pages).try_for_each(|page| {
            let address = self.in_pages(pbl, page * PAGE_SIZE)?;
            self.check_mapped(address, PAGE_SIZE as usize, Rights::ALL)
        })
    }

    fn dma(
        &self,
        verb: &str,
        address: u64,
        len: usize,
        access: impl FnOnce(&Memory) -> std::result::Result<(), Fault>,
    ) -> Result {
        // Clearing the bit is how a driver stops a busy device, so this is no violation.
        if !self.bus_master {
            return Err(Aborted(()));
        }
        access(&self.memory).map_err(|fault| {
            let (rule, at, why) = match fault {
                Fault::Unmapped(at) => ("dma-unmapped", at, "is not mapped"),
                Fault::Denied(at) => ("dma-direction", at, "is mapped for the other direction"),
            };
            self.violation(
                rule,
                format_args!("{verb} of {len} bytes at {address:#x}: {at:#x} {why}"),
            )
        })
    }

    pub fn output(&mut self, output: Output) {
        self.outputs.push_back(output);
    }

    /// From now on the doorbell queue drops all of the function's doorbells.
    pub fn overflow_doorbells(&mut self) {
        self.grc.set(DORQ_REG_PF_OVFL_STICKY, 1);
        self.doorbells_drain_until = Some(self.now + self.settings.timing.doorbell_drain);
    }

    pub fn complete(&mut self, ramrod: &Ramrod, mut return_code: u8) {
        if self.miscoded.take_if(|echo| *echo == ramrod.echo).is_some() {
            self.count("ramrod-faults");
            return_code = return_code.max(1);
        }
        self.output(Output::Event(Event {
            protocol: ramrod.protocol,
            opcode: ramrod.command,
            echo: Some(ramrod.echo),
            return_code,
            data: [0; 8],
        }));
    }

    pub fn async_event(&mut self, protocol: u8, opcode: u8, return_code: u8, data: [u8; 8]) {
        self.output(Output::Event(Event {
            protocol,
            opcode,
            echo: None,
            return_code,
            data,
        }));
    }

    /// Publishes a ring's index. `status_block` is the absolute id that ramrods carry.
    pub fn publish(&mut self, status_block: u16, slot: u8, value: u16) {
        self.output(Output::Index {
            status_block,
            slot,
            value,
        });
    }

    pub fn transmit(&mut self, frame: Vec<u8>) {
        self.output(Output::Wire(frame));
    }

    pub fn loop_back(&mut self, frame: Vec<u8>) {
        self.output(Output::LoopBack(frame));
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! The sources of error attentions. Each stays until it is cleared in its own way, through any reset
//! of the function.

use std::collections::BTreeSet;

use qed_hsi::init::{FwInfo, FwInfoLocation};
use qed_hsi::reg::*;

use crate::chip::Chip;
use crate::grc::{Grc, Storm};

/// Reading one of these clears a block's interrupt status. The firmware file's debug half has them.
const GRC_STATUS_CLEAR: u32 = 0x5_018c;
const PGLUE_STATUS_CLEAR: u32 = 0x2a_818c;
const PSWHST_STATUS_CLEAR: u32 = 0x2a_018c;
const TIMERS_STATUS: u32 = 0x2c_0180;
const PGLUE_WRITE_BLOCKED: u32 = 1 << 29;
const PGLUE_CLEAR_BLOCKED: u32 = 1 << 2;
const REGISTERS: u32 = 9;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// A DMA was blocked.
    Pglue,
    /// A register access timed out.
    Grc,
    /// The host made a wrong access.
    Pswhst,
    McpCpu,
    /// In the queue manager.
    Parity,
    Timers,
    Assertion,
    /// Its status is in `DORQ_REG_INT_STS`.
    DoorbellQueue,
}

impl Source {
    pub const ALL: [Self; 8] = [
        Self::Pglue,
        Self::Grc,
        Self::Pswhst,
        Self::McpCpu,
        Self::Parity,
        Self::Timers,
        Self::Assertion,
        Self::DoorbellQueue,
    ];

    /// Its register in the attention unit, and its bit there.
    fn place(self) -> (u32, u32) {
        match self {
            Self::Pglue => (1, 3),
            Self::Assertion => (3, 0),
            Self::McpCpu => (3, 8),
            Self::Parity => (4, 10),
            Self::Timers => (4, 13),
            Self::DoorbellQueue => (5, 27),
            Self::Pswhst => (7, 11),
            Self::Grc => (7, 15),
        }
    }
}

#[derive(Default)]
pub struct Errors {
    raised: BTreeSet<Source>,
    /// Those whose details are still latched, which keeps them raised.
    latched: BTreeSet<Source>,
    /// The MFW routes every source to the first group, until a driver masks it.
    masked: BTreeSet<Source>,
}

/// Which of the nine registers from `first` on lies at `address`.
fn index_in(first: u32, address: u32) -> Option<u32> {
    Some(address.wrapping_sub(first) / 4).filter(|&index| index < REGISTERS)
}

fn bits_in(register: u32, is_set: impl Fn(Source) -> bool) -> u32 {
    let places = Source::ALL
        .into_iter()
        .filter(|&source| is_set(source))
        .map(Source::place);
    places
        .filter(|&(at, _)| at == register)
        .fold(0, |bits, (_, bit)| bits | (1 << bit))
}

impl Errors {
    pub fn raise(&mut self, source: Source) {
        self.raised.insert(source);
        if matches!(source, Source::Pglue | Source::Grc) {
            self.latched.insert(source);
        }
    }

    pub fn clear(&mut self, source: Source) {
        self.raised.remove(&source);
        self.latched.remove(&source);
    }

    pub fn count(&self) -> usize {
        self.raised.difference(&self.masked).count()
    }

    fn is_raised(&self, grc: &Grc, source: Source) -> bool {
        match source {
            Source::DoorbellQueue => grc.get(DORQ_REG_INT_STS) != 0,
            _ => self.raised.contains(&source),
        }
    }

    pub fn asserts_attention(&self, grc: &Grc) -> bool {
        let source = Source::DoorbellQueue;
        self.count() > 0 || self.is_raised(grc, source) && !self.masked.contains(&source)
    }

    /// The value of one of the registers that show errors, and the source that reading it has cleared.
    pub fn read(&mut self, grc: &Grc, address: u32) -> Option<(u32, Option<Source>)> {
        let has =
            |set: &BTreeSet<Source>, source, value: u32| value * u32::from(set.contains(&source));
        let mut take = |source| {
            let status = has(&self.raised, source, 1);
            let is_gone = !self.latched.contains(&source) && self.raised.remove(&source);
            Some((status, is_gone.then_some(source)))
        };
        let value = match address {
            PGLUE_STATUS_CLEAR => return take(Source::Pglue),
            GRC_STATUS_CLEAR => return take(Source::Grc),
            PSWHST_STATUS_CLEAR => return take(Source::Pswhst),
            TIMERS_STATUS => has(&self.raised, Source::Timers, 1),
            PGLUE_B_REG_TX_ERR_WR_DETAILS2 => {
                has(&self.latched, Source::Pglue, PGLUE_WRITE_BLOCKED)
            }
            GRC_REG_TIMEOUT_ATTN_ACCESS_VALID => has(&self.latched, Source::Grc, 1),
            PSWHST_REG_INCORRECT_ACCESS_VALID => has(&self.raised, Source::Pswhst, 1),
            _ => match index_in(MISC_REG_AEU_AFTER_INVERT_1_IGU, address) {
                Some(index) => bits_in(index, |source| self.is_raised(grc, source)),
                None => {
                    let index = index_in(MISC_REG_AEU_ENABLE1_IGU_OUT_0, address)?;
                    bits_in(index, |source| !self.masked.contains(&source))
                }
            },
        };
        Some((value, None))
    }

    /// Gives the source that the write has cleared.
    pub fn written(&mut self, address: u32, value: u32) -> Option<Source> {
        let mut take = |source| self.raised.remove(&source).then_some(source);
        match (address, value) {
            (MISC_REG_AEU_GENERAL_ATTN_32, 0) => return take(Source::Assertion),
            (MCP_REG_CPU_EVENT_MASK, u32::MAX) => return take(Source::McpCpu),
            (GRC_REG_TIMEOUT_ATTN_ACCESS_VALID, 0) => _ = self.latched.remove(&Source::Grc),
            (PGLUE_B_REG_LATCHED_ERRORS_CLR, _) if value & PGLUE_CLEAR_BLOCKED != 0 => {
                self.latched.remove(&Source::Pglue);
            }
            _ => {
                let index = index_in(MISC_REG_AEU_ENABLE1_IGU_OUT_0, address)?;
                for source in Source::ALL {
                    match source.place() {
                        (register, _) if register != index => false,
                        (_, bit) if value & (1 << bit) == 0 => self.masked.insert(source),
                        _ => self.masked.remove(&source),
                    };
                }
            }
        }
        None
    }
}

/// Adds an entry to a storm's list of failed assertions, which the firmware file has placed.
pub fn record_assertion(chip: &mut Chip) {
    const STORM: Storm = Storm::Y;
    const ENTRY: [u32; 2] = [0xa55e_0001, 0x0000_0042];

    let end = STORM.ram(4 * SEM_FAST_REG_INT_RAM_SIZE);
    let location: FwInfoLocation = chip.grc.load(end - size_of::<FwInfoLocation>() as u32);
    if Storm::at(location.grc_addr.get()).is_some() {
        let list = chip
            .grc
            .load::<FwInfo>(location.grc_addr.get())
            .fw_asserts_section;
        let section = STORM.ram(8 * u32::from(list.section_ram_line_offset.get()));
        chip.grc
            .store(section + 4 * u32::from(list.list_dword_offset), &ENTRY);
        chip.grc.set(
            section + 4 * u32::from(list.list_next_index_dword_offset),
            1,
        );
    }
}

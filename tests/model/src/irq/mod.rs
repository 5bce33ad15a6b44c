// SPDX-License-Identifier: GPL-2.0-only

//! The interrupt unit (IGU): status blocks, their acknowledgements and MSI-X.

pub mod attention;
pub mod errors;

use std::fs::File;
use std::io::Write;
use std::mem::offset_of;
use std::time::{Duration, Instant};

use qed_hsi::common::*;
use qed_hsi::reg::*;
use qed_hsi::Field;

use self::attention::Attention;
use crate::board::Board;
use crate::chip::{Chip, Output};
use crate::grc::Grc;
use crate::pci::VECTORS;
use crate::require;
use crate::resources::Resource;
use crate::violation::Result;

/// The function's first status block also signals attentions.
const SLOW_PATH: usize = 0;
const INDEX_MASK: u32 = 0xff_ffff;
/// The host's timers cannot make a shorter delay.
const SHORTEST_HOLD: Duration = Duration::from_micros(100);

impl Chip {
    /// Delays the interrupt for an Ethernet queue by the time in its `zone`, and adds that to
    /// `counter`. The time's unit is in the field `resolution` of the block's CAU entry.
    pub fn coalesce(
        &mut self,
        status_block: u16,
        zone: u32,
        resolution: Field<u32>,
        counter: &'static str,
    ) {
        let timeset: u8 = self.grc.load(zone);
        let params = self
            .grc
            .get(CAU_REG_SB_VAR_MEMORY + 8 * u32::from(status_block) + 4);
        if COALESCING_TIMESET_VALID.is_set(timeset) {
            let micros =
                u64::from(COALESCING_TIMESET_TIMESET.get(timeset)) << resolution.get(params);
            self.count_many(counter, micros);
            let delay = Duration::from_micros(micros);
            if delay >= SHORTEST_HOLD {
                self.output(Output::HoldInterrupt {
                    status_block,
                    until: self.now + delay,
                });
            }
        }
    }
}

/// The eventfds behind the MSI-X vectors. They come and go as the guest requests its vectors.
pub struct Vectors([Option<File>; VECTORS as usize]);

impl Default for Vectors {
    fn default() -> Self {
        Self([const { None }; VECTORS as usize])
    }
}

impl Vectors {
    pub fn connect(&mut self, vector: u32, eventfd: Option<File>) {
        if let Some(slot) = self.0.get_mut(vector as usize) {
            *slot = eventfd;
        }
    }

    fn signal(&self, vector: u32) -> bool {
        let eventfd = self.0.get(vector as usize).and_then(Option::as_ref);
        eventfd.is_some_and(|mut eventfd| eventfd.write_all(&1u64.to_ne_bytes()).is_ok())
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Cleanup {
    #[default]
    Needed,
    Begun,
    Done,
}

#[derive(Clone, Copy, Default)]
struct Block {
    cleanup: Cleanup,
    /// `None` until something is published, so that a stale acknowledgement interrupts no one.
    producer: Option<u32>,
    consumer: u32,
    masked: bool,
    held_until: Option<Instant>,
}

impl Block {
    fn restart(&mut self) {
        *self = Self {
            cleanup: self.cleanup,
            ..Self::default()
        };
    }
}

pub struct Igu {
    blocks: Vec<Block>,
    /// The blocks that may have a new index. They are checked at the end of every access.
    to_check: Vec<usize>,
    /// With the `coalesce` setting, when they interrupt.
    pub next_due: Option<Instant>,
    pub attention: Attention,
}

/// Lists the function's status blocks in the IGU's table, as the MFW does.
pub fn assign_status_blocks(grc: &mut Grc, board: Board) {
    for (vector, id) in (0..).zip(Resource::StatusBlock.granted(board)) {
        let line = IGU_MAPPING_LINE_VALID.flag(true)
            | IGU_MAPPING_LINE_PF_VALID.flag(true)
            | IGU_MAPPING_LINE_FUNCTION_NUMBER.val(board.pf())
            | IGU_MAPPING_LINE_VECTOR_NUMBER.val(vector);
        grc.set(IGU_REG_MAPPING_MEMORY + 4 * id, line);
    }
    // Two for each virtual function as far as they last, none of them in use.
    let owners = board.virtual_functions().flat_map(|vf| [vf; 2]);
    let end = match board.has_equal_shares {
        true => Resource::StatusBlock.equal_part(board).end,
        false => Resource::StatusBlock.total(board.family),
    };
    for (id, vf) in (Resource::StatusBlock.granted(board).end..end).zip(owners) {
        let line = IGU_MAPPING_LINE_FUNCTION_NUMBER.val(vf);
        grc.set(IGU_REG_MAPPING_MEMORY + 4 * id, line);
    }
}

impl Igu {
    pub fn new(chip: &Chip) -> Self {
        Self {
            blocks: vec![Block::default(); chip.share_of(Resource::StatusBlock).len()],
            to_check: Vec::new(),
            next_due: None,
            attention: Attention::default(),
        }
    }

    fn block(&mut self, chip: &Chip, id: u32) -> Result<&mut Block> {
        let index = chip.granted(Resource::StatusBlock, id)? as usize;
        if !self.to_check.contains(&index) {
            self.to_check.push(index);
        }
        Ok(&mut self.blocks[index])
    }

    /// Checks that a status block is ready for use, and gives its bus address.
    pub fn check_block(&self, chip: &Chip, id: u16, slot: u8) -> Result<u64> {
        let block = &self.blocks[chip.granted(Resource::StatusBlock, id)? as usize];
        let id = u32::from(id);
        let address: u64 = chip.grc.load(CAU_REG_SB_ADDR_MEMORY + 8 * id);
        let line = chip.grc.get(IGU_REG_MAPPING_MEMORY + 4 * id);
        for (holds, fault) in [
            (u32::from(slot) < PIS_PER_SB, "has no such slot"),
            (block.cleanup == Cleanup::Done, "was not cleaned up"),
            (address != 0, "has no address"),
            (
                chip.grc.load::<u64>(CAU_REG_SB_VAR_MEMORY + 8 * id) != 0,
                "has no CAU entry",
            ),
            (IGU_MAPPING_LINE_VALID.is_set(line), "has no vector"),
        ] {
            require!(
                chip,
                holds,
                "status-block",
                "block {id}, used with slot {slot}, {fault}"
            );
        }
        let needed = IGU_PF_CONF_FUNC_EN | IGU_PF_CONF_MSI_MSIX_EN;
        let value = chip.grc.get(IGU_REG_PF_CONFIGURATION);
        require!(
            chip,
            value & needed == needed,
            "interrupts-disabled",
            "IGU_REG_PF_CONFIGURATION is {value:#x}"
        );
        Ok(address)
    }

    pub fn publish(&mut self, chip: &Chip, id: u16, slot: u8, value: u16) -> Result {
        let address = self.check_block(chip, id, slot)?;
        let block = self.block(chip, id.into())?;
        let producer = (block.producer.unwrap_or(0) + 1) & INDEX_MASK;
        chip.write(address + 2 * u64::from(slot), &value)?;
        chip.write(
            address + offset_of!(StatusBlock, prod_index) as u64,
            &producer,
        )?;
        block.producer = Some(producer);
        Ok(())
    }

    /// An earlier time stands.
    pub fn hold(&mut self, chip: &Chip, id: u16, until: Instant) -> Result {
        self.block(chip, id.into())?.held_until.get_or_insert(until);
        Ok(())
    }

    /// When the first of the blocks that are held back interrupts.
    pub fn held_until(&self) -> Option<Instant> {
        let waiting = self.to_check.iter().map(|&index| &self.blocks[index]);
        waiting.filter_map(|block| block.held_until).min()
    }

    /// Interrupts for each enabled block that has a new index, and masks it until the driver
    /// answers.
    pub fn interrupt(&mut self, chip: &mut Chip, vectors: &Vectors) {
        for &index in &self.to_check {
            self.blocks[index]
                .held_until
                .take_if(|until| *until <= chip.now);
        }
        if chip.grc.get(IGU_REG_PF_CONFIGURATION) & IGU_PF_CONF_MSI_MSIX_EN == 0 {
            self.next_due = None;
            return;
        }
        if self.attention.is_unseen() && !self.to_check.contains(&SLOW_PATH) {
            self.to_check.push(SLOW_PATH);
        }
        self.to_check.retain(|&index| {
            let block = &self.blocks[index];
            let message = block
                .producer
                .is_some_and(|producer| producer != block.consumer)
                || index == SLOW_PATH && self.attention.is_unseen();
            message && !block.masked
        });
        let due = self
            .next_due
            .take()
            .unwrap_or(chip.now + chip.settings.timing.coalesce);
        if due > chip.now {
            self.next_due = (!self.to_check.is_empty()).then_some(due);
            return;
        }
        let first = chip.share_of(Resource::StatusBlock).start;
        for &index in &self.to_check {
            let line = chip
                .grc
                .get(IGU_REG_MAPPING_MEMORY + 4 * (first + index as u32));
            if self.blocks[index].held_until.is_some() {
                continue;
            }
            if chip.settings.interrupts_lost {
                self.blocks[index].masked = true;
            } else if vectors.signal(IGU_MAPPING_LINE_VECTOR_NUMBER.get(line)) {
                self.blocks[index].masked = true;
                chip.count("interrupts");
            }
        }
    }

    /// Takes a write to the IGU's command memory, which has eight bytes for each command.
    pub fn command(&mut self, chip: &mut Chip, offset: u32, value: u32) -> Result {
        match offset / 8 {
            IGU_CMD_ATTN_BIT_SET_UPPER => self.attention.acknowledge_raised(chip, value),
            IGU_CMD_ATTN_BIT_CLR_UPPER => self.attention.acknowledge_lowered(chip, !value),
            command => self.acknowledge(chip, command.wrapping_sub(IGU_CMD_INT_ACK_BASE), value),
        }
    }

    fn acknowledge(&mut self, chip: &Chip, id: u32, value: u32) -> Result {
        if IGU_PROD_CONS_UPDATE_UPDATE_FLAG.is_set(value) {
            let index = IGU_PROD_CONS_UPDATE_SB_INDEX.get(value);
            match IGU_PROD_CONS_UPDATE_SEGMENT_ACCESS.get(value) as u8 {
                IGU_SEG_ACCESS_ATTN => self.attention.consumer = index as u16,
                _ => self.block(chip, id)?.consumer = index,
            }
        }
        let block = self.block(chip, id)?;
        match IGU_PROD_CONS_UPDATE_ENABLE_INT.get(value) as u8 {
            IGU_INT_ENABLE => block.masked = false,
            IGU_INT_DISABLE => block.masked = true,
            _ => {}
        }
        Ok(())
    }

    /// Reacts to a register write, once it is stored.
    pub fn register_written(&mut self, chip: &mut Chip, address: u32, value: u32) -> Result {
        const ADDRESSES_END: u32 = CAU_REG_SB_ADDR_MEMORY + 8 * MAX_SB_PER_PATH_K2;
        match address {
            DORQ_REG_INT_STS_WR => {
                chip.grc
                    .set(DORQ_REG_INT_STS, chip.grc.get(DORQ_REG_INT_STS) & !value);
                Ok(())
            }
            IGU_REG_COMMAND_REG_CTRL => self.clean_up(chip, value),
            _ if [attention::mfw_cause(chip), IGU_REG_ATTENTION_ENABLE].contains(&address) => {
                self.attention.lower_if_cleared(chip)
            }
            CAU_REG_SB_ADDR_MEMORY..ADDRESSES_END => {
                let id = (address - CAU_REG_SB_ADDR_MEMORY) / 8;
                self.blocks[chip.granted(Resource::StatusBlock, id)? as usize].restart();
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn clean_up(&mut self, chip: &mut Chip, control: u32) -> Result {
        let id = IGU_CTRL_REG_PXP_ADDR
            .get(control)
            .wrapping_sub(IGU_CMD_INT_ACK_BASE);
        let block = &mut self.blocks[chip.granted(Resource::StatusBlock, id)? as usize];
        let set = IGU_CLEANUP_CLEANUP_SET.is_set(chip.grc.get(IGU_REG_COMMAND_REG_32LSB_DATA));
        block.cleanup = match (set, block.cleanup) {
            (true, _) => Cleanup::Begun,
            (false, Cleanup::Needed) => Cleanup::Needed,
            (false, _) => Cleanup::Done,
        };
        block.restart();
        let (status, bit) = (IGU_REG_CLEANUP_STATUS_0 + id / 32 * 4, id % 32);
        chip.grc.set(
            status,
            chip.grc.get(status) & !(1 << bit) | (u32::from(set) << bit),
        );
        Ok(())
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! Attentions. Each is raised, acknowledged, lowered and acknowledged again.

use qed_hsi::common::IGU_PF_CONF_ATTN_BIT_EN;
use qed_hsi::reg::*;

use crate::chip::Chip;
use crate::memory::Rights;
use crate::require;
use crate::violation::Result;

pub const MCP_BIT: u32 = 0x100;
const INDEX_OFFSET: u64 = 10;
const BLOCK_SIZE: usize = 16;
const ERROR_BIT: u32 = 0x1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Idle,
    Raised,
    /// The driver has seen it, and has yet to clear its cause.
    Acknowledged,
    Lowered,
}

#[derive(Default)]
pub struct Attention {
    phase: Phase,
    /// The bit of the attention that is under way.
    line: u32,
    /// The doorbell queue overflows as the error line is given back, too late for the driver to see.
    pub overflows_unseen: bool,
    index: u16,
    pub(super) consumer: u16,
}

/// The register with which the MFW holds this function's line up.
pub(super) fn mfw_cause(chip: &Chip) -> u32 {
    MISC_REG_AEU_GENERAL_ATTN_0 + 8 * chip.pf()
}

impl Attention {
    pub fn check_setup(chip: &Chip) -> Result {
        for (name, register, bits) in [
            (
                "IGU_REG_PF_CONFIGURATION",
                IGU_REG_PF_CONFIGURATION,
                IGU_PF_CONF_ATTN_BIT_EN,
            ),
            (
                "IGU_REG_ATTENTION_ENABLE",
                IGU_REG_ATTENTION_ENABLE,
                MCP_BIT,
            ),
            (
                "IGU_REG_LEADING_EDGE_LATCH",
                IGU_REG_LEADING_EDGE_LATCH,
                MCP_BIT,
            ),
            (
                "IGU_REG_TRAILING_EDGE_LATCH",
                IGU_REG_TRAILING_EDGE_LATCH,
                MCP_BIT,
            ),
        ] {
            let set = chip.grc.get(register) & bits != 0;
            require!(chip, set, "attention-setup", "{name} lacks {bits:#x}");
        }
        let address: u64 = chip.grc.load(IGU_REG_ATTN_MSG_ADDR_L);
        require!(
            chip,
            address != 0,
            "attention-setup",
            "the attention block has no address"
        );
        chip.check_mapped(address, BLOCK_SIZE, Rights::WRITE)
    }

    pub(super) fn is_unseen(&self) -> bool {
        self.index != self.consumer
    }

    /// Raises a line if none is in use: for the MFW, or else for an error.
    pub fn raise_next(
        &mut self,
        chip: &mut Chip,
        take_event: impl FnOnce(&Chip) -> bool,
    ) -> Result {
        if self.phase != Phase::Idle
            || chip.grc.get(IGU_REG_PF_CONFIGURATION) & IGU_PF_CONF_ATTN_BIT_EN == 0
        {
            return Ok(());
        }
        let enabled = chip.grc.get(IGU_REG_ATTENTION_ENABLE);
        if enabled & MCP_BIT != 0 && take_event(chip) {
            chip.grc.set(mfw_cause(chip), 1);
            self.line = MCP_BIT;
        } else if enabled & ERROR_BIT != 0 && chip.errors.asserts_attention(&chip.grc) {
            self.line = ERROR_BIT;
        } else {
            return Ok(());
        }
        chip.count("attentions");
        self.phase = Phase::Raised;
        self.publish(chip, self.line, 0)
    }

    pub(super) fn acknowledge_raised(&mut self, chip: &Chip, bits: u32) -> Result {
        let phase = self.phase;
        let expected = phase == Phase::Raised && bits == self.line;
        require!(
            chip,
            expected,
            "attention-order",
            "bits {bits:#x} set while {phase:?}"
        );
        self.phase = Phase::Acknowledged;
        self.lower_if_cleared(chip)
    }

    /// The MFW's line falls when its cause is cleared, an error's when it is masked.
    pub(super) fn lower_if_cleared(&mut self, chip: &Chip) -> Result {
        let held = match self.line {
            MCP_BIT => chip.grc.get(mfw_cause(chip)),
            line => chip.grc.get(IGU_REG_ATTENTION_ENABLE) & line,
        };
        if self.phase != Phase::Acknowledged || held != 0 {
            return Ok(());
        }
        self.phase = Phase::Lowered;
        self.publish(chip, 0, self.line)
    }

    pub(super) fn acknowledge_lowered(&mut self, chip: &mut Chip, bits: u32) -> Result {
        let phase = self.phase;
        let expected = phase == Phase::Lowered && bits == self.line;
        require!(
            chip,
            expected,
            "attention-order",
            "bits {bits:#x} cleared while {phase:?}"
        );
        self.phase = Phase::Idle;
        if self.line == ERROR_BIT && std::mem::take(&mut self.overflows_unseen) {
            chip.overflow_doorbells();
        }
        Ok(())
    }

    fn publish(&mut self, chip: &Chip, bits: u32, acknowledged: u32) -> Result {
        let address: u64 = chip.grc.load(IGU_REG_ATTN_MSG_ADDR_L);
        self.index = self.index.wrapping_add(1);
        chip.write(address, &[bits, acknowledged])?;
        chip.write(address + INDEX_OFFSET, &self.index)
    }
}

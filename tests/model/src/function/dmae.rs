// SPDX-License-Identifier: GPL-2.0-only

//! The DMA engine, which copies between host memory and registers.

use qed_hsi::common::*;
use qed_hsi::reg::*;
use zerocopy::little_endian::U32;
use zerocopy::IntoBytes;

use super::registers::Access;
use super::Function;
use crate::grc;
use crate::require;
use crate::violation::Result;

const CHANNELS: u32 = 32;
const COMMAND_SIZE: u32 = size_of::<DmaeCmd>() as u32;
const MAX_DWORDS: u16 = 0x2000;
const TO_HOST: u32 = 1;
const TO_REGISTERS: u32 = 2;

pub fn is_command_register(address: u32) -> bool {
    (DMAE_REG_GO_C0..=DMAE_REG_GO_C31).contains(&address)
        || (DMAE_REG_CMD_MEM..DMAE_REG_CMD_MEM + CHANNELS * COMMAND_SIZE).contains(&address)
}

fn join(low: U32, high: U32) -> u64 {
    (u64::from(high.get()) << 32) | u64::from(low.get())
}

/// The other function that one side of a command acts as, numbered as for pretending.
fn foreign(own: u32, pf: u32, vf: Option<u16>) -> Option<u16> {
    let vf = vf.map_or(0, |vf| {
        PXP_CONCRETE_FID_VFVALID.flag(true) | PXP_CONCRETE_FID_VFID.val(vf)
    });
    Some(pf as u16 | vf).filter(|&fid| u32::from(fid) != own)
}

impl Function {
    pub(super) fn check_dma_enabled(&self, user: &str) -> Result {
        let chip = &self.chip;
        require!(
            chip,
            chip.bus_master,
            "dma-disabled",
            "{user} while bus mastering is off"
        );
        let enabled = chip.grc.get(PGLUE_B_REG_INTERNAL_PFID_ENABLE_MASTER) != 0;
        require!(
            chip,
            enabled,
            "dma-disabled",
            "{user} while PFID_ENABLE_MASTER is clear"
        );
        Ok(())
    }

    pub(super) fn release_dmae(&mut self) {
        let is_held = self.chip.settings.dmae_held;
        let session = self.session.as_mut().filter(|_| !is_held);
        if let Some(channel) = session.and_then(|session| session.held_dmae.take()) {
            // A violation is already recorded, and the missing completion tells the driver.
            let _ = self.run_dmae(channel);
        }
    }

    pub(super) fn run_dmae(&mut self, channel: u32) -> Result {
        if self.is_halting() {
            return Ok(());
        }
        let is_held = self.chip.settings.dmae_held;
        if let Some(session) = self.session.as_mut().filter(|_| is_held) {
            let was_idle = session.held_dmae.replace(channel).is_none();
            self.chip.count("dmae-held");
            require!(
                self.chip,
                was_idle,
                "dmae-command",
                "the last one is not done"
            );
            return Ok(());
        }
        self.chip.count("dmae-commands");
        self.check_dma_enabled("DMAE")?;
        let ready = self
            .session
            .as_ref()
            .is_some_and(|session| session.init.dmae_ready());
        require!(
            self.chip,
            ready,
            "dmae-early",
            "the init operations have not made DMAE ready"
        );
        let command: DmaeCmd = self
            .chip
            .grc
            .load(DMAE_REG_CMD_MEM + channel * COMMAND_SIZE);
        let (opcode, count) = (command.opcode, command.length_dw.get());
        require!(
            self.chip,
            (1..=MAX_DWORDS).contains(&count),
            "dmae-command",
            "{count} dwords"
        );

        let source = join(command.src_addr_lo, command.src_addr_hi);
        let mut data = vec![0u32; count.into()];
        if DMAE_CMD_SRC.is_set(opcode) {
            let vf = DMAE_CMD_SRC_VF_ID_VALID
                .is_set(opcode)
                .then(|| DMAE_CMD_SRC_VF_ID.get(command.opcode_b));
            let function = foreign(self.chip.pf(), DMAE_CMD_SRC_PF_ID.get(opcode), vf);
            for (address, value) in self.registers(source, count)?.zip(&mut data) {
                *value = self.read_register(address, function);
            }
        } else {
            self.chip.read_bytes(source, data.as_mut_bytes())?;
        }

        let target = join(command.dst_addr_lo, command.dst_addr_hi);
        match DMAE_CMD_DST.get(opcode) {
            TO_HOST => self.chip.write(target, &data[..])?,
            TO_REGISTERS => {
                let vf = DMAE_CMD_DST_VF_ID_VALID
                    .is_set(opcode)
                    .then(|| DMAE_CMD_DST_VF_ID.get(command.opcode_b));
                let function = foreign(self.chip.pf(), DMAE_CMD_DST_PF_ID.get(opcode), vf);
                for (address, value) in self.registers(target, count)?.zip(data) {
                    self.write_register(Access::Dmae, address, function, value)?;
                }
            }
            other => {
                return Err(self
                    .chip
                    .violation("dmae-command", format_args!("destination type {other}")))
            }
        }
        if DMAE_CMD_COMP_WORD_EN.is_set(opcode) {
            self.chip.write(
                join(command.comp_addr_lo, command.comp_addr_hi),
                &command.comp_val,
            )?;
        }
        Ok(())
    }

    /// The byte addresses of a run of registers, which a command gives in dwords.
    fn registers(&self, first: u64, count: u16) -> Result<impl Iterator<Item = u32>> {
        let inside = first <= u64::from(grc::SIZE / 4 - u32::from(count));
        require!(
            self.chip,
            inside,
            "dmae-command",
            "dword {first:#x} is beyond the registers"
        );
        Ok((first as u32..).take(count.into()).map(|dword| dword * 4))
    }
}

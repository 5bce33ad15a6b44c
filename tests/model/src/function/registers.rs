// SPDX-License-Identifier: GPL-2.0-only

//! The effects of reading and writing registers, directly or by DMAE.

use std::ops::Range;

use qed_hsi::common::{MAX_SB_PER_PATH_K2, PXP_BAR0_IGU_LENGTH, PXP_BAR0_START_IGU};
use qed_hsi::iro::IRO_USTORM_FLR_FINAL_ACK_GTT;
use qed_hsi::mfw::{PublicDrvMb, DRV_MSG_CODE, DRV_MSG_CODE_LOAD_REQ};
use qed_hsi::reg::*;

use super::{dmae, Function, NeighbourMessage};
use crate::grc::Storm;
use crate::mcp::shmem::{self, moved};
use crate::mcp::State;
use crate::require;
use crate::trace::Dwords;
use crate::violation::Result;

const IGU_COMMANDS: Range<u32> = PXP_BAR0_START_IGU..PXP_BAR0_START_IGU + PXP_BAR0_IGU_LENGTH;
const PCI_GLUE: Range<u32> = 0x2a_8000..0x2b_0000;
/// What a load leaves alone: the MFW's own, and what a driver sets up earlier.
pub const KEPT: [Range<u32>; 4] = [
    MISCS_REG_GENERIC_POR_0..MISCS_REG_GENERIC_POR_0 + 4,
    shmem::SCRATCH,
    IGU_REG_MAPPING_MEMORY..IGU_REG_MAPPING_MEMORY + 4 * MAX_SB_PER_PATH_K2,
    IGU_REG_ATTN_MSG_ADDR_L..IGU_REG_ATTN_MSG_ADDR_H + 4,
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Direct,
    Dmae,
}

impl Function {
    pub(super) fn read_register(&mut self, address: u32, function: Option<u16>) -> u32 {
        let special = match (function, &mut self.session) {
            (Some(function), _) => self.foreign_registers.get(&(function, address)).copied(),
            (None, Some(session)) => session.init.polled(address),
            (None, None) => None,
        };
        (special.or_else(|| self.read_status(address)))
            .unwrap_or_else(|| self.chip.grc.get(address))
    }

    /// The registers that show what a block is doing.
    fn read_status(&mut self, address: u32) -> Option<u32> {
        let chip = &mut self.chip;
        let is_set = match address {
            DORQ_REG_PF_USAGE_CNT => chip
                .doorbells_drain_until
                .is_some_and(|until| until > chip.now),
            NIG_REG_TSGEN_SYNC_TIME_LSB => return Some(chip.read_clock()),
            TM_REG_PF_SCAN_ACTIVE_CONN => chip.settings.timers_stuck,
            QM_REG_SDMCMDREADY => self.qm_commands.is_ready(),
            _ => {
                let (value, cleared) = chip.errors.read(&chip.grc, address)?;
                cleared.inspect(|&source| self.notify_neighbour(NeighbourMessage::Cleared(source)));
                return Some(value);
            }
        };
        Some(is_set.into())
    }

    pub(super) fn write_register(
        &mut self,
        access: Access,
        address: u32,
        function: Option<u16>,
        value: u32,
    ) -> Result {
        if IGU_COMMANDS.contains(&address) {
            return (self.session.as_mut()).map_or(Ok(()), |session| {
                session
                    .igu
                    .command(&mut self.chip, address - IGU_COMMANDS.start, value)
            });
        }
        self.trace_write(address, function, value);
        // A zero only switches something off, as a failed probe does to be safe.
        let open = self.mcp.state() != State::Unloaded
            || value == 0
            || PCI_GLUE.contains(&address)
            || address == MISC_REG_AEU_GENERAL_ATTN_35
            || KEPT.iter().any(|kept| kept.contains(&address));
        require!(
            self.chip,
            open,
            "handshake",
            "{value:#x} to {address:#x} with no driver loaded"
        );
        let narrow = access == Access::Direct && self.file.is_wide_bus(address);
        require!(
            self.chip,
            !narrow,
            "wide-bus",
            "{address:#x} can only be written by DMAE"
        );
        if let Some(function) = function {
            self.foreign_registers.insert((function, address), value);
            return Ok(());
        }

        if (address, value) == (PGLUE_B_REG_INTERNAL_PFID_ENABLE_MASTER, 0) {
            if self.chip.settings.stuck {
                return Ok(());
            }
            self.cut_dma();
        }
        self.chip.grc.set(address, value);
        self.chip.clock_written(address, value);
        self.share_write(address);
        let cleared = self.chip.errors.written(address, value);
        cleared.inspect(|&source| self.notify_neighbour(NeighbourMessage::Cleared(source)));
        if let Some(session) = &mut self.session {
            session.init.written(&self.chip, address, value)?;
            session
                .igu
                .register_written(&mut self.chip, address, value)?;
        }
        if self.firmware().is_some() {
            self.qm_written(address, value);
            self.chip.scheduler_written(address, value)?;
        }
        match address {
            _ if address == moved(&self.chip, shmem::COMMAND) => self.mailbox_command(),
            MISC_REG_AEU_GENERAL_ATTN_35 if value != 0 => self.reset_chip(),
            XSDM_REG_OPERATION_GEN => self.final_cleanup(),
            DMAE_REG_GO_C0..=DMAE_REG_GO_C31 if access == Access::Direct && value != 0 => {
                self.run_dmae((address - DMAE_REG_GO_C0) / 4)?;
            }
            _ => self.ram_written(address),
        }
        Ok(())
    }

    /// Only storm RAM takes less than a dword.
    pub(super) fn write_narrow(&mut self, address: u32, data: &[u8]) -> Result {
        let (in_ram, len) = (Storm::at(address).is_some(), data.len());
        require!(
            self.chip,
            in_ram,
            "access-size",
            "{len} bytes to {address:#x}"
        );
        self.chip.grc.store(address, data);
        self.share_write(address & !3);
        self.ram_written(address);
        Ok(())
    }

    fn ram_written(&mut self, address: u32) {
        if let Some((storm, offset)) = self.firmware().and_then(|_| Storm::at(address)) {
            self.with_firmware(|firmware, chip| firmware.rdma.ram_written(chip, storm, offset));
            self.poll_rdma();
        }
    }

    /// Leaves out the writes that only carry a mailbox or DMAE command.
    fn trace_write(&mut self, address: u32, function: Option<u16>, value: u32) {
        let in_mailbox = address.wrapping_sub(moved(&self.chip, shmem::MAILBOX))
            < size_of::<PublicDrvMb>() as u32;
        if !self.trace.is_on() || in_mailbox || dmae::is_command_register(address) {
            return;
        }
        match function {
            Some(fid) => self
                .trace
                .line(format_args!("write {address:x} {value:x} fid={fid:x}")),
            None => self.trace.line(format_args!("write {address:x} {value:x}")),
        }
    }

    fn mailbox_command(&mut self) {
        let mailbox: PublicDrvMb = self.chip.grc.load(moved(&self.chip, shmem::MAILBOX));
        let (command, parameter) = (
            DRV_MSG_CODE.get(mailbox.drv_mb_header),
            mailbox.drv_mb_param,
        );
        let data = Dwords(&mailbox.union_data);
        self.trace
            .line(format_args!("mailbox {command:x} {parameter:x}{data}"));
        self.trace.flush();
        self.load_lock.is_awaited = false;
        let latency = self.chip.settings.timing.mcp_latency;
        self.mcp.answer_due = (!latency.is_zero()).then(|| self.chip.now + latency);
        if latency.is_zero() {
            self.take_command();
        }
    }

    pub(super) fn take_command(&mut self) {
        let header = self.chip.grc.get(moved(&self.chip, shmem::COMMAND));
        if DRV_MSG_CODE.get(header) != DRV_MSG_CODE.get(DRV_MSG_CODE_LOAD_REQ)
            || self.take_load_lock()
        {
            self.answer_mailbox();
        }
    }

    pub(super) fn answer_mailbox(&mut self) {
        let locks = self.mcp.locks;
        if let Some(effect) = self.mcp.command(&mut self.chip) {
            self.apply(effect);
        }
        if self.mcp.locks != locks {
            self.notify_neighbour(NeighbourMessage::Locks(self.mcp.locks));
        }
        self.serve_load_lock();
        self.chip.release_frames();
    }

    /// The storms forget what an earlier driver of the function left behind.
    fn final_cleanup(&mut self) {
        if let Some(session) = self
            .session
            .as_mut()
            .filter(|_| !self.chip.settings.storms_hung)
        {
            session.final_cleanup_done = true;
            let answer = Storm::U.ram(IRO_USTORM_FLR_FINAL_ACK_GTT.at(self.chip.pf()));
            self.chip.grc.set(answer, 1);
        }
    }
}

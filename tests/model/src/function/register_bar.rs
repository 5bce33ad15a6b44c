// SPDX-License-Identifier: GPL-2.0-only

//! BAR 0. Its first page holds the PTT and the GTT, whose entries map each later page to registers.

use qed_hsi::common::*;

use super::registers::Access;
use super::Function;
use crate::board::Board;
use crate::chip::Chip;
use crate::grc;
use crate::require;
use crate::settings::Load;
use crate::violation::Result;

/// How many bytes of the BAR one PTT or GTT entry maps.
const ENTRY_SPAN: u32 = PXP_EXTERNAL_BAR_PF_WINDOW_SINGLE_SIZE;
const TABLE_DWORDS: usize = PXP_PF_WINDOW_ADMIN_LENGTH as usize / 4;
const FIRST_GTT_ENTRY: usize = PXP_PF_WINDOW_ADMIN_GLOBAL_START as usize / 4;

/// The pages that the engine's driver puts in the GTT: the IGU's commands, and the
/// parts of the storms' RAM that the fast path writes.
pub const GTT_ENTRIES: [u32; 15] = [
    0, 0, 0x1c02, 0x1c80, 0x1d00, 0x1d01, 0x1d02, 0x1d80, 0x1d81, 0x1d82, 0x1e00, 0x1e01, 0x1e80,
    0x1f00, 0x1c08,
];

/// The PTT (PF translation table), whose entries a driver points at any register, and the GTT
/// (global translation table), whose entries are set once for all functions of an engine.
pub struct TranslationTables([u32; TABLE_DWORDS]);

impl TranslationTables {
    pub fn new(board: Board) -> Self {
        let mut table = [0; TABLE_DWORDS];
        table[PXP_PF_ME_CONCRETE_ADDR as usize / 4] = board.concrete_id();
        table[PXP_PF_ME_OPAQUE_ADDR as usize / 4] = board.concrete_id() & 0xffff;
        Self(table)
    }

    /// Makes the first PTT entry reach the registers of another function.
    pub fn leave_pretending(&mut self, board: Board) {
        let control = PXP_PRETEND_CMD_PRETEND_FUNCTION.flag(true);
        self.0[1] = (u32::from(control) << 16) | (board.pf() ^ 1);
    }

    pub fn begin_load(&mut self, granted: Load) {
        let gtt = &mut self.0[FIRST_GTT_ENTRY..];
        gtt.fill(0);
        if granted != Load::Engine {
            gtt[..GTT_ENTRIES.len()].copy_from_slice(&GTT_ENTRIES);
        }
    }

    /// The register behind an offset in the BAR, and the other function it is reached as, if any.
    fn resolve(&self, chip: &Chip, offset: u32, len: usize) -> Result<(u32, Option<u16>)> {
        let (base, function) = match offset.checked_sub(PXP_EXTERNAL_BAR_GLOBAL_WINDOW_START) {
            Some(gtt) => {
                let entry = self.0[FIRST_GTT_ENTRY + (gtt / ENTRY_SPAN) as usize];
                (entry.saturating_mul(ENTRY_SPAN), None)
            }
            None => {
                let entry = &self.0[2 * (offset / ENTRY_SPAN - 1) as usize..];
                let (fid, control) = (entry[1] as u16, (entry[1] >> 16) as u16);
                let pretends =
                    PXP_PRETEND_CMD_PRETEND_FUNCTION.is_set(control) && u32::from(fid) != chip.pf();
                (
                    PXP_PTT_ENTRY_OFFSET.get(entry[0]) * 4,
                    pretends.then_some(fid),
                )
            }
        };
        require!(
            chip,
            base != 0,
            "window",
            "BAR 0 offset {offset:#x} has a PTT or GTT entry that is not set"
        );
        let address = base.saturating_add(offset % ENTRY_SPAN);
        let inside = address <= grc::SIZE - len as u32;
        require!(
            chip,
            inside,
            "window",
            "BAR 0 offset {offset:#x} leads to {address:#x}, beyond the registers"
        );
        Ok((address, function))
    }
}

impl Function {
    pub fn register_bar_read(&mut self, offset: u32, data: &mut [u8]) {
        self.chip.count("register-reads");
        let len = data.len().min(4);
        for (offset, part) in (offset..).step_by(4).zip(data.chunks_mut(4)) {
            let dword = self.read_dword(offset & !3).unwrap_or(u32::MAX) >> (8 * (offset % 4));
            part.copy_from_slice(&dword.to_le_bytes()[..len.min(part.len())]);
        }
    }

    fn read_dword(&mut self, offset: u32) -> Result<u32> {
        if offset < ENTRY_SPAN {
            return Ok(self.translation.0[offset as usize / 4]);
        }
        let (address, function) = self.translation.resolve(&self.chip, offset, 4)?;
        Ok(self.read_register(address, function))
    }

    pub fn register_bar_write(&mut self, offset: u32, data: &[u8]) {
        self.chip.count("register-writes");
        for (offset, part) in (offset..).step_by(4).zip(data.chunks(4)) {
            // A violation is already recorded, and a posted write has no one to tell.
            let _ = self.write_part(offset, part);
        }
        self.settle();
    }

    fn write_part(&mut self, offset: u32, data: &[u8]) -> Result {
        let dword = data
            .try_into()
            .ok()
            .map(u32::from_le_bytes)
            .filter(|_| offset % 4 == 0);
        if offset < ENTRY_SPAN {
            let value = dword.ok_or_else(|| {
                self.chip.violation(
                    "access-size",
                    format_args!("part of the PTT or GTT entry at {offset:#x}"),
                )
            })?;
            if offset >= PXP_PF_WINDOW_ADMIN_GLOBAL_START {
                self.trace.line(format_args!("bar0 {offset:x} {value:x}"));
            }
            self.translation.0[offset as usize / 4] = value;
            return Ok(());
        }
        let (address, function) = self.translation.resolve(&self.chip, offset, data.len())?;
        match dword {
            Some(value) => self.write_register(Access::Direct, address, function, value),
            None => self.write_narrow(address, data),
        }
    }
}

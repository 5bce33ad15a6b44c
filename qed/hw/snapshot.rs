// SPDX-License-Identifier: GPL-2.0-only

//! What the chip's registers say of its state, for a report. Reading them changes nothing.

use super::{ptt::Registers, sources::SOURCE_REGISTERS, Hw, Source, STORMS};
use crate::health::Text;
use kernel::prelude::*;
use qed_hsi::{init::*, reg::*};

const RAM_BYTES: u32 = 4 * SEM_FAST_REG_INT_RAM_SIZE;
const RAM_LINE_BYTES: u32 = 8;
/// Room for the dwords of one failed assertion.
const ASSERTION_DWORDS: usize = 8;

impl Hw {
    /// Describes a device that runs. Fails with `EIO` if it has been stopped.
    pub(crate) fn describe(&self, out: &mut Text) -> Result {
        self.while_running(|| self.snapshot(out))
    }

    /// The caller holds `stopping`, so that no reset comes between two reads.
    pub(super) fn snapshot(&self, out: &mut Text) {
        self.observers.for_each(|observer| observer.describe(out));
        let Some(registers) = self.registers_if_answering() else {
            return out.add("pci", fmt!("the adapter does not answer register reads"));
        };
        self.describe_attentions(&registers, out);
        let read = |address| registers.read(address);
        let [overflowed, status, reason] = [
            DORQ_REG_PF_OVFL_STICKY,
            DORQ_REG_INT_STS,
            DORQ_REG_DB_DROP_REASON,
        ]
        .map(read);
        out.add(
            "doorbells",
            fmt!("overflowed {overflowed}, status {status:#x}, last drop reason {reason:#x}"),
        );
        let [writes, reads] = [
            PGLUE_B_REG_TX_ERR_WR_DETAILS2,
            PGLUE_B_REG_TX_ERR_RD_DETAILS2,
        ]
        .map(read);
        out.add(
            "pci",
            fmt!("blocked write {writes:#x}, blocked read {reads:#x}"),
        );
        let [mode, state, starts] =
            [MCP_REG_CPU_MODE, MCP_REG_CPU_STATE, MISCS_REG_GENERIC_POR_0].map(read);
        // A processor that runs shows different addresses.
        let places = [MCP_REG_CPU_PROGRAM_COUNTER; 3].map(read);
        out.add(
            "mcp",
            fmt!("mode {mode:#x}, state {state:#x}, starts {starts}, at {places:x?}"),
        );
        // The storms' RAM may be in reset until a load has enabled the function.
        if read(QM_REG_PF_EN) != 0 {
            for (storm, memory, _) in STORMS {
                if let Some((count, entry)) =
                    last_assertion(&registers, memory + SEM_FAST_REG_INT_RAM)
                {
                    out.add(
                        "assertions",
                        fmt!("storm {storm}, entry {count}: {entry:08x?}"),
                    );
                }
            }
        }
    }

    fn describe_attentions(&self, registers: &Registers<'_>, out: &mut Text) {
        let raised: [u32; SOURCE_REGISTERS as usize] = core::array::from_fn(|index| {
            registers.read(MISC_REG_AEU_AFTER_INVERT_1_IGU + 4 * index as u32)
        });
        out.add("attentions", fmt!("registers {raised:08x?}"));
        // The first AEU register holds the levels of the GPIO pins, not errors.
        for (register, bits) in (0..).zip(raised).skip(1) {
            let enabled = registers.read(MISC_REG_AEU_ENABLE1_IGU_OUT_0 + 4 * register);
            for source in Source::all_in(self.chip, register, bits) {
                let note = if enabled & 1 << source.bit == 0 {
                    ", masked"
                } else {
                    ""
                };
                out.add("attentions", fmt!("{source}{note}"));
            }
        }
    }
}

/// The latest entry in a storm's list of failed assertions, unless that is empty, and its number.
fn last_assertion(registers: &Registers<'_>, ram: u32) -> Option<(u32, [u32; ASSERTION_DWORDS])> {
    // The last line of the RAM says where the firmware describes itself.
    let location: FwInfoLocation = registers.read_struct(ram + RAM_BYTES - RAM_LINE_BYTES);
    let is_in_ram = |address: u32| address.wrapping_sub(ram) < RAM_BYTES;
    let address = Some(location.grc_addr.get()).filter(|&at| is_in_ram(at))?;
    let list = registers.read_struct::<FwInfo>(address).fw_asserts_section;
    let section = ram + RAM_LINE_BYTES * u32::from(list.section_ram_line_offset.get());
    let read = |dword: u32| {
        Some(section + 4 * dword)
            .filter(|&at| is_in_ram(at))
            .map(|at| registers.read(at))
    };

    let size = u32::from(list.list_element_dword_size);
    let entries = u32::from(list.list_num_elements);
    let number = match read(list.list_next_index_dword_offset.into())? {
        0 => entries,
        next => next.min(entries),
    };
    let first = u32::from(list.list_dword_offset) + number.checked_sub(1)? * size;
    let mut entry = [0; ASSERTION_DWORDS];
    for (index, word) in (0..size).zip(&mut entry) {
        *word = read(first + index)?;
    }
    (entry != [0; ASSERTION_DWORDS]).then_some((number, entry))
}

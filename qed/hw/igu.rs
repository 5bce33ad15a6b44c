// SPDX-License-Identifier: GPL-2.0-only

//! The tables behind interrupts.
//!
//! The IGU (interrupt generation unit) maps each status block to a function and a vector. The CAU
//! (coalescing unit) knows where in host memory the block lies, and how long to hold its updates
//! back.

use core::ops::Range;

use kbase::dma::BusAddr;
use kernel::{prelude::*, time::Delta};
use qed_hsi::{common::*, reg, rt};

use super::Hw;

const CLEANUP_TIMEOUT: Delta = Delta::from_secs(5);
const RX_COALESCE_MICROS: u32 = 12;
const TX_COALESCE_MICROS: u32 = 48;
/// The CAU's longest delay, in timer ticks.
const LONGEST_DELAY: u32 = 0x7f;

/// The number of a status block on its engine.
#[derive(Clone, Copy)]
pub(crate) struct BlockId(pub(crate) u16);

impl BlockId {
    fn index(self) -> u32 {
        self.0.into()
    }

    /// The block's flag in a bitmap of registers that starts at `base`.
    fn flag(self, hw: &Hw, base: u32) -> bool {
        hw.read(base + self.index() / 32 * 4) & 1 << (self.index() % 32) != 0
    }

    fn slot_register(self, slot: u32) -> u32 {
        reg::CAU_REG_PI_MEMORY + (self.index() * PIS_PER_SB + slot) * 4
    }

    fn mapping_register(self) -> u32 {
        reg::IGU_REG_MAPPING_MEMORY + self.index() * 4
    }

    /// Resets the block's counters and waits until the chip has stopped writing to it.
    pub(crate) fn clean(self, hw: &Hw) -> Result {
        self.set_cleanup(hw, false)?;
        hw.poll(CLEANUP_TIMEOUT, || {
            !self.flag(hw, reg::IGU_REG_WRITE_DONE_PENDING)
        })
        .map_err(|_| hw.halt(fmt!("status block {} has writes that never end", self.0)))?;
        for slot in 0..PIS_PER_SB {
            hw.write(self.slot_register(slot), 0);
        }
        Ok(())
    }

    fn set_cleanup(self, hw: &Hw, on: bool) -> Result {
        let command = IGU_CLEANUP_CLEANUP_SET.flag(on)
            | IGU_CLEANUP_COMMAND_TYPE.val(IGU_COMMAND_TYPE_SET.into());
        let target = IGU_COMMAND_REG_CTRL_PXP_BAR_ADDR.val(IGU_CMD_INT_ACK_BASE as u16 + self.0)
            | IGU_COMMAND_REG_CTRL_COMMAND_TYPE.flag(true);
        let control = u32::from(target) << 16 | u32::from(hw.id.opaque);
        {
            let _command = hw.igu_command.lock();
            hw.write(reg::IGU_REG_COMMAND_REG_32LSB_DATA, command);
            hw.write(reg::IGU_REG_COMMAND_REG_CTRL, control);
        }
        hw.poll(CLEANUP_TIMEOUT, || {
            self.flag(hw, reg::IGU_REG_CLEANUP_STATUS_0) == on
        })
        .map_err(|_| hw.halt(fmt!("cleaning status block {} timed out", self.0)))
    }

    /// Points a running chip at the block's memory. Slot 0 receives; the next ones transmit.
    ///
    /// The timers for receiving and for sending count in units of `1 << resolutions` microseconds.
    pub(crate) fn configure(self, hw: &Hw, memory: BusAddr, [rx, tx]: [u32; 2]) -> Result {
        let resolutions = CAU_SB_ENTRY_TIMER_RES0.val(rx) | CAU_SB_ENTRY_TIMER_RES1.val(tx);
        let entry = cau_entry(hw.id.pf, CAU_HC_ENABLE_STATE) | u64::from(resolutions) << 32;
        let offset = self.index() * 8;
        hw.dmae_write(
            reg::CAU_REG_SB_ADDR_MEMORY + offset,
            &memory.get().to_le_bytes(),
        )?;
        hw.dmae_write(reg::CAU_REG_SB_VAR_MEMORY + offset, &entry.to_le_bytes())?;

        let timer = |machine, micros| {
            CAU_PI_ENTRY_FSM_SEL.val(machine) | CAU_PI_ENTRY_PI_TIMESET.val(micros)
        };
        hw.write(
            self.slot_register(0),
            timer(CAU_FSM_ETH_RX, RX_COALESCE_MICROS),
        );
        for slot in 1..=NUM_PHYS_TCS_4PORT_K2 {
            hw.write(
                self.slot_register(slot),
                timer(CAU_FSM_ETH_TX, TX_COALESCE_MICROS),
            );
        }
        Ok(())
    }

    /// The block's 64-bit entry in a table of the runtime array.
    fn runtime(self, table: u32, value: u64) -> [(u32, u32); 2] {
        let offset = table + self.index() * 2;
        [(offset, value as u32), (offset + 1, (value >> 32) as u32)]
    }
}

fn cau_entry(pf: u8, state: u32) -> u64 {
    let data = CAU_SB_ENTRY_STATE0.val(state) | CAU_SB_ENTRY_STATE1.val(state);
    let params = CAU_SB_ENTRY_PF_NUMBER.val(pf.into())
        | CAU_SB_ENTRY_SB_TIMESET0.val(LONGEST_DELAY)
        | CAU_SB_ENTRY_SB_TIMESET1.val(LONGEST_DELAY);
    u64::from(params) << 32 | u64::from(data)
}

/// Which status blocks belong to whom.
pub(crate) struct Igu {
    pf: u8,
    /// The block on vector 0, for the slow path.
    pub(crate) default_block: BlockId,
    /// This function's other blocks, on vectors 1 and up.
    pub(crate) blocks: KVec<BlockId>,
    /// The blocks of the other physical functions.
    foreign: KVec<(BlockId, u8)>,
}

impl Igu {
    /// Divides the blocks of this function and its `vfs` anew: `granted` for the function, then
    /// one for each of those. If `granted` is zero, both kinds keep their number.
    pub(crate) fn claim(hw: &Hw, granted: u32, vfs: &Range<u32>) -> Result<Self> {
        let pf = hw.id.pf;
        let (mut pool, mut foreign) = (KVec::new(), KVec::new());
        for block in (0..hw.chip.limits().status_blocks as u16).map(BlockId) {
            let line = hw.read(block.mapping_register());
            let owner = IGU_MAPPING_LINE_FUNCTION_NUMBER.get(line);
            let is_physical = IGU_MAPPING_LINE_PF_VALID.is_set(line);
            if is_physical && owner != pf.into() {
                foreign.push((block, owner as u8), GFP_KERNEL)?;
            } else if is_physical || vfs.contains(&owner) {
                pool.push((block, line), GFP_KERNEL)?;
            }
        }

        // The first is the default block, whoever had it.
        let is_virtual = |(_, line): &&(_, u32)| !IGU_MAPPING_LINE_PF_VALID.is_set(*line);
        let virtual_lines = pool.iter().skip(1).filter(is_virtual).count();
        let (own, set_aside) = match granted {
            0 => (pool.len() - virtual_lines, virtual_lines),
            _ => (granted as usize, vfs.len()),
        };
        let own = own.min(MAX_SB_PER_PF_MIMD as usize);
        let mut blocks = KVec::new();
        let mut next_vf = (vfs.start..).take(set_aside);
        for (block, line) in pool {
            let wanted = if blocks.len() < own {
                let vector = blocks.len() as u32;
                blocks.push(block, GFP_KERNEL)?;
                IGU_MAPPING_LINE_VALID.flag(true)
                    | IGU_MAPPING_LINE_PF_VALID.flag(true)
                    | IGU_MAPPING_LINE_FUNCTION_NUMBER.val(pf.into())
                    | IGU_MAPPING_LINE_VECTOR_NUMBER.val(vector)
            } else {
                IGU_MAPPING_LINE_FUNCTION_NUMBER.val(next_vf.next().unwrap_or(0))
            };
            if line != wanted {
                hw.write(block.mapping_register(), wanted);
            }
        }

        if blocks.len() < 2 {
            dev_err!(
                hw.dev(),
                "the function has {} status blocks and needs 2\n",
                blocks.len()
            );
            return Err(EINVAL);
        }
        Ok(Self {
            pf,
            default_block: blocks.remove(0)?,
            blocks,
            foreign,
        })
    }

    /// The runtime values, as offset and value, that place the default block at `memory`.
    pub(crate) fn default_block_runtime(&self, memory: BusAddr) -> [(u32, u32); 4] {
        let block = self.default_block;
        let entry = cau_entry(self.pf, CAU_HC_DISABLE_STATE);
        let [a, b] = block.runtime(rt::CAU_REG_SB_ADDR_MEMORY_RT_OFFSET, memory.get());
        let [c, d] = block.runtime(rt::CAU_REG_SB_VAR_MEMORY_RT_OFFSET, entry);
        [a, b, c, d]
    }

    /// The runtime values with which the first function on an engine sets up everyone's blocks.
    pub(crate) fn engine_runtime(&self) -> impl Iterator<Item = (u32, u32)> + '_ {
        let own = self.own_blocks().map(|block| (block, self.pf));
        Iterator::chain(own, self.foreign.iter().copied()).flat_map(|(block, pf)| {
            let entry = cau_entry(pf, CAU_HC_ENABLE_STATE);
            block.runtime(rt::CAU_REG_SB_VAR_MEMORY_RT_OFFSET, entry)
        })
    }

    /// Clears what an earlier driver left in this function's blocks.
    pub(crate) fn clean_for_load(&self, hw: &Hw) -> Result {
        Self::allow_cleanup(hw);
        self.own_blocks().try_for_each(|block| {
            block.set_cleanup(hw, true)?;
            block.clean(hw)
        })
    }

    /// Makes sure that the chip no longer writes to any of this function's blocks.
    pub(crate) fn clean_for_unload(&self, hw: &Hw) -> Result {
        Self::allow_cleanup(hw);
        self.own_blocks().try_for_each(|block| block.clean(hw))
    }

    fn own_blocks(&self) -> impl Iterator<Item = BlockId> + '_ {
        Iterator::chain(self.blocks.iter().copied(), [self.default_block])
    }

    fn allow_cleanup(hw: &Hw) {
        let configuration = hw.read(reg::IGU_REG_BLOCK_CONFIGURATION)
            & !reg::IGU_REG_BLOCK_CONFIGURATION_PXP_TPH_INTERFACE_EN
            | reg::IGU_REG_BLOCK_CONFIGURATION_VF_CLEANUP_EN;
        hw.write(reg::IGU_REG_BLOCK_CONFIGURATION, configuration);
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! Attentions: the chip's way to report anything but progress on a ring.
//!
//! Each of twelve lines is asserted, acknowledged, deasserted and acknowledged again. One belongs
//! to the MFW, and eight to groups of hardware errors.

use kbase::dma::Coherent;
use kernel::{
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        barrier::{dma_mb, Read},
        Arc,
    },
};
use qed_hsi::{common::*, reg};
use zerocopy::little_endian::U16;

use super::{
    errors,
    status_block::{igu_command, BLOCK_BYTES},
};
use crate::hw::Hw;

const ALL_LINES: u32 = 0xfff;
const MASKABLE_LINES: u32 = 0x3ff;
const ERROR_GROUPS: u32 = 8;
const ERROR_LINES: u32 = (1 << ERROR_GROUPS) - 1;
const MANAGEMENT_LINE: u32 = 1 << 8;

/// What attentions ask of the layers above. It runs in the slow path's thread.
pub(crate) trait AttentionHandler: Send + Sync {
    /// The MFW has news.
    fn management(&self) -> Result;

    /// An attention has ended, and so the doorbell queue may have overflowed.
    fn check_doorbells(&self, was_error: bool);
}

/// The attention block, in which the chip reports the lines. Only the slow path's thread changes
/// it.
pub(super) struct Attentions {
    hw: Arc<Hw>,
    handler: Arc<dyn AttentionHandler>,
    memory: Coherent,
    /// The count of updates that we have seen.
    seen: Atomic<u32>,
    asserted: Atomic<u32>,
}

impl Attentions {
    pub(super) fn new(hw: &Arc<Hw>, handler: Arc<dyn AttentionHandler>) -> Result<Self> {
        Ok(Self {
            hw: hw.clone(),
            handler,
            memory: hw.dma.alloc(BLOCK_BYTES)?,
            seen: Atomic::new(0),
            asserted: Atomic::new(0),
        })
    }

    pub(super) fn place(&self) {
        self.hw
            .write(reg::IGU_REG_ATTN_MSG_ADDR_L, self.memory.addr().lo());
        self.hw
            .write(reg::IGU_REG_ATTN_MSG_ADDR_H, self.memory.addr().hi());
    }

    /// The count of updates, if it has changed. Any context.
    pub(super) fn news(&self) -> Option<u16> {
        let offset = core::mem::offset_of!(AttenStatusBlock, sb_index);
        let count = self.memory.read::<U16>(offset).ok()?.get();
        (u32::from(count) != self.seen.load(Relaxed)).then_some(count)
    }

    pub(super) fn enable(&self) {
        self.hw.write(reg::IGU_REG_ATTENTION_ENABLE, 0);
        self.hw.write(reg::IGU_REG_LEADING_EDGE_LATCH, ALL_LINES);
        self.hw.write(reg::IGU_REG_TRAILING_EDGE_LATCH, ALL_LINES);
        self.hw.write(reg::IGU_REG_ATTENTION_ENABLE, ALL_LINES);
        self.hw.write(reg::MISC_REG_AEU_MASK_ATTN_IGU, ERROR_LINES);
    }

    pub(super) fn disable(&self) {
        self.hw.write(reg::IGU_REG_LEADING_EDGE_LATCH, 0);
        self.hw.write(reg::IGU_REG_TRAILING_EDGE_LATCH, 0);
    }

    /// Handles what has changed, if anything, and returns the count to acknowledge.
    pub(super) fn handle(&self) -> Option<u16> {
        let count = self.news()?;
        // The lines may be newer than the count. The chip then interrupts once more.
        dma_mb(Read);
        let [lines, acknowledged] = self.memory.read::<[u32; 2]>(0).ok()?.map(u32::from_le);
        self.seen.store(count.into(), Relaxed);

        let asserted = self.asserted.load(Relaxed);
        let rising = lines & !acknowledged & !asserted & ALL_LINES;
        let falling = !lines & acknowledged & asserted;
        self.asserted.store((asserted | rising) & !falling, Relaxed);
        if rising != 0 {
            self.assert(rising).ok()?;
        }
        if falling != 0 {
            self.deassert(falling).ok()?;
        }
        Some(count)
    }

    fn assert(&self, lines: u32) -> Result {
        let hw = &self.hw;
        let enabled = hw.read(reg::IGU_REG_ATTENTION_ENABLE);
        hw.write(
            reg::IGU_REG_ATTENTION_ENABLE,
            enabled & !(lines & MASKABLE_LINES),
        );

        if lines & MANAGEMENT_LINE != 0 {
            self.handler.management()?;
            hw.write(
                reg::MISC_REG_AEU_GENERAL_ATTN_0 + u32::from(hw.id.pf) * 8,
                0,
            );
        }
        igu_command(hw, IGU_CMD_ATTN_BIT_SET_UPPER, lines);
        Ok(())
    }

    fn deassert(&self, lines: u32) -> Result {
        let hw = &self.hw;
        for group in (0..ERROR_GROUPS).filter(|group| lines & 1 << group != 0) {
            errors::serve(hw, group)?;
        }
        // Another function may have cleared the source before we looked.
        self.handler.check_doorbells(lines & ERROR_LINES != 0);

        igu_command(hw, IGU_CMD_ATTN_BIT_CLR_UPPER, !lines);
        let enabled = hw.read(reg::IGU_REG_ATTENTION_ENABLE);
        hw.write(
            reg::IGU_REG_ATTENTION_ENABLE,
            enabled | lines & MASKABLE_LINES,
        );

        Ok(())
    }
}

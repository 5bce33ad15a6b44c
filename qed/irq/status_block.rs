// SPDX-License-Identifier: GPL-2.0-only

//! A status block: twelve ring indexes, and a count of the chip's updates to them.

use crate::{
    hw::{igu::BlockId, Hw},
    ids::Id,
};
use core::{
    mem::offset_of,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};
use kbase::dma::{read_barrier, Page};
use kernel::{prelude::*, sync::Arc};
use qed_hsi::{common as hsi, common::*, init::GTT_BAR0_MAP_REG_IGU_CMD};
use zerocopy::little_endian::U16;

/// The chip writes whole cache lines.
pub(super) const BLOCK_BYTES: usize = 128;

/// A status block. Dropping it sleeps; all else may be done in any context.
pub(crate) struct StatusBlock {
    hw: Arc<Hw>,
    block: BlockId,
    pub(crate) memory: Page,
    /// The count of updates that we have seen.
    seen: AtomicU32,
    /// The default block has none, and lasts until the unload cleans it.
    claim: Option<Id>,
}

impl StatusBlock {
    pub(super) fn new(hw: &Arc<Hw>, block: BlockId, claim: Option<Id>) -> Result<Self> {
        Ok(Self {
            hw: hw.clone(),
            block,
            memory: Page::new(&hw.dma)?,
            seen: AtomicU32::new(0),
            claim,
        })
    }

    /// The firmware's number for the block.
    pub(crate) fn id(&self) -> u16 {
        self.block.0
    }

    /// The index of its MSI-X vector.
    pub(crate) fn vector(&self) -> u32 {
        self.claim.as_ref().map_or(0, |claim| claim.get() + 1)
    }

    /// Reads a ring index. The entries before it may be read afterwards.
    #[inline(always)]
    pub(crate) fn slot(&self, slot: u8) -> u16 {
        let index = self.memory.read16(slot);
        read_barrier();
        index
    }

    pub(super) fn clear_slot(&self, slot: u8) {
        // Each of the twelve slots lies within the block.
        let _ = self.memory.write_at(slot.into(), &U16::ZERO);
    }

    #[inline(always)]
    fn count(&self) -> u32 {
        const PLACE: u8 = (offset_of!(hsi::StatusBlock, prod_index) / size_of::<u32>()) as u8;
        STATUS_BLOCK_PROD_INDEX.get(self.memory.read32(PLACE))
    }

    /// Whether the chip has written since the last [`StatusBlock::update`].
    pub(super) fn has_news(&self) -> bool {
        self.count() != self.seen.load(Relaxed)
    }

    /// Notes the count of updates. Read the slots afterwards.
    #[inline(always)]
    pub(crate) fn update(&self) {
        let count = self.count();
        read_barrier();
        self.seen.store(count, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn mask(&self) {
        self.command(
            IGU_PROD_CONS_UPDATE_SB_INDEX.val(self.seen.load(Relaxed))
                | IGU_PROD_CONS_UPDATE_ENABLE_INT.val(IGU_INT_DISABLE.into()),
        );
    }

    /// Lets the block interrupt again: at once, if it has changed since [`StatusBlock::update`].
    #[inline(always)]
    pub(crate) fn unmask(&self) {
        self.command(
            IGU_PROD_CONS_UPDATE_SB_INDEX.val(self.seen.load(Relaxed))
                | IGU_PROD_CONS_UPDATE_UPDATE_FLAG.flag(true)
                | IGU_PROD_CONS_UPDATE_ENABLE_INT.val(IGU_INT_ENABLE.into()),
        );
    }

    /// Says how many updates of the attention block, which shares this vector, we have seen.
    pub(super) fn acknowledge_attentions(&self, count: u16) {
        self.command(
            IGU_PROD_CONS_UPDATE_SB_INDEX.val(count.into())
                | IGU_PROD_CONS_UPDATE_UPDATE_FLAG.flag(true)
                | IGU_PROD_CONS_UPDATE_ENABLE_INT.val(IGU_INT_NOP.into())
                | IGU_PROD_CONS_UPDATE_SEGMENT_ACCESS.val(IGU_SEG_ACCESS_ATTN.into()),
        );
    }

    #[inline(always)]
    fn command(&self, word: u32) {
        igu_command(&self.hw, IGU_CMD_INT_ACK_BASE + u32::from(self.id()), word);
    }
}

impl Drop for StatusBlock {
    fn drop(&mut self) {
        if self.claim.is_some() {
            // A failure halts the device, which stops its writes as well.
            let _ = self.block.clean(&self.hw);
        }
    }
}

#[inline(always)]
pub(super) fn igu_command(hw: &Hw, command: u32, word: u32) {
    hw.bar_write32(
        GTT_BAR0_MAP_REG_IGU_CMD.wrapping_add(command.wrapping_sub(IGU_CMD_INT_ACK_BASE) << 3),
        word,
    );
}

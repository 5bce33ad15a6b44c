// SPDX-License-Identifier: GPL-2.0-only

//! The share of the chip that the management firmware grants to the function.
//!
//! No share starts at zero, so that a driver which confuses relative and absolute ids is caught.

use std::ops::Range;

use qed_hsi::common::PXP_NUM_ILT_RECORDS_K2;

use crate::board::Board;
use crate::chip::Chip;
use crate::require;
use crate::violation::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    L2Queue,
    Vport,
    RssEngine,
    PhysicalQueue,
    RateLimiter,
    MacFilter,
    IltLine,
    Cnq,
    RdmaStatsQueue,
    /// LL2 queues whose producers are in storm RAM.
    Ll2RamQueue,
    /// LL2 queues whose producers come by doorbell. Their queue id is this id plus 32.
    Ll2ContextQueue,
    /// Status blocks, by their number in the IGU. The first is the slow path's.
    StatusBlock,
}

impl Resource {
    /// The absolute ids of the usual share.
    pub const fn first_share(self) -> Range<u32> {
        match self {
            Self::L2Queue => 40..72,
            Self::Vport => 24..40,
            Self::RssEngine => 10..18,
            Self::PhysicalQueue => 64..128,
            Self::RateLimiter => 48..64,
            Self::MacFilter => 96..160,
            Self::IltLine => 1500..7000,
            Self::Cnq => 20..36,
            Self::RdmaStatsQueue => 12..28,
            Self::Ll2RamQueue => 4..8,
            Self::Ll2ContextQueue => 26..39,
            Self::StatusBlock => 50..67,
        }
    }

    pub const fn count(self) -> u32 {
        self.first_share().end - self.first_share().start
    }

    /// The absolute ids that belong to the function. The second share follows the first.
    pub fn granted(self, board: Board) -> Range<u32> {
        let first = self.first_share();
        match self {
            _ if !board.second_share => first,
            Self::IltLine => first.end..PXP_NUM_ILT_RECORDS_K2,
            _ => first.end..first.end + self.count(),
        }
    }
}

impl Chip {
    pub fn share_of(&self, resource: Resource) -> Range<u32> {
        resource.granted(self.settings.board)
    }

    /// Checks an absolute id, and gives the relative one.
    pub fn granted(&self, resource: Resource, id: impl Into<u32>) -> Result<u32> {
        let (id, range) = (id.into(), self.share_of(resource));
        require!(
            self,
            range.contains(&id),
            "id-range",
            "{resource:?} {id} is outside {range:?}"
        );
        Ok(id - range.start)
    }
}

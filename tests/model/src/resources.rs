// SPDX-License-Identifier: GPL-2.0-only

//! The share of the chip that the MFW grants to the function.
//!
//! No small share starts at zero, so that a driver which confuses relative and absolute ids is caught.

use std::ops::Range;

use qed_hsi::common::*;
use qed_hsi::eth::*;
use qed_hsi::rdma::*;

use crate::board::{Board, Family};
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

/// What the MFW says of a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grant {
    Usual,
    Exactly {
        start: u32,
        count: u32,
    },
    /// Nothing, which leaves the driver an equal part.
    Unstated,
}

/// A QL41000 has so many MSI-X vectors for a function.
pub const MOST_STATUS_BLOCKS: u32 = 129;

impl Resource {
    /// Each with its name in the `grant-` settings.
    pub const ALL: [(&str, Self); 12] = [
        ("l2-queues", Self::L2Queue),
        ("vports", Self::Vport),
        ("rss-engines", Self::RssEngine),
        ("pqs", Self::PhysicalQueue),
        ("rate-limiters", Self::RateLimiter),
        ("filters", Self::MacFilter),
        ("ilt-lines", Self::IltLine),
        ("cnqs", Self::Cnq),
        ("rdma-stats", Self::RdmaStatsQueue),
        ("ll2-ram-queues", Self::Ll2RamQueue),
        ("ll2-ctx-queues", Self::Ll2ContextQueue),
        ("status-blocks", Self::StatusBlock),
    ];

    /// How many an engine has for drivers.
    pub fn total(self, family: Family) -> u32 {
        let (ah, bb) = match self {
            Self::L2Queue => (MAX_NUM_L2_QUEUES_K2, MAX_NUM_L2_QUEUES_BB),
            Self::Vport => (MAX_NUM_VPORTS_K2, MAX_NUM_VPORTS_BB),
            Self::RssEngine => (ETH_RSS_ENGINE_NUM_K2, ETH_RSS_ENGINE_NUM_BB),
            Self::PhysicalQueue => (MAX_QM_TX_QUEUES_K2, MAX_QM_TX_QUEUES_BB),
            Self::IltLine => (PXP_NUM_ILT_RECORDS_K2, PXP_NUM_ILT_RECORDS_BB),
            Self::RdmaStatsQueue => (
                RDMA_NUM_STATISTIC_COUNTERS_K2,
                RDMA_NUM_STATISTIC_COUNTERS_BB,
            ),
            Self::StatusBlock => (MAX_SB_PER_PATH_K2, MAX_SB_PER_PATH_BB),
            Self::RateLimiter => return MAX_QM_GLOBAL_RLS,
            Self::MacFilter => return ETH_NUM_VLAN_FILTERS,
            Self::Cnq => return NUM_OF_GLOBAL_QUEUES,
            Self::Ll2RamQueue => return MAX_NUM_LL2_RX_RAM_QUEUES,
            Self::Ll2ContextQueue => return MAX_NUM_LL2_RX_CTX_QUEUES,
        };
        match family {
            Family::Ah => ah,
            Family::Bb => bb,
        }
    }

    /// The absolute ids of the first small share.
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

    /// The function's part, if all of the engine's get as much.
    pub fn equal_part(self, board: Board) -> Range<u32> {
        let withheld = u32::from(self == Self::RssEngine && board.mfw.grants_last_rss_engine);
        let count = (self.total(board.family) + withheld) / board.functions_in_engine();
        let count = match self {
            Self::PhysicalQueue => count - count % QM_PF_QUEUE_GROUP_SIZE,
            _ => count,
        };
        board.pf() * count..(board.pf() + 1) * count
    }

    /// The absolute ids that belong to the function. The second small share follows the first.
    pub fn granted(self, board: Board) -> Range<u32> {
        let first = self.first_share();
        match (board.grants[self as usize], self) {
            (Grant::Exactly { start, count }, _) => start..start + count,
            (_, Self::StatusBlock) if board.has_equal_shares => {
                let part = self.equal_part(board);
                // Each virtual function needs one of them.
                let count = (part.len() as u32).saturating_sub(board.vfs);
                part.start..part.start + count.clamp(2, MOST_STATUS_BLOCKS)
            }
            (Grant::Unstated, _) if self != Self::StatusBlock => self.equal_part(board),
            _ if board.has_equal_shares => self.equal_part(board),
            _ if !board.second_share => first,
            (_, Self::IltLine) => first.end..PXP_NUM_ILT_RECORDS_K2,
            _ => first.end..first.end + self.count(),
        }
    }
}

impl Chip {
    #[inline]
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

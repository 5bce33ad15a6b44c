// SPDX-License-Identifier: GPL-2.0-only

//! The chip's other function, which a second model plays.
//!
//! Each keeps a copy of the memories that the functions share. So a driver that writes to the other's
//! part of them breaks that function.

use std::ops::Range;
use std::sync::mpsc::Sender;

use qed_hsi::common::*;
use qed_hsi::reg::*;

use super::Function;
use crate::context::QM_TX_PQ_MAP;
use crate::grc::Storm;

const fn table(start: u32, entries: u32, entry_size: u32) -> Range<u32> {
    start..start + entries * entry_size
}

const SHARED_TABLES: [Range<u32>; 6] = [
    table(PSWRQ2_REG_ILT_MEMORY, PXP_NUM_ILT_RECORDS_K2, 8),
    table(QM_TX_PQ_MAP, MAX_QM_TX_QUEUES_K2, 4),
    table(IGU_REG_MAPPING_MEMORY, MAX_SB_PER_PATH_K2, 4),
    table(CAU_REG_SB_ADDR_MEMORY, MAX_SB_PER_PATH_K2, 8),
    table(CAU_REG_SB_VAR_MEMORY, MAX_SB_PER_PATH_K2, 8),
    table(CAU_REG_PI_MEMORY, MAX_SB_PER_PATH_K2 * PIS_PER_SB, 4),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum News {
    Loaded { function: u32 },
    Unloaded,
    Wrote { address: u32, value: u32 },
}

impl From<News> for [u32; 3] {
    fn from(news: News) -> Self {
        match news {
            News::Unloaded => [0; 3],
            News::Loaded { function } => [1, function, 0],
            News::Wrote { address, value } => [2, address, value],
        }
    }
}

impl From<[u32; 3]> for News {
    fn from(words: [u32; 3]) -> Self {
        match words {
            [1, function, _] => Self::Loaded { function },
            [2, address, value] => Self::Wrote { address, value },
            _ => Self::Unloaded,
        }
    }
}

fn is_shared(address: u32) -> bool {
    Storm::at(address).is_some() || SHARED_TABLES.iter().any(|table| table.contains(&address))
}

impl Function {
    pub fn join(&mut self, neighbour: Sender<News>) {
        self.neighbour = Some(neighbour);
    }

    pub fn hear(&mut self, news: News) {
        match news {
            News::Loaded { function } => self.mcp.running_neighbour = Some(function),
            News::Unloaded => self.mcp.running_neighbour = None,
            News::Wrote { address, value } if is_shared(address) => {
                self.chip.count("neighbour-writes");
                self.chip.grc.set(address, value);
            }
            News::Wrote { .. } => {}
        }
    }

    pub(super) fn tell(&self, news: News) {
        if let Some(neighbour) = &self.neighbour {
            // It may have ended first.
            let _ = neighbour.send(news);
        }
    }

    /// The dword at `address` has changed. A function without a driver will clear its copy anyway.
    pub(super) fn share_write(&self, address: u32) {
        if self.mcp.running_neighbour.is_some() && is_shared(address) {
            let value = self.chip.grc.get(address);
            self.tell(News::Wrote { address, value });
        }
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! The chip's other function, which a second model plays.
//!
//! Each keeps a copy of the memories that the functions share. So a driver that writes to the other's
//! part of them breaks that function.

use std::ops::Range;
use std::sync::mpsc::Sender;

use qed_hsi::common::*;
use qed_hsi::reg::*;

use super::qm_commands::Period;
use super::Function;
use crate::context::QM_TX_PQ_MAP;
use crate::grc::Storm;
use crate::irq::errors::Source;
use crate::mcp::dcbx::DcbxResult;
use crate::mcp::State;
use crate::settings::Load;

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

/// What one model tells the other about its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NeighbourMessage {
    Loaded {
        function: u32,
    },
    Unloaded,
    Wrote {
        address: u32,
        value: u32,
    },
    Joined {
        function: u32,
    },
    WantsLoadLock,
    PassesLoadLock,
    /// The resource locks that the sender holds now.
    Locks(u32),
    ChipReset,
    StormsHung(bool),
    Raised(Source),
    Cleared(Source),
    QmCommand(Period),
    Negotiated(DcbxResult),
}

/// The MFW locks the engine from a load request to the load's end. Here one model has the lock, and
/// passes it on when the other asks.
#[derive(Default)]
pub(super) struct LoadLock {
    is_here: bool,
    is_wanted_there: bool,
    /// A load request is in the mailbox.
    pub(super) is_awaited: bool,
}

impl From<NeighbourMessage> for [u32; 3] {
    fn from(message: NeighbourMessage) -> Self {
        match message {
            NeighbourMessage::Unloaded => [0; 3],
            NeighbourMessage::Loaded { function } => [1, function, 0],
            NeighbourMessage::Wrote { address, value } => [2, address, value],
            NeighbourMessage::Joined { function } => [3, function, 0],
            NeighbourMessage::WantsLoadLock => [4, 0, 0],
            NeighbourMessage::PassesLoadLock => [5, 0, 0],
            NeighbourMessage::Locks(locks) => [6, locks, 0],
            NeighbourMessage::ChipReset => [7, 0, 0],
            NeighbourMessage::StormsHung(are_hung) => [8, are_hung.into(), 0],
            NeighbourMessage::Raised(source) => [9, source as u32, 0],
            NeighbourMessage::Cleared(source) => [10, source as u32, 0],
            NeighbourMessage::QmCommand(Period { start, end }) => [11, start, end],
            NeighbourMessage::Negotiated(result) => [12, result as u32, 0],
        }
    }
}

impl From<[u32; 3]> for NeighbourMessage {
    fn from(words: [u32; 3]) -> Self {
        match words {
            [1, function, _] => Self::Loaded { function },
            [2, address, value] => Self::Wrote { address, value },
            [3, function, _] => Self::Joined { function },
            [4, ..] => Self::WantsLoadLock,
            [5, ..] => Self::PassesLoadLock,
            [6, locks, _] => Self::Locks(locks),
            [7, ..] => Self::ChipReset,
            [8, are_hung, _] => Self::StormsHung(are_hung != 0),
            [9, source, _] => Self::Raised(Source::ALL[source as usize]),
            [10, source, _] => Self::Cleared(Source::ALL[source as usize]),
            [11, start, end] => Self::QmCommand(Period { start, end }),
            [12, result, _] => Self::Negotiated(DcbxResult::ALL[result as usize]),
            _ => Self::Unloaded,
        }
    }
}

fn is_shared(address: u32) -> bool {
    Storm::at(address).is_some() || SHARED_TABLES.iter().any(|table| table.contains(&address))
}

impl Function {
    pub fn join(&mut self, neighbour: Sender<NeighbourMessage>) {
        self.neighbour = Some(neighbour);
        let function = self.chip.settings.board.function;
        self.notify_neighbour(NeighbourMessage::Joined { function });
    }

    pub fn handle_neighbour(&mut self, message: NeighbourMessage) {
        let board = self.chip.settings.board;
        // What is left to load beside the other tells how much the two share.
        let apart = self
            .neighbours_function
            .map(|function| board.load_beside(function));
        match message {
            NeighbourMessage::Locks(locks) => self.mcp.neighbours_locks = locks,
            NeighbourMessage::ChipReset => self.apply_chip_reset(),
            NeighbourMessage::StormsHung(_)
            | NeighbourMessage::Raised(_)
            | NeighbourMessage::Cleared(_)
            | NeighbourMessage::QmCommand(_)
            | NeighbourMessage::Wrote { .. }
                if apart == Some(Load::Engine) => {}
            NeighbourMessage::StormsHung(are_hung) => self.chip.settings.storms_hung = are_hung,
            NeighbourMessage::Raised(source) => self.apply_error(source),
            NeighbourMessage::Cleared(source) => self.chip.errors.clear(source),
            NeighbourMessage::QmCommand(period) => self.note_neighbours_qm_command(period),
            NeighbourMessage::Negotiated(result) if apart == Some(Load::Function) => {
                self.mcp.renegotiate_dcbx(&mut self.chip, result);
            }
            NeighbourMessage::Negotiated(_) => {}
            NeighbourMessage::Loaded { function } => {
                // Without us, it has loaded the engine.
                if self.session.is_none() && apart != Some(Load::Engine) {
                    self.restart_engine();
                }
                self.mcp.running_neighbour = Some(function);
            }
            NeighbourMessage::Unloaded => self.mcp.running_neighbour = None,
            NeighbourMessage::Wrote { address, value } if is_shared(address) => {
                self.chip.count("neighbour-writes");
                self.chip.grc.set(address, value);
            }
            NeighbourMessage::Wrote { .. } => {}
            NeighbourMessage::Joined { function } => {
                self.neighbours_function = Some(function);
                self.load_lock.is_here = self.chip.settings.board.function < function;
                self.serve_load_lock();
            }
            NeighbourMessage::WantsLoadLock => {
                self.load_lock.is_wanted_there = true;
                self.serve_load_lock();
            }
            NeighbourMessage::PassesLoadLock => {
                self.load_lock.is_here = true;
                self.serve_load_lock();
            }
        }
        self.settle();
    }

    /// Whether a load request can be answered now. If not, it will be when the lock comes.
    pub(super) fn take_load_lock(&mut self) -> bool {
        let is_free = self.neighbour.is_none() || self.load_lock.is_here;
        if !is_free {
            self.load_lock.is_awaited = true;
            self.notify_neighbour(NeighbourMessage::WantsLoadLock);
        }
        is_free
    }

    pub(super) fn serve_load_lock(&mut self) {
        if !self.load_lock.is_here {
            return;
        }
        if std::mem::take(&mut self.load_lock.is_awaited) {
            self.answer_mailbox();
        } else if self.load_lock.is_wanted_there && self.mcp.state() != State::Loading {
            self.load_lock = LoadLock::default();
            self.notify_neighbour(NeighbourMessage::PassesLoadLock);
        }
    }

    pub(super) fn notify_neighbour(&self, message: NeighbourMessage) {
        if let Some(neighbour) = &self.neighbour {
            // The other model may have exited already.
            let _ = neighbour.send(message);
        }
    }

    /// The dword at `address` has changed. A function without a driver will clear its copy anyway.
    pub(super) fn share_write(&self, address: u32) {
        if self.mcp.running_neighbour.is_some() && is_shared(address) {
            let value = self.chip.grc.get(address);
            self.notify_neighbour(NeighbourMessage::Wrote { address, value });
        }
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! The queue manager at work: it holds back the frames of a physical queue that the driver has
//! stopped, or whose traffic class the switch has paused.

use std::collections::{BTreeSet, VecDeque};

use qed_hsi::common::*;
use qed_hsi::init::QM_RF_PQ_MAP_VOQ;
use qed_hsi::reg::*;

use crate::chip::Chip;
use crate::context::QM_TX_PQ_MAP;
use crate::mcp::dcbx;
use crate::require;
use crate::resources::Resource;
use crate::violation::Result;

/// The chip would stop reading its rings. The model loses further frames instead.
const MAX_HELD: usize = 4096;
const STOP_COMMAND: u32 = 2;
const GROUP_SHIFT: u32 = 16;

#[derive(Default)]
pub struct Scheduler {
    stopped: BTreeSet<u32>,
    held: VecDeque<(u16, Vec<u8>)>,
}

impl Chip {
    fn class_of(&self, index: u32) -> u32 {
        let voq = QM_RF_PQ_MAP_VOQ.get(self.grc.get(QM_TX_PQ_MAP + 4 * index));
        match self.settings.board.ports_in_engine() {
            MAX_NUM_PORTS_K2 => voq % NUM_PHYS_TCS_4PORT_K2,
            _ => voq % NUM_OF_PHYS_TCS,
        }
    }

    fn holds_back(&self, pq: u16) -> bool {
        let index = u32::from(pq) - CM_TX_PQ_BASE;
        self.scheduler.stopped.contains(&index)
            || dcbx::paused_class(self).is_some_and(|class| class == self.class_of(index))
    }

    /// Sends a frame through `pq`, which [`Chip::check_pq`] has accepted.
    pub fn transmit_from(&mut self, pq: u16, frame: Vec<u8>) {
        if !self.holds_back(pq) {
            return self.transmit(frame);
        }
        self.count("held-frames");
        if self.scheduler.held.len() < MAX_HELD {
            self.scheduler.held.push_back((pq, frame));
        }
    }

    /// Sends the frames that need wait no longer.
    pub(crate) fn release_frames(&mut self) {
        for (pq, frame) in std::mem::take(&mut self.scheduler.held) {
            match self.holds_back(pq) {
                true => self.scheduler.held.push_back((pq, frame)),
                false => self.transmit(frame),
            }
        }
    }

    /// Reacts to a register write under running firmware, once it is stored.
    pub(crate) fn scheduler_written(&mut self, address: u32, value: u32) -> Result {
        let index = address.wrapping_sub(QM_TX_PQ_MAP) / 4;
        if self.share_of(Resource::PhysicalQueue).contains(&index) {
            let stopped = self.scheduler.stopped.contains(&index);
            require!(
                self,
                stopped,
                "queue-remap",
                "queue {index} is mapped anew while it runs"
            );
        } else if address == QM_REG_SDMCMDGO && value != 0 {
            self.run_command()?;
        }
        Ok(())
    }

    fn run_command(&mut self) -> Result {
        let [command, mask, target] = [
            QM_REG_SDMCMDADDR,
            QM_REG_SDMCMDDATALSB,
            QM_REG_SDMCMDDATAMSB,
        ]
        .map(|register| self.grc.get(register));
        let group = (target >> GROUP_SHIFT) & 0xf;
        let known = command == STOP_COMMAND && target == group << GROUP_SHIFT;
        require!(
            self,
            known,
            "unsupported",
            "queue manager command {command} for {target:#x}"
        );
        for (bit, index) in (0..u32::BITS).zip(group * u32::BITS..) {
            if mask & (1 << bit) == 0 {
                self.scheduler.stopped.remove(&index);
            } else {
                self.granted(Resource::PhysicalQueue, index)?;
                self.scheduler.stopped.insert(index);
            }
        }
        self.release_frames();
        Ok(())
    }
}

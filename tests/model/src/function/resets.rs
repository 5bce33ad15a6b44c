// SPDX-License-Identifier: GPL-2.0-only

//! Resets of the function and of the whole chip, and what they do to the other function.

use qed_hsi::reg::*;

use super::{Function, NeighbourMessage};
use crate::irq::errors::Source;
use crate::pci::ConfigSpace;

impl Function {
    /// A reset through PCI, which also clears the configuration space.
    pub fn reset(&mut self) {
        self.config = ConfigSpace::new(self.chip.settings.board);
        self.chip.bus_master = false;
        self.reset_firmware();
    }

    pub(super) fn reset_firmware(&mut self) {
        if self.session.take().is_some() {
            self.trace.line(format_args!("flr"));
            self.chip.count("resets");
            self.notify_neighbour(NeighbourMessage::Unloaded);
        }
        self.chip.outputs.clear();
        self.chip.dcqcn = Default::default();
        self.chip.scheduler = Default::default();
        self.mcp.reset(&mut self.chip);
        self.notify_neighbour(NeighbourMessage::Locks(0));
        self.chip.grc.set(DORQ_REG_PF_OVFL_STICKY, 0);
        self.chip.grc.set(DORQ_REG_INT_STS, 0);
        self.load_lock.is_awaited = false;
        self.serve_load_lock();
    }

    /// Running firmware is about to lose host memory. Its blocked requests raise an attention on
    /// the whole engine.
    pub(super) fn cut_dma(&mut self) {
        if self.firmware().is_some() && self.may_do_dma() && self.mcp.running_neighbour.is_some() {
            self.raise_error(Source::Pglue);
            if self.chip.grc.get(TM_REG_PF_ENABLE_CONN) != 0 {
                self.raise_error(Source::Timers);
            }
        }
    }

    /// What the MFW does on general attention 35.
    pub(super) fn reset_chip(&mut self) {
        self.notify_neighbour(NeighbourMessage::ChipReset);
        self.hand_over(super::Handover::ChipReset);
        self.apply_chip_reset();
    }

    pub(super) fn apply_chip_reset(&mut self) {
        self.trace.line(format_args!("chip-reset"));
        self.chip.count("chip-resets");
        self.restart_engine();
        self.chip.outputs.clear();
        if let Some(session) = &mut self.session {
            (session.firmware, session.slow_path) = (None, Default::default());
        }
        self.mcp.announce_chip_reset(&mut self.chip);
        self.serve_load_lock();
    }

    /// Only this ends a hang of the storms, and the errors that have no other cure.
    pub(super) fn restart_engine(&mut self) {
        self.chip.settings.storms_hung = false;
        self.chip.errors = Default::default();
    }
}

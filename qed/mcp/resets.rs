// SPDX-License-Identifier: GPL-2.0-only

//! The resets that come before a load: of the function, or of the whole chip.

use kernel::{
    prelude::*,
    time::{delay::fsleep, Delta},
};
use qed_hsi::{mfw::*, reg};

use super::{shmem::field, Mcp};
use crate::health::{Reset, ResetState};

const CHIP_RESET_TIMEOUT: Delta = Delta::from_secs(5);
/// The C driver leaves the MFW so long between its announcement and the next command.
const CHIP_RESET_PAUSE: Delta = Delta::from_millis(100);

impl Mcp {
    fn chip_resets(&self) -> u32 {
        let path = self.shmem().path;
        PROCESS_KILL_COUNTER.get(self.hw.read(field!(path, PublicPath, process_kill)))
    }

    /// A reset before the load was granted must not pass for one after it.
    pub(crate) fn note_chip_resets(&self) {
        let now = self.chip_resets();
        self.hw.health.resets.lock().chip_resets = Some(now);
    }

    /// Has the chip reset if the last load's end calls for that, unless another function has seen
    /// to it. Says whether there has been such a reset since that load.
    pub(crate) fn settle_chip_reset(&self) -> Result<bool> {
        let (
            hw,
            ResetState {
                owed, chip_resets, ..
            },
        ) = (&self.hw, *self.hw.health.resets.lock());
        let is_done = || {
            self.check_alive().is_ok()
                && chip_resets.is_some_and(|before| before != self.chip_resets())
        };
        if owed >= Reset::Announced {
            if owed == Reset::Chip && !is_done() {
                dev_warn!(hw.dev(), "resetting the chip, with all of its ports\n");
                hw.write(reg::MISC_REG_AEU_GENERAL_ATTN_35, 1);
            }
            if hw.poll(CHIP_RESET_TIMEOUT, is_done) == Err(ETIMEDOUT) {
                dev_warn!(hw.dev(), "the management firmware has not reset the chip\n");
            }
            fsleep(CHIP_RESET_PAUSE);
        }
        let (was_reset, now) = (is_done(), self.chip_resets());
        hw.check_running()?;
        let mut resets = hw.health.resets.lock();
        resets.chip_resets = Some(now);
        resets.owed = if was_reset {
            Reset::None
        } else {
            owed.min(Reset::Function)
        };
        Ok(was_reset)
    }

    /// Ends whatever an earlier driver or a crashed kernel has left running.
    pub(super) fn reset_function(&self) -> Result {
        let hw = &self.hw;
        let is_known =
            self.command(DRV_MSG_CODE_INITIATE_PF_FLR, 0)?.code != FW_MSG_CODE_UNSUPPORTED;
        let mut resets = hw.health.resets.lock();
        resets.mfw_resets = is_known;
        if is_known {
            resets.owed = Reset::None;
        } else if resets.owed != Reset::None {
            drop(resets);
            // The halt resets it through PCI, if it can.
            return Err(hw.halt(fmt!("the management firmware cannot reset the function")));
        }
        Ok(())
    }
}

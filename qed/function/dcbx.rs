// SPDX-License-Identifier: GPL-2.0-only

//! Puts the results of DCBX into effect, in the queue manager, the firmware and the port.

use super::{link::Change, Function};
use crate::{
    init::{self, Classes, Firmware},
    mcp::{ClassTable, Personality},
};
use kbase::work::Worker;
use kernel::{
    prelude::*,
    sync::{atomic::Relaxed, Arc},
    time::Delta,
};
use qed_hsi::reg::*;

const RETRY_PAUSE: Delta = Delta::from_secs(1);
const PRIORITY_SHIFT: u32 = 13;

/// Follows each negotiation, until the result is dropped. The firmware must be running.
///
/// It takes a job, since the slow path's thread hears the news but cannot wait for a ramrod.
pub(super) fn follow(function: &Arc<Function>, firmware: &Arc<Firmware>) -> Result<Worker> {
    let trigger = &function.monitor.dcbx_negotiated;
    trigger.attach(
        (function.clone(), firmware.clone()),
        |(function, firmware)| {
            let outcome = function.apply_dcbx(firmware);
            function.monitor.report(Change::Dcbx);
            let is_passing = matches!(outcome, Err(ENOMEM | ETIMEDOUT));
            if outcome.is_err() && !is_passing && !function.hw.is_halted() {
                dev_err!(function.hw.dev(), "cannot follow the results of DCBX\n");
            }
            is_passing.then_some(RETRY_PAUSE)
        },
    )
}

impl Function {
    fn apply_dcbx(&self, firmware: &Firmware) -> Result {
        let Self { hw, info, mcp, .. } = self;
        let results = mcp.dcbx_results()?;
        let (priority, class) = (results.roce_v2.priority, results.roce_v2.class);
        let lossless = results.lossless;
        match results.is_operating {
            true => dev_info!(
                hw.dev(),
                "DCBX: RoCE v2 has priority {priority} in class {class}; the map of priorities with flow control is {lossless:#04x}\n"
            ),
            false => dev_info!(hw.dev(), "DCBX is not in operation\n"),
        }
        let is_roce = info.personality == Personality::Roce;
        let classes = Classes {
            offload: results.roce_class.filter(|_| is_roce),
            out_of_order: results.out_of_order_class,
        };
        mcp.with_queue_manager(|| {
            init::reassign_queues(hw, info, &self.contexts, firmware, classes)
        })?;
        self.spq.update_priorities(&results)?;
        self.classes.store(results.table.0, Relaxed);

        // An EDPM doorbell bypasses the PQs, so the port has to know which pauses stop it.
        let edpm_classes = 1 << results.roce_v1.class | 1 << results.roce_v2.class;
        hw.write(
            NIG_REG_TX_EDPM_CTRL,
            edpm_classes << NIG_REG_TX_EDPM_CTRL_TX_EDPM_TC_EN_SHIFT
                | NIG_REG_TX_EDPM_CTRL_TX_EDPM_EN,
        );
        Ok(())
    }

    /// The traffic class of frames with this VLAN tag. Zero stands for no tag.
    pub(crate) fn class_of(&self, tci: u16) -> u8 {
        match tci {
            0 => 0,
            _ => ClassTable(self.classes.load(Relaxed)).class_of((tci >> PRIORITY_SHIFT) as u8),
        }
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! Puts the results of DCBX into effect, in the queue manager, the firmware and the port.

use kbase::work::{Job, Worker};
use kernel::{
    prelude::*,
    sync::{atomic::Relaxed, Arc},
    time::Delta,
};
use qed_hsi::reg::*;

use super::Function;
use crate::{
    init::{self, Classes, Firmware},
    mcp::{AppPriority, ClassTable, Personality},
};

const RETRY_PAUSE: Delta = Delta::from_secs(1);
const PRIORITY_SHIFT: u32 = 13;

/// A job, since the slow path's thread hears the news but cannot wait for a ramrod.
struct Follower {
    function: Arc<Function>,
    firmware: Arc<Firmware>,
}

/// Follows each negotiation, until the result is dropped. The firmware must be running.
pub(super) fn follow(function: &Arc<Function>, firmware: &Arc<Firmware>) -> Result<Worker> {
    let follower = Follower {
        function: function.clone(),
        firmware: firmware.clone(),
    };
    let trigger = &function.monitor.dcbx_negotiated;
    trigger.attach(Arc::new(follower, GFP_KERNEL)?)
}

impl Follower {
    fn apply(&self) -> Result {
        let Function {
            hw,
            info,
            mcp,
            contexts,
            ..
        } = &*self.function;
        let results = mcp.dcbx_results()?;
        let (
            AppPriority {
                priority, class, ..
            },
            lossless,
        ) = (results.roce_v2, results.lossless);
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
            init::reassign_queues(hw, info, contexts, &self.firmware, classes)
        })?;
        self.function.spq.update_priorities(&results)?;
        self.function.classes.store(results.table.0, Relaxed);

        // A doorbell burst bypasses the queues, so the port has to know which pauses stop it.
        let edpm_classes = 1 << results.roce_v1.class | 1 << results.roce_v2.class;
        hw.write(
            NIG_REG_TX_EDPM_CTRL,
            edpm_classes << NIG_REG_TX_EDPM_CTRL_TX_EDPM_TC_EN_SHIFT
                | NIG_REG_TX_EDPM_CTRL_TX_EDPM_EN,
        );
        Ok(())
    }
}

impl Job for Follower {
    fn run(&self) {
        let Function { hw, monitor, .. } = &*self.function;
        let outcome = self.apply();
        monitor.report_dcbx();
        match outcome {
            Err(ENOMEM | ETIMEDOUT) => monitor.dcbx_negotiated.schedule_after(RETRY_PAUSE),
            Err(_) if !hw.is_halted() => dev_err!(hw.dev(), "cannot follow the results of DCBX\n"),
            _ => {}
        }
    }
}

impl Function {
    /// The traffic class of frames with this VLAN tag. Zero stands for no tag.
    pub(crate) fn class_of(&self, tci: u16) -> u8 {
        match tci {
            0 => 0,
            _ => ClassTable(self.classes.load(Relaxed)).class_of((tci >> PRIORITY_SHIFT) as u8),
        }
    }
}

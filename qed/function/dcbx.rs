// SPDX-License-Identifier: GPL-2.0-only

//! Puts what the switch asks for into effect, in the queue manager, the firmware and the port: the
//! results of DCBX, and the function's outer tag.

use super::{
    link::{Change, NEGOTIATED, NEW_TAG, NEW_UFP},
    Function,
};
use crate::{
    init::{self, Classes, Firmware},
    mcp::{ClassTable, Partition, Personality},
};
use kbase::work::Worker;
use kernel::{
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc,
    },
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
        (function.clone(), firmware.clone(), Atomic::new(0)),
        |(function, firmware, heard)| {
            let news = function.monitor.news.xchg(0, Relaxed);
            heard.store(heard.load(Relaxed) | news, Relaxed);
            let outcome = function.apply(news, heard.load(Relaxed), firmware);
            let is_passing = matches!(outcome, Err(ENOMEM | ETIMEDOUT));
            if outcome.is_err() && !is_passing && !function.hw.is_halted() {
                dev_err!(function.hw.dev(), "cannot follow the results of DCBX\n");
            }
            function.monitor.announce(if is_passing { news } else { 0 });
            is_passing.then_some(RETRY_PAUSE)
        },
    )
}

impl Function {
    /// `heard` is all news since the load.
    fn apply(&self, news: u32, heard: u32, firmware: &Firmware) -> Result {
        let (hw, mode) = (&self.hw, self.info.identity.mode);
        let partition = self.mcp.partition(mode);
        let new_ufp = partition.ufp.filter(|_| news & NEW_UFP != 0);
        if news & NEGOTIATED != 0 || new_ufp.is_some() {
            // As with the C driver, the partition's class counts from its first change on, and until
            // DCBX next names one.
            let fixed = |news: u32| {
                partition
                    .ufp
                    .filter(|ufp| ufp.fixes_class && news & NEW_UFP != 0)
                    .map(|ufp| ufp.class & 7)
            };
            let outcome = self.apply_dcbx(firmware, &partition, fixed(news), fixed(heard));
            self.monitor.report(Change::Dcbx);
            outcome?;
        }
        if let Some(ufp) = new_ufp {
            self.spq.update_outer_priority(ufp.host_sets_priority)?;
        }
        let has_new_tag = news & NEW_TAG != 0 && mode.is_tagged();
        if has_new_tag {
            let (vlan, is_given) = (
                partition.vlan.unwrap_or(0).into(),
                partition.vlan.is_some().into(),
            );
            hw.write(NIG_REG_LLH_FUNC_TAG_VALUE, vlan);
            hw.write(NIG_REG_LLH_FUNC_TAG_EN, is_given);
            // EDPM doorbells get their tag from these.
            hw.write(DORQ_REG_TAG1_OVRD_MODE, is_given);
            hw.write(DORQ_REG_PF_EXT_VID_BB_K2, vlan);
        }
        if has_new_tag || new_ufp.is_some() {
            self.spq.update_outer_tag(&partition)?;
        }
        Ok(())
    }

    fn apply_dcbx(
        &self,
        firmware: &Firmware,
        partition: &Partition,
        new_class: Option<u8>,
        old_class: Option<u8>,
    ) -> Result {
        let Self { hw, info, mcp, .. } = self;
        let results = mcp.dcbx_results(partition.ufp.map_or(0, |ufp| ufp.class & 7))?;
        if partition.ufp.is_some() {
            hw.write(DORQ_REG_TAG1_OVRD_MODE, 1);
            hw.write(
                DORQ_REG_PF_PCP_BB_K2,
                u32::from(results.roce_v1.priority) << 1,
            );
        }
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
            offload: new_class
                .or(results.roce_class.filter(|_| is_roce))
                .or(old_class),
            out_of_order: new_class.or(results.out_of_order_class),
        };
        mcp.with_queue_manager(|| {
            init::reassign_queues(hw, info, &self.contexts, firmware, classes)
        })?;
        self.spq.update_priorities(&results, info.identity.mode)?;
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

// SPDX-License-Identifier: GPL-2.0-only

//! Turning EDPM off when DCBX changes under existing QPs.
//!
//! An EDPM doorbell's packet goes out with the priority in its QP's context, which may then be out
//! of date. Programs need not know: the chip takes an EDPM doorbell that it refuses as a plain one.

use crate::{
    function::{Change, Watch},
    rdma::RdmaResources,
};
use kernel::{
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc,
    },
};
use qed_hsi::reg::DORQ_REG_PF_DPM_ENABLE;

/// Follows DCBX until the result is dropped.
pub(super) fn follow_dcbx(rdma: &Arc<RdmaResources>) -> Result<Watch> {
    let switch = EdpmSwitch {
        rdma: rdma.clone(),
        suspended: Atomic::new(false),
    };
    rdma.function.monitor.watch(move |change| {
        if change == Change::Dcbx {
            switch.suspend(switch.rdma.qps.len() > 0)
        }
    })
}

struct EdpmSwitch {
    rdma: Arc<RdmaResources>,
    suspended: Atomic<bool>,
}

impl EdpmSwitch {
    fn suspend(&self, suspend: bool) {
        let function = &self.rdma.function;
        // On a small BAR EDPM is off for good. Watchers are called one at a time.
        if function.doorbell_layout.edpm && self.suspended.load(Relaxed) != suspend {
            self.suspended.store(suspend, Relaxed);
            function.hw.write(DORQ_REG_PF_DPM_ENABLE, (!suspend).into());
        }
    }
}

impl Drop for EdpmSwitch {
    fn drop(&mut self) {
        self.suspend(false);
    }
}

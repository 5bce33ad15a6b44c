// SPDX-License-Identifier: GPL-2.0-only

//! Tells devlink's health reporter of halts and recoveries.
//!
//! Reporting has a job of its own, since it takes devlink's lock and recovery must not wait for
//! that.

use super::{Adapter, State};
use kbase::NoIo;
use kernel::sync::atomic::Relaxed;
use knet::devlink;

/// How far devlink has been told of halts.
#[derive(Default)]
pub(super) struct Reports {
    untold: u32,
    /// devlink shows an error.
    pub(super) is_open: bool,
    /// devlink has not asked for a recovery after the last report.
    pub(super) was_denied: bool,
    /// The port is down for that reason.
    pub(super) keeps_down: bool,
}

impl Adapter {
    /// The job that tells devlink of each halt and recovery.
    pub(super) fn tell_devlink(&self, devlink: &devlink::Registration) {
        let _no_io = NoIo::enter();
        loop {
            let mut life = self.life.lock();
            // Only a function that has been loaded again can have been halted again.
            let has_recovered = matches!(life.state, State::Up(_)) || life.reports.untold > 0;
            if has_recovered && core::mem::take(&mut life.reports.is_open) {
                devlink.set_recovered();
            }
            let Some(untold) = life.reports.untold.checked_sub(1) else {
                return;
            };
            (life.reports.untold, life.reports.is_open) = (untold, true);
            let asked = self.recoveries_asked.load(Relaxed);
            drop(life);

            devlink.report(c"the function has been halted");
            let life = &mut *self.life.lock();
            life.reports.was_denied = self.recoveries_asked.load(Relaxed) == asked;
            if life.reports.untold == 0 {
                self.decide(life, !life.reports.was_denied);
            }
        }
    }

    pub(super) fn report_halt(&self, reports: &mut Reports) {
        reports.untold = reports.untold.saturating_add(1);
        self.reporter.schedule();
    }
}

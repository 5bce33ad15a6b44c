// SPDX-License-Identifier: GPL-2.0-only

//! Notices a failure that raises no interrupt, even while the function is idle.
//!
//! It also reports a halt that comes while the driver is being unbound. Recovery does not
//! run then, and a consumer that drains its queues would wait for ever.

use kbase::work::{Job, Queue, Work, Worker};
use kernel::{prelude::*, sync::Arc, time::Delta};

use super::link::Monitor;
use crate::mcp::Mcp;

const INTERVAL: Delta = Delta::from_secs(2);

struct Watchdog {
    mcp: Arc<Mcp>,
    monitor: Arc<Monitor>,
    timer: Work,
}

impl Job for Watchdog {
    fn run(&self) {
        match self.mcp.check_alive() {
            Ok(()) => self.timer.schedule_after(INTERVAL),
            Err(_) => self.monitor.report_halt(),
        }
    }
}

/// Watches until the result is dropped.
pub(super) fn start(mcp: &Arc<Mcp>, monitor: &Arc<Monitor>) -> Result<Worker> {
    let timer = Work::new(&Queue::for_reclaim(c"qed_rs_watchdog")?)?;
    let watchdog = Watchdog {
        mcp: mcp.clone(),
        monitor: monitor.clone(),
        timer: timer.clone(),
    };
    let worker = timer.attach(Arc::new(watchdog, GFP_KERNEL)?)?;
    worker.schedule_after(INTERVAL);
    Ok(worker)
}

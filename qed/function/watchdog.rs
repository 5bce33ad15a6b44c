// SPDX-License-Identifier: GPL-2.0-only

//! Notices a failure that raises no interrupt, even while the function is idle.
//!
//! It also reports a halt that comes while the driver is being unbound. Recovery does not
//! run then, and a consumer that drains its queues would wait for ever.

use kbase::work::{Job, Worker};
use kernel::{prelude::*, sync::Arc, time::Delta};

use super::link::Monitor;
use crate::mcp::Mcp;

const INTERVAL: Delta = Delta::from_secs(2);
/// While the doorbell queue is under suspicion.
const SHORT_INTERVAL: Delta = Delta::from_millis(100);

struct Watchdog {
    mcp: Arc<Mcp>,
    monitor: Arc<Monitor>,
}

impl Job for Watchdog {
    fn run(&self) {
        let monitor = &self.monitor;
        match self.mcp.check_alive() {
            Ok(()) if monitor.recover_doorbells(false) => {
                monitor.watchdog.schedule_after(SHORT_INTERVAL)
            }
            Ok(()) => monitor.watchdog.schedule_after(INTERVAL),
            Err(_) => monitor.report_halt(),
        }
    }
}

/// Watches until the result is dropped.
pub(super) fn start(mcp: &Arc<Mcp>, monitor: &Arc<Monitor>) -> Result<Worker> {
    let watchdog = Watchdog {
        mcp: mcp.clone(),
        monitor: monitor.clone(),
    };
    let worker = monitor.watchdog.attach(Arc::new(watchdog, GFP_KERNEL)?)?;
    worker.schedule_after(INTERVAL);
    Ok(worker)
}

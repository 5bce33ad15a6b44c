// SPDX-License-Identifier: GPL-2.0-only

//! Notices a failure that raises no interrupt, even while the function is idle.
//!
//! It also reports a halt that comes while the driver is being unbound. Recovery does not
//! run then, and a consumer that drains its queues would wait for ever.

use super::link::{Change, Monitor};
use kbase::work::Worker;
use kernel::{prelude::*, sync::Arc, time::Delta};

const INTERVAL: Delta = Delta::from_secs(2);
/// For the checks that follow an overflow of the doorbell queue, or an error attention.
const SHORT_INTERVAL: Delta = Delta::from_millis(100);

/// Watches until the result is dropped.
pub(super) fn start(monitor: &Arc<Monitor>) -> Result<Worker> {
    let worker = monitor.watchdog.attach(monitor.clone(), |monitor| {
        if monitor.mcp.check_alive().is_err() {
            monitor.report(Change::Halted);
            return None;
        }
        Some(if monitor.recover_doorbells(false) {
            SHORT_INTERVAL
        } else {
            INTERVAL
        })
    })?;
    worker.schedule_after(INTERVAL);
    Ok(worker)
}

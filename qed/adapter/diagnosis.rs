// SPDX-License-Identifier: GPL-2.0-only

//! The devlink health reporter: it counts halts and recoveries, and serves the reports.
//!
//! Reporting has a job of its own, since it takes devlink's lock and recovery must not wait for that.

use super::{Adapter, State};
use crate::health::{Health, Text};
use kbase::{work::Job, NoIo};
use kernel::{
    prelude::*,
    sync::{atomic::Relaxed, Arc},
};
use knet::devlink::{self, Explanation, Message, Recovery};

/// How far devlink has been told of halts.
#[derive(Default)]
pub(super) struct Reports {
    untold: u32,
    /// devlink shows an error.
    is_open: bool,
    /// devlink has not asked for a recovery after the last report.
    pub(super) was_denied: bool,
    /// The port is down for that reason.
    pub(super) keeps_down: bool,
}

pub(super) struct Reporter {
    adapter: Arc<Adapter>,
    devlink: Arc<devlink::Registration>,
}

impl Reporter {
    pub(super) fn new(
        adapter: &Arc<Adapter>,
        devlink: &Arc<devlink::Registration>,
    ) -> Result<Arc<Self>> {
        let (adapter, devlink) = (adapter.clone(), devlink.clone());
        Ok(Arc::new(Self { adapter, devlink }, GFP_KERNEL)?)
    }
}

impl Job for Reporter {
    fn run(&self) {
        let (adapter, _no_io) = (&self.adapter, NoIo::enter());
        loop {
            let mut life = adapter.life.lock();
            // Only a function that has been loaded again can have been halted again.
            let has_recovered = matches!(life.state, State::Up(_)) || life.reports.untold > 0;
            if has_recovered && core::mem::take(&mut life.reports.is_open) {
                self.devlink.set_recovered();
            }
            let Some(untold) = life.reports.untold.checked_sub(1) else {
                return;
            };
            (life.reports.untold, life.reports.is_open) = (untold, true);
            let asked = adapter.recoveries_asked.load(Relaxed);
            drop(life);

            self.devlink.report(c"the function has been halted");
            let life = &mut *adapter.life.lock();
            life.reports.was_denied = adapter.recoveries_asked.load(Relaxed) == asked;
            if life.reports.untold == 0 {
                adapter.decide(life, !life.reports.was_denied);
            }
        }
    }
}

/// Each run of lines with one topic becomes a list.
fn send(text: &Text, out: &mut Message) -> Result {
    let mut lines = text.lines().peekable();
    while let Some(&(topic, _)) = lines.peek() {
        let of_topic = core::iter::from_fn(|| lines.next_if(|&(other, _)| other == topic));
        out.list(topic, of_topic.map(|(_, line)| line))?;
    }
    Ok(())
}

impl Adapter {
    pub(super) fn report_halt(&self, reports: &mut Reports) {
        reports.untold = reports.untold.saturating_add(1);
        self.reporter.schedule();
    }

    /// The function as it is, or while it is not loaded, as it was at its halt.
    pub(super) fn describe(&self, out: &mut Message) -> Result {
        let mut text = Health::blank()?;
        let (state, function) = match &self.life.lock().state {
            State::Up(loaded) => ("running", Some(loaded.function().clone())),
            State::Reported { .. } | State::Recovering { .. } => ("recovering", None),
            State::Suspended => ("waiting for the end of a PCI reset", None),
            State::Down | State::Closed => ("down", None),
        };
        text.add("state", fmt!("{state}"));
        if function.is_some_and(|function| function.hw.describe(&mut text).is_ok()) {
            self.health.describe(&mut text);
            return send(&text, out);
        }
        let dump = self.health.dump()?;
        if dump.is_empty() {
            self.health.describe(&mut text);
        }
        send(&text, out).and_then(|()| send(&dump, out))
    }

    pub(super) fn send_dump(&self, out: &mut Message) -> Result {
        match self.health.dump()? {
            dump if dump.is_empty() => self.describe(out),
            dump => send(&dump, out),
        }
    }

    pub(super) fn recover_for(&self, kind: Recovery, why: &mut Explanation) -> Result {
        if kind == Recovery::Automatic {
            self.recoveries_asked.fetch_add(1, Relaxed);
            return Ok(());
        }
        let mut life = self.life.lock();
        if matches!(life.state, State::Down | State::Reported { .. }) {
            self.start_over(&mut life);
        }
        // If this succeeds devlink counts the recovery itself.
        life.reports.is_open = false;
        drop(life);
        self.health.recovery.flush();
        self.rdma_start.flush();
        let life = &mut *self.life.lock();
        life.reports.is_open = !matches!(life.state, State::Up(_));
        match life.reports.is_open {
            true => Err(why.fail(
                EIO,
                fmt!("The adapter has not started yet; the kernel log has the cause"),
            )),
            false => Ok(()),
        }
    }
}

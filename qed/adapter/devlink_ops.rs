// SPDX-License-Identifier: GPL-2.0-only

//! The adapter's devlink instance: reloading with new parameters, versions and health.

use super::{Adapter, Cause, State};
use crate::{
    function::Function,
    health::{Text, DUMP_BYTES},
    mcp::FIRMWARE_VERSION,
    provider::Outcome,
    settings::Settings,
};
use kbase::NoIo;
use kernel::{
    prelude::*,
    sync::{atomic::Relaxed, Arc},
};
use knet::{
    devlink::{self, Message, Parameter, Recovery, Values},
    Explanation,
};

impl Adapter {
    /// Loads the function with the parameters in `values`, and restarts the RDMA firmware.
    fn load_with(
        &self,
        values: &mut Values<'_>,
        why: &mut Explanation<'_>,
    ) -> Result<(Arc<Function>, Outcome)> {
        // Disks behind this port stay, and cannot be written until it is back.
        let _no_io = NoIo::enter();
        let mut life = self.life.lock();
        if !matches!(life.state, State::Down) {
            return Err(EBUSY);
        }
        life.pending = Settings::read(values)?;
        life.settings = life.pending;
        let function = self.load(&mut life, Cause::Request).map_err(|error| {
            let message = fmt!("The adapter did not start; the kernel log has the cause");
            why.fail(error, message)
        })?;
        life.forget_failures();
        (life.pending.follow(function.info.personality, values))
            .inspect_err(|_| self.rdma_start.schedule())?;
        drop(life);
        Ok((function, self.rdma.follow()))
    }
}

impl devlink::Ops for Adapter {
    fn reload_down(&self) -> Result {
        let _no_io = NoIo::enter();
        let mut life = self.life.lock();
        if matches!(life.state, State::Suspended | State::Closed) {
            return Err(EBUSY);
        }
        self.unload(&mut life, State::Down);
        Ok(())
    }

    fn reload_up(&self, values: &mut Values<'_>, why: &mut Explanation<'_>) -> Result {
        let (function, mut outcome) = self.load_with(values, why)?;
        if outcome == Outcome::NeedsRegistration {
            outcome = self.rdma.register().unwrap_or(Outcome::Failed);
        }
        self.note_rdma(&function, outcome);
        Ok(())
    }

    fn propose(&self, parameter: Parameter, value: u32, why: &mut Explanation<'_>) -> Result {
        let life = &mut *self.life.lock();
        life.pending
            .change(parameter, value, life.capabilities, why)
    }

    fn info(&self, info: &mut devlink::Info) -> Result {
        let identity = self.life.lock().identity;
        info.fixed(c"asic.id", fmt!("{}", self.chip.names().0))?;
        info.fixed(c"asic.rev", fmt!("{}", identity.chip_rev))?;
        info.running(c"driver", fmt!("{}", knet::module_version()))?;
        info.running(c"fw.mgmt", fmt!("{}", identity.mfw_version))?;
        info.running(c"fw.app", fmt!("{}", FIRMWARE_VERSION))
    }

    /// The function as it is, or while it is not loaded, as it was at its halt.
    fn diagnose(&self, out: &mut Message) -> Result {
        let mut text = Text::new(DUMP_BYTES)?;
        let (state, function) = match &self.life.lock().state {
            State::Up(loaded) => ("running", Some(loaded.running.function.clone())),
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

    fn dump(&self, out: &mut Message) -> Result {
        match self.health.dump()? {
            dump if dump.is_empty() => self.diagnose(out),
            dump => send(&dump, out),
        }
    }

    fn recover(&self, kind: Recovery, why: &mut Explanation<'_>) -> Result {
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

/// Each run of lines with one topic becomes a list.
fn send(text: &Text, out: &mut Message) -> Result {
    let mut lines = text.lines().peekable();
    while let Some(&(topic, _)) = lines.peek() {
        let of_topic = core::iter::from_fn(|| lines.next_if(|&(other, _)| other == topic));
        out.list(topic, of_topic.map(|(_, line)| line))?;
    }
    Ok(())
}

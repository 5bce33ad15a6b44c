// SPDX-License-Identifier: GPL-2.0-only

//! The adapter's devlink instance: reloading with new parameters, versions and health.

use super::{Adapter, Cause, State};
use crate::{function::Function, provider::Outcome, settings::Settings};
use kbase::NoIo;
use kernel::{prelude::*, sync::Arc};
use knet::devlink::{self, Explanation, Message, Parameter, Recovery, Values};
use qed_hsi::common::{
    FW_ENGINEERING_VERSION, FW_MAJOR_VERSION, FW_MINOR_VERSION, FW_REVISION_VERSION,
};

impl Adapter {
    /// Loads the function with the parameters in `values`, and restarts the RDMA firmware.
    fn load_with(
        &self,
        values: &mut Values<'_>,
        why: &mut Explanation,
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

    fn reload_up(&self, values: &mut Values<'_>, why: &mut Explanation) -> Result {
        let (function, mut outcome) = self.load_with(values, why)?;
        if outcome == Outcome::NeedsRegistration {
            outcome = self.rdma.register().unwrap_or(Outcome::Failed);
        }
        self.note_rdma(&function, outcome);
        Ok(())
    }

    fn propose(&self, parameter: Parameter, value: u32, why: &mut Explanation) -> Result {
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
        let (major, minor) = (FW_MAJOR_VERSION, FW_MINOR_VERSION);
        let (revision, build) = (FW_REVISION_VERSION, FW_ENGINEERING_VERSION);
        info.running(c"fw.app", fmt!("{major}.{minor}.{revision}.{build}"))
    }

    fn diagnose(&self, out: &mut Message) -> Result {
        self.describe(out)
    }

    fn dump(&self, out: &mut Message) -> Result {
        self.send_dump(out)
    }

    fn recover(&self, kind: Recovery, why: &mut Explanation) -> Result {
        self.recover_for(kind, why)
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! A loaded function: one engine of the chip, or both for a 100G port.
//!
//! Each engine has its own firmware, mailbox, slow path and queues. The first has the link and the
//! port's filters. Ethernet uses both, and RDMA the one that the MFW names.

use super::{
    affinity::select_engine,
    clock,
    filter::banks,
    load::{set_master, Engine},
    probe::{clear_host_interface, Probed},
    Change, Function,
};
use crate::{
    hw::Pairing,
    init::Firmware,
    mcp::{Affinity, Mcp, Personality},
    settings::{Settings, IWARP_CMT},
};
use kernel::{prelude::*, sync::Arc};
use qed_hsi::init::*;

/// The function on each of its engines.
#[derive(Clone)]
pub(crate) struct Engines {
    pub(crate) lead: Arc<Function>,
    second: Option<Arc<Function>>,
    /// Whether the port's PTP clock is this function's.
    pub(crate) has_clock: bool,
}

impl Engines {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Arc<Function>> {
        [Some(&self.lead), self.second.as_ref()]
            .into_iter()
            .flatten()
    }

    pub(crate) fn count(&self) -> u16 {
        1 + u16::from(self.second.is_some())
    }

    pub(crate) fn report(&self, change: Change) {
        self.iter()
            .for_each(|function| function.monitor.report(change));
    }
}

/// A loaded function. Dropping it unloads it, so first stop what uses it, or halt it.
pub(crate) struct LoadedFunction {
    pub(crate) engines: Engines,
    /// On the engine that runs RDMA.
    pub(crate) function: Arc<Function>,
    loaded: KVec<Engine>,
    _pairing: Option<Pairing>,
}

impl Function {
    /// iWARP on two engines takes the port's whole traffic to one of them, so it must be asked for.
    pub(crate) fn lacks_iwarp_cmt(&self) -> bool {
        self.info.identity.has_two_engines
            && self.info.personality == Personality::Iwarp
            && !self.settings.is_on(IWARP_CMT)
    }
}

impl LoadedFunction {
    /// Takes the function from whatever state it is in to running firmware.
    ///
    /// A failure, other than lack of memory, has logged one line.
    pub(crate) fn load(
        probed: Probed,
        firmware: &Arc<Firmware>,
        settings: &Settings,
        cpus: u32,
    ) -> Result<Self> {
        let Probed { hw, mcp, identity } = probed;
        let chip_was_reset = mcp.settle_chip_reset()?;
        if chip_was_reset {
            clear_host_interface(&hw);
        }
        let info = mcp.discover(&identity, settings.personality(), chip_was_reset)?;
        let pair = identity.has_two_engines.then(|| hw.pair()).transpose()?;
        let (second, _pairing) = pair.unzip();
        let second = second.map(|hw| {
            clear_host_interface(&hw);
            let mcp = Mcp::new(&hw)
                .inspect_err(|_| dev_err!(hw.dev(), "the second engine has no mailbox\n"))?;
            let info = mcp.discover(&mcp.identify(), Some(info.personality), chip_was_reset)?;
            Ok::<_, Error>((hw, mcp, info))
        });
        let second = second.transpose()?;

        let mut loaded = KVec::with_capacity(2, GFP_KERNEL)?;
        let first = Engine::load((hw, mcp, info), None, firmware, settings, cpus)?;
        let (lead, affinity) = (first.function.clone(), first.affinity);
        // There is room, so this cannot fail.
        loaded.push(first, GFP_KERNEL)?;
        let engines = Engines {
            lead: lead.clone(),
            second: None,
            has_clock: false,
        };
        let mut this = Self {
            engines,
            function: lead.clone(),
            loaded,
            _pairing,
        };
        this.follow_switch(firmware)?;
        if let Some(second) = second {
            let engine = Engine::load(second, Some(&lead), firmware, settings, cpus)?;
            this.add_second(engine, affinity)?;
            this.follow_switch(firmware)?;
        }
        lead.mcp.introduce_driver(&lead.info)?;
        this.engines.has_clock = clock::start(&lead)?;
        Ok(this)
    }

    fn follow_switch(&mut self, firmware: &Arc<Firmware>) -> Result {
        self.loaded
            .last_mut()
            .ok_or(EINVAL)?
            .follow_switch(firmware)
    }

    fn add_second(&mut self, engine: Engine, affinity: Affinity) -> Result {
        let (lead, second) = (&self.engines.lead, engine.function.clone());
        self.loaded.push(engine, GFP_KERNEL)?;
        lead.monitor.follower.populate(second.monitor.clone());
        let runs_rdma = match lead.info.personality {
            Personality::Iwarp if lead.lacks_iwarp_cmt() => {
                dev_info!(lead.hw.dev(), "iWARP would leave Ethernet one of the two engines; set iwarp_cmt to allow that\n");
                false
            }
            Personality::Iwarp => {
                for bank in banks(&lead.info).take(1) {
                    select_engine(
                        &lead.hw,
                        bank,
                        NIG_REG_PPF_TO_ENGINE_SEL_NON_ROCE,
                        affinity.iwarp.into(),
                    );
                }
                affinity.iwarp
            }
            Personality::Roce | Personality::Ethernet => affinity.roce,
        };
        if runs_rdma {
            self.function = second.clone();
        }
        self.engines.second = Some(second);
        Ok(())
    }

    /// Stops the firmware. After an error the device is halted.
    fn unload(&mut self) -> Result {
        let Function { hw, mcp, .. } = &*self.engines.lead;
        if self.engines.has_clock {
            clock::stop(&self.engines.lead);
        }
        (self.engines.second.as_ref()).inspect(|second| second.mcp.wake_like(mcp));
        // Each engine is tried, since that also ends its jobs.
        self.loaded
            .iter_mut()
            .map(Engine::unload)
            .fold(Ok(()), Result::and)?;
        set_master(hw, false)?;
        mcp.report_unloaded()
    }
}

impl Drop for LoadedFunction {
    fn drop(&mut self) {
        match self.unload() {
            Ok(()) => self.function.hw.retire(),
            Err(_) => self.function.hw.abandon(),
        }
        self.engines
            .iter()
            .for_each(|function| function.irq.release());
    }
}

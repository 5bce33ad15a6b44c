// SPDX-License-Identifier: GPL-2.0-only

//! `ethtool -t`, with qede's tests and their names.

use super::Port;
use crate::{function::Engines, spq::commands::EMPTY};
use kernel::{
    prelude::*,
    time::{delay::fsleep, Delta},
};
use knet::SelfTest;
use qed_hsi::mfw::{DRV_MB_PARAM_BIST_CLOCK_TEST, DRV_MB_PARAM_BIST_REGISTER_TEST};

const fn online(name: &'static str) -> SelfTest {
    SelfTest {
        name,
        is_offline: false,
    }
}

pub(super) static TESTS: [SelfTest; 6] = [
    SelfTest {
        name: "Internal loopback (offline)",
        is_offline: true,
    },
    online("Interrupt (online)\t"),
    online("Memory (online)\t\t"),
    online("Register (online)\t"),
    online("Clock (online)\t\t"),
    online("Nvram (online)\t\t"),
];

/// How long the PHY gets to turn round. qede waits as long.
const SETTLE: Delta = Delta::from_millis(500);

impl Port {
    pub(super) fn run_self_test(&self, index: usize) -> Result {
        // The state is not kept locked, since a recovery would wait for it.
        let engines: Engines = self
            .change()
            .0
            .attached
            .as_ref()
            .ok_or(ENETDOWN)?
            .engines
            .clone();
        let mut functions = engines.iter();
        match index {
            0 => self.test_loopback(),
            // A ramrod is read from memory, and its answer comes with an interrupt.
            1 | 2 => functions.try_for_each(|it| it.spq.run(EMPTY, it.spq.cid, &())),
            3 => functions.try_for_each(|it| it.mcp.run_test(DRV_MB_PARAM_BIST_REGISTER_TEST)),
            4 => functions.try_for_each(|it| it.mcp.run_test(DRV_MB_PARAM_BIST_CLOCK_TEST)),
            _ => engines.lead.mcp.check_flash(),
        }
    }

    fn test_loopback(&self) -> Result {
        self.change().0.datapath().ok_or(ENETDOWN)?;
        self.change()
            .0
            .change_link(|choice| choice.loops_back = true)?;
        fsleep(SETTLE);
        let outcome = self.host.interface.loop_frame();
        let state = &mut self.change().0;
        // First, so that the link comes back as it was even if this halts the device.
        state.settings.link.loops_back = false;
        state.change_link(|_| {}).and(outcome)
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! The link, while the interface wants it.

use crate::{
    function::{Change, Engines, Watch},
    mcp::{Link, LinkChoice},
};
use kernel::prelude::*;
use knet::{Interface, Topic};
use qed_hsi::reg::NIG_REG_RX_LLH_BRB_GATE_DNTFWD_PERPF as RECEIVE_GATE;

const GATE_OPEN: u32 = 0;
const GATE_SHUT: u32 = 1;

/// Each line starts as qede's does.
fn show_link(interface: &Interface, link: Link) {
    interface.set_carrier(link.up);
    let mbps = link.speed_mbps;
    let duplex = if link.full_duplex { "full" } else { "half" };
    match link.up {
        true => interface.notice(
            Topic::Link,
            fmt!("Link is up, {mbps} Mbit/s, {duplex} duplex"),
        ),
        false => interface.notice(Topic::Link, fmt!("Link is down")),
    }
}

/// Keeps the link requested and frames flowing to the function, and shows the link as the carrier.
pub(super) struct LinkRequest {
    watch: Option<Watch>,
    choice: LinkChoice,
    engines: Engines,
    interface: Interface,
}

impl LinkRequest {
    pub(super) fn new(
        engines: &Engines,
        interface: &Interface,
        choice: LinkChoice,
    ) -> Result<Self> {
        let (function, own) = (&engines.lead, interface.clone());
        let carrier = move |change| match change {
            Change::Link(link) => show_link(&own, link),
            Change::Halted => own.set_carrier(false),
            _ => {}
        };
        let request = Self {
            watch: Some(function.monitor.watch(carrier)?),
            choice,
            engines: engines.clone(),
            interface: interface.clone(),
        };
        request.set_gates(GATE_OPEN);
        function.monitor.set_link(choice, true)?;
        // This only informs the MFW, and an old one refuses it.
        let _ = function.mcp.report_active(true);
        Ok(request)
    }

    fn set_gates(&self, state: u32) {
        self.engines
            .iter()
            .for_each(|function| function.hw.write(RECEIVE_GATE, state));
    }

    pub(super) fn renegotiate(&self) -> Result {
        let monitor = &self.engines.lead.monitor;
        monitor.set_link(self.choice, false)?;
        monitor.set_link(self.choice, true)
    }

    pub(super) fn change(&mut self, choice: LinkChoice) -> Result {
        self.engines.lead.monitor.set_link(choice, true)?;
        self.choice = choice;
        Ok(())
    }
}

impl Drop for LinkRequest {
    fn drop(&mut self) {
        self.watch = None;
        self.interface.set_carrier(false);
        // A halted device has no link, and a starved process may still hold its mailbox.
        if self.engines.lead.hw.is_halted() {
            return;
        }
        // The mailbox has logged any failure, and nothing here depends on the link going down.
        let _ = self.engines.lead.mcp.report_active(false);
        let _ = self.engines.lead.monitor.set_link(self.choice, false);
        self.set_gates(GATE_SHUT);
    }
}

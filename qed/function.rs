// SPDX-License-Identifier: GPL-2.0-only

//! A function whose firmware runs: what the Ethernet and RDMA layers build on.

mod dcbx;
mod filter;
mod link;
mod load;
mod probe;
mod watchdog;

use crate::{
    hw::Hw,
    init::{Contexts, DoorbellLayout},
    irq::Interrupts,
    mcp::{Info, Link, LinkChoice, Mcp},
    settings::Settings,
    spq::Spq,
};
use kernel::{
    prelude::*,
    sync::{atomic::Atomic, Arc},
};

pub(crate) use filter::MacFilter;
pub(crate) use link::{Watch, Watcher};
pub(crate) use load::LoadedFunction;
pub(crate) use probe::Probed;

/// The services of one load. Once that has ended, whatever needs the device fails with `EIO`.
pub(crate) struct Function {
    pub(crate) hw: Arc<Hw>,
    pub(crate) info: KBox<Info>,
    pub(crate) mcp: Arc<Mcp>,
    pub(crate) contexts: Arc<Contexts>,
    pub(crate) doorbell_layout: DoorbellLayout,
    /// How many the host had at the binding.
    pub(crate) cpus: u32,
    pub(crate) settings: Settings,
    /// Whether DCQCN is wanted, and the function has the rate limiters for it.
    pub(crate) has_dcqcn: bool,
    pub(crate) irq: Arc<Interrupts>,
    pub(crate) spq: Arc<Spq>,
    monitor: Arc<link::Monitor>,
    filters: Arc<filter::Filters>,
    /// The [`crate::mcp::ClassTable`] in force.
    classes: Atomic<u32>,
}

impl Function {
    /// Asks for the link, or gives it up. Watchers hear of the outcome.
    pub(crate) fn set_link(&self, choice: LinkChoice, up: bool) -> Result {
        self.monitor.set_link(choice, up)
    }

    /// The link's last known state. Any context.
    pub(crate) fn link(&self) -> Link {
        self.monitor.link()
    }

    pub(crate) fn watch(&self, watcher: Arc<dyn Watcher>) -> Result<Watch> {
        self.monitor.watch(watcher)
    }

    /// Steers frames for `mac` to this function. The permanent address always is.
    pub(crate) fn add_mac_filter(&self, mac: [u8; 6]) -> Result<MacFilter> {
        filter::Filters::add(&self.filters, mac)
    }
}

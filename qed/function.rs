// SPDX-License-Identifier: GPL-2.0-only

//! A function whose firmware runs: what the Ethernet and RDMA layers build on.

mod affinity;
pub(crate) mod clock;
mod dcbx;
mod engines;
mod filter;
mod link;
mod load;
mod probe;
mod watchdog;

use crate::{
    hw::Hw,
    init::{Contexts, DoorbellLayout},
    irq::Interrupts,
    mcp::{Info, Mcp},
    settings::Settings,
    spq::Spq,
};
use kernel::{
    prelude::*,
    sync::{atomic::Atomic, Arc},
};

pub(crate) use engines::{Engines, LoadedFunction};
pub(crate) use filter::MacFilter;
pub(crate) use link::{Change, Watch};

pub(crate) use probe::Probed;

/// The services of one load, on one engine. Once that has ended, whatever needs the device fails with `EIO`.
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
    pub(crate) monitor: Arc<link::Monitor>,
    pub(crate) filters: Arc<filter::Filters>,
    /// The [`crate::mcp::ClassTable`] in force.
    classes: Atomic<u32>,
}

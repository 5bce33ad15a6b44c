// SPDX-License-Identifier: GPL-2.0-only

//! The port's network interface.
//!
//! A [`Port`] holds what the administrator has set, and lasts as long as the PCI binding. A loaded
//! function is attached to it for a while; it carries traffic when the interface is also up.
//!
//! Attaching and detaching are part of a recovery. They wait only for the adapter and for the
//! port's state, whose holders wait for nothing else: not for RTNL, a verb, I/O or an RCU grace
//! period.

mod channel;
mod counters;
mod datapath;
mod ethtool;
mod filter;
mod link;
mod netdev;
mod rx;
mod state;
mod steering;
mod tx;
mod vlans;
mod vport;
mod watchdog;

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../tests/kunit/ethernet.rs"]
mod tests;

use crate::{function::Function, mcp::LinkChoice};
use core::ops::RangeInclusive;
use counters::Counters;
use filter::Filter;
use kbase::{work::Queue, NoIo};
use kernel::{
    new_mutex,
    prelude::*,
    sync::{Arc, Mutex, MutexGuard},
    types::ScopeGuard,
};
use knet::{Config, Interface, Mac, Offload, Queues};
use state::State;
use steering::UpperAddresses;
use vlans::Vlans;

const MTU_RANGE: RangeInclusive<u16> = 46..=9600;
const RING_ENTRIES: RangeInclusive<u16> = 128..=8191;
const DEFAULT_RX_ENTRIES: u16 = 512;
const DEFAULT_TX_ENTRIES: u16 = 2047;
/// What the CIDs that are set aside for Ethernet allow.
const MAX_CHANNELS: u32 = 64;

/// What survives a restart of the device.
struct NetdevSettings {
    mac: Mac,
    mtu: u16,
    filter: Filter,
    vlans: Vlans,
    queues: Queues,
    link: LinkChoice,
    uppers: UpperAddresses,
    up: bool,
}

/// The parts of the port that every load uses, and that need no lock.
#[derive(Clone)]
pub(crate) struct Host {
    pub(crate) interface: Interface,
    counters: Counters,
    /// It has a thread in reserve: memory may be waiting to be written through a stalled queue.
    work_queue: Queue,
}

/// The network interface of a port.
#[pin_data]
pub(crate) struct Port {
    #[pin]
    state: Mutex<State>,
    pub(crate) host: Host,
}

impl Port {
    /// Takes its address, MTU and limits from `function`, but does not attach it.
    #[inline(never)] // Its large values must be off the stack before the probe goes on.
    pub(crate) fn new(function: &Function) -> Result<Arc<Self>> {
        let Function { hw, info, irq, .. } = function;
        let (min_mtu, max_mtu) = MTU_RANGE.into_inner();
        let (mac, mtu) = (info.mac, info.mtu.clamp(min_mtu, max_mtu));
        let max_pairs = match info.resources.rss_engines.count {
            0 => 1,
            _ => irq.lasting_ethernet_blocks().clamp(1, MAX_CHANNELS) as u16,
        };
        let queues = Queues::new(max_pairs, DEFAULT_RX_ENTRIES, DEFAULT_TX_ENTRIES);
        let config = Config {
            mac,
            mtu: mtu.into(),
            mtu_range: min_mtu.into()..=max_mtu.into(),
            max_pairs,
            ring_entries: RING_ENTRIES,
            counters: &counters::NAMES,
            offloads: Offload::ScatterGather
                | Offload::TxChecksum
                | Offload::RxChecksum
                | Offload::TcpSegmentation
                | Offload::RxHash
                | Offload::TxVlan
                | Offload::RxVlan
                | Offload::VlanFilter,
        };
        let host = Host {
            interface: Interface::new(&hw.pci, &config)?,
            counters: Counters::new()?,
            work_queue: Queue::for_reclaim(c"qed_rs-eth")?,
        };
        let port = pin_init!(Self {
            state <- new_mutex!(State::new(host.clone(), function, mtu, queues)),
            host,
        });
        Arc::pin_init(port, GFP_KERNEL)
    }

    /// Applies the settings to `function`, which carries traffic whenever the interface is up.
    pub(crate) fn attach(self: &Arc<Self>, function: Arc<Function>) -> Result<Attachment> {
        self.state.lock().attach(function)?;
        Ok(ScopeGuard::new_with_data(self.clone(), |port| {
            port.state.lock().attached = None
        }))
    }

    /// Locks the state for a change. One that is made while the function is halted is left to the
    /// next load.
    fn change(&self) -> (MutexGuard<'_, State>, NoIo) {
        // Memory may be written out through these queues, or wait for a recovery that needs the
        // lock.
        let no_io = NoIo::enter();
        let mut state = self.state.lock();
        state
            .attached
            .take_if(|attached| attached.function.hw.check_running().is_err());
        (state, no_io)
    }
}

/// Dropping this stops the queues and lets go of the function and its interrupts, halted or not.
pub(crate) type Attachment = ScopeGuard<Arc<Port>, fn(Arc<Port>)>;

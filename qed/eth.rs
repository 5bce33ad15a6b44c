// SPDX-License-Identifier: GPL-2.0-only

//! The port's network interface.
//!
//! A [`Port`] holds what the administrator has set, and lasts as long as the PCI binding. A loaded
//! function is attached to it for a while; it carries traffic when the interface is also up.
//!
//! Lock order: RTNL, the port's state, the watchdog's records, the counters.
//!
//! Attaching and detaching are part of a recovery. They wait only for the adapter and for the port's
//! state, whose holders wait for nothing else: not for RTNL, a verb, I/O or an RCU grace period.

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

pub(crate) use knet::Registration;

use crate::function::Function;
use core::ops::RangeInclusive;
use counters::Totals;
use kbase::{work::Queue, NoIo};
use kernel::{
    new_mutex,
    prelude::*,
    sync::{Arc, Mutex},
};
use knet::{Config, Interface, NetDevRef, Offload, Queues};
use state::State;

const MTU_RANGE: RangeInclusive<u16> = 46..=9600;
const RING_ENTRIES: RangeInclusive<u16> = 128..=8191;
const DEFAULT_RX_ENTRIES: u16 = 512;
const DEFAULT_TX_ENTRIES: u16 = 2047;
/// What the connection ids that are set aside for Ethernet allow.
const MAX_CHANNELS: u32 = 64;

/// What each load of the function finds in place.
#[derive(Clone)]
struct Host {
    interface: Interface,
    totals: Arc<Totals>,
    /// It has a thread in reserve: memory may be waiting to be written through a stalled queue.
    work_queue: Queue,
}

#[pin_data]
struct Shared {
    #[pin]
    state: Mutex<State>,
    host: Host,
}

impl Shared {
    /// Changes the state. A change made while the function is halted is left to the next load.
    fn change<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        // Memory may be written out through these queues, or wait for a recovery that needs the lock.
        let _no_io = NoIo::enter();
        let mut state = self.state.lock();
        if (state.function()).is_some_and(|function| function.hw.check_running().is_err()) {
            state.detach();
        }
        change(&mut state)
    }
}

/// The network interface of a port.
#[derive(Clone)]
pub(crate) struct Port(Arc<Shared>);

impl Port {
    /// Takes its address, MTU and limits from `function`, but does not attach it.
    #[inline(never)] // Its large values must be off the stack before the probe goes on.
    pub(crate) fn new(function: &Function) -> Result<Self> {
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
            totals: Arc::new(Totals::new(), GFP_KERNEL)?,
            work_queue: Queue::for_reclaim(c"qed_rs-eth")?,
        };
        let shared = pin_init!(Shared {
            state <- new_mutex!(State::new(host.clone(), function, mtu, queues)),
            host,
        });
        Ok(Self(Arc::pin_init(shared, GFP_KERNEL)?))
    }

    /// Makes the interface visible, until the result is dropped. Both take RTNL.
    pub(crate) fn register(&self) -> Result<Registration> {
        self.0.host.interface.register(self.0.clone())
    }

    /// Applies the settings to `function`, which carries traffic whenever the interface is up.
    pub(crate) fn attach(&self, function: Arc<Function>) -> Result<Attachment> {
        self.0.state.lock().attach(function)?;
        Ok(Attachment(self.clone()))
    }

    pub(crate) fn netdev(&self) -> NetDevRef {
        self.0.host.interface.netdev()
    }
}

/// Dropping this stops the queues and lets go of the function and its interrupts, halted or not.
pub(crate) struct Attachment(Port);

impl Drop for Attachment {
    fn drop(&mut self) {
        self.0 .0.state.lock().detach();
    }
}

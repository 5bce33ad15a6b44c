// SPDX-License-Identifier: GPL-2.0-only

//! The port's network interface.
//!
//! A [`Port`] holds what the administrator has set, and lasts as long as the PCI binding. A loaded
//! function is attached to it for a while; it carries traffic when the interface is also up.
//!
//! Attaching and detaching are part of a recovery. They wait only for the adapter and for the
//! port's state, whose holders wait for nothing else: not for RTNL, a verb, I/O or an RCU grace
//! period.

mod arfs;
mod channel;
mod clock;
mod coalescing;
mod counters;
mod datapath;
mod dcb;
mod ethtool;
mod filter;
mod flows;
mod link;
mod netdev;
mod rx;
mod self_test;
mod state;
mod steering;
mod tx;
mod vlans;
mod vport;
mod watchdog;

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../tests/kunit/ethernet.rs"]
mod tests;

use crate::{
    function::{Engines, Function},
    health::{Health, DUMP_BYTES},
    mcp::{LinkChoice, Mode},
};
use arfs::Arfs;
use clock::PortClock;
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
use knet::{Coalescing, Config, Interface, Mac, Offload, Queues, Rule};
use qed_hsi::{common::NUM_PHYS_TCS_4PORT_K2, reg::QED_MAX_PHC_DRIFT_PPB};
use state::State;
use steering::UpperAddresses;
use vlans::Vlans;

const MTU_RANGE: RangeInclusive<u16> = 46..=9600;
const RING_ENTRIES: RangeInclusive<u16> = 128..=8191;
const DEFAULT_RX_ENTRIES: u16 = 512;
const DEFAULT_TX_ENTRIES: u16 = 2047;
/// What the CIDs that are set aside for Ethernet allow.
const MAX_CHANNELS: usize = 64;
const MAX_CLASSES: usize = NUM_PHYS_TCS_4PORT_K2 as usize;

/// What survives a restart of the device.
struct NetdevSettings {
    mac: Mac,
    mtu: u16,
    filter: Filter,
    /// The further unicast addresses.
    unicast: KVec<Mac>,
    vlans: Vlans,
    queues: Queues,
    /// By channel, or empty while all have the default.
    coalescing: KVec<Coalescing>,
    rules: KVec<Rule>,
    /// Of VXLAN and of GENEVE, or zero.
    tunnel_ports: [u16; 2],
    dcb: Option<KBox<knet::dcb::Settings>>,
    wakes: Option<bool>,
    link: LinkChoice,
    uppers: UpperAddresses,
    up: bool,
}

/// The parts of the port that every load uses, and that need no lock.
#[derive(Clone)]
pub(crate) struct Host {
    pub(crate) interface: Interface,
    counters: Counters,
    clock: Arc<PortClock>,
    arfs: Arc<Arfs>,
    health: Arc<Health>,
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

impl Host {
    /// Makes the interface, and chooses its first MTU and queues.
    #[inline(never)] // Its large values must be off the stack before the probe goes on.
    fn new(engines: &Engines) -> Result<(Self, u16, Queues)> {
        let Function { hw, info, .. } = &*engines.lead;
        let (min_mtu, max_mtu) = MTU_RANGE.into_inner();
        let (mac, mtu) = (info.mac, info.mtu.clamp(min_mtu, max_mtu));
        let channels =
            engines
                .iter()
                .map(|function| match function.info.resources.rss_engines.count {
                    0 => 1,
                    _ => function.irq.lasting_ethernet_blocks().max(1),
                });
        let each = channels
            .min()
            .unwrap_or(1)
            .min(MAX_CHANNELS as u32 / u32::from(engines.count()));
        let max_pairs = each as u16 * engines.count();
        let mut queues = Queues::new(
            engines.count(),
            max_pairs,
            DEFAULT_RX_ENTRIES,
            DEFAULT_TX_ENTRIES,
        );
        let mut offloads = Offload::ScatterGather
            | Offload::TxChecksum
            | Offload::RxChecksum
            | Offload::TcpSegmentation
            | Offload::RxHash
            | Offload::TxVlan
            | Offload::RxVlan
            | Offload::VlanFilter
            | Offload::Tunnels
            | Offload::TrafficControl;
        if knet::is_kdump_kernel() {
            (queues.rx_entries, queues.tx_entries) = (*RING_ENTRIES.start(), *RING_ENTRIES.start());
        } else {
            offloads |= Offload::Aggregation;
            queues.aggregates = u32::from(mtu) <= rx::single_buffer_mtu();
        }
        // The C driver does not use the flow table on these either.
        if engines.count() == 1 && info.identity.mode != Mode::Npar {
            offloads |= Offload::FlowSteering;
        }
        let config = Config {
            mac,
            mtu: mtu.into(),
            mtu_range: min_mtu.into()..=max_mtu.into(),
            max_pairs,
            needs_even_pairs: engines.count() == 2,
            max_classes: MAX_CLASSES as u8,
            max_rules: flows::MAX_RULES as u32,
            single_buffer_mtu: rx::single_buffer_mtu(),
            max_drift_ppb: engines.has_clock.then_some(QED_MAX_PHC_DRIFT_PPB as i32),
            ring_entries: RING_ENTRIES,
            self_tests: &self_test::TESTS,
            dump_len: DUMP_BYTES as u32,
            offloads,
        };
        let work_queue = Queue::for_reclaim(c"qed_rs-eth")?;
        let host = Self {
            interface: Interface::new(&hw.pci, &config)?,
            counters: Counters::new(hw.chip, &work_queue)?,
            clock: PortClock::new()?,
            arfs: Arfs::new()?,
            health: hw.health.clone(),
            work_queue,
        };
        Ok((host, mtu, queues))
    }
}

impl Port {
    /// Takes its address, MTU and limits from `engines`, but does not attach them.
    #[inline(never)] // Likewise.
    pub(crate) fn new(engines: &Engines) -> Result<Arc<Self>> {
        let (host, mtu, queues) = Host::new(engines)?;
        let port = pin_init!(Self {
            state <- new_mutex!(State::new(host.clone(), &engines.lead, mtu, queues)),
            host,
        });
        Arc::pin_init(port, GFP_KERNEL)
    }

    /// Applies the settings to `engines`, which carry traffic whenever the interface is up.
    pub(crate) fn attach(self: &Arc<Self>, engines: Engines) -> Result<Attachment> {
        self.state.lock().attach(engines)?;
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
            .take_if(|attached| attached.engines.lead.hw.check_running().is_err());
        (state, no_io)
    }
}

/// Dropping this stops the queues and lets go of the function and its interrupts, halted or not.
pub(crate) type Attachment = ScopeGuard<Arc<Port>, fn(Arc<Port>)>;

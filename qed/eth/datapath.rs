// SPDX-License-Identifier: GPL-2.0-only

//! A vport with its channels: all that it takes to carry traffic.

use super::{
    channel::Channel, counters::Counters, flows::FlowTable, tx::TxRing, vport::Vport, watchdog,
    Host, NetdevSettings,
};
use crate::function::Engines;
use kbase::work::Worker;
use kernel::{
    prelude::*,
    sync::{Arc, Mutex},
};
use knet::TxQueue;

pub(super) struct Datapath {
    /// The watchdog, the sampling of counters, and aRFS.
    jobs: Option<[Worker; 3]>,
    counters: Counters,
    engines: Engines,
    /// Before the queues, which its rules name.
    pub(super) flows: Arc<Mutex<FlowTable>>,
    /// Before the vport, which the firmware stops only when it has no queues.
    pub(super) channels: KVec<Channel>,
    pub(super) vport: Vport,
}

impl Datapath {
    pub(super) fn start(engines: &Engines, host: &Host, settings: &NetdevSettings) -> Result<Self> {
        let pairs = settings.queues.pairs;
        let vport = Vport::start(engines, settings)?;
        let mut this = Self {
            jobs: None,
            counters: host.counters.clone(),
            engines: engines.clone(),
            flows: FlowTable::new(&vport)?,
            channels: KVec::with_capacity(pairs.into(), GFP_KERNEL)?,
            vport,
        };
        for index in 0..pairs {
            let channel = Channel::start(host, &this.vport, index, settings)?;
            this.channels.push(channel, GFP_KERNEL)?;
        }
        this.vport.spread(&settings.queues)?;
        this.vport.activate()?;
        this.vport.set_macs(settings.mac, &settings.unicast)?;
        settings.vlans.install(&this.vport)?;
        this.set_filter(settings)?;
        for rule in &settings.rules {
            match this.flows.lock().add(rule.flow, rule.action) {
                Err(ENOSPC) => kbase::dev_warn_ratelimited!(
                    engines.lead.hw.dev(),
                    "the firmware has no room for a flow rule\n"
                ),
                outcome => outcome?,
            }
        }
        this.jobs = Some([
            watchdog::start(&engines.lead, host, &this.channels)?,
            host.counters.keep_sampling(engines)?,
            host.arfs.start(&host.interface, &this.flows, pairs)?,
        ]);
        this.senders().for_each(TxQueue::start);
        Ok(this)
    }

    fn senders(&self) -> impl Iterator<Item = &TxQueue<TxRing>> {
        self.channels.iter().flat_map(|channel| &channel.napi().tx)
    }

    /// Lets in the frames that `settings` ask for, and more where filters have run out.
    pub(super) fn set_filter(&self, settings: &NetdevSettings) -> Result {
        self.vport
            .set_filter(&settings.filter, settings.vlans.overflow(&self.vport))
    }
}

impl Drop for Datapath {
    fn drop(&mut self) {
        self.jobs = None;
        self.senders().for_each(TxQueue::stop);
        self.vport.deactivate();
        self.channels
            .iter()
            .for_each(|channel| channel.drain(&self.engines.lead));
        self.counters.sample(&self.engines);
    }
}

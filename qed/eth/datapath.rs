// SPDX-License-Identifier: GPL-2.0-only

//! A vport with its channels: all that it takes to carry traffic.

use super::{channel::Channel, counters::Counters, vport::Vport, watchdog, Host, NetdevSettings};
use crate::function::Function;
use kbase::work::Worker;
use kernel::{prelude::*, sync::Arc};

pub(super) struct Datapath {
    watchdog: Option<Worker>,
    counters: Counters,
    /// Before the vport, which the firmware stops only when it has no queues.
    queues: KVec<Channel>,
    pub(super) vport: Vport,
}

impl Datapath {
    pub(super) fn start(
        function: &Arc<Function>,
        host: &Host,

        settings: &NetdevSettings,
    ) -> Result<Self> {
        let mut this = Self {
            watchdog: None,
            counters: host.counters.clone(),
            queues: KVec::with_capacity(settings.queues.pairs.into(), GFP_KERNEL)?,
            vport: Vport::start(function, settings.mtu)?,
        };
        for index in 0..settings.queues.pairs {
            let queue = Channel::start(function, &host.interface, &this.vport, index, settings)?;
            this.queues.push(queue, GFP_KERNEL)?;
        }
        this.vport.spread(&settings.queues)?;
        this.vport.activate()?;
        this.vport.set_mac(settings.mac)?;
        settings.vlans.install(&this.vport)?;
        this.vport
            .set_filter(&settings.filter, settings.vlans.overflow(&this.vport))?;
        this.watchdog = Some(watchdog::start(function, host, &this.queues)?);
        this.queues.iter().for_each(|queue| queue.napi().tx.start());
        Ok(this)
    }
}

impl Drop for Datapath {
    fn drop(&mut self) {
        self.watchdog = None;
        self.queues.iter().for_each(|queue| queue.napi().tx.stop());
        self.vport.deactivate();
        self.queues.iter().for_each(Channel::drain);
        self.counters.sample(&self.vport.function);
    }
}

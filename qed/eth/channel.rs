// SPDX-License-Identifier: GPL-2.0-only

//! A receive and a transmit queue that share a status block, an interrupt and a NAPI instance.

use super::{rx::RxRing, tx::TxRing, vport::Vport, NetdevSettings};
use crate::{
    function::Function,
    hw::Cid,
    ids::Id,
    init::PqKind,
    irq::{Purpose, StatusBlock},
    spq::{
        commands::{RX_QUEUE_START, RX_QUEUE_STOP, TX_QUEUE_START, TX_QUEUE_STOP},
        Teardown,
    },
};
use kbase::irq::Irq;
use kernel::{
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc,
    },
    time::Delta,
};
use knet::{Interface, Napi, Netpoll, Poll, Receiver, TxQueue};
use qed_hsi::eth::*;

/// Where the status block shows each ring's progress.
const RX_SLOT: u8 = 0;
const TX_SLOT: u8 = 1;
const TRAFFIC_CLASS: u8 = 0;

pub(super) const DRAIN_TIMEOUT: Delta = Delta::from_secs(1);

/// How far the device has got in each ring.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Progress {
    rx: u16,
    pub(super) tx: u16,
}

pub(super) struct Poller {
    pub(super) tx: TxQueue<TxRing>,
    block: StatusBlock,
    function: Arc<Function>,
    /// The [`Progress`] that the last poll saw.
    polled: Atomic<u32>,
    interrupted: Atomic<bool>,
}

impl Poller {
    pub(super) fn progress(&self) -> Progress {
        Progress {
            rx: self.block.slot(RX_SLOT),
            tx: self.block.slot(TX_SLOT),
        }
    }

    pub(super) fn polled(&self) -> Progress {
        let [rx, tx] = zerocopy::transmute!(self.polled.load(Relaxed));
        Progress { rx, tx }
    }

    /// Whether there was an interrupt since the last call.
    pub(super) fn take_interrupted(&self) -> bool {
        self.interrupted.xchg(false, Relaxed)
    }
}

impl Poll for Poller {
    type State = RxRing;

    fn mask(&self) {
        self.block.mask();
        self.interrupted.store(true, Relaxed);
    }

    fn poll(&self, ring: &mut RxRing, receiver: &mut Receiver<'_>, budget: u32) -> u32 {
        self.block.update();
        let Progress { rx, tx } = self.progress();
        self.polled.store(zerocopy::transmute!([rx, tx]), Relaxed);
        if self.tx.complete(|ring| ring.advance(tx)) {
            self.function.hw.wake();
        }
        ring.poll(&self.function, rx, receiver, budget)
    }

    fn unmask(&self) {
        self.block.unmask();
    }

    fn reap(&self, netpoll: &Netpoll) {
        let sent = self.block.slot(TX_SLOT);
        self.tx.reap(netpoll, |ring| ring.advance(sent));
    }
}

/// What both queues use until they have stopped.
struct Resources {
    _irq: Irq,
    napi: Napi<Poller>,
    _cids: [Id; 2],
}

/// A running pair of queues. The transmit queue stops first, and the receive queue's answer needs
/// NAPI.
pub(super) struct Channel(Teardown<(), Teardown<RxQueueStopRamrodData, Resources>>);

impl Channel {
    #[inline(never)] // Or its ramrods would share a frame with the vport's.
    pub(super) fn start(
        function: &Arc<Function>,
        interface: &Interface,
        vport: &Vport,
        index: u16,
        settings: &NetdevSettings,
    ) -> Result<Self> {
        let Function {
            hw, contexts, spq, ..
        } = &**function;
        let zone: u16 = function
            .info
            .resources
            .l2_queues
            .absolute(index.into())?
            .try_into()?;
        let _cids = [contexts.eth_cids.alloc()?, contexts.eth_cids.alloc()?];
        let [rx_cid, tx_cid] = _cids.each_ref().map(|id| Cid(id.get()));
        let block = function.irq.status_block(Purpose::Ethernet(index.into()))?;
        let tx_entries = settings.queues.tx_entries;
        let rx = RxRing::new(hw, zone, settings.mtu, settings.queues.rx_entries)?;
        let tx = TxRing::new(hw, tx_cid, tx_entries)?;

        let rx_start = RxQueueStartRamrodData {
            rx_queue_id: zone.into(),
            sb_id: block.id().into(),
            sb_index: RX_SLOT,
            vport_id: vport.id,
            stats_counter_id: vport.id,
            complete_event_flg: 1,
            ..rx.describe()
        };
        let rx_stop = RxQueueStopRamrodData {
            rx_queue_id: zone.into(),
            vport_id: vport.id,
            // The answer then follows the last frame on the ring, and so shows that none is still
            // on its way.
            complete_cqe_flg: 1,
            ..Default::default()
        };
        let tx_start = TxQueueStartRamrodData {
            queue_zone_id: zone.into(),
            same_as_last_id: zone.into(),
            sb_id: block.id().into(),
            sb_index: TX_SLOT,
            vport_id: vport.id,
            stats_counter_id: vport.id,
            qm_pq_id: contexts.pq(PqKind::Eth(TRAFFIC_CLASS)).into(),
            ..tx.describe()
        };

        let (producers, vector) = (rx.producers(), block.vector());
        let poller = Poller {
            tx: TxQueue::new(interface, index, &hw.dma, tx_entries.into(), tx)?,
            block,
            function: function.clone(),
            polled: Atomic::new(0),
            interrupted: Atomic::new(false),
        };
        let napi = Napi::new(interface, index, poller, rx)?;
        let _irq = function.irq.vectors.request(
            vector,
            fmt!("qed_rs-eth{index}@{}", hw.pci.name()),
            napi.handler(),
        )?;
        napi.unmask();

        let resources = Resources { _irq, napi, _cids };
        producers.clear(hw);
        spq.run(RX_QUEUE_START, rx_cid, &rx_start)?;
        let receiving = spq.on_drop(RX_QUEUE_STOP, rx_cid, rx_stop, resources);
        producers.publish(hw);
        spq.run(TX_QUEUE_START, tx_cid, &tx_start)?;
        Ok(Self(spq.on_drop(TX_QUEUE_STOP, tx_cid, (), receiving)))
    }

    pub(super) fn napi(&self) -> &Napi<Poller> {
        &self.0.kept.kept.napi
    }

    /// Waits for the packets in flight. Any that are left stay mapped until the queue has stopped.
    pub(super) fn drain(&self) {
        let Poller { tx, function, .. } = &***self.napi();
        // The watchdog has gone, and an interrupt may have been lost since it last looked.
        if self.napi().progress() != self.napi().polled() {
            self.napi().schedule();
        }
        let is_stuck = || function.hw.wait(DRAIN_TIMEOUT, || tx.is_idle()) == Err(ETIMEDOUT);
        // A peer can pause the port for as long as it likes; then the packets are thrown away.
        if is_stuck() && (function.mcp.drain_port().is_err() || is_stuck()) {
            dev_warn!(function.hw.dev(), "a transmit queue does not drain\n");
        }
        // Dropped outside the queue's lock, since that sleeps.
        drop(tx.with_ring(TxRing::take_doorbell));
    }
}

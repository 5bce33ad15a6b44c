// SPDX-License-Identifier: GPL-2.0-only

//! A receive queue, and a transmit queue for each traffic class, that share a status block, an
//! interrupt and a NAPI instance.

use super::{coalescing, rx::RxRing, tx::TxRing, vport::Vport, Host, NetdevSettings, MAX_CLASSES};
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
use core::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use kernel::{prelude::*, sync::Arc, time::Delta};
use knet::{Coalescing, Napi, Netpoll, Poll, Receiver, TxQueue};
use qed_hsi::eth::*;

/// Where the status block shows each ring's progress.
const RX_SLOT: u8 = 0;
const FIRST_TX_SLOT: u8 = 1;

pub(super) const DRAIN_TIMEOUT: Delta = Delta::from_secs(1);

/// How far the device has got in each ring.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Progress {
    rx: u16,
    /// The sum over the transmit rings.
    tx: u16,
}

pub(super) struct Poller {
    /// By traffic class.
    pub(super) tx: KVec<TxQueue<TxRing>>,
    block: StatusBlock,
    function: Arc<Function>,
    /// The [`Progress`] that the last poll saw.
    polled: AtomicU32,
    interrupted: AtomicBool,
}

impl Poller {
    pub(super) fn progress(&self) -> Progress {
        Progress {
            rx: self.block.slot(RX_SLOT),
            tx: self
                .senders()
                .fold(0, |sum, (_, sent)| sum.wrapping_add(sent)),
        }
    }

    /// Each transmit queue, and the device's place in its ring.
    pub(super) fn senders(&self) -> impl Iterator<Item = (&TxQueue<TxRing>, u16)> {
        (FIRST_TX_SLOT..u8::MAX)
            .zip(&self.tx)
            .map(|(slot, queue)| (queue, self.block.slot(slot)))
    }

    #[inline(never)]
    fn complete(&self, receiver: &Receiver<'_>, queue: &TxQueue<TxRing>, sent: u16) {
        if queue.complete(receiver, |ring| ring.advance(sent)) {
            self.function.hw.wake();
        }
    }

    pub(super) fn polled(&self) -> Progress {
        let [rx, tx] = zerocopy::transmute!(self.polled.load(Relaxed));
        Progress { rx, tx }
    }

    /// Whether there was an interrupt since the last call.
    pub(super) fn take_interrupted(&self) -> bool {
        self.interrupted.swap(false, Relaxed)
    }
}

impl Poll for Poller {
    /// With the device's place in each transmit ring at the last poll.
    type State = (RxRing, [u16; MAX_CLASSES]);

    #[inline(always)]
    fn mask(&self) {
        self.block.mask();
        self.interrupted.store(true, Relaxed);
    }

    #[inline(always)]
    fn poll(
        &self,
        (ring, places): &mut Self::State,
        receiver: &mut Receiver<'_>,
        budget: u32,
    ) -> u32 {
        self.block.update();
        let (rx, mut tx) = (self.block.slot(RX_SLOT), 0u16);
        for (class, (queue, place)) in self.tx.iter().zip(places).enumerate() {
            let sent = self.block.slot(FIRST_TX_SLOT + class as u8);
            tx = tx.wrapping_add(sent);
            if core::mem::replace(place, sent) != sent {
                self.complete(receiver, queue, sent);
                ring.clock.note_completion();
            }
        }
        self.polled.store(zerocopy::transmute!([rx, tx]), Relaxed);
        ring.poll(&self.function, rx, receiver, budget)
    }

    #[inline(always)]
    fn unmask(&self) {
        self.block.unmask();
    }

    fn reap(&self, netpoll: &Netpoll) {
        for (queue, sent) in self.senders() {
            queue.reap(netpoll, |ring| ring.advance(sent));
        }
    }
}

/// What the queues use until they have stopped.
struct Resources {
    napi: Napi<Poller>,
    cids: KVec<Id>,
}

/// Running queues. The transmit queues stop first, and the receive queue's answer needs NAPI.
pub(super) struct Channel {
    sending: KVec<Teardown<()>>,
    receiving: Teardown<RxQueueStopRamrodData, Resources>,
    zone: u16,
}

impl Channel {
    #[inline(never)] // Or its ramrods would share a frame with the vport's.
    pub(super) fn start(
        host: &Host,
        vport: &Vport,
        index: u16,
        settings: &NetdevSettings,
    ) -> Result<Self> {
        let (part, own_index) = vport.owner_of(index)?;
        let (function, queues) = (&part.function, &settings.queues);
        let Function {
            hw,
            contexts,
            spq,
            irq,
            ..
        } = &**function;
        let zone = part.zone(own_index)?;
        let times = settings.coalescing(index);
        let block = irq.status_block(Purpose::Ethernet(
            own_index.into(),
            coalescing::resolutions(times),
        ))?;
        let (block_id, vector) = (block.id(), irq.vector(block.vector()));

        let (mut cids, mut tx, sending) = (
            KVec::new(),
            KVec::new(),
            KVec::with_capacity(queues.classes.into(), GFP_KERNEL)?,
        );
        let mut take_cid = || {
            let id = contexts.eth_cids.alloc()?;
            let cid = Cid(id.get());
            cids.push(id, GFP_KERNEL).map(|()| cid).map_err(Error::from)
        };
        let (rx_cid, rx) = (take_cid()?, RxRing::new(host, hw, (index, zone), settings)?);
        for class in 0..queues.classes {
            let ring = TxRing::new(hw, take_cid()?, queues.tx_entries)?;
            let number = queues.tx_index(index, class);
            tx.push(
                TxQueue::new(
                    &host.interface,
                    number,
                    &hw.dma,
                    queues.tx_entries.into(),
                    ring,
                )?,
                GFP_KERNEL,
            )?;
        }

        let rx_start = RxQueueStartRamrodData {
            rx_queue_id: zone.into(),
            sb_id: block_id.into(),
            sb_index: RX_SLOT,
            vport_id: part.id,
            stats_counter_id: part.id,
            complete_event_flg: 1,
            ..rx.describe()
        };
        let rx_stop = RxQueueStopRamrodData {
            rx_queue_id: zone.into(),
            vport_id: part.id,
            // The answer then follows the last frame on the ring, and so shows that none is still
            // on its way.
            complete_cqe_flg: 1,
            ..Default::default()
        };
        let producers = rx.producers();
        let poller = Poller {
            tx,
            block,
            function: function.clone(),
            polled: AtomicU32::new(0),
            interrupted: AtomicBool::new(false),
        };
        let mut napi = Napi::new(&host.interface, index, poller, (rx, [0; MAX_CLASSES]))?;
        napi.connect(|handler| {
            irq.vectors
                .request(vector, fmt!("qed_rs-eth{index}@{}", hw.pci.name()), handler)
        })?;
        napi.unmask();

        let resources = Resources { napi, cids };
        producers.clear(hw);
        spq.run(RX_QUEUE_START, rx_cid, &rx_start)?;
        let receiving = spq.on_drop(RX_QUEUE_STOP, rx_cid, rx_stop, resources);
        let mut this = Self {
            sending,
            receiving,
            zone,
        };
        producers.publish(hw);
        this.start_sending(function, part.id)?;
        this.set_coalescing(times);
        Ok(this)
    }

    #[inline(never)] // Likewise.
    fn start_sending(&mut self, Function { contexts, spq, .. }: &Function, vport: u8) -> Result {
        let Resources { napi, cids } = &self.receiving.kept;
        for ((class, queue), id) in (0..).zip(&napi.tx).zip(cids.iter().skip(1)) {
            let tx_start = TxQueueStartRamrodData {
                queue_zone_id: self.zone.into(),
                same_as_last_id: self.zone.into(),
                sb_id: napi.block.id().into(),
                sb_index: FIRST_TX_SLOT + class,
                vport_id: vport,
                stats_counter_id: vport,
                qm_pq_id: contexts.pq(PqKind::Eth(class)).into(),
                ..queue.with_ring(|ring| ring.describe())
            };
            spq.run(TX_QUEUE_START, Cid(id.get()), &tx_start)?;
            self.sending.push(
                spq.on_drop(TX_QUEUE_STOP, Cid(id.get()), (), ()),
                GFP_KERNEL,
            )?;
        }
        Ok(())
    }

    pub(super) fn napi(&self) -> &Napi<Poller> {
        &self.receiving.kept.napi
    }

    /// The times must have the resolutions that the channel was started with.
    pub(super) fn set_coalescing(&self, times: Coalescing) {
        coalescing::set(&self.napi().function.hw, self.zone, times);
    }

    /// Waits for the packets in flight. Any that are left stay mapped until the queue has stopped.
    pub(super) fn drain(&self, lead: &Function) {
        let Poller { tx, function, .. } = &***self.napi();
        // The watchdog has gone, and an interrupt may have been lost since it last looked.
        if self.napi().progress() != self.napi().polled() {
            self.napi().schedule();
        }
        let is_idle = || tx.iter().all(TxQueue::is_idle);
        let is_stuck = || function.hw.wait(DRAIN_TIMEOUT, is_idle) == Err(ETIMEDOUT);
        // A peer can pause the port for as long as it likes; then the packets are thrown away.
        if is_stuck() && (lead.mcp.drain_port().is_err() || is_stuck()) {
            dev_warn!(function.hw.dev(), "a transmit queue does not drain\n");
        }
        // Dropped outside the queue's lock, since that sleeps.
        tx.iter()
            .for_each(|queue| drop(queue.with_ring(TxRing::take_doorbell)));
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! LL2 (light L2) queues, which carry the raw frames that the RDMA firmware leaves to the host.

mod rx;
mod tx;

use std::collections::BTreeMap;

use qed_hsi::common::{CoreDbData, PIS_PER_SB};
use qed_hsi::ll2::*;
use zerocopy::transmute;

use crate::bad_entry::Age;
use crate::chip::Chip;
use crate::firmware::Ramrod;
use crate::require;
use crate::resources::Resource;
use crate::violation::Result;

pub use rx::RxQueue;
pub use tx::{Destination, Packet};

use tx::TxQueue;

/// Where a queue publishes its index.
#[derive(Clone, Copy)]
struct StatusIndex {
    status_block: u16,
    slot: u8,
}

impl StatusIndex {
    fn new(chip: &Chip, status_block: u16, slot: u8) -> Result<Self> {
        chip.granted(Resource::StatusBlock, status_block)?;
        require!(
            chip,
            u32::from(slot) < PIS_PER_SB,
            "ring-layout",
            "an LL2 queue reports in slot {slot} of its status block"
        );
        Ok(Self { status_block, slot })
    }

    fn publish(self, chip: &mut Chip, index: u16) {
        chip.publish(self.status_block, self.slot, index);
    }
}

/// The queues, by the CID of their connection.
#[derive(Default)]
pub struct Ll2 {
    rx: BTreeMap<u32, RxQueue>,
    tx: BTreeMap<u32, TxQueue>,
}

impl Ll2 {
    pub fn ramrod(&mut self, chip: &mut Chip, ramrod: &Ramrod) -> Result {
        let cid = ramrod.cid;
        match (ramrod.command, self.rx.get(&cid), self.tx.get(&cid)) {
            (CORE_RAMROD_RX_QUEUE_START, None, _) => {
                let data: CoreRxStartRamrodData = chip.read(ramrod.data)?;
                let id = data.queue_id;
                require!(
                    chip,
                    self.rx_queue(|queue| queue.id() == id).is_none(),
                    "ll2-state",
                    "two connections use Rx queue {id}"
                );
                self.rx.insert(cid, RxQueue::start(chip, &data)?);
            }
            (CORE_RAMROD_TX_QUEUE_START, _, None) => {
                let queue = TxQueue::start(chip, &chip.read(ramrod.data)?)?;
                self.tx.insert(cid, queue);
            }
            (CORE_RAMROD_RX_QUEUE_STOP, Some(queue), _) => {
                queue.check_stop(chip, &chip.read(ramrod.data)?)?;
                self.rx.remove(&cid);
            }
            (CORE_RAMROD_TX_QUEUE_STOP, _, Some(queue)) => {
                queue.check_stop(chip)?;
                self.tx.remove(&cid);
            }
            (command, ..) => {
                let detail = format!("core ramrod {command} does not fit cid {cid}'s state");
                return Err(chip.violation("ll2-state", detail));
            }
        }
        chip.complete(ramrod, LL2_OK);
        Ok(())
    }

    /// The first receive queue that is `wanted`.
    pub fn rx_queue(&mut self, wanted: impl Fn(&RxQueue) -> bool) -> Option<&mut RxQueue> {
        self.rx.values_mut().find(|queue| wanted(queue))
    }

    pub fn receive_doorbell(&mut self, chip: &Chip, data: CorePwmProdUpdateData) -> Result {
        let cid = data.icid.get().into();
        match self.rx.get_mut(&cid) {
            Some(queue) => queue.doorbell(chip, data.prod),
            None => Err(chip.violation("ll2-state", format_args!("cid {cid} has no Rx queue"))),
        }
    }

    /// Takes the next of the packets that a Tx doorbell announces.
    pub fn next_packet(&mut self, chip: &mut Chip, cid: u32, value: u32) -> Result<Option<Packet>> {
        let doorbell: CoreDbData = transmute!(value);
        match self.tx.get_mut(&cid) {
            Some(queue) => queue.next_packet(chip, doorbell),
            None => Err(chip.violation("ll2-state", format_args!("cid {cid} has no Tx queue"))),
        }
    }

    /// Posts random entries on each receive queue, of the types that use up no buffer.
    pub fn post_garbage(&mut self, chip: &mut Chip, random: &mut fastrand::Rng) -> Result {
        for queue in self.rx.values_mut() {
            let flush = [CORE_RX_CQE_TYPE_SLOW_PATH, CORE_RAMROD_RX_QUEUE_FLUSH];
            for start in [flush, [u8::MAX; 2]] {
                let mut cqe = CoreRxCqeUnion::default();
                random.fill(&mut cqe);
                cqe[..start.len()].copy_from_slice(&start);
                chip.count("ll2-garbage");
                queue.complete(chip, cqe)?;
            }
        }
        Ok(())
    }

    /// Posts an earlier entry on each receive queue, and takes no buffer for it.
    pub fn post_again(&mut self, chip: &mut Chip, age: Age) -> Result {
        for queue in self.rx.values_mut() {
            if let Some(cqe) = queue.history.recall(age) {
                chip.count("entries-repeated");
                queue.complete(chip, cqe)?;
            }
        }
        Ok(())
    }

    pub fn alive(&self) -> Vec<String> {
        let rx = self
            .rx
            .keys()
            .map(|cid| format!("LL2 Rx queue of cid {cid}"));
        let tx = self
            .tx
            .keys()
            .map(|cid| format!("LL2 Tx queue of cid {cid}"));
        rx.chain(tx).collect()
    }
}

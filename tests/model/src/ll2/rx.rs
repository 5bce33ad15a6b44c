// SPDX-License-Identifier: GPL-2.0-only

//! The receive side of an LL2 connection.

use qed_hsi::common::MAX_NUM_LL2_RX_RAM_QUEUES;
use qed_hsi::iro::IRO_TSTORM_LL2_RX_PRODS_GTT;
use qed_hsi::ll2::*;

use super::StatusIndex;
use crate::bad_entry::History;
use crate::chip::{Chip, PAGE_SIZE};
use crate::grc::Storm;
use crate::memory::Rights;
use crate::rdma::ring::{self, Ring};
use crate::require;
use crate::resources::Resource;
use crate::violation::Result;

/// The last descriptor of each page links to the next page, and takes an index like the others.
const BDS_PER_PAGE: u16 = (PAGE_SIZE as usize / size_of::<CoreRxBdUnion>()) as u16;

enum Producer {
    /// The host stores it at this address in storm RAM.
    InRam(u32),
    ByDoorbell(u16),
}

pub struct RxQueue {
    config: CoreRxStartRamrodData,
    status_index: StatusIndex,
    producer: Producer,
    page: u64,
    consumed: u16,
    completions: Ring,
    completed: u64,
    pub(super) history: History<CoreRxCqeUnion>,
}

impl RxQueue {
    pub(super) fn start(chip: &mut Chip, data: &CoreRxStartRamrodData) -> Result<Self> {
        let id = u32::from(data.queue_id);
        let producer = match id.checked_sub(MAX_NUM_LL2_RX_RAM_QUEUES) {
            Some(context) => {
                chip.granted(Resource::Ll2ContextQueue, context)?;
                Producer::ByDoorbell(0)
            }
            None => {
                chip.granted(Resource::Ll2RamQueue, id)?;
                let address = Storm::T.ram(IRO_TSTORM_LL2_RX_PRODS_GTT.at(id));
                if data.zero_prod_flg != 0 {
                    chip.grc.set(address, 0);
                }
                Producer::InRam(address)
            }
        };
        check_completion(chip, data.complete_event_flg, data.complete_cqe_flg)?;
        chip.check_mapped(data.bd_base.get(), PAGE_SIZE as usize, Rights::READ)?;
        let (pbl, pages) = (data.cqe_pbl_addr.get(), data.num_of_pbl_pages.get());
        Ok(Self {
            config: *data,
            status_index: StatusIndex::new(chip, data.sb_id.get(), data.sb_index)?,
            producer,
            page: data.bd_base.get(),
            consumed: 0,
            completions: Ring::new(chip, pbl, pages, Rights::WRITE)?,
            completed: 0,
            history: History::default(),
        })
    }

    pub(super) fn check_stop(&self, chip: &Chip, data: &CoreRxStopRamrodData) -> Result {
        require!(
            chip,
            data.queue_id == self.id(),
            "ll2-state",
            "Rx queue {} is stopped as queue {}",
            self.id(),
            data.queue_id
        );
        check_completion(chip, data.complete_event_flg, data.complete_cqe_flg)?;
        self.completions.check_mapped(chip)
    }

    pub fn id(&self) -> u8 {
        self.config.queue_id
    }

    /// The data of the ramrod that started the queue.
    pub fn config(&self) -> &CoreRxStartRamrodData {
        &self.config
    }

    pub(super) fn doorbell(&mut self, chip: &Chip, producers: CoreLl2RxProd) -> Result {
        let Producer::ByDoorbell(producer) = &mut self.producer else {
            let detail = format!("Rx queue {} has its producers in RAM", self.id());
            return Err(chip.violation("ll2-state", detail));
        };
        *producer = producer.wrapping_add(ring::advance(*producer, producers.bd_prod.get()));
        Ok(())
    }

    /// Takes the next buffer, which must then be given back with [`Self::complete`].
    pub fn take_buffer(&mut self, chip: &mut Chip) -> Result<Option<CoreRxBdWithBuffLen>> {
        let produced = match self.producer {
            Producer::InRam(address) => chip.grc.load::<CoreLl2RxProd>(address).bd_prod.get(),
            Producer::ByDoorbell(produced) => produced,
        };
        let entry = |page: u64, index: u16| {
            page + u64::from(index % BDS_PER_PAGE) * size_of::<CoreRxBdUnion>() as u64
        };
        if self.consumed != produced && self.consumed % BDS_PER_PAGE == BDS_PER_PAGE - 1 {
            self.page = chip.read(entry(self.page, self.consumed))?;
            self.consumed = self.consumed.wrapping_add(1);
        }
        if self.consumed == produced {
            chip.count("ll2-dropped");
            return Ok(None);
        }
        let buffer = chip.read(entry(self.page, self.consumed))?;
        self.consumed = self.consumed.wrapping_add(1);
        chip.count("ll2-received");
        Ok(Some(buffer))
    }

    pub fn complete(&mut self, chip: &mut Chip, cqe: CoreRxCqeUnion) -> Result {
        self.completions.write(chip, self.completed, &cqe)?;
        self.history.note(cqe);
        self.completed += 1;
        self.status_index.publish(chip, self.completed as u16);
        Ok(())
    }
}

fn check_completion(chip: &Chip, by_event: u8, by_cqe: u8) -> Result {
    require!(
        chip,
        by_event != 0 && by_cqe == 0,
        "ll2-state",
        "an Rx ramrod must ask to be completed on the event queue alone"
    );
    Ok(())
}

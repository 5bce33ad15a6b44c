// SPDX-License-Identifier: GPL-2.0-only

//! Completion notification queues (CNQs): each entry tells the host that an armed CQ has a CQE.

use qed_hsi::common::PIS_PER_SB;
use qed_hsi::iro::IRO_USTORM_COMMON_QUEUE_CONS_GTT;
use qed_hsi::queue::RdmaCnqe;
use qed_hsi::rdma::RdmaCnqParams;

use super::ring::Ring;
use crate::bad_entry::History;
use crate::chip::Chip;
use crate::grc::Storm;
use crate::memory::Rights;
use crate::require;
use crate::resources::Resource;
use crate::violation::Result;

pub struct Cnq {
    ring: Ring,
    status_block: u16,
    slot: u8,
    /// Where in the register space the host stores its consumer.
    consumer: u32,
    produced: u64,
    pub history: History<u64>,
}

impl Cnq {
    pub fn new(chip: &mut Chip, params: &RdmaCnqParams) -> Result<Self> {
        let (status_block, zone) = (params.sb_num.get(), params.queue_zone_num.get());
        chip.granted(Resource::StatusBlock, status_block)?;
        chip.granted(Resource::L2Queue, zone)?;
        require!(
            chip,
            u32::from(params.sb_index) < PIS_PER_SB,
            "ring-layout",
            "a CNQ reports in slot {} of its status block",
            params.sb_index
        );
        let consumer = Storm::U.ram(IRO_USTORM_COMMON_QUEUE_CONS_GTT.at(zone.into()));
        chip.grc.store(consumer, &0u16);
        let (pbl, pages) = (params.pbl_base_addr.get(), params.num_pbl_pages.into());
        Ok(Self {
            ring: Ring::new(chip, pbl, pages, Rights::WRITE)?,
            status_block,
            slot: params.sb_index,
            consumer,
            produced: 0,
            history: History::default(),
        })
    }

    pub fn check_mapped(&self, chip: &Chip) -> Result {
        self.ring.check_mapped(chip)
    }

    pub fn post(&mut self, chip: &mut Chip, cq_handle: u64) -> Result {
        let unread = (self.produced as u16).wrapping_sub(chip.grc.load(self.consumer));
        require!(
            chip,
            u64::from(unread) < self.ring.capacity::<RdmaCnqe>(),
            "cnq-overrun",
            "the host's consumer is {unread} entries behind"
        );
        self.history.note(cq_handle);
        let cq_handle = cq_handle.into();
        self.ring
            .write(chip, self.produced, &RdmaCnqe { cq_handle })?;
        self.produced += 1;
        chip.publish(self.status_block, self.slot, self.produced as u16);
        chip.count("cq-notifications");
        Ok(())
    }
}

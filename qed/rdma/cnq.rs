// SPDX-License-Identifier: GPL-2.0-only

//! CNQs (completion notification queues). Each vector has one, which lists the armed CQs that have
//! new CQEs.

use super::{Handle, Handlers, RdmaResources};
use crate::{
    hw::Hw,
    init::LINE_SIZE,
    irq::{Interrupts, Purpose, StatusBlock},
    ring::{Cursor, Paging, Ring},
};
use kbase::{dev_err_ratelimited, irq::BhHandler};
use kernel::{
    new_spinlock_irq,
    prelude::*,
    sync::{Arc, SpinLockIrq},
};
use qed_hsi::{
    init::GTT_BAR0_MAP_REG_USDM_RAM,
    iro::IRO_USTORM_COMMON_QUEUE_CONS_GTT,
    rdma::{RdmaCloseFuncRamrodData, RdmaCnqParams, RdmaInitFuncRamrodData},
};
use qed_ops::CqEvents;

const ENTRIES: usize = 16384;
/// Entries handled in one go, with interrupts off.
const BUDGET: usize = 16;
/// The slot of the status block that holds the producer.
const PRODUCER_SLOT: u8 = 3;

#[pin_data]
struct Cnq {
    hw: Arc<Hw>,
    cqs: Arc<Handlers<dyn CqEvents>>,
    block: StatusBlock,
    ring: Ring<[u8; 8]>,
    /// Where the device reads the consumer. Ethernet uses other bytes of the same zones.
    queue_zone: u16,
    #[pin]
    consumer: SpinLockIrq<Cursor>,
}

impl BhHandler for Cnq {
    /// Serves the first entries in the interrupt. From a softirq, a handler that wakes a thread and
    /// one that raises a softirq would leave the second to ksoftirqd, at the cost of two task
    /// switches.
    fn hard(&self) -> bool {
        self.block.mask();
        self.bottom_half()
    }

    fn bottom_half(&self) -> bool {
        let mut consumer = self.consumer.lock();
        self.block.update();
        let producer = self.block.slot(PRODUCER_SLOT);
        let pending = self.ring.pending(*consumer, producer).unwrap_or_else(|| {
            dev_err_ratelimited!(self.hw.dev(), "impossible CNQ producer {}\n", producer);
            0
        });
        for _ in 0..pending.min(BUDGET) {
            let handle = Handle::from_bytes(self.ring.pop(&mut consumer));
            self.cqs.call(handle, |events| events.completion());
        }
        if pending > 0 {
            let zone = IRO_USTORM_COMMON_QUEUE_CONS_GTT.at(self.queue_zone.into());
            self.hw
                .bar_write16(GTT_BAR0_MAP_REG_USDM_RAM + zone, consumer.index());
        }
        if pending <= BUDGET {
            self.block.unmask();
        }
        pending > BUDGET
    }
}

/// All of a function's CNQs. They must outlive the firmware's run.
pub(crate) struct Cnqs {
    interrupts: Arc<Interrupts>,
    queues: KVec<Arc<Cnq>>,
    first: u8,
}

impl Drop for Cnqs {
    fn drop(&mut self) {
        self.interrupts.disconnect_rdma();
    }
}

impl Cnqs {
    pub(crate) fn new(rdma: &RdmaResources) -> Result<Self> {
        let function = &rdma.function;
        let (hw, resources) = (&function.hw, &function.info.resources);
        let mut this = Self {
            interrupts: function.irq.clone(),
            queues: KVec::new(),
            first: resources.cnqs.absolute(0)?.try_into()?,
        };
        for index in 0..rdma.attributes.vectors.into() {
            let cnq = try_pin_init!(Cnq {
                hw: hw.clone(),
                cqs: rdma.cqs.clone(),
                block: function.irq.status_block(Purpose::Rdma(index))?,
                ring: Ring::new(&hw.dma, ENTRIES, Paging::Pbl)?,
                queue_zone: resources.l2_queues.absolute(index)?.try_into()?,
                consumer <- new_spinlock_irq!(Cursor::default()),
            });
            let cnq = Arc::pin_init(cnq, GFP_KERNEL)?;
            this.queues.push(cnq.clone(), GFP_KERNEL)?;
            function.irq.connect_rdma(index, cnq.block.vector(), cnq)?;
        }
        Ok(this)
    }

    /// Fills in the part of the start ramrod that both protocols share.
    pub(crate) fn describe(
        &self,
        rdma: &RdmaResources,
        start: &mut RdmaInitFuncRamrodData,
    ) -> Result {
        let contexts = &rdma.function.contexts;
        let header = &mut start.params_header;
        header.cnq_start_offset = self.first;
        header.num_cnqs = self.queues.len().try_into()?;
        // XRC queues have the first ids and the first page of context memory.
        header.first_reg_srq_id = u16::try_from(contexts.layout.xrc_srq_count())?.into();
        header.reg_srq_base_addr = LINE_SIZE.into();
        for (params, cnq) in start.cnq_params.iter_mut().zip(&self.queues) {
            *params = RdmaCnqParams {
                sb_num: cnq.block.id().into(),
                sb_index: PRODUCER_SLOT,
                num_pbl_pages: cnq.ring.pages().try_into()?,
                pbl_base_addr: cnq.ring.pbl().get().into(),
                queue_zone_num: cnq.queue_zone.into(),
                ..Default::default()
            };
        }
        Ok(())
    }

    /// The data of the stop ramrod.
    pub(crate) fn close_command(&self) -> RdmaCloseFuncRamrodData {
        RdmaCloseFuncRamrodData {
            cnq_start_offset: self.first,
            num_cnqs: self.queues.len() as u8,
            ..Default::default()
        }
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! CNQs (completion notification queues). Each vector has one, which lists the armed CQs that have
//! new CQEs.

use super::{Handle, Handlers, RdmaResources};
use crate::{
    hw::Hw,
    init::LINE_SIZE,
    irq::{Interrupts, Purpose, StatusBlock},
    ring::{Paging, Ring},
};
use core::sync::atomic::{AtomicBool, AtomicU16, Ordering};
use kbase::{dev_err_ratelimited, irq::BhHandler};
use kernel::{prelude::*, sync::Arc};
use qed_hsi::{
    init::GTT_BAR0_MAP_REG_USDM_RAM,
    iro::IRO_USTORM_COMMON_QUEUE_CONS_GTT,
    rdma::{RdmaCloseFuncRamrodData, RdmaCnqParams, RdmaInitFuncRamrodData},
};
use qed_ops::CqEvents;

const ENTRIES: usize = 16384;
/// Entries handled in one go.
const BUDGET: u16 = 16;
/// The slot of the status block that holds the producer.
const PRODUCER_SLOT: u8 = 3;

struct Cnq {
    hw: Arc<Hw>,
    cqs: Arc<Handlers<dyn CqEvents>>,
    block: StatusBlock,
    ring: Ring<[u8; 8]>,
    /// Where the device reads the consumer. Ethernet uses other bytes of the same zones.
    queue_zone: u16,
    /// The interrupt has left the queue to the softirq. Only the one that has it uses `consumer`.
    is_deferred: AtomicBool,
    consumer: AtomicU16,
}

impl Cnq {
    /// Says whether entries remain.
    #[inline(always)]
    fn serve(&self) -> bool {
        self.block.update();
        let (producer, mut consumer) = (
            self.block.slot(PRODUCER_SLOT),
            self.consumer.load(Ordering::Relaxed),
        );
        let mut pending = producer.wrapping_sub(consumer);
        if usize::from(pending) > ENTRIES {
            self.complain(producer);
            pending = 0;
        }
        for _ in 0..pending.min(BUDGET) {
            let entry = self
                .ring
                .memory()
                .word(usize::from(consumer) % ENTRIES)
                .unwrap_or(0);
            consumer = consumer.wrapping_add(1);
            self.cqs
                .call(Handle::from_bytes(entry.to_ne_bytes()), |events| {
                    events.completion()
                });
        }
        if pending > 0 {
            self.consumer.store(consumer, Ordering::Relaxed);
            let zone = IRO_USTORM_COMMON_QUEUE_CONS_GTT.at(self.queue_zone.into());
            self.hw
                .bar_write16(GTT_BAR0_MAP_REG_USDM_RAM.wrapping_add(zone), consumer);
        }
        self.is_deferred.store(pending > BUDGET, Ordering::Release);
        if pending <= BUDGET {
            self.block.unmask();
        }
        pending > BUDGET
    }

    #[cold]
    #[inline(never)]
    fn complain(&self, producer: u16) {
        dev_err_ratelimited!(self.hw.dev(), "impossible CNQ producer {}\n", producer);
    }
}

impl BhHandler for Cnq {
    /// Serves the first entries in the interrupt. From a softirq, a handler that wakes a thread and
    /// one that raises a softirq would leave the second to ksoftirqd, at the cost of two task
    /// switches.
    fn hard(&self) -> bool {
        // If there is news, the chip interrupts again when the softirq unmasks.
        if self.is_deferred.load(Ordering::Acquire) {
            return false;
        }
        self.block.mask();
        self.serve()
    }

    fn bottom_half(&self) -> bool {
        self.is_deferred.load(Ordering::Acquire) && self.serve()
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
            let cnq = Cnq {
                hw: hw.clone(),
                cqs: rdma.cqs.clone(),
                block: function.irq.status_block(Purpose::Rdma(index))?,
                ring: Ring::new(&hw.dma, ENTRIES, Paging::Pbl)?,
                queue_zone: resources.l2_queues.absolute(index)?.try_into()?,
                is_deferred: AtomicBool::new(false),
                consumer: AtomicU16::new(0),
            };
            let cnq = Arc::new(cnq, GFP_KERNEL)?;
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

// SPDX-License-Identifier: GPL-2.0-only

//! Interrupts.
//!
//! The chip reports progress in status blocks, one for each MSI-X vector. Vector 0 is the slow
//! path: ramrod completions, LL2 and attentions. Ethernet queues take the next vectors and RDMA
//! the rest.

mod attention;
mod errors;
mod indexes;
mod slow_path;
mod status_block;

use kbase::irq::{BhHandler, Irq, Vectors};
use kernel::{
    new_mutex,
    prelude::*,
    sync::{Arc, Mutex},
};

use crate::{
    hw::{igu::BlockId, Hw},
    ids::IdPool,
    mcp::Info,
};
use indexes::Indexes;

pub(crate) use attention::AttentionHandler;
pub(crate) use errors::BLOCKED_DMA_LATCH;
pub(crate) use indexes::{IndexHandler, SbIndex};
pub(crate) use slow_path::SlowPath;
pub(crate) use status_block::StatusBlock;

/// Which status block is wanted.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    /// A channel, with the resolutions of its two timers.
    Ethernet(u32, [u32; 2]),
    Rdma(u32),
}

/// The function's vectors and status blocks.
#[pin_data]
pub(crate) struct Interrupts {
    hw: Arc<Hw>,
    /// Two engines take these in turn.
    pub(crate) vectors: Arc<Vectors>,
    engines: u32,
    /// The blocks on vectors 1 and up, and which of them are taken.
    blocks: KVec<BlockId>,
    taken: IdPool,
    ethernet_blocks: u32,
    pub(crate) rdma_blocks: u32,
    pub(crate) default_block: StatusBlock,
    #[pin]
    indexes: Indexes,
    /// Kept here, so that the next load need not wait for the RDMA layer to let go of this one.
    #[pin]
    rdma_irqs: Mutex<KVec<Irq>>,
}

impl Interrupts {
    /// A second engine shares the vectors of the `lead`.
    pub(crate) fn new(hw: &Arc<Hw>, info: &Info, lead: Option<&Self>) -> Result<Arc<Self>> {
        let engines = info.identity.engines();
        let fewest = 2 * engines;
        let most = if knet::is_kdump_kernel() {
            fewest
        } else {
            (1 + info.l2_queues + info.cnqs) * engines
        };
        let allocate = || {
            let vectors = Vectors::alloc(&hw.pci, fewest, most).inspect_err(|error| {
                dev_err!(hw.dev(), "cannot get {fewest} MSI-X vectors: {error:?}\n")
            })?;
            Ok::<_, Error>(Arc::new(vectors, GFP_KERNEL)?)
        };
        let vectors = lead.map_or_else(allocate, |lead| Ok(lead.vectors.clone()))?;
        // If vectors are short, Ethernet's come first, as with the C driver.
        let usable = (vectors.len() / engines - 1).min(info.l2_queues + info.cnqs);
        let rdma_blocks = info.cnqs.min(match usable.saturating_sub(info.l2_queues) {
            // The C driver would go without RDMA here.
            0 => usable / 2,
            left => left,
        });

        hw.note(fmt!("vectors={}", usable + 1));

        let mut blocks = KVec::new();
        blocks.extend_from_slice(&info.igu.blocks, GFP_KERNEL)?;
        let this = try_pin_init!(Self {
            hw: hw.clone(),
            vectors, engines, blocks,
            taken: IdPool::new(0..usable)?,
            ethernet_blocks: usable - rdma_blocks,
            rdma_blocks,
            default_block: StatusBlock::new(hw, info.igu.default_block, None)?,
            indexes <- Indexes::new(),
            rdma_irqs <- new_mutex!(KVec::new()),
        });
        Arc::pin_init(this, GFP_KERNEL)
    }

    /// The function's number for the engine's MSI-X vector `own`.
    pub(crate) fn vector(&self, own: u32) -> u32 {
        own * self.engines + u32::from(!self.hw.is_lead())
    }

    /// Sends `vector` to the handler of the CNQ `index`.
    pub(crate) fn connect_rdma(&self, index: u32, vector: u32, cnq: Arc<dyn BhHandler>) -> Result {
        let mut irqs = self.rdma_irqs.lock();
        let name = self.hw.pci.name();
        let irq = self.vectors.request_bh(
            self.vector(vector),
            fmt!("qedr{}@pci:{}", index, name),
            cnq,
        )?;
        irq.set_affinity_hint(index);
        Ok(irqs.push(irq, GFP_KERNEL)?)
    }

    pub(crate) fn disconnect_rdma(&self) {
        self.rdma_irqs.lock().clear();
    }

    /// Frees the vectors once Ethernet and the slow path are gone, whoever still holds the load.
    pub(crate) fn release(&self) {
        self.vectors.release();
        self.disconnect_rdma();
    }

    /// The blocks that Ethernet has now, and would still have after a reload with RDMA.
    pub(crate) fn lasting_ethernet_blocks(&self) -> u32 {
        let half = (self.ethernet_blocks + self.rdma_blocks).div_ceil(2);
        self.ethernet_blocks.min(half)
    }

    /// Sets a status block up. Fails with `EBUSY` if it is in use.
    pub(crate) fn status_block(&self, purpose: Purpose) -> Result<StatusBlock> {
        let (index, resolutions) = match purpose {
            Purpose::Ethernet(index, timers) if index < self.ethernet_blocks => (index, timers),
            Purpose::Rdma(index) if index < self.rdma_blocks => {
                (self.ethernet_blocks + index, [0; 2])
            }
            _ => return Err(EINVAL),
        };
        let block = *self.blocks.get(index as usize).ok_or(EINVAL)?;
        let status = StatusBlock::new(&self.hw, block, Some(self.taken.claim(index)?))?;
        block
            .configure(&self.hw, status.memory.addr(), resolutions)
            .map(|()| status)
    }
}

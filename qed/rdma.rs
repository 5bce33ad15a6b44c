// SPDX-License-Identifier: GPL-2.0-only

//! What RoCE and iWARP share: ids, completion queues, keys, shared receive queues and doorbells.

mod attributes;
mod cnq;
mod cq;
mod handlers;
mod pending_cids;
mod pools;
mod srq;
mod tid;

pub(crate) use attributes::IWARP_SPARE_CIDS;
pub(crate) use cnq::Cnqs;
pub(crate) use cq::CqParams;

pub(crate) use handlers::{Handle, Handlers, Registration};

pub(crate) use pending_cids::PendingCids;
pub(crate) use pools::{Limits, Pools};
pub(crate) use srq::{FirmwareSrq, SrqParams};
pub(crate) use tid::TidParams;

use crate::{
    counters::counters,
    function::Function,
    hw::Cid,
    ids::{Id, IdPool},
    init::Element,
};
use kbase::dma::Coherent;
use kernel::{
    alloc::flags::GFP_KERNEL_ACCOUNT,
    prelude::*,
    sync::{
        atomic::{Acquire, Atomic, Release},
        Arc,
    },
};
use qed_hsi::{
    iro::{IRO_PSTORM_RDMA_QUEUE_STAT, IRO_TSTORM_RDMA_QUEUE_STAT},
    rdma::*,
    reg::{BAR0_MAP_REG_PSDM_RAM, BAR0_MAP_REG_TSDM_RAM},
    spq::{RdmaRcvStats, RdmaSentStats},
};
use qed_ops::{CqEvents, CqId, DeviceAttributes, QpEvents, SrqEvent, SrqEvents, SrqId};

/// The resources of one run of the RDMA firmware. Every live object holds a reference.
pub(crate) struct RdmaResources {
    pub(crate) function: Arc<Function>,
    pub(crate) attributes: DeviceAttributes,
    /// The first CID of the protocol. CQs and QPs count from it independently.
    first_cid: u32,
    /// The CIDs of QPs and TCP connections.
    pub(crate) cids: IdPool,
    /// The CIDs of destroyed objects that the firmware has yet to let go of.
    pub(crate) pending_cids: PendingCids,
    /// By the index of the QP's first CID.
    pub(crate) qps: Arc<Handlers<dyn QpEvents>>,
    pub(crate) cqs: Arc<Handlers<dyn CqEvents>>,
    srqs: Arc<Handlers<dyn SrqEvents>>,
    /// Takes the results of teardown ramrods, which must not depend on an allocation.
    pub(crate) discard: Coherent,
    /// The statistics counter of all QPs.
    pub(crate) stats_id: u8,
    /// The toggle bit that each CQ's ICID last had. It must flip each time the ICID is reused.
    cq_toggles: KVVec<Atomic<bool>>,
    /// The connections below this index have their context memory.
    backed_connections: Atomic<u32>,
}

impl RdmaResources {
    pub(crate) fn new(function: &Arc<Function>, pools: &Pools) -> Result<Arc<Self>> {
        let (contexts, attributes) = (&function.contexts, pools.limits.attributes);
        let cid_count = pools.cids.end();
        // The firmware loads the reserved key's context, though the key is never registered.
        contexts.ensure(Element::Task(RDMA_RESERVED_LKEY))?;

        let mut cq_toggles = KVVec::with_capacity(attributes.max_cq as usize, GFP_KERNEL)?;
        for _ in 0..attributes.max_cq {
            cq_toggles.push(Atomic::new(false), GFP_KERNEL)?;
        }
        let rdma = Self {
            function: function.clone(),
            first_cid: pools.limits.cids.start,
            cids: pools.cids.clone(),
            pending_cids: PendingCids::new(&function.hw, cid_count)?,
            qps: Handlers::new(cid_count)?,
            cqs: Handlers::new(attributes.max_cq)?,
            srqs: Handlers::new(contexts.layout.srq_count())?,
            discard: function.hw.dma.alloc(size_of::<u64>())?,
            stats_id: function.info.resources.rdma_stats.absolute(0)?.try_into()?,
            cq_toggles,
            backed_connections: Atomic::new(0),
            attributes,
        };
        Ok(Arc::new(rdma, GFP_KERNEL)?)
    }

    /// The CID at `index` in the protocol's range.
    pub(crate) fn cid(&self, index: u32) -> Cid {
        Cid(self.first_cid + index)
    }

    /// The inverse of [`RdmaResources::cid`] for a value from the device, which may put the
    /// function's id in the upper half.
    pub(crate) fn index_of(&self, cid: u32) -> Option<u32> {
        (cid & 0xffff).checked_sub(self.first_cid)
    }

    /// A CID together with the function's id, as ramrods name other contexts.
    pub(crate) fn qualified(&self, cid: Cid) -> u32 {
        (u32::from(self.function.hw.id.opaque) << 16) | cid.0
    }

    pub(crate) fn qualified_cq(&self, cq: CqId) -> u32 {
        self.qualified(Cid(cq.0.into()))
    }

    pub(crate) fn qualified_srq(&self, srq: SrqId) -> RdmaSrqId {
        RdmaSrqId {
            srq_idx: srq.0.into(),
            opaque_fid: self.function.hw.id.opaque.into(),
        }
    }

    /// Frees a CID that the firmware has let go of.
    pub(crate) fn release_cid(&self, cid: u32) {
        self.index_of(cid)
            .inspect(|&index| self.pending_cids.release(index));
    }

    /// Takes `count` adjacent CIDs and backs their contexts with memory.
    pub(crate) fn take_cids(&self, count: u32) -> Result<Arc<Id>> {
        let id = self.cids.alloc_run(count).map_err(|_| ENOMEM)?;
        self.back_connections_up_to(id.get() + count - 1)?;
        Ok(Arc::new(id, GFP_KERNEL_ACCOUNT)?)
    }

    /// Gives context memory to the connection at `last`, and to all below it.
    ///
    /// The parser accepts packets for every CID below the highest in use. Those of dead QPs are
    /// among them, and their peers go on sending.
    pub(crate) fn back_connections_up_to(&self, last: u32) -> Result {
        for index in self.backed_connections.load(Acquire)..=last {
            let element = Element::Connection(self.cid(index));
            self.function.contexts.ensure(element)?;
            // A race may lower the count; some contexts are then only checked again.
            self.backed_connections.store(index + 1, Release);
        }
        Ok(())
    }

    /// Fails with `EIO` if the CQ has died with an earlier run.
    pub(crate) fn check_cq(&self, cq: CqId) -> Result {
        let index = self.index_of(cq.0.into()).ok_or(EINVAL)?;
        self.cqs.has(index).then_some(()).ok_or(EIO)
    }

    /// Fails with `EIO` if the SRQ has died with an earlier run.
    pub(crate) fn check_srq(&self, srq: SrqId) -> Result {
        self.srqs.has(srq.0.into()).then_some(()).ok_or(EIO)
    }

    /// Reports an event whose data holds the id of a shared receive queue.
    pub(crate) fn report_srq(&self, data: [u8; 8], event: SrqEvent) {
        let [low, high, ..] = data;
        let id = u16::from_le_bytes([low, high]);
        self.srqs.call_at(id.into(), |events| events.event(event));
    }
}

counters! {
    TRAFFIC: &CStr,
    fn traffic(rdma: &RdmaResources) {
        let (hw, id) = (&rdma.function.hw, rdma.stats_id.into());
        let sent: RdmaSentStats =
            hw.read_struct(BAR0_MAP_REG_PSDM_RAM + IRO_PSTORM_RDMA_QUEUE_STAT.at(id));
        let received: RdmaRcvStats =
            hw.read_struct(BAR0_MAP_REG_TSDM_RAM + IRO_TSTORM_RDMA_QUEUE_STAT.at(id));
    }
    c"tx_bytes" = sent.sent_bytes,
    c"tx_packets" = sent.sent_pkts,
    c"rx_bytes" = received.rcv_bytes,
    c"rx_packets" = received.rcv_pkts,
}

/// Takes an id. Verbs report a used-up resource as `ENOMEM`.
pub(crate) fn take(pool: &IdPool) -> Result<Id> {
    pool.alloc()
        .map_err(|_| kbase::refuse!(ENOMEM, "all {} ids are in use", pool.end()))
}

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../tests/kunit/rdma_handlers.rs"]
mod tests;

// SPDX-License-Identifier: GPL-2.0-only

//! The port as a whole: what all verbs objects share, and the limits that they keep to.

use crate::{
    bar::Bar,
    doorbell::{Doorbell, Doorbells, Kind, Record},
    quota::Quotas,
};
use kbase::{
    registry::{Members, Registered, Registry},
    work::{Queue, Work, Worker},
};
use kernel::{
    new_spinlock,
    prelude::*,
    sync::{Arc, SetOnce},
    time::Delta,
};
use krdma::{DeviceEvent, DeviceHandle, Mtu};
use qed_hsi::{
    rdma::{RDMA_MAX_SGE_PER_RQ_WQE, RDMA_RING_PAGE_SIZE},
    roce::ROCE_REQ_MAX_SINGLE_SQ_WQE_SIZE,
};
use qed_ops::{DeviceAttributes, Dpi, PortEvent, RdmaOps, Transport};

/// The most pages in a fast registration: the largest PBL of one level. No driver has made two
/// levels work.
pub(crate) const MAX_FAST_PAGES: u32 = 8192;

/// The most SGEs in a send or a receive WQE.
pub(crate) const MAX_SGE: u32 = RDMA_MAX_SGE_PER_RQ_WQE;

/// The wait for memory to come back.
const RETRY: Delta = Delta::from_millis(100);

/// A queue that has a part in a restart of the firmware.
pub(crate) trait Restartable: Send + Sync {
    /// The firmware has stopped, so the driver has to flush what it leaves behind. Does not sleep.
    fn flush_all(&self) {}

    /// Follows that in a job, for a queue that needs memory to go on flushing.
    fn start_job(self: Arc<Self>) -> Result {
        Ok(())
    }

    /// The queue is about to be made again, and will begin at the start of its ring. Does not sleep.
    fn rewind(&self) {}
}

pub(crate) struct Adapter {
    /// The DPI of kernel consumers.
    pub(crate) dpi: Arc<Dpi>,
    /// Raises the events that `ib_drain_qp` waits for, which storage needs when memory is short.
    pub(crate) flushes: Queue,
    pub(crate) doorbells: Arc<Doorbells>,
    _record_watcher: Worker,
    job_starter: Worker,
    pub(crate) cqs: Registry<dyn Restartable>,
    pub(crate) srqs: Registry<dyn Restartable>,
    /// The demux, and the UD QPs of processes.
    pub(crate) datagram_queues: Registry<dyn Restartable>,
    pub(crate) bar: Arc<Bar>,
    /// Set once the device is registered.
    pub(crate) consumers: SetOnce<DeviceHandle>,
    pub(crate) quotas: Quotas,
    pub(crate) limits: DeviceAttributes,
    pub(crate) ops: Arc<dyn RdmaOps>,
}

impl Adapter {
    /// Takes the queues, and the consumers, through each stop and start of the firmware.
    pub(crate) fn follow(&self, event: PortEvent) {
        let report = |event| {
            self.consumers
                .as_ref()
                .into_iter()
                .for_each(|all| all.event(event))
        };
        let netdev = self.ops.netdev();
        match event {
            PortEvent::DoorbellsLost => self.doorbells.recover(),
            PortEvent::Stopping => self.bar.stop(),
            PortEvent::Stopped => {
                self.doorbells.forget_dead_queues();
                self.cqs.for_each(|cq| cq.flush_all());
                self.job_starter.schedule();
                self.datagram_queues.for_each(|queue| queue.flush_all());
                report(DeviceEvent::Fatal);
            }
            PortEvent::Starting => {
                // CQs first, so that no old CQE can complete a receive that is posted again.
                self.cqs.for_each(|cq| cq.rewind());
                self.srqs.for_each(|srq| srq.rewind());
                self.datagram_queues.for_each(|queue| queue.rewind());
            }
            PortEvent::Started => {
                // This arms again the CQs that were armed.
                self.doorbells.recover();
                self.bar.start();
            }
            // The core has seen the carrier come back, perhaps before the port could take verbs.
            PortEvent::Ready if netdev.is_running() && netdev.has_carrier() => {
                report(DeviceEvent::PortActive)
            }
            PortEvent::Ready => {}
        }
    }

    pub(crate) fn new(ops: Arc<dyn RdmaOps>, bar: Arc<Bar>) -> Result<Self> {
        let mut limits = *ops.attributes();
        // Consumers expect powers of two, and offer a peer their own depth as its limit.
        limits.max_ord = 1 << limits.max_ord.checked_ilog2().ok_or(EINVAL)?;
        limits.max_ird = limits.max_ird.min(limits.max_ord);
        // libqedr sets aside the largest WQE for each request, and iWARP's rings are short.
        let send_bytes = limits.max_sq_pages.saturating_mul(RDMA_RING_PAGE_SIZE);
        let send_requests = send_bytes / ROCE_REQ_MAX_SINGLE_SQ_WQE_SIZE;
        limits.max_wqe = limits.max_wqe.min(send_requests);
        let (doorbells, _record_watcher) = Doorbells::new()?;
        let cqs = Registry::<dyn Restartable>::new(new_spinlock!(Members::default()))?;
        let job_starter = Work::new(&Queue::system())?.attach(cqs.clone(), |cqs| {
            cqs.iter()
                .try_for_each(Restartable::start_job)
                .err()
                .map(|_| RETRY)
        })?;
        Ok(Self {
            dpi: Arc::new(ops.alloc_dpi()?, GFP_KERNEL)?,
            flushes: Queue::for_reclaim(c"qedr_rs_flushes")?,
            doorbells,
            _record_watcher,
            job_starter,
            cqs,
            srqs: Registry::new(new_spinlock!(Members::default()))?,
            datagram_queues: Registry::new(new_spinlock!(Members::default()))?,
            bar,
            consumers: SetOnce::new(),
            quotas: Quotas::new(&limits)?,
            limits,
            ops,
        })
    }

    /// A doorbell that the driver rings.
    pub(crate) fn doorbell(&self, kind: Kind, icid: u16) -> Result<Registered<Doorbell>> {
        Doorbell::new(
            &self.doorbells,
            &self.dpi,
            kind,
            icid,
            Record::Kernel(0.into()),
        )
    }

    pub(crate) fn is_roce(&self) -> bool {
        self.limits.transport == Transport::Roce
    }

    /// An SRQ has its own PBL, so iWARP's short rings do not bound it.
    pub(crate) fn max_srq_requests(&self) -> u32 {
        self.ops.attributes().max_wqe
    }

    /// What a verb that sets up a connection reports for `error`.
    ///
    /// While the firmware restarts that is `ENETDOWN`. NFS takes `EIO` as final, even on a hard
    /// mount.
    pub(crate) fn connection_error(&self, error: Error) -> Error {
        match error {
            EIO if self.ops.speed().is_none() => ENETDOWN,
            error => error,
        }
    }

    /// The largest path MTU that the link carries now.
    pub(crate) fn active_mtu(&self) -> Mtu {
        Mtu::for_ethernet(self.ops.netdev().mtu())
    }
}

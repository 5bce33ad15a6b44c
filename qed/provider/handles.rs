// SPDX-License-Identifier: GPL-2.0-only

//! The handles of `qed_ops` that have methods, and what each does once its object is dead.

use super::objects::{Firmware, Handle, Kind, Objects};
use crate::{
    hw::Hw,
    ids::Id,
    iwarp::IwarpQp,
    rdma::FirmwareSrq,
    roce::{Datagrams, OpenDatagrams, RoceQp},
};
use kernel::{alloc::flags::GFP_KERNEL_ACCOUNT, prelude::*, sync::Arc};
use qed_ops::*;

pub(super) struct SrqHandle<F>(pub(super) SrqId, pub(super) Handle<FirmwareSrq, F, SrqSpec>);

impl<F: Send + Sync> Srq for SrqHandle<F> {
    fn id(&self) -> SrqId {
        self.0
    }

    fn set_limit(&self, limit: u32) -> Result {
        self.1.with(|srq| srq.ok_or(EIO)?.set_limit(limit))
    }
}

pub(super) struct Ll2Handle<F>(
    pub(super) Arc<Datagrams>,
    pub(super) Handle<OpenDatagrams, F, ()>,
);

impl<F: Send + Sync> DatagramHandle for Ll2Handle<F> {
    fn queue(&self) -> &dyn DatagramQueue {
        &*self.0
    }

    fn wait_sent(&self) {
        self.1.with(|open| open.map(OpenDatagrams::wait_sent));
    }

    fn stop(&self) {
        self.0.keep_unsent();
        self.1.close();
    }
}

/// A connected QP dies with the firmware, which holds the state of its connection.
pub(super) struct QpHandle {
    handle: Handle<LiveQp, NoRestart, QpSpec>,
    transport: Transport,
    ids: QpIds,
    _cids: Arc<Id>,
}

type NoRestart = fn(&Firmware) -> Result<LiveQp>;

struct LiveQp {
    qp: KBox<dyn Qp>,
    cids: Arc<Id>,
    hw: Arc<Hw>,
}

impl LiveQp {
    #[inline(never)] // Its large values would share a frame with the handle's.
    fn new(firmware: &Firmware, spec: &QpSpec, events: Arc<dyn QpEvents>) -> Result<Self> {
        let rdma = &firmware.rdma;
        if let Some(send) = &spec.send {
            rdma.check_cq(send.cq)?;
        }
        match spec.receive {
            Some(ReceiveQueue::Own { cq, .. }) => rdma.check_cq(cq)?,
            Some(ReceiveQueue::Shared { srq, cq }) => {
                rdma.check_cq(cq)?;
                rdma.check_srq(srq)?;
            }
            Some(ReceiveQueue::Xrc(_)) | None => {}
        }
        let (cids, qp): (_, KBox<dyn Qp>) = match &firmware.cm {
            Some(cm) => {
                let qp = KBox::new(IwarpQp::new(cm, spec, events)?, GFP_KERNEL_ACCOUNT)?;
                (qp.id.clone(), qp)
            }
            None => {
                let qp = KBox::new(RoceQp::new(rdma, spec, events)?, GFP_KERNEL_ACCOUNT)?;
                (qp.cids.clone(), qp)
            }
        };
        Ok(Self {
            qp,
            cids,
            hw: rdma.function.hw.clone(),
        })
    }
}

impl QpHandle {
    pub(super) fn new(
        objects: &Objects,
        transport: Transport,
        spec: QpSpec,
        events: Arc<dyn QpEvents>,
    ) -> Result<Self> {
        let never: NoRestart = |_| Err(EIO);
        let handle = Handle::new(objects, Kind::Qp, false, spec, never)?;
        handle.start(objects, |firmware| {
            LiveQp::new(firmware, &handle.memory, events)
        })?;
        let (ids, _cids) = handle
            .with(|live| live.map(|live| (live.qp.ids(), live.cids.clone())))
            .ok_or(EIO)?;
        Ok(Self {
            handle,
            transport,
            ids,
            _cids,
        })
    }

    /// Runs `verb`. If the QP is dead, or dies meanwhile, the outcome is `when_dead`.
    fn run<R>(&self, when_dead: Result<R>, verb: impl FnOnce(&dyn Qp) -> Result<R>) -> Result<R> {
        self.handle.with(|live| {
            let Some(live) = live.filter(|live| !live.hw.is_halted()) else {
                return when_dead;
            };
            match verb(&*live.qp) {
                Err(_) if live.hw.is_halted() => when_dead,
                outcome => outcome,
            }
        })
    }
}

impl Qp for QpHandle {
    fn ids(&self) -> QpIds {
        self.ids
    }

    fn modify(&self, change: &QpChange) -> Result {
        // `ib_drain_qp` and `rdma_disconnect` give up if they cannot take the QP down.
        let is_taken_down = matches!(
            (change.state, self.transport),
            (Some(QpState::Error), _) | (Some(QpState::Sqd), Transport::Iwarp)
        );
        self.run(is_taken_down.then_some(()).ok_or(ENETDOWN), |qp| {
            qp.modify(change)
        })
    }

    fn query(&self) -> Result<QpStatus> {
        let failed = QpStatus {
            state: QpState::Error,
            ..Default::default()
        };
        self.run(Ok(failed), |qp| qp.query())
    }
}

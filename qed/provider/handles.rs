// SPDX-License-Identifier: GPL-2.0-only

//! Each kind of handle of `qed_ops`: what outlasts the firmware, and what the handle does when dead.

use super::objects::{Firmware, Handle, Kind, Objects, Params};
use crate::{
    hw::Hw,
    ids::Id,
    iwarp::IwarpQp,
    rdma::{CqParams, FirmwareCq, FirmwareSrq, FirmwareTid, SrqParams, TidParams},
    roce::{Datagrams, OpenDatagrams, RoceQp, RoceUdQp, UdParams},
};
use kernel::{prelude::*, sync::Arc};
use qed_ops::*;

impl Params for TidParams {
    type Live = FirmwareTid;
    const KIND: Kind = Kind::Tid;

    fn is_lasting(&self) -> bool {
        self.is_lasting
    }

    fn create(&self, firmware: &Firmware) -> Result<FirmwareTid> {
        FirmwareTid::register(&firmware.rdma, self)
    }
}

impl MemoryKey for Handle<TidParams> {
    fn key(&self) -> u32 {
        TidParams::key(self)
    }
}

impl Params for CqParams {
    type Live = FirmwareCq;
    const KIND: Kind = Kind::Cq;

    fn is_lasting(&self) -> bool {
        self.is_lasting
    }

    fn create(&self, firmware: &Firmware) -> Result<FirmwareCq> {
        FirmwareCq::create(&firmware.rdma, self)
    }
}

impl Cq for Handle<CqParams> {
    fn id(&self) -> CqId {
        self.id
    }
}

impl Params for SrqParams {
    type Live = FirmwareSrq;
    const KIND: Kind = Kind::Srq;

    fn is_lasting(&self) -> bool {
        self.is_lasting
    }

    fn create(&self, firmware: &Firmware) -> Result<FirmwareSrq> {
        FirmwareSrq::create(&firmware.rdma, self)
    }
}

impl Srq for Handle<SrqParams> {
    fn id(&self) -> SrqId {
        self.id
    }

    fn set_limit(&self, limit: u32) -> Result {
        self.with(|srq| srq.ok_or(EIO)?.set_limit(limit))
    }
}

impl Params for Arc<Datagrams> {
    type Live = OpenDatagrams;
    const KIND: Kind = Kind::Datagrams;

    fn is_lasting(&self) -> bool {
        true
    }

    fn create(&self, firmware: &Firmware) -> Result<OpenDatagrams> {
        Datagrams::open(self, &firmware.rdma.function)
    }
}

impl DatagramQueue for Handle<Arc<Datagrams>> {
    fn post_send(&self, packet: &DatagramPacket<'_>) -> Result {
        Datagrams::post_send(self, packet)
    }

    fn post_receive(&self, buffer: Fragment) -> Result {
        Datagrams::post_receive(self, buffer)
    }

    fn commit(&self) {
        Datagrams::commit(self);
    }

    fn poll_send(&self) -> bool {
        Datagrams::poll_send(self)
    }

    fn poll_receive(&self) -> Option<DatagramReceived> {
        Datagrams::poll_receive(self)
    }

    fn wait_sent(&self) {
        self.with(|open| open.map(OpenDatagrams::wait_sent));
    }

    fn stop(&self) {
        self.keep_unsent();
        self.close();
    }
}

impl Params for UdParams {
    type Live = RoceUdQp;
    const KIND: Kind = Kind::UdQp;

    fn is_lasting(&self) -> bool {
        true
    }

    fn create(&self, firmware: &Firmware) -> Result<RoceUdQp> {
        RoceUdQp::new(&firmware.rdma, self)
    }
}

impl UdQp for Handle<UdParams> {
    fn number(&self) -> QpNumber {
        self.number
    }
}

/// A connected QP dies with the firmware, which holds the state of its connection.
struct Connected(Transport);

enum FirmwareQp {
    /// Boxed, since it is several times as large.
    Roce(KBox<RoceQp>),
    Iwarp(IwarpQp),
}

struct LiveQp {
    qp: FirmwareQp,
    hw: Arc<Hw>,
}

impl LiveQp {
    fn new(firmware: &Firmware, spec: &QpSpec<'_>, events: Arc<dyn QpEvents>) -> Result<Self> {
        let rdma = &firmware.rdma;
        if let Some(send) = spec.send {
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
        Ok(Self {
            qp: match &firmware.manager {
                Some(manager) => FirmwareQp::Iwarp(IwarpQp::new(manager, spec, events)?),
                None => FirmwareQp::Roce(KBox::new(
                    RoceQp::new(rdma, spec, events)?,
                    GFP_KERNEL_ACCOUNT,
                )?),
            },
            hw: rdma.function.hw.clone(),
        })
    }

    fn parts(&self) -> (&dyn Qp, &Arc<Id>) {
        match &self.qp {
            FirmwareQp::Roce(qp) => (&**qp, &qp.cids),
            FirmwareQp::Iwarp(qp) => (qp, &qp.id),
        }
    }
}

impl Params for Connected {
    type Live = LiveQp;
    const KIND: Kind = Kind::Qp;

    fn is_lasting(&self) -> bool {
        false
    }

    fn create(&self, _: &Firmware) -> Result<LiveQp> {
        Err(EIO)
    }
}

pub(super) struct QpHandle {
    handle: Handle<Connected>,
    number: QpNumber,
    sq_icid: u16,
    rq_icid: u16,
    _cids: Arc<Id>,
}

impl QpHandle {
    pub(super) fn new(
        objects: &Arc<Objects>,
        transport: Transport,
        spec: &QpSpec<'_>,
        events: Arc<dyn QpEvents>,
    ) -> Result<Self> {
        let handle = Handle::new(objects, Connected(transport))?;
        handle.start(|firmware| LiveQp::new(firmware, spec, events))?;
        let ids = |(qp, cids): (&dyn Qp, &Arc<Id>)| {
            (qp.number(), qp.sq_icid(), qp.rq_icid(), cids.clone())
        };
        let ids = handle.with(|live| live.map(LiveQp::parts).map(ids));
        let (number, sq_icid, rq_icid, _cids) = ids.ok_or(EIO)?;
        Ok(Self {
            handle,
            number,
            sq_icid,
            rq_icid,
            _cids,
        })
    }

    /// Runs `verb`. If the QP is dead, or dies meanwhile, the outcome is `when_dead`.
    fn run<R>(&self, when_dead: Result<R>, verb: impl FnOnce(&dyn Qp) -> Result<R>) -> Result<R> {
        self.handle.with(|live| {
            let Some(live) = live.filter(|live| !live.hw.is_halted()) else {
                return when_dead;
            };
            match verb(live.parts().0) {
                Err(_) if live.hw.is_halted() => when_dead,
                outcome => outcome,
            }
        })
    }
}

impl Qp for QpHandle {
    fn number(&self) -> QpNumber {
        self.number
    }

    fn sq_icid(&self) -> u16 {
        self.sq_icid
    }

    fn rq_icid(&self) -> u16 {
        self.rq_icid
    }

    fn modify(&self, change: &QpChange) -> Result {
        // `ib_drain_qp` and `rdma_disconnect` give up if they cannot take the QP down.
        let is_taken_down = matches!(
            (change.state, self.handle.0),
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

pub(super) struct ListenerParams {
    pub(super) spec: ListenSpec,
    pub(super) events: Arc<dyn ListenerEvents>,
}

impl Params for ListenerParams {
    type Live = KBox<dyn Listener>;
    const KIND: Kind = Kind::Listener;

    fn is_lasting(&self) -> bool {
        true
    }

    fn create(&self, firmware: &Firmware) -> Result<Self::Live> {
        let manager = firmware.manager.as_ref().ok_or(EOPNOTSUPP)?;
        manager.listen(&self.spec, self.events.clone())
    }
}

impl Listener for Handle<ListenerParams> {}

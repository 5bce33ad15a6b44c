// SPDX-License-Identifier: GPL-2.0-only

//! A RoCE QP in the firmware: it runs the ramrods that [`Machine`] plans.

use super::{
    dcqcn, ramrods,
    state::{Action, Half, Halves, Machine, Plan, QpSettings, Step},
};
use crate::{
    hw::Cid,
    ids::Id,
    rdma::{RdmaResources, Registration},
    spq::{
        commands::{
            CREATE_REQUESTER, CREATE_RESPONDER, DESTROY_QP, MODIFY_REQUESTER, MODIFY_RESPONDER,
            QUERY_QP,
        },
        Command, Data,
    },
};
use kbase::dma::Coherent;
use kernel::{
    alloc::flags::GFP_KERNEL_ACCOUNT,
    new_mutex,
    prelude::*,
    sync::{Arc, Mutex, SetOnce},
};
use qed_hsi::{rdma::RDMA_RING_PAGE_SIZE, roce::*};
use qed_ops::{
    Pbl, Qp, QpChange, QpEvents, QpIds, QpNumber, QpSpec, QpState, QpStatus, ReceiveQueue, SrqId,
};
use zerocopy::{little_endian::U64, FromBytes};

/// The number of the QP whose first CID is `cid`.
pub(super) fn number_of(cid: Cid) -> QpNumber {
    QpNumber(0xff_0000 | cid.0)
}

/// The firmware tracks the reads and atomics in flight in one page each: the responder's IRQ and
/// the requester's ORQ.
const SCRATCH_PAGE: usize = RDMA_RING_PAGE_SIZE as usize;

/// A RoCE queue pair. It keeps its two CIDs from creation to drop, whatever its state.
pub(crate) struct RoceQp {
    rdma: Arc<RdmaResources>,
    machine: Pin<KBox<Mutex<Machine>>>,
    /// The create ramrods, as far as they do not depend on later settings.
    responder: RoceCreateQpRespRamrodData,
    requester: RoceCreateQpReqRamrodData,
    /// Allocated when a half is first created, so that an unconnected QP does not pay for it.
    scratch: [SetOnce<Coherent>; 2],
    _pbls: [Option<Pbl>; 2],
    /// Unregistered before the CIDs are freed, since the table of handlers is indexed by CID.
    _events: Registration<dyn QpEvents>,
    pub(crate) cids: Arc<Id>,
}

impl RoceQp {
    pub(crate) fn new(
        rdma: &Arc<RdmaResources>,
        spec: &QpSpec,
        events: Arc<dyn QpEvents>,
    ) -> Result<Self> {
        let halves = Halves {
            responder: spec.receive.is_some(),
            requester: spec.send.is_some(),
        };
        if halves == Halves::default() {
            return Err(EINVAL);
        }
        let machine = Machine::new(halves);
        let cids = rdma.take_cids(2).or_else(|_| {
            rdma.pending_cids.wait_for_all()?;
            rdma.take_cids(2)
        })?;
        let events = rdma.qps.register(cids.get(), events)?;

        let (mut responder, rq) = responder_of(rdma, spec)?;
        responder.qp_handle_for_async = events.handle.raw().into();
        let (mut requester, sq) = requester_of(rdma, spec)?;
        requester.qp_handle_for_async = events.handle.raw().into();
        Ok(Self {
            rdma: rdma.clone(),
            machine: KBox::pin_init(new_mutex!(machine), GFP_KERNEL_ACCOUNT)?,
            responder,
            requester,
            scratch: [SetOnce::new(), SetOnce::new()],
            _pbls: [rq, sq],
            _events: events,
            cids,
        })
    }

    fn index(&self, half: Half) -> u32 {
        self.cids.get() + half as u32
    }

    fn cid(&self, half: Half) -> Cid {
        self.rdma.cid(self.index(half))
    }

    /// Runs a ramrod. With `must`, a failure halts the device, which achieves the same end.
    fn send<T: Data>(&self, command: &Command<T>, half: Half, data: &T, must: bool) -> Result {
        let spq = &self.rdma.function.spq;
        if must {
            spq.teardown(command, self.cid(half), data);
            return Ok(());
        }
        spq.run(command, self.cid(half), data)
    }

    fn run(&self, (action, half): Step, settings: &QpSettings, change: &QpChange) -> Result {
        let must = action == Action::Fail;
        let mut settings = *settings;
        if dcqcn::is_reaction_point(&self.rdma.function) {
            settings.allow_ecn();
        }
        let settings = &settings;
        match (action, half) {
            (Action::Create, _) => self.create(half, settings),
            (Action::Destroy, _) => self.destroy(half),
            (_, Half::Responder) => {
                let data = ramrods::modify_responder(action, settings, change);
                self.send(MODIFY_RESPONDER, half, &data, must)
            }
            (_, Half::Requester) => {
                let data = ramrods::modify_requester(action, settings, change);
                self.send(MODIFY_REQUESTER, half, &data, must)
            }
        }
    }

    fn scratch_address(&self, half: Half) -> Result<U64> {
        let page = self.scratch.get(half as usize).ok_or(EINVAL)?;
        if page.as_ref().is_none() {
            page.populate(self.rdma.function.hw.dma.alloc_accounted(SCRATCH_PAGE)?);
        }
        Ok(page.as_ref().ok_or(EINVAL)?.addr().get().into())
    }

    fn create(&self, half: Half, settings: &QpSettings) -> Result {
        // After a reset the firmware may still be using the CID for the half that was destroyed.
        self.rdma.pending_cids.wait_for(self.index(half))?;
        let function = &self.rdma.function;
        let (mac, guid) = (function.info.mac, self.rdma.attributes.guid);
        let settings = &match settings.has_peer() {
            true => *settings,
            false => QpSettings::looped_back(mac, guid, self.ids().number),
        };
        let class = function.class_of(settings.path.vlan_tci);
        let queues = function
            .contexts
            .layout
            .queues
            .of_roce_qp(self.cid(half), class);
        match half {
            Half::Responder => {
                let mut data = ramrods::create_responder(self.responder, settings, queues);
                data.irq_pbl_addr = self.scratch_address(half)?;
                self.send(CREATE_RESPONDER, half, &data, false)
            }
            Half::Requester => {
                let mut data = ramrods::create_requester(self.requester, settings, queues);
                data.orq_pbl_addr = self.scratch_address(half)?;
                self.send(CREATE_REQUESTER, half, &data, false)
            }
        }
    }

    fn destroy(&self, half: Half) -> Result {
        self.rdma.pending_cids.hold(self.index(half), &self.cids);
        // The requester's data is the first field of the responder's.
        let data = RoceDestroyQpRespRamrodData {
            output_params_addr: self.rdma.discard.addr().get().into(),
            ..Default::default()
        };
        self.send(DESTROY_QP, half, &data, true)
    }

    /// Runs the steps of `plan`. If the second fails, the first is taken back; no later one can.
    fn carry_out(&self, before: &Machine, plan: &Plan, change: &QpChange) -> Result {
        let mut done: Option<Step> = None;
        for step in plan.steps() {
            if let Err(error) = self.run(step, &plan.next.settings, change) {
                let undo = done.map(|(action, half)| match action {
                    Action::Create => (Action::Destroy, half),
                    _ => (Action::Update, half),
                });
                return match undo.map(|undo| self.run(undo, &before.settings, change)) {
                    Some(Err(_)) => {
                        let hw = &self.rdma.function.hw;
                        Err(hw.halt(fmt!("QP {:#x} is half changed", self.ids().number.0)))
                    }
                    _ => Err(error),
                };
            }
            done = Some(step);
        }
        Ok(())
    }

    fn ask<T: FromBytes>(&self, half: Half, output: &Coherent) -> Result<T> {
        self.send(QUERY_QP, half, &output.addr().get().into(), false)?;
        output.read(0)
    }
}

impl Qp for RoceQp {
    fn ids(&self) -> QpIds {
        let (responder, requester) = (self.cid(Half::Responder), self.cid(Half::Requester));
        QpIds {
            number: number_of(responder),
            sq_icid: requester.0 as u16,
            rq_icid: responder.0 as u16,
        }
    }

    fn modify(&self, change: &QpChange) -> Result {
        let mut machine = self.machine.lock();
        let plan = machine.plan(change)?;
        self.carry_out(&machine, &plan, change)?;
        let (from, to, device) = (machine.state, plan.next.state, self.rdma.function.hw.dev());
        kbase::debug!(
            Qp,
            device,
            "{:#x} goes from {from:?} to {to:?}",
            self.ids().number.0
        );
        *machine = plan.next;
        Ok(())
    }

    fn query(&self) -> Result<QpStatus> {
        let mut machine = self.machine.lock();
        let mut status = QpStatus {
            state: machine.state,
            rq_psn: machine.settings.rq_psn,
            sq_psn: machine.settings.sq_psn,
            draining: false,
        };
        if machine.live == Halves::default() {
            return Ok(status);
        }
        let output = self.rdma.function.hw.dma.alloc(size_of::<u64>())?;
        let mut failed = false;
        if machine.live.responder {
            let answer: RoceQueryQpRespOutputParams = self.ask(Half::Responder, &output)?;
            status.rq_psn = answer.psn.get();
            failed |= ROCE_QUERY_QP_RESP_OUTPUT_PARAMS_ERROR_FLG.is_set(answer.flags);
        }
        if machine.live.requester {
            let answer: RoceQueryQpReqOutputParams = self.ask(Half::Requester, &output)?;
            status.sq_psn = answer.psn.get();
            status.draining = ROCE_QUERY_QP_REQ_OUTPUT_PARAMS_SQ_DRAINING_FLG.is_set(answer.flags);
            failed |= ROCE_QUERY_QP_REQ_OUTPUT_PARAMS_ERR_FLG.is_set(answer.flags);
        }
        if failed {
            machine.state = QpState::Error;
            (status.state, status.draining) = (QpState::Error, false);
        }
        Ok(status)
    }
}

impl Drop for RoceQp {
    fn drop(&mut self) {
        // Other drivers destroy a half that still runs only on an explicit reset.
        let has_failed = self.machine.lock().state == QpState::Error;
        // Both moves are legal in every state, and their ramrods halt the device rather than fail.
        for state in [QpState::Error, QpState::Reset]
            .into_iter()
            .skip(has_failed.into())
        {
            let _ = self.modify(&QpChange::to(state));
        }
    }
}

fn responder_of(
    rdma: &RdmaResources,
    spec: &QpSpec,
) -> Result<(RoceCreateQpRespRamrodData, Option<Pbl>)> {
    let function = &rdma.function;
    let mut data = RoceCreateQpRespRamrodData {
        pd: spec.pd.0.into(),
        dpi: spec.dpi.number.id.0.into(),
        irq_num_pages: 1,
        qp_handle_for_cqe: spec.cqe_handle.into(),
        srq_id: rdma.qualified_srq(SrqId(0)),
        stats_counter_id: rdma.stats_id,
        ..Default::default()
    };
    let mut list = None;
    let kind = match spec.receive {
        None => 0,
        Some(ReceiveQueue::Own { ref ring, cq }) => {
            let pbl = list.insert(Pbl::of_queue(&function.hw.dma, &**ring)?);
            data.rq_pbl_addr = pbl.address().get().into();
            data.rq_num_pages = (ring.count() as u16).into();
            data.cq_cid = rdma.qualified_cq(cq).into();
            ROCE_CREATE_QP_RESP_RAMROD_DATA_E2E_FLOW_CONTROL_EN.flag(true)
        }
        Some(ReceiveQueue::Shared { srq, cq }) => {
            data.srq_id = rdma.qualified_srq(srq);
            data.cq_cid = rdma.qualified_cq(cq).into();
            ROCE_CREATE_QP_RESP_RAMROD_DATA_SRQ_FLG.flag(true)
        }
        Some(ReceiveQueue::Xrc(xrcd)) => {
            data.xrc_domain = xrcd.0.into();
            data.cq_cid = rdma.qualified(Cid(0)).into();
            ROCE_CREATE_QP_RESP_RAMROD_DATA_XRC_FLAG.flag(true)
                | ROCE_CREATE_QP_RESP_RAMROD_DATA_SRQ_FLG.flag(true)
        }
    };
    let privilege = ROCE_CREATE_QP_RESP_RAMROD_DATA_RESERVED_KEY_EN.flag(spec.privileged);
    data.flags = (kind | privilege).into();
    Ok((data, list))
}

fn requester_of(
    rdma: &RdmaResources,
    spec: &QpSpec,
) -> Result<(RoceCreateQpReqRamrodData, Option<Pbl>)> {
    let function = &rdma.function;
    let Some(send) = &spec.send else {
        return Ok((Default::default(), None));
    };
    let pbl = Pbl::of_queue(&function.hw.dma, &*send.ring)?;
    let flags = ROCE_CREATE_QP_REQ_RAMROD_DATA_FMR_AND_RESERVED_EN.flag(spec.privileged)
        | ROCE_CREATE_QP_REQ_RAMROD_DATA_SIGNALED_COMP.flag(spec.signal_all)
        | ROCE_CREATE_QP_REQ_RAMROD_DATA_XRC_FLAG.flag(spec.receive.is_none());
    let data = RoceCreateQpReqRamrodData {
        flags: flags.into(),
        flags2: ROCE_CREATE_QP_REQ_RAMROD_DATA_EDPM_MODE.flag(spec.edpm_mode),
        pd: spec.pd.0.into(),
        dpi: spec.dpi.number.id.0.into(),
        orq_num_pages: 1,
        sq_pbl_addr: pbl.address().get().into(),
        sq_num_pages: (send.ring.count() as u16).into(),
        cq_cid: rdma.qualified_cq(send.cq).into(),
        qp_handle_for_cqe: spec.cqe_handle.into(),
        stats_counter_id: rdma.stats_id,
        ..Default::default()
    };
    Ok((data, Some(pbl)))
}

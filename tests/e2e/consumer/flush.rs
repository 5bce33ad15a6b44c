// SPDX-License-Identifier: GPL-2.0-only

//! Whatever state a QP fails in, each of its requests completes once and in order.

use crate::rig::*;
use core::ops::Range;
use kconsumer::*;
use kernel::{
    prelude::*,
    time::{Delta, Instant, Monotonic},
};

/// Requests that are waiting when a QP fails. It divides no ring's size.
const PENDING: u32 = 23;
/// Enough times as many to go round any ring of [`DEPTH`] requests.
const ROUNDS: u32 = 100;
/// Far less than the minute for which the core waits for a missing event.
const PROMPTLY: Delta = Delta::from_secs(10);

/// How far a QP has come.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    /// On RoCE, and without a peer that answers.
    State(QpState),
    /// The rest are iWARP's.
    Idle,
    Calling,
    Rejected,
    Connected,
}

fn stages(rig: &Rig<'_>) -> [Stage; 4] {
    match rig.is_iwarp() {
        true => [
            Stage::Idle,
            Stage::Calling,
            Stage::Rejected,
            Stage::Connected,
        ],
        false => [QpState::Reset, QpState::Init, QpState::Rtr, QpState::Rts].map(Stage::State),
    }
}

fn types(rig: &Rig<'_>) -> impl Iterator<Item = QpType> {
    let ud = (!rig.is_iwarp()).then_some(QpType::Ud);
    [Some(QpType::Rc), ud].into_iter().flatten()
}

/// A QP at a stage, and what keeps it there.
struct Subject<'d> {
    call: Option<Connection>,
    qp: Qp<'d>,
    _peer: Qp<'d>,
    /// Receive requests that are posted.
    receives: u32,
}

impl<'d> Subject<'d> {
    fn new(rig: &Rig<'d>, spec: QpSpec<'d>, stage: Stage) -> Result<Self> {
        let (mut qp, peer) = (Qp::new(rig.device, spec)?, Qp::new(rig.device, rig.rc()?)?);
        if let Stage::State(state) = stage {
            rig.raise(&mut qp, state, peer.number())?;
        }
        let takes_receives = stage != Stage::State(QpState::Reset) && qp.spec().srq.is_none();
        let receives = if takes_receives { PENDING } else { 0 };
        post_receives(&qp, rig.zeros(64)?, 0..receives)?;

        let calls = matches!(stage, Stage::Calling | Stage::Rejected | Stage::Connected);
        let call = calls
            .then(|| Connection::call(&qp, rig.local.ip))
            .transpose()?;
        match (&call, stage) {
            (Some(call), Stage::Rejected) => call.reject()?,
            (Some(call), Stage::Connected) => call.accept(&peer)?,
            _ => {}
        }
        Ok(Self {
            call,
            qp,
            _peer: peer,
            receives,
        })
    }
}

fn post_receives<'d>(qp: &Qp<'d>, buffer: Buffer<'d>, mut ids: Range<u32>) -> Result {
    ids.try_for_each(|id| receive(qp, id, &[buffer.sge()]))
}

/// Posts requests that do not ask for a completion, which a flush gives all the same.
fn post_sends<'d>(qp: &Qp<'d>, op: Op<'_, 'd>, mut ids: Range<u32>) -> Result {
    let unsignaled = |id| Send {
        flags: SendFlags::NONE,
        ..signaled(id, op)
    };
    ids.try_for_each(|id| Ok(qp.send(&[unsignaled(id)])?))
}

fn are_flushed(cq: &Cq<'_>, ids: Range<u32>) -> Result {
    for id in ids {
        completion(cq, id, WcStatus::Flushed)?;
    }
    ensure!(poll(cq)?.is_none());
    Ok(())
}

/// A QP that has failed flushes whatever is posted, and raises an event for it.
fn keeps_flushing<'d>(rig: &Rig<'d>, qp: &Qp<'d>) -> Result {
    let (spec, buffer) = (qp.spec(), rig.zeros(64)?);
    let op = match spec.qp_type {
        QpType::Rc => ping(),
        QpType::Ud => Op::Datagram {
            data: Data::Sges(&[]),
            ah: Ah::new(rig.device, rig.route(rig.local))?,
            qp: qp.number(),
            qkey: QKEY,
        },
    };
    let events = spec.send_cq.events();
    spec.send_cq.arm(Notify::Next)?;
    for round in 0..ROUNDS {
        let ids = round * PENDING..(round + 1) * PENDING;
        post_sends(qp, op, ids.clone())?;
        post_receives(qp, buffer, ids.clone())?;
        wait_for(PATIENCE, || {
            Ok((spec.send_cq.events() > events).then_some(()))
        })?;
        are_flushed(&spec.send_cq, ids.clone())?;
        are_flushed(&spec.receive_cq, ids)?;
    }
    Ok(())
}

pub(crate) fn in_every_state(rig: &Rig<'_>) -> Result {
    for qp_type in types(rig) {
        for stage in stages(rig) {
            pr_info!("flushing {qp_type:?} at {stage:?}\n");
            let mut subject = Subject::new(rig, rig.spec(qp_type, Cq::new)?, stage)?;
            let is_stuck = (qp_type, stage) == (QpType::Rc, Stage::State(QpState::Rts));
            let sends = if is_stuck { PENDING } else { 0 };
            post_sends(&subject.qp, ping(), 0..sends)?;

            rig.modify(&mut subject.qp, QpState::Error, 0)?;
            // A handshake cannot be cut short, so the flush waits for this.
            subject.call.take_if(|_| stage == Stage::Calling);
            are_flushed(&subject.qp.spec().send_cq, 0..sends)?;
            are_flushed(&subject.qp.spec().receive_cq, 0..subject.receives)?;
            keeps_flushing(rig, &subject.qp)?;
        }
    }
    Ok(())
}

/// An iWARP QP that is reset forgets its requests and their completions, and connects again.
pub(crate) fn after_a_reset(rig: &Rig<'_>) -> Result {
    for stage in stages(rig) {
        pr_info!("resetting at {stage:?}\n");
        let mut subject = Subject::new(rig, rig.rc()?, stage)?;
        rig.modify(&mut subject.qp, QpState::Error, 0)?;
        post_sends(&subject.qp, ping(), 0..PENDING)?;
        subject.call = None;
        rig.modify(&mut subject.qp, QpState::Reset, 0)?;

        let (qp, peer) = (&subject.qp, Qp::new(rig.device, rig.rc()?)?);
        let (sent, got) = (rig.pattern(64, 1)?, rig.zeros(64)?);
        receive(qp, PENDING, &[got.sge()])?;
        receive(&peer, 1, &[])?;
        let call = Connection::call(qp, rig.local.ip)?;
        call.accept(&peer)?;
        perform(qp, ping())?;
        received(&peer, 1)?;
        perform(&peer, Op::Send(Data::Sges(&[sent.sge()])))?;
        received(qp, PENDING)?;
        ensure!(same(sent, got)?);
    }
    Ok(())
}

/// Drains a QP, which has to give back its `receives` before that returns.
fn drains(qp: &mut Qp<'_>, receives: u32) -> Result {
    let start = Instant::<Monotonic>::now();
    qp.drain()?;
    ensure!(start.elapsed() < PROMPTLY);
    for id in 0..receives {
        let flushed = poll(&qp.spec().receive_cq)?.map(|wc| (wc.id(), wc.status()));
        ensure!(flushed == Some((Some(WrId::new(id)), Ok(WcStatus::Flushed))));
    }
    Ok(())
}

pub(crate) fn drain(rig: &Rig<'_>) -> Result {
    let shared = (QpType::Rc, Some(Srq::new(rig.device, DEPTH, 1)?));
    for (qp_type, srq) in Iterator::chain(types(rig).map(|qp_type| (qp_type, None)), [shared]) {
        for stage in stages(rig) {
            pr_info!("draining {qp_type:?} at {stage:?}\n");
            let mut spec = rig.spec(qp_type, Cq::polled_by_core)?;
            spec.srq = srq.clone();
            let mut subject = Subject::new(rig, spec, stage)?;
            subject.call.take_if(|_| stage == Stage::Calling);
            drains(&mut subject.qp, subject.receives)?;
        }
    }
    Ok(())
}

/// Logs `halt the device now`, and waits for the fatal event.
pub(crate) fn ask_for_a_halt(rig: &Rig<'_>) -> Result {
    rig.device.watching(|has_failed| {
        pr_info!("halt the device now\n");
        wait_for(PATIENCE, || Ok(has_failed().then_some(())))
            .inspect_err(|_| pr_err!("no fatal event came\n"))
    })
}

pub(crate) fn after_a_halt(rig: &Rig<'_>) -> Result {
    let last = stages(rig)[3];
    let polled = Subject::new(rig, rig.rc()?, last)?;
    let mut drained = Subject::new(rig, rig.spec(QpType::Rc, Cq::polled_by_core)?, last)?;
    ask_for_a_halt(rig)?;
    are_flushed(&polled.qp.spec().receive_cq, 0..polled.receives)?;
    keeps_flushing(rig, &polled.qp)?;
    drains(&mut drained.qp, drained.receives)
}

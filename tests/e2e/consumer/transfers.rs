// SPDX-License-Identifier: GPL-2.0-only

//! Each kind of request on a connected QP, and those that have to be refused.

use crate::rig::*;
use kconsumer::*;
use kernel::{
    prelude::*,
    time::{delay::fsleep, Delta},
};

/// Three unequal pieces.
fn pieces(buffer: Buffer<'_>) -> Result<[Sge<'_>; 3]> {
    let (first, second) = (1, buffer.len() / 3);
    let rest = buffer.len() - first - second;
    Ok([
        buffer.slice(0, first)?.sge(),
        buffer.slice(first, second)?.sge(),
        buffer.slice(first + second, rest)?.sge(),
    ])
}

pub(crate) fn data(rig: &Rig<'_>) -> Result {
    let Pair { near, far, .. } = &rig.pair()?;
    for len in [5, 1023, 1025, 40_000] {
        let source = rig.pattern(len + 3, len)?.slice(3, len)?;

        let target = rig.zeros(len)?;
        receive(
            far,
            1,
            &[target.slice(0, 2)?.sge(), target.slice(2, len - 2)?.sge()],
        )?;
        let sent = perform(near, Op::Send(Data::Sges(&pieces(source)?)))?;
        ensure!(sent.opcode()? == WcOpcode::Send);
        ensure!(received(far, 1)?.byte_len() == len && same(source, target)?);

        let (target, copy) = (rig.zeros(len)?, rig.zeros(len)?);
        let remote = rig.register(far, target)?.remote(0);
        let sink = [rig.register(near, copy)?.sge(0, len)];
        let written = perform(near, Op::Write(Data::Sges(&pieces(source)?), remote))?;
        let read = perform(near, Op::Read(&sink, remote))?;
        ensure!(written.opcode()? == WcOpcode::RdmaWrite && read.opcode()? == WcOpcode::RdmaRead);
        ensure!(same(source, target)? && same(source, copy)?);
    }

    let (source, target) = (rig.pattern(MAX_INLINE, 1)?, rig.zeros(MAX_INLINE)?);
    receive(far, 2, &[target.sge()])?;
    perform(near, Op::Send(Data::Inline(&bytes(source)?)))?;
    ensure!(received(far, 2)?.byte_len() == MAX_INLINE && same(source, target)?);
    Ok(())
}

/// Hundreds of writes, one at a time. They need no receive, for which iWARP would not wait.
pub(crate) fn writes(rig: &Rig<'_>) -> Result {
    let Pair { near, far, .. } = &rig.pair()?;
    let (source, target) = (rig.pattern(500, 1)?, rig.zeros(500)?);
    let region = rig.register(far, target)?;
    for at in 0..source.len() {
        let byte = [source.slice(at, 1)?.sge()];
        perform(near, Op::Write(Data::Sges(&byte), region.remote(at.into())))?;
    }
    wait_for(PATIENCE, || Ok(same(source, target)?.then_some(())))
}

pub(crate) fn immediates(rig: &Rig<'_>) -> Result {
    let Pair { near, far, .. } = &rig.pair()?;
    let (source, target) = (rig.pattern(300, 1)?, rig.zeros(300)?);
    let remote = rig.register(far, target)?.remote(0);
    receive(far, 1, &[])?;
    receive(far, 2, &[])?;
    perform(near, Op::SendWithImm(Data::Sges(&[]), 0x0102_0304))?;
    perform(
        near,
        Op::WriteWithImm(Data::Sges(&[source.sge()]), remote, 0x0506_0708),
    )?;

    ensure!(received(far, 1)?.immediate() == Some(0x0102_0304));
    let written = received(far, 2)?;
    ensure!(written.opcode()? == WcOpcode::RecvRdmaWithImm && written.byte_len() == 300);
    ensure!(written.immediate() == Some(0x0506_0708) && same(source, target)?);
    Ok(())
}

pub(crate) fn atomics(rig: &Rig<'_>) -> Result {
    let Pair { near, far, .. } = &rig.pair()?;
    let (word, before) = (rig.zeros(8)?, rig.zeros(8)?);
    let (remote, result) = (rig.register(far, word)?.remote(0), &[before.sge()]);
    let holds = |buffer, value: u64| Ok::<_, Error>(*bytes(buffer)? == value.to_ne_bytes());

    let add = 0x1_0000_0002;
    perform(
        near,
        Op::FetchAdd {
            result,
            remote,
            add,
        },
    )?;
    ensure!(holds(before, 0)? && holds(word, add)?);
    for (compare, after) in [(1, add), (add, 9)] {
        perform(
            near,
            Op::CompareSwap {
                result,
                remote,
                compare,
                swap: 9,
            },
        )?;
        ensure!(holds(before, add)? && holds(word, after)?);
    }
    Ok(())
}

pub(crate) fn fence(rig: &Rig<'_>) -> Result {
    const LEN: u32 = 60_000;
    let Pair { near, far, .. } = &rig.pair()?;
    let (source, copy, echo) = (rig.pattern(LEN, 1)?, rig.zeros(LEN)?, rig.zeros(LEN)?);
    let remote = rig.register(far, source)?.remote(0);
    let sink = [rig.register(near, copy)?.sge(0, LEN)];
    receive(far, 1, &[echo.sge()])?;
    let fenced = Send {
        flags: SendFlags::FENCE,
        ..signaled(2, Op::Send(Data::Sges(&sink)))
    };
    near.send(&[signaled(1, Op::Read(&sink, remote)), fenced])?;
    received(far, 1)?;
    ensure!(same(source, echo)?);
    Ok(())
}

/// What is posted in the SQD state waits until the QP is ready to send again.
pub(crate) fn pause(rig: &Rig<'_>) -> Result {
    let Pair { near, far, .. } = &mut rig.pair()?;
    receive(far, 1, &[])?;
    rig.modify(near, QpState::Sqd, 0)?;
    send(near, 1, ping())?;
    fsleep(Delta::from_millis(200));
    ensure!(poll(&far.spec().receive_cq)?.is_none());
    near.resume()?;
    received(far, 1).map(drop)
}

/// `bad` in the middle of a chain is named. What came before it is done, and nothing after it.
fn refuses_mid_chain<'d>(pair: &Pair<'d>, bad: Op<'_, 'd>) -> Result {
    let Pair { near, far, .. } = pair;
    receive(far, 1, &[])?;
    receive(far, 2, &[])?;
    let refused = near.send(&[signaled(1, ping()), signaled(2, bad), signaled(3, ping())]);
    ensure!(
        refused
            == Err(Refused {
                index: Some(1),
                error: EINVAL
            })
    );
    completion(&near.spec().send_cq, 1, WcStatus::Success)?;
    perform(near, ping())?;
    received(far, 1).and(received(far, 2)).map(drop)
}

pub(crate) fn refusals(rig: &Rig<'_>) -> Result {
    let limits = rig.device.limits();
    let is_refused = |change: &dyn Fn(&mut QpCap)| {
        let mut spec = rig.rc()?;
        change(&mut spec.cap);
        Ok::<_, Error>(Qp::new(rig.device, spec).err() == Some(EINVAL))
    };
    ensure!(is_refused(&|cap| cap.send_sges = limits.max_sge + 1)?);
    ensure!(is_refused(&|cap| cap.receive_sges = limits.max_sge + 1)?);
    ensure!(is_refused(&|cap| cap.depth = limits.max_qp_wr + 1)?);
    ensure!(is_refused(
        &|cap| cap.inline = if limits.iwarp { 129 } else { 257 }
    )?);

    let (pair, buffer) = (rig.pair()?, rig.zeros(8)?);
    let remote = rig.register(&pair.far, buffer)?.remote(0);
    let too_many = [buffer.sge(); MAX_SGES];
    let two_halves = [buffer.slice(0, 4)?.sge(), buffer.slice(4, 4)?.sge()];
    refuses_mid_chain(&pair, Op::Send(Data::Sges(&too_many)))?;
    refuses_mid_chain(&pair, Op::Send(Data::Inline(&[0; 257])))?;
    refuses_mid_chain(
        &pair,
        Op::FetchAdd {
            result: &two_halves,
            remote,
            add: 1,
        },
    )?;
    if limits.iwarp {
        refuses_mid_chain(&pair, Op::Send(Data::Inline(&[0; 129])))?;
        refuses_mid_chain(&pair, Op::SendWithImm(Data::Sges(&[]), 1))?;
        refuses_mid_chain(&pair, Op::WriteWithImm(Data::Sges(&[]), remote, 1))?;
    }

    ensure!(receive(&pair.far, 0, &too_many) == Err(EINVAL));
    (0..DEPTH).try_for_each(|id| receive(&pair.far, id, &[]))?;
    ensure!(receive(&pair.far, DEPTH, &[]) == Err(ENOMEM));
    for id in 0..DEPTH {
        perform(&pair.near, ping())?;
        received(&pair.far, id)?;
    }
    Ok(())
}

// SPDX-License-Identifier: GPL-2.0-only

//! Queues that several CPUs, contexts or QPs use at once.

use crate::rig::*;
use kconsumer::*;
use kernel::{
    prelude::*,
    sync::atomic::{Atomic, Relaxed},
};

/// Requests that a CPU posts in one go.
const BURST: u32 = 4;

/// The requests of one queue, and how often each has completed.
struct Tally<'a, 'd> {
    cq: &'a Cq<'d>,
    posted: Atomic<u32>,
    completed: Atomic<u32>,
    times: KVVec<Atomic<u32>>,
}

impl<'a, 'd> Tally<'a, 'd> {
    fn new(cq: &'a Cq<'d>) -> Result<Self> {
        let mut times = KVVec::new();
        (0..WrId::LIMIT).try_for_each(|_| times.push(Atomic::new(0), GFP_KERNEL))?;
        let (posted, completed) = (Atomic::new(0), Atomic::new(0));
        Ok(Self {
            cq,
            posted,
            completed,
            times,
        })
    }

    fn post(&self, post: impl Fn(u32) -> Result) -> Result {
        (0..BURST).try_for_each(|_| post(self.posted.fetch_add(1, Relaxed)))
    }

    fn collect(&self) -> Result {
        self.cq.arm(Notify::Next)?;
        while let Some(wc) = poll(self.cq)? {
            ensure!(wc.status()? == WcStatus::Success);
            let id = wc.id().ok_or(EIO)?.get() as usize;
            ensure!(self.times[id].fetch_add(1, Relaxed) == 0);
            self.completed.fetch_add(1, Relaxed);
        }
        Ok(())
    }

    fn is_settled(&self) -> bool {
        self.completed.load(Relaxed) == self.posted.load(Relaxed)
    }
}

/// Every CPU posts, arms and polls on the same queues, from a task, a softirq and an interrupt.
pub(crate) fn contexts(rig: &Rig<'_>) -> Result {
    ensure!(online_cpus() > 1);
    let Pair { near, far, .. } = &rig.pair()?;
    let (sends, receives) = (
        Tally::new(&near.spec().send_cq)?,
        Tally::new(&far.spec().receive_cq)?,
    );
    let collect = || sends.collect().and_then(|()| receives.collect());
    for context in [Context::Task, Context::SoftIrq, Context::HardIrq] {
        for _ in 0..30 {
            on_each_cpu(context, &|| {
                receives.post(|id| receive(far, id, &[]))?;
                sends.post(|id| send(near, id, ping()))?;
                collect()
            })?;
            wait_for(PATIENCE, || {
                on_each_cpu(context, &collect)?;
                Ok((sends.is_settled() && receives.is_settled()).then_some(()))
            })?;
        }
    }
    ensure!(sends.completed.load(Relaxed) == 3 * 30 * BURST * online_cpus());
    Ok(())
}

/// There is a vector for each CPU, and a solicited message raises its event there.
pub(crate) fn vectors(rig: &Rig<'_>) -> Result {
    ensure!(rig.device.limits().comp_vectors == online_cpus());
    let mut cpus = 0u64;
    for vector in 0..online_cpus() {
        let cq = Cq::new(rig.device, DEPTH, vector)?;
        let far = QpSpec {
            receive_cq: cq.clone(),
            ..rig.rc()?
        };
        let Pair { near, far, .. } = &rig.connect(rig.rc()?, far)?;
        cq.arm(Notify::Solicited)?;
        for (id, flags) in [(1, SendFlags::NONE), (2, SendFlags::SOLICITED)] {
            ensure!(cq.events() == 0);
            receive(far, id, &[])?;
            near.send(&[Send {
                flags,
                ..signaled(id, ping())
            }])?;
            received(far, id)?;
        }
        wait_for(PATIENCE, || Ok((cq.events() > 0).then_some(())))?;

        // On x86 a vector may move to its CPU only when it next fires.
        let events = cq.events();
        cq.arm(Notify::Next)?;
        receive(far, 3, &[])?;
        send(near, 3, ping())?;
        wait_for(PATIENCE, || Ok((cq.events() > events).then_some(())))?;
        cpus |= 1 << cq.event_cpu();
    }
    ensure!(cpus.count_ones() == online_cpus());
    Ok(())
}

/// Two QPs with their own CQs take about `messages` from one shared queue, in buffers that it names.
pub(crate) fn shared_receives(rig: &Rig<'_>, messages: u32) -> Result {
    const EACH: u32 = DEPTH / 2;
    let srq = Srq::new(rig.device, DEPTH, 1)?;
    let sharing = || {
        Ok::<_, Error>(QpSpec {
            srq: Some(srq.clone()),
            ..rig.rc()?
        })
    };
    let pairs = [
        rig.connect(rig.rc()?, sharing()?)?,
        rig.connect(rig.rc()?, sharing()?)?,
    ];
    let slots = rig.zeros(4 * DEPTH)?;
    let slot = |id: u32| slots.slice(4 * id, 4);

    for round in 0..messages.div_ceil(DEPTH) {
        (0..DEPTH).try_for_each(|id| receive(&pairs[0].far, id, &[slot(id)?.sge()]))?;
        if round == 0 {
            ensure!(receive(&pairs[0].far, 0, &[slot(0)?.sge()]) == Err(ENOMEM));
            srq.set_limit(DEPTH / 4)?;
        }
        let serial = |side: u32, index: u32| (round * DEPTH + side * EACH + index).to_ne_bytes();
        for index in 0..EACH {
            for (side, pair) in (0..).zip(&pairs) {
                send(
                    &pair.near,
                    index,
                    Op::Send(Data::Inline(&serial(side, index))),
                )?;
            }
        }
        let mut used = 0u64;
        for (side, pair) in (0..).zip(&pairs) {
            for index in 0..EACH {
                completion(&pair.near.spec().send_cq, index, WcStatus::Success)?;
                let id = next(&pair.far.spec().receive_cq)?.id().ok_or(EIO)?.get();
                ensure!(*bytes(slot(id)?)? == serial(side, index));
                used |= 1 << id;
            }
        }
        ensure!(used.count_ones() == DEPTH);
    }
    wait_for(PATIENCE, || Ok((srq.limit_events() == 1).then_some(())))
}

/// An SRQ refuses too many buffers, and gets back the room of a completion that is never polled.
pub(crate) fn shared_limits(rig: &Rig<'_>) -> Result {
    let srq = Srq::new(rig.device, 1, 1)?;
    let sharing = || {
        Ok::<_, Error>(QpSpec {
            srq: Some(srq.clone()),
            ..rig.rc()?
        })
    };
    let (lasting, buffer) = (Qp::new(rig.device, sharing()?)?, rig.zeros(4)?);
    ensure!(receive(&lasting, 1, &[buffer.sge(); 2]) == Err(EINVAL));

    let pair = rig.connect(rig.rc()?, sharing()?)?;
    let cq = &pair.far.spec().receive_cq;
    receive(&lasting, 1, &[buffer.sge()])?;
    ensure!(receive(&lasting, 2, &[buffer.sge()]) == Err(ENOMEM));
    cq.arm(Notify::Next)?;
    perform(&pair.near, ping())?;
    wait_for(PATIENCE, || Ok((cq.events() > 0).then_some(())))?;
    drop(pair);
    receive(&lasting, 2, &[buffer.sge()])
}

/// Destroys armed CQs while completions arrive. The debug kernel's checks are the judge.
pub(crate) fn armed_teardown(rig: &Rig<'_>) -> Result {
    for _ in 0..10 {
        let Pair { near, far, .. } = &rig.pair()?;
        for id in 0..DEPTH {
            near.spec().send_cq.arm(Notify::Next)?;
            far.spec().receive_cq.arm(Notify::Next)?;
            receive(far, id, &[])?;
            send(near, id, ping())?;
        }
    }
    Ok(())
}

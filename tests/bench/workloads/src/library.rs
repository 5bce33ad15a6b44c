// SPDX-License-Identifier: GPL-2.0-only

//! Work that a provider does in the process. Nothing here calls another library while it is counted.

use crate::rig::{connect, measure, path, variable, Rig, CAPACITY};
use anyhow::{ensure, Result};
use clap::ValueEnum;
use std::{thread, time::Duration};
use userverbs::*;

const MAX_BATCH: usize = 16;
/// For the model to finish a batch, so that no poll is empty.
const SETTLE: Duration = Duration::from_millis(40);

#[derive(Clone, Copy, PartialEq)]
pub enum Counted {
    Sends { inline: usize },
    Receives,
    SharedReceives,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Verb {
    EmptyPoll,
    Arm,
    QueryDevice,
    QueryPort,
    QueryQp,
    Pd,
    Region,
    Cq,
    Srq,
    Qp,
    Device,
}

fn counted_if<T>(is_counted: bool, work: impl FnOnce() -> T) -> T {
    if is_counted {
        counted(work)
    } else {
        work()
    }
}

fn send<'a>(spans: &'a [Span<'a>], inline: bool) -> Request<'a> {
    Request {
        id: 0,
        operation: Operation::Send { immediate: None },
        spans,
        signalled: true,
        inline,
    }
}

pub fn transfers(
    context: &Context,
    pd: &Pd<'_>,
    what: Counted,
    batch: usize,
    rounds: u32,
) -> Result<()> {
    let (sent, received) = (Cq::new(context, 64, 0)?, Cq::new(context, 64, 0)?);
    let srq = (what == Counted::SharedReceives)
        .then(|| Srq::new(pd, 64, 1))
        .transpose()?;
    let capacity = Capacity {
        inline_bytes: 256,
        ..CAPACITY
    };
    let sender = Qp::new(pd, &sent, &sent, capacity)?;
    let receiver = Qp::with_srq(pd, &received, &received, srq.as_ref(), capacity)?;
    for (qp, other, from, to) in [
        (&sender, &receiver, "GID_INDEX", "OTHER_GID_INDEX"),
        (&receiver, &sender, "OTHER_GID_INDEX", "GID_INDEX"),
    ] {
        qp.modify(Change::INIT)?;
        connect(qp, path(context, from, to)?, other.number())?;
    }
    let (are_sends, inline) = match what {
        Counted::Sends { inline } => (true, inline),
        _ => (false, 0),
    };
    let region = Region::new(pd, Buffer::new(4096), 0, 0, Access::ALL)?;
    let (source, sink) = ([region.span(0..inline.max(64))], [region.span(1024..2048)]);
    let sends = Sends::new(Flags::NONE, &vec![send(&source, inline != 0); batch]);
    let receives = Receives::new(&vec![(0, &sink[..]); batch]);

    for round in 0..=rounds {
        let (counts_sends, counts_receives) = (round > 0 && are_sends, round > 0 && !are_sends);
        counted_if(counts_receives, || match &srq {
            Some(srq) => srq.post_receives(&receives),
            None => receiver.post_receives(&receives),
        })
        .map_err(std::io::Error::from)?;
        counted_if(counts_sends, || sender.post_sends(&sends)).map_err(std::io::Error::from)?;
        thread::sleep(SETTLE);
        for (is_counted, cq) in [(counts_sends, &sent), (counts_receives, &received)] {
            let polled = counted_if(is_counted, || cq.discard::<MAX_BATCH>());
            ensure!(
                polled == batch,
                "{polled} of {batch} requests have completed; is the host idle?"
            );
        }
    }
    Ok(())
}

pub fn datagrams(context: &Context, pd: &Pd<'_>, rounds: u32) -> Result<()> {
    let (sent, received) = (Cq::new(context, 64, 0)?, Cq::with_events(context, 64, 0)?);
    let qp = Qp::datagram(pd, [&sent, &received], CAPACITY)?;
    let ah = Ah::new(pd, path(context, "GID_INDEX", "GID_INDEX")?)?;
    let region = Region::new(pd, Buffer::new(4096), 0, 0, Access::ALL)?;
    let (source, sink) = ([region.span(0..64)], [region.span(1024..2048)]);
    let sends = Sends::new(Flags::NONE, &[send(&source, false)]).addressed(&ah, qp.number());
    let receives = Receives::new(&[(0, &sink)]);
    measure(rounds, || {
        received.arm(false)?;
        qp.post_receives(&receives)
            .and_then(|()| qp.post_sends(&sends))
            .map_err(std::io::Error::from)?;
        ensure!(
            received.notified(Duration::from_secs(10))? && received.discard::<1>() == 1,
            "a datagram is lost"
        );
        Ok(sent.discard::<MAX_BATCH>())
    })
}

pub fn events(context: &Context, pd: &Pd<'_>, rounds: u32) -> Result<()> {
    let cq = &Cq::with_events(context, 64, 0)?;
    let qp = Rig { pd, cq }.idle_qp()?;
    connect(&qp, path(context, "GID_INDEX", "GID_INDEX")?, qp.number())?;
    let region = Region::new(pd, Buffer::new(4096), 0, 0, Access::ALL)?;
    let source = [region.span(1024..1088)];
    let operation = Operation::Write {
        to: region.remote(),
        immediate: None,
    };
    measure(rounds, || {
        cq.arm(false)?;
        qp.post(Request {
            operation,
            ..send(&source, false)
        })?;
        ensure!(
            cq.notified(Duration::from_secs(10))? && cq.discard::<1>() == 1,
            "a write has not completed"
        );
        Ok(())
    })
}

pub fn verb(context: &Context, rig: &Rig<'_>, verb: Verb, size: u32, rounds: u32) -> Result<()> {
    let (qp, buffer, name) = (
        rig.idle_qp()?,
        Buffer::new(size as usize),
        variable::<String>("RDMA_DEV")?,
    );
    measure(rounds, || {
        match verb {
            Verb::EmptyPoll => _ = rig.cq.discard::<1>(),
            Verb::Arm => rig.cq.arm(false)?,
            Verb::QueryDevice => _ = context.limits()?,
            Verb::QueryPort => _ = context.port()?,
            Verb::QueryQp => _ = qp.psns()?,
            Verb::Pd => _ = Pd::new(context)?,
            Verb::Region => buffer.register_briefly(rig.pd, Access::ALL)?,
            Verb::Cq => _ = Cq::new(context, size, 0)?,
            Verb::Srq => _ = Srq::new(rig.pd, size, 1)?,
            Verb::Qp => {
                _ = Qp::new(
                    rig.pd,
                    rig.cq,
                    rig.cq,
                    Capacity {
                        sends: size,
                        receives: size,
                        ..CAPACITY
                    },
                )?
            }
            Verb::Device => _ = Context::open(&name)?,
        }
        Ok(())
    })
}

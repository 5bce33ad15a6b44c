// SPDX-License-Identifier: GPL-2.0-only

//! UD queue pairs of a process, on our provider.

use crate::{
    endpoint::{
        compare, completion, connect, expect, expect_nothing, pattern, Device, CAPACITY, QUIET,
        TIMEOUT,
    },
    faults::set_model,
    limits::{expect_error, invalid},
    states::expect_state,
};
use anyhow::{ensure, Context, Result};
use clap::ValueEnum;
use std::{
    process,
    sync::atomic::{AtomicU64, Ordering::SeqCst},
    thread,
    time::{Duration, Instant},
};
use userverbs::*;

#[derive(Clone, Copy, ValueEnum)]
pub enum Scenario {
    /// Sends itself datagrams, and compares them.
    Echo,
    /// The same, and then prints its QP's number and keeps the QP until it is killed.
    Hold,
    /// Sends as fast as it can, until it is killed.
    Flood,
    /// What is too long, or lacks a key or a receive request, fails or is dropped.
    Limits,
    /// Neither a request nor a forged descriptor reaches QP 0 or 1, or uses another PD's address.
    Forge,
    /// A ring gets nothing of another QP's packets.
    Private,
    /// A restart of the firmware fails the QP and flushes it, and a new one works. It needs the model.
    Restart,
    /// An ordinary user gets fewer address handles than are advertised, and then `ENOMEM`.
    Addresses,
    /// Writes random words over the rings of UD and RC QPs and their CQs, while it uses them.
    Scribble,
}

/// What UCX asks for.
const DEPTHS: Capacity = Capacity {
    sends: 256,
    receives: 4096,
    send_sges: 6,
    receive_sges: 1,
    inline_bytes: 64,
};
const GRH: usize = 40;
const SINK: usize = 8192;
const BLANK: u8 = 0xa5;
const LOCAL_LENGTH: Status = Status::Other(1);
const LOCAL_QP_OPERATION: Status = Status::Other(2);
const LOCAL_PROTECTION: Status = Status::Other(4);

struct Endpoint<'a> {
    qp: Qp<'a>,
    ah: Ah<'a>,
    region: Region<'a>,
    sends: &'a Cq<'a>,
    receives: &'a Cq<'a>,
    mtu: usize,
}

fn send_of<'a>(id: u64, spans: &'a [Span<'a>]) -> Request<'a> {
    Request {
        id,
        operation: Operation::Send { immediate: None },
        spans,
        signalled: true,
        inline: false,
    }
}

impl<'a> Endpoint<'a> {
    fn new(
        device: &Device,
        pd: &'a Pd<'_>,
        [sends, receives]: &'a [Cq<'_>; 2],
        capacity: Capacity,
    ) -> Result<Self> {
        Ok(Self {
            qp: Qp::datagram(pd, [sends, receives], capacity).context("creating a UD QP")?,
            ah: Ah::new(pd, device.path(device.gid, 0))?,
            // The device's addresses are not the process's.
            region: Region::new(pd, Buffer::new(2 * SINK), 0, 1 << 30, Access::LOCAL_WRITE)?,
            sends,
            receives,
            mtu: 128 << device.mtu,
        })
    }

    fn post(&self, ah: &Ah<'_>, to: u32, request: Request<'_>) -> std::io::Result<()> {
        Ok(self
            .qp
            .post_sends(&Sends::new(Flags::NONE, &[request]).addressed(ah, to))?)
    }

    fn send(&self, id: u64, len: usize) -> Result<()> {
        self.region.write(0, &pattern(id, len));
        let spans = Vec::from_iter(
            (0..6).map(|part| self.region.span(part * len / 6..(part + 1) * len / 6)),
        );
        self.post(
            &self.ah,
            self.qp.number(),
            Request {
                inline: len <= 64,
                ..send_of(id, &spans)
            },
        )?;
        expect(self.sends, id, Status::Success).map(drop)
    }

    fn receive(&self, id: u64, room: usize) -> Result<()> {
        self.region.write(SINK, &vec![BLANK; GRH + self.mtu + 8]);
        Ok(self
            .qp
            .receive(id, &[self.region.span(SINK..SINK + GRH + room)])?)
    }

    fn echo(&self) -> Result<()> {
        let lengths = [0, 1, 7, 64, 65, 500, self.mtu - 1, self.mtu];
        for (id, len) in (u64::from(process::id()) << 8..).zip(lengths) {
            self.receive(id, self.mtu)?;
            self.send(id, len)?;
            let got = expect(self.receives, id, Status::Success)?;
            ensure!(
                got.bytes as usize == GRH + len,
                "{len} bytes arrived as {got:?}"
            );
            compare(
                &self.region.read(SINK + GRH..SINK + GRH + len + 8),
                &[pattern(id, len), vec![BLANK; 8]].concat(),
            )?;
        }
        Ok(())
    }

    fn flood(&self) -> Result<()> {
        let spans = [self.region.span(0..self.mtu)];
        let chain = Sends::new(Flags::NONE, &[send_of(0, &spans); 64])
            .addressed(&self.ah, self.qp.number());
        println!("flooding");
        loop {
            if self.qp.post_sends(&chain).is_err() && self.sends.discard::<64>() == 0 {
                thread::sleep(Duration::from_millis(1));
            }
        }
    }

    fn limits(&self) -> Result<()> {
        let (own, byte) = (self.qp.number(), self.region.span(0..1));
        let post = |spans: &[_]| self.post(&self.ah, own, send_of(0, spans));
        invalid(
            "more than the MTU",
            post(&[self.region.span(0..self.mtu + 1)]),
        )?;
        invalid("nine buffers", post(&[byte; 9]))?;
        invalid("a wrong key", post(&[byte.with_key(0x7700)]))?;
        let operation = Operation::Send { immediate: Some(1) };
        invalid(
            "immediate data",
            self.post(
                &self.ah,
                own,
                Request {
                    operation,
                    ..send_of(0, &[])
                },
            ),
        )?;

        self.send(1, 100)?;
        expect_nothing(self.receives)?;
        self.receive(2, 99)?;
        self.send(2, 100)?;
        expect(self.receives, 2, LOCAL_LENGTH)?;
        self.qp
            .receive(3, &[self.region.span(SINK..SINK + 200).with_key(0x7700)])?;
        self.send(3, 100)?;
        expect(self.receives, 3, LOCAL_PROTECTION)?;
        compare(&self.region.read(SINK..SINK + 200), &[BLANK; 200])?;
        self.echo()?;

        self.receive(4, 100)?;
        self.qp.modify(Change::To(State::Error))?;
        expect(self.receives, 4, Status::Flushed).map(drop)
    }

    /// `ring` is the send ring, laid out as in `qedr/queue/ud.rs`.
    fn forge(&self, ring: &[AtomicU64], foreign: &Ah<'_>) -> Result<()> {
        const POSTED: usize = 0;
        const FINISHED: usize = 8;
        let own = self.qp.number();
        for to in [0, 1] {
            invalid("a management QP", self.post(&self.ah, to, send_of(0, &[])))?;
        }
        invalid("a request for the kernel", self.qp.post_to_kernel(1))?;
        self.post(foreign, own, send_of(1, &[]))?;
        expect(self.sends, 1, LOCAL_QP_OPERATION)?;
        self.post(&self.ah, own, send_of(2, &[]))?;
        expect(self.sends, 2, Status::Success)?;

        let descriptor = |slot: u64| &ring[16 + slot as usize * (8 + self.mtu / 8)..][..3];
        let address = descriptor(1)[0].load(SeqCst);
        for (slot, to) in (2..).zip([0, 1, 1 << 24, (1 << 24) | 1, own]) {
            for (word, value) in descriptor(slot).iter().zip([address, to.into(), 0]) {
                word.store(value, SeqCst);
            }
            ring[POSTED].store(slot + 1, SeqCst);
            self.qp.post_to_kernel(0)?;
            while ring[FINISHED].load(SeqCst) <= slot {
                thread::sleep(Duration::from_millis(1));
            }
            let is_refused = descriptor(slot)[2].load(SeqCst) >> 48 != 0;
            ensure!(
                is_refused == (to != own),
                "to QP {to:#x}, refused: {is_refused}"
            );
        }
        Ok(())
    }
}

/// `rings` are those of `other`, whose short datagrams pass through the same kernel buffers.
fn private(own: &Endpoint<'_>, other: &Endpoint<'_>, rings: &[&[AtomicU64]]) -> Result<()> {
    const SECRET: u8 = 0x5e;
    own.region.write(0, &vec![SECRET; own.mtu]);
    let (long, short) = ([own.region.span(0..own.mtu)], [other.region.span(0..1)]);
    for id in 0..300 {
        // An odd period, so that each buffer has a long packet and then a short one.
        let (endpoint, spans) = if id % 3 == 0 {
            (other, &short)
        } else {
            (own, &long)
        };
        endpoint.receive(id, endpoint.mtu)?;
        endpoint.post(&endpoint.ah, endpoint.qp.number(), send_of(id, spans))?;
        expect(endpoint.sends, id, Status::Success)?;
        expect(endpoint.receives, id, Status::Success)?;
    }
    let mut words = rings
        .iter()
        .flat_map(|ring| *ring)
        .map(|word| word.load(SeqCst).to_ne_bytes());
    ensure!(
        !words.any(|word| word.windows(3).any(|run| run == [SECRET; 3])),
        "a ring has another QP's data"
    );
    Ok(())
}

/// Any verb may fail. The process must live, and the caller sees to the kernel and other QPs.
fn scribble(device: &Device, pd: &Pd<'_>, seed: u64) -> Result<usize> {
    let parent = ParentDomain::new(pd)?;
    let cqs = [Cq::within(&parent, 127)?, Cq::within(&parent, 127)?];
    let small = Capacity {
        sends: 8,
        receives: 8,
        ..CAPACITY
    };
    let ud = Endpoint::new(device, parent.pd(), &cqs, small)?;
    let rc = Qp::new(parent.pd(), &cqs[0], &cqs[1], small)?;
    connect(&rc, device.path(device.gid, rc.number()))?;
    let (rings, spans) = (parent.rings(), [ud.region.span(0..100)]);

    let bytes = pattern(seed, 8 * 3 * 4000);
    let mut random = bytes
        .chunks(8)
        .map(|word| u64::from_ne_bytes(word.try_into().expect("eight bytes")));
    let mut completions = 0;
    for id in 0..100 {
        for _ in 0..40 {
            let [ring, place, value] = [(); 3].map(|()| random.next().expect("enough words"));
            let ring = rings[ring as usize % rings.len()];
            // Mostly the counters and the first entries, and values that are nearly right.
            let span = if place % 4 == 0 { ring.len() } else { 24 };
            let word = &ring[(place >> 2) as usize % span];
            let near = word.load(SeqCst) ^ (1 << ((value >> 2) % 64));
            word.store([value, value >> 60, near, !0][value as usize % 4], SeqCst);
        }
        _ = ud.qp.post_to_kernel(0);
        for qp in [&ud.qp, &rc] {
            _ = qp.receive(id, &[ud.region.span(SINK..SINK + 200)]);
        }
        _ = ud.post(&ud.ah, ud.qp.number(), send_of(id, &spans));
        _ = rc.post(send_of(id, &spans));
        thread::yield_now();
        completions += cqs.iter().map(Cq::discard::<8>).sum::<usize>();
    }
    Ok(completions)
}

pub fn run(device: &Device, scenario: Scenario) -> Result<()> {
    let cqs = || -> Result<_> {
        Ok([
            Cq::new(&device.context, 256, 0)?,
            Cq::new(&device.context, 4096, 0)?,
        ])
    };
    let (pd, own_cqs) = (Pd::new(&device.context)?, cqs()?);
    let own = Endpoint::new(device, &pd, &own_cqs, DEPTHS)?;
    match scenario {
        Scenario::Echo => own.echo(),
        Scenario::Hold => {
            own.echo()?;
            println!("{}", own.qp.number());
            loop {
                thread::park();
            }
        }
        Scenario::Flood => own.flood(),
        Scenario::Limits => own.limits(),
        Scenario::Forge | Scenario::Private => {
            let (other_pd, cqs) = (Pd::new(&device.context)?, cqs()?);
            let parent = ParentDomain::new(&other_pd)?;
            let other = Endpoint::new(device, parent.pd(), &cqs, CAPACITY)?;
            match scenario {
                Scenario::Forge => other.forge(parent.rings()[0], &own.ah),
                _ => private(&own, &other, &parent.rings()),
            }
        }
        Scenario::Restart => {
            own.receive(1, 100)?;
            set_model("attention=fatal")?;
            expect(own.receives, 1, Status::Flushed)?;
            expect_state(&own.qp, State::Error)?;
            ensure!(
                own.qp.modify(Change::To(State::Reset)).is_err(),
                "a dead QP was reset"
            );
            let deadline = Instant::now() + TIMEOUT;
            while !device.context.port()?.active {
                ensure!(Instant::now() < deadline, "the port stays down");
                thread::sleep(QUIET);
            }
            Endpoint::new(device, &pd, &cqs()?, DEPTHS)?.echo()
        }
        Scenario::Addresses => {
            let (mut handles, path) = (Vec::new(), device.path(device.gid, 0));
            let refusal =
                (0..1 << 17).try_for_each(|_| Ah::new(&pd, path).map(|ah| handles.push(ah)));
            expect_error("the last handle", std::io::ErrorKind::OutOfMemory, refusal)?;
            ensure!(handles.len() > 100_000, "only {} handles", handles.len());
            Ok(())
        }
        Scenario::Scribble => {
            for seed in 0..20 {
                ensure!(
                    scribble(device, &pd, seed)? > 0,
                    "seed {seed} had nothing complete"
                );
                own.echo().with_context(|| format!("after seed {seed}"))?;
            }
            ensure!(
                completion(own.receives, QUIET)?.is_none(),
                "a stray completion"
            );
            Ok(())
        }
    }
}

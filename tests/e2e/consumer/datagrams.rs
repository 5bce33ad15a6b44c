// SPDX-License-Identifier: GPL-2.0-only

//! UD queue pairs, within one device and between two hosts.

use crate::rig::*;
use kconsumer::*;
use kernel::prelude::*;

/// The room for a network header at the start of a receive buffer.
const GRH: u32 = 40;
/// On a link of 1500 bytes.
const MTU: u32 = 1024;
/// With each amount of padding.
const LENGTHS: [u32; 7] = [1, 2, 3, 4, 257, MTU - 1, MTU];

fn ready<'d>(rig: &Rig<'d>) -> Result<Qp<'d>> {
    let mut qp = Qp::new(rig.device, rig.spec(QpType::Ud, Cq::new)?)?;
    rig.raise(&mut qp, QpState::Rts, 0)?;
    Ok(qp)
}

/// Sends `payload` in two pieces.
fn transmit<'d>(from: &Qp<'d>, ah: Ah<'d>, qp: u32, payload: Buffer<'d>) -> Result {
    let half = payload.len() / 2;
    let pieces = [
        payload.slice(0, half)?.sge(),
        payload.slice(half, payload.len() - half)?.sge(),
    ];
    let data = Data::Sges(&pieces);
    perform(
        from,
        Op::Datagram {
            data,
            ah,
            qp,
            qkey: QKEY,
        },
    )
    .map(drop)
}

/// Posts a receive request, and returns its buffer.
fn expect<'d>(rig: &Rig<'d>, qp: &Qp<'d>, id: u32) -> Result<Buffer<'d>> {
    let buffer = rig.zeros(GRH + MTU)?;
    receive(qp, id, &[buffer.sge()])?;
    Ok(buffer)
}

/// The next completion of `qp` is request `id`, with `payload` from the QP `source`.
fn arrives(qp: &Qp<'_>, id: u32, into: Buffer<'_>, source: u32, payload: Buffer<'_>) -> Result {
    let wc = received(qp, id)?;
    ensure!(wc.source_qp() == source && wc.flags().contains(WcFlags::GRH));
    ensure!(wc.byte_len() == GRH + payload.len());
    ensure!(same(into.slice(GRH, payload.len())?, payload)?);
    Ok(())
}

/// A QP with a receive request, to which a datagram is sent later.
pub(crate) struct Waiting<'d> {
    qp: Qp<'d>,
    buffer: Buffer<'d>,
}

impl<'d> Waiting<'d> {
    pub(crate) fn new(rig: &Rig<'d>) -> Result<Self> {
        let qp = ready(rig)?;
        let buffer = expect(rig, &qp, 1)?;
        Ok(Self { qp, buffer })
    }

    pub(crate) fn deliver(&self, rig: &Rig<'d>) -> Result {
        let (ah, payload) = (
            Ah::new(rig.device, rig.route(rig.local))?,
            rig.pattern(99, 2)?,
        );
        transmit(&self.qp, ah, self.qp.number(), payload)?;
        arrives(&self.qp, 1, self.buffer, self.qp.number(), payload)
    }
}

pub(crate) fn local(rig: &Rig<'_>) -> Result {
    let (sender, mut receivers) = (ready(rig)?, [ready(rig)?, ready(rig)?]);
    let ah = Ah::new(rig.device, rig.route(rig.local))?;
    let exchange = |receivers: &[Qp<'_>; 2], buffers: [Buffer<'_>; 2], len| {
        // In the other order than the buffers were posted in.
        for (qp, buffer) in receivers.iter().zip(buffers).rev() {
            let payload = rig.pattern(len, qp.number() % 256)?;
            transmit(&sender, ah, qp.number(), payload)?;
            arrives(qp, len, buffer, sender.number(), payload)?;
        }
        Ok::<_, Error>(())
    };
    for len in LENGTHS {
        let buffers = [
            expect(rig, &receivers[0], len)?,
            expect(rig, &receivers[1], len)?,
        ];
        exchange(&receivers, buffers, len)?;
    }

    let number = receivers[0].number();
    ensure!(transmit(&sender, ah, number, rig.zeros(MTU + 1)?) == Err(EINVAL));
    let whole = rig.zeros(GRH + MTU)?;
    receive(&receivers[0], 1, &[whole.slice(0, GRH + 8)?.sge()])?;
    transmit(&sender, ah, number, rig.pattern(12, 1)?)?;
    completion(&receivers[0].spec().receive_cq, 1, WcStatus::LocalLength)?;
    ensure!(same(whole, rig.zeros(GRH + MTU)?)?);

    // A reset forgets the requests, and the QP works again afterwards.
    expect(rig, &receivers[0], 2)?;
    rig.modify(&mut receivers[0], QpState::Reset, 0)?;
    rig.raise(&mut receivers[0], QpState::Rts, 0)?;
    let buffers = [
        expect(rig, &receivers[0], 9)?,
        expect(rig, &receivers[1], 9)?,
    ];
    exchange(&receivers, buffers, 9)
}

pub(crate) fn chains(rig: &Rig<'_>) -> Result {
    let (qp, ah) = (ready(rig)?, Ah::new(rig.device, rig.route(rig.local))?);
    let (buffer, oversize) = (rig.zeros(GRH + MTU)?, [rig.zeros(MTU + 1)?.sge()]);
    let datagram = |id, sges| {
        let (data, qp) = (Data::Sges(sges), qp.number());
        signaled(
            id,
            Op::Datagram {
                data,
                ah,
                qp,
                qkey: QKEY,
            },
        )
    };
    let second = |error| {
        Err(Refused {
            index: Some(1),
            error,
        })
    };
    let (one, none) = ([buffer.sge()], []);
    let room = |id, sges| Receive {
        id: WrId::new(id),
        sges,
    };

    ensure!(qp.receive(&[room(0, &one[..]), room(1, &none[..])]) == second(EINVAL));
    (1..DEPTH - 1).try_for_each(|id| receive(&qp, id, &one))?;
    ensure!(qp.receive(&[room(DEPTH - 1, &one), room(DEPTH, &one)]) == second(ENOMEM));

    ensure!(qp.send(&[datagram(0, &none[..]), datagram(1, &oversize[..])]) == second(EINVAL));
    (1..DEPTH - 1).try_for_each(|id| qp.send(&[datagram(id, &none)]))?;
    ensure!(qp.send(&[datagram(DEPTH - 1, &none), datagram(DEPTH, &none)]) == second(ENOMEM));
    for id in 0..DEPTH {
        completion(&qp.spec().send_cq, id, WcStatus::Success)?;
        let wc = received(&qp, id)?;
        ensure!(wc.source_mac() == Some(rig.local.mac) && wc.vlan().is_none());
        ensure!(wc.port_and_pkey_index() == (1, 0));
    }
    Ok(())
}

/// Logs `raise the MTU now`, and waits until a datagram that was too long arrives, on `vlan`.
pub(crate) fn growing(rig: &Rig<'_>, vlan: u16) -> Result {
    let (qp, ah) = (ready(rig)?, Ah::new(rig.device, rig.route(rig.local))?);
    let (payload, buffer) = (rig.pattern(2 * MTU, 1)?, rig.zeros(GRH + 2 * MTU)?);
    receive(&qp, 1, &[buffer.sge()])?;
    ensure!(transmit(&qp, ah, qp.number(), payload) == Err(EINVAL));
    pr_info!("raise the MTU now\n");
    wait_for(
        PATIENCE,
        || Ok(transmit(&qp, ah, qp.number(), payload).ok()),
    )?;
    ensure!(received(&qp, 1)?.vlan() == Some(vlan));
    ensure!(same(buffer.slice(GRH, 2 * MTU)?, payload)?);
    Ok(())
}

/// Sends QP 1 more datagrams than it has buffers: too long for a MAD, and then of random bytes.
pub(crate) fn bad_mads(rig: &Rig<'_>) -> Result {
    const GSI_QKEY: u32 = 0x8001_0000;
    let mut qp = Qp::new(rig.device, rig.spec(QpType::Ud, Cq::new)?)?;
    let (route, qkey) = (rig.route(rig.local), GSI_QKEY);
    for state in [QpState::Init, QpState::Rtr, QpState::Rts] {
        qp.modify(
            state,
            &Transition {
                route,
                peer: 0,
                qkey,
            },
        )?;
    }
    let (ah, noise) = (Ah::new(rig.device, route)?, rig.pattern(4096, 1)?);
    for len in [512, 256] {
        for start in 0..600 {
            let sges = [noise.slice(start, len)?.sge()];
            let data = Data::Sges(&sges);
            perform(
                &qp,
                Op::Datagram {
                    data,
                    ah,
                    qp: 1,
                    qkey,
                },
            )?;
        }
    }
    Ok(())
}

/// Logs `echoing on QP N`, and sends each datagram of one [`call`] back.
pub(crate) fn echo(rig: &Rig<'_>) -> Result {
    let qp = ready(rig)?;
    let mut buffers = KVec::new();
    for id in LENGTHS {
        buffers.push((id, expect(rig, &qp, id)?), GFP_KERNEL)?;
    }
    pr_info!("echoing on QP {}\n", qp.number());
    for (id, buffer) in buffers {
        let wc = received(&qp, id)?;
        let payload = buffer.slice(GRH, wc.byte_len().saturating_sub(GRH))?;
        transmit(
            &qp,
            Ah::reply(rig.device, &wc, buffer)?,
            wc.source_qp(),
            payload,
        )?;
    }
    Ok(())
}

pub(crate) fn call(rig: &Rig<'_>, peer: Address, peer_qp: u32) -> Result {
    let (qp, ah) = (ready(rig)?, Ah::new(rig.device, rig.route(peer))?);
    for len in LENGTHS {
        let (payload, answer) = (rig.pattern(len, len)?, expect(rig, &qp, len)?);
        transmit(&qp, ah, peer_qp, payload)?;
        arrives(&qp, len, answer, peer_qp, payload)?;
    }
    Ok(())
}

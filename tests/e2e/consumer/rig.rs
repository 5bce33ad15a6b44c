// SPDX-License-Identifier: GPL-2.0-only

//! What the cases share: connected QPs, recognisable bytes, and waiting for completions.

use core::net::Ipv4Addr;
use kconsumer::*;
use kernel::{prelude::*, time::Delta};

pub(crate) const PATIENCE: Delta = Delta::from_secs(30);
pub(crate) const QKEY: u32 = 0x1234_5678;
/// Requests in each queue.
pub(crate) const DEPTH: u32 = 64;
pub(crate) const MAX_INLINE: u32 = 100;

#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub(crate) ip: Ipv4Addr,
    pub(crate) mac: [u8; 6],
}

pub(crate) struct Rig<'d> {
    pub(crate) device: Device<'d>,
    pub(crate) gid_index: u8,
    pub(crate) local: Address,
}

/// Two QPs of one device that are connected to each other.
pub(crate) struct Pair<'d> {
    _connection: Option<Connection>,
    pub(crate) near: Qp<'d>,
    pub(crate) far: Qp<'d>,
}

/// Makes a completion queue: [`Cq::new`] or [`Cq::polled_by_core`].
pub(crate) type NewCq<'d> = fn(Device<'d>, u32, u32) -> Result<Cq<'d>>;

impl<'d> Rig<'d> {
    pub(crate) fn is_iwarp(&self) -> bool {
        self.device.limits().iwarp
    }

    pub(crate) fn route(&self, to: Address) -> Route {
        Route {
            gid_index: self.gid_index,
            destination: to.ip.to_ipv6_mapped(),
            mac: to.mac,
        }
    }

    /// A QP with completion queues of its own.
    pub(crate) fn spec(&self, qp_type: QpType, new_cq: NewCq<'d>) -> Result<QpSpec<'d>> {
        let is_rc = qp_type == QpType::Rc;
        Ok(QpSpec {
            qp_type,
            cap: QpCap {
                depth: DEPTH,
                send_sges: 4,
                receive_sges: if is_rc { 4 } else { 1 },
                inline: if is_rc { MAX_INLINE } else { 0 },
            },
            send_cq: new_cq(self.device, 2 * DEPTH, 0)?,
            receive_cq: new_cq(self.device, 2 * DEPTH, 0)?,
            srq: None,
        })
    }

    pub(crate) fn rc(&self) -> Result<QpSpec<'d>> {
        self.spec(QpType::Rc, Cq::new)
    }

    /// Moves `qp` to `state`. If that is on the way up, `peer` becomes its peer.
    pub(crate) fn modify(&self, qp: &mut Qp<'d>, state: QpState, peer: u32) -> Result {
        let with = Transition {
            route: self.route(self.local),
            peer,
            qkey: QKEY,
        };
        qp.modify(state, &with)
    }

    /// Takes a RoCE QP from the reset state up to `last`.
    pub(crate) fn raise(&self, qp: &mut Qp<'d>, last: QpState, peer: u32) -> Result {
        [QpState::Init, QpState::Rtr, QpState::Rts]
            .into_iter()
            .filter(|state| *state <= last)
            .try_for_each(|state| self.modify(qp, state, peer))
    }

    pub(crate) fn connect(&self, near: QpSpec<'d>, far: QpSpec<'d>) -> Result<Pair<'d>> {
        let (mut near, mut far) = (Qp::new(self.device, near)?, Qp::new(self.device, far)?);
        let connection = if self.is_iwarp() {
            let connection = Connection::call(&near, self.local.ip)?;
            connection.accept(&far)?;
            Some(connection)
        } else {
            self.raise(&mut near, QpState::Rts, far.number())?;
            self.raise(&mut far, QpState::Rts, near.number())?;
            None
        };
        Ok(Pair {
            _connection: connection,
            near,
            far,
        })
    }

    pub(crate) fn pair(&self) -> Result<Pair<'d>> {
        self.connect(self.rc()?, self.rc()?)
    }

    pub(crate) fn zeros(&self, len: u32) -> Result<Buffer<'d>> {
        Buffer::new(self.device, len)
    }

    /// Bytes that differ from place to place, and from those of another `seed`.
    pub(crate) fn pattern(&self, len: u32, seed: u32) -> Result<Buffer<'d>> {
        let mut bytes = KVVec::from_elem(0, len as usize, GFP_KERNEL)?;
        for (byte, place) in bytes.iter_mut().zip(seed << 20..) {
            *byte = (place.wrapping_mul(0x9e37_79b1) >> 24) as u8;
        }
        let buffer = self.zeros(len)?;
        buffer.write(&bytes)?;
        Ok(buffer)
    }

    /// Registers `buffer` for every access, by a request on `qp`.
    pub(crate) fn register(&self, qp: &Qp<'d>, buffer: Buffer<'d>) -> Result<Mr<'d>> {
        let mr = Mr::new(self.device, 16, &[buffer], 0)?;
        perform(qp, Op::Register(mr, every_access()))?;
        Ok(mr)
    }
}

pub(crate) fn every_access() -> Access {
    Access::LOCAL_WRITE | Access::REMOTE_READ | Access::REMOTE_WRITE | Access::REMOTE_ATOMIC
}

pub(crate) fn bytes(buffer: Buffer<'_>) -> Result<KVVec<u8>> {
    let mut bytes = KVVec::from_elem(0, buffer.len() as usize, GFP_KERNEL)?;
    buffer.read(&mut bytes)?;
    Ok(bytes)
}

pub(crate) fn same(one: Buffer<'_>, other: Buffer<'_>) -> Result<bool> {
    Ok(bytes(one)? == bytes(other)?)
}

pub(crate) fn signaled<'a, 'd>(id: u32, op: Op<'a, 'd>) -> Send<'a, 'd> {
    Send {
        id: WrId::new(id),
        op,
        flags: SendFlags::SIGNALED,
    }
}

pub(crate) fn send<'d>(qp: &Qp<'d>, id: u32, op: Op<'_, 'd>) -> Result {
    Ok(qp.send(&[signaled(id, op)])?)
}

pub(crate) fn receive<'d>(qp: &Qp<'d>, id: u32, sges: &[Sge<'d>]) -> Result {
    let id = WrId::new(id);
    Ok(qp.receive(&[Receive { id, sges }])?)
}

pub(crate) fn poll(cq: &Cq<'_>) -> Result<Option<Wc>> {
    Ok(cq.poll(&mut [Wc::default()])?.first().copied())
}

pub(crate) fn next(cq: &Cq<'_>) -> Result<Wc> {
    wait_for(PATIENCE, || poll(cq)).inspect_err(|_| pr_err!("no completion came\n"))
}

/// The next completion, which has to be that of `id`, with `status`.
#[track_caller]
pub(crate) fn completion(cq: &Cq<'_>, id: u32, status: WcStatus) -> Result<Wc> {
    let wc = next(cq);
    let seen = wc.map(|wc| (wc.id(), wc.status()));
    if seen != Ok((Some(WrId::new(id)), Ok(status))) {
        let place = core::panic::Location::caller();
        let (file, line) = (place.file(), place.line());
        pr_err!("{file}:{line}: expected {status:?} for {id}, got {seen:?}\n");
        return Err(EIO);
    }
    wc
}

/// Posts a request and sees it succeed.
#[track_caller]
pub(crate) fn perform<'d>(qp: &Qp<'d>, op: Op<'_, 'd>) -> Result<Wc> {
    send(qp, 7, op)?;
    completion(&qp.spec().send_cq, 7, WcStatus::Success)
}

#[track_caller]
pub(crate) fn received(qp: &Qp<'_>, id: u32) -> Result<Wc> {
    completion(&qp.spec().receive_cq, id, WcStatus::Success)
}

/// A send without data.
pub(crate) fn ping<'a, 'd>() -> Op<'a, 'd> {
    Op::Send(Data::Sges(&[]))
}

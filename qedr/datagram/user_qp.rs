// SPDX-License-Identifier: GPL-2.0-only

//! A UD queue pair of a process.

use super::{
    demux::{Endpoint, SendCredits, UdDemux, UdDemuxSlot},
    rings::{Owners, UserRing, UserRings},
};
use crate::{
    adapter::{Adapter, Restartable},
    context::User,
    qp::{change, QpInit},
    quota::Charge,
};
use kbase::registry::Registered;
use kernel::{
    alloc::flags::GFP_KERNEL_ACCOUNT,
    new_mutex,
    page::PAGE_SIZE,
    prelude::*,
    sync::{Arc, Mutex},
};
use krdma::{Access, QpModify, QpState, QpStatus, QpType, SharedWords};
use qed_ops::{Owned, QpNumber};
use qed_queue::{
    abi::{QpRequest, QpResponse, UserBuffer},
    ud::Shape,
};

/// The QP's share of the demux. Fields drop in order: the LL2 queue closes after the firmware's last
/// UD QP has gone.
struct Member {
    _registered: Registered<dyn Restartable>,
    rings: Arc<UserRings>,
    firmware: Owned<QpNumber>,
    demux: Arc<UdDemux>,
    _credits: SendCredits,
}

impl Drop for Member {
    fn drop(&mut self) {
        self.demux.remove(self.firmware.id);
        if self.rings.close() {
            self.demux.dequeue(&self.rings);
        }
    }
}

#[pin_data]
pub(crate) struct UserDatagramQp {
    member: Member,
    #[pin]
    attributes: Mutex<QpStatus>,
    _charge: Charge,
}

fn pin(user: &User<'_>, buffer: UserBuffer, shape: Shape) -> Result<UserRing> {
    let bytes = shape.bytes()? as u64;
    if buffer.addr as usize % PAGE_SIZE != 0 || buffer.len < bytes {
        return Err(EINVAL);
    }
    let memory = SharedWords::new(user.pin(buffer.addr, bytes, Access::LOCAL_WRITE)?)?;
    Ok(UserRing {
        memory,
        shape,
        finished: 0,
    })
}

impl UserDatagramQp {
    pub(crate) fn new(
        adapter: &Adapter,
        slot: &Arc<UdDemuxSlot>,
        init: &QpInit<'_>,
        user: &User<'_>,
    ) -> Result<Pin<KBox<Self>>> {
        if !adapter.is_roce() || init.srq.is_some() {
            return Err(EOPNOTSUPP);
        }
        let owners = Owners {
            addresses: user.context().addresses()?.clone(),
            pd: init.pd.ok_or(EINVAL)?.id(),
            send_cq: init.send_cq.ok_or(EINVAL)?.user()?.signaller()?,
            receive_cq: init.recv_cq.ok_or(EINVAL)?.user()?.signaller()?,
        };
        let _charge = adapter.quotas.qps.charge()?;
        let QpRequest {
            sq,
            rq,
            ud: [send, receive],
            ..
        } = user.read(size_of::<QpRequest>())?;
        let rings = [pin(user, sq, send)?, pin(user, rq, receive)?];

        let (_credits, demux) = SendCredits::take(adapter, slot, 0)?;
        let firmware = adapter.ops.create_ud_qp(false)?;
        let rings = UserRings::new(firmware.id, owners, rings)?;
        let member = Member {
            _registered: adapter.datagram_queues.add(rings.clone(), GFP_KERNEL)?,
            rings,
            firmware,
            demux,
            _credits,
        };
        member
            .demux
            .add(member.firmware.id, Endpoint::User(member.rings.clone()))?;
        user.write(&QpResponse {
            qp_id: member.firmware.id.0,
            ..Default::default()
        })?;
        let qp = pin_init!(Self {
            member,
            attributes <- new_mutex!(change::pristine(adapter, init.cap)),
            _charge,
        });
        KBox::pin_init(qp, GFP_KERNEL_ACCOUNT)
    }

    pub(crate) fn number(&self) -> QpNumber {
        self.member.firmware.id
    }

    pub(crate) fn modify(&self, adapter: &Adapter, request: &QpModify) -> Result {
        let mut attributes = self.attributes.lock();
        let mut changed = *attributes;
        change::check(request, changed.state, QpType::Ud, false)?;
        match request.state {
            Some(QpState::Sqd | QpState::Sqe) => return Err(EOPNOTSUPP),
            Some(QpState::Reset) => changed = change::pristine(adapter, changed.cap),
            _ => changed.apply(request),
        }
        self.member.rings.follow(&changed, request.sq_psn)?;
        *attributes = changed;
        Ok(())
    }

    pub(crate) fn query(&self) -> QpStatus {
        let mut status = *self.attributes.lock();
        if self.member.rings.is_dead() {
            status.state = QpState::Error;
        }
        status
    }

    /// Has the requests in the send ring sent.
    pub(crate) fn wake(&self) -> Result {
        let Member { rings, demux, .. } = &self.member;
        rings.wake(|| demux.enqueue(rings))
    }
}

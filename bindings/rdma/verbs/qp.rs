// SPDX-License-Identifier: GPL-2.0-only

//! The callbacks for QPs.

use super::{
    context::user,
    cq::{CqObject, CqState},
    domain::{PdObject, XrcdObject},
    srq::SrqObject,
};
use crate::{
    object::{errno, Object, Owner, QueueId},
    provider::Provider,
    qp::{QpHandle, QpInit, Queues},
    qp_attr::{QpCap, QpModify, QpType},
    state::provider,
    sys,
    wr::{posted, RecvChain, SendChain},
};
use kernel::{
    prelude::*,
    sync::atomic::{Atomic, Relaxed},
};

/// Who posts to a QP, and so what its send requests are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Poster {
    Kernel,
    KernelDatagrams,
    /// The core passes a process's addresses on unchecked, so its requests must not be looked at.
    Process,
}

pub(crate) struct QpData<P: Provider> {
    owner: Owner<sys::ib_qp, Queues>,
    /// Whether `owner` stays closed to events until the first `modify`.
    is_unopened: Atomic<bool>,
    sq_sig_type: sys::ib_sig_type,
    poster: Poster,
    pub(crate) driver: P::Qp,
}

impl<P: Provider> QpData<P> {
    pub(crate) fn handle(&self) -> QpHandle {
        QpHandle(self.owner.0.clone())
    }
}

pub(crate) type QpObject<P> = Object<sys::ib_qp, QpData<P>>;

pub(crate) fn install<P: Provider>(ops: &mut sys::ib_device_ops) {
    ops.size_ib_qp = QpObject::<P>::SIZE;
    ops.create_qp = Some(create::<P>);
    ops.modify_qp = Some(modify::<P>);
    ops.query_qp = Some(query::<P>);
    ops.destroy_qp = Some(destroy::<P>);
    ops.post_send = Some(post_send::<P>);
    ops.post_recv = Some(post_recv::<P>);
}

/// # Safety
///
/// Only for the core to call, as `create_qp` of a device of `P`'s.
pub(crate) unsafe extern "C" fn create<P: Provider>(
    qp: *mut sys::ib_qp,
    attr: *mut sys::ib_qp_init_attr,
    udata: *mut sys::ib_udata,
) -> c_int {
    errno(|| {
        // SAFETY: The core passes a new QP on one of `P`'s devices, attributes for us to update,
        // and the command's data if any.
        let (driver, attr, user) =
            unsafe { (provider::<P>((*qp).device), &mut *attr, user::<P>(udata)) };
        let qp_type = QpType::try_from(attr.qp_type).map_err(|_| EOPNOTSUPP)?;
        if attr.create_flags != 0 || !attr.rwq_ind_tbl.is_null() {
            return Err(EOPNOTSUPP);
        }
        // SAFETY: The objects that a QP is created from are absent, or alive and of its device.
        let (pd, send_cq, recv_cq, srq, xrcd) = unsafe {
            (
                PdObject::<P>::optional((*qp).pd),
                CqObject::<P>::optional(attr.send_cq),
                CqObject::<P>::optional(attr.recv_cq),
                SrqObject::<P>::optional(attr.srq),
                match qp_type {
                    QpType::XrcTarget => XrcdObject::<P>::optional(attr.xrcd),
                    _ => None,
                },
            )
        };
        let recv_queue = srq.map_or_else(QueueId::new, |srq| srq.queue);
        let queues = Queues {
            send: (QueueId::new(), attr.send_cq.addr()),
            recv: (recv_queue, attr.recv_cq.addr()),
        };
        // SAFETY: The core frees the QP after we fail, or after `destroy`; both drop the owner.
        let owner = unsafe { Owner::closed(qp, queues) }?;
        let init = QpInit {
            qp_type,
            pd,
            send_cq: send_cq.map(|cq| &cq.driver),
            recv_cq: recv_cq.map(|cq| &cq.driver),
            srq: srq.map(|srq| &srq.driver),
            xrcd,
            cap: QpCap::read(&attr.cap),
            signal_all: attr.sq_sig_type == sys::IB_SIGNAL_ALL_WR,
            handle: QpHandle(owner.0.clone()),
        };
        let new = driver.create_qp(init, user.as_ref())?;
        new.cap.write(&mut attr.cap);
        // The core goes on setting up an XRC target's events after this verb.
        let opens_later = qp_type == QpType::XrcTarget;
        let state = QpData {
            owner,
            sq_sig_type: attr.sq_sig_type,
            poster: match qp_type {
                // An XRC target comes without the data of the process's command.
                _ if user.is_some() || qp_type == QpType::XrcTarget => Poster::Process,
                QpType::Gsi | QpType::Ud => Poster::KernelDatagrams,
                _ => Poster::Kernel,
            },
            is_unopened: Atomic::new(opens_later),
            driver: new.qp,
        };
        // SAFETY: The core allocated `size_ib_qp` bytes and has not published them.
        unsafe {
            (*qp).qp_num = new.number;
            QpObject::<P>::attach(qp, state);
            if !opens_later {
                QpObject::<P>::state(qp).owner.open();
            }
        }
        [send_cq, recv_cq]
            .into_iter()
            .flatten()
            .for_each(CqState::open);
        Ok(())
    })
}

/// # Safety
///
/// `qp` is a QP of `P`'s that is alive for `'a`.
#[inline]
unsafe fn parts<'a, P: Provider>(qp: *mut sys::ib_qp) -> (&'a P, &'a QpData<P>) {
    // SAFETY: By the caller's promise.
    unsafe { (provider::<P>((*qp).device), QpObject::<P>::state(qp)) }
}

/// # Safety
///
/// Only for the core to call, as `modify_qp` of a device of `P`'s.
unsafe extern "C" fn modify<P: Provider>(
    qp: *mut sys::ib_qp,
    attr: *mut sys::ib_qp_attr,
    mask: c_int,
    _: *mut sys::ib_udata,
) -> c_int {
    errno(|| {
        // SAFETY: These are the verb's arguments, for a live QP of `P`'s.
        let ((driver, state), change) =
            unsafe { (parts::<P>(qp), QpModify::read(&*attr, mask as u32)?) };
        // Only once: `iw_cm` or a handler may call this while `destroy` waits on the revoked
        // reference.
        if state.is_unopened.xchg(false, Relaxed) {
            state.owner.open();
        }
        driver.modify_qp(&state.driver, &change)
    })
}

/// # Safety
///
/// Only for the core to call, as `query_qp` of a device of `P`'s.
unsafe extern "C" fn query<P: Provider>(
    qp: *mut sys::ib_qp,
    attr: *mut sys::ib_qp_attr,
    _mask: c_int,
    init: *mut sys::ib_qp_init_attr,
) -> c_int {
    errno(|| {
        // SAFETY: The core passes a live QP of `P`'s.
        let (driver, state) = unsafe { parts::<P>(qp) };
        let status = driver.query_qp(&state.driver)?;
        // SAFETY: Both outputs are ours to write, and zero is valid for them.
        unsafe {
            attr.write_bytes(0, 1);
            status.write(&mut *attr);
            init.write_bytes(0, 1);
            let init = &mut *init;
            status.cap.write(&mut init.cap);
            init.sq_sig_type = state.sq_sig_type;
            init.qp_type = (*qp).qp_type;
            init.send_cq = (*qp).send_cq;
            init.recv_cq = (*qp).recv_cq;
            init.srq = (*qp).srq;
        }
        Ok(())
    })
}

/// # Safety
///
/// Only for the core to call, as `destroy_qp` of a device of `P`'s.
pub(crate) unsafe extern "C" fn destroy<P: Provider>(
    qp: *mut sys::ib_qp,
    _: *mut sys::ib_udata,
) -> c_int {
    // SAFETY: The core passes a live QP of `P`'s.
    unsafe { QpObject::<P>::state(qp) }.owner.0.revoke();
    // SAFETY: No handler is left to use the QP, so this is its last use.
    drop(unsafe { QpObject::<P>::detach(qp) });
    0
}

/// # Safety
///
/// Only for the core to call, as `post_send` of a device of `P`'s.
unsafe extern "C" fn post_send<P: Provider>(
    qp: *mut sys::ib_qp,
    head: *const sys::ib_send_wr,
    bad: *mut *const sys::ib_send_wr,
) -> c_int {
    // SAFETY: The core passes a live QP of `P`'s, the list being posted to it and a place for the
    // refused request. A process can name only its own QPs.
    unsafe {
        let (driver, state) = parts::<P>(qp);
        if state.poster == Poster::Process {
            bad.write(head);
            return wake(driver, &state.driver, head.is_null());
        }
        let datagram = state.poster == Poster::KernelDatagrams;
        let mut chain = SendChain::new(head, state.owner.0.extra.send.0, datagram);
        let result = driver.post_send(&state.driver, &mut chain);
        posted(result, chain.head, bad)
    }
}

#[cold]
#[inline(never)]
fn wake<P: Provider>(driver: &P, qp: &P::Qp, is_empty: bool) -> c_int {
    errno(|| is_empty.then(|| driver.wake(qp)).unwrap_or(Err(EINVAL)))
}

/// # Safety
///
/// Only for the core to call, as `post_recv` of a device of `P`'s.
unsafe extern "C" fn post_recv<P: Provider>(
    qp: *mut sys::ib_qp,
    head: *const sys::ib_recv_wr,
    bad: *mut *const sys::ib_recv_wr,
) -> c_int {
    // SAFETY: As in `post_send`. User space cannot reach this verb: it is not in `uverbs_cmd_mask`.
    unsafe {
        let (driver, state) = parts::<P>(qp);
        let mut chain = RecvChain::new(head, state.owner.0.extra.recv.0);
        let result = driver.post_recv(&state.driver, &mut chain);
        posted(result, chain.head, bad)
    }
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Queue pairs.

use super::{
    builder, context, pd,
    qp_state::{state, wake, QpState},
    receive, srq, CqRef,
};
use crate::{
    command::{code, created, exchange_data, send, status, Buffers, Data},
    lock::Lock,
    object::{self, NewObject},
    sys,
    wr::posted,
    Command, Domain, Provider, QpChange, QpCqs, QpInit, QpType, SendChain, SendOps, SendQueue,
    Wake,
};
use std::{cell::Cell, ffi::c_int, ptr, sync::Arc};
use verbs_common::{
    errors::{EINVAL, EOPNOTSUPP},
    Result,
};

const PD: u32 = sys::IBV_QP_INIT_ATTR_PD;
const XRCD: u32 = sys::IBV_QP_INIT_ATTR_XRCD;
const CREATE_FLAGS: u32 = sys::IBV_QP_INIT_ATTR_CREATE_FLAGS;
const SEND_OPS: u32 = sys::IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;

pub(super) fn install<P: Provider>(ops: &mut sys::verbs_context_ops) {
    ops.create_qp = Some(create::<P>);
    ops.create_qp_ex = Some(create_ex::<P>);
    ops.modify_qp = Some(modify::<P>);
    ops.query_qp = Some(query);
    ops.destroy_qp = Some(destroy::<P>);
    ops.post_send = Some(post_send::<P>);
    ops.post_recv = Some(receive::post::<QpState<P>>);
}

/// # Safety
///
/// Each CQ is null, or one of `P`'s that is alive for `'a`.
unsafe fn cq_refs<'a, P: Provider>([send, receive]: [*mut sys::ibv_cq; 2]) -> QpCqs<'a, P> {
    // SAFETY: By the caller's promise.
    unsafe {
        QpCqs {
            send: CqRef::new(send),
            receive: CqRef::new(receive),
        }
    }
}

/// The attributes that all ways to create a QP have, which begin `ibv_qp_init_attr_ex` too.
fn extended(given: &sys::ibv_qp_init_attr) -> sys::ibv_qp_init_attr_ex {
    let &sys::ibv_qp_init_attr {
        qp_context,
        send_cq,
        recv_cq,
        srq,
        cap,
        qp_type,
        sq_sig_all,
    } = given;
    sys::ibv_qp_init_attr_ex {
        qp_context,
        send_cq,
        recv_cq,
        srq,
        cap,
        qp_type,
        sq_sig_all,
        ..Default::default()
    }
}

/// Leaves the real sizes in `attr`.
///
/// # Safety
///
/// The context is an open one of `P`'s. The objects in `attr` are null or alive, if its type has them.
#[inline(always)] // With a copy for each verb, its closures are inlined too.
unsafe fn make<P: Provider, const EXTENDED: bool>(
    context: *mut sys::ibv_context,
    attr: &mut sys::ibv_qp_init_attr_ex,
    send_ops: Option<SendOps>,
) -> Result<*mut sys::verbs_qp> {
    let none = ptr::null_mut();
    let (qp_type, cqs, used) = match attr.qp_type {
        sys::IBV_QPT_RC => (QpType::Rc, [attr.send_cq, attr.recv_cq], 2),
        sys::IBV_QPT_UD => (QpType::Ud, [attr.send_cq, attr.recv_cq], 2),
        sys::IBV_QPT_XRC_SEND => (QpType::XrcInitiator, [attr.send_cq, none], 1),
        sys::IBV_QPT_XRC_RECV => (QpType::XrcTarget, [none, none], 0),
        _ => return Err(EOPNOTSUPP),
    };
    if used < 2 {
        attr.srq = ptr::null_mut();
    }
    let object = NewObject::<sys::verbs_qp, QpState<P>>::new();
    let core = object.core();
    // SAFETY: By the caller's promise. Queues of the same context are `P`'s. The QP is ours, and is
    // destroyed only if it was created. Each field of its state is written before it is finished.
    unsafe {
        let is_ours = |cq: &*mut sys::ibv_cq| !cq.is_null() && (**cq).context == context;
        let is_complete = cqs.iter().take(used).all(is_ours)
            && (attr.srq.is_null() || (*attr.srq).context == context)
            && (used == 0 || !attr.pd.is_null() && (*attr.pd).context == context);
        if !is_complete {
            return Err(EINVAL);
        }
        let pd = if used == 0 { ptr::null_mut() } else { attr.pd };
        let (provider, (allocator, is_shared)) = (context::state::<P>(context), pd::properties(pd));
        let cap = &Cell::new(attr.cap);
        let init = QpInit {
            qp_type,
            cap,
            signal_all: attr.sq_sig_all != 0,
            send_ops: send_ops.unwrap_or(SendOps::NONE),
            cqs: cq_refs(cqs),
            srq: (!attr.srq.is_null()).then(|| &srq::state::<P>(attr.srq).driver),
            domain: pd.as_ref().map(|pd| Domain {
                context: Arc::downgrade(&provider.open),
                handle: pd.handle,
            }),
            allocator,
        };
        let run = |data: &mut Data| {
            attr.cap = cap.get();
            exchange_data::<sys::ib_uverbs_create_qp, sys::ib_uverbs_create_qp_resp>(
                data,
                |Buffers(a, b, c, d)| sys::ibv_cmd_create_qp_ex(context, core, attr, a, b, c, d),
            )
        };
        let state = object.state();
        let sender = Lock::begin(&raw mut (*state).sender, is_shared);
        let (sends, receives) = (
            &raw mut (*sender).queue,
            Lock::begin(&raw mut (*state).receiver, is_shared),
        );
        sends.write(Default::default());
        receives.write(Default::default());
        let verb = |command: Command<'_>| {
            provider
                .driver
                .create_qp(init, (&mut *sends, &mut *receives), command)
        };
        let driver = Command::offer((*context).cmd_fd, run, verb, || {
            _ = sys::ibv_cmd_destroy_qp(core.cast())
        })
        .inspect_err(|_| {
            sends.drop_in_place();
            receives.drop_in_place()
        })?;
        (&raw mut (*sender).draft).write(send_ops.map(|_| builder::install::<P>(&mut *core)));
        (&raw mut (*state).driver).write(driver);
        (&raw mut (*state).modifying).write(Lock::new((), true));
        (&raw mut (*state).cqs).write(cqs);
        Ok(object.finish_in_place())
    }
}

unsafe extern "C" fn create<P: Provider>(
    pd: *mut sys::ibv_pd,
    given: *mut sys::ibv_qp_init_attr,
) -> *mut sys::ibv_qp {
    // SAFETY: These are the verb's arguments.
    created(|| unsafe {
        let mut attr = sys::ibv_qp_init_attr_ex {
            comp_mask: PD,
            pd,
            ..extended(&*given)
        };
        make::<P, false>((*pd).context, &mut attr, None).inspect(|_| (*given).cap = attr.cap)
    })
}

unsafe extern "C" fn create_ex<P: Provider>(
    context: *mut sys::ibv_context,
    given: *mut sys::ibv_qp_init_attr_ex,
) -> *mut sys::ibv_qp {
    // SAFETY: These are the verb's arguments. The attributes have the fields that their mask names.
    created(|| unsafe {
        let mask = (*given).comp_mask;
        if mask & !(PD | XRCD | CREATE_FLAGS | SEND_OPS) != 0
            || mask & CREATE_FLAGS != 0 && (*given).create_flags != 0
        {
            return Err(EOPNOTSUPP);
        }
        let mut attr = sys::ibv_qp_init_attr_ex {
            comp_mask: mask & (PD | XRCD),
            pd: if mask & PD != 0 {
                (*given).pd
            } else {
                ptr::null_mut()
            },
            xrcd: if mask & XRCD != 0 {
                (*given).xrcd
            } else {
                ptr::null_mut()
            },
            ..extended(&*given.cast())
        };
        let send_ops = (mask & SEND_OPS != 0).then(|| SendOps((*given).send_ops_flags));
        make::<P, true>(context, &mut attr, send_ops).inspect(|_| (*given).cap = attr.cap)
    })
}

/// # Safety
///
/// The context is open.
unsafe fn is_to_itself(context: *mut sys::ibv_context, path: &sys::ibv_ah_attr) -> bool {
    let mut own = sys::ibv_gid::default();
    // SAFETY: By the caller's promise. The output is ours, and a GID is plain bytes.
    unsafe {
        sys::ibv_query_gid(context, path.port_num, path.grh.sgid_index.into(), &mut own) != 0
            || own.raw == path.grh.dgid.raw
    }
}

unsafe extern "C" fn modify<P: Provider>(
    qp: *mut sys::ibv_qp,
    attr: *mut sys::ibv_qp_attr,
    mask: c_int,
) -> c_int {
    let has = |field| mask as u32 & field != 0;
    // SAFETY: These are the verb's arguments. The attributes have the fields that the mask names, and
    // the QP's CQs outlive it.
    unsafe {
        let own = state::<P>(qp);
        let _modifying = own.modifying.lock();
        let outcome = status(send::<sys::ib_uverbs_modify_qp>(|a, b| {
            sys::ibv_cmd_modify_qp(qp, attr, mask, a, b)
        }));
        code(outcome.map(|()| {
            let change = QpChange {
                state: has(sys::IBV_QP_STATE).then(|| match (*attr).qp_state {
                    sys::IBV_QPS_RESET => crate::QpState::Reset,
                    sys::IBV_QPS_INIT => crate::QpState::Init,
                    sys::IBV_QPS_RTR => crate::QpState::Rtr,
                    _ => crate::QpState::Sending,
                }),
                is_to_itself: has(sys::IBV_QP_AV)
                    .then(|| is_to_itself((*qp).context, &(*attr).ah_attr)),
            };
            let (mut sender, mut receiver) = (own.sender.lock(), own.receiver.lock());
            P::modify_qp(
                &own.driver,
                (&mut sender.queue, &mut receiver),
                cq_refs(own.cqs),
                change,
            );
        }))
    }
}

unsafe extern "C" fn query(
    qp: *mut sys::ibv_qp,
    attr: *mut sys::ibv_qp_attr,
    mask: c_int,
    init: *mut sys::ibv_qp_init_attr,
) -> c_int {
    // SAFETY: These are the verb's arguments, and its command.
    send::<sys::ib_uverbs_query_qp>(|a, b| unsafe {
        sys::ibv_cmd_query_qp(qp, attr, mask, init, a, b)
    })
}

unsafe extern "C" fn destroy<P: Provider>(qp: *mut sys::ibv_qp) -> c_int {
    // SAFETY: The QP is alive, and this is its last use unless that fails. Its CQs outlive it.
    code(unsafe {
        status(sys::ibv_cmd_destroy_qp(qp)).map(|()| {
            let own = state::<P>(qp);
            P::destroy_qp(&own.driver, cq_refs(own.cqs));
            object::free::<sys::verbs_qp, QpState<P>>(qp.cast());
        })
    })
}

unsafe extern "C" fn post_send<P: Provider>(
    qp: *mut sys::ibv_qp,
    head: *mut sys::ibv_send_wr,
    bad: *mut *mut sys::ibv_send_wr,
) -> c_int {
    // SAFETY: These are the verb's arguments.
    unsafe {
        match !head.is_null() && (*head).send_flags & sys::IBV_SEND_INLINE != 0 {
            true => post_send_usual::<P, true>(qp, head, bad),
            false => post_send_usual::<P, false>(qp, head, bad),
        }
    }
}

#[inline(never)]
unsafe extern "C" fn post_send_usual<P: Provider, const INLINE: bool>(
    qp: *mut sys::ibv_qp,
    head: *mut sys::ibv_send_wr,
    bad: *mut *mut sys::ibv_send_wr,
) -> c_int {
    // SAFETY: These are the verb's arguments.
    unsafe {
        let Some(mut guard) = state::<P>(qp).sender.try_lock() else {
            return post_send_rest::<P>(qp, head, bad, false);
        };
        let mut chain = SendChain::new(head, qp);
        let is_posted = match INLINE {
            true => guard.queue.post_inline(&mut chain),
            false => guard.queue.post_usual(&mut chain),
        };
        if is_posted {
            return 0;
        }
        guard.keep();
        post_send_rest::<P>(qp, chain.head.cast_mut(), bad, true)
    }
}

#[inline(never)]
unsafe extern "C" fn post_send_rest<P: Provider>(
    qp: *mut sys::ibv_qp,
    head: *mut sys::ibv_send_wr,
    bad: *mut *mut sys::ibv_send_wr,
    is_locked: bool,
) -> c_int {
    // SAFETY: These are the verb's arguments, and the caller has kept the lock if it says so.
    unsafe {
        let (mut sender, mut chain) = (
            state::<P>(qp).sender.lock_unless(is_locked),
            SendChain::new(head, qp),
        );
        let outcome = sender.queue.add(&mut chain);
        let needs = sender.queue.commit();
        drop(sender);
        wake(qp, needs);
        posted(outcome, chain.head, bad)
    }
}

impl<P: Provider> receive::Target for QpState<P> {
    type Object = sys::ibv_qp;
    type Queue = P::ReceiveQueue;

    #[inline(always)]
    unsafe fn queue<'a>(qp: *mut sys::ibv_qp) -> &'a Lock<Self::Queue> {
        // SAFETY: By the caller's promise.
        &unsafe { state::<P>(qp) }.receiver
    }

    unsafe fn wake(qp: *mut sys::ibv_qp, needs: Wake) {
        // SAFETY: By the caller's promise.
        unsafe { wake(qp, needs) }
    }
}

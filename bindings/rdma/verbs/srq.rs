// SPDX-License-Identifier: GPL-2.0-only

//! The callbacks for SRQs.

use super::{
    context::user,
    cq::CqObject,
    domain::{PdObject, XrcdObject},
};
use crate::{
    object::{errno, Object, Owner, QueueId},
    provider::Provider,
    srq::{SrqAttr, SrqHandle, SrqInit, SrqModify},
    state::provider,
    sys,
    wr::{posted, RecvChain},
};
use kbase::cfi;
use kernel::prelude::*;

pub(crate) struct SrqState<P: Provider> {
    owner: Owner<sys::ib_srq, ()>,
    pub(crate) queue: QueueId,
    pub(crate) driver: P::Srq,
}

pub(crate) type SrqObject<P> = Object<sys::ib_srq, SrqState<P>>;

pub(crate) fn install<P: Provider>(ops: &mut sys::ib_device_ops) {
    ops.size_ib_srq = SrqObject::<P>::SIZE;
    ops.create_srq = Some(create::<P>);
    ops.modify_srq = Some(cfi::as_generated(
        modify::<P> as unsafe extern "C" fn(_, _, _, _) -> _,
    ));
    ops.query_srq = Some(query::<P>);
    ops.destroy_srq = Some(destroy::<P>);
    ops.post_srq_recv = Some(post_recv::<P>);
}

/// # Safety
///
/// Only for the core to call, as `create_srq` of a device of `P`'s.
unsafe extern "C" fn create<P: Provider>(
    srq: *mut sys::ib_srq,
    attr: *mut sys::ib_srq_init_attr,
    udata: *mut sys::ib_udata,
) -> c_int {
    errno(|| {
        // SAFETY: The core passes a new SRQ in a live PD of `P`'s, attributes for us to update,
        // and the command's data if any.
        let (driver, pd, attr, user) = unsafe {
            (
                provider::<P>((*srq).device),
                PdObject::<P>::state((*srq).pd),
                &mut *attr,
                user::<P>(udata),
            )
        };
        let xrc = match attr.srq_type {
            sys::IB_SRQT_BASIC => None,
            // SAFETY: An XRC request has the `xrc` member, and its objects are of this device.
            sys::IB_SRQT_XRC => unsafe {
                let xrcd = XrcdObject::<P>::optional(attr.ext.__bindgen_anon_1.xrc.xrcd);
                let cq = CqObject::<P>::optional(attr.ext.cq);
                Some((xrcd.ok_or(EINVAL)?, cq.ok_or(EINVAL)?))
            },
            _ => return Err(EOPNOTSUPP),
        };
        // SAFETY: The core frees the SRQ after we fail, or after `destroy`; both drop the owner.
        let owner = unsafe { Owner::closed(srq, ()) }?;
        let init = SrqInit {
            pd,
            xrc: xrc.map(|(xrcd, cq)| (xrcd, &cq.driver)),
            attr: SrqAttr {
                max_wr: attr.attr.max_wr,
                max_sge: attr.attr.max_sge,
                limit: attr.attr.srq_limit,
            },
            handle: SrqHandle(owner.0.clone()),
        };
        let new = driver.create_srq(init, user.as_ref())?;
        attr.attr = new.attr.to_raw();
        let state = SrqState {
            owner,
            queue: QueueId::new(),
            driver: new.srq,
        };
        // SAFETY: The core allocated `size_ib_srq` bytes and has not published them.
        unsafe {
            (*srq).ext.__bindgen_anon_1.xrc.srq_num = new.number;
            SrqObject::<P>::attach(srq, state);
            SrqObject::<P>::state(srq).owner.open();
        }
        if let Some((_, cq)) = xrc {
            cq.open();
        }
        Ok(())
    })
}

/// # Safety
///
/// `srq` is an SRQ of `P`'s that is alive for `'a`.
#[inline]
unsafe fn parts<'a, P: Provider>(srq: *mut sys::ib_srq) -> (&'a P, &'a SrqState<P>) {
    // SAFETY: By the caller's promise.
    unsafe { (provider::<P>((*srq).device), SrqObject::<P>::state(srq)) }
}

/// # Safety
///
/// Only for the core to call, as `modify_srq` of a device of `P`'s.
unsafe extern "C" fn modify<P: Provider>(
    srq: *mut sys::ib_srq,
    attr: *mut sys::ib_srq_attr,
    cfi::ib_srq_attr_mask(mask): cfi::ib_srq_attr_mask,
    _: *mut sys::ib_udata,
) -> c_int {
    // SAFETY: The core passes a live SRQ of `P`'s and its new attributes.
    let ((driver, state), attr) = unsafe { (parts::<P>(srq), &*attr) };
    let change = SrqModify {
        max_wr: (mask & sys::IB_SRQ_MAX_WR != 0).then_some(attr.max_wr),
        limit: (mask & sys::IB_SRQ_LIMIT != 0).then_some(attr.srq_limit),
    };
    errno(|| driver.modify_srq(&state.driver, change))
}

/// # Safety
///
/// Only for the core to call, as `query_srq` of a device of `P`'s.
unsafe extern "C" fn query<P: Provider>(
    srq: *mut sys::ib_srq,
    out: *mut sys::ib_srq_attr,
) -> c_int {
    errno(|| {
        // SAFETY: The core passes a live SRQ of `P`'s.
        let (driver, state) = unsafe { parts::<P>(srq) };
        let attr = driver.query_srq(&state.driver)?;
        // SAFETY: The output is ours to write.
        unsafe { out.write(attr.to_raw()) };
        Ok(())
    })
}

/// # Safety
///
/// Only for the core to call, as `destroy_srq` of a device of `P`'s.
unsafe extern "C" fn destroy<P: Provider>(srq: *mut sys::ib_srq, _: *mut sys::ib_udata) -> c_int {
    // SAFETY: The core passes a live SRQ of `P`'s.
    unsafe { SrqObject::<P>::state(srq) }.owner.0.revoke();
    // SAFETY: No handler is left to use the SRQ, so this is its last use.
    drop(unsafe { SrqObject::<P>::detach(srq) });
    0
}

/// # Safety
///
/// Only for the core to call, as `post_srq_recv` of a device of `P`'s.
unsafe extern "C" fn post_recv<P: Provider>(
    srq: *mut sys::ib_srq,
    head: *const sys::ib_recv_wr,
    bad: *mut *const sys::ib_recv_wr,
) -> c_int {
    // SAFETY: The core passes a live SRQ of `P`'s, the list being posted to it and a place for the
    // refused request.
    unsafe {
        let (driver, state) = parts::<P>(srq);
        let mut chain = RecvChain::new(head, state.queue);
        let result = driver.post_srq_recv(&state.driver, &mut chain);
        posted(result, chain.head, bad)
    }
}

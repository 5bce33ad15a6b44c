// SPDX-License-Identifier: GPL-2.0-only

//! The callbacks for CQs.

use super::context::user;
use crate::{
    cq::{CqHandle, CqInit, DueEvents, NewCq, Notify},
    object::{errno, Object, Owner},
    provider::Provider,
    state::provider,
    sys,
    wc::Completions,
};
use kbase::cfi;
use kernel::{error::from_result, prelude::*};

pub(crate) struct CqState<P: Provider> {
    owner: Owner<sys::ib_cq, DueEvents>,
    pub(crate) driver: P::Cq,
}

impl<P: Provider> CqState<P> {
    /// Lets events through, as a work queue has been created on the CQ. Until then the consumer may
    /// not be ready for them: the core arms a kernel CQ before it has finished setting it up.
    pub(crate) fn open(&self) {
        self.owner.open();
    }
}

pub(crate) type CqObject<P> = Object<sys::ib_cq, CqState<P>>;

pub(crate) fn install<P: Provider>(ops: &mut sys::ib_device_ops) {
    ops.size_ib_cq = CqObject::<P>::SIZE;
    ops.create_cq = Some(create::<P>);
    ops.pre_destroy_cq = Some(silence::<P>);
    ops.destroy_cq = Some(destroy::<P>);
    ops.poll_cq = Some(poll::<P>);
    ops.req_notify_cq = Some(cfi::as_generated(
        req_notify::<P> as unsafe extern "C" fn(_, _) -> _,
    ));
}

/// # Safety
///
/// Only for the core to call, as `create_cq` of a device of `P`'s.
unsafe extern "C" fn create<P: Provider>(
    cq: *mut sys::ib_cq,
    attr: *const sys::ib_cq_init_attr,
    bundle: *mut sys::uverbs_attr_bundle,
) -> c_int {
    errno(|| {
        // SAFETY: The core passes a new CQ on one of `P`'s devices, and the command's data if any.
        let (driver, vectors, attr, user) = unsafe {
            (
                provider::<P>((*cq).device),
                (*(*cq).device).num_comp_vectors,
                &*attr,
                user::<P>(sys::rs_rdma_bundle_udata(bundle)),
            )
        };
        if attr.flags != 0 {
            return Err(EOPNOTSUPP);
        }
        if attr.cqe == 0 || attr.comp_vector >= vectors as u32 {
            return Err(EINVAL);
        }
        // SAFETY: The core frees the CQ after we fail, or after `destroy`; both drop the owner.
        let owner = unsafe { Owner::closed(cq, DueEvents::new(0)) }?;
        let init = CqInit {
            entries: attr.cqe,
            vector: attr.comp_vector,
            handle: CqHandle(owner.0.clone()),
        };
        let NewCq {
            cq: driver,
            entries,
        } = driver.create_cq(init, user.as_ref())?;
        // SAFETY: The core allocated `size_ib_cq` bytes and has not published them.
        unsafe {
            (*cq).cqe = entries.try_into().unwrap_or(c_int::MAX);
            CqObject::<P>::attach(cq, CqState { owner, driver });
        }
        Ok(())
    })
}

/// Runs before the core cancels a kernel CQ's polling work, which an event would queue again.
///
/// # Safety
///
/// Only for the core to call, as `pre_destroy_cq` of a device of `P`'s.
unsafe extern "C" fn silence<P: Provider>(cq: *mut sys::ib_cq) -> c_int {
    // SAFETY: The core passes a live CQ of `P`'s.
    unsafe { CqObject::<P>::state(cq) }.owner.0.revoke();
    0
}

/// # Safety
///
/// Only for the core to call, as `destroy_cq` of a device of `P`'s.
unsafe extern "C" fn destroy<P: Provider>(cq: *mut sys::ib_cq, _: *mut sys::ib_udata) -> c_int {
    // SAFETY: The core passes a live CQ of `P`'s. Once it is silent, no handler is left to poll it,
    // so this is its last use.
    unsafe {
        silence::<P>(cq);
        drop(CqObject::<P>::detach(cq));
    }
    0
}

/// # Safety
///
/// Only for the core to call, as `poll_cq` of a device of `P`'s.
unsafe extern "C" fn poll<P: Provider>(
    cq: *mut sys::ib_cq,
    room: c_int,
    wc: *mut sys::ib_wc,
) -> c_int {
    // SAFETY: The core passes a live CQ of `P`'s, and room for that many completions.
    let (driver, state, mut out) = unsafe {
        (
            provider::<P>((*cq).device),
            CqObject::<P>::state(cq),
            Completions::new(cq, wc, room.try_into().unwrap_or(0)),
        )
    };
    match driver.poll_cq(&state.driver, &mut out) {
        Err(error) if out.filled() == 0 => error.to_errno(),
        _ => out.filled() as c_int,
    }
}

/// # Safety
///
/// Only for the core to call, as `req_notify_cq` of a device of `P`'s.
unsafe extern "C" fn req_notify<P: Provider>(
    cq: *mut sys::ib_cq,
    cfi::ib_cq_notify_flags(flags): cfi::ib_cq_notify_flags,
) -> c_int {
    from_result(|| {
        // SAFETY: The core passes a live CQ of `P`'s.
        let (driver, state) = unsafe { (provider::<P>((*cq).device), CqObject::<P>::state(cq)) };
        let on = match flags & sys::IB_CQ_SOLICITED_MASK {
            sys::IB_CQ_SOLICITED => Notify::Solicited,
            // SMC-R sets both flags.
            _ => Notify::Next,
        };
        let report_missed = flags & sys::IB_CQ_REPORT_MISSED_EVENTS != 0;
        let missed = driver.req_notify_cq(&state.driver, on, report_missed)?;
        Ok(c_int::from(missed && report_missed))
    })
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! `ibv_wr_*`. Each request is drafted as an `ibv_send_wr`, so that the provider has one way to post.
//!
//! The send queue is locked from `ibv_wr_start` to `ibv_wr_complete` or `ibv_wr_abort`, and the
//! program calls all other functions of this file in between, on that thread.

use super::qp_state::{state, wake, Draft, Sender, MAX_INLINE, MAX_SGES};
use crate::{command::code, lock::Guard, sys, Provider, SendChain, SendQueue};
use std::{
    ffi::{c_int, c_void},
    ptr, slice,
};
use verbs_common::{errors::EINVAL, Result, Sge};

type Qp = *mut sys::ibv_qp_ex;

pub(super) fn install<P: Provider>(core: &mut sys::verbs_qp) -> Box<Draft> {
    core.comp_mask |= sys::VERBS_QP_EX;
    let qp = &mut core.qp_ex;
    qp.wr_start = Some(start::<P>);
    qp.wr_complete = Some(complete::<P>);
    qp.wr_abort = Some(abort::<P>);
    qp.wr_send = Some(send::<P>);
    qp.wr_send_imm = Some(send_with::<P, { sys::IBV_WR_SEND_WITH_IMM }>);
    qp.wr_send_inv = Some(send_with::<P, { sys::IBV_WR_SEND_WITH_INV }>);
    qp.wr_local_inv = Some(send_with::<P, { sys::IBV_WR_LOCAL_INV }>);
    qp.wr_rdma_read = Some(rdma::<P, { sys::IBV_WR_RDMA_READ }>);
    qp.wr_rdma_write = Some(rdma::<P, { sys::IBV_WR_RDMA_WRITE }>);
    qp.wr_rdma_write_imm = Some(write_imm::<P>);
    qp.wr_atomic_cmp_swp = Some(compare_swap::<P>);
    qp.wr_atomic_fetch_add = Some(fetch_add::<P>);
    qp.wr_bind_mw = Some(bind::<P>);
    qp.wr_set_ud_addr = Some(set_ud_addr::<P>);
    qp.wr_set_xrc_srqn = Some(set_xrc_srqn::<P>);
    qp.wr_set_sge = Some(set_sge::<P>);
    qp.wr_set_sge_list = Some(set_sge_list::<P>);
    qp.wr_set_inline_data = Some(set_inline_data::<P>);
    qp.wr_set_inline_data_list = Some(set_inline_data_list::<P>);
    Box::new(Draft {
        request: Default::default(),
        is_pending: false,
        outcome: Ok(()),
        sges: [Sge::default(); MAX_SGES],
        inline: [0; MAX_INLINE],
    })
}

/// # Safety
///
/// `qp` is a live one of `P`'s, between the start and the end of a batch.
#[inline(always)]
unsafe fn resume<'a, P: Provider>(qp: Qp) -> Guard<'a, Sender<P>> {
    // SAFETY: By the caller's promise.
    unsafe { state::<P>(qp.cast()).sender.resume() }
}

/// Gives the drafted request, if any, to the provider.
///
/// # Safety
///
/// The arguments are those of `qp`.
#[inline(always)]
unsafe fn submit<P: Provider>(qp: Qp, queue: &mut P::SendQueue, draft: &mut Draft) {
    /// One copy of the provider's code serves all kinds of request.
    #[inline(never)]
    fn add<P: Provider>(queue: &mut P::SendQueue, mut chain: SendChain<'_, P::Ah>) -> Result {
        queue.add(&mut chain)
    }

    if draft.is_pending && draft.outcome.is_ok() {
        if draft.request.send_flags & sys::IBV_SEND_INLINE != 0 {
            draft.sges[0].addr = draft.inline.as_ptr() as u64;
        }
        draft.request.sg_list = draft.sges.as_mut_ptr().cast();
        // SAFETY: The draft is a list of one request, with all that it points at.
        draft.outcome = add::<P>(queue, unsafe { SendChain::new(&draft.request, qp.cast()) });
    }
}

/// Changes the drafted request.
///
/// # Safety
///
/// As for [`resume`].
#[inline(always)]
unsafe fn amend<P: Provider>(qp: Qp, change: impl FnOnce(&mut P::SendQueue, &mut Draft)) {
    // SAFETY: By the caller's promise.
    let mut sender = unsafe { resume::<P>(qp) };
    if let Sender {
        queue,
        draft: Some(draft),
    } = &mut *sender
    {
        change(queue, draft);
    }
    sender.keep();
}

/// Begins the next request, which `fill` describes.
///
/// # Safety
///
/// As for [`resume`].
#[inline(always)]
unsafe fn begin<P: Provider>(qp: Qp, opcode: u32, fill: impl FnOnce(&mut sys::ibv_send_wr)) {
    // SAFETY: By the caller's promise.
    unsafe {
        amend::<P>(qp, |queue, draft| {
            submit::<P>(qp, queue, draft);
            let request = &mut draft.request;
            (request.wr_id, request.opcode, request.num_sge) = ((*qp).wr_id, opcode, 0);
            // Only the call that gives the data says whether it is inline.
            request.send_flags = (*qp).wr_flags & !sys::IBV_SEND_INLINE;
            request.wr.ud.ah = ptr::null_mut();
            fill(request);
            draft.is_pending = true;
        })
    }
}

unsafe extern "C" fn start<P: Provider>(qp: Qp) {
    // SAFETY: The QP is alive.
    let mut sender = unsafe { state::<P>(qp.cast()) }.sender.lock();
    sender.queue.begin();
    if let Some(draft) = &mut sender.draft {
        (draft.is_pending, draft.outcome) = (false, Ok(()));
    }
    sender.keep();
}

unsafe extern "C" fn complete<P: Provider>(qp: Qp) -> c_int {
    // SAFETY: This ends a batch.
    unsafe {
        let mut sender = resume::<P>(qp);
        let Sender {
            queue,
            draft: Some(draft),
        } = &mut *sender
        else {
            return libc::EINVAL;
        };
        submit::<P>(qp, queue, draft);
        if draft.outcome.is_err() {
            queue.abort();
            return code(draft.outcome);
        }
        let needs = queue.commit();
        drop(sender);
        wake(qp.cast(), needs);
    }
    0
}

unsafe extern "C" fn abort<P: Provider>(qp: Qp) {
    // SAFETY: This ends a batch.
    unsafe { resume::<P>(qp) }.queue.abort();
}

unsafe extern "C" fn send<P: Provider>(qp: Qp) {
    // SAFETY: It is called within a batch.
    unsafe { begin::<P>(qp, sys::IBV_WR_SEND, |_| ()) }
}

/// `operand` is immediate data, or a key to invalidate.
unsafe extern "C" fn send_with<P: Provider, const OPCODE: u32>(qp: Qp, operand: u32) {
    // SAFETY: It is called within a batch.
    unsafe {
        begin::<P>(qp, OPCODE, |request| {
            request.__bindgen_anon_1.imm_data = operand
        })
    }
}

unsafe extern "C" fn rdma<P: Provider, const OPCODE: u32>(qp: Qp, key: u32, address: u64) {
    // SAFETY: It is called within a batch.
    unsafe {
        begin::<P>(qp, OPCODE, |request| {
            (request.wr.rdma.rkey, request.wr.rdma.remote_addr) = (key, address)
        })
    }
}

unsafe extern "C" fn write_imm<P: Provider>(qp: Qp, key: u32, address: u64, data: u32) {
    // SAFETY: It is called within a batch.
    unsafe {
        rdma::<P, { sys::IBV_WR_RDMA_WRITE_WITH_IMM }>(qp, key, address);
        amend::<P>(qp, |_, draft| {
            draft.request.__bindgen_anon_1.imm_data = data
        });
    }
}

unsafe extern "C" fn compare_swap<P: Provider>(
    qp: Qp,
    rkey: u32,
    remote_addr: u64,
    compare_add: u64,
    swap: u64,
) {
    let atomic = sys::ibv_send_wr__bindgen_ty_2__bindgen_ty_2 {
        remote_addr,
        compare_add,
        swap,
        rkey,
    };
    // SAFETY: It is called within a batch.
    unsafe {
        begin::<P>(qp, sys::IBV_WR_ATOMIC_CMP_AND_SWP, |request| {
            request.wr.atomic = atomic
        })
    }
}

unsafe extern "C" fn fetch_add<P: Provider>(qp: Qp, key: u32, address: u64, add: u64) {
    // SAFETY: It is called within a batch.
    unsafe {
        compare_swap::<P>(qp, key, address, add, 0);
        amend::<P>(qp, |_, draft| {
            draft.request.opcode = sys::IBV_WR_ATOMIC_FETCH_AND_ADD
        });
    }
}

unsafe extern "C" fn bind<P: Provider>(
    qp: Qp,
    mw: *mut sys::ibv_mw,
    rkey: u32,
    info: *const sys::ibv_mw_bind_info,
) {
    // SAFETY: It is called within a batch, with a valid `info`.
    unsafe {
        let bind = sys::ibv_send_wr__bindgen_ty_4__bindgen_ty_1 {
            mw,
            rkey,
            bind_info: *info,
        };
        begin::<P>(qp, sys::IBV_WR_BIND_MW, |request| {
            request.__bindgen_anon_2.bind_mw = bind
        })
    }
}

unsafe extern "C" fn set_ud_addr<P: Provider>(
    qp: Qp,
    ah: *mut sys::ibv_ah,
    remote_qpn: u32,
    remote_qkey: u32,
) {
    let ud = sys::ibv_send_wr__bindgen_ty_2__bindgen_ty_3 {
        ah,
        remote_qpn,
        remote_qkey,
    };
    // SAFETY: It is called within a batch.
    unsafe { amend::<P>(qp, |_, draft| draft.request.wr.ud = ud) }
}

unsafe extern "C" fn set_xrc_srqn<P: Provider>(qp: Qp, number: u32) {
    // SAFETY: It is called within a batch.
    unsafe {
        amend::<P>(qp, |_, draft| {
            draft.request.qp_type.xrc.remote_srqn = number
        })
    }
}

unsafe extern "C" fn set_sge<P: Provider>(qp: Qp, lkey: u32, addr: u64, length: u32) {
    // SAFETY: It is called within a batch, and that is a list of one.
    unsafe { set_sge_list::<P>(qp, 1, &sys::ibv_sge { addr, length, lkey }) }
}

#[inline(always)]
unsafe extern "C" fn set_sge_list<P: Provider>(qp: Qp, count: usize, list: *const sys::ibv_sge) {
    // SAFETY: It is called within a batch, with that many entries, which have the layout of `Sge`.
    unsafe {
        amend::<P>(qp, |_, draft| {
            let Some(room) = draft.sges.get_mut(..count) else {
                return draft.outcome = Err(EINVAL);
            };
            for (index, sge) in room.iter_mut().enumerate() {
                *sge = *list.add(index).cast();
            }
            draft.request.num_sge = count as c_int;
            draft.request.send_flags &= !sys::IBV_SEND_INLINE;
        })
    }
}

unsafe extern "C" fn set_inline_data<P: Provider>(qp: Qp, addr: *mut c_void, length: usize) {
    // SAFETY: It is called within a batch, and that is a list of one.
    unsafe { set_inline_data_list::<P>(qp, 1, &sys::ibv_data_buf { addr, length }) }
}

#[inline(always)]
unsafe extern "C" fn set_inline_data_list<P: Provider>(
    qp: Qp,
    count: usize,
    list: *const sys::ibv_data_buf,
) {
    // SAFETY: It is called within a batch, with that many readable buffers.
    unsafe {
        amend::<P>(qp, |_, draft| {
            let mut filled = 0usize;
            for piece in (0..count)
                .map(|index| *list.add(index))
                .filter(|piece| piece.length != 0)
            {
                let end = filled.saturating_add(piece.length);
                let Some(room) = draft.inline.get_mut(filled..end) else {
                    return draft.outcome = Err(EINVAL);
                };
                room.copy_from_slice(slice::from_raw_parts(piece.addr.cast(), piece.length));
                filled = end;
            }
            (draft.sges[0].length, draft.request.num_sge) = (filled as u32, 1);
            draft.request.send_flags |= sys::IBV_SEND_INLINE;
        })
    }
}

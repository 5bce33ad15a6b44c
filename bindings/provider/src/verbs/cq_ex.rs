// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Polling an extended CQ, a completion at a time.

use crate::{lock::Lock, sys};
use std::ffi::c_int;

/// The fields that a completion has.
pub(super) const FIELDS: u64 = (sys::IBV_WC_EX_WITH_BYTE_LEN
    | sys::IBV_WC_EX_WITH_IMM
    | sys::IBV_WC_EX_WITH_QP_NUM
    | sys::IBV_WC_EX_WITH_SRC_QP
    | sys::IBV_WC_EX_WITH_SLID
    | sys::IBV_WC_EX_WITH_SL
    | sys::IBV_WC_EX_WITH_DLID_PATH_BITS) as u64;

/// Polls a live CQ for one completion, or with `None` ends a run of such polls.
pub(super) type Poll = unsafe fn(*mut sys::ibv_cq, Option<&mut sys::ibv_wc>) -> bool;

/// The start of every CQ.
#[repr(C)]
pub(super) struct Core {
    cq: sys::ibv_cq_ex,
    poll: Poll,
    /// Locked from `start_poll` to `end_poll`. It is not the poller's lock, so that the program can
    /// arm the CQ or change its QPs in between.
    pub(super) current: Lock<sys::ibv_wc>,
}

impl Default for Core {
    fn default() -> Self {
        Self {
            cq: Default::default(),
            poll: |_, _| false,
            // SAFETY: It is shared.
            current: unsafe { Lock::new(Default::default(), true) },
        }
    }
}

/// The callback that reads one field of the current completion.
macro_rules! reader {
    ($type:ty, $($field:ident).+) => {{
        unsafe extern "C" fn read(cq: *mut sys::ibv_cq_ex) -> $type {
            // SAFETY: The program calls this between `start_poll` and `end_poll`, and each field
            // holds an integer.
            unsafe {
                let current = (*cq.cast::<Core>()).current.resume();
                let value = current.$($field).+;
                current.keep();
                value.into()
            }
        }
        Some(read)
    }};
}

pub(super) fn install(core: &mut Core, poll: Poll) {
    core.poll = poll;
    let cq = &mut core.cq;
    cq.start_poll = Some(start);
    cq.next_poll = Some(next);
    cq.end_poll = Some(end);
    cq.read_opcode = reader!(u32, opcode);
    cq.read_vendor_err = reader!(u32, vendor_err);
    cq.read_byte_len = reader!(u32, byte_len);
    cq.read_imm_data = reader!(u32, __bindgen_anon_1.imm_data);
    cq.read_qp_num = reader!(u32, qp_num);
    cq.read_src_qp = reader!(u32, src_qp);
    cq.read_wc_flags = reader!(u32, wc_flags);
    cq.read_slid = reader!(u32, slid);
    cq.read_sl = reader!(u8, sl);
    cq.read_dlid_path_bits = reader!(u8, dlid_path_bits);
}

/// # Safety
///
/// `cq` is alive, and `current` is its own.
#[inline(always)]
unsafe fn advance(cq: *mut sys::ibv_cq_ex, current: &mut sys::ibv_wc) -> c_int {
    // SAFETY: By the caller's promise.
    unsafe {
        if !((*cq.cast::<Core>()).poll)(cq.cast(), Some(current)) {
            return libc::ENOENT;
        }
        ((*cq).wr_id, (*cq).status) = (current.wr_id, current.status);
    }
    0
}

unsafe extern "C" fn start(cq: *mut sys::ibv_cq_ex, attr: *mut sys::ibv_poll_cq_attr) -> c_int {
    // SAFETY: These are the verb's arguments.
    unsafe {
        if attr.as_ref().is_some_and(|attr| attr.comp_mask != 0) {
            return libc::EINVAL;
        }
        let mut current = (*cq.cast::<Core>()).current.lock();
        let code = advance(cq, &mut current);
        // After a failure the program does not call `end_poll`.
        if code == 0 {
            current.keep();
        }
        code
    }
}

unsafe extern "C" fn next(cq: *mut sys::ibv_cq_ex) -> c_int {
    // SAFETY: The program calls this between `start_poll` and `end_poll`.
    unsafe {
        let mut current = (*cq.cast::<Core>()).current.resume();
        let code = advance(cq, &mut current);
        current.keep();
        code
    }
}

unsafe extern "C" fn end(cq: *mut sys::ibv_cq_ex) {
    // SAFETY: The program calls this once after `start_poll`.
    unsafe {
        let _current = (*cq.cast::<Core>()).current.resume();
        ((*cq.cast::<Core>()).poll)(cq.cast(), None);
    }
}

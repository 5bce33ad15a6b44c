// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! DPM (doorbell push mode): a doorbell that carries the request itself, which saves the adapter a
//! DMA read. The WQE is in the ring too, so an adapter that cannot take it treats it as a plain one.

use crate::{abi::dpm::LDPM_LIMIT, wqe::Element};
use qed_hsi::{common::*, queue::*};
use zerocopy::transmute;

/// The opcodes of the one packet that an EDPM doorbell becomes.
const SEND_ONLY: u32 = 0x04;
const SEND_ONLY_WITH_IMMEDIATE: u32 = 0x05;
const WRITE_ONLY: u32 = 0x0a;
const WRITE_ONLY_WITH_IMMEDIATE: u32 = 0x0b;
const SEND_ONLY_WITH_INVALIDATE: u32 = 0x17;
const WORD: u32 = size_of::<u64>() as u32;

/// The formats that a QP may use.
#[derive(Clone, Copy, Default)]
pub struct Formats {
    /// LDPM, which carries the WQE.
    pub legacy: bool,
    /// EDPM, which carries the packet of a request with inline data.
    pub enhanced: bool,
}

/// Takes the words of a DPM doorbell, as they lie in memory.
pub trait Burst {
    fn push(&mut self, word: u64);
    /// The doorbell queue has the other byte order than the firmware.
    fn push_swapped(&mut self, words: &[u64]);
}

/// Writes the DPM doorbell for `wqe` that stands for the plain one `value`. Returns false, having
/// written nothing, if no format suits it.
#[inline(always)]
pub fn write(formats: Formats, value: u32, wqe: &[Element], burst: &mut impl Burst) -> bool {
    let [first, second, data @ ..] = wqe else {
        return false;
    };
    let head: RdmaSqRdmaWqe = transmute!([*first, *second]);
    if RDMA_SQ_COMMON_WQE_INLINE_FLG.is_set(head.flags) {
        return formats.enhanced && enhanced(value, &head, data.as_flattened(), burst);
    }
    let suits = formats.legacy
        && head.req_type <= RDMA_SQ_REQ_TYPE_ATOMIC_ADD
        && suits_legacy(head.length.get());
    if suits {
        legacy(value, wqe, burst);
    }
    suits
}

/// Whether a transfer of so many bytes, which are not inline, may go as LDPM.
#[inline(always)]
pub fn suits_legacy(length: u32) -> bool {
    length <= LDPM_LIMIT.into()
}

#[inline(always)]
pub fn legacy(value: u32, wqe: &[Element], burst: &mut impl Burst) {
    let kind = DB_RDMA_DPM_PARAMS_DPM_TYPE.val(DPM_LEGACY.into());
    burst.push(header(value, kind, wqe.as_flattened().len() as u32));
    burst.push_swapped(wqe.as_flattened());
}

/// The first word, which so many `words` follow.
#[inline(always)]
fn header(value: u32, params: u32, words: u32) -> u64 {
    let params = params | DB_RDMA_DPM_PARAMS_SIZE.val(words.wrapping_add(1));
    ((u64::from(params) << 32) | u64::from(value)).to_le()
}

#[inline(always)]
fn enhanced(value: u32, head: &RdmaSqRdmaWqe, data: &[u64], burst: &mut impl Burst) -> bool {
    // The usual two have their own calls, so that the compiler knows where the data goes.
    let kind = match head.req_type {
        RDMA_SQ_REQ_TYPE_SEND => {
            return packet(value, (SEND_ONLY, false, false), head, data, burst)
        }
        RDMA_SQ_REQ_TYPE_SEND_WITH_IMM => (SEND_ONLY_WITH_IMMEDIATE, false, true),
        RDMA_SQ_REQ_TYPE_SEND_WITH_INVALIDATE => (SEND_ONLY_WITH_INVALIDATE, false, true),
        RDMA_SQ_REQ_TYPE_RDMA_WR => {
            return packet(value, (WRITE_ONLY, true, false), head, data, burst)
        }
        RDMA_SQ_REQ_TYPE_RDMA_WR_WITH_IMM => (WRITE_ONLY_WITH_IMMEDIATE, true, true),
        _ => return false,
    };
    packet(value, kind, head, data, burst)
}

/// The body is what follows the packet's BTH: a write's RETH, the operand if any, and the data.
#[inline(always)]
fn packet(
    value: u32,
    (opcode, is_write, has_operand): (u32, bool, bool),
    head: &RdmaSqRdmaWqe,
    data: &[u64],
    burst: &mut impl Burst,
) -> bool {
    let length = head.length.get();
    let after_reth = length.wrapping_add(if has_operand { 4 } else { 0 });
    let size = after_reth.wrapping_add(if is_write { 16 } else { 0 });
    let params = DB_RDMA_DPM_PARAMS_DPM_TYPE.val(DPM_RDMA.into())
        | DB_RDMA_DPM_PARAMS_OPCODE.val(opcode)
        | DB_RDMA_DPM_PARAMS_WQE_SIZE.val(size)
        | DB_RDMA_DPM_PARAMS_ACK_REQUEST.flag(true)
        | DB_RDMA_DPM_PARAMS_S_FLG.flag(RDMA_SQ_COMMON_WQE_SE_FLG.is_set(head.flags))
        | DB_RDMA_DPM_PARAMS_COMPLETION_FLG.flag(RDMA_SQ_COMMON_WQE_COMP_FLG.is_set(head.flags));
    burst.push(header(value, params, size.div_ceil(WORD)));
    let words = after_reth.div_ceil(WORD) as usize;
    if is_write {
        burst.push(head.remote_va.get().to_be());
        burst.push(((u64::from(head.r_key.get()) << 32) | u64::from(length)).to_be());
    }
    if !has_operand {
        burst.push_swapped(data.get(..words).unwrap_or(data));
        return true;
    }
    // The operand shifts the data by half a word.
    let mut carried = u64::from(head.imm_data.get());
    for index in 0..words {
        let next = data.get(index).map_or(0, |word| u64::from_le(*word));
        burst.push(((carried << 32) | (next >> 32)).to_be());
        carried = next;
    }
    true
}

// SPDX-License-Identifier: GPL-2.0-only

//! From what a consumer asks of a QP to what the firmware is told.

use crate::{adapter::Adapter, mr::remote_access, path};
use kbase::{debug::at_most, refuse};
use kernel::prelude::*;
use krdma::{Mtu, QpCap, QpModify, QpState, QpStatus, QpType};
use qed_ops::{QpChange, QpNumber};

const MAX_RETRIES: u8 = 7;
const MAX_TIMER_CODE: u8 = 31;
const MAX_24_BITS: u32 = 0xff_ffff;

/// The limits that depend on the device and its link.
pub(crate) struct Bounds {
    pub(crate) mtu: Mtu,
    pub(crate) ird: u8,
    pub(crate) ord: u8,
}

/// The attributes of a QP in the reset state.
pub(crate) fn pristine(adapter: &Adapter, cap: QpCap) -> QpStatus {
    QpStatus {
        cap,
        path_mtu: adapter.active_mtu(),
        ..Default::default()
    }
}

/// Fails unless InfiniBand allows `request` in the state `from`.
///
/// A kernel consumer's QP may also fail in the reset state: `ib_drain_qp` warns if that is refused.
pub(crate) fn check(
    request: &QpModify,
    from: QpState,
    qp_type: QpType,
    is_kernels: bool,
) -> Result {
    let is_legal =
        request.is_legal(from, qp_type) && request.pkey_index.is_none_or(|index| index == 0);
    if is_legal || is_kernels && request.is_abort() {
        return Ok(());
    }
    let to = request.state.unwrap_or(from);
    Err(refuse!(
        EINVAL,
        "from {from:?} to {to:?} is no transition, or not with these attributes"
    ))
}

/// The local ACK timeout 4.096 µs × 2^`code` in milliseconds, rounded up. Code 0 is no timeout.
pub(crate) fn ack_timeout_ms(code: u8) -> u32 {
    match code {
        0 => 0,
        _ => (4096u64 << code.min(MAX_TIMER_CODE)).div_ceil(1_000_000) as u32,
    }
}

/// `request` as it will take effect, or `EINVAL` if it asks for more reads than there is room for.
///
/// Other values beyond their range are lowered, since programs rely on the C driver taking them.
pub(crate) fn fit(request: &QpModify, bounds: &Bounds) -> Result<QpModify> {
    let lowered = |value: Option<u8>, limit| value.map(|value| value.min(limit));
    let low_bits = |value: Option<u32>| value.map(|value| value & MAX_24_BITS);
    let depth =
        |name, value: Option<u8>, limit| value.map(|value| at_most(name, value, limit)).transpose();
    let mut fitted = *request;
    fitted.max_dest_rd_atomic =
        depth("max_dest_rd_atomic", request.max_dest_rd_atomic, bounds.ird)?;
    fitted.max_rd_atomic = depth("max_rd_atomic", request.max_rd_atomic, bounds.ord)?;
    fitted.path_mtu = request.path_mtu.map(|mtu| mtu.min(bounds.mtu));
    fitted.timeout = lowered(request.timeout, MAX_TIMER_CODE);
    fitted.min_rnr_timer = lowered(request.min_rnr_timer, MAX_TIMER_CODE);
    fitted.retry_cnt = lowered(request.retry_cnt, MAX_RETRIES);
    fitted.rnr_retry = lowered(request.rnr_retry, MAX_RETRIES);
    fitted.dest_qp_num = low_bits(request.dest_qp_num);
    fitted.rq_psn = low_bits(request.rq_psn);
    fitted.sq_psn = low_bits(request.sq_psn);
    Ok(fitted)
}

/// The change for a `request` from [`fit`], on the QP `number` whose attributes are `current`.
pub(crate) fn translate(request: &QpModify, current: &QpStatus, number: QpNumber) -> QpChange {
    let peer = request.dest_qp_num.unwrap_or(current.dest_qp_num);
    QpChange {
        state: request.state,
        access: request.access.map(remote_access),
        pkey: request.pkey_index.map(|_| path::DEFAULT_PKEY),
        path: request.ah.map(|ah| path::between(&ah, number.0, peer)),
        mtu: request.path_mtu.map(Mtu::bytes),
        destination_qp: request.dest_qp_num.map(QpNumber),
        rq_psn: request.rq_psn,
        sq_psn: request.sq_psn,
        ird: request.max_dest_rd_atomic,
        ord: request.max_rd_atomic,
        ack_timeout_ms: request.timeout.map(ack_timeout_ms),
        retry_count: request.retry_cnt,
        rnr_retry_count: request.rnr_retry,
        min_rnr_timer: request.min_rnr_timer,
        notify_drained: request.en_sqd_async_notify == Some(true),
        create_missing: false,
        rewind: false,
    }
}

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../../tests/kunit/qp_change.rs"]
mod tests;

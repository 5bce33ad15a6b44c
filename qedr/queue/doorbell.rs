// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! The values that doorbells take.

use qed_hsi::{common::*, queue::*};

/// The doorbell value for a work queue on which `posted` requests have been posted.
#[inline(always)]
pub fn producer_value(icid: u16, posted: u16) -> u32 {
    u32::from_le(zerocopy::transmute!(RdmaPwmVal16Data {
        icid: icid.into(),
        value: posted.into(),
    }))
}

/// The doorbell value for a completion queue from which `consumed` entries have been taken.
#[inline(always)]
pub fn consumer_value(icid: u16, consumed: u32, arm: u8) -> u64 {
    u64::from_le(zerocopy::transmute!(RdmaPwmVal32Data {
        icid: icid.into(),
        agg_flags: arm,
        params: RDMA_PWM_VAL32_DATA_AGG_CMD.val(DB_AGG_CMD_MAX),
        value: consumed.into(),
    }))
}

/// The value for the doorbell that must follow each iWARP receive doorbell.
#[inline(always)]
pub fn iwarp_wake_value(icid: u16) -> u32 {
    producer_value(icid, DQ_TCM_IWARP_POST_RQ_CF_CMD as u16)
}

/// The bits of a CQ's doorbell that ask for an event at the next completion.
pub const ARM_NEXT: u8 = DQ_UCM_ROCE_CQ_ARM_CF_CMD as u8;
/// The same for the next solicited or failed one.
pub const ARM_SOLICITED: u8 = DQ_UCM_ROCE_CQ_ARM_SE_CF_CMD as u8;

/// The arm `bits` where they lie in a CQ's doorbell value.
#[inline(always)]
pub fn arm_value(bits: u8) -> u64 {
    consumer_value(0, 0, bits) ^ consumer_value(0, 0, 0)
}

/// The value after one more entry has been taken.
#[inline(always)]
pub fn next_consumer_value(value: u64) -> u64 {
    value.wrapping_add(consumer_value(0, 1, 0) ^ consumer_value(0, 0, 0))
}

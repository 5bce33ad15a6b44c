// SPDX-License-Identifier: GPL-2.0-only

//! The firmware's counts of what went wrong on the function's QPs.

use crate::hw::Hw;
use kernel::prelude::*;
use qed_hsi::{iro::*, reg::*, roce::*};

/// The error counters of a RoCE port. Where other drivers have one too, it has their name.
pub(crate) const ROCE_ERRORS: [&CStr; 16] = [
    c"silent_drops",
    c"rnr_naks_sent",
    c"retransmits",
    c"icrc_errors",
    c"implied_nak_seq_err",
    c"duplicate_request",
    c"local_ack_timeout_err",
    c"out_of_sequence",
    c"packet_seq_err",
    c"rnr_nak_retry_err",
    c"resp_remote_access_errors",
    c"req_cqe_error",
    c"req_remote_access_errors",
    c"req_remote_invalid_request",
    c"resp_cqe_error",
    c"resp_local_length_error",
];

/// The counts, in the order of [`ROCE_ERRORS`].
pub(crate) fn errors(hw: &Hw) -> [u32; ROCE_ERRORS.len()] {
    let at = |ram: u32, table: Iro| ram + table.at(hw.id.pf.into());
    let wire: RoceEventsStats =
        hw.read_struct(at(BAR0_MAP_REG_TSDM_RAM, IRO_TSTORM_ROCE_EVENTS_STAT));
    let keys: RoceErrorStats =
        hw.read_struct(at(BAR0_MAP_REG_YSDM_RAM, IRO_YSTORM_ROCE_ERROR_STATS));
    let cqes: RoceCqeStats = hw.read_struct(at(BAR0_MAP_REG_USDM_RAM, IRO_USTORM_ROCE_CQE_STATS));
    [
        wire.silent_drops,
        wire.rnr_naks_sent,
        wire.retransmit_count,
        wire.icrc_error_count,
        wire.implied_nak_seq_err,
        wire.duplicate_request,
        wire.local_ack_timeout_err,
        wire.out_of_sequence,
        wire.packet_seq_err,
        wire.rnr_nak_retry_err,
        keys.resp_remote_access_errors,
        cqes.req_cqe_error,
        cqes.req_remote_access_errors,
        cqes.req_remote_invalid_request,
        cqes.resp_cqe_error,
        cqes.resp_local_length_error,
    ]
    .map(u32::from)
}

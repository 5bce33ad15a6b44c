// SPDX-License-Identifier: GPL-2.0-only

//! The firmware's counts of what went wrong on the function's QPs.

use crate::{counters::counters, hw::Hw};
use kernel::prelude::*;
use qed_hsi::{iro::*, reg::*, roce::*};

// Where other drivers have the same counter, it has their name.
counters! {
    ROCE_ERRORS: &CStr,
    fn errors(hw: &Hw) {
        let at = |ram: u32, table: Iro| ram + table.at(hw.id.pf.into());
        let wire: RoceEventsStats =
            hw.read_struct(at(BAR0_MAP_REG_TSDM_RAM, IRO_TSTORM_ROCE_EVENTS_STAT));
        let keys: RoceErrorStats =
            hw.read_struct(at(BAR0_MAP_REG_YSDM_RAM, IRO_YSTORM_ROCE_ERROR_STATS));
        let cqes: RoceCqeStats =
            hw.read_struct(at(BAR0_MAP_REG_USDM_RAM, IRO_USTORM_ROCE_CQE_STATS));
    }
    c"silent_drops" = wire.silent_drops,
    c"rnr_naks_sent" = wire.rnr_naks_sent,
    c"retransmits" = wire.retransmit_count,
    c"icrc_errors" = wire.icrc_error_count,
    c"implied_nak_seq_err" = wire.implied_nak_seq_err,
    c"duplicate_request" = wire.duplicate_request,
    c"local_ack_timeout_err" = wire.local_ack_timeout_err,
    c"out_of_sequence" = wire.out_of_sequence,
    c"packet_seq_err" = wire.packet_seq_err,
    c"rnr_nak_retry_err" = wire.rnr_nak_retry_err,
    c"resp_remote_access_errors" = keys.resp_remote_access_errors,
    c"req_cqe_error" = cqes.req_cqe_error,
    c"req_remote_access_errors" = cqes.req_remote_access_errors,
    c"req_remote_invalid_request" = cqes.req_remote_invalid_request,
    c"resp_cqe_error" = cqes.resp_cqe_error,
    c"resp_local_length_error" = cqes.resp_local_length_error,
}

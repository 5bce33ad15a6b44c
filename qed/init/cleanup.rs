// SPDX-License-Identifier: GPL-2.0-only

//! The "final cleanup", in which running firmware forgets an earlier driver of this function.

use kernel::{prelude::*, time::Delta};
use qed_hsi::{common::*, init::*, iro::IRO_USTORM_FLR_FINAL_ACK_GTT, reg::XSDM_REG_OPERATION_GEN};

use crate::hw::Hw;

const TIMEOUT: Delta = Delta::from_secs(1);

/// Needed before a port or function load. An engine load starts the firmware afresh instead.
pub(crate) fn final_cleanup(hw: &Hw) -> Result {
    let ack = GTT_BAR0_MAP_REG_USDM_RAM + IRO_USTORM_FLR_FINAL_ACK_GTT.at(hw.id.pf.into());
    if hw.bar_read32(ack) != 0 {
        hw.bar_write32(ack, 0);
    }

    let request = SDM_AGG_INT_COMP_PARAMS_AGG_INT_INDEX.val(X_FINAL_CLEANUP_AGG_INT as u16)
        | SDM_AGG_INT_COMP_PARAMS_AGG_VECTOR_ENABLE.val(1)
        | SDM_AGG_INT_COMP_PARAMS_AGG_VECTOR_BIT.val(hw.id.pf.into());
    hw.write(
        XSDM_REG_OPERATION_GEN,
        SDM_OP_GEN_COMP_PARAM.val(request.into()) | SDM_OP_GEN_COMP_TYPE.val(SDM_COMP_TYPE_AGG_INT),
    );
    let done = hw.poll(TIMEOUT, || hw.bar_read32(ack) != 0);
    hw.bar_write32(ack, 0);
    if done == Err(ETIMEDOUT) {
        hw.health.resets.lock().storms_were_silent = true;
        dev_err!(
            hw.dev(),
            "firmware does not clean up after the previous driver\n"
        );
    }
    done
}

// SPDX-License-Identifier: GPL-2.0-only

//! Setting up congestion control. The firmware runs it.

use crate::{
    function::{Dcqcn, Function},
    hw::Protocol,
    spq::Command,
};
use kernel::{prelude::*, sync::Arc};
use qed_hsi::{
    roce::*,
    spq::{RlUpdateRamrodData, COMMON_RAMROD_RL_UPDATE},
};

const RL_UPDATE: Command<RlUpdateRamrodData> =
    Command::new("RL_UPDATE", Protocol::Common, COMMON_RAMROD_RL_UPDATE);

/// The part of `FUNC_INIT` that names the roles and the rate limiters.
pub(super) fn describe(function: &Function, params: &mut RoceInitFuncParams) -> Result {
    let Some(dcqcn) = &function.dcqcn else {
        return Ok(());
    };
    let limiters = function.contexts.limiters();
    params.flags = ROCE_INIT_FUNC_PARAMS_DCQCN_NP_EN.flag(dcqcn.notification_point)
        | ROCE_INIT_FUNC_PARAMS_DCQCN_RP_EN.flag(dcqcn.reaction_point);
    if dcqcn.notification_point {
        params.cnp_send_timeout = dcqcn.cnp_interval_us.into();
    }
    params.cnp_dscp = dcqcn.cnp_dscp;
    params.cnp_vlan_priority = dcqcn.cnp_priority;
    params.rl_offset = u16::try_from(limiters.start)?.into();
    params.rl_count_log = limiters.len().checked_ilog2().ok_or(EINVAL)? as u8;
    Ok(())
}

/// The rate limiters of a reaction point, which run until this is dropped.
pub(super) struct Limiters {
    function: Arc<Function>,
    /// A command that only names them.
    selection: RlUpdateRamrodData,
}

impl Limiters {
    /// Starts them, if the function is a reaction point.
    pub(super) fn start(function: &Arc<Function>) -> Result<Option<Self>> {
        let Some(dcqcn) = function.dcqcn.filter(|dcqcn| dcqcn.reaction_point) else {
            return Ok(None);
        };
        let mut ids = function.contexts.limiters();
        let selection = RlUpdateRamrodData {
            rl_id_first: ids.start.try_into()?,
            rl_id_last: ids.next_back().ok_or(EINVAL)?.try_into()?,
            ..Default::default()
        };
        let start = start_command(&dcqcn, selection)?;
        function.spq.run(RL_UPDATE, function.spq.cid(), &start)?;
        Ok(Some(Self {
            function: function.clone(),
            selection,
        }))
    }
}

impl Drop for Limiters {
    fn drop(&mut self) {
        let stop = RlUpdateRamrodData {
            rl_stop_flg: 1,
            ..self.selection
        };
        let spq = &self.function.spq;
        spq.teardown(RL_UPDATE, spq.cid(), &stop);
    }
}

fn start_command(dcqcn: &Dcqcn, selection: RlUpdateRamrodData) -> Result<RlUpdateRamrodData> {
    // Rates are in steps of 1.6 Mbit/s, and the gain is in 65536ths.
    let rate = |mbps: u32| u16::try_from(u64::from(mbps) * 10 / 16);
    let gain = (1u32 << 16).checked_div(dcqcn.alpha_divisor);
    Ok(RlUpdateRamrodData {
        dcqcn_update_param_flg: 1,
        rl_init_flg: 1,
        rl_start_flg: 1,
        rl_dc_qcn_flg: 1,
        rl_bc_rate: dcqcn.increase_bytes.into(),
        rl_max_rate: rate(dcqcn.max_rate_mbps)?.into(),
        rl_r_ai: rate(dcqcn.increase_mbps)?.into(),
        rl_r_hai: rate(dcqcn.hyper_increase_mbps)?.into(),
        dcqcn_g: u16::try_from(gain.ok_or(EINVAL)?)?.into(),
        dcqcn_k_us: dcqcn.alpha_interval_us.into(),
        dcqcn_timeuot_us: dcqcn.increase_interval_us.into(),
        ..selection
    })
}

// SPDX-License-Identifier: GPL-2.0-only

//! Setting up DCQCN, RoCE v2's congestion control. The firmware runs it.

use crate::{
    function::Function,
    settings::*,
    spq::{commands::RL_UPDATE, Teardown},
};
use kernel::prelude::*;
use qed_hsi::{roce::*, spq::RlUpdateRamrodData};

/// Whether QPs slow down when a congestion notification packet (CNP) comes for them.
pub(super) fn is_reaction_point(function: &Function) -> bool {
    function.has_dcqcn && function.settings.is_on(REACTION_POINT)
}

/// The part of `FUNC_INIT` that names the roles and the rate limiters.
pub(super) fn describe(function: &Function, params: &mut RoceInitFuncParams) -> Result {
    if !function.has_dcqcn {
        return Ok(());
    }
    let settings = &function.settings;
    let limiters = function.contexts.layout.queues.limiters();
    params.flags = ROCE_INIT_FUNC_PARAMS_DCQCN_NP_EN.flag(settings.is_on(NOTIFICATION_POINT))
        | ROCE_INIT_FUNC_PARAMS_DCQCN_RP_EN.flag(settings.is_on(REACTION_POINT));
    if settings.is_on(NOTIFICATION_POINT) {
        params.cnp_send_timeout = settings.get(CNP_INTERVAL).into();
    }
    params.cnp_dscp = settings.get(CNP_DSCP).try_into()?;
    params.cnp_vlan_priority = settings.get(CNP_PRIORITY).try_into()?;
    params.rl_offset = u16::try_from(limiters.start)?.into();
    params.rl_count_log = limiters.len().checked_ilog2().ok_or(EINVAL)? as u8;
    Ok(())
}

/// The rate limiters of a reaction point, which run until this is dropped.
pub(super) type Limiters = Teardown<RlUpdateRamrodData>;

pub(super) fn start_limiters(function: &Function) -> Result<Limiters> {
    let (spq, mut ids) = (&function.spq, function.contexts.layout.queues.limiters());
    let mut selection = RlUpdateRamrodData {
        rl_id_first: ids.start.try_into()?,
        rl_id_last: ids.next_back().ok_or(EINVAL)?.try_into()?,
        ..Default::default()
    };
    spq.run(
        RL_UPDATE,
        spq.cid,
        &start_command(&function.settings, selection)?,
    )?;
    selection.rl_stop_flg = 1;
    Ok(spq.on_drop(RL_UPDATE, spq.cid, selection, ()))
}

fn start_command(settings: &Settings, selection: RlUpdateRamrodData) -> Result<RlUpdateRamrodData> {
    // Rates are in steps of 1.6 Mbit/s, and the gain is in 65536ths.
    let rate = |mbps| u16::try_from(u64::from(settings.get(mbps)) * 10 / 16);
    let gain = (1u32 << 16).checked_div(settings.get(ALPHA_DIVISOR));
    Ok(RlUpdateRamrodData {
        dcqcn_update_param_flg: 1,
        rl_init_flg: 1,
        rl_start_flg: 1,
        rl_dc_qcn_flg: 1,
        rl_bc_rate: settings.get(INCREASE_BYTES).into(),
        rl_max_rate: rate(MAX_RATE)?.into(),
        rl_r_ai: rate(INCREASE)?.into(),
        rl_r_hai: rate(HYPER_INCREASE)?.into(),
        dcqcn_g: u16::try_from(gain.ok_or(EINVAL)?)?.into(),
        dcqcn_k_us: settings.get(ALPHA_INTERVAL).into(),
        dcqcn_timeuot_us: settings.get(INCREASE_INTERVAL).into(),
        ..selection
    })
}

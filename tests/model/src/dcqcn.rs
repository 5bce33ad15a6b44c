// SPDX-License-Identifier: GPL-2.0-only

//! Checks and remembers how congestion control is set up. No traffic is ever slowed down.

use std::collections::BTreeSet;

use qed_hsi::common::CM_TX_PQ_BASE;
use qed_hsi::init::{QM_RF_PQ_MAP_RL_ID, QM_RF_PQ_MAP_RL_VALID};
use qed_hsi::roce::*;
use qed_hsi::spq::RlUpdateRamrodData;

use crate::chip::Chip;
use crate::context::QM_TX_PQ_MAP;
use crate::firmware::Ramrod;
use crate::require;
use crate::resources::Resource;
use crate::violation::Result;

#[derive(Default)]
pub struct Dcqcn {
    /// From `FUNC_INIT`, until `FUNC_CLOSE`.
    roles: RoceInitFuncParams,
    /// The command that started the limiters, while any runs.
    rates: RlUpdateRamrodData,
    running: BTreeSet<u32>,
}

impl Dcqcn {
    fn notifies(&self) -> bool {
        ROCE_INIT_FUNC_PARAMS_DCQCN_NP_EN.is_set(self.roles.flags)
    }

    fn reacts(&self) -> bool {
        ROCE_INIT_FUNC_PARAMS_DCQCN_RP_EN.is_set(self.roles.flags)
    }

    /// What the firmware has been told, in its own units.
    pub fn reading(&self, name: &str) -> Option<u64> {
        let (roles, rates) = (&self.roles, &self.rates);
        Some(match name.strip_prefix("dcqcn-")? {
            "notification-point" => self.notifies().into(),
            "cnp-interval" => roles.cnp_send_timeout.get().into(),
            "cnp-dscp" => roles.cnp_dscp.into(),
            "cnp-priority" => roles.cnp_vlan_priority.into(),
            "reaction-point" => self.reacts().into(),
            "limiters" => self.running.len() as u64,
            "max-rate" => rates.rl_max_rate.get().into(),
            "increase" => rates.rl_r_ai.get().into(),
            "hyper-increase" => rates.rl_r_hai.get().into(),
            "increase-bytes" => rates.rl_bc_rate.get().into(),
            "increase-interval" => rates.dcqcn_timeuot_us.get().into(),
            "alpha-gain" => rates.dcqcn_g.get().into(),
            "alpha-interval" => rates.dcqcn_k_us.get().into(),
            _ => return None,
        })
    }

    pub fn alive(&self) -> Vec<String> {
        let limiters = self.running.iter();
        limiters.map(|id| format!("rate limiter {id}")).collect()
    }
}

impl Chip {
    /// Runs `RL_UPDATE`.
    pub fn update_limiters(&mut self, data: &RlUpdateRamrodData) -> Result {
        let first = u32::from(data.rl_id_first);
        let last = match data.rl_id_last {
            0 => first,
            last => last.into(),
        };
        self.granted(Resource::RateLimiter, first)?;
        self.granted(Resource::RateLimiter, last)?;
        let (start, stop) = (data.rl_start_flg != 0, data.rl_stop_flg != 0);
        require!(
            self,
            start != stop && data.qcn_update_param_flg == 0,
            "unsupported",
            "an RL_UPDATE that neither starts nor stops DCQCN"
        );
        let in_turn = |id| self.dcqcn.running.contains(&id) == stop;
        require!(
            self,
            first <= last && (first..=last).all(in_turn),
            "dcqcn-limiter",
            "limiters {first} to {last} are not all {}",
            if stop { "running" } else { "idle" }
        );
        if stop {
            (self.dcqcn.running).retain(|id| !(first..=last).contains(id));
            if self.dcqcn.running.is_empty() {
                self.dcqcn.rates = Default::default();
            }
            return Ok(());
        }
        for (name, value) in [
            ("rl_init_flg", data.rl_init_flg.into()),
            ("rl_dc_qcn_flg", data.rl_dc_qcn_flg.into()),
            ("dcqcn_update_param_flg", data.dcqcn_update_param_flg.into()),
            ("rl_bc_rate", data.rl_bc_rate.get()),
            ("rl_max_rate", data.rl_max_rate.get().into()),
            ("rl_r_ai", data.rl_r_ai.get().into()),
            ("rl_r_hai", data.rl_r_hai.get().into()),
            ("dcqcn_g", data.dcqcn_g.get().into()),
            ("dcqcn_k_us", data.dcqcn_k_us.get()),
            ("dcqcn_timeuot_us", data.dcqcn_timeuot_us.get()),
        ] {
            require!(self, value != 0, "dcqcn-parameter", "{name} is zero");
        }
        self.dcqcn.rates = *data;
        self.dcqcn.running.extend(first..=last);
        Ok(())
    }

    /// Takes the roles from RoCE's `FUNC_INIT`.
    pub(crate) fn start_dcqcn(&mut self, roles: RoceInitFuncParams) -> Result {
        require!(
            self,
            roles.cnp_dscp < 64 && roles.cnp_vlan_priority < 8,
            "dcqcn-parameter",
            "CNPs cannot have DSCP {} and priority {}",
            roles.cnp_dscp,
            roles.cnp_vlan_priority
        );
        let notifies = ROCE_INIT_FUNC_PARAMS_DCQCN_NP_EN.is_set(roles.flags);
        require!(
            self,
            !notifies || roles.cnp_send_timeout.get() != 0,
            "dcqcn-parameter",
            "cnp_send_timeout is zero"
        );
        if ROCE_INIT_FUNC_PARAMS_DCQCN_RP_EN.is_set(roles.flags) {
            let first_pq = CM_TX_PQ_BASE + self.share_of(Resource::PhysicalQueue).start;
            let ids = (u32::from(roles.rl_offset.get())..).take(limiter_count(&roles) as usize);
            for (id, pq) in ids.zip(first_pq as u16..) {
                self.granted(Resource::RateLimiter, id)?;
                let runs = self.dcqcn.running.contains(&id);
                require!(self, runs, "dcqcn-limiter", "limiter {id} does not run");
                self.check_limiter(pq, id)?;
            }
        }
        self.dcqcn.roles = roles;
        Ok(())
    }

    pub(crate) fn stop_dcqcn(&mut self) {
        self.dcqcn.roles = Default::default();
    }

    /// Checks that a CNP for the QP of this `CREATE_QP` would slow down the queues that it uses.
    pub(crate) fn check_qp_limiter(&mut self, ramrod: &Ramrod) -> Result {
        if !self.dcqcn.reacts() {
            return Ok(());
        }
        let pqs = if ramrod.cid % 2 == 0 {
            let data: RoceCreateQpRespRamrodData = self.read(ramrod.data)?;
            [data.regular_latency_phy_queue, data.low_latency_phy_queue]
        } else {
            let data: RoceCreateQpReqRamrodData = self.read(ramrod.data)?;
            [data.regular_latency_phy_queue, data.low_latency_phy_queue]
        };
        let roles = &self.dcqcn.roles;
        let id = u32::from(roles.rl_offset.get()) + ramrod.cid / 2 % limiter_count(roles);
        pqs.iter()
            .try_for_each(|pq| self.check_limiter(pq.get(), id))?;
        self.count("dcqcn-limited-halves");
        Ok(())
    }

    fn check_limiter(&self, pq: u16, id: u32) -> Result {
        self.check_pq(pq)?;
        let map = (self.grc).get(QM_TX_PQ_MAP + 4 * (u32::from(pq) - CM_TX_PQ_BASE));
        require!(
            self,
            QM_RF_PQ_MAP_RL_VALID.is_set(map) && QM_RF_PQ_MAP_RL_ID.get(map) == id,
            "dcqcn-queue",
            "queue {pq:#x} does not have limiter {id}"
        );
        Ok(())
    }
}

fn limiter_count(roles: &RoceInitFuncParams) -> u32 {
    1 << roles.rl_count_log.min(16)
}

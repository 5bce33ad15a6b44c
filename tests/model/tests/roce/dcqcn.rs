// SPDX-License-Identifier: GPL-2.0-only

//! The rules for setting up congestion control.

use qed_hsi::common::CM_TX_PQ_BASE;
use qed_hsi::init::*;
use qed_hsi::rdma::RDMA_RAMROD_FUNC_INIT;
use qed_hsi::roce::*;
use qed_hsi::spq::RlUpdateRamrodData;
use qed_model::context::QM_TX_PQ_MAP;
use qed_model::resources::Resource;

use crate::host::*;
use crate::queues::*;

const LIMITER: u32 = Resource::RateLimiter.first_share().start;
const PQ: u32 = Resource::PhysicalQueue.first_share().start;

/// Starts two limiters.
fn start() -> RlUpdateRamrodData {
    RlUpdateRamrodData {
        dcqcn_update_param_flg: 1,
        rl_init_flg: 1,
        rl_start_flg: 1,
        rl_dc_qcn_flg: 1,
        rl_id_first: LIMITER as u8,
        rl_id_last: LIMITER as u8 + 1,
        rl_bc_rate: 1.into(),
        rl_max_rate: 2.into(),
        rl_r_ai: 3.into(),
        rl_r_hai: 4.into(),
        dcqcn_g: 5.into(),
        dcqcn_k_us: 6.into(),
        dcqcn_timeuot_us: 7.into(),
        ..Default::default()
    }
}

fn limit_queues(host: &mut Host) {
    for index in 0..2 {
        let map = QM_RF_PQ_MAP_PQ_VALID.flag(true)
            | QM_RF_PQ_MAP_RL_VALID.flag(true)
            | QM_RF_PQ_MAP_RL_ID.val(LIMITER + index);
        host.fixture.grc.set(QM_TX_PQ_MAP + 4 * (PQ + index), map);
    }
}

fn init(host: &mut Host, change: fn(&mut RoceInitFuncParams)) -> bool {
    let mut data = host.init_data();
    data.roce.flags = ROCE_INIT_FUNC_PARAMS_DCQCN_RP_EN.flag(true);
    data.roce.rl_offset = (LIMITER as u16).into();
    data.roce.rl_count_log = 1;
    change(&mut data.roce);
    host.ramrod(RDMA_RAMROD_FUNC_INIT, 0, &data)
}

#[test]
fn limiters_start_once_with_all_their_values_and_stop_once() {
    type Case = (fn(&mut RlUpdateRamrodData), &'static str);
    let cases: [Case; 5] = [
        (|data| data.rl_id_first = 0, "id-range"),
        (|data| data.rl_stop_flg = 1, "unsupported"),
        (|data| data.rl_init_flg = 0, "dcqcn-parameter"),
        (|data| data.rl_r_ai = 0.into(), "dcqcn-parameter"),
        (|data| data.rl_id_first += 2, "dcqcn-limiter"),
    ];
    let mut host = Host::cold();
    for (spoil, rule) in cases {
        let mut data = start();
        spoil(&mut data);
        assert!(host.fixture.update_limiters(&data).is_err());
        host.broke(rule);
    }
    let stop = RlUpdateRamrodData {
        rl_start_flg: 0,
        rl_stop_flg: 1,
        ..start()
    };
    for (data, running) in [(start(), 2), (stop, 0)] {
        host.fixture.update_limiters(&data).unwrap();
        assert_eq!(host.fixture.dcqcn.alive().len(), running);
        assert!(host.fixture.update_limiters(&data).is_err());
        host.broke("dcqcn-limiter");
    }
}

#[test]
fn the_roles_need_running_limiters_on_the_first_queues_and_sane_values() {
    let mut host = Host::cold();
    assert!(!init(&mut host, |_| {}));
    host.broke("dcqcn-limiter");
    host.fixture.update_limiters(&start()).unwrap();
    assert!(!init(&mut host, |_| {}));
    host.broke("dcqcn-queue");
    limit_queues(&mut host);
    assert!(!init(&mut host, |roles| roles.cnp_dscp = 64));
    host.broke("dcqcn-parameter");
    assert!(!init(&mut host, |roles| {
        roles.flags = ROCE_INIT_FUNC_PARAMS_DCQCN_NP_EN.flag(true);
    }));
    host.broke("dcqcn-parameter");
    assert!(init(&mut host, |_| {}));
    assert_eq!(host.fixture.dcqcn.reading("dcqcn-reaction-point"), Some(1));
}

#[test]
fn a_qp_must_use_the_queue_of_its_own_limiter() {
    let mut host = Host::cold();
    limit_queues(&mut host);
    host.fixture.update_limiters(&start()).unwrap();
    assert!(init(&mut host, |_| {}));
    let (mut qp, _) = Qp::plan_pair(&mut host);
    let queue = |index: u32| ((CM_TX_PQ_BASE + PQ + index % 2) as u16).into();
    let index = u32::from(qp.cid) / 2;
    qp.responder.regular_latency_phy_queue = queue(index);
    qp.responder.low_latency_phy_queue = queue(index + 1);
    assert!(!qp.create_responder(&mut host));
    host.broke("dcqcn-queue");
    qp.responder.low_latency_phy_queue = queue(index);
    assert!(qp.create_responder(&mut host));
}

// SPDX-License-Identifier: GPL-2.0-only

//! Each rule, tripped. Those of LL2 and of SRQs are beside their other tests.

use std::time::Duration;

use qed_hsi::common::*;
use qed_hsi::rdma::*;
use qed_hsi::reg::*;
use qed_hsi::roce::*;
use qed_model::firmware::RdmaFirmware;
use qed_model::resources::Resource;
use zerocopy::IntoBytes;

use crate::host::*;
use crate::queues::{Done::*, *};

fn close(host: &mut Host) -> bool {
    let data = RdmaCloseFuncRamrodData {
        cnq_start_offset: first(Resource::Cnq) as u8,
        num_cnqs: 1,
        ..Default::default()
    };
    host.ramrod(RDMA_RAMROD_FUNC_CLOSE, 0, &data)
}

#[test]
fn rule_rdma_function() {
    let mut host = Host::cold();
    assert!(!close(&mut host));
    host.broke("rdma-function");
    let data = host.init_data();
    assert!(host.ramrod(RDMA_RAMROD_FUNC_INIT, 0, &data));
    assert!(!host.ramrod(RDMA_RAMROD_FUNC_INIT, 0, &data));
    host.broke("rdma-function");
    let cq = Cq::new(&mut host);
    assert!(!close(&mut host));
    host.broke("rdma-function");
    host.output_of(RDMA_RAMROD_DESTROY_CQ, cq.id).unwrap();
    assert!(close(&mut host) && host.firmware.alive().is_empty());
}

#[test]
fn relative_ids_are_refused() {
    let mut host = Host::new();
    let mut data = Cq::data(&mut host);
    data.cnq_id = 0;
    assert!(!host.ramrod(RDMA_RAMROD_CREATE_CQ, 1, &data));
    host.broke("id-range");
    let (mut a, mut b) = Qp::plan_pair(&mut host);
    a.responder.stats_counter_id = 0;
    assert!(!a.create_responder(&mut host));
    host.broke("id-range");
    b.responder.low_latency_phy_queue = 0.into();
    assert!(!b.create_responder(&mut host));
    host.broke("physical-queue");
}

#[test]
fn rule_ring_layout() {
    for (pages, max_cqes) in [(0, 1), (1, 128)] {
        let mut host = Host::new();
        let mut data = Cq::data(&mut host);
        (data.pbl_num_pages, data.max_cqes) = (pages.into(), max_cqes.into());
        assert!(!host.ramrod(RDMA_RAMROD_CREATE_CQ, 1, &data));
        host.broke("ring-layout");
    }
}

#[test]
fn rule_cq_state() {
    let mut host = Host::new();
    let ((a, _b), data) = (Qp::pair(&mut host), Cq::data(&mut host));
    assert!(!host.ramrod(RDMA_RAMROD_CREATE_CQ, a.cq.id, &data));
    host.broke("cq-state");
    for id in [a.cq.id, 999] {
        assert_eq!(host.output_of(RDMA_RAMROD_DESTROY_CQ, id), None);
        host.broke("cq-state");
    }
}

#[test]
fn rule_cq_toggle() {
    let mut host = Host::new();
    let (cq, mut data) = (Cq::new(&mut host), Cq::data(&mut host));
    host.output_of(RDMA_RAMROD_DESTROY_CQ, cq.id).unwrap();
    assert!(!host.ramrod(RDMA_RAMROD_CREATE_CQ, cq.id, &data));
    host.broke("cq-toggle");
    data.toggle_bit = 0;
    assert!(host.ramrod(RDMA_RAMROD_CREATE_CQ, cq.id, &data));
}

#[test]
fn rule_cq_consumer() {
    let mut host = Host::new();
    let mut cq = Cq::new(&mut host);
    cq.consumed = 1;
    cq.ring(&mut host, 0);
    host.broke("cq-consumer");
}

#[test]
fn rule_cnq_overrun() {
    let mut host = Host::new();
    let (mut a, _b) = Qp::pair(&mut host);
    a.post(&mut host, Work::write(Default::default(), &[]));
    for _ in 0..513 {
        a.cq.ring(&mut host, DQ_UCM_ROCE_CQ_ARM_CF_CMD);
    }
    host.broke("cnq-overrun");
}

#[test]
fn rule_doorbell_window() {
    let mut host = Host::new();
    let (a, _b) = Qp::pair(&mut host);
    for (word, data) in [
        (DQ_PWM_OFFSET_XCM_RDMA_SQ_PROD, &[a.cid + 1, 0][..]),
        (DQ_PWM_OFFSET_TCM_ROCE_RQ_PROD, &[a.cid, 0]),
        (DQ_PWM_OFFSET_UCM_RDMA_CQ_CONS_32BIT, &[a.cq.id, 0, 0, 0]),
    ] {
        host.ring(1, word, data.as_bytes());
        host.broke("doorbell-window");
    }
}

#[test]
fn rule_doorbell_format() {
    let mut host = Host::new();
    host.ring(1, DQ_PWM_OFFSET_UCM_RDMA_CQ_CONS_32BIT, &[1; 4]);
    host.ring(0, DQ_PWM_OFFSET_UCM_RDMA_CQ_CONS_32BIT, &[1; 4]);
    host.broke("doorbell-format");
}

#[test]
fn rule_wqe_format() {
    let mistakes: [fn() -> Work; 4] = [
        || Work::send(&[]).kind(0x77, 0),
        || Work::send(&[Default::default(); 5]),
        || Work(Work::inline(&[1; 17]).0[..48].to_vec()),
        || Work(Work::send(&[Region { key: 0, pages: 0 }.at(0, 1)]).0[..32].to_vec()),
    ];
    for mistake in mistakes {
        let mut host = Host::new();
        Qp::pair(&mut host).0.post(&mut host, mistake());
        host.broke("wqe-format");
        // A process only gets an error.
        let (mut a, _b) = Qp::pair_with(&mut host, |qp| qp.requester.dpi = 1.into());
        let failed = Sent(1, qed_hsi::queue::RDMA_CQE_REQ_STS_LOCAL_QP_OPERATION_ERR);
        assert_eq!(a.run(&mut host, mistake()), [failed]);
    }
}

#[test]
fn a_send_queue_cannot_be_overfilled() {
    let mut host = Host::new();
    let (mut a, _b) = Qp::pair(&mut host);
    host.loses = Box::new(|_| true);
    for _ in 0..129 {
        a.post(&mut host, Work::send(&[]));
    }
    host.broke("wqe-format");
}

#[test]
fn rule_mr_state() {
    let mut host = Host::new();
    let (region, mut data) = (host.region(), host.region_data());
    for tid in [0, region.key >> 8] {
        data.itid = tid.into();
        assert!(!host.ramrod(RDMA_RAMROD_REGISTER_MR, 0, &data));
        host.broke("mr-state");
    }
    assert!(!host.ramrod(RDMA_RAMROD_DEREGISTER_MR, 0, &[999u32, 0]));
    host.broke("mr-state");
}

#[test]
fn rule_mr_layout() {
    let mut host = Host::new();
    let mut data = host.region_data();
    data.va = (u64::MAX - 8).into();
    assert!(!host.ramrod(RDMA_RAMROD_REGISTER_MR, 0, &data));
    host.broke("mr-layout");

    let mut data = host.region_data();
    data.pbl_base = (data.pbl_base.get() + 512).into();
    assert!(!host.ramrod(RDMA_RAMROD_REGISTER_MR, 0, &data));
    host.broke("mr-layout");
}

#[test]
fn rule_live_destroy() {
    let mut host = Host::new();
    host.fixture.settings.refuses_live_destroy = true;
    let (a, _b) = Qp::pair(&mut host);
    host.output_of(ROCE_RAMROD_DESTROY_QP, a.cid).unwrap();
    host.broke("live-destroy");
}

#[test]
fn a_key_needs_its_context_page() {
    let mut host = Host::new();
    let data = host.region_data();
    host.fixture.grc.store(
        PSWRQ2_REG_ILT_MEMORY + 8 * Resource::IltLine.first_share().start,
        &0u64,
    );
    assert!(!host.ramrod(RDMA_RAMROD_REGISTER_MR, 0, &data));
    host.broke("ilt");
}

#[test]
fn memory_must_outlive_the_ramrod_that_destroys_its_object() {
    let mut host = Host::new();
    let ((a, b), cq, region) = (Qp::pair(&mut host), Cq::new(&mut host), host.region());
    for (freed, command, cid) in [
        (a.sq.pages, ROCE_RAMROD_DESTROY_QP, a.cid + 1),
        (
            b.responder.irq_pbl_addr.get(),
            ROCE_RAMROD_DESTROY_QP,
            b.cid,
        ),
        (cq.pages, RDMA_RAMROD_DESTROY_CQ, cq.id),
    ] {
        host.fixture.memory.unmap(freed, 4096);
        assert_eq!(host.output_of(command, cid), None);
        host.broke("dma-unmapped");
    }
    host.fixture.memory.unmap(region.pages, 4096);
    assert!(!host.ramrod(RDMA_RAMROD_DEREGISTER_MR, 0, &[region.key >> 8, 0]));
    host.broke("dma-unmapped");
}

#[test]
fn rule_qp_state() {
    let mut host = Host::new();
    let (a, _b) = Qp::plan_pair(&mut host);
    assert!(!a.create_requester(&mut host));
    host.broke("qp-state");
    assert!(a.create_responder(&mut host) && !a.create_responder(&mut host));
    host.broke("qp-state");
    for command in [
        ROCE_RAMROD_MODIFY_QP,
        ROCE_RAMROD_QUERY_QP,
        ROCE_RAMROD_DESTROY_QP,
    ] {
        assert_eq!(host.output_of(command, a.cid + 1), None);
        host.broke("qp-state");
    }
}

#[test]
fn rule_qp_parameter() {
    let mistakes: [fn(&mut RoceCreateQpRespRamrodData); 4] = [
        |data| data.mtu = 3.into(),
        |data| data.src_gid.reverse(),
        |data| data.irq_num_pages = 0,
        |data| ROCE_CREATE_QP_RESP_RAMROD_DATA_ROCE_FLAVOR.set(&mut data.flags, 3),
    ];
    for mistake in mistakes {
        let mut host = Host::new();
        let (mut a, _b) = Qp::plan_pair(&mut host);
        mistake(&mut a.responder);
        assert!(!a.create_responder(&mut host));
        host.broke("qp-parameter");
    }
}

#[test]
fn rule_qp_reuse() {
    let mut host = Host::new();
    host.fixture.settings.timing.destroy_latency = Duration::from_millis(5);
    let (a, _b) = Qp::pair(&mut host);
    host.output_of(ROCE_RAMROD_DESTROY_QP, a.cid).unwrap();
    assert!(!a.create_responder(&mut host) && host.take_events().is_empty());
    host.broke("qp-reuse");
    host.wait(5);
    assert_eq!(
        host.take_events(),
        [(ROCE_ASYNC_EVENT_DESTROY_QP_DONE, a.cid.into())]
    );
    assert!(a.create_responder(&mut host));
}

#[test]
fn rule_roce_parser() {
    for register in [PRS_REG_SEARCH_ROCE, PRS_REG_ROCE_DEST_QP_MAX_PF] {
        let mut host = Host::new();
        host.fixture.grc.set(register, 0);
        assert!(!Qp::plan_pair(&mut host).0.create_responder(&mut host));
        host.broke("roce-parser");
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! Shared receive queues and XRC.

use qed_hsi::queue::*;
use qed_hsi::rdma::*;
use qed_hsi::roce::*;
use qed_model::rdma::mr::Sge;
use zerocopy::IntoBytes;

use crate::host::*;
use crate::queues::{Done::*, *};

const XRC_DOMAIN: u16 = 3;

struct Srq {
    data: RdmaSrqCreateRamrodData,
    ring: Ring,
}

impl Srq {
    fn plan(host: &mut Host, id: u16, xrc_cq: Option<&Cq>) -> Self {
        let ring = Ring::new(host);
        let mut data = RdmaSrqCreateRamrodData {
            flags: RDMA_SRQ_CREATE_RAMROD_DATA_XRC_FLAG.flag(xrc_cq.is_some()),
            xrc_domain: XRC_DOMAIN.into(),
            xrc_srq_cq_cid: xrc_cq.map_or(0, |cq| u32::from(cq.id)).into(),
            pbl_base_addr: ring.pages.into(),
            pages_in_srq_pbl: 1.into(),
            pd_id: PD.into(),
            page_size: 4096.into(),
            producers_addr: host.fixture.alloc(8).into(),
            ..Default::default()
        };
        data.srq_id.srq_idx = id.into();
        Self { data, ring }
    }

    fn create(&self, host: &mut Host) -> bool {
        host.ramrod(RDMA_RAMROD_CREATE_SRQ, 0, &self.data)
    }

    fn post(&mut self, host: &Host, wr_id: u64, sge: Sge) {
        let tail = u64::from(sge.length) | (u64::from(sge.key) << 32);
        self.ring
            .push(host, [wr_id, 1, sge.address, tail].as_bytes());
        let producers = [self.ring.elements as u32, self.ring.entries.into()];
        host.fixture
            .write(self.data.producers_addr.get(), &producers)
            .unwrap();
    }
}

fn pair_on_srq(host: &mut Host) -> (Qp, Qp, Srq) {
    let srq = Srq::plan(host, FIRST_ORDINARY_SRQ, None);
    assert!(srq.create(host));
    let (a, b) = Qp::pair_with(host, |qp| {
        ROCE_CREATE_QP_RESP_RAMROD_DATA_SRQ_FLG.set(&mut qp.responder.flags, 1);
        qp.responder.srq_id = srq.data.srq_id;
    });
    (a, b, srq)
}

#[test]
fn rule_srq_cache() {
    let mut host = Host::new();
    for index in 0..=32 {
        let srq = Srq::plan(&mut host, FIRST_ORDINARY_SRQ + index, None);
        assert_eq!(srq.create(&mut host), index < 32);
    }
    host.broke("srq-cache");
}

#[test]
fn qps_share_buffers_and_the_limit_fires_once() {
    let mut host = Host::new();
    let ((mut a, mut b, mut srq), memory) = (pair_on_srq(&mut host), host.region());
    for wr_id in 0..3 {
        srq.post(&host, 70 + wr_id, memory.at(4 * wr_id as u32, 4));
    }
    let limit = RdmaSrqModifyRamrodData {
        srq_id: srq.data.srq_id,
        wqe_limit: 2.into(),
    };
    assert!(host.ramrod(RDMA_RAMROD_MODIFY_SRQ, 0, &limit));
    a.post(
        &mut host,
        Work::inline(b"one ").flags(RDMA_SQ_COMMON_WQE_INLINE_FLG.val(1)),
    );
    assert_eq!(host.take_events(), []);
    b.post(&mut host, Work::inline(b"two "));
    a.post(&mut host, Work::inline(b"more"));
    assert_eq!(
        host.take_events(),
        [(ROCE_ASYNC_EVENT_SRQ_LIMIT, FIRST_ORDINARY_SRQ.into())]
    );
    assert_eq!(host.contents(memory, 0, 12), b"one two more");
    let cqe = a.cq.next(&mut host).unwrap();
    assert_eq!(
        RDMA_CQE_RESPONDER_TYPE.get(cqe.flags),
        RDMA_CQE_TYPE_RESPONDER_SRQ
    );
    assert_eq!(
        (cqe.srq_wr_id.get(), cqe.qp_handle),
        (71, a.responder.qp_handle_for_cqe)
    );

    a.modify_requester(
        &mut host,
        ROCE_MODIFY_QP_REQ_RAMROD_DATA_MOVE_TO_ERR_FLG.val(1),
    );
    assert_eq!(
        host.take_events(),
        [(ROCE_ASYNC_EVENT_LAST_WQE_REACHED, a.cid.into())]
    );
}

#[test]
fn an_xrc_send_reaches_only_an_srq_of_its_domain() {
    for (xrcd, id, event) in [
        (XRC_DOMAIN, 5, None),
        (XRC_DOMAIN + 1, 5, Some(ROCE_ASYNC_EVENT_XRC_DOMAIN_ERR)),
        (XRC_DOMAIN, 6, Some(ROCE_ASYNC_EVENT_INVALID_XRCETH_ERR)),
    ] {
        let mut host = Host::new();
        let ((mut a, mut b), memory) = (Qp::plan_pair(&mut host), host.region());
        let mut cq = Cq::new(&mut host);
        let mut srq = Srq::plan(&mut host, 5, Some(&cq));
        ROCE_CREATE_QP_REQ_RAMROD_DATA_XRC_FLAG.set(&mut a.requester.flags, 1);
        ROCE_CREATE_QP_RESP_RAMROD_DATA_XRC_FLAG.set(&mut b.responder.flags, 1);
        b.responder.xrc_domain = xrcd.into();
        assert!(
            srq.create(&mut host) && a.create_requester(&mut host) && b.create_responder(&mut host)
        );
        srq.post(&host, 70, memory.at(0, 4));
        let done = a.run(&mut host, Work::inline(b"data").xrc_srq(id));
        assert_eq!(host.take_events().first().map(|event| event.0), event);
        assert_eq!(done == [Sent(1, 0)], event.is_none());
        let cqe = cq
            .next(&mut host)
            .map(|cqe| (cqe.srq_wr_id.get(), cqe.rq_cons_or_srq_id.get()));
        assert_eq!(cqe, event.is_none().then_some((70, 5)));
    }
}

#[test]
fn rule_srq_state() {
    let mut host = Host::new();
    let (_a, _b, srq) = pair_on_srq(&mut host);
    assert!(!srq.create(&mut host));
    host.broke("srq-state");
    assert!(!Srq::plan(&mut host, FIRST_ORDINARY_SRQ - 1, None).create(&mut host));
    host.broke("srq-state");
    for id in [FIRST_ORDINARY_SRQ, FIRST_ORDINARY_SRQ + 1] {
        assert!(!host.ramrod(RDMA_RAMROD_DESTROY_SRQ, 0, &[u32::from(id), 0]));
        host.broke("srq-state");
    }
}

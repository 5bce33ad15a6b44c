// SPDX-License-Identifier: GPL-2.0-only

//! CQs, their arming, and doorbells that come twice.

use qed_hsi::common::*;
use qed_hsi::queue::*;
use qed_hsi::rdma::*;
use qed_hsi::roce::*;

use crate::host::*;
use crate::queues::{Done::*, *};

fn nothing() -> Work {
    Work::write(Default::default(), &[])
}

#[test]
fn the_toggle_bit_flips_with_each_lap() {
    let mut host = Host::new();
    let (mut a, _b) = Qp::pair(&mut host);
    for count in 1..300 {
        assert_eq!(a.run(&mut host, nothing()), [Sent(count, 0)]);
    }
}

#[test]
fn a_full_cq_overflows_once() {
    let mut host = Host::new();
    let (mut a, _b) = Qp::pair(&mut host);
    for _ in 0..127 {
        a.post(&mut host, nothing());
    }
    assert_eq!(host.take_events(), []);
    a.post(&mut host, nothing());
    a.post(&mut host, nothing());
    assert_eq!(
        host.take_events(),
        [(ROCE_ASYNC_EVENT_CQ_OVERFLOW_ERR, 0xc0ffee)]
    );
    assert_eq!(a.cq.poll(&mut host).len(), 127);
}

#[test]
fn each_arming_notifies_once_and_destroy_counts_them() {
    let mut host = Host::new();
    let (mut a, _b) = Qp::pair(&mut host);
    a.cq.ring(&mut host, DQ_UCM_ROCE_CQ_ARM_CF_CMD);
    assert_eq!(host.last_index, None);
    a.post(&mut host, nothing());
    a.post(&mut host, nothing());
    assert_eq!(host.last_index, Some((3, 1)));
    let entry = host.fixture.in_pages(host.cnq, 0).unwrap();
    assert_eq!(host.fixture.read(entry), Ok(0xc0ffee_u64));
    // Completions that are still unread notify at once.
    a.cq.ring(&mut host, DQ_UCM_ROCE_CQ_ARM_CF_CMD);
    assert_eq!(host.last_index, Some((3, 2)));

    for cid in [a.cid, a.cid + 1] {
        host.output_of(ROCE_RAMROD_DESTROY_QP, cid).unwrap();
        assert_eq!(
            host.take_events(),
            [(ROCE_ASYNC_EVENT_DESTROY_QP_DONE, cid.into())]
        );
    }
    assert_eq!(host.output_of(RDMA_RAMROD_DESTROY_CQ, a.cq.id), Some(2));
}

#[test]
fn solicited_arming_ignores_other_messages() {
    let mut host = Host::new();
    let (mut a, mut b) = Qp::pair(&mut host);
    b.cq.ring(&mut host, DQ_UCM_ROCE_CQ_ARM_SE_CF_CMD);
    for (flags, index) in [(0, None), (RDMA_SQ_COMMON_WQE_SE_FLG.val(1), Some((3, 1)))] {
        b.post_receive(&mut host, &[Default::default()]);
        a.post(&mut host, Work::send(&[]).flags(flags));
        assert_eq!(host.last_index, index);
    }
}

#[test]
fn replayed_doorbells_change_nothing() {
    let mut host = Host::new();
    let (mut a, _b) = Qp::pair(&mut host);
    a.run(&mut host, nothing());
    a.run(&mut host, nothing());
    (a.sq.entries, a.cq.consumed) = (1, 1);
    a.ring(&mut host);
    a.cq.ring(&mut host, DQ_UCM_ROCE_CQ_ARM_CF_CMD);
    host.ring(3, DQ_PWM_OFFSET_XCM_RDMA_SQ_PROD, &[0; 4]);
    assert_eq!((host.wire.len(), host.last_index), (4, None));
}

#[test]
fn a_receive_doorbell_before_the_responder_exists_is_lost() {
    let mut host = Host::new();
    let (mut a, mut b) = Qp::plan_pair(&mut host);
    b.post_receive(&mut host, &[Default::default()]);
    for qp in [&a, &b] {
        assert!(qp.create_responder(&mut host) && qp.create_requester(&mut host));
    }
    assert_eq!(a.run(&mut host, Work::send(&[])), []);
    assert_eq!(host.fixture.counter("roce-rnr-naks"), 1);
}

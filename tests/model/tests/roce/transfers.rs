// SPDX-License-Identifier: GPL-2.0-only

//! Data arrives whole, once and in order, whatever the wire loses.

use qed_hsi::common::*;
use qed_hsi::iro::IRO_PSTORM_RDMA_QUEUE_STAT;
use qed_hsi::queue::*;
use qed_hsi::roce::*;
use qed_model::grc::Storm;
use qed_model::resources::Resource;
use qed_model::roce::packet::{Body, Position, Request};
use zerocopy::IntoBytes;

use crate::host::*;
use crate::queues::{Done::*, *};

/// Sends, writes and reads `len` bytes between ranges that are cut in different places.
fn exchange(host: &mut Host, (a, b): &mut (Qp, Qp), len: u32) {
    let (from, to, data) = (host.region(), host.region(), pattern(len as usize));
    let cut = |region: Region, start: u32, at: u32| {
        [region.at(start, at), region.at(start + at, len - at)]
    };
    host.fill(from, 5, &data);
    b.post_receive(host, &cut(to, 0, len / 2));
    a.queue(host, Work::send(&cut(from, 5, len / 3)).flags(0));
    a.queue(
        host,
        Work::write(to.at(len, len), &cut(from, 5, len / 4)).flags(0),
    );
    a.post(
        host,
        Work::read(to.at(len, len), &cut(from, 5 + len, len / 5)),
    );
    host.wait(60_000);
    assert_eq!(a.cq.poll(host), [Sent(a.sq.entries, 0)]);
    assert_eq!(b.cq.poll(host), [Received(len, 0)]);
    assert!(host.contents(to, 0, 2 * data.len()) == data.repeat(2));
    assert!(host.contents(from, 5, 2 * data.len()) == data.repeat(2));
    assert_eq!(host.contents(to, 2 * u64::from(len), 8), [0; 8]);
}

#[test]
fn messages_of_every_size_arrive() {
    let mut host = Host::new();
    let mut pair = Qp::pair(&mut host);
    for len in [0, 1, MTU - 1, MTU, MTU + 1, 3 * MTU, 200_001] {
        exchange(&mut host, &mut pair, len);
    }
    assert_eq!(host.fixture.counter("roce-retransmits"), 0);
}

#[test]
fn the_loss_of_any_one_frame_is_repaired() {
    // The send, the write and the read take four frames each, and there are three others.
    for lost in 0..15 {
        let mut host = Host::new();
        host.loses = Box::new(move |number| number == lost);
        let mut pair = Qp::pair(&mut host);
        exchange(&mut host, &mut pair, 3 * MTU + 1);
        assert!(host.wire.len() > lost);
    }
}

#[test]
fn random_loss_is_repaired() {
    for seed in 0..8 {
        let (mut host, mut random) = (Host::new(), fastrand::Rng::with_seed(seed));
        host.loses = Box::new(move |_| random.u8(..100) < 5);
        let mut pair = Qp::pair(&mut host);
        exchange(&mut host, &mut pair, 150_000);
        assert!(host.fixture.counter("roce-retransmits") > 0);
    }
}

#[test]
fn each_flavor_has_its_headers() {
    for (flavor, ethertype) in [
        (PLAIN_ROCE, [0x89, 0x15]),
        (RROCE_IPV4, [8, 0]),
        (RROCE_IPV6, [0x86, 0xdd]),
    ] {
        let mut host = Host::new();
        let mut pair = Qp::pair_with(&mut host, |qp| {
            ROCE_CREATE_QP_REQ_RAMROD_DATA_ROCE_FLAVOR.set(&mut qp.requester.flags, flavor.into());
            ROCE_CREATE_QP_RESP_RAMROD_DATA_ROCE_FLAVOR.set(&mut qp.responder.flags, flavor.into());
            ROCE_CREATE_QP_REQ_RAMROD_DATA_PRI.set(&mut qp.requester.flags, 3);
            (qp.requester.vlan_id, qp.responder.vlan_id) = (5.into(), 5.into());
        });
        exchange(&mut host, &mut pair, 2000);
        assert_eq!(host.wire[0][12..16], [0x81, 0, 0x60, 5]);
        assert_eq!(host.wire[0][16..18], ethertype);
    }
}

#[test]
fn traffic_to_the_own_address_stays_off_the_wire() {
    let mut host = Host::new();
    let mut pair = Qp::pair_with(&mut host, |qp| {
        let mac = [2.into(); 3];
        (qp.requester.local_mac_addr, qp.requester.remote_mac_addr) = (mac, mac);
        (qp.responder.local_mac_addr, qp.responder.remote_mac_addr) = (mac, mac);
    });
    exchange(&mut host, &mut pair, 5000);
    assert!(host.wire.is_empty());
}

#[test]
fn traffic_is_counted_in_storm_ram() {
    let mut host = Host::new();
    let mut pair = Qp::pair(&mut host);
    exchange(&mut host, &mut pair, 5000);
    let at = Storm::P.ram(IRO_PSTORM_RDMA_QUEUE_STAT.at(first(Resource::RdmaStatsQueue).into()));
    let bytes = host.wire.iter().map(Vec::len).sum::<usize>();
    assert_eq!(
        host.fixture.grc.load::<[u64; 2]>(at),
        [bytes as u64, host.wire.len() as u64]
    );
}

#[test]
fn inline_data_and_immediates_arrive() {
    let mut host = Host::new();
    let ((mut a, mut b), to) = (Qp::pair(&mut host), host.region());
    b.post_receive(&mut host, &[to.at(0, 100)]);
    b.post_receive(&mut host, &[to.at(0, 0)]);
    let send = Work::inline(&pattern(21)).kind(RDMA_SQ_REQ_TYPE_SEND_WITH_IMM, 0x1122_3344);
    a.post(&mut host, send);
    assert_eq!(host.contents(to, 0, 21), pattern(21));
    assert_eq!(host.wire[0][54..58], [0x11, 0x22, 0x33, 0x44]);
    let write = Work::write(to.at(4000, 0), &[to.at(0, 2000)]);
    a.post(&mut host, write.kind(RDMA_SQ_REQ_TYPE_RDMA_WR_WITH_IMM, 9));
    for (length, immediate, written) in [(21, 0x1122_3344, false), (2000, 9, true)] {
        let cqe = b.cq.next(&mut host).unwrap();
        assert_eq!(
            (cqe.length.get(), cqe.imm_data_or_inv_r_Key.get()),
            (length, immediate)
        );
        assert!(RDMA_CQE_RESPONDER_IMM_FLG.is_set(cqe.flags));
        assert_eq!(RDMA_CQE_RESPONDER_RDMA_FLG.is_set(cqe.flags), written);
        assert_eq!(cqe.qp_handle, b.responder.qp_handle_for_cqe);
    }
}

#[test]
fn an_atomic_runs_once_though_its_answer_is_lost() {
    let mut host = Host::new();
    let ((mut a, _b), memory) = (Qp::pair(&mut host), host.region());
    host.loses = Box::new(|number| number == 1);
    let target = memory.at(5, 8);
    host.fill(memory, 5, 40u64.as_bytes());
    let (add, swap) = (
        RDMA_SQ_REQ_TYPE_ATOMIC_ADD,
        RDMA_SQ_REQ_TYPE_ATOMIC_CMP_AND_SWAP,
    );
    a.post(
        &mut host,
        Work::atomic(add, target, [0, 2], memory.at(13, 8)),
    );
    a.post(
        &mut host,
        Work::atomic(swap, target, [41, 1], memory.at(21, 8)),
    );
    a.post(
        &mut host,
        Work::atomic(swap, target, [42, 7], memory.at(29, 8)),
    );
    host.wait(1000);
    assert_eq!(host.contents(memory, 5, 32), [7u64, 40, 42, 42].as_bytes());
    assert!(host.fixture.counter("roce-duplicates") > 0);
}

#[test]
fn reads_keep_to_their_limit_and_a_fence_waits_for_them() {
    let mut host = Host::new();
    let ((mut a, _b), memory) = (Qp::pair(&mut host), host.region());
    let read = || Work::read(memory.at(0, 8), &[memory.at(8, 8)]);
    host.loses = Box::new(|number| number < 2);
    for _ in 0..3 {
        a.post(&mut host, read());
    }
    assert_eq!(host.wire.len(), 2);
    host.wait(1000);
    assert_eq!(a.cq.poll(&mut host).last(), Some(&Sent(3, 0)));

    host.wire.clear();
    a.post(&mut host, read());
    let fenced = RDMA_SQ_COMMON_WQE_RD_FENCE_FLG.val(1);
    a.post(&mut host, Work::write(memory.at(0, 0), &[]).flags(fenced));
    assert_eq!(host.wire.len(), 1);
    host.wait(1000);
    let is_write = |body| matches!(body, Body::Request(Request::Write(Position::Only, ..), _));
    assert!(host.packets().iter().any(|packet| is_write(packet.body)));
}

#[test]
fn read_responses_wait_for_a_congested_wire() {
    let mut host = Host::new();
    let ((mut a, _b), memory) = (Qp::pair(&mut host), host.region());
    host.fixture.wire_congested = true;
    assert_eq!(
        a.run(&mut host, Work::read(memory.at(0, 8), &[memory.at(8, 8)])),
        []
    );
    host.fixture.wire_congested = false;
    host.wait(2);
    assert_eq!(a.cq.poll(&mut host), [Sent(1, 0)]);
}

#[test]
fn a_dpm_rings_the_sq_and_is_compared_with_its_wqe() {
    let mut host = Host::new();
    let ((mut a, mut b), memory) = (Qp::pair(&mut host), host.region());
    let params = DB_RDMA_DPM_PARAMS_SIZE.val(2)
        | DB_RDMA_DPM_PARAMS_DPM_TYPE.val(DPM_RDMA.into())
        | DB_RDMA_DPM_PARAMS_OPCODE.val(4)
        | DB_RDMA_DPM_PARAMS_WQE_SIZE.val(8);
    let mut edpm = |host: &mut Host, body: &[u8; 8]| {
        b.post_receive(host, &[memory.at(0, 8)]);
        a.queue(host, Work::inline(b"ring one"));
        let header = [
            u32::from(a.cid + 1) | (u32::from(a.sq.entries) << 16),
            params,
        ];
        host.ring(0, 0, header.as_bytes());
        host.ring(0, 1, body);
        assert_eq!(b.cq.poll(host), [Received(8, 0)]);
        ["bursts-edpm", "bursts-mismatched", "bursts-refused"]
            .map(|name| host.fixture.counter(name))
    };
    assert_eq!(edpm(&mut host, b"ring one"), [1, 0, 0]);
    assert_eq!(edpm(&mut host, b"ring two"), [1, 1, 0]);
    host.fixture
        .grc
        .set(qed_hsi::reg::DORQ_REG_PF_DPM_ENABLE, 0);
    assert_eq!(edpm(&mut host, b"ring one"), [1, 1, 1]);
}

#[test]
fn a_drained_queue_holds_new_work_until_it_resumes() {
    let mut host = Host::new();
    let ((mut a, _b), memory) = (Qp::pair(&mut host), host.region());
    let write = || Work::write(memory.at(0, 0), &[]);
    host.loses = Box::new(|number| number == 0);
    a.post(&mut host, write());
    let drain = ROCE_MODIFY_QP_REQ_RAMROD_DATA_MOVE_TO_SQD_FLG.val(1)
        | ROCE_MODIFY_QP_REQ_RAMROD_DATA_EN_SQD_ASYNC_NOTIFY.val(1);
    a.modify_requester(&mut host, drain);
    a.post(&mut host, write());
    let flags = (host.output_of(ROCE_RAMROD_QUERY_QP, a.cid + 1).unwrap() >> 32) as u32;
    assert_eq!(
        flags,
        ROCE_QUERY_QP_REQ_OUTPUT_PARAMS_SQ_DRAINING_FLG.val(1)
    );
    assert_eq!(host.take_events(), []);

    host.wait(1000);
    assert_eq!(
        host.take_events(),
        [(ROCE_ASYNC_EVENT_SQ_DRAINED, a.cid.into())]
    );
    assert_eq!(a.cq.poll(&mut host), [Sent(1, 0)]);
    a.modify_requester(&mut host, 0);
    assert_eq!(a.cq.poll(&mut host), [Sent(2, 0)]);
}

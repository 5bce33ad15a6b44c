// SPDX-License-Identifier: GPL-2.0-only

//! What a QP does about a silent, unready or misbehaving peer, and how it flushes.

use qed_hsi::queue::*;
use qed_hsi::roce::*;
use qed_model::rdma::wqe::Extra;
use qed_model::roce::packet::*;
use qed_model::roce::route::{RoceFrame, Route};

use crate::host::*;
use crate::queues::{Done::*, *};

const FLUSHED: u8 = RDMA_CQE_REQ_STS_WORK_REQUEST_FLUSHED_ERR;

/// Has `a` send something that is lost, and gives the frame.
fn lost_frame(host: &mut Host, a: &mut Qp) -> Vec<u8> {
    host.loses = Box::new(|_| true);
    a.post(host, Work::inline(b"data"));
    host.wire.pop().unwrap()
}

/// The same frame with another route or packet, and the ICRC that goes with it.
fn altered(frame: &[u8], change: impl FnOnce(&mut Route, &mut Packet<'_>)) -> Vec<u8> {
    let parsed = RoceFrame::parse(frame).unwrap();
    let mut packet = Packet::decode(parsed.transport().unwrap()).unwrap();
    let mut route = Route {
        flavor: parsed.flavor,
        source: parsed.source,
        destination: parsed.destination,
        vlan: 0,
        traffic_class: 0,
        hop_limit: 1,
        flow_label: 0,
        source_port: 0,
    };
    change(&mut route, &mut packet);
    route.frame(&packet.encode())
}

#[test]
fn a_silent_peer_exhausts_the_retries_and_both_queues_flush() {
    let mut host = Host::new();
    let ((mut a, _b), memory) = (Qp::pair(&mut host), host.region());
    host.loses = Box::new(|_| true);
    a.post_receive(&mut host, &[memory.at(0, 8)]);
    a.post(&mut host, Work::send(&[]));
    a.post(&mut host, Work::send(&[]).flags(0));
    host.wait(TIMEOUT_MS - 1);
    assert_eq!(host.wire.len(), 2);
    host.wait(60_000);
    assert_eq!(host.wire.len(), 2 * 8);
    let failed = Sent(1, RDMA_CQE_REQ_STS_TRANSPORT_RETRY_CNT_ERR);
    assert_eq!(
        a.cq.poll(&mut host),
        [failed, Sent(2, FLUSHED), ReceivesFlushed(1)]
    );
}

#[test]
fn a_send_waits_for_a_buffer_but_not_for_ever() {
    let mut host = Host::new();
    let ((mut a, mut b), memory) = (Qp::pair(&mut host), host.region());
    a.post(&mut host, Work::send(&[memory.at(0, 3000)]));
    b.post_receive(&mut host, &[memory.at(0, 3000)]);
    host.wait(1);
    assert_eq!(a.cq.poll(&mut host), []);
    host.wait(1);
    assert_eq!(a.cq.poll(&mut host), [Sent(1, 0)]);

    a.post(&mut host, Work::send(&[]));
    host.wait(1000);
    assert_eq!(
        a.cq.poll(&mut host),
        [Sent(2, RDMA_CQE_REQ_STS_RNR_NAK_RETRY_CNT_ERR)]
    );
    assert_eq!(host.fixture.counter("roce-rnr-naks"), 1 + 3);
}

#[test]
fn a_flush_spares_finished_work_and_follows_each_doorbell() {
    let mut host = Host::new();
    let ((mut a, _b), memory) = (Qp::pair(&mut host), host.region());
    a.post(&mut host, Work::write(memory.at(0, 0), &[]).flags(0));
    lost_frame(&mut host, &mut a);
    a.modify_requester(
        &mut host,
        ROCE_MODIFY_QP_REQ_RAMROD_DATA_MOVE_TO_ERR_FLG.val(1),
    );
    assert_eq!(a.cq.poll(&mut host), [Sent(1, 0), Sent(2, FLUSHED)]);
    assert_eq!(a.run(&mut host, Work::send(&[])), [Sent(3, FLUSHED)]);
    a.post_receive(&mut host, &[memory.at(0, 8)]);
    assert_eq!(a.cq.poll(&mut host), [ReceivesFlushed(1)]);
    let responder = host.output_of(ROCE_RAMROD_QUERY_QP, a.cid);
    assert_eq!(responder, Some((1 << 32) | u64::from(FIRST_PSN)));
}

#[test]
fn a_message_longer_than_its_buffer_fails_at_both_ends() {
    let mut host = Host::new();
    let ((mut a, mut b), memory) = (Qp::pair(&mut host), host.region());
    b.post_receive(&mut host, &[memory.at(0, 1500)]);
    let done = a.run(&mut host, Work::send(&[memory.at(0, 1501)]));
    assert_eq!(done, [Sent(1, RDMA_CQE_REQ_STS_REMOTE_INVALID_REQUEST_ERR)]);
    assert_eq!(
        b.cq.poll(&mut host),
        [Received(0, RDMA_CQE_RESP_STS_LOCAL_LENGTH_ERR)]
    );
}

#[test]
fn a_qp_refuses_the_operations_that_it_has_not_enabled() {
    let mut host = Host::new();
    let (mut a, b) = Qp::pair_with(&mut host, |qp| {
        ROCE_CREATE_QP_RESP_RAMROD_DATA_RDMA_WR_EN.set(&mut qp.responder.flags, 0);
    });
    let memory = host.region();
    let done = a.run(&mut host, Work::write(memory.at(0, 8), &[memory.at(8, 8)]));
    assert_eq!(done, [Sent(1, RDMA_CQE_REQ_STS_REMOTE_INVALID_REQUEST_ERR)]);
    assert_eq!(
        host.take_events(),
        [(ROCE_ASYNC_EVENT_LOCAL_INVALID_REQUEST_ERR, b.cid.into())]
    );
}

#[test]
fn damaged_and_stray_frames_are_dropped() {
    let mut host = Host::new();
    let ((mut a, mut b), memory) = (Qp::pair(&mut host), host.region());
    b.post_receive(&mut host, &[memory.at(0, 8)]);
    let frame = lost_frame(&mut host, &mut a);
    for len in 0..frame.len() {
        host.inject(&frame[..len]);
    }
    let (before, mut flipped) = (host.fixture.counter("roce-icrc-errors"), frame.clone());
    flipped[55] ^= 1;
    host.inject(&flipped);
    assert_eq!(host.fixture.counter("roce-icrc-errors"), before + 1);
    host.inject(&altered(&frame, |route, _| {
        route.source = route.destination
    }));
    host.inject(&altered(&frame, |route, _| route.vlan = 9));
    host.inject(&altered(&frame, |_, packet| packet.pkey = 1));
    host.inject(&altered(&frame, |_, packet| packet.destination_qp += 100));
    assert_eq!(host.fixture.counter("roce-discarded"), 4);
    assert_eq!(b.cq.poll(&mut host), []);

    host.inject(&altered(&frame, |_, _| {}));
    assert_eq!(b.cq.poll(&mut host), [Received(4, 0)]);
}

#[test]
fn a_gap_draws_one_nak() {
    let mut host = Host::new();
    let (mut a, _b) = Qp::pair(&mut host);
    let frame = lost_frame(&mut host, &mut a);
    for ahead in 1..4 {
        host.inject(&altered(&frame, |_, packet| packet.psn += ahead));
    }
    let answers: Vec<_> = host
        .packets()
        .iter()
        .map(|packet| (packet.psn, packet.body))
        .collect();
    let nak = Body::Response(Response::Acknowledge(Syndrome::Sequence), 0);
    assert_eq!(answers, [(FIRST_PSN, nak)]);
}

#[test]
fn a_malformed_request_ends_the_connection() {
    let target = Region { key: 0, pages: 0 }.at(0, 5);
    for request in [
        Request::Send(Position::First, Extra::None),
        Request::Send(Position::Last, Extra::None),
        Request::Write(Position::Only, Some(target), None),
        Request::Read(target),
        Request::Unknown,
    ] {
        let mut host = Host::new();
        let (mut a, b) = Qp::pair(&mut host);
        let frame = lost_frame(&mut host, &mut a);
        host.inject(&altered(&frame, |_, packet| {
            packet.body = Body::Request(request, 0)
        }));
        let event = (ROCE_ASYNC_EVENT_LOCAL_INVALID_REQUEST_ERR, b.cid.into());
        assert_eq!(host.take_events(), [event], "{request:?}");
    }
}

#[test]
fn a_response_of_the_wrong_kind_fails_the_request() {
    let mut host = Host::new();
    let (mut a, _b) = Qp::pair(&mut host);
    let (frame, number) = (lost_frame(&mut host, &mut a), 0xff_0000 | u32::from(a.cid));
    host.inject(&altered(&frame, |route, packet| {
        (route.source, route.destination) = (route.destination, route.source);
        packet.destination_qp = number;
        packet.body = Body::Response(Response::Read(Position::Only), 0);
    }));
    assert_eq!(
        a.cq.poll(&mut host),
        [Sent(1, RDMA_CQE_REQ_STS_BAD_RESPONSE_ERR)]
    );
}

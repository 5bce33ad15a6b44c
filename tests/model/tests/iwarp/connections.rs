// SPDX-License-Identifier: GPL-2.0-only

//! The events of a connection, the host's share of receiving, and the rules.

use qed_hsi::iwarp::{
    IWARP_EVENT_TYPE_ASYNC_CID_CLEANED as CLEANED,
    IWARP_EVENT_TYPE_ASYNC_CONNECT_COMPLETE as CONNECTED,
    IWARP_EVENT_TYPE_ASYNC_EXCEPTION_DETECTED as EXCEPTION,
    IWARP_EVENT_TYPE_ASYNC_MPA_HANDSHAKE_COMPLETE as HANDSHAKE,
    IWARP_EVENT_TYPE_ASYNC_QP_IN_ERROR_STATE as ENDED, *,
};
use qed_hsi::spq::{
    IWARP_LL2_ALIGNED_TX_QUEUE as ALIGNED, IWARP_LL2_IN_ORDER_TX_QUEUE as IN_ORDER,
};
use qed_model::iwarp::ddp::{Header, Position};
use qed_model::iwarp::mpa::seal;
use qed_model::iwarp::segment::{FIN, RST};

use crate::host::*;

const BAD_CLOSE: (u8, u8) = (ENDED, IWARP_QP_IN_ERROR_BAD_CLOSE);

fn write(payload: &[u8]) -> Vec<u8> {
    seal(
        &[
            &Header::Write {
                key: 0x100,
                address: 0,
            }
            .to_bytes(true),
            payload,
        ]
        .concat(),
    )
}

#[test]
fn a_close_from_either_side_ends_with_one_event() {
    let mut host = Host::established();
    host.peer_sends(FIN, &[]);
    host.expect(&[(EXCEPTION, IWARP_EXCEPTION_DETECTED_LLP_CLOSED)]);
    host.modify(IWARP_MODIFY_QP_STATE_CLOSING);
    host.peer_sends(0, &[]);
    host.expect(&[(ENDED, IWARP_QP_IN_ERROR_GOOD_CLOSE)]);

    let mut host = Host::established();
    host.modify(IWARP_MODIFY_QP_STATE_CLOSING);
    host.peer_sends(FIN, &[]);
    host.modify(IWARP_MODIFY_QP_STATE_ERROR);
    host.ramrod(IWARP_RAMROD_CMD_ID_DESTROY_QP, QP_CID, &());
    host.expect(&[(ENDED, IWARP_QP_IN_ERROR_GOOD_CLOSE), (CLEANED, 0)]);
}

#[test]
fn resets_and_silence_are_reported_for_their_stage() {
    let mut host = Host::new(3);
    host.offload_tcp();
    host.peer_sends(0, &[]);
    host.wait(16);
    host.expect(&[(CONNECTED, IWARP_CONN_ERROR_MPA_TIMEOUT), (CLEANED, 0)]);

    let mut host = Host::requested();
    host.peer_sends(RST, &[]);
    host.expect(&[]);
    host.offload_mpa(QP_CID);
    host.expect(&[(CLEANED, 0), (HANDSHAKE, IWARP_CONN_ERROR_MPA_RST)]);

    let mut host = Host::established();
    host.peer_sends(RST, &[]);
    host.expect(&[(EXCEPTION, IWARP_EXCEPTION_DETECTED_LLP_RESET), BAD_CLOSE]);
}

#[test]
fn a_reject_goes_out_before_the_fin() {
    let mut host = Host::requested();
    host.offer.common.reject = 1;
    host.offload_mpa(TCP_CID);
    host.expect(&[(HANDSHAKE, IWARP_CONN_ERROR_MPA_ERROR_REJECT), (CLEANED, 0)]);
    let [.., reply, last] = &host.wire[..] else {
        panic!("too few segments")
    };
    assert_eq!(
        (&reply.payload[..], last.has(FIN)),
        (&b"MPA ID Rep Frame\x60\x01\0\0"[..], true)
    );
}

#[test]
fn a_bad_fpdu_draws_a_terminate() {
    let mut damaged = write(&[]);
    damaged[5] ^= 1;
    let send = Header::Send {
        position: Position {
            message: 1,
            offset: 0,
        },
        solicited: false,
        invalidate: None,
    };
    for (fpdu, exception, cause) in [
        (
            damaged,
            IWARP_EXCEPTION_DETECTED_REMOTE_OPERATION_ERROR,
            [0x20, 2],
        ),
        (
            write(b"data"),
            IWARP_EXCEPTION_DETECTED_REMOTE_PROTECTION_ERROR,
            [0x01, 0],
        ),
        (
            seal(&send.to_bytes(true)),
            IWARP_EXCEPTION_DETECTED_RQ_EMPTY,
            [0x12, 2],
        ),
    ] {
        let mut host = Host::established();
        host.peer_sends(0, &fpdu);
        host.expect(&[(EXCEPTION, exception), BAD_CLOSE]);
        let terminate = host
            .wire
            .iter()
            .rfind(|segment| !segment.payload.is_empty())
            .unwrap();
        assert_eq!(
            (terminate.payload[3], &terminate.payload[20..22]),
            (0x47, &cause[..])
        );
    }
}

#[test]
fn nothing_unaligned_or_out_of_order_is_placed_until_the_host_returns_it() {
    let (mut host, fpdu) = (Host::established(), write(&[]));
    let frames = [
        host.frame(host.position, 0, &fpdu[..1]),
        host.frame(host.position + 1, 0, &fpdu[1..]),
    ];
    frames.iter().rev().for_each(|frame| host.arrives(frame));
    assert_eq!(host.fixture.counter("iwarp-unaligned"), 0);
    frames
        .iter()
        .for_each(|frame| host.give_back(IN_ORDER, frame));
    assert_eq!(host.fixture.counter("iwarp-fpdus-received"), 0);
    host.give_back(ALIGNED, &host.frame(0, 0, &fpdu));
    for counter in [
        "fpdus-received",
        "islands-new",
        "islands-released",
        "cut-in-length",
        "cut-completed",
    ] {
        assert_eq!(
            host.fixture.counter(&format!("iwarp-{counter}")),
            1,
            "{counter}"
        );
    }
    host.expect(&[]);
}

#[test]
fn each_rule_is_named() {
    type Case = (fn() -> Host, fn(&mut Host), &'static str);
    let lend_two = || {
        let mut host = Host::established();
        host.peer_sends(0, &write(&[]).repeat(3));
        host
    };
    let cases: [Case; 12] = [
        (|| Host::new(2), Host::offload_tcp, "iwarp-queues"),
        (
            Host::established,
            |host| host.give_back(9, &[0; 60]),
            "iwarp-queues",
        ),
        (Host::requested, Host::offload_tcp, "iwarp-cid"),
        (Host::requested, |host| host.create_qp(QP_CID), "iwarp-cid"),
        (
            Host::established,
            |host| host.offload_mpa(QP_CID),
            "iwarp-offload",
        ),
        (
            Host::requested,
            |host| host.offload_mpa(QP_CID + 1),
            "qp-state",
        ),
        (
            Host::established,
            |host| host.ramrod(IWARP_RAMROD_CMD_ID_MPA_OFFLOAD_SEND_RTR, QP_CID, &()),
            "qp-state",
        ),
        (
            Host::established,
            |host| host.ramrod(IWARP_RAMROD_CMD_ID_DESTROY_QP, QP_CID, &()),
            "qp-state",
        ),
        (
            Host::established,
            |host| {
                host.modify(IWARP_MODIFY_QP_STATE_CLOSING);
                host.modify(IWARP_MODIFY_QP_STATE_ERROR);
            },
            "iwarp-close",
        ),
        (
            Host::established,
            |host| host.give_back(IN_ORDER, &host.frame(host.position, 0, b"x")),
            "iwarp-islands",
        ),
        (
            lend_two,
            |host| host.give_back(ALIGNED, &host.frame(0, 0, &write(&[]).repeat(2))),
            "iwarp-aligner",
        ),
        (
            lend_two,
            |host| host.give_back(ALIGNED, &host.frame(0, 0, &[0; 20])),
            "iwarp-aligner",
        ),
    ];
    for (prepare, act, rule) in cases {
        let mut host = prepare();
        act(&mut host);
        assert_eq!(host.fixture.take_violations(), [rule]);
    }
}

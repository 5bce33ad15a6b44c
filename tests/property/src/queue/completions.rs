// SPDX-License-Identifier: GPL-2.0-only

//! What each field of a CQE means.

use qed_queue::{abi::QpRequest, cqe::*};
use verbs_common::{Wc, WcExtra, WcOpcode, WcStatus, WcStatus::*};

const HANDLE: u64 = 0x8_0000_0007;
const TAG: u64 = 0x43_0000_0021;
const TOGGLE: u8 = 1;
const REQUESTER: u8 = 0;
const RQ: u8 = 2;
const SRQ: u8 = 4;
const XRC_SRQ: u8 = 6;
const IMMEDIATE: u8 = 0x10;

/// Of 100 bytes, with the operand 0xbeef and the count or SRQ 9.
fn cqe(flags: u8, status: u8) -> Cqe {
    let last = u32::from_le_bytes([9, 0, flags, status]);
    let words = [0x21, 0x43, 7, 8, 0xbeef, 100, 0, last];
    Cqe(zerocopy::transmute!(words.map(u32::to_le)))
}

fn status_of(flags: u8, status: u8) -> WcStatus {
    match cqe(flags, status).report() {
        Report::Through { status, .. } => status,
        Report::Received(wc) | Report::SharedReceived { wc, .. } => wc.status,
    }
}

#[test]
fn each_status_of_the_firmware_has_its_name() {
    let sent = [
        Success,
        BadResponse,
        LocalLength,
        LocalQpOperation,
        LocalProtection,
        MwBind,
        RemoteInvalidRequest,
        RemoteAccess,
        RemoteOperation,
        RnrRetryExceeded,
        RetryExceeded,
        Flushed,
        General,
    ];
    let received = [
        Success,
        LocalAccess,
        LocalLength,
        LocalQpOperation,
        LocalProtection,
        MwBind,
        RemoteInvalidRequest,
        Flushed,
        General,
    ];
    for (flags, names) in [(REQUESTER, &sent[..]), (RQ, &received), (SRQ, &received)] {
        for (status, name) in (0..).zip(names) {
            assert_eq!(status_of(flags, status), *name);
        }
    }
}

#[test]
fn a_cqe_names_its_queue() {
    let send = QueueName::new(HANDLE, Side::Send);
    let receive = QueueName::new(HANDLE, Side::Receive);
    assert!(send < receive && receive < QueueName::new(HANDLE + 1, Side::Send));
    assert!(cqe(REQUESTER, 0).owner() == send);
    for (flags, xrc_srq) in [(RQ, None), (SRQ, None), (XRC_SRQ, Some(9))] {
        assert!(cqe(flags, 0).owner() == receive);
        assert_eq!(cqe(flags, 0).xrc_srq(), xrc_srq);
    }
    let request = QpRequest {
        handle_hi: 8,
        handle_lo: 7,
        ..Default::default()
    };
    assert_eq!(u64::from_le(cqe(RQ, 0).0[HANDLE_WORD]), request.handle());
}

#[test]
fn a_receive_is_plain_with_either_toggle_but_not_with_an_operand() {
    let wc = Wc::new(Success, WcOpcode::Recv, 100);
    for toggle in [0, TOGGLE] {
        assert_eq!(cqe(RQ | toggle, 0).plain_receive(), Some(wc));
        assert_eq!(cqe(SRQ | toggle, 0).plain_shared_receive(), Some((TAG, wc)));
    }
    let extra = WcExtra::Immediate(0xbeef);
    let with_data = cqe(RQ | IMMEDIATE, 0);
    assert_eq!(with_data.plain_receive(), None);
    assert_eq!(with_data.report(), Report::Received(Wc { extra, ..wc }));
}

#[test]
fn a_cqe_of_our_own_flushes_its_queue_and_takes_either_toggle() {
    for side in [Side::Send, Side::Receive] {
        for (first, second) in [(false, false), (false, true), (true, false), (true, true)] {
            let flush = Cqe::flush(HANDLE, side, 5, first);
            assert_eq!(toggle(flush.0[LAST_WORD]), first);
            let moved = flush.with_toggle(second);
            assert_eq!(moved.toggle(), second);
            assert!(moved.owner() == QueueName::new(HANDLE, side));
            let (end, status) = (5, Flushed);
            assert_eq!(moved.report(), Report::Through { end, status });
        }
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! From a request to the elements in its ring.

use crate::prelude::*;
use qed_queue::{
    batch::{Batch, SrqBatch, Tail},
    pending::WrConsumer,
    send::{atomic, length, Transfer},
    wqe::*,
};
use verbs_common::{Access, Binding, FastReg, Remote, SendFlags, Sge, WcOpcode};

type SendOp = verbs_common::SendOp<'static, (), ()>;

const TARGET: Remote = Remote {
    addr: 0x0a0b_0000_1000,
    rkey: 0x777,
};
const TARGET_WORDS: [u32; 4] = [0x1000, 0x0a0b, 0x777, 0];

#[derive(Default)]
struct Words(Vec<[u32; 4]>);

impl Tail for Words {
    fn append(&mut self, element: Element) {
        let words: [u32; 4] = zerocopy::transmute!(element);
        self.0.push(words.map(u32::from_le));
    }
}

fn sge(length: u32) -> Sge {
    Sge {
        addr: 0x2_0000_0001,
        length,
        lkey: 9,
    }
}

fn words_with(head: WqeHeader, payload: impl Payload, flags: SendFlags) -> Vec<[u32; 4]> {
    let mut ring = Words::default();
    SendWqe::new(head, payload, flags, 0).write(|element| ring.append(element));
    ring.0
}

fn words(head: WqeHeader) -> Vec<[u32; 4]> {
    words_with(head, SgeList(&[]), SendFlags::NONE)
}

#[test]
fn a_message_has_at_most_two_gib() {
    assert_eq!(length(&[sge(1 << 30); 2]), Ok(1 << 31));
    assert_eq!(length(&[sge(1 << 31), sge(1)]), Err(EINVAL));
    assert_eq!(length(&[sge(u32::MAX), sge(2)]), Err(EINVAL));
}

#[test]
fn each_transfer_has_its_type_and_iwarp_no_immediate_data() {
    use WcOpcode::{RdmaRead, RdmaWrite, Send};
    let cases = || {
        [
            (SendOp::Send, 0, 0, Send),
            (SendOp::SendWithImm(7), 1, 7, Send),
            (SendOp::SendWithInv(7), 2, 7, Send),
            (SendOp::Write(TARGET), 3, 0, RdmaWrite),
            (SendOp::WriteWithImm(TARGET, 7), 4, 7, RdmaWrite),
            (SendOp::Read(TARGET), 5, 0, RdmaRead),
        ]
    };
    for (op, kind, operand, opcode) in cases() {
        let transfer = Transfer::of(op, true).unwrap();
        let target = if opcode == Send { [0; 4] } else { TARGET_WORDS };
        let first = [operand, 100, 0, 0x2_0000 + kind];
        assert_eq!(words(transfer.header(100)), [first, target]);
        assert_eq!(transfer.opcode, opcode);

        let rest = transfer.rest(0x40).map(|rest| words(rest.header(1))[1][0]);
        assert_eq!(rest, matches!(kind, 3 | 5).then_some(0x1040));
    }
    for (op, kind, ..) in cases() {
        assert_eq!(Transfer::of(op, false).is_none(), matches!(kind, 1 | 4));
    }
    assert!(Transfer::of(SendOp::LocalInv(1), true).is_none());
}

#[test]
fn an_atomic_has_one_buffer_of_eight_bytes() {
    let remote = TARGET;
    let (compare, swap, add) = (1, 2, 3);
    let ops = || {
        let exchange = SendOp::CompareSwap {
            remote,
            compare,
            swap,
        };
        [exchange, SendOp::FetchAdd { remote, add }]
    };
    let expected = [
        (WcOpcode::CompareSwap, 6, [1, 0, 2, 0]),
        (WcOpcode::FetchAdd, 7, [0, 0, 3, 0]),
    ];
    for (op, (opcode, kind, operands)) in ops().into_iter().zip(expected) {
        let (head, reported) = atomic(op, &[sge(8)]).unwrap();
        let first = [0, 0, 0, 0x3_0000 + kind];
        assert_eq!(words(head), [first, TARGET_WORDS, operands]);
        assert_eq!(reported, opcode);
    }
    for sges in [&[][..], &[sge(4)], &[sge(8); 2]] {
        assert!(ops().into_iter().all(|op| atomic(op, sges).is_err()));
    }
}

#[test]
fn invalidations_and_xrc_name_their_object() {
    let local = words(WqeHeader::local_invalidate(0x55));
    assert_eq!(local, [[0, 0, 0x55, 0x1_0008]]);
    let read = WqeHeader::read_and_invalidate(TARGET, 100);
    assert_eq!(words(read), [[0, 100, 0, 0x2_4005], TARGET_WORDS]);
    assert_eq!(words(read.with_xrc_srq(12))[0], [0, 100, 12, 0x2_4005]);
}

#[test]
fn a_window_and_a_fast_registration_get_only_the_rights_that_were_asked_for() {
    let window = |access, length| {
        let binding = Binding {
            key: 0x11,
            region: 0x22,
            access,
            addr: 0x3000,
            length,
        };
        WqeHeader::bind(&binding).map(words)
    };
    let region = |access| {
        let region = FastReg {
            key: 1,
            access,
            iova: 0,
            length: 1,
            page_size: 4096,
        };
        words(WqeHeader::fast_register(&region, 0).unwrap())
    };
    for (access, bit) in [
        (Access::NONE, 0),
        (Access::REMOTE_READ, 0x100),
        (Access::REMOTE_WRITE, 0x200),
        (Access::REMOTE_ATOMIC, 0x400),
    ] {
        let second = [0x1200_0000 + bit, 0x34, 0x22, 0];
        let expected = vec![[0x3000, 0, 0x11, 0x3_000a], second, [0; 4]];
        assert_eq!(window(access, 0x12_0000_0034), Ok(expected));
        assert_eq!(region(access)[1][0], 0x800 + bit);
    }
    assert_eq!(window(Access::ZERO_BASED, 1), Err(EINVAL));
    assert_eq!(window(Access::NONE, 1 << 40), Err(EINVAL));
}

#[test]
fn each_flag_has_its_bit_and_empty_data_is_not_inline() {
    let flags_of = |flags, data| {
        let head = Transfer::of(SendOp::Send, true).unwrap().header(0);
        words_with(head, Inline::new(data).unwrap(), flags)[0][3].to_le_bytes()[1]
    };
    assert_eq!(flags_of(SendFlags::SIGNALED, &[]), 1);
    assert_eq!(flags_of(SendFlags::FENCE, &[]), 2);
    assert_eq!(flags_of(SendFlags::SOLICITED, &[]), 8);
    assert_eq!(flags_of(SendFlags::INLINE, &[]), 0);
    assert_eq!(flags_of(SendFlags::NONE, &[1]), 0x10);
}

#[test]
fn a_batch_links_its_wqes_and_writes_nothing_that_does_not_fit() {
    let (producer, mut consumer) = WrConsumer::new(4, 5).unwrap();
    let mut batch = Batch::new(producer, Words::default());
    batch.implied_flags = SendFlags::SIGNALED;
    let head = Transfer::of(SendOp::Send, true).unwrap().header(8);
    let mut push = |sges: &[Sge], flags| {
        let slot = batch.push_send(head, SgeList(sges), (WcOpcode::Send, 8, flags));
        slot.map(|slot| slot.confirm(()))
    };
    assert_eq!(push(&[sge(8)], SendFlags::NONE), Ok(()));
    assert_eq!(push(&[sge(8)], SendFlags::NONE), Err(ENOMEM));
    assert_eq!(push(&[], SendFlags::SIGNALED), Ok(()));
    let last_words = Vec::from_iter(batch.tail.0.iter().map(|words| words[3]));
    assert_eq!(last_words, [0x0003_0100, 0, 9, 0x0302_0100, 0]);

    assert!(batch.producer.publish());
    assert_eq!(batch.producer.outstanding(), 2);
    let mut is_signaled = false;
    let retired = consumer.retire_with(|(), request| is_signaled = request.signaled);
    assert!(retired.is_some() && is_signaled);
}

#[test]
fn a_shared_receive_has_a_header_before_its_buffers() {
    let mut batch = SrqBatch::new(Words::default());
    batch.push(0x5_0000_0004, &[sge(8), sge(16)]);
    assert_eq!(batch.tail.0, [[4, 5, 2, 0], [1, 2, 8, 9], [1, 2, 16, 9]]);
    assert_eq!((batch.requests, batch.elements), (1, 3));
}

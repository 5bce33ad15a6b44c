// SPDX-License-Identifier: GPL-2.0-only

//! Doorbell values, and the DPM doorbells that carry a request.

use qed_queue::{
    abi::{dpm::*, wants},
    doorbell::*,
    dpm::{self, Burst, Formats},
    send::Transfer,
    wqe::{Element, Inline, Payload, SendWqe, SgeList, Wqe, WqeHeader, MAX_INLINE},
};
use verbs_common::{Remote, SendFlags, Sge};

type SendOp = verbs_common::SendOp<'static, (), ()>;

const VALUE: u32 = 0x1234_0021;
const TARGET: Remote = Remote {
    addr: 0x0102_0304_0506_0708,
    rkey: 0x090a_0b0c,
};
const LDPM: Formats = Formats {
    legacy: true,
    enhanced: false,
};
const EDPM: Formats = Formats {
    legacy: false,
    enhanced: true,
};

#[derive(Default)]
struct Bytes(Vec<u8>);

impl Burst for Bytes {
    fn push(&mut self, word: u64) {
        self.0.extend(word.to_ne_bytes());
    }

    fn push_swapped(&mut self, words: &[u64]) {
        words.iter().for_each(|word| self.push(word.swap_bytes()));
    }
}

fn header(op: SendOp, length: usize) -> WqeHeader {
    Transfer::of(op, true).unwrap().header(length as u32)
}

fn wqe(head: WqeHeader, payload: impl Payload, flags: SendFlags) -> Vec<Element> {
    let mut elements = Vec::new();
    SendWqe::new(head, payload, flags, 0).write(|element| elements.push(element));
    elements
}

/// The parameters in the doorbell's first word, and the bytes after that word.
fn burst(formats: Formats, wqe: &[Element]) -> Option<(u32, Vec<u8>)> {
    let mut bytes = Bytes::default();
    let is_written = dpm::write(formats, VALUE, wqe, &mut bytes);
    assert_eq!(is_written, !bytes.0.is_empty());
    let (first, body) = bytes.0.split_first_chunk()?;
    let first = u64::from_le_bytes(*first);
    assert_eq!(first as u32, VALUE);
    Some(((first >> 32) as u32, body.to_vec()))
}

#[test]
fn a_cq_doorbell_is_armed_and_advanced_in_place() {
    let value = consumer_value(5, u32::MAX, 0);
    assert_eq!(next_consumer_value(value), consumer_value(5, 0, 0));
    assert_eq!(arm_value(ARM_NEXT), 0x10_0000);
    assert_eq!(arm_value(ARM_SOLICITED), 0x08_0000);
    assert_eq!(iwarp_wake_value(5), 0x2_0005);
}

#[test]
fn the_dpm_flags_are_those_of_abi_8() {
    let asked = [wants::EDPM_MODE, wants::DOORBELL_RECORDS, wants::DPM_SIZES];
    assert_eq!(asked, [1, 2, 4]);
    let given = [
        ROCE_ENHANCED,
        ROCE_LEGACY,
        IWARP_LEGACY,
        ROCE_EDPM_MODE,
        SIZES_SET,
    ];
    assert_eq!(given, [1, 2, 4, 8, 16]);
}

#[test]
fn ldpm_carries_the_wqe_of_a_short_transfer() {
    let sges = [Sge::default()];
    let of = |head| wqe(head, SgeList(&sges), SendFlags::NONE);
    let short = of(header(SendOp::Write(TARGET), 8192));
    let words = short.as_flattened().iter();
    let body = words.flat_map(|word| u64::from_le(*word).to_be_bytes());
    assert_eq!(burst(LDPM, &short), Some((7, body.collect())));
    assert_eq!(burst(EDPM, &short), None);
    assert_eq!(burst(LDPM, &of(header(SendOp::Send, 8193))), None);
    assert!(burst(LDPM, &of(WqeHeader::atomic(7, TARGET, 0, 1))).is_some());
    assert_eq!(burst(LDPM, &of(WqeHeader::local_invalidate(1))), None);
}

#[test]
fn edpm_carries_all_that_follows_the_packets_bth() {
    const OPERAND: u32 = 0xa1a2_a3a4;
    for length in 1..=MAX_INLINE {
        let data = Vec::from_iter((1..=u8::MAX).cycle().take(length));
        let reth = [
            &TARGET.addr.to_be_bytes()[..],
            &TARGET.rkey.to_be_bytes(),
            &(length as u32).to_be_bytes(),
        ]
        .concat();
        let operand = OPERAND.to_be_bytes().to_vec();
        let both = [&reth[..], &operand].concat();
        for (op, opcode, headers) in [
            (SendOp::Send, 0x04, Vec::new()),
            (SendOp::SendWithImm(OPERAND), 0x05, operand.clone()),
            (SendOp::SendWithInv(OPERAND), 0x17, operand),
            (SendOp::Write(TARGET), 0x0a, reth),
            (SendOp::WriteWithImm(TARGET, OPERAND), 0x0b, both),
        ] {
            let (flags, flag_bits) = [
                (SendFlags::NONE, 0),
                (SendFlags::SOLICITED, 1 << 29),
                (SendFlags::SIGNALED, 1 << 30),
            ][length % 3];
            let wqe = wqe(header(op, length), Inline::new(&data).unwrap(), flags);
            let mut body = [&headers[..], &data].concat();
            let size = body.len() as u32;
            body.resize(body.len().next_multiple_of(8), 0);
            let sizes = (size << 16) + size.div_ceil(8) + 1;
            let params = flag_bits + (1 << 28) + (opcode << 8) + (1 << 6) + sizes;
            assert_eq!(burst(EDPM, &wqe), Some((params, body)));
            assert_eq!(burst(LDPM, &wqe), None);
        }
    }
}

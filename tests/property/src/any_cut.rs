// SPDX-License-Identifier: GPL-2.0-only

//! The aligner, on streams that are cut at random.

use crate::aligner::MAX_FPDU;
use crate::aligner_rig::{Rig, CONNECTIONS, LONGEST_PAYLOAD};
use crate::{buffer_refs::BufferRefs, for_seeds};
use fastrand::Rng;

impl Rig {
    /// Delivers the streams, cut and interleaved at random.
    fn deliver_all(&mut self, rng: &mut Rng, streams: &[Vec<u8>]) {
        let mut rest: Vec<_> = streams.iter().map(Vec::as_slice).enumerate().collect();
        while !rest.is_empty() {
            let index = rng.usize(..rest.len());
            let (connection, bytes) = rest[index];
            let longest = rng.choice([1, 3, 30, 1448, LONGEST_PAYLOAD]).unwrap();
            let (payload, later) = bytes.split_at(rng.usize(1..=longest).min(bytes.len()));
            self.deliver(rng, connection, payload);
            rest[index].1 = later;
            rest.retain(|(_, bytes)| !bytes.is_empty());
        }
    }
}

fn fpdu(rng: &mut Rng, ulpdu: u16) -> Vec<u8> {
    let len = (usize::from(ulpdu) + 2).next_multiple_of(4) + 4;
    let mut bytes = vec![0; len];
    rng.fill(&mut bytes);
    bytes[..2].copy_from_slice(&ulpdu.to_be_bytes());
    bytes
}

fn valid_fpdus(rng: &mut Rng) -> [Vec<Vec<u8>>; CONNECTIONS] {
    const LONGEST: u16 = MAX_FPDU - 6;
    let mut next = |_| {
        let lengths = [rng.u16(..40), rng.u16(..1500), rng.u16(..=LONGEST), LONGEST];
        let ulpdu = lengths[rng.usize(..4).min(rng.usize(..4))];
        fpdu(rng, ulpdu)
    };
    std::array::from_fn(|_| (0..20).map(&mut next).collect())
}

#[test]
fn any_cut_gives_back_the_fpdus_and_every_buffer() {
    let mut rig = Rig::new();
    for_seeds(300, |rng| {
        let fpdus = valid_fpdus(rng);
        rig.deliver_all(rng, &fpdus.clone().map(|stream| stream.concat()));
        rig.expect_all_buffers_back();
        assert!(std::mem::take(&mut rig.adapter.fpdus) == fpdus);
    });
    let cases = [
        "packed",
        "unaligned",
        "split length",
        "split CRC",
        "gathered",
        "moved",
        "large",
        "right edge",
        "full ring",
    ];
    assert_eq!(rig.adapter.cases, cases.into());
}

#[test]
fn more_unfinished_fpdus_than_receive_buffers_still_finish() {
    for_seeds(100, |rng| {
        let mut rig = Rig::with_buffers(CONNECTIONS as u16 - 1);
        let fpdus = valid_fpdus(rng);
        rig.deliver_all(rng, &fpdus.clone().map(|stream| stream.concat()));
        rig.expect_all_buffers_back();
        assert!(rig.adapter.fpdus == fpdus);
    });
}

#[test]
fn a_close_at_any_point_frees_the_buffers_and_the_connection() {
    for_seeds(300, |rng| {
        let mut rig = Rig::new();
        let mut cut_short = valid_fpdus(rng).map(|stream| stream.concat());
        for stream in &mut cut_short {
            stream.truncate(rng.usize(1..stream.len()));
        }
        rig.deliver_all(rng, &cut_short);
        rig.flush_all();
        rig.expect_all_buffers_back();

        rig.adapter.fpdus = Default::default();
        let fpdus = valid_fpdus(rng);
        rig.deliver_all(rng, &fpdus.clone().map(|stream| stream.concat()));
        rig.expect_all_buffers_back();
        assert!(rig.adapter.fpdus == fpdus);
    });
}

#[test]
fn an_oversized_fpdu_ends_only_its_own_connection() {
    for_seeds(100, |rng| {
        let mut rig = Rig::new();
        let mut fpdus = valid_fpdus(rng);
        let ulpdu = rng.choice([MAX_FPDU - 5, 0xfffa, 0xffff]).unwrap();
        fpdus[1][10] = fpdu(rng, ulpdu);
        rig.deliver_all(rng, &fpdus.clone().map(|stream| stream.concat()));
        rig.expect_all_buffers_back();
        fpdus[1].truncate(10);
        assert!(rig.adapter.fpdus == fpdus);
        assert_eq!(rig.ended, [1]);
    });
}

#[test]
fn a_jumbo_fpdu_without_memory_ends_its_connection_cleanly() {
    for_seeds(20, |rng| {
        let mut rig = Rig::new();
        rig.adapter.out_of_memory = true;
        for payload in fpdu(rng, 8954).chunks(1448) {
            rig.deliver(rng, 0, payload);
        }
        rig.expect_all_buffers_back();
        assert_eq!(rig.ended, [0]);
    });
}

#[test]
fn buffers_are_short_once_the_device_has_less_than_half() {
    let mut refs = BufferRefs::new(4).unwrap();
    let short = [0, 1].map(|buffer| refs.release(buffer).is_ok() && refs.is_short());
    assert_eq!(short, [true, false]);
}

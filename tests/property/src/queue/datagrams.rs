// SPDX-License-Identifier: GPL-2.0-only

//! The rings of a process's UD QP.

use crate::prelude::*;
use qed_queue::ud::*;
use std::{iter, sync::atomic::AtomicU64};

#[test]
fn only_powers_of_two_within_the_limits_make_a_ring() {
    let bytes = |slots, mtu| Shape { slots, mtu }.bytes();
    assert_eq!(bytes(1, 8), Ok(128 + 24 + 40 + 8));
    assert_eq!(bytes(32768, 4096), Ok(128 + 32768 * (24 + MAX_WORDS * 8)));
    for (slots, mtu) in [(0, 8), (3, 8), (65536, 8), (1, 4), (1, 24), (1, 8192)] {
        assert_eq!(bytes(slots, mtu), Err(EINVAL));
    }
}

#[test]
fn slots_and_counters_do_not_overlap() {
    const WORDS: usize = (GRH_LEN + 256) / 8;
    let shape = Shape { slots: 4, mtu: 256 };
    let words = iter::repeat_with(AtomicU64::default).take(shape.bytes().unwrap() / 8);
    let words = &Vec::from_iter(words);
    let ring = Ring { words, shape };
    let counters = [
        Counter::Posted,
        Counter::Polled,
        Counter::Finished,
        Counter::Failed,
    ];
    for (number, counter) in (10..).zip(counters) {
        ring.set(counter, number);
        let slot = ring.slot(number).unwrap();
        slot.describe(Descriptor {
            address: number,
            ..Default::default()
        });
        assert_eq!(slot.write(WORDS * 8, &[number; WORDS]), Some(()));
        assert_eq!(slot.write(WORDS * 8 + 1, &[0; WORDS + 1]), None);
    }
    for (number, counter) in (10..).zip(counters) {
        assert_eq!(ring.get(counter), number);
        let (slot, mut data) = (ring.slot(number + 4).unwrap(), [0; WORDS + 1]);
        assert_eq!(slot.descriptor().address, number);
        assert_eq!(slot.read(WORDS * 8 + 1, &mut data), None);
        assert_eq!(slot.read(WORDS * 8 - 7, &mut data), Some(()));
        assert_eq!(data.split_last(), Some((&0, &[number; WORDS][..])));
    }
}

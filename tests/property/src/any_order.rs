// SPDX-License-Identifier: GPL-2.0-only

//! The isles, under an adapter that follows the sequence numbers.

use crate::for_seeds;
use crate::isles::{Isles, Placement};
use std::{collections::HashSet, iter, mem, ops::Range};

const SEGMENTS: u16 = 60;
const CONNECTIONS: u16 = 3;
/// Segment `n` of connection `c` always arrives in buffer `c * SEGMENTS + n`.
const BUFFERS: u16 = SEGMENTS * CONNECTIONS;

fn store() -> Isles {
    Isles::new(BUFFERS, CONNECTIONS.into()).unwrap()
}

/// The segments that the adapter knows to have arrived. The first range is the data in order.
struct Scoreboard(Vec<Range<u16>>);

impl Scoreboard {
    fn place(&mut self, segment: u16) -> Placement {
        let ranges = &mut self.0;
        let before = ranges.iter().rposition(|r| r.end <= segment).unwrap();
        let touches_before = ranges[before].end == segment;
        let touches_after = ranges
            .get(before + 1)
            .is_some_and(|r| r.start == segment + 1);
        let number = before as u8;
        match (touches_before, touches_after) {
            (true, true) => {
                ranges[before].end = ranges.remove(before + 1).end;
                Placement::Join(number)
            }
            (true, false) => {
                ranges[before].end += 1;
                match number {
                    0 => Placement::InOrder,
                    _ => Placement::Right(number),
                }
            }
            (false, true) => {
                ranges[before + 1].start -= 1;
                Placement::Left(number + 1)
            }
            (false, false) => {
                ranges.insert(before + 1, segment..segment + 1);
                Placement::New(number + 1)
            }
        }
    }
}

#[test]
fn any_arrival_order_gives_the_stream() {
    let mut isles = store();
    let mut cases = HashSet::new();
    for_seeds(500, |rng| {
        let mut boards: Vec<_> = (0..CONNECTIONS)
            .map(|_| Scoreboard(Vec::from_iter(Some(0..0))))
            .collect();
        let mut on_the_wire: Vec<_> = (0..BUFFERS).collect();
        let mut delivered = Vec::new();
        while !on_the_wire.is_empty() {
            let buffer = on_the_wire.swap_remove(rng.usize(..on_the_wire.len()));
            let connection = buffer / SEGMENTS;
            let board = &mut boards[usize::from(connection)];
            let placement = board.place(buffer % SEGMENTS);
            cases.insert(mem::discriminant(&placement));
            assert_eq!(isles.place(connection.into(), placement, buffer), Some(()));

            // Isles that the adapter gives up are sent again.
            if board.0.len() > 1 && rng.u8(..20) == 0 {
                let first = rng.usize(1..board.0.len());
                let count = rng.usize(1..=(board.0.len() - first).min(2));
                let mut freed = Vec::new();
                isles.discard(connection.into(), first as u8, count, |b| freed.push(b));
                let lost = board.0.drain(first..first + count).flatten();
                let lost: Vec<_> = lost.map(|n| connection * SEGMENTS + n).collect();
                assert_eq!(freed, lost);
                on_the_wire.extend(lost);
            }
            delivered.extend(iter::from_fn(|| isles.pop_ready()).take(rng.usize(..3)));
        }
        delivered.extend(iter::from_fn(|| isles.pop_ready()));
        delivered.sort_by_key(|buffer| buffer / SEGMENTS);
        assert_eq!(delivered, Vec::from_iter(0..BUFFERS));
    });
    assert_eq!(cases.len(), 5, "a kind of placement never occurred");
}

#[test]
fn instructions_that_make_no_sense_lose_no_buffer() {
    for_seeds(500, |rng| {
        let mut isles = store();
        let mut returned = Vec::new();
        for buffer in 0..BUFFERS {
            let connection = rng.usize(..=usize::from(CONNECTIONS));
            let number = rng.choice([0, 1, 1, 2, 3, 4, 255]).unwrap();
            let kinds = [
                Placement::New,
                Placement::Right,
                Placement::Left,
                Placement::Join,
            ];
            let placement = rng.choice(kinds).unwrap()(number);
            if isles.place(connection, placement, buffer).is_none() {
                returned.push(buffer);
            }
            if rng.u8(..10) == 0 {
                isles.discard(connection, number, rng.usize(..3), |b| returned.push(b));
            }
        }
        for connection in 0..CONNECTIONS.into() {
            isles.discard(connection, 1, usize::MAX, |b| returned.push(b));
        }
        returned.extend(iter::from_fn(|| isles.pop_ready()));
        returned.sort_unstable();
        assert_eq!(returned, Vec::from_iter(0..BUFFERS));
    });
}

// SPDX-License-Identifier: GPL-2.0-only

//! Re-cuts, reorders, repeats and loses a connection's incoming segments, as a network might.

use std::time::Instant;

use super::segment::Segment;
use crate::chip::Chip;
use crate::wire_faults::{happens, LONGEST_HOLD};

pub struct SegmentFaults {
    random: fastrand::Rng,
    /// Waits for the next segment, to be cut anew together with it.
    to_join: Option<Segment>,
    overtaken: Vec<Segment>,
    release_at: Option<Instant>,
}

impl SegmentFaults {
    pub fn new(seed: u64) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            to_join: None,
            overtaken: Vec::new(),
            release_at: None,
        }
    }

    pub fn chance(&mut self, percent: f64) -> bool {
        happens(&mut self.random, percent)
    }

    /// Gives the segments that arrive now, none with more than `max_payload` bytes.
    pub fn pass(&mut self, chip: &mut Chip, segment: Segment, max_payload: usize) -> Vec<Segment> {
        if segment.payload.is_empty() {
            return vec![segment];
        }
        let mut arrivals = Vec::new();
        for piece in self.recut(chip, segment, max_payload) {
            if self.chance(chip.settings.lose) {
                chip.count("iwarp-lost");
                continue;
            }
            if self.chance(chip.settings.duplicate) {
                chip.count("iwarp-duplicated");
                arrivals.push(self.duplicate(&piece));
            }
            if self.chance(chip.settings.reorder) {
                chip.count("iwarp-reordered");
                self.overtaken.push(piece);
                continue;
            }
            arrivals.push(piece);
            if !self.overtaken.is_empty() && self.random.bool() {
                arrivals.push(
                    self.overtaken
                        .remove(self.random.usize(..self.overtaken.len())),
                );
            }
        }
        if self.to_join.is_some() || !self.overtaken.is_empty() {
            self.release_at.get_or_insert(chip.now + LONGEST_HOLD);
        }
        arrivals
    }

    /// A copy of all of `segment`, or of its middle, as from a sender that cuts its repeats anew.
    fn duplicate(&mut self, segment: &Segment) -> Segment {
        let (mut duplicate, third) = (segment.clone(), segment.payload.len() / 3);
        if third > 0 && self.random.bool() {
            duplicate = duplicate.split_off(third);
            duplicate.split_off(third);
        }
        duplicate
    }

    fn recut(&mut self, chip: &mut Chip, mut segment: Segment, max_payload: usize) -> Vec<Segment> {
        let mut pieces = Vec::new();
        match self.to_join.take() {
            Some(first)
                if first.sequence.wrapping_add(first.payload.len() as u32) == segment.sequence =>
            {
                segment.sequence = first.sequence;
                segment.payload.splice(..0, first.payload);
            }
            Some(other) => return vec![other, segment],
            None if !self.chance(chip.settings.recut) => return vec![segment],
            None if self.random.u8(..3) == 0 => {
                self.to_join = Some(segment);
                return pieces;
            }
            None => {}
        }
        chip.count("iwarp-recut");
        loop {
            let len = segment.payload.len();
            // The ends of an FPDU hold its length and its CRC, where a cut is hardest to mend.
            let at = match self.random.u8(..5) {
                0 => 1,
                1 => len.saturating_sub(self.random.usize(1..4)).max(1),
                2 => self.random.usize(1..=len),
                _ => len,
            };
            let rest = segment.split_off(at.min(max_payload));
            if rest.payload.is_empty() {
                pieces.push(Segment {
                    flags: rest.flags,
                    ..segment
                });
                return pieces;
            }
            pieces.push(std::mem::replace(&mut segment, rest));
        }
    }

    /// Gives the segments that have been held for long enough.
    pub fn release(&mut self, now: Instant) -> Vec<Segment> {
        if self.release_at.take_if(|at| *at <= now).is_none() {
            return Vec::new();
        }
        self.to_join
            .take()
            .into_iter()
            .chain(self.overtaken.drain(..).rev())
            .collect()
    }

    pub fn next_release(&self) -> Option<Instant> {
        self.release_at
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! The firmware's map of the out-of-order (OOO) data that the host holds for a connection. An isle
//! is a run of such data without a gap.

use std::ops::Range;

use qed_hsi::tcp::*;

const MAX_ISLES: usize = 16;

/// What to do with a segment. Isles are numbered from 1, after those to drop have gone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    /// The part of the segment that is new.
    pub range: Range<u64>,
    /// A `TCP_EVENT_*`. With `NOP` the firmware keeps the segment, which is in order.
    pub operation: u8,
    pub isle: u8,
    /// The indexes of the isles that the segment replaces.
    pub dropped: Range<usize>,
}

#[derive(Default)]
pub struct Isles {
    /// In order, with gaps between them.
    ranges: Vec<Range<u64>>,
    /// The host has been told to return everything below this position.
    released: u64,
}

impl Isles {
    pub fn released(&self) -> u64 {
        self.released
    }

    /// Gives up on released data, which the peer will send again.
    pub fn forget_released(&mut self) {
        self.released = 0;
    }

    /// `None` if the segment brings nothing new, or would be one isle too many.
    pub fn plan(&self, received: u64, segment: Range<u64>) -> Option<Placement> {
        let shore = received.max(self.released);
        let mut range = segment.start.max(shore)..segment.end;
        let inside = |position: u64| {
            self.ranges
                .iter()
                .find(|isle| isle.start < position && position < isle.end)
        };
        range.start = inside(range.start).map_or(range.start, |isle| isle.end);
        range.end = inside(range.end).map_or(range.end, |isle| isle.start);
        if range.is_empty() || self.ranges.contains(&range) {
            return None;
        }
        let left = self.ranges.partition_point(|isle| isle.end <= range.start);
        let right = self.ranges.partition_point(|isle| isle.start < range.end);
        let left_end = left
            .checked_sub(1)
            .map_or(shore, |index| self.ranges[index].end);
        let joins_right = self
            .ranges
            .get(right)
            .is_some_and(|isle| isle.start == range.end);
        let (operation, isle) = match (left_end == range.start, joins_right) {
            (true, true) => (TCP_EVENT_JOIN, left),
            (true, false) if left > 0 => (TCP_EVENT_ADD_ISLE_RIGHT, left),
            (true, false) if shore > received => (TCP_EVENT_ADD_PEN, 0),
            (true, false) => (TCP_EVENT_NOP, 0),
            (false, true) => (TCP_EVENT_ADD_ISLE_LEFT, left + 1),
            (false, false) if self.ranges.len() < MAX_ISLES => (TCP_EVENT_ADD_NEW_ISLE, left + 1),
            (false, false) => return None,
        };
        Some(Placement {
            range,
            operation,
            isle: isle as u8,
            dropped: left..right,
        })
    }

    pub fn apply(&mut self, placement: &Placement) {
        self.ranges.drain(placement.dropped.clone());
        let (range, index) = (placement.range.clone(), placement.dropped.start);
        match (placement.operation, index.checked_sub(1)) {
            (TCP_EVENT_ADD_NEW_ISLE, _) => self.ranges.insert(index, range),
            (TCP_EVENT_ADD_ISLE_LEFT, _) => self.ranges[index].start = range.start,
            (TCP_EVENT_ADD_ISLE_RIGHT, Some(left)) => self.ranges[left].end = range.end,
            (TCP_EVENT_JOIN, Some(left)) => self.ranges[left].end = self.ranges.remove(index).end,
            (TCP_EVENT_JOIN, None) => self.released = self.ranges.remove(0).end,
            (TCP_EVENT_ADD_PEN, _) => self.released = range.end,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_arrival_gets_its_operation() {
        let mut isles = Isles::default();
        for (segment, expected) in [
            (30..40, Some((30..40, TCP_EVENT_ADD_NEW_ISLE, 1, 0))),
            (60..70, Some((60..70, TCP_EVENT_ADD_NEW_ISLE, 2, 0))),
            (32..38, None),
            (35..45, Some((40..45, TCP_EVENT_ADD_ISLE_RIGHT, 1, 0))),
            (55..65, Some((55..60, TCP_EVENT_ADD_ISLE_LEFT, 2, 0))),
            (48..50, Some((48..50, TCP_EVENT_ADD_NEW_ISLE, 2, 0))),
            (45..55, Some((45..55, TCP_EVENT_JOIN, 1, 1))),
            (5..20, Some((10..20, TCP_EVENT_NOP, 0, 0))),
            (10..30, Some((10..30, TCP_EVENT_JOIN, 0, 0))),
            (65..80, Some((70..80, TCP_EVENT_ADD_PEN, 0, 0))),
        ] {
            let plan = isles.plan(10, segment);
            plan.iter().for_each(|plan| isles.apply(plan));
            assert_eq!(
                plan.map(|p| (p.range, p.operation, p.isle, p.dropped.len())),
                expected
            );
        }
        assert_eq!((isles.released(), isles.ranges.len()), (80, 0));
    }
}

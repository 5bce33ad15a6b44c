// SPDX-License-Identifier: GPL-2.0-only

//! Sums of the firmware's counters, which never go backwards though a load may clear the counters.

/// The sum of each of `N` counters, and its last reading.
pub(crate) struct Totals<const N: usize> {
    pub(crate) sums: [u64; N],
    last: [u64; N],
}

impl<const N: usize> Totals<N> {
    pub(crate) const ZERO: Self = Self {
        sums: [0; N],
        last: [0; N],
    };

    /// Begins a load, whose counters start wherever an earlier load or driver left them.
    pub(crate) fn restart(&mut self, counts: [u64; N]) {
        self.last = counts;
    }

    /// Adds what has happened since the last reading. The counters wrap after `max`.
    pub(crate) fn add(&mut self, counts: [u64; N], max: u64) {
        // A device that is gone reads as all ones, maybe from the middle of a count on.
        if counts.iter().any(|count| count >> 32 == u32::MAX.into()) {
            return;
        }
        for ((sum, last), count) in self.sums.iter_mut().zip(&mut self.last).zip(counts) {
            // A count that carried between the reads of its two halves was too high, and the next
            // ones seem to fall.
            if let Ok(rise) = i64::try_from(count.wrapping_sub(*last) & max) {
                (*sum, *last) = (sum.wrapping_add(rise as u64), count);
            }
        }
    }
}

/// Defines the names of some counters, and a function that reads them in the same order.
///
/// `$field` is what stands in the firmware's layouts, once `$prepare` has read those.
macro_rules! counters {
    (
        $names:ident: $text:ty,
        fn $read:ident($($parameter:tt)*) { $($prepare:stmt;)* }
        $($name:literal = $field:expr,)*
    ) => {
        pub(crate) const $names: [$text; [$($name),*].len()] = [$($name),*];

        pub(crate) fn $read($($parameter)*) -> [u64; $names.len()] {
            $($prepare)*
            [$($field.get().into()),*]
        }
    };
}

pub(crate) use counters;

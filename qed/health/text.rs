// SPDX-License-Identifier: GPL-2.0-only

//! The lines of a report, each with a topic, in memory that is allocated once.

use core::fmt::Write;

use kernel::{fmt, prelude::*};

pub(crate) struct Text(KVVec<u8>);

impl Write for Text {
    fn write_str(&mut self, text: &str) -> core::fmt::Result {
        let mut bytes = text.bytes();
        bytes.try_for_each(|byte| {
            self.0
                .push_within_capacity(byte)
                .map_err(|_| core::fmt::Error)
        })
    }
}

impl Text {
    pub(crate) fn new(bytes: usize) -> Result<Self> {
        Ok(Self(KVVec::with_capacity(bytes, GFP_KERNEL)?))
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A line that does not fit is left out. Keep those of one topic together.
    pub(crate) fn add(&mut self, topic: &str, line: fmt::Arguments<'_>) {
        let before = self.0.len();
        if writeln!(self, "{topic}\t{line}").is_err() {
            self.0.truncate(before);
        }
    }

    pub(super) fn append(&mut self, other: &Self) {
        other
            .lines()
            .for_each(|(topic, line)| self.add(topic, fmt!("{line}")));
    }

    /// Each topic and its line.
    pub(crate) fn lines(&self) -> impl Iterator<Item = (&str, &str)> + Clone {
        let text = core::str::from_utf8(&self.0).unwrap_or_default();
        text.lines().filter_map(|line| line.split_once('\t'))
    }
}

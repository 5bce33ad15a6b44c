// SPDX-License-Identifier: GPL-2.0-only

//! Which transfers are made, and where in memory.

use crate::endpoint::IWARP_INLINE_BYTES;
use clap::ValueEnum;
use std::ops::Range;

pub const PAGE: usize = 4096;
/// Bytes on either side of a buffer that must not change.
pub const GUARD: usize = 24;
/// A region starts this far into its first page.
pub const SKEW: usize = 13;
/// The most pages that a one-level PBL holds on FastLinQ.
const ONE_LEVEL_PAGES: usize = 8192;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Group {
    /// Sends of awkward sizes, gathered from and scattered to several buffers.
    Send,
    /// The same for RDMA writes.
    Write,
    /// The same for RDMA reads.
    Read,
    /// Sends and writes whose data is in the request.
    Inline,
    /// All three in a region of over 8192 pages, across the places where its page list is cut.
    TwoLevel,
    /// All three, with five to eight buffers.
    Long,
    /// So many requests, most of them unsignalled, that every ring wraps.
    Stream,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Send,
    Write,
    Read,
}

/// One transfer. Both sides' ranges are offsets in their regions, and add up to the same length.
#[derive(Clone, Debug)]
pub struct Case {
    pub verb: Verb,
    pub immediate: bool,
    pub inline: bool,
    pub initiator: Vec<Range<usize>>,
    /// Exactly one range, unless this is a send.
    pub target: Vec<Range<usize>>,
}

impl Case {
    pub fn bytes(&self) -> usize {
        self.initiator.iter().map(Range::len).sum()
    }

    /// Returns whether iWARP can do this. It has no immediate data, and reads into one buffer.
    pub fn fit_to_iwarp(&mut self) -> bool {
        self.immediate = false;
        match self.verb {
            // siw takes no request without a buffer.
            _ if self.initiator.is_empty() => false,
            Verb::Read => self.initiator.len() == 1,
            _ => !self.inline || self.bytes() <= IWARP_INLINE_BYTES as usize,
        }
    }
}

/// Transfers that are in flight together.
pub type Batch = Vec<Case>;

impl Group {
    /// The size of the memory, and how far the device's addresses are from the process's.
    pub fn memory(self) -> (usize, u64) {
        match self {
            // A shift of one page rules out larger pages, which would shorten the PBL.
            Self::TwoLevel => ((ONE_LEVEL_PAGES + 600) * PAGE, PAGE as u64),
            Self::Long => (1024 * PAGE, PAGE as u64),
            _ => (1024 * PAGE, 0),
        }
    }

    pub fn batches(self, mtu: usize) -> Vec<Batch> {
        let sizes = [0, 1, 3, 64, mtu - 1, mtu, mtu + 1, 2 * mtu, PAGE + 1, 65539];
        let shapes = || (1..=4).map(|parts| sizes.map(|size| (size, parts)).to_vec());
        let awkward = |verb| {
            let batches = shapes().chain([vec![(300_001, 3)]]);
            batches.map(|shapes| lay_out(verb, false, shapes)).collect()
        };
        match self {
            Self::Send => awkward(Verb::Send),
            Self::Write => awkward(Verb::Write),
            Self::Read => awkward(Verb::Read),
            Self::Inline => {
                let sizes = [1, 7, 8, 9, 15, 16, 17, 63, 129, 255, 256];
                let shapes = [1, 3].map(|parts| sizes.map(|size| (size, parts))).concat();
                Vec::from([Verb::Send, Verb::Write].map(|verb| lay_out(verb, true, shapes.clone())))
            }
            Self::TwoLevel => [Verb::Send, Verb::Write, Verb::Read]
                .map(|verb| across_leaves(verb, self.memory().0 - SKEW))
                .into(),
            Self::Long => [Verb::Send, Verb::Write, Verb::Read]
                .into_iter()
                .flat_map(|verb| {
                    (5..=8).map(move |parts| {
                        lay_out(
                            verb,
                            false,
                            [8, 9, 64, 65, mtu + 1, PAGE + 1, 65539, 65540]
                                .map(|size| (size, parts))
                                .into(),
                        )
                    })
                })
                .collect(),
            Self::Stream => (0..24)
                .map(|round| {
                    let verb = [Verb::Send, Verb::Write, Verb::Send, Verb::Read][round % 4];
                    let shape = |index: usize| (1 + (round * 61 + index * 37) % 500, 1 + index % 4);
                    lay_out(verb, false, (0..60).map(shape).collect())
                })
                .collect(),
        }
    }
}

/// Hands out buffers at odd addresses, with room for guards between them.
struct Cursor(usize);

impl Cursor {
    /// Up to `parts` buffers of unequal lengths, in falling order of address, that add up to `len`.
    fn take(&mut self, len: usize, parts: usize) -> Vec<Range<usize>> {
        let parts = parts.min(len);
        let mut left = len;
        let mut ranges: Vec<_> = (0..parts)
            .rev()
            .map(|later| {
                let part = match later {
                    0 => left,
                    _ => (left / 3).max(1).min(left - later),
                };
                left -= part;
                let start = self.0 + 2 * GUARD + 1;
                self.0 = start + part;
                start..self.0
            })
            .collect();
        ranges.reverse();
        ranges
    }
}

/// Makes a case of each `(length, number of buffers)`.
fn lay_out(verb: Verb, inline: bool, shapes: Vec<(usize, usize)>) -> Batch {
    let (mut near, mut far) = (Cursor(0), Cursor(PAGE - 101));
    let case = |(index, (len, parts))| Case {
        verb,
        immediate: verb != Verb::Read && index % 2 == 1,
        inline,
        initiator: near.take(len, parts),
        target: match verb {
            Verb::Send => far.take(len, 4 - (parts - 1) % 4),
            _ if len == 0 => Vec::from_iter(Some(far.0..far.0)),
            _ => far.take(len, 1),
        },
    };
    shapes.into_iter().enumerate().map(case).collect()
}

/// Transfers at both ends of the region, and across the end of a first leaf table of every size.
fn across_leaves(verb: Verb, region_len: usize) -> Batch {
    const LEN: usize = 2 * PAGE + 5;
    let boundaries = [512, 1024, 2048, 4096, 7680, ONE_LEVEL_PAGES];
    let starts: Vec<_> = boundaries
        .into_iter()
        .map(|page| page * PAGE - SKEW - LEN / 2)
        .chain([0, region_len - LEN])
        .collect();
    let buffer = |&start: &usize| Vec::from_iter(Some(start..start + LEN));
    let case = |(near, far)| Case {
        verb,
        immediate: false,
        inline: false,
        initiator: buffer(near),
        target: buffer(far),
    };
    starts.iter().zip(starts.iter().rev()).map(case).collect()
}

// SPDX-License-Identifier: GPL-2.0-only

//! Stores TCP segments that came early, until the gap before them closes. Free of I/O.
//!
//! An isle is a run of adjacent segments. The firmware does the sequence arithmetic, and names
//! a connection's isles by position, from 1. All lists are threaded through one table with an
//! entry for each buffer, so nothing is allocated and nothing can run out.

#![deny(clippy::arithmetic_side_effects)]

use kernel::prelude::*;

/// Where the firmware wants a segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placement {
    /// It is in order, but must not overtake those that are.
    InOrder,
    /// It is a new isle at this position.
    New(u8),
    /// It follows this isle.
    Right(u8),
    /// It precedes this isle.
    Left(u8),
    /// It closes the gap after this isle, where 0 is the data in order.
    Join(u8),
}

/// A run of buffers.
#[derive(Clone, Copy, Debug)]
struct Run {
    first: u16,
    last: u16,
}

/// The table entry of a buffer.
#[derive(Clone, Copy, Debug, Default)]
struct Links {
    /// The next buffer, unless this is the last of its run.
    next: u16,
    /// In the first buffer of an isle: the next isle.
    next_isle: Option<Run>,
}

/// The isles of all connections, and the segments that are ready to go back.
pub(crate) struct Isles {
    links: KVVec<Links>,
    /// Each connection's first isle.
    firsts: KVVec<Option<Run>>,
    ready: Option<Run>,
}

impl Isles {
    pub(crate) fn new(buffers: u16, connections: usize) -> Result<Self> {
        Ok(Self {
            links: KVVec::from_elem(Links::default(), buffers.into(), GFP_KERNEL)?,
            firsts: KVVec::from_elem(None, connections, GFP_KERNEL)?,
            ready: None,
        })
    }

    /// Stores `buffer`. If there is no such place, it returns `None` and changes nothing.
    pub(crate) fn place(&mut self, connection: usize, at: Placement, buffer: u16) -> Option<()> {
        self.links.get(usize::from(buffer))?;
        let new = Run {
            first: buffer,
            last: buffer,
        };
        let (position, run) = match at {
            Placement::InOrder => return self.make_ready(new),
            Placement::New(position) => (position, new),
            Placement::Right(position) => {
                let isle = self.remove(connection, position)?;
                (position, self.join(isle, new)?)
            }
            Placement::Left(position) => {
                let isle = self.remove(connection, position)?;
                (position, self.join(new, isle)?)
            }
            Placement::Join(position) => {
                let right = self.remove(connection, position.checked_add(1)?)?;
                let right = self.join(new, right)?;
                match self.remove(connection, position) {
                    Some(left) => (position, self.join(left, right)?),
                    None => return self.make_ready(right),
                }
            }
        };
        let after = self.link_to(connection, position)?.replace(run);
        self.links.get_mut(usize::from(run.first))?.next_isle = after;
        Some(())
    }

    /// Drops up to `count` isles from `position` on, and passes their buffers to `free`.
    pub(crate) fn discard(
        &mut self,
        connection: usize,
        position: u8,
        count: usize,
        mut free: impl FnMut(u16),
    ) {
        for _ in 0..count {
            let mut isle = self.remove(connection, position);
            if isle.is_none() {
                return;
            }
            while let Some(buffer) = pop(&self.links, &mut isle) {
                free(buffer);
            }
        }
    }

    /// Takes the next segment that is in order.
    pub(crate) fn pop_ready(&mut self) -> Option<u16> {
        pop(&self.links, &mut self.ready)
    }

    fn make_ready(&mut self, run: Run) -> Option<()> {
        self.ready = match self.ready {
            Some(ready) => Some(self.join(ready, run)?),
            None => Some(run),
        };
        Some(())
    }

    fn join(&mut self, left: Run, right: Run) -> Option<Run> {
        self.links.get_mut(usize::from(left.last))?.next = right.first;
        Some(Run {
            first: left.first,
            last: right.last,
        })
    }

    fn remove(&mut self, connection: usize, position: u8) -> Option<Run> {
        let isle = (*self.link_to(connection, position)?)?;
        let after = self.links.get(usize::from(isle.first))?.next_isle;
        *self.link_to(connection, position)? = after;
        Some(isle)
    }

    /// The link that leads to the isle at `position`, or would if there were one.
    fn link_to(&mut self, connection: usize, position: u8) -> Option<&mut Option<Run>> {
        let first = self.firsts.get_mut(connection)?;
        if position.checked_sub(1)? == 0 {
            return Some(first);
        }
        let mut before = (*first)?;
        for _ in 2..position {
            before = self.links.get(usize::from(before.first))?.next_isle?;
        }
        Some(&mut self.links.get_mut(usize::from(before.first))?.next_isle)
    }
}

fn pop(links: &[Links], run: &mut Option<Run>) -> Option<u16> {
    let Run { first, last } = run.take()?;
    if first != last {
        let first = links.get(usize::from(first))?.next;
        *run = Some(Run { first, last });
    }
    Some(first)
}

// SPDX-License-Identifier: GPL-2.0-only

//! Which ramrods are outstanding, free of I/O.
//!
//! A ramrod is known by its echo, its free-running number. They may
//! complete in any order, but places are reused in order.

#![deny(clippy::arithmetic_side_effects)]

/// How many ramrods may be outstanding. Each has a page for its data.
pub(super) const PLACES: usize = 64;

/// The firmware's answer to a ramrod.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Reply {
    /// Zero for success.
    pub(crate) code: u8,
    pub(crate) data: [u8; 8],
}

#[derive(Clone, Copy)]
enum Place {
    Free,
    Posted,
    Answered(Reply),
}

pub(super) struct Ledger {
    places: [Place; PLACES],
    oldest: u16,
    next: u16,
}

impl Ledger {
    pub(super) const fn new() -> Self {
        Self {
            places: [Place::Free; PLACES],
            oldest: 0,
            next: 0,
        }
    }

    /// Takes the next place and returns its echo.
    pub(super) fn post(&mut self) -> Option<u16> {
        let echo = self.next;
        if usize::from(echo.wrapping_sub(self.oldest)) >= PLACES {
            return None;
        }
        self.next = echo.wrapping_add(1);
        *self.place(echo)? = Place::Posted;
        Some(echo)
    }

    /// Records an answer. Returns false, and changes nothing, if no ramrod waits for it.
    pub(super) fn answer(&mut self, echo: u16, reply: Reply) -> bool {
        match self.place(echo) {
            Some(place @ Place::Posted) => *place = Place::Answered(reply),
            _ => return false,
        }
        true
    }

    /// Takes the answer, if it has come, and gives the place up.
    pub(super) fn collect(&mut self, echo: u16) -> Option<Reply> {
        let place = self.place(echo)?;
        let Place::Answered(reply) = *place else {
            return None;
        };
        *place = Place::Free;
        while let Some(Place::Free) = self.place(self.oldest) {
            self.oldest = self.oldest.wrapping_add(1);
        }
        Some(reply)
    }

    /// The place of `echo`, unless that belongs to an earlier or later round.
    fn place(&mut self, echo: u16) -> Option<&mut Place> {
        if echo.wrapping_sub(self.oldest) >= self.next.wrapping_sub(self.oldest) {
            return None;
        }
        self.places.get_mut(usize::from(echo) % PLACES)
    }
}

#[cfg(CONFIG_QED_RS_KUNIT_TEST)]
#[path = "../../tests/kunit/spq.rs"]
mod tests;

// SPDX-License-Identifier: GPL-2.0-only

//! Which ramrods the firmware has not answered yet, free of I/O.
//!
//! A ramrod is known by its echo, its free-running number. They may complete in any order, but
//! slots are reused in order, like the ring's entries.

#![deny(clippy::arithmetic_side_effects)]

/// How many ramrods may be outstanding. Each has a page for its data.
pub(super) const SLOTS: usize = 64;

/// Keeps a `T` for each outstanding ramrod.
pub(super) struct PendingRamrods<T> {
    slots: [Option<T>; SLOTS],
    oldest: u16,
    next: u16,
}

impl<T> PendingRamrods<T> {
    pub(super) const fn new() -> Self {
        Self {
            slots: [const { None }; SLOTS],
            oldest: 0,
            next: 0,
        }
    }

    /// Takes the next slot and returns its echo.
    pub(super) fn post(&mut self, note: impl FnOnce() -> T) -> Option<u16> {
        let echo = self.next;
        if usize::from(echo.wrapping_sub(self.oldest)) >= SLOTS {
            return None;
        }
        self.next = echo.wrapping_add(1);
        *self.slot(echo)? = Some(note());
        Some(echo)
    }

    /// Frees the slot of `echo`. Changes nothing if that is not outstanding.
    pub(super) fn complete(&mut self, echo: u16) -> Option<T> {
        let note = self.slot(echo)?.take();
        while let Some(None) = self.slot(self.oldest) {
            self.oldest = self.oldest.wrapping_add(1);
        }
        note
    }

    pub(super) fn oldest(&mut self) -> Option<&mut T> {
        self.slot(self.oldest)?.as_mut()
    }

    /// The slot of `echo`, unless that belongs to an earlier or later round.
    fn slot(&mut self, echo: u16) -> Option<&mut Option<T>> {
        if echo.wrapping_sub(self.oldest) >= self.next.wrapping_sub(self.oldest) {
            return None;
        }
        self.slots.get_mut(usize::from(echo) % SLOTS)
    }
}

#[cfg(any(test, CONFIG_QED_RS_KUNIT_TEST))]
#[path = "../../tests/kunit/spq.rs"]
mod tests;

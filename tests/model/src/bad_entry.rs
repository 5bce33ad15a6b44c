// SPDX-License-Identifier: GPL-2.0-only

//! Entries that a faulty firmware might add to a ring.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadEntry {
    /// Entries that mean nothing.
    Garbage,
    /// One that has been there before.
    Again(Age),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Age {
    First,
    Latest,
}

/// What is remembered of a ring's entries.
pub struct History<T>(Option<(T, T)>);

impl<T> Default for History<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Copy> History<T> {
    pub fn note(&mut self, entry: T) {
        self.0 = Some((self.recall(Age::First).unwrap_or(entry), entry));
    }

    pub fn recall(&self, age: Age) -> Option<T> {
        self.0.map(|(first, latest)| match age {
            Age::First => first,
            Age::Latest => latest,
        })
    }
}

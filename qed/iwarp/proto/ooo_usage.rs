// SPDX-License-Identifier: GPL-2.0-only

//! How many out-of-order buffers each connection has. Free of I/O.
//!
//! The segment that closes a gap needs a buffer too. So once isles have taken all, no connection
//! with a gap can move, and one has to go.

#![deny(clippy::arithmetic_side_effects)]

use kernel::prelude::*;

pub(crate) struct OooUsage {
    /// By buffer.
    owners: KVVec<Option<usize>>,
    /// By connection.
    counts: KVVec<u16>,
    total: u16,
    /// The connection that was chosen to go, until its buffers are back.
    leaving: Option<usize>,
}

impl OooUsage {
    pub(crate) fn new(buffers: u16, connections: usize) -> Result<Self> {
        Ok(Self {
            owners: KVVec::from_elem(None, buffers.into(), GFP_KERNEL)?,
            counts: KVVec::from_elem(0, connections, GFP_KERNEL)?,
            total: 0,
            leaving: None,
        })
    }

    pub(crate) fn add(&mut self, connection: usize, buffer: u16) {
        let owner = self.owners.get_mut(usize::from(buffer));
        if let (Some(owner @ None), Some(count)) = (owner, self.counts.get_mut(connection)) {
            *owner = Some(connection);
            *count = count.saturating_add(1);
            self.total = self.total.saturating_add(1);
        }
    }

    pub(crate) fn remove(&mut self, buffer: u16) -> Option<()> {
        let connection = self.owners.get_mut(usize::from(buffer))?.take()?;
        let count = self.counts.get_mut(connection)?;
        *count = count.saturating_sub(1);
        self.total = self.total.saturating_sub(1);
        self.leaving.take_if(|it| *it == connection && *count == 0);
        Some(())
    }

    /// If all buffers are taken, names the connection with the most, and only once.
    pub(crate) fn choose_to_end(&mut self) -> Option<usize> {
        if usize::from(self.total) < self.owners.len() || self.leaving.is_some() {
            return None;
        }
        let counts = self.counts.iter().enumerate();
        self.leaving = counts.max_by_key(|&(_, count)| count).map(|(at, _)| at);
        self.leaving
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! Posting ramrods to the ring, and timing them. Any context may post one for its caller.

use super::{
    pending::{PendingRamrods, SLOTS},
    QUEUE_ENTRIES, TIMEOUT,
};
use crate::{
    hw::{Cid, Doorbell, Hw},
    ring::{Cursor, Paging, Ring, PAGE_BYTES},
};
use kbase::{
    calls::Server,
    dma::{BusAddr, Coherent},
    tick::Tick,
};
use kernel::{prelude::*, time::Delta};
use qed_hsi::{
    common::*,
    spq::{RamrodHeader, SlowPathElement},
};

pub(super) struct Ramrod {
    pub(super) name: &'static str,
    pub(super) header: RamrodHeader,
}

struct Outstanding {
    name: &'static str,
    /// When it was posted, or when the port was drained for it.
    since: Tick,
    has_had_drain: bool,
}

/// What the oldest outstanding ramrod calls for.
pub(super) enum Due {
    Wait(Delta),
    Drain,
    Halt(&'static str),
}

pub(super) struct Producer {
    ring: Ring<SlowPathElement>,
    cursor: Cursor,
    /// Each with the length of what it holds. The rest is zero.
    data_pages: KVec<(Coherent, usize)>,
    doorbell: Doorbell,
    pending: KBox<PendingRamrods<Outstanding>>,
}

impl Producer {
    pub(super) fn new(hw: &Hw, cid: Cid) -> Result<Self> {
        let mut data_pages = KVec::new();
        for _ in 0..SLOTS {
            data_pages.push((hw.dma.alloc(PAGE_BYTES)?, 0), GFP_KERNEL)?;
        }
        Ok(Self {
            ring: Ring::new(&hw.dma, QUEUE_ENTRIES, Paging::Pbl)?,
            cursor: Cursor::default(),
            data_pages,
            doorbell: Doorbell::of(hw, cid)?,
            pending: KBox::write(
                KBox::new_uninit(GFP_KERNEL)?,
                const { PendingRamrods::new() },
            ),
        })
    }

    pub(super) fn ring_address(&self) -> BusAddr {
        self.ring.first_page()
    }

    /// Only one caller is told to drain the port for a ramrod.
    pub(super) fn due(&mut self) -> Due {
        let Some(oldest) = self.pending.oldest() else {
            return Due::Wait(TIMEOUT);
        };
        let left = TIMEOUT - oldest.since.elapsed();
        if left > Delta::ZERO {
            Due::Wait(left)
        } else if oldest.has_had_drain {
            Due::Halt(oldest.name)
        } else {
            (oldest.since, oldest.has_had_drain) = (Tick::now(), true);
            Due::Drain
        }
    }

    /// The firmware may read more than we know of, and the C driver leaves zeros there.
    fn store(&mut self, echo: u16, data: &[u8]) -> Option<BusAddr> {
        let (page, used) = self.data_pages.get_mut(usize::from(echo) % SLOTS)?;
        let stale = core::mem::replace(used, data.len()).saturating_sub(data.len());
        page.fill(data.len(), stale, 0).ok()?;
        page.write_bytes(0, data).ok()?;
        Some(page.addr())
    }
}

impl Server for Producer {
    type Request = Ramrod;
    /// The firmware's return code.
    type Answer = u8;

    fn start(&mut self, ramrod: &Ramrod, data: &[u8]) -> Option<u16> {
        let echo = self.pending.post(|| Outstanding {
            name: ramrod.name,
            since: Tick::now(),
            has_had_drain: false,
        })?;
        let element = SlowPathElement {
            hdr: RamrodHeader {
                echo: echo.into(),
                ..ramrod.header
            },
            // Cannot fail: each slot has a page, and `commands!` checks that the data fits.
            data_ptr: self.store(echo, data)?.get().into(),
        };
        self.ring.push(&mut self.cursor, &element);

        let producer = self.cursor.index();
        self.doorbell
            .ring_core(DB_AGG_CMD_MAX, DQ_XCM_CORE_SPQ_PROD_CMD, producer);
        Some(echo)
    }

    fn finish(&mut self, echo: u16) {
        self.pending.complete(echo);
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! Doorbell windows.

use super::{take, Pools};
use crate::ids::Id;
use kbase::doorbell::{Bell, DoorbellBar, Width};
use kernel::{prelude::*, sync::Arc};
use qed_ops::{DoorbellWindow, Dpi};

/// One user's part of the doorbell BAR.
pub(crate) struct Window {
    bar: Arc<DoorbellBar>,
    start: u32,
    size: u32,
    wid_count: u16,
    id: Id,
}

impl Window {
    pub(crate) fn new(pools: &Pools, bar: &Arc<DoorbellBar>) -> Result<Self> {
        let layout = &pools.limits.doorbells;
        let id = take(&pools.dpis)?;
        let start = layout.first_page + id.get() * layout.page_size;
        Ok(Self {
            bar: bar.clone(),
            start,
            size: layout.page_size,
            wid_count: layout.wid_count,
            id,
        })
    }
}

impl DoorbellWindow for Window {
    fn dpi(&self) -> Dpi {
        Dpi(self.id.get() as u16)
    }

    fn address(&self) -> u64 {
        self.bar.phys().0 + u64::from(self.start)
    }

    fn size(&self) -> u32 {
        self.size
    }

    fn writers(&self) -> u16 {
        self.wid_count
    }

    fn bell(&self, offset: u32, width: Width) -> Result<Bell> {
        if offset >= self.size {
            return Err(EINVAL);
        }
        Bell::new(&self.bar, (self.start + offset) as usize, width)
    }
}

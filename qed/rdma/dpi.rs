// SPDX-License-Identifier: GPL-2.0-only

//! Doorbell windows.

use super::{take, Pools};
use crate::ids::Id;
use kbase::doorbell::{DoorbellBar, DoorbellReg, Width};
use kernel::{prelude::*, sync::Arc};
use qed_ops::{Dpi, DpiId};

/// One user's part of the doorbell BAR.
pub(crate) struct DpiRange {
    bar: Arc<DoorbellBar>,
    start: u32,
    size: u32,
    wid_count: u16,
    id: Id,
}

impl DpiRange {
    pub(crate) fn new(pools: &Pools, bar: &Arc<DoorbellBar>) -> Result<Self> {
        let layout = &pools.limits.doorbells;
        let id = take(&pools.dpis)?;
        let start = layout.dpi_start + id.get() * layout.dpi_size;
        Ok(Self {
            bar: bar.clone(),
            start,
            size: layout.dpi_size,
            wid_count: layout.wid_count,
            id,
        })
    }
}

impl Dpi for DpiRange {
    fn id(&self) -> DpiId {
        DpiId(self.id.get() as u16)
    }

    fn address(&self) -> u64 {
        self.bar.phys().0 + u64::from(self.start)
    }

    fn size(&self) -> u32 {
        self.size
    }

    fn wid_count(&self) -> u16 {
        self.wid_count
    }

    fn register(&self, offset: u32, width: Width) -> Result<DoorbellReg> {
        if offset >= self.size {
            return Err(EINVAL);
        }
        DoorbellReg::new(&self.bar, (self.start + offset) as usize, width)
    }
}

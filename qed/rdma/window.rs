// SPDX-License-Identifier: GPL-2.0-only

//! Doorbell windows.

use super::{take, Engine};
use crate::{function::Function, ids::Id};
use kbase::doorbell::{Bell, Width};
use kernel::{prelude::*, sync::Arc};
use qed_ops::{DoorbellWindow, Dpi};

/// One user's part of the doorbell BAR.
pub(crate) struct Window {
    function: Arc<Function>,
    start: u32,
    size: u32,
    id: Id,
}

impl Window {
    pub(crate) fn new(engine: &Engine) -> Result<Self> {
        let layout = &engine.function.doorbell_layout;
        let id = take(&engine.windows)?;
        let start = layout.first_page + id.get() * layout.page_size;
        Ok(Self {
            function: engine.function.clone(),
            start,
            size: layout.page_size,
            id,
        })
    }
}

impl DoorbellWindow for Window {
    fn dpi(&self) -> Dpi {
        Dpi(self.id.get() as u16)
    }

    fn address(&self) -> u64 {
        self.function.hw.doorbells.bar.phys().0 + u64::from(self.start)
    }

    fn size(&self) -> u32 {
        self.size
    }

    fn writers(&self) -> u16 {
        self.function.doorbell_layout.wid_count
    }

    fn bell(&self, offset: u32, width: Width) -> Result<Bell> {
        if offset >= self.size {
            return Err(EINVAL);
        }
        let bar = &self.function.hw.doorbells.bar;
        Bell::new(bar, (self.start + offset) as usize, width)
    }
}

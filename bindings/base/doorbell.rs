// SPDX-License-Identifier: GPL-2.0-only

//! Doorbells in a write-combining BAR. Any context may ring them.
//!
//! The atomics are Rust's own: each of the kernel crate's is a call into C, and these are used for
//! every request. C never touches them.

use crate::{
    mmio::{Caching, Mmio, PhysAddr},
    pci::Function,
    sys,
};
use core::sync::atomic::{AtomicBool, Ordering};
use kernel::{prelude::*, sync::Arc};

/// A BAR of doorbells.
pub struct DoorbellBar {
    mapping: Mmio,
    silenced: AtomicBool,
}

impl DoorbellBar {
    /// Maps all of a BAR.
    pub fn map(function: &Function, bar: u32) -> Result<Arc<Self>> {
        let this = Self {
            mapping: function.map_bar(bar, Caching::WriteCombining)?,
            silenced: AtomicBool::new(false),
        };
        Ok(Arc::new(this, GFP_KERNEL)?)
    }

    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.mapping.len()
    }

    /// The address of the first byte.
    pub fn phys(&self) -> PhysAddr {
        self.mapping.phys()
    }

    /// Makes the BAR's doorbells do nothing: the BAR must not be written during a reset.
    pub fn silence(&self) {
        self.silenced.store(true, Ordering::Relaxed);
    }

    /// Undoes [`Self::silence`].
    pub fn resume(&self) {
        self.silenced.store(false, Ordering::Relaxed);
    }
}

/// The size of the value that a doorbell takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Width {
    /// Four bytes.
    U32,
    /// Eight bytes.
    U64,
}

/// One doorbell register, whose offset is checked once and not at each ring.
///
/// # Invariants
///
/// `address` is aligned for `width`, and that many bytes from it are within the mapping of `bar`.
pub struct DoorbellReg {
    bar: Arc<DoorbellBar>,
    address: *mut c_void,
    width: Width,
}

// SAFETY: Any thread may write to device memory.
unsafe impl Send for DoorbellReg {}
// SAFETY: As above.
unsafe impl Sync for DoorbellReg {}

impl DoorbellReg {
    /// Fails with `EINVAL` if `offset` is out of range or misaligned.
    pub fn new(bar: &Arc<DoorbellBar>, offset: usize, width: Width) -> Result<Self> {
        let address = match width {
            Width::U32 => bar.mapping.locate::<u32>(offset),
            Width::U64 => bar.mapping.locate::<u64>(offset),
        }?;
        Ok(Self {
            bar: bar.clone(),
            address,
            width,
        })
    }

    /// Writes as many of the low bytes of `value` as fit, after all earlier writes to memory.
    #[inline(always)]
    pub fn ring(&self, value: u64) {
        if self.bar.silenced.load(Ordering::Relaxed) {
            return;
        }
        // SAFETY: By the invariant.
        unsafe {
            match self.width {
                Width::U32 => sys::rs_base_ring32(self.address, value as u32),
                Width::U64 => sys::rs_base_ring64(self.address, value),
            }
        }
    }
}

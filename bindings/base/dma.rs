// SPDX-License-Identifier: GPL-2.0-only

//! Memory that a device reads and writes.

mod coherent;
mod ring;
mod words;

pub use coherent::{Coherent, Pool};
pub use ring::{Cursor, Page, Pages};
pub use words::WordWriter;

use crate::pci::Function;
use kernel::{
    device::Core,
    dma::{Device as _, DmaMask},
    pci,
    prelude::*,
    sync::{
        atomic::{Acquire, Atomic, Release},
        Arc,
    },
};

/// Orders earlier reads of what a device has written before later ones, as `dma_rmb()` does.
#[inline(always)]
pub fn read_barrier() {
    use kernel::sync::barrier::{dma_mb, Read};
    // x86 keeps reads in order, so there the call into C would be all of the cost.
    match cfg!(CONFIG_X86) {
        true => core::sync::atomic::compiler_fence(core::sync::atomic::Ordering::Acquire),
        false => dma_mb(Read),
    }
}

/// An address as the device sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct BusAddr(u64);

impl BusAddr {
    /// Wraps an address that the DMA API gave out.
    #[inline]
    pub const fn new(address: u64) -> Self {
        Self(address)
    }

    /// All 64 bits.
    #[inline]
    pub const fn get(self) -> u64 {
        self.0
    }

    /// The lower 32 bits.
    #[inline]
    pub const fn lo(self) -> u32 {
        self.0 as u32
    }

    /// The upper 32 bits.
    #[inline]
    pub const fn hi(self) -> u32 {
        (self.0 >> 32) as u32
    }

    /// The address `bytes` further on.
    #[inline]
    pub const fn offset(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes as u64))
    }
}

struct State {
    function: Function,
    leaked: Atomic<bool>,
}

/// The source of a function's DMA memory, which decides whether that may be freed.
#[derive(Clone)]
pub struct Domain(Arc<State>);

impl Domain {
    /// Declares that the device drives `mask_bits` address bits.
    ///
    /// # Safety
    ///
    /// `function` is `pdev`, and has had no domain before.
    pub(crate) unsafe fn new(
        function: Function,
        pdev: &pci::Device<Core<'_>>,
        mask_bits: u32,
    ) -> Result<Self> {
        let mask = DmaMask::try_new(mask_bits)?;
        let state = State {
            function,
            leaked: Atomic::new(false),
        };
        let state = Arc::new(state, GFP_KERNEL)?;
        // SAFETY: This is the function's only domain, and nothing is allocated from it yet.
        unsafe { pdev.dma_set_mask_and_coherent(mask) }?;
        Ok(Self(state))
    }

    /// The function that the memory is for.
    #[inline]
    pub fn function(&self) -> &Function {
        &self.0.function
    }

    /// Notes that the device could not be stopped. From now on its memory is never freed.
    pub fn mark_leaked(&self) {
        self.0.leaked.store(true, Release);
    }

    /// Whether [`Self::mark_leaked`] was called.
    #[inline]
    pub fn is_leaked(&self) -> bool {
        self.0.leaked.load(Acquire)
    }
}

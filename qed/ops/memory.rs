// SPDX-License-Identifier: GPL-2.0-only

//! Protection domains and memory keys.

use crate::{DmaPages, Pbl};
use kernel::sync::Arc;

/// The most bytes in a memory region.
pub const MAX_MR_SIZE: u64 = (1 << 40) - 1;

/// A bit for each page size that a memory region may use.
pub const MR_PAGE_SIZES: u64 = 0xffff_f000;

/// The number of a protection domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PdId(pub u16);

/// The number of an XRC domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct XrcdId(pub u16);

/// What a peer may do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RemoteAccess {
    /// RDMA read.
    pub read: bool,
    /// RDMA write.
    pub write: bool,
    /// Atomic operations.
    pub atomic: bool,
}

/// What a key stands for.
pub enum MemoryKind {
    /// A fixed list of pages.
    Pages {
        /// The address under which the first byte is known.
        iova: u64,
        /// The length in bytes.
        length: u64,
        /// The page size, as a power of two.
        page_shift: u8,
        /// The pages.
        pages: Arc<dyn DmaPages>,
    },
    /// Nothing, until a fast-registration WQE names the pages in this PBL.
    FastRegistration(Arc<Pbl>),
    /// All bus addresses.
    Dma,
    /// Nothing, until a WQE binds it to a part of a region.
    Window,
}

/// A memory region to register.
pub struct MemorySpec {
    /// The domain whose QPs may use the key.
    pub pd: PdId,
    /// The memory.
    pub kind: MemoryKind,
    /// Whether the device may write for a local request. It may always read.
    pub local_write: bool,
    /// What a peer may do.
    pub remote: RemoteAccess,
    /// Whether windows may be bound to it.
    pub bindable: bool,
    /// The key to take, if that is free.
    pub preferred: Option<MemoryKey>,
}

/// The local and remote key of a region. Its low byte is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryKey(pub u32);

// SPDX-License-Identifier: GPL-2.0-only

//! Protection domains and memory keys.

use crate::BusAddr;

/// The number of a protection domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PdId(pub u16);

/// A protection domain.
pub trait Pd: Send + Sync {
    /// Its number.
    fn id(&self) -> PdId;
}

/// The number of an XRC domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct XrcdId(pub u16);

/// An XRC domain.
pub trait Xrcd: Send + Sync {
    /// Its number.
    fn id(&self) -> XrcdId;
}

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

/// The table that lists a region's pages. It must outlive the key.
#[derive(Clone, Copy, Debug)]
pub struct PageTable {
    /// The table, or the directory of tables.
    pub base: BusAddr,
    /// Whether `base` is a directory.
    pub two_level: bool,
    /// The size of one table, as a power of two.
    pub table_shift: u8,
}

/// What a key stands for.
#[derive(Clone, Copy, Debug)]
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
        table: PageTable,
    },
    /// Nothing, until a fast-registration request fills it.
    FastRegistration {
        /// Whether those requests will name a directory of tables.
        two_level: bool,
        /// The size of one table, as a power of two.
        table_shift: u8,
    },
    /// All bus addresses.
    Dma,
}

/// A memory region to register.
#[derive(Clone, Copy, Debug)]
pub struct MemorySpec {
    /// The domain whose QPs may use the key.
    pub pd: PdId,
    /// The memory.
    pub kind: MemoryKind,
    /// Whether the device may write for a local request. It may always read.
    pub local_write: bool,
    /// What a peer may do.
    pub remote: RemoteAccess,
}

/// A registered memory region.
pub trait MemoryKey: Send + Sync {
    /// The local and remote key. Its low byte is 0.
    fn key(&self) -> u32;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! The parts of a work request.

use crate::flags;

/// A buffer of a request. Its address is for the device: a bus address, or one within a region.
///
/// Consumers may keep one in a packed struct, as iSER does, so it can lie at any address.
#[derive(Clone, Copy, Default, Debug)]
#[repr(C, packed)]
pub struct Sge {
    /// Where it starts.
    pub addr: u64,
    /// Its length in bytes.
    pub length: u32,
    /// The key that gives access to it.
    pub lkey: u32,
}

flags! {
    /// Options of a send request.
    SendFlags(u32) {
        FENCE = 1,
        SIGNALED = 1 << 1,
        SOLICITED = 1 << 2,
        INLINE = 1 << 3,
    }
}

flags! {
    /// What may be done to memory, or through a queue pair.
    Access(u32) {
        LOCAL_WRITE = 1,
        REMOTE_WRITE = 1 << 1,
        REMOTE_READ = 1 << 2,
        REMOTE_ATOMIC = 1 << 3,
        MW_BIND = 1 << 4,
        ZERO_BASED = 1 << 5,
        ON_DEMAND = 1 << 6,
    }
}

/// Memory of the peer.
#[derive(Clone, Copy, Debug)]
pub struct Remote {
    /// Where it starts.
    pub addr: u64,
    /// The key that gives access to it.
    pub rkey: u32,
}

/// What a send request asks for. Immediate data is a number in the CPU's byte order.
#[allow(missing_docs)]
pub enum SendOp<'a, M, A> {
    Send,
    SendWithImm(u32),
    SendWithInv(u32),
    Write(Remote),
    WriteWithImm(Remote, u32),
    Read(Remote),
    /// A read that invalidates the key of its first buffer.
    ReadWithInv(Remote),
    CompareSwap {
        remote: Remote,
        compare: u64,
        swap: u64,
    },
    FetchAdd {
        remote: Remote,
        add: u64,
    },
    LocalInv(u32),
    /// Fast registration of the pages last given to `map_mr_sg`.
    RegMr(&'a M, FastReg),
    /// The binding of a memory window.
    BindMw(Binding),
    /// A send on a datagram queue pair, which supports nothing else.
    Datagram {
        ah: &'a A,
        remote_qpn: u32,
        remote_qkey: u32,
    },
}

/// What a fast registration makes of its region.
#[derive(Clone, Copy, Debug)]
pub struct FastReg {
    /// The region's new key.
    pub key: u32,
    /// What may be done to it.
    pub access: Access,
    /// The address of its first byte.
    pub iova: u64,
    /// Its length in bytes.
    pub length: u64,
    /// The size of each of its pages in bytes.
    pub page_size: u32,
}

/// What a bind request makes of a memory window.
#[derive(Clone, Copy, Debug)]
pub struct Binding {
    /// The window's new key.
    pub key: u32,
    /// The key of the region that it lies in.
    pub region: u32,
    /// What a peer may do to it.
    pub access: Access,
    /// The address of its first byte.
    pub addr: u64,
    /// Its length in bytes.
    pub length: u64,
}

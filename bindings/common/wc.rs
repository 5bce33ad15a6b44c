// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Work completions.

/// Fails the build unless each variant of an enum has the number of a C constant.
#[macro_export]
macro_rules! check_numbers {
    ($name:ident: $($variant:ident = $number:expr,)+) => {
        $(const _: () = assert!($name::$variant as u32 == $number);)+
    };
}

/// How a request ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[allow(missing_docs)]
pub enum WcStatus {
    Success = 0,
    LocalLength = 1,
    LocalQpOperation = 2,
    LocalProtection = 4,
    Flushed = 5,
    MwBind = 6,
    BadResponse = 7,
    LocalAccess = 8,
    RemoteInvalidRequest = 9,
    RemoteAccess = 10,
    RemoteOperation = 11,
    RetryExceeded = 12,
    RnrRetryExceeded = 13,
    General = 21,
}

/// What kind of request ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[allow(missing_docs)]
pub enum WcOpcode {
    Send = 0,
    RdmaWrite = 1,
    RdmaRead = 2,
    CompareSwap = 3,
    FetchAdd = 4,
    BindMw = 5,
    LocalInvalidate = 6,
    RegMr = 10,
    Recv = 128,
    RecvRdmaWithImm = 129,
}

/// What came with a received message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WcExtra {
    /// Nothing.
    None,
    /// Immediate data, as a number in the CPU's byte order.
    Immediate(u32),
    /// The key that the message invalidated.
    Invalidated(u32),
    /// The sender of a datagram, whose buffer starts with 40 bytes of network header.
    Datagram {
        /// The sending queue pair.
        src_qp: u32,
        /// The frame's source address.
        smac: [u8; 6],
        /// The frame's VLAN tag, priority included.
        vlan_tci: Option<u16>,
    },
}

/// The outcome of one request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wc {
    /// How it ended.
    pub status: WcStatus,
    /// What it was.
    pub opcode: WcOpcode,
    /// The bytes transferred.
    pub byte_len: u32,
    /// What else was received.
    pub extra: WcExtra,
}

impl Wc {
    /// An outcome with nothing else received.
    #[inline(always)]
    pub fn new(status: WcStatus, opcode: WcOpcode, byte_len: u32) -> Self {
        Self {
            status,
            opcode,
            byte_len,
            extra: WcExtra::None,
        }
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! Work requests, and the linked lists that the core takes them as.

use crate::{flags, sys, Access, Ah, Mr, Remote, Sge, WrId};
use core::ptr;
use kernel::{error::to_result, prelude::*};

/// The most requests in one post.
pub const MAX_CHAIN: usize = 16;
/// The most buffers in a request.
pub const MAX_SGES: usize = 5;

flags! {
    /// Options of a send request.
    SendFlags(u32) {
        FENCE = sys::IB_SEND_FENCE as u32,
        SIGNALED = sys::IB_SEND_SIGNALED as u32,
        SOLICITED = sys::IB_SEND_SOLICITED as u32,
    }
}

/// What a send or write carries.
#[derive(Clone, Copy)]
pub enum Data<'a, 'd> {
    /// Buffers for the device to read.
    Sges(&'a [Sge<'d>]),
    /// Bytes that are copied into the request.
    Inline(&'a [u8]),
}

/// What a send request asks for. Immediate data is a number in the CPU's byte order.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Op<'a, 'd> {
    Send(Data<'a, 'd>),
    SendWithImm(Data<'a, 'd>, u32),
    SendWithInv(Data<'a, 'd>, u32),
    Write(Data<'a, 'd>, Remote),
    WriteWithImm(Data<'a, 'd>, Remote, u32),
    Read(&'a [Sge<'d>], Remote),
    ReadWithInv(&'a [Sge<'d>], Remote),
    CompareSwap {
        result: &'a [Sge<'d>],
        remote: Remote,
        compare: u64,
        swap: u64,
    },
    FetchAdd {
        result: &'a [Sge<'d>],
        remote: Remote,
        add: u64,
    },
    Register(Mr<'d>, Access),
    Invalidate(u32),
    /// All that a UD QP takes, and no other.
    Datagram {
        data: Data<'a, 'd>,
        ah: Ah<'d>,
        qp: u32,
        qkey: u32,
    },
}

/// A send request.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Send<'a, 'd> {
    pub id: WrId,
    pub op: Op<'a, 'd>,
    pub flags: SendFlags,
}

/// A receive request.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Receive<'a, 'd> {
    pub id: WrId,
    pub sges: &'a [Sge<'d>],
}

/// A post that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refused {
    /// The request that the driver named, or `None` if it named none or was not asked.
    pub index: Option<usize>,
    /// Why.
    pub error: Error,
}

impl From<Error> for Refused {
    fn from(error: Error) -> Self {
        Self { index: None, error }
    }
}

impl From<Refused> for Error {
    fn from(refused: Refused) -> Self {
        refused.error
    }
}

/// The members all start with an `ib_send_wr`.
#[derive(Clone, Copy)]
#[repr(C)]
union AnySend {
    wr: sys::ib_send_wr,
    rdma: sys::ib_rdma_wr,
    atomic: sys::ib_atomic_wr,
    reg: sys::ib_reg_wr,
    ud: sys::ib_ud_wr,
}

/// A request as C has it. A pointer to this is one to `wr`.
#[repr(C)]
struct Link<W> {
    wr: W,
    sges: [sys::ib_sge; MAX_SGES],
}

impl<W> Link<W> {
    /// Copies `sges`, and returns the list and its length.
    fn list(&mut self, sges: &[Sge<'_>]) -> Result<(*mut sys::ib_sge, c_int)> {
        let list = self.sges.get_mut(..sges.len()).ok_or(E2BIG)?;
        for (to, from) in list.iter_mut().zip(sges) {
            (to.addr, to.length, to.lkey) = (from.addr, from.length, from.lkey);
        }
        Ok((list.as_mut_ptr(), sges.len() as c_int))
    }
}

impl Link<AnySend> {
    /// Sets the members that follow the common header, and returns the rest of the request.
    fn extend<'a, 'd>(&mut self, op: Op<'a, 'd>) -> (sys::ib_wr_opcode, Data<'a, 'd>, u32) {
        let (wr, nothing) = (&mut self.wr, Data::Sges(&[]));
        match op {
            Op::Write(_, to)
            | Op::WriteWithImm(_, to, _)
            | Op::Read(_, to)
            | Op::ReadWithInv(_, to) => {
                (wr.rdma.remote_addr, wr.rdma.rkey) = (to.addr, to.rkey);
            }
            Op::CompareSwap { remote, .. } | Op::FetchAdd { remote, .. } => {
                (wr.atomic.remote_addr, wr.atomic.rkey) = (remote.addr, remote.rkey);
            }
            _ => {}
        }
        match op {
            Op::Send(data) => (sys::IB_WR_SEND, data, 0),
            Op::SendWithImm(data, value) => (sys::IB_WR_SEND_WITH_IMM, data, value.to_be()),
            Op::SendWithInv(data, key) => (sys::IB_WR_SEND_WITH_INV, data, key),
            Op::Write(data, _) => (sys::IB_WR_RDMA_WRITE, data, 0),
            Op::WriteWithImm(data, _, value) => {
                (sys::IB_WR_RDMA_WRITE_WITH_IMM, data, value.to_be())
            }
            Op::Read(sges, _) => (sys::IB_WR_RDMA_READ, Data::Sges(sges), 0),
            Op::ReadWithInv(sges, _) => (sys::IB_WR_RDMA_READ_WITH_INV, Data::Sges(sges), 0),
            Op::CompareSwap {
                result,
                compare,
                swap,
                ..
            } => {
                (wr.atomic.compare_add, wr.atomic.swap) = (compare, swap);
                (sys::IB_WR_ATOMIC_CMP_AND_SWP, Data::Sges(result), 0)
            }
            Op::FetchAdd { result, add, .. } => {
                wr.atomic.compare_add = add;
                (sys::IB_WR_ATOMIC_FETCH_AND_ADD, Data::Sges(result), 0)
            }
            Op::Register(mr, access) => {
                (wr.reg.mr, wr.reg.key, wr.reg.access) = (mr.raw, mr.key, access.0 as c_int);
                (sys::IB_WR_REG_MR, nothing, 0)
            }
            Op::Invalidate(key) => (sys::IB_WR_LOCAL_INV, nothing, key),
            Op::Datagram { data, ah, qp, qkey } => {
                (wr.ud.ah, wr.ud.remote_qpn, wr.ud.remote_qkey) = (ah.0, qp, qkey);
                (sys::IB_WR_SEND, data, 0)
            }
        }
    }

    fn set(&mut self, request: &Send<'_, '_>, next: *mut sys::ib_send_wr) -> Result {
        let (opcode, data, operand) = self.extend(request.op);
        let mut flags = request.flags.0;
        (self.wr.wr.sg_list, self.wr.wr.num_sge) = match data {
            Data::Sges(sges) => self.list(sges)?,
            Data::Inline(bytes) => {
                flags |= sys::IB_SEND_INLINE as u32;
                let [sge, ..] = &mut self.sges;
                (sge.addr, sge.length) = (bytes.as_ptr() as u64, bytes.len().try_into()?);
                (ptr::from_mut(sge), 1)
            }
        };
        self.wr.wr.next = next;
        self.wr.wr.__bindgen_anon_1.wr_id = request.id.encode();
        self.wr.wr.opcode = opcode;
        self.wr.wr.send_flags = flags as c_int;
        self.wr.wr.ex.invalidate_rkey = operand;
        Ok(())
    }
}

/// Makes a list of `requests` with `set`, and hands it to `post` with a place for the refused one.
///
/// # Safety
///
/// All zeros is a valid `W`.
unsafe fn post_chain<R, W, C>(
    requests: &[R],
    set: impl Fn(&mut Link<W>, &R, *mut C) -> Result,
    post: impl FnOnce(*const C, &mut *const C) -> c_int,
) -> Result<(), Refused> {
    // SAFETY: By the caller's promise; the buffers are plain numbers.
    let mut links: [Link<W>; MAX_CHAIN] = unsafe { core::mem::zeroed() };
    let links = links
        .get_mut(..requests.len())
        .filter(|links| !links.is_empty());
    let links = links.ok_or(E2BIG)?;
    let mut head = ptr::null_mut();
    for (link, request) in links.iter_mut().zip(requests).rev() {
        set(link, request, head)?;
        head = ptr::from_mut(link).cast();
    }
    let mut bad = ptr::null();
    to_result(post(head, &mut bad)).map_err(|error| Refused {
        index: links.iter().position(|link| ptr::addr_eq(link, bad)),
        error,
    })
}

pub(crate) fn post_sends(
    requests: &[Send<'_, '_>],
    post: impl FnOnce(*const sys::ib_send_wr, &mut *const sys::ib_send_wr) -> c_int,
) -> Result<(), Refused> {
    // SAFETY: The requests consist of numbers and raw pointers.
    unsafe { post_chain(requests, Link::<AnySend>::set, post) }
}

pub(crate) fn post_receives(
    requests: &[Receive<'_, '_>],
    post: impl FnOnce(*const sys::ib_recv_wr, &mut *const sys::ib_recv_wr) -> c_int,
) -> Result<(), Refused> {
    let set = |link: &mut Link<sys::ib_recv_wr>, request: &Receive<'_, '_>, next| {
        (link.wr.sg_list, link.wr.num_sge) = link.list(request.sges)?;
        link.wr.next = next;
        link.wr.__bindgen_anon_1.wr_id = request.id.encode();
        Ok(())
    };
    // SAFETY: The requests consist of numbers and raw pointers.
    unsafe { post_chain(requests, set, post) }
}

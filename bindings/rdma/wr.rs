// SPDX-License-Identifier: GPL-2.0-only

//! Views of a kernel consumer's work requests.
//!
//! ```ignore
//! while let Some(request) = requests.front() {
//!     write_entry(request.op()?, request.sges())?;
//!     pending.push(request.accept());
//! }
//! ```

use crate::{ah::AhObject, mr::MrObject, object::QueueId, sys};
use core::{marker::PhantomData, slice};
use kernel::prelude::*;
use verbs_common::{Access, FastReg, Remote, SendFlags, SendOp, Sge};

/// The right to complete one request, through [`Completions::push`](crate::Completions::push).
///
/// A kernel consumer's id is a pointer that the core follows, so this can be neither made up nor
/// copied. Drop it for a request that ends without a completion.
#[derive(Debug)]
pub struct WrId {
    pub(crate) value: u64,
    pub(crate) queue: QueueId,
}

static_assert!(SendFlags::FENCE.0 == sys::IB_SEND_FENCE as u32);
static_assert!(SendFlags::SIGNALED.0 == sys::IB_SEND_SIGNALED as u32);
static_assert!(SendFlags::SOLICITED.0 == sys::IB_SEND_SOLICITED as u32);
static_assert!(SendFlags::INLINE.0 == sys::IB_SEND_INLINE as u32);
static_assert!(size_of::<Sge>() == size_of::<sys::ib_sge>());
static_assert!(core::mem::offset_of!(Sge, length) == core::mem::offset_of!(sys::ib_sge, length));
static_assert!(core::mem::offset_of!(Sge, lkey) == core::mem::offset_of!(sys::ib_sge, lkey));

/// # Safety
///
/// `list` holds `count` entries for `'a`, if `count` is positive.
#[inline]
unsafe fn sges<'a>(list: *const sys::ib_sge, count: c_int) -> &'a [Sge] {
    if count <= 0 {
        return &[];
    }
    // SAFETY: By the caller's promise; the two types have one layout.
    unsafe { slice::from_raw_parts(list.cast(), count as usize) }
}

/// A request at any address. The iSER target keeps its own in a packed struct.
#[repr(C, packed)]
struct Unaligned<T>(T);

/// The send requests that are not yet accepted.
///
/// # Invariants
///
/// `head` is null or starts a list that a consumer is posting, for all of `'a`, to the queue
/// `queue` of a QP whose device's regions are `M` and whose address handles are `A`. `datagram`
/// says whether that QP is a datagram one.
pub struct SendChain<'a, M, A> {
    pub(crate) head: *const sys::ib_send_wr,
    queue: QueueId,
    datagram: bool,
    _list: PhantomData<&'a (M, A)>,
}

impl<'a, M, A> SendChain<'a, M, A> {
    /// # Safety
    ///
    /// The arguments satisfy the invariants.
    pub(crate) unsafe fn new(head: *const sys::ib_send_wr, queue: QueueId, datagram: bool) -> Self {
        Self {
            head,
            queue,
            datagram,
            _list: PhantomData,
        }
    }

    /// The first request that is not yet accepted.
    #[inline]
    pub fn front(&mut self) -> Option<SendWr<'_, 'a, M, A>> {
        (!self.head.is_null()).then_some(SendWr(self))
    }
}

/// A send request. What it lends ends with [`Self::accept`], since the consumer may free a request
/// as soon as it completes.
///
/// # Invariants
///
/// The chain's `head` is not null.
pub struct SendWr<'c, 'a, M, A>(&'c mut SendChain<'a, M, A>);

impl<M, A> SendWr<'_, '_, M, A> {
    #[inline]
    fn header(&self) -> &Unaligned<sys::ib_send_wr> {
        // SAFETY: By the invariants.
        unsafe { &*self.0.head.cast() }
    }

    /// # Safety
    ///
    /// The opcode or the QP's type says that the request is the first member of a `T`.
    #[inline]
    unsafe fn extended<T>(&self) -> &Unaligned<T> {
        // SAFETY: By the caller's promise.
        unsafe { &*self.0.head.cast() }
    }

    /// The operation, or `EINVAL` for one that [`SendOp`] does not have.
    #[inline(always)] // Its match then merges with the driver's.
    pub fn op(&self) -> Result<SendOp<'_, M, A>> {
        let header = self.header();
        // SAFETY: Both members are 32-bit integers; this is only called for opcodes that set one.
        let key = || unsafe { header.0.ex.invalidate_rkey };
        let immediate = || u32::from_be(key());
        let remote = || {
            // SAFETY: This is only called for RDMA opcodes.
            let wr = unsafe { self.extended::<sys::ib_rdma_wr>() };
            Remote {
                addr: wr.0.remote_addr,
                rkey: wr.0.rkey,
            }
        };
        let opcode = header.0.opcode;
        Ok(match opcode {
            _ if self.0.datagram => self.datagram()?,
            sys::IB_WR_SEND => SendOp::Send,
            sys::IB_WR_SEND_WITH_IMM => SendOp::SendWithImm(immediate()),
            sys::IB_WR_SEND_WITH_INV => SendOp::SendWithInv(key()),
            sys::IB_WR_RDMA_WRITE => SendOp::Write(remote()),
            sys::IB_WR_RDMA_WRITE_WITH_IMM => SendOp::WriteWithImm(remote(), immediate()),
            sys::IB_WR_RDMA_READ => SendOp::Read(remote()),
            sys::IB_WR_RDMA_READ_WITH_INV => SendOp::ReadWithInv(remote()),
            sys::IB_WR_LOCAL_INV => SendOp::LocalInv(key()),
            sys::IB_WR_ATOMIC_CMP_AND_SWP | sys::IB_WR_ATOMIC_FETCH_AND_ADD => {
                // SAFETY: The opcode is an atomic one.
                atomic(unsafe { self.extended() })
            }
            sys::IB_WR_REG_MR => {
                // SAFETY: Such a request is an `ib_reg_wr`, and names a live MR of this device.
                // That is a kernel consumer's, and so is never registered anew.
                unsafe {
                    let wr = self.extended::<sys::ib_reg_wr>();
                    let region = FastReg {
                        key: wr.0.key,
                        access: Access(wr.0.access as u32),
                        iova: (*wr.0.mr).iova,
                        length: (*wr.0.mr).length,
                        page_size: (*wr.0.mr).page_size,
                    };
                    SendOp::RegMr(&*MrObject::<M>::state(wr.0.mr).driver.get(), region)
                }
            }
            _ => return Err(EINVAL),
        })
    }

    #[inline]
    fn datagram(&self) -> Result<SendOp<'_, M, A>> {
        if self.header().0.opcode != sys::IB_WR_SEND {
            return Err(EINVAL);
        }
        // SAFETY: A send on a datagram QP is an `ib_ud_wr`, whose handle is one of this device's.
        unsafe {
            let wr = self.extended::<sys::ib_ud_wr>();
            Ok(SendOp::Datagram {
                ah: AhObject::<A>::optional(wr.0.ah).ok_or(EINVAL)?,
                remote_qpn: wr.0.remote_qpn,
                remote_qkey: wr.0.remote_qkey,
            })
        }
    }

    /// The options.
    #[inline]
    pub fn flags(&self) -> SendFlags {
        SendFlags(self.header().0.send_flags as u32)
    }

    /// The buffers.
    #[inline]
    pub fn sges(&self) -> &[Sge] {
        let header = self.header();
        match header.0.opcode {
            // Consumers need not set the list for these.
            sys::IB_WR_REG_MR | sys::IB_WR_LOCAL_INV => &[],
            // SAFETY: The list is valid while the request is being posted.
            _ => unsafe { sges(header.0.sg_list, header.0.num_sge) },
        }
    }

    /// The contents of the buffers, if this is a send or write with [`SendFlags::INLINE`].
    #[inline]
    pub fn inline_data(&self) -> Option<impl Iterator<Item = &[u8]>> {
        let carries_data = matches!(
            self.header().0.opcode,
            sys::IB_WR_SEND
                | sys::IB_WR_SEND_WITH_IMM
                | sys::IB_WR_SEND_WITH_INV
                | sys::IB_WR_RDMA_WRITE
                | sys::IB_WR_RDMA_WRITE_WITH_IMM
        );
        (carries_data && self.flags().contains(SendFlags::INLINE)).then(|| {
            self.sges().iter().filter(|sge| sge.length != 0).map(|sge| {
                // SAFETY: The buffers of an inline request are kernel virtual addresses, which the
                // consumer leaves alone while it posts the request.
                unsafe { slice::from_raw_parts(sge.addr as *const u8, sge.length as usize) }
            })
        })
    }

    /// Takes the request off the chain. The driver now owes it a completion.
    #[inline]
    pub fn accept(self) -> WrId {
        // SAFETY: Both members are plain 64-bit values.
        let value = unsafe { self.header().0.__bindgen_anon_1.wr_id };
        self.0.head = self.header().0.next;
        WrId {
            value,
            queue: self.0.queue,
        }
    }
}

#[inline]
fn atomic<'a, M, A>(wr: &Unaligned<sys::ib_atomic_wr>) -> SendOp<'a, M, A> {
    let remote = Remote {
        addr: wr.0.remote_addr,
        rkey: wr.0.rkey,
    };
    match wr.0.wr.opcode {
        sys::IB_WR_ATOMIC_CMP_AND_SWP => SendOp::CompareSwap {
            remote,
            compare: wr.0.compare_add,
            swap: wr.0.swap,
        },
        _ => SendOp::FetchAdd {
            remote,
            add: wr.0.compare_add,
        },
    }
}

/// The receive requests that are not yet accepted.
///
/// # Invariants
///
/// `head` is null or starts a list that a consumer is posting, for all of `'a`, to `queue`.
pub struct RecvChain<'a> {
    pub(crate) head: *const sys::ib_recv_wr,
    queue: QueueId,
    _list: PhantomData<&'a sys::ib_recv_wr>,
}

impl<'a> RecvChain<'a> {
    /// # Safety
    ///
    /// The arguments satisfy the invariants.
    pub(crate) unsafe fn new(head: *const sys::ib_recv_wr, queue: QueueId) -> Self {
        Self {
            head,
            queue,
            _list: PhantomData,
        }
    }

    /// The first request that is not yet accepted.
    #[inline]
    pub fn front(&mut self) -> Option<RecvWr<'_, 'a>> {
        (!self.head.is_null()).then_some(RecvWr(self))
    }
}

/// A receive request.
///
/// # Invariants
///
/// The chain's `head` is not null.
pub struct RecvWr<'c, 'a>(&'c mut RecvChain<'a>);

impl RecvWr<'_, '_> {
    #[inline]
    fn header(&self) -> &Unaligned<sys::ib_recv_wr> {
        // SAFETY: By the invariants.
        unsafe { &*self.0.head.cast() }
    }

    /// The buffers.
    #[inline]
    pub fn sges(&self) -> &[Sge] {
        // SAFETY: The list is valid while the request is being posted.
        unsafe { sges(self.header().0.sg_list, self.header().0.num_sge) }
    }

    /// Takes the request off the chain. The driver now owes it a completion.
    #[inline]
    pub fn accept(self) -> WrId {
        // SAFETY: Both members are plain 64-bit values.
        let value = unsafe { self.header().0.__bindgen_anon_1.wr_id };
        self.0.head = self.header().0.next;
        WrId {
            value,
            queue: self.0.queue,
        }
    }
}

/// Reports the outcome of a post whose first request not accepted is `rest`.
///
/// An accepted request will complete, so it must never be reported as refused.
///
/// # Safety
///
/// `bad` is writable.
#[inline]
pub(crate) unsafe fn posted<W>(result: Result, rest: *const W, bad: *mut *const W) -> c_int {
    if rest.is_null() {
        return 0;
    }
    // SAFETY: By the caller's promise.
    unsafe { bad.write(rest) };
    result.err().unwrap_or(EINVAL).to_errno()
}

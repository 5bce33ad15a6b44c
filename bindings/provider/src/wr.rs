// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! Views of a program's work requests. It need not have set the fields that a request does not use,
//! so each is read by itself.

use crate::sys;
use std::{convert::Infallible, ffi::c_int, marker::PhantomData, ops::RangeInclusive, slice};
use verbs_common::{errors::EINVAL, Access, Binding, Remote, Result, SendFlags, SendOp, Sge};

const _: () = {
    assert!(size_of::<Sge>() == size_of::<sys::ibv_sge>());
    assert!(
        SendFlags::FENCE.0 == sys::IBV_SEND_FENCE
            && SendFlags::SIGNALED.0 == sys::IBV_SEND_SIGNALED
    );
    assert!(
        SendFlags::SOLICITED.0 == sys::IBV_SEND_SOLICITED
            && SendFlags::INLINE.0 == sys::IBV_SEND_INLINE
    );
    assert!(
        Access::REMOTE_WRITE.0 == sys::IBV_ACCESS_REMOTE_WRITE
            && Access::REMOTE_READ.0 == sys::IBV_ACCESS_REMOTE_READ
    );
    assert!(
        Access::REMOTE_ATOMIC.0 == sys::IBV_ACCESS_REMOTE_ATOMIC
            && Access::ZERO_BASED.0 == sys::IBV_ACCESS_ZERO_BASED
    );
};

/// An address handle, followed by the provider's part.
#[repr(C)]
pub(crate) struct AhObject<A> {
    pub(crate) core: sys::ibv_ah,
    pub(crate) driver: A,
}

/// The list, or `EINVAL` if it has more than `limit` entries or fewer than none.
///
/// # Safety
///
/// `list` holds `count` entries for `'a`, if `count` is from 1 to `limit`.
#[inline(always)]
unsafe fn sges<'a>(list: *const sys::ibv_sge, count: c_int, limit: u16) -> Result<&'a [Sge]> {
    match count as u32 {
        // SAFETY: By the caller's promise; the two types have one layout.
        1 if limit > 0 => Ok(unsafe { slice::from_raw_parts(list.cast(), 1) }),
        0 => Ok(&[]),
        count if count <= limit.into() => {
            // SAFETY: As above.

            Ok(unsafe { slice::from_raw_parts(list.cast(), count as usize) })
        }
        _ => Err(EINVAL),
    }
}

/// The send requests that are not yet accepted.
///
/// # Invariants
///
/// `head` is null or starts a list that a program is posting to `qp` for all of `'a`. The address
/// handles of that QP's device are `AhObject<A>`.
pub struct SendChain<'a, A> {
    pub(crate) head: *const sys::ibv_send_wr,
    qp: *const sys::ibv_qp,
    _list: PhantomData<&'a A>,
}

impl<'a, A> SendChain<'a, A> {
    /// # Safety
    ///
    /// The arguments satisfy the invariants.
    #[inline(always)]
    pub(crate) unsafe fn new(head: *const sys::ibv_send_wr, qp: *const sys::ibv_qp) -> Self {
        Self {
            head,
            qp,
            _list: PhantomData,
        }
    }

    /// Has `accept` take each request in turn, until it fails.
    #[inline(always)]
    pub fn for_each(&mut self, mut accept: impl FnMut(SendWr<'a, A>) -> Result) -> Result {
        while !self.head.is_null() {
            accept(SendWr {
                raw: self.head,
                qp: self.qp,
                _list: PhantomData,
            })?;
            // SAFETY: By the invariant.
            self.head = unsafe { (*self.head).next };
        }
        Ok(())
    }
}

/// A send request.
///
/// # Invariants
///
/// As for [`SendChain`], and `raw` is not null.
pub struct SendWr<'a, A> {
    raw: *const sys::ibv_send_wr,
    qp: *const sys::ibv_qp,
    _list: PhantomData<&'a A>,
}

impl<'a, A> SendWr<'a, A> {
    #[inline(always)]
    pub fn id(&self) -> u64 {
        // SAFETY: By the invariant.
        unsafe { (*self.raw).wr_id }
    }

    #[inline(always)]
    pub fn flags(&self) -> SendFlags {
        // SAFETY: By the invariant.
        SendFlags(unsafe { (*self.raw).send_flags })
    }

    #[inline(always)]
    fn opcode(&self) -> u32 {
        // SAFETY: By the invariant.
        unsafe { (*self.raw).opcode }
    }

    fn is_for(&self, qp_type: u32) -> bool {
        // SAFETY: By the invariant.
        unsafe { (*self.qp).qp_type == qp_type }
    }

    /// The operation on a connected QP, or `EINVAL` for one that [`SendOp`] does not have.
    #[inline(always)]
    pub fn op(&self) -> Result<SendOp<'a, Infallible, A>> {
        let raw = self.raw;
        // SAFETY: The request is valid, and each field is read only for an opcode that has it.
        unsafe {
            let key = || (*raw).__bindgen_anon_1.invalidate_rkey;
            let remote = || Remote {
                addr: (*raw).wr.rdma.remote_addr,
                rkey: (*raw).wr.rdma.rkey,
            };
            let atomic = || Remote {
                addr: (*raw).wr.atomic.remote_addr,
                rkey: (*raw).wr.atomic.rkey,
            };
            Ok(match self.opcode() {
                sys::IBV_WR_SEND => SendOp::Send,
                sys::IBV_WR_SEND_WITH_IMM => SendOp::SendWithImm(u32::from_be(key())),
                sys::IBV_WR_SEND_WITH_INV => SendOp::SendWithInv(key()),
                sys::IBV_WR_RDMA_WRITE => SendOp::Write(remote()),
                sys::IBV_WR_RDMA_WRITE_WITH_IMM => {
                    SendOp::WriteWithImm(remote(), u32::from_be(key()))
                }
                sys::IBV_WR_RDMA_READ => SendOp::Read(remote()),
                sys::IBV_WR_ATOMIC_CMP_AND_SWP => SendOp::CompareSwap {
                    remote: atomic(),
                    compare: (*raw).wr.atomic.compare_add,
                    swap: (*raw).wr.atomic.swap,
                },
                sys::IBV_WR_ATOMIC_FETCH_AND_ADD => SendOp::FetchAdd {
                    remote: atomic(),
                    add: (*raw).wr.atomic.compare_add,
                },
                sys::IBV_WR_LOCAL_INV => SendOp::LocalInv(key()),
                sys::IBV_WR_BIND_MW => {
                    let bind = (*raw).__bindgen_anon_2.bind_mw;
                    SendOp::BindMw(Binding {
                        key: bind.rkey,
                        region: bind.bind_info.mr.as_ref().ok_or(EINVAL)?.lkey,
                        access: Access(bind.bind_info.mw_access_flags),
                        addr: bind.bind_info.addr,
                        length: bind.bind_info.length,
                    })
                }
                _ => return Err(EINVAL),
            })
        }
    }

    /// The address handle, the QP and the Q_Key of a plain send on a UD QP.
    pub fn destination(&self) -> Result<(&'a A, u32, u32)> {
        if !self.is_for(sys::IBV_QPT_UD) || self.opcode() != sys::IBV_WR_SEND {
            return Err(EINVAL);
        }
        // SAFETY: Such a request has these fields. The handle is null, or alive.
        unsafe {
            let ud = (*self.raw).wr.ud;
            let ah = ud.ah.cast::<AhObject<A>>().as_ref();
            let ah = ah
                .filter(|ah| ah.core.context == (*self.qp).context)
                .ok_or(EINVAL)?;
            Ok((&ah.driver, ud.remote_qpn, ud.remote_qkey))
        }
    }

    /// The peer's SRQ, on an XRC QP.
    pub fn xrc_srq(&self) -> Option<u32> {
        // SAFETY: Such a request has the field.
        (self.is_for(sys::IBV_QPT_XRC_SEND)).then(|| unsafe { (*self.raw).qp_type.xrc.remote_srqn })
    }

    /// The buffers, or `EINVAL` if there are more than `limit`.
    #[inline(always)]
    pub fn sges(&self, limit: u16) -> Result<&'a [Sge]> {
        match self.opcode() {
            // Programs need not set the list for these.
            sys::IBV_WR_LOCAL_INV | sys::IBV_WR_BIND_MW => Ok(&[]),
            // SAFETY: The list is valid while the request is being posted.
            _ => unsafe { sges((*self.raw).sg_list, (*self.raw).num_sge, limit) },
        }
    }

    /// The buffer of a request that has one. It is not for a bind or an invalidation.
    #[inline(always)]
    pub fn only_sge(&self) -> Option<&'a Sge> {
        let has_list = !matches!(self.opcode(), sys::IBV_WR_LOCAL_INV | sys::IBV_WR_BIND_MW);
        // SAFETY: The list is valid while the request is being posted, and has the layout of `Sge`.
        unsafe { (has_list && (*self.raw).num_sge == 1).then(|| &*(*self.raw).sg_list.cast()) }
    }

    #[inline(always)]
    fn is_inline(&self) -> bool {
        let carries_data = matches!(
            self.opcode(),
            sys::IBV_WR_RDMA_WRITE..=sys::IBV_WR_SEND_WITH_IMM | sys::IBV_WR_SEND_WITH_INV
        );
        carries_data && self.flags().contains(SendFlags::INLINE)
    }

    /// [`Self::inline_data`], if that is one piece and not empty.
    #[inline(always)]
    pub fn only_inline_data(&self) -> Option<&'a [u8]> {
        let sge = self
            .only_sge()
            .filter(|sge| self.is_inline() && sge.length != 0)?;
        // SAFETY: As in `inline_data`.
        Some(unsafe { slice::from_raw_parts(sge.addr as *const u8, sge.length as usize) })
    }

    /// The contents of those buffers, if this is a send or a write with [`SendFlags::INLINE`].
    #[inline(always)]
    pub fn inline_data(&self, limit: u16) -> Option<impl Iterator<Item = &'a [u8]>> {
        let sges = self.is_inline().then(|| self.sges(limit))?.ok()?;
        Some(sges.iter().filter(|sge| sge.length != 0).map(|sge| {
            // SAFETY: The buffers of an inline request are the program's addresses, which it leaves
            // alone while it posts the request.
            unsafe { slice::from_raw_parts(sge.addr as *const u8, sge.length as usize) }
        }))
    }
}

/// The receive requests that are not yet accepted.
///
/// # Invariants
///
/// `head` is null or starts a list that a program is posting for all of `'a`.
pub struct RecvChain<'a> {
    pub(crate) head: *const sys::ibv_recv_wr,
    _list: PhantomData<&'a sys::ibv_recv_wr>,
}

impl RecvChain<'_> {
    /// # Safety
    ///
    /// `head` satisfies the invariant.
    #[inline(always)]
    pub(crate) unsafe fn new(head: *const sys::ibv_recv_wr) -> Self {
        Self {
            head,
            _list: PhantomData,
        }
    }

    /// Has `accept` take the id and the buffers of each request in turn, until it fails. `EINVAL` for
    /// one whose number of buffers is not among `counts`.
    #[inline(always)]
    pub fn for_each(
        &mut self,
        counts: RangeInclusive<u16>,
        mut accept: impl FnMut(u64, &[Sge]) -> Result,
    ) -> Result {
        while !self.head.is_null() {
            // SAFETY: By the invariant.
            unsafe {
                let raw = self.head;
                if !(c_int::from(*counts.start())..=c_int::from(*counts.end()))
                    .contains(&(*raw).num_sge)
                {
                    return Err(EINVAL);
                }
                accept(
                    (*raw).wr_id,
                    sges((*raw).sg_list, (*raw).num_sge, *counts.end())?,
                )?;
                self.head = (*raw).next;
            }
        }
        Ok(())
    }
}

/// Reports the outcome of a post whose first request not accepted is `rest`.
///
/// # Safety
///
/// `bad` is writable.
#[inline(always)]
pub(crate) unsafe fn posted<W>(outcome: Result, rest: *const W, bad: *mut *mut W) -> c_int {
    if rest.is_null() {
        return 0;
    }
    // SAFETY: By the caller's promise.
    unsafe { bad.write(rest.cast_mut()) };
    outcome.err().unwrap_or(EINVAL).0.get()
}

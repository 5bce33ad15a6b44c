// SPDX-License-Identifier: GPL-2.0-only OR BSD-3-Clause

//! WQEs (work queue entries), which are made of 16-byte elements. Each is checked before any of it
//! is written, so a refused request leaves the ring untouched.

use qed_hsi::{queue::*, roce::ROCE_REQ_MAX_SINGLE_SQ_WQE_SIZE};
use verbs_common::{errors::EINVAL, Access, Binding, FastReg, Remote, Result, SendFlags, Sge};
use zerocopy::transmute;

/// Bytes in an element of a send, receive or shared receive ring.
pub const ELEMENT_SIZE: usize = size_of::<Element>();
pub const ELEMENT_WORDS: usize = 2;
pub type Element = [u64; ELEMENT_WORDS];

/// Elements in the largest WQE.
pub const MAX_ELEMENTS: usize = ROCE_REQ_MAX_SINGLE_SQ_WQE_SIZE as usize / ELEMENT_SIZE;

/// Bytes of inline data in the largest WQE, which has two elements before them.
pub const MAX_INLINE: usize = (MAX_ELEMENTS - 2) * ELEMENT_SIZE;

/// The smallest page that a fast registration can name, as a power of two.
const MIN_PAGE_SHIFT: u32 = 12;

/// Elements in the largest send WQE of a QP with these limits.
pub fn max_send_elements(sges: u32, inline_bytes: u32) -> usize {
    let data = (sges as usize).max((inline_bytes as usize).div_ceil(ELEMENT_SIZE));
    // Two elements come before the data. An atomic has three, and one buffer.
    data.max(2).saturating_add(2)
}

/// A WQE for a ring.
pub trait Wqe {
    /// How many elements it has.
    fn size(&self) -> u8;
    fn write(&self, put: impl FnMut(Element));
}

/// The elements of a send WQE that come before its data.
#[derive(Clone, Copy)]
pub struct WqeHeader {
    first: Element,
    second: Element,
    third: Element,
    len: u8,
}

impl WqeHeader {
    #[inline]
    fn of_two(first: Element, second: Element) -> Self {
        Self {
            first,
            second,
            third: Element::default(),
            len: 2,
        }
    }

    /// Adds the last eight bytes of `fields`, of which four mean the same in every send WQE.
    #[inline]
    fn amend(&mut self, fields: RdmaSqSendWqe1st) {
        let ([_, own], [_, added]): (_, Element) = (&mut self.first, transmute!(fields));
        *own |= added;
    }

    #[inline]
    fn first(req_type: u8, operand: u32, length: u32) -> Element {
        transmute!(RdmaSqSendWqe1st {
            inv_key_or_imm_data: operand.into(),
            length: length.into(),
            req_type,
            ..Default::default()
        })
    }

    #[inline]
    fn remote(remote: Remote) -> Element {
        transmute!(RdmaSqRdmaWqe2nd {
            remote_va: remote.addr.into(),
            r_key: remote.rkey.into(),
            ..Default::default()
        })
    }

    /// A send, write or read. `operand` is its immediate data or the key that it invalidates, and a
    /// send's `remote` is zero.
    #[inline]
    pub fn transfer(req_type: u8, remote: Remote, operand: u32, length: u32) -> Self {
        Self::of_two(Self::first(req_type, operand, length), Self::remote(remote))
    }

    /// Names the peer's XRC SRQ. Only for a transfer or an atomic.
    #[inline]
    pub fn with_xrc_srq(mut self, number: u32) -> Self {
        self.amend(RdmaSqSendWqe1st {
            xrc_srq: number.into(),
            ..Default::default()
        });
        self
    }

    pub fn bind(window: &Binding) -> Result<Self> {
        let allows = |access| window.access.contains(access);
        if allows(Access::ZERO_BASED) {
            return Err(EINVAL);
        }
        let [first, second, third] = transmute!(RdmaSqBindWqe {
            addr: window.addr.into(),
            l_key: window.key.into(),
            req_type: RDMA_SQ_REQ_TYPE_BIND,
            access_ctrl: RDMA_SQ_BIND_WQE_REMOTE_READ.flag(allows(Access::REMOTE_READ))
                | RDMA_SQ_BIND_WQE_REMOTE_WRITE.flag(allows(Access::REMOTE_WRITE))
                | RDMA_SQ_BIND_WQE_ENABLE_ATOMIC.flag(allows(Access::REMOTE_ATOMIC)),
            length_hi: u8::try_from(window.length >> 32)?,
            length_lo: (window.length as u32).into(),
            parent_l_key: window.region.into(),
            ..Default::default()
        });
        Ok(Self {
            first,
            second,
            third,
            len: 3,
        })
    }

    /// A read that invalidates the key of its buffer.
    #[inline]
    pub fn read_and_invalidate(remote: Remote, length: u32) -> Self {
        let mut head = Self::transfer(RDMA_SQ_REQ_TYPE_RDMA_RD, remote, 0, length);
        head.amend(RdmaSqSendWqe1st {
            flags: RDMA_SQ_RDMA_WQE_1ST_READ_INV_FLG.flag(true),
            ..Default::default()
        });
        head
    }

    /// An atomic. A fetch-and-add passes its addend as `swap`.
    #[inline]
    pub fn atomic(req_type: u8, remote: Remote, compare: u64, swap: u64) -> Self {
        Self {
            third: transmute!(RdmaSqAtomicWqe3rd {
                cmp_data: compare.into(),
                swap_data: swap.into(),
            }),
            len: 3,
            ..Self::transfer(req_type, remote, 0, 0)
        }
    }

    #[inline]
    pub fn local_invalidate(key: u32) -> Self {
        let only = transmute!(RdmaSqLocalInvWqe {
            inv_l_key: key.into(),
            req_type: RDMA_SQ_REQ_TYPE_LOCAL_INVALIDATE,
            ..Default::default()
        });
        Self {
            len: 1,
            ..Self::of_two(only, Element::default())
        }
    }

    #[inline(always)]
    pub fn fast_register(region: &FastReg, pbl: u64) -> Result<Self> {
        let page_shift = region.page_size.checked_ilog2();
        let page_code = page_shift.and_then(|shift| shift.checked_sub(MIN_PAGE_SHIFT));
        let allows = |access| region.access.contains(access);
        let first = RdmaSqFmrWqe1st {
            addr: region.iova.into(),
            l_key: region.key.into(),
            req_type: RDMA_SQ_REQ_TYPE_FAST_MR,
            ..Default::default()
        };
        let second = RdmaSqFmrWqe2nd {
            fmr_ctrl: RDMA_SQ_FMR_WQE_2ND_PAGE_SIZE_LOG.val(page_code.ok_or(EINVAL)? as u8),
            access_ctrl: RDMA_SQ_FMR_WQE_2ND_LOCAL_READ.flag(true)
                | RDMA_SQ_FMR_WQE_2ND_LOCAL_WRITE.flag(allows(Access::LOCAL_WRITE))
                | RDMA_SQ_FMR_WQE_2ND_REMOTE_READ.flag(allows(Access::REMOTE_READ))
                | RDMA_SQ_FMR_WQE_2ND_REMOTE_WRITE.flag(allows(Access::REMOTE_WRITE))
                | RDMA_SQ_FMR_WQE_2ND_ENABLE_ATOMIC.flag(allows(Access::REMOTE_ATOMIC)),
            reserved3: 0,
            length_hi: u8::try_from(region.length >> 32)?,
            length_lo: (region.length as u32).into(),
            pbl_addr: pbl.into(),
        };
        Ok(Self::of_two(transmute!(first), transmute!(second)))
    }
}

/// Data that goes in a send WQE itself.
pub struct Inline<'a>(&'a [u8]);

/// Where the pieces of such data are joined.
pub type InlineRoom = [u8; MAX_INLINE];

impl<'a> Inline<'a> {
    #[inline(always)]
    pub fn new(data: &'a [u8]) -> Result<Self> {
        (data.len() <= MAX_INLINE)
            .then_some(Self(data))
            .ok_or(EINVAL)
    }

    #[inline]
    pub fn join<'b>(
        pieces: impl Iterator<Item = &'b [u8]>,
        room: &'a mut InlineRoom,
    ) -> Result<Self> {
        let mut filled = 0usize;
        for piece in pieces {
            let end = filled.saturating_add(piece.len());
            room.get_mut(filled..end)
                .ok_or(EINVAL)?
                .copy_from_slice(piece);
            filled = end;
        }
        room.get(..filled).map(Self).ok_or(EINVAL)
    }
}

/// What follows the header of a send WQE.
pub trait Payload: Wqe {
    const IS_INLINE: bool;
}

impl Payload for Inline<'_> {
    const IS_INLINE: bool = true;
}

impl Wqe for Inline<'_> {
    #[inline(always)]
    fn size(&self) -> u8 {
        self.0.len().div_ceil(ELEMENT_SIZE) as u8
    }

    /// The firmware reads the data as big-endian words.
    #[inline(always)]
    fn write(&self, mut put: impl FnMut(Element)) {
        let mut put = |bytes: [u8; ELEMENT_SIZE]| {
            let [first, second]: Element = transmute!(bytes);
            put([first.swap_bytes(), second.swap_bytes()]);
        };
        let mut rest = self.0;
        while let Some((whole, later)) = rest.split_first_chunk() {
            put(*whole);
            rest = later;
        }
        if !rest.is_empty() {
            let mut last = [0; ELEMENT_SIZE];
            last.iter_mut().zip(rest).for_each(|(to, from)| *to = *from);
            put(last);
        }
    }
}

/// The SGEs of a send WQE, of which the QP has allowed that many.
pub struct SgeList<'a>(pub &'a [Sge]);

impl Payload for SgeList<'_> {
    const IS_INLINE: bool = false;
}

impl Wqe for SgeList<'_> {
    #[inline]
    fn size(&self) -> u8 {
        self.0.len() as u8
    }

    #[inline(always)]
    fn write(&self, mut put: impl FnMut(Element)) {
        for sge in self.0 {
            put(transmute!(RdmaSqSge {
                length: sge.length.into(),
                addr: sge.addr.into(),
                l_key: sge.lkey.into(),
            }));
        }
    }
}

/// By a table, which takes a third of the instructions.
#[inline(always)]
fn wqe_flags(flags: SendFlags) -> u8 {
    const fn of(bits: u32) -> u8 {
        RDMA_SQ_COMMON_WQE_COMP_FLG.flag(bits & SendFlags::SIGNALED.0 != 0)
            | RDMA_SQ_COMMON_WQE_RD_FENCE_FLG.flag(bits & SendFlags::FENCE.0 != 0)
            | RDMA_SQ_COMMON_WQE_SE_FLG.flag(bits & SendFlags::SOLICITED.0 != 0)
    }
    const TABLE: [u8; 8] = [of(0), of(1), of(2), of(3), of(4), of(5), of(6), of(7)];
    const { assert!(SendFlags::SIGNALED.0 | SendFlags::FENCE.0 | SendFlags::SOLICITED.0 == 7) };
    TABLE.get(flags.0 as usize & 7).map_or(0, |bits| *bits)
}

/// A WQE for a send queue.
pub struct SendWqe<P> {
    head: WqeHeader,
    payload: P,
}

impl<P: Payload> SendWqe<P> {
    /// The WQE that follows one of `previous_size` elements.
    #[inline(always)]
    pub fn new(head: WqeHeader, payload: P, flags: SendFlags, previous_size: u8) -> Self {
        let mut entry = Self { head, payload };
        let has_inline = P::IS_INLINE && entry.payload.size() != 0;
        entry.head.amend(RdmaSqSendWqe1st {
            flags: wqe_flags(flags) | RDMA_SQ_COMMON_WQE_INLINE_FLG.flag(has_inline),
            wqe_size: entry.size(),
            prev_wqe_size: previous_size,
            ..Default::default()
        });
        entry
    }
}

impl<P: Payload> Wqe for SendWqe<P> {
    #[inline]
    fn size(&self) -> u8 {
        self.head.len.wrapping_add(self.payload.size())
    }

    #[inline(always)]
    fn write(&self, mut put: impl FnMut(Element)) {
        put(self.head.first);
        if self.head.len > 1 {
            put(self.head.second);
        }
        if self.head.len > 2 {
            put(self.head.third);
        }
        self.payload.write(put);
    }
}

/// A WQE for a QP's own receive queue, with as many buffers as that allows.
pub struct ReceiveWqe<'a>(&'a [Sge]);

impl<'a> ReceiveWqe<'a> {
    #[inline]
    pub fn new(sges: &'a [Sge]) -> Self {
        // The firmware needs a buffer even where no data will come.
        const NOTHING: Sge = Sge {
            addr: 0,
            length: 0,
            lkey: 0,
        };
        Self(if sges.is_empty() { &[NOTHING] } else { sges })
    }
}

impl Wqe for ReceiveWqe<'_> {
    #[inline]
    fn size(&self) -> u8 {
        self.0.len() as u8
    }

    #[inline(always)]
    fn write(&self, mut put: impl FnMut(Element)) {
        let mut count = RDMA_RQ_SGE_NUM_SGES.val(self.size().into());
        for sge in self.0 {
            let flags = RDMA_RQ_SGE_L_KEY_LO.val(sge.lkey) | core::mem::take(&mut count);
            put(transmute!(RdmaRqSge {
                addr: sge.addr.into(),
                length: sge.length.into(),
                flags: flags.into(),
            }));
        }
    }
}

/// A WQE for a shared receive queue, whose completion will carry `tag`.
pub struct SrqWqe<'a> {
    pub tag: u64,
    pub sges: &'a [Sge],
}

impl Wqe for SrqWqe<'_> {
    #[inline]
    fn size(&self) -> u8 {
        (self.sges.len() as u8).wrapping_add(1)
    }

    #[inline]
    fn write(&self, mut put: impl FnMut(Element)) {
        put(transmute!(RdmaSrqWqeHeader {
            wr_id: self.tag.into(),
            num_sges: self.sges.len() as u8,
            reserved2: [0; 7],
        }));
        for sge in self.sges {
            put(transmute!(RdmaSrqSge {
                addr: sge.addr.into(),
                length: sge.length.into(),
                l_key: sge.lkey.into(),
            }));
        }
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! WQEs (work queue entries), which are made of 16-byte elements. Each is checked before any of it
//! is written, so a refused request leaves the ring untouched.

use kbase::dma::BusAddr;
use kernel::prelude::*;
use krdma::{Access, FastReg, Remote, SendFlags, Sge};
use qed_hsi::{queue::*, roce::ROCE_REQ_MAX_SINGLE_SQ_WQE_SIZE};
use zerocopy::transmute;

/// Bytes in an element of a send, receive or shared receive ring.
pub(crate) const ELEMENT_SIZE: usize = size_of::<Element>();
pub(crate) const ELEMENT_WORDS: usize = 2;
pub(crate) type Element = [u64; ELEMENT_WORDS];

/// Elements in the largest WQE.
pub(crate) const MAX_ELEMENTS: usize = ROCE_REQ_MAX_SINGLE_SQ_WQE_SIZE as usize / ELEMENT_SIZE;

/// Elements of inline data in the largest WQE, which has two before them.
const MAX_INLINE_ELEMENTS: usize = MAX_ELEMENTS - 2;

/// The smallest page that a fast registration can name, as a power of two.
const MIN_PAGE_SHIFT: u32 = 12;

/// Elements in the largest send WQE of a QP with these limits.
pub(crate) fn max_send_elements(sges: u32, inline_bytes: u32) -> usize {
    let data = (sges as usize).max((inline_bytes as usize).div_ceil(ELEMENT_SIZE));
    // Two elements come before the data. An atomic has three, and one buffer.
    data.max(2).saturating_add(2)
}

/// A WQE for a ring.
pub(crate) trait Wqe {
    /// How many elements it has.
    fn size(&self) -> u8;
    fn write(&self, put: impl FnMut(Element));
}

/// The elements of a send WQE that come before its data.
pub(crate) struct WqeHeader {
    first: Element,
    second: Element,
    third: Element,
    len: u8,
}

impl WqeHeader {
    fn of_two(first: Element, second: Element) -> Self {
        Self {
            first,
            second,
            third: Element::default(),
            len: 2,
        }
    }

    /// Adds the last four bytes of `fields`, which mean the same in every send WQE.
    fn amend(&mut self, fields: RdmaSqSendWqe1st) {
        let ([_, own], [_, added]): (_, Element) = (&mut self.first, transmute!(fields));
        *own |= added;
    }

    fn first(req_type: u8, operand: u32, length: u32) -> Element {
        transmute!(RdmaSqSendWqe1st {
            inv_key_or_imm_data: operand.into(),
            length: length.into(),
            req_type,
            ..Default::default()
        })
    }

    fn remote(remote: Remote) -> Element {
        transmute!(RdmaSqRdmaWqe2nd {
            remote_va: remote.addr.into(),
            r_key: remote.rkey.into(),
            ..Default::default()
        })
    }

    /// A send, write or read. `operand` is its immediate data or the key that it invalidates, and a
    /// send's `remote` is zero.
    pub(crate) fn transfer(req_type: u8, remote: Remote, operand: u32, length: u32) -> Self {
        Self::of_two(Self::first(req_type, operand, length), Self::remote(remote))
    }

    /// A read that invalidates the key of its buffer.
    pub(crate) fn read_and_invalidate(remote: Remote, length: u32) -> Self {
        let mut head = Self::transfer(RDMA_SQ_REQ_TYPE_RDMA_RD, remote, 0, length);
        head.amend(RdmaSqSendWqe1st {
            flags: RDMA_SQ_RDMA_WQE_1ST_READ_INV_FLG.flag(true),
            ..Default::default()
        });
        head
    }

    /// An atomic. A fetch-and-add passes its addend as `swap`.
    pub(crate) fn atomic(req_type: u8, remote: Remote, compare: u64, swap: u64) -> Self {
        Self {
            third: transmute!(RdmaSqAtomicWqe3rd {
                cmp_data: compare.into(),
                swap_data: swap.into(),
            }),
            len: 3,
            ..Self::transfer(req_type, remote, 0, 0)
        }
    }

    pub(crate) fn local_invalidate(key: u32) -> Self {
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
    pub(crate) fn fast_register(region: &FastReg, pbl: BusAddr) -> Result<Self> {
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
            pbl_addr: pbl.get().into(),
        };
        Ok(Self::of_two(transmute!(first), transmute!(second)))
    }
}

/// Data that goes in a send WQE itself.
pub(crate) struct Inline {
    elements: [Element; MAX_INLINE_ELEMENTS],
    len: usize,
}

impl Inline {
    pub(crate) fn new<'a>(pieces: impl Iterator<Item = &'a [u8]>) -> Result<Self> {
        let mut elements = [Element::default(); MAX_INLINE_ELEMENTS];
        let mut filled = 0usize;
        for piece in pieces {
            let end = filled.saturating_add(piece.len());
            let room = elements.as_mut_bytes().get_mut(filled..end);
            room.ok_or(EINVAL)?.copy_from_slice(piece);
            filled = end;
        }
        let len = filled.div_ceil(ELEMENT_SIZE);
        Ok(Self { elements, len })
    }
}

/// What follows the header of a send WQE.
pub(crate) trait Payload: Wqe {
    const IS_INLINE: bool;
}

impl Payload for Inline {
    const IS_INLINE: bool = true;
}

impl Wqe for Inline {
    fn size(&self) -> u8 {
        self.len as u8
    }

    /// The firmware reads the data as big-endian words.
    fn write(&self, put: impl FnMut(Element)) {
        let used = self.elements.iter().take(self.len);
        used.map(|words| words.map(u64::swap_bytes)).for_each(put);
    }
}

/// The SGEs of a send WQE, of which the QP has allowed that many.
pub(crate) struct SgeList<'a>(pub(crate) &'a [Sge]);

impl Payload for SgeList<'_> {
    const IS_INLINE: bool = false;
}

impl Wqe for SgeList<'_> {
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

/// A WQE for a send queue.
pub(crate) struct SendWqe<P> {
    head: WqeHeader,
    payload: P,
}

impl<P: Payload> SendWqe<P> {
    /// The WQE that follows one of `previous_size` elements.
    #[inline(always)]
    pub(crate) fn new(head: WqeHeader, payload: P, flags: SendFlags, previous_size: u8) -> Self {
        let mut entry = Self { head, payload };
        let has_inline = P::IS_INLINE && entry.payload.size() != 0;
        entry.head.amend(RdmaSqSendWqe1st {
            flags: RDMA_SQ_COMMON_WQE_COMP_FLG.flag(flags.contains(SendFlags::SIGNALED))
                | RDMA_SQ_COMMON_WQE_RD_FENCE_FLG.flag(flags.contains(SendFlags::FENCE))
                | RDMA_SQ_COMMON_WQE_SE_FLG.flag(flags.contains(SendFlags::SOLICITED))
                | RDMA_SQ_COMMON_WQE_INLINE_FLG.flag(has_inline),
            wqe_size: entry.size(),
            prev_wqe_size: previous_size,
            ..Default::default()
        });
        entry
    }
}

impl<P: Payload> Wqe for SendWqe<P> {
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
pub(crate) struct ReceiveWqe<'a>(&'a [Sge]);

impl<'a> ReceiveWqe<'a> {
    pub(crate) fn new(sges: &'a [Sge]) -> Self {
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
pub(crate) struct SrqWqe<'a> {
    pub(crate) tag: u64,
    pub(crate) sges: &'a [Sge],
}

impl Wqe for SrqWqe<'_> {
    fn size(&self) -> u8 {
        (self.sges.len() as u8).wrapping_add(1)
    }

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

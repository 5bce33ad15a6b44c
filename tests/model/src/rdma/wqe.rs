// SPDX-License-Identifier: GPL-2.0-only

//! The format of a send queue's work queue entries (WQEs).

use qed_hsi::queue::*;
use qed_hsi::rdma::RDMA_MAX_SGE_PER_SQ_WQE;
use qed_hsi::roce::ROCE_REQ_MAX_INLINE_DATA_SIZE;
use zerocopy::FromBytes;

use super::mr::{Access, Allowed, Mapping, Sge, Window};
use crate::chip::PAGE_SIZE;

/// Work queues are rings of these.
pub type Element = [u8; 16];

/// What a send carries besides its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extra {
    None,
    Immediate(u32),
    Invalidate(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomic {
    CompareSwap { compare: u64, swap: u64 },
    FetchAdd(u64),
}

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Send(Extra),
    Write {
        target: Sge,
        immediate: Option<u32>,
    },
    /// With `invalidate`, the key of the first SGE ends with the read.
    Read {
        source: Sge,
        invalidate: bool,
    },
    Atomic {
        target: Sge,
        atomic: Atomic,
    },
    Invalidate(u32),
    FastRegister {
        key: u32,
        mapping: Mapping,
    },
    Bind {
        key: u32,
        window: Window,
    },
    /// Fails when its turn comes.
    Malformed,
}

#[derive(Clone, Debug)]
pub enum Data {
    Inline(Vec<u8>),
    List(Vec<Sge>),
}

impl Data {
    pub fn length(&self) -> u64 {
        match self {
            Self::Inline(bytes) => bytes.len() as u64,
            Self::List(sges) => total_length(sges),
        }
    }

    pub fn sges(&self) -> &[Sge] {
        match self {
            Self::Inline(_) => &[],
            Self::List(sges) => sges,
        }
    }
}

pub fn total_length(sges: &[Sge]) -> u64 {
    sges.iter().map(|sge| u64::from(sge.length)).sum()
}

#[derive(Clone, Debug)]
pub struct Wqe {
    pub operation: Operation,
    pub data: Data,
    pub signalled: bool,
    pub solicited: bool,
    /// Waits for earlier reads and atomics.
    pub fenced: bool,
    pub xrc_srq: u32,
    /// The WQE as it stood in the ring.
    pub elements: Vec<u8>,
}

type Parsed<T> = Result<T, &'static str>;

impl Wqe {
    pub fn malformed() -> Self {
        Self {
            operation: Operation::Malformed,
            data: Data::List(Vec::new()),
            signalled: true,
            solicited: false,
            fenced: false,
            xrc_srq: 0,
            elements: Vec::new(),
        }
    }

    pub fn parse(elements: Vec<u8>) -> Parsed<Self> {
        let (first, _) = split::<RdmaSqSendWqe1st>(&elements)?;
        let (operation, data) = operation(&first, &elements)?;
        Ok(Self {
            operation,
            data,
            signalled: RDMA_SQ_COMMON_WQE_COMP_FLG.is_set(first.flags),
            solicited: RDMA_SQ_COMMON_WQE_SE_FLG.is_set(first.flags),
            fenced: RDMA_SQ_COMMON_WQE_RD_FENCE_FLG.is_set(first.flags),
            xrc_srq: first.xrc_srq.get(),
            elements,
        })
    }
}

fn split<T: FromBytes>(bytes: &[u8]) -> Parsed<(T, &[u8])> {
    T::read_from_prefix(bytes).map_err(|_| "it is too short for its type")
}

fn exactly<T: FromBytes>(bytes: &[u8]) -> Parsed<T> {
    T::read_from_bytes(bytes).map_err(|_| "its size does not fit its type")
}

fn operation(first: &RdmaSqSendWqe1st, elements: &[u8]) -> Parsed<(Operation, Data)> {
    let word = first.inv_key_or_imm_data.get();
    let send = |extra| {
        let (_, rest) = split::<RdmaSqSendWqe>(elements)?;
        Ok((Operation::Send(extra), data(first, rest)?))
    };
    let remote = || -> Parsed<(Sge, Data)> {
        let (wqe, rest) = split::<RdmaSqRdmaWqe>(elements)?;
        let range = Sge {
            address: wqe.remote_va.get(),
            length: wqe.length.get(),
            key: wqe.r_key.get(),
        };
        Ok((range, data(first, rest)?))
    };
    let write =
        |immediate| remote().map(|(target, data)| (Operation::Write { target, immediate }, data));
    let no_data = Data::List(Vec::new());
    match first.req_type {
        RDMA_SQ_REQ_TYPE_SEND => send(Extra::None),
        RDMA_SQ_REQ_TYPE_SEND_WITH_IMM => send(Extra::Immediate(word)),
        RDMA_SQ_REQ_TYPE_SEND_WITH_INVALIDATE => send(Extra::Invalidate(word)),
        RDMA_SQ_REQ_TYPE_RDMA_WR => write(None),
        RDMA_SQ_REQ_TYPE_RDMA_WR_WITH_IMM => write(Some(word)),
        RDMA_SQ_REQ_TYPE_RDMA_RD => match remote()? {
            (_, Data::Inline(_)) => Err("a read cannot be inline"),
            (source, data) => {
                let invalidate = RDMA_SQ_RDMA_WQE_READ_INV_FLG.is_set(first.flags);
                Ok((Operation::Read { source, invalidate }, data))
            }
        },
        RDMA_SQ_REQ_TYPE_ATOMIC_CMP_AND_SWAP | RDMA_SQ_REQ_TYPE_ATOMIC_ADD => atomic(elements),
        RDMA_SQ_REQ_TYPE_LOCAL_INVALIDATE => {
            let wqe: RdmaSqLocalInvWqe = exactly(elements)?;
            Ok((Operation::Invalidate(wqe.inv_l_key.get()), no_data))
        }
        RDMA_SQ_REQ_TYPE_FAST_MR => Ok((fast_register(&exactly(elements)?), no_data)),
        RDMA_SQ_REQ_TYPE_BIND => Ok((bind(&exactly(elements)?), no_data)),
        _ => Err("its type is unknown"),
    }
}

fn data(first: &RdmaSqSendWqe1st, rest: &[u8]) -> Parsed<Data> {
    let length = first.length.get();
    if RDMA_SQ_COMMON_WQE_INLINE_FLG.is_set(first.flags) {
        let room = (length as usize).next_multiple_of(size_of::<Element>());
        if length > ROCE_REQ_MAX_INLINE_DATA_SIZE || room != rest.len() {
            return Err("its inline data does not match its size");
        }
        let mut bytes = swap_words(rest);
        bytes.truncate(length as usize);
        return Ok(Data::Inline(bytes));
    }
    let list = sges(rest)?;
    if total_length(&list) != u64::from(length) {
        return Err("its length is not the sum of its SGEs");
    }
    Ok(Data::List(list))
}

fn sges(bytes: &[u8]) -> Parsed<Vec<Sge>> {
    let list = <[RdmaSqSge]>::ref_from_bytes(bytes).ok();
    let list = list.filter(|list| list.len() <= RDMA_MAX_SGE_PER_SQ_WQE as usize);
    let sge = |sge: &RdmaSqSge| Sge {
        address: sge.addr.get(),
        length: sge.length.get(),
        key: sge.l_key.get(),
    };
    Ok(list
        .ok_or("it has too many SGEs")?
        .iter()
        .map(sge)
        .collect())
}

fn atomic(elements: &[u8]) -> Parsed<(Operation, Data)> {
    let (wqe, rest) = split::<RdmaSqAtomicWqe>(elements)?;
    let (compare, swap) = (wqe.cmp_data.get(), wqe.swap_data.get());
    let atomic = match wqe.req_type {
        RDMA_SQ_REQ_TYPE_ATOMIC_ADD => Atomic::FetchAdd(swap),
        _ => Atomic::CompareSwap { compare, swap },
    };
    let target = Sge {
        address: wqe.remote_va.get(),
        length: 8,
        key: wqe.r_key.get(),
    };
    if rest.len() != size_of::<RdmaSqSge>() {
        return Err("an atomic has exactly one SGE");
    }
    Ok((
        Operation::Atomic { target, atomic },
        Data::List(sges(rest)?),
    ))
}

fn fast_register(wqe: &RdmaSqFmrWqe) -> Operation {
    let rights = [
        (Access::LocalRead, RDMA_SQ_FMR_WQE_LOCAL_READ),
        (Access::LocalWrite, RDMA_SQ_FMR_WQE_LOCAL_WRITE),
        (Access::RemoteRead, RDMA_SQ_FMR_WQE_REMOTE_READ),
        (Access::RemoteWrite, RDMA_SQ_FMR_WQE_REMOTE_WRITE),
        (Access::Atomic, RDMA_SQ_FMR_WQE_ENABLE_ATOMIC),
    ];
    let mapping = Mapping {
        allowed: Allowed::new(
            rights.map(|(access, field)| (access, field.is_set(wqe.access_ctrl))),
        ),
        start: wqe.addr.get(),
        length: (u64::from(wqe.length_hi) << 32) | u64::from(wqe.length_lo.get()),
        page_size: PAGE_SIZE << RDMA_SQ_FMR_WQE_PAGE_SIZE_LOG.get(wqe.fmr_ctrl),
        pbl: wqe.pbl_addr.get(),
    };
    let key = wqe.l_key.get();
    Operation::FastRegister { key, mapping }
}

fn bind(wqe: &RdmaSqBindWqe) -> Operation {
    let rights = [
        (Access::RemoteRead, RDMA_SQ_BIND_WQE_REMOTE_READ),
        (Access::RemoteWrite, RDMA_SQ_BIND_WQE_REMOTE_WRITE),
        (Access::Atomic, RDMA_SQ_BIND_WQE_ENABLE_ATOMIC),
    ];
    let window = Window {
        allowed: Allowed::new(
            rights.map(|(access, field)| (access, field.is_set(wqe.access_ctrl))),
        ),
        start: wqe.addr.get(),
        length: (u64::from(wqe.length_hi) << 32) | u64::from(wqe.length_lo.get()),
        parent: wqe.parent_l_key.get(),
    };
    let key = wqe.l_key.get();
    Operation::Bind { key, window }
}

/// Reverses each group of eight bytes, as the host does to inline data.
pub fn swap_words(bytes: &[u8]) -> Vec<u8> {
    (bytes.chunks(8).flat_map(|word| word.iter().rev().copied())).collect()
}

// SPDX-License-Identifier: GPL-2.0-only

//! An LL2 queue that sends out of the very buffers that it receives into.
//!
//! Buffers are counted: a received frame holds its buffer once, each packet in flight holds those
//! that it uses, and the last release posts the buffer again.

use super::{
    proto::{
        aligner::{AlignerIo, Piece, BUFFER_SIZE, LARGE_SIZE, MAX_FPDU},
        buffer_refs::BufferRefs,
    },
    MAX_MSS,
};
use crate::{
    function::Function,
    ll2::{self, Completion, Destination, Frame, Packet, Role, Rx, Tx},
};
use kbase::{
    dma::{Coherent, Domain},
    fifo::Fifo,
    work::Work,
};
use kernel::{prelude::*, sync::Arc};
use qed_hsi::{
    ll2::{CORE_TX_BD_DATA_IP_CSUM, CORE_TX_BD_DATA_IP_LEN, CORE_TX_BD_DATA_L4_CSUM},
    spq::{IWARP_LL2_ALIGNED_RIGHT_TRIMMED_TX_QUEUE, IWARP_LL2_ALIGNED_TX_QUEUE},
};
use qed_ops::Fragment;

/// IP and TCP headers, full of options.
const HEADERS: u16 = 120;
/// It leaves room for the Ethernet header and the placement offset. As it is above the largest
/// MSS, the queues suit every MTU of the port.
const MTU: u16 = BUFFER_SIZE - 256 + HEADERS;
const _: () = assert!(MTU >= MAX_MSS + HEADERS);
/// Buffers are carved from blocks that the page allocator still finds cheap.
const PER_BLOCK: u16 = 32 * 1024 / BUFFER_SIZE;
const MAX_PIECES: usize = 3;
const TX_FRAGMENTS: usize = 1023;

/// The buffers, by number: those for receiving, and then the large ones.
struct Memory {
    dma: Domain,
    count: u16,
    blocks: KVec<Coherent>,
    /// Made as they are needed, for FPDUs beyond our MSS, or for very many unfinished ones.
    large: KVVec<Coherent>,
}

impl Memory {
    fn new(dma: &Domain, count: u16) -> Result<Self> {
        let mut blocks = KVec::new();
        for _ in 0..count.div_ceil(PER_BLOCK) {
            blocks.push(dma.alloc((PER_BLOCK * BUFFER_SIZE).into())?, GFP_KERNEL)?;
        }
        Ok(Self {
            dma: dma.clone(),
            count,
            blocks,
            large: KVVec::new(),
        })
    }

    fn add_large(&mut self) -> Result {
        let large = self.dma.alloc(LARGE_SIZE.into())?;
        Ok(self.large.push(large, GFP_KERNEL)?)
    }

    fn locate(&self, buffer: u16, offset: u16) -> Option<(&Coherent, usize)> {
        if let Some(index) = buffer.checked_sub(self.count) {
            return Some((self.large.get(usize::from(index))?, offset.into()));
        }
        let start = usize::from(buffer % PER_BLOCK * BUFFER_SIZE);
        let block = self.blocks.get(usize::from(buffer / PER_BLOCK))?;
        Some((block, start + usize::from(offset)))
    }

    fn read<'a>(&self, piece: Piece, space: &'a mut [u8]) -> Option<&'a [u8]> {
        let length = space.len().min(piece.length.into());
        let space = space.get_mut(..length)?;
        let (block, at) = self.locate(piece.buffer, piece.offset)?;
        block.read_bytes(at, space).ok()?;
        Some(space)
    }
}

/// A running queue with its buffers.
pub(super) struct Ll2Loopback {
    ll2: ll2::Connection<Memory>,
    rx: Rx,
    tx: Tx,
    pub(super) refs: BufferRefs,
    /// The buffers of each packet in flight.
    sent: Fifo<[Option<u16>; MAX_PIECES]>,
    scratch: KVVec<u8>,
}

impl Ll2Loopback {
    /// Opens the queue with `count` buffers. Its progress triggers `work`.
    ///
    /// It is boxed because its callers are deep in a probe, and would keep several copies.
    pub(super) fn open(
        function: &Arc<Function>,
        role: Role,
        count: u16,
        work: &Work,
    ) -> Result<KBox<Self>> {
        let place = KBox::new_uninit(GFP_KERNEL)?;
        let memory = Memory::new(&function.hw.dma, count)?;
        let refs = BufferRefs::new(count)?;
        let sent = Fifo::new(TX_FRAGMENTS)?;
        let scratch = KVVec::from_elem(0, BUFFER_SIZE.into(), GFP_KERNEL)?;
        let work = work.clone();
        let progress = Arc::new(move || work.schedule(), GFP_KERNEL)?;
        let spec = ll2::Spec {
            role,
            mtu: MTU,
            tx_mtu: if role == Role::Unaligned {
                MAX_FPDU + HEADERS
            } else {
                MTU
            },
            rx_buffers: count.into(),
            tx_fragments: TX_FRAGMENTS,
            received: progress.clone(),
            sent: progress,
        };
        let (ll2, rx, tx) = ll2::open(function, spec, memory)?;
        let queue = Self {
            ll2,
            rx,
            tx,
            refs,
            sent,
            scratch,
        };
        let mut queue = KBox::write(place, queue);
        (0..count).for_each(|buffer| queue.release(buffer));
        queue.commit();
        Ok(queue)
    }

    /// Takes the next completion. A frame holds its buffer, and lies within it.
    pub(super) fn poll(&mut self) -> Option<Completion> {
        let mut completion = self.rx.poll()?;
        if let Completion::Frame(frame) = &mut completion {
            self.hold(frame.buffer);
            if piece_of(frame).end() > BUFFER_SIZE {
                (frame.length, frame.damaged) = (0, true);
            }
        }
        Some(completion)
    }

    /// Releases the buffers of the packets that have gone.
    pub(super) fn reclaim(&mut self) {
        while self.tx.poll() {
            let buffers = self.sent.pop_front().unwrap_or_default();
            buffers.into_iter().flatten().for_each(|b| self.release(b));
        }
    }

    /// Tells the device of the buffers and packets added since the last time.
    pub(super) fn commit(&mut self) {
        self.tx.commit();
        self.rx.commit();
    }

    /// Loops a packet back to the firmware. Without room it is dropped.
    pub(super) fn send(&mut self, pieces: &[Piece], tag: u8, offloads: u16, header_length: u16) {
        let slots: [_; MAX_PIECES] = core::array::from_fn(|index| pieces.get(index).copied());
        let fragments = slots.map(|piece| self.fragment(piece.unwrap_or_default()));
        let Some((&first, rest)) = fragments.get(..pieces.len()).and_then(<[_]>::split_first)
        else {
            return;
        };
        let packet = Packet {
            first,
            rest,
            destination: Destination::Loopback(tag),
            offloads,
            header_length,
        };
        if self.has_room() && self.tx.push(&packet).is_ok() {
            let _ = self
                .sent
                .push(slots.map(|piece| piece.map(|piece| piece.buffer)));
            pieces.iter().for_each(|piece| self.hold(piece.buffer));
        }
    }

    /// Copies out as much of `piece` as fits in `space`.
    pub(super) fn read<'a>(&self, piece: Piece, space: &'a mut [u8]) -> &'a [u8] {
        self.memory().read(piece, space).unwrap_or_default()
    }

    fn memory(&self) -> &Memory {
        &self.ll2.kept.kept.0
    }

    fn fragment(&self, piece: Piece) -> Fragment {
        let place = self.memory().locate(piece.buffer, piece.offset);
        Fragment {
            address: place.map_or_else(Default::default, |(block, at)| block.addr().offset(at)),
            length: piece.length,
        }
    }

    fn send_aligned(&mut self, pieces: &[Piece], tag: u8) {
        let offloads = CORE_TX_BD_DATA_IP_CSUM.flag(true)
            | CORE_TX_BD_DATA_L4_CSUM.flag(true)
            | CORE_TX_BD_DATA_IP_LEN.flag(true);
        let header_length = pieces.first().map_or(0, |header| header.length);
        self.send(pieces, tag, offloads, header_length);
    }
}

impl AlignerIo for Ll2Loopback {
    fn first_byte(&self, piece: Piece) -> u8 {
        self.read(piece, &mut [0]).first().copied().unwrap_or(0)
    }

    fn copy(&mut self, from: Piece, buffer: u16, offset: u16) {
        let memory = &self.ll2.kept.kept.0;
        let bytes = memory.read(from, &mut self.scratch);
        let target = memory.locate(buffer, offset);
        let written = bytes
            .zip(target)
            .map(|(bytes, (block, at))| block.write_bytes(at, bytes));
        kbase::log::warn_on(written != Some(Ok(())));
    }

    fn size(&self, buffer: u16) -> u16 {
        if buffer < self.memory().count {
            BUFFER_SIZE
        } else {
            LARGE_SIZE
        }
    }

    fn take_large(&mut self) -> Option<u16> {
        self.refs
            .take_large(|| self.ll2.kept.kept.0.add_large())
            .ok()
    }

    fn is_short(&self) -> bool {
        self.refs.is_short()
    }

    fn hold(&mut self, buffer: u16) {
        self.refs.hold(buffer);
    }

    fn release(&mut self, buffer: u16) {
        let is_due_back = self.refs.release(buffer);
        kbase::log::warn_on(is_due_back.is_err());
        if is_due_back == Ok(true) {
            let whole = self.fragment(Piece {
                buffer,
                offset: 0,
                length: BUFFER_SIZE,
            });
            // The ring has a place for every buffer.
            kbase::log::warn_on(self.rx.post(whole, buffer).is_err());
        }
    }

    fn has_room(&self) -> bool {
        self.sent.room() > 0 && self.tx.room() >= MAX_PIECES
    }

    fn send_fpdu(&mut self, pieces: &[Piece]) {
        self.send_aligned(pieces, IWARP_LL2_ALIGNED_TX_QUEUE);
    }

    fn send_edge(&mut self, header: Piece) {
        self.send_aligned(&[header], IWARP_LL2_ALIGNED_RIGHT_TRIMMED_TX_QUEUE);
    }
}

/// Where a received frame lies.
pub(super) fn piece_of(frame: &Frame) -> Piece {
    Piece {
        buffer: frame.buffer,
        offset: frame.offset.into(),
        length: frame.length,
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! The aligner, on a queue that reads each packet as late as it can.

use crate::aligner::{AlignerIo, Piece, Progress, Segment, Stream, BUFFER_SIZE, LARGE_SIZE};
use crate::{buffer_refs::BufferRefs, prelude::ENOMEM};
use fastrand::Rng;
use std::collections::{BTreeSet, VecDeque};

pub const LONGEST_PAYLOAD: usize = 4120;
pub const CONNECTIONS: usize = 3;
const RING: usize = 3;
const HEADER: u16 = 66;

pub struct Adapter {
    receive_buffers: usize,
    memory: Vec<Vec<u8>>,
    /// The references to each buffer. One with none belongs to the device.
    refs: Vec<u32>,
    /// The driver's own count of those references, on which the aligner decides.
    account: BufferRefs,
    ring: VecDeque<Vec<Piece>>,
    pub fpdus: [Vec<Vec<u8>>; CONNECTIONS],
    pub out_of_memory: bool,
    pub cases: BTreeSet<&'static str>,
}

impl Adapter {
    fn new(receive_buffers: u16) -> Self {
        let mut adapter = Self {
            receive_buffers: receive_buffers.into(),
            memory: vec![vec![0; BUFFER_SIZE.into()]; receive_buffers.into()],
            refs: vec![1; receive_buffers.into()],
            account: BufferRefs::new(receive_buffers).unwrap(),
            ring: VecDeque::new(),
            fpdus: Default::default(),
            out_of_memory: false,
            cases: BTreeSet::new(),
        };
        (0..receive_buffers).for_each(|buffer| adapter.release(buffer));
        adapter
    }

    fn read(&self, piece: Piece) -> &[u8] {
        let buffer = usize::from(piece.buffer);
        assert_ne!(self.refs[buffer], 0, "used after its return");
        &self.memory[buffer][piece.offset.into()..piece.end().into()]
    }

    fn send(&mut self, case: &'static str, pieces: &[Piece]) {
        assert!(self.has_room());
        self.cases.insert(case);
        pieces.iter().for_each(|piece| self.hold(piece.buffer));
        self.ring.push_back(pieces.to_vec());
    }

    /// Reads one packet. Its header is filled with its connection's number.
    fn complete(&mut self) -> bool {
        let Some(pieces) = self.ring.pop_front() else {
            return false;
        };
        let bytes: Vec<u8> = pieces.iter().flat_map(|p| self.read(*p)).copied().collect();
        let (header, fpdu) = bytes.split_at(pieces[0].length.into());
        assert_eq!(header, [header[0]; HEADER as usize]);
        if !fpdu.is_empty() {
            self.fpdus[usize::from(header[0])].push(fpdu.to_vec());
        }
        pieces.iter().for_each(|piece| self.release(piece.buffer));
        true
    }

    fn take_buffer(&mut self) -> u16 {
        loop {
            if let Some(buffer) = (0..self.receive_buffers).find(|&buffer| self.refs[buffer] == 0) {
                self.refs[buffer] = 1;
                self.account.hold(buffer as u16);
                return buffer as u16;
            }
            assert!(self.complete(), "every buffer is stuck");
        }
    }
}

impl AlignerIo for Adapter {
    fn first_byte(&self, piece: Piece) -> u8 {
        self.read(piece)[0]
    }

    fn copy(&mut self, from: Piece, buffer: u16, offset: u16) {
        assert_ne!(
            self.refs[usize::from(buffer)],
            0,
            "written after its return"
        );
        let case = if from.buffer == buffer {
            "moved"
        } else {
            "gathered"
        };
        self.cases.insert(case);
        let bytes = self.read(from).to_vec();
        self.memory[usize::from(buffer)][offset.into()..][..bytes.len()].copy_from_slice(&bytes);
    }

    fn size(&self, buffer: u16) -> u16 {
        self.memory[usize::from(buffer)].len() as u16
    }

    fn take_large(&mut self) -> Option<u16> {
        let make = || {
            if self.out_of_memory {
                return Err(ENOMEM);
            }
            let large = &self.refs[self.receive_buffers..];
            assert!(!large.contains(&0), "made while one is free");
            self.memory.push(vec![0xcc; LARGE_SIZE.into()]);
            self.refs.push(0);
            Ok(())
        };
        let buffer = self.account.take_large(make).ok()?;
        self.cases.insert("large");
        let refs = &mut self.refs[usize::from(buffer)];
        assert_eq!(*refs, 0, "taken twice");
        *refs = 1;
        Some(buffer)
    }

    fn is_short(&self) -> bool {
        self.account.is_short()
    }

    fn hold(&mut self, buffer: u16) {
        let refs = &mut self.refs[usize::from(buffer)];
        assert_ne!(*refs, 0, "held after its return");
        *refs += 1;
        self.account.hold(buffer);
    }

    fn release(&mut self, buffer: u16) {
        let refs = &mut self.refs[usize::from(buffer)];
        *refs = refs.checked_sub(1).expect("returned twice");
        let is_due_back = *refs == 0 && usize::from(buffer) < self.receive_buffers;
        assert_eq!(self.account.release(buffer), Ok(is_due_back));
        let held = self.refs.iter().filter(|&&holds| holds > 0);
        assert_eq!(self.account.held(), held.count());
    }

    fn has_room(&self) -> bool {
        self.ring.len() < RING
    }

    fn send_fpdu(&mut self, pieces: &[Piece]) {
        let case = match pieces {
            [_, _] => "packed",
            [_, start, _] if start.length == 1 => "split length",
            [_, _, end] if end.length < 4 => "split CRC",
            _ => "unaligned",
        };
        self.send(case, pieces);
    }

    fn send_edge(&mut self, header: Piece) {
        self.send("right edge", &[header]);
    }
}

pub struct Rig {
    pub adapter: Adapter,
    streams: [Stream; CONNECTIONS],
    pub ended: Vec<usize>,
}

impl Rig {
    pub fn new() -> Self {
        Self::with_buffers(12)
    }

    pub fn with_buffers(receive_buffers: u16) -> Self {
        Self {
            adapter: Adapter::new(receive_buffers),
            streams: Default::default(),
            ended: Vec::new(),
        }
    }

    pub fn deliver(&mut self, rng: &mut Rng, connection: usize, payload: &[u8]) {
        let adapter = &mut self.adapter;
        let buffer = adapter.take_buffer();
        let (offset, placed) = (rng.u16(..8), rng.u16(..3) * 8);
        let header = [connection as u8; HEADER as usize];
        let bytes = [&header, &vec![0xee; placed.into()][..], payload].concat();
        let memory = &mut adapter.memory[usize::from(buffer)];
        memory.fill(0xdd);
        memory[offset.into()..][..bytes.len()].copy_from_slice(&bytes);
        let frame = Piece {
            buffer,
            offset,
            length: bytes.len() as u16,
        };
        let (header, rest) = frame.split(HEADER).unwrap();
        let mut segment = Segment {
            header,
            data: rest.split(placed).unwrap().1,
            right_edge: rng.u8(..8) == 0,
        };
        loop {
            match self.streams[connection].feed(&mut segment, adapter) {
                Progress::Done => break,
                Progress::TooLong(_) => self.ended.push(connection),
                Progress::Blocked => {
                    adapter.cases.insert("full ring");
                    assert!(adapter.complete());
                }
            }
        }
        adapter.release(buffer);
        while rng.bool() && adapter.complete() {}
    }

    pub fn flush_all(&mut self) {
        for stream in &mut self.streams {
            stream.reset(&mut self.adapter);
        }
    }

    pub fn expect_all_buffers_back(&mut self) {
        while self.adapter.complete() {}
        assert!(self.adapter.refs.iter().all(|refs| *refs == 0));
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! Cuts a TCP stream into FPDUs, MPA's frames (RFC 5044), since the firmware needs one in each
//! packet. Free of I/O.
//!
//! An FPDU that lies in one or two segments goes back from where it is. One over more segments is
//! gathered as they come, so a connection never keeps more than one buffer. That is one of
//! the receive buffers, unless the FPDU outgrows them or they run short.

#![deny(clippy::arithmetic_side_effects)]

/// The size of a receive buffer.
pub(crate) const BUFFER_SIZE: u16 = 4608;
/// The largest FPDU, with its length, padding and CRC: more than a jumbo frame's segment holds.
pub(crate) const MAX_FPDU: u16 = 9216;
/// The size of a buffer that holds any FPDU behind any header.
pub(crate) const LARGE_SIZE: u16 = MAX_FPDU + 256;

/// Bytes within a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Piece {
    pub(crate) buffer: u16,
    pub(crate) offset: u16,
    pub(crate) length: u16,
}

impl Piece {
    pub(crate) fn end(self) -> u16 {
        self.offset.saturating_add(self.length)
    }

    /// The first `length` bytes and the rest, if there are that many.
    pub(crate) fn split(self, length: u16) -> Option<(Self, Self)> {
        let rest = Self {
            buffer: self.buffer,
            offset: self.offset.checked_add(length)?,
            length: self.length.checked_sub(length)?,
        };
        Some((Self { length, ..self }, rest))
    }
}

/// The buffers, and the way back to the firmware.
pub(crate) trait AlignerIo {
    /// The first byte of `piece`.
    fn first_byte(&self, piece: Piece) -> u8;
    /// Copies `from` to `offset` in `buffer`. The two may overlap.
    fn copy(&mut self, from: Piece, buffer: u16, offset: u16);
    fn size(&self, buffer: u16) -> u16;
    /// A buffer of [`LARGE_SIZE`], held once, if there is memory for it.
    fn take_large(&mut self) -> Option<u16>;
    /// Whether the device needs every receive buffer back. It takes one to finish any FPDU.
    fn is_short(&self) -> bool;
    /// Keeps a buffer from the device until a matching [`AlignerIo::release`].
    fn hold(&mut self, buffer: u16);
    fn release(&mut self, buffer: u16);
    /// Whether one more packet can be sent.
    fn has_room(&self) -> bool;
    /// Sends a header and the one or two pieces of an FPDU, and holds them until they are gone.
    fn send_fpdu(&mut self, pieces: &[Piece]);
    /// Sends a bare header, which makes the firmware open its TCP window for the rest of an FPDU.
    fn send_edge(&mut self, header: Piece);
}

/// A received segment. The caller holds its buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Segment {
    /// Everything before the TCP payload; at most 255 bytes.
    pub(crate) header: Piece,
    /// The payload that is still unread.
    pub(crate) data: Piece,
    /// Whether it fills the receive window.
    pub(crate) right_edge: bool,
}

/// How far a segment got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    Done,
    /// Feed the segment again when the queue has room.
    Blocked,
    /// An FPDU has this many bytes, which is more than [`MAX_FPDU`] or than there is memory for.
    /// The rest of the stream will be discarded.
    TooLong(u32),
}

/// Where a connection's stream stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Stream {
    #[default]
    Aligned,
    /// The start of an FPDU and the header that it came under, in one held buffer.
    Partial {
        header: Piece,
        data: Piece,
    },
    Broken,
}

impl Stream {
    /// Sends the FPDUs that `segment` completes, and keeps what is left of it.
    pub(crate) fn feed(&mut self, segment: &mut Segment, io: &mut impl AlignerIo) -> Progress {
        while segment.data.length > 0 {
            let (header, start) = match *self {
                Stream::Broken => return Progress::Done,
                _ if !io.has_room() => return Progress::Blocked,
                Stream::Aligned => (segment.header, Piece::default()),
                Stream::Partial { header, data } => (header, data),
            };
            let length = fpdu_length(start, segment.data, io);
            if let Some(length) = length.filter(|&length| length > MAX_FPDU.into()) {
                return self.give_up(length, io);
            }
            let missing = length.map(|length| (length as u16).saturating_sub(start.length));
            let Some((end, rest)) = missing.and_then(|missing| segment.data.split(missing)) else {
                let Some(header) = self.keep(segment, io) else {
                    return self.give_up(length.unwrap_or(0), io);
                };
                if segment.right_edge {
                    io.send_edge(header);
                }
                segment.data.length = 0;
                break;
            };
            if start.length == 0 {
                io.send_fpdu(&[header, end]);
            } else {
                io.send_fpdu(&[header, start, end]);
            }
            self.reset(io);
            segment.data = rest;
        }
        Progress::Done
    }

    /// Forgets the stream, as at the end of its connection.
    pub(crate) fn reset(&mut self, io: &mut impl AlignerIo) {
        if let Stream::Partial { data, .. } = core::mem::take(self) {
            io.release(data.buffer);
        }
    }

    /// Discards the rest of the stream.
    pub(crate) fn break_off(&mut self, io: &mut impl AlignerIo) {
        self.reset(io);
        *self = Stream::Broken;
    }

    fn give_up(&mut self, length: u32, io: &mut impl AlignerIo) -> Progress {
        self.break_off(io);
        Progress::TooLong(length)
    }

    /// Adds the rest of `segment` to an unfinished FPDU, and returns where its header now is.
    fn keep(&mut self, segment: &Segment, io: &mut impl AlignerIo) -> Option<Piece> {
        let more = segment.data;
        let Stream::Partial { header, data } = *self else {
            if io.is_short() {
                let buffer = io.take_large()?;
                return Some(self.gather(io, buffer, segment.header, Piece::default(), more));
            }
            io.hold(more.buffer);
            let header = segment.header;
            *self = Stream::Partial { header, data: more };
            return Some(header);
        };
        let length = data.length.saturating_add(more.length);
        if data.offset.saturating_add(length) <= io.size(data.buffer) {
            io.copy(more, data.buffer, data.end());
            let data = Piece { length, ..data };
            *self = Stream::Partial { header, data };
            return Some(header);
        }
        // Earlier FPDUs may still be leaving the old buffer, so start over in another.
        let buffer = if header.length.saturating_add(length) <= BUFFER_SIZE {
            io.hold(more.buffer);
            more.buffer
        } else {
            io.take_large()?
        };
        let header = self.gather(io, buffer, header, data, more);
        io.release(data.buffer);
        Some(header)
    }

    /// Moves the unfinished FPDU to `buffer`, where `more` may already lie. Returns its header
    /// there.
    fn gather(
        &mut self,
        io: &mut impl AlignerIo,
        buffer: u16,
        header: Piece,
        start: Piece,
        more: Piece,
    ) -> Piece {
        io.copy(more, buffer, header.length.saturating_add(start.length));
        if start.length > 0 {
            io.copy(start, buffer, header.length);
        }
        io.copy(header, buffer, 0);
        let at = |offset, length| Piece {
            buffer,
            offset,
            length,
        };
        let data = at(header.length, start.length.saturating_add(more.length));
        let header = at(0, header.length);
        *self = Stream::Partial { header, data };
        header
    }
}

/// The size of the FPDU whose bytes begin in `start` and go on in `more`, once two are there.
fn fpdu_length(start: Piece, more: Piece, io: &impl AlignerIo) -> Option<u32> {
    let byte = |piece: Piece, index| {
        let (_, rest) = piece.split(index)?;
        (rest.length > 0).then(|| io.first_byte(rest))
    };
    let nth = |index: u16| match index.checked_sub(start.length) {
        Some(index) => byte(more, index),
        None => byte(start, index),
    };
    let payload = u32::from(u16::from_be_bytes([nth(0)?, nth(1)?]));
    // The length field and the payload are padded to four bytes; then comes the CRC.
    payload
        .checked_add(2)?
        .checked_next_multiple_of(4)?
        .checked_add(4)
}

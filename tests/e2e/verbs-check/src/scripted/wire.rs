// SPDX-License-Identifier: GPL-2.0-only

//! MPA frames and FPDUs on a TCP socket (RFC 5040, 5041, 5044 and 6581).

use super::PeerSide;
use crate::endpoint::TIMEOUT;
use anyhow::{bail, ensure, Context, Result};
use socket2::SockRef;
use std::{
    io::{ErrorKind, Read, Write},
    net::{TcpListener, TcpStream},
    time::Duration,
};
use userverbs::Remote;

pub const REQUEST: &[u8; 16] = b"MPA ID Req Frame";
pub const REPLY: &[u8; 16] = b"MPA ID Rep Frame";
pub const MARKERS: u8 = 0x80;
pub const CRC: u8 = 0x40;
pub const REJECT: u8 = 0x20;
const ENHANCED: u8 = 0x10;

/// Bits beside the IRD.
pub const PEER_TO_PEER: u16 = 0x8000;
pub const BY_SEND: u16 = 0x4000;
/// Bits beside the ORD.
pub const BY_WRITE: u16 = 0x8000;
pub const BY_READ: u16 = 0x4000;

/// The length field, the header of a write, and the CRC.
pub const WRITE_OVERHEAD: usize = 20;
pub const NOWHERE: Remote = Remote { address: 0, key: 0 };

pub fn frame(key: &[u8; 16], flags: u8, revision: u8, data: &[u8]) -> Vec<u8> {
    let len = (data.len() as u16).to_be_bytes();
    [key, &[flags, revision][..], &len, data].concat()
}

/// A frame of revision 2. The private data starts with the IRD and ORD `words`.
pub fn enhanced(key: &[u8; 16], flags: u8, words: &[u16], data: &[u8]) -> Vec<u8> {
    let words = words.iter().flat_map(|word| word.to_be_bytes());
    let data: Vec<u8> = words.chain(data.iter().copied()).collect();
    frame(key, flags | ENHANCED, 2, &data)
}

pub fn fpdu(content: &[u8]) -> Vec<u8> {
    let mut bytes = [&(content.len() as u16).to_be_bytes(), content].concat();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes.extend(crc32c::crc32c(&bytes).to_le_bytes());
    bytes
}

fn tagged(opcode: u8, to: Remote, payload: &[u8]) -> Vec<u8> {
    let (key, address) = (to.key.to_be_bytes(), to.address.to_be_bytes());
    fpdu(&[&[0xc1, 0x40 | opcode][..], &key, &address, payload].concat())
}

fn untagged(opcode: u8, queue: u32, message: u32, payload: &[u8]) -> Vec<u8> {
    let words = [0, queue, message, 0].map(u32::to_be_bytes);
    fpdu(&[&[0x41, 0x40 | opcode], words.as_flattened(), payload].concat())
}

pub fn write(to: Remote, payload: &[u8]) -> Vec<u8> {
    tagged(0, to, payload)
}

pub fn empty_read_request() -> Vec<u8> {
    untagged(1, 1, 1, &[0; 28])
}

pub fn empty_read_response() -> Vec<u8> {
    tagged(2, NOWHERE, &[])
}

pub fn send(message: u32, payload: &[u8]) -> Vec<u8> {
    untagged(3, 0, message, payload)
}

/// It blames RDMAP's remote protection, for an invalid key.
pub fn terminate() -> Vec<u8> {
    untagged(7, 2, 1, &[1, 0, 0, 0])
}

fn is_closed(kind: ErrorKind) -> bool {
    matches!(kind, ErrorKind::ConnectionReset | ErrorKind::BrokenPipe)
}

/// Dropping it closes the connection.
pub struct Wire(TcpStream);

impl Wire {
    fn new(stream: TcpStream) -> Result<Self> {
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(TIMEOUT))?;
        Ok(Self(stream))
    }

    /// Connects after the next barrier.
    pub fn call(peer_side: &mut PeerSide<'_>) -> Result<Self> {
        peer_side.peer.sync()?;
        Self::call_now(peer_side)
    }

    pub fn call_now(peer_side: &PeerSide<'_>) -> Result<Self> {
        Self::new(TcpStream::connect(peer_side.remote)?)
    }

    /// Takes the call that follows the next barrier.
    pub fn answer(peer_side: &mut PeerSide<'_>) -> Result<Self> {
        let listener = TcpListener::bind(peer_side.local)?;
        peer_side.peer.sync()?;
        Self::new(listener.accept()?.0)
    }

    /// Sends as much as the device takes before it ends the connection.
    pub fn send(&mut self, bytes: &[u8]) -> Result<()> {
        match self.0.write_all(bytes) {
            Err(error) if !is_closed(error.kind()) => Err(error.into()),
            _ => Ok(()),
        }
    }

    pub fn expect(&mut self, wanted: &[u8]) -> Result<()> {
        let mut got = vec![0; wanted.len()];
        let waiting = || format!("waiting for {wanted:02x?}");
        self.0.read_exact(&mut got).with_context(waiting)?;
        ensure!(got == wanted, "expected {wanted:02x?}, got {got:02x?}");
        Ok(())
    }

    /// Waits for the device to end the connection, and gives what it sent until then.
    pub fn read_to_close(&mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        match self.0.read_to_end(&mut bytes) {
            Err(error) if !is_closed(error.kind()) => bail!("the connection stays open: {error}"),
            _ => Ok(bytes),
        }
    }

    /// Sends `bytes`, after which the device must end the connection.
    pub fn provoke(mut self, bytes: &[u8]) -> Result<()> {
        self.send(bytes)?;
        self.read_to_close().map(drop)
    }

    pub fn reset(self) -> Result<()> {
        Ok(SockRef::from(&self.0).set_linger(Some(Duration::ZERO))?)
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! What a peer sends to the iWARP host code.

use crate::aligner::MAX_FPDU;
use crate::aligner_rig::{Rig, CONNECTIONS, LONGEST_PAYLOAD};
use crate::any_frame::random_syn;
use crate::isles::{Isles, Placement};
use crate::mpa::{MpaParams, MAX_DATA};
use arbitrary::{Result, Unstructured};
use fastrand::Rng;
use std::iter;

/// What is accepted is a plain SYN, within the frame.
pub fn syn(input: &mut Unstructured<'_>) -> Result<usize> {
    let (mut headers, ..) = random_syn(&mut Rng::with_seed(input.arbitrary()?));
    let (cut, unseen): (Option<u8>, Option<u16>) = input.arbitrary()?;
    for (at, byte) in input.arbitrary::<Vec<(u8, u8)>>()? {
        let at = usize::from(at) % headers.len();
        headers[at] = byte;
    }
    headers.truncate(cut.map_or(usize::MAX, usize::from));
    let len = headers.len() + unseen.map_or(0, usize::from);
    let Some((syn, tcp)) = crate::syn::parse(&headers, len) else {
        return Ok(0);
    };
    assert_eq!(tcp.len(), usize::from(tcp[12] >> 4).max(5) * 4);
    assert_eq!(tcp[13] & 0x17, 0x02);
    assert_eq!(tcp[2..4], syn.local.port().to_be_bytes());
    assert_eq!(syn.local.is_ipv4(), syn.remote.is_ipv4());
    Ok(1)
}

/// MPA parameters survive the wire, and a reply asks for no more than the peer has offered.
pub fn mpa(input: &mut Unstructured<'_>) -> Result<usize> {
    let (enhanced, ird, ord): (bool, u8, u8) = input.arbitrary()?;
    let data = input.bytes(input.len())?;
    let header = if enhanced { 4 } else { 0 };
    let decoded = MpaParams::decode(enhanced, data);
    assert_eq!(decoded.is_some(), (header..=MAX_DATA).contains(&data.len()));
    let Some((peer, private)) = decoded else {
        return Ok(0);
    };
    assert_eq!(private, &data[header..]);
    let reply = peer.reply(ird.into(), ord.into());
    assert!(reply.ord <= peer.ird && reply.rtr & !peer.rtr == 0);
    for params in [peer, reply] {
        assert_eq!(params.encode().is_some(), enhanced);
        if let Some(bytes) = params.encode() {
            assert_eq!(MpaParams::decode(true, &bytes), Some((params, &[][..])));
        }
    }
    Ok(1)
}

/// The whole FPDUs of a stream, up to the first that is too long.
fn fpdus_of(mut stream: &[u8]) -> Vec<&[u8]> {
    let next = || {
        let ulpdu = u16::from_be_bytes(*stream.first_chunk()?);
        let len = (usize::from(ulpdu) + 2).next_multiple_of(4) + 4;
        let (fpdu, rest) = stream.split_at_checked(len)?;
        stream = rest;
        (len <= MAX_FPDU.into()).then_some(fpdu)
    };
    iter::from_fn(next).collect()
}

/// Any bytes in any segments give the FPDUs that they hold, and every buffer back.
pub fn aligner(input: &mut Unstructured<'_>) -> Result<usize> {
    let mut rng = Rng::with_seed(input.arbitrary()?);
    let mut rig = Rig::with_buffers(rng.u16(2..=12));
    let mut streams = <[Vec<u8>; CONNECTIONS]>::default();
    while !input.is_empty() {
        let connection = input.choose_index(CONNECTIONS)?;
        // A short input can stand for a long segment.
        let start: [u8; 8] = input.arbitrary()?;
        let len = input.int_in_range(1..=LONGEST_PAYLOAD)?;
        let filler = (0..=u8::MAX).cycle().map(|byte| byte % 31);
        let payload: Vec<_> = start.into_iter().chain(filler).take(len).collect();
        rig.deliver(&mut rng, connection, &payload);
        streams[connection].extend(payload);
    }
    rig.flush_all();
    rig.expect_all_buffers_back();
    for (sent, stream) in rig.adapter.fpdus.iter().zip(&streams) {
        assert!(*sent == fpdus_of(stream));
    }
    Ok(rig.adapter.fpdus.iter().map(Vec::len).sum())
}

/// Whatever the firmware asks for, each buffer comes back exactly once.
pub fn isles(input: &mut Unstructured<'_>) -> Result<usize> {
    const BUFFERS: u16 = 32;
    let mut isles = Isles::new(BUFFERS, CONNECTIONS).unwrap();
    let (mut free, mut placed) = (Vec::from_iter(0..BUFFERS), 0);
    while !input.is_empty() {
        // The last connection does not exist.
        let connection = input.int_in_range(0..=CONNECTIONS)?;
        let (verb, number): (u8, u8) = input.arbitrary()?;
        let placement = match verb % 8 {
            0 => Placement::InOrder,
            1 | 2 => Placement::New(number),
            3 => Placement::Right(number),
            4 => Placement::Left(number),
            5 => Placement::Join(number),
            6 => {
                isles.discard(connection, number, (verb / 8).into(), |b| free.push(b));
                continue;
            }
            _ => {
                free.extend(isles.pop_ready());
                continue;
            }
        };
        if let Some(&buffer) = free.last() {
            if isles.place(connection, placement, buffer).is_some() {
                free.pop();
                placed += 1;
            }
        }
    }
    for connection in 0..CONNECTIONS {
        isles.discard(connection, 1, usize::MAX, |b| free.push(b));
    }
    free.extend(iter::from_fn(|| isles.pop_ready()));
    free.sort_unstable();
    assert_eq!(free, Vec::from_iter(0..BUFFERS));
    Ok(placed)
}

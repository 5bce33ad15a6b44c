// SPDX-License-Identifier: GPL-2.0-only

//! The SYN parser, on good frames and on damaged ones.

use crate::syn::Syn;
#[cfg(test)]
use crate::{for_seeds, syn::parse};
use fastrand::Rng;
use std::net::{IpAddr, SocketAddr};

fn bytes<const N: usize>(rng: &mut Rng) -> [u8; N] {
    std::array::from_fn(|_| rng.u8(..))
}

/// A SYN with any addresses and options, and what the parser should return for it.
pub fn random_syn(rng: &mut Rng) -> (Vec<u8>, Syn, Vec<u8>) {
    let (local_mac, remote_mac) = (bytes(rng), bytes(rng));
    let vlan_tci = rng.bool().then(|| rng.u16(..));
    let mut frame = [local_mac, remote_mac].concat();
    if let Some(tci) = vlan_tci {
        frame.extend([[0x81, 0], tci.to_be_bytes()].concat());
    }

    let (local_port, remote_port, tcp_words) = (rng.u16(..), rng.u16(..), rng.u8(5..16));
    let mut tcp = [remote_port, local_port].map(u16::to_be_bytes).concat();
    tcp.extend(bytes::<8>(rng));
    // ECN's two flags are welcome on a SYN.
    tcp.extend([tcp_words << 4, 0x02 | (rng.u8(..4) << 6)]);
    tcp.resize(usize::from(tcp_words) * 4 + rng.usize(..30), 1);
    let tcp_len = tcp.len() as u16;

    let (remote, local): (IpAddr, IpAddr) = if rng.bool() {
        let (source, destination, words) = (bytes::<4>(rng), bytes::<4>(rng), rng.u8(5..16));
        frame.extend([0x08, 0, 0x40 | words, 0]);
        frame.extend((u16::from(words) * 4 + tcp_len).to_be_bytes());
        frame.extend([[0, 0, 0x40, 0], [64, 6, 0, 0], source, destination].concat());
        frame.extend(vec![1; usize::from(words - 5) * 4]);
        (source.into(), destination.into())
    } else {
        let (source, destination) = (bytes::<16>(rng), bytes::<16>(rng));
        frame.extend([0x86, 0xdd, 0x60, 0, 0, 0]);
        frame.extend([tcp_len.to_be_bytes(), [6, 64]].concat());
        frame.extend([source, destination].concat());
        (source.into(), destination.into())
    };
    let syn = Syn {
        destination_mac: local_mac,
        source_mac: remote_mac,
        vlan_tci: vlan_tci.unwrap_or(0),
        local: SocketAddr::new(local, local_port),
        remote: SocketAddr::new(remote, remote_port),
    };
    let header = tcp[..usize::from(tcp_words) * 4].to_vec();
    ([frame, tcp].concat(), syn, header)
}

#[test]
fn a_syn_is_read_whole_or_not_at_all() {
    for_seeds(2000, |rng| {
        let (mut frame, syn, header) = random_syn(rng);
        for len in 0..frame.len() {
            assert_eq!(parse(&frame[..len], len), None);
        }
        frame.extend(vec![0; rng.usize(..8)]);
        assert_eq!(parse(&frame, frame.len()), Some((syn, &header[..])));
    });
}

#[test]
fn another_version_or_protocol_is_refused() {
    for_seeds(100, |rng| {
        let (frame, syn, _) = random_syn(rng);
        let ip = if frame[12] == 0x81 { 18 } else { 14 };
        let protocol = ip + if syn.local.is_ipv4() { 9 } else { 6 };
        for at in [ip, protocol] {
            let mut frame = frame.clone();
            frame[at] ^= 0x10;
            assert_eq!(parse(&frame, frame.len()), None);
        }
    });
}

#[test]
fn what_is_accepted_is_a_plain_syn_within_the_frame() {
    for_seeds(20_000, |rng| {
        let (mut frame, ..) = random_syn(rng);
        for _ in 0..rng.usize(1..6) {
            let at = rng.usize(12..frame.len());
            frame[at] = rng.u8(..);
        }
        if let Some((_, tcp)) = parse(&frame, frame.len()) {
            assert_eq!(tcp.len(), usize::from(tcp[12] >> 4).max(5) * 4);
            assert_eq!(tcp[13] & 0x17, 0x02);
        }
    });
}

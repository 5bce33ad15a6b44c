// SPDX-License-Identifier: GPL-2.0-only

//! The frames that may open an iWARP connection, and the listeners that they reach.

use super::proto::{listen_addr::ListenAddr, syn::parse};
use core::net::SocketAddr;
use kernel::prelude::*;

/// From 192.0.2.2:40000 to 192.0.2.1:7174, with an MSS option.
const SYN: [u8; 58] = [
    2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 2, 0x08, 0x00, // Ethernet
    0x45, 0, 0, 44, 0, 1, 0x40, 0, 64, 6, 0, 0, 192, 0, 2, 2, 192, 0, 2, 1, // IPv4
    0x9c, 0x40, 0x1c, 0x06, 0, 0, 0, 1, 0, 0, 0, 0, 0x60, 0x02, 0xff, 0xff, 0, 0, 0, 0, // TCP
    2, 4, 0x05, 0xb4,
];
const IP: usize = 14;
const TCP: usize = 34;

fn refused_with(offset: usize, value: u8) -> bool {
    let mut frame = SYN;
    let changed = frame.get_mut(offset).map(|byte| *byte = value);
    changed.is_some() && parse(&frame, frame.len()).is_none()
}

#[cfg_attr(not(test), kunit_tests(qed_iwarp_syn))]
mod suite {
    use super::*;

    #[test]
    fn a_plain_syn_gives_its_addresses() -> Result {
        let (syn, tcp) = parse(&SYN, SYN.len()).ok_or(EINVAL)?;
        assert_eq!(syn.local, SocketAddr::from(([192, 0, 2, 1], 7174)));
        assert_eq!(syn.remote, SocketAddr::from(([192, 0, 2, 2], 40000)));
        assert_eq!((syn.source_mac, syn.vlan_tci), ([2, 0, 0, 0, 0, 2], 0));
        assert_eq!(Some(tcp), SYN.get(TCP..));
        Ok(())
    }

    #[test]
    fn every_length_is_bounded() {
        for len in 0..SYN.len() {
            assert_eq!(SYN.get(..len).map(|cut| parse(cut, len)), Some(None));
        }
        let ip = [(IP, 0x44), (IP, 0x4f), (IP + 3, 19), (IP + 3, 45)];
        for (offset, value) in Iterator::chain(ip.into_iter(), [(TCP + 12, 0x40), (TCP + 12, 0x70)])
        {
            assert!(refused_with(offset, value));
        }
    }

    #[test]
    fn fragments_and_other_protocols_are_refused() {
        assert!(refused_with(IP + 6, 0x20));
        assert!(refused_with(IP + 7, 1));
        assert!(refused_with(IP + 9, 17));
        assert!(refused_with(IP - 1, 0x06));
    }

    #[test]
    fn an_exact_address_comes_before_the_wildcard() {
        let port = |address, vlan| ListenAddr::new(SocketAddr::from((address, 7174)), vlan, true);
        let (exact, other, any) = (
            port([192, 0, 2, 1], 7),
            port([192, 0, 2, 9], 7),
            port([0; 4], 7),
        );
        let among =
            |open: &[ListenAddr], syn: ListenAddr| syn.find(|at| open.contains(&at).then_some(at));
        assert_eq!(among(&[any, exact], exact), Some(exact));
        assert_eq!(among(&[any, exact], other), Some(any));
        assert_eq!(among(&[exact], other), None);

        let untagged = port([192, 0, 2, 1], 0);
        assert_eq!(among(&[exact], untagged), None);
        assert_eq!(among(&[any, exact], untagged), Some(any));
        let ipv6 = SocketAddr::from(([0x2001, 0xdb8, 0, 0, 0, 0, 0, 1], 7174));
        assert_eq!(among(&[any], ListenAddr::new(ipv6, 0, true)), None);
    }

    #[test]
    fn the_ipv6_wildcard_takes_ipv4_last_and_only_if_it_may() {
        let any = |is_afonly| ListenAddr::new(SocketAddr::from(([0u16; 8], 7174)), 0, is_afonly);
        let ipv4 = |address: [u8; 4]| ListenAddr::new(SocketAddr::from((address, 7174)), 0, true);
        let among =
            |open: &[ListenAddr]| ipv4([192, 0, 2, 1]).find(|at| open.contains(&at).then_some(at));
        assert_eq!(among(&[any(false)]), Some(any(false)));
        assert_eq!(among(&[any(true)]), None);
        assert_eq!(among(&[any(false), ipv4([0; 4])]), Some(ipv4([0; 4])));
    }

    #[test]
    fn a_syn_with_ack_reset_or_fin_is_refused() {
        for flags in [0x00, 0x12, 0x06, 0x03] {
            assert!(refused_with(TCP + 13, flags));
        }
    }
}

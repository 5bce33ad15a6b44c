// SPDX-License-Identifier: GPL-2.0-only

//! The headers of datagrams, byte for byte.

use super::*;
use crate::path;
use krdma::{AhAttr, RoceFlavor};

const MACS: [u8; 12] = [2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1];
/// BTH and DETH of [`DATAGRAM`].
const TRANSPORT: [u8; 20] = [
    0x64, 0, 0xff, 0xff, 0, 0, 0, 1, 0, 0x23, 0x45, 0x67, 0x80, 1, 0, 0, 0, 0, 0, 1,
];
/// The source port is that of flow label 0x12345; the length counts a MAD and the ICRC.
const UDP: [u8; 8] = [0xe3, 0x41, 0x12, 0xb7, 0x01, 0x20, 0, 0];

const DATAGRAM: Datagram = Datagram {
    source_qp: 1,
    destination_qp: 1,
    qkey: 0x8001_0000,
    psn: 0x0123_4567,
    solicited: false,
    payload_len: 256,
};

const fn gid(host: u8) -> [u8; 16] {
    [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 192, 0, 2, host]
}

fn address(network: RoceFlavor) -> AhAttr {
    AhAttr {
        network,
        sgid: gid(1),
        sgid_index: 0,
        dgid: gid(2),
        smac: [2, 0, 0, 0, 0, 1],
        dmac: [2, 0, 0, 0, 0, 2],
        vlan: None,
        sl: 5,
        flow_label: 0x12345,
        hop_limit: 64,
        traffic_class: 0x68,
    }
}

fn header(ah: &AhAttr, datagram: &Datagram) -> Result<Header> {
    Header::new(&path::between(ah, 1, 1), datagram)
}

fn consists_of(header: &Header, parts: &[&[u8]]) -> bool {
    header.as_bytes().iter().eq(parts.iter().copied().flatten())
}

#[kunit_tests(qedr_datagram_header)]
mod suite {
    use super::*;

    #[test]
    fn ipv4_takes_its_tos_from_the_traffic_class() -> Result {
        let ip = [0x45, 0x68, 0x01, 0x34, 0, 0, 0x40, 0, 64, 17, 0, 0];
        let addresses = [192, 0, 2, 1, 192, 0, 2, 2];
        let parts: [&[u8]; 6] = [&MACS, &[0x08, 0], &ip, &addresses, &UDP, &TRANSPORT];
        assert!(consists_of(
            &header(&address(RoceFlavor::V2Ipv4), &DATAGRAM)?,
            &parts
        ));
        Ok(())
    }

    #[test]
    fn ipv6_has_its_flow_label_in_wire_order() -> Result {
        let ip = [0x86, 0xdd, 0x66, 0x81, 0x23, 0x45, 0x01, 0x20, 17, 64];
        let parts: [&[u8]; 6] = [&MACS, &ip, &gid(1), &gid(2), &UDP, &TRANSPORT];
        assert!(consists_of(
            &header(&address(RoceFlavor::V2Ipv6), &DATAGRAM)?,
            &parts
        ));
        Ok(())
    }

    #[test]
    fn roce_v1_has_a_grh_and_no_udp() -> Result {
        let grh = [0x89, 0x15, 0x66, 0x81, 0x23, 0x45, 0x01, 0x18, 0x1b, 64];
        let parts: [&[u8]; 5] = [&MACS, &grh, &gid(1), &gid(2), &TRANSPORT];
        assert!(consists_of(
            &header(&address(RoceFlavor::V1), &DATAGRAM)?,
            &parts
        ));
        Ok(())
    }

    #[test]
    fn a_vlan_tag_carries_the_service_level() -> Result {
        let ah = AhAttr {
            vlan: Some(100),
            ..address(RoceFlavor::V2Ipv6)
        };
        let header = header(&ah, &DATAGRAM)?;
        let tagged: &[u8] = &[0x81, 0, 0xa0, 100, 0x86, 0xdd];
        assert_eq!(header.as_bytes().get(12..18), Some(tagged));
        assert_eq!(header.as_bytes().len(), MAX_LEN);
        Ok(())
    }

    #[test]
    fn a_solicited_datagram_says_so() -> Result {
        let datagram = Datagram {
            solicited: true,
            ..DATAGRAM
        };
        let header = header(&address(RoceFlavor::V2Ipv4), &datagram)?;
        assert_eq!(header.as_bytes().get(43), Some(&0x80));
        Ok(())
    }

    #[test]
    fn flows_without_a_label_get_source_ports_of_their_own() {
        let ah = AhAttr {
            flow_label: 0,
            ..address(RoceFlavor::V2Ipv4)
        };
        let port = |local, remote| path::between(&ah, local, remote).udp_source_port;
        assert!(port(0xff_0000, 17) >= 0xc000);
        assert_eq!(port(0xff_0000, 17), port(17, 0xff_0000));
        assert!(port(0xff_0000, 17) != port(0xff_0002, 17));
    }

    #[test]
    fn padding_is_stated_and_counted() -> Result {
        let datagram = Datagram {
            payload_len: 253,
            ..DATAGRAM
        };
        let header = header(&address(RoceFlavor::V2Ipv4), &datagram)?;
        assert_eq!(header.as_bytes().get(34..42), Some(&UDP[..]));
        assert_eq!(header.as_bytes().get(43), Some(&0x30));
        Ok(())
    }

    #[test]
    fn a_payload_that_cannot_be_framed_is_refused() {
        let datagram = Datagram {
            payload_len: 0xfffc,
            ..DATAGRAM
        };
        assert!(header(&address(RoceFlavor::V2Ipv4), &datagram).is_err());
    }

    #[test]
    fn the_received_length_is_right_whether_the_device_counts_the_grh_or_not() {
        let mut start = [0; 40];
        assert_eq!(payload_len(&start, 253), None);
        start[20..24].copy_from_slice(&[0x45, 0, 0x01, 0x34]);
        assert_eq!(payload_len(&start, 253), Some(253));
        assert_eq!(payload_len(&start, 293), Some(253));
        assert_eq!(payload_len(&start, 249), None);
        start[20..24].copy_from_slice(&[0x45, 0, 0, 51]);
        assert_eq!(payload_len(&start, 0), None);
    }
}

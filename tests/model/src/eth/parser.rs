// SPDX-License-Identifier: GPL-2.0-only

//! What the parser finds out about a received frame.

use qed_hsi::common::*;
use qed_hsi::eth::*;

use super::tunnel::{self, Tunnel};
use crate::chip::Chip;
use crate::packet::{vlan_tag, Ip, TCP, UDP};

pub struct Parsed {
    /// The inner packet, if the frame is a tunnel's.
    pub ip: Option<Ip>,
    pub flags: u16,
    pub tunnel_flags: u8,
}

impl Parsed {
    pub fn new(chip: &Chip, frame: &[u8]) -> Self {
        let Some(tunnel) = Tunnel::find(chip, tunnel::RECEIVED, frame) else {
            let ip = Ip::find(frame);
            return Self {
                flags: flags_of(frame, ip.as_ref()),
                ip,
                tunnel_flags: 0,
            };
        };
        let checksum = tunnel.checksum_holds(frame);
        Self {
            flags: flags_of(frame, Some(&tunnel.inner))
                | PARSING_AND_ERR_FLAGS_TUNNELEXIST.flag(true)
                | PARSING_AND_ERR_FLAGS_TUNNELIPHDRERROR
                    .flag(!tunnel.outer.header_checksum_holds(frame))
                | PARSING_AND_ERR_FLAGS_TUNNELL4CHKSMWASCALCULATED.flag(checksum.is_some())
                | PARSING_AND_ERR_FLAGS_TUNNELL4CHKSMERROR.flag(checksum == Some(false)),
            ip: Some(tunnel.inner),
            tunnel_flags: ETH_TUNNEL_PARSING_FLAGS_TYPE.val(tunnel.kind),
        }
    }
}

/// The flags of a frame, whether or not it is a tunnel's.
pub fn parse_flags(frame: &[u8]) -> u16 {
    flags_of(frame, Ip::find(frame).as_ref())
}

fn flags_of(frame: &[u8], ip: Option<&Ip>) -> u16 {
    let tagged = PARSING_AND_ERR_FLAGS_TAG8021QEXIST.flag(vlan_tag(frame).is_some());
    let Some(ip) = ip else {
        return tagged;
    };
    let network = if ip.v6 {
        e_l3_type_ipv6
    } else {
        e_l3_type_ipv4
    };
    let transport = match ip.protocol {
        TCP => e_l4_protocol_tcp,
        UDP => e_l4_protocol_udp,
        _ => e_l4_protocol_none,
    };
    let checksum = ip.transport_checksum_holds(frame);
    tagged
        | PARSING_AND_ERR_FLAGS_L3TYPE.val(network.into())
        | PARSING_AND_ERR_FLAGS_L4PROTOCOL.val(transport.into())
        | PARSING_AND_ERR_FLAGS_IPV4FRAG.flag(ip.fragment)
        | PARSING_AND_ERR_FLAGS_IPHDRERROR.flag(!ip.header_checksum_holds(frame))
        | PARSING_AND_ERR_FLAGS_L4CHKSMWASCALCULATED.flag(checksum.is_some())
        | PARSING_AND_ERR_FLAGS_L4CHKSMERROR.flag(checksum == Some(false))
}

// SPDX-License-Identifier: GPL-2.0-only

//! VXLAN, GENEVE and GRE, as far as the chip's registers say to recognise them.

use qed_hsi::eth::*;
use qed_hsi::init::*;
use qed_hsi::reg::*;

use crate::chip::Chip;
use crate::packet::{be16, checksum, set_be16, vlan_tag, Ip, ETHERNET_HEADER, UDP, VLAN_TAG};

const GRE: u8 = 47;
const GRE_CHECKSUM: u16 = 0x8000;
/// The flags for a checksum, a key and a sequence number, each of which takes four bytes.
const GRE_OPTIONS: u16 = 0xb000;
const BRIDGED_ETHERNET: u16 = 0x6558;
const UDP_HEADER: usize = 8;
const MOST_GENEVE_OPTIONS: usize = 32;

/// The registers with the UDP ports of VXLAN and GENEVE. Each direction has its own.
pub const RECEIVED: [u32; 2] = [PRS_REG_VXLAN_PORT, PRS_REG_NGE_PORT];
pub const SENT: [u32; 2] = [PBF_REG_VXLAN_PORT, PBF_REG_NGE_PORT];

pub struct Tunnel {
    /// An `ETH_RX_TUNN_*`.
    pub kind: u8,
    pub outer: Ip,
    pub inner: Ip,
}

impl Tunnel {
    pub fn find(chip: &Chip, ports: [u32; 2], frame: &[u8]) -> Option<Self> {
        let outer = Ip::find(frame).filter(|ip| !ip.fragment)?;
        let [vxlan, geneve] = ports.map(|register| Some(chip.grc.get(register) as u16));
        let port = (outer.ports(frame).map(|[_, to]| to)).filter(|&to| to != 0);
        let header = outer.transport + UDP_HEADER;
        let (kind, enable, payload, mut ethertype) = match outer.protocol {
            UDP if port == vxlan => (
                ETH_RX_TUNN_VXLAN,
                PRS_REG_ENCAPSULATION_TYPE_EN_VXLAN_ENABLE,
                header + 8,
                BRIDGED_ETHERNET,
            ),
            UDP if port == geneve => {
                let options = 4 * usize::from(frame.get(header)? & 0x3f);
                (
                    ETH_RX_TUNN_GENEVE,
                    PRS_REG_ENCAPSULATION_TYPE_EN_ETH_OVER_GENEVE_ENABLE,
                    (options <= MOST_GENEVE_OPTIONS).then_some(header + 8 + options)?,
                    be16(frame, header + 2)?,
                )
            }
            GRE => {
                let options = (be16(frame, outer.transport)? & GRE_OPTIONS).count_ones();
                (
                    ETH_RX_TUNN_GRE,
                    PRS_REG_ENCAPSULATION_TYPE_EN_IP_OVER_GRE_ENABLE,
                    outer.transport + 4 + 4 * options as usize,
                    be16(frame, outer.transport + 2)?,
                )
            }
            _ => return None,
        };
        let mut start = payload;
        if ethertype == BRIDGED_ETHERNET {
            start += ETHERNET_HEADER + vlan_tag(frame.get(payload..)?).map_or(0, |_| VLAN_TAG);
            ethertype = be16(frame, start - 2)?;
        }
        let inner = Ip::at(frame, start, ethertype)?;
        let is_enabled = enable.is_set(chip.grc.get(PRS_REG_ENCAPSULATION_TYPE_EN) as u8);
        is_enabled.then_some(Self { kind, outer, inner })
    }

    fn gre_checksum(&self, frame: &[u8]) -> Option<u16> {
        let packet = frame.get(self.outer.transport..self.outer.end)?;
        let has_one = self.kind == ETH_RX_TUNN_GRE && be16(packet, 0)? & GRE_CHECKSUM != 0;
        has_one.then(|| checksum(&[packet]))
    }

    /// `None` if the outer UDP or GRE header has no checksum.
    pub fn checksum_holds(&self, frame: &[u8]) -> Option<bool> {
        (self.gre_checksum(frame).map(|sum| sum == 0))
            .or_else(|| self.outer.transport_checksum_holds(frame))
    }

    pub fn fill_checksum(&self, frame: &mut [u8]) {
        if self.outer.fill_transport_checksum(frame).is_none() && self.gre_checksum(frame).is_some()
        {
            set_be16(frame, self.outer.transport + 4, 0);
            let sum = self.gre_checksum(frame).unwrap_or(0);
            set_be16(frame, self.outer.transport + 4, sum);
        }
    }
}

// SPDX-License-Identifier: GPL-2.0-only

//! From an address vector to the header fields of RoCE packets.

use krdma::AhAttr;
use qed_ops::Path;

/// The one partition of an Ethernet port, with full membership.
pub(crate) const DEFAULT_PKEY: u16 = 0xffff;

const FLOW_LABEL_MASK: u32 = 0xf_ffff;
const VLAN_PRIORITY_SHIFT: u32 = 13;

/// The path that packets take from the QP `local` to the QP `remote`.
pub(crate) fn between(ah: &AhAttr, local: u32, remote: u32) -> Path {
    let priority = u16::from(ah.sl & 7) << VLAN_PRIORITY_SHIFT;
    Path {
        flavor: ah.network,
        source_gid: ah.sgid,
        destination_gid: ah.dgid,
        source_mac: ah.smac,
        destination_mac: ah.dmac,
        vlan_tci: ah.vlan.map_or(0, |id| id | priority),
        traffic_class: ah.traffic_class,
        hop_limit: ah.hop_limit,
        flow_label: ah.flow_label & FLOW_LABEL_MASK,
        udp_source_port: ah.udp_source_port(local, remote),
    }
}

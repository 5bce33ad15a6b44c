// SPDX-License-Identifier: GPL-2.0-only

//! Address vectors and address handles.

use crate::{attr::PORT, object::Object, sys};
use kbase::rdma::RoceFlavor;
use kernel::{error::to_result, prelude::*};

fn flavor(network: u32) -> Result<RoceFlavor> {
    match network {
        sys::RDMA_NETWORK_ROCE_V1 => Ok(RoceFlavor::V1),
        sys::RDMA_NETWORK_IPV4 => Ok(RoceFlavor::V2Ipv4),
        sys::RDMA_NETWORK_IPV6 => Ok(RoceFlavor::V2Ipv6),
        _ => Err(EINVAL),
    }
}

/// A RoCE path, with its source GID and both MAC addresses resolved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AhAttr {
    /// The source GID's type.
    pub network: RoceFlavor,
    /// The source GID in wire order. An IPv4 address is its last four bytes.
    pub sgid: [u8; 16],
    /// The source GID's place in the port's table.
    pub sgid_index: u8,
    /// The destination GID, in the same form.
    pub dgid: [u8; 16],
    /// The MAC address of the source GID's interface.
    pub smac: [u8; 6],
    /// The MAC address of the next hop.
    pub dmac: [u8; 6],
    /// The VLAN id of the source GID's interface.
    pub vlan: Option<u16>,
    /// The service level, whose low three bits are the VLAN priority.
    pub sl: u8,
    /// The flow label, as the consumer gave it.
    pub flow_label: u32,
    /// The hop limit or TTL.
    pub hop_limit: u8,
    /// The traffic class or TOS.
    pub traffic_class: u8,
}

impl AhAttr {
    /// # Safety
    ///
    /// `attr` is an argument of the running verb, for which the core holds its source GID.
    pub(crate) unsafe fn read(attr: &sys::rdma_ah_attr) -> Result<Self> {
        let source = attr.grh.sgid_attr;
        if attr.type_ != sys::RDMA_AH_ATTR_TYPE_ROCE || source.is_null() {
            return Err(EINVAL);
        }
        let mut vlan = 0;
        // The core copies the address in 16-bit words.
        let mut smac = [0u16; 3];
        // SAFETY: The GID is held, and both outputs are large enough.
        to_result(unsafe {
            sys::rdma_read_gid_l2_fields(source, &mut vlan, smac.as_mut_ptr().cast())
        })?;
        // SAFETY: The GID is held. GIDs are plain bytes, and the type says that `roce` is in use.
        let (network, sgid, dgid, dmac) = unsafe {
            (
                sys::rs_rdma_gid_network_type(source),
                (*source).gid.raw,
                attr.grh.dgid.raw,
                attr.__bindgen_anon_1.roce.dmac,
            )
        };
        Ok(Self {
            network: flavor(network)?,
            sgid,
            sgid_index: attr.grh.sgid_index,
            dgid,
            smac: zerocopy::transmute!(smac),
            dmac,
            vlan: (vlan != u16::MAX).then_some(vlan),
            sl: attr.sl,
            flow_label: attr.grh.flow_label,
            hop_limit: attr.grh.hop_limit,
            traffic_class: attr.grh.traffic_class,
        })
    }

    pub(crate) fn write(&self, out: &mut sys::rdma_ah_attr) {
        out.type_ = sys::RDMA_AH_ATTR_TYPE_ROCE;
        out.ah_flags = sys::IB_AH_GRH as u8;
        out.port_num = PORT;
        out.sl = self.sl;
        out.grh.dgid.raw = self.dgid;
        out.grh.sgid_index = self.sgid_index;
        out.grh.flow_label = self.flow_label;
        out.grh.hop_limit = self.hop_limit;
        out.grh.traffic_class = self.traffic_class;
        out.__bindgen_anon_1.roce.dmac = self.dmac;
    }

    /// The RoCE v2 source port for this path between two queue pairs.
    pub fn udp_source_port(&self, local_qpn: u32, remote_qpn: u32) -> u16 {
        // SAFETY: The function only does arithmetic.
        unsafe { sys::rs_rdma_udp_sport(self.flow_label, local_qpn, remote_qpn) }
    }
}

pub(crate) type AhObject<A> = Object<sys::ib_ah, A>;

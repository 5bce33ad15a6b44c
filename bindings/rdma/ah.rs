// SPDX-License-Identifier: GPL-2.0-only

//! Address vectors and address handles.

use kernel::error::to_result;
use kernel::prelude::*;

use crate::device::{provider, PORT};
use crate::domain::PdObject;
use crate::macros::c_enum;
use crate::object::{errno, Object};
use crate::{sys, Provider};

c_enum! {
    /// The headers that carry RoCE packets: a GRH, or UDP over either version of IP.
    Network {
        RoceV1 = RDMA_NETWORK_ROCE_V1,
        Ipv4 = RDMA_NETWORK_IPV4,
        Ipv6 = RDMA_NETWORK_IPV6,
    }
}

/// A RoCE path, with its source GID and both MAC addresses resolved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AhAttr {
    /// The source GID's type.
    pub network: Network,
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
            network: network.try_into()?,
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

pub(crate) type AhObject<P> = Object<sys::ib_ah, <P as Provider>::Ah>;

pub(crate) fn install<P: Provider>(ops: &mut sys::ib_device_ops) {
    ops.size_ib_ah = AhObject::<P>::SIZE;
    ops.create_ah = Some(create::<P>);
    ops.destroy_ah = Some(destroy::<P>);
}

/// # Safety
///
/// Only for the core to call, as `create_ah` of a device of `P`'s.
unsafe extern "C" fn create<P: Provider>(
    ah: *mut sys::ib_ah,
    init: *mut sys::rdma_ah_init_attr,
    _: *mut sys::ib_udata,
) -> c_int {
    errno(|| {
        // SAFETY: The core passes a new handle in a live PD of `P`'s, and holds the source GID.
        let (driver, pd, attr) = unsafe {
            (
                provider::<P>((*ah).device),
                PdObject::<P>::state((*ah).pd),
                AhAttr::read(&*(*init).ah_attr)?,
            )
        };
        let state = driver.create_ah(pd, &attr)?;
        // SAFETY: The core allocated `size_ib_ah` bytes and has not published them.
        unsafe { AhObject::<P>::attach(ah, state) };
        Ok(())
    })
}

/// # Safety
///
/// Only for the core to call, as `destroy_ah` of a device of `P`'s.
unsafe extern "C" fn destroy<P: Provider>(ah: *mut sys::ib_ah, _flags: u32) -> c_int {
    // SAFETY: This is the last use of a handle that `create` set up.
    drop(unsafe { AhObject::<P>::detach(ah) });
    0
}

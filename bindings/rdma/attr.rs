// SPDX-License-Identifier: GPL-2.0-only

//! What a device and its port report about themselves.

use crate::{macros::c_enum, sys};

verbs_common::flags! {
    /// Optional features of a device.
    DeviceCaps(u64) {
        CURR_QP_STATE_MOD = sys::IB_DEVICE_CURR_QP_STATE_MOD as u64,
        PORT_ACTIVE_EVENT = sys::IB_DEVICE_PORT_ACTIVE_EVENT as u64,
        SYS_IMAGE_GUID = sys::IB_DEVICE_SYS_IMAGE_GUID as u64,
        RC_RNR_NAK_GEN = sys::IB_DEVICE_RC_RNR_NAK_GEN as u64,
        SRQ_RESIZE = sys::IB_DEVICE_SRQ_RESIZE as u64,
        XRC = sys::IB_DEVICE_XRC as u64,
        MEM_WINDOW_TYPE_2B = sys::IB_DEVICE_MEM_WINDOW_TYPE_2B as u64,
        MEM_MGT_EXTENSIONS = sys::IB_DEVICE_MEM_MGT_EXTENSIONS as u64,
    }
}

/// The limits of a device. The fields are those of `struct ib_device_attr`.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct DeviceAttr {
    pub fw_ver: u64,
    pub sys_image_guid: [u8; 8],
    pub max_mr_size: u64,
    pub page_size_cap: u64,
    pub vendor_id: u32,
    pub vendor_part_id: u32,
    pub hw_ver: u32,
    pub caps: DeviceCaps,
    /// Whether 64-bit atomics are atomic against the CPUs too; otherwise none are offered.
    pub atomics: bool,
    pub max_qp: u32,
    pub max_qp_wr: u32,
    pub max_send_sge: u32,
    pub max_recv_sge: u32,
    pub max_sge_rd: u32,
    pub max_cq: u32,
    pub max_cqe: u32,
    pub max_mr: u32,
    pub max_mw: u32,
    pub max_pd: u32,
    pub max_qp_rd_atom: u32,
    pub max_qp_init_rd_atom: u32,
    pub max_res_rd_atom: u32,
    pub max_ah: u32,
    pub max_srq: u32,
    pub max_srq_wr: u32,
    pub max_srq_sge: u32,
    pub max_fast_reg_page_list_len: u32,
    pub max_pkeys: u16,
    pub local_ca_ack_delay: u8,
}

impl DeviceAttr {
    pub(crate) fn write(&self, out: &mut sys::ib_device_attr) {
        out.fw_ver = self.fw_ver;
        out.sys_image_guid = u64::from_ne_bytes(self.sys_image_guid);
        out.max_mr_size = self.max_mr_size;
        out.page_size_cap = self.page_size_cap;
        out.vendor_id = self.vendor_id;
        out.vendor_part_id = self.vendor_part_id;
        out.hw_ver = self.hw_ver;
        out.device_cap_flags = self.caps.0;
        out.atomic_cap = if self.atomics {
            sys::IB_ATOMIC_GLOB
        } else {
            sys::IB_ATOMIC_NONE
        };
        out.max_qp = self.max_qp;
        out.max_qp_wr = self.max_qp_wr;
        out.max_send_sge = self.max_send_sge;
        out.max_recv_sge = self.max_recv_sge;
        out.max_sge_rd = self.max_sge_rd;
        out.max_cq = self.max_cq;
        out.max_cqe = self.max_cqe;
        out.max_mr = self.max_mr;
        out.max_mw = self.max_mw;
        out.max_pd = self.max_pd;
        out.max_qp_rd_atom = self.max_qp_rd_atom;
        out.max_qp_init_rd_atom = self.max_qp_init_rd_atom;
        out.max_res_rd_atom = self.max_res_rd_atom;
        out.max_ah = self.max_ah;
        out.max_srq = self.max_srq;
        out.max_srq_wr = self.max_srq_wr;
        out.max_srq_sge = self.max_srq_sge;
        out.max_fast_reg_page_list_len = self.max_fast_reg_page_list_len;
        out.max_pkeys = self.max_pkeys;
        out.local_ca_ack_delay = self.local_ca_ack_delay;
    }
}

c_enum! {
    /// The largest payload of a packet.
    Mtu {
        Mtu256 = IB_MTU_256,
        Mtu512 = IB_MTU_512,
        Mtu1024 = IB_MTU_1024,
        Mtu2048 = IB_MTU_2048,
        Mtu4096 = IB_MTU_4096,
    }
}

impl Mtu {
    /// The size in bytes.
    pub const fn bytes(self) -> u16 {
        128 << self as u32
    }

    /// The largest that fits, with RoCE's headers, in an Ethernet payload of `mtu` bytes.
    /// If none does, it is the smallest.
    pub fn for_ethernet(mtu: u32) -> Self {
        // SAFETY: The function only does arithmetic.
        Self::try_from(unsafe { sys::rs_rdma_iboe_get_mtu(mtu) }).unwrap_or(Self::Mtu256)
    }
}

/// The state of a port's network interface.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// Whether it is running and has a carrier. The core reports changes as port events.
    pub up: bool,
    /// Its MTU in bytes.
    pub mtu: u32,
}

/// The state of a port.
#[derive(Clone, Copy, Debug)]
pub struct PortAttr {
    /// Whether the port is active.
    pub active: bool,
    /// The largest path MTU that the device supports.
    pub max_mtu: Mtu,
    /// The largest path MTU that the link carries.
    pub active_mtu: Mtu,
    /// The link's speed in Mbit/s.
    pub speed: u32,
    /// The longest message in bytes.
    pub max_msg_sz: u32,
    /// Packets dropped for their P_Key.
    pub bad_pkey_cntr: u32,
    /// The virtual lanes, encoded as in `PortInfo:VLCap`.
    pub max_vl_num: u8,
}

impl PortAttr {
    pub(crate) fn write(&self, out: &mut sys::ib_port_attr) {
        let (state, phys_state) = if self.active {
            (sys::IB_PORT_ACTIVE, sys::IB_PORT_PHYS_STATE_LINK_UP)
        } else {
            (sys::IB_PORT_DOWN, sys::IB_PORT_PHYS_STATE_DISABLED)
        };
        // The lane rate and lane count whose product is the Ethernet speed.
        let (rate, width) = match self.speed {
            10_000 => (sys::IB_SPEED_QDR, sys::IB_WIDTH_1X),
            20_000 => (sys::IB_SPEED_DDR, sys::IB_WIDTH_4X),
            25_000 => (sys::IB_SPEED_EDR, sys::IB_WIDTH_1X),
            40_000 => (sys::IB_SPEED_QDR, sys::IB_WIDTH_4X),
            50_000 => (sys::IB_SPEED_HDR, sys::IB_WIDTH_1X),
            100_000 => (sys::IB_SPEED_EDR, sys::IB_WIDTH_4X),
            _ => (sys::IB_SPEED_SDR, sys::IB_WIDTH_1X),
        };
        out.state = state;
        out.phys_state = phys_state as u8;
        out.active_speed = rate as u16;
        out.active_width = width as u8;
        out.max_mtu = self.max_mtu as u32;
        out.active_mtu = self.active_mtu as u32;
        out.max_msg_sz = self.max_msg_sz;
        out.bad_pkey_cntr = self.bad_pkey_cntr;
        out.max_vl_num = self.max_vl_num;
        out.set_ip_gids(1);
    }
}

/// The number of the only port.
pub(crate) const PORT: u32 = 1;

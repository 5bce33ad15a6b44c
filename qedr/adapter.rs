// SPDX-License-Identifier: GPL-2.0-only

//! The port as a whole: what all verbs objects share, and the limits that they keep to.

use crate::{
    cq::{KernelCq, UserCq},
    datagram::UdDemuxSlot,
    doorbell::{Doorbells, SharedDpi},
    mr,
    quota::Quotas,
    srq::KernelSrq,
};
use kbase::{
    registry::{Members, Registry},
    work::{Queue, Worker},
};
use kernel::{new_spinlock, prelude::*, sync::Arc};
use krdma::{DeviceAttr, DeviceCaps, Link, Mtu, PortAttr};
use qed_hsi::{rdma::RDMA_RING_PAGE_SIZE, roce::ROCE_REQ_MAX_SINGLE_SQ_WQE_SIZE};
use qed_ops::{DeviceAttributes, RdmaOps, Transport};

/// `PortInfo:VLCap` for eight lanes, one for each Ethernet priority.
const EIGHT_LANES: u8 = 4;

pub(crate) struct Adapter {
    /// The DPI of kernel consumers.
    pub(crate) dpi: SharedDpi,
    /// Raises the events that `ib_drain_qp` waits for, which storage needs when memory is short.
    pub(crate) flushes: Queue,
    pub(crate) doorbells: Arc<Doorbells>,
    _record_watcher: Worker,
    pub(crate) kernel_cqs: Registry<KernelCq>,
    pub(crate) user_cqs: Registry<UserCq>,
    pub(crate) kernel_srqs: Registry<KernelSrq>,
    pub(crate) ud_demux: Arc<UdDemuxSlot>,
    pub(crate) quotas: Quotas,
    pub(crate) limits: DeviceAttributes,
    pub(crate) ops: Arc<dyn RdmaOps>,
}

impl Adapter {
    pub(crate) fn new(ops: Arc<dyn RdmaOps>) -> Result<Self> {
        let mut limits = *ops.attributes();
        // Consumers expect powers of two, and offer a peer their own depth as its limit.
        limits.max_ord = 1 << limits.max_ord.checked_ilog2().ok_or(EINVAL)?;
        limits.max_ird = limits.max_ird.min(limits.max_ord);
        // libqedr sets aside the largest entry for each request, and iWARP's rings are short.
        let send_bytes = limits.max_sq_pages.saturating_mul(RDMA_RING_PAGE_SIZE);
        let send_requests = send_bytes / ROCE_REQ_MAX_SINGLE_SQ_WQE_SIZE;
        limits.max_wqe = limits.max_wqe.min(send_requests);
        let (doorbells, _record_watcher) = Doorbells::new()?;
        Ok(Self {
            dpi: Arc::new(ops.alloc_dpi()?, GFP_KERNEL)?,
            flushes: Queue::for_reclaim(c"qedr_rs_flushes")?,
            doorbells,
            _record_watcher,
            kernel_cqs: Registry::new(new_spinlock!(Members::default()))?,
            user_cqs: Registry::new(new_spinlock!(Members::default()))?,
            kernel_srqs: Registry::new(new_spinlock!(Members::default()))?,
            ud_demux: UdDemuxSlot::new()?,
            quotas: Quotas::new(&limits)?,
            limits,
            ops,
        })
    }

    pub(crate) fn transport(&self) -> Transport {
        self.limits.transport
    }

    pub(crate) fn is_roce(&self) -> bool {
        self.transport() == Transport::Roce
    }

    /// An SRQ has its own page list, so iWARP's short rings do not bound it.
    pub(crate) fn max_srq_requests(&self) -> u32 {
        self.ops.attributes().max_wqe
    }

    /// What a verb that sets up a connection reports for `error`.
    ///
    /// While the firmware restarts that is `ENETDOWN`. NFS takes `EIO` as final, even on a hard mount.
    pub(crate) fn connection_error(&self, error: Error) -> Error {
        match error {
            EIO if !self.ops.port().is_running => ENETDOWN,
            error => error,
        }
    }

    /// The largest path MTU that the link carries now.
    pub(crate) fn active_mtu(&self) -> Mtu {
        Mtu::for_ethernet(self.ops.netdev().mtu()).unwrap_or(Mtu::Mtu256)
    }

    pub(crate) fn query_device(&self) -> DeviceAttr {
        let limits = &self.limits;
        let mut caps = DeviceCaps::CURR_QP_STATE_MOD
            | DeviceCaps::RC_RNR_NAK_GEN
            | DeviceCaps::MEM_MGT_EXTENSIONS;
        if self.is_roce() {
            caps = caps | DeviceCaps::XRC;
        }
        DeviceAttr {
            fw_ver: u32::from_be_bytes(limits.fw_version).into(),
            sys_image_guid: limits.guid,
            max_mr_size: limits.max_mr_size,
            page_size_cap: limits.page_sizes,
            vendor_id: limits.vendor_id.into(),
            vendor_part_id: limits.device_id.into(),
            hw_ver: limits.hw_revision,
            caps,
            atomics: limits.atomics,
            max_qp: limits.max_qp,
            max_qp_wr: limits.max_wqe,
            max_send_sge: limits.max_sge,
            max_recv_sge: limits.max_sge,
            max_sge_rd: limits.max_sge,
            max_cq: limits.max_cq,
            max_cqe: limits.max_cqe,
            max_mr: limits.max_mr,
            max_pd: limits.max_pd,
            max_qp_rd_atom: limits.max_ird.into(),
            max_qp_init_rd_atom: limits.max_ord.into(),
            max_res_rd_atom: limits.max_qp.saturating_mul(limits.max_ird.into()),
            // A handle is only host memory. Processes read this as an `int`.
            max_ah: i32::MAX as u32,
            max_srq: limits.max_srq,
            max_srq_wr: self.max_srq_requests(),
            max_srq_sge: limits.max_sge,
            max_fast_reg_page_list_len: mr::MAX_FAST_PAGES,
            max_pkeys: self.is_roce().into(),
            local_ca_ack_delay: limits.ack_delay,
        }
    }

    pub(crate) fn query_port(&self, link: Link) -> PortAttr {
        let port = self.ops.port();
        PortAttr {
            active: link.up && port.is_running,
            max_mtu: Mtu::Mtu4096,
            active_mtu: Mtu::for_ethernet(link.mtu).unwrap_or(Mtu::Mtu256),
            speed: port.speed,
            max_msg_sz: self.limits.max_message_size,
            bad_pkey_cntr: 0,
            max_vl_num: EIGHT_LANES,
        }
    }
}

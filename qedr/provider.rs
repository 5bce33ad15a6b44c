// SPDX-License-Identifier: GPL-2.0-only

//! The table of verbs: each is handed to the object that it concerns.

use crate::{
    adapter::{Adapter, MAX_FAST_PAGES, MAX_SGE},
    ah::Ah,
    context::{self, Context, Pd, User},
    cq::Cq,
    datagram::{DatagramQp, UdDemuxSlot, UserDatagramQp},
    mr::{Mr, Mw},
    qp::{Qp, QpInit},
    srq::Srq,
};
use kernel::{prelude::*, sync::Arc};
use krdma::*;
use qed_hsi::rdma::RDMA_MAX_DATA_SIZE_IN_WQE;
use qed_ops::{Owned, XrcdId, MAX_MR_SIZE, MR_PAGE_SIZES};

/// `PortInfo:VLCap` for eight lanes, one for each Ethernet priority.
const EIGHT_LANES: u8 = 4;

/// The longest delay of an acknowledgement, as the InfiniBand exponent.
const ACK_DELAY: u8 = 15;

pub(crate) struct Device {
    pub(crate) adapter: Arc<Adapter>,
    pub(crate) ud_demux: Arc<UdDemuxSlot>,
}

pub(crate) enum AnyQp {
    Connected(Pin<KBox<Qp>>),
    Datagram(Pin<KBox<DatagramQp>>),
    UserDatagram(Pin<KBox<UserDatagramQp>>),
}

impl Provider for Device {
    type Context = Context;
    type Pd = Pd;
    type Cq = Cq;
    type Qp = AnyQp;
    type Ah = Ah;
    type Mr = Mr;
    type Mw = Mw;
    type Srq = Srq;
    type Xrcd = Owned<XrcdId>;

    fn query_device(&self) -> DeviceAttr {
        let limits = &self.adapter.limits;
        let mut caps = DeviceCaps::CURR_QP_STATE_MOD
            | DeviceCaps::RC_RNR_NAK_GEN
            | DeviceCaps::MEM_MGT_EXTENSIONS;
        if self.adapter.is_roce() {
            caps = caps | DeviceCaps::XRC;
        }
        if limits.windows {
            caps = caps | DeviceCaps::MEM_WINDOW_TYPE_2B;
        }
        DeviceAttr {
            fw_ver: u32::from_be_bytes(limits.fw_version).into(),
            sys_image_guid: limits.guid,
            max_mr_size: MAX_MR_SIZE,
            page_size_cap: MR_PAGE_SIZES,
            vendor_id: limits.vendor_id.into(),
            vendor_part_id: limits.device_id.into(),
            hw_ver: limits.hw_revision,
            caps,
            atomics: limits.atomics,
            max_qp: limits.max_qp,
            max_qp_wr: limits.max_wqe,
            max_send_sge: MAX_SGE,
            max_recv_sge: MAX_SGE,
            max_sge_rd: MAX_SGE,
            max_cq: limits.max_cq,
            max_cqe: limits.max_cqe,
            max_mr: limits.max_mr,
            max_mw: if limits.windows { limits.max_mr } else { 0 },
            max_pd: limits.max_pd,
            max_qp_rd_atom: limits.max_ird.into(),
            max_qp_init_rd_atom: limits.max_ord.into(),
            max_res_rd_atom: limits.max_qp.saturating_mul(limits.max_ird.into()),
            max_ah: crate::quota::MAX_AHS,
            max_srq: limits.max_srq,
            max_srq_wr: self.adapter.max_srq_requests(),
            max_srq_sge: MAX_SGE,
            max_fast_reg_page_list_len: MAX_FAST_PAGES,
            max_pkeys: self.adapter.is_roce().into(),
            local_ca_ack_delay: ACK_DELAY,
        }
    }

    fn query_port(&self, link: Link) -> PortAttr {
        let speed = self.adapter.ops.speed();
        PortAttr {
            active: link.up && speed.is_some(),
            max_mtu: Mtu::Mtu4096,
            active_mtu: Mtu::for_ethernet(link.mtu),
            speed: speed.unwrap_or(0),
            max_msg_sz: RDMA_MAX_DATA_SIZE_IN_WQE,
            bad_pkey_cntr: 0,
            max_vl_num: EIGHT_LANES,
        }
    }

    fn counters(&self, visit: &mut dyn FnMut(&'static CStr, u64)) {
        self.adapter.ops.counters(visit);
    }

    fn traffic(&self) -> Traffic {
        self.adapter.ops.traffic()
    }

    fn describe(
        &self,
        resource: Resource<'_, AnyQp, Cq, Srq, Mr>,
        out: &mut Details<'_>,
    ) -> Result {
        match resource {
            Resource::Qp(AnyQp::Connected(qp)) => qp.describe(out),
            Resource::Qp(_) => out.text(c"queues", c"ll2"),
            Resource::Cq(cq) => out.number(c"icid", cq.id().0),
            Resource::Srq(srq) => {
                let sizes = srq.query();
                out.number(c"depth", sizes.max_wr)?;
                out.number(c"limit", sizes.limit)
            }
            Resource::Mr(mr) => mr.describe(out),
        }
    }

    fn alloc_context(&self, udata: &Udata<'_>) -> Result<Context> {
        Context::new(&self.adapter, udata)
    }

    fn alloc_pd(&self, user: Option<&User<'_>>) -> Result<Pd> {
        context::alloc_pd(&self.adapter, user)
    }

    fn alloc_xrcd(&self) -> Result<Self::Xrcd> {
        self.adapter.ops.alloc_xrcd()
    }

    fn create_ah(&self, pd: &Pd, attr: &AhAttr, user: Option<&User<'_>>) -> Result<Ah> {
        match user {
            Some(user) => Ah::for_user(
                self.adapter.quotas.ahs.charge()?,
                user.context().addresses()?,
                pd.id(),
                attr,
                user,
            ),
            None => Ok(Ah::for_kernel(attr)),
        }
    }

    fn create_cq(&self, init: CqInit, user: Option<&User<'_>>) -> Result<NewCq<Cq>> {
        Cq::new(&self.adapter, init, user).map_err(|error| self.adapter.connection_error(error))
    }

    #[inline(always)]
    fn poll_cq(&self, cq: &Cq, out: &mut Completions<'_>) -> Result {
        cq.kernel().map(|cq| cq.poll(out))
    }

    #[inline(always)]
    fn req_notify_cq(&self, cq: &Cq, on: Notify, report_missed: bool) -> Result<bool> {
        cq.kernel().map(|cq| cq.arm(on, report_missed))
    }

    fn create_qp(&self, init: QpInit<'_>, user: Option<&User<'_>>) -> Result<NewQp<AnyQp>> {
        if let (QpType::Ud, Some(user)) = (init.qp_type, user) {
            let qp = UserDatagramQp::new(&self.adapter, &self.ud_demux, &init, user)?;
            return Ok(NewQp {
                number: qp.number().0,
                qp: AnyQp::UserDatagram(qp),
                cap: init.cap,
            });
        }
        if matches!(init.qp_type, QpType::Gsi | QpType::Ud) && user.is_none() {
            let qp = DatagramQp::new(&self.adapter, &self.ud_demux, &init)?;
            return Ok(NewQp {
                number: qp.number(),
                qp: AnyQp::Datagram(qp),
                cap: init.cap,
            });
        }
        let (qp, cap) = Qp::new(&self.adapter, &init, user)
            .map_err(|error| self.adapter.connection_error(error))?;
        Ok(NewQp {
            number: qp.number().0,
            qp: AnyQp::Connected(qp),
            cap,
        })
    }

    fn modify_qp(&self, qp: &AnyQp, change: &QpModify) -> Result {
        match qp {
            AnyQp::Connected(qp) => qp.modify(&self.adapter, change),
            AnyQp::Datagram(qp) => qp.modify(&self.adapter, change),
            AnyQp::UserDatagram(qp) => qp.modify(&self.adapter, change),
        }
    }

    fn query_qp(&self, qp: &AnyQp) -> Result<QpStatus> {
        match qp {
            AnyQp::Connected(qp) => qp.query(),
            AnyQp::Datagram(qp) => Ok(qp.query()),
            AnyQp::UserDatagram(qp) => Ok(qp.query()),
        }
    }

    #[inline(always)]
    fn post_send(&self, qp: &AnyQp, requests: &mut SendChain<'_, Mr, Ah>) -> Result {
        match qp {
            AnyQp::Connected(qp) => qp.kernel()?.post_send(requests),
            AnyQp::Datagram(qp) => qp.post_send(requests),
            AnyQp::UserDatagram(_) => Err(EINVAL),
        }
    }

    #[inline(always)]
    fn post_recv(&self, qp: &AnyQp, requests: &mut RecvChain<'_>) -> Result {
        match qp {
            AnyQp::Connected(qp) => qp.kernel()?.post_receive(requests),
            AnyQp::Datagram(qp) => qp.post_receive(requests),
            AnyQp::UserDatagram(_) => Err(EINVAL),
        }
    }

    fn wake(&self, qp: &AnyQp) -> Result {
        match qp {
            AnyQp::UserDatagram(qp) => qp.wake(),
            AnyQp::Connected(_) | AnyQp::Datagram(_) => Err(EOPNOTSUPP),
        }
    }

    fn reg_user_mr(&self, pd: &Pd, region: UserRegion, user: &User<'_>) -> Result<NewMr<Mr>> {
        Mr::for_user(&self.adapter, pd, region, user)
    }

    fn rereg_user_mr(
        &self,
        mr: &mut Mr,
        pd: &Pd,
        change: MrChange,
        user: &User<'_>,
    ) -> Result<u32> {
        mr.reregister(&self.adapter, pd, change, user)
    }

    fn alloc_mw(&self, pd: &Pd) -> Result<NewMr<Mw>> {
        Mw::new(&self.adapter, pd)
    }

    fn get_dma_mr(&self, pd: &Pd, access: Access) -> Result<NewMr<Mr>> {
        Mr::for_dma(&self.adapter, pd, access)
    }

    fn alloc_mr(&self, pd: &Pd, max_pages: u32) -> Result<NewMr<Mr>> {
        Mr::for_fast_registration(&self.adapter, pd, max_pages)
    }

    fn map_mr_sg(&self, mr: &Mr, list: SgList<'_>) -> Result<MappedSg> {
        mr.map(list)
    }

    fn create_srq(
        &self,
        init: SrqInit<'_, Pd, Cq, Self::Xrcd>,
        user: Option<&User<'_>>,
    ) -> Result<NewSrq<Srq>> {
        Srq::new(&self.adapter, init, user)
    }

    fn modify_srq(&self, srq: &Srq, change: SrqModify) -> Result {
        srq.modify(change)
    }

    fn query_srq(&self, srq: &Srq) -> Result<SrqAttr> {
        Ok(srq.query())
    }

    fn post_srq_recv(&self, srq: &Srq, requests: &mut RecvChain<'_>) -> Result {
        srq.kernel()?.post(requests)
    }
}

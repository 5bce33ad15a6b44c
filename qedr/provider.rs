// SPDX-License-Identifier: GPL-2.0-only

//! The table of verbs: each is handed to the object that it concerns.

use crate::{
    adapter::Adapter,
    context::{
        self,
        Context,
        Pd, //
    },
    counters,
    cq::Cq,
    datagram::DatagramQp,
    mr::Mr,
    qp::Qp,
    srq::Srq,
};
use kernel::prelude::*;
use krdma::*;

/// A command from a process.
pub(crate) type User<'a> = krdma::User<'a, Device>;

pub(crate) struct Device(pub(crate) Adapter);

pub(crate) enum AnyQp {
    Connected(Pin<KBox<Qp>>),
    Datagram(Pin<KBox<DatagramQp>>),
}

impl Provider for Device {
    type Context = Context;
    type Pd = Pd;
    type Cq = Cq;
    type Qp = AnyQp;
    type Ah = AhAttr;
    type Mr = Mr;
    type Srq = Srq;
    type Xrcd = KBox<dyn qed_ops::Xrcd>;

    fn query_device(&self) -> DeviceAttr {
        self.0.query_device()
    }

    fn query_port(&self, link: Link) -> PortAttr {
        self.0.query_port(link)
    }

    fn counter_names(&self) -> &'static [&'static CStr] {
        counters::names(&self.0)
    }

    fn read_counters(&self, values: &mut [u64]) -> Result {
        counters::read(&self.0, values);
        Ok(())
    }

    fn traffic(&self) -> Result<Traffic> {
        Ok(counters::traffic(&self.0))
    }

    fn describe(&self, resource: Resource<'_, Self>, out: &mut Details<'_>) -> Result {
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
        Context::new(&self.0, udata)
    }

    fn alloc_pd(&self, user: Option<&User<'_>>) -> Result<Pd> {
        context::alloc_pd(&self.0, user)
    }

    fn alloc_xrcd(&self) -> Result<Self::Xrcd> {
        self.0.ops.alloc_xrcd()
    }

    fn create_ah(&self, _pd: &Pd, attr: &AhAttr) -> Result<AhAttr> {
        Ok(*attr)
    }

    fn create_cq(&self, init: CqInit, user: Option<&User<'_>>) -> Result<NewCq<Cq>> {
        Cq::new(&self.0, init, user).map_err(|error| self.0.connection_error(error))
    }

    #[inline(always)]
    fn poll_cq(&self, cq: &Cq, out: &mut Completions<'_>) -> Result {
        cq.kernel().map(|cq| cq.poll(out))
    }

    fn req_notify_cq(&self, cq: &Cq, on: Notify, report_missed: bool) -> Result<bool> {
        cq.kernel().map(|cq| cq.arm(on, report_missed))
    }

    fn create_qp(&self, init: QpInit<'_, Self>, user: Option<&User<'_>>) -> Result<NewQp<AnyQp>> {
        if matches!(init.qp_type, QpType::Gsi | QpType::Ud) && user.is_none() {
            let qp = DatagramQp::new(&self.0, &init)?;
            return Ok(NewQp {
                number: qp.number(),
                qp: AnyQp::Datagram(qp),
                cap: init.cap,
            });
        }
        let (qp, cap) =
            Qp::new(&self.0, &init, user).map_err(|error| self.0.connection_error(error))?;
        Ok(NewQp {
            number: qp.number().0,
            qp: AnyQp::Connected(qp),
            cap,
        })
    }

    fn modify_qp(&self, qp: &AnyQp, change: &QpModify) -> Result {
        match qp {
            AnyQp::Connected(qp) => qp.modify(&self.0, change),
            AnyQp::Datagram(qp) => qp.modify(&self.0, change),
        }
    }

    fn query_qp(&self, qp: &AnyQp) -> Result<QpStatus> {
        match qp {
            AnyQp::Connected(qp) => qp.query(),
            AnyQp::Datagram(qp) => Ok(qp.query()),
        }
    }

    #[inline(always)]
    fn post_send(&self, qp: &AnyQp, requests: &mut SendChain<'_, Self>) -> Result {
        match qp {
            AnyQp::Connected(qp) => qp.kernel()?.post_send(requests),
            AnyQp::Datagram(qp) => qp.post_send(requests),
        }
    }

    #[inline(always)]
    fn post_recv(&self, qp: &AnyQp, requests: &mut RecvChain<'_>) -> Result {
        match qp {
            AnyQp::Connected(qp) => qp.kernel()?.post_receive(requests),
            AnyQp::Datagram(qp) => qp.post_receive(requests),
        }
    }

    fn reg_user_mr(&self, pd: &Pd, region: UserRegion, user: &User<'_>) -> Result<NewMr<Mr>> {
        Mr::for_user(&self.0, pd, region, user)
    }

    fn get_dma_mr(&self, pd: &Pd, access: Access) -> Result<NewMr<Mr>> {
        Mr::for_dma(&self.0, pd, access)
    }

    fn alloc_mr(&self, pd: &Pd, max_pages: u32) -> Result<NewMr<Mr>> {
        Mr::for_fast_registration(&self.0, pd, max_pages)
    }

    fn map_mr_sg(&self, mr: &Mr, list: SgList<'_>) -> Result<MappedSg> {
        mr.map(&self.0, list)
    }

    fn create_srq(&self, init: SrqInit<'_, Self>, user: Option<&User<'_>>) -> Result<NewSrq<Srq>> {
        Srq::new(&self.0, init, user)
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
